"""Sitemaps with budgets and baselines, and other places where two features of a check meet."""

import json
import shlex
from xml.etree import ElementTree

import pytest
from servers import Server, reply

from trio_crawl import Budget
from trio_crawl._cli.main import main
from trio_crawl.check import Finding, LinkReport, Referrer
from trio_crawl.check.formats import FORMATS, render
from trio_crawl.testing import Reply, Web

SITE = "https://site.example"
SITEMAP = f"<urlset><url><loc>{SITE}/gone</loc></url><url><loc>{SITE}/orphan.html</loc></url></urlset>"
FILES = {"index.html": "<h1>Home</h1>", "orphan.html": "<a href=bad>link</a>", "sitemap.xml": SITEMAP}


def web_with(sitemap=SITEMAP):
    if isinstance(sitemap, str):
        sitemap = Reply(sitemap, headers={"Content-Type": "application/xml"})
    pages = {"": Reply(FILES["index.html"]), "orphan.html": Reply(FILES["orphan.html"])}
    return Web({f"{SITE}/{path}": reply for path, reply in (pages | {"sitemap.xml": sitemap}).items()})


def paths(findings):
    return [finding.url.removeprefix(SITE) for finding in findings]


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("limit", ["pages", "pages_per_host"])
@pytest.mark.parametrize("pages", [1, 2, 3])
def test_a_budget_that_ends_the_search_for_sitemaps_leaves_the_check_incomplete(checked, limit, pages):
    report = checked(web_with(), sitemaps=True, budget=Budget(**{limit: pages}))
    assert (report.complete, report.stop_reason) == (False, f"max_{limit}")


def test_so_it_does_in_a_folder(checked, folder):
    report = checked(Web({}), folder, base_url=SITE, sitemaps=True, budget=Budget(pages=3))
    assert (report.stop_reason, "/sitemap.xml" in paths(report.unchecked)) == ("max_pages", True)


@pytest.mark.parametrize(("status", "is_open"), [(403, False), (404, False), (429, True), (500, True)])
def test_a_place_for_a_sitemap_that_fails_is_unchecked(checked, status, is_open):
    report = checked(web_with(Reply(status=status)), sitemaps=True, budget=Budget(errors=1))
    assert (paths(report.unchecked), report.broken) == (["/sitemap.xml"] * is_open, [])


@pytest.mark.parametrize(("sitemap", "sitemaps"), [(SITEMAP, False), (Reply(status=500), True)])
def test_an_unread_sitemap_mends_nothing(checked, sitemap, sitemaps):
    before = checked(web_with(), sitemaps=True)
    report = checked(web_with(sitemap), sitemaps=sitemaps, baseline=before)
    assert (paths(report.known), report.mended) == (["/bad", "/gone"], [])


def test_an_unread_sitemap_mends_nothing_in_a_folder(checked, folder):
    before = checked(Web({}), folder, base_url=SITE, sitemaps=True)
    (folder / "orphan.html").unlink()
    report = checked(Web({}), folder, base_url=SITE, baseline=before)
    assert (paths(report.known), paths(report.mended)) == (["/gone"], ["/bad"])


@pytest.mark.parametrize("sitemap", [f"<urlset><url><loc>{SITE}/</loc></url></urlset>", Reply(status=404)])
def test_what_has_left_the_sitemaps_is_mended(checked, sitemap):
    report = checked(web_with(sitemap), sitemaps=True, baseline=checked(web_with(), sitemaps=True))
    assert (paths(report.mended), report.known) == (["/bad", "/gone"], [])


@pytest.mark.parametrize(
    ("rest", "verdict"),
    [
        ("<script>addIcons()</script>", "unchecked"),
        ("<script type=application/ld+json>{}</script>", "broken"),
        ("<script>go()</script><svg><symbol id=other /></svg>", "broken"),
        ("<script>go()</script><a href=#icon>link</a>", "broken"),
    ],
)
def test_a_script_may_bring_the_sprite(checked, rest, verdict):
    report = checked(Web({f"{SITE}/": Reply(f"<h1>Home</h1><svg><use href=#icon /></svg>{rest}")}))
    assert paths(getattr(report, verdict)) == paths(report.broken + report.unchecked) == ["/#icon"]


def test_no_format_hands_a_command_to_a_ci_runner():
    text = "##[error]a ##vso[task.complete]b"
    report = LinkReport(broken=[Finding(f"{SITE}/##[error]", 200, text, [Referrer(SITE, 1, text)])])
    written = {format: render(report, format) for format in FORMATS if format != "github"}
    assert [format for format, each in written.items() if "##[" in each or "##vso[" in each] == []
    assert json.loads(written["json"])["broken"][0]["reason"] == text
    assert ElementTree.fromstring(written["junit"]).find(".//failure").get("message") == text


@pytest.mark.parametrize("is_own", [True, False])
def test_a_preview_is_told_that_its_sitemap_lists_another_site(capsys, is_own):
    with Server() as server:
        body = SITEMAP.replace(SITE, server.origin) if is_own else SITEMAP
        server.routes["/sitemap.xml"] = reply(body, headers={"Content-Type": "application/xml"})
        main(["check", f"{server.origin}/sitemap.xml", "--no-external", "--delay=0"])
    assert (f"only outside it, as to {SITE}/gone." in capsys.readouterr().err) != is_own


def test_a_sitemap_that_only_the_public_site_has_is_not_passed_over_in_silence(tmp_path, capsys):
    (tmp_path / "index.html").write_text("<h1>Home</h1>")
    (tmp_path / "robots.txt").write_text(f"Sitemap: {SITE}/map.xml")
    main(["check", str(tmp_path), "--no-external", "--sitemaps"])
    assert f"only outside it, as to {SITE}/map.xml." in capsys.readouterr().err


def test_a_suggested_address_can_be_pasted_into_a_shell(tmp_path, capsys):
    base = f"{SITE}/r&d(2)/"
    (tmp_path / "index.html").write_text(f'<link rel=canonical href="{base}"><a href="{base}gone">link</a>')
    assert main(["check", str(tmp_path), "--no-external"]) == 0
    suggested = capsys.readouterr().err.partition(" use ")[2]
    words = list(shlex.shlex(suggested, posix=True, punctuation_chars=True))
    assert words == ["--base-url", base]
    assert main(["check", str(tmp_path), "--no-external", *words]) == 1
