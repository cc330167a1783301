"""May this exchange go out? Every exchange passes here, so nothing has a side door.

A scheduled job finds the gate open. Only callers that come another way wait: robots.txt look-ups,
middleware that asks for more than its page, and clients. They hold no slot while they do.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import field
from typing import NamedTuple, TypeAlias

import trio

from .._attempt import PermanentError
from .._model import FetchError, Headers, Request, Response, is_repeatable
from .._part import part
from .._tasks import Halted, Wakeup
from .._web.challenges import challenge
from . import problems
from .context import FetchContext
from .exchange import Exchange, ExchangeObserver, Turn
from .host import Host, Reservation
from .hosts import Hosts
from .leases import HostLeases
from .network import Network
from .pacer import Pacer
from .servers import Servers
from .slots import Slots
from .stats import Stats

FAILING_HOSTS = "failing hosts"

_Line: TypeAlias = tuple[trio.StrictFIFOLock, Wakeup]  # only the caller whose turn it is waits to be woken


class Obstacle(NamedTuple):
    """Something that hosts share, and that has no room for one more."""

    name: str  # a server's, or FAILING_HOSTS
    until: float  # infinite if an exchange must move on first


class HostListener(NamedTuple):
    """How the fetch path tells the dispatcher to look again."""

    host_changed: Callable[[Host], None]  # its room or its due time
    robots_changed: Callable[[str, Host], None]  # an origin's look-up has ended, or is parked


NO_LISTENER = HostListener(lambda host: None, lambda origin, host: None)  # a client has no dispatcher


class Parked(FetchError):
    """The host is not to be waited for: it asks for longer than `max_wait`, keeps failing, or refuses us."""

    until: float

    @classmethod
    def at(cls, host: Host, until: float) -> Parked:
        error = cls("parked", f"{host.name} is {host.state.problem or 'parked'}")
        error.until = until
        return error


@part
class Gate:
    """Owns each host's line of callers, and holds the only way to the network.

    An exchange starts only when its host is due, and it and its server have room, with no checkpoint
    between that test and its taking the place.
    """

    _hosts: Hosts
    _leases: HostLeases
    _network: Network
    _stats: Stats
    _slots: Slots
    _servers: Servers
    _finding_servers: trio.CapacityLimiter
    _halted: trio.Event
    _listener: HostListener
    _observers: tuple[ExchangeObserver, ...]  # of every exchange, whoever asks for it
    _lines: dict[str, _Line] = field(default_factory=dict)
    _server_lines: dict[str | None, _Line] = field(default_factory=dict)

    def __post_init__(self) -> None:
        pacer = Pacer(self._hosts, self._servers, self._leases, self._stats, self.changed)
        self._observers = (pacer, *self._observers)

    def reserve(self, host: Host) -> Reservation:
        self._servers.note_active(host)
        return self._hosts.reserve(host)

    def release(self, reservation: Reservation | None) -> None:
        """Give up a place that will not be used now. Doing so twice is harmless."""
        if (host := self._hosts.release(reservation)) is not None:
            self._listener.host_changed(host)

    def would_wait(self, host: Host) -> bool:
        has_no_turn = host.waiting or not self._slots.has_one_for(host)
        return bool(has_no_turn) or not self._is_open(host, trio.current_time())

    def obstacle_to(self, host: Host, now: float) -> Obstacle | None:
        """P16, L6: why the scheduler may not reserve a place on a host that is due."""
        if (until := self._server_opens_at(host, now, reserved=True)) > now:
            return Obstacle(host.server or "", until)
        if host.is_failing and self._slots.free_for_failing() <= 0:
            return Obstacle(FAILING_HOSTS, math.inf)
        return None

    def is_crowded_out(self, host: Host) -> bool:
        return self._server_opens_at(host, now := trio.current_time()) > now

    async def find_server(self, host: Host, url: str) -> None:
        """P16: a name is looked up before the gate. If that fails, the exchange will say why."""
        if host.server is None and host.policy.per_server is not None:
            async with self._finding_servers:
                with suppress(Exception):
                    if (server := await self._network.server_of(url)) is not None:
                        self._servers.place(host, server)

    def waited_for(self) -> list[str]:
        return list(self._lines)

    def changed(self, host: Host) -> None:
        """Have all who wait for a host look at it again."""
        if host.waiting:
            self._lines[host.name][1].wake()
            self._slots.note_change(host)
        if host.server in self._server_lines:
            self._server_lines[host.server][1].wake()
        self._listener.host_changed(host)

    def wake_all(self) -> None:
        for _, wakeup in (*self._lines.values(), *self._server_lines.values()):
            wakeup.wake()

    async def exchange(
        self, host: Host, still_allowed: Callable[[], bool], request: Request, context: FetchContext
    ) -> Response | None:
        """One paced exchange, or None to try again: robots.txt has expired (P4), or a lease has ended."""
        if host.server is None:
            await self.find_server(host, request.url)
        if not still_allowed():
            return None
        observers = self._observers + context.observers
        exchange = Exchange(request, host.name, context.attempt.number, observers, context.role)
        if self.would_wait(host):
            await self._wait_in_line(host, context.reservation, exchange)
            if not still_allowed():
                self._slots.release(exchange)
                self.changed(host)
                return None
        else:
            self._slots.take_nowait(exchange, host)
        self._servers.note_active(host)
        exchange.turn = Turn(max(due := host.due, context.since), host)
        exchange.admit(trio.current_time(), max(0.0, due - max(host.mark, context.since)))
        # A reservation that is used frees nothing, unless middleware took it to another host.
        if (reserved := self._hosts.release(context.reservation)) not in (None, host):
            self._listener.host_changed(reserved)
        try:
            if not self._leases.is_shared:
                return _unless_challenge(await self._network.exchange(exchange, context))
            with self._leases.bounding():
                return _unless_challenge(await self._network.exchange(exchange, context))
        except FetchError as error:
            # P17: a challenge is one even if its body does not arrive.
            exchange.error = (exchange.status and _refusal(exchange.status, exchange.headers)) or error
            if exchange.error is error:
                raise
            raise exchange.error from None
        finally:
            self._slots.release(exchange)
            exchange.end()
            if (recording := exchange.recording) is not None:
                exchange.recording = None  # or each would keep the other alive
                await recording.settle()
        if not is_repeatable(request):
            raise PermanentError(
                "connect", "this worker's lease ended during a request that cannot be repeated"
            )
        return None

    def _is_open(self, host: Host, now: float) -> bool:
        if self._halted.is_set():
            raise Halted
        return (
            host.room() > 0 and host.due <= now < self._leases.end and self._server_opens_at(host, now) <= now
        )

    def _server_opens_at(self, host: Host, now: float, *, reserved: bool = False) -> float:
        if (until := self._servers.opens_at(host, now, reserved=reserved)) > now and not host.state.problem:
            self._hosts.note_slowed(host, problems.crowded(host.server or ""))
        return until

    async def _wait_in_line(self, host: Host, reservation: Reservation | None, exchange: Exchange) -> None:
        """Return with the host open and a slot taken."""
        if not host.waiting:
            self._lines[host.name] = trio.StrictFIFOLock(), Wakeup()
        turn, wakeup = self._lines[host.name]
        host.waiting += 1
        self.release(reservation)
        try:
            async with turn:
                while True:
                    while not self._is_open(host, now := trio.current_time()):
                        if host.parked_until > now:
                            raise Parked.at(host, host.parked_until)
                        # A browser holds a worker and a tab, so it does not sit out an outage.
                        if exchange.role == "browser" and host.health.is_down and self._hosts.keeps_work:
                            raise Parked.at(host, host.due)
                        if host.room() <= 0 or host.due > now or not self.is_crowded_out(host):
                            await wakeup.wait(host.due if host.room() > 0 and host.due > now else math.inf)
                        else:
                            await self._wait_for_server(host)
                    is_for_it = await self._slots.take(exchange, host)
                    # P6: a pause may have begun while we waited for the slot.
                    if is_for_it and not self._halted.is_set() and self._is_open(host, trio.current_time()):
                        return
                    self._slots.release(exchange)
                    self._listener.host_changed(host)  # the slot is free for another host
        finally:
            host.waiting -= 1
            if not host.waiting:
                del self._lines[host.name]
            self._listener.host_changed(host)

    async def _wait_for_server(self, host: Host) -> None:
        turn, wakeup = self._server_lines.setdefault(host.server, (trio.StrictFIFOLock(), Wakeup()))
        async with turn:
            while not self._halted.is_set() and self.is_crowded_out(host):
                await wakeup.wait(self._servers.opens_at(host, trio.current_time()))


def _refusal(status: int, headers: Headers, body: bytes = b"") -> FetchError | None:
    if (kind := challenge(status, headers, body)) is None:
        return None
    error = PermanentError("blocked", f"the server answered {status} with {kind}")
    error.status = status
    return error


def _unless_challenge(response: Response) -> Response:
    """P17: it ends here, so nothing caches, renders, retries or reads it."""
    if (error := _refusal(response.status, response.headers, response.body)) is not None:
        raise error
    return response
