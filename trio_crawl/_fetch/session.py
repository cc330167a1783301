"""The fetch path, put together: middleware, robots.txt, the cache, the gate, the network."""

from __future__ import annotations

import os
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random

import trio

from .._attempt import Attempt, request_for
from .._model import Fetcher, FetchError, Headers, Middleware, Request, Response, is_repeatable
from .._policy import Http, Politeness, Retry, user_agents
from .._tasks import Halted, is_simulated
from .._web import urls
from .._web.robots import agent_token
from .body import BodyPolicy
from .context import Answer, FetchContext
from .exchange import ExchangeObserver, Recorder
from .gate import NO_LISTENER, Gate, HostListener
from .host import Host
from .hosts import Hosts
from .leases import HostLeases
from .network import FetcherNetwork, Network, Resolver
from .open_files import FileShares
from .probes import Prober
from .retrying import OnStep, Retrier
from .robots import MAX_REDIRECTS, RobotsCache
from .robots_lookup import Lookup
from .robots_rules import UNREACHABLE
from .robots_shelf import RobotsShelf
from .servers import Servers
from .slots import Slots
from .stats import Stats
from .trust import Privileges, Trust, is_private


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FetchOptions:
    """The options that the fetch path reads, with their defaults."""

    politeness: Politeness = field(default_factory=Politeness)
    retry: Retry = field(default_factory=Retry)
    http: Http = field(default_factory=Http)
    concurrency: int = 16
    fetcher: Fetcher | None = None
    middleware: Sequence[Middleware] = ()
    wall_clock: Callable[[], float] = time.time
    random_seed: int | None = None

    file_shares = FileShares()  # no option: it follows from the limit on open files

    def scratch_folder(self) -> str | None:
        """Where temporary files go, or None for the system's place, which may be memory."""
        state = getattr(self, "state", None)
        return None if state is None or "://" in str(state) else os.fspath(state)


class Session:
    """Builds the parts of the fetch path, which a crawl or a client shares between all its requests.

    The parts are public so that whoever builds a crawl can hand each to the classes that use it.
    S9: they all draw from one generator, so `random_seed` decides every jitter and backoff.
    `resolver` stands in for DNS, and vouches that `Http.transport` connects where it says.
    """

    def __init__(
        self,
        options: FetchOptions,
        resolver: Resolver | None = None,
        is_inside: Callable[[str], bool] = lambda host: True,
        listener: HostListener = NO_LISTENER,
        observers: tuple[ExchangeObserver, ...] = (),
    ) -> None:
        http, retry, random = options.http, options.retry, Random(options.random_seed)
        self._body = BodyPolicy(http.max_bytes)
        self._recorder = next((each for each in observers if isinstance(each, Recorder)), None)
        self._halted = halted = trio.Event()
        self.stats = stats = Stats()
        self.trust = Trust(http.allow_private)
        self.agents = tuple(dict.fromkeys(map(agent_token, user_agents(http))))
        keeps_work = listener is not NO_LISTENER
        self.hosts = hosts = Hosts(
            options.politeness, retry, random, options.wall_clock, is_inside, keeps_work
        )
        self.leases = HostLeases(hosts)
        self._network = network = _network(options, self.trust, resolver, hosts)
        self.jar = network.jar
        self.slots, self.servers = Slots(options.concurrency, hosts), Servers()
        finding = trio.CapacityLimiter(options.concurrency)
        self.gate = gate = Gate(
            hosts, self.leases, network, stats, self.slots, self.servers, finding, halted, listener, observers
        )
        self.retrier = Retrier(retry, http.max_redirects, random, stats, halted)
        retrier = Retrier(replace(retry, statuses=UNREACHABLE), MAX_REDIRECTS, random, stats, halted)
        new_lookup = partial(
            Lookup, gate, hosts, network, self.trust, retrier, retry, listener.robots_changed
        )
        self._shelf = RobotsShelf(self.agents, options.scratch_folder())
        self.robots = RobotsCache(gate, hosts, self._shelf, new_lookup, halted, listener)
        self.prober = Prober(gate, hosts, self.robots, http.max_bytes)
        self._cache = None
        if http.cache is not None:
            from .cache import Cache
            from .cache_files import CacheFiles

            secret = frozenset(name.lower().encode() for name in http.secret_headers)
            has_cookie = "cookie" in Headers(http.headers) or b"cookie" in secret
            self._cache = Cache(
                CacheFiles(http.cache), network, stats, retry, options.wall_clock, has_cookie, secret
            )
        self._middleware = None
        if options.middleware:
            from .middleware import MiddlewareChain

            self._middleware = MiddlewareChain(options.middleware, self._fetch_politely, self._body)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        recording = nullcontext() if self._recorder is None else self._recorder.running()
        try:
            async with recording, trio.open_nursery() as upkeep, self.robots.running():
                if not is_simulated():  # which keeps no connections
                    upkeep.start_soon(self._network.run)
                yield
                upkeep.cancel_scope.cancel()
        finally:
            self.halt()
            self._shelf.close()
            with trio.move_on_after(5, shield=True):
                await self._network.aclose()

    @property
    def is_halted(self) -> bool:
        return self._halted.is_set()

    def halt(self) -> None:
        """Start no more exchanges. Whoever waits for one gets `Halted`."""
        self._halted.set()
        self.gate.wake_all()
        self.robots.wake_all()

    async def sleep(self, seconds: float) -> None:
        """Raises `Halted` as soon as the session is."""
        with trio.move_on_after(seconds):
            await self._halted.wait()
            raise Halted

    async def fetch(self, request: Request, context: FetchContext) -> Answer:
        """One attempt, with no retry and no redirect. The request's URL is already normalised."""
        if self._middleware is None or not context.is_page:
            return await self._fetch_politely(request, context)
        try:
            return await self._middleware.fetch(request, context)
        finally:
            self.gate.release(context.reservation)

    async def fetch_to_the_end(
        self, first: Request, context: FetchContext, *, follow: bool = True, on_step: OnStep | None = None
    ) -> tuple[Attempt, Answer]:
        """Like `fetch`, with its retries and, if `follow`, its redirects. It reads each body whole."""

        async def fetch(attempt: Attempt) -> Answer:
            renewed = context._replace(attempt=attempt, since=trio.current_time(), body=self._body)
            return await self.fetch(request_for(attempt, first), renewed)

        start = Attempt.of(first)._replace(afresh=context.attempt.afresh)
        return await self.retrier.to_the_end(start, fetch, follow, on_step)

    def note_asked(self, host: str) -> None:
        """The user's own code, not a page, has named this host."""
        self.trust.note_asked(host)

    def note_idle(self, host: Host) -> None:
        self.robots.note_idle(host)

    def is_refused(self, origin: str, host: Host, target: str, privileges: Privileges, now: float) -> bool:
        """Whether it is already known that a URL will get no exchange."""
        if is_private(host.name) and not self.trust.may_be_private(host.name, privileges):
            return True
        robots = self.robots.known(origin, now) if host.policy.robots and not self.is_halted else None
        return robots is not None and robots.refusal(target) is not None

    async def _fetch_politely(self, request: Request, context: FetchContext) -> Answer:
        """P3, P4, D1, D3: robots.txt comes first, and again if it expires. Only a hit skips the gate."""
        origin, name, target = urls.split(request.url)
        try:
            if is_private(name):
                self.trust.public_addresses(name, [name], context.privileges)
            host = self.hosts[name]
            while True:
                still_allowed = await self.robots.permit(request, origin, host, target, context)
                send = partial(self._send, host, still_allowed)
                if self._cache is None:
                    response = await send(request, context)
                    answer = None if response is None else Answer(response)
                else:
                    answer = await self._cache.fetch(request, context, send)
                if answer is not None:
                    if isinstance(answer.result, Response):
                        self.prober.note(host, request, context, answer.result)
                        if answer.from_cache and self._recorder is not None:
                            await self._recorder.keep_cached(request.url, answer.result)
                    return answer
        except FetchError as error:
            return Answer(error)
        finally:
            self.gate.release(context.reservation)

    async def _send(
        self, host: Host, still_allowed: Callable[[], bool], request: Request, context: FetchContext
    ) -> Response | None:
        """P13: when a probe is wanted, it takes the turn of whoever is next."""
        if host.wants_probe(repeatable := is_repeatable(request)):
            await self.prober.probe(host, repeatable, context)
            return None
        return await self.gate.exchange(
            host, lambda: still_allowed() and not host.wants_probe(repeatable), request, context
        )


def _network(options: FetchOptions, trust: Trust, resolver: Resolver | None, hosts: Hosts) -> Network:
    http = options.http
    # Only a simulated web, which comes with a resolver, may stand in for the proxies too.
    if http.proxies and resolver is None and (options.fetcher or http.transport) is not None:
        raise ValueError(
            "proxies cannot be used with a transport or fetcher, which makes its own connections"
        )
    if options.fetcher is not None:
        return FetcherNetwork(options.fetcher, http.timeout)
    from .net.http import HttpNetwork

    return HttpNetwork(
        http, trust, resolver, options.wall_clock, options.file_shares, lambda: hosts.had_answers
    )
