"""Pacing as data: one record a host, read by the scheduler and the gate alike.

An exchange may start on a host when all of these hold:

- this process holds the host, as it always does unless it shares a crawl (S8);
- fewer than `per_host` exchanges are open on it (P2), or none if it is eased or straining (P13, P14);
- no pause that it asked for is running (P6, P7, P15), and no rest that we gave it (P13, P14, P19);
- its delay, plus the jitter drawn for this gap, has passed since the last *mark* (P1);
- if it has a delay, no earlier exchange still owes its mark (P1).

An exchange's mark is its answer's headers or its failure, or with `spacing="sent"` its sending.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .._model import ANY_ORIGIN, HostState
from .._policy import Politeness
from .exchange import Exchange
from .health import HEALTHY, Health, Seen, Speed
from .trust import Privileges

_UNKNOWN_SPEED, _NEVER = Speed(), Seen()


class Probe(NamedTuple):
    """A request that was answered, as it was sent."""

    url: str
    headers: Mapping[str, str]
    privileges: Privileges
    method: str = "GET"
    is_a_page: bool = True  # with a 2xx status, which tells more than a redirect or a 404
    referrer: str | None = None


@dataclass(slots=True, eq=False, repr=False)
class Host:
    """One hostname's pace. Anyone may read it. `Hosts` writes it, but for the last four fields."""

    name: str
    policy: Politeness
    delay: float
    mark: float
    state: HostState = field(default_factory=HostState)
    jitter: float = 0.0
    paused_until: float = -math.inf
    rests_until: float = -math.inf
    parked_until: float = -math.inf
    paid_until: float = -math.inf  # for the bytes that it has sent
    health: Health = HEALTHY
    speed: Speed = _UNKNOWN_SPEED
    probe: Probe | None = None
    spare_probe: Probe | None = None  # an earlier one, in case the page of `probe` breaks
    seen: Seen = _NEVER
    open: int = 0  # exchanges
    unmarked: list[Exchange] = field(default_factory=list)  # those of them that owe their mark
    reserved: int = 0  # places for jobs that were handed out and have not reached the gate
    waiting: int = 0  # callers in line; the gate's to write
    server: str | None = None  # once it is known; for `Servers` to write
    held: bool = True  # by this process; this and the next are for `HostLeases` to write
    leaving: bool = False  # for another member of the cluster, so no new job starts on it

    @property
    def due(self) -> float:
        """P1, P6: the earliest time for its next exchange."""
        return max(
            self.mark + self.delay + self.jitter, self.paused_until, self.rests_until, self.parked_until
        )

    @property
    def keeps_gaps(self) -> bool:
        return bool(self.delay or self.policy.jitter)

    @property
    def is_failing(self) -> bool:
        """L6: whether its last exchange failed."""
        return self.health is not HEALTHY and self.policy.adaptive

    @property
    def has_answered(self) -> bool:
        return bool(self.state.answered)

    def has_answered_at(self, origin: str) -> bool:
        return origin in self.state.answered or ANY_ORIGIN in self.state.answered

    def room(self, ahead: int = 0) -> int:
        """P2, P13, P14: how many exchanges could start once the host is due, after `ahead` others."""
        if not self.held:
            return 0
        most = 1 if self.health.gap or self.state.is_straining else self.policy.per_host
        places = most - self.open - ahead
        return min(places, 1 - len(self.unmarked) - ahead) if self.keeps_gaps else places

    def wants_probe(self, is_repeatable: bool) -> bool:
        """Whether a probe goes before a request. S10: one that cannot be repeated waits out an outage."""
        if self.health is HEALTHY or self.probe is None:
            return False
        return self.health.wants_probe or (self.health.is_down and not is_repeatable)


class Reservation:
    """A place on a host, kept for a job on its way to the gate. It binds the scheduler only."""

    def __init__(self, host: Host) -> None:
        self.host: Host | None = host  # None once it is released
        self.is_failing = host.is_failing
