"""Sitemaps, duplicates and budgets lose nothing in silence, on each of the three frontiers."""

import json
from collections import Counter

import pytest
from test_sitemap_crawl import index, urlset
from trio.testing import MockClock

from trio_crawl import Budget, Politeness, Request, Scope, Spider, callback
from trio_crawl.testing import Reply, Web, simulate

A, CDN = "https://a.example", "https://cdn.example"
everywhere = pytest.mark.parametrize("crawl", ["memory", "sqlite", "redis"], indirect=True)
with_a_state = pytest.mark.parametrize("crawl", ["sqlite", "redis"], indirect=True)


@pytest.fixture
def crawl(request, tmp_path):
    kind = request.param
    state = request.getfixturevalue("redis").url if kind == "redis" else tmp_path / "state"

    def crawl(routes, target, **options):
        options = {"politeness": Politeness(delay=0), "sitemaps": True} | options
        options |= {} if kind == "memory" else {"state": state}
        # A clock that jumps would time out every call to a real server.
        clock = MockClock(rate=1) if kind == "redis" else None
        return simulate(Web(routes, latency=(0.001, 0.001)), target, clock=clock, **options)

    return crawl


def linking(*paths, **options):
    return Reply("".join(f'<a href="{path}">x</a>' for path in paths), **options)


def moved(path):
    return Reply(status=301, headers={"Location": path})


def asked(*runs):
    return Counter(each.url.removeprefix(A) for run in runs for each in run.log if "robots" not in each.url)


def reached(name, *runs):
    return sorted(item[name] for run in runs for item in run.items if name in item)


class Shop(Spider):
    start_urls = [f"{A}/"]

    async def parse(self, page):
        yield {"parse": page.url.removeprefix(A)}
        for link in page.links():
            yield page.follow(link, self.product if "/p/" in link else None)

    @callback
    async def product(self, page):
        yield {"product": page.url.removeprefix(A)}


PRODUCTS = sorted(f"/p/{n}" for n in range(30))
LISTS = [f"/list/{n}" for n in range(15)]
SHOP = {
    f"{A}/": linking("/list/0"),
    f"{A}/sitemap.xml": urlset(*(A + path for path in ["/orphan", *PRODUCTS, *LISTS])),
    f"{A}/*": Reply(),
    **{
        A + path: linking(*PRODUCTS[2 * n : 2 * n + 2], *LISTS[n + 1 : n + 2]) for n, path in enumerate(LISTS)
    },
}


@everywhere
def test_listed_pages_wait_for_the_callbacks_and_are_fetched_once(crawl):
    run = crawl(SHOP, Shop())
    assert reached("product", run) == PRODUCTS
    assert reached("parse", run) == sorted(["/", "/orphan", *LISTS])
    assert set(asked(run).values()) == {1}
    assert run.report.duplicate_requests == 0


@with_a_state
def test_they_wait_across_a_resume(crawl):
    runs = [crawl(SHOP, Shop(), budget=Budget(pages=pages)) for pages in (7, 20, None)]
    assert reached("product", *runs) == PRODUCTS
    assert reached("parse", *runs) == sorted(["/", "/orphan", *LISTS])


@everywhere
def test_a_page_that_parse_has_had_is_fetched_again_for_its_callback_once(crawl):
    routes = {
        f"{A}/sitemap.xml": urlset(f"{A}/p/1", f"{A}/old", f"{A}/late"),
        f"{A}/old": moved("/p/2"),
        f"{A}/late": linking("/later", "/p/1", "/p/2", latency=0.3),
        f"{A}/later": linking("/p/1", "/late"),
        f"{A}/*": Reply(),
    }
    run = crawl(routes, Shop())
    assert reached("product", run) == ["/p/1", "/p/2"]
    assert (asked(run)["/p/1"], asked(run)["/late"], run.report.duplicate_requests) == (2, 1, 1)


@everywhere
def test_a_redirect_to_a_listed_page_takes_it(crawl):
    routes = {
        f"{A}/": linking("/p/old", latency=0.1),
        f"{A}/p/old": Reply(status=301, headers={"Location": "/new"}, latency=0.1),
        f"{A}/sitemap.xml": urlset(f"{A}/new"),
        f"{A}/new": Reply(),
    }
    run = crawl(routes, Shop())
    assert (reached("product", run), reached("parse", run), asked(run)["/new"]) == (["/new"], ["/"], 1)


@everywhere
def test_a_request_too_deep_keeps_its_callback_when_a_sitemap_lets_it_in(crawl):
    routes = {f"{A}/": linking("/p/1"), f"{A}/sitemap.xml": urlset(f"{A}/p/1"), f"{A}/p/1": Reply()}
    assert reached("product", crawl(routes, Shop(), scope=Scope(max_depth=0))) == ["/p/1"]


@everywhere
def test_a_sitemap_itself_may_be_asked_for_with_a_callback(crawl):
    routes = {f"{A}/robots.txt": Reply(f"Sitemap: {A}/p/map"), f"{A}/": linking("/p/map"), f"{A}/*": Reply()}
    assert reached("product", crawl(routes, Shop())) == ["/p/map"]


class Repeats(Shop):
    async def start(self):
        for number in range(3):
            yield Request(f"{A}/", meta={"number": number})

    def idle(self):
        return [Request(f"{A}/p/1", self.product)]


REPEATS = {f"{A}/": linking("/p/1", "/a", "/b"), f"{A}/p/1": Reply(), f"{A}/*": linking("/p/1", "/a")}


@everywhere
def test_duplicates_are_counted_and_said(crawl, tmp_path):
    report = crawl(REPEATS, Repeats(), sitemaps=False, report_path=tmp_path / "report.json").report
    assert "4 duplicate requests dropped" in str(report)
    assert json.loads((tmp_path / "report.json").read_text())["duplicate_requests"] == 4


@with_a_state
def test_seeds_that_every_run_gives_again_are_no_more_duplicates(crawl):
    runs = [crawl(REPEATS, Repeats(), sitemaps=False, budget=Budget(pages=n)) for n in (1, None, None)]
    assert [run.report.duplicate_requests for run in runs] == [2, 4, 4]


def many_sitemaps(origin, listed, named_by_robots=False):
    maps = [f"{origin}/m/{n}" for n in range(60)]
    routes = {url: urlset(*(f"{A}/{n}/{k}" for k in range(listed))) for n, url in enumerate(maps)}
    rules = "".join(f"Sitemap: {url}\n" for url in maps if named_by_robots)
    return routes | {f"{A}/robots.txt": Reply(rules), f"{A}/sitemap.xml": index(*maps), f"{A}/*": Reply()}


@pytest.mark.parametrize("crawl", ["memory"], indirect=True)
@pytest.mark.parametrize("budget", [Budget(pages=3), Budget(pages_per_host=3)])
@pytest.mark.parametrize("origin", [A, CDN])
@pytest.mark.parametrize("listed", [0, 5])
@pytest.mark.parametrize("named_by_robots", [False, True])
@pytest.mark.parametrize("target", [f"{A}/", Shop()])
def test_a_page_budget_bounds_sitemaps(crawl, budget, origin, listed, named_by_robots, target):
    run = crawl(many_sitemaps(origin, listed, named_by_robots), target, budget=budget)
    report = run.report
    assert report.pages == (3 if listed else 1)
    assert asked(run).total() - report.pages <= 16
    assert report.stop_reason == ("max_pages" if budget.pages else "finished")
    assert report.pending + report.skipped.get("max_pages_per_host", 0) >= 60 - 16


@with_a_state
@pytest.mark.parametrize("limit", ["pages", "pages_per_host"])
def test_a_larger_budget_reads_the_rest_and_the_same_one_none(crawl, limit):
    routes = many_sitemaps(A, 0) | {f"{A}/m/59": urlset(f"{A}/last")}
    first, same, larger = (crawl(routes, f"{A}/", budget=Budget(**{limit: n})) for n in (2, 2, 40))
    assert (same.log, same.report.stop_reason) == ([], first.report.stop_reason)
    guesses = ["/sitemap.xml", "/sitemap_index.xml"]
    assert asked(first, larger) == Counter(["/", *guesses, "/last", *(f"/m/{n}" for n in range(60))])
    assert (larger.report.stop_reason, larger.report.pending, larger.report.skipped) == ("finished", 0, {})


@with_a_state
def test_a_host_is_said_to_be_cut_short_for_as_long_as_it_is(crawl):
    routes = {f"{A}/*": linking("/1", "/2"), f"{CDN}/*": linking("/1")}
    seeds = [f"{A}/", f"{A}/1", f"{A}/2", f"{CDN}/"]
    runs = [crawl(routes, seeds, sitemaps=False, budget=Budget(pages_per_host=n)) for n in (2, 2, 3)]
    cut = "the page budget of 2 for a host left URLs unfetched"
    problems = [[host["problem"] for host in run.report.hosts.values()] for run in runs]
    assert problems == [[cut, None], [cut, None], [None, None]]
