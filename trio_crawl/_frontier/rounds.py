"""A folder's frontier under `refresh`. Entries and the log last one round, and the log holds its changes."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from .._model import ItemLog
from .._tasks import in_thread
from . import folder as folders
from . import resume, rows, sqlite_reading, standing
from .history import (
    AT_MAX_ITEMS,
    AT_MAX_PAGES,
    FINISHED,
    IN_VAIN,
    STALLED,
    Comparer,
    KnownPage,
    Memo,
    change_text,
)
from .protocol import Batch, Entry, FrontierConfig, Grant, Recovered
from .sqlite import ROUND, SqliteFrontier, StandingItems, closing_database
from .sqlite_table import SqliteTable, from_json
from .standing import Standing
from .states import LANDED, LEASED, SITEMAP, STATUS

_SCHEMA = (
    # `round` is the last that reached it. Its leads are apart, so that a round does not write them again.
    "CREATE TABLE pages (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, round INTEGER NOT NULL, "
    "basis TEXT, status INTEGER, etag TEXT, modified TEXT, lastmod REAL)",
    "CREATE TABLE leads (id INTEGER PRIMARY KEY, leads BLOB NOT NULL)",
    "CREATE TABLE lastmods (key TEXT PRIMARY KEY, lastmod REAL NOT NULL) WITHOUT ROWID",
    *standing.SCHEMA,
)
_OF_ONE_ROUND = ("entries", "edges", "identities", "facts", "lastmods")
_LONGEST_STALL = 2 * 24 * 3600
_CHANGES = ("new", "changed", "same", "gone")


class Recalled(NamedTuple):
    """What the state knows of a job."""

    pages: dict[str, KnownPage]
    lastmod: float | None  # in this round's sitemaps


class _SitemapsFirst(SqliteTable):
    """Keeps a host's links back while it has sitemaps to read, which may show that they need no request."""

    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(database)
        self._reading: dict[str, str] = {}  # the leased sitemaps' hosts, by key
        self._waiting: set[str] = set()

    def save(self, entry: Entry, former_state: str | None) -> None:
        super().save(entry, former_state)
        if entry.source.kind == "sitemap" and entry.state == LEASED:
            self._reading[entry.key] = entry.host
        else:
            self._reading.pop(entry.key, None)

    def heads(self, wants: dict[str, int]) -> dict[str, list[Entry]]:
        found, busy = super().heads(wants), set(self._reading.values())
        for host, entries in found.items():
            ahead = list(takewhile(lambda entry: entry.source.kind != "link" or entry.attempt, entries))
            has_sitemaps = host in busy or any(entry.source.kind == "sitemap" for entry in ahead)
            if has_sitemaps and len(ahead) < len(entries):
                found[host] = ahead
                self._waiting.add(host)
        return found

    def take_freed(self) -> set[str]:
        freed = self._waiting.difference(self._reading.values())
        self._waiting -= freed
        return freed


class RoundFrontier(SqliteFrontier):
    """S7: what is known of a page, what stands and the changes are in the transaction that ends the page."""

    def __init__(self, folder: Path, comparer: Comparer, *, sitemaps_first: bool) -> None:
        super().__init__(folder)
        self._comparer = comparer
        self._sitemaps_first = sitemaps_first
        self.changes: dict[str, int] = {}  # as of the last commit

    def _new_table(self) -> SqliteTable:
        return _SitemapsFirst(self._database) if self._sitemaps_first else super()._new_table()

    # As the state opens

    def _recover(self, config: FrontierConfig) -> Recovered:
        totals, now = self._totals, config.wall_clock()
        if ROUND not in totals:
            self._take_over()
            self._begin(now)
        elif _is_over(totals["cursors"], config):
            self._begin(now)
        elif IN_VAIN in totals["cursors"]:
            self._start_over(now)
        elif STALLED in totals["cursors"] and now - totals["began"] > _LONGEST_STALL:
            self._start_over(now)  # or one dead host would keep every other from being looked at again
        for mark in (AT_MAX_PAGES, AT_MAX_ITEMS, IN_VAIN, STALLED):
            totals["cursors"].pop(mark, None)
        self._round: int = totals[ROUND]
        self._standing = Standing(self._database, self._round, self._comparer, totals["changes"], self._log)
        self.changes = dict(totals["changes"])
        return self._recover_entries(config)

    def _take_over(self) -> None:
        """Make the tables. What a crawl without rounds has left is what the first round is compared with."""
        query, released = self._database.execute, self._totals["items"]
        for statement in _SCHEMA:
            query(statement)
        query(
            f"INSERT INTO pages (name, round) SELECT key, 0 FROM entries "
            f"WHERE state IN ('{LANDED}', '{SITEMAP}') OR state GLOB '{STATUS}[23]*'"
        )
        if self._value("SELECT count(*) FROM items") < released:
            raise ValueError("items are missing")
        query("CREATE INDEX identities_by_item ON identities (item)")
        inherited = Standing(self._database, 0, self._comparer, Counter(), self._log)
        items = (
            "SELECT id, CAST(item AS BLOB), (SELECT identity FROM identities WHERE item = items.id) "
            "FROM items WHERE id <= ? ORDER BY id"
        )
        for number, data, identity in query(items, (released,)):
            resume.check_items([item := sqlite_reading.decode(data or b"")], number - 1, str(self._folder))
            if (found := self._comparer.inherit(item, identity, self._state_of)) is not None:
                inherited.inherit(found)
        query("DROP INDEX identities_by_item")
        query("DELETE FROM items")

    def _state_of(self, key: str) -> str | None:
        found = self._database.execute("SELECT state FROM entries WHERE key = ?", (key,)).fetchall()
        return str(found[0][0]) if found else None

    def _begin(self, now: float) -> None:
        """Changes that the item budget held back go first in the new round's log."""
        query, totals = self._database.execute, self._totals
        query("DELETE FROM former_urls")
        query("DELETE FROM items WHERE id <= ?", (totals["items"],))
        query("UPDATE items SET id = ? - id", (totals["items"],))  # by way of ids that none can have
        query("UPDATE items SET id = -id")
        totals |= {"items": 0, "cursors": {}, "changes": dict.fromkeys(_CHANGES, 0)}
        self._start_over(now)

    def _start_over(self, now: float) -> None:
        """Go back to the seeds, and leave the log as it is. Hosts keep their pace (P12)."""
        query, totals = self._database.execute, self._totals
        for table in _OF_ONE_ROUND:
            query(f"DELETE FROM {table}")
        hosts = {name: rows.host_from(text) for name, text in query("SELECT name, state FROM hosts")}
        for host in hosts.values():
            host.requests = host.pages = host.errors = 0
            host.paused, host.waited, host.problem = 0.0, 0.0, None
        self._save_hosts(Batch(hosts=hosts))
        totals |= {"counts": {}, "settings": {}, "seeds": 0, "duplicates": 0, "duplicate_items": 0}
        totals |= {ROUND: totals.get(ROUND, 0) + 1, "began": now}
        totals["changes"]["same"] = 0

    # During the round

    async def recall(self, names: Iterable[str], key: str) -> Recalled:
        return await in_thread(self._recall, names, key)

    def _recall(self, names: Iterable[str], key: str) -> Recalled:
        query = (
            "SELECT name, basis, status, etag, modified, lastmod, leads "
            "FROM pages LEFT JOIN leads USING (id) WHERE name IN (SELECT value FROM json_each(?))"
        )
        with self._lock, folders.naming_failures(self._folder):
            found = self._database.execute(query, (rows.dumps(list(names)),)).fetchall()
            lastmod = self._value("SELECT max(lastmod) FROM lastmods WHERE key = ?", key)
        return Recalled({name: KnownPage(*known) for name, *known in found}, lastmod)

    def _apply(self, batch: Batch) -> Grant:
        for finish in batch.finishes:
            if finish.memo is not None:
                self._remember(finish.memo)
        if batch.sweeps:
            self._sweep()
        grant = super()._apply(batch)
        if isinstance(self._table, _SitemapsFirst):
            grant.stocked |= dict.fromkeys(self._table.take_freed(), True)
        return grant

    async def sync(self, batch: Batch) -> Grant:
        grant = await super().sync(batch)
        self.changes = dict(self._totals["changes"])
        return grant

    def _log(self, change: str, item: str) -> None:
        self._database.execute("INSERT INTO items (item) VALUES (?)", (change_text(change, item),))
        self._ledger.logged_items += 1

    def _remember(self, memo: Memo) -> None:
        query, duplicates = self._database.execute, 0
        for identity in memo.gone:
            self._standing.remove(identity)
        for name, page in memo.read.items():
            query("INSERT OR IGNORE INTO pages (name, round) VALUES (?, 0)", (name,))
            [(number, last)] = query("SELECT id, round FROM pages WHERE name = ?", (name,))
            query(
                "UPDATE pages SET round = ?, basis = ?, status = ?, etag = ?, modified = ?, lastmod = ? "
                "WHERE id = ?",
                (self._round, *page[:-1], number),
            )
            query("INSERT OR REPLACE INTO leads VALUES (?, ?)", (number, page.leads))
            adds = memo.is_repeated and last == self._round
            duplicates += self._standing.read(name, memo.yields.get(name, []), adds=adds)
        for name in memo.kept:
            query("UPDATE pages SET round = ? WHERE name = ?", (self._round, name))
            duplicates += self._standing.keep(name)
        for name, lastmod in memo.confirmed.items():
            query("UPDATE pages SET lastmod = ? WHERE name = ?", (lastmod, name))
        if memo.lastmods:
            query(
                f"INSERT INTO lastmods {from_json(2)} "
                "ON CONFLICT (key) DO UPDATE SET lastmod = max(lastmod, excluded.lastmod)",
                (rows.dumps(list(memo.lastmods.items())),),
            )
        self._ledger.duplicate_items += duplicates

    def _sweep(self) -> None:
        query = self._database.execute
        # A page that has failed ever since a crawl without rounds read it may lead to any item of that crawl.
        unread = "SELECT count(*) FROM pages WHERE round = ? AND id NOT IN (SELECT id FROM leads)"
        is_blind = self._value(unread, self._round) > 0
        unreached = "FROM pages WHERE round < ? AND (round > 0 OR NOT ?)"
        query(f"DELETE FROM leads WHERE id IN (SELECT id {unreached})", (self._round, is_blind))
        query(f"DELETE {unreached}", (self._round, is_blind))
        passed = self._standing.sweep(spares_inherited=is_blind)
        self._ledger.duplicate_items = max(0, self._ledger.duplicate_items - passed)

    # Once its work has stopped

    async def standing(self) -> ItemLog:
        reader = StandingItems(self._database)

        def read(count: int) -> list[str]:
            with self._lock, folders.naming_failures(self._folder):
                return reader.read(count)

        return ItemLog(await in_thread(reader.count), lambda _, count: in_thread(read, count))

    async def former_urls(self) -> list[str]:
        query = "SELECT url FROM former_urls"
        return await in_thread(lambda: [url for (url,) in self._database.execute(query)])


def _is_over(marks: dict[str, int], config: FrontierConfig) -> bool:
    """A round that has spent its budget goes on only if that is raised."""
    limits = {AT_MAX_PAGES: config.max_pages, AT_MAX_ITEMS: config.max_items}
    return FINISHED in marks or any(
        limit is not None and limit <= marks.get(mark, -1) for mark, limit in limits.items()
    )


@asynccontextmanager
async def open_rounds(
    folder: Path, comparer: Comparer, sitemaps_first: bool, config: FrontierConfig
) -> AsyncIterator[RoundFrontier]:
    async with closing_database(frontier := RoundFrontier(folder, comparer, sitemaps_first=sitemaps_first)):
        await in_thread(frontier.open, config)
        yield frontier
