"""The polite fetch without a crawl."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from random import Random
from typing import Unpack

import trio

from .._analysis import open_pool
from .._attempt import Again, Attempt, next_step, request_for
from .._browser.rendering import Rendering
from .._fetch.context import FetchContext
from .._fetch.gate import Halted
from .._fetch.session import Session
from .._fetch.trust import basic_authorization
from .._model import FetchError, Request, Response
from .._page import Page
from .._tasks import lone_exception
from .._web import urls
from .events import announce, listener
from .options import ClientKeywords, ClientOptions


class Client:
    """Fetches under robots.txt, pacing, retries and redirects, for any number of tasks."""

    def __init__(
        self, session: Session, options: ClientOptions, rendering: Rendering, *, in_crawl: bool = False
    ) -> None:
        self._session = session
        self._options = options
        self._rendering = rendering
        self._in_crawl = in_crawl
        self._emit = listener(options.on_event)

    async def get(self, url: str, *, headers: Mapping[str, str] | None = None) -> Page:
        """A page of any status. Raises `FetchError`, or `Disallowed` if robots.txt forbids it."""
        return await self.request(Request(url, headers=headers or {}))

    async def request(self, request: Request) -> Page:
        """Like `get`, for any request."""
        await trio.lowlevel.checkpoint()
        if self._in_crawl:
            return await self._page(_normalised(request))
        with suppress(Halted), lone_exception():
            if not self._session.halted:
                return await self._page(_normalised(request))
        raise trio.ClosedResourceError("the client is closed")

    async def _page(self, first: Request) -> Page:
        session, options = self._session, self._options
        session.trust.note_asked(urls.split(first.url)[1])
        attempt = Attempt(first.url, first.method)
        asked_origin = None if self._in_crawl else urls.split(first.url)[0]
        while True:
            context = FetchContext(
                attempt.url, trio.current_time(), attempt.retries + 1, reconnect=attempt.reconnect
            )
            context.asked_origin = asked_origin
            result = await session.fetch(request_for(attempt, first), context)
            step = next_step(attempt, result, options.retry, options.http.max_redirects, session.gate.random)
            if self._emit is not None:
                announce(self._emit, attempt, result, step)
            if isinstance(step, FetchError):
                raise step
            if isinstance(step, Response):
                page = Page(
                    attempt.url,
                    step.body,
                    status=step.status,
                    headers=step.headers,
                    seed=first.url,
                    meta=first.meta,
                    from_cache=context.from_cache,
                    parser=options.parser,
                )
                if self._rendering.is_wanted(page, first):
                    return await self._rendering.render(page, context)
                return page
            session.gate.counts["retries"] += step.attempt.retries - attempt.retries
            if isinstance(step, Again):
                await session.back_off(step.wait)
            attempt = step.attempt


def _normalised(request: Request) -> Request:
    url = urls.parse_seed(request.url)
    headers = dict(request.headers)
    if (login := urls.userinfo(url)) and "authorization" not in map(str.lower, headers):
        headers["Authorization"] = basic_authorization(*login)
    return replace(request, url=urls.bare(url), headers=headers)


@asynccontextmanager
async def open_client(**options: Unpack[ClientKeywords]) -> AsyncIterator[Client]:
    """Open a polite HTTP client. It takes the options of `open_crawl` that concern fetching."""
    checked = ClientOptions(**options)
    session = Session(checked, Random(checked.random_seed))
    rendering = Rendering(session, checked)
    if checked.render is not None:
        await rendering.check()
    with lone_exception():
        async with open_pool(checked.processes), session.running(), rendering.running():
            yield Client(session, checked, rendering)
