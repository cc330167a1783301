"""What a list's first lines show: whether it is a table, and what separates its cells."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, product

from trio_crawl._web.seedaddresses import SCHEME, URL_HEADING, holds_address, is_address
from trio_crawl._web.seedlayout import Layout, table_layout
from trio_crawl._web.seednotes import Notes
from trio_crawl._web.seedrows import Line, Row, is_content, may_be_row, split_rows, whole_line

SAMPLE_LINES = 200


def find_layout(lines: Iterator[Line]) -> Layout:
    top = list(islice(lines, SAMPLE_LINES))
    sample = list(islice(_telling(chain(top, lines)), SAMPLE_LINES))
    if sample and (declared := re.fullmatch(r'\ufeff?"?sep=([^\w"])"?', sample[0][1])):
        return table_layout(declared[1], _sample_rows(sample[1:], declared[1]), sample[0][0] + 1)
    tables = {separator: _sample_rows(sample, separator) for separator in "\t;,| "}
    support = {separator: _support(separator, rows, sample) for separator, rows in tables.items()}
    best = max(support, key=support.__getitem__)
    if support[best]:
        return table_layout(best, tables[best], 1)
    seeds = [(number, seed) for number, line in sample if (seed := whole_line(line))]
    start = next((number for number, seed in seeds if not _is_title(seed)), 0)
    if not start and (linked := [number for number, seed in seeds if "](http" in seed]):
        raise ValueError(f"line {linked[0]}: Markdown links are not read; give each URL alone")
    if not start and (labelled := [number for number, seed in seeds if holds_address(seed)]):
        raise ValueError(f"line {labelled[0]}: it has text before its address; give each address alone")
    if not start:  # every row may begin with `#`
        for (number, line), separator in product(top, "\t;,|"):
            if may_be_row(line, separator):
                return Layout(separator, number, [])
    if seeds and not start:
        raise ValueError(f"line {seeds[0][0]}: no URL or hostname is here or in the lines just after")
    return Layout(None, start, [[seed] for number, seed in seeds if number < start])


def _telling(lines: Iterable[Line]) -> Iterator[Line]:
    """Leaves out blanks and comments, unless they may close a quoted cell."""
    is_quoted = False
    for number, line in lines:
        if is_content(line) or (is_quoted and '"' in line):
            is_quoted ^= line.count('"') % 2 == 1
            yield number, line


def _is_title(line: str) -> bool:
    word = re.split("[ \t,;]", line, maxsplit=1)[0]
    return not is_address(word) and "@" not in word


def _sample_rows(sample: list[Line], separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(ValueError):  # the sample may end inside a cell, and a real fault is met again later
        rows.extend(split_rows(iter(sample), separator, Notes()))
    return rows


def _support(separator: str, rows: list[Row], sample: list[Line]) -> float:
    """How many rows show that this separates cells, and is no part of a URL."""
    first = next((at for at, (_, cells) in enumerate(rows) if any(map(is_address, cells))), len(rows))
    data = [cells for _, cells in rows[first:] if any(map(is_address, cells))]
    split = [cells for cells in data if len(cells) > 1 and not cells[1].startswith("#")]
    if separator == " ":  # weaker than any other, and prose above a list is no table
        labelled = sum(not is_address(cells[0]) and any(map(SCHEME.match, cells)) for cells in split)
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
    if any(URL_HEADING.search(cell) and " " not in cell for cell in cells):
        return True
    if len(cells) == 2 and all("?" in row[0] for row in split):
        return False
    return len(split) == len(data) or (2 * len(split) > len(data) and any(map(URL_HEADING.search, cells)))


def _is_cut_between_cells(cells: list[str]) -> bool:
    first, second = cells[:2]
    if not is_address(first) or not second or any(re.search(r" |\w@\w", cell) for cell in cells[1:]):
        return True
    if "?" in first or "#" in first or "=" in second:
        return False
    is_complete = "/" not in SCHEME.sub("", first) or first.endswith(("/", ".html", ".htm", ".php", ".pdf"))
    return is_complete or bool(SCHEME.match(second)) or (second.istitle() and second.isalpha())
