"""The fetch path, put together: middleware, robots.txt, the cache, pacing, the network."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import TYPE_CHECKING

import trio

from .._model import Fetcher, FetchError, Headers, Middleware, Request, Response
from .._policy import Http, Politeness, Retry, user_agents
from .._tasks import lone_exception
from .._web import urls
from .._web.robots import agent_token
from .context import FetchContext, Network, Progress, current_context
from .gate import Gate, Halted
from .hosts import Host, Hosts
from .net.dns import Resolver, system_resolver
from .robots import RobotsCache
from .trust import Trust, is_private

if TYPE_CHECKING:
    from .._web.cookies import CookieJar
    from .cache import Cache


@dataclass(frozen=True, kw_only=True)
class FetchOptions:
    politeness: Politeness
    retry: Retry
    http: Http
    concurrency: int
    fetcher: Fetcher | None
    middleware: Sequence[Middleware]
    wall_clock: Callable[[], float]


class Session:
    """The state that a crawl or a client shares between all its requests."""

    def __init__(self, options: FetchOptions, random: Random, resolver: Resolver | None = None) -> None:
        """`resolver` stands in for DNS, and vouches that `Http.transport` connects where it says."""
        self.trust = Trust(options.http.allow_private)
        self.agents = tuple(dict.fromkeys(map(agent_token, user_agents(options.http))))
        self.hosts = Hosts(options.politeness)
        self._network = _network(options, self.trust, resolver)
        self.jar = self._network.jar
        self.gate = Gate(
            self.hosts, self._network, options.concurrency, options.retry, random, options.wall_clock
        )
        self.robots = RobotsCache(self.gate, self.trust, self.agents)
        self._cache = _cache(options.http, self._network, self.gate)
        self.halted = False
        self._halting = trio.Event()
        self._wrapped: Fetcher | None = None
        for wrap in reversed(options.middleware):
            self._wrapped = wrap(self._wrapped or self._from_middleware)
            if not callable(self._wrapped):
                raise TypeError(f"middleware {wrap!r} must return a Fetcher")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with trio.open_nursery() as self.robots.nursery:
                yield
                self.robots.nursery.cancel_scope.cancel()
        finally:
            self.halt()
            with trio.move_on_after(5, shield=True):
                await self._network.aclose()

    def halt(self) -> None:
        self.halted = True
        self._halting.set()
        self.gate.halt()
        self.robots.halt()

    async def back_off(self, seconds: float) -> None:
        with trio.move_on_after(seconds):
            await self._halting.wait()
            raise Halted

    async def fetch(self, request: Request, context: FetchContext) -> Response | FetchError:
        """One exchange of a page. A failure is returned, as it is an ordinary result here."""
        try:
            if self._wrapped is None or not context.is_page:
                return await self._politely(request, context)
            previous = current_context.set(context)
            try:
                with lone_exception():  # middleware may call us from a nursery of its own
                    response = await self._wrapped(request)
            finally:
                current_context.reset(previous)
            if not isinstance(response, Response):
                raise TypeError(f"middleware must return a Response, not {response!r}")
            return response
        except FetchError as error:
            return error
        finally:
            self.gate.release(context)

    def is_refused(self, origin: str, host: Host, target: str, exempt: bool, now: float) -> bool:
        """Whether it is already known that a URL will get no exchange."""
        if is_private(host.name) and not self.trust.may_be_private(host.name, exempt):
            return True
        robots = self.robots.known(origin, now) if host.policy.robots else None
        return robots is not None and robots.refusal(target) is not None

    async def _from_middleware(self, request: Request, /) -> Response:
        context = current_context.get(None) or FetchContext("", trio.current_time())
        if request.url != context.url:
            url = urls.resolve(request.url)
            if url is None:
                raise ValueError(f"middleware asked for {request.url!r}, which is not an http or https URL")
            request = replace(request, url=urls.bare(url))
            # What the page's reader wants of the page's body says nothing of this one.
            context, reserved = replace(context, wants_body=None), context
            reserved.reserved = None
        try:
            return await self._politely(request, context)
        finally:
            self.gate.release(context)

    async def _politely(self, request: Request, context: FetchContext) -> Response:
        origin, name, target = urls.split(request.url)
        if is_private(name):
            self.trust.public_addresses(name, [name], context.exempt)
        host = self.hosts[name]
        while True:
            still_allowed = None
            if host.policy.robots:
                robots = await self.robots.wait_for(origin, host, context)
                if (refusal := robots.refusal(target)) is not None:
                    raise refusal
                for header, value in request.headers.items():
                    if header.lower() == "user-agent":
                        self.robots.obey_as(value, robots, origin, host, target)

                def still_allowed(judged_by: object = robots) -> bool:
                    return self.robots.known(origin, trio.current_time()) is judged_by

            if self._cache is None:
                response = await self.gate.exchange(host, request, context, still_allowed)
            else:
                response = await self._cache.fetch(
                    request, context, partial(self._on_miss, host, still_allowed)
                )
            if response is not None:
                return response

    async def _on_miss(
        self, host: Host, still_allowed: Callable[[], bool] | None, request: Request, context: FetchContext
    ) -> Response | None:
        if still_allowed is not None and not still_allowed():  # robots.txt expired while the disk was read
            return None
        return await self.gate.exchange(host, request, context, still_allowed)


class _FetcherNetwork:
    """A user's `Fetcher` in the place of the network."""

    def __init__(self, fetcher: Fetcher, http: Http, wall_clock: Callable[[], float]) -> None:
        self.jar: CookieJar | None = None
        self._fetcher = fetcher
        self._http = http
        self._wall_clock = wall_clock

    def headers_for(self, request: Request, context: FetchContext) -> list[Headers]:
        return [Headers(request.headers)]

    async def exchange(self, request: Request, context: FetchContext, progress: Progress) -> Response:
        if context.receipt is not None:
            context.receipt.headers, context.receipt.asked = Headers(request.headers), self._wall_clock()
        progress.began()
        progress.sent()
        with trio.move_on_after(self._http.timeout):
            response = await self._fetcher(request)
            if not isinstance(response, Response):
                raise TypeError(f"a fetcher must return a Response, not {response!r}")
            progress.answered(response.status, response.headers)
            limit = context.max_bytes or self._http.max_bytes
            if len(response.body) > limit and not context.truncate:
                raise FetchError("too_large", f"the body is larger than {limit:,} bytes")
            return response
        raise FetchError("timeout", f"no complete answer within {self._http.timeout:g} s")

    async def aclose(self) -> None:
        pass


def _cache(http: Http, network: Network, gate: Gate) -> Cache | None:
    if http.cache is None:
        return None
    from .cache import Cache
    from .cache_files import CacheFiles

    return Cache(CacheFiles(http.cache), http, network, gate)


def _network(options: FetchOptions, trust: Trust, resolver: Resolver | None) -> Network:
    # Only a simulated web, which comes with a resolver, may stand in for the proxies too.
    if options.http.proxies and resolver is None and (options.fetcher or options.http.transport) is not None:
        raise ValueError(
            "proxies cannot be used with a transport or fetcher, which makes its own connections"
        )
    if options.fetcher is not None:
        return _FetcherNetwork(options.fetcher, options.http, options.wall_clock)
    from .net.http import HttpNetwork  # httpx is slow to import, and not every use of the package needs it

    if resolver is None and options.http.transport is None:
        resolver = system_resolver
    return HttpNetwork(options.http, trust, resolver, options.wall_clock)
