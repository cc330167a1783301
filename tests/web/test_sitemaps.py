import gzip
import json

import needs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trio_crawl._web import sitemaps
from trio_crawl._web.sitemaps import MAX_SITEMAP_BYTES, Sitemap, is_xml_sitemap, parse_sitemap

A, B = "https://a.example/one", "https://a.example/two"


def urlset(*locations):
    return "<urlset>" + "".join(f"<url><loc>{location}</loc></url>" for location in locations) + "</urlset>"


def test_the_public_corpus():
    folder = needs.shared("corpora/sitemaps")
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        found = parse_sitemap((folder / name).read_bytes())
        assert (len(found.urls) if isinstance(expected["urls"], int) else found.urls) == expected["urls"]
        assert found.sitemaps == expected["sitemaps"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff\n\n<?xml version='1.0'?>" + urlset(f"\n {A} ", f"<![CDATA[{B}]]>"),
        "<br /><b>Warning</b>: headers already sent\n" + urlset(A, B),
        "Notice: undefined index\n" + urlset(A, "", B),
        urlset(A, B).replace("<", "<s:").replace("<s:/", "</s:"),
        urlset(A, B).replace("loc", "LOC").replace("</url>", ""),
        urlset(A, B, A + "/cut")[:-23],
        urlset(A, B).replace("<url>", "<!-- <url><loc>http://old/</loc></url> --><url>"),
        urlset(A, B).replace("<url>", "<url><i:image><i:loc>http://image/</i:loc></i:image>"),
        urlset(A, B).replace("<url>", '<url><image xmlns="i"><loc>http://image/</loc></image>'),
        f"<rss><link>http://home/</link><item><link>{A}</link></item><item><guid>{B}</guid></item>"
        '<item><guid isPermaLink="false">http://id/</guid></item></rss>',
        f'<feed><entry><link rel="edit" href="x"/><link href="{A}"/></entry>'
        f"<entry><source><link href='x'/></source><link rel='alternate' href='{B}'></link></entry></feed>",
        f"\ufeff{A}\r\n\r\n# note\r {B} ",
    ],
)
def test_untidy_files(text):
    assert parse_sitemap(text.encode()) == Sitemap([A, B])


def test_references_are_read_once_and_bare_ampersands_stay():
    text = urlset("/?a&amp;b&#38;c&#x26;d&copy=1", "<![CDATA[/?a&amp;b]]>", "/?&amp;lt;")
    assert parse_sitemap(text.encode()).urls == ["/?a&b&c&d&copy=1", "/?a&amp;b", "/?&lt;"]


@pytest.mark.parametrize("zeros", [1, 2, 3, 100])
def test_zeros_before_a_sitemap_do_not_make_it_utf16(zeros):
    content = bytes(zeros) + b"<urlset><url><loc>https://a.example/</loc></url></urlset>"
    assert parse_sitemap(content).urls == ["https://a.example/"]


@pytest.mark.parametrize("url", ["https://bit.ly/öffnungszeiten", "https://example.eu/naïve"])
def test_a_domain_of_no_one_language_does_not_choose_the_encoding(url):
    assert parse_sitemap(url.encode("cp1252")).urls == [url]


def test_entities_are_not_expanded():
    text = '<!DOCTYPE urlset [<!ENTITY x "expanded">]>' + urlset(A + "&x;")
    assert parse_sitemap(text.encode()).urls == [A + "&x;"]


def test_every_loc_of_an_index_entry_is_read():
    entry = f"<sitemap><loc>{A}</loc><lastmod>2020</lastmod><loc>{B}</loc></sitemap>"
    assert parse_sitemap(f"<sitemapindex>{entry}</sitemapindex>".encode()).sitemaps == [A, B]


def test_an_index_entry_needs_no_loc():
    text = f"<sitemapindex><sitemap><loc>{A}</loc></sitemap><sitemap/><sitemap> {B} </sitemap></sitemapindex>"
    assert parse_sitemap(text.encode()) == Sitemap([], [A, B])


@pytest.mark.parametrize("layers", [0, 1, 2])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "windows-1251", "shift_jis"])
def test_encodings_and_gzip(codec, layers):
    content = f'<?xml version="1.0" encoding="{codec}"?>{urlset(A + "/да")}'.encode(codec)
    for _ in range(layers):
        content = gzip.compress(content)
    assert parse_sitemap(content).urls == [A + "/да"]
    assert is_xml_sitemap(content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", [lambda urls: urlset(*urls), "\r\n".join], ids=["xml", "text"])
@pytest.mark.parametrize(
    ("codec", "paths"),
    [
        *[(codec, "čaj příliš") for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1250")],
        ("cp1252", "crème"),
        ("cp1252", "1914–18"),
        ("cp1251", "привет"),
    ],
)
def test_an_undeclared_encoding_that_shows_late(codec, paths, form, pack):
    urls = [A] * 3000 + [f"{B}/{path}" for path in paths.split()]
    assert parse_sitemap(pack(form(urls).encode(codec))).urls == urls


@pytest.mark.parametrize(("label", "codec"), [("latin1", "utf-8"), ("utf-8", "cp1252"), ("utf-16", "utf-8")])
def test_a_wrong_declaration(label, codec):
    content = f'<?xml version="1.0" encoding="{label}"?>{urlset(A + "/café")}'.encode(codec)
    assert parse_sitemap(content).urls == [A + "/café"]


def test_a_cut_gzip_file_gives_whole_urls_from_before_the_cut():
    urls = [f"{A}/{number}/end" for number in range(5000)]
    for text in (urlset(*urls), "\n".join(urls)):
        found = parse_sitemap(gzip.compress(text.encode())[:-3000]).urls
        assert len(found) > 1000
        assert found == urls[: len(found)]


@pytest.mark.parametrize(
    "text", [f"<!DOCTYPE html>\n{A}\n", f"<html><pre>{urlset(A)}", f"<p>\n{A}\n</p>", ""]
)
def test_other_pages_give_nothing(text):
    assert parse_sitemap(text.encode()) == Sitemap()
    assert not is_xml_sitemap(text.encode())


@pytest.mark.parametrize("count", [50_000, 50_001])
def test_the_limit_on_urls(count):
    urls = [f"{A}/{number}" for number in range(count)]
    content = urlset(*(f"<!-- c --><![CDATA[{url}]]>" for url in urls)).encode()
    assert parse_sitemap(content) == Sitemap(urls[:50_000], [], truncated=count > 50_000)


def test_the_limit_on_size():
    padding = gzip.compress(b" " * 2**20) * (MAX_SITEMAP_BYTES // 2**20)
    content = gzip.compress(urlset(A).encode()) + padding + gzip.compress(urlset(B).encode())
    assert parse_sitemap(content) == Sitemap([A], [], truncated=True)


def test_the_limit_on_tags():
    content = urlset(A) + "&" * (sitemaps.MAX_MARKS + 2**17) + urlset(B)
    assert parse_sitemap(content.encode()) == Sitemap([A], [], truncated=True)


def test_an_overlong_value_is_dropped_not_cut():
    long = A + "x" * 3 * sitemaps.MAX_VALUE_BYTES
    assert parse_sitemap(urlset(long, B).encode()).urls == [B]
    assert parse_sitemap(f"{long}\n{B}".encode()).urls == [B]


PIECES = "<urlset> <feed> <url> </url> <loc> </loc> <entry> <link <![CDATA[ ]]> <!-- --> &# ; > http://a/"


@given(
    st.lists(st.sampled_from(PIECES.encode().split()) | st.binary(max_size=4)).map(b"".join),
    st.sampled_from([b"", b"<urlset><url><loc>", b"\xff\xfe", b"\x1f\x8b\x08"]),
)
def test_any_bytes_are_read_and_gzip_changes_nothing(rest, start):
    found = parse_sitemap(start + rest)
    assert all(url and url.encode() for url in found.urls + found.sitemaps)
    assert parse_sitemap(gzip.compress(start + rest)) == found


@pytest.mark.parametrize(
    ("content", "is_cut"),
    [
        (b"<urlset><url><loc>https://a.example/</loc></url>", True),
        (b"<urlset></urlset><urlset>", True),
        (b"<rss><channel><item>", True),
        (b"<urlset><!-- </urlset>", True),
        (gzip.compress(b"https://a.example/\n", mtime=0)[:-4], True),  # a time would change the test's id
        (b"<urlset/>", False),
        (b"<s:urlset></s:urlset ><script></script>", False),
        (b"<sitemapindex></urlset>", False),
        (b"<rdf:RDF></rdf:RDF>", False),
        (b"<html><body>", False),
        (b"https://a.example/", False),
        (b"", False),
    ],
)
def test_a_file_that_breaks_off_is_cut(content, is_cut):
    found = parse_sitemap(content)
    assert (found.cut, found.truncated) == (is_cut, False)
