"""May this exchange go out? Every exchange passes here, so nothing has a side door.

A scheduled job finds the gate open. Only callers that come another way wait: robots.txt look-ups,
middleware that asks for more than its page, and clients. They hold no limiter while they do.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from random import Random

import trio

from .._attempt import IDEMPOTENT_METHODS, PermanentError, backoff
from .._model import FetchError, Headers, Request, Response
from .._policy import Retry
from .._tasks import Wakeup
from .._web.headers import retry_after
from .context import FetchContext, Network
from .hosts import Host, Hosts


class Halted(BaseException):
    """The crawl is stopping, so no new exchange starts. Like a cancellation, it passes through middleware."""


class _LeaseEnded(BaseException):
    pass


class Parked(FetchError):
    """The host asks for a longer wait than `max_wait`."""

    until: float

    @classmethod
    def at(cls, host: Host, now: float) -> Parked:
        seconds = host.parked_until - now
        error = cls("parked", f"{host.name} asks for a wait of {seconds:.0f} s, longer than max_wait")
        error.until = host.parked_until
        return error


class Gate:
    def __init__(
        self,
        hosts: Hosts,
        network: Network,
        concurrency: int,
        retry: Retry,
        random: Random,
        wall_clock: Callable[[], float],
    ) -> None:
        self.hosts = hosts
        self.retry = retry
        self.random = random
        self.wall_clock = wall_clock
        self.counts: defaultdict[str, float] = defaultdict(float)
        self._network = network
        self._limiter = trio.CapacityLimiter(concurrency)
        self._lines: dict[str, tuple[trio.StrictFIFOLock, Wakeup]] = {}
        self._halted = False
        self._leased_exchanges: dict[trio.CancelScope, None] = {}

    def free_slots(self) -> int:
        return int(self._limiter.available_tokens) - self.hosts.reserved

    def reserve(self, host: Host) -> None:
        """Hold a place for a job on its way here. This binds the scheduler only, so it cannot deadlock."""
        host.reserved += 1
        self.hosts.reserved += 1

    def release(self, context: FetchContext, *, tell: bool = True) -> None:
        if (host := context.reserved) is not None:
            context.reserved = None
            host.reserved -= 1
            self.hosts.reserved -= 1
            if tell:
                self.hosts.on_change(host)

    def halt(self) -> None:
        self._halted = True
        for _, wakeup in self._lines.values():
            wakeup.wake()

    def would_wait(self, host: Host) -> bool:
        has_no_turn = host.waiting or not self._limiter.available_tokens
        return bool(has_no_turn) or not self._is_open(host, trio.current_time())

    def waited_for(self) -> list[str]:
        return list(self._lines)

    def cancel_exchanges(self) -> None:
        """The lease on their hosts has ended."""
        for scope in self._leased_exchanges:
            scope.cancel()

    def changed(self, host: Host) -> None:
        if host.waiting:
            self._lines[host.name][1].wake()
        self.hosts.on_change(host)

    async def exchange(
        self,
        host: Host,
        request: Request,
        context: FetchContext,
        still_allowed: Callable[[], bool] | None = None,
    ) -> Response | None:
        """One paced exchange, or None to try again: `still_allowed` changed its mind, or a lease ended."""
        passage = _Passage(self, host, context)
        if self.would_wait(host):
            await self._wait_in_line(host, context, passage)
            if still_allowed is not None and not still_allowed():
                self._limiter.release_on_behalf_of(passage)
                self.changed(host)
                return None
        else:
            self._limiter.acquire_on_behalf_of_nowait(passage)
        passage.enter()
        try:
            if self.hosts.is_shared:
                return await self._under_lease(request, context, passage)
            return await self._network.exchange(request, context, passage)
        finally:
            self._limiter.release_on_behalf_of(passage)
            passage.leave()

    async def _under_lease(
        self, request: Request, context: FetchContext, passage: _Passage
    ) -> Response | None:
        with trio.CancelScope() as scope, suppress(_LeaseEnded):
            self._leased_exchanges[scope] = None
            try:
                return await self._network.exchange(request, context, passage)
            finally:
                del self._leased_exchanges[scope]
        if request.method not in IDEMPOTENT_METHODS:
            raise PermanentError(
                "connect", "this worker's lease ended during a request that cannot be repeated"
            )
        return None

    def _is_open(self, host: Host, now: float) -> bool:
        if self._halted:
            raise Halted
        return host.room() > 0 and host.due <= now < self.hosts.lease_end

    async def _wait_in_line(self, host: Host, context: FetchContext, passage: _Passage) -> None:
        """Return with the host open and a token of the global limiter taken."""
        if not host.waiting:
            self._lines[host.name] = trio.StrictFIFOLock(), Wakeup()
        turnstile, wakeup = self._lines[host.name]
        host.waiting += 1
        self.release(context)
        try:
            async with turnstile:
                while True:
                    while not self._is_open(host, now := trio.current_time()):
                        if host.parked_until > now:
                            raise Parked.at(host, now)
                        await (wakeup.wait(host.due) if host.room() > 0 and host.due > now else wakeup.wait())
                    await self._limiter.acquire_on_behalf_of(passage)
                    # A pause may have begun while we waited for the token.
                    if not self._halted and self._is_open(host, trio.current_time()):
                        return
                    self._limiter.release_on_behalf_of(passage)
                    self.hosts.on_change(host)  # the slot is free for another host
        finally:
            host.waiting -= 1
            if not host.waiting:
                del self._lines[host.name]
            self.hosts.on_change(host)


class _Passage:
    """One exchange's hold on its host, from the gate to the last byte."""

    __slots__ = ("_context", "_entered", "_gate", "_host", "_marked")

    def __init__(self, gate: Gate, host: Host, context: FetchContext) -> None:
        self._gate = gate
        self._host = host
        self._context = context
        self._marked = False

    def enter(self) -> None:
        host = self._host
        self._entered = trio.current_time()
        if (waited := host.due - max(host.mark, self._context.since)) > 0:
            self._gate.hosts.touch(host).waited += waited
            self._gate.counts["waiting"] += waited
        host.limiter.acquire_on_behalf_of_nowait(self)
        host.unmarked += 1
        # A promise that is kept frees nothing, so the scheduler need not hear of it.
        self._gate.release(self._context, tell=self._context.reserved is not host)
        if self._context.on_wire is not None:
            self._context.on_wire(1)

    def began(self) -> None:
        self._gate.counts["requests"] += 1
        self._gate.hosts.touch(self._host).requests += 1

    def sent(self) -> None:
        # A process that was frozen may get here before its timers fire.
        if self._gate.hosts.is_shared and trio.current_time() >= self._gate.hosts.lease_end:
            raise _LeaseEnded
        if self._host.policy.spacing == "sent":
            self._mark()
            self._gate.changed(self._host)

    def answered(self, status: int, headers: Headers) -> None:
        self._mark()
        if status in (429, 503):
            self._pause(headers)
        elif not (self._host.delay or self._host.policy.jitter):
            return  # with no gap to keep, only the end of the exchange frees anything
        self._gate.changed(self._host)

    def leave(self) -> None:
        self._mark()
        self._host.limiter.release_on_behalf_of(self)
        self._gate.counts["fetching"] += trio.current_time() - self._entered
        if self._context.on_wire is not None:
            self._context.on_wire(-1)
        self._gate.changed(self._host)

    def _mark(self) -> None:
        if not self._marked:
            self._marked = True
            self._host.set_mark(trio.current_time(), self._gate.random)

    def _pause(self, headers: Headers) -> None:
        gate, host = self._gate, self._host
        now, wall = trio.current_time(), gate.wall_clock()
        seconds = retry_after(headers, wall) or backoff(gate.retry, self._context.tries, gate.random)
        state = gate.hosts.touch(host)
        state.paused += host.pause(now, seconds)
        gate.hosts.urgent = True
        state.paused_until = wall + (host.paused_until - now)
