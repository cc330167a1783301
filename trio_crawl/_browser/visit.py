"""One page's stay in a browser: its document, and its only way to the network."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial

import trio

from .._fetch.context import FetchContext
from .._fetch.gate import Parked
from .._fetch.hosts import Hosts
from .._fetch.session import Session
from .._fetch.trust import Privileges
from .._model import FetchError, Request, Response
from .._page import Page
from .._policy import Http, user_agents
from .._tasks import log
from .._web import urls
from .assets import Assets
from .losses import Loss
from .stopwatch import Stopwatch

MAX_REQUESTS = 300
MAX_CALLS_TO_A_PATH = 25  # or a page that polls would hold its host for all of MAX_REQUESTS

# The fetch path sets these itself.
_OUR_HEADERS = frozenset({"accept-encoding", "cookie", "host", "proxy-authorization", "user-agent"})


@dataclass(eq=False, repr=False)
class Visit:
    """Owns one page's allowance of requests. B1: each that it lets through takes the polite path."""

    page: Page
    _privileges: Privileges
    _session: Session
    _hosts: Hosts
    http: Http
    _assets: Assets
    _exclude: Collection[str | re.Pattern[str]]
    _stopwatch: Stopwatch = field(default_factory=Stopwatch)
    parked: FetchError | None = None  # the page's own host is parked, or down
    losses: list[Loss] = field(default_factory=list)
    _requests: int = 0
    _calls: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.agent = user_agents(self.http)[0]
        self.jar = self._session.jar

    def seconds(self) -> float:
        """How long it has taken so far, without its waits for politeness."""
        return self._stopwatch.read()

    async def fetch(self, request: Request, *, is_asset: bool = False, hops: int = 0) -> Response | None:
        """The answer to one request of the browser's, or None if it is refused or fails.

        A redirect is handed back, as CORS and a module's address depend on the browser seeing it. It then
        asks again, with one more of `hops`.
        """
        try:
            request = self._admit(request, is_asset, hops)
            with self._stopwatch.request():
                if is_asset and request.method == "GET":
                    key = request.url, request.headers.get("origin"), self._privileges
                    response = await self._assets.get(key, partial(self._exchange, request))
                else:
                    response = await self._exchange(request)
        except FetchError as error:
            log.debug("%s goes without %s: %s", self.page.url, request.url[:200], error)
            if isinstance(error, Parked) and urls.split(request.url)[1] == urls.split(self.page.url)[1]:
                self.parked = error
            self._lose(Loss.by_error(request.url, error, is_asset))
            return None
        except trio.Cancelled:  # the page was taken as it stood
            self._lose(Loss.by_error(request.url, FetchError("render", "it did not arrive in time"), False))
            raise
        if response.status >= 400:
            self._lose(Loss.by_status(request.url, response.status, is_asset))
        log.debug("%s %s for %s", response.status, request.url, self.page.url)
        return response

    def _lose(self, loss: Loss) -> None:
        if len(self.losses) < MAX_REQUESTS:  # a page may go on asking after it is refused
            self.losses.append(loss)

    def _admit(self, request: Request, is_asset: bool, hops: int) -> Request:
        self._requests += 1
        if self._requests > MAX_REQUESTS:
            raise FetchError("render", f"the page has made {MAX_REQUESTS} requests")
        if hops > self.http.max_redirects:
            raise FetchError("redirect", f"more than {self.http.max_redirects} redirects")
        if (url := urls.resolve(request.url)) is None:
            raise FetchError("render", "it is not an http or https URL")
        if any(re.search(pattern, urls.bare(url)) for pattern in self._exclude):
            raise FetchError("render", "it is excluded")
        if not is_asset:
            self._calls[path := urls.bare(url).partition("?")[0]] += 1
            if self._calls[path] > MAX_CALLS_TO_A_PATH:
                raise FetchError("render", f"the page has called this path {MAX_CALLS_TO_A_PATH} times")
        given = ((name.lower(), value) for name, value in request.headers.items())
        headers = {n: value for n, value in given if n not in _OUR_HEADERS and not n.startswith("sec-ch-")}
        return replace(request, url=urls.bare(url), headers=headers)

    async def _exchange(self, request: Request) -> Response:
        """With its retries."""
        now, observers = trio.current_time(), (self._stopwatch,)
        context = FetchContext(now, self._privileges, None, observers, is_page=False, role="browser")
        try:
            _, answer = await self._session.fetch_to_the_end(request, context, follow=False)
        except Exception as error:
            log.exception("the fetcher raised for %s", request.url)
            raise FetchError("callback", f"the fetcher raised {error!r}") from error
        host = self._hosts[urls.split(request.url)[1]]
        if host.health.is_down and self._hosts.keeps_work and not answer.from_cache:  # S10
            raise Parked.at(host, host.due)
        if isinstance(answer.result, FetchError):
            raise answer.result
        return answer.result
