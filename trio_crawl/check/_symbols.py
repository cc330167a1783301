"""The symbol that an SVG `use` names in another file."""

from __future__ import annotations

from urllib.parse import unquote

from .. import FetchError, Page
from .._web.html import Document
from ._verdicts import NOT_REACHED, Verdict

Symbols = frozenset[str] | str  # a file's ids, or why they could not be read


def read(page: Page) -> Symbols:
    try:
        document = Document(page.url, page.body, page.headers)
        tree = document.tree if document.xml is None else document.xml
        if not any(element.tag.rpartition(":")[2] == "svg" for element in tree.iter_elements()):
            return "it is not SVG"
        return frozenset(filter(None, (element.attr("id") for element in tree.iter_elements())))
    except FetchError as error:
        return error.message


def verdict_on(fragment: str, symbols: Symbols | None, status: int | None) -> Verdict | None:
    if symbols is None:
        return Verdict("unchecked", status, NOT_REACHED)
    if isinstance(symbols, str):
        return Verdict("unchecked", status, f"its symbols were not read: {symbols}")
    if fragment in symbols or unquote(fragment) in symbols:
        return None
    return Verdict("broken", status, f"the file has no symbol #{fragment}")
