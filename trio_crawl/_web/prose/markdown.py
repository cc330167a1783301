"""The events of a walk as CommonMark, with GitHub's tables, strikethrough and formulas."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from turbohtml import Element

from trio_crawl._web.prose import inline, listings, tables, tags
from trio_crawl._web.prose.formulas import Formula
from trio_crawl._web.prose.inline import CODE, RAW, TEXT
from trio_crawl._web.prose.links import Addresses
from trio_crawl._web.prose.tables import Form
from trio_crawl._web.prose.walk import Listing, Walk, is_emoji

_End = Callable[[], object] | None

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
_CODE = tags.names("code kbd samp tt")
_TITLES = tags.names("dt heading legend summary")
_LISTS = tags.names("dir menu ol ul")
_LIST_START = re.compile(r"(?:-|1\.) ")
_MOST_RUNS = 20_000  # in a paragraph, which holds them until it ends
_DEEPEST = 20  # of lists, quotes and tables, since each level writes all its lines again


class Writer:
    """Writes one element. Each `_start_` method returns what to do at the end of what it started."""

    def __init__(self, base: str | None, encoding: str) -> None:
        self._addresses = Addresses(base, encoding)
        self._paragraph = inline.Paragraph()
        self._marks: inline.Marks = ()
        self._kind = TEXT
        self._styles: list[tuple[inline.Marks, int]] = []  # the marks and kinds to go back to
        self._blocks: list[str] = []  # of the innermost item, quote or cell
        self._outer: list[list[str]] = []  # and of those around it
        self._numbers: list[int | None] = []  # for each open list, its next number
        self._definitions: list[tuple[list[str], set[int]]] = []  # each inner `dl`: its blocks and terms
        self._tables: list[tables.Table] = []
        self._line_break: str | None = None  # what stands for a break where all must be on one line
        self._latest_image = ""

    def write(self, root: Element) -> str:
        ends: list[_End] = []
        paragraph = self._paragraph
        for event in Walk(root):
            if type(event) is str:
                if paragraph.runs or not event.isspace():
                    paragraph.add(event, self._marks, self._kind)
            elif event is None:
                if end := ends.pop():
                    end()
            elif type(event) is tuple:
                ends.append(self._start(*event))
            elif isinstance(event, Formula):
                self._formula(event)
            elif isinstance(event, Listing):
                self._listing(event)
        self._end_paragraph()
        return str("\n\n".join(self._blocks))

    def _start(self, kind: str, node: Element) -> _End:
        if kind == "a":
            return self._start_link(node)
        if kind in ("p", "div"):  # the commonest, for which nothing below matters
            self._end_paragraph()
            return self._end_paragraph
        if kind in _CODE:
            return self._start_style(None, CODE)
        if kind in _EMPHASES:
            return self._start_style(_EMPHASES[kind], self._kind) if self._kind == TEXT else None
        if kind == "br":
            self._break()
            return None
        if kind == "img":
            self._image(node)
            return None
        if kind in tags.BOXES:
            if kind == "input" and node.attr("type") == "checkbox" and node.closest("li") is not None:
                self._checkbox(node)
            self._space()
            return self._space
        if kind not in tags.BLOCKS and kind not in ("admonition", "heading", "signature"):
            return None
        self._end_paragraph()
        if self._line_break is not None:
            return self._start_within_line(kind)
        return self._start_block(kind, node) or self._end_paragraph

    def _start_block(self, kind: str, node: Element) -> _End:
        if kind in ("dl", "dt") and node.closest("div.toc") is not None:  # DocBook's table of contents
            kind = "ul" if kind == "dl" else "li"
        if kind in ("dt", "signature") and self._definitions and self._definitions[-1][0] is self._blocks:
            self._definitions[-1][1].add(len(self._blocks))
        if kind == "signature":
            return self._then_end_paragraph(self._start_style(None, CODE))
        if kind in _TITLES or (kind in tags.HEADINGS and _is_title_of_note(node)):
            return None if node.select_one("h1, h2, h3, h4, h5, h6, p") else self._start_title()
        if kind in tags.HEADINGS:
            return self._start_line(" ", partial(self._heading, int(kind[1])))
        if kind == "hr" and self._blocks[-1:] != ["---"]:
            self._blocks.append("---")
        if kind in ("tr", "td", "th") and self._tables:
            return self._start_in_table(kind, node)
        if kind == "table":
            form = tables.form_of(node) if len(self._outer) + len(self._tables) < _DEEPEST else Form.LAYOUT
            self._tables.append(tables.Table(form))
            return self._end_table
        if len(self._outer) >= _DEEPEST:
            return None
        if kind in _LISTS:
            self._numbers.append(_number(node, "start", 1) if kind == "ol" else None)
            return self._start_container(self._list)
        if kind == "dl" and node.closest("dd") is not None:
            return self._start_inner_definitions()
        if kind == "li":
            return self._start_container(partial(self._item, node))
        return self._start_container(self._quote) if kind in ("blockquote", "admonition") else None

    # Within a paragraph

    def _space(self) -> None:
        self._paragraph.add(" ", self._marks, self._kind)

    def _break(self) -> None:
        if self._line_break is None and self._paragraph.ends_with(inline.BREAK):
            self._end_paragraph()
        elif not self._paragraph.ends_with(inline.BULLET):
            self._paragraph.add(inline.BREAK, (), RAW)

    def _start_style(self, mark: str | None, kind: int) -> _End:
        if len(self._paragraph.runs) > _MOST_RUNS and self._line_break is None:
            self._end_paragraph()
        self._styles.append((self._marks, self._kind))
        if mark is not None and mark not in self._marks:
            self._marks += (mark,)
        self._kind = kind
        return self._end_style

    def _end_style(self) -> None:
        self._marks, self._kind = self._styles.pop()

    def _start_link(self, link: Element) -> _End:
        is_in_link = bool(self._marks) and any(mark[0] == "]" for mark in self._marks)
        address = None if is_in_link else self._addresses.of_link(link)
        if address is None:
            return None
        mark = f"]({address})"
        if self._kind == TEXT and self._paragraph.ends_in_another_link(mark):
            self._space()  # only a style sheet parts them
        return self._start_style(mark, self._kind)

    def _image(self, image: Element) -> None:
        alt = " ".join((image.attr("alt") or "").split())
        address = None if is_emoji(image) else self._addresses.of_image(image)
        if address is None:
            self._paragraph.add(alt if is_emoji(image) else f" {alt} ", self._marks, self._kind)
        elif address != self._latest_image or image.closest("noscript") is None:  # a lazy image's stand-in
            self._paragraph.add(f"![{inline.escape(alt, in_brackets=True)}]({address})", self._marks, RAW)
            self._latest_image = address

    def _checkbox(self, box: Element) -> None:
        if not self._paragraph.runs and not self._blocks:
            self._paragraph.add(inline.TICKED if "checked" in box.attrs else inline.UNTICKED, (), RAW)

    def _formula(self, formula: Formula) -> None:
        if formula.is_displayed and self._line_break is None:
            self._end_paragraph()
            self._blocks.append(inline.tex(formula))
        else:
            self._paragraph.add(inline.tex(formula._replace(is_displayed=False)), self._marks, RAW)

    # Blocks

    def _end_paragraph(self) -> None:
        if not self._paragraph.runs:
            return
        for mark in self._marks:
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

    def _start_title(self) -> _End:
        return self._then_end_paragraph(self._start_style("**", self._kind))

    def _listing(self, listing: Listing) -> None:
        self._end_paragraph()
        if self._line_break is not None:
            for line in listing.code.split("\n"):
                self._paragraph.add(line, self._marks, CODE)
                self._paragraph.add(inline.BREAK, (), RAW)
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
            self._paragraph.add(inline.BULLET, (), RAW)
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
        if self._numbers and (number := self._numbers[-1]) is not None:
            number = _number(item, "value", number)
            marker, self._numbers[-1] = f"{number}. ", number + 1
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
        table = self._tables[-1]
        if table.form is Form.LAYOUT:
            return None
        if kind == "tr" or not table.rows:
            table.rows.append([])
        if kind == "tr":
            return None

        def finish(markdown: str) -> None:
            table.rows[-1].append(tables.Cell(markdown, node))

        if table.form is Form.GRID:
            return self._start_line("<br>", finish)
        return self._start_container(lambda blocks: finish("\n\n".join(blocks)))

    def _end_table(self) -> None:
        self._end_paragraph()
        self._blocks += self._tables.pop().blocks()


class _Item(str):
    """A block that is an item of a list."""

    __slots__ = ()


class _List(str):
    """A block that is a whole list."""

    __slots__ = ()


def _number(node: Element, name: str, default: int) -> int:
    value = node.attr(name) or ""
    return int(value) if value.isascii() and value.isdigit() and len(value) < 9 else default


def _is_title_of_note(heading: Element) -> bool:
    """DocBook heads a note with an `h3`, which starts no section."""
    return heading.has_class("title") and heading.matches(
        ":is(.note, .tip, .warning, .caution, .important) > *"
    )
