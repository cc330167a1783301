"""The frontier in a folder. One batch is one transaction, made off the event loop."""

from __future__ import annotations

import json
import sqlite3
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import trio

from .._batches import batches
from .._model import CrawlError, ItemLog
from .._tasks import in_thread
from . import folder as folders
from . import resume, rows, sqlite_reading, sqlite_table
from .ledger import Ledger
from .protocol import BETWEEN_IDENTITIES, Batch, FrontierConfig, Grant, Recovered, kept
from .sqlite_table import SqliteTable, from_json

_T = TypeVar("_T")

_SCHEMA = f"""{sqlite_table.SCHEMA}
CREATE TABLE items (id INTEGER PRIMARY KEY, item TEXT NOT NULL);
CREATE TABLE hosts (name TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE facts (fact TEXT NOT NULL);
CREATE TABLE totals (totals TEXT NOT NULL);
INSERT INTO totals VALUES ('{{"items": 0, "counts": {{}}, "cursors": {{}}, "settings": {{}}}}');
"""
ROUND = "round"  # among the totals of a state that is refreshed
_CACHE_KIB = 64 * 1024
_REVISIT_BATCH = 5000
_MOST_PARAMETERS = 999  # before SQLite 3.32


class _Database:
    """One connection, used by one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / folders.DATABASE
        self._resources = ExitStack()
        self._lock = threading.Lock()

    def _use(self, database: sqlite3.Connection) -> None:
        self._database = self._resources.enter_context(closing(database))
        self._totals: dict[str, Any] = json.loads(self._value("SELECT totals FROM totals"))

    def _value(self, query: str, *parameters: object) -> Any:
        return self._database.execute(query, parameters).fetchone()[0]

    async def items(self, start: int, count: int) -> list[str]:
        return await in_thread(self._items, start, count)

    def _items(self, start: int, count: int) -> list[str]:
        with self._lock, folders.naming_failures(self._folder):
            return self._read_items(start, count)

    def _read_items(self, start: int, count: int) -> list[str]:
        """As many of them as make a batch, and at least one."""
        query = "SELECT CAST(item AS BLOB) FROM items WHERE id > ? AND id <= ? ORDER BY id"
        if self._value("SELECT count(*) FROM items WHERE id > ? AND id <= ?", start, start + count) != count:
            raise ValueError("items are missing")
        texts: list[str]
        with closing(self._database.execute(query, (start, start + count))) as found:
            texts, _ = next(batches(sqlite_reading.decode(data or b"") for (data,) in found), ([], 0))
        resume.check_items(texts, start, str(self._folder))
        return texts

    def close(self) -> None:
        with self._lock:
            self._resources.close()


class SqliteFrontier(_Database):
    """Holds the folder's lock. S7: a batch's entries, items and totals are one transaction."""

    durable = True

    def open(self, config: FrontierConfig) -> None:
        folder = self._folder
        folders.check_sqlite()
        with folders.naming_failures(folder):
            folders.holds_a_state(folder, config.spider)  # before the lock, which would touch the folder
            self._resources.enter_context(folders.locked(folder))
            if not folders.holds_a_state(folder, config.spider):
                folders.create(folder, resume.manifest(config), _SCHEMA)
            self._use(sqlite_reading.connect(self._path))
            # A commit survives the process at once, and the machine after the next checkpoint.
            self._database.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA cache_size = -{_CACHE_KIB};")
            if (verdict := self._value("PRAGMA quick_check(1)")) != "ok":
                raise ValueError(" ".join(verdict.split()))
            self._table = self._new_table()
            self._ledger = Ledger(self._table, config)
            self._database.execute("BEGIN")
            self._database.execute(sqlite_table.IDENTITIES)
            self.recovered = self._recover(config)
            folders.upgrade(folder, resume.manifest(config))
            self._commit()

    def _new_table(self) -> SqliteTable:
        return SqliteTable(self._database)

    def _recover(self, config: FrontierConfig) -> Recovered:
        if ROUND in self._totals:
            raise CrawlError(
                f"the state {self._folder} is crawled in rounds; add --refresh (refresh=True), "
                "or use a new state"
            )
        return self._recover_entries(config)

    def _recover_entries(self, config: FrontierConfig) -> Recovered:
        ledger, totals, query = self._ledger, self._totals, self._database.execute
        hosts = {name: rows.host_from(text) for name, text in query("SELECT name, state FROM hosts")}
        if "seeds" not in totals:  # no commit of version 2 yet, whatever the manifest says
            self._relist(config)
        states = self._count_states()
        if revisited := resume.states_to_revisit(config, totals["settings"], states):
            source = (
                "(SELECT * FROM entries WHERE id > ? AND state IN (SELECT value FROM json_each(?)) "
                "ORDER BY id LIMIT ?)"
            )
            last = 0
            while entries := self._table.select(source, last, rows.dumps(revisited), _REVISIT_BATCH):
                for entry in entries:
                    resume.revisit(entry, config, hosts)
                    self._table.save(entry, None)
                self._table.end_transaction()
                last = entries[-1].order
            self._save_hosts(Batch(hosts=hosts))
            states = self._count_states()
        totals["settings"] = dict(config.settings)
        ledger.states, ledger.seen = states, states.total()
        ledger.logged_items, ledger.released_items = (
            self._value("SELECT count(*) FROM items"),
            totals["items"],
        )
        if ledger.logged_items < ledger.released_items:  # before this run's settings are written
            raise ValueError("items are missing")
        ledger.duplicates, ledger.seeds = totals.get("duplicates", 0), totals.get("seeds", 0)
        ledger.duplicate_items = totals.get("duplicate_items", 0)
        return Recovered(
            states=dict(states),
            stocked=[host for (host,) in query("SELECT DISTINCT host FROM entries WHERE rank IS NOT NULL")],
            notes=[fact for (fact,) in query("SELECT fact FROM facts")],
            hosts=hosts,
            counts=dict(totals["counts"]),
            cursors=dict(totals["cursors"]),
            items=ledger.release_items(),
            duplicates=ledger.duplicates,
            duplicate_items=ledger.duplicate_items,
        )

    def _relist(self, config: FrontierConfig) -> None:
        source, last = "(SELECT * FROM entries WHERE id > ? AND depth = 0 ORDER BY id LIMIT ?)", 0
        while entries := self._table.select(source, last, _REVISIT_BATCH):
            for entry in entries:
                if resume.relist(entry, config):
                    self._table.save(entry, None)
            self._table.end_transaction()
            last = entries[-1].order

    def _count_states(self) -> Counter[str]:
        return Counter(dict(self._database.execute("SELECT state, count(*) FROM entries GROUP BY state")))

    async def sync(self, batch: Batch) -> Grant:
        return await in_thread(self._sync, batch)

    def _sync(self, batch: Batch) -> Grant:
        with self._lock, folders.naming_failures(self._folder):
            self._database.execute("BEGIN")
            links = chain.from_iterable(finish.links for finish in batch.finishes)
            self._table.load(entry.key for entry in chain(batch.offers, links))
            identities = (each for end in batch.finishes for each in end.identities if each)
            self._table.load_identities(
                [one for each in identities for one in each.split(BETWEEN_IDENTITIES)]
            )
            grant = self._apply(batch)
            self._table.end_transaction()
            items = [item for finish in batch.finishes for item in finish.items]
            self._append("items (item)", kept(items, grant))
            self._append("facts", batch.notes)
            self._save_hosts(batch)
            for name, count in batch.counts.items():
                self._totals["counts"][name] = self._totals["counts"].get(name, 0) + count
            self._totals["cursors"] |= batch.cursors
            self._commit()
            return grant

    def _apply(self, batch: Batch) -> Grant:
        return self._ledger.apply(batch)

    def _append(self, table: str, values: list[str]) -> None:
        """As parameters, not as JSON, from which an old SQLite stores an emoji's two halves apart."""
        for start in range(0, len(values), _MOST_PARAMETERS):
            for batch, _ in batches(values[start : start + _MOST_PARAMETERS]):
                self._database.execute(f"INSERT INTO {table} VALUES {','.join(['(?)'] * len(batch))}", batch)

    def _save_hosts(self, batch: Batch) -> None:
        if batch.hosts:
            states = [(name, rows.host_text(state)) for name, state in batch.hosts.items()]
            self._database.execute(f"INSERT OR REPLACE INTO hosts {from_json(2)}", (rows.dumps(states),))

    def _commit(self) -> None:
        self._totals["items"] = self._ledger.released_items
        self._totals |= {"duplicates": self._ledger.duplicates, "seeds": self._ledger.seeds}
        self._totals["duplicate_items"] = self._ledger.duplicate_items
        self._database.execute("UPDATE totals SET totals = ?", (rows.dumps(self._totals),))
        self._database.execute("COMMIT")


class StandingItems:
    """Reads a refreshed state's items as they stand, once and in order."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._last = 0

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM standing").fetchone()[0])

    def read(self, count: int) -> list[str]:
        query = "SELECT id, item FROM standing_items WHERE id > ? ORDER BY id LIMIT ?"
        with closing(self._database.execute(query, (self._last, count))) as found:
            batch, _ = next(batches(found, lambda row: len(row[1])), ([], 0))
        if not batch:
            raise ValueError("items are missing")
        self._last = batch[-1][0]
        return [item for _, item in batch]


class Reader(_Database):
    """Reads a state while its crawl runs, and with no right to write."""

    _takes_locks = False
    _stamp: object = None

    def _open(self, read: Callable[[], _T]) -> _T:
        with folders.naming_failures(self._folder):
            if not folders.holds_a_state(self._folder, None):
                raise CrawlError(f"there is no state in {self._folder}")
            return self._steadily(read)

    def _steadily(self, read: Callable[[], _T]) -> _T:
        """Read again, on a new connection, if a crawl has started under one that takes no locks."""
        while True:
            try:
                if not self._is_steady():
                    self._reconnect()
                found = read()
            except (sqlite3.DatabaseError, ValueError, TypeError, CrawlError):
                if self._is_steady():
                    raise
            else:
                if self._is_steady():
                    return found

    def _reconnect(self) -> None:
        self._resources.close()
        self._stamp = sqlite_reading.stamp(self._path)
        database, self._takes_locks = sqlite_reading.connect_to_read(self._path)
        self._use(database)

    def _is_steady(self) -> bool:
        return self._takes_locks or self._stamp == sqlite_reading.stamp(self._path)


class _Items(Reader):
    """A state's items."""

    _standing: StandingItems | None = None

    def open(self) -> int:
        return self._open(self._count)

    def _count(self) -> int:
        self._standing = StandingItems(self._database) if ROUND in self._totals else None
        if self._standing is None:
            return int(self._totals["items"])
        self._database.execute("BEGIN")  # unlike a log they change, so all are read as of one moment
        return self._standing.count()

    def _read_items(self, start: int, count: int) -> list[str]:
        if self._standing is None:
            return self._steadily(partial(super()._read_items, start, count))
        texts = self._standing.read(count)
        if not self._is_steady():
            raise CrawlError(f"a round began while the state {self._folder} was being read; try again")
        resume.check_items(texts, start, str(self._folder))
        return texts


@asynccontextmanager
async def closing_database(database: _Database) -> AsyncIterator[None]:
    try:
        yield
    finally:
        with trio.CancelScope(shield=True):
            await in_thread(database.close)


@asynccontextmanager
async def open_sqlite(folder: Path, config: FrontierConfig) -> AsyncIterator[SqliteFrontier]:
    async with closing_database(frontier := SqliteFrontier(folder)):
        await in_thread(frontier.open, config)
        yield frontier


@asynccontextmanager
async def open_sqlite_items(folder: Path) -> AsyncIterator[ItemLog]:
    async with closing_database(items := _Items(folder)):
        yield ItemLog(await in_thread(items.open), items.items)
