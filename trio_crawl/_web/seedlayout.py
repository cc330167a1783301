"""Where the seeds stand in a list's lines: its separator, its headings and its URL column."""

from __future__ import annotations

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice, product
from typing import Any, TypeAlias

from trio_crawl._web.seednotes import Notes

MAX_ROW_LINES = 1000
SAMPLE_LINES = 200
_FILE_LIKELIHOOD = 0.1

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
# Of a row's own site. A plain `Domain` may be that of an email address, or the one that a backlink leads to.
_OWN_HEADING = re.compile(
    r"(?i)(?:company|business|organi[sz]ation|official)[ _]?(?:domain(?:[ _]?name)?|(?:web ?)?site|ur[li])"
    r"|(?:www|(?:site |sitio )?web|web ?se?ite|home ?page)s?(?:[ _]?(?:ur[li]|address))?"
)
_WRAPPED = re.compile(
    r"""=HYPERLINK\("([^"]+)".*|=?"([^"]+)"|'(.+)'|<(.+)>|\u201c(.+)\u201d|'(.+)""", re.IGNORECASE
)
_NUMBERED_HEADING = re.compile(r"#[,;][^/.]+")  # its first column is called `#`
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_WORD = re.compile(r"""[^\s,;|()\[\]<>"'*`]+""")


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
                    bool(_SCHEME.match(cell))
                    or (len(cells) == 1 and is_address(cell))
                    or (column == self.websites and bool(_HOST.match(cell)))
                )
            else:
                is_seed = is_address(cell) or not (
                    not cell or _TOTAL.fullmatch(cell) or self._has_another_seed(cells)
                )
            if is_seed:
                yield cell
            elif "://" in cell or (column in self.names and (is_address(cell) or _holds_address(cell))):
                place = f" of the column {name[:50]!r}" if (name := self.names.get(column)) else ""
                notes.add(number, cell, f"is left out{place}; to crawl it, begin its cell with https://")

    def _has_another_seed(self, cells: list[str]) -> bool:
        websites = [] if self.websites is None else cells[self.websites : self.websites + 1]
        return any(map(_SCHEME.match, cells)) or any(map(_HOST.match, websites))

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


def note_title(number: int, line: str, notes: Notes) -> None:
    if _is_content(line) and _holds_address(line):
        notes.add(number, line, "is skipped as a title; to crawl its address, give that alone on a line")


def split_rows(lines: Iterator[Line], separator: str, notes: Notes) -> Iterator[_Row]:
    for number, line in lines:
        if _is_content(line):
            line = line.lstrip("\ufeff")
            if '"' in line:
                cells = _quoted_cells(number, line, lines, separator)
            else:
                cells = line.split(None if separator == " " else separator)
            cells = list(map(_unwrapped, cells))
            if not any(cells):
                continue
            if not cells[0].startswith("# "):  # a spreadsheet puts quotes around a comment
                yield number, cells
                continue
        if _may_be_row(line, separator):
            notes.add(number, line, "is skipped as a comment; if it is a row, remove its #")


def _may_be_row(comment: str, separator: str) -> bool:
    """`#1001,a.com` is a row or a row commented out, and only its author knows. `#a.com,1001` is no doubt."""
    first, *rest = (cell.strip(_PADDING + '"') for cell in comment.strip(_PADDING).split(separator))
    if not first.startswith("#") or (first == "#" and separator == " "):
        return False
    return not is_address(first.lstrip('# "')) and any(is_address(_unwrapped(cell)) for cell in rest)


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


def _holds_address(text: str) -> bool:
    return "://" in text or any(_likelihood(word) > _FILE_LIKELIHOOD for word in _WORD.findall(text))


def find_layout(lines: Iterator[Line]) -> Layout:
    top = list(islice(lines, SAMPLE_LINES))
    sample = list(islice(_telling(chain(top, lines)), SAMPLE_LINES))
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
    if not start and (labelled := [number for number, seed in seeds if _holds_address(seed)]):
        raise ValueError(f"line {labelled[0]}: it has text before its address; give each address alone")
    if not start:  # every row may begin with `#`
        for (number, line), separator in product(top, "\t;,|"):
            if _may_be_row(line, separator):
                return Layout(separator, number, [])
    if seeds and not start:
        raise ValueError(f"line {seeds[0][0]}: no URL or hostname is here or in the lines just after")
    return Layout(None, start, [[seed] for number, seed in seeds if number < start])


def _is_title(line: str) -> bool:
    word = re.split("[ \t,;]", line, maxsplit=1)[0]
    return not is_address(word) and "@" not in word


def _sample_rows(sample: list[Line], separator: str) -> list[_Row]:
    rows: list[_Row] = []
    with suppress(ValueError):  # the sample may end inside a cell, and a real fault is met again later
        rows.extend(split_rows(iter(sample), separator, Notes()))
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
    heading = defaultdict(str, enumerate(rows[first - 1][1] if first else []))
    for column in scores:
        scores[column] *= 8 if _URL_HEADING.search(heading[column]) else 1
    column = max(sorted(scores), key=scores.__getitem__, default=0)
    data = [cells for _, cells in rows[first:]]
    names = {at: heading[at] for at in sorted(scores) if at == column or _is_of_addresses(data, at)}
    is_one_line = len(data) == 1 and sum(map(bool, heading.values())) < 2
    bare = range(len(data[0])) if is_one_line and _are_alike(data[0]) else range(column, column + 1)
    websites = _websites(data, names, column)
    for at, (_, cells) in enumerate(rows):
        may_be_bare = [cell for place, cell in enumerate(cells) if place in bare or place == websites]
        if any(map(is_address, may_be_bare)) or any(map(_SCHEME.match, cells)):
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
    return 2 * sum(_likelihood(cell) > _FILE_LIKELIHOOD for cell in cells) >= len(cells)


def _are_alike(cells: list[str]) -> bool:
    """Whether all are hosts, and not a host with its owner's name or its IP address."""
    likelihoods = {_likelihood(cell) for cell in cells if cell}
    return len(likelihoods) == 1 and min(likelihoods) > _FILE_LIKELIHOOD


def _websites(data: list[list[str]], names: dict[int, str], column: int) -> int | None:
    """A `Website` column that has lost the place of the URL column to one such as `LinkedIn URL`."""
    if names.get(column, "").lower() in ("url", "urls") or _OWN_HEADING.fullmatch(names.get(column, "")):
        return None
    plain = (at for at, name in names.items() if _OWN_HEADING.fullmatch(name))
    return next((at for at in plain if _names_other_hosts(data, at, column)), None)


def _names_other_hosts(data: list[list[str]], column: int, url_column: int) -> bool:
    """An export may only repeat the host of each row's URL."""
    pairs = [(row[column], row[url_column]) for row in data if len(row) > max(column, url_column)]
    repeats = [_dotted_host(url).endswith(_dotted_host(host)) for host, url in pairs if _HOST.match(host)]
    return 2 * sum(repeats) < len(repeats)


def _dotted_host(address: str) -> str:
    return "." + re.split("[:/?#]", _SCHEME.sub("", address))[0].lower().removeprefix("www.")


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
        return _FILE_LIKELIHOOD
    return 1 if _suffixes().publicsuffix(host[1].rpartition(".")[2]) else 0.3


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False, only_icann=True)
