"""Faults in a page's own markup."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._page import Page, is_html
from .._web import css, outline, srcset, urls
from .._web.html import Document
from ._report import Note

if TYPE_CHECKING:
    from turbohtml import Element

_LOADED = {
    **dict.fromkeys(("audio", "embed", "frame", "iframe", "input", "script", "track"), ("src",)),
    **dict.fromkeys(("img", "source"), ("src", "srcset")),
    **dict.fromkeys(("image", "use"), ("href", "xlink:href")),
    "link": ("href", "imagesrcset"),
    "object": ("data",),
    "video": ("src", "poster"),
}
_LOADING_RELS = {"apple-touch-icon", "icon", "manifest", "modulepreload", "preload", "stylesheet"}
_SHOWN = 200  # characters of a value that a message quotes

_Fault = tuple[int | None, str, str]  # its line, kind and message


def audit(page: Page) -> list[Note]:
    """A page's warnings, in order of line. Markup past the limits raises `FetchError`."""
    if not is_html(page):
        return []
    document = Document(page.url, page.html.encode(), page.headers, from_text=True, lines=True)
    elements = _written_elements(document)
    found = [*_missing_title(document), *_repeated_ids(elements), *_images_without_alt(elements)]
    if urls.scheme(page.url) == "https":
        found += _mixed_content(elements, document.base)
    return [Note(page.url, *fault) for fault in sorted(found, key=lambda fault: fault[0] or 0)]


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


def _mixed_content(elements: list[Element], base: str | None) -> Iterator[_Fault]:
    for element in elements:
        for lines_down, link in dict.fromkeys(_loaded_by(element)):
            if link.strip() and (url := urls.resolve(link, base)) and url.startswith("http:"):
                line = element.source_line and element.source_line + lines_down
                yield line, "mixed_content", f"an https page loads {url[:_SHOWN]}"


def _loaded_by(element: Element) -> Iterator[tuple[int, str]]:
    """What a browser fetches for an element, each with how many lines below its tag it is."""
    if element.tag != "link" or not _LOADING_RELS.isdisjoint((element.attr("rel") or "").lower().split()):
        for name in _LOADED.get(element.tag, ()):
            value = element.attr(name) or ""
            links = srcset.candidates(value) if name.endswith("srcset") else [value]
            yield from ((0, link) for link in links)
    style = element.text if element.tag == "style" else element.attr("style") or ""
    yield from ((lines_down, link) for link, lines_down in css.references(style))
