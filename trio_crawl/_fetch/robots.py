"""Each origin's robots.txt: fetched once through the gate, and kept for a day (P3, P4, P5).

A look-up is a small task of its own, not a worker's job. Workers may be waiting for its answer, so it
must not need one of them.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import field
from typing import NamedTuple

import trio

from .._attempt import Attempt
from .._model import FetchError, Request, Response
from .._part import part
from .._tasks import Halted
from .._web.robots import MAX_ROBOTS_BYTES
from .body import truncating
from .context import FetchContext
from .gate import Gate, HostListener, Parked
from .host import Host
from .hosts import Hosts
from .robots_lookup import LIFETIME_OF_A_FAILURE, Lookup
from .robots_rules import Robots, failure_of
from .robots_shelf import RobotsFile, RobotsShelf

LIFETIME = 24 * 60 * 60
MAX_REDIRECTS = 5  # as RFC 9309 says


class _Known(NamedTuple):
    """An origin's file, or else what its absence or failure means."""

    what: RobotsFile | Robots
    expires: float


@part
class RobotsCache:
    """Owns what is known of each origin's robots.txt. An origin has at most one look-up at a time."""

    _gate: Gate
    _hosts: Hosts
    _shelf: RobotsShelf
    _new_lookup: Callable[[str, Host], Lookup]
    _halted: trio.Event
    _listener: HostListener
    _known: dict[str, _Known] = field(default_factory=dict)
    _lookups: dict[str, Lookup] = field(default_factory=dict)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with trio.open_nursery() as self._nursery:
            yield
            self._nursery.cancel_scope.cancel()

    def is_known(self, origin: str, now: float) -> bool:
        """P3: whether an origin's rules have come, and are not yet due to be asked for again."""
        return (known := self._known.get(origin)) is not None and now < known.expires

    def known(self, origin: str, now: float) -> Robots | None:
        return self._read(self._known[origin].what) if self.is_known(origin, now) else None

    def _read(self, what: RobotsFile | Robots) -> Robots:
        return self._shelf.read(what) if isinstance(what, RobotsFile) else what

    def note_idle(self, host: Host) -> None:
        """A host has no work left, so its rules need not stay parsed."""
        for origin in host.state.answered:
            if origin in self._known and isinstance(file := self._known[origin].what, RobotsFile):
                self._shelf.note_idle(file)

    def is_pending(self, origin: str) -> bool:
        return origin in self._lookups

    def is_busy(self) -> bool:
        """Whether a look-up is under way that is not held up by a parked host."""
        return any(lookup.parked is None for lookup in self._lookups.values())

    def is_parked(self) -> bool:
        return any(lookup.parked is not None for lookup in self._lookups.values())

    def wake_all(self) -> None:
        for lookup in self._lookups.values():
            lookup.wakeup.wake()

    def look_up(self, origin: str, host: Host, asker: FetchContext) -> None:
        """Begin to fetch robots.txt, in the asker's place at the gate and with its privileges."""
        self._lookups[origin] = self._new_lookup(origin, host)
        attempt, body = Attempt(f"{origin}/robots.txt"), truncating(MAX_ROBOTS_BYTES)
        context = asker._replace(attempt=attempt, body=body, role="robots")
        self._nursery.start_soon(self._learn, origin, host, context, name=f"{origin}/robots.txt")

    async def wait_for(self, origin: str, host: Host, asker: FetchContext) -> Robots:
        while (robots := self.known(origin, trio.current_time())) is None:
            self._gate.release(asker.reservation)
            if self._halted.is_set():
                raise Halted
            if origin not in self._lookups:
                self.look_up(origin, host, asker)
            lookup = self._lookups[origin]
            if lookup.parked is not None:
                raise copy(lookup.parked)
            if lookup.is_in_outage and asker.role == "browser":
                raise Parked.at(host, host.due)
            await lookup.wakeup.wait()
        return robots

    async def permit(
        self, request: Request, origin: str, host: Host, target: str, context: FetchContext
    ) -> Callable[[], bool]:
        """P4: raise unless robots.txt allows a request. What it returns says whether that still stands."""
        if not host.policy.robots:
            return lambda: True
        robots = await self.wait_for(origin, host, context)
        if (refusal := robots.refusal(target)) is not None:
            raise refusal
        for header, value in request.headers.items():
            if header.lower() == "user-agent":
                self._obey_too(robots.for_agent(value), origin, host, target)
        expires = self._known[origin].expires  # rules are replaced only after they expire
        return lambda: trio.current_time() < expires

    def _obey_too(self, robots: Robots, origin: str, host: Host, target: str) -> None:
        """Hold a request that names its own agent to that agent's rules as well."""
        if (refusal := robots.refusal(target)) is not None:
            raise refusal
        if robots.rules and robots.rules.crawl_delay > host.state.crawl_delays.get(origin, 0.0):
            self._hosts.set_crawl_delay(host, origin, robots.rules.crawl_delay)

    async def _learn(self, origin: str, host: Host, context: FetchContext) -> None:
        lookup, reservation = self._lookups[origin], context.reservation
        try:
            await self._gate.find_server(host, origin + "/")
            # P16: the scheduler did not know its server. It keeps long lines at less cost than the gate.
            if reservation is not None and reservation.host and self._gate.is_crowded_out(host):
                self._gate.release(reservation)
            else:
                stand_in = self._stand_in(origin, host)
                self._keep(origin, host, await lookup.run(context, stand_in is not None), stand_in)
        except Halted:
            return
        finally:
            del self._lookups[origin]
        lookup.wakeup.wake()
        self._listener.robots_changed(origin, host)
        self._gate.changed(host)

    def _keep(
        self, origin: str, host: Host, result: Response | FetchError, stand_in: RobotsFile | Robots | None
    ) -> None:
        """P3, P5: a failure is asked about again soon. Until then the last good copy stays in force."""
        failure, now = failure_of(origin, result), trio.current_time()
        what: RobotsFile | Robots = Robots(result.status, failure=failure)
        if failure is not None:
            if stand_in is None:
                self._hosts.note_problem(host, failure[1])
            self._known[origin] = _Known(stand_in or what, now + LIFETIME_OF_A_FAILURE)
            return
        if isinstance(result, Response) and 200 <= result.status < 300:
            what = self._shelf.put(result.status, result.body, host.policy.purpose)
        rules = self._read(what).rules
        self._hosts.set_crawl_delay(host, origin, rules.crawl_delay if rules else 0.0)
        self._known[origin] = _Known(what, now + LIFETIME)

    def _stand_in(self, origin: str, host: Host) -> RobotsFile | Robots | None:
        if origin in self._known and self._read(last := self._known[origin].what).failure is None:
            return last
        return Robots(None) if host.policy.robots_unreachable == "allow" else None
