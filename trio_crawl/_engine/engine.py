"""One run of a crawl: its parts, its tasks, and every way that it ends.

    frontier ⇄ keeper ⇄ desk and scheduler → dispatcher → workers → middleware → gate → network
                 └─ committed items → stores, `async for`

The engine's task is shielded. The caller's block hears of a cancellation, and tells it to `leave`.
"""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial
from random import Random

import trio

from .._analysis import open_pool
from .._api.client import Client
from .._api.events import listener
from .._api.options import CrawlOptions, Internals
from .._api.report import Report, StopReason, make_report, progress_line, write_report
from .._api.spider import Spider
from .._browser.rendering import Rendering
from .._fetch.gate import Halted, Parked
from .._fetch.session import Session
from .._frontier.opening import open_frontier
from .._frontier.protocol import Frontier, SharedFrontier, pending
from .._frontier.resume import StateInUse
from .._policy import Scope
from .._tasks import in_thread, log, lone_exception
from .admit.config import frontier_config
from .admit.entries import Entries
from .admit.scope import ScopeFilter
from .admit.stored_requests import pack
from .cluster import ClusterMember
from .commit.committer import Committer
from .commit.writers import Writers, claim_all, feed, resolve_stores
from .schedule.dispatcher import Dispatcher
from .schedule.jobs import Jobs
from .seeds import Seeder, Target, listed_seeds, resolved, streams_seeds
from .visit.parsers import PageParser, Reading, RecordParser, SpiderParser
from .visit.sitemaps import Sitemaps
from .visit.worker import Worker

_REPORT_INTERVAL = 30.0
_BUDGETS = ("max_pages", "max_items", "max_errors", "max_duration")


class Engine:
    def __init__(self, target: Target, options: CrawlOptions, internals: Internals) -> None:
        """Everything that can be refused is refused here, before any request or write."""
        self._options = options
        self._internals = internals
        self._spider = target if isinstance(target, Spider) else None
        if self._spider is not None and options.extract is not None:
            raise ValueError("extract is for a crawl of URLs; a Spider yields its items itself")
        self._scope = options.scope or (self._spider and self._spider.scope) or Scope()
        self._seeds = listed_seeds(target)
        self._stores = resolve_stores(options.stores)
        self._session = Session(options, Random(options.random_seed), internals.resolver)
        self._rendering = Rendering(self._session, options, internals.renderer, self._scope.exclude)
        self._will_render = options.render is not None
        for seed in self._seeds:
            url, request = resolved(seed)
            self._session.trust.add_seed(url)
            self._will_render |= request is not None and request.render
            if request is not None and options.state is not None:
                pack(request, self._spider)
        self.keep_open = options.keep_open
        self.ended = trio.Event()  # the work is over and the stores are flushed
        self._left = trio.Event()
        self._work_scope = trio.CancelScope()
        self._grace = trio.CancelScope(shield=True)
        self._streaming = self._spider is not None and streams_seeds(self._spider)
        self._error: BaseException | None = None
        self._began = trio.current_time()
        self._final: Report | None = None

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        if self._will_render:
            await self._rendering.check()
        config = frontier_config(self._options, self._scope, self._spider)
        opener = self._internals.open_frontier or partial(open_frontier, self._options.state)
        async with open_pool(self._options.processes), AsyncExitStack() as stack:
            try:
                self._assemble(await stack.enter_async_context(opener(config)))
                readers = Writers(self._committer, self._internals.buffer, self.dispatcher.wakeup.wake)
                self.iterated = readers.for_iteration()
                await claim_all(self._stores, stack)
                self._fed = [(store, await readers.for_store(store)) for store in self._stores]
            except Exception as error:
                if self._options.report_path is not None and not isinstance(error, StateInUse):
                    is_open = hasattr(self, "_keeper")
                    report = (
                        self._report("error", with_hosts=True) if is_open else Report(stop_reason="error")
                    )
                    write_report(report, self._options.report_path)
                raise
            yield

    def _assemble(self, frontier: Frontier) -> None:
        session, options = self._session, self._options
        emit = listener(options.on_event)
        scope_filter = ScopeFilter(self._scope)
        entries = Entries(self._scope, scope_filter, self._spider, stored=frontier.durable)
        reading = Reading(session.agents, bool(self._stores) or frontier.durable, self._internals)
        reader: PageParser = RecordParser(reading, options.extract)
        if self._spider is not None:
            reader = SpiderParser(reading, self._spider, entries.stored_form)
        if frontier.recovered.states:
            session.hosts.resume(frontier.recovered.hosts, trio.current_time(), options.wall_clock())
        self._committer = committer = Committer(frontier, session.hosts, session.gate.counts)
        self._jobs = jobs = Jobs(
            session, committer, entries, scope_filter, options, self._internals.window, emit
        )
        self.seeder = Seeder(committer, jobs, entries, session.trust, self._seeds, self._internals.on_seed)
        sitemaps = Sitemaps(session, entries, enabled=options.sitemaps, built_in=self._spider is None)
        if options.sitemaps and frontier.recovered.states and not jobs.knows_sitemaps:
            self.seeder.companion = sitemaps.catch_up
        worker = Worker(
            session, jobs, entries, scope_filter, reader, reading, sitemaps, self._rendering, options, emit
        )
        self.dispatcher = Dispatcher(session, committer, jobs, worker, options, self._expects_input)
        self._cluster = None
        if isinstance(frontier, SharedFrontier):
            self._cluster = ClusterMember(
                session, committer, jobs, self.dispatcher, options.lease, options.wall_clock
            )
        if self._spider is not None:
            self.dispatcher.refill = partial(self.seeder.refill, self._spider)

    def _expects_input(self) -> bool:
        return self.keep_open or (self._streaming and not self.seeder.is_held_up)

    # The outside

    def report(self, *, with_hosts: bool = True) -> Report:
        return self._final or self._report("running", with_hosts)

    def mishandled_pages(self) -> int:
        return int(self._committer.counts()["mishandled"])

    def leave(self, reason: StopReason, grace: float) -> None:
        """The caller's block has ended. Flushing may take `grace` seconds more."""
        self._abort(reason, grace)
        self.iterated.detach()
        self._left.set()

    # The tasks

    @trio.lowlevel.enable_ki_protection
    async def run(self) -> None:
        with self._grace:
            async with trio.open_nursery() as services:
                services.start_soon(self._guarded, self._committer.run)
                services.start_soon(self._guarded, self._keep_reporting)
                if self._cluster is not None:
                    services.start_soon(self._guarded, self._cluster.run)
                await self._crawl_and_flush()
                if self._error is None:
                    await self._finish()
                    await self._left.wait()
                await self._committer.flush()  # how far each reader came
                services.cancel_scope.cancel()
        if behind := max((cursor.behind for _, cursor in self._fed), default=0):
            log.warning("a store did not take its last %d items in time", behind)
        if self._final is None or self._error is not None:
            with trio.CancelScope(shield=True):
                await self._finish()
        if self._error is not None:
            raise self._error

    async def _crawl_and_flush(self) -> None:
        async with trio.open_nursery() as writers:
            for store, cursor in self._fed:
                writers.start_soon(self._guarded, partial(feed, store, cursor, self._session.gate.counts))
            with self._work_scope:
                await self._guarded(self._crawl)
            self._jobs.close()
            if self._cluster is not None:
                self._cluster.retire()
            await self._committer.flush()
            while not self._committer.is_settled() and self._error is None:
                await self._committer.flush()  # leases that were on their way are returned in turn
            for _, cursor in self._fed:
                cursor.close()
            if self._error is None:
                await self._guarded(self._survey_hosts)

    async def _crawl(self) -> None:
        async with self._session.running(), self._rendering.running(), trio.open_nursery() as helpers:
            if (seconds := self._options.budget.seconds) is not None:
                helpers.start_soon(self._stop_at, self._began + seconds)
            if self._spider is not None:
                await self._set_up(self._spider)
            await self.seeder.load()
            if self._options.sitemaps:
                self._jobs.note_sitemaps()
            if self._streaming:
                helpers.start_soon(self._stream_seeds)
            await self.dispatcher.run()
            helpers.cancel_scope.cancel()

    async def _set_up(self, spider: Spider) -> None:
        client = Client(self._session, self._options, self._rendering, in_crawl=True)
        start_urls = spider.start_urls
        try:
            with self._session.trust.before_the_seeds() if self._streaming else nullcontext():
                await spider.setup(client)
        except* Halted:
            pass
        except* Parked:
            self.dispatcher.stop("parked")
        if spider.start_urls is not start_urls:
            self.seeder.unloaded = iter(listed_seeds(spider))

    async def _stop_at(self, deadline: float) -> None:
        await trio.sleep_until(deadline)
        self.dispatcher.stop("max_duration")

    async def _stream_seeds(self) -> None:
        assert self._spider is not None
        try:
            await self.seeder.stream(self._spider, self._internals.seeds_ahead, self.dispatcher.wakeup.wake)
            self._streaming = False
        except* Halted:
            pass
        self.dispatcher.wakeup.wake()

    async def _keep_reporting(self) -> None:
        path, first = self._options.report_path, self.report(with_hosts=False)
        while self._final is None and (path is not None or log.isEnabledFor(logging.INFO)):
            if path is not None:  # on the event loop, so that it cannot land after the final report
                write_report(self.report(), path)
            await trio.sleep(_REPORT_INTERVAL)
            with trio.move_on_after(_REPORT_INTERVAL):
                await self._survey_hosts()
            log.info("%s", progress_line(self.report(with_hosts=False), first))

    async def _survey_hosts(self) -> None:
        """The report of a shared crawl covers all of it."""
        if isinstance(self._committer.frontier, SharedFrontier):
            self._session.hosts.catch_up(await self._committer.frontier.hosts())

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
            self._abort("error", grace=30)

    def _abort(self, reason: StopReason, grace: float) -> None:
        self.dispatcher.stop(reason)
        self._work_scope.cancel()
        self._grace.deadline = min(self._grace.deadline, trio.current_time() + grace)

    async def _finish(self) -> None:
        self._final = self._report(self._stop_reason(), with_hosts=True)
        if (path := self._options.report_path) is not None:
            await self._guarded(partial(in_thread, write_report, self._final, path))
        if self._error is None:
            self.iterated.close()
            self.ended.set()

    def _stop_reason(self) -> StopReason:
        if self._error is not None:
            return "interrupted" if isinstance(self._error, KeyboardInterrupt) else "error"
        reason, committer = self.dispatcher.stop_reason or "stopped", self._committer
        cut_short = pending(committer.states) or committer.withheld_items or self.keep_open or self._streaming
        return "finished" if reason in _BUDGETS and not cut_short else reason

    def _report(self, reason: StopReason, with_hosts: bool) -> Report:
        hosts = self._session.hosts if with_hosts else None
        return make_report(reason, trio.current_time() - self._began, self._committer, hosts)
