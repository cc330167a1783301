"""From the `state` option to a frontier. Each kind is imported only when it is used."""

from __future__ import annotations

import os
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from .._model import ItemLog
from .memory import MemoryFrontier
from .protocol import Frontier, Terms


def check_state(state: str | os.PathLike[str]) -> None:
    """Name a value that can be no state, before anything is opened."""
    if not isinstance(state, str | os.PathLike) or not os.fspath(state):
        raise ValueError(f"state must be the path of a folder, not {state!r}")
    if "://" in os.fspath(state):
        raise ValueError(f"state: {os.fspath(state).partition('://')[0]}:// is not a kind of state")


def open_frontier(
    state: str | os.PathLike[str] | None, terms: Terms
) -> AbstractAsyncContextManager[Frontier]:
    if state is None:
        return nullcontext(MemoryFrontier(terms))
    from .sqlite import open_sqlite

    return open_sqlite(Path(state), terms)


def open_items(state: str | os.PathLike[str]) -> AbstractAsyncContextManager[ItemLog]:
    """The items that a state holds now, also while its crawl runs."""
    check_state(state)
    from .sqlite import open_sqlite_items

    return open_sqlite_items(Path(state))
