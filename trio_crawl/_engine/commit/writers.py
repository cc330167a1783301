"""Stores, opened and fed from their outlets."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AsyncExitStack, contextmanager

import trio

from ..._api.options import StrPath
from ..._frontier.protocol import SharedFrontier
from ..._model import CrawlError, ItemLog
from ..._stores.paths import store_for
from ..._stores.protocol import ReaderGone, Store, TextStore
from .committer import Committer
from .cursors import ItemCursor

# Each write of a built-in store costs a thread's wake-up, so a busy crawl lets a batch gather.
_LINGER = 0.1


def resolve_stores(stores: Iterable[StrPath | Store]) -> list[Store]:
    return [store_for(store) if isinstance(store, str | os.PathLike) else store for store in stores]


@contextmanager
def naming_failures(store: Store) -> Iterator[None]:
    """A user's own store raises its own exceptions."""
    try:
        yield
    except OSError as error:
        if not isinstance(store, TextStore):
            raise
        raise CrawlError(f"cannot write to {store.name}: {error.strerror or error}") from error


async def claim_all(stores: Iterable[Store], stack: AsyncExitStack) -> None:
    """One output that is refused must not cost the others what they hold."""
    for store in stores:
        if isinstance(store, TextStore):
            with naming_failures(store):
                await store.claim()
            stack.callback(store.close)


class Writers:
    """Finds each reader's place in the log of items."""

    def __init__(self, committer: Committer, limit: int, on_room: Callable[[], None]) -> None:
        self._committer = committer
        self._recovered = committer.frontier.recovered
        self._is_shared = isinstance(committer.frontier, SharedFrontier)
        self._limit = limit
        self._on_room = on_room
        self._kinds: Counter[str] = Counter()

    def for_iteration(self) -> ItemCursor:
        return self._remembered("async for", as_text=False)

    async def for_store(self, store: Store) -> ItemCursor:
        frontier, kind = self._committer.frontier, type(store).__name__
        self._kinds[kind] += 1
        name = f"{kind} {self._kinds[kind]}"
        if isinstance(store, TextStore):
            log = ItemLog(self._recovered.items, frontier.items) if self._recovered.states else None
            with naming_failures(store):
                held = await store.open(log)
            return (
                self._remembered(store.name, as_text=True) if held is None else self._at(held, as_text=True)
            )
        if frontier.durable and hasattr(store, "count"):
            return self._at(self._ours(await store.count(), name), as_text=False)
        return self._remembered(name, as_text=False)

    def _ours(self, count: int, name: str) -> int:
        """What a store held when the state was new is none of this crawl's."""
        key = f"{name} held before"
        is_new = self._is_shared or not self._recovered.states  # another worker may just have been first
        before = self._recovered.cursors.get(key, count if is_new else 0)
        self._committer.batch.cursors[key] = before
        if count - before > self._recovered.items:
            raise CrawlError(
                f"the store {name} holds {count - before:,} items, but the state has only "
                f"{self._recovered.items:,}; they are not of the same crawl"
            )
        if count < before:  # it was emptied, so it gets everything again
            self._committer.batch.cursors[key] = before = count
        return count - before

    def _remembered(self, name: str, *, as_text: bool) -> ItemCursor:
        cursor = self._at(self._recovered.cursors.get(name, 0), as_text=as_text)
        cursor.own_items_only = self._is_shared
        if not self._is_shared:
            self._committer.cursors[name] = cursor
        return cursor

    def _at(self, position: int, *, as_text: bool) -> ItemCursor:
        cursor = ItemCursor(
            self._committer.frontier, position, as_text=as_text, limit=self._limit, on_room=self._on_room
        )
        self._committer.readers.append(cursor)
        return cursor


async def feed(store: Store, cursor: ItemCursor, counts: defaultdict[str, float]) -> None:
    try:
        while items := await cursor.read():
            began = trio.current_time()
            with naming_failures(store):
                await store.write(items)
            counts["store_writing"] += trio.current_time() - began
            cursor.advance(len(items))
            if isinstance(store, TextStore):
                await cursor.linger(_LINGER)
    except ReaderGone:
        cursor.detach()
    except Exception:
        cursor.detach()
        raise
