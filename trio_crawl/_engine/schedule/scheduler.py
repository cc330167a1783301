"""What may start now? Synchronous: no `await`, no I/O, and the time is passed in.

Each host with work has a lane. The invariant: a lane that has work and whose host has room is in
exactly one of four places.

- In the heap of turns, keyed by when its host is due. Equal times go first come, first served.
- Asking: its turn came, but its work is still in the frontier.
- In `Lines`: its turn came, but its server or the failing hosts' share of slots is full.
- In the heap of parked lanes.

Any other lane is waiting for its host to change, and `consider` is called when it does. So a job costs
O(log hosts), and nothing polls. Only a bounded window of jobs is held here; the rest stay in the frontier.
"""

from __future__ import annotations

import itertools
import math
from collections import deque
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Protocol

from ..._fetch.gate import FAILING_HOSTS, Obstacle
from ..._fetch.host import Host
from .doubts import Doubts
from .job import Job
from .lines import Lines

# A host whose pages all wait for a retry, or for robots.txt, must not draw its whole queue into memory.
_MOST_RETRYING = 1000
_MOST_AWAITING_ROBOTS = 32


class JobSource(Protocol):
    """Where the scheduler's jobs come from, and go back to."""

    def ask(self, host: str, count: int) -> None:
        """Have the frontier lease some of a host's entries. `Scheduler.answered` follows."""

    def needs_no_exchange(self, job: Job, now: float) -> bool: ...

    def obstacle_to(self, host: Host, now: float) -> Obstacle | None: ...

    def note_idle(self, host: Host) -> None:
        """It has no work left, for now."""

    def give_back(self, job: Job) -> None:
        """Return a job to the frontier."""


@dataclass(slots=True, eq=False, repr=False)
class _Lane:
    """One host's jobs, and what is known of its work in the frontier."""

    host: Host
    ready: list[tuple[bool, int, int, int, Job]] = field(default_factory=list)  # a heap
    retrying: int = 0
    awaiting_robots: int = 0
    stocked: bool = False  # the frontier has more
    starved: bool = False  # but the page budget allows none of it
    has_yielded: bool = False  # its jobs went back, and stay there until its robots.txt is known
    listed: bool = False
    since: float = math.inf  # from when it has had work without a break
    turn: float = math.inf  # a turn that came and is kept until its work arrives

    def can_ask(self) -> bool:
        crowded = self.retrying >= _MOST_RETRYING or self.awaiting_robots >= _MOST_AWAITING_ROBOTS
        is_held_back = self.starved or self.has_yielded or crowded or self.host.leaving
        return self.stocked and not is_held_back and self.host.held


class Scheduler:
    """Owns the lanes and their order. L3: a due host with work is always offered. L4: hosts take turns."""

    def __init__(self, source: JobSource, concurrency: int, window: int) -> None:
        self._may_prefetch = True
        self._source = source
        self._concurrency = concurrency
        self._window = window
        self._running: dict[str, int] = {}  # by host; they end even after `clear`
        self.clear()

    def clear(self) -> None:
        self._lanes: dict[str, _Lane] = {}
        self._turns: list[tuple[float, int, _Lane]] = []
        self._parked: list[tuple[float, int, _Lane]] = []
        self._retries: list[tuple[float, int, Job]] = []
        self._instant: deque[Job] = deque()
        self._awaiting_robots: dict[str, list[Job]] = {}
        self._asking: set[str] = set()
        self._kept_turns = 0
        self._lines = Lines()
        self._doubts = Doubts()
        self._healthy: set[str] = set()  # hosts that have work, and whose last exchange did not fail
        self._starved: dict[str, _Lane] = {}
        self._ready = 0
        self._sequence = itertools.count()

    def busy_hosts(self) -> list[Host]:
        """Those that have work, for a display. Its cost grows with the lanes."""
        return [
            lane.host
            for name, lane in self._lanes.items()
            if lane.host.held
            and (
                lane.ready
                or lane.listed
                or lane.retrying
                or lane.awaiting_robots
                or self._running.get(name)
                or (lane.stocked and not lane.starved)
            )
        ]

    # Work comes in

    def stock(self, host: Host, has_more: bool, now: float) -> None:
        """The frontier says whether it holds entries for a host."""
        lane = self._lane(host)
        lane.stocked, lane.starved = has_more, False
        self.consider(host, now)

    def add(self, job: Job, now: float, not_before: float = -math.inf) -> None:
        lane = self._lane(job.host)
        if job.doubt is not None:
            self._doubts.add(job)
            self.consider(job.host, now)
        elif not_before > now:
            lane.retrying += 1
            heappush(self._retries, (not_before, next(self._sequence), job))
        elif self._source.needs_no_exchange(job, now):
            self._instant.append(job)
        else:
            self._make_ready(lane, job)
            if len(lane.ready) == 1:  # a lane that had work is in its place already
                self.consider(job.host, now)

    def answered(self, host: Host, starved: bool, now: float) -> None:
        """A sync has answered this host's want, and its jobs have been added."""
        lane = self._lane(host)
        self._asking.discard(host.name)
        if starved:
            lane.starved, self._starved[host.name] = True, lane
        turn, lane.turn = lane.turn, math.inf
        self._kept_turns -= turn != math.inf
        self.consider(host, now, turn)

    def note_spare_pages(self, spare: int | None) -> None:
        """Near the end of a budget, a lease held ahead of need would keep a page from a host that is due."""
        self._may_prefetch = spare is None or spare > self._window

    def budget_returned(self, now: float) -> None:
        starved, self._starved = self._starved, {}
        for lane in starved.values():
            lane.starved = False
            self.consider(lane.host, now)

    def robots_known(self, origin: str, host: Host, now: float) -> None:
        lane = self._lane(host)
        lane.has_yielded = False
        for job in self._awaiting_robots.pop(origin, ()):
            lane.awaiting_robots -= 1
            self._make_ready(lane, job)
        self.judge_again(host, now)

    def judge_again(self, host: Host, now: float) -> None:
        """Jobs that turn out to need no exchange should not wait out a delay."""
        lane = self._lane(host)
        for job in self._empty(lane):
            self.add(job, now)
        self.consider(host, now)

    def make_way(self, host: str, priority: float) -> None:
        """Work of a higher priority is on its way to the frontier, so ours must queue behind it."""
        if (lane := self._lanes.get(host)) is not None:
            for job in self._empty(lane):
                if job.attempt is None and job.priority < priority:
                    self._source.give_back(job)
                else:
                    self._make_ready(lane, job)

    def consider(self, host: Host, now: float, turn: float = math.inf) -> None:
        """Restore the invariant for a host that has changed."""
        if self._lines.places and host.server is not None:
            self._lines.look_again(host.server, now)
        lane = self._lanes.get(host.name)
        if lane is None:
            return
        name = host.name
        is_busy = lane.retrying or lane.awaiting_robots or name in self._running or name in self._asking
        if host in self._doubts.jobs:
            self._review(lane, now, bool(is_busy or lane.ready or lane.can_ask()))
        if host.leaving or not host.held:
            for job in self._empty(lane):
                self._source.give_back(job)
        has_work = lane.ready or lane.can_ask()
        if (has_work or is_busy) and not host.is_failing and host.parked_until <= now:
            self._healthy.add(host.name)
        else:
            self._healthy.discard(host.name)
        if self._lines.places:
            self._reconsider_line(lane, now)
        if not has_work:
            lane.since = math.inf
            if not (is_busy or lane.stocked or lane.listed):  # a host that is done must cost little
                del self._lanes[name]
                self._source.note_idle(host)
            return
        lane.since = min(lane.since, now)
        if host.parked_until > now:
            self._park(lane)
            return
        if not lane.listed and lane.turn == math.inf and not host.waiting and host.room(host.reserved) > 0:
            lane.listed = True
            heappush(self._turns, (max(host.due, min(turn, now)), next(self._sequence), lane))
        if self._may_prefetch and self._ready + len(self._instant) < self._window and lane.can_ask():
            share = max(8, 4 * host.policy.per_host)  # half at a time, as each asking may cost a commit
            if len(lane.ready) <= share // 2 and host.name not in self._asking:
                self._ask(lane, min(share - len(lane.ready), self._window))

    def _review(self, lane: _Lane, now: float, has_other_work: bool) -> None:
        released = self._doubts.review(lane.host, now, has_other_work=has_other_work)
        self._instant += released.failed
        for job in released.ready:
            self._make_ready(lane, job)
        for job in released.given_up:
            self._source.give_back(job)

    def _reconsider_line(self, lane: _Lane, now: float) -> None:
        host = lane.host
        if (place := self._lines.places.get(host)) is not None:
            has_recovered = place == FAILING_HOSTS and not host.is_failing
            if has_recovered or not self._has_live_work(lane, now):
                self._lines.leave(host)
                lane.listed = False

    # Work goes out

    def began(self, job: Job) -> None:
        self._running[job.host.name] = self._running.get(job.host.name, 0) + 1

    def ended(self, job: Job, now: float) -> None:
        """A worker is done with a job, whatever became of it."""
        self._running[name := job.host.name] -= 1
        if not self._running[name]:
            del self._running[name]
            if not ((lane := self._lanes.get(name)) and lane.ready):  # or it is busy either way
                self.consider(job.host, now)

    def has_healthy_work(self) -> bool:
        return bool(self._healthy)

    def take_instant(self, now: float) -> Job | None:
        """A job that needs no exchange, and so no turn."""
        self._wake(now)
        if not self._instant:
            return None
        job = self._instant.popleft()
        job.since = now
        return job

    def take(self, now: float) -> Job | None:
        """L5: the next job whose host is due. The caller reserves it a place, then calls `consider`."""
        if self._lines.places:
            self._lines.look_again(FAILING_HOSTS, now)
        while self._kept_turns < self._concurrency and (found := self._next_turn(now)) is not None:
            host, turn = found
            lane = self._lanes[host.name]
            lane.listed = False
            if host.due > now or host.waiting or host.room(host.reserved) <= 0:
                self.consider(host, now)
            elif not (lane.ready or lane.can_ask()):
                pass
            elif (obstacle := self._source.obstacle_to(host, now)) is not None:
                lane.listed = True
                self._lines.join(host, turn, obstacle)
            elif lane.ready:
                self._ready -= 1
                job = heappop(lane.ready)[-1]
                job.since = lane.since
                return job
            else:
                lane.turn = turn
                self._kept_turns += 1
                if host.name not in self._asking:
                    self._ask(lane, host.room(host.reserved))
        return None

    def _next_turn(self, now: float) -> tuple[Host, float] | None:
        if (found := self._lines.take(now, self._source.obstacle_to)) is not None:
            return found
        if self._turns and self._turns[0][0] <= now:
            turn, _, lane = heappop(self._turns)
            return lane.host, turn
        return None

    def await_robots(self, job: Job) -> None:
        self._lane(job.host).awaiting_robots += 1
        self._awaiting_robots.setdefault(job.origin, []).append(job)

    def next_time(self, has_slot: bool) -> float:
        """When something will next be due, if nothing changes first."""
        can_take = has_slot and self._kept_turns < self._concurrency
        heaps = (self._retries, self._parked, self._turns if can_take else ())
        soonest = min((heap[0][0] for heap in heaps if heap), default=math.inf)
        return min(soonest, self._lines.next_time()) if can_take else soonest

    def is_idle(self, now: float) -> bool:
        """Whether all that is left, if anything, is parked or waits for robots.txt."""
        if self._instant or self._asking or self._lines.places:
            return False
        while self._turns and not self._has_live_work(self._turns[0][2], now):
            lane = heappop(self._turns)[2]
            lane.listed = False
            self.consider(lane.host, now)
        return not (self._turns or self._instant) and all(
            job.host.parked_until > now for _, _, job in self._retries
        )

    def yield_budget(self) -> None:
        """L1: jobs that wait for a parked robots.txt give their share of the page budget to other hosts."""
        while self._starved and self._awaiting_robots:
            for job in self._awaiting_robots.popitem()[1]:
                lane = self._lane(job.host)
                lane.awaiting_robots -= 1
                lane.stocked = lane.has_yielded = True
                self._source.give_back(job)

    def has_parked_work(self) -> bool:
        return any(lane.ready or lane.can_ask() for _, _, lane in self._parked) or bool(self._retries)

    def has_more(self, host: str) -> bool:
        return host in self._asking or (host in self._lanes and self._lanes[host].stocked)

    def _has_live_work(self, lane: _Lane, now: float) -> bool:
        return bool(lane.ready or lane.can_ask()) and lane.host.parked_until <= now

    def _wake(self, now: float) -> None:
        while self._retries and self._retries[0][0] <= now:
            job = heappop(self._retries)[2]
            self._lane(job.host).retrying -= 1
            self.add(job, now)
            self.consider(job.host, now)
        while self._parked and self._parked[0][0] <= now:
            lane = heappop(self._parked)[2]
            lane.listed = False
            self.consider(lane.host, now)

    def _park(self, lane: _Lane) -> None:
        for job in self._empty(lane):  # their share of the page budget is of more use to other hosts
            self._source.give_back(job)
        if not lane.listed:
            lane.listed = True
            heappush(self._parked, (lane.host.parked_until, next(self._sequence), lane))

    def _ask(self, lane: _Lane, count: int) -> None:
        self._asking.add(lane.host.name)
        self._source.ask(lane.host.name, count)

    def _make_ready(self, lane: _Lane, job: Job) -> None:
        """Started work goes first, then the higher priority, then the first come."""
        heappush(lane.ready, (job.attempt is None, -job.priority, job.entry.order, next(self._sequence), job))
        self._ready += 1

    def _empty(self, lane: _Lane) -> list[Job]:
        jobs, lane.ready = [job for *_, job in lane.ready], []
        self._ready -= len(jobs)
        return jobs

    def _lane(self, host: Host) -> _Lane:
        if (lane := self._lanes.get(host.name)) is None:
            lane = self._lanes[host.name] = _Lane(host)
        return lane
