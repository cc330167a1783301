"""`Spider.crawl_options` in the library, and `Failure.page`."""

import asyncio
from itertools import pairwise

import httpx
import pytest
from items.test_item_types import HOME, Kept, crawled, spider, survived

from trio_crawl import Budget, Http, Politeness, Scope, Spider, aio, run
from trio_crawl.testing import Reply, Web


def with_attributes(**attributes):
    return spider(type("Base", (Spider,), attributes), 1, 2, 3)


def gaps(run):
    return {round(b.arrived - a.ended) for a, b in pairwise(run.log)}


def test_a_spider_carries_options_and_an_argument_wins(caplog):
    own = with_attributes(crawl_options={"politeness": Politeness(delay=7), "budget": Budget(pages=2)})
    alone, overruled = crawled(own), crawled(own, politeness=Politeness(delay=3))
    assert (gaps(alone), alone.items) == ({7}, [1, 2])
    assert (gaps(overruled), overruled.items) == ({3}, [1, 2])
    assert not caplog.records


def test_run_and_asyncio_take_them_too():
    http, store = Http(transport=httpx.MockTransport(lambda _: httpx.Response(200))), Kept()
    own = with_attributes(crawl_options={"politeness": Politeness(delay=0), "http": http, "stores": [store]})

    async def main():
        async with aio.open_crawl(own) as crawl:
            await crawl.wait()

    run(own)
    asyncio.run(main())
    assert store.items == [1, 2, 3] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delay": 2}, r"write 'politeness': Politeness\(delay=...\)"),
        ({"store": []}, "did you mean 'stores'"),
        ([], "crawl_options must be a dict"),
    ],
)
def test_a_bad_option_says_what_to_write(options, message):
    with pytest.raises(TypeError, match=message):
        crawled(with_attributes(crawl_options=options))


@pytest.mark.parametrize(
    ("name", "value"), [("politeness", Politeness(delay=9)), ("concurrency", 2), ("stores", ["out.jsonl"])]
)
def test_an_option_written_as_an_attribute_is_warned_of(name, value, caplog):
    crawled(with_attributes(**{name: value}))
    assert caplog.messages == [
        f"Books.{name} is ignored; to set that option, write crawl_options = {{{name!r}: ...}}"
    ]


@pytest.mark.parametrize(
    ("name", "value", "instead"),
    [
        ("custom_settings", {"DOWNLOAD_DELAY": 9}, "crawl_options, such as"),
        ("download_delay", 9, "crawl_options = {'politeness': Politeness(delay=...)}"),
        ("max_concurrent_requests", 9, "crawl_options = {'politeness': Politeness(per_host=...)}"),
        ("allowed_domains", ["a.example"], "scope = Scope(domains=[...])"),
    ],
)
def test_so_is_one_of_scrapys(name, value, instead, caplog):
    crawled(with_attributes(**{name: value}))
    [message] = caplog.messages
    assert message.startswith(f"Books.{name} is ignored, as it is Scrapy's; write {instead}")


def test_one_of_scrapys_that_is_handed_on_is_not(caplog):
    own = with_attributes(download_delay=9, allowed_domains=["a.example"], custom_settings={})
    own.scope = Scope(domains=own.allowed_domains)
    crawled(own, politeness=Politeness(delay=own.download_delay))
    assert not caplog.records


def test_a_spiders_own_methods_and_data_are_not(caplog):
    own = with_attributes(extract=lambda self, page: None, politeness=Politeness(delay=9))
    own.state = "Ohio"
    crawled(own, politeness=own.politeness)
    assert not caplog.records


def test_a_failure_has_the_response_if_there_was_one():
    class Refused(Spider):
        start_urls = [HOME + "closed", HOME + "raises", HOME + "barred"]

        async def parse(self, page):
            raise ValueError

        async def failed(self, failure):
            yield failure.kind, failure.page and failure.page.text()

    pages = {"closed": Reply("no key", status=401), "raises": Reply("odd")}
    pages["robots.txt"] = Reply("User-agent: *\nDisallow: /barred")
    items, _ = survived(Refused(), Web({HOME + path: reply for path, reply in pages.items()}))
    assert dict(items) == {"status": "no key", "callback": "odd", "robots": None}
