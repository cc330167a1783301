"""A fetched page."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from trio_crawl import _analysis
from trio_crawl._model import Callback, Download, File, HeaderFields, Headers, Request
from trio_crawl._page import element, queries, requests
from trio_crawl._page.element import Element
from trio_crawl._page.requests import Fields, FollowKeywords, SubmitKeywords
from trio_crawl._web import text, urls
from trio_crawl._web.html import PARSERS, Document

if TYPE_CHECKING:
    from trio_crawl._web.metadata import Metadata

_T = TypeVar("_T")


class Page:
    """A response, with the means to read it.

    Callbacks are given one, and a `Client` returns one. To test code that reads pages, build your own:

        page = Page("https://books.example/", '<h1>Emma</h1> <a href="/2">next</a>')
        assert page.text("h1") == "Emma"
        assert page.links() == ["https://books.example/2"]

    The body is parsed when first needed. Markup past the limits then raises `FetchError("too_large", ...)`,
    though `body` and `html` still work. A selector that is not valid raises `ValueError`. A feed or other
    XML is queried as XML, with its names as they are written.

    Each argument but `parser` is also an attribute. In the callback of a `download`, the body is empty and
    `file` has the `path`, `size` and `sha256` of what was saved. Elsewhere it is None.

    Args:
        url: Where it came from, after any redirects.
        body: Its bytes, decompressed, and empty by default. A string is stored as UTF-8.
        status: The HTTP status, 200 by default.
        headers: A mapping or pairs. With none, the default, the page is HTML. In the attribute, look-up
            ignores case and repeated fields are joined with commas; `get_list(name)` keeps them apart.
        depth: The fewest links from a seed that are known as it is read, 0 by default.
        referrer: The URL of the page that linked to it, or None, the default.
        seed: The URL of the seed that led to it, or None, the default.
        meta: The `meta` of its `Request`, empty by default.
        from_cache: Whether `Http.cache` gave the body. The default is False.
        parser: What reads its links and title: `"turbohtml"`, the default, or the far slower `"html5lib"`.

    Raises:
        TypeError: If `body` is neither bytes nor a string.
        ValueError: If `parser` is unknown.
    """

    file: File | None = None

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
        self._whole = self._document  # which `main` leaves as it is

    @property
    def html(self) -> str:
        """The body as text, decoded as a browser would."""
        return self._document.text

    def json(self) -> Any:
        """The body, parsed as JSON whatever its Content-Type. It raises `ValueError` if it is no JSON."""
        try:
            return json.loads(self.html)
        except RecursionError:
            raise ValueError("the page's JSON is nested too deeply") from None

    @property
    def title(self) -> str | None:
        """The first `<title>`, with white space collapsed. None if there is none, or this is not HTML."""
        return self._document.title

    @cached_property
    def metadata(self) -> Metadata:
        """What the page says about itself, in its markup or its headers. It cannot be changed.

            if not page.metadata.noindex:
                print(page.metadata.canonical or page.url, page.metadata.published)

        `canonical` is an absolute URL, `language` a tag such as `en-GB`, `description` a summary and
        `published` an ISO date, each or None. `noindex` is whether it asks all robots not to index it.
        """
        from trio_crawl._web.metadata import Statements

        return Statements(self.url, self.headers, self._whole).metadata()

    def links(self, css: str | None = None) -> list[str]:
        """The page's http(s) links, or those at or inside what the selector `css` matches.

        They are absolute and in document order, without fragments or repeats. They come from `a`, `area`,
        `frame`, `iframe` and refreshes, and include those marked nofollow.
        """
        if css is None:
            return self._document.links()
        return self._document.links_within(place.node for place in queries.select(self._document, css))

    def assets(self) -> list[str]:
        """The http(s) URLs of what the page needs in order to show: images, styles, scripts, fonts and media.

            pictures = [url for url in page.assets() if url.endswith(".jpg")]

        They are absolute and in document order, without fragments or repeats. A style sheet gives what it
        imports or names in `url()`, and any other page that is not HTML gives none.
        """
        return self._document.requisites()

    def text(self, css: str | None = None) -> str | None:
        """The visible text of the page, or of the first match of `css`, with white space collapsed.

        It is None if nothing matches. With no selector, a page that is not HTML gives its whole body.
        """
        if css is None and not self._document.is_html:
            return text.collapse(self.html)
        first = self._first(css)
        return None if first is None else first.text

    def markdown(self, css: str | None = None) -> str | None:
        """The page, or the first match of `css`, as Markdown with absolute links.

        It is None if nothing matches. With no selector, a page that is not HTML gives its whole body.
        """
        if css is None and not self._document.is_html:
            return self.html
        first = self._first(css)
        return None if first is None else first.markdown()

    def main(self) -> Page:
        """A page that holds only this one's main content, without its menus, banners and footers.

            article = page.main()
            print(article.markdown(), article.links())

        Its `body` is the chosen markup, in UTF-8. Its title, its base and its other attributes are this
        page's, which is not changed. A page that is not HTML gives itself.
        """
        if not self._document.is_html:
            return self
        from trio_crawl._web import article

        main = copy.copy(self)
        main.body = article.Main(self._document).markup().encode(errors="replace")
        main.meta = dict(self.meta)
        main._document = self._document.part(main.body)
        return main

    def get(self, css: str, attr: str | None = None) -> str | None:
        """The text of the first match of the selector `css`, or that match's attribute `attr`.

            name, cover = page.get("h1"), page.get("img.cover", "src")

        It is None if nothing matches, or the match has no such attribute. Text is as `text` gives it, and
        an attribute is as written, so a link may be relative.
        """
        return next(iter(element.values(self._document, css, attr, first=True)), None)

    def getall(self, css: str, attr: str | None = None) -> list[str]:
        """The text of each match of the selector `css`, or the attribute `attr` of each that has it."""
        return element.values(self._document, css, attr)

    def select(self, css: str) -> list[Element]:
        """The elements that match the selector `css`, in document order."""
        return [Element(place) for place in queries.select(self._document, css)]

    def xpath(self, path: str) -> list[Any]:
        """What the XPath 1.0 expression `path` finds: an `Element` for each element, else a string.

        It is always a list: `//a/@href` gives the addresses as written, and `count(//a)` gives `["3"]`.
        An expression that is not valid raises `ValueError`.
        """
        return element.found_by_xpath(self._document, path)

    def json_ld(self) -> list[dict[str, Any]]:
        """The objects in the page's JSON-LD scripts, in document order.

            products = [each for each in page.json_ld() if each.get("@type") == "Product"]

        A script that holds a list gives each object in it, and one that is not JSON gives none. An `@graph`
        stays inside its object.
        """
        blocks = self._document.tree.json_ld() if self._document.is_html else []
        found = (each for block in blocks for each in (block if isinstance(block, list) else [block]))
        return [each for each in found if isinstance(each, dict)]

    def follow(self, url: str, callback: Callback | None = None, **fields: Unpack[FollowKeywords]) -> Request:
        """A `Request` for a link on this page. Nothing is fetched until a callback yields it.

            yield page.follow("emma.html", self.book, meta={"shelf": page.title})

        Args:
            url: The link, which may be relative. It is resolved as a browser would, `<base>` included.
            callback: What reads the linked page. With None, the default, that is the spider's `parse`.
            **fields: Any other options of `Request`, which raises as it does for a bad one.
        """
        if not isinstance(url, str):
            raise TypeError(f"url must be a string, not {url!r}")
        document = self._document
        return Request(urls.resolve(url, document.base, document.encoding) or url, callback, **fields)

    def download(
        self,
        url: str,
        into: str | os.PathLike[str],
        callback: Callback | None = None,
        **fields: Unpack[FollowKeywords],
    ) -> Download:
        """A `Request` that streams a link's body to a file. Nothing is fetched until a callback yields it.

            manual = page.download("manual.pdf", "files")
            yield manual
            yield {"name": page.title, "manual": manual.path}

        Its `path` begins with the folder, and the rest depends only on the URL. The file is fetched once,
        however many pages ask for it, and gets that name only when it is whole.

        Args:
            url: The link, as for `follow`. One outside the scope is skipped, unless `outside` is True.
            into: The folder, which is made if need be.
            callback: What is told of the file, in `page.file`. With None, the default, nothing is.
            **fields: Any other options of `Request`, but for `render` and the method HEAD.
        """
        return requests.download(self.follow(url, callback, **fields), into)

    def submit(
        self,
        css: str,
        fields: Fields | None = None,
        callback: Callback | None = None,
        **options: Unpack[SubmitKeywords],
    ) -> Request:
        """The `Request` that a browser would make of a form on this page. Yield it, or give it to a `Client`.

            yield page.submit("form#search", {"q": "Emma"}, self.results)

        It has the form's method, action and encoding, the values of its controls, hidden ones too, a
        `Referer` and, for a POST, an `Origin`. No script is run, and no value is validated.

        Args:
            css: A selector for the form, for a field of it, or for the submit button to press. Without one,
                the button that `fields` name is pressed, or else the form's first.
            fields: A mapping or pairs that replace the form's values or add to them, none by default. A list
                gives a name several values, None removes it, and True ticks a checkbox.
            callback: What reads the answer. With None, the default, that is the spider's `parse`.
            **options: The options of `Request`, except for those that the form sets: its method and body.

        Raises:
            ValueError: If `css` finds no form, or the form's action is no http or https URL.
            TypeError: If a value is not text, such as a file.
        """
        return requests.submit(self._document, self.url, css, fields, callback, options)

    async def analyze(self, function: Callable[[Page], _T], *, timeout: float = _analysis.TIMEOUT) -> _T:  # noqa: ASYNC109
        """`function(page)`, run in another process so that the crawl goes on meanwhile.

            def count_words(page):
                return len(page.text().split())

            words = await page.analyze(count_words)

        The page is parsed again there, so this pays only for work that costs more than a parse. That
        process imports the function's file, so a script must start its crawl under
        `if __name__ == "__main__":`. On a fake clock the function runs inline, with no deadline.

        Args:
            function: A plain function at the top level of a file, or a `functools.partial` of one. It,
                the page with its `meta`, and the result travel by pickle.
            timeout: The seconds that it may take, 60 by default. Unlike a cancel scope, they leave out
                the wait for a free process.

        Raises:
            Exception: What the function raises. `sys.exit`, or an exception that cannot be pickled,
                becomes a `RuntimeError`.
            TypeError: If the function, the page or the result cannot be sent.
            ValueError: If `timeout` is not above 0.
            TimeoutError: If the time runs out. The process is killed.
            ChildProcessError: If the process dies.
            trio.ClosedResourceError: If the crawl or client ends meanwhile.
        """
        return await _analysis.analyze(function, self, timeout)

    def _first(self, css: str | None) -> Element | None:
        if css is None:
            root = self._document.tree.root
            return None if root is None else Element(queries.Place(self._document, root, is_xml=False))
        return next(map(Element, queries.select(self._document, css, first=True)), None)

    def __repr__(self) -> str:
        return f"<Page {self.status} {self.url}>"


class RenderedPage(Page):
    """A page as its scripts left it."""

    lacks: str | None = None  # one thing that it asked for and did not get, and why
