"""What `Assembly` asks of this package."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..._api.options import CrawlOptions
from ..._api.spider import Spider
from ..._fetch.session import Session
from ..._frontier.protocol import FrontierConfig
from ..._frontier.rounds import RoundFrontier, open_rounds
from ..._policy import Scope
from ..._web import urls
from ..admit.entries import Entries
from ..admit.sites import Sites
from ..records import RecordShape
from ..schedule.job import Job
from ..schedule.jobs import Jobs
from ..visit.handler import JobHandler
from ..visit.parsers import PageParser
from ..visit.requisites import Requisites
from .basis import basis_of
from .handlers import RoundParser, RoundSitemaps, Visits
from .items import Items, TypedChanges
from .revisits import Revisits

if TYPE_CHECKING:
    from ..._stores.item_type import ItemType


class RoundParts:
    """Builds the parts that a round puts in front of the usual ones."""

    def __init__(
        self,
        options: CrawlOptions,
        scope: Scope,
        spider: Spider | None,
        item_type: ItemType | None,
        shape: RecordShape | None,
        describe: object,
        session: Session,
        sites: Sites,
    ) -> None:
        self._options, self._spider, self._session, self._sites = options, spider, session, sites
        key = partial(_key, frozenset(scope.strip_params))
        self._items = Items(spider is None and options.extract is None, spider, item_type, key)
        # What `idle` returns rests on what the callbacks have seen, so they must all run.
        needs_callbacks = spider is not None and type(spider).idle is not Spider.idle
        self._basis = None if needs_callbacks else basis_of(options, spider, shape, describe)
        self._visits: Visits = {}
        self.loader = None if item_type is None else TypedChanges(item_type)

    def open_frontier(self, config: FrontierConfig) -> AbstractAsyncContextManager[RoundFrontier]:
        assert self._options.state is not None
        return open_rounds(Path(self._options.state), self._items, self._options.trust_lastmod, config)

    def parser(self, usual: PageParser, entries: Entries, requisites: Requisites | None) -> PageParser:
        stats = self._session.stats
        return RoundParser(
            usual, self._visits, self._items, entries, self._sites, stats, self._spider, requisites
        )

    def sitemaps(self, jobs: Jobs, entries: Entries, has_page_budget: bool) -> RoundSitemaps:
        robots, wants_lastmod = self._session.robots, self._options.trust_lastmod
        self._sitemaps = RoundSitemaps(
            jobs, entries, self._sites, robots, has_page_budget, wants_lastmod, self._visits
        )
        return self._sitemaps

    def revisits(
        self,
        frontier: RoundFrontier,
        jobs: Jobs,
        entries: Entries,
        handler_for: Callable[[Job], JobHandler],
        pages: JobHandler,
    ) -> Revisits:
        return Revisits(
            self._visits,
            frontier,
            self._session,
            jobs,
            entries,
            handler_for,
            pages,
            self._sitemaps,
            self._options,
            self._basis,
            self._items.are_records,
        )


def _key(strip: frozenset[str], url: str) -> str:
    return urls.identity(url, strip)
