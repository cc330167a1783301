import pytest

from trio_crawl import FetchError, Page
from trio_crawl.check._audit import audit

TITLE = "<title>Poems</title>"


def found(markup, url="https://a.example/", headers=()):
    return [(note.line, note.kind) for note in audit(Page(url, markup, headers=headers)).notes]


def test_each_fault_is_named_with_its_line():
    markup = '\n<head></head>\n<p id=a>\n<img src="x.png">\n<b id=a>\n<script src="http://b.example/s.js"></script>'
    assert [
        (note.url, note.line, note.kind, note.message)
        for note in audit(Page("https://a.example/", markup)).notes
    ] == [
        ("https://a.example/", 2, "missing_title", "the page has no title"),
        ("https://a.example/", 4, "missing_alt", "an image has no alt: x.png"),
        ("https://a.example/", 5, "repeated_id", 'the id "a" is also used on line 3'),
        ("https://a.example/", 6, "mixed_content", "an https page loads http://b.example/s.js"),
    ]


@pytest.mark.parametrize("markup", ["", "<title> </title>", "<svg><title>A chart</title></svg>"])
def test_a_title_must_be_the_pages_own_and_say_something(markup):
    assert found(markup) == [(1, "missing_title")]


@pytest.mark.parametrize(
    "markup",
    [
        '<img src=a alt=""><img src=b alt>',
        "<p id=a><p id=A><p id=''><p id=''>",
        "<p><b id=a>misnested<p>and so copied by the parser</b>",
        "<b id=a><p>adopted</b>",
        "<p id=a><template><p id=a><img src='http://b.example/'></template>",
        "<p id=a><div><template shadowrootmode=open><p id=a></template></div>",
        "<!-- <img src=a> --><script>'<img src=a>'</script>",
        "<a href='http://b.example/'>a link</a><link rel=canonical href='http://b.example/'>",
        "<script src='//b.example/s.js'></script><img alt='' src='data:,http://b.example/'>",
        "<img alt='' srcset='/resize,http://b.example/a.png 2x'>",
        "<style>/* url(http://b.example/) */</style>",
    ],
)
def test_sound_markup_raises_no_alarm(markup):
    assert found(TITLE + markup) == []


@pytest.mark.parametrize(
    "markup",
    [
        "<link rel='alternate StyleSheet' href=' HTTP://b.example/s.css'>",
        "<img alt='' srcset='a.png 1x,http://b.example/b.png 2x'>",
        "<img alt='' srcset='a.png, http://b.example/b.png,'>",
        "<video poster='http://b.example/p.png'></video>",
        "<iframe src='http://b.example/'></iframe>",
        "<base href='http://b.example/'><script src=s.js></script>",
        "<p style='background: url(\"http://b.example/a.png\")'>",
        "<style>@import 'http://b.example/s.css';</style>",
    ],
)
def test_http_content_is_a_fault_on_https_pages_only(markup):
    assert found(TITLE + markup) == [(1, "mixed_content")]
    assert found(TITLE + markup, "http://a.example/") == []


def test_a_style_sheets_lines_are_counted():
    assert found(TITLE + "\n<style>\n\np { background: url(http://b.example/) }</style>") == [
        (4, "mixed_content")
    ]


def test_xhtml_is_read_as_xhtml():
    markup = TITLE + '<script src="s.js"/>\n<img src="a"/>'
    assert found(markup, headers={"Content-Type": "application/xhtml+xml"}) == [(2, "missing_alt")]


def test_only_html_is_audited():
    assert found("<img src=a>", headers={"Content-Type": "text/plain"}) == []


def test_markup_past_the_limits_is_refused():
    with pytest.raises(FetchError, match="too_large"):
        found("<br>" * 600_000)
