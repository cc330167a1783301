"""The base class of users' spiders."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from types import GenericAlias
from typing import TYPE_CHECKING, Any

from .._model import Failure, Request, Response
from .._page import Page
from .._policy import Scope

if TYPE_CHECKING:
    from typing import Generic

    from typing_extensions import TypeVar

    from .client import Client

    ItemT = TypeVar("ItemT", default=Any)  # only a type checker needs the default
else:
    from typing import TypeVar

    ItemT = TypeVar("ItemT")

    class Generic:
        """Stands in for typing's, which Python would not let a subclass list before `Spider`."""

        def __class_getitem__(cls, arguments: Any) -> Any:
            of_another_base = getattr(super(), "__class_getitem__", None)
            return of_another_base(arguments) if of_another_base else GenericAlias(cls, arguments)


_Method = TypeVar("_Method", bound=Callable[..., Any])
_MARK = "__trio_crawl_callback__"


def callback(method: _Method) -> _Method:
    """Mark `method`, of a spider, as one that stored requests may name, and return it.

        @callback
        async def book(self, page):
            yield {"name": page.text("h1")}

    A crawl with a `state` needs this on every callback but `parse`; a request that names any other
    function fails the page that yields it. A state is data from outside the program, so it must not be
    able to call any method it likes. An override of a marked method is marked too.
    """
    setattr(method, _MARK, True)
    return method


def is_marked(spider: object, name: str) -> bool:
    """An override of a marked method is marked too."""
    return any(getattr(vars(base).get(name), _MARK, False) for base in type(spider).__mro__)


def own_method(spider: Spider | None, name: str) -> Callable[..., Any] | None:
    """The spider's override of that method, if it has one. Data of the same name is none."""
    method = getattr(spider, name, None)
    return (
        method if callable(method) and getattr(method, "__func__", None) is not vars(Spider)[name] else None
    )


class Spider(Generic[ItemT]):
    """Says where a crawl starts and what to do with each page. Subclass it, and crawl an instance.

        class Books(Spider):
            start_urls = ["https://books.example/"]

            async def parse(self, page):
                for link in page.links("a.book"):
                    yield page.follow(link, self.book)

            @callback
            async def book(self, page):
                yield {"name": page.text("h1")}

        run(Books(), stores=["books.jsonl"])

    A callback is an async generator of items and `Request`s. Its output is committed together; if it
    raises, the output is dropped, the traceback is logged, and that page alone fails. Its requests are
    held to the scope, robots.txt and nofollow like any link.

    Subclass `Spider[Book]` to declare the items' type: a dataclass, TypedDict, NamedTuple or pydantic model.
    `async for` and a `Store` then get a `Book`, with or without a state, and an item that does not fit
    fails its page.

    A `state` keeps requests and items, and none of the spider's attributes. Pass data from page to page in
    `Request.meta`.

    Attributes:
        start_urls: The seeds, none by default. They are not used if `start` is overridden.
        scope: A `Scope`, or None, the default, for the seeds' own sites. The crawl's option wins over it.
        crawl_options: Keywords of `open_crawl`, none by default. An argument wins over one of them, and a
            command-line option replaces just its own field.
    """

    start_urls: Iterable[str] = ()
    scope: Scope | None = None
    crawl_options: Mapping[str, Any] = {}

    async def setup(self, client: Client) -> None:
        """Runs first in every run, a resumed one too. An exception here ends the run.

        `client` shares the crawl's cookies and pacing, so this is the place to log in. It may also set
        `start_urls`. By default it does nothing.
        """

    async def start(self) -> AsyncIterator[str | Request]:
        """The seeds, as an async generator of URLs and `Request`s. By default it yields `start_urls`.

        It is read only as fast as the crawl needs them, so it may be endless. A URL that cannot be crawled
        is skipped with a warning. An exception here ends the run.
        """
        for url in self.start_urls:
            yield url

    @callback
    def parse(self, page: Page) -> Any:
        """The callback of a request that names none: it yields items and `Request`s for `page`.

        The page's status is under 400; any other goes to `failed`. A redirect that is not followed calls
        no callback. Unless overridden, this raises `NotImplementedError`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a parse method")

    def item_identity(self, item: ItemT) -> object:
        """A JSON value that says which thing `item` is, such as its SKU. By default None, for no identity.

        An item whose identity was seen before is dropped, across resumes and workers too, and is counted in
        `Report.duplicate_items`. One whose identity is None is always kept.
        """
        return None

    def wants_body(self, request: Request, response: Response) -> bool:
        """Whether to download the body of `response`, the answer to `request`. By default, always.

        It is asked at the headers, when `response.body` is empty, and once more with the first 64 KiB of a
        longer body. If it says no, the callback still runs, but the page's body may be empty.
        """
        return True

    def is_logged_out(self, page: Page) -> bool:
        """Whether `page` shows that the login has lapsed. By default, never.

        It is asked of each page before its callback, and of each redirect's end even if that was seen
        before. If it says yes, `setup` runs again, once however many pages said so, and those pages are
        fetched again. If that does not help, the run ends with a `CrawlError` and they stay pending.
        """
        return False

    def idle(self) -> Iterable[Request]:
        """More requests, asked for whenever the crawl would end for lack of work. It ends if none is new.

        They count as links at depth 0, not as seeds, so they widen neither the scope nor what is trusted.
        """
        return ()

    def failed(self, failure: Failure) -> Any:
        """The callback of a page that ends in an error, or in a status of 400 and up.

        `failure` says which request and why. It comes after any retries, and also when the page's own
        callback raised. Like any callback, it may yield items and `Request`s. By default it does nothing.
        """


def watches_its_login(spider: Spider | None) -> bool:
    if spider is None or own_method(spider, "is_logged_out") is None:
        return False
    if inspect.iscoroutinefunction(spider.is_logged_out):
        raise TypeError(f"{type(spider).__name__}.is_logged_out must be a plain method: def, with no async")
    return True
