import json

import needs
import pytest

from trio_crawl import Page
from trio_crawl._web import srcset
from trio_crawl._web.css import references
from trio_crawl.check import _content

BASE = "https://site.example/"


def read(body, media_type="text/html", **headers):
    body = body.encode() if isinstance(body, str) else body
    return _content.read(Page(BASE, body, headers={"Content-Type": media_type, **headers}), with_links=True)


def paths(*arguments, **headers):
    return [link.url.removeprefix(BASE) for link in read(*arguments, **headers).links]


def test_srcset_agrees_with_the_web_platform_tests():
    lines = needs.shared("corpora/links/srcset.jsonl").read_text("utf-8").split("\n")
    cases = [json.loads(line) for line in lines if line]
    assert len(cases) > 200
    assert [c for c in cases if next(iter(srcset.candidates(c["input"])), None) != c["expected"]] == []


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("a{b:url(x) , URL( 'y' ),url( z )}", ["x", "y", "z"]),
        ('@import "x" screen;@import url(y) supports(content:"no");@IMPORT\'z\';', ["x", "y", "z"]),
        ('/* url(no) */a{content:"url(no)";b:myurl(no);c:url(#no);d:url()}', []),
        (r"a{b:url(x\).png);c:url('\79 .png')}", ["x).png", "y.png"]),
        ('a{b:image-set("x" 1x type("image/avif"),url(y) 2x)}', ["x", "y"]),
        ('@font-face{src:local("no"),url(x) format("woff")}', ["x"]),
        ("@namespace svg url(no);@supports (b:url(no)){a{b:url(x)}}", ["x"]),
        ('a{b:url(n o);c:url("cut\n);d:url(x)}', ["x"]),
    ],
)
def test_the_urls_in_css(css, expected):
    assert [href for href, _ in references(css)] == expected


@pytest.mark.parametrize(
    "markup",
    [
        *(
            f"<{tag} src=x>"
            for tag in ("img", "script", "iframe", "embed", "audio", "video", "source", "track")
        ),
        *(f"<{tag} href=x>" for tag in ("a", "area", "link rel=icon", "link rel='preconnect stylesheet'")),
        *(f"<svg><{tag}='x#id'/>" for tag in ("a xlink:href", "image href", "use xlink:href", "script href")),
        "<frameset><frame src=x>",
        "<video poster=x>",
        "<object data=x>",
        "<input type=IMAGE src=x>",
        "<source srcset='x 2x'>",
        "<link rel=preload imagesrcset='x 100w'>",
        "<body background=x>",
        "<p style='background:url(x)'>",
        "<style>@import 'x';</style>",
        "<meta http-equiv=Refresh content='0; url=x'>",
        "<noscript><img src=x></noscript>",
        "<div><template shadowrootmode=open><a href=x></a></template></div>",
    ],
)
def test_each_kind_of_link(markup):
    assert paths(markup) == ["x"]


def test_what_a_browser_would_not_fetch_is_no_link():
    markup = """<link rel=preconnect href=x><link rel=DNS-Prefetch href=x><!-- <a href=x> --><img src="">
        <template><a href=x id=inert></a></template><textarea><a href=x></textarea><input src=x>
        <a href=mailto:a@b.example></a><a href=" javascript:go()"></a><img src="data:,x"><form action=x>
        <iframe srcdoc=hi src=x></iframe><script>"<a href=x>"</script>"""
    assert (read(markup).links, read(markup).anchors) == ([], frozenset())


def test_lines_and_texts():
    markup = (
        "<a href=a> Old\n<b>guide</b></a>\r\n<a href=b><img alt=Logo></a>\n<style>\n\na{b:url(c)}</style>"
    )
    assert [(link.line, link.text) for link in read(markup).links] == [(1, "Old guide"), (3, "Logo"), (6, "")]


def test_the_base_the_encoding_and_a_refresh_header_count():
    markup = "<meta charset=latin1><base href=/b/><a href='é?é'>".encode("latin-1")
    assert paths(markup, Refresh="1; url=r") == ["r", "b/%C3%A9?%E9"]
    assert paths('@charset "latin1";a{b:url(é)}'.encode("latin-1"), "text/css") == ["%C3%A9"]


@pytest.mark.parametrize(
    ("start", "codec", "parameter"),
    [
        ("", "utf-8", ""),
        ("", "cp1252", ""),
        ('@charset "macintosh";', "mac-roman", ""),
        ('@charset "utf-16";', "utf-8", ""),
        ('@charset "gbk";', "mac-roman", "; charset=macintosh"),
        ("\ufeff", "utf-16-le", "; charset=gbk"),
    ],
)
def test_a_style_sheets_encoding(start, codec, parameter):
    assert paths(f"{start}a{{b:url(é)}}".encode(codec), "text/css" + parameter) == ["%C3%A9"]


def test_an_invalid_url_is_kept_as_written_but_for_its_password():
    (link,) = read("<a href='http://me:secret@a b/'>").links
    assert (link.url, link.is_valid) == ("http://a b/", False)


def test_a_large_page_is_read_to_its_last_line():
    (link,) = read("<p>words and more words</p>\n" * 100_000 + "<a href=x>").links
    assert link.line == 100_001
