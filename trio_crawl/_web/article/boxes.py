"""A page as nested boxes: its block elements, each with the amount and kind of its text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from trio_crawl._web.article import names

if TYPE_CHECKING:
    from collections.abc import Iterator

    import turbohtml

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_BLOCKS = HEADINGS | frozenset(
    """address article aside blockquote center dd details dialog div dl dt fieldset figcaption figure footer
    form header hgroup li main menu nav noscript ol p pre search section summary table td th tr
    ul""".split()  # noqa: SIM905
)
_UNREAD = frozenset({"svg", "script", "iframe", "video", "audio"})


@dataclass(slots=True, eq=False)
class Box:
    """A block element. Its own text is what lies in no smaller box, and sizes are in characters."""

    element: turbohtml.Element
    tag: str
    names: frozenset[str]
    parent: Box | None
    start: int  # it and the boxes inside it are `boxes[start:end]`
    style: int  # the same for boxes with the same tags and first classes from the body down
    end: int = 0
    text: str = ""
    own_linked: int = 0
    size: int = 0  # this and the next two count the boxes inside it too
    linked: int = 0
    has_code: bool = False


def read(body: turbohtml.Element) -> list[Box]:
    """The boxes in document order, the body's first."""
    from turbohtml import DocumentFragment, Element, Text

    boxes = [Box(body, "body", names.NONE, None, 0, 0)]
    # For each open node: its children, its box, that box's text, whether it is in a link, and is the box.
    stack: list[tuple[Iterator[turbohtml.Node], Box, list[str], bool, bool]]
    stack = [(iter(body), boxes[0], [], False, True)]
    while stack:
        children, box, pieces, in_link, is_box = stack[-1]
        for node in children:
            if type(node) is Text:
                if piece := node.data.strip():
                    pieces.append(piece)
                    if in_link:
                        box.own_linked += len(piece) + 1
            elif type(node) is Element:
                tag = node.tag
                if tag in _BLOCKS or "-" in tag:
                    classes = node.attr("class") or ""
                    style = hash((box.style, tag, classes.partition(" ")[0]))
                    inner = Box(node, tag, names.of(node, tag, classes), box, len(boxes), style)
                    boxes.append(inner)
                    if tag == "pre":  # code is kept or dropped whole
                        stack.append((iter(()), inner, [node.text], False, True))
                    else:
                        stack.append((iter(node), inner, [], in_link, True))
                    break
                if tag not in _UNREAD:
                    is_link = in_link or (tag == "a" and node.attr("href") is not None)
                    stack.append((iter(node), box, pieces, is_link, False))
                    break
            elif type(node) is DocumentFragment:  # a shadow root
                stack.append((iter(node), box, pieces, in_link, False))
                break
        else:
            stack.pop()
            if is_box:
                _close(box, " ".join(pieces), len(boxes))
    return boxes


def _close(box: Box, text: str, end: int) -> None:
    box.text, box.end = text, end
    box.own_linked = min(box.own_linked, len(text))
    box.size += len(text)
    box.linked += box.own_linked
    box.has_code |= box.tag == "pre"
    if parent := box.parent:
        parent.size += box.size
        parent.linked += box.linked
        parent.has_code |= box.has_code
