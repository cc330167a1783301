"""`open_crawl` and `run`."""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, Unpack, overload

import trio

from .._api.items import Change, Record
from .._api.options import CrawlKeywords, CrawlOptions, ItemlessKeywords, StrPath
from .._api.report import Report, StopReason
from .._api.spider import ItemT, Spider
from .._api.spider_options import with_spider_options
from .._fetch.host import Host
from .._fetch.stats import Stats
from .._foreign import explaining_asyncio, require_trio, warn_if_blocking_asyncio
from .._model import Request
from .._page import Page
from .._stores.protocol import Store
from .._tasks import lone_exception
from .admit.outsiders import Outsiders
from .assembly import Assembly
from .commit.cursors import ItemCursor
from .engine import GRACE, Engine
from .internals import Internals
from .seeds import Seeds, Target

if TYPE_CHECKING:
    from .commit.hands import TrioHands

_GRACE_WHEN_CANCELLED = 5.0


class Crawl(Generic[ItemT]):
    """A running crawl, as `open_crawl` gives it.

    Iterate over it for its items, or call `wait` if the stores are all that you need. The crawl slows to
    its reader's pace, and pauses if it has neither. With a `state`, an item counts as read once the task
    that took it asks for the next, so a resumed crawl may repeat the last one. Several tasks may share the
    items, and a resumed crawl then starts at the first that any of them left unfinished.

    That of a `Spider[Book]` is a `Crawl[Book]`, and that of URLs a `Crawl[Record]`.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._cursor = engine.items
        self._items: deque[ItemT] = deque()
        self._reading = trio.Lock()
        self._given = 0  # since the cursor was last told
        self._hands: TrioHands | None = None
        if self._cursor.keeps_its_place:
            from .commit import hands

            self._hands = hands.TrioHands()

    @property
    def report(self) -> Report:
        """The totals so far, or the final ones once the crawl has ended, even after its block."""
        return self._engine.report()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> ItemT:
        self._acknowledge()
        if self._items:
            await trio.lowlevel.checkpoint()
        if not self._items:  # another reader may just have taken the last
            async with self._reading:
                if not self._items:
                    self._items.extend(await self._cursor.read())
                if not self._items:
                    raise StopAsyncIteration
        self._given += 1
        if self._hands is not None:
            self._hands.take(trio.lowlevel.current_task())
        return self._items.popleft()

    async def wait(self) -> Report:
        """Run to the end without taking the items, and return the final report."""
        self._acknowledge(is_last=True)
        self._cursor.detach()
        await self._engine.wait()
        return self.report

    async def add(self, url: str | Request) -> bool:
        """Queue `url`, and say whether it was new. With a `state`, it is stored when this returns.

        Its site joins the scope. As it may come from a stranger, it gets neither the seeds' credentials nor
        their exemption from the guard against private addresses. Use `keep_open` so that the crawl waits.

        Raises:
            ValueError: If it is no http or https URL.
            trio.ClosedResourceError: If the crawl has ended.
        """
        await trio.lowlevel.checkpoint_if_cancelled()
        if (is_new := await self._engine.add(url)) is None:
            raise trio.ClosedResourceError("the crawl has ended")
        return is_new

    def close_input(self) -> None:
        """With `keep_open`: nothing more will be added, so end when the work is done."""
        self._engine.close_input()

    def stop(self) -> None:
        """End gently: open exchanges and their callbacks finish, and no new one starts."""
        self._engine.stop()

    def _acknowledge(self, *, is_last: bool = False) -> None:
        if self._hands is not None:
            unsure = self._hands.put_down(trio.lowlevel.current_task(), is_last)
            if self._hands.taken:  # or else the cursor may have another reader: see `cursor_of`
                self._cursor.advance(self._given, unsure)
        elif self._given:
            self._cursor.advance(self._given)
        self._given = 0


@overload
def open_crawl(
    target: Spider[ItemT],
    *,
    refresh: Literal[True],
    extract: Callable[[Page], Any] | None = ...,
    stores: Sequence[StrPath | Store[Change[ItemT]]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> AbstractAsyncContextManager[Crawl[Change[ItemT]]]: ...
@overload
def open_crawl(
    target: Seeds,
    *,
    refresh: Literal[True],
    extract: None = ...,
    stores: Sequence[StrPath | Store[Change[Record]]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> AbstractAsyncContextManager[Crawl[Change[Record]]]: ...
@overload
def open_crawl(
    target: Spider[ItemT],
    *,
    refresh: bool = ...,
    extract: Callable[[Page], Any] | None = ...,
    stores: Sequence[StrPath | Store[ItemT]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> AbstractAsyncContextManager[Crawl[ItemT]]: ...
@overload
def open_crawl(
    target: Seeds,
    *,
    extract: None = ...,
    stores: Sequence[StrPath | Store[Record]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> AbstractAsyncContextManager[Crawl[Record]]: ...
@overload
def open_crawl(
    target: Seeds, **options: Unpack[CrawlKeywords]
) -> AbstractAsyncContextManager[Crawl[Any]]: ...
def open_crawl(target: Target, **options: Unpack[CrawlKeywords]) -> AbstractAsyncContextManager[Crawl]:
    """Start a crawl, and give it to an `async with` block.

        async with open_crawl("https://docs.example/", budget=Budget(pages=100)) as crawl:
            async for record in crawl:
                print(record["url"], record["title"])

    Leaving the block, by any way, stops the crawl and flushes it. It takes the options of `open_client`,
    for how pages are fetched, and these:

    Args:
        target: A URL, an iterable of URLs or `Request`s, or a `Spider`. Without a spider, every link in
            scope is followed, and each page yields a `Record`. A spider's `crawl_options` stand in for
            the options that are not given here.
        scope: Which URLs are followed. The default is the spider's, or else the seeds' own sites.
        budget: When to stop early. The default is never. See `Budget`.
        extract: Without a spider: a function, plain or async, of each 2xx HTML `Page`. What it returns,
            unless that is None, is the item in place of the record.
        stores: Where items are written: paths that end in .jsonl, .csv or .db, or `Store`s of your own.
            A path that ends in / is a folder, which gets a Markdown file for each distinct page.
        keep_open: Wait for `Crawl.add` when the work runs out, until `Crawl.close_input` is called.
        sitemaps: Also crawl what the seeds' sitemaps list.
        requisites: Also fetch what each page needs in order to show, even from outside the scope.
        state: A folder, or a redis:// URL, that keeps the crawl. The same call then resumes it, or on
            Redis joins it. The default keeps it in memory.
        retry_failed: With a `state`, queue its failed pages again.
        refresh: With a folder as the `state`, crawl again if the last round is over, asking conditionally.
            The stores and `async for` then get a `Change` for each item that is new, changed or gone.
        downloads: A folder in which a crawl of URLs saves each 2xx body that is not HTML. Its records gain
            `file`. A spider uses `Page.download` instead.
        trust_lastmod: With `refresh`, leave a page unasked while its sitemap's `lastmod` has not moved.
            It turns on `sitemaps`.
        lease: On Redis, the seconds for which a silent worker keeps its hosts. The default is 30.
        report_path: A file that gets the `Report` as JSON, every 30 seconds and at the end.
        warc: A file that ends in .warc.gz. Every exchange is added to it in WARC 1.1, without credentials
            or cookies.

    Raises:
        TypeError, ValueError: For a seed or an option that cannot be used, before any request or write.
        CrawlError: If the run as a whole fails, as when a state or an output cannot be written.
    """
    return open_with(target, CrawlOptions(**with_spider_options(target, options)), Internals())


@asynccontextmanager
async def open_with(target: Target, options: CrawlOptions, internals: Internals) -> AsyncIterator[Crawl]:
    require_trio("open_crawl")
    assembly = Assembly(target, options.fitted(), internals)
    with explaining_asyncio(), lone_exception():
        async with assembly.open_engine() as engine, trio.open_nursery() as nursery:
            crawl = Crawl(engine)
            nursery.start_soon(engine.run, name="trio_crawl engine")
            try:
                yield crawl
            except BaseException as error:
                reason: StopReason = "error" if isinstance(error, Exception) else "interrupted"
                engine.leave(reason, GRACE if reason == "error" else _GRACE_WHEN_CANCELLED)
                raise
            crawl._acknowledge(is_last=True)
            engine.leave("stopped", GRACE)


def outsiders_of(crawl: Crawl) -> Outsiders | None:
    """The hosts that this run's links led to out of scope, if it was asked to count them."""
    return crawl._engine.outsiders()


def stats_of(crawl: Crawl) -> Stats:
    """The counters of all runs, with those that a report leaves out."""
    return crawl._engine.stats()


def busy_hosts_of(crawl: Crawl) -> list[Host]:
    """The hosts that this process has work for."""
    return crawl._engine.busy_hosts()


def cursor_of(crawl: Crawl) -> ItemCursor:
    """For a reader that takes items in batches, in place of `async for`."""
    return crawl._cursor


def final_report(crawl: Crawl) -> Report | None:
    """None while it runs. Any thread may ask."""
    return crawl._engine.final_report


def progress_of(crawl: Crawl) -> Report:
    """A report without its hosts, which is cheap however many there are."""
    return crawl._engine.report(with_hosts=False)


@overload
def run(
    target: Spider[ItemT],
    *,
    refresh: Literal[True],
    clock: trio.abc.Clock | None = ...,
    extract: Callable[[Page], Any] | None = ...,
    stores: Sequence[StrPath | Store[Change[ItemT]]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> Report: ...
@overload
def run(
    target: Spider[ItemT],
    *,
    refresh: bool = ...,
    clock: trio.abc.Clock | None = ...,
    extract: Callable[[Page], Any] | None = ...,
    stores: Sequence[StrPath | Store[ItemT]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> Report: ...
@overload
def run(target: Seeds, *, clock: trio.abc.Clock | None = ..., **options: Unpack[CrawlKeywords]) -> Report: ...
def run(target: Target, *, clock: trio.abc.Clock | None = None, **options: Unpack[CrawlKeywords]) -> Report:
    """Run a crawl to its end and return its report, from a program or a thread that has no event loop.

        report = run("https://docs.example/", stores=["pages.jsonl"])

    It takes the `target` and the options of `open_crawl`, and raises what that does. Items go to the
    `stores` only. `clock` is the Trio clock to run on, such as a `MockClock` in a test.
    """

    async def crawl_to_the_end() -> Report:
        async with open_crawl(target, **options) as crawl:
            return await crawl.wait()

    warn_if_blocking_asyncio()
    return trio.run(crawl_to_the_end, clock=clock)
