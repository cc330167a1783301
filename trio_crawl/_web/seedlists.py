"""Lists of seeds as people save them: one URL a line, or a table from a spreadsheet.

The first lines decide the layout, and the rest is streamed.
"""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, count, islice
from typing import IO, Any, TypeAlias

from trio_crawl._web import encoding, urls

MAX_LINE_LENGTH = 64 * 1024
MAX_ROW_LINES = 1000
SAMPLE_LINES = 200

_Line: TypeAlias = tuple[int, str]
_Row: TypeAlias = tuple[int, list[str]]

_NOT_LISTS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or an archive; save it as CSV or plain text",
    rb"\x1f\x8b": "compressed; unpack it first",
    rb"%PDF-|\{\\rtf": "a formatted document; save it as plain text",
    rb"(?i)\W*<(\?xml|!doctype|html|urlset)": "XML or HTML, not one URL a line or a table",
    rb'[\s\[]*\{\s*"': "JSON, not one URL a line or a table",
}
_PADDING = " \t\n\f\v\x1a\xa0\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
_SCHEME = re.compile("https?://", re.IGNORECASE)
_ATTEMPT = re.compile(r"[\w+-]*+(?::[/\\]|;?//)|https?[:;]\S", re.IGNORECASE)  # meant as a URL, right or not
_HOST = re.compile(
    r"((?:[\w\u0300-\u1fff\udc80-\udcff-]++\.)++(?:(?:[^\W\d_]|[\u0300-\u1fff]){2,}+|xn--[\w-]++)|\d{1,3}(?:\.\d{1,3}){3}|localhost"
    r"|\[[\da-f:.]++\]|[a-z][\w-]*+(?=:\d))\.?(?::\d++)?(?:[/?#]|$)",
    re.IGNORECASE,
)
# Most lines match this, which is several times quicker than parsing them.
_SURELY_VALID = re.compile(
    r"(?:https?://)?(?:[a-z0-9]++(?:-[a-z0-9]++)*+\.)++[a-z]{2,}+(?::[0-9]{1,4})?(?:/[!-~]*+)?"
)
_FILE_NAME = re.compile(r"\.(?:zip|mov|md|py|sh|rs|pdf|html?|txt|csv|png|jpe?g|docx?|xlsx?)$", re.IGNORECASE)
_URL_HEADING = re.compile(
    r"(?<![a-z])(?:ur[li]|link|(?:web)?site|domain|host(?:name)?|homepage)s?(?![a-z])", re.IGNORECASE
)
_WRAPPED = re.compile(
    r"""=HYPERLINK\("([^"]++)".*|=?"([^"]+)"|'(.+)'|<(.+)>|\u201c(.+)\u201d|'(.+)""", re.IGNORECASE
)
_NUMBERED_HEADING = re.compile(r"#[,;][^/.]++")  # its first column is called `#`
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_CONTROL = re.compile("[\0-\x08\x0e-\x19]")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


def read_seeds(file: IO[bytes]) -> Iterator[str]:
    """The seeds in a seekable file, as typed. A `ValueError` names the first line that cannot be used."""
    layout = _layout(list(islice(_telling(_lines(file)), SAMPLE_LINES)))
    decoder = encoding.UrlDecoder(_evidence(file))
    if layout.separator is not None:
        for number, cells in _rows(_lines(file), layout.separator):
            if number >= layout.start and cells not in layout.headings:
                yield from (_checked(number, cell, decoder) for cell in layout.seeds(number, cells))
        return
    is_valid, start = _SURELY_VALID.fullmatch, layout.start
    for number, line in _lines(file):
        if is_valid(line):
            yield line
        elif number >= start and (seed := _whole_line(line)) and [seed] not in layout.headings:
            yield _checked(number, seed, decoder)


@dataclass(frozen=True, slots=True)
class _Layout:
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
                if _SCHEME.match(cell) or (len(cells) == 1 and _is_address(cell)):
                    yield cell
            elif _is_address(cell) or not (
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


def _lines(file: IO[bytes]) -> Iterator[_Line]:
    return enumerate(chain.from_iterable(_blocks_of_lines(file)), 1)


def _evidence(file: IO[bytes]) -> Iterator[bytes]:
    with suppress(ValueError):  # a fault is met again in its turn
        yield from (line.encode(errors="surrogateescape") for _, line in _lines(file) if not line.isascii())


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Each reading keeps its own place, so one may begin in the middle of another."""
    for position in count(0, MAX_LINE_LENGTH):
        file.seek(position)
        if not (block := file.read(MAX_LINE_LENGTH)):
            return
        yield block


def _blocks_of_lines(file: IO[bytes]) -> Iterator[list[str]]:
    start = next(_blocks(file), b"")
    for signature, kind in _NOT_LISTS.items():
        if re.match(signature, start[:1024]):
            raise ValueError(f"it is {kind}")
    # Bytes that are not UTF-8 are kept for later: they matter only inside a URL.
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder("utf-8")("surrogateescape"), translate=True
    )
    unfinished, number = "", 1
    for block in chain(encoding.without_wide_characters(start, _blocks(file)), [b""]):
        text = unfinished + decoder.decode(block, final=not block)
        lines = text.split("\n")
        if "\0" in text and len(_CONTROL.findall(text)) > 1 + len(text) // 50:  # exports do hold stray ones
            number += text.count("\n", 0, text.index("\0"))
            raise ValueError(f"line {number}: it holds binary data; save the list as CSV or plain text")
        if len(lines[0]) > MAX_LINE_LENGTH:  # no other line is longer than a block
            raise ValueError(f"line {number}: it is longer than {MAX_LINE_LENGTH:,} characters")
        unfinished = lines.pop() if block else ""
        yield lines
        number += len(lines)


def _is_content(line: str) -> bool:
    line = line.strip(_PADDING)
    if line.startswith("#"):
        return _NUMBERED_HEADING.fullmatch(line) is not None
    return bool(line) and not line.startswith("```")


def _telling(lines: Iterable[_Line]) -> Iterator[_Line]:
    """Leaves out blanks and comments, unless they may close a quoted cell."""
    is_quoted = False
    for number, line in lines:
        if _is_content(line) or (is_quoted and '"' in line):
            is_quoted ^= line.count('"') % 2 == 1
            yield number, line


def _whole_line(line: str) -> str:
    line = _unwrapped(re.split(r"\s#", line.strip(_PADDING), maxsplit=1)[0])
    return line if _is_content(line.strip(",;")) and line[0] != "#" else ""


def _unwrapped(cell: str) -> str:
    cell = cell.strip(_PADDING)
    wrapped = _WRAPPED.fullmatch(cell)
    return wrapped[wrapped.lastindex or 0].strip(_PADDING) if wrapped else cell


def _rows(lines: Iterator[_Line], separator: str) -> Iterator[_Row]:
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


def _quoted_cells(number: int, line: str, more: Iterator[_Line], separator: str) -> list[str]:
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
    following = (text + "\n" for _, text in islice(more, MAX_ROW_LINES - 1))
    reader = csv.reader(chain([line + "\n"], following), strict=True, **dialect)
    try:
        return next(reader)
    except csv.Error:
        if reader.line_num > 1 or line.count('"') % 2:
            raise ValueError(f"line {number}: a quotation mark is not closed") from None
        return next(csv.reader([line], **dialect))  # text follows a closing quote


def _is_address(cell: str) -> bool:
    return bool(_ATTEMPT.match(cell) or _HOST.match(cell))


def _checked(number: int, seed: str, decoder: encoding.UrlDecoder) -> str:
    if _SURELY_VALID.fullmatch(seed):
        return seed
    try:
        if _NOT_UTF8.search(seed):
            seed = decoder.decode(seed.encode(errors="surrogateescape"))
        if "\ufffd" in seed:
            raise ValueError("its URL is in an unknown encoding; save the file as UTF-8")
        if _CONTROL.search(seed):
            raise ValueError("its URL holds a control character")
        urls.parse_seed(seed)
        if not _is_address(seed):  # a stray word or number would pass for a host
            raise ValueError(
                f"{seed[:200]!r} is not a URL to crawl: it has no scheme and is no full hostname"
            )
    except ValueError as error:
        raise ValueError(f"line {number}: {error}") from None
    return seed


def _layout(sample: list[_Line]) -> _Layout:
    if sample and (declared := re.fullmatch(r'\ufeff?"?sep=([^\w"])"?', sample[0][1])):
        return _table(declared[1], _sample_rows(sample[1:], declared[1]), sample[0][0] + 1)
    tables = {separator: _sample_rows(sample, separator) for separator in "\t;,| "}
    support = {separator: _support(separator, rows, sample) for separator, rows in tables.items()}
    best = max(support, key=support.__getitem__)
    if support[best]:
        return _table(best, tables[best], 1)
    seeds = [(number, seed) for number, line in sample if (seed := _whole_line(line))]
    start = next((number for number, seed in seeds if not _is_title(seed)), 0)
    if seeds and not start:
        raise ValueError(f"line {seeds[0][0]}: no URL or hostname is here or in the lines just after")
    return _Layout(None, start, [[seed] for number, seed in seeds if number < start])


def _is_title(line: str) -> bool:
    word = re.split("[ \t,;]", line, maxsplit=1)[0]
    return not _is_address(word) and "@" not in word


def _sample_rows(sample: list[_Line], separator: str) -> list[_Row]:
    rows: list[_Row] = []
    with suppress(ValueError):  # the sample may end inside a cell, and a real fault is met again later
        rows.extend(_rows(iter(sample), separator))
    return rows


def _support(separator: str, rows: list[_Row], sample: list[_Line]) -> float:
    """How many rows show that this separates cells, and is no part of a URL."""
    first = next((at for at, (_, cells) in enumerate(rows) if any(map(_is_address, cells))), len(rows))
    data = [cells for _, cells in rows[first:] if any(map(_is_address, cells))]
    split = [cells for cells in data if len(cells) > 1 and not cells[1].startswith("#")]
    if separator == " ":  # weaker than any other, and prose above a list is no table
        labelled = sum(not _is_address(cells[0]) and any(map(_SCHEME.match, cells)) for cells in split)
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
    if not _is_address(first) or not second or any(re.search(r" |\w@\w", cell) for cell in cells[1:]):
        return True
    if "?" in first or "#" in first or "=" in second:
        return False
    is_complete = "/" not in _SCHEME.sub("", first) or first.endswith(("/", ".html", ".htm", ".php", ".pdf"))
    return is_complete or bool(_SCHEME.match(second)) or (second.istitle() and second.isalpha())


def _table(separator: str, rows: list[_Row], start: int) -> _Layout:
    scores: defaultdict[int, float] = defaultdict(float)
    for _, cells in rows:
        for column, cell in enumerate(cells):
            if likelihood := _likelihood(cell):
                scores[column] += likelihood
    first = next((at for at, (_, cells) in enumerate(rows) if any(map(_is_address, cells))), 0)
    for _, cells in rows[:first][-1:]:
        for column in scores.keys() & range(len(cells)):
            scores[column] *= 8 if _URL_HEADING.search(cells[column]) else 1
    column = max(sorted(scores), key=scores.__getitem__, default=0)
    for at, (_, cells) in enumerate(rows):
        if any(map(_is_address, cells[column : column + 1])) or any(map(_SCHEME.match, cells)):
            headings = _headings([heading for _, heading in rows[:at]], column)
            width = max(map(len, headings), default=0)
            return _Layout(separator, rows[len(headings)][0], headings, column, width if width > 1 else 0)
    return _Layout(separator, start, [])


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
