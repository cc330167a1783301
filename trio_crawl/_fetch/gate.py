"""May this exchange go out? Every exchange passes here, so nothing has a side door.

A scheduled job finds the gate open. Only callers that come another way wait: robots.txt look-ups,
middleware that asks for more than its page, and clients. They hold no slot while they do.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import trio

from .._attempt import IDEMPOTENT_METHODS, PermanentError
from .._model import FetchError, Request, Response
from .._tasks import Halted, Wakeup
from .context import FetchContext
from .exchange import Exchange, ExchangeObserver
from .hosts import PAUSING_STATUSES, Host, Hosts, Reservation
from .leases import HostLeases
from .network import Network
from .stats import Stats


class HostListener(NamedTuple):
    """How the fetch path tells the dispatcher to look again."""

    host_changed: Callable[[Host], None]  # its room or its due time
    robots_changed: Callable[[str, Host], None]  # an origin's look-up has ended, or is parked


NO_LISTENER = HostListener(lambda host: None, lambda origin, host: None)  # a client has no dispatcher


class Parked(FetchError):
    """The host asks for a longer wait than `max_wait`."""

    until: float

    @classmethod
    def at(cls, host: Host, now: float) -> Parked:
        seconds = host.parked_until - now
        error = cls("parked", f"{host.name} asks for a wait of {seconds:.0f} s, longer than max_wait")
        error.until = host.parked_until
        return error


@dataclass(eq=False, repr=False)
class Gate:
    """Owns the process's slots (P2) and each host's line of callers, and holds the only way to the network.

    An exchange starts only when its host is due and has room, with no checkpoint between that test and
    its taking the place.
    """

    _hosts: Hosts
    _leases: HostLeases
    _network: Network
    _stats: Stats
    _slots: trio.CapacityLimiter
    _halted: trio.Event
    _listener: HostListener
    _observers: tuple[ExchangeObserver, ...]  # of every exchange, whoever asks for it
    _lines: dict[str, tuple[trio.StrictFIFOLock, Wakeup]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._observers = (_Pacer(self._hosts, self._leases, self._stats, self.changed), *self._observers)

    def free_slots(self) -> int:
        return int(self._slots.available_tokens) - self._hosts.reserved

    def release(self, reservation: Reservation | None) -> None:
        """Give up a place that will not be used now. Doing so twice is harmless."""
        if (host := self._hosts.release(reservation)) is not None:
            self._listener.host_changed(host)

    def would_wait(self, host: Host) -> bool:
        has_no_turn = host.waiting or not self._slots.available_tokens
        return bool(has_no_turn) or not self._is_open(host, trio.current_time())

    def waited_for(self) -> list[str]:
        return list(self._lines)

    def changed(self, host: Host) -> None:
        """Have all who wait for a host look at it again."""
        if host.waiting:
            self._lines[host.name][1].wake()
        self._listener.host_changed(host)

    def wake_all(self) -> None:
        for _, wakeup in self._lines.values():
            wakeup.wake()

    async def exchange(
        self, host: Host, still_allowed: Callable[[], bool], request: Request, context: FetchContext
    ) -> Response | None:
        """One paced exchange, or None to try again: robots.txt has expired (P4), or a lease has ended."""
        if not still_allowed():
            return None
        exchange = Exchange(request, host.name, context.attempt.number, self._observers + context.observers)
        if self.would_wait(host):
            await self._wait_in_line(host, context.reservation, exchange)
            if not still_allowed():
                self._slots.release_on_behalf_of(exchange)
                self.changed(host)
                return None
        else:
            self._slots.acquire_on_behalf_of_nowait(exchange)
        exchange.admit(trio.current_time(), max(0.0, host.due - max(host.mark, context.since)))
        # A reservation that is used frees nothing, unless middleware took it to another host.
        if (reserved := self._hosts.release(context.reservation)) not in (None, host):
            self._listener.host_changed(reserved)
        try:
            if not self._leases.is_shared:
                return await self._network.exchange(exchange, context)
            with self._leases.bounding():
                return await self._network.exchange(exchange, context)
        except FetchError as error:
            exchange.error = error
            raise
        finally:
            self._slots.release_on_behalf_of(exchange)
            exchange.end()
        if request.method not in IDEMPOTENT_METHODS:
            raise PermanentError(
                "connect", "this worker's lease ended during a request that cannot be repeated"
            )
        return None

    def _is_open(self, host: Host, now: float) -> bool:
        if self._halted.is_set():
            raise Halted
        return host.room() > 0 and host.due <= now < self._leases.end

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
                            raise Parked.at(host, now)
                        await (wakeup.wait(host.due) if host.room() > 0 and host.due > now else wakeup.wait())
                    await self._slots.acquire_on_behalf_of(exchange)
                    # P6: a pause may have begun while we waited for the slot.
                    if not self._halted.is_set() and self._is_open(host, trio.current_time()):
                        return
                    self._slots.release_on_behalf_of(exchange)
                    self._listener.host_changed(host)  # the slot is free for another host
        finally:
            host.waiting -= 1
            if not host.waiting:
                del self._lines[host.name]
            self._listener.host_changed(host)


@dataclass(eq=False, repr=False)
class _Pacer(ExchangeObserver):
    """Every exchange's first observer. It takes each moment to `Hosts` and the counters."""

    _hosts: Hosts
    _leases: HostLeases
    _stats: Stats
    _changed: Callable[[Host], None]

    def admitted(self, exchange: Exchange) -> None:
        self._stats.waiting += exchange.waited
        self._hosts.begin(self._hosts[exchange.host], exchange)

    def prepared(self, exchange: Exchange) -> None:
        self._stats.requests += 1
        self._hosts.count_request(self._hosts[exchange.host])

    def sent(self, exchange: Exchange) -> None:
        self._leases.check()
        host = self._hosts[exchange.host]
        if host.policy.spacing == "sent":
            self._hosts.set_gap(host, exchange, trio.current_time())
            self._changed(host)

    def answered(self, exchange: Exchange) -> None:
        host = self._hosts[exchange.host]
        self._hosts.set_gap(host, exchange, trio.current_time())
        # With no gap to keep, only the end of the exchange frees anything.
        if host.keeps_gaps or exchange.status in PAUSING_STATUSES:
            self._changed(host)

    def ended(self, exchange: Exchange) -> None:
        host, now = self._hosts[exchange.host], trio.current_time()
        self._stats.fetching += now - exchange.began
        self._hosts.set_gap(host, exchange, now)
        self._changed(host)
