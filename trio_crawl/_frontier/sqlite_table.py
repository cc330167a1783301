"""The ledger's table, in SQLite.

Each call into SQLite gives up the GIL, and a busy event loop is slow to hand it back. So rows travel in
bulk, as one JSON value a statement. Leases are not written: after a crash they are void anyway.
"""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable
from typing import Any

from . import rows
from .protocol import Entry
from .states import IN_HAND, LEASED, OUT_OF_SCOPE, QUEUED, STARTED

SCHEMA = f"""
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, url TEXT, host TEXT NOT NULL, depth INTEGER NOT NULL,
    source TEXT NOT NULL, state TEXT NOT NULL, trip TEXT, rank INTEGER
);
CREATE INDEX queue ON entries (host, rank) WHERE rank IS NOT NULL;
CREATE INDEX outside ON entries (host) WHERE state = '{OUT_OF_SCOPE}';
CREATE TABLE edges (key TEXT NOT NULL, targets TEXT NOT NULL);
CREATE INDEX edges_by_key ON edges (key);
"""
# A state from before identities gains this as it opens. `item` is the `id` of the item that has one.
IDENTITIES = "CREATE TABLE IF NOT EXISTS identities (identity TEXT PRIMARY KEY, item INTEGER) WITHOUT ROWID"

_COLUMNS = ("id", "key", "url", "host", "depth", "source", "state", "trip", "rank")
_AS_JSON = f"SELECT json_group_array(json_array({', '.join(_COLUMNS[:-1])})) FROM "
_QUEUE_HEADS = _AS_JSON + (
    "(SELECT entries.* FROM json_each(?) AS wanted, entries WHERE entries.id IN (SELECT id FROM entries "
    "WHERE host = wanted.key AND rank IS NOT NULL ORDER BY rank, id LIMIT ?))"
)


def from_json(columns: int) -> str:
    """A SELECT of the rows in one JSON parameter."""
    values = ", ".join(f"json_extract(value, '$[{n}]')" for n in range(columns))
    return f"SELECT {values} FROM json_each(?) WHERE true"


_UPSERT = f"INSERT INTO entries {from_json(len(_COLUMNS))} ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in _COLUMNS[2:]
)


class SqliteTable:
    """Owns the leased entries, and the rows of one transaction until `end_transaction` writes them."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._leased: dict[str, Entry] = {}
        self._leased_at: dict[str, str] = {}  # the host under which each leased entry is queued
        self._leases_by_host: Counter[str] = Counter()
        self._loaded: dict[str, Entry | None] = {}  # for one transaction
        self._unwritten: dict[str, Entry] = {}
        self._unwritten_edges: dict[str, list[tuple[str, int]]] = {}
        self._known_identities: set[str] = set()  # of those that this transaction asks about
        self._unwritten_identities: list[tuple[str, int]] = []

    def load_identities(self, identities: list[str]) -> None:
        """It must be given all that `add_identities` will be in this transaction."""
        if identities:
            query = (
                "SELECT json_group_array(identity) FROM identities "
                "WHERE identity IN (SELECT value FROM json_each(?))"
            )
            (text,) = self._database.execute(query, (rows.dumps(identities),)).fetchone()
            self._known_identities.update(json.loads(text))

    def add_identities(self, identities: list[str], position: int) -> bool:
        if is_new := self._known_identities.isdisjoint(identities):
            self._known_identities.update(identities)
            self._unwritten_identities += [(identity, position + 1) for identity in identities]
        return is_new

    def load(self, keys: Iterable[str]) -> None:
        """Fetch in one go what a batch will ask for."""
        missing = {key: None for key in keys if key not in self._leased and key not in self._loaded}
        if missing:
            self._loaded.update(missing)
            query = "entries WHERE key IN (SELECT value FROM json_each(?))"
            self._loaded.update((entry.key, entry) for entry in self.select(query, rows.dumps(list(missing))))

    def select(self, source: str, *parameters: object) -> list[Entry]:
        (text,) = self._database.execute(_AS_JSON + source, parameters).fetchone()
        return [_entry(*row) for row in json.loads(text)]

    def get(self, key: str) -> Entry | None:
        if key not in self._leased and key not in self._loaded:
            self.load([key])
        return self._leased.get(key) or self._loaded[key]

    def save(self, entry: Entry, former_state: str | None) -> None:
        if entry.state == LEASED and former_state != LEASED:
            self._leased[entry.key], self._leased_at[entry.key] = entry, entry.host
            self._leases_by_host[entry.host] += 1
            return
        if former_state == LEASED and entry.state != LEASED:
            del self._leased[entry.key]
            self._leases_by_host[self._leased_at.pop(entry.key)] -= 1
        self._loaded[entry.key] = self._unwritten[entry.key] = entry

    def heads(self, wants: dict[str, int]) -> dict[str, list[Entry]]:
        self.write()
        found: dict[str, list[Entry]] = {host: [] for host in wants}
        # Hosts that want the same number, as most do, share a query.
        by_limit: dict[int, list[str]] = {}
        for host, count in wants.items():
            by_limit.setdefault(count + 1 + self._leases_by_host[host], []).append(host)
        for limit, hosts in by_limit.items():
            (text,) = self._database.execute(
                _QUEUE_HEADS, (rows.dumps(dict.fromkeys(hosts)), limit)
            ).fetchone()
            for row in json.loads(text):
                if row[1] not in self._leased:
                    found[row[3]].append(_entry(*row))
        return {host: sorted(entries) for host, entries in found.items()}

    def out_of_scope(self, host: str) -> list[Entry]:
        self.write()
        return self.select(f"entries WHERE host = ? AND state = '{OUT_OF_SCOPE}'", host)

    def edges(self, key: str) -> Iterable[tuple[str, int]]:
        stored = self._database.execute("SELECT targets FROM edges WHERE key = ?", (key,)).fetchall()
        return [
            *(edge for (text,) in stored for edge in json.loads(text)),
            *self._unwritten_edges.get(key, ()),
        ]

    def add_edges(self, key: str, edges: list[tuple[str, int]]) -> None:
        self._unwritten_edges.setdefault(key, []).extend(edges)

    def write(self) -> None:
        if self._unwritten:
            self._database.execute(
                _UPSERT, (rows.dumps([_row(entry) for entry in self._unwritten.values()]),)
            )
            self._unwritten.clear()
        if self._unwritten_edges:
            edges = [(key, rows.dumps(targets)) for key, targets in self._unwritten_edges.items()]
            self._database.execute(f"INSERT INTO edges {from_json(2)}", (rows.dumps(edges),))
            self._unwritten_edges.clear()
        if self._unwritten_identities:
            identities = rows.dumps(self._unwritten_identities)
            self._database.execute(f"INSERT INTO identities {from_json(2)}", (identities,))
            self._unwritten_identities.clear()

    def end_transaction(self) -> None:
        self.write()
        self._loaded.clear()
        self._known_identities.clear()


def _entry(
    order: int, key: str, url: str | None, host: str, depth: int, source: str, state: str, attempt: str | None
) -> Entry:
    return Entry(
        key, url or key, host, depth, rows.source_from(source), state, rows.attempt_from(attempt), order
    )


def _row(entry: Entry) -> tuple[Any, ...]:
    state = entry.state if entry.state != LEASED else QUEUED if entry.attempt is None else STARTED
    return (
        entry.order,
        entry.key,
        None if entry.url == entry.key else entry.url,
        entry.host,
        entry.depth,
        rows.source_text(entry.source),
        state,
        rows.attempt_text(entry.attempt),
        rows.rank(entry) if state in IN_HAND else None,
    )
