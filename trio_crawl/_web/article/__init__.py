"""A page's main content, chosen on its tree.

`clutter` removes what is never content, and `boxes` reads the rest as nested blocks. `landmarks` chooses
among them on a manual's page, and `scores` on any other. `bulk` spares a manual most of the reading.
"""

from __future__ import annotations

import copy
from functools import cached_property
from html import escape
from itertools import compress
from typing import TYPE_CHECKING

from turbohtml import Element, Node

from trio_crawl._web import urls
from trio_crawl._web.article import boxes, bulk, clutter, landmarks, scores
from trio_crawl._web.text import to_markdown, to_text

if TYPE_CHECKING:
    from trio_crawl._web.html import Document

_ABOUT = 'meta[name], meta[property], link[rel~=canonical], script[type="application/ld+json"]'
MOST_ELEMENTS = 150_000  # past this, boxes would take seconds and hundreds of MiB
_LEAST = 200  # characters: with less, the page is short or is a list of links


class Main:
    """A page's main content. It is chosen once, and can be read without being written out and parsed."""

    def __init__(self, document: Document) -> None:
        self._document = document
        tree = document.tree
        self._language = tree.root.attr("lang") if tree.root is not None else None
        body = tree.select_one("body")
        self._body = None if body is None else _resolved(_content(body), document)

    def markup(self) -> str:
        """An HTML document with it, and with what the page's head says about it."""
        document = self._document
        head = f'<base href="{escape(document.base or "about:blank")}">'
        if document.title is not None:
            head += f"<title>{escape(document.title)}</title>"
        if (original := document.tree.select_one("head")) is not None:
            head += "".join(element.html for element in original.select(_ABOUT))
        html = f'<html lang="{escape(self._language)}">' if self._language else "<html>"
        content = "" if self._body is None else self._body.html
        return f"<!doctype html>{html}<head>{head}</head>{content}"

    def text(self) -> str:
        return to_text(self._root)

    def markdown(self) -> str:
        return to_markdown(self._root, self._document.base, "utf-8")

    @cached_property
    def _root(self) -> Element:
        """The tree that `markup` spells, without its head."""
        root = Element("html", {"lang": self._language} if self._language else None)
        if (body := self._body) is not None:
            body.append(root)  # a node is copied as it joins another tree, so the small one moves
            root.extract().append(body)
            root.normalize()  # text on each side of what was cut is one text
        return root


def _content(original: Element) -> Element:
    """A copy of the body with only the main content, or with everything if that would leave nothing."""
    body, is_manual, had_buttons = cleaned(original)
    if body.xpath(f"count(.//*) > {MOST_ELEMENTS}"):
        clutter.remove_frame(body)
        return body
    found = boxes.read(body, bulk.stand_ins(body) if is_manual else None)
    kept = landmarks.choose(found, had_buttons) if is_manual else scores.choose(found)
    size = _size(found, kept)
    if not is_manual and size < _LEAST:
        marked = landmarks.choose(found, had_buttons)
        if (marked_size := _size(found, marked)) > size:
            kept, size = marked, marked_size
    if size < landmarks.LONGEST_MOTTO and (main := landmarks.only_media(found)):
        _cut(found, [main.start <= box.start < main.end for box in found])
        return body
    if not size and found[0].size:
        return body
    _cut(found, kept)
    return body if found[0].size else copy.deepcopy(original)


def cleaned(original: Element) -> tuple[Element, bool, list[Node]]:
    """A copy of a body without its clutter, whether it is to be read as a manual, and what held buttons."""
    body = copy.deepcopy(original)
    clutter.remove_controls(body)
    had_buttons = clutter.remove_buttons(body)
    has_permalinks = clutter.remove_permalinks(body)
    is_manual = landmarks.has_relative_links(body) or (has_permalinks and bool(body.select_one(clutter.MAIN)))
    if not is_manual:
        clutter.remove_frame(body)
    return body, is_manual, had_buttons


def _size(found: list[boxes.Box], kept: list[bool]) -> int:
    return sum(len(box.text) for box in compress(found, kept))


def _cut(found: list[boxes.Box], kept: list[bool]) -> None:
    """Remove all but the kept boxes, and the bare elements that lead to them."""
    needed = kept.copy()
    for box in reversed(found):
        if box.parent and needed[box.start]:
            needed[box.parent.start] = True
    on_the_way = clutter.with_ancestors(
        box.element for box in compress(found, kept) if box.parent and not kept[box.parent.start]
    )
    elements = {box.element for box in compress(found, needed)}
    for box in found:
        if not needed[box.start]:
            if box.parent and kept[box.parent.start]:
                box.element.extract()
        elif not kept[box.start]:
            children = list(box.element)
            while children:
                if (child := children.pop()) not in on_the_way:
                    child.extract()
                elif child not in elements:  # a wrapper, whose text is this box's
                    children += child


def _resolved(body: Element, document: Document) -> Element:
    """A link's query is in its page's encoding, and the new page's is UTF-8."""
    if document.encoding != "utf-8":
        for link in body.select('[href*="?"]'):
            if not (href := link.attr("href") or "").isascii():
                link.attrs["href"] = urls.resolve(href, document.base, document.encoding) or href
    return body
