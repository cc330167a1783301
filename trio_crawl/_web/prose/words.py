"""A walk as plain text."""

from __future__ import annotations

from collections.abc import Iterator

from turbohtml import DocumentFragment, Element, Node, Text

from trio_crawl._web.prose.tags import APART
from trio_crawl._web.prose.walk import (
    LONGEST_CLASSES,
    SPECIAL,
    Event,
    Formula,
    Listing,
    Walk,
    is_emoji,
    role_of,
)


class Words(Walk):
    """Reads one element."""

    def read(self) -> bytearray:
        """In UTF-8, with white space as it comes. As a string, one emoji would quadruple its size."""
        self._words = words = bytearray()
        self._href: str | None = None  # of the latest link
        self._link_end = -1
        unusual = self._unusual
        kinds: list[str] = []  # of the starts among the events
        open_nodes: list[tuple[Iterator[Node | Event], str]] = []
        children, tag = iter(self._of_root()), ""
        while True:
            for node in children:
                if type(node) is Text:
                    self._latest = text = node.data
                    words += text.encode("utf-8", "surrogatepass")
                elif type(node) is Element:
                    open_nodes.append((children, tag))
                    tag, classes = node.tag, node.attr("class")
                    if classes and len(classes) > LONGEST_CLASSES:  # a slice of each would cost more
                        classes = classes[:LONGEST_CLASSES]
                    role = role_of(classes) if classes else None
                    if role or tag in SPECIAL or (unusual and node in unusual):
                        children, tag = iter(self._of_unusual(node, role, children)), ""
                        break
                    if tag == "a" or tag == "img":
                        tag = self._start(tag, node)
                    elif tag in APART:
                        words += b" "
                    children = iter(node)
                    break
                elif type(node) is DocumentFragment:
                    open_nodes.append((children, tag))
                    children, tag = iter(node), ""
                    break
                elif not isinstance(node, Node):
                    self._take(node, kinds)
            else:
                if tag in APART:
                    words += b" "
                elif tag == "a":
                    self._link_end = len(words)
                if not open_nodes:
                    return words
                children, tag = open_nodes.pop()

    def _take(self, event: Event, kinds: list[str]) -> None:
        if event is None:
            kind = kinds.pop()
            if kind == "a":
                self._link_end = len(self._words)
            elif kind in APART:
                self._add(" ")
        elif isinstance(event, str):
            self._add(event)
        elif isinstance(event, Listing):
            self._add(f" {event.code} ")
        elif isinstance(event, Formula):
            self._add(f" {event.tex} " if event.is_displayed else event.tex)
        else:
            kinds.append(self._start(*event))

    def _start(self, kind: str, node: Element) -> str:
        """It gives the kind that is to be ended."""
        if kind == "a":
            before, self._href = self._href, node.attr("href")
            touches = self._link_end == len(self._words) and before is not None
            if touches and self._href not in (None, before) and node.closest("code") is None:
                self._add(" ")  # only a style sheet parts them
        elif kind == "img" and is_emoji(node):
            self._add(node.attr("alt") or "")
            return ""
        elif kind in APART:
            self._add(" ")
        return kind

    def _add(self, text: str) -> None:
        self._words += text.encode("utf-8", "surrogatepass")
