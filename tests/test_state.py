"""A state as its users see it: several runs of one crawl, on the simulated web."""

import json
import runpy
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
import trio
from trio.testing import MockClock

from trio_crawl import (
    Budget,
    CrawlError,
    Http,
    Politeness,
    Request,
    Retry,
    Scope,
    Spider,
    callback,
    open_crawl,
    run,
)
from trio_crawl.testing import Reply, Web, simulate

HOME, OTHER = "https://a.example/", "https://b.example/"
EVERYTHING = [HOME, *(f"{HOME}{n}" for n in range(1, 7))]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def page(*links):
    return Reply("".join(f"<a href={link}></a>" for link in links))


@pytest.fixture
def web():
    return tree()


def tree(**routes):
    pages = {"": page(1, 2, OTHER), "1": page(3, 4), "2": page(5, 6)} | dict.fromkeys("3456", page())
    return Web({HOME + path: reply for path, reply in (pages | routes).items()} | {OTHER: page()})


def crawl(web, target=HOME, **options):
    return simulate(web, target, **{"state": "state", "stores": ["out.jsonl"]} | options)


def crawl_with(web, *stores, **options):
    """Users' stores may use threads, which `simulate` would jump over."""
    clock = MockClock(autojump_threshold=0.01)
    options |= {"http": Http(transport=web.transport), "politeness": Politeness(delay=0)}
    return run(HOME, state="state", stores=stores, report_path="report.json", clock=clock, **options)


def fetched(log):
    return sorted(exchange.url for exchange in log if not exchange.url.endswith("/robots.txt"))


def urls(items):
    return sorted(item["url"] for item in items)


def written():
    return [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]


def saved_report():
    return json.loads(Path("report.json").read_text())


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


# Resuming


@pytest.mark.parametrize(
    "limit",
    [
        {"budget": Budget(pages=3)},
        {"budget": Budget(items=2)},
        {"budget": Budget(seconds=2.5)},
        {"budget": Budget(pages_per_host=2)},
        {"scope": Scope(max_depth=1)},
        {"scope": Scope(exclude=["/2"])},
        {"scope": Scope(include=["/1"])},
    ],
    ids=["pages", "items", "seconds", "pages_per_host", "depth", "exclude", "include"],
)
def test_lifting_a_limit_completes_the_crawl_with_nothing_twice(web, limit):
    assert 0 < crawl(web, **limit).report.items < 7
    report = crawl(web).report
    assert (report.stop_reason, report.pages, report.items, report.pending) == ("finished", 7, 7, 0)
    assert urls(written()) == fetched(web.log) == EVERYTHING
    assert report.skipped == {"scope": 1}


def test_totals_cover_all_runs_and_seconds_only_this_one(web):
    crawl(web, budget=Budget(pages=5))
    report = crawl(web).report
    assert report.requests == report.hosts["a.example"]["requests"] == len(web.log)
    assert (report.statuses, report.recovered) == ({"200": 7}, {"queued": 2, "seen": 8})
    assert report.seconds < 5


@pytest.mark.parametrize("budget", [Budget(), Budget(pages=3), Budget(items=3)])
def test_a_finished_or_spent_state_fetches_nothing(web, budget):
    first, before = crawl(web, budget=budget), written()
    again = crawl(web, budget=budget)
    assert (again.log, again.items, written()) == ([], [], before)
    assert again.report.stop_reason == first.report.stop_reason


def test_a_new_seed_or_domain_extends_a_finished_crawl(web):
    for state, change in {"one": {"target": OTHER}, "two": {"scope": Scope(domains=["b.example"])}}.items():
        crawl(web, state=state)
        assert fetched(crawl(web, state=state, **change).log) == [OTHER]
        assert urls(written()) == [*EVERYTHING, OTHER]


@pytest.mark.parametrize(
    ("scope", "rest"), [(Scope(max_depth=1), []), (Scope(exclude=["/[345]"]), [f"{HOME}6"])]
)
def test_a_narrower_scope_applies_to_what_is_queued(web, scope, rest):
    crawl(web, budget=Budget(pages=3))
    assert fetched(crawl(web, scope=scope).log) == rest
    crawl(web)
    assert urls(written()) == EVERYTHING


@pytest.mark.parametrize("failure", [Reply(status=503), Reply(status=404), Reply(fault="reset")])
def test_failed_pages_are_tried_again_only_on_request(failure):
    web = tree(**{"2": [failure, page(5, 6)]})
    crawl(web, retry=Retry(retries=0))
    assert crawl(web).log == []
    again = crawl(web, retry_failed=True)
    assert fetched(again.log) == [f"{HOME}2", f"{HOME}5", f"{HOME}6"]
    assert (again.report.pages, again.report.statuses, again.report.errors) == (7, {"200": 7}, {})
    assert urls(written()) == sorted([*EVERYTHING, f"{HOME}2"])


def test_a_parked_host_is_left_alone_by_the_next_run():
    web = tree(**{"1": [Reply(status=429, headers={"Retry-After": "5000"}), page(3, 4)]})
    assert crawl(web).report.stop_reason == "parked"
    asked = web.log[-1].arrived
    early = crawl(web)
    assert (early.report.stop_reason, early.log) == ("parked", [])
    assert crawl(web, politeness=Politeness(max_wait=9000)).log[0].arrived >= asked + 5000
    assert urls(written()) == EVERYTHING


def test_an_output_added_later_gets_every_item(web):
    crawl(web, stores=[], budget=Budget(pages=3))
    crawl(web)
    assert urls(written()) == EVERYTHING


async def test_iteration_goes_on_where_it_was_left(web, autojump_clock):
    seen = []
    for _ in range(4):
        async with open_crawl(HOME, state="state", http=Http(transport=web.transport)) as running:
            async for item in running:
                seen.append(item)
                if len(seen) % 2 == 0:
                    break
    assert urls(seen) == EVERYTHING


async def test_an_item_whose_handling_raised_comes_again(web, autojump_clock):
    options = {"state": "state", "http": Http(transport=web.transport)}
    with suppress(KeyError):
        async with open_crawl(HOME, **options) as running:
            async for item in running:
                item["no such field"]
    async with open_crawl(HOME, **options) as running:
        assert urls([item async for item in running]) == EVERYTHING


# Spiders and secrets


class Shop(Spider):
    start_urls = [HOME]

    async def parse(self, page):
        yield Request(f"{HOME}1", self.product, form={"q": "é"}, headers={"X-Shelf": "7"}, meta={"n": [1]})

    @callback
    async def product(self, page):
        yield page.meta

    async def unmarked(self, page):
        yield {}


def test_a_stored_request_keeps_its_callback_and_all_it_carries(web):
    crawl(web, Shop(), budget=Budget(pages=1))
    again = crawl(web, Shop())
    assert (again.items, again.log[-1].method, again.log[-1].headers["x-shelf"]) == (
        [{"n": [1]}],
        "POST",
        "7",
    )


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda spider: Request(OTHER, spider.unmarked), "@callback"),
        (lambda spider: Request(OTHER, lambda page: None), "@callback"),
        (lambda spider: Request(OTHER, meta={"when": object()}), "meta must be JSON"),
        (lambda spider: Request(OTHER, headers={"cookie": "a=b"}), "Http.headers"),
    ],
)
def test_a_request_that_cannot_be_stored_is_refused(web, make, why):
    class Careless(Shop):
        async def parse(self, page):
            yield make(self)

    with pytest.raises((ValueError, TypeError), match=why):
        crawl(web, Careless())


def test_credentials_reach_no_file():
    web = tree(**{"1": Reply("<a href=3></a>", headers={"Set-Cookie": "session=hunter2"})})
    http = Http(headers={"Authorization": "Bearer hunter2", "Cookie": "key=hunter2"})
    crawl(web, "https://me:hunter2@a.example/", http=http, report_path="report.json", budget=Budget(pages=4))
    assert "hunter2" in web.log[-1].headers["cookie"]
    assert [path for path, content in files().items() if b"hunter2" in content] == []


# States that are refused


def assert_refused(web, why, target=HOME):
    before, requests = files(), len(web.log)
    with pytest.raises(CrawlError, match=why):
        crawl(web, target)
    assert (files(), len(web.log)) == (before, requests)


def test_another_spiders_state_is_refused(web):
    crawl(web)
    assert_refused(web, "belongs to the spider", Shop())


def test_a_newer_state_is_refused(web):
    crawl(web)
    manifest = Path("state/state.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    assert_refused(web, "version 99")


@pytest.mark.parametrize("name", ["state", "state/notes.txt", "state/frontier.db", "state/state.json"])
def test_what_is_not_a_state_is_refused(web, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("{}")
    assert_refused(web, "state")


DAMAGE = {
    "emptied": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "scribbled at the start": lambda data: b"\xff" * 40 + data[40:],
    "scribbled at the end": lambda data: data[: len(data) // 2].ljust(len(data), b"\xff"),
    "removed": None,
}


@pytest.mark.parametrize("name", ["state.json", "frontier.db"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_state_is_refused(web, name, damage):
    crawl(web, budget=Budget(pages=3))
    path = Path("state", name)
    if DAMAGE[damage] is None:
        path.unlink()
    else:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert_refused(web, "damaged|not a crawl's state")


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM totals", "UPDATE totals SET totals = '[]'", "DELETE FROM items", "DROP TABLE hosts"],
)
def test_a_state_with_rows_missing_is_refused(web, statement):
    crawl(web, budget=Budget(pages=3))
    with closing(sqlite3.connect("state/frontier.db", isolation_level=None)) as database:
        database.execute(statement)
    assert_refused(web, "damaged")


def test_a_scribbled_lock_does_not_cost_the_crawl(web):
    crawl(web, budget=Budget(pages=3))
    Path("state/lock").write_text("left by a backup tool\n" * 10)
    assert crawl(web).report.items == 7


@pytest.mark.parametrize("name", ["state.json", "frontier.db"])
def test_the_report_never_overwrites_the_state(web, name):
    crawl(web, budget=Budget(pages=3))
    with pytest.raises(ValueError, match="state"):
        crawl(web, report_path=f"state/{name}")
    assert crawl(web).report.items == 7


async def test_a_state_in_use_is_refused_and_its_outputs_are_left_alone(web, autojump_clock):
    options = {"state": "state", "stores": ["out.jsonl"], "http": Http(transport=web.transport)}
    async with open_crawl(HOME, **options) as first:
        await trio.sleep(3)
        with pytest.raises(CrawlError, match="in use"):
            await open_crawl(HOME, report_path="report.json", **options).__aenter__()
        await first.wait()
    assert (urls(written()), list(files()).count(Path("report.json"))) == (EVERYTHING, 0)


def test_an_output_that_does_not_match_is_refused_with_a_report(web):
    crawl(web, budget=Budget(pages=3))
    Path("out.jsonl").write_text("{}\n")
    with pytest.raises(CrawlError, match=r"out\.jsonl does not match"):
        crawl(web, report_path="report.json")
    assert (written(), saved_report()["stop_reason"]) == ([{}], "error")


# Users' stores


class Keeps:
    """Fails once it has kept `room` items, which may be in the middle of a batch."""

    def __init__(self, room=1000):
        self.items, self.room = [], room

    async def write(self, items):
        for item in items:
            if len(self.items) == self.room:
                raise ConnectionError("the database went away")
            self.items.append(item)


class Counts(Keeps):
    async def count(self):
        return len(self.items)


@pytest.mark.parametrize("room", [0, 2, 6])
def test_after_a_failure_a_store_gets_each_item_and_with_count_only_once(web, room):
    plain, counting = Keeps(room), Counts(room)
    with pytest.raises(ConnectionError):
        crawl_with(web, plain, counting)
    assert saved_report()["stop_reason"] == "error"
    plain.room = counting.room = 1000
    assert crawl_with(web, plain, counting).stop_reason == "finished"
    assert sorted(set(urls(plain.items))) == urls(counting.items) == EVERYTHING


def test_a_store_without_count_repeats_nothing_after_a_clean_stop(web):
    crawl_with(web, store := Keeps(), budget=Budget(pages=3))
    crawl_with(web, store)
    assert urls(store.items) == EVERYTHING


def test_what_a_store_held_before_the_crawl_is_not_counted(web):
    (store := Counts()).items += [{"url": "older"}] * 2
    crawl_with(web, store, budget=Budget(pages=3))
    crawl_with(web, store)
    assert urls(store.items[2:]) == EVERYTHING


def test_a_store_that_holds_too_much_is_refused(web):
    crawl_with(web, store := Counts(), budget=Budget(pages=3))
    store.items.append({})
    with pytest.raises(CrawlError, match="holds 4 items"):
        crawl_with(web, store)


def test_a_count_that_raises_leaves_a_report(web):
    class Unreachable(Keeps):
        async def count(self):
            raise ConnectionError

    with pytest.raises(ConnectionError):
        crawl_with(web, Unreachable())
    assert saved_report()["stop_reason"] == "error"


def test_a_slow_store_slows_the_crawl_and_the_report_says_so():
    class Slow(Keeps):
        async def write(self, items):
            await trio.sleep(100)
            self.items += items

    web = Web({HOME: page(*range(700))} | {f"{HOME}{n}": page() for n in range(700)})
    report = crawl(web, stores=[store := Slow()], politeness=Politeness(delay=0)).report
    assert len(store.items) == 701
    assert report.store["waits"] > 0
    assert report.store["writing"] >= report.store["waiting"] >= 100


def test_the_example_store_survives_a_resume_and_a_retry():
    example = runpy.run_path(str(Path(__file__).parent.parent / "examples/database_store.py"))
    web = tree(**{"1": [Reply(status=404), page(3, 4)]})
    with closing(sqlite3.connect("pages.sqlite", check_same_thread=False)) as database:
        for options in ({"budget": Budget(pages=3)}, {"retry_failed": True}, {}):
            crawl_with(web, example["PageTable"](database), **options)
        rows = database.execute("SELECT url, status, items FROM pages, progress ORDER BY url").fetchall()
    assert rows == [(url, 200, 8) for url in EVERYTHING]


# The report


@pytest.mark.parametrize(
    ("way", "reason"), [("break", "stopped"), ("raise", "error"), ("cancel", "interrupted")]
)
async def test_every_way_out_leaves_a_report_and_a_state_that_resumes(web, autojump_clock, way, reason):
    options = {"state": "state", "stores": ["out.jsonl"], "http": Http(transport=web.transport)}
    with suppress(KeyError), trio.CancelScope() as scope:
        async with open_crawl(HOME, report_path="report.json", **options) as running:
            await anext(running)
            assert saved_report()["stop_reason"] == "running"
            if way == "raise":
                raise KeyError
            if way == "cancel":
                scope.cancel()
                await trio.sleep_forever()
    assert (saved_report()["stop_reason"], saved_report()["items"]) == (reason, len(written()))
    async with open_crawl(HOME, **options) as running:
        await running.wait()
    assert urls(written()) == EVERYTHING


def test_resumed_pages_get_their_credentials_before_start_names_its_seeds_again(web):
    class Slow(Spider):
        async def start(self):
            await trio.sleep(100)
            yield HOME

        def parse(self, page):
            return [page.follow(link) for link in page.links()]

    options = {"state": "state", "http": Http(headers={"Authorization": "Bearer x"})}
    simulate(web, Slow(), budget=Budget(pages=1), **options)
    resumed = simulate(web, Slow(), **options)
    assert {exchange.headers.get("authorization") for exchange in resumed.log} == {"Bearer x"}


def test_a_waiting_link_that_becomes_a_seed_is_exempt_as_a_seed_is(web):
    simulate(web, HOME, state="state", budget=Budget(pages=1))
    again = simulate(web, [HOME, f"{HOME}1"], state="state", scope=Scope(include=["/docs/"]))
    assert [(item["url"], item["referrer"]) for item in again.items] == [(f"{HOME}1", None)]


def test_a_disallowed_link_that_becomes_a_seed_gets_its_record_once():
    web = tree(**{"robots.txt": Reply("User-agent: *\nDisallow: /1")})
    simulate(web, HOME, state="state")
    second, third = (simulate(web, [HOME, f"{HOME}1"], state="state") for _ in range(2))
    assert [(item["url"], item["error"]["kind"]) for item in second.items] == [(f"{HOME}1", "robots")]
    assert (third.items, third.log) == ([], [])


def test_a_refused_output_costs_the_others_nothing(web):
    Path("kept.jsonl").write_text("1\n")
    Path("junk.db").write_text("this is no database, but long enough")
    with pytest.raises(CrawlError, match="not a database"):
        simulate(web, HOME, stores=["kept.jsonl", "junk.db"])
    assert Path("kept.jsonl").read_text() == "1\n"
