"""A page as nested boxes: its block elements, each with the amount and kind of its text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from turbohtml import DocumentFragment, Element, Node, Text

from trio_crawl._web.article import names

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_BLOCKS = HEADINGS | frozenset(
    """address article aside blockquote center dd details dialog div dl dt fieldset figcaption figure footer
    form header hgroup li main menu nav noscript ol p pre search section summary table td th tr
    ul""".split()  # noqa: SIM905
)
UNREAD = frozenset({"svg", "script", "iframe", "video", "audio"})
CELLS = frozenset({"tr", "td", "th"})
# With no name, it adds nothing to its parent. Nor does an item, since a list is judged whole.
_WRAPPER = "div > div:only-child"
_HARMLESS = frozenset({"post", "body", "content"})  # nothing goes by these, so no table is searched for them


@dataclass(slots=True, eq=False)
class Box:
    """A block element. Its own text is what lies in no smaller box, and sizes are in characters."""

    element: Element
    tag: str
    names: frozenset[str]
    parent: Box | None
    start: int  # it and the boxes inside it are `boxes[start:end]`
    style: int  # the same for boxes with the same tags and first classes from the body down
    end: int = 0
    text: str = ""
    items: int = 0  # of a list
    own_linked: int = 0
    size: int = 0  # this and the next two count the boxes inside it too
    linked: int = 0
    has_code: bool = False


def read(body: Element, stand_ins: Mapping[Element, str] | None = None) -> list[Box]:
    """The boxes in document order, the body's first. Each costs a dozen passes, so few are made.

    A block that has a stand-in is read as if it held only that text.
    """
    further = names.by_attributes(body)
    tables: dict[Box, bool] = {}
    boxes = [Box(body, "body", names.NONE, None, 0, 0)]
    open_nodes: list[tuple[Iterator[Node], Box, list[str], bool]] = []
    pieces: list[str] = []  # of the box's own text
    children, box, in_link = iter(body), boxes[0], False
    while True:
        for node in children:
            if type(node) is Text:
                if piece := node.data.strip():
                    pieces.append(piece)
                    if in_link:
                        box.own_linked += len(piece) + 1
            elif type(node) is Element and (tag := node.tag) not in UNREAD:
                open_nodes.append((children, box, pieces, in_link))
                children = iter(node.children)
                if tag in _BLOCKS or "-" in tag:
                    classes, identifier = node.attr("class") or "", node.attr("id")
                    is_named = classes or identifier or tag in names.TAGS
                    found = names.of(tag, classes, identifier) if is_named else names.NONE
                    if found and tag in CELLS and not found <= _HARMLESS and _in_data(box, tables):
                        found = names.NONE  # its class names its column, such as `comment`
                    if node in further:
                        found |= further[node]
                    if found or not (tag == "li" or (tag == "div" and node.matches(_WRAPPER))):
                        style = hash((box.style, tag, classes.partition(" ")[0]))
                        boxes.append(box := Box(node, tag, found, box, len(boxes), style))
                        pieces = []
                    elif tag == "li":
                        box.items += 1
                    if tag == "pre":  # code is kept or dropped whole
                        box.text, box.has_code, children = node.text, True, iter(())
                    elif stand_ins and node in stand_ins:
                        pieces.append(stand_ins[node])
                        children = iter(())
                elif tag == "a" and not in_link:
                    in_link = node.attr("href") is not None
                break
            elif type(node) is DocumentFragment:  # a shadow root
                open_nodes.append((children, box, pieces, in_link))
                children = iter(node)
                break
        else:
            if not open_nodes:
                break
            ended, own = box, pieces
            children, box, pieces, in_link = open_nodes.pop()
            if ended is box:
                continue
            if own:
                _give_text(ended, own)
            elif ended is boxes[-1] and not (ended.names or ended.text):
                boxes.pop()  # with no text, it shares the fate of the box around it
    _give_text(box, pieces)
    _add_up(boxes)
    return boxes


def _give_text(box: Box, pieces: list[str]) -> None:
    box.text = " ".join(pieces)
    if box.own_linked:
        box.own_linked = box.linked = min(box.own_linked, len(box.text))


def _in_data(box: Box, known: dict[Box, bool]) -> bool:
    """Whether a row's table, or a table, has headers or is a grid of plain values, as no layout is."""
    table = box.parent if box.parent and box.tag == "tr" else box
    if table not in known:
        holds = table.element.select_one
        known[table] = not holds("table, h1, h2") and bool(
            holds("th") or (holds("tr + tr > td + td") and not holds("p, div, ul, br, a ~ a"))
        )
    return known[table]


def _add_up(boxes: list[Box]) -> None:
    for box in reversed(boxes):
        box.size += len(box.text)
        box.end = box.end or box.start + 1
        if parent := box.parent:
            parent.size += box.size
            parent.linked += box.linked
            parent.end = parent.end or box.end
            if box.has_code:
                parent.has_code = True
