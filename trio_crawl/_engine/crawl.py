"""`open_crawl` and `run`."""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Self, Unpack

import trio

from .._api.options import CrawlKeywords, CrawlOptions
from .._api.report import Report, StopReason
from .._model import Request
from .._tasks import lone_exception
from .assembly import Assembly
from .engine import GRACE, Engine
from .internals import Internals
from .seeds import Target

_GRACE_WHEN_CANCELLED = 5.0


class Crawl:
    """A running crawl. Iterating gives its items, and the crawl slows to the reader's pace."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._cursor = engine.items
        self._items: deque[Any] = deque()
        self._reading = trio.Lock()
        self._in_hand = 0  # an item counts as dealt with once the next is asked for

    @property
    def report(self) -> Report:
        """A snapshot, at any time."""
        return self._engine.report()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        self._acknowledge()
        async with self._reading:
            if not self._items:
                self._items.extend(await self._cursor.read())
            if not self._items:
                raise StopAsyncIteration
            self._in_hand += 1
            return self._items.popleft()

    async def wait(self) -> Report:
        """Run to the end without taking the items."""
        self._acknowledge()
        self._cursor.detach()
        await self._engine.wait()
        return self.report

    async def add(self, url: str | Request) -> bool:
        """Queue a URL, and say whether it was new. Its site joins the scope."""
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

    def _acknowledge(self) -> None:
        if self._in_hand:
            self._cursor.advance(self._in_hand)
            self._in_hand = 0


def open_crawl(target: Target, **options: Unpack[CrawlKeywords]) -> AbstractAsyncContextManager[Crawl]:
    """Start a crawl from a URL, an iterable of URLs, or a `Spider`.

    Leaving the block, by any way, stops the crawl and flushes it.
    """
    return open_with(target, CrawlOptions(**options), Internals())


@asynccontextmanager
async def open_with(target: Target, options: CrawlOptions, internals: Internals) -> AsyncIterator[Crawl]:
    assembly = Assembly(target, options, internals)
    with lone_exception():
        async with assembly.open_engine() as engine, trio.open_nursery() as nursery:
            crawl = Crawl(engine)
            nursery.start_soon(engine.run, name="trio_crawl engine")
            try:
                yield crawl
            except BaseException as error:
                reason: StopReason = "error" if isinstance(error, Exception) else "interrupted"
                engine.leave(reason, GRACE if reason == "error" else _GRACE_WHEN_CANCELLED)
                raise
            crawl._acknowledge()
            engine.leave("stopped", GRACE)


def mishandled_pages(crawl: Crawl) -> int:
    """How many 2xx pages, in all runs, had a callback that raised."""
    return crawl._engine.mishandled_pages()


def progress_of(crawl: Crawl) -> Report:
    """A report without its hosts, which is cheap however many there are."""
    return crawl._engine.report(with_hosts=False)


def run(target: Target, *, clock: trio.abc.Clock | None = None, **options: Unpack[CrawlKeywords]) -> Report:
    """Run a crawl to its end, from a program or a thread that has no Trio loop."""

    async def crawl_to_the_end() -> Report:
        async with open_crawl(target, **options) as crawl:
            return await crawl.wait()

    return trio.run(crawl_to_the_end, clock=clock)
