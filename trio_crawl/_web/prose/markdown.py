"""A walk as CommonMark, with GitHub's tables, strikethrough and formulas."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from turbohtml import DocumentFragment, Element, Node, Text

from trio_crawl._web.prose import inline, listings, tables, tags
from trio_crawl._web.prose.formulas import Formula
from trio_crawl._web.prose.inline import CODE, TEXT
from trio_crawl._web.prose.links import Addresses
from trio_crawl._web.prose.tables import Form
from trio_crawl._web.prose.walk import LONGEST_CLASSES, SPECIAL, Event, Listing, Walk, is_emoji, role_of

_End = Callable[[], object] | None
_Start = Callable[["Writer", str, Element], _End]

_EMPHASES = {
    "b": "**",
    "strong": "**",
    "em": "*",
    "i": "*",
    "var": "*",
    "del": "~~",
    "s": "~~",
    "strike": "~~",
}
_LISTS = tags.names("dir menu ol ul")
_LIST_START = re.compile(r"(?:-|1\.) ")
_MOST_RUNS = 20_000  # in a paragraph, which holds them until it ends
_DEEPEST = 20  # of lists, quotes and tables, since each level writes all its lines again


class Writer(Walk):
    """Writes one element. Each `_start_` method returns what to do at the end of what it started."""

    def __init__(self, root: Element, base: str | None, encoding: str) -> None:
        super().__init__(root)
        self._addresses = Addresses(base, encoding)
        self._paragraph = inline.Paragraph()
        self._style = inline.PLAIN
        self._styles: list[inline.Style] = []  # those to go back to
        self._blocks: list[str] = []  # of the innermost item, quote or cell
        self._outer: list[list[str]] = []  # and of those around it
        self._numbers: list[tuple[int, int] | None] = []  # for each open list, its next number and its step
        self._definitions: list[tuple[list[str], set[int]]] = []  # each inner `dl`: its blocks and terms
        self._tables: list[tables.Table] = []
        self._line_break: str | None = None  # what stands for a break where all must be on one line
        self._latest_image = ""

    def write(self) -> str:
        paragraph, unusual = self._paragraph, self._unusual
        ends: list[_End] = []  # of the starts among the events
        open_nodes: list[tuple[Iterator[Node | Event], _End]] = []
        end: _End = None
        children = iter(self._of_root())
        while True:
            for node in children:
                if type(node) is Text:
                    self._latest = text = node.data
                    paragraph.add(text, self._style)
                elif type(node) is Element:
                    tag, classes = node.tag, node.attr("class")
                    if classes and len(classes) > LONGEST_CLASSES:  # a slice of each would cost more
                        classes = classes[:LONGEST_CLASSES]
                    role = role_of(classes) if classes else None
                    if role or tag in SPECIAL or (unusual and node in unusual):
                        open_nodes.append((children, end))
                        children, end = iter(self._of_unusual(node, role, children)), None
                        break
                    inside = node.children
                    if len(inside) != 1 or type(only := inside[0]) is not Text:
                        open_nodes.append((children, end))
                        children = iter(inside)
                        end = _STARTS[tag](self, tag, node) if tag in _STARTS else None
                        break
                    self._latest = text = only.data  # most hold only text, and need not be opened
                    if tag in tags.CODE and len(paragraph.runs) <= _MOST_RUNS:
                        paragraph.add(text, (self._style[0], CODE))
                    else:
                        own_end = _STARTS[tag](self, tag, node) if tag in _STARTS else None
                        paragraph.add(text, self._style)
                        if own_end:
                            own_end()
                elif type(node) is DocumentFragment:
                    open_nodes.append((children, end))
                    children, end = iter(node), None
                    break
                elif not isinstance(node, Node):
                    self._take(node, ends)
            else:
                if end:
                    end()
                if not open_nodes:
                    self._end_paragraph()
                    return str("\n\n".join(self._blocks))
                children, end = open_nodes.pop()

    def _take(self, event: Event, ends: list[_End]) -> None:
        if event is None:
            if end := ends.pop():
                end()
        elif isinstance(event, str):
            self._paragraph.add(event, self._style)
        elif isinstance(event, Formula):
            self._formula(event)
        elif isinstance(event, Listing):
            self._listing(event)
        else:
            start = Writer._start_block if event[0] in _BLOCK_STARTS else _STARTS.get(event[0])
            ends.append(start and start(self, *event))

    def _start_paragraph(self, kind: str, node: Element) -> _End:
        if self._paragraph.runs:
            self._end_paragraph()
        return self._end_paragraph

    def _start_code(self, kind: str, node: Element) -> _End:
        return self._start_style(None, CODE)

    def _start_emphasis(self, kind: str, node: Element) -> _End:
        return self._start_style(_EMPHASES[kind], TEXT) if self._style[1] == TEXT else None

    def _start_box(self, kind: str, node: Element) -> _End:
        if kind == "input" and node.attr("type") == "checkbox" and node.closest("li") is not None:
            self._checkbox(node)
        self._space()
        return self._space

    def _start_block(self, kind: str, node: Element) -> _End:
        if self._paragraph.runs:
            self._end_paragraph()
        if self._line_break is not None:
            return self._start_within_line(kind)
        if kind in ("dl", "dt") and node.closest("div.toc") is not None:  # DocBook's table of contents
            kind = "ul" if kind == "dl" else "li"
        return _BLOCK_STARTS[kind](self, kind, node) or self._end_paragraph

    def _start_term(self, kind: str, node: Element) -> _End:
        if self._definitions and self._definitions[-1][0] is self._blocks:
            self._definitions[-1][1].add(len(self._blocks))
        if kind == "signature":
            return self._then_end_paragraph(self._start_style(None, CODE))
        return self._start_title(kind, node)

    def _start_title(self, kind: str, node: Element) -> _End:
        if node.select_one("h1, h2, h3, h4, h5, h6, p"):
            return None
        return self._then_end_paragraph(self._start_style("**", self._style[1]))

    def _start_heading(self, kind: str, node: Element) -> _End:
        if _is_title_of_note(node):
            return self._start_title(kind, node)
        return self._start_line(" ", partial(self._heading, int(kind[1])))

    def _start_rule(self, kind: str, node: Element) -> _End:
        if self._blocks[-1:] != ["---"]:
            self._blocks.append("---")
        return None

    def _start_table(self, kind: str, node: Element) -> _End:
        form = tables.form_of(node) if len(self._outer) + len(self._tables) < _DEEPEST else Form.LAYOUT
        self._tables.append(tables.Table(node, form))
        return self._end_table

    def _start_indented(self, kind: str, node: Element) -> _End:
        if len(self._outer) >= _DEEPEST:
            return None
        if kind == "li":
            return self._start_container(partial(self._item, node))
        if kind in _LISTS:
            self._numbers.append(_numbering(node) if kind == "ol" else None)
            return self._start_container(self._list)
        if kind == "dl":
            return None if node.closest("dd") is None else self._start_inner_definitions()
        return self._start_container(self._quote)

    # Within a paragraph

    def _space(self) -> None:
        self._paragraph.add(" ", self._style)

    def _break(self) -> None:
        if self._line_break is None and self._paragraph.ends_with(inline.BREAK):
            self._end_paragraph()
        elif not self._paragraph.ends_with(inline.BULLET):
            self._paragraph.add_raw(inline.BREAK)

    def _start_style(self, mark: str | None, kind: int) -> _End:
        if len(self._paragraph.runs) > _MOST_RUNS and self._line_break is None:
            self._end_paragraph()
        self._styles.append(self._style)
        marks = self._style[0]
        self._style = (marks if mark is None or mark in marks else (*marks, mark)), kind
        return self._end_style

    def _end_style(self) -> None:
        self._style = self._styles.pop()

    def _start_link(self, tag: str, link: Element) -> _End:
        marks, kind = self._style
        if (marks and inline.is_link(marks)) or (address := self._addresses.of_link(link)) is None:
            return None
        mark = f"]({address})"
        if kind == TEXT and self._paragraph.ends_in_another_link(mark):
            self._space()  # only a style sheet parts them
        return self._start_style(mark, kind)

    def _image(self, image: Element) -> None:
        alt = " ".join((image.attr("alt") or "").split())
        address = None if is_emoji(image) else self._addresses.of_image(image)
        if address is None:
            self._paragraph.add(alt if is_emoji(image) else f" {alt} ", self._style)
        elif address != self._latest_image or image.closest("noscript") is None:  # a lazy image's stand-in
            self._paragraph.add_raw(f"![{inline.escape(alt, in_brackets=True)}]({address})", self._style[0])
            self._latest_image = address

    def _checkbox(self, box: Element) -> None:
        if not self._paragraph.runs and not self._blocks:
            self._paragraph.add_raw(inline.TICKED if "checked" in box.attrs else inline.UNTICKED)

    def _formula(self, formula: Formula) -> None:
        if formula.is_displayed and self._line_break is None:
            self._end_paragraph()
            self._blocks.append(inline.tex(formula))
        else:
            self._paragraph.add_raw(inline.tex(formula._replace(is_displayed=False)), self._style[0])

    # Blocks

    def _end_paragraph(self) -> None:
        if not self._paragraph.runs:
            return
        for mark in self._style[0]:
            if mark[0] == "]":
                self._addresses.count(mark)
        if self._line_break is not None:
            self._break()
        elif text := self._paragraph.take("  \n"):
            self._blocks.append(text)

    def _then_end_paragraph(self, first: _End) -> _End:
        def end() -> None:
            if first:
                first()
            self._end_paragraph()

        return end

    def _listing(self, listing: Listing) -> None:
        self._end_paragraph()
        if self._line_break is not None:
            for line in listing.code.split("\n"):
                self._paragraph.add(line, (self._style[0], CODE))
                self._paragraph.add_raw(inline.BREAK)
        elif listing.code:
            fence = inline.backticks(listing.code, 3)
            self._blocks.append(f"{fence}{listings.language(listing.element)}\n{listing.code}\n{fence}")

    def _start_line(self, line_break: str, finish: Callable[[str], None]) -> _End:
        """A heading or a cell, in which blocks become parts of one line."""
        self._line_break = line_break

        def end() -> None:
            self._line_break = None
            finish(self._paragraph.take(line_break))

        return end

    def _start_within_line(self, kind: str) -> _End:
        if kind == "li" and self._line_break == "<br>":
            self._paragraph.add_raw(inline.BULLET)
            self._space()
        return self._end_paragraph

    def _heading(self, level: int, text: str) -> None:
        if text:
            closing = len(text.rstrip("#"))  # after a space, number signs would only close the heading
            if closing < len(text) and text[closing - 1 : closing] in ("", " "):
                text = f"{text[:closing]}\\{text[closing:]}"
            self._blocks.append(f"{'#' * level} {text}")

    def _start_container(self, finish: Callable[[list[str]], None]) -> _End:
        self._outer.append(self._blocks)
        self._blocks = []

        def end() -> None:
            self._end_paragraph()
            blocks, self._blocks = self._blocks, self._outer.pop()
            finish(blocks)

        return end

    def _quote(self, blocks: list[str]) -> None:
        if blocks:
            self._blocks.append(inline.indent("\n\n".join(blocks), "> ", "> "))

    def _item(self, item: Element, blocks: list[str]) -> None:
        marker = "- "
        if self._numbers and (numbering := self._numbers[-1]) is not None:
            number, step = _number(item, "value", numbering[0]), numbering[1]
            marker, self._numbers[-1] = f"{number}. ", (max(0, number + step), step)
        while blocks[:1] == ["---"]:  # after a marker, it would make the whole line a rule
            del blocks[0]
        if blocks:
            is_tight = len(blocks) == 2 and _LIST_START.match(blocks[1]) and "\n" not in blocks[0]
            text = ("\n" if is_tight else "\n\n").join(blocks)
            self._blocks.append(_Item(inline.indent(text, marker, " " * len(marker))))

    def _list(self, blocks: list[str]) -> None:
        self._numbers.pop()
        is_tight = all(type(block) in (_Item, _List) and "\n\n" not in block for block in blocks)
        margin = ""
        for place, block in enumerate(blocks):
            if type(block) is _List:  # one that follows an item, where it should be inside it
                blocks[place] = inline.indent(block, margin, margin)
            else:
                margin = " " * (block.index(" ") + 1) if type(block) is _Item else ""
        if blocks:
            self._blocks.append(_List(("\n" if is_tight else "\n\n").join(blocks)))

    def _start_inner_definitions(self) -> _End:
        """Terms within a definition are a list, or nothing would show where the outer one goes on."""
        terms: set[int] = set()  # the blocks at which they begin

        def finish(blocks: list[str]) -> None:
            self._definitions.pop()
            starts = sorted({0, *terms})
            for start, end in zip(starts, [*starts[1:], len(blocks)], strict=True):
                if text := "\n\n".join(blocks[start:end]):
                    self._blocks.append(inline.indent(text, "- ", "  ") if start in terms else text)

        end = self._start_container(finish)
        self._definitions.append((self._blocks, terms))
        return end

    def _start_in_table(self, kind: str, node: Element) -> _End:
        if self._paragraph.runs:
            self._end_paragraph()
        table = self._tables[-1] if self._tables else None
        if table is None or table.form is Form.LAYOUT or self._line_break is not None:
            return self._end_paragraph
        if kind == "tr" or not table.rows:
            table.rows.append([])
        if kind == "tr":
            return self._end_paragraph
        if table.form is Form.GRID:
            return self._start_line("<br>", partial(table.add, node))
        return self._start_container(lambda blocks: table.add(node, "\n\n".join(blocks)))

    def _end_table(self) -> None:
        self._end_paragraph()
        self._blocks += self._tables.pop().blocks()


# The blocks that are more than a paragraph, by tag or by a kind that a walk adds.
_BLOCK_STARTS: dict[str, _Start] = {
    **dict.fromkeys(("dt", "signature"), Writer._start_term),
    **dict.fromkeys(("heading", "legend", "summary"), Writer._start_title),
    **dict.fromkeys(tags.HEADINGS, Writer._start_heading),
    **dict.fromkeys((*_LISTS, "admonition", "blockquote", "dl", "li"), Writer._start_indented),
    "hr": Writer._start_rule,
    "table": Writer._start_table,
}
# By tag. Any other element only holds its children.
_STARTS: dict[str, _Start] = {
    **dict.fromkeys(tags.BLOCKS, Writer._start_paragraph),
    **dict.fromkeys(_BLOCK_STARTS.keys() & tags.BLOCKS, Writer._start_block),
    **dict.fromkeys(tags.BOXES, Writer._start_box),
    **dict.fromkeys(tags.CODE, Writer._start_code),
    **dict.fromkeys(_EMPHASES, Writer._start_emphasis),
    **dict.fromkeys(("tr", "td", "th"), Writer._start_in_table),
    "a": Writer._start_link,
    "br": lambda writer, kind, node: writer._break(),
    "img": lambda writer, kind, node: writer._image(node),
}


class _Item(str):
    """A block that is an item of a list."""

    __slots__ = ()


class _List(str):
    """A block that is a whole list."""

    __slots__ = ()


def _numbering(ordered: Element) -> tuple[int, int]:
    if "reversed" not in ordered.attrs:
        return _number(ordered, "start", 1), 1
    return _number(ordered, "start", sum(getattr(each, "tag", None) == "li" for each in ordered)), -1


def _number(node: Element, name: str, default: int) -> int:
    value = node.attr(name) or ""
    return int(value) if value.isascii() and value.isdigit() and len(value) < 9 else default


def _is_title_of_note(heading: Element) -> bool:
    """DocBook heads a note with an `h3`, which starts no section."""
    return heading.has_class("title") and heading.matches(
        ":is(.note, .tip, .warning, .caution, .important) > *"
    )
