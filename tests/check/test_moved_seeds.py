"""A seed that refreshes is a page with links of its own, and brings no other site into the check."""

import pytest

from trio_crawl import Scope
from trio_crawl.testing import Reply, Web

SITE, LIVE = "https://site.example", "https://live.example"


def links(*hrefs):
    return "".join(f'<a href="{href}">link</a>' for href in hrefs)


def refresh(url):
    return f'<meta http-equiv=refresh content="0;url={url}">'


def web_of(pages):
    return Web({url if "//" in url else SITE + url: Reply(body) for url, body in pages.items()})


def broken(report):
    return [each.url.removeprefix(SITE) for each in report.broken]


@pytest.mark.parametrize("no_parent", [False, True])
def test_a_chooser_has_its_own_links_checked(checked, no_parent):
    chooser = refresh("/en/") + "<link rel=stylesheet href=/gone.css>" + links("/fr/")
    web = web_of({"/": chooser, "/en/": links("gone"), "/fr/": links("gone")})
    assert broken(checked(web, scope=Scope(no_parent=no_parent))) == ["/en/gone", "/fr/gone", "/gone.css"]


@pytest.mark.parametrize("external", [False, True])
def test_a_preview_that_refreshes_to_the_live_site_is_what_is_checked(checked, external):
    pages = {"/": refresh(f"{LIVE}/en/") + links("/en/"), "/en/": links("/gone"), f"{LIVE}/en/": links("p")}
    report = checked(web := web_of(pages), external=external)
    assert (broken(report), report.complete) == (["/gone"], True)
    asked = [each.url for each in web.log if each.url.startswith(f"{LIVE}/en/")]
    assert asked == [f"{LIVE}/en/"] * external


@pytest.mark.parametrize("external", [False, True])
def test_a_seed_that_only_leads_away_is_no_pass(checked, external):
    web = web_of({"/": refresh("/en/"), "/en/": refresh(f"{LIVE}/"), f"{LIVE}/": links("gone")})
    report = checked(web, external=external)
    assert (report.stop_reason, report.broken) == ("unchecked_seed", [])
    assert [(each.url, f"{LIVE}/" in each.reason) for each in report.unchecked] == [(f"{SITE}/", True)]


@pytest.mark.parametrize("external", [False, True])
def test_a_seed_may_move_to_another_folder(checked, external):
    pages = {
        "/latest/": refresh("stable"),
        "/latest/stable": refresh("/v2/"),
        "/v2/": links("a", "/v1/"),
        "/v2/a": links("gone"),
        "/v1/": links("gone"),
    }
    report = checked(web_of(pages), f"{SITE}/latest/", scope=Scope(no_parent=True), external=external)
    assert (broken(report), report.complete) == (["/v2/gone"], True)


def test_a_sitemap_is_looked_for_where_the_seed_moves_to(checked):
    sitemap = f"<urlset><url><loc>{SITE}/en/gone</loc></url></urlset>"
    web = web_of({"/": refresh("/en/"), "/en/": "<h1>Home</h1>", "/en/sitemap.xml": sitemap})
    assert broken(checked(web, sitemaps=True)) == ["/en/gone"]
