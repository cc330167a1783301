"""Sitemaps as a crawl uses them. The parser has its own tests."""

import gzip
import logging

import pytest

from trio_crawl import Budget, Politeness, Scope, Spider
from trio_crawl.testing import Reply, Web, simulate

A, CDN = "https://a.example", "https://cdn.example"


def xml(root, entry, urls, **options):
    body = f"<{root}>" + "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls) + f"</{root}>"
    return Reply(body, headers={"Content-Type": "application/xml"}, **options)


def urlset(*urls):
    return xml("urlset", "url", urls)


def index(*urls):
    return xml("sitemapindex", "sitemap", urls)


def crawl(routes, seed=f"{A}/", **options):
    run = simulate(Web({f"{A}/": Reply("home"), **routes}), seed, **{"sitemaps": True, **options})
    run.check()
    return run, [each.url.removeprefix(A) for each in run.log]


def test_the_usual_place_is_tried_only_if_robots_txt_names_none():
    routes = {f"{A}/sitemap.xml": urlset(f"{A}/usual"), f"{CDN}/map": urlset(f"{A}/named", f"{CDN}/outside")}
    assert crawl(routes)[1] == ["/robots.txt", "/", "/sitemap.xml", "/sitemap_index.xml", "/usual"]
    run, asked = crawl(routes | {f"{A}/robots.txt": Reply(f"Sitemap: {CDN}/map")})
    assert asked == ["/robots.txt", "/", f"{CDN}/robots.txt", f"{CDN}/map", "/named"]
    assert [(item["url"], item["depth"]) for item in run.items] == [(f"{A}/", 0), (f"{A}/named", 0)]
    assert run.report.skipped == {"scope": 1}


@pytest.mark.parametrize("robots", [True, False])
def test_the_folder_where_a_seed_lands_and_the_usual_index_are_tried_too(robots, caplog):
    routes = {
        f"{A}/latest": Reply(status=302, headers={"Location": "/v2/"}),
        f"{A}/v2/": Reply("home"),
        f"{A}/v2/sitemap.xml": urlset(f"{A}/v2/a"),
        f"{A}/sitemap_index.xml": index(f"{A}/map"),
        f"{A}/map": urlset(f"{A}/v2/b", f"{A}/blog"),
    }
    run, _ = crawl(routes, f"{A}/latest", scope=Scope(no_parent=True), politeness=Politeness(robots=robots))
    assert sorted(item["url"] for item in run.items) == [f"{A}/v2/", f"{A}/v2/a", f"{A}/v2/b"]
    assert caplog.messages == []


def test_the_hosts_with_no_sitemap_are_named_and_a_page_in_its_place_is_none(caplog, tmp_path):
    routes = {f"{A}/sitemap.xml": urlset(f"{A}/x"), f"{CDN}/*": Reply("<html>any path</html>")}
    crawl(routes, [f"{A}/", f"{CDN}/"], state=tmp_path, budget=Budget(pages=2))
    assert caplog.messages == []  # it is too soon to say
    crawl(routes, [f"{A}/", f"{CDN}/"], state=tmp_path)
    assert [message.partition(":")[0] for message in caplog.messages] == [
        "no sitemap was found for cdn.example"
    ]


def test_robots_txt_still_names_the_sitemaps_when_its_rules_are_ignored():
    routes = {
        f"{A}/robots.txt": Reply(f"User-agent: *\nDisallow: /\nSitemap: {A}/map"),
        f"{A}/map": urlset(f"{A}/x"),
    }
    assert crawl(routes, politeness=Politeness(robots=False))[1] == ["/", "/robots.txt", "/map", "/x"]


@pytest.mark.parametrize("sitemaps", [False, True])
def test_a_seed_that_is_a_sitemap_is_read_and_no_other_is_looked_for(sitemaps):
    packed = Reply(
        gzip.compress(urlset(f"{A}/x").body.encode()), headers={"Content-Type": "application/gzip"}
    )
    _, asked = crawl({f"{A}/map.xml.gz": packed, f"{A}/x": Reply()}, f"{A}/map.xml.gz", sitemaps=sitemaps)
    assert asked == ["/robots.txt", "/map.xml.gz", "/x"]


def test_a_long_sitemap_seed_is_downloaded_though_it_is_no_html():
    urls = [f"{A}/{'long' * 30}{n}" for n in range(1000)]
    run, _ = crawl({f"{A}/map": urlset(*urls)}, f"{A}/map", budget=Budget(pages=1))
    assert run.report.pending == 1000


def test_a_spider_is_given_the_pages_and_middleware_sees_no_sitemap():
    seen = []

    def watch(fetch):
        async def watched(request):
            seen.append(request.url)
            return await fetch(request)

        return watched

    class Urls(Spider):
        start_urls = [f"{A}/"]

        async def parse(self, page):
            yield page.url

    run, _ = crawl({f"{A}/sitemap.xml": urlset(f"{A}/x"), f"{A}/x": Reply()}, Urls(), middleware=[watch])
    assert run.items == seen == [f"{A}/", f"{A}/x"]


def test_an_endless_chain_of_indexes_is_a_trap():
    def deeper(request):
        return index(f"{request.url}x")

    run, asked = crawl({f"{A}/sitemap.xml": index(f"{A}/m"), f"{A}/m*": deeper})
    assert asked[-1] == "/mxxxx"
    assert run.report.skipped == {"trap": 1}


def test_pages_come_before_further_sitemaps_and_sitemaps_spend_no_budget():
    routes = {f"{A}/m{n}": urlset(f"{A}/{n}a", f"{A}/{n}b") for n in range(50)}
    run, asked = crawl(routes | {f"{A}/sitemap.xml": index(*routes)}, budget=Budget(pages=3))
    assert asked == ["/robots.txt", "/", "/sitemap.xml", "/sitemap_index.xml", "/m0", "/0a", "/0b"]
    assert run.report.pages == 3


def test_a_sitemap_obeys_robots_txt_and_exclude_and_a_broken_one_is_named(caplog):
    rules = "User-agent: *\nDisallow: /no\n" + "".join(
        f"Sitemap: {A}/{name}\n" for name in ("no", "old", "gone")
    )
    with caplog.at_level(logging.WARNING, "trio_crawl"):
        run, asked = crawl({f"{A}/robots.txt": Reply(rules)}, scope=Scope(exclude="old"))
    assert asked == ["/robots.txt", "/", "/gone"]
    assert (run.report.skipped, run.report.pages) == ({"excluded": 1, "robots": 1}, 1)
    assert caplog.messages == [f"the sitemap {A}/gone could not be read: the server answered 404"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("<html>Not found</html>", "could not be read: it is no sitemap"),
        ("", "could not be read: it is no sitemap"),
        ("<urlset><url><loc>", "breaks off before its end, so pages may be missed"),
    ],
)
def test_a_sitemap_that_is_cut_or_is_none_is_named_and_tried_again_on_request(body, said, caplog, tmp_path):
    routes = {f"{A}/robots.txt": Reply(f"Sitemap: {A}/map"), f"{A}/map": Reply(body)}
    crawl(routes, state=tmp_path)
    assert caplog.messages == [f"the sitemap {A}/map {said}"]
    routes[f"{A}/map"] = urlset(f"{A}/listed")
    assert crawl(routes, state=tmp_path, retry_failed=True)[1] == ["/robots.txt", "/map", "/listed"]


@pytest.mark.parametrize("body", ["<urlset/>", "<?xml version='1.0'?><rss><channel/></rss>", "<feed></feed>"])
def test_an_empty_sitemap_or_feed_is_no_fault(body, caplog):
    crawl({f"{A}/robots.txt": Reply(f"Sitemap: {A}/map"), f"{A}/map": Reply(body)})
    assert caplog.messages == []


def test_a_later_run_may_ask_for_sitemaps(tmp_path):
    routes = {f"{A}/robots.txt": Reply(f"Sitemap: {A}/map"), f"{A}/map": urlset(f"{A}/listed")}
    assert crawl(routes, state=tmp_path, sitemaps=False)[1] == ["/robots.txt", "/"]
    assert crawl(routes, state=tmp_path)[1] == ["/robots.txt", "/map", "/listed"]
    assert crawl(routes, state=tmp_path)[1] == []


def test_a_sitemap_that_failed_is_tried_again_on_request(tmp_path):
    crawl({f"{A}/sitemap.xml": Reply(status=500)}, state=tmp_path)
    mended = {f"{A}/sitemap.xml": urlset(f"{A}/listed")}
    assert crawl(mended, state=tmp_path)[1] == []
    assert crawl(mended, state=tmp_path, retry_failed=True)[1] == [
        "/robots.txt",
        "/sitemap.xml",
        "/sitemap_index.xml",
        "/listed",
    ]
