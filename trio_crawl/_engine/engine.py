"""The life of one run: its tasks, and every way that it ends.

The engine's task is shielded. The caller's block hears of a cancellation, and tells it to `leave`.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import field
from functools import partial
from typing import TYPE_CHECKING

import trio

from .._api.rendering import Rendering
from .._api.report import Report, StopReason
from .._fetch.gate import Parked
from .._fetch.host import Host
from .._fetch.session import Session
from .._fetch.stats import Stats
from .._frontier.states import pending
from .._model import Request
from .._part import part
from .._tasks import Halted, log, lone_exception
from .admit.outsiders import Outsiders
from .commit.committer import Committer
from .commit.writers import StoreWriter
from .reporting import Reporter
from .schedule.dispatcher import Dispatcher
from .schedule.jobs import Jobs
from .seeds import Seeder

if TYPE_CHECKING:
    from .cluster import ClusterMember
    from .refresh.round import Round

GRACE = 30.0  # how long stores get to take their last items, once the work has been cut short

_BUDGETS = ("max_pages", "max_items", "max_errors", "max_duration")


@part
class Engine:
    """Owns a run's tasks, and the order in which they end.

    S5: however the work stops, held jobs are returned, the last batch is committed, the stores are flushed
    and the report is made, in that order and within a deadline. No task is left.
    """

    _session: Session
    _rendering: Rendering
    _committer: Committer
    _jobs: Jobs
    _dispatcher: Dispatcher
    _seeder: Seeder
    _cluster: ClusterMember | None
    _reporter: Reporter
    _writers: list[StoreWriter]
    _deadline: float | None
    _round: Round | None
    _ended: trio.Event = field(default_factory=trio.Event)  # the work is over and the stores are flushed
    _left: trio.Event = field(default_factory=trio.Event)
    _work_scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    _setup_scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    _is_set_up: bool = False
    _was_read: bool = False  # the caller left after the end, and had taken the items or declined them
    _error: BaseException | None = None

    def __post_init__(self) -> None:
        self.items = self._committer.cursor_named("async for", as_text=False)  # a state stores the name
        self._grace = trio.CancelScope(shield=True)

    # What `Crawl` asks

    def report(self, *, with_hosts: bool = True) -> Report:
        return self._reporter.current(with_hosts=with_hosts)

    @property
    def final_report(self) -> Report | None:
        return self._reporter.final

    def outsiders(self) -> Outsiders | None:
        return self._jobs.outsiders

    def stats(self) -> Stats:
        return self._committer.totals()

    def busy_hosts(self) -> list[Host]:
        return self._jobs.scheduler.busy_hosts()

    async def wait(self) -> None:
        await self._ended.wait()

    async def add(self, seed: str | Request) -> bool | None:
        """Whether it was new, or None if the crawl has ended."""
        return None if self._dispatcher.stop_reason else await self._seeder.add(seed)

    def close_input(self) -> None:
        self._seeder.close_input()

    def stop(self) -> None:
        self._dispatcher.stop("stopped")

    def leave(self, reason: StopReason, grace: float) -> None:
        """The caller's block has ended. Flushing may take `grace` seconds more."""
        self._was_read = self._ended.is_set() and not self.items.behind
        self._abort(reason, grace)
        self.items.detach()
        self._left.set()

    # The tasks

    @trio.lowlevel.enable_ki_protection
    async def run(self) -> None:
        with self._grace:
            async with trio.open_nursery() as services:
                services.start_soon(self._guarded, partial(self._committer.run, self._cluster or self._jobs))
                services.start_soon(self._guarded, self._reporter.run)
                if self._cluster is not None:
                    services.start_soon(self._guarded, self._cluster.run)
                await self._crawl_and_flush()
                if self._error is None:
                    await self._finish()
                    await self._left.wait()
                    self._close_round()
                await self._committer.flush()  # how far each reader came
                services.cancel_scope.cancel()
        if behind := max((writer.behind for writer in self._writers), default=0):
            log.warning("a store did not take its last %d items in time", behind)
        if self._reporter.final is None or self._error is not None:
            with trio.CancelScope(shield=True):
                await self._finish()
        if self._error is not None:
            raise self._error

    async def _crawl_and_flush(self) -> None:
        async with trio.open_nursery() as writing:
            for writer in self._writers:
                writing.start_soon(self._guarded, writer.run)
            with self._work_scope:
                await self._guarded(self._crawl)
            self._jobs.close()
            if self._cluster is not None:
                self._cluster.retire()
            await self._committer.flush()
            while not self._committer.is_settled() and self._error is None:
                await self._committer.flush()  # leases that were on their way are returned in turn
            if self._round is not None and self._stop_reason() == "finished":
                await self._guarded(self._round.sweep)
            for writer in self._writers:
                writer.close()
            if self._error is None and self._cluster is not None:
                await self._guarded(self._cluster.survey)
        if self._round is not None and self._error is None:
            await self._guarded(partial(self._round.complete_outputs, self._stop_reason()))

    def _close_round(self) -> None:
        is_delivered = self._was_read and not any(writer.was_left_behind for writer in self._writers)
        if self._round is not None and self._error is None and is_delivered:
            self._round.close(self._stop_reason())

    async def _crawl(self) -> None:
        async with self._session.running(), aclosing(self._rendering), trio.open_nursery() as helpers:
            if self._deadline is not None:
                helpers.start_soon(self._stop_at, self._deadline)
            await self._set_up()
            await self._seeder.load()
            if self._seeder.is_streaming:
                helpers.start_soon(self._seeder.stream)
            await self._dispatcher.run()
            helpers.cancel_scope.cancel()

    async def _set_up(self) -> None:
        """However the crawl's end cuts it short, the seeds are still queued for the next run."""
        with self._setup_scope:
            try:
                await self._seeder.set_up()
                self._is_set_up = True
            except* Halted:
                pass
            except* Parked:
                self._dispatcher.stop("parked")
        if self._setup_scope.cancelled_caught:
            log.warning("the spider's setup outlasted the time budget, and was cancelled before any page")

    async def _stop_at(self, deadline: float) -> None:
        await trio.sleep_until(deadline)
        self._dispatcher.stop("max_duration")
        await self._dispatcher.abandon_late_jobs()
        self._setup_scope.cancel()

    @trio.lowlevel.enable_ki_protection
    async def _guarded(self, task: Callable[[], Awaitable[None]]) -> None:
        """A task's failure stops the work, but all that can still be flushed is flushed."""
        try:
            with lone_exception():
                await task()
        except trio.Cancelled:
            raise
        except BaseException as error:
            self._error = self._error or error
            self._abort("error", GRACE)

    def _abort(self, reason: StopReason, grace: float) -> None:
        self._dispatcher.stop(reason)
        self._work_scope.cancel()
        self._grace.deadline = min(self._grace.deadline, trio.current_time() + grace)

    async def _finish(self) -> None:
        await self._guarded(partial(self._reporter.finish, self._stop_reason()))
        if self._error is None:
            self.items.close()
            self._ended.set()

    def _stop_reason(self) -> StopReason:
        if self._error is not None:
            return "interrupted" if isinstance(self._error, KeyboardInterrupt) else "error"
        reason, committer = self._dispatcher.stop_reason or "stopped", self._committer
        if reason == "finished" and committer.withheld_items:  # what is gone has passed the budget
            return "max_items"
        cut_short = pending(committer.states) or committer.withheld_items or self._seeder.is_open()
        return "finished" if reason in _BUDGETS and self._is_set_up and not cut_short else reason
