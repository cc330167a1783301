import io
import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl._web.seedlists import MAX_LINE_LENGTH, read_seeds
from trio_crawl._web.urls import parse_seed

A, B = "https://a.example/one", "http://b.example/two"


def read(content):
    return list(read_seeds(io.BytesIO(content.encode() if isinstance(content, str) else content)))


def read_with_warnings(text):
    warnings = []
    return list(read_seeds(io.BytesIO(text.encode()), warnings.append)), warnings


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("text", ["{}\n\n  {}  \n", "Name;URL\nÉté;{}\nx;{}"])
def test_encodings_and_line_ends(text, codec, newline):
    content = text.format(A, B + "/café").replace("\n", newline).encode(codec)
    assert read(content) == [A, B + "/café"]


@pytest.mark.parametrize(
    ("codec", "host", "paths"),
    [
        ("cp1250", "example.cz", "čaj"),
        ("cp1250", "example.com", "čaj káva"),
        ("cp1250", "example.com", "čaj příliš košík"),
        ("cp1250", "example.com", "łódź książka"),
        ("cp1251", "example.com", "привет"),
        ("cp1251", "example.ru", "чай новости"),
        ("cp1251", "example.io", "чай новости"),
        ("cp1257", "example.lt", "žąsys"),
        ("cp932", "example.com", "ニュース 日本"),
        ("gbk", "example.cn", "新闻"),
        *[
            ("cp1252", host, path)
            for host in ("example.com", "example.fr")
            for path in ("crème-brûlée", "größe", "españa", "città", "così", "naïve", "søk", "l’été")
        ],
    ],
)
def test_legacy_encodings(codec, host, paths):
    seeds = [A, *(f"https://{host}/{path}" for path in paths.split())]
    assert read("\r\n".join(seeds).encode(codec)) == seeds


@pytest.mark.parametrize("ending", ["\xa0", "/m²", "/20°C"])
def test_a_lone_western_symbol(ending):
    assert read(f"{A}\n{B}{ending}".encode("cp1252")) == [A, B + ending]


def test_one_url_does_not_name_the_country_of_a_list():
    seeds = ["https://example.cz/café", "https://example.fr/crème"]
    assert read("\n".join(seeds).encode("cp1252")) == seeds


def test_utf8_urls_are_read_whatever_else_the_file_holds():
    assert read(f"{A}/čaj\n".encode() + f"{B}/café".encode("cp1252")) == [A + "/čaj", B + "/café"]
    assert read(f"url,title\n{A}/čaj,cut in hal".encode() + b"\xc4") == [A + "/čaj"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-16", "cp1250"])
def test_a_long_list_is_read_in_little_memory_by_evidence_from_all_of_it(codec):
    filler = f"{A}/{'x' * 200}\n" * 20_000
    file = io.BytesIO(f"{filler}{B}/čaj\n{filler}{B}/příliš".encode(codec))
    tracemalloc.start()
    try:
        found = [(at, seed) for at, seed in enumerate(read_seeds(file)) if not seed.startswith(A)]
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()
    assert found == [(20_000, B + "/čaj"), (40_001, B + "/příliš")]


@pytest.mark.parametrize(
    "text",
    [
        f"# it's \"mine\n{A}  # home\n  # {A}/old\n{B}\n\x1a",
        f"Our pages, 2024\nURL\n{A}\n\nURL\n{B}",
        f"Links from https://c.example today\n{A}\n{B}",
        f'"{A}"\n<{B}>',
        f"{A}\n\ufeff{B}\xa0",
        f"{A},\n{B},\n,\n",
        f"{A},{B}",
        f'"{A}","x"\n"{B}","y"',
        f"url,note\n{A}\n{B},x",
        f"```text\n{A}\n{B}\n```",
        f"url,pages\n{A},1\n{B},2\nTotal,3",
        f"name,url\nstray\0,{A}\ny,{B}",
        f"{A},Home\n{B},About us",
        f"{A}\t1\n{B}\t2",
        f"1,{A}\n2,{B}",
        f"- {A}\n- {B}",
        f"url,rank\n{A},1\n{B},2",
        f"sep=^\nx^{A}\ny^{B}",
        f'Our pages\nName;URL\nFirst;{A}\n"Second; last";"{B}"\n',
        f"export.csv;;\n;;\nName;URL;Price\nx;{A};1,50\nnone;;\ny;{B};2,50\nTotal;;4,00",
        f'note,url\n"two\n# lines",{A}\n"Best" shop, {B}',
        f"| Name | URL |\n| x | {A} |\n| y | {B} |",
        f"file,price,mail,url\na.zip,1.50,a@b.com,{A}\nb.pdf,2.50,c@d.com,{B}",
        f'name,link\nx,"=HYPERLINK(""{A}"",""x"")"\ny,{B}',
    ],
)
def test_layouts(text):
    assert read(text) == [A, B]


@pytest.mark.parametrize(
    "seeds",
    [
        [A + "?x=1,2", B + "?x=3,4"],
        [A + "?x=1,2"],
        [A + ",b/@name"],
        [A + ";jsessionid=1", B + ";jsessionid=2"],
        [A + "/Paris,_Texas", B + "/@52.1,4.3,10z"],
        [A + "/Paris,Texas", B],
        [f"{A}?from={B},{B}"],
        [A + "/my file.pdf", B + "#part"],
        [
            "example.com",
            "bücher.de/x",
            "bu\u0308cher.de",
            "भारत.भारत",
            "localhost:8000",
            "127.0.0.1:80/x",
            "[::1]:80",
        ],
    ],
)
@pytest.mark.parametrize("heading", ["", "URL\n"])
def test_lines_that_are_whole_seeds(seeds, heading):
    assert read(heading + "\n".join(seeds)) == seeds


@pytest.mark.parametrize(
    "text",
    [
        "1,a.com\n2,b.org",
        "a.com;Shop\nb.org;Blog",
        "x.zip,ann.lee,1.50,a@x.com,a.com\ny.md,bo.ek,2.50,b@x.com,b.org",
        "Mail server\tWebsite\nmx.x.com\ta.com\nmx.y.com\tb.org",
    ],
)
def test_bare_hostnames_come_from_one_column(text):
    assert read(text) == ["a.com", "b.org"]


def test_a_title_with_a_comma_makes_no_table():
    assert read(f"Our sites, March\n{A}?x=1,2") == [A + "?x=1,2"]


@pytest.mark.parametrize("name", ["name", "#"])
def test_a_separator_in_the_last_column_belongs_to_the_url(name):
    assert read(f"{name},url\nx,{A}?x=1,2\ny,{B}") == [A + "?x=1,2", B]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{A}\n\n# x\nnot a url\n", "line 4: 'not a url'"),
        (f"htp://a.example\n{A}", "line 1: "),
        (f"{A}\nftp://a.example", "line 2: "),
        (f"mailto:a@a.example\n{A}", "line 1: "),
        (f"Name;URL\nx;oops\ny;{A}", "line 2: 'oops'"),
        (f"{A}\nTotal", "line 2: 'Total'"),
        (f"{A}\n12.50", "line 2: '12.50'"),
        ("name,url\n", "line 1: no URL"),
        (f"Sites\n- {A}\n- b.org", "line 2: it has text before its address"),
        (f"{A}\n{B}\0x", "line 2: its URL holds a control"),
        (f'n,url\n"a\nb",{A}\nc,unknown', "line 4: 'unknown'"),
        (f'n,url\nx,{A}\n"y,{B}\nz,{B}', "line 3: a quotation mark"),
        (f"url,n\n{B},x\n{A}?x=1,2,y", "line 3: it has more cells"),
        (f"{A}\n{B}/café".encode("mac-roman"), "line 2: its URL is in an unknown encoding"),
        (f"{A}\n{B}/\ufffd", "line 2: its URL is in an unknown encoding"),
        pytest.param(f"{A}\r\n" * 9000 + "?", "line 9001: ", id="late"),
        pytest.param(f"{A}\n{A}{'x' * MAX_LINE_LENGTH}\n", "line 2: it is longer", id="long"),
        (b"PK\x03\x04\x14\0", "workbook"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (f'{{"url": "{A}"}}', "JSON"),
    ],
)
def test_refusals_name_the_line_and_the_cause(content, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(content)


PIECES = [A, "a.com", "http://", "xn--", "0x", "url", "sep=", "é", *"\n\r\t\"',;|#:/.-@ 1a"]


@given(st.lists(st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(max_size=4)).map(b"".join))
def test_any_bytes_give_valid_seeds_or_a_refusal(content):
    try:
        seeds, refusal = read(content), None
    except ValueError as error:
        seeds, refusal = [], str(error)
    assert refusal is None or re.match(r"line \d+: |it is ", refusal)
    assert all(parse_seed(seed).startswith("http") for seed in seeds)


def test_markdown_links_are_refused_by_name():
    with pytest.raises(ValueError, match="line 2: Markdown links"):
        read(f"Reading list\n- [One]({A})\n- [The second]({B})")


@pytest.mark.parametrize("other", ["LinkedIn URL", "LinkedIn", "Profile link"])
@pytest.mark.parametrize("own", ["Website", "Web", "Company Domain Name", "home page"])
def test_websites_are_read_beside_a_column_of_full_urls(own, other):
    text = f"Company,{own},{other}\nFirst,c.net,\nAcme,a.com,{A}\nBeta,n/a,{B}\nLast,b.org,n/a\nNo site,,{B}"
    assert read_with_warnings(text) == (["c.net", "a.com", A, B, "b.org", B], [])


@pytest.mark.parametrize(
    ("text", "seeds"),
    [
        (f"Website,LinkedIn URL\na.com,{A}\nn/a,\nTBD,\nb.org,{B}", ["a.com", A, "b.org", B]),
        ("Website,Profile URL\na.com,c.net/a\n,c.net/b", ["a.com", "c.net/a", "c.net/b"]),
        ("Page URL,Website\na.com/one,a.com\nwww.b.org/two,b.org", ["a.com/one", "www.b.org/two"]),
        ("Site Name,Page URL\nBooking.com,a.com/deals\nKayak,b.org/x", ["a.com/deals", "b.org/x"]),
        (f"Email,Domain,Profile URL\nx@a.com,a.com,{A}\ny@b.org,b.org,{B}", [A, B]),
        (f"Link name,Target URL\nNode.js,{A}\nVue.js,{B}", [A, B]),
        (f"['a', 'b']\t\t{A}\n['c']\tx\t{B}", [A, B]),
        (f"['a', 'b'] | {A}\n['c'] | {B}", [A, B]),
        (f"id,notes,url\n1,\"x\n['a', 'b']\",{A}", [A]),
    ],
)
def test_no_other_column_costs_a_table_its_urls_or_adds_strangers(text, seeds):
    assert read(text) == seeds


def test_a_url_beside_the_websites_keeps_its_comma():
    assert read(f"Website,Map URL\na.com,{A}?x=1,2\nb.org,{B}") == ["a.com", A + "?x=1,2", "b.org", B]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"URL,Website\n{A},x.com\n{B},y.com", "Website"),
        (f"Target URL,Referring domain\n{A},x.com\n{B},y.com", "Referring domain"),
        (f"Page URL,Domain\n{A},a.example\n{B},www.b.example", "Domain"),
        (f"Page,Firma\n{A},x.com\n{B},y.com", "Firma"),
        (f"{A}\tx.com\n{B}\ty.com", None),
    ],
)
def test_a_column_of_hostnames_that_is_left_out_is_said(text, name):
    seeds, [warning] = read_with_warnings(text)
    assert seeds == [A, B]
    assert f"is left out of the column {name!r};" in warning if name else "is left out;" in warning
    assert warning.startswith("line 2: " if name else "line 1: 'x.com'")
    assert warning.endswith("(and 1 more like it)")


@pytest.mark.parametrize("text", ["{}, {}, {}", "{};{};{};\n", "Our sites\n{}\t{}\t{}", '"{}","{}","{}"'])
@pytest.mark.parametrize("hosts", ["a.com b.org c.net", "127.0.0.2:81 127.0.0.3:81 127.0.0.4:81"])
def test_one_line_of_hostnames(text, hosts):
    assert read_with_warnings(text.format(*hosts.split())) == (hosts.split(), [])


@pytest.mark.parametrize("text", ["a.com,192.0.2.1", "ann.lee,a.com", "Website,Mail\na.com,mx.b.com"])
def test_one_row_of_a_table_is_no_line_of_hostnames(text):
    seeds, [warning] = read_with_warnings(text)
    assert seeds == ["a.com"]
    assert "is left out" in warning


@pytest.mark.parametrize(
    "title",
    ["Our blog: http://c.example/", "- c.com", "[Blog](http://c.example/)", "Site #1: http://c.example/"],
)
@pytest.mark.parametrize("rest", [f"{A}\n{B}", f"name,url\nx,{A}\ny,{B}"])
def test_a_title_that_holds_an_address_is_said(title, rest):
    seeds, [warning] = read_with_warnings(f"\n{title}\n{rest}")
    assert seeds == [A, B]
    assert warning.startswith(f"line 2: {title!r} is skipped as a title")


def test_a_url_inside_a_cell_is_said_without_its_password():
    seeds, [warning] = read_with_warnings(f"url,note\n{A},was http://me:secret@c.example/\n{B},")
    assert seeds == [A, B]
    assert warning.startswith("line 2: 'was http://")
    assert "secret" not in warning


@pytest.mark.parametrize("heading", ["\n", "url\n"])
def test_spaces_in_urls_are_said_once(heading):
    seeds, [warning] = read_with_warnings(f"{heading}{A} main site\n{B}\xa0200\n{B} # a remark")
    assert seeds == [f"{A} main site", f"{B}\xa0200", B]
    assert warning.startswith(f"line 2: '{A}%20main%20site' is how a URL with a space")
    assert warning.endswith("(and 1 more like it)")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f'["{A}", "{B}"]',
        f'[\n  "{A}",\n  "{B}"\n]',
        f'[["x", "{A}"]]',
        f'[{{"url": "{A}"}}]',
        f"# ours\nstart_urls = ['{A}', '{B}']",
        f"[{A}, {B}]",
        f'Our pages\n```json\n["{A}", "{B}"]\n```',
    ],
)
def test_json_is_refused(text, codec):
    with pytest.raises(ValueError, match="it is JSON"):
        read(text.encode(codec))


@pytest.mark.parametrize(
    ("text", "seeds", "number"),
    [
        (f"name,url\nx,{A}\n#1 Plumbing,{B}", [A], 3),
        (f'name,url\nx,{A}\n"# 1 Plumbing","{B}"', [A], 3),
        ("order;site\n#1001;b.org\n1002;a.com", ["a.com"], 2),
        (f"order,url\n#1001,{A}", [], 2),
        (f"#1001\t{A}", [], 1),
    ],
)
def test_a_comment_that_may_be_a_row_is_said_and_not_crawled(text, seeds, number):
    found, [warning] = read_with_warnings(text)
    assert found == seeds
    assert re.match(f"line {number}: .* is skipped as a comment", warning)


@pytest.mark.parametrize(
    "text",
    [
        f"Our pages, 2024\n# from {B}\n{A}  # home\n#{A}/old\n{B}",
        f"url,name\n# from {B}\n{A},x\n#{A}/old,a.com\n{B},y",
        f'name,url\n"#1 Plumbing",{A}\ny,{B}',
        f"# from {B}\n- {A}\n- {B}",
        f"file,price,mail,url\na.zip,1.50,a@b.com,{A}\nb.pdf,2.50,c@d.com,{B}",
        f"name,url\nNode.js,{A}\nDeno,{B}\nBun,",
        f'["Best" news]\n{A}\n{B}',
        f'tags\turl\n["x"]\t{A}\n["y"]\t{B}',
    ],
)
def test_a_list_with_no_doubt_has_no_warning(text):
    assert read_with_warnings(text) == ([A, B], [])
