"""Where the seeds stand in a table: below which headings, and in which columns."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from trio_crawl._web.seedaddresses import (
    FILE_LIKELIHOOD,
    HOST,
    SCHEME,
    URL_HEADING,
    holds_address,
    is_address,
    likelihood_of,
)
from trio_crawl._web.seednotes import Notes
from trio_crawl._web.seedrows import Row

# Of a row's own site. A plain `Domain` may be that of an email address, or the one that a backlink leads to.
_OWN_HEADING = re.compile(
    r"(?i)(?:company|business|organi[sz]ation|official)[ _]?(?:domain(?:[ _]?name)?|(?:web ?)?site|ur[li])"
    r"|(?:www|(?:site |sitio )?web|web ?se?ite|home ?page)s?(?:[ _]?(?:ur[li]|address))?"
)
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Layout:
    """What a list's first lines showed. It is decided once, and holds for every later line."""

    separator: str | None
    start: int  # the line of the first seed
    headings: list[list[str]]
    column: int = 0  # the URL column, in which a separator may be part of a URL
    width: int = 0  # of the heading row, if there is one
    bare: range = range(1)  # the columns in which a bare hostname counts: one, unless the list is one line
    names: dict[int, str] = field(default_factory=dict)  # the heading of each column that holds addresses
    websites: int | None = None  # a further column of bare hostnames, in which other text is no error

    def seeds(self, number: int, cells: list[str], notes: Notes) -> Iterator[str]:
        if self.width > self.column and any(cells[self.width :]):
            cells = self._rejoined(number, cells)
        for column, cell in enumerate(cells):
            if column not in self.bare:
                is_seed = (
                    bool(SCHEME.match(cell))
                    or (len(cells) == 1 and is_address(cell))
                    or (column == self.websites and bool(HOST.match(cell)))
                )
            else:
                is_seed = is_address(cell) or not (
                    not cell or _TOTAL.fullmatch(cell) or self._has_another_seed(cells)
                )
            if is_seed:
                yield cell
            elif "://" in cell or (column in self.names and (is_address(cell) or holds_address(cell))):
                place = f" of the column {name[:50]!r}" if (name := self.names.get(column)) else ""
                notes.add(number, cell, f"is left out{place}; to crawl it, begin its cell with https://")

    def _has_another_seed(self, cells: list[str]) -> bool:
        websites = [] if self.websites is None else cells[self.websites : self.websites + 1]
        return any(map(SCHEME.match, cells)) or any(map(HOST.match, websites))

    def _rejoined(self, number: int, cells: list[str]) -> list[str]:
        """A row wider than its heading may have a separator in its URL."""
        before, rest = cells[: self.column], cells[self.column :]
        is_cut = self.separator in (",", ";", "|") and "/" in SCHEME.sub("", rest[0])
        if not is_cut or " " in rest[1] or SCHEME.match(rest[1]):
            return cells
        if self.column < self.width - 1:
            raise ValueError(f"line {number}: it has more cells than the heading; put its URL in quotes")
        return [*before, str(self.separator).join(rest)]


def table_layout(separator: str, rows: list[Row], start: int) -> Layout:
    scores: defaultdict[int, float] = defaultdict(float)
    for _, cells in rows:
        for column, cell in enumerate(cells):
            if likelihood := likelihood_of(cell):
                scores[column] += likelihood
    first = next((at for at, (_, cells) in enumerate(rows) if any(map(is_address, cells))), 0)
    heading = defaultdict(str, enumerate(rows[first - 1][1] if first else []))
    for column in scores:
        scores[column] *= 8 if URL_HEADING.search(heading[column]) else 1
    column = max(sorted(scores), key=scores.__getitem__, default=0)
    data = [cells for _, cells in rows[first:]]
    names = {at: heading[at] for at in sorted(scores) if at == column or _is_of_addresses(data, at)}
    is_one_line = len(data) == 1 and sum(map(bool, heading.values())) < 2
    bare = range(len(data[0])) if is_one_line and _are_alike(data[0]) else range(column, column + 1)
    websites = _websites(data, names, column)
    for at, (_, cells) in enumerate(rows):
        may_be_bare = [cell for place, cell in enumerate(cells) if place in bare or place == websites]
        if any(map(is_address, may_be_bare)) or any(map(SCHEME.match, cells)):
            headings = _headings([above for _, above in rows[:at]], column)
            width = max(map(len, headings), default=0)
            start = rows[len(headings)][0]
            return Layout(
                separator, start, headings, column, width if width > 1 else 0, bare, names, websites
            )
    return Layout(separator, start, [])


def _is_of_addresses(data: list[list[str]], column: int) -> bool:
    """Placeholders such as `n/a` may outnumber the addresses, but one `Node.js` makes no such column."""
    cells = {cell for row in data for cell in row[column : column + 1] if cell}
    return 2 * sum(likelihood_of(cell) > FILE_LIKELIHOOD for cell in cells) >= len(cells)


def _are_alike(cells: list[str]) -> bool:
    """Whether all are hosts, and not a host with its owner's name or its IP address."""
    likelihoods = {likelihood_of(cell) for cell in cells if cell}
    return len(likelihoods) == 1 and min(likelihoods) > FILE_LIKELIHOOD


def _websites(data: list[list[str]], names: dict[int, str], column: int) -> int | None:
    """A `Website` column that has lost the place of the URL column to one such as `LinkedIn URL`."""
    if names.get(column, "").lower() in ("url", "urls") or _OWN_HEADING.fullmatch(names.get(column, "")):
        return None
    plain = (at for at, name in names.items() if _OWN_HEADING.fullmatch(name))
    return next((at for at in plain if _names_other_hosts(data, at, column)), None)


def _names_other_hosts(data: list[list[str]], column: int, url_column: int) -> bool:
    """An export may only repeat the host of each row's URL."""
    pairs = [(row[column], row[url_column]) for row in data if len(row) > max(column, url_column)]
    repeats = [_dotted_host(url).endswith(_dotted_host(host)) for host, url in pairs if HOST.match(host)]
    return 2 * sum(repeats) < len(repeats)


def _dotted_host(address: str) -> str:
    return "." + re.split("[:/?#]", SCHEME.sub("", address))[0].lower().removeprefix("www.")


def _headings(rows: list[list[str]], column: int) -> list[list[str]]:
    """Of the rows above the first URL, those after one that names the URL column are data gone wrong."""
    width = max(map(len, rows), default=0)
    for at in reversed(range(len(rows))):
        cells = rows[at]
        if sum(map(bool, cells)) == width > max(column, 1) and URL_HEADING.search(cells[column]):
            return rows[: at + 1]
    return rows
