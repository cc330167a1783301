"""Tables of data, as opposed to those that only lay a page out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain, islice

from turbohtml import Element

from trio_crawl._web.prose import inline, spacing

_MOST_COLUMNS = 1000  # as for `colspan` in HTML
_LONGEST_REPEATED = 200
_LONGEST_CELL = 1500
_MAY_BE_CODE = f"pre, {spacing.STYLED}"


class Form(Enum):
    GRID = auto()
    RECORDS = auto()  # data with cells that no row of Markdown can hold: each follows its column's name
    LAYOUT = auto()


Cell = tuple[str, Element]  # with its Markdown first


def _rows_of(table: Element) -> Iterator[list[Element]]:
    """Those that have cells. The first few tell the form of most tables."""
    children = [child for child in table if type(child) is Element]
    for row in (row for child in children for row in ([child] if child.tag == "tr" else child)):
        is_row = type(row) is Element and row.tag == "tr"
        if is_row and (cells := [cell for cell in row if type(cell) is Element and cell.tag in ("td", "th")]):
            yield cells


def form_of(table: Element) -> Form:
    if table.attr("role") in ("presentation", "none"):
        return Form.LAYOUT
    first = list(islice(_rows_of(table), 2))
    has_header = len(first) > 1 and _is_header(first[0])
    if all(len(row) < 2 for row in chain(first, _rows_of(table))):
        return Form.RECORDS if has_header else Form.LAYOUT
    if table.select_one("table") is not None or any(map(_has_lines, table.select(_MAY_BE_CODE))):
        return Form.RECORDS if has_header else Form.LAYOUT
    if table.select_one("pre") is not None and not has_header:
        return Form.LAYOUT
    if table.select_one("th, thead, caption") is not None:
        return Form.GRID
    rows = list(_rows_of(table))
    has_blocks = table.select_one("h1, h2, h3, h4, h5, h6, blockquote, form, hr, p + p, ul, ol") is not None
    is_long = any(len(cell.text) > _LONGEST_CELL for row in rows for cell in row)
    is_regular = len(rows) > 2 and len(set(map(len, rows))) == 1 and not table.select_one("h1, h2, h3")
    is_strip = len(rows) == 1 and table.select_one("p, div, br") is not None
    return Form.LAYOUT if is_long or is_strip or (has_blocks and not is_regular) else Form.GRID


def _has_lines(node: Element) -> bool:
    return "\n" in (node.text.strip() if node.tag == "pre" else spacing.code_of(node))


def _is_header(row: list[Element]) -> bool:
    """All its cells are headers, except perhaps for an empty corner."""
    if len(row) < 2 and row[0].attr("class") == "filename":
        return False
    section = row[0].parent and row[0].parent.parent
    if type(section) is Element and section.tag == "thead":
        return True
    return row[-1].tag == "th" and all(cell.tag == "th" or not cell.text.strip() for cell in row)


def _span(cell: Element, name: str) -> int:
    value = (cell.attr(name) or "").strip()
    if not (value.isascii() and value.isdigit()):
        return 1
    return min(int(value[:9]), _MOST_COLUMNS) or (_MOST_COLUMNS if name == "rowspan" else 1)


@dataclass
class Table:
    """Collects the cells of one table."""

    element: Element
    form: Form
    rows: list[list[Cell]] = field(default_factory=list)

    def add(self, element: Element, markdown: str) -> None:
        self.rows[-1].append((markdown, element))

    def blocks(self) -> list[str]:
        rows = [row for row in self.rows if row]
        grid = [[markdown for markdown, _ in row] for row in rows]
        if not any(map(any, grid)):
            return []
        headers = 0
        while headers < max(1, len(rows) - 1) and _is_header([cell for _, cell in rows[headers]]):
            if headers and len(rows[headers]) < 2:  # the title of a group of rows
                break
            headers += 1
        if self.element.select_one("[rowspan], [colspan]") is not None:
            grid = _spread(rows, headers)
        width = max(map(_filled_width, grid)) or 1
        grid = [line[:width] for line in grid]
        columns = ([row[n] for row in grid[:headers] if n < len(row)] for n in range(width))
        names = [" ".join(filter(None, dict.fromkeys(column))) for column in columns]
        if self.form is Form.RECORDS:
            return _records(names, grid[headers:])
        is_ragged = width * len(grid) > 10 * sum(map(len, grid))  # padding would outweigh the cells
        body = (row if is_ragged else row + [""] * (width - len(row)) for row in grid[headers:] if any(row))
        lines = (
            " | ".join([cell.replace("|", "\\|") for cell in row]) for row in (names, ["---"] * width, *body)
        )
        return ["\n".join(f"| {line} |" for line in lines)]


def _spread(rows: list[list[Cell]], headers: int) -> list[list[str]]:
    """Each cell in its column. One that spans rows is repeated, and so is a header over other headers."""
    spare = 1000 + 10 * sum(map(len, rows))  # spans may not multiply the output by more
    above: dict[int, tuple[int, str]] = {}  # by column: the last row that a cell reaches, and its text
    grid = []
    for number, row in enumerate(rows):
        line: list[str] = []
        for cell in (*row, None):
            while spare > 0 and above.get(len(line), (-1, ""))[0] >= number:
                line.append(above[len(line)][1])
                spare -= 1
            if cell is None:
                break
            markdown, element = cell
            again = markdown if len(markdown) <= _LONGEST_REPEATED else ""
            last = number + _span(element, "rowspan") - 1
            across = max(1, min(_span(element, "colspan"), spare))
            spare -= across - 1
            for count in range(across):
                beside = again if count == 0 or number < headers - 1 else ""
                if last > number:
                    above[len(line)] = last, beside
                line.append(beside if count else markdown)
        grid.append(line)
    return grid


def _filled_width(line: list[str]) -> int:
    """Its length without the empty cells at its end."""
    width = len(line)
    while width and not line[width - 1]:
        width -= 1
    return width


def _records(names: list[str], rows: list[list[str]]) -> list[str]:
    if len(names) == 1:
        return [*filter(None, names), *(inline.indent(row[0], "- ", "  ") for row in rows if row[0])]
    blocks = []
    for row in rows:
        for name, cell in zip(names, row, strict=False):
            if cell and 0 < len(name) <= _LONGEST_REPEATED and "\n" not in name:
                label = f"{name}:" if "*" in name else f"**{name}:**"
                is_phrase = "\n" not in cell and not cell.startswith(("#", ">", "- ", "1. "))
                blocks += [f"{label} {cell}"] if is_phrase else [label, cell]
            elif cell:
                blocks.append(cell)
        blocks.append("---")
    unused = [name for name in names if len(name) > _LONGEST_REPEATED or "\n" in name]
    return unused + blocks[:-1]
