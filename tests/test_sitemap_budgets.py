"""What the page budgets count, and say, when sitemaps are read."""

import sqlite3
from contextlib import closing

import pytest

from trio_crawl import Budget, Spider, callback
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://a.example/"


def links(*urls):
    return Reply("".join(f'<a href="{url}">x</a>' for url in urls))


def sitemap(urls, root="urlset", entry="url"):
    body = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return Reply(f"<{root}>{body}</{root}>", headers={"Content-Type": "text/xml"})


@pytest.mark.parametrize("is_named", [False, True])
def test_only_a_named_sitemap_counts_as_skipped_and_a_larger_budget_reads_either(tmp_path, is_named):
    robots = Reply(f"Sitemap: {HOME}sitemap.xml" * is_named, headers={"Content-Type": "text/plain"})
    web = Web({HOME + "robots.txt": robots, HOME + "sitemap.xml": sitemap([HOME + "p"]), HOME + "*": links()})
    first, second = (
        simulate(web, HOME, sitemaps=True, state=tmp_path, budget=Budget(pages_per_host=n)).report
        for n in (1, 5)
    )
    assert (first.stop_reason, first.pending) == ("finished", 0)
    assert first.skipped == ({"max_pages_per_host": 1} if is_named else {})
    assert bool(first.hosts["a.example"]["problem"]) == is_named
    assert (second.pages, second.skipped) == (2, {})


@pytest.mark.parametrize(("pages", "warnings"), [(5, 1), (20, 0)])
def test_sitemaps_past_the_allowance_are_warned_of(caplog, pages, warnings):
    index = sitemap([f"{HOME}s/{n}" for n in range(30)], "sitemapindex", "sitemap")
    web = Web({HOME: links(), HOME + "sitemap.xml": index, HOME + "s/*": sitemap([])})
    simulate(web, HOME, sitemaps=True, budget=Budget(pages=pages))
    assert caplog.text.count("12 sitemaps left unread") == caplog.text.count("larger page budget") == warnings


class Shop(Spider):
    start_urls = [HOME]

    async def parse(self, page):
        for link in page.links():
            yield page.follow(link, self.product if "product" in link else None)

    @callback
    async def product(self, page):
        yield page.url


@pytest.mark.parametrize("pages", [2, 3])
def test_pages_that_version_1_had_from_a_sitemap_reach_their_callbacks(tmp_path, pages):
    products = [f"{HOME}product/{n}" for n in range(4)]
    routes = {HOME: links("1"), HOME + "1": links("2"), HOME + "2": links("3"), HOME + "3": links(*products)}
    web = Web(routes | {HOME + "sitemap.xml": sitemap(products), HOME + "product/*": links()})
    simulate(web, Shop(), sitemaps=True, state=tmp_path, budget=Budget(pages=pages))
    with closing(sqlite3.connect(tmp_path / "frontier.db")) as database, database:
        as_released = "json_set(json_remove(source, '$[5]'), '$[3]', 0)"
        query = f"UPDATE entries SET source = {as_released}, rank = 0 WHERE key LIKE '%product%'"
        assert database.execute(query).rowcount == len(products)
        database.execute("UPDATE totals SET totals = json_remove(totals, '$.seeds')")
    assert sorted(simulate(web, Shop(), sitemaps=True, state=tmp_path).items) == products


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("limit", [10, 6])
def test_a_second_visit_is_not_charged_to_its_host(limit, seed):
    other = "https://shop.a.example/"
    products = [f"{other}product/{n}" for n in range(9)]
    routes = {HOME: links("0"), HOME + "0": links("1", *products[:3]), HOME + "1": links(*products[3:])}
    web = Web(routes | {other + "sitemap.xml": sitemap(products), other + "*": links()})
    (spider := Shop()).start_urls = [HOME, other]
    result = simulate(web, spider, sitemaps=True, budget=Budget(pages_per_host=limit), random_seed=seed)
    assert len(set(result.items)) == len(result.items) == limit - 1
    assert result.report.hosts["shop.a.example"]["pages"] == limit
