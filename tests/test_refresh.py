"""Rounds over one state, on the simulated web."""

import asyncio
import csv
import gzip
import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pytest
import released
import trio
from stores.test_released_files import state
from trio.testing import MockClock

from trio_crawl import (
    Budget,
    CrawlError,
    Http,
    Politeness,
    Request,
    Response,
    Retry,
    Scope,
    Spider,
    aio,
    callback,
    open_crawl,
    parse_sitemap,
)
from trio_crawl.testing import Reply, Web, simulate

__all__ = ["state"]

A = "https://a.example"
NOW = datetime(2027, 6, 15, 12, tzinfo=UTC).timestamp()
DAY = 24 * 3600
QUIET = {"new": 0, "changed": 0, "gone": 0}


def links(*paths):
    return "".join(f'<a href="{path}"></a>' for path in paths)


def moved(path):
    return Reply(status=301, headers={"Location": path})


def sitemap(dates):
    entries = (f"<url><loc>{A}{path}</loc><lastmod>{date}</lastmod></url>" for path, date in dates.items())
    return f"<urlset>{''.join(entries)}</urlset>"


class Site(dict):
    """Pages by path or by URL. A text gets an ETag, and a `Reply` is given as it is."""

    has_etags, now = True, NOW

    def answer(self, request):
        page = self.get(str(request.url).removeprefix(A), Reply(status=404))
        if isinstance(page, Reply):
            return page
        etag = f'"{zlib.crc32(page.encode())}"'
        if request.headers.get("if-none-match") == etag:
            return Reply(status=304)
        return Reply(page, headers={"ETag": etag} if self.has_etags else {})

    def run(self, target=A + "/", **options):
        web = Web({f"{origin}/*": self.answer for origin in (A, "https://b.example")})
        usual = {"state": "state", "refresh": True, "retry": Retry(retries=0), "random_seed": 1}
        self.now += DAY / 4
        self.last = simulate(
            web, target, wall_clock=lambda: self.now + trio.current_time(), **usual | options
        )
        return self.last

    def round(self, *target, **options):
        changes = self.run(*target, **options).items
        return sorted(f"{each['change']} {named(each['item'])}" for each in changes)

    def asked(self, status=None):
        log = [each for each in self.last.log if status in (None, each.status)]
        return sorted(each.url.removeprefix(A) for each in log if not each.url.endswith("/robots.txt"))


def named(item):
    return item["url"].removeprefix(A) if "url" in item else " ".join(map(str, item.values()))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def site():
    return Site({"/": links("/hub", "/one"), "/hub": links("/two"), "/one": "<p>One", "/two": "<p>Two"})


def lines(path):
    with open(path, encoding="utf-8") as file:
        return list(map(json.loads, file))


# Records


@pytest.mark.parametrize("has_etags", [True, False])
def test_a_round_gives_what_is_new_changed_or_gone(site, has_etags):
    site.has_etags = has_etags
    assert site.round() == ["new /", "new /hub", "new /one", "new /two"]
    assert site.round() == []
    assert len(site.asked(304)) == 4 * has_etags
    assert site.last.report.statuses == {"200": 4}
    site |= {"/hub": links("/three"), "/three": "<p>Three", "/one": "<p>Edited"}
    assert site.round() == ["changed /one", "gone /two", "new /three"]
    assert site.last.report.changes == {"new": 1, "changed": 1, "same": 2, "gone": 1}
    site.last.check()


def test_how_a_page_is_reached_and_what_frames_it_are_no_change(site):
    page = "<nav>{}</nav><main><p>The text that matters, at some length.</main>"
    site["/two"] = page.format("Monday")
    site.round()
    site |= {"/": links("/hub", "/one", "/two"), "/two": page.format("Tuesday")}
    assert site.round() == []


@pytest.mark.parametrize("status", [404, 410])
def test_a_missing_page_is_gone_once_with_its_last_record(site, status):
    site["/one"] = "<title>One</title>"
    site.round()
    site["/one"] = Reply(status=status)
    [change] = site.run().items
    assert (change["change"], change["item"]["title"], change["item"]["status"]) == ("gone", "One", 200)
    assert site.round() == []


def test_a_round_with_no_2xx_page_keeps_what_lies_behind_its_seed(site, caplog):
    site.round()
    home, site["/"] = site["/"], Reply(status=404)
    assert site.round() == ["gone /"]
    assert caplog.messages == ["no page was 2xx in this round, so only a 404 or a 410 counts as gone"]
    site["/"] = home
    assert site.round() == ["new /"]


@pytest.mark.parametrize(("kept", "is_said"), [(0, True), (8, True), (10, False)])
def test_it_is_said_when_most_items_go_at_once(kept, is_said, caplog):
    paths = [f"/{number}" for number in range(20)]
    site = Site({"/": links(*paths), **dict.fromkeys(paths, "<p>Text")})
    site.round()
    site["/"] = links(*paths[:kept])
    assert len(site.round()) == 20 - kept
    assert (f"{20 - kept} of 21 items are gone" in caplog.text) == is_said


CHALLENGE = Reply("Just a moment", status=403, headers={"cf-mitigated": "challenge"})
FAILURES = [Reply(status=500), Reply(status=403), Reply(fault="reset"), CHALLENGE, moved("/hub")]


@pytest.mark.parametrize("failure", FAILURES)
def test_a_page_that_fails_keeps_its_item_and_its_links(site, failure):
    site.round()
    hub = site["/hub"]
    site |= {"/hub": failure, "/two": "<p>Edited"}
    assert site.round() == ["changed /two"]
    site["/hub"] = hub
    assert site.round() == []
    assert site.asked(200) == []


def test_pages_that_are_sent_for_now_to_a_maintenance_page_keep_their_items(site):
    site.round()
    site |= dict.fromkeys(["/hub", "/one", "/two"], Reply(status=302, headers={"Location": "/maintenance"}))
    site["/maintenance"] = Reply(status=503)
    assert site.round() == []


def test_a_304_that_was_not_asked_for_is_a_failure(site):
    site.has_etags = False
    site.round()
    site["/hub"] = Reply(status=304)
    assert site.round() == []
    assert site.last.report.errors == {"protocol": 1}


def test_a_robots_txt_that_fails_makes_nothing_gone_but_one_that_disallows_does(site):
    seeds = [A + "/", "https://b.example/"]
    site["https://b.example/"] = "<p>B"
    site.round(seeds)
    site["/robots.txt"] = Reply(status=500)
    assert site.round(seeds, politeness=Politeness(max_wait=5)) == []
    site["/robots.txt"] = Reply("User-agent: *\nDisallow: /one")
    assert site.round(seeds) + site.round(seeds) == ["gone /one"]


class Signing(Site):
    """`/get/N` leads to the one file, in a store that signs it afresh each time."""

    store, signatures = A, 0

    def answer(self, request):
        path = str(request.url).removeprefix(A)
        if path.startswith("/get/") and path not in self:
            self.signatures += 1
            return moved(f"{self.store}/a.pdf?Signature={self.signatures}")
        if "Signature=" not in path:
            return super().answer(request)
        etag = f'"{zlib.crc32(self["/a.pdf"].encode())}"'
        if request.headers.get("if-none-match") == etag:
            return Reply(status=304)
        return Reply(self["/a.pdf"], headers={"Content-Type": "application/pdf", "ETag": etag})


def kinds(run):
    return sorted(each["change"] for each in run.items)


@pytest.mark.parametrize("options", [{}, {"downloads": "files"}, {"requisites": True}])
def test_a_file_that_is_signed_afresh_is_known_by_its_link(options):
    second = '<img src="/get/2">' if "requisites" in options else links("/get/2")
    site = Signing({"/": links("/get/1") + second, "/a.pdf": "First"})
    assert kinds(site.run(**options)) == ["new"] * 3
    assert kinds(site.run(**options)) == []
    assert len(site.asked(304)) == 3
    site["/get/1"] = Reply(status=500)
    assert kinds(site.run(**options)) == []
    del site["/get/1"]
    site["/a.pdf"] = "The second"
    assert kinds(site.run(**options)) == ["changed"] * 2
    site["/get/1"] = Reply(status=404)
    assert kinds(site.run(**options)) == ["gone"]


def test_a_signed_file_of_a_crawl_without_rounds_is_the_same_in_the_first():
    site = Signing({"/": links("/get/1"), "/a.pdf": "First"})
    site.run(refresh=False)
    assert site.round() == []


@pytest.mark.parametrize("rest", ["?Expires=9&Signature={}", ";jsessionid={}", "?utm_source={}"])
def test_a_redirect_off_the_site_is_compared_by_what_lasts_of_its_target(site, rest):
    site["/one"] = moved("https://b.example/a.pdf" + rest.format(1))
    site.run(refresh=False)
    for number in (2, 3):
        site["/one"] = moved("https://b.example/a.pdf" + rest.format(number))
        assert site.round() == []
    site["/one"] = moved("https://b.example/b.pdf" + rest.format(3))
    assert site.round() == ["changed /one"]


@pytest.mark.parametrize(
    "kind", ["text/csv", "application/json", "application/javascript", "application/rss+xml"]
)
def test_a_file_of_text_is_compared_by_it(site, kind):
    site["/one"] = Reply("1.2.3", headers={"Content-Type": kind})
    site.round()
    assert site.round() == []
    site["/one"] = Reply("1.2.4", headers={"Content-Type": kind})
    assert site.round() == ["changed /one"]


def test_text_that_is_too_large_to_compare_has_its_record_as_in_any_crawl(site):
    def round_with(size):
        site["/one"] = Reply("x" * size, headers={"Content-Type": "text/csv", "Content-Length": str(size)})
        return site.round(http=Http(max_bytes=1000))

    assert "new /one" in round_with(2000)
    assert round_with(2000) == []
    assert round_with(3000) == ["changed /one"]
    assert not site.last.report.errors


def test_a_page_has_its_record_though_a_missing_image_led_to_it_first(site):
    site |= {"/": '<img src="/a.png">' + links("/hub"), "/a.png": moved("/two")}
    options = {"requisites": True, "stores": ["mirror/"]}
    site.round(**options)
    assert len(list(Path("mirror").rglob("two*.md"))) == 1
    assert site.round(**options) == []
    site["/two"] = "<p>Edited"
    assert site.round(**options) == ["changed /two"]


@pytest.mark.parametrize("is_there", [True, False])
def test_a_linked_image_that_is_on_another_site_is_no_change(is_there):
    site = Signing({"/": '<a href="/get/1"><img src="/get/1"></a>', "/a.pdf": "First"})
    site.store = "https://b.example"
    if not is_there:
        site["/get/1"] = moved("https://b.example/missing.png")
    assert kinds(site.run(requisites=True)) == ["new"] * (2 + is_there)
    assert kinds(site.run(requisites=True)) == []


def test_redirects(site):
    site |= {"/hub": moved("/new-hub"), "/new-hub": links("/two")}
    assert "new /new-hub" in site.round()
    assert site.round() == []
    assert "/new-hub" in site.asked(304)
    site["/hub"] = Reply(status=500)
    assert site.round() == []
    site |= {"/hub": moved("/new-hub"), "/": links("/new-hub", "/hub", "/one")}  # the link now comes first
    assert site.round() == []
    site["/one"] = moved("/two")
    assert site.round() == ["gone /one"]


@pytest.mark.parametrize("trouble", [{}, {"/old": Reply(status=500)}, {"/docs/": Reply(status=500)}])
def test_a_seed_that_is_not_read_still_brings_in_its_folder(trouble):
    site = Site({"/old": moved("/docs/"), "/docs/": links("a", "/up"), "/docs/a": "<p>A", "/up": "<p>Up"})
    site["https://b.example/"] = "<p>B"
    seeds, scope = [A + "/old", "https://b.example/"], Scope(no_parent=True)
    assert len(site.round(seeds, scope=scope)) == 3
    site |= trouble | {"/docs/a": "<p>Edited"}
    assert site.round(seeds, scope=scope) == ["changed /docs/a"]


def test_the_cache_hides_no_change(site):
    fresh = {"Cache-Control": "max-age=9999999"}
    site["/one"] = Reply("<p>One", headers=fresh)
    site.round(http=Http(cache="cache"))
    site["/one"] = Reply("<p>Edited", headers=fresh)
    assert site.round(http=Http(cache="cache")) == ["changed /one"]


@pytest.mark.parametrize(("second", "is_sent"), [("00", True), ("01", False)])
def test_last_modified_is_of_no_use_in_its_own_second(site, second, is_sent):
    time = "Tue, 15 Jun 2027 12:00:{} GMT".format
    site["/"] = Reply("<p>Home", headers={"Last-Modified": time(second), "Date": time("01")})
    site.round()
    assert site.run().log[-1].headers.get("if-modified-since") == (time(second) if is_sent else None)


# Budgets and the end of a round


def test_budgets_count_by_round_and_make_nothing_gone(site):
    site.round()
    for _ in range(2):
        assert site.round(budget=Budget(pages=2)) == []
        assert (site.last.report.stop_reason, len(site.asked())) == ("max_pages", 2)
    assert site.round() == []  # a larger budget carries on
    assert len(site.asked()) == 2
    for _ in range(2):
        assert site.round(budget=Budget(pages_per_host=2)) == []
        assert len(site.asked()) == 2


def test_changes_past_the_item_budget_come_in_later_rounds(site):
    site.round()
    site["/"] = links()
    rounds = [site.round(budget=Budget(items=2)) for _ in range(3)]
    assert list(map(len, rounds)) == [2, 1, 0]
    assert sorted(rounds[0] + rounds[1]) == ["gone /hub", "gone /one", "gone /two"]


def test_outputs_hold_one_round_and_outlast_one_with_no_answer(site, tmp_path):
    stores = ["out.jsonl", "out.csv", "out.db"]

    def held():
        with closing(sqlite3.connect("out.db")) as database, open("out.csv", encoding="utf-8-sig") as table:
            stored = [json.loads(item) for (item,) in database.execute("SELECT item FROM items")]
            rows = [(row["change"], row["url"]) for row in csv.DictReader(table)]
        assert stored == lines("out.jsonl")
        assert rows == [(each["change"], each["item"]["url"]) for each in stored]
        return rows

    site.round(stores=stores)
    site["/one"] = "<p>Edited"
    site.round(stores=stores)
    assert held() == [("changed", A + "/one")]
    down = Site(dict.fromkeys(site, Reply(status=503)))
    down.now = site.now
    down.round(stores=stores, politeness=Politeness(max_wait=5))
    assert held() == [("changed", A + "/one")]
    site.now += DAY
    site.round(stores=stores)
    assert held() == []


def test_a_round_is_not_over_until_its_reader_has_had_it(site):
    site.round()
    site |= {"/one": "<p>Edited", "/two": "<p>Edited"}

    async def take_one():
        http = Http(transport=Web({A + "/*": site.answer}).transport)
        async with open_crawl(A + "/", state="state", refresh=True, http=http) as crawl:
            await trio.sleep(600)
            assert crawl.report.stop_reason == "finished"
            return await anext(crawl)

    first = trio.run(take_one, clock=MockClock(autojump_threshold=0.01))
    assert sorted([f"changed {named(first['item'])}", *site.round()]) == ["changed /one", "changed /two"]
    assert site.asked() == []


def test_a_store_that_fails_gets_each_change_once(site):
    class Shelf(released.Shelf):
        room = 99

        async def write(self, items):
            if len(self.items) >= self.room:
                raise OSError("full")
            await super().write(items)

    site.round(stores=[shelf := Shelf()])
    site |= {"/one": "<p>Edited", "/hub": links()}
    shelf.room = 5
    with pytest.raises(OSError, match="full"):
        site.round(stores=[shelf])
    shelf.room = 99
    site.round(stores=[shelf])
    assert [each["change"] for each in shelf.items[4:]] == ["changed", "gone"]


def test_a_dead_host_does_not_hold_up_the_others_for_ever(site):
    seeds = [A + "/", "https://b.example/"]
    options = {"politeness": Politeness(max_wait=5), "stores": ["out.jsonl"]}
    site["https://b.example/"] = "<p>B"
    site.round(seeds, **options)
    site |= {"https://b.example/robots.txt": Reply(status=503), "/one": "<p>Edited"}
    assert site.round(seeds, **options) == ["changed /one"]
    site["/two"] = "<p>Edited"
    assert site.round(seeds, **options) == []
    site.now += 2 * DAY
    assert site.round(seeds, **options) == ["changed /two"]
    assert site.last.report.stop_reason == "parked"
    assert [named(each["item"]) for each in lines("out.jsonl")] == ["/one", "/two"]


def test_a_state_does_not_grow(tmp_path):
    paths = [f"/{number}" for number in range(150)]
    site, sizes = Site({"/": links(*paths)} | {path: f"<p>{path}" for path in paths}), []
    for _ in range(5):
        site.round()
        sizes.append(sum(file.stat().st_size for file in (tmp_path / "state").iterdir()))
    assert sizes[1] == sizes[-1]


def test_a_folder_mirrors_the_items(site, tmp_path):
    def files():
        return sorted(file.name for file in (tmp_path / "out").rglob("*") if file.is_file())

    site["/two"] = site["/one"]
    site.round(stores=["out/"])
    assert "one.md" in (before := files())
    assert "two.md" not in before
    del site["/one"]
    assert site.round(stores=["out/"]) == ["gone /one"]
    assert files() == sorted({*before, "two.md"} - {"one.md"})
    [two] = (tmp_path / "out").rglob("two.md")
    two.write_text(two.read_text() + "My own note")
    del site["/two"]
    site.round(stores=["out/"])
    assert two.read_text().endswith("My own note")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": None}, "needs a folder"),
        ({"state": "redis://127.0.0.1:1/0"}, "does not work on Redis"),
        ({"refresh": False, "trust_lastmod": True}, "needs refresh"),
    ],
)
def test_what_is_refused(site, options, message):
    with pytest.raises(ValueError, match=message):
        site.round(**options)


def test_a_refreshed_state_needs_refresh(site):
    site.round()
    with pytest.raises(CrawlError, match="add --refresh"):
        site.run(refresh=False)
    assert site.round() == []


def test_asyncio():
    text = "<p>One"

    async def fetcher(request):
        return Response(200, {"Content-Type": "text/html"}, text)

    async def one_round():
        options = {"fetcher": fetcher, "politeness": Politeness(delay=0)}
        async with aio.open_crawl(A, state="state", refresh=True, **options) as crawl:
            return [each["change"] async for each in crawl]

    assert asyncio.run(one_round()) == ["new"]
    text = "<p>Edited"
    assert asyncio.run(one_round()) == ["changed"]


# Spiders


def goods(**prices):
    return "".join(f'<b title="{sku}">{price}</b>' for sku, price in prices.items())


class Shop(Spider):
    start_urls = (A + "/",)

    def __init__(self, currency=""):
        self.currency, self.read = currency, []

    async def parse(self, page):
        for link in page.select("a"):
            yield page.follow(link.attrs["href"], self.shelf, meta={"aisle": link.text})

    @callback
    async def shelf(self, page):
        self.read.append(page.url)
        for each in page.select("b"):
            yield {"sku": each.attrs["title"], "price": each.text + self.currency + page.meta["aisle"]}

    def item_identity(self, item):
        return item["sku"]


class PlainShop(Shop):
    def item_identity(self, item):
        return None


@pytest.fixture
def shop():
    return Site({"/": links("/1", "/2"), "/1": goods(a=1, b=2), "/2": goods(c=3)})


def test_a_304_calls_no_callback_and_its_requests_go_on(shop):
    shop.round(Shop())
    shop["/2"] = goods(c=4, d=5)
    assert shop.round(spider := Shop()) == ["changed c 4", "new d 5"]
    assert spider.read == [A + "/2"]


def test_with_no_identity_an_item_is_its_value(shop):
    shop.round(PlainShop())
    shop["/2"] = goods(c=4)
    assert shop.round(PlainShop()) == ["gone c 3", "new c 4"]


@pytest.mark.parametrize("spider", [Shop, PlainShop])
def test_an_item_that_moves_is_neither_gone_nor_new(shop, spider):
    shop.round(spider())
    shop |= {"/1": goods(a=1, c=3), "/2": goods(b=2)}
    assert shop.round(spider()) == []
    shop |= {"/1": goods(a=1, b=2, c=3), "/2": Reply(status=404)}
    assert shop.round(spider()) == []
    assert shop.last.report.changes == QUIET | {"same": 3}


def test_an_item_of_several_pages_stands_while_one_yields_it(shop):
    shop["/2"] = goods(a=9)
    assert shop.round(Shop()) == ["new a 1", "new b 2"]
    shop["/"] = links("/2", "/1")
    assert shop.round(Shop()) == []
    shop["/1"] = goods(b=2)
    assert shop.round(Shop()) == ["changed a 9"]
    assert "/2" in shop.asked(304)
    shop["/"] = links("/1")
    assert shop.round(Shop()) == ["gone a 9"]


def test_other_code_arguments_or_meta_have_pages_read_again(shop):
    shop.round(Shop())
    assert shop.round(Shop("€")) == ["changed a 1€", "changed b 2€", "changed c 3€"]
    shop["/"] = links("/1") + '<a href="/2">!</a>'
    assert shop.round(Shop("€")) == ["changed c 3€!"]

    async def shelf(self, page):
        yield {"sku": "a", "price": "1€"}

    rewritten = type("Shop", (Shop,), {"shelf": shelf})
    assert shop.round(rewritten("€")) == ["gone b 2€", "gone c 3€!"]


def test_a_callback_that_raises_keeps_the_pages_items(shop):
    shop.round(Shop())
    shop["/1"] = "<b>no title</b>"

    async def one_round():
        http = Http(transport=Web({A + "/*": shop.answer}).transport)
        async with open_crawl(Shop(), state="state", refresh=True, http=http) as crawl:
            return await crawl.wait()

    report = trio.run(one_round, clock=MockClock(autojump_threshold=0.01))
    assert (report.errors, report.changes) == ({"callback": 1}, QUIET | {"same": 3})


def test_a_post_is_sent_again_and_compared(shop):
    class Search(Shop):
        async def parse(self, page):
            yield Request(A + "/1", self.shelf, form={"q": "all"}, meta={"aisle": ""}, refetch=True)

    shop.round(Search())
    assert shop.round(Search()) == []
    assert shop.asked(200) == ["/1"]
    shop["/1"] = Reply(status=500)
    assert shop.round(Search()) == []


@dataclass
class Good:
    sku: str
    price: int


def test_a_change_holds_an_item_of_the_spiders_type(shop):
    class Typed(Spider[Good]):
        start_urls = (A + "/2",)

        async def parse(self, page):
            yield Good("c", int(page.text("b")))

    shop.run(Typed())
    shop["/2"] = goods(c=4)
    assert shop.run(Typed()).items == [
        {"change": "new", "item": Good("c", 4)},
        {"change": "gone", "item": Good("c", 3)},
    ]


# Sitemaps


@pytest.fixture
def listed(site):
    index = f"<sitemapindex><sitemap><loc>{A}/pages.xml</loc></sitemap></sitemapindex>"
    dates = dict.fromkeys(["/hub", "/one", "/two", "/lone"], "2027-01-01")
    site |= {"/sitemap.xml": index, "/pages.xml": sitemap(dates), "/lone": "<p>Lone"}
    return site


def pages_asked(site):
    return [path for path in site.asked() if not path.endswith(".xml")]


def test_only_what_has_moved_is_asked_for(listed):
    options = {"trust_lastmod": True, "politeness": Politeness(delay=0, per_host=4)}
    listed.round(**options)
    assert listed.round(**options) == []
    assert (pages_asked(listed), listed.last.report.changes["same"]) == (["/"], 5)
    listed["/two"] = "<p>Edited"
    listed["/pages.xml"] = sitemap({"/hub": "2027-01-01", "/one": "2027-01-01", "/two": "2027-02-01"})
    assert listed.round(**options) == ["changed /two", "gone /lone"]
    assert pages_asked(listed) == ["/", "/two"]
    listed["/robots.txt"] = Reply("User-agent: *\nDisallow: /one")
    assert listed.round(**options) == ["gone /one"]


@pytest.mark.parametrize("date", ["2027-06-15", "2027-06", "2030-01-01T10:00:00Z", "never"])
def test_a_lastmod_that_is_not_past_is_not_trusted(listed, date):
    listed["/pages.xml"] = sitemap({"/one": date})
    listed.round(trust_lastmod=True)
    listed["/one"] = "<p>Edited"
    assert listed.round(trust_lastmod=True) == ["changed /one"]


@pytest.mark.parametrize("path", ["/sitemap.xml", "/pages.xml"])
@pytest.mark.parametrize("failure", [Reply(status=500), Reply("<h1>Back soon</h1>")])
def test_a_sitemap_that_fails_keeps_its_pages(listed, path, failure):
    listed.round(sitemaps=True)
    listed |= {path: failure, "/lone": "<p>Edited"}
    assert listed.round(sitemaps=True) == ["changed /lone"]


@pytest.mark.parametrize("seed", ["/", "/pages.xml"])
@pytest.mark.parametrize("way", ["error", "error at once", "gzip"])
def test_a_sitemap_that_breaks_off_keeps_its_pages_and_adds_those_before_the_cut(listed, seed, way, caplog):
    listed.round(A + seed, sitemaps=True)
    start = sitemap({"/new": "2027-01-01"}).removesuffix("</urlset>")
    body = {
        "error": f"{start}<br><b>Fatal error</b>",
        "error at once": "<urlset><br><b>Fatal error</b>",
        "gzip": gzip.compress(start.encode())[:-4],
    }[way]
    listed |= {"/pages.xml": Reply(body, headers={"Content-Type": "text/xml"}), "/new": "<p>New"}
    changes = set(listed.round(A + seed, sitemaps=True)) - {"changed /pages.xml"}
    assert changes == (set() if way == "error at once" else {"new /new"})
    assert caplog.messages == [f"the sitemap {A}/pages.xml breaks off before its end, so pages may be missed"]
    listed["/pages.xml"] = Reply(status=500)
    assert not [each for each in listed.round(A + seed, sitemaps=True) if each.startswith("gone")]
    listed["/pages.xml"] = sitemap(dict.fromkeys(["/hub", "/one"], "2027-01-01"))
    assert "gone /lone" in listed.round(A + seed, sitemaps=True)


def test_a_seed_that_is_a_sitemap(listed):
    listed.round(A + "/pages.xml")
    listed["/lone"] = "<p>Edited"
    assert listed.round(A + "/pages.xml") == ["changed /lone"]
    assert "/pages.xml" in listed.asked(304)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-03-04", "2027-03-04T00:00:00+00:00"),
        ("2027", "2027-01-01T00:00:00+00:00"),
        ("2027/3/4", "2027-03-04T00:00:00+00:00"),
        ("20270304", "2027-03-04T00:00:00+00:00"),
        ("\n 2027-03-04T05:06Z ", "2027-03-04T05:06:00+00:00"),
        ("2027-03-04T05:06:07.1234567-0530", "2027-03-04T05:06:07.123456-05:30"),
        ("<![CDATA[2027-03-04 05:06:07 +01:00]]>", "2027-03-04T05:06:07+01:00"),
        ("2027-03-04 05:06:07 UTC", "2027-03-04T05:06:07+00:00"),
        ("Thu, 04 Mar 2027 05:06:07 GMT", "2027-03-04T05:06:07+00:00"),
        ("1800000000", "2027-01-15T08:00:00+00:00"),
        *((text, None) for text in ("", "0000-00-00", "2027-13-01", "2027-03-04T05:06+99:00", "é")),
    ],
)
def test_the_spellings_of_lastmod(text, expected):
    found = parse_sitemap(sitemap({"/": text}).encode())
    assert found.urls == [A + "/"]
    assert [date.isoformat() for date in found.lastmod.values()] == [expected] * bool(expected)


def test_a_lastmod_belongs_to_its_own_entry():
    found = parse_sitemap(
        b"<urlset><url><lastmod>2001</lastmod><loc>http://a/1</loc></url><url><loc>http://a/2</loc></url>"
        b"<url><lastmod>2009</lastmod></url><url><loc>http://a/3</loc><lastmod>2003</lastmod></url></urlset>"
    )
    assert {url: date.year for url, date in found.lastmod.items()} == {"http://a/1": 2001, "http://a/3": 2003}


# A state without rounds


def test_its_first_refresh_gives_only_real_changes(site):
    site |= {"/": links("/hub", "/one", "/missing", "/alias"), "/alias": moved("/one")}
    site.run(refresh=False)
    site |= {"/one": "<title>Edited</title>", "/hub": links()}
    assert site.round(stores=["out/"]) == ["changed /one", "gone /two"]
    assert site.round(stores=["out/"]) == []


def test_what_lies_behind_a_page_that_fails_is_spared_until_that_is_read(site):
    site.run(refresh=False)
    site["/hub"] = Reply(status=500)
    assert site.round() == []
    site |= {"/hub": links("/two"), "/two": Reply(status=500)}
    assert site.round() == []
    site["/hub"] = links()
    assert site.round() == ["gone /two"]


def test_a_released_state(state):
    class Market(released.Market):
        async def parse(self, page):
            yield released.item(page.title, page.url, page.depth, page.referrer)
            for link in page.links():
                yield page.follow(link)

        def item_identity(self, item):
            return item["url"]

    site = Site({"/": "<title>Café</title>" + links("/one"), "/one": "<title>Edited</title>"})
    site["https://b.example/"] = "<title>B</title>"
    assert site.round(Market(released.A, released.B), state=state) == ["changed /one", "gone /app"]
    assert [item["name"] for item in released.exported(state)] == ["B", "Café", "Edited"]
