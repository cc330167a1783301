"""Where the seeds stand in a list's lines: its separator, its headings and its URL column."""

from __future__ import annotations

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any, TypeAlias

MAX_ROW_LINES = 1000
SAMPLE_LINES = 200

Line: TypeAlias = tuple[int, str]
_Row: TypeAlias = tuple[int, list[str]]

_PADDING = " \t\n\f\v\x1a\xa0\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
_SCHEME = re.compile("https?://", re.IGNORECASE)
_ATTEMPT = re.compile(r"[\w+-]*(?::[/\\]|;?//)|https?[:;]\S", re.IGNORECASE)  # meant as a URL, right or not
_HOST = re.compile(
    r"((?:[\w\u0300-\u1fff\udc80-\udcff-]+\.)+(?:(?:[^\W\d_]|[\u0300-\u1fff]){2,}|xn--[\w-]+)(?!\.)"
    r"|\d{1,3}(?:\.\d{1,3}){3}|localhost|\[[\da-f:.]+\]|[a-z][\w-]*(?=:\d))\.?(?::\d+)?(?:[/?#]|$)",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"\.(?:zip|mov|md|py|sh|rs|pdf|html?|txt|csv|png|jpe?g|docx?|xlsx?)$", re.IGNORECASE)
_URL_HEADING = re.compile(
    r"(?<![a-z])(?:ur[li]|link|(?:web)?site|domain|host(?:name)?|homepage)s?(?![a-z])", re.IGNORECASE
)
_WRAPPED = re.compile(
    r"""=HYPERLINK\("([^"]+)".*|=?"([^"]+)"|'(.+)'|<(.+)>|\u201c(.+)\u201d|'(.+)""", re.IGNORECASE
)
_NUMBERED_HEADING = re.compile(r"#[,;][^/.]+")  # its first column is called `#`
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Layout:
    """What a list's first lines showed. It is decided once, and holds for every later line."""

    separator: str | None
    start: int  # the line of the first seed
    headings: list[list[str]]
    column: int = 0  # the only one in which a bare hostname counts
    width: int = 0  # of the heading row, if there is one

    def seeds(self, number: int, cells: list[str]) -> Iterator[str]:
        if self.width > self.column and any(cells[self.width :]):
            cells = self._rejoined(number, cells)
        for column, cell in enumerate(cells):
            if column != self.column:
                if _SCHEME.match(cell) or (len(cells) == 1 and is_address(cell)):
                    yield cell
            elif is_address(cell) or not (
                not cell or _TOTAL.fullmatch(cell) or any(map(_SCHEME.match, cells))
            ):
                yield cell

    def _rejoined(self, number: int, cells: list[str]) -> list[str]:
        """A row wider than its heading may have a separator in its URL."""
        before, rest = cells[: self.column], cells[self.column :]
        is_cut = self.separator in (",", ";", "|") and "/" in _SCHEME.sub("", rest[0])
        if not is_cut or " " in rest[1] or _SCHEME.match(rest[1]):
            return cells
        if self.column < self.width - 1:
            raise ValueError(f"line {number}: it has more cells than the heading; put its URL in quotes")
        return [*before, str(self.separator).join(rest)]


def _is_content(line: str) -> bool:
    line = line.strip(_PADDING)
    if line.startswith("#"):
        return _NUMBERED_HEADING.fullmatch(line) is not None
    return bool(line) and not line.startswith("```")


def _telling(lines: Iterable[Line]) -> Iterator[Line]:
    """Leaves out blanks and comments, unless they may close a quoted cell."""
    is_quoted = False
    for number, line in lines:
        if _is_content(line) or (is_quoted and '"' in line):
            is_quoted ^= line.count('"') % 2 == 1
            yield number, line


def whole_line(line: str) -> str:
    line = _unwrapped(re.split(r"\s#", line.strip(_PADDING), maxsplit=1)[0])
    return line if _is_content(line.strip(",;")) and line[0] != "#" else ""


def _unwrapped(cell: str) -> str:
    cell = cell.strip(_PADDING)
    wrapped = _WRAPPED.fullmatch(cell)
    return wrapped[wrapped.lastindex or 0].strip(_PADDING) if wrapped else cell


def split_rows(lines: Iterator[Line], separator: str) -> Iterator[_Row]:
    for number, line in lines:
        if not _is_content(line):
            continue
        line = line.lstrip("\ufeff")
        if '"' in line:
            cells = _quoted_cells(number, line, lines, separator)
        else:
            cells = line.split(None if separator == " " else separator)
        cells = list(map(_unwrapped, cells))
        if any(cells) and not cells[0].startswith("# "):
            yield number, cells


def _quoted_cells(number: int, line: str, more: Iterator[Line], separator: str) -> list[str]:
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
    following = (text + "\n" for _, text in islice(more, MAX_ROW_LINES - 1))
    reader = csv.reader(chain([line + "\n"], following), strict=True, **dialect)
    try:
        return next(reader)
    except csv.Error:
        if reader.line_num > 1 or line.count('"') % 2:
            raise ValueError(f"line {number}: a quotation mark is not closed") from None
        return next(csv.reader([line], **dialect))  # text follows a closing quote


def is_address(cell: str) -> bool:
    return bool(_ATTEMPT.match(cell) or _HOST.match(cell))


def find_layout(lines: Iterable[Line]) -> Layout:
    sample = list(islice(_telling(lines), SAMPLE_LINES))
    if sample and (declared := re.fullmatch(r'\ufeff?"?sep=([^\w"])"?', sample[0][1])):
        return _table(declared[1], _sample_rows(sample[1:], declared[1]), sample[0][0] + 1)
    tables = {separator: _sample_rows(sample, separator) for separator in "\t;,| "}
    support = {separator: _support(separator, rows, sample) for separator, rows in tables.items()}
    best = max(support, key=support.__getitem__)
    if support[best]:
        return _table(best, tables[best], 1)
    seeds = [(number, seed) for number, line in sample if (seed := whole_line(line))]
    start = next((number for number, seed in seeds if not _is_title(seed)), 0)
    if not start and (linked := [number for number, seed in seeds if "](http" in seed]):
        raise ValueError(f"line {linked[0]}: Markdown links are not read; give each URL alone")
    if seeds and not start:
        raise ValueError(f"line {seeds[0][0]}: no URL or hostname is here or in the lines just after")
    return Layout(None, start, [[seed] for number, seed in seeds if number < start])


def _is_title(line: str) -> bool:
    word = re.split("[ \t,;]", line, maxsplit=1)[0]
    return not is_address(word) and "@" not in word


def _sample_rows(sample: list[Line], separator: str) -> list[_Row]:
    rows: list[_Row] = []
    with suppress(ValueError):  # the sample may end inside a cell, and a real fault is met again later
        rows.extend(split_rows(iter(sample), separator))
    return rows


def _support(separator: str, rows: list[_Row], sample: list[Line]) -> float:
    """How many rows show that this separates cells, and is no part of a URL."""
    first = next((at for at, (_, cells) in enumerate(rows) if any(map(is_address, cells))), len(rows))
    data = [cells for _, cells in rows[first:] if any(map(is_address, cells))]
    split = [cells for cells in data if len(cells) > 1 and not cells[1].startswith("#")]
    if separator == " ":  # weaker than any other, and prose above a list is no table
        labelled = sum(not is_address(cells[0]) and any(map(_SCHEME.match, cells)) for cells in split)
        return 0.5 if labelled == len(data) > 1 else 0
    is_usual = 2 * len(split) > len(data)
    if (is_usual and separator == "\t") or (first and _is_heading(rows[first - 1][1], split, data)):
        return len(split) + 1
    quoted = re.compile(f'"[{separator}]|[{separator}]"')
    shown = sum(map(_is_cut_between_cells, split)) or sum(bool(quoted.search(line)) for _, line in sample)
    return shown if split and (len(split) == len(data) or (is_usual and 2 * shown > len(data))) else 0


def _is_heading(cells: list[str], split: list[list[str]], data: list[list[str]]) -> bool:
    """Whether a row names the columns below it, and is no title that happens to hold a comma."""
    if len(cells) not in map(len, split):
        return False
    if any(_URL_HEADING.search(cell) and " " not in cell for cell in cells):
        return True
    if len(cells) == 2 and all("?" in row[0] for row in split):
        return False
    return len(split) == len(data) or (2 * len(split) > len(data) and any(map(_URL_HEADING.search, cells)))


def _is_cut_between_cells(cells: list[str]) -> bool:
    first, second = cells[:2]
    if not is_address(first) or not second or any(re.search(r" |\w@\w", cell) for cell in cells[1:]):
        return True
    if "?" in first or "#" in first or "=" in second:
        return False
    is_complete = "/" not in _SCHEME.sub("", first) or first.endswith(("/", ".html", ".htm", ".php", ".pdf"))
    return is_complete or bool(_SCHEME.match(second)) or (second.istitle() and second.isalpha())


def _table(separator: str, rows: list[_Row], start: int) -> Layout:
    scores: defaultdict[int, float] = defaultdict(float)
    for _, cells in rows:
        for column, cell in enumerate(cells):
            if likelihood := _likelihood(cell):
                scores[column] += likelihood
    first = next((at for at, (_, cells) in enumerate(rows) if any(map(is_address, cells))), 0)
    for _, cells in rows[:first][-1:]:
        for column in scores.keys() & range(len(cells)):
            scores[column] *= 8 if _URL_HEADING.search(cells[column]) else 1
    column = max(sorted(scores), key=scores.__getitem__, default=0)
    for at, (_, cells) in enumerate(rows):
        if any(map(is_address, cells[column : column + 1])) or any(map(_SCHEME.match, cells)):
            headings = _headings([heading for _, heading in rows[:at]], column)
            width = max(map(len, headings), default=0)
            return Layout(separator, rows[len(headings)][0], headings, column, width if width > 1 else 0)
    return Layout(separator, start, [])


def _headings(rows: list[list[str]], column: int) -> list[list[str]]:
    """Of the rows above the first URL, those after one that names the URL column are data gone wrong."""
    width = max(map(len, rows), default=0)
    for at in reversed(range(len(rows))):
        cells = rows[at]
        if sum(map(bool, cells)) == width > max(column, 1) and _URL_HEADING.search(cells[column]):
            return rows[: at + 1]
    return rows


def _likelihood(cell: str) -> float:
    """How surely a cell is an address. `report.zip` and `ann.lee` could be hosts, but seldom are."""
    if _ATTEMPT.match(cell):
        return 2
    host = _HOST.match(cell)
    if host is None:
        return 0
    if _FILE_NAME.search(host[1]):
        return 0.1
    return 1 if _suffixes().publicsuffix(host[1].rpartition(".")[2]) else 0.3


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False, only_icann=True)
