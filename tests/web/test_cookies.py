import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl._web import cookies
from trio_crawl._web.cookies import MAX_DOMAIN_COOKIES, MAX_LIFETIME, CookieJar

NOW = 1_000_000_000  # 9 September 2001, 01:46:40
SITE = "https://www.a.example/"


def jar_with(url, *fields, clock=lambda: NOW):
    jar = CookieJar(clock)
    jar.store(url, [field if isinstance(field, bytes) else field.encode() for field in fields])
    return jar


@pytest.mark.parametrize(
    ("setter", "attributes", "asker", "is_sent"),
    [
        (SITE, "", "http://www.a.example:8080/x", True),
        (SITE, "", "https://a.example/", False),
        (SITE, "", "https://sub.www.a.example/", False),
        (SITE, "Domain=", "https://sub.www.a.example/", False),
        (SITE, "Domain=a.example", "https://a.example/", True),
        (SITE, "dOmAiN = .A.Example", "https://x.y.a.example/", True),
        (SITE, "Domain=a.example", "https://nota.example/", False),
        (SITE, "Domain=b.example", "https://b.example/", False),
        (SITE, "Domain=b.example", SITE, False),
        (SITE, "Domain=w.a.example", SITE, False),
        (SITE, "Domain=b.example; Domain=a.example", SITE, True),
        (SITE, "Domain=example", SITE, False),
        ("https://a.co.uk/", "Domain=co.uk", "https://b.co.uk/", False),
        ("https://a.github.io/", "Domain=github.io", "https://b.github.io/", False),
        ("https://github.io/", "Domain=github.io", "https://github.io/", True),
        ("https://github.io/", "Domain=github.io", "https://b.github.io/", False),
        ("https://a.s3.amazonaws.com/", "Domain=amazonaws.com", "https://b.s3.amazonaws.com/", False),
        ("https://a.xn--bcher-kva.de/", "Domain=bücher.de", "https://xn--bcher-kva.de/", True),
        ("https://a.xn--55qx5d.cn/", "Domain=xn--55qx5d.cn", "https://b.xn--55qx5d.cn/", False),
        ("http://localhost/", "Domain=localhost", "http://localhost/", True),
        ("http://127.0.0.1/", "Domain=127.0.0.1", "http://127.0.0.1/", True),
        ("http://127.0.0.1/", "Domain=0.0.1", "http://127.0.0.1/", False),
        ("http://[::1]:81/", "", "http://[::1]/", True),
        (SITE + "a/b?c/d", "", SITE + "a", True),
        (SITE + "a/b", "", SITE + "a/c", True),
        (SITE + "a/b", "", SITE + "ab", False),
        (SITE + "a/b", "Path=relative", SITE, False),
        (SITE + "a/b", "Path=/", SITE, True),
        (SITE, "Path=/a", SITE + "a?b", True),
        (SITE, "Path=/a/", SITE + "a", False),
        (SITE, "Path=/A", SITE + "a", False),
        (SITE, "Path=/" + "a" * 1024, SITE, True),
        (SITE, "Secure; HttpOnly; SameSite=Strict", SITE, True),
        (SITE, "Secure", "http://www.a.example/", False),
        ("http://www.a.example/", "Secure", SITE, False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_where_a_cookie_goes(setter, attributes, asker, is_sent):
    assert jar_with(setter, f"k=v; {attributes}").header(asker) == (b"k=v" if is_sent else None)


@pytest.mark.parametrize(
    ("field", "sent"),
    [
        (b" k \t= a b ", b"k=a b"),
        (b'k="a=b,c"', b'k="a=b,c"'),
        (b"k=", b"k="),
        (b"k=Jos\xc3\xa9\xff\xa0", b"k=Jos\xc3\xa9\xff\xa0"),
        (b"k=" + b"v" * 4095, b"k=" + b"v" * 4095),
        (b"__Secure-k=v; Secure", b"__Secure-k=v"),
        (b"__Host-k=v; Secure; Path=/", b"__Host-k=v"),
        *[(field, None) for field in (b"", b"k", b"=v", b"k=a\r\nb: c", b"k=\0", b"k=v; \x7f")],
        *[(field, None) for field in (b"k=" + b"v" * 4096, b"__secure-k=v", b"__Host-k=v; Secure")],
        (b"__Host-k=v; Secure; Path=/; Domain=www.a.example", None),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_names_and_values(field, sent):
    assert jar_with(SITE, field).header(SITE) == sent


@pytest.mark.parametrize(
    ("attributes", "lifetime"),
    [
        ("Max-Age=60", 60),
        ("Expires=Sun, 09-Sep-01 01:47:40 GMT", 60),
        ("Expires=01:47:40 2001 september 9", 60),
        ("Expires=Sun, 09 Sep 2001 01:47:40 +0200", 60),
        ("Expires=09 Sep 2001 01:47:40; Expires=31 Sep 2001 00:00:00; Expires=09 Sep 1600 00:00:00", 60),
        ("Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT", 60),
        ("Max-Age=60; Max-Age=soon; Expires=never", 60),
        ("Max-Age=" + "9" * 1000, MAX_LIFETIME),
        ("Expires=Fri, 31 Dec 9999 23:59:59 GMT", MAX_LIFETIME),
    ],
    ids=lambda value: str(value)[:40],
)
def test_expiry(attributes, lifetime):
    now = NOW
    jar = jar_with(SITE, f"k=v; {attributes}", "session=1", clock=lambda: now)
    now += lifetime - 1
    assert jar.header(SITE) == b"k=v; session=1"
    now += 1
    assert jar.header(SITE) == b"session=1"


@pytest.mark.parametrize("attribute", ["Max-Age=0", "Max-Age=-1", "Expires=Thu, 01 Jan 1970 00:00:00 GMT"])
def test_deletion(attribute):
    assert jar_with(SITE, "k=v", f"k=; {attribute}").header(SITE) is None


def test_longer_paths_come_first_and_then_older_cookies():
    jar = jar_with(SITE, "a=1; Domain=a.example", "b=1", "c=1; Path=/x", "a=2; Domain=a.example")
    assert jar.header(SITE + "x") == b"c=1; a=2; b=1"


def test_plain_http_cannot_replace_a_secure_cookie():
    jar = jar_with(SITE, "k=v; Secure")
    jar.store("http://www.a.example/", [b"k=forged", b"k=forged; Path=/x; Domain=a.example", b"other=1"])
    assert jar.header(SITE + "x") == b"k=v; other=1"


def test_a_full_domain_loses_an_expired_cookie_and_then_its_oldest():
    now = NOW
    fields = [f"k{number}=v" for number in range(MAX_DOMAIN_COOKIES + 1)]
    jar = jar_with(SITE, *fields[:-2], "brief=1; Max-Age=1", clock=lambda: now)
    now += 1
    jar.store(SITE, [fields[-2].encode()])
    assert jar.header(SITE).decode().split("; ") == fields[:-1]
    jar.store(SITE, [fields[-1].encode()])
    assert jar.header(SITE).decode().split("; ") == fields[1:]


def test_a_full_jar_loses_the_domain_used_longest_ago():
    field = b"k=" + b"v" * 4000
    jar = jar_with(SITE, field)
    others = [f"https://h{number}.example/" for number in range(cookies.MAX_JAR_BYTES // 4000)]
    for url in others:
        jar.store(url, [field, field])
        assert jar.header(SITE) == field
    assert (jar.header(others[0]), jar.header(others[len(others) // 4])) == (None, field)


WORDS = [b"k=v", b";", b"; Domain=", b"a.example", b".", b"; Path=/", b"; Max-Age=", b"; Expires=", b"1"]


@given(st.lists(st.lists(st.sampled_from(WORDS) | st.binary(max_size=4)).map(b"".join)))
def test_any_bytes_give_a_sendable_header_to_that_site_only(fields):
    jar = jar_with(SITE, *fields)
    assert re.fullmatch(rb"[\t\x20-\x7e\x80-\xff]*", jar.header(SITE) or b"")
    assert jar.header("https://b.example/") is None
