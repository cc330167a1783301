"""Faults in a page's own markup."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from .._page import Page, is_html
from .._web import mentions, outline, urls
from .._web.html import Document
from .._web.metadata import Statements
from ._report import Note

if TYPE_CHECKING:
    from turbohtml import Element

_FRAMES = ("frame", "iframe")
_SHOWN = 200  # characters of a value that a message quotes

_Fault = tuple[int | None, str, str]  # its line, kind and message


class Audit(NamedTuple):
    """A page's warnings in order of line, and what the audit of the whole site needs to know of it."""

    notes: list[Note]
    title: str | None = None
    title_line: int | None = None
    canonical: str | None = None
    noindex: bool = False
    has_moved: bool = False  # it only redirects
    digest: bytes = b""


def audit(page: Page) -> Audit:
    """Markup past the limits raises `FetchError`."""
    if not is_html(page):
        return Audit([])
    document = Document(page.url, page.html.encode(), page.headers, from_text=True, lines=True)
    elements = _written_elements(document)
    found = [*_missing_title(document), *_repeated_ids(elements), *_images_without_alt(elements)]
    if urls.scheme(page.url) == "https":
        found += _mixed_content(document)
    said, title = Statements(page.url, page.headers, document), document.tree.select_one("title")
    return Audit(
        [Note(page.url, *fault) for fault in sorted(found, key=lambda fault: fault[0] or 0)],
        title=document.title,
        title_line=None if title is None else title.source_line,
        canonical=said.canonical(),
        noindex=said.noindex(),
        has_moved=document.moved_to() is not None,
        digest=hashlib.sha256(page.body).digest(),
    )


def _written_elements(document: Document) -> list[Element]:
    """Without the content of templates, and the copies that the parser makes of misnested tags."""
    inert = outline.inert_elements(document.tree)
    written: dict[object, Element] = {}
    for element in document.tree.iter_elements():
        if element.source_line is not None and element not in inert:
            written.setdefault((element.source_line, element.source_col), element)
    return list(written.values())


def _missing_title(document: Document) -> Iterator[_Fault]:
    if not document.title:
        near = document.tree.select_one("head > title") or document.tree.select_one("head")
        yield (near and near.source_line) or 1, "missing_title", "the page has no title"


def _repeated_ids(elements: list[Element]) -> Iterator[_Fault]:
    firsts: dict[tuple[Element | None, str], Element] = {}
    has_shadows = any(element.attr("shadowrootmode") for element in elements if element.tag == "template")
    for element in elements:
        if name := element.attr("id"):
            shadow_root = (
                element.closest("template *") and element.closest("template") if has_shadows else None
            )
            first = firsts.setdefault((shadow_root, name), element)
            if first is not element:
                message = f'the id "{name[:_SHOWN]}" is also used on line {first.source_line}'
                yield element.source_line, "repeated_id", message


def _images_without_alt(elements: list[Element]) -> Iterator[_Fault]:
    for element in elements:
        if element.tag == "img" and "alt" not in element.attrs:
            source = (element.attr("src") or "")[:_SHOWN]
            yield element.source_line, "missing_alt", f"an image has no alt{source and ': '}{source}"


def _mixed_content(document: Document) -> Iterator[_Fault]:
    base = document.base
    loaded = (
        (line, href)
        for kind, href, line, element in mentions.in_markup(document.tree)
        if kind in mentions.REQUISITES or (element is not None and element.tag in _FRAMES)
    )
    for line, href in dict.fromkeys(loaded):
        if href.partition("#")[0].strip() and (url := urls.resolve(href, base)) and url.startswith("http:"):
            yield line, "mixed_content", f"an https page loads {url[:_SHOWN]}"
