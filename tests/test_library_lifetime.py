"""How a crawl starts, takes more work, is held up, and ends."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import trio
from test_library import EAGER, HOME, OTHER, Site, crawled, fan, links
from trio.testing import MockClock

from trio_crawl import Budget, Http, Request, Spider, open_client, open_crawl, run
from trio_crawl._api.options import CrawlOptions
from trio_crawl._engine.crawl import open_with
from trio_crawl._engine.internals import Internals
from trio_crawl.testing import Reply, Web, simulate
from trio_crawl.testing._clockwork import run_seeded


class Shelf:
    """A Store."""

    def __init__(self, seconds=0):
        self.seconds = seconds
        self.items = []

    async def write(self, items):
        await trio.sleep(self.seconds)
        self.items += items


def run_at_once(target, **options):
    return run(target, clock=MockClock(autojump_threshold=0), **options)


async def test_add_says_what_is_new_and_widens_the_scope(autojump_clock):
    site = Site({OTHER: links("x")})
    async with open_crawl([], fetcher=site, keep_open=True) as crawl:
        assert [await crawl.add(url) for url in (OTHER, OTHER + "#top")] == [True, False]
        await trio.sleep(1000)
        assert crawl.report.stop_reason == "running"
        assert await crawl.add(Request(HOME))
        crawl.close_input()
        assert (await crawl.wait()).stop_reason == "finished"
        with pytest.raises(trio.ClosedResourceError):
            await crawl.add(HOME + "late")
    assert site.paths == [OTHER, OTHER + "x", "/"]


async def test_a_url_added_while_reading_items_is_crawled(autojump_clock):
    async with open_crawl(HOME, fetcher=(site := fan(0)), keep_open=True) as crawl:
        async for _ in crawl:
            if not await crawl.add(OTHER):
                crawl.close_input()
    assert site.paths == ["/", OTHER]


async def test_adding_a_bad_url_raises_and_harms_nothing(autojump_clock):
    async with open_crawl(HOME, fetcher=fan(1)) as crawl:
        with pytest.raises(ValueError, match="ftp"):
            await crawl.add("ftp://a.example/")
        assert (await crawl.wait()).pages == 2


async def test_a_spent_budget_ends_a_crawl_that_is_kept_open(autojump_clock):
    _, report = await crawled(fan(5), keep_open=True, budget=Budget(pages=2))
    assert report.stop_reason == "max_pages"


async def test_stop_finishes_open_exchanges_and_starts_no_more(autojump_clock):
    async with open_crawl(HOME, fetcher=(site := fan(30)), politeness=EAGER) as crawl:
        await trio.sleep(0.25)
        crawl.stop()
        items = [item async for item in crawl]
    assert (len(items), len(site.paths), crawl.report.pending) == (9, 9, 22)
    assert crawl.report.stop_reason == "stopped"


async def test_break_stops_the_crawl_and_flushes(autojump_clock):
    async with open_crawl(HOME, fetcher=(site := fan(30)), stores=[shelf := Shelf(10)]) as crawl:
        async for _ in crawl:
            break
    assert (crawl.report.stop_reason, len(shelf.items), site.paths) == ("stopped", 1, ["/"])


async def test_an_exception_comes_out_bare_after_a_flush(autojump_clock, tmp_path):
    shelf, path = Shelf(10), tmp_path / "report.json"

    async def fail():
        async with open_crawl(HOME, fetcher=fan(30), stores=[shelf], report_path=path) as crawl:
            raise KeyError(await anext(crawl))

    with pytest.raises(KeyError):
        await fail()
    assert (len(shelf.items), json.loads(path.read_text())["stop_reason"]) == (1, "error")


@pytest.mark.parametrize("moment", [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4])
async def test_cancellation_is_clean_at_any_moment(autojump_clock, moment):
    shelf = Shelf(1)
    with trio.move_on_after(moment) as scope:
        async with open_crawl(HOME, fetcher=fan(50), stores=[shelf], politeness=EAGER) as crawl:
            await crawl.wait()
    report = crawl.report
    assert (scope.cancelled_caught, report.stop_reason) == (True, "interrupted")
    assert len(shelf.items) == report.items == report.pages
    assert report.pages == 0 or report.pages + report.pending == 51


@pytest.mark.parametrize(("cancelled", "grace"), [(True, 5), (False, 30)])
async def test_a_stuck_store_gets_a_grace_period(autojump_clock, caplog, cancelled, grace):
    with trio.CancelScope() as scope:
        async with open_crawl(HOME, fetcher=fan(5), stores=[Shelf(10**6)]) as crawl:
            await anext(crawl)
            left = trio.current_time()
            if cancelled:
                scope.cancel()
                await trio.sleep_forever()
    assert trio.current_time() - left == pytest.approx(grace)
    assert "did not take" in caplog.text


async def test_a_slow_reader_holds_the_crawl_up(autojump_clock):
    async with open_crawl(HOME, fetcher=(site := fan(600)), politeness=EAGER) as crawl:
        await trio.sleep(1000)
        assert len(site.paths) < 300
        assert len([item async for item in crawl]) == 601


async def test_a_slow_store_holds_the_crawl_up_and_loses_nothing(autojump_clock):
    slow, quick = Shelf(100), Shelf()
    items, report = await crawled(fan(600), stores=[slow, quick], politeness=EAGER)
    assert slow.items == quick.items == items
    assert (len(items), report.store["waits"] > 0) == (601, True)


async def test_a_stores_exception_ends_the_run_and_the_other_stores_are_flushed(autojump_clock):
    class Full:
        async def write(self, items):
            raise OSError("no room")

    shelf = Shelf(1)
    with pytest.raises(OSError, match="no room"):
        await crawled(fan(5), stores=[Full(), shelf])
    assert len(shelf.items) == 1


def test_run_works_on_several_threads_at_once():
    with ThreadPoolExecutor(2) as pool:
        reports = pool.map(lambda count: run_at_once(HOME, fetcher=fan(count)), [2, 500])
    assert [report.pages for report in reports] == [3, 501]


@pytest.mark.parametrize("hook", ["extract", "on_event", "fetcher"])
def test_ctrl_c_in_run_flushes_then_raises(hook, tmp_path):
    site, shelf, path = fan(9), Shelf(1), tmp_path / "report.json"

    def interrupt(subject):
        if subject.url == HOME + "3":
            signal.raise_signal(signal.SIGINT)
        return site(subject) if hook == "fetcher" else subject.url

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with pytest.raises(KeyboardInterrupt):
            run_at_once(HOME, **{"fetcher": site, hook: interrupt}, stores=[shelf], report_path=path)
    finally:
        signal.signal(signal.SIGINT, before)
    report = json.loads(path.read_text())
    assert report["stop_reason"] == "interrupted"
    assert 4 <= len(shelf.items) == report["items"] < 10


@pytest.mark.parametrize(
    ("options", "error", "named"),
    [
        ({"concurrency": 0}, ValueError, "concurrency"),
        ({"concurency": 2}, TypeError, "concurency"),
        ({"parser": "lxml"}, ValueError, "parser"),
        ({"politeness": {"delay": 0}}, TypeError, "politeness"),
        ({"budget": 5}, TypeError, "budget"),
        ({"scope": "a.example"}, TypeError, "scope"),
        ({"extract": "title"}, TypeError, "extract"),
        ({"on_event": trio.sleep}, TypeError, "on_event"),
        ({"middleware": print}, TypeError, "middleware"),
        ({"middleware": ["log"]}, TypeError, "middleware"),
        ({"middleware": [lambda fetch: None]}, TypeError, "middleware"),
        ({"stores": [5]}, TypeError, "stores"),
        ({"stores": ["out.xyz"]}, ValueError, "out.xyz"),
        ({"stores": ["missing/out.jsonl"]}, ValueError, "missing"),
        ({"report_path": "missing/report.json"}, ValueError, "missing"),
        ({"report_path": "kept.jsonl"}, ValueError, "kept.jsonl"),
        ({"target": [HOME, "ftp://a.example/"]}, ValueError, "ftp"),
        ({"target": Spider}, TypeError, "instance"),
        ({"target": None}, TypeError, "target"),
        ({"target": Spider(), "extract": print}, ValueError, "extract"),
    ],
)
def test_a_bad_option_is_named_before_any_request_or_write(options, error, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (kept := tmp_path / "kept.jsonl").write_text("earlier")
    site = fan(0)
    with pytest.raises(error, match=named):
        run_at_once(**{"target": HOME, "fetcher": site, "stores": [kept]} | options)
    assert (site.paths, kept.read_text()) == ([], "earlier")


async def test_a_seed_is_not_new_however_soon_it_is_added(autojump_clock):
    local = "http://127.0.0.1/"
    async with open_crawl(local, fetcher=Site({local: links()})) as crawl:
        assert not await crawl.add(local)
        assert [record["error"] async for record in crawl] == [None]


async def test_a_task_that_outlives_its_client_is_told_that_it_closed(autojump_clock):
    async def ask(client):
        with pytest.raises(trio.ClosedResourceError):
            await client.get(HOME)

    async with trio.open_nursery() as nursery, open_client(fetcher=Site({})) as client:
        nursery.start_soon(ask, client)
        await trio.sleep(0.5)  # it is waiting out the delay after robots.txt


GO_AWAY = Reply(status=429, headers={"Retry-After": "9000"})


def test_a_page_whose_middleware_meets_a_parked_host_stays_pending():
    def twice(fetch):
        async def fetch_twice(request):
            await fetch(request)
            return await fetch(request)

        return fetch_twice

    report = simulate(Web({HOME: GO_AWAY}), HOME, middleware=[twice]).report
    assert (report.stop_reason, report.pending, report.errors) == ("parked", 1, {})


def test_a_failure_is_retried_though_middleware_fetches_in_a_nursery():
    def nested(fetch):
        async def fetch_nested(request):
            async with trio.open_nursery():
                return await fetch(request)

        return fetch_nested

    web = Web({HOME: [Reply(fault="reset"), Reply()]})
    assert simulate(web, HOME, middleware=[nested]).report.statuses == {"200": 1}


def test_a_host_parked_by_its_robots_txt_leaves_the_page_budget_to_others():
    web = Web({OTHER + "robots.txt": GO_AWAY, HOME: Reply("<a href=1></a><a href=2></a>")})
    assert simulate(web, [OTHER, HOME], budget=Budget(pages=3)).report.pages == 3


@pytest.mark.parametrize("seed", range(8))
def test_a_start_that_is_held_up_by_a_parked_host_ends_the_run_at_once(seed):
    class Endless(Spider):
        async def start(self):
            for number in range(100):
                await trio.sleep(5)
                yield f"{HOME}{number}"

    async def crawl_to_the_end():
        options = CrawlOptions(http=Http(transport=Web({HOME + "*": GO_AWAY}).transport))
        async with open_with(Endless(), options, Internals(seeds_ahead=5)) as crawl:
            return await crawl.wait()

    report = run_seeded(crawl_to_the_end, seed)
    assert (report.stop_reason, report.seconds) == ("parked", 25)
