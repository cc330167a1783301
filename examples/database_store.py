"""A store for a table of your own. As it has `count`, each item reaches it exactly once across crashes."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import trio

from trio_crawl import run

SCHEMA = """
CREATE TABLE IF NOT EXISTS pages (url TEXT PRIMARY KEY, status INTEGER, title TEXT);
CREATE TABLE IF NOT EXISTS progress AS SELECT 0 AS items;
"""


class PageTable:
    """The database blocks, so its work goes to a thread. The crawl makes one call at a time."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(SCHEMA)

    async def count(self) -> int:
        """Items taken, not rows: a page that is retried replaces its row."""
        return await trio.to_thread.run_sync(self._count)

    async def write(self, items: Sequence[Any], /) -> None:
        await trio.to_thread.run_sync(self._write, items)

    def _count(self) -> int:
        return int(self._database.execute("SELECT items FROM progress").fetchone()[0])

    def _write(self, items: Sequence[Any]) -> None:
        with self._database:  # one transaction, so the rows and the count cannot disagree
            self._database.executemany("REPLACE INTO pages VALUES (:url, :status, :title)", items)
            self._database.execute("UPDATE progress SET items = items + ?", (len(items),))


if __name__ == "__main__":
    with closing(sqlite3.connect("pages.sqlite", check_same_thread=False)) as database:
        print(run("https://docs.example/", stores=[PageTable(database)], state="docs.state"))
