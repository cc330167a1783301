"""`Spider.item_identity`, in memory and with a state. tests/redis has it for several workers."""

from datetime import date
from decimal import Decimal

import pytest
from items.test_item_types import HOME, Author, Kept, crawled, lines, spider, survived

from trio_crawl import Budget, Spider
from trio_crawl._stores.items import identity_text


class BySku(Spider):
    def item_identity(self, item):
        return item["sku"]


def skus(*values):
    return spider(BySku, *({"sku": value, "page": n} for n, value in enumerate(values)))


@pytest.fixture(params=["memory", "sqlite"])
def state(request, tmp_path):
    return tmp_path / "state" if request.param == "sqlite" else None


def test_the_first_of_each_identity_is_kept_and_the_rest_are_counted(state):
    run = crawled(skus(1, "1", 1, None, None, 0, 0, "", "1"), state=state, stores=[store := Kept()])
    assert [item["page"] for item in run.items] == [0, 1, 3, 4, 5, 7]
    assert (store.items, run.report.items, run.report.duplicate_items) == (run.items, 6, 3)
    assert "3 duplicate items dropped" in str(run.report)


def test_a_duplicate_spends_none_of_the_item_budget(state):
    run = crawled(skus(1, 1, 1, 2, 2, 3, 4), state=state, budget=Budget(items=3))
    assert ([item["sku"] for item in run.items], run.report.stop_reason) == ([1, 2, 3], "max_items")


def test_a_page_that_fails_claims_no_identity(state):
    class Flaky(BySku):
        start_urls = [HOME + "bad", HOME + "good"]

        async def parse(self, page):
            yield {"sku": 1, "from": page.url}
            yield {"sku": 1, "from": "the same page"}
            assert "good" in page.url

    items, report = survived(Flaky(), state=state)
    assert (items, report.duplicate_items) == ([{"sku": 1, "from": HOME + "good"}], 1)


def test_identities_and_their_count_outlast_every_stop(tmp_path):
    options = {"state": tmp_path / "state", "stores": [tmp_path / "out.jsonl"]}
    reports = [crawled(skus(1, 1, 2, 1, 2), budget=Budget(pages=n), **options).report for n in range(1, 6)]
    assert [report.duplicate_items for report in reports] == [0, 1, 1, 2, 3]
    assert [item["page"] for item in lines(tmp_path / "out.jsonl")] == [0, 2]


def test_the_method_is_given_the_declared_type():
    class ByYear(Spider[Author]):
        def item_identity(self, item):
            return item.born.year

    run = crawled(spider(ByYear, {"born": "2000-01-01"}, Author(date(2000, 2, 2))))
    assert run.items == [Author(date(2000, 1, 1))]


def test_an_identity_that_is_no_json_fails_its_own_page(caplog):
    class Odd(Spider):
        def item_identity(self, item):
            return item or object()

    _, report = survived(spider(Odd, 0, 1))
    assert (report.items, report.errors) == (1, {"callback": 1})
    assert "item_identity must return a JSON value" in caplog.text


def test_an_async_method_is_refused():
    class Awaits(Spider):
        async def item_identity(self, item):
            return 1

    with pytest.raises(TypeError, match="item_identity must be a plain method"):
        crawled(spider(Awaits, 1))


@pytest.mark.parametrize(
    ("identity", "text"),
    [
        ({"b": 1.0, "a": ("é", True)}, '{"a":["\\u00e9",true],"b":1}'),
        ({"b", "c", "a"}, '["a","b","c"]'),
        ([date(2026, 1, 2), Decimal("1.5")], '["2026-01-02","1.5"]'),
    ],
)
def test_the_stored_form_of_an_identity(identity, text):
    assert identity_text(identity) == text


def test_long_identities_are_told_apart_by_their_ends(state):
    run = crawled(skus(*("x" * 10_000 + end for end in "aba")), state=state)
    assert [item["page"] for item in run.items] == [0, 1]
