"""A tree as plain text or Markdown."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from trio_crawl._web import tree
from trio_crawl._web.prose import tags

if TYPE_CHECKING:
    import turbohtml

_APART = tags.BLOCKS | tags.BOXES | {"admonition", "br", "heading", "signature"}
_AS_SPACES = bytes.maketrans(b"\t\n\f\r", b"    ")


def collapse(text: str) -> str:
    """Each run of HTML white space as one space, and none at the ends."""
    # Splitting would be shorter, but takes ten times the text's memory.
    for space in "\t\n\f\r":
        text = text.replace(space, " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.strip(" ")


def to_text(root: turbohtml.Element, *, is_xml: bool = False) -> str:
    """The words that a reader would see inside an element."""
    words = bytearray()  # as a string, one emoji would make every copy four times as large
    for piece in _pieces_of_xml(root) if is_xml else _pieces(root):
        words += piece.encode("utf-8", "surrogatepass")
    words = words.translate(_AS_SPACES)
    while b"  " in words:
        words = words.replace(b"  ", b" ")
    words = words.strip(b" ")
    return words.decode("utf-8", "surrogatepass")


def _pieces(root: turbohtml.Element) -> Iterator[str]:
    from trio_crawl._web.prose import walk

    kinds: list[str] = []
    href, touches_link = None, False  # of the latest link, and whether nothing has come since its end
    for event in walk.Walk(root):
        if type(event) is str:
            touches_link = False
            yield event
        elif event is None:
            kind = kinds.pop()
            touches_link |= kind == "a" and href is not None
            if kind in _APART:
                yield " "
        elif isinstance(event, walk.Listing):
            yield from (" ", event.code, " ")
        elif isinstance(event, walk.Formula):
            yield f" {event.tex} " if event.is_displayed else event.tex
        elif isinstance(event, tuple):
            kind, node = event
            if kind == "img" and walk.is_emoji(node):
                kind = "emoji"
                yield node.attr("alt") or ""
            elif kind in _APART:
                yield " "
            elif kind == "a":
                before, href = href, node.attr("href")
                if touches_link and href not in (None, before) and "code" not in kinds[-2:]:
                    yield " "  # only a style sheet parts them
            kinds.append(kind)


def _pieces_of_xml(root: turbohtml.Element) -> Iterator[str]:
    """In XML a name has no meaning, except that HTML's blocks still part words."""
    from turbohtml import Element, Text

    open_nodes = [(iter(root), "")]
    while open_nodes:
        node = next(open_nodes[-1][0], None)
        if node is None:
            yield open_nodes.pop()[1]
        elif type(node) is Text:
            yield node.data
        elif type(node) is Element and node.tag not in ("script", "style"):
            gap = " " if node.tag in _APART or node.tag in tags.UNSEEN else ""
            open_nodes.append((iter(node), gap))
            yield gap


def to_markdown(root: turbohtml.Element, base: str | None, encoding: str, *, is_xml: bool = False) -> str:
    from trio_crawl._web.prose.markdown import Writer

    if is_xml:  # only HTML's elements have a meaning in Markdown
        root = tree.parse(root.inner_html if root.tag in tags.UNSEEN else root.html).root or root
    return Writer(base, encoding).write(root)
