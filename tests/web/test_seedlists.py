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
