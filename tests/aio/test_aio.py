"""`trio_crawl.aio`, used from asyncio against loopback servers."""

import asyncio
import functools
import inspect
import json
import operator
import threading
import time

import pytest
import trio
from servers import HANG, Server, html

import trio_crawl
from trio_crawl import Budget, CrawlError, Page, Politeness, Request, Spider, aio
from trio_crawl.check import check_links

FAST = {"politeness": Politeness(delay=0, adaptive=False)}


def on_asyncio(test):
    @functools.wraps(test)
    def run(*arguments, **keywords):
        asyncio.run(asyncio.wait_for(test(*arguments, **keywords), 30))
        assert [thread for thread in threading.enumerate() if thread.name == "trio_crawl.aio"] == []

    return run


@pytest.fixture
def site():
    """An endless chain of pages."""

    def page(seen):
        number = int(seen.target[1:] or 0)
        return html(f"<title>{number}</title><a href=/{number + 1}>next</a>")

    with Server({"/robots.txt": html("", 404), "/hang": HANG}, default=page) as server:
        yield server


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.005)


class Numbers(Spider):
    """Ten items on each of three pages."""

    def __init__(self, site):
        self.start_urls = [site.url()]

    async def parse(self, page):
        for digit in range(10):
            yield {"n": int(page.title) * 10 + digit}
        if int(page.title) < 2:
            yield page.follow(page.links()[0])


class SlowStore:
    def __init__(self):
        self.items, self.is_writing = [], False

    async def write(self, items):
        self.is_writing = True
        await trio.sleep(0.15)
        self.items += items


@pytest.mark.parametrize("name", ["Crawl", "Client"])
def test_it_has_every_method_of_the_trio_class(name):
    def methods(kind):
        return {
            label: inspect.isfunction(member)
            and (inspect.iscoroutinefunction(member), list(inspect.signature(member).parameters))
            for label, member in vars(kind).items()
            if not label.startswith("_")
        }

    assert methods(getattr(aio, name)) == methods(getattr(trio_crawl, name))


@on_asyncio
async def test_several_crawls_stream_at_once(site, tmp_path):
    async def read(number):
        async with aio.open_crawl(Numbers(site), state=tmp_path / str(number), **FAST) as crawl:
            return [item["n"] async for item in crawl], crawl.report.stop_reason

    assert await asyncio.gather(*map(read, range(4))) == [(list(range(30)), "finished")] * 4


@on_asyncio
async def test_several_readers_share_the_items(site):
    async def read(crawl):
        return [item["n"] async for item in crawl]

    async with aio.open_crawl(Numbers(site), **FAST) as crawl:
        shares = await asyncio.gather(read(crawl), read(crawl), read(crawl))
    assert sorted(n for share in shares for n in share) == list(range(30))


@pytest.mark.parametrize("option", ["state", "stores"])
@on_asyncio
async def test_two_crawls_cannot_write_the_same_file(site, tmp_path, option):
    options = {"state": tmp_path / "state"} if option == "state" else {"stores": [tmp_path / "out.jsonl"]}
    async with aio.open_crawl(site.url(), **options):
        with pytest.raises(CrawlError):
            async with aio.open_crawl(site.url(), **options):
                pass


@on_asyncio
async def test_the_crawl_waits_for_its_reader(site):
    class Many(Spider):
        start_urls = [site.url()]

        def parse(self, page):
            return [*({"n": n} for n in range(500)), page.follow(page.links()[0])]

    async with aio.open_crawl(Many(), **FAST) as crawl:
        await anext(crawl)
        await asyncio.sleep(0.4)
        stalled = len(site.log)
        assert stalled < 10
        async for _ in crawl:
            if len(site.log) > stalled + 3:
                break


@pytest.mark.parametrize(
    ("ending", "first_again", "reason"),
    [(None, 4, "stopped"), (KeyError, 3, "error"), (asyncio.CancelledError, 3, "interrupted")],
)
@on_asyncio
async def test_an_item_counts_as_read_once_the_next_is_asked_for(site, tmp_path, ending, first_again, reason):
    options = {"state": tmp_path / "state", **FAST}
    raised = None
    try:
        async with aio.open_crawl(Numbers(site), keep_open=True, **options) as crawl:
            assert [(await anext(crawl))["n"] for _ in range(4)] == [0, 1, 2, 3]
            if ending:
                raise ending
    except BaseException as error:
        raised = type(error)
    assert (raised, crawl.report.stop_reason) == (ending, reason)
    async with aio.open_crawl(Numbers(site), **options) as crawl:
        assert [item["n"] async for item in crawl] == list(range(first_again, 30))


@on_asyncio
async def test_a_cancelled_wait_loses_no_item(site):
    found, cancelled = [], 0
    async with aio.open_crawl(Numbers(site), politeness=Politeness(delay=0.03)) as crawl:
        for turn in range(10**6):
            task = asyncio.ensure_future(anext(crawl, None))
            for _ in range(turn % 5):
                await asyncio.sleep(0.001 * (turn % 2))
            task.cancel()
            await asyncio.wait([task])
            if task.cancelled():
                cancelled += 1
            elif task.result() is None:
                break
            else:
                found.append(task.result()["n"])
    assert cancelled
    assert found == list(range(30))


@on_asyncio
async def test_it_flushes_however_often_it_is_cancelled(site, tmp_path):
    store, report = SlowStore(), tmp_path / "report.json"

    async def run():
        async with aio.open_crawl(site.url(), stores=[store], report_path=report, **FAST) as crawl:
            await crawl.wait()

    task = asyncio.create_task(run())
    await until(lambda: store.is_writing)
    while task.cancel():  # noqa: ASYNC110
        await asyncio.sleep(0.005)
    final = json.loads(report.read_text())
    assert task.cancelled()
    assert (final["stop_reason"], final["items"]) == ("interrupted", len(store.items))
    assert store.items


@on_asyncio
async def test_it_can_be_cancelled_at_any_point_of_opening(site, tmp_path):
    async def run():
        async with aio.open_crawl(Numbers(site), keep_open=True, **options) as crawl:
            await crawl.wait()

    options = {"state": tmp_path / "state", "stores": [tmp_path / "out.jsonl"], **FAST}
    for delay in (0, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.016):
        task = asyncio.create_task(run())
        await asyncio.sleep(delay)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
    async with aio.open_crawl(Numbers(site), **options) as crawl:
        await crawl.wait()
    assert [json.loads(line)["n"] for line in options["stores"][0].read_text().splitlines()] == [*range(30)]


@on_asyncio
async def test_add_close_input_wait_and_report(site):
    async with aio.open_crawl([], keep_open=True, fetcher=_empty_page, **FAST) as crawl:
        assert [await crawl.add(site.url()), await crawl.add(Request(site.url()))] == [True, False]
        with pytest.raises(ValueError, match="ftp"):
            await crawl.add("ftp://a.example/")
        await until(lambda: crawl.report.pages == 1 and crawl.report.hosts)
        assert crawl.report.stop_reason == "running"
        crawl.close_input()
        report = await crawl.wait()
    assert (report.stop_reason, report.pages) == ("finished", 1)
    assert crawl.report == await crawl.wait() == report
    assert [item async for item in crawl] == []
    crawl.stop()
    with pytest.raises(trio.ClosedResourceError):
        await crawl.add(site.url("/1"))


async def _empty_page(request):
    return trio_crawl.Response(200)


@on_asyncio
async def test_stop_ends_the_stream(site):
    async with aio.open_crawl(site.url(), **FAST) as crawl:
        async for _ in crawl:
            crawl.stop()
    assert crawl.report.stop_reason == "stopped"


@on_asyncio
async def test_a_callback_can_use_its_crawl(site):
    async def extract(page):
        await trio.to_thread.run_sync(is_open.wait)
        is_new = await crawl.add(site.url("/50"))
        crawl.stop()
        return is_new, crawl.report.stop_reason

    is_open = threading.Event()
    async with aio.open_crawl(site.url(), extract=extract, **FAST) as crawl:
        is_open.set()
        assert [item async for item in crawl] == [(True, "running")]


@on_asyncio
async def test_a_callback_that_blocks_does_not_block_asyncio(site):
    began, released = threading.Event(), threading.Event()

    def extract(page):
        began.set()
        return released.wait(10)

    async with aio.open_crawl(site.url(), extract=extract, **FAST) as crawl:
        await until(began.is_set)
        assert crawl.report.stop_reason == "running"
        crawl.stop()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(crawl), 0.01)
        released.set()
        assert await anext(crawl) is True


class BrokenStore:
    async def write(self, items):
        raise OSError("full")


@pytest.mark.parametrize("use", [aio.Crawl.wait, lambda crawl: asyncio.sleep(0.3), lambda crawl: _all(crawl)])
@on_asyncio
async def test_an_error_comes_out_bare(site, use):
    with pytest.raises(OSError, match="full"):
        async with aio.open_crawl(site.url(), stores=[BrokenStore()], **FAST) as crawl:
            await use(crawl)
    assert crawl.report.stop_reason == "error"


async def _all(crawl):
    return [item async for item in crawl]


@on_asyncio
async def test_two_errors_both_come_out(site):
    async def fail_too():
        async with aio.open_crawl(site.url(), stores=[Late()], **FAST) as crawl:
            await anext(crawl)
            raise KeyError

    class Late:
        async def write(self, items):
            await trio.sleep(0.3)
            raise OSError("full")

    with pytest.raises(ExceptionGroup) as caught:
        await fail_too()
    assert [type(error) for error in caught.value.exceptions] == [KeyError, OSError]


@on_asyncio
async def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="concurrency"):
        aio.open_crawl([], concurrency=0)
    with pytest.raises(ValueError, match="ftp"):
        async with aio.open_crawl("ftp://a.example/"):
            pass


@on_asyncio
async def test_the_client(site):
    options = {"http": trio_crawl.Http(allow_private=True), **FAST}
    async with aio.open_client(**options) as client:
        pages = await asyncio.gather(*(client.get(site.url(f"/{n}"), headers={"X": "y"}) for n in range(8)))
        assert [page.title for page in pages] == list("01234567")
        assert site.log[-1].headers["x"] == "y"
        await client.request(Request(site.url("/9"), method="POST"))
        assert site.log[-1].method == "POST"
        assert await pages[3].analyze(operator.attrgetter("title")) == "3"
        with pytest.raises(ValueError, match="ftp"):
            await client.get("ftp://a.example/")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(client.get(site.url("/hang")), 0.1)
        assert (await client.get(site.url("/1"))).status == 200  # the host's turn was given back
        left_behind = asyncio.create_task(client.get(site.url("/hang")))
        await asyncio.sleep(0.02)
    for late in (left_behind, client.get(site.url()), pages[0].analyze(repr)):
        with pytest.raises(trio.ClosedResourceError, match="client is closed"):
            await late


@on_asyncio
async def test_analyze_says_which_pages_it_works_on():
    with pytest.raises(RuntimeError, match=r"aio\.open_client"):
        await Page("https://a.example/", b"").analyze(repr)


async def _timeout(loop):
    async with asyncio.timeout(1):  # noqa: ASYNC100 (entering it is the mistake)
        pass


async def _wrapped(loop):
    try:
        await asyncio.sleep(1)
    except RuntimeError as error:
        raise ConnectionError("the driver failed") from error


MISUSES = {
    "sleep": lambda loop: asyncio.sleep(1),
    "sleep(0)": lambda loop: asyncio.sleep(0),
    "future": lambda loop: loop.create_future(),
    "new future": lambda loop: asyncio.Future(),
    "queue": lambda loop: asyncio.Queue().get(),
    "event": lambda loop: asyncio.Event().wait(),
    "to_thread": lambda loop: asyncio.to_thread(time.time),
    "timeout": _timeout,
    "wrapped": _wrapped,
}


@pytest.mark.parametrize("misuse", MISUSES)
@on_asyncio
async def test_asyncio_in_a_callback_fails_its_page_with_advice(site, misuse):
    loop, failures = asyncio.get_running_loop(), []

    class Mixed(Spider):
        start_urls = [site.url()]

        async def parse(self, page):
            await MISUSES[misuse](loop)

        def failed(self, failure):
            failures.append(failure.message)

    async with aio.open_crawl(Mixed(), **FAST) as crawl:
        assert (await crawl.wait()).errors == {"callback": 1}
    assert "run on Trio" in failures[0]
    assert "trio.sleep" in failures[0]


def _sleepy(inner):
    return lambda request: asyncio.sleep(1)


@pytest.mark.parametrize("option", [{"extract": lambda page: asyncio.sleep(1)}, {"middleware": [_sleepy]}])
@on_asyncio
async def test_asyncio_in_extract_or_middleware_is_logged_with_advice(site, option, caplog):
    async with aio.open_crawl(site.url(), budget=Budget(pages=1), **option, **FAST) as crawl:
        assert (await crawl.wait()).errors == {"callback": 1}
    assert "run on Trio" in caplog.text


@pytest.mark.parametrize("place", ["setup", "start", "write", "count", "client"])
@on_asyncio
async def test_asyncio_elsewhere_raises_with_advice(site, tmp_path, place):
    async def visit(here):
        if here == place:
            await asyncio.sleep(1)

    class Mixed(Spider):
        async def setup(self, client):
            await visit("setup")

        async def start(self):
            await visit("start")
            yield site.url()

        def parse(self, page):
            return {"title": page.title}

    class Store:
        async def write(self, items):
            await visit("write")

        async def count(self):
            await visit("count")
            return 0

    async def use():
        async with aio.open_crawl(Mixed(), stores=[Store()], state=tmp_path / "state", **FAST) as crawl:
            await crawl.wait()
        async with aio.open_client(middleware=[_sleepy]) as client:
            await client.get(site.url())

    with pytest.raises(RuntimeError, match="run on Trio") as caught:
        await use()
    assert str(caught.value).count("run on Trio") == 1


@on_asyncio
async def test_the_trio_calls_point_to_aio(caplog):
    with pytest.raises(RuntimeError, match=r"use trio_crawl\.aio\.open_crawl"):
        async with trio_crawl.open_crawl([]):
            pass
    with pytest.raises(RuntimeError, match=r"use trio_crawl\.aio\.open_client"):
        async with trio_crawl.open_client():
            pass
    assert trio_crawl.run([]).stop_reason == "finished"
    assert "blocks this thread's asyncio loop" in caplog.text


@on_asyncio
async def test_the_link_checker_points_to_a_thread(tmp_path):
    (tmp_path / "index.html").write_text("<a href=gone.html>x</a>")
    with pytest.raises(RuntimeError, match=r"asyncio\.to_thread\(trio\.run, lambda: check_links\("):
        await check_links(tmp_path)
    assert len((await asyncio.to_thread(trio.run, lambda: check_links(tmp_path))).broken) == 1


async def test_aio_on_trio_points_back():
    with pytest.raises(RuntimeError, match=r"use trio_crawl\.open_crawl"):
        async with aio.open_crawl([]):
            pass
