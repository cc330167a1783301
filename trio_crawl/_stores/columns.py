"""Items as the rows of a table.

The cells are quoted here, not by `csv`: a row must be the same bytes in every Python release, and whether
it was written at its width or padded to it later.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from .protocol import to_json

Cells: TypeAlias = dict[str, Any]

MAX_COLUMNS = 1000
ROW_END = b"\r\n"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # without it, Excel reads UTF-8 as a legacy encoding
_OVERFLOW = "_extra"
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def cells_of(text: str) -> Cells:
    return _cells(json.loads(text))


def cells_of_change(text: str) -> Cells:
    """`change`, and then the item's own cells. One of that name becomes `item.change`."""
    change = json.loads(text)
    cells = {"item.change" if key == "change" else key: cell for key, cell in _cells(change["item"]).items()}
    return {"change": change["change"], **cells}


def _cells(item: Any) -> Cells:
    """One cell a key, so that the columns do not depend on whether a nested value happens to be null."""
    if not isinstance(item, dict) or not item:
        return {"value": item}
    if isinstance(fields := item.get("fields"), dict) and fields:
        spread = {f"fields.{name}": value for name, value in fields.items()}
        if spread.keys().isdisjoint(item):
            del item["fields"]
            return item | spread
    return item


class Columns:
    """Keys in order of first appearance. Once it is closed, new keys share a last column, as JSON."""

    def __init__(self) -> None:
        self._names: dict[str, None] = {}
        self._closed = False

    def __len__(self) -> int:
        return len(self._names) + self._closed

    def fit(self, cells: Cells) -> bool:
        return self._closed or cells.keys() <= self._names.keys()

    def admit(self, cells: Cells) -> None:
        if self.fit(cells):
            return
        for name in cells:
            if name not in self._names and len(self._names) == MAX_COLUMNS:
                self.close()
                return
            self._names[name] = None

    def close(self) -> None:
        self._closed = True

    def header(self) -> bytes:
        overflow = _OVERFLOW
        while overflow in self._names:
            overflow += "_"
        return _BYTE_ORDER_MARK + _row([*self._names, overflow][: len(self)])

    def row(self, cells: Cells) -> bytes:
        values = [cells.get(name) for name in self._names]
        if self._closed:
            values.append({name: value for name, value in cells.items() if name not in self._names} or None)
        return _row(values)


def _row(values: Iterable[object]) -> bytes:
    first, *others = map(_cell, values)
    # Readers skip a blank line, which a row of one empty cell would be.
    return ",".join([first or '""', *others]).encode() + ROW_END


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str) and _FORMULA.match(value):
        value = "'" + value
    text = value if isinstance(value, str) else to_json(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
