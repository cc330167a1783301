"""Typed items and their identities, among workers."""

import dataclasses
from decimal import Decimal

from workers import Worker, exported, pages_of, site_of

from trio_crawl import Budget, Spider


@dataclasses.dataclass
class Part:
    sku: int
    price: Decimal


class Parts(Spider[Part]):
    """Every page has the same `count` parts."""

    def __init__(self, urls, count):
        self.start_urls, self.count = urls, count

    async def parse(self, page):
        for sku in range(self.count):
            yield Part(sku, Decimal("1.50"))

    def item_identity(self, item):
        return item.sku


def test_workers_keep_each_identity_once_between_them(redis, serve):
    urls = pages_of([site_of(serve, 4) for _ in range(4)], 4)
    workers = [Worker(Parts(urls, 50), redis.url, name, 0.05) for name in ("first", "second")]
    for report in [worker.finish() for worker in workers]:
        assert (report.items, report.duplicate_items) == (50, 15 * 50)
    assert workers[0].items + workers[1].items == [Part(sku, Decimal("1.50")) for sku in range(50)]
    assert exported(redis.url) == [{"sku": sku, "price": "1.50"} for sku in range(50)]


def test_identities_outlast_a_worker_and_a_commit_in_portions(redis, serve):
    urls = pages_of([site_of(serve, 1) for _ in range(4)], 1)
    Worker(Parts(urls, 3), redis.url, budget=Budget(pages=1)).finish()
    heir = Worker(Parts(urls, 6000), redis.url)
    assert heir.finish().duplicate_items == 3 + 2 * 6000
    assert [part.sku for part in heir.items] == list(range(3, 6000))
