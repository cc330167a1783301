"""Where a run is built: every part, and all that each is given.

frontier ⇄ committer ⇄ jobs and scheduler → dispatcher → worker → session → gate → network
              │                                             └─ handler → parser
              └─ committed items → stores, `async for`
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import trio
import turbohtml  # noqa: F401 (by the first page, the process may have no file left to import it with)

from .._analysis import open_pool
from .._api.client import Client
from .._api.items import item_type_of
from .._api.options import CrawlOptions
from .._api.rendering import Rendering
from .._api.report import Report
from .._api.spider import Spider, watches_its_login
from .._api.spider_options import warn_of_ignored_attributes
from .._fetch.exchange import ExchangeObserver
from .._fetch.gate import HostListener
from .._fetch.host import Reservation
from .._fetch.session import Session
from .._frontier.opening import open_frontier
from .._frontier.protocol import Frontier, SharedFrontier
from .._frontier.resume import StateInUse
from .._policy import Scope
from .._stores.paths import folders_among
from .._tasks import Wakeup
from .admit.config import frontier_config
from .admit.entries import Entries
from .admit.outsiders import Outsiders
from .admit.scope import ScopeFilter
from .admit.sites import Sites
from .admit.stored_requests import pack
from .commit.committer import Committer
from .commit.writers import open_writers, resolve_stores
from .engine import Engine
from .internals import Internals
from .record_options import note_shape
from .reporting import Reporter, write_report
from .schedule.dispatcher import Dispatcher
from .schedule.job import Job
from .schedule.jobs import Jobs
from .seeds import SET_UP, Seeder, Target, listed_seeds, resolved, run_setup
from .visit.handler import JobHandler
from .visit.meta_refresh import MetaRefreshes
from .visit.pages import PageHandler
from .visit.parsers import PageParser, RecordParser, SpiderParser
from .visit.signed_links import SignedLinks
from .visit.sitemaps import PageOrSitemapHandler, SitemapHandler
from .visit.worker import Worker

if TYPE_CHECKING:
    from .._api.announcer import Announcer
    from .._frontier.rounds import RoundFrontier
    from .records import Timing
    from .refresh.parts import RoundParts
    from .visit.logins import Logins


class Assembly:
    """Builds a run in two steps: what needs no state, and then, with the frontier open, the rest.

    Whatever can be refused is refused in the first, before any request or write.
    """

    def __init__(self, target: Target, options: CrawlOptions, internals: Internals) -> None:
        self._options = options
        self._internals = internals
        self._spider = spider = target if isinstance(target, Spider) else None
        if spider is not None and options.extract is not None:
            raise ValueError("extract is for a crawl of URLs; a Spider yields its items itself")
        if spider is not None and options.downloads is not None:
            raise ValueError("downloads (--download) is for a crawl of URLs; a Spider yields page.download()")
        if spider is not None:
            warn_of_ignored_attributes(spider, options)
        self._item_type = item_type_of(spider)
        self._scope = scope = options.scope or (spider and spider.scope) or Scope()
        self._seeds = listed_seeds(target)
        self._watches_login = watches_its_login(spider)
        self._stores = resolve_stores(options.stores)
        self._shape = internals.shape
        if spider is None and options.extract is None and folders_among(self._stores):
            from .records import RecordShape

            self._shape = (self._shape or RecordShape()).for_a_folder()
        self._scope_filter = ScopeFilter(scope)
        # The engine's one cycle: the fetch path tells the dispatcher, which is built on top of it.
        listener = HostListener(
            lambda host: self._dispatcher.host_changed(host),
            lambda origin, host: self._dispatcher.robots_changed(origin, host),
        )
        self._archive = None
        if options.warc is not None:
            from .._warc.archive import Archive

            self._archive = Archive(Path(options.warc), options)
        observers: tuple[ExchangeObserver, ...] = () if self._archive is None else (self._archive,)
        if internals.observer is not None:
            observers += (internals.observer(lambda name: self._session.hosts[name]),)
        self._session = session = Session(
            options, internals.resolver, self._scope_filter.has_host, listener, observers
        )
        self._sites = Sites(self._scope_filter, session.trust, session.hosts)
        self._rendering = Rendering(
            session, session.hosts, session.stats, options, internals.renderer, scope.exclude
        )
        self._will_render = options.render is not None
        for url, request in map(resolved, self._seeds):
            self._sites.trust(url)
            self._will_render |= request is not None and request.render
            if request is not None and options.state is not None:
                pack(request, spider, options.http.secret_headers)
        self._rounds: RoundParts | None = None
        if options.refresh:
            from .refresh import parts

            self._rounds = parts.RoundParts(
                options, scope, spider, self._item_type, self._shape, internals.describe, session, self._sites
            )
        self._began = trio.current_time()
        self._reporter: Reporter | None = None

    @asynccontextmanager
    async def open_engine(self) -> AsyncIterator[Engine]:
        options = self._options
        if self._will_render:
            await self._rendering.check()
        config = frontier_config(options, self._scope, self._spider)
        opener = self._internals.open_frontier or partial(open_frontier, options.state)
        if self._rounds is not None:
            opener = self._rounds.open_frontier
        async with open_pool(options.processes), AsyncExitStack() as stack:
            try:
                engine = await self._build(await stack.enter_async_context(opener(config)), stack)
            except Exception as error:
                if options.report_path is not None and not isinstance(error, StateInUse):
                    report = self._reporter.make("error") if self._reporter else Report(stop_reason="error")
                    write_report(report, options.report_path)
                raise
            yield engine

    async def _build(self, frontier: Frontier, stack: AsyncExitStack) -> Engine:
        options, internals, session, sites = self._options, self._internals, self._session, self._sites
        hosts, gate, stats, rendering = session.hosts, session.gate, session.stats, self._rendering
        recovered, wakeup, announcer = frontier.recovered, Wakeup(), options.announcer()
        if recovered.states or SET_UP in recovered.notes or (options.refresh and recovered.hosts):
            hosts.resume(recovered.hosts, trio.current_time())
        sites.learn(recovered.notes, rescope=False)
        if frontier.durable and self._spider is None and not options.refresh:
            has_downloads = options.downloads is not None
            note_shape(sites, self._shape, internals.selections, has_downloads, recovered.items)

        entries = Entries(
            self._scope,
            self._scope_filter,
            self._spider,
            stored=frontier.durable,
            secret_headers=options.http.secret_headers,
            on_links=internals.on_links,
            sitemaps_first=options.trust_lastmod,
        )
        rounds = self._rounds
        loader = self._item_type if rounds is None else rounds.loader
        committer = Committer(frontier, hosts, stats, sites.take_notes, wakeup, internals.buffer, loader)
        jobs = Jobs(
            session,
            gate,
            hosts,
            committer,
            entries,
            sites,
            options,
            internals.window,
            announcer,
            self._watches_login,
            Outsiders(self._scope_filter) if internals.counts_outsiders else None,
        )
        client = self._client()
        is_shared = isinstance(frontier, SharedFrontier)
        logins = self._logins(jobs, entries, committer, client, is_shared=is_shared)
        parser = self._parser(entries, needs_json=bool(self._stores) or frontier.durable)
        if options.requisites:
            from .visit.requisites import Requisites

            parser = requisites = Requisites(parser, jobs, gate, self._spider is not None)
        if isinstance(frontier, SharedFrontier):
            from .lapses import Lapses
            from .stopwatch import RenewingParser, Stopwatch

            parser = RenewingParser(parser, stopwatch := Stopwatch(options.lease), committer)
        if rounds is not None:
            parser = rounds.parser(parser, entries, requisites if options.requisites else None)
        handler_for, pages = self._handlers(jobs, entries, parser, logins, announcer)
        if rounds is not None:
            revisits = rounds.revisits(cast("RoundFrontier", frontier), jobs, entries, handler_for, pages)
            handler_for = revisits.handler_for
        refreshes = MetaRefreshes(session.agents, options.http.max_redirects, entries.key)
        worker = Worker(
            session,
            gate,
            session.prober,
            session.retrier,
            jobs,
            entries,
            sites,
            handler_for,
            refreshes,
            SignedLinks(options.wall_clock),
            logins,
            options,
            announcer,
            internals.on_error,
            self._timer(for_events=announcer is not None),
        )
        handle: Callable[[Job, Reservation | None], Awaitable[None]] = worker.handle
        if options.requisites:
            handle = partial(requisites.handle, handle)
        if rounds is not None:
            handle = partial(revisits.handle, handle)
        if logins is not None:
            handle = partial(logins.handle, handle)
        if isinstance(frontier, SharedFrontier):
            lapses = Lapses(
                stopwatch,
                handle,
                handler_for,
                gate,
                jobs,
                entries,
                sites,
                committer,
                options.lease,
                options.wall_clock,
            )
            handle = lapses.handle
        seeds = iter(self._seeds)
        seeder = Seeder(
            self._spider, seeds, client, sites, entries, committer, jobs, wakeup, options, internals
        )
        robots, halt = session.robots, session.halt
        self._dispatcher = dispatcher = Dispatcher(
            gate,
            session.slots,
            hosts,
            robots,
            halt,
            committer,
            jobs,
            jobs.scheduler,
            handle,
            seeder,
            wakeup,
            options,
        )
        cluster = survey = None
        if isinstance(frontier, SharedFrontier):
            from .cluster import ClusterMember

            cluster = ClusterMember(
                frontier,
                hosts,
                session.leases,
                session.servers,
                gate,
                sites,
                committer,
                jobs,
                dispatcher,
                lapses,
                options.lease,
            )
            survey = cluster.survey
        round_, stores = None, self._stores
        if rounds is not None:
            from .refresh.round import Round

            round_ = Round(cast("RoundFrontier", frontier), committer, stores, options.budget)
            stores = round_.stores()
        changes = dict if round_ is None else round_.changes
        self._reporter = reporter = Reporter(
            committer, hosts, sites, options.budget, self._began, options.report_path, survey, changes
        )
        if self._archive is not None:
            await stack.enter_async_context(self._archive.opened(frontier, is_round=options.refresh))
        writers = await open_writers(stores, frontier, committer, stats, stack)
        deadline = None if options.budget.seconds is None else self._began + options.budget.seconds
        return Engine(
            session,
            rendering,
            committer,
            jobs,
            dispatcher,
            seeder,
            cluster,
            reporter,
            writers,
            deadline,
            round_,
        )

    def _timer(self, *, for_events: bool) -> Callable[[], Timing] | None:
        if for_events:
            from .records import Timing

            return partial(Timing, self._options.wall_clock)
        return None if self._shape is None else self._shape.timer(self._options.wall_clock)

    def _parser(self, entries: Entries, *, needs_json: bool) -> PageParser:
        agents, internals = self._session.agents, self._internals
        if self._shape is not None:
            from .visit.shaped import ShapedParser

            return ShapedParser(agents, needs_json, internals, None, self._shape, self._session.stats)
        if self._spider is None:
            return RecordParser(agents, needs_json, internals, self._options.extract)
        return SpiderParser(agents, needs_json, internals, self._spider, entries.stored_form, self._item_type)

    def _client(self) -> Client:
        if not self._watches_login:
            return Client(self._session, self._options, self._rendering, in_crawl=True)
        from .visit.setups import SetupClient

        return SetupClient(self._session, self._options, self._rendering, in_crawl=True)

    def _logins(
        self, jobs: Jobs, entries: Entries, committer: Committer, first: Client, *, is_shared: bool
    ) -> Logins | None:
        if self._spider is None or not self._watches_login:
            return None
        from .visit.logins import Logins
        from .visit.renewals import Renewals
        from .visit.setups import SetupClient

        assert isinstance(first, SetupClient)
        session = self._session
        client = SetupClient(session, self._options, self._rendering, in_crawl=True, afresh=True)
        set_up = partial(run_setup, self._spider, client, self._sites)
        return Logins(
            self._spider,
            Renewals(set_up, client, session, lambda: self._dispatcher.stop("parked")),
            (first, client),
            session.gate,
            session.hosts,
            jobs,
            entries,
            committer,
            is_shared,
        )

    def _handlers(
        self,
        jobs: Jobs,
        entries: Entries,
        parser: PageParser,
        logins: Logins | None,
        announcer: Announcer | None,
    ) -> tuple[Callable[[Job], JobHandler], PageHandler]:
        """A new kind of job gets its handler here. That of plain pages is returned too."""
        options, internals, session, spider = self._options, self._internals, self._session, self._spider
        hosts, stats, sites, rendering = session.hosts, session.stats, self._sites, self._rendering
        pages = PageHandler(
            jobs,
            entries,
            sites,
            hosts,
            stats,
            parser,
            rendering,
            logins,
            options,
            announcer,
            internals.on_error,
        )
        has_page_budget = options.budget.pages is not None or options.budget.pages_per_host is not None
        if self._rounds is None:
            sitemaps = SitemapHandler(jobs, entries, sites, session.robots, has_page_budget, False)
        else:
            sitemaps = self._rounds.sitemaps(jobs, entries, has_page_budget)
        either = PageOrSitemapHandler(pages, sitemaps, options.sitemaps)

        def handler_for(job: Job) -> JobHandler:
            if not job.is_page:
                return sitemaps
            if job.is_requisite:
                return pages
            return either if options.sitemaps or (spider is None and job.is_seed) else pages

        return handler_for, pages
