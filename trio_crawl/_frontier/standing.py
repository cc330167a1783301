"""The items as they stand, and the changes that a round makes to them. Every call is inside a transaction.

An item that stands belongs to one page. Other pages may yield its identity too, perhaps with other values,
and have their say only once that page has none. So the order in which pages answer changes nothing.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from .history import BY_VALUE, Comparer, Yield, url_in
from .protocol import AS_REQUISITE

SCHEMA = (
    # `round` is the last that confirmed it. `page` is NULL if none yields it now, and '' if that is unknown.
    "CREATE TABLE standing (id INTEGER PRIMARY KEY, identity TEXT NOT NULL UNIQUE, page TEXT, "
    "round INTEGER NOT NULL, digest TEXT, address TEXT, text TEXT)",
    "CREATE INDEX standing_by_address ON standing (address) WHERE address IS NOT NULL",
    "CREATE INDEX standing_by_text ON standing (text) WHERE text IS NOT NULL",
    # Apart, so that a round which confirms an item does not write it again.
    "CREATE TABLE standing_items (id INTEGER PRIMARY KEY, item TEXT NOT NULL)",
    "CREATE TABLE yields (id INTEGER PRIMARY KEY, page TEXT NOT NULL, identity TEXT NOT NULL, digest TEXT, "
    "item TEXT, address TEXT, text TEXT, UNIQUE (page, identity))",
    # The URLs that this round's changed items no longer have, for a folder that mirrors them.
    "CREATE TABLE former_urls (url TEXT PRIMARY KEY) WITHOUT ROWID",
)
_YIELD = "identity, digest, item, address, text"
_UNKNOWN_PAGE = ""
_STEP = 100


class _Held(NamedTuple):
    """A row of `standing`."""

    id: int
    identity: str
    page: str | None
    round: int
    digest: str | None


@dataclass(eq=False, repr=False)
class Standing:
    """The only writer of its tables. R1: each change to what stands goes to `_log` in its transaction."""

    _database: sqlite3.Connection
    _round: int
    _comparer: Comparer
    _counts: dict[str, int]
    _log: Callable[[str, str], None]

    def inherit(self, found: Yield) -> None:
        """Take in an item of a crawl without rounds, which does not say what page it is from."""
        if self._held(found.identity) is None:
            self._insert(_UNKNOWN_PAGE, found, 0)

    def read(self, page: str, yields: list[Yield], *, adds: bool) -> int:
        """A page yields these now, in place of those before unless it `adds`. Count the duplicates."""
        query, first = self._database.execute, {each.identity: each for each in reversed(yields)}
        if not adds:
            for (identity,) in query("SELECT identity FROM yields WHERE page = ?", (page,)).fetchall():
                if identity not in first:
                    orphan = "UPDATE standing SET page = NULL, round = 0 WHERE identity = ? AND page = ?"
                    query(orphan, (identity, page))
            query("DELETE FROM yields WHERE page = ?", (page,))
        standing = 0
        for found in (each for each in yields if first[each.identity] is each):
            if self._claim(page, found):
                found, standing = found._replace(item=None), standing + 1
            query(f"INSERT OR REPLACE INTO yields (page, {_YIELD}) VALUES (?, ?, ?, ?, ?, ?)", (page, *found))
        return len(yields) - standing

    def keep(self, page: str) -> int:
        """A page yields what it did before. Count the duplicates."""
        rows = self._database.execute(f"SELECT {_YIELD} FROM yields WHERE page = ? ORDER BY id", (page,))
        return sum(not self._claim_stored(page, Yield(*row)) for row in rows.fetchall())

    def remove(self, identity: str) -> None:
        if (held := self._held(identity)) is not None:
            self._counts["gone"] += 1
            self._log("gone", self._item(held))
            self._give_back(held)
            self._database.execute("DELETE FROM standing WHERE id = ?", (held.id,))
            self._database.execute("DELETE FROM standing_items WHERE id = ?", (held.id,))

    def sweep(self, *, spares_inherited: bool) -> int:
        """End a complete round, once the pages that it did not reach are forgotten.

        What no page has confirmed passes to another that yields it, or is gone. Count the former.
        """
        query, passed = self._database.execute, 0
        query("DELETE FROM yields WHERE page NOT IN (SELECT name FROM pages)")
        unconfirmed = f"round < {self._round}" + (f" AND page IS NOT '{_UNKNOWN_PAGE}'" * spares_inherited)
        query(f"UPDATE standing SET address = NULL, text = NULL WHERE {unconfirmed}")
        is_open = (
            f"(SELECT round FROM standing WHERE standing.identity = yields.identity) IS NOT {self._round}"
        )
        for _, page, *found in self._rows(f"page, {_YIELD}", "yields", is_open):
            passed += self._claim_stored(page, Yield(*found), is_last_word=True)
        for _, identity in self._rows("identity", "standing", unconfirmed):
            self.remove(identity)
        return passed

    def _rows(self, columns: str, table: str, condition: str) -> Iterator[Any]:
        """A few at a time, as the caller changes the table."""
        query = f"SELECT id, {columns} FROM {table} WHERE id > ? AND {condition} ORDER BY id LIMIT {_STEP}"
        last = 0
        while rows := self._database.execute(query, (last,)).fetchall():
            yield from rows
            last = rows[-1][0]

    def _claim_stored(self, page: str, found: Yield, *, is_last_word: bool = False) -> bool:
        if (stands := self._claim(page, found, is_last_word=is_last_word)) and found.item is not None:
            query = "UPDATE yields SET item = NULL WHERE page = ? AND identity = ?"
            self._database.execute(query, (page, found.identity))
        return stands

    def _claim(self, page: str, found: Yield, *, is_last_word: bool = False) -> bool:
        """Make it the item that stands, unless another page has the better right."""
        held = self._held(found.identity)
        if held is None and (twin := self._held(f"{BY_VALUE}{found.digest}")) and twin.round < self._round:
            self._give_back(twin)  # the spider has gained an `item_identity`
            held = twin._replace(page=None)
        is_anothers = held is not None and bool(held.page) and held.page != page
        if held is not None and is_anothers and not self._gives_way(held, page, is_last_word):
            return False
        if self._has_rival(found):
            return False
        if held is None:
            assert found.item is not None
            self._insert(page, found, self._round)
            self._counts["new"] += 1
            self._log("new", found.item)
            return True
        if is_anothers:
            self._give_back(held)
        self._update(held, page, found)
        return True

    def _gives_way(self, held: _Held, page: str, is_last_word: bool) -> bool:
        """A requisite's record has no content, so that of its URL as a page takes its place."""
        is_outranked = (held.page or "").endswith(AS_REQUISITE) and not page.endswith(AS_REQUISITE)
        return is_outranked or (is_last_word and held.round < self._round)

    def _update(self, held: _Held, page: str, found: Yield) -> None:
        query, is_same = self._database.execute, held.digest == found.digest
        if not is_same:
            assert found.item is not None
            old = self._item(held)
            if not (is_same := held.digest is None and self._comparer.is_like(old, found.item)):
                self._counts["changed"] += 1
                self._log("changed", found.item)
            if (url := url_in(old)) is not None and url != url_in(found.item):
                query("INSERT OR IGNORE INTO former_urls VALUES (?)", (url,))
            query("UPDATE standing_items SET item = ? WHERE id = ?", (found.item, held.id))
        self._counts["same"] += is_same and held.round < self._round
        if held.identity != found.identity:
            query("UPDATE standing SET identity = ? WHERE id = ?", (found.identity, held.id))
        query(
            "UPDATE standing SET page = ?, round = ?, digest = ?, address = ?, text = ? WHERE id = ?",
            (page, self._round, found.digest, found.address, found.text, held.id),
        )

    def _insert(self, page: str, found: Yield, confirmed: int) -> None:
        row = self._database.execute(
            "INSERT INTO standing (identity, page, round, digest, address, text) VALUES (?, ?, ?, ?, ?, ?)",
            (found.identity, page, confirmed, found.digest, found.address, found.text),
        )
        self._database.execute("INSERT INTO standing_items VALUES (?, ?)", (row.lastrowid, found.item))

    def _give_back(self, held: _Held) -> None:
        """Its page may still yield it, and must then have its own copy again."""
        self._database.execute(
            "UPDATE yields SET item = (SELECT item FROM standing_items WHERE id = ?) "
            "WHERE page = ? AND identity = ? AND item IS NULL",
            (held.id, held.page, held.identity),
        )

    def _has_rival(self, found: Yield) -> bool:
        if found.address is None:
            return False
        query = "SELECT 1 FROM standing WHERE (address = ? OR text = ?) AND identity != ?"
        return bool(self._database.execute(query, (found.address, found.text, found.identity)).fetchall())

    def _held(self, identity: str) -> _Held | None:
        query = "SELECT id, identity, page, round, digest FROM standing WHERE identity = ?"
        rows = self._database.execute(query, (identity,)).fetchall()
        return _Held(*rows[0]) if rows else None

    def _item(self, held: _Held) -> str:
        [(item,)] = self._database.execute("SELECT item FROM standing_items WHERE id = ?", (held.id,))
        return str(item)
