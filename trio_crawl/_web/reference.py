"""Outlines read with html5lib, the reference parser. Import this only when it is asked for."""

from __future__ import annotations

import io
from collections.abc import Iterator
from itertools import count
from types import SimpleNamespace
from typing import Any
from xml.etree.ElementTree import Element

import html5lib

from trio_crawl._model import FetchError
from trio_crawl._web import limits
from trio_crawl._web.outline import TAGS, Namespace, Tag

_NAMESPACES = {"": "html", "{http://www.w3.org/2000/svg": "svg"}
_ATTRIBUTES = {"xlink:href": "{http://www.w3.org/1999/xlink}href"}


class _Tag:
    """An html5lib element seen as an outline's `Tag`. It never changes the element."""

    def __init__(self, element: Element) -> None:
        namespace, _, self.tag = (
            element.tag.rpartition("}") if element.tag[0] == "{" else ("", "", element.tag)
        )
        self.namespace: Namespace = SimpleNamespace(value=_NAMESPACES.get(namespace, "math"))
        self.text = element.text or ""
        self._element = element

    def attr(self, name: str, /) -> str | None:
        return self._element.get(_ATTRIBUTES.get(name, name))


def live_tags(markup: str) -> Iterator[Tag]:
    """The elements that an outline is made from, but for those in templates."""
    pending = [_parse(markup)]
    while pending:
        element = pending.pop()
        if not isinstance(element.tag, str):  # a comment
            continue
        if (tag := _Tag(element)).tag in TAGS:
            yield tag
        if element.tag != "template" or "shadowrootmode" in element.attrib:
            pending.extend(reversed(element))


def _parse(markup: str) -> Element:
    limits.check_tags(markup)
    meter, made = limits.Meter("html5lib"), count(1)
    parser: Any = html5lib.HTMLParser(namespaceHTMLElements=False)
    make_element = parser.tree.elementClass

    # html5lib can clone thousands of elements for one tag, and spend long on tags that make none.
    def metered_element(*args: object) -> object:
        if next(made) % 64 == 0:
            meter.check()
        return make_element(*args)

    class MeteredText(io.TextIOBase):
        """The markup and a place in it. Every read checks the meter."""

        position = 0

        def read(self, size: int | None = None, /) -> str:
            meter.check()
            piece = markup[self.position : self.position + (size or 0)]
            self.position += len(piece)
            return piece

    parser.tree.elementClass = metered_element
    try:
        root: Element = parser.parse(MeteredText())
    except (AssertionError, RecursionError, ValueError):
        raise FetchError("decode", "html5lib cannot parse this page; try the default parser") from None
    return root
