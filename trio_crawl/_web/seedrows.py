"""A list's lines as rows of cells, without comments, quotes and padding."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TypeAlias

from trio_crawl._web.seedaddresses import holds_address, is_address
from trio_crawl._web.seednotes import Notes

MAX_ROW_LINES = 1000

Line: TypeAlias = tuple[int, str]
Row: TypeAlias = tuple[int, list[str]]

_PADDING = " \t\n\f\v\x1a\xa0\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
_WRAPPED = re.compile(
    r"""=HYPERLINK\("([^"]+)".*|=?"([^"]+)"|'(.+)'|<(.+)>|\u201c(.+)\u201d|'(.+)""", re.IGNORECASE
)
_NUMBERED_HEADING = re.compile(r"#[,;][^/.]+")  # its first column is called `#`


def is_content(line: str) -> bool:
    line = line.strip(_PADDING)
    if line.startswith("#"):
        return _NUMBERED_HEADING.fullmatch(line) is not None
    return bool(line) and not line.startswith("```")


def whole_line(line: str) -> str:
    line = _unwrapped(re.split(r"\s#", line.strip(_PADDING), maxsplit=1)[0])
    return line if is_content(line.strip(",;")) and line[0] != "#" else ""


def note_title(number: int, line: str, notes: Notes) -> None:
    if is_content(line) and holds_address(line):
        notes.add(number, line, "is skipped as a title; to crawl its address, give that alone on a line")


def split_rows(lines: Iterator[Line], separator: str, notes: Notes) -> Iterator[Row]:
    for number, line in lines:
        if is_content(line):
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
        if may_be_row(line, separator):
            notes.add(number, line, "is skipped as a comment; if it is a row, remove its #")


def may_be_row(comment: str, separator: str) -> bool:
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


def _unwrapped(cell: str) -> str:
    cell = cell.strip(_PADDING)
    wrapped = _WRAPPED.fullmatch(cell)
    return wrapped[wrapped.lastindex or 0].strip(_PADDING) if wrapped else cell
