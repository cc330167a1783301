"""Which pages go to the browser, and what comes back. Nothing of it is imported until one does."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import trio

from .._api.options import ClientOptions
from .._fetch.context import FetchContext
from .._fetch.gate import Halted
from .._fetch.session import Session
from .._model import FetchError, Request
from .._page import Page, is_html, is_shell
from .._tasks import log
from .._web import urls

if TYPE_CHECKING:
    from .assets import Assets
    from .protocol import Renderer

MAX_OPEN_PAGES = 4
_SLOW_PACE = 0.25


class Rendering:
    def __init__(
        self,
        session: Session,
        options: ClientOptions,
        renderer: Renderer | None = None,
        exclude: Collection[str | re.Pattern[str]] = (),
    ) -> None:
        self._exclude = exclude
        self._session = session
        self._options = options
        self._renderer = renderer
        self._open_pages = trio.CapacityLimiter(MAX_OPEN_PAGES)
        self._turns: WeakValueDictionary[str, trio.StrictFIFOLock] = WeakValueDictionary()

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

    async def render(self, page: Page, context: FetchContext) -> Page:
        """The page as its scripts leave it. Raises `FetchError`, or `Halted` if the crawl stops first."""
        from .messages import rendered_headers
        from .visit import Visit

        counts = self._session.gate.counts
        async with self._turn(page), self._open_pages:
            if self._session.halted:
                raise Halted
            visit = Visit(page, context, self._session, self._options, self._assets, self._exclude)
            try:
                markup = await self._browser().render(visit)
            except ValueError as missing:  # only a request asked for it, so nothing was checked at the start
                raise FetchError("render", str(missing)) from None
            finally:
                counts["rendering"] += visit.stopwatch.read()
        if visit.parked is not None:
            raise visit.parked
        rendered = Page(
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
        if visit.lacks is not None and is_shell(rendered):
            if not rendered.links() and (rendered.title, rendered.text()) == (page.title, page.text()):
                raise FetchError("render", f"the page stayed empty without {visit.lacks}")
            log.warning("%s is almost empty, and was rendered without %s", page.url, visit.lacks)
        counts["rendered"] += 1
        return rendered

    def _turn(self, page: Page) -> AbstractAsyncContextManager[object]:
        """Pages that queue together for a paced host would run into their scripts' own timeouts."""
        host = self._session.hosts[urls.split(page.url)[1]]
        if host.delay < _SLOW_PACE:
            return nullcontext()
        return self._turns.setdefault(host.name, trio.StrictFIFOLock())

    def _browser(self) -> Renderer:
        if self._renderer is None:
            from .browser import Browser

            self._renderer = Browser()
        return self._renderer

    @cached_property
    def _assets(self) -> Assets:
        from .assets import Assets

        return Assets()
