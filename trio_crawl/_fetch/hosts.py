"""Pacing as data: one record a host, read by the scheduler and the gate alike. No I/O, no clock.

An exchange may start on a host when all of these hold:

- this process holds the host, as it always does unless it shares a crawl;
- the host's limiter has a token;
- no pause is running;
- its delay, plus the jitter drawn for this gap, has passed since the last *mark*;
- if it has a delay, no earlier exchange still owes its mark.

An exchange's mark is its answer's headers or its failure, or with `spacing="sent"` its sending.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random

import trio

from .._model import HostState
from .._policy import Politeness


class Host:
    __slots__ = (
        "delay",
        "held",
        "jitter",
        "leaving",
        "limiter",
        "mark",
        "name",
        "parked_until",
        "paused_until",
        "policy",
        "reserved",
        "state",
        "unmarked",
        "waiting",
    )

    def __init__(self, name: str, policy: Politeness, mark: float, held: bool = True) -> None:
        self.name = name
        self.held = held
        self.leaving = False  # for another worker, so no new job starts on it
        self.policy = policy
        self.state = HostState()
        self.limiter = trio.CapacityLimiter(policy.per_host)
        self.delay = policy.delay
        self.mark = mark
        self.jitter = 0.0
        self.unmarked = 0
        self.paused_until = -math.inf
        self.parked_until = -math.inf
        self.reserved = 0  # jobs that were handed out and have not reached the gate
        self.waiting = 0  # callers held at the gate

    @property
    def due(self) -> float:
        return max(self.mark + self.delay + self.jitter, self.paused_until)

    def room(self, ahead: int = 0) -> int:
        """How many exchanges could start once the host is due, after `ahead` others."""
        if not self.held:
            return 0
        tokens = int(self.limiter.available_tokens) - ahead
        if self.delay or self.policy.jitter:
            return min(tokens, 1 - self.unmarked - ahead)
        return tokens

    def set_mark(self, now: float, random: Random) -> None:
        self.unmarked -= 1
        self.mark = now
        if self.policy.jitter:
            self.jitter = random.uniform(0, self.policy.jitter)
        self._park_for_crawl_delay()

    def set_crawl_delay(self, origin: str, seconds: float) -> None:
        delays = {**self.state.crawl_delays, origin: seconds}
        self.state.crawl_delays = {origin: delay for origin, delay in delays.items() if delay}
        self.obey_crawl_delay()

    def obey_crawl_delay(self) -> None:
        seconds = self.state.crawl_delay if self.policy.robots else 0.0
        self.delay = max(self.policy.delay, seconds)
        self._park_for_crawl_delay()

    def pause(self, now: float, seconds: float) -> float:
        """Start or lengthen a pause, and return the time that it adds."""
        added = max(0.0, now + seconds - max(now, self.paused_until))
        self.paused_until = max(self.paused_until, now + seconds)
        if seconds > self.policy.max_wait:
            self.parked_until = max(self.parked_until, self.paused_until)
            self.state.problem = f"parked: it asked for a pause of {seconds:.0f} s, longer than max_wait"
        return added

    def _park_for_crawl_delay(self) -> None:
        if self.delay > max(self.policy.max_wait, self.policy.delay):
            self.parked_until = max(self.parked_until, self.mark + self.delay)
            self.state.problem = f"parked: its Crawl-delay of {self.delay:g} s is longer than max_wait"


class Hosts:
    """Every host that a run has met. None is forgotten, as its deadline would go with it."""

    def __init__(self, politeness: Politeness) -> None:
        self._politeness = politeness
        self._hosts: dict[str, Host] = {}
        self._remembered: dict[str, HostState] = {}
        self._first_mark = -math.inf
        self._wall_offset = 0.0
        self.is_shared = False
        self.lease_end = math.inf
        self.reserved = 0
        self.unsaved: dict[str, HostState] = {}
        self.urgent = False  # an unsaved state holds a pause or a Crawl-delay, which a crash must not lose
        self.is_inside: Callable[[str], bool] = lambda name: True
        self.on_change: Callable[[Host], None] = lambda host: None

    def __getitem__(self, name: str) -> Host:
        if (host := self._hosts.get(name)) is None:
            host = self._hosts[name] = Host(name, self.policy(name), self._first_mark, not self.is_shared)
            if (state := self._remembered.pop(name, None)) is not None:
                self._restore(host, state)
        return host

    def policy(self, name: str) -> Politeness:
        usual = self._politeness
        if name in usual.hosts:
            return usual.hosts[name]
        return usual if usual.outside is None or self.is_inside(name) else usual.outside

    def came_inside(self, name: str) -> None:
        if (host := self._hosts.get(name)) is not None and host.policy is not self.policy(name):
            host.policy = self.policy(name)
            host.limiter.total_tokens = host.policy.per_host
            host.obey_crawl_delay()

    def states(self) -> dict[str, HostState]:
        return self._remembered | {name: host.state for name, host in self._hosts.items()}

    def touch(self, host: Host) -> HostState:
        """A host's state, for changing: it goes out with the next commit."""
        self.unsaved[host.name] = host.state
        return host.state

    def resume(self, states: dict[str, HostState], now: float, wall: float) -> None:
        """Carry on from an earlier run. Its last exchange with any host may have been just now."""
        self._remembered = states
        self._first_mark = now
        self._wall_offset = wall - now

    def share(self) -> None:
        """From here on, a host is ours only once it has been taken over."""
        self.is_shared, self._first_mark = True, -math.inf

    def take_over(self, name: str, state: HostState, mark: float, pause: float, now: float) -> Host:
        host = self[name]
        if host.state.crawl_delay > state.crawl_delay:  # its last holder let a shorter delay pass
            mark = now
        state.crawl_delays = {**host.state.crawl_delays, **state.crawl_delays}
        host.state, host.mark, host.held, host.leaving = state, max(host.mark, mark), True, False
        host.obey_crawl_delay()
        host.pause(now, max(0.0, pause))
        return host

    def catch_up(self, states: dict[str, HostState]) -> None:
        """Take in what other workers know, for the report."""
        for name, state in states.items():
            if (host := self._hosts.get(name)) is None:
                self._remembered[name] = state
            elif not host.held:
                state.crawl_delays = {**host.state.crawl_delays, **state.crawl_delays}
                host.state = state

    def _restore(self, host: Host, state: HostState) -> None:
        host.state = state
        if (state.problem or "").startswith("parked"):  # it is said again if it still holds
            state.problem = None
        host.obey_crawl_delay()
        if not self.is_shared:  # or else it comes with the takeover, by the frontier's clock
            host.pause(host.mark, max(0.0, state.paused_until - self._wall_offset - host.mark))
