"""Broken sites that a check could take for sound ones."""

import gzip
import json
import subprocess
import sys

import pytest
import trio

from trio_crawl import Budget, Http, Scope
from trio_crawl.check._check import LinkCheck
from trio_crawl.testing import Reply, Web

SITE, OTHER = "https://site.example", "https://other.example"
SPRITE = '<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"><title/><symbol id="yes"/></svg>'


def links(*hrefs, title=None):
    return f"<title>{title or hrefs}</title>" + "".join(f'\n<a href="{href}">link</a>' for href in hrefs)


def listing(*paths, root="urlset", entry="url"):
    full = [SITE + path if path[0] == "/" else path for path in paths]
    return f"<{root}>" + "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in full) + f"</{root}>"


def index(*paths):
    return listing(*paths, root="sitemapindex", entry="sitemap")


def typed(body, media_type="application/xml"):
    return Reply(body, headers={"Content-Type": media_type})


def to(location):
    return Reply(status=301, headers={"Location": location})


def web_of(routes):
    replies = {url: Reply(route) if isinstance(route, str) else route for url, route in routes.items()}
    return Web({SITE + url if url[0] == "/" else url: reply for url, reply in replies.items()})


def urls(findings):
    return [finding.url.removeprefix(SITE) for finding in findings]


def warned(report, kind):
    return urls(note for note in report.warnings if note.kind == kind)


@pytest.fixture
def site(tmp_path):
    def build(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        return tmp_path

    return build


def hints(target, **options):
    check = LinkCheck(target, external=False, **options)
    trio.run(check.run)
    return "\n".join(check.hints(check.report()))


def test_outside_urls_left_alone_are_counted_by_host(checked):
    home = links(f"{OTHER}/a#1", f"{OTHER}/a#2", f"{OTHER}/secret", "https://third.example/", "/out")
    routes = {"/": home, "/out": to(f"{OTHER}/b")}
    report = checked(web_of(routes), external=False, scope=Scope(exclude=["secret"]))
    assert report.external_skipped == {"other.example": 2, "third.example": 1}
    assert checked(web_of(routes)).external_skipped == {}


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_summary_says_what_was_left_alone_and_what_to_do(site, form):
    folder = site({"index.html": f"<link rel=canonical href={SITE}/>" + links(f"{SITE}/gone/")})
    command = [sys.executable, "-m", "trio_crawl", "check", folder, "--no-external", "--format", form]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout + done.stderr).count("2 outside links left alone: 2 on site.example.") == 1
    assert f"--base-url {SITE}/\n" in done.stderr
    assert form == "text" or json.loads(done.stdout)["external_skipped"] == {"site.example": 2}


@pytest.mark.parametrize("base", [f"{SITE}/", f"{SITE}/docs/v2/"])
@pytest.mark.parametrize(
    "files",
    [
        {"index.html": "<link rel=canonical href=BASE>"},
        {"index.html": "<link rel=canonical href=BASEindex.html>"},
        {"a/b/index.html": "<meta property=og:url content=BASEa/b>"},
        {"é.html": "<link rel=canonical href=BASE%C3%A9>"},
        {
            "index.html": "<link rel=canonical href=BASEen/>",
            "en/index.html": "<link rel=canonical href=BASEen/>",
        },
        {"index.html": "", "a/index.html": "", "sitemap.xml": listing("BASE", "BASEa/", "BASEgone/")},
        {"index.html": "", "en/sitemap.xml": "", "sitemap.xml": index("BASEen/sitemap.xml")},
    ],
)
def test_the_address_that_a_folder_names_is_suggested_until_it_is_given(site, files, base):
    folder = site({name: text.replace("BASE", base) for name, text in files.items()})
    assert hints(folder).endswith(f"--base-url {base}")
    assert hints(folder, base_url=base) == ""


def test_a_site_built_for_a_sub_path_is_recognised_by_its_missing_files(site):
    folder = site(
        {"index.html": links("/repo/", "/repo/a", "/repo/s.css", "/repo/gone"), "a.html": "", "s.css": ""}
    )
    assert "--base-url https://your-site.example/repo/ " in hints(folder)
    assert hints(folder, base_url=SITE).endswith(f"--base-url {SITE}/repo/")
    assert hints(folder, base_url=f"{SITE}/repo/") == ""


def test_no_address_is_suggested_without_cause(site):
    folder = site({"index.html": links("/gone/", "/old/a.html", "/b", "/c"), "a.html": ""})
    assert hints(folder) == ""
    site({"a.html": f"<link rel=canonical href={SITE}/stable/a.html>"})
    assert hints(folder, base_url=f"{SITE}/v1/") == ""


def test_a_preview_server_whose_links_lead_to_the_live_site_is_pointed_out():
    web = web_of({"/": f"<link rel=canonical href={OTHER}/>" + links(f"{OTHER}/a")})
    assert hints(SITE, http=Http(transport=web.transport)).endswith(f"--base-url {OTHER}/")


@pytest.mark.parametrize("url", [f"{SITE}/a", f"{OTHER}/a"])
def test_a_cache_hides_no_deleted_page(checked, tmp_path, url):
    reply = Reply("<p id=x>", headers={"Cache-Control": "max-age=9999, immutable"})
    http = Http(cache=tmp_path)
    assert not checked(web_of({"/": links(f"{url}#x"), url: reply}), http=http).broken
    assert [each.url for each in checked(web_of({"/": links(f"{url}#x")}), http=http).broken] == [url]


@pytest.mark.parametrize(
    "reply",
    [
        typed(listing("/a", "/gone")),
        typed(listing("/a", "/gone"), "text/html"),
        typed(gzip.compress(listing("/a", "/gone").encode()), "application/gzip"),
        typed(f"{SITE}/a\n{SITE}/gone\n", "text/plain"),
        typed(index("/map", "/part")),
        to("/part"),
    ],
)
def test_a_sitemap_as_the_target_is_read(checked, reply):
    web = web_of({"/map": reply, "/part": typed(listing("/a", "/gone")), "/a": links("/lost")})
    report = checked(web, f"{SITE}/map")
    assert (urls(report.broken), report.complete) == (["/gone", "/lost"], True)
    assert urls(report.broken[0].referrers) in (["/map"], ["/part"])


@pytest.mark.parametrize(
    ("routes", "reason"),
    [
        ({"/0": typed(listing())}, "lists nothing"),
        ({"/0": typed(index("/1")), "/1": "<h1>Welcome</h1>"}, "no sitemap"),
        ({"/0": typed(listing("/a").removesuffix("</urlset>")), "/a": "<h1>A</h1>"}, "breaks off"),
        ({f"/{n}": typed(index(f"/{n + 1}")) for n in range(9)}, "nested"),
    ],
)
def test_a_sitemap_that_cannot_be_read_is_no_success(checked, routes, reason):
    report = checked(web_of(routes), f"{SITE}/0")
    assert reason in report.unchecked[0].reason
    assert report.stop_reason == "unchecked_seed"


@pytest.mark.parametrize("external", [True, False])
@pytest.mark.parametrize(
    "routes",
    [
        {"/sitemap.xml": typed(listing("/gone"))},
        {"/sitemap.xml": "<h1>Any page</h1>", "/sitemap_index.xml": typed(index("/map"))},
        {"/robots.txt": typed(f"Sitemap: {SITE}/map", "text/plain")},
        {"/": links("/map"), "/sitemap.xml": typed(index("/map"))},
    ],
)
def test_a_sites_sitemaps_are_found_when_asked_for(checked, routes, external):
    routes = {"/": links(), "/map": typed(listing("/gone")), **routes}
    report = checked(web_of(routes), sitemaps=True, external=external)
    assert (urls(report.broken), report.unchecked, report.complete) == (["/gone"], [], True)
    assert not checked(web_of(routes)).broken


def test_a_named_sitemap_must_be_there_and_a_guessed_one_need_not(checked, site):
    report = checked(web_of({"/": "", "/robots.txt": typed("Sitemap: /map", "text/plain")}), sitemaps=True)
    assert (urls(report.broken), urls(report.broken[0].referrers)) == (["/map"], ["/robots.txt"])
    assert not checked(web_of({"/": links()}), sitemaps=True).broken
    assert "No sitemap" in hints(site({"index.html": ""}), sitemaps=True)


def test_a_sitemap_on_another_host_is_an_outside_link(checked):
    robots = typed(f"Sitemap: {OTHER}/map", "text/plain")
    routes = {"/": links(), "/robots.txt": robots, f"{OTHER}/map": typed(listing("/gone"))}
    assert urls(checked(web_of(routes), sitemaps=True).broken) == ["/gone"]
    report = checked(web := web_of(routes), sitemaps=True, external=False)
    assert report.external_skipped == {"other.example": 1}
    assert not [each for each in web.log if each.url.startswith(OTHER)]


def test_a_sitemap_above_the_scope_is_read(checked):
    web = web_of({"/docs/": links(), "/sitemap.xml": typed(listing("/docs/gone", "/blog/gone"))})
    report = checked(web, f"{SITE}/docs/", sitemaps=True, external=False, scope=Scope(no_parent=True))
    assert (urls(report.broken), report.external_skipped) == (["/docs/gone"], {"site.example": 1})


def test_a_folders_sitemaps_are_files(checked, site):
    maps = {"sitemap.xml": index("/v2/en/map.xml"), "en/map.xml": listing("/v2/", "/v2/gone/")}
    report = checked(web := Web({}), site({"index.html": "", **maps}), base_url=f"{SITE}/v2/", sitemaps=True)
    assert (urls(report.broken), report.complete, list(web.log)) == (["/v2/gone/"], True, [])


@pytest.mark.parametrize(
    "markup",
    [
        "<meta property=og:image content=/x>",
        "<meta name=twitter:image content=/x>",
        "<meta property=og:video content=/x>",
        "<img src='data:,' data-src=/x>",
        "<source data-srcset='/x 2x'>",
    ],
)
def test_previews_and_lazy_images_are_checked(checked, markup):
    assert urls(checked(web_of({"/": markup})).broken) == ["/x"]


@pytest.mark.parametrize("is_folder", [True, False])
@pytest.mark.parametrize("first", ["", "<img src=/s.svg>"])
def test_a_symbol_must_be_in_its_file(checked, site, is_folder, first):
    uses = "".join(f"<use href='{href}'/>" for href in ("/s.svg#yes", "/s.svg#no", "#here", "#absent"))
    pages = {
        "index.html": first + links("a.html"),
        "a.html": f"<base href=/b/><svg><g id=here />{uses}</svg><a href='/s.svg#svgView(x)'>",
    }
    if is_folder:
        report = checked(Web({}), site({**pages, "s.svg": SPRITE}), base_url=SITE)
    else:
        routes = {
            "/": pages["index.html"],
            "/a.html": pages["a.html"],
            "/s.svg": typed(SPRITE, "image/svg+xml"),
        }
        report = checked(web_of(routes))
    assert (urls(report.broken), report.unchecked) == (["/a.html#absent", "/s.svg#no"], [])


@pytest.mark.parametrize("origin", [SITE, OTHER])
def test_an_image_that_is_a_web_page_is_a_warning(checked, origin):
    home = f"{links(f'{origin}/a.png')}\n<img alt src={origin}/a.png><img alt src={origin}/b.png>"
    routes = {"/": home, f"{origin}/a.png": links(), f"{origin}/b.png": typed("PNG", "image/png")}
    (note,) = checked(web_of(routes), audit=True).warnings
    assert (note.line, note.kind, note.message) == (
        3,
        "wrong_type",
        f"an image is a web page: {origin}/a.png",
    )
    assert not checked(web_of(routes)).warnings


def test_only_distinct_pages_that_a_search_would_list_repeat_a_title(checked):
    home = links("/index.html", "/twin", "/print", "/hidden", "/moved", title="Same")
    routes = {
        **dict.fromkeys(["/", "/index.html"], home),
        "/twin": "<title>Same</title>",
        "/print": "<title>Same</title><link rel=canonical href=/>",
        "/hidden": "<title>Same</title><meta name=robots content=noindex>",
        "/moved": "<title>Same</title><meta http-equiv=refresh content='0;url=/'>",
    }
    assert warned(checked(web_of(routes), audit=True), "repeated_title") == ["/twin"]


def test_three_redirects_are_a_long_chain(checked):
    routes = {"/": links("/3", "/2"), "/3": to("/2"), "/2": to("/1"), "/1": to("/0"), "/0": links()}
    (note,) = checked(web_of(routes), audit=True).warnings
    assert (note.kind, note.message) == ("long_redirect", f"{SITE}/3 takes 3 redirects to reach {SITE}/0")


@pytest.mark.parametrize("target", ["folder", f"{SITE}/", f"{SITE}/sitemap.xml"])
def test_listed_pages_that_are_noindex_or_orphans_are_warnings(checked, site, target):
    pages = {
        "/": links("/a/", "/hidden/"),
        "/a/": links("/b/"),
        "/b/": links(),
        "/hidden/": "<meta name=robots content=noindex>",
        "/x/": links("/y/", "/x/"),
        "/y/": links("/x/", "/"),
    }
    if target == "folder":
        files = {f"{path[1:]}index.html": text for path, text in pages.items()}
        folder = site({**files, "sitemap.xml": listing(*pages)})
        report = checked(Web({}), folder, base_url=SITE, sitemaps=True, audit=True)
    else:
        report = checked(
            web_of({**pages, "/sitemap.xml": typed(listing(*pages))}), target, sitemaps=True, audit=True
        )
    suffix = "index.html" if target == "folder" else ""
    assert warned(report, "orphan") == [f"/x/{suffix}", f"/y/{suffix}"]
    assert warned(report, "noindex_in_sitemap") == [f"/hidden/{suffix}"]


def test_a_check_that_was_cut_short_calls_no_page_an_orphan(checked):
    routes = {"/map": typed(listing("/", "/b")), "/": links("/a"), "/a": links("/b"), "/b": links()}
    report = checked(web_of(routes), f"{SITE}/map", audit=True, budget=Budget(pages=3))
    assert (report.complete, warned(report, "orphan")) == (False, [])
