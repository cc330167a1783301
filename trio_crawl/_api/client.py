"""The polite fetch without a crawl."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from typing import Unpack

import trio

from .._analysis import open_pool
from .._attempt import Attempt
from .._fetch.context import FetchContext
from .._fetch.session import Session
from .._fetch.trust import Privileges, basic_authorization
from .._foreign import explaining_asyncio, require_trio
from .._model import Download, FetchError, Request
from .._page import Page, refusal_in
from .._tasks import Halted, lone_exception
from .._web import urls
from .options import ClientKeywords, ClientOptions
from .rendering import Rendering


class Client:
    """Fetches under robots.txt, pacing, retries and redirects, for any number of tasks.

    `open_client` gives one, and so does `Spider.setup`. Tasks that ask for one host take turns.
    """

    def __init__(
        self,
        session: Session,
        options: ClientOptions,
        rendering: Rendering,
        *,
        in_crawl: bool = False,
        afresh: bool = False,
    ) -> None:
        self._session = session
        self._options = options
        self._rendering = rendering
        self._in_crawl = in_crawl
        self._attempt = Attempt("", afresh=afresh)
        announcer = options.announcer()
        self._on_step = None if announcer is None else announcer.exchanged

    async def get(self, url: str, *, headers: Mapping[str, str] | None = None) -> Page:
        """Fetch `url` with any extra `headers`, and return the page that it ends at, whatever its status.

        Raises:
            FetchError: If no response could be had. Its `kind` says why.
            Disallowed: If robots.txt forbids the URL, or one that it redirects to. Its `kind` is
                `purpose` if the site refuses `Politeness.purpose`, there or in the response.
            ValueError: If it is no http or https URL.
            trio.ClosedResourceError: If the client's block has ended.
        """
        return await self.request(Request(url, headers=headers or {}))

    async def request(self, request: Request) -> Page:
        """Like `get`, for any `request`, such as a POST. Its callback and priority are not used."""
        await trio.lowlevel.checkpoint()
        if self._in_crawl:
            return await self._page(_normalised(request))
        with suppress(Halted), lone_exception():
            if not self._session.is_halted:
                return await self._page(_normalised(request))
        raise trio.ClosedResourceError("the client is closed")

    async def _page(self, first: Request) -> Page:
        origin, host, _ = urls.split(first.url)
        self._session.note_asked(host)
        privileges = Privileges(asked_origin=None if self._in_crawl else origin)
        context = FetchContext(trio.current_time(), privileges, attempt=self._attempt, role="client")
        last, (result, from_cache) = await self._session.fetch_to_the_end(
            first, context, on_step=self._on_step
        )
        if isinstance(result, FetchError):
            raise result
        page = Page(
            last.url,
            result.body,
            status=result.status,
            headers=result.headers,
            seed=first.url,
            meta=first.meta,
            from_cache=from_cache,
            parser=self._options.parser,
        )
        self._heed_purpose(page)
        if self._rendering.is_wanted(page, first):
            self._heed_purpose(page := await self._rendering.render(page, privileges))
        return page

    def _heed_purpose(self, page: Page) -> None:
        """P18: a response that refuses the purpose is not handed over."""
        purpose = self._session.hosts[urls.split(page.url)[1]].policy.purpose
        if purpose is not None and (refusal := refusal_in(page, purpose, self._session.agents)) is not None:
            raise refusal


def _normalised(request: Request) -> Request:
    if isinstance(request, Download):
        raise TypeError("a Client saves no files; yield the download from a callback, or add it to a crawl")
    url = urls.parse_seed(request.url)
    headers = dict(request.headers)
    if (login := urls.userinfo(url)) and "authorization" not in map(str.lower, headers):
        headers["Authorization"] = basic_authorization(*login)
    return replace(request, url=urls.bare(url), headers=headers)


@asynccontextmanager
async def open_client(**options: Unpack[ClientKeywords]) -> AsyncIterator[Client]:
    """Open a polite HTTP client, for fetching pages without a crawl.

        async with open_client(politeness=Politeness(delay=2)) as client:
            page = await client.get("https://docs.example/")

    Args:
        politeness: Each host's pace, and whether robots.txt is obeyed. See `Politeness`.
        retry: What is tried again, and after how long. See `Retry`.
        http: The agent, headers, limits, proxies and cache. See `Http`. With no seeds to trust, a
            private address needs `allow_private`, and credentials go to the origin that each call names.
        concurrency: How many exchanges may be open at once, on all hosts together. The default is 16.
        fetcher: A `Fetcher` to use in place of the network. Politeness still applies to it.
        middleware: Functions that each wrap a `Fetcher` in another, the outermost first. They see pages
            only, and all that they ask for is paced.
        render: Which pages go through Chromium: none by default, "always", "auto" for those that are
            empty without their scripts, or a function of a `Page` that decides.
        parser: What reads links and titles: "turbohtml", or the slower reference, "html5lib".
        processes: How many processes `Page.analyze` may use. The default is one for each core.
        on_event: A plain function that is told of each `Event`. What it raises is logged.
        wall_clock: Gives the time since the epoch, for dates in headers. The default is `time.time`.
        random_seed: Makes jitter and backoff repeatable.

    Raises:
        TypeError, ValueError: For an option that cannot be used, before any request.
    """
    require_trio("open_client")
    checked = ClientOptions(**options).fitted()
    session = Session(checked)
    rendering = Rendering(session, session.hosts, session.stats, checked)
    if checked.render is not None:
        await rendering.check()
    with explaining_asyncio(), lone_exception():
        async with open_pool(checked.processes), session.running(), aclosing(rendering):
            yield Client(session, checked, rendering)
