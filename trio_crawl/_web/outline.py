"""What a crawler needs of a page, gathered in one pass over either parser's elements."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

from trio_crawl._web import limits
from trio_crawl._web.directives import refresh_target, says_nofollow
from trio_crawl._web.text import collapse

if TYPE_CHECKING:
    import turbohtml

TAGS = ("a", "area", "frame", "iframe", "meta", "base", "title", "link")
INERT = "template:not([shadowrootmode])"  # a template that declares a shadow root is shown
_NOFOLLOW = re.compile(r"(?<![^\s,])nofollow(?![^\s,])", re.IGNORECASE)
_SEQUENCE = re.compile(r"(?<![^\s,])(?:next|prev|previous)(?![^\s,])", re.IGNORECASE)


class Namespace(Protocol):
    """An element's namespace: `html`, `svg` or `math`."""

    @property
    def value(self) -> str: ...


class Tag(Protocol):
    """The read-only view of an element that both parsers can give."""

    @property
    def tag(self) -> str: ...
    @property
    def namespace(self) -> Namespace: ...
    @property
    def text(self) -> str: ...
    def attr(self, name: str, /) -> str | None: ...


class Outline:
    """What one page says, with its links as written. Only `read` fills it.

    They are in document order, but for those of `link` tags, which only add what the rest have left out.
    """

    __slots__ = ("base", "hrefs", "nofollow", "nofollow_for", "title")

    def __init__(self) -> None:
        self.title: str | None = None
        self.base: str | None = None
        self.hrefs: list[str] = []
        self.nofollow: set[int] = set()  # positions in `hrefs`
        self.nofollow_for: set[str] = set()  # names of `meta` tags that say nofollow


def live_tags(root: turbohtml.Document | turbohtml.Element) -> Iterator[turbohtml.Element]:
    """The elements that an outline is made from, but for those in templates."""
    tags = root.iter_elements(TAGS, include_self=True)
    if root.find("template") is None:
        return tags
    inert = inert_elements(root)
    return (tag for tag in tags if tag not in inert)


def inert_elements(root: turbohtml.Document | turbohtml.Element) -> set[turbohtml.Element]:
    """The content of templates, which a browser neither shows nor loads."""
    inert: set[turbohtml.Element] = set()
    for template in root.select(INERT):
        if template not in inert:
            inert.update(template.iter_elements())
    return inert


def tags_within(elements: Iterable[turbohtml.Element]) -> Iterator[turbohtml.Element]:
    """The live tags at or inside any of the elements, each once. The elements are in document order."""
    seen: set[turbohtml.Element] = set()
    for element in elements:
        if element not in seen and element.closest(INERT) is None:
            seen.update(element.iter_elements())
            yield from live_tags(element)


def read(tags: Iterable[Tag]) -> Outline:
    outline = Outline()
    hrefs = outline.hrefs
    characters = 0  # a misnested link is cloned, so the page's size is no bound
    sequence: list[tuple[str, str]] = []  # the `href` and `rel` of each next or previous page
    for element in tags:
        name = element.tag
        if name == "a" or name == "area":
            if (href := element.attr("href")) is None:
                href = element.attr("xlink:href")
                if href is None or element.namespace.value != "svg":
                    continue
            if rel := element.attr("rel"):
                characters += len(rel)
                if _NOFOLLOW.search(rel):
                    outline.nofollow.add(len(hrefs))
        elif name == "link":
            if _SEQUENCE.search(rel := element.attr("rel") or "") and (href := element.attr("href")):
                sequence.append((href, rel))
                characters += len(href)
            continue
        elif (href := _read_other(name, element, outline)) is None:
            continue
        hrefs.append(href)
        characters += len(href)
        if characters > limits.MAX_LINK_CHARACTERS:
            break
    for href, rel in sequence:
        if _NOFOLLOW.search(rel):
            outline.nofollow.add(len(hrefs))
        hrefs.append(href)
    limits.check_links(len(hrefs), characters=characters)
    return outline


def _read_other(name: str, element: Tag, outline: Outline) -> str | None:
    """Note what an element that is no anchor says, and give the link in it."""
    if name == "meta":  # which is HTML's wherever it stands
        content = element.attr("content") or ""
        if (agent := element.attr("name")) and says_nofollow(content, ()):
            outline.nofollow_for.add(agent.strip().lower())
        return refresh_target(content) if (element.attr("http-equiv") or "").lower() == "refresh" else None
    if element.namespace.value != "html":
        return None
    if name == "title":
        if outline.title is None:
            outline.title = collapse(element.text)
    elif name == "base":
        if outline.base is None:
            outline.base = element.attr("href")
    elif name == "frame" or element.attr("srcdoc") is None:
        return element.attr("src") or None
    return None
