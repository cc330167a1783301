"""One element of a page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from trio_crawl._page import queries
from trio_crawl._page.queries import Place
from trio_crawl._web import text

if TYPE_CHECKING:
    from trio_crawl._web.html import Document


class Element:
    """One element of a page, as `Page.select` and `Page.xpath` give it. It is read as a page is.

        for book in page.select("article"):
            print(book.get("h3"), book.get("img", "src"), book.getall(".tag"), book.links())

    Two are equal if they are the same element of the same page.
    """

    __slots__ = ("_place",)

    def __init__(self, place: Place) -> None:
        self._place = place

    @property
    def text(self) -> str:
        """Its visible text, with white space collapsed."""
        return text.to_text(self._place.node, is_xml=self._place.is_xml)

    @property
    def attrs(self) -> dict[str, str]:
        """Its attributes as written. One with no value is an empty string."""
        node = self._place.node
        attributes = {name: node.attr(name) or "" for name in node.attrs}
        return _XmlAttributes(attributes) if self._place.is_xml else attributes

    @property
    def html(self) -> str:
        """Its markup, its own tags included."""
        return self._place.node.html

    @property
    def parent(self) -> Element | None:
        """The element around it, or None if it is the outermost."""
        import turbohtml

        around = (node for node in self._place.node.ancestors if isinstance(node, turbohtml.Element))
        return next((Element(self._place._replace(node=node)) for node in around), None)

    def get(self, css: str, attr: str | None = None) -> str | None:
        """The text of the first match of `css` inside it, or that match's attribute `attr`, or else None."""
        return next(iter(values(self._place, css, attr, first=True)), None)

    def getall(self, css: str, attr: str | None = None) -> list[str]:
        """The text of each match of `css` inside it, or the attribute `attr` of each that has it."""
        return values(self._place, css, attr)

    def select(self, css: str) -> list[Element]:
        """The elements inside it that match the selector `css`. A bad selector raises `ValueError`."""
        return [Element(place) for place in queries.select(self._place, css)]

    def xpath(self, path: str) -> list[Any]:
        """What the expression `path` finds from here, as `Page.xpath` gives it.

        `.//a` looks inside this element, and `//a` in the whole page.
        """
        return found_by_xpath(self._place, path)

    def links(self, css: str | None = None) -> list[str]:
        """The links at or inside it, or what `css` matches in it, as `Page.links` gives them."""
        places = [self._place] if css is None else queries.select(self._place, css)
        return self._place.document.links_within(place.node for place in places)

    def markdown(self, css: str | None = None) -> str | None:
        """It, or the first match of `css` inside it, as Markdown. That is None if nothing matches."""
        places = [self._place] if css is None else queries.select(self._place, css, first=True)
        if not places:
            return None
        document, node, is_xml = places[0]
        return text.to_markdown(node, document.base, document.encoding, is_xml=is_xml)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Element) and self._place.node == other._place.node

    def __hash__(self) -> int:
        return hash(self._place.node)

    def __repr__(self) -> str:
        return f"<Element {self._place.node.tag!r}>"


class _XmlAttributes(dict[str, str]):
    """Names as written, which are also found in lower case, as they are when XML is read as HTML."""

    def _written(self, name: object) -> Any:
        is_exact = super().__contains__(name)
        return name if is_exact else next((key for key in self if key.lower() == name), name)

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(self._written(name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(self._written(name))

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(self._written(name), default)


def values(start: Document | Place, css: str, attr: str | None, *, first: bool = False) -> list[str]:
    """The text of each match, or an attribute of each that has it."""
    if attr is not None and not isinstance(attr, str):
        raise TypeError(f"attr must be an attribute's name, not {attr!r}")
    places = queries.select(start, css, first=first)
    if attr is None:
        return [Element(place).text for place in places]
    found = (Element(each).attrs.get(attr) if each.is_xml else each.node.attr(attr) for each in places)
    return [value for value in found if value is not None]


def found_by_xpath(start: Document | Place, path: str) -> list[Any]:
    return [each if isinstance(each, str) else Element(each) for each in queries.xpath(start, path)]
