"""CSS selectors and XPath on a page's trees, and the errors for those that cannot be used.

An XML page has two trees. What finds nothing in it as XML is tried on it as HTML, where names have no case.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from trio_crawl._model import FetchError
from trio_crawl._web.patterns import deferred

if TYPE_CHECKING:
    import turbohtml

    from trio_crawl._web.html import Document

_PSEUDO = deferred(r"""(?s)(?P<css>.*?)::(?:text\b|attr\(\s*["']?(?P<attr>[^\s"')]*))""")


class Place(NamedTuple):
    """An element in one of a document's trees."""

    document: Document
    node: turbohtml.Element
    is_xml: bool


def select(start: Document | Place, css: str, *, first: bool = False) -> list[Place]:
    """What matches inside `start`, or with `first` just the first match."""
    document = start.document if isinstance(start, Place) else start
    for root, is_xml in _roots(start):
        with naming("CSS selector", css):
            nodes = [root.select_one(css)] if first else root.select(css)
        if found := [Place(document, node, is_xml) for node in nodes if node is not None]:
            return found
    return []


def xpath(start: Document | Place, path: str) -> list[Place | str]:
    document = start.document if isinstance(start, Place) else start
    roots = _roots(start)
    root, is_xml = next(roots)
    with naming("XPath expression", path):
        found, is_something = _evaluate(document, root, path, is_xml)
    for root, is_xml in () if is_something else roots:
        with suppress(ValueError):  # HTML knows no prefixes
            again, is_something = _evaluate(document, root, path, is_xml)
            if is_something:
                return again
    return found


def _roots(start: Document | Place) -> Iterator[tuple[turbohtml.Document | turbohtml.Element, bool]]:
    """Where to look, in turn, and whether that is XML. The second tree is built only if it is reached."""
    if isinstance(start, Place):
        yield start.node, start.is_xml
        # HTML leaves `<item/>` open, and would give it what belongs to the next.
        if start.is_xml and len(start.node):
            with suppress(FetchError):
                if (twin := start.document.as_html(start.node)) is not None:
                    yield twin, False
    elif start.xml is None:
        yield start.tree, False
    else:
        yield start.xml, True
        with suppress(FetchError):
            yield start.tree, False


def _evaluate(
    document: Document, root: turbohtml.Node, path: str, is_xml: bool
) -> tuple[list[Place | str], bool]:
    """The results, and whether they amount to something."""
    import turbohtml

    from trio_crawl._web import xml

    expression = path
    if is_xml:
        # So that an error points into the text that was given. The parser does not know `dc:*`.
        turbohtml.XPath(re.sub(r"(?<=\w):\*", ":_", path))
        expression = xml.by_written_names(path, document.xml_spellings)
    found: object = root.xpath(expression)
    if isinstance(found, list):
        return [_result(document, node, is_xml) for node in found], bool(found)
    text = found if isinstance(found, str) else str(root.xpath(f"string({expression})"))
    if found is False and is_xml:  # an answer, unless it is for want of a name
        tests = (f"//{name[0]} | //@{name[0]}" for name in xml.name_tests(path))
        return [text], all(root.xpath(xml.by_written_names(test, document.xml_spellings)) for test in tests)
    return [text], bool(found) and found == found  # NaN is nothing too


def _result(document: Document, node: turbohtml.Node | str, is_xml: bool) -> Place | str:
    import turbohtml

    if isinstance(node, turbohtml.Document) and node.root:
        node = node.root
    if isinstance(node, turbohtml.Element):
        return Place(document, node, is_xml)
    return node if isinstance(node, str) else getattr(node, "data", "")


@contextmanager
def naming(kind: str, query: str) -> Iterator[None]:
    if not isinstance(query, str):
        raise TypeError(f"the {kind} must be a string, not {query!r}")
    try:
        yield
    except (ValueError, TypeError, RecursionError, NotImplementedError) as error:
        cause = _instead_of_pseudo_element(query) if kind == "CSS selector" else None
        raise ValueError(f"{query[:200]!r} is not a usable {kind}: {cause or error}") from None


def _instead_of_pseudo_element(css: str) -> str | None:
    """What to write for Scrapy's `::text` and `::attr()`."""
    match = _PSEUDO.match(css[:200])
    if match is None:
        return None
    target, attr = match["css"].strip(), match["attr"]
    name = "::text" if attr is None else "::attr()"
    if not target:
        own = ".text" if attr is None else f".attrs[{attr!r}]"
        return f"{name} is not CSS. For an element's own, write {own}"
    arguments = repr(target) if attr is None else f"{target!r}, {attr!r}"
    return f"{name} is not CSS. Write get({arguments}) for the first, or getall({arguments}) for all"
