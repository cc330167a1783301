"""Which pages go to the browser, and what comes back. Nothing of it is imported until one does."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import trio

from .._fetch.hosts import Hosts
from .._fetch.session import Session
from .._fetch.stats import Stats
from .._fetch.trust import Privileges
from .._model import FetchError, Request
from .._page import Page, RenderedPage, is_html, is_shell
from .._part import part
from .._tasks import Halted, log
from .._web import urls
from .._web.inconclusive import NOT_THE_SITES
from .options import ClientOptions

if TYPE_CHECKING:
    from .._browser.assets import Assets
    from .._browser.protocol import Renderer

MAX_OPEN_PAGES = 4
_SLOW_PACE = 0.25


@part
class Rendering:
    """Owns the browser, which starts with the first page that needs it.

    B2: at most `MAX_OPEN_PAGES` are open, and `aclose` ends the browser, even when cancelled.
    """

    _session: Session
    _hosts: Hosts
    _stats: Stats
    _options: ClientOptions
    _renderer: Renderer | None = None
    _exclude: Collection[str | re.Pattern[str]] = ()
    _turns: WeakValueDictionary[str, trio.StrictFIFOLock] = field(default_factory=WeakValueDictionary)

    def __post_init__(self) -> None:
        self._open_pages = trio.CapacityLimiter(MAX_OPEN_PAGES)

    async def check(self) -> None:
        """Raise `ValueError` if something must be installed first."""
        await self._browser().check()

    async def aclose(self) -> None:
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

    async def render(self, page: Page, privileges: Privileges) -> Page:
        """The page as its scripts leave it. Raises `FetchError`, or `Halted` if the crawl stops first."""
        from .._browser.messages import rendered_headers
        from .._browser.visit import Visit

        async with self._turn(page), self._open_pages:
            if self._session.is_halted:
                raise Halted
            session, http = self._session, self._options.http
            visit = Visit(page, privileges, session, self._hosts, http, self._assets, self._exclude)
            try:
                markup = await self._browser().render(visit)
            except ValueError as missing:  # only a request asked for it, so nothing was checked at the start
                raise FetchError("render", str(missing)) from None
            finally:
                self._stats.rendering += visit.seconds()
        if visit.parked is not None:
            raise visit.parked
        rendered = RenderedPage(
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
        if visit.losses:
            loss = max(visit.losses, key=lambda each: (each.is_asset, each.is_fault))
            rendered.lacks = loss.what
            if loss.is_asset and is_shell(rendered):
                if not rendered.links() and (rendered.title, rendered.text()) == (page.title, page.text()):
                    doubt = "" if loss.is_fault else f"; it was kept from the crawler, {NOT_THE_SITES}"
                    raise FetchError("render", f"the page stayed empty without {loss.what}{doubt}")
                log.warning("%s is almost empty, and was rendered without %s", page.url, loss.what)
        self._stats.rendered += 1
        return rendered

    def _turn(self, page: Page) -> AbstractAsyncContextManager[object]:
        """Pages that queue together for a paced host would run into their scripts' own timeouts."""
        host = self._hosts[urls.split(page.url)[1]]
        if host.delay < _SLOW_PACE:
            return nullcontext()
        return self._turns.setdefault(host.name, trio.StrictFIFOLock())

    def _browser(self) -> Renderer:
        if self._renderer is None:
            from .._browser.browser import Browser

            self._renderer = Browser()
        return self._renderer

    @cached_property
    def _assets(self) -> Assets:
        from .._browser.assets import Assets

        return Assets()
