"""A `StateReader` for a folder. Each read is short, so that a running crawl can still fold in its log."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from .._model import HostState
from .._tasks import in_thread
from . import folder as folders
from . import rows
from .protocol import AFTER_AN_ADDRESS, Entry
from .sqlite import ROUND, Reader, closing_database
from .sqlite_table import SqliteTable

_T = TypeVar("_T")
_AT_ONCE = 1000


class SqliteReader(Reader):
    """It reads a state of any version as it is."""

    round: int | None = None

    def open(self) -> None:
        self.round = self._open(lambda: self._totals.get(ROUND))

    async def get(self, keys: Sequence[str]) -> list[Entry]:
        return await self._select("key IN (SELECT value FROM json_each(?))", rows.dumps(list(keys)))

    async def in_states(self, beginnings: Sequence[str]) -> AsyncGenerator[list[Entry], None]:
        wanted, patterns = " OR ".join(["state GLOB ?"] * len(beginnings)), [f"{b}*" for b in beginnings]
        last = 0
        while entries := await self._select(f"id > ? AND ({wanted}) ORDER BY id", last, *patterns):
            last = entries[-1].order
            yield entries

    async def at_address(self, address: str) -> AsyncGenerator[list[Entry], None]:
        for mark in AFTER_AN_ADDRESS:
            last, end = address + mark, address + chr(ord(mark) + 1)
            while entries := await self._select("key > ? AND key < ? ORDER BY key", last, end):
                last = entries[-1].key
                yield entries

    async def host(self, name: str) -> HostState | None:
        def read() -> HostState | None:
            text = self._value("SELECT max(state) FROM hosts WHERE name = ?", name)
            return None if text is None else rows.host_from(text)

        return await self._read(read)

    async def last_round(self, key: str) -> int | None:
        query = "SELECT max(round) FROM pages WHERE name = ?"
        return None if self.round is None else await self._read(lambda: self._value(query, key))

    async def _select(self, condition: str, *parameters: Any) -> list[Entry]:
        source = f"(SELECT * FROM entries WHERE {condition} LIMIT {_AT_ONCE})"
        return await self._read(lambda: SqliteTable(self._database).select(source, *parameters))

    async def _read(self, read: Callable[[], _T]) -> _T:
        def steadily() -> _T:
            with self._lock, folders.naming_failures(self._folder):
                return self._steadily(read)

        return await in_thread(steadily)


@asynccontextmanager
async def open_sqlite_reader(folder: Path) -> AsyncIterator[SqliteReader]:
    async with closing_database(reader := SqliteReader(folder)):
        await in_thread(reader.open)
        yield reader
