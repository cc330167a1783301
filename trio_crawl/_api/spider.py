"""The base class of users' spiders."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from .._model import Failure, Request, Response
from .._page import Page
from .._policy import Scope

if TYPE_CHECKING:
    from .client import Client

_Method = TypeVar("_Method", bound=Callable[..., Any])
_MARK = "__trio_crawl_callback__"


def callback(method: _Method) -> _Method:
    """Mark a spider's method as one that stored requests may name.

    A state is data from outside the program, so it must not be able to call any method it likes.
    """
    setattr(method, _MARK, True)
    return method


def is_marked(spider: object, name: str) -> bool:
    """An override of a marked method is marked too."""
    return any(getattr(vars(base).get(name), _MARK, False) for base in type(spider).__mro__)


class Spider:
    """Says where a crawl starts and what to do with each page.

    A callback is an async generator of items and `Request`s. Its output is committed together; if it
    raises, the output is dropped and that page alone fails.
    """

    start_urls: Iterable[str] = ()
    scope: Scope | None = None

    async def setup(self, client: Client) -> None:
        """Runs first in every run. The client shares the crawl's cookies and pacing, for logging in."""

    async def start(self) -> AsyncIterator[str | Request]:
        """The seeds. It is read only as fast as the crawl needs them."""
        for url in self.start_urls:
            yield url

    @callback
    def parse(self, page: Page) -> Any:
        """The callback of a request that names none."""
        raise NotImplementedError(f"{type(self).__name__} needs a parse method")

    def wants_body(self, request: Request, response: Response) -> bool:
        """Whether to download a body. If not, the page's body may be empty.

        It is asked at the headers, and once more with the first 64 KiB of a longer body.
        """
        return True

    def idle(self) -> Iterable[Request]:
        """More requests, asked for whenever the crawl would end for lack of work. It ends if none is new.

        They count as links at depth 0, not as seeds, so they widen neither the scope nor what is trusted.
        """
        return ()

    def failed(self, failure: Failure) -> Any:
        """The callback of a page that ends in an error, or in a status of 400 and up."""
