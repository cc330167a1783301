"""Hands jobs to workers as slots and hosts allow, and notices when the work is over."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable
from dataclasses import field
from typing import Protocol

import trio

from ..._api.options import CrawlOptions
from ..._api.report import StopReason
from ..._fetch.context import FetchContext
from ..._fetch.gate import Gate
from ..._fetch.host import Host, Reservation
from ..._fetch.hosts import Hosts
from ..._fetch.robots import RobotsCache
from ..._fetch.slots import Slots
from ..._frontier.protocol import Activity
from ..._frontier.states import in_hand, pages, pending
from ..._part import part
from ..._printable import counted
from ..._tasks import Wakeup, log
from ..._web import urls
from ..commit.committer import Committer
from .job import Job
from .jobs import Jobs
from .scheduler import Scheduler


class Input(Protocol):
    """Where work may still come from when the queue is empty."""

    def expects_more(self) -> bool: ...

    async def refill(self) -> bool:
        """A last chance to queue work. It says whether it did."""


@part
class Dispatcher:
    """Owns the worker tasks, and the decision to stop.

    L3: it sleeps only until the scheduler's next time, and whatever else could start a job sets off
    `wakeup`. L2: it ends by itself only when nothing is running, uncommitted or expected.
    """

    _gate: Gate
    _slots: Slots
    _hosts: Hosts
    _robots: RobotsCache
    _halt: Callable[[], None]
    _committer: Committer
    _jobs: Jobs
    _scheduler: Scheduler
    _handle: Callable[[Job, Reservation | None], Awaitable[None]]
    _seeds: Input
    _wakeup: Wakeup
    _options: CrawlOptions
    stop_reason: StopReason | None = None
    _busy: int = 0
    _runs_alone: Callable[[Job], bool] | None = None
    _alone: set[Job] = field(default_factory=set)  # while these are out, no other job starts
    _started: bool = False
    _peers_have_work: bool = False
    _worker_scopes: dict[trio.CancelScope, Job | None] = field(default_factory=dict)  # and what each runs

    def __post_init__(self) -> None:
        self._budget = self._options.budget
        self._concurrency = most = self._options.concurrency
        self._send, self._receive = trio.open_memory_channel[tuple[Job, Reservation | None]](most)

    def stop(self, reason: StopReason) -> None:
        """Start no new exchange. The first reason given is the one reported."""
        self.stop_reason = self.stop_reason or reason
        self._halt()
        self._wakeup.wake()

    def isolate(self, runs_alone: Callable[[Job], bool]) -> None:
        self._runs_alone = runs_alone

    def abandon_jobs(self) -> None:
        for scope in self._worker_scopes:
            scope.cancel()

    async def abandon_late_jobs(self) -> None:
        """L2: once stopped, give the running jobs as long as an exchange may take. The rest stay pending."""
        timeout = self._options.http.timeout
        await trio.sleep(timeout)
        if late := [job for job in self._worker_scopes.values() if job is not None]:
            log.warning(
                "%s left pending, still in a callback, middleware or render %g s after the time budget: %s",
                counted(len(late), "page"),
                timeout,
                ", ".join([urls.without_password(job.url) for job in late[:3]] + ["..."] * (len(late) > 3)),
            )
            self.abandon_jobs()

    def note_peers(self, *, have_work: bool) -> None:
        """While another process has work that is not parked, this one stays."""
        self._peers_have_work = have_work

    def activity(self) -> Activity:
        is_working = not self._started or self._busy or self._seeds.expects_more() or self._robots.is_busy()
        if is_working or not self._scheduler.is_idle(trio.current_time()):
            return "busy"
        self._scheduler.yield_budget()
        return "parked" if self._scheduler.has_parked_work() or self._robots.is_parked() else "idle"

    # As the `HostListener`

    def host_changed(self, host: Host) -> None:
        if self.stop_reason is None:
            self._scheduler.consider(host, trio.current_time())
            if self._busy < self._concurrency:
                self._wakeup.wake()
            else:  # nothing can start until a worker is done, which wakes us
                self._share_slots()
        if self._hosts.must_save:
            self._committer.save_hosts()

    def robots_changed(self, origin: str, host: Host) -> None:
        now = trio.current_time()
        # The jobs of a parked host stop waiting too, as they hold a share of the page budget.
        if self.stop_reason is None and (not self._robots.is_pending(origin) or host.parked_until > now):
            self._scheduler.robots_known(origin, host, now)
        self._wakeup.wake()

    # The tasks

    async def run(self) -> None:
        self._started = True
        for name in self._committer.first_stocked:
            self._scheduler.stock(self._hosts[name], True, trio.current_time())
        async with trio.open_nursery() as workers:
            with self._send:
                for number in range(self._concurrency):
                    workers.start_soon(self._work, name=f"trio_crawl worker {number}")
                while self.stop_reason is None:
                    await self._turn()

    async def _turn(self) -> None:
        if (reason := self._spent_budget()) is not None:
            return self.stop(reason)
        deadline = self._dispatch(trio.current_time())
        if (reason := self._natural_end()) is None:
            await self._wakeup.wait(deadline)
        elif not await self._seeds.refill():
            self.stop(reason)
        return None

    @trio.lowlevel.enable_ki_protection
    async def _work(self) -> None:
        while True:
            with trio.CancelScope() as scope:
                self._worker_scopes[scope] = None
                async for job, reservation in self._receive:
                    self._worker_scopes[scope] = job
                    try:
                        if self.stop_reason is None:
                            await self._handle(job, reservation)
                    finally:
                        self._worker_scopes[scope] = None
                        self._busy -= 1
                        self._alone.discard(job)
                        if self.stop_reason is None:
                            self._scheduler.ended(job, trio.current_time())
                        self._wakeup.wake()
                    if self._budget.errors is not None and self._jobs.errors >= max(self._budget.errors, 1):
                        self.stop("max_errors")
                return
            del self._worker_scopes[scope]

    def _dispatch(self, now: float) -> float:
        """Start all that may start, and return when to look again."""
        if self._committer.readers_are_behind(now):
            return math.inf
        scheduler, slots, most = self._scheduler, self._slots, self._concurrency
        self._share_slots()
        # The second bound is the most that a crash can repeat.
        while self._busy < most and self._busy + self._committer.uncommitted < 2 * most and not self._alone:
            if (job := scheduler.take_instant(now)) is not None:
                self._hand_out(job, None)
            elif slots.free() > 0 and (job := scheduler.take(now)) is not None:
                self._start(job, now)
                scheduler.consider(job.host, now)
            else:
                return scheduler.next_time(has_slot=slots.free() > 0)
        return math.inf

    def _share_slots(self) -> None:
        """L6. A page on its way to its commit may bring a healthy host more work."""
        expects_work = self._scheduler.has_healthy_work() or self._committer.uncommitted > 0
        self._slots.keep_half_for_the_healthy(expects_work)

    def _start(self, job: Job, now: float) -> None:
        """P3: if its robots.txt is not known, the job's turn goes to the look-up."""
        host, robots = job.host, self._robots
        if not host.policy.robots or robots.is_known(job.origin, now):
            self._hand_out(job, self._gate.reserve(host))
        else:
            self._scheduler.await_robots(job)
            if not robots.is_pending(job.origin):
                robots.look_up(
                    job.origin, host, FetchContext(job.since, job.privileges, self._gate.reserve(host))
                )

    def _hand_out(self, job: Job, reservation: Reservation | None) -> None:
        self._busy += 1
        if self._runs_alone is not None and self._runs_alone(job):
            self._alone.add(job)
        self._jobs.hand_out(job)
        self._send.send_nowait((job, reservation))

    def _spent_budget(self) -> StopReason | None:
        budget, committer = self._budget, self._committer
        if budget.items is not None and committer.items >= budget.items:
            return "max_items"
        if budget.pages is not None and pages(committer.states) >= budget.pages:
            return "max_pages"
        return None

    def _natural_end(self) -> StopReason | None:
        if self._busy or not self._committer.is_settled() or self._seeds.expects_more():
            return None
        if not in_hand(self._committer.states):  # but for sitemaps that the page budget leaves unread
            return "max_pages" if pending(self._committer.states) else "finished"
        # Looking at the scheduler may give jobs back, which unsettles the committer again.
        if not self._peers_have_work and self.activity() != "busy" and self._committer.is_settled():
            return "parked"
        return None
