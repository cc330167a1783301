"""A tree as plain text or Markdown."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from trio_crawl._web import tree

if TYPE_CHECKING:
    import turbohtml

_AS_SPACES = bytes.maketrans(b"\t\n\f\r", b"    ")
_MOST_RUNS = 10_000


def collapse(text: str) -> str:
    """Each run of HTML white space as one space, and none at the ends."""
    return single_spaced(text).strip(" ")


def single_spaced(text: str) -> str:
    # Splitting would be shorter, but takes ten times the text's memory.
    for space in "\t\n\f\r":
        if space in text:
            text = text.replace(space, " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text


def to_text(root: turbohtml.Element, *, is_xml: bool = False) -> str:
    """The words that a reader would see inside an element."""
    from trio_crawl._web.prose.words import Words

    words = _words_of_xml(root) if is_xml else Words(root).read()
    words = words.translate(_AS_SPACES)
    # A pattern is quickest, but holds an object for each run, so it takes only the first of very many.
    text, runs = re.subn(b"  +", b" ", words, count=_MOST_RUNS)
    del words
    while runs == _MOST_RUNS and b"  " in text:
        text = text.replace(b"  ", b" ")
    text = text.strip(b" ")
    return text.decode("utf-8", "surrogatepass")


def _words_of_xml(root: turbohtml.Element) -> bytearray:
    """In XML a name has no meaning, except that HTML's blocks still part words."""
    from turbohtml import Element, Text

    from trio_crawl._web.prose import tags

    words = bytearray()
    open_nodes = [(iter(root), b"")]
    while open_nodes:
        node = next(open_nodes[-1][0], None)
        if node is None:
            words += open_nodes.pop()[1]
        elif type(node) is Text:
            words += node.data.encode("utf-8", "surrogatepass")
        elif type(node) is Element and node.tag not in ("script", "style"):
            gap = b" " if node.tag in tags.APART or node.tag in tags.UNSEEN else b""
            open_nodes.append((iter(node), gap))
            words += gap
    return words


def to_markdown(root: turbohtml.Element, base: str | None, encoding: str, *, is_xml: bool = False) -> str:
    from trio_crawl._web.prose import tags
    from trio_crawl._web.prose.markdown import Writer

    if is_xml:  # only HTML's elements have a meaning in Markdown
        root = tree.parse(root.inner_html if root.tag in tags.UNSEEN else root.html).root or root
    return Writer(root, base, encoding).write()
