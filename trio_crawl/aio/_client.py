"""The polite fetch without a crawl, for asyncio."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import TypeVar, Unpack

import trio

from .._analysis.pool import ways_to_trio
from .._api import client as on_trio
from .._api.options import ClientKeywords
from .._model import Request
from .._page import Page
from ._portal import Block, Closed, Portal

_T = TypeVar("_T")


class Client:
    """A `trio_crawl.Client` for asyncio, as `open_client` gives it. Any number of tasks may share it."""

    def __init__(self, client: on_trio.Client, portal: Portal) -> None:
        self._client = client
        self._portal = portal

    async def get(self, url: str, *, headers: Mapping[str, str] | None = None) -> Page:
        """Fetch `url` with any extra `headers`, and return the page that it ends at, whatever its status.

        It raises what `trio_crawl.Client.get` does. Cancelling it abandons the fetch.
        """
        return await self._page(partial(self._client.get, url, headers=headers))

    async def request(self, request: Request) -> Page:
        """Like `get`, for any `request`, such as a POST. Its callback and priority are not used."""
        return await self._page(partial(self._client.request, request))

    async def _page(self, fetch: Callable[[], Awaitable[Page]]) -> Page:
        page = await self._call(fetch)
        ways_to_trio[page] = self._call
        return page

    async def _call(self, function: Callable[[], Awaitable[_T]]) -> _T:
        try:
            return await self._portal.call(function)
        except Closed:
            raise trio.ClosedResourceError("the client is closed, as its block has ended") from None


def open_client(**options: Unpack[ClientKeywords]) -> AbstractAsyncContextManager[Client]:
    """Open a polite HTTP client in an asyncio program, for fetching pages without a crawl.

        async with aio.open_client(politeness=Politeness(delay=2)) as client:
            page = await client.get("https://docs.example/")

    It takes the options of `trio_crawl.open_client`, and raises what that does. Middleware and a fetcher
    run on Trio, in another thread, and cannot await asyncio. `Page.analyze` works until the block ends.
    """
    return Block(on_trio.open_client(**options), Client)
