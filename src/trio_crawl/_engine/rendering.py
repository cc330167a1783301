"""Which pages go to the browser, and what comes back. Nothing of it is imported until one does."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import trio

from .._fetch.gate import Halted
from .._fetch.session import Session
from .._fetch.ticket import Ticket
from .._model import FetchError, Request
from .._page import Page, is_html, is_shell
from .options import ClientOptions

if TYPE_CHECKING:
    from .._browser.assets import Assets
    from .._browser.protocol import Renderer

MAX_OPEN_PAGES = 4


class Rendering:
    def __init__(self, session: Session, options: ClientOptions, renderer: Renderer | None = None) -> None:
        self._session = session
        self._options = options
        self._renderer = renderer
        self._open_pages = trio.CapacityLimiter(MAX_OPEN_PAGES)

    async def check(self) -> None:
        """Raise `ValueError` if something must be installed first."""
        await self._browser().check()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            if self._renderer is not None:
                await self._renderer.aclose()

    def is_wanted(self, page: Page, request: Request) -> bool:
        """It raises whatever a user's predicate does."""
        if not (200 <= page.status < 300 and page.body and is_html(page)):
            return False
        rule = self._options.render
        if request.render or rule == "always":
            return True
        return bool(rule(page)) if callable(rule) else rule == "auto" and is_shell(page)

    async def render(self, page: Page, ticket: Ticket) -> Page:
        """The page as its scripts leave it. Raises `FetchError`, or `Halted` if the crawl stops first."""
        from .._browser.messages import rendered_headers
        from .._browser.visit import Visit

        counts = self._session.gate.counts
        async with self._open_pages:
            if self._session.halted:
                raise Halted
            visit = Visit(page, ticket, self._session, self._options, self._assets)
            try:
                markup = await self._browser().render(visit)
            except ValueError as missing:  # only a request asked for it, so nothing was checked at the start
                raise FetchError("render", str(missing)) from None
            finally:
                counts["rendering"] += visit.stopwatch.read()
        if visit.parked is not None:
            raise visit.parked
        counts["rendered"] += 1
        return Page(
            page.url,
            markup,
            status=page.status,
            headers=rendered_headers(page),
            depth=page.depth,
            referrer=page.referrer,
            seed=page.seed,
            meta=page.meta,
            from_cache=page.from_cache,
            parser=self._options.parser,
        )

    def _browser(self) -> Renderer:
        if self._renderer is None:
            from .._browser.browser import Browser

            self._renderer = Browser()
        return self._renderer

    @cached_property
    def _assets(self) -> Assets:
        from .._browser.assets import Assets

        return Assets()
