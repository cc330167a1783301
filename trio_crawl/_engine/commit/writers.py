"""Stores, opened and fed with committed items."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack, contextmanager

import trio

from ..._api.options import StrPath
from ..._fetch.stats import Stats
from ..._frontier.protocol import Frontier, SharedFrontier
from ..._model import CrawlError, ItemLog
from ..._part import part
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


@part
class StoreWriter:
    """Owns one store and its cursor. The cursor moves only past items that the store has taken."""

    _store: Store
    _cursor: ItemCursor
    _stats: Stats

    @property
    def behind(self) -> int:
        return self._cursor.behind

    @property
    def was_left_behind(self) -> bool:
        return self._cursor.was_left_behind

    def close(self) -> None:
        """No more items will come, so `run` ends once it has written the rest."""
        self._cursor.close()

    async def run(self) -> None:
        store, cursor = self._store, self._cursor
        try:
            while items := await cursor.read():
                began = trio.current_time()
                with naming_failures(store):
                    await store.write(items)
                self._stats.store_writing += trio.current_time() - began
                cursor.advance(len(items))
                if isinstance(store, TextStore):
                    await cursor.linger(_LINGER)
        except ReaderGone:
            cursor.detach()
        except Exception:
            cursor.detach()
            raise


async def open_writers(
    stores: list[Store], frontier: Frontier, committer: Committer, stats: Stats, stack: AsyncExitStack
) -> list[StoreWriter]:
    """S7: find each store's place in the log of items, so that it gets each item once."""
    await claim_all(stores, stack)
    writers, recovered, kinds = [], frontier.recovered, Counter[str]()
    for store in stores:
        kinds[kind := type(store).__name__] += 1
        name, held = f"{kind} {kinds[kind]}", None  # a state stores the name
        if isinstance(store, TextStore):
            name = store.name
            with naming_failures(store):
                held = await store.open(
                    ItemLog(recovered.items, frontier.items) if recovered.states else None
                )
        elif frontier.durable and hasattr(store, "count"):
            held = _ours(await store.count(), name, frontier, committer)
        as_text = isinstance(store, TextStore)
        if held is None:
            cursor = committer.cursor_named(name, as_text=as_text)
        else:
            cursor = committer.cursor_at(held, as_text=as_text)
        writers.append(StoreWriter(store, cursor, stats))
    return writers


def _ours(count: int, name: str, frontier: Frontier, committer: Committer) -> int:
    """How many of a store's items are this crawl's. What it held when the state was new is not."""
    key, recovered = f"{name} held before", frontier.recovered
    is_new = (
        isinstance(frontier, SharedFrontier) or not recovered.states
    )  # another process may just have been first
    before = recovered.cursors.get(key, count if is_new else 0)
    if count - before > recovered.items:
        raise CrawlError(
            f"the store {name} holds {count - before:,} items, but the state has only "
            f"{recovered.items:,}; they are not of the same crawl"
        )
    before = min(before, count)  # if it was emptied, it gets everything again
    committer.save_number(key, before)
    return count - before
