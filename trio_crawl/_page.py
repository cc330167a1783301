"""A fetched page, and the parts of it that a selector finds."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from trio_crawl import _analysis
from trio_crawl._model import HeaderFields, Headers, Request
from trio_crawl._web import shell, text, urls
from trio_crawl._web.html import PARSERS as PARSERS
from trio_crawl._web.html import Document

if TYPE_CHECKING:
    import turbohtml

_T = TypeVar("_T")


class Element:
    """One element of a page."""

    __slots__ = ("_node",)

    def __init__(self, node: turbohtml.Element) -> None:
        self._node = node

    @property
    def text(self) -> str:
        """Its visible text, with white space collapsed."""
        return text.to_text(self._node)

    @property
    def attrs(self) -> dict[str, str]:
        """Its attributes as written. One with no value is an empty string."""
        return {name: self._node.attr(name) or "" for name in self._node.attrs}

    @property
    def html(self) -> str:
        """Its markup, its own tags included."""
        return self._node.html

    def select(self, css: str) -> list[Element]:
        """The elements inside it that match a CSS selector."""
        with _naming("CSS selector", css):
            return [Element(node) for node in self._node.select(css)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Element) and self._node == other._node

    def __hash__(self) -> int:
        return hash(self._node)

    def __repr__(self) -> str:
        return f"<Element {self._node.tag!r}>"


class Page:
    """A response, with the means to read it. `Page(url, "<h1>Hi</h1>")` builds one for a test.

    The body is parsed when first needed. Markup past the limits then raises `FetchError("too_large", ...)`.
    """

    def __init__(
        self,
        url: str,
        body: bytes | str = b"",
        *,
        status: int = 200,
        headers: HeaderFields = (),
        depth: int = 0,
        referrer: str | None = None,
        seed: str | None = None,
        meta: Mapping[str, Any] | None = None,
        from_cache: bool = False,
        parser: str = "turbohtml",
    ) -> None:
        if parser not in PARSERS:
            raise ValueError(f"parser must be {' or '.join(PARSERS)}, not {parser!r}")
        if not isinstance(body, (bytes, str)):
            raise TypeError(f"body must be bytes or a string, not {type(body).__name__}")
        self.url = url
        self.body = body.encode(errors="replace") if isinstance(body, str) else body
        self.status = status
        self.headers = headers if type(headers) is Headers else Headers(headers)
        self.depth = depth
        self.referrer = referrer
        self.seed = seed
        self.meta = dict(meta or ())
        self.from_cache = from_cache
        is_bare = type(headers) is tuple and not headers and isinstance(body, bytes)  # built for a test
        declared = Headers({"Content-Type": "text/html"}) if is_bare else self.headers
        self._document = Document(url, self.body, declared, parser, from_text=isinstance(body, str))

    @property
    def html(self) -> str:
        """The body as text, decoded as a browser would."""
        return self._document.text

    def json(self) -> Any:
        """The body, parsed as JSON."""
        try:
            return json.loads(self.html)
        except RecursionError:
            raise ValueError("the page's JSON is nested too deeply") from None

    @property
    def title(self) -> str | None:
        """The first `<title>`, with white space collapsed."""
        return self._document.title

    def links(self, css: str | None = None) -> list[str]:
        """The page's http(s) links, or those at or inside what `css` matches.

        They are absolute and in document order, without fragments or repeats.
        """
        return self._document.links() if css is None else self._document.links_within(self._select(css))

    def text(self, css: str | None = None) -> str | None:
        """The visible text of the page or of the first match, with white space collapsed."""
        if css is None and not self._document.is_html:
            return text.collapse(self.html)
        node = self._first(css)
        return None if node is None else text.to_text(node)

    def markdown(self, css: str | None = None) -> str | None:
        """The page or the first match as Markdown, with absolute links."""
        if css is None and not self._document.is_html:
            return self.html
        node = self._first(css)
        return None if node is None else text.to_markdown(node, self._document.base, self._document.encoding)

    def select(self, css: str) -> list[Element]:
        """The elements that match a CSS selector, in document order."""
        return [Element(node) for node in self._select(css)]

    def xpath(self, path: str) -> list[Any]:
        """What an XPath 1.0 expression finds: an `Element` for each element, else a string."""
        import turbohtml

        tree = self._document.tree
        with _naming("XPath expression", path):
            found = tree.xpath(path)
            if not isinstance(found, list):
                return [found if isinstance(found, str) else tree.xpath(f"string({path})")]

        def public(node: turbohtml.Node | str) -> Element | str:
            if isinstance(node, turbohtml.Document) and node.root:
                node = node.root
            if isinstance(node, turbohtml.Element):
                return Element(node)
            return node if isinstance(node, str) else getattr(node, "data", "")

        return [public(node) for node in found]

    def follow(self, url: str, callback: Callable[..., Any] | None = None, **fields: Any) -> Request:
        """A `Request` for a link on this page, which may be relative. `fields` are those of `Request`."""
        if not isinstance(url, str):
            raise TypeError(f"url must be a string, not {url!r}")
        document = self._document
        return Request(urls.resolve(url, document.base, document.encoding) or url, callback, **fields)

    async def analyze(self, function: Callable[[Page], _T], *, timeout: float = _analysis.TIMEOUT) -> _T:  # noqa: ASYNC109
        """`function(page)`, run in another process so that the crawl goes on meanwhile.

        It raises what the function raises, `ChildProcessError` if the process dies, and `TimeoutError` after
        `timeout` seconds. Unlike a cancel scope, those leave out the wait for a free process.
        """
        return await _analysis.analyze(function, self, timeout)

    def _select(self, css: str) -> list[turbohtml.Element]:
        tree = self._document.tree
        with _naming("CSS selector", css):
            return tree.select(css)

    def _first(self, css: str | None) -> turbohtml.Element | None:
        tree = self._document.tree
        if css is None:
            return tree.root
        with _naming("CSS selector", css):
            return tree.select_one(css)

    def __repr__(self) -> str:
        return f"<Page {self.status} {self.url}>"


@contextmanager
def _naming(kind: str, query: str) -> Iterator[None]:
    if not isinstance(query, str):
        raise TypeError(f"the {kind} must be a string, not {query!r}")
    try:
        yield
    except (ValueError, TypeError, RecursionError, NotImplementedError) as error:
        raise ValueError(f"{query[:200]!r} is not a usable {kind}: {error}") from None


def check_selector(css: str) -> None:
    """Raise ValueError unless this is a CSS selector."""
    Page("http://example.invalid/", "").select(css)


def is_html(page: Page) -> bool:
    return page._document.is_html


def is_shell(page: Page) -> bool:
    return shell.is_shell(page._document.tree)


def encoding_of(page: Page) -> str:
    return page._document.encoding


def outlinks(page: Page, agents: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """A page's bare URLs: those to follow, and those that are only ever marked nofollow."""
    return page._document.outlinks(agents)
