"""Pacing as data: one record a host, read by the scheduler and the gate alike. No I/O, and no clock.

An exchange may start on a host when all of these hold:

- this process holds the host, as it always does unless it shares a crawl (S8);
- fewer than `per_host` exchanges are open on it (P2);
- no pause is running (P6, P7);
- its delay, plus the jitter drawn for this gap, has passed since the last *mark* (P1);
- if it has a delay, no earlier exchange still owes its mark (P1).

An exchange's mark is its answer's headers or its failure, or with `spacing="sent"` its sending.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from .._attempt import backoff
from .._model import HostState, is_parked, parked_because
from .._policy import Politeness, Retry
from .._web.headers import retry_after
from .exchange import Exchange

PAUSING_STATUSES = (429, 503)


@dataclass(slots=True, eq=False)
class Host:
    """One hostname's pace. Anyone may read it. `Hosts` writes it, but for the last three fields."""

    name: str
    policy: Politeness
    delay: float
    mark: float
    state: HostState = field(default_factory=HostState)
    jitter: float = 0.0
    paused_until: float = -math.inf
    parked_until: float = -math.inf
    open: int = 0  # exchanges
    unmarked: list[Exchange] = field(default_factory=list)  # those of them that owe their mark
    reserved: int = 0  # places for jobs that were handed out and have not reached the gate
    waiting: int = 0  # callers in line; the gate's to write
    held: bool = True  # by this process; this and the next are for `HostLeases` to write
    leaving: bool = False  # for another member of the cluster, so no new job starts on it

    @property
    def due(self) -> float:
        """P1, P6: the earliest time for its next exchange."""
        return max(self.mark + self.delay + self.jitter, self.paused_until)

    @property
    def keeps_gaps(self) -> bool:
        return bool(self.delay or self.policy.jitter)

    def room(self, ahead: int = 0) -> int:
        """P2: how many exchanges could start once the host is due, after `ahead` others."""
        if not self.held:
            return 0
        places = self.policy.per_host - self.open - ahead
        return min(places, 1 - len(self.unmarked) - ahead) if self.keeps_gaps else places


class Reservation:
    """A place on a host, kept for a job on its way to the gate. It binds the scheduler only."""

    def __init__(self, host: Host) -> None:
        self.host: Host | None = host  # None once it is released


@dataclass(eq=False, repr=False)
class Hosts:
    """Every host that a run has met, and during the run the only writer of their pace and `HostState`.

    No host is forgotten, as its deadline would go with it. A changed state goes out with the next commit.
    """

    _politeness: Politeness
    _retry: Retry
    _random: Random
    _wall_clock: Callable[[], float]
    _is_inside: Callable[[str], bool]
    reserved: int = 0  # on all hosts together
    must_save: bool = False  # P12: an unsaved pause or Crawl-delay, which a crash must not lose
    _hosts: dict[str, Host] = field(default_factory=dict)
    _remembered: dict[str, HostState] = field(default_factory=dict)
    _unsaved: dict[str, HostState] = field(default_factory=dict)
    _first_mark: float = -math.inf
    _wall_offset: float = 0.0
    _is_shared: bool = False

    def __getitem__(self, name: str) -> Host:
        if (host := self._hosts.get(name)) is None:
            policy = self.policy(name)
            host = Host(name, policy, policy.delay, self._first_mark, held=not self._is_shared)
            self._hosts[name] = host
            if (state := self._remembered.pop(name, None)) is not None:
                self._restore(host, state)
        return host

    def policy(self, name: str) -> Politeness:
        usual = self._politeness
        if name in usual.hosts:
            return usual.hosts[name]
        return usual if usual.outside is None or self._is_inside(name) else usual.outside

    def came_inside(self, name: str) -> None:
        """The scope has taken a host in, so `Politeness.outside` no longer applies to it."""
        if (host := self._hosts.get(name)) is not None and host.policy is not self.policy(name):
            host.policy = self.policy(name)
            _set_delay(host)

    # The pace

    def reserve(self, host: Host) -> Reservation:
        host.reserved += 1
        self.reserved += 1
        return Reservation(host)

    def release(self, reservation: Reservation | None) -> Host | None:
        """The host whose place is free again, or None if it was released before."""
        if reservation is None or (host := reservation.host) is None:
            return None
        reservation.host = None
        host.reserved -= 1
        self.reserved -= 1
        return host

    def begin(self, host: Host, exchange: Exchange) -> None:
        host.open += 1
        host.unmarked.append(exchange)
        if exchange.waited:
            self._edit(host).waited += exchange.waited

    def set_gap(self, host: Host, exchange: Exchange, now: float) -> None:
        """P1, P6, P7: the one place that decides when a host is next due.

        It is called as an exchange is answered and as it ends, and with `spacing="sent"` as it leaves.
        The exchange has its status and headers or its error, when it began, and the bytes that it has read.
        """
        if exchange in host.unmarked:
            host.unmarked.remove(exchange)
            host.mark = now
            if host.policy.jitter:
                host.jitter = self._random.uniform(0, host.policy.jitter)
            _park_for_crawl_delay(host)
        if exchange.has_ended:
            host.open -= 1
        elif exchange.status in PAUSING_STATUSES:
            wall, tries = self._wall_clock(), exchange.tries
            seconds = retry_after(exchange.headers, wall) or backoff(self._retry, tries, self._random)
            state = self._edit(host)
            state.paused += _pause(host, now, seconds)
            state.paused_until = wall + (host.paused_until - now)
            self.must_save = True

    def set_crawl_delay(self, host: Host, origin: str, seconds: float) -> None:
        state = self._edit(host)
        delays = {**state.crawl_delays, origin: seconds}
        state.crawl_delays = {origin: delay for origin, delay in delays.items() if delay}
        self.must_save |= bool(state.crawl_delay)
        _set_delay(host)

    # The totals

    def count_request(self, host: Host) -> None:
        self._edit(host).requests += 1

    def count_page(self, host: Host) -> None:
        self._edit(host).pages += 1

    def note_problem(self, host: Host, problem: str, *, is_error: bool = False) -> None:
        state = self._edit(host)
        state.problem = problem
        state.errors += is_error

    def states(self) -> dict[str, HostState]:
        return self._remembered | {name: host.state for name, host in self._hosts.items()}

    # Other runs, and other processes

    def take_unsaved(self) -> dict[str, HostState]:
        """The states that have changed since the last call. Copy them before the next checkpoint."""
        unsaved, self._unsaved, self.must_save = self._unsaved, {}, False
        return unsaved

    def resume(self, states: dict[str, HostState], now: float) -> None:
        """P12: carry on from an earlier run. Its last exchange with any host may have been just now."""
        self._remembered = states
        self._first_mark = now
        self._wall_offset = self._wall_clock() - now

    def share(self) -> None:
        """From here on, a host's pace is known only once it has been taken over."""
        self._is_shared, self._first_mark = True, -math.inf

    def take_over(self, host: Host, state: HostState, may_be_recent: bool, now: float) -> None:
        """P12: carry on from another process, whose last exchange with the host may have been just now."""
        # If we know of a longer Crawl-delay, its last holder let too short a time pass.
        if may_be_recent or host.state.crawl_delay > state.crawl_delay:
            host.mark = now
        _replace_state(host, state)
        _set_delay(host)
        _pause(host, now, max(0.0, state.paused_until - self._wall_clock()))

    def hand_over(self, host: Host) -> None:
        """Have the next commit carry a host's state, for the process that takes it over."""
        self._edit(host)

    def catch_up(self, states: dict[str, HostState]) -> None:
        """Take in what other processes know, for the report."""
        for name, state in states.items():
            if (host := self._hosts.get(name)) is None:
                self._remembered[name] = state
            elif not host.held:
                _replace_state(host, state)

    def _edit(self, host: Host) -> HostState:
        self._unsaved[host.name] = host.state
        return host.state

    def _restore(self, host: Host, state: HostState) -> None:
        host.state = state
        if is_parked(state.problem):  # it is said again if it still holds
            state.problem = None
        _set_delay(host)
        if not self._is_shared:  # or else the pause comes with the takeover, by the frontier's clock
            _pause(host, host.mark, max(0.0, state.paused_until - self._wall_offset - host.mark))


def _set_delay(host: Host) -> None:
    """P1: a Crawl-delay only raises the delay."""
    asked = host.state.crawl_delay if host.policy.robots else 0.0
    host.delay = max(host.policy.delay, asked)
    _park_for_crawl_delay(host)


def _pause(host: Host, now: float, seconds: float) -> float:
    """P6: start or lengthen a pause, never shorten it, and return the time that this adds."""
    added = max(0.0, now + seconds - max(now, host.paused_until))
    host.paused_until = max(host.paused_until, now + seconds)
    if seconds > host.policy.max_wait:
        _park(host, host.paused_until, f"it asked for a pause of {seconds:.0f} s, longer than max_wait")
    return added


def _park_for_crawl_delay(host: Host) -> None:
    if host.delay > max(host.policy.max_wait, host.policy.delay):
        _park(host, host.mark + host.delay, f"its Crawl-delay of {host.delay:g} s is longer than max_wait")


def _park(host: Host, until: float, why: str) -> None:
    host.parked_until = max(host.parked_until, until)
    host.state.problem = parked_because(why)


def _replace_state(host: Host, state: HostState) -> None:
    state.crawl_delays = {**host.state.crawl_delays, **state.crawl_delays}
    host.state = state
