import json
from dataclasses import replace
from datetime import UTC, datetime
from html import unescape
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from trio_crawl import Page
from trio_crawl._printable import printable
from trio_crawl.check import Finding, LinkReport, Note, Referrer
from trio_crawl.check.formats import FORMATS, Setting, render

HOME = "https://a.example/"
REPORT = LinkReport(
    checked=1200,
    broken=[
        Finding(
            HOME + "gone", 404, "Not Found", [Referrer(HOME, 3, "Old guide"), Referrer(HOME + "b", None, "")]
        ),
        Finding("https://dead.example/", None, "no such host"),
    ],
    unchecked=[Finding(HOME + "login", 403, "the server answered 403", [Referrer(HOME, 5, "Log in")])],
    redirected=[Finding(HOME + "old", 301, f"moved to {HOME}301", [Referrer(HOME, 7, "News")])],
    warnings=[Note(HOME, 1, "missing_title", "the page has no title")],
)
CUT_SHORT = LinkReport(complete=False, stop_reason="interrupted")

PIECES = [
    *"\\`*_[]()<>&|~!#-+=.:\"' \n\x00\x1b\x7f\x9b\u202e\ud800\uffffé1",
    "&amp;",
    "</script>",
    "]]>",
    "<!--",
]
awkward = st.lists(
    st.sampled_from([*PIECES, "javascript:go()", "<b>", "$data", "%0A", "##["]), min_size=1
).map("".join)


def saying(text):
    findings = [Finding(text, None, text, [Referrer(text, 1, text)])]
    return LinkReport(
        1,
        findings,
        findings,
        findings,
        [Note(text, None, text, text)],
        False,
        text,
        findings,
        findings,
        [text],
    )


def test_text_lists_each_problem_once_with_its_places():
    assert render(REPORT, "text") == (
        "WARNING https://a.example/\n  - line 1: the page has no title\n\n"
        "REDIRECTED https://a.example/old\n  why: moved to https://a.example/301 (status 301)\n"
        '  in https://a.example/ line 7: "News"\n\n'
        "UNCHECKED https://a.example/login\n  why: the server answered 403\n"
        '  in https://a.example/ line 5: "Log in"\n\n'
        "BROKEN https://a.example/gone\n  why: Not Found (status 404)\n"
        '  in https://a.example/ line 3: "Old guide"\n  in https://a.example/b\n\n'
        "BROKEN https://dead.example/\n  why: no such host\n\n"
        "1,200 links checked: 2 broken, 1 unchecked, 1 redirected, 1 warning.\n"
    )


def test_text_shows_a_few_places_and_counts_the_rest():
    report = LinkReport(1, [Finding(HOME, 404, "", [Referrer(f"{HOME}{n}", 1, "") for n in range(1003)])])
    assert f"  in {HOME}2 line 1\n  and 1,000 more places\n" in render(report, "text")
    assert f"in {HOME}1002 line 1" in render(report, "html")


@pytest.mark.parametrize("format", FORMATS)
def test_known_and_mended_links_are_listed_and_fail_nothing(format):
    report = LinkReport(2, known=[Finding("/stays", 404, "")], mended=[Finding("/works", None, "it works")])
    written = render(report, format)
    assert all(word in written for word in ("known", "/stays", "mended", "/works"))
    assert not any(word in written for word in ("BROKEN", "<failure", "::error", "## Broken"))


def test_github_gives_each_broken_url_a_turn_before_any_has_a_second():
    assert [line.split(": ")[0] for line in render(REPORT, "github").splitlines()[:5]] == [
        f"::error title=Broken link::{HOME}gone",
        "::error title=Broken link::https://dead.example/",
        f"::warning title=Unchecked link::{HOME}login",
        f"::notice title=Redirected link::{HOME}old",
        f"::error title=Broken link::{HOME}gone",
    ]


@pytest.mark.parametrize(
    ("site", "folder", "name"),
    [([HOME], None, HOME), (["/"], "<b>", "<b>"), ([HOME], "out", f"{HOME} (from out)")],
)
def test_html_names_its_site_and_date(site, folder, name):
    setting = Setting(folder, datetime(2030, 1, 2, 3, 4, tzinfo=UTC))
    page = Page(HOME, render(replace(REPORT, site=site), "html", setting))
    assert (page.text(".site"), page.text("time")) == (name, "2030-01-02 03:04 UTC")


def test_json_has_every_field():
    found = json.loads(render(REPORT, "json"))
    assert [found[key] for key in ("version", "complete", "stop_reason", "checked")] == [
        1,
        True,
        "finished",
        1200,
    ]
    assert [len(found[key]) for key in ("broken", "unchecked", "redirected")] == [2, 1, 1]
    assert found["broken"][0] == {
        "url": HOME + "gone",
        "status": 404,
        "reason": "Not Found",
        "referrers": [
            {"url": HOME, "line": 3, "text": "Old guide"},
            {"url": HOME + "b", "line": None, "text": ""},
        ],
    }
    assert found["warnings"] == [
        {"url": HOME, "line": 1, "kind": "missing_title", "message": "the page has no title"}
    ]


@pytest.mark.parametrize(
    ("report", "counts"), [(REPORT, [6, 2, 0, 1]), (LinkReport(), [1, 0, 0, 0]), (CUT_SHORT, [1, 0, 1, 0])]
)
def test_junit_fails_what_is_broken_or_incomplete_and_skips_what_is_unchecked(report, counts):
    root = ElementTree.fromstring(render(report, "junit").encode())
    assert [len(root.findall(f".//{tag}")) for tag in ("testcase", "failure", "error", "skipped")] == counts
    for element in (root, root[0]):
        assert [int(element.get(name)) for name in ("tests", "failures", "errors", "skipped")] == counts


def test_markdown_links_to_web_addresses_and_mentions_nobody():
    report = LinkReport(1, [Finding(HOME + "a_b_(c)", 404, "", [Referrer(HOME, 3, "ask @ada")])])
    page = Page(HOME, MarkdownIt().render(render(report, "markdown")))
    assert page.links() == [HOME + "a_b_(c)", HOME]
    assert page.text("li li") == f'in {HOME} line 3: "ask @\u2060ada"'


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "json"])
def test_only_an_incomplete_check_is_called_so(format):
    assert "incomplete (interrupted)" in render(CUT_SHORT, format)
    assert "incomplete" not in render(REPORT, format)


@given(awkward)
@example("1. a")
@example("---")
def test_text_stays_text(text):
    shown, written = printable(text), {format: render(saying(text), format) for format in FORMATS}
    for output in written.values():
        assert all(printable(line) == line for line in output.split("\n"))
    assert f'in {shown} line 1: "{shown}"' in written["text"].replace("##\\[", "##[") or "##\\[" in shown
    assert "##[" not in written["text"]
    *commands, _ = written["github"].splitlines()
    assert [line.split()[0] for line in commands].count("::error") == 1
    assert len(commands) == 7
    assert all(line.startswith("::") for line in commands)
    assert f'line 1: "{shown}"' in unquote(commands[1].split("::", 2)[2])
    assert json.loads(written["json"])["broken"][0]["referrers"] == [{"url": shown, "line": 1, "text": shown}]
    assert ElementTree.fromstring(written["junit"].encode()).find(".//failure").get("message") == shown

    markup = MarkdownIt().enable(["table", "strikethrough"]).render(written["markdown"])
    tags = [element.html.split(">")[0] for element in Page(HOME, markup).select("body *")]
    assert tags == ["<h1", "<p", "<blockquote", "<p", "<strong", *["<h2", "<ul", "<li", "<ul", "<li"] * 6]
    assert f'"{shown.strip()}"' in unescape(markup)

    page = Page(HOME, written["html"])
    assert len(page.select("*")) == len(Page(HOME, render(saying("plain"), "html")).select("*"))
    assert json.loads(page.xpath("//*[@id='data']/text()")[0])["pages"] == [shown]


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="text, json, junit, markdown, html, github, not 'wording'"):
        render(REPORT, "wording")
