"""Text that is hidden from the eye or from a screen reader."""

from __future__ import annotations

import re
from collections.abc import Callable

from turbohtml import Element, Node, Text

from trio_crawl._web.prose import tags

# Of two copies, the one with the lower number is read.
SHOWN, SPOKEN, UNSPOKEN, HIDDEN = range(4)

_SPOKEN_CLASS = re.compile(r"(?i)sr-only|visually-?hidden|screen-?reader|offscreen")
_HIDING_STYLE = re.compile(r"(?i)(?:^|[;\s])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_NOT_LETTERS = re.compile(r"[\W_]+")
_LONGEST_COPY = 20_000
_SHORTEST_EXCERPT = 20  # shorter text may recur by chance
_MOST_EXCERPTS = 100


def is_spoken_class(name: str) -> bool:
    return name != "not-sr-only" and bool(_SPOKEN_CLASS.search(name))


def level(node: Node) -> int:
    if type(node) is not Element:
        return SHOWN
    if node.attr("hidden") not in (None, "until-found") or _HIDING_STYLE.search(node.attr("style") or ""):
        return HIDDEN
    if node.attr("aria-hidden") == "true":
        return UNSPOKEN
    return SPOKEN if any(map(is_spoken_class, (node.attr("class") or "").split())) else SHOWN


def is_dropped(node: Element) -> bool:
    """Whether it is hidden within a line, as a sort key is. A hidden block is apt to open at a click."""
    return level(node) == HIDDEN and node.tag not in tags.BLOCKS and node.select_one("p, div, pre") is None


def copies(parent: Node, text_of: Callable[[Node], str]) -> set[Node]:
    """The children that only repeat what more visible children say."""
    levels: list[list[tuple[Node, str]]] = [[], [], [], []]
    for child in parent:
        if type(child) is Text or (type(child) is Element and child.tag not in tags.UNSEEN):
            text = text_of(child)
            if len(text) <= _LONGEST_COPY and (letters := _NOT_LETTERS.sub("", text)):
                levels[level(child)].append((child, letters))
    found: set[Node] = set()
    said: set[str] = set()
    together = ""
    for children in levels:
        for count, (child, letters) in enumerate(children):
            may_be_excerpt = len(letters) >= _SHORTEST_EXCERPT and count < _MOST_EXCERPTS
            if letters in said or (may_be_excerpt and letters in together):
                found.add(child)
        kept = [letters for child, letters in children if child not in found]
        said.update(kept, ["".join(kept)])
        together += "".join(kept)
    return found
