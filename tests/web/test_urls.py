import json

import needs
import pytest
from ada_url import join_url
from hypothesis import given, settings
from hypothesis import strategies as st

from trio_crawl._web import urls

BASE = "https://a.example/dir/page?q=1"
URL_PIECES = [*"/\\.?#:@ %\t\nab~-_é|^'\0", "..", "//", "%2e", "http:", "https://", "http://", "b.example"]
hrefs = st.lists(st.sampled_from(URL_PIECES), max_size=7).map("".join)


def test_the_web_platform_cases_all_pass():
    lines = needs.shared("corpora/urls/cases.jsonl").read_bytes().splitlines()
    cases = [json.loads(line) for line in lines]
    assert len(cases) == 446
    assert [case for case in cases if urls.resolve(case["input"], case["base"]) != case["href"]] == []


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("next#part", "https://a.example/dir/next#part"),
        ("//u:p@B.example:443", "https://u:p@b.example/"),
        ("http://bücher.example/ü", "http://xn--bcher-kva.example/%C3%BC"),
        ("/\ud800", "https://a.example/%EF%BF%BD"),
        ("mailto:a@b.example", None),
        ("javascript:go()", None),
        ("http://[bad", None),
    ],
)
def test_resolve(href, expected):
    assert urls.resolve(href, BASE) == expected


@pytest.mark.parametrize(
    ("encoding", "href", "target"),
    [
        ("windows-1252", "/é?é#é", "/%C3%A9?%E9#%C3%A9"),
        ("windows-1252", "/#?é", "/#?%C3%A9"),
        ("windows-1252", "/?€\x81 '\né ", "/?%80%81%20%27%E9"),
        ("windows-1252", "/?あ\ud800", "/?%26%2312354%3B%26%2365533%3B"),
        ("koi8-r", "/?я", "/?%D1"),
        ("shift_jis", "/?あ①ⅰ¥", "/?%82%A0%87@%FA@\\"),
        ("euc-jp", "/?～ｱ", "/?%A1%C1%8E%B1"),
        ("euc-kr", "/?가", "/?%B0%A1"),
        ("big5", "/?十", "/?%A4Q"),
        ("gbk", "/?€中", "/?%80%D6%D0"),
        ("gb18030", "/?😀", "/?%949%FC6"),
        ("iso-2022-jp", "/?a=あé", "/?a=%1B$B$%22%1B(B%26%23233%3B"),
        ("utf-16le", "/?é", "/?%C3%A9"),
    ],
)
def test_only_the_query_is_sent_in_the_pages_encoding(encoding, href, target):
    assert urls.resolve(href, BASE, encoding) == "https://a.example" + target


@settings(max_examples=1500)
@given(
    st.lists(hrefs, max_size=6),
    st.sampled_from(
        [BASE, "http://a.example/", "https://u:p@a.example/dir/other?x=/y#z/", "http://a/", None]
    ),
    st.sampled_from(["utf-8", "windows-1252"]),
)
def test_remembering_and_short_cuts_change_no_result(links, base, encoding):
    resolved = (urls.resolve(href, base, encoding) for href in links)
    assert list(urls.resolve_all(links, base, encoding)) == [urls.bare(url) for url in resolved if url]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("/café?é".encode(), "https://a.example/caf%C3%A9?%C3%A9"),
        (b"/caf\xe9?\xe9", "https://a.example/caf%E9?%E9"),
        ("http://bücher.example".encode(), "http://xn--bcher-kva.example/"),
        (b" a b%2F ", "https://a.example/dir/a%20b%2F"),
        (b"http://\xff/", None),
        (b"ftp://a.example/", None),
    ],
)
def test_location(raw, expected):
    assert urls.location(raw, BASE) == expected


@pytest.mark.parametrize(
    ("url", "bare", "userinfo"),
    [
        ("http://a/@b?c@d#e@f", "http://a/@b?c@d", None),
        ("https://me%40x:p%3A@a.example/#f", "https://a.example/", ("me@x", "p:")),
        ("http://u@a/x@y", "http://a/x@y", ("u", "")),
    ],
)
def test_bare_and_userinfo(url, bare, userinfo):
    assert (urls.bare(url), urls.userinfo(url)) == (bare, userinfo)


@pytest.mark.parametrize(
    ("origin", "host", "target"),
    [
        ("http://a", "a", "/"),
        ("https://a.example:8443", "a.example", "/x:y?z=/"),
        ("https://a.example.", "a.example", "/"),
        ("http://[::1]", "[::1]", "/"),
        ("http://[::1]:81", "[::1]", "/"),
    ],
)
def test_split(origin, host, target):
    assert urls.split(origin + target) == (origin, host, target)


@pytest.mark.parametrize(
    ("typed", "host"),
    [
        (" A.Example. ", "a.example"),
        ("Bücher.example", "xn--bcher-kva.example"),
        ("0:0::1", "[::1]"),
        ("[::1]", "[::1]"),
        ("127.1", "127.0.0.1"),
        *(
            (typed, None)
            for typed in ["", "a b", "a:80", "a/b", "http://a", "u@a", "*.a", ".a", "a,b", "a<b"]
        ),
    ],
)
def test_hostname(typed, host):
    assert urls.hostname(typed) == host


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.com", "https://example.com/"),
        (" example.com:8080/x\r\n", "https://example.com:8080/x"),
        ("localhost:8000", "https://localhost:8000/"),
        ("[::1]:8000", "https://[::1]:8000/"),
        ("//example.com", "https://example.com/"),
        ("httpbin.example/get", "https://httpbin.example/get"),
        ("example.com/@me?next=http://b", "https://example.com/@me?next=http://b"),
        ("localhost:8000/@me", "https://localhost:8000/@me"),
        ("HTTP://u:p@Example.com/a b#c", "http://u:p@example.com/a%20b#c"),
        ("http://http:8080/", "http://http:8080/"),
        ("bücher.example", "https://xn--bcher-kva.example/"),
    ],
)
def test_seeds_as_people_type_them(typed, url):
    assert urls.parse_seed(typed) == url


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (" ", "empty"),
        ("two words", "white space"),
        ("http://a.example/ http://b.example/", "white space"),
        ("http://a.example/\nx", "white space"),
        ("ftp://a.example/", "scheme is ftp"),
        ("file:///tmp/x", "scheme is file"),
        ("mailto:me@a.example", "scheme is mailto"),
        ("javascript:go()", "scheme is javascript"),
        ("tel:5551234", "scheme is tel"),
        *((typo, "begin with http") for typo in ["http//x", "htp://x", "http:/x", "https:x", "https;//x"]),
        ("me@a.example", "user name"),
        ("https://https://a.example", "two schemes"),
        ("./site/index.html", "path"),
        ("/tmp/x", "path"),
        ("http://", "host or port"),
        ("a.example:99999", "host or port"),
        ("localhost:80a", "scheme is localhost"),
        ("a.example,b.example", "host or port"),
        ("*.example", "host or port"),
    ],
)
def test_a_bad_seed_is_named_with_the_cause(typed, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        urls.parse_seed(typed)
    assert repr(typed) in str(refusal.value)


@pytest.mark.parametrize(
    "typed",
    [
        "ftp://me:s3cret@a/",
        "http//me:s3cret@a",
        "me:s3cret@a",
        "http://me:s3cret/@x@[",
        "http://m@e:s3cret@[",
    ],
)
def test_a_refusal_hides_the_password(typed):
    with pytest.raises(ValueError, match=r"e:\*\*\*@") as refusal:
        urls.parse_seed(typed)
    assert "s3cret" not in str(refusal.value)


@given(hrefs | st.text(st.characters()))
def test_any_text_is_a_seed_or_a_refusal(typed):
    urls.hostname(typed)
    try:
        url = urls.parse_seed(typed)
    except ValueError as error:
        url = None
        message = str(error)
    assert urls.resolve(url) == url if url else "is not a URL to crawl" in message


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/?utm_source=a&id=1&gclid", "/?id=1"),
        ("/?utm%5Fsource=a", "/"),
        ("/%7euser/%c3%a9?%41=%2f", "/~user/%C3%A9?A=%2F"),
    ],
)
def test_identity(target, expected):
    assert urls.identity("http://a" + target, urls.TRACKING_PARAMS) == "http://a" + expected


@pytest.mark.parametrize(
    "target", ["/", "/?", "/a%2Fb%2541", "/100%", "/?b=1&&a=gclid&gclids=2", "/&gclid=1"]
)
def test_a_url_in_its_usual_form_is_its_own_identity(target):
    url = "http://a" + target
    assert urls.identity(url, urls.TRACKING_PARAMS) is url


def test_stripped_names_match_however_they_are_escaped():
    names = frozenset({"f[]", "é"})
    assert urls.identity("http://a/?f[]=1&f%5b%5d=2&%C3%A9=3&f=4", names) == "http://a/?f=4"


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/a" * 5, False),
        ("/a" * 6, True),
        ("/x" + "/a/b/c" * 5 + "/a/b", False),
        ("/x" + "/a/b/c" * 6 + "/y", True),
        ("/?" + "/a" * 9, False),
        ("/" + "x" * (8192 - 9), False),
        ("/" + "x" * (8192 - 8), True),
    ],
    ids=range(7),
)
def test_traps(target, expected):
    assert urls.is_trap("http://a" + target) == expected


@settings(max_examples=500)
@given(st.lists(st.tuples(st.text("abc", min_size=1, max_size=4), st.integers(1, 6)), min_size=1, max_size=4))
def test_traps_agree_with_an_exhaustive_search(runs):
    path = "".join(run * times for run, times in runs)
    expected = any(path[start:end] * 6 in path for end in range(len(path) + 1) for start in range(end))
    assert urls.is_trap("http://a/" + "/".join(path)) == expected


@given(
    st.sampled_from(
        ["https://a.example", "http://A.example", "http://a.example:80", "http://u@a.b", "http://1", "x"]
    ),
    st.text("/.?#%=&a~ \\", max_size=12),
)
def test_the_quick_way_agrees_with_the_full_parser(root, rest):
    assert urls.resolve_quickly(root + rest) == urls.resolve(root + rest)


@given(
    st.sampled_from(["https://a.example/", "http://A.example/", "http://a.example:80/", "http://u:p@a.b/"]),
    st.text("aa//.?#", max_size=5),
    st.text("aa//.?#", max_size=5),
)
def test_a_plain_link_resolves_as_the_parser_would_have_it(root, rest, href):
    try:
        expected = join_url(root + rest, href)
    except ValueError:
        expected = None
    assert urls.resolve(href, root + rest) == expected
