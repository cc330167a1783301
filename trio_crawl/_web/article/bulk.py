"""The blocks of a manual's page whose insides cannot change what `landmarks` chooses.

Most of a manual is a few long blocks with no menu or landmark in them, which are kept or dropped whole. Their
sizes are only compared with those of menus, so one that is far longer than any menu need not be measured.
"""

from __future__ import annotations

from collections.abc import Container

from turbohtml import Element, Node

from trio_crawl._web.article import boxes, clutter, landmarks, names

_UNREAD = ", ".join(sorted(boxes.UNREAD))
# The commonest elements with a class are never boxes.
_MAY_BE_NAMED = "[class]:not(a, code, em, span), [id]:is(div, table, ul), [role]"
_LANDMARK_TAGS = boxes.UNREAD | {"article", "aside", "dialog", "footer", "header", "main", "nav"}
_NEEDS_READING = f"{clutter.MAIN}, article, h1, pre, {_UNREAD}"


def stand_ins(body: Element) -> dict[Element, str]:
    """For each block that need not be read, a text that leads to the same choice."""
    measured, holders = _landmarks(body)
    plain, longest = _split(body, measured, clutter.with_ancestors([*measured, *holders]))
    # A box's size is at most twice its text's length, as a space is counted between its pieces.
    least = max(2 * longest, landmarks.LONGEST_MOTTO)
    found = {block: start for block in plain if block.tag != "li" and (start := _start(block, least))}
    if found:  # then no menu beside them holds most of the page
        found |= {menu: menu.text.strip() for menu, named in measured.items() if _goes(menu, named, body)}
    return found


def _landmarks(body: Element) -> tuple[dict[Element, frozenset[str]], list[Element]]:
    """The elements whose true sizes may matter, with their names, and the others that must be boxes."""
    measured: dict[Element, frozenset[str]] = {}
    mains: list[Element] = []
    articles: list[Element] = []
    for element in {*body.select(_MAY_BE_NAMED), *body.iter_elements(_LANDMARK_TAGS)}:
        tag = element.tag
        named = names.of(tag, element.attr("class") or "", element.attr("id"))
        if role := element.attr("role"):
            named |= names.of_role(role)
        if tag in boxes.UNREAD or not named.isdisjoint(landmarks.FRAME):
            measured[element] = named
        if "<main>" in named:
            mains.append(element)
        if tag == "article":
            articles.append(element)
    if len(mains) > 1:  # the largest is chosen
        measured = dict.fromkeys(mains, names.NONE) | measured
    return measured, mains + articles + (body.select("h1") if articles else [])


def _split(body: Element, measured: Container[Node], around: set[Node]) -> tuple[list[Element], int]:
    """The outermost elements with no landmark in them, and the length of the longest that is measured."""
    plain: list[Element] = []
    longest = 0
    nodes = list(body)
    while nodes:
        if (node := nodes.pop()) in measured:
            longest = max(longest, len(node.text))
        elif node in around:
            nodes += node
        elif type(node) is Element:
            plain.append(node)
    return plain, longest


def _start(block: Element, least: int) -> str | None:
    """The start of its text, which counts for at least that size, or None if it is all too short."""
    pieces: list[str] = []
    size = 0
    for piece in filter(None, map(str.strip, block.strings)):
        pieces.append(piece)
        size += len(piece)
        if size >= least:
            return "".join(pieces)
    return None


def _goes(block: Element, named: frozenset[str], body: Element) -> bool:
    """Whether it is one of the body's own menus, with nothing in it that could keep it."""
    if named.isdisjoint(landmarks.APART) or block.parent != body:
        return False
    return not block.matches(_NEEDS_READING) and block.select_one(_NEEDS_READING) is None
