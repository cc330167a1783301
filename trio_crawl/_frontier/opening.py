"""From the `state` option to a frontier. Each kind is imported only when it is used."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from .._model import ItemLog
from .memory import MemoryFrontier
from .protocol import Frontier, FrontierConfig, StateReader


def is_shared(state: object) -> bool:
    return isinstance(state, str) and "://" in state


def check_state(state: str | os.PathLike[str], outputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Name a value that can be no state, or an output that would destroy it, before anything is opened."""
    if not isinstance(state, str | os.PathLike) or not os.fspath(state):
        raise ValueError(f"state must be the path of a folder or a redis:// URL, not {state!r}")
    if not is_shared(state):
        from .folder import check_outside

        check_outside(Path(state), outputs)
    else:
        from .redis_address import parse_address

        parse_address(str(state))
        if importlib.util.find_spec("coredis") is None:
            raise ValueError(
                "a state on Redis needs the redis extra: run `pip install '.[redis]'` in trio-crawl's source"
            )


def open_frontier(
    state: str | os.PathLike[str] | None, config: FrontierConfig
) -> AbstractAsyncContextManager[Frontier]:
    if state is None:
        return nullcontext(MemoryFrontier(config))
    if is_shared(state):
        from .redis_link import open_redis

        return open_redis(str(state), config)
    from .sqlite import open_sqlite

    return open_sqlite(Path(state), config)


def open_items(state: str | os.PathLike[str]) -> AbstractAsyncContextManager[ItemLog]:
    """The items that a state holds now, also while its crawl runs."""
    check_state(state)
    if is_shared(state):
        from .redis_link import open_redis_items

        return open_redis_items(str(state))
    from .sqlite import open_sqlite_items

    return open_sqlite_items(Path(state))


def open_reader(state: str | os.PathLike[str]) -> AbstractAsyncContextManager[StateReader]:
    check_state(state)
    if is_shared(state):
        from .redis_link import open_redis_reader

        return open_redis_reader(str(state))
    from .sqlite_reader import open_sqlite_reader

    return open_sqlite_reader(Path(state))
