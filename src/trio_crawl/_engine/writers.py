"""Stores, opened and fed from their outlets."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import trio

from .._model import CrawlError
from .._stores.paths import store_for
from .._stores.protocol import ReaderGone, Store, TextStore
from .options import StrPath
from .outlets import Outlet

# Each write of a built-in store costs a thread's wake-up, so a busy crawl lets a batch gather.
_LINGER = 0.02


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


async def feed(store: Store, outlet: Outlet, counts: defaultdict[str, float]) -> None:
    try:
        while items := await outlet.read():
            began = trio.current_time()
            with naming_failures(store):
                await store.write(items)
            counts["store_writing"] += trio.current_time() - began
            outlet.advance(len(items))
            if isinstance(store, TextStore):
                await outlet.linger(_LINGER)
    except ReaderGone:
        outlet.detach()
    except Exception:
        outlet.detach()
        raise
