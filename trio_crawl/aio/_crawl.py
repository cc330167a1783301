"""A crawl, for asyncio."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Generic, Literal, Self, TypeAlias, TypeVar, Unpack, overload

import trio

from .._api.items import Change, Record
from .._api.options import CrawlKeywords, ItemlessKeywords, StrPath
from .._api.report import Report
from .._api.spider import ItemT, Spider
from .._engine import crawl as on_trio
from .._engine.commit.hands import Fate, Hands
from .._engine.seeds import Seeds, Target
from .._model import Request
from .._page import Page
from .._stores.protocol import Store
from .._tasks import log
from ._portal import Block, Closed, Portal

_R = TypeVar("_R")
_Task: TypeAlias = asyncio.Task[Any] | None

_REPORT_WAIT = 0.02  # how long a busy Trio thread may keep `report` waiting


class _Hands(Hands[_Task]):
    def _fate(self, task: _Task, is_last: bool) -> Fate:
        if task is None or not task.done():
            return "in hand"
        if task.cancelled():
            return "dropped"
        if (error := task.exception()) is None:
            return "dealt with"
        # Now that we have looked at its error, asyncio would no longer report it.
        log.warning("a task failed with an item in hand, so a resumed crawl starts there", exc_info=error)
        return "dropped"


def _current_task() -> _Task:
    with suppress(RuntimeError):  # a call from a thread that has no loop
        return asyncio.current_task()
    return None


class Crawl(Generic[ItemT]):
    """A `trio_crawl.Crawl` for asyncio, as `open_crawl` gives it.

    Iterate over it for its items, or call `wait` if the stores are all that you need. The crawl slows to
    its reader's pace. With a `state`, an item counts as read once the task that took it asks for the next,
    or returns. A wait for an item may be cancelled, as `asyncio.wait_for` does, and loses none.
    """

    def __init__(self, crawl: on_trio.Crawl[ItemT], portal: Portal) -> None:
        self._crawl = crawl
        self._portal = portal
        # Items cross in batches, since a trip between threads costs far more than an item.
        self._items: deque[ItemT] = deque()
        self._reading = trio.Lock()
        self._given = 0  # written on asyncio, as are the next two
        self._place = (0, 0)  # items had and unsure, in one value so that Trio reads both at once
        self._hands = _Hands() if on_trio.cursor_of(crawl).keeps_its_place else None
        self._advanced = 0  # written on Trio
        self._is_advance_posted = False
        self._report = crawl.report
        self._reported = threading.Event()  # clear while Trio owes us a report
        self._reported.set()

    @property
    def report(self) -> Report:
        """The totals so far, or the final ones once the crawl has ended, even after its block.

        While a callback blocks the Trio thread, they are those of the last batch of items or the last look.
        """
        if self._portal.is_current():
            return self._crawl.report
        if self._reported.is_set():
            self._reported.clear()
            if self._portal.post(self._renew_report):
                self._reported.wait(_REPORT_WAIT)
            else:
                self._renew_report()
        return on_trio.final_report(self._crawl) or self._report

    def __aiter__(self) -> Self:
        return self

    def __anext__(self) -> Coroutine[Any, Any, ItemT]:
        # The caller gets the item, though `asyncio.wait_for` may wait for it in another task.
        return self._next(None if self._hands is None else _current_task())

    async def _next(self, task: _Task) -> ItemT:
        self._acknowledge(task)
        await asyncio.sleep(0)
        self._portal.check()
        while not self._items:
            with suppress(Closed):
                if await self._call(self._refill):
                    continue
            raise StopAsyncIteration
        # Nothing is awaited from here on, so a cancellation cannot take the item with it.
        self._given += 1
        if self._hands is not None:
            self._hands.take(task)
        return self._items.popleft()

    async def wait(self) -> Report:
        """Run to the end without taking the items, and return the final report."""
        self._acknowledge_last()
        try:
            return await self._call(self._crawl.wait)
        except Closed:
            return self.report

    async def add(self, url: str | Request) -> bool:
        """Queue `url`, and say whether it was new, as `trio_crawl.Crawl.add` does.

        Raises:
            ValueError: If it is no http or https URL.
            trio.ClosedResourceError: If the crawl has ended.
        """
        try:
            return await self._call(partial(self._crawl.add, url))
        except Closed:
            raise trio.ClosedResourceError("the crawl has ended") from None

    def close_input(self) -> None:
        """With `keep_open`: nothing more will be added, so end when the work is done."""
        self._tell(self._crawl.close_input)

    def stop(self) -> None:
        """End gently: open exchanges and their callbacks finish, and no new one starts."""
        self._tell(self._crawl.stop)

    def _tell(self, function: Callable[[], None]) -> None:
        if self._portal.is_current():
            function()
        else:
            self._portal.post(function)

    async def _call(self, function: Callable[[], Awaitable[_R]]) -> _R:
        async def call_and_count() -> _R:
            result = await function()
            self._report = replace(on_trio.progress_of(self._crawl), hosts=self._report.hosts)
            return result

        return await self._portal.call(call_and_count)

    def _acknowledge_last(self) -> None:
        self._acknowledge(_current_task(), is_last=True)

    def _acknowledge(self, task: _Task, *, is_last: bool = False) -> None:
        place = self._given, 0 if self._hands is None else self._hands.put_down(task, is_last)
        if place != self._place:
            self._place = place
            if not self._is_advance_posted:
                self._is_advance_posted = True
                self._portal.post(self._advance)

    # On the Trio thread

    def _advance(self) -> None:
        self._is_advance_posted = False  # before the count is read, so that none is missed
        had, unsure = self._place
        on_trio.cursor_of(self._crawl).advance(had - self._advanced, unsure)
        self._advanced = had

    async def _refill(self) -> bool:
        """Whether there may be more items."""
        async with self._reading:
            if self._items:
                return True
            self._items.extend(batch := await on_trio.cursor_of(self._crawl).read())
            return bool(batch)

    def _renew_report(self) -> None:
        self._report = self._crawl.report
        self._reported.set()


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
    """Start a crawl from an asyncio program or a notebook, and give it to an `async with` block.

        async with aio.open_crawl("https://docs.example/", budget=Budget(pages=100)) as crawl:
            async for record in crawl:
                print(record["url"], record["title"])

    It takes the `target` and the options of `trio_crawl.open_crawl`, and raises what that does. Leaving the
    block, by any way, stops the crawl and flushes it, however often the task is cancelled meanwhile.

    The spider, `extract`, middleware, stores and `on_event` run on Trio, in another thread, and cannot await
    asyncio. Yield an item, and await what you need in the `async for`.
    """
    return Block(on_trio.open_crawl(target, **options), Crawl, Crawl._acknowledge_last)
