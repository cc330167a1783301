"""Hands jobs to workers as slots and hosts allow, and notices when the work is over."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable

import trio

from ..._api.options import CrawlOptions
from ..._api.report import StopReason
from ..._fetch.context import FetchContext
from ..._fetch.hosts import Host
from ..._fetch.session import Session
from ..._frontier.protocol import Activity, pages, pending
from ..._tasks import Wakeup
from ..._web import urls
from ..commit.committer import Committer
from ..visit.worker import Worker
from .job import Job
from .jobs import Jobs


class Dispatcher:
    def __init__(
        self,
        session: Session,
        committer: Committer,
        jobs: Jobs,
        worker: Worker,
        options: CrawlOptions,
        expects_input: Callable[[], bool],
    ) -> None:
        self.stop_reason: StopReason | None = None
        self.all_are_parked = True  # whether no other worker has anything but parked work
        self.wakeup = Wakeup()
        self.refill: Callable[[], Awaitable[bool]] | None = None  # a last chance to find work
        self._session = session
        self._committer = committer
        self._jobs = jobs
        self._scheduler = jobs.scheduler
        self._worker = worker
        self._concurrency = options.concurrency
        self._budget = options.budget
        self._expects_input = expects_input
        self._busy = 0
        self._started = False
        self._worker_scopes: dict[trio.CancelScope, None] = {}
        self._full_since: float | None = None
        self._send, self._receive = trio.open_memory_channel[tuple[Job, FetchContext]](options.concurrency)
        session.hosts.on_change = self._host_changed
        session.robots.on_change = self._robots_changed
        committer.on_commit = self.wakeup.wake

    def stop(self, reason: StopReason) -> None:
        """Start no new exchange. The first reason given is the one reported."""
        self.stop_reason = self.stop_reason or reason
        self._session.halt()
        self.wakeup.wake()

    def abandon_jobs(self) -> None:
        for scope in self._worker_scopes:
            scope.cancel()

    def activity(self) -> Activity:
        robots = self._session.robots
        is_waiting = self._started and not self._busy and not self._expects_input() and not robots.is_busy()
        if not (is_waiting and self._scheduler.is_idle(trio.current_time())):
            return "busy"
        return "parked" if self._scheduler.has_parked_work() or robots.is_parked() else "idle"

    async def run(self) -> None:
        self._started = True
        now = trio.current_time()
        for name in self._committer.frontier.recovered.stocked:
            self._scheduler.stock(self._session.hosts[name], True, now)
        async with trio.open_nursery() as workers:
            with self._send:
                for number in range(self._concurrency):
                    workers.start_soon(self._work, name=f"trio_crawl worker {number}")
                while self.stop_reason is None:
                    await self._turn()

    async def _turn(self) -> None:
        now = trio.current_time()
        reason = self._spent_budget()
        if reason is None:
            deadline = self._dispatch(now)
            reason = self._natural_end()
            if reason is not None and self.refill is not None and await self.refill():
                return
        if reason is None:
            await self.wakeup.wait(deadline)
        else:
            self.stop(reason)

    @trio.lowlevel.enable_ki_protection
    async def _work(self) -> None:
        while True:
            with trio.CancelScope() as scope:
                self._worker_scopes[scope] = None
                async for job, context in self._receive:
                    try:
                        if self.stop_reason is None:
                            await self._worker.handle(job, context)
                    finally:
                        self._busy -= 1
                        self.wakeup.wake()
                    if self._budget.errors is not None and self._jobs.errors >= max(self._budget.errors, 1):
                        self.stop("max_errors")
                return
            del self._worker_scopes[scope]

    def _dispatch(self, now: float) -> float:
        """Start all that may start, and return when to look again."""
        if self._readers_are_behind(now):
            return math.inf
        scheduler, gate = self._scheduler, self._session.gate
        # The second bound is the most that a crash can repeat.
        while (
            self._busy < self._concurrency
            and self._busy + self._committer.uncommitted < 2 * self._concurrency
        ):
            if (job := scheduler.take_instant(now)) is not None:
                self._hand_over(job, _context(job, now))
            elif gate.free_slots() > 0 and (job := scheduler.take(now)) is not None:
                self._start(job, now)
                scheduler.consider(job.host, now)
            else:
                return scheduler.next_time(has_slot=gate.free_slots() > 0)
        return math.inf

    def _start(self, job: Job, now: float) -> None:
        host, robots = job.host, self._session.robots
        needs_robots = host.policy.robots and robots.known(job.origin, now) is None
        if needs_robots:
            self._scheduler.await_robots(job)
            if robots.is_pending(job.origin):
                return
        context = _context(job, job.since)
        context.reserved = host
        self._session.gate.reserve(host)
        if needs_robots:
            robots.look_up(job.origin, host, context)
        else:
            self._hand_over(job, context)

    def _hand_over(self, job: Job, context: FetchContext) -> None:
        self._busy += 1
        job.running = True
        self._send.send_nowait((job, context))

    def _readers_are_behind(self, now: float) -> bool:
        full = any(cursor.is_full() for cursor in self._committer.readers)
        counts = self._session.gate.counts
        if self._full_since is not None:
            counts["store_waiting"] += now - self._full_since
        elif full:
            counts["store_waits"] += 1
        self._full_since = now if full else None
        return full

    def _spent_budget(self) -> StopReason | None:
        budget, committer = self._budget, self._committer
        if budget.items is not None and committer.items >= budget.items:
            return "max_items"
        if budget.pages is not None and pages(committer.states) >= budget.pages:
            return "max_pages"
        return None

    def _natural_end(self) -> StopReason | None:
        if self._busy or not self._committer.is_settled() or self._expects_input():
            return None
        if not pending(self._committer.states):
            return "finished"
        if self.all_are_parked and self.activity() != "busy" and self._committer.is_settled():
            return "parked"
        return None

    def _host_changed(self, host: Host) -> None:
        if self.stop_reason is None:
            self._scheduler.consider(host, trio.current_time())
            self.wakeup.wake()
        if self._session.hosts.urgent:
            self._committer.wake()

    def _robots_changed(self, origin: str) -> None:
        now, host = trio.current_time(), self._session.hosts[urls.split(origin + "/")[1]]
        # The jobs of a parked host stop waiting too, as they hold a share of the page budget.
        if self.stop_reason is None and (self._session.robots.known(origin, now) or host.parked_until > now):
            self._scheduler.robots_known(origin, host, now)
        self.wakeup.wake()


def _context(job: Job, since: float) -> FetchContext:
    context = FetchContext(job.entry.url, since)
    if (attempt := job.attempt) is not None:
        context.url, context.tries, context.reconnect = attempt.url, attempt.retries + 1, attempt.reconnect
    if job.entry.source.kind == "added":  # it may come from a stranger
        context.exempt = context.credentials = False
    return context
