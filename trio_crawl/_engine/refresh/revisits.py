"""A job's turn in a round, from what the state recalls of its page to what its commit adds."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

import trio

from ..._api.options import CrawlOptions
from ..._fetch.context import Answer
from ..._fetch.host import Reservation
from ..._fetch.session import Session
from ..._frontier.history import KnownPage, Memo
from ..._frontier.protocol import AS_REQUISITE, Finish
from ..._frontier.rounds import RoundFrontier
from ..._frontier.states import QUEUED
from ..._model import Request, Response
from ..._part import part
from ..._tasks import in_thread
from ..._web import urls
from ..._web.signatures import is_signed, without_signature
from ..admit.entries import Entries
from ..schedule.job import Job
from ..schedule.jobs import Jobs
from ..visit.handler import JobHandler
from .basis import digest
from .handlers import RoundHandler, RoundSitemaps, Visits
from .items import BY_URL
from .visit import Fate, Leads, Visit, name_of, names_for


@part
class Revisits:
    """Owns the `Visit` of each job that a worker has."""

    _visits: Visits
    _frontier: RoundFrontier
    _session: Session
    _jobs: Jobs
    _entries: Entries
    _usual_handler: Callable[[Job], JobHandler]
    _pages: JobHandler
    _sitemaps: RoundSitemaps
    _options: CrawlOptions
    _basis: str | None  # None if every page must be read
    _yields_records: bool

    def handler_for(self, job: Job) -> JobHandler:
        has_cache = self._options.http.cache is not None
        usual, visit = self._usual_handler(job), self._visits[job]
        return RoundHandler(usual, self._pages, visit, has_cache, self._yields_records)

    async def handle(
        self, usual: Callable[[Job, Reservation | None], Awaitable[None]], job: Job, turn: Reservation | None
    ) -> None:
        visit = None
        try:
            names = names_for(job, first := self._entries.request(job.entry))
            known, lastmod = await self._frontier.recall(names, job.at.partition("#")[0])
            known = {name: known[name] for name in names if name in known}
            visit = self._visits[job] = Visit(first, names[0], self._basis_for(job, first), known, lastmod)
            if (file := visit.former_file()) is not None and not await in_thread(os.path.isfile, file):
                visit.last = None  # a 304 would not bring it back
            job.before_commit = partial(self._end, job, visit)
            if turn is not None and visit.is_unmoved() and self._may_stay_unasked(job):
                self._session.gate.release(turn)
                visit.is_conditional = True
                await self.handler_for(job).end(job, first, Answer(Response(304)))
            else:
                await usual(job, turn)
        finally:
            self._session.gate.release(turn)
            if visit is not None and self._visits.get(job) is visit:  # or its next turn has begun
                del self._visits[job]
                job.before_commit = None

    def _basis_for(self, job: Job, first: Request) -> str | None:
        """A callback may make other items of the same page, if its request's `meta` differs."""
        if not job.is_page:
            return digest(f"{job.at} {self._options.trust_lastmod}")
        asked = json.loads(job.entry.source.request or "{}")
        headers = {name: value for name, value in first.headers.items() if name.lower() != "referer"}
        at = without_signature(job.at.partition("#")[0]) if is_signed(job.url) else job.at
        parts = [at, asked.get("callback", "parse"), asked.get("meta"), headers, first.render]
        return self._basis and digest(self._basis + json.dumps(parts, sort_keys=True))

    def _may_stay_unasked(self, job: Job) -> bool:
        """It still counts as a page, so robots.txt and the budgets hold for it."""
        if job.attempt is not None or not job.is_link or not self._jobs.holds(job):
            return False
        return not self._jobs.needs_no_exchange(job, trio.current_time()) and self._jobs.begin(job)

    def _end(self, job: Job, visit: Visit, finish: Finish) -> None:
        if visit.fate is Fate.REFUSED:
            return
        finish.memo = memo = Memo(kept=visit.kept, is_repeated=visit.first.refetch)
        for leads in visit.former_leads:
            self._follow(job, visit, leads, finish)
        if visit.fate is Fate.FAILED:
            return
        if job.is_page:
            self._session.stats.answers += 1
            self._session.stats.seed_answers += job.is_seed or job.entry.source.referrer is None
        name = self._note_redirects(job, visit, finish, memo)
        if visit.fate is Fate.UNCHANGED:
            memo.confirmed[name] = visit.lastmod
            memo.lastmods = self._trusted(visit.former_leads[0], job.url)
        elif visit.fate is not Fate.ELSEWHERE or visit.first.callback is not None:
            if job.is_page and not visit.leads.is_sitemap:
                found = [entry for entry in finish.links if entry.source.kind == "sitemap"]
                visit.leads.own_sitemaps = [(entry.url, entry.source.referrer) for entry in found]
            memo.read[name], memo.yields[name] = visit.as_known(), visit.yields
            memo.lastmods = self._trusted(visit.leads, job.url)
        if visit.fate is Fate.MISSING and self._yields_records:
            # A link to a requisite's URL may stop at its redirect, and then has the record of that.
            names = [job.at] if job.is_requisite else names_for(job, visit.first)
            memo.gone = [BY_URL + each.partition("#")[0] for each in names]

    def _note_redirects(self, job: Job, visit: Visit, finish: Finish, memo: Memo) -> str:
        """Note where each URL on the way led, and return the name of the page at which the job ended."""
        if job.attempt is None or not job.attempt.chain or visit.first.callback is not None:
            return visit.name
        role = AS_REQUISITE if job.is_requisite else ""
        keys = [job.entry.key, *(self._entries.key(url) + role for url in job.attempt.chain[1:])]
        names = [name_of(key, visit.first, job.entry.source.request) for key in keys]
        is_unfollowed = visit.fate is Fate.READ and visit.status is None
        end = names.pop() if is_unfollowed else visit.name
        target = job.attempt.chain[-1] if is_unfollowed else job.url
        redirect = KnownPage(leads=Leads(redirect=target).packed())
        memo.read |= {name: redirect for name in names if name != end}
        return end

    def _follow(self, job: Job, visit: Visit, leads: Leads, finish: Finish) -> None:
        """Queue those of a page's old leads that are no links of its parser's."""
        entries = self._entries
        if leads.is_sitemap:
            self._sitemaps.replay(job, leads.listed, leads.nested, finish)
        if visit.fate is not Fate.FAILED:
            return
        for url, referrer in leads.own_sitemaps if self._options.sitemaps else ():
            finish.links.append(entries.sitemap(url, entries.sitemap_source(referrer, job.seed, 0)))
        if leads.redirect is not None and not job.is_page:
            finish.links.append(entries.sitemap(leads.redirect, job.entry.source))
        elif leads.redirect is not None:
            plain = replace(visit.first, url=leads.redirect, method="GET", body=None, headers={})
            target = entries.hop(job.entry, plain, job.depth)
            target.state = entries.skip_state(target.url, visit.first) or QUEUED
            entries.add_entries(finish, [target])
            self._follow_to_sitemaps(job, leads.redirect, finish)

    def _follow_to_sitemaps(self, job: Job, url: str, finish: Finish) -> None:
        """The site at which a failed seed used to end is now reached by a link, which has no sitemaps."""
        if job.is_seed and self._options.sitemaps:
            source = self._entries.sitemap_source(None, job.seed, 0)
            finish.links.append(self._entries.sitemap(urls.split(url)[0] + "/robots.txt", source))

    def _trusted(self, leads: Leads, base: str) -> dict[str, float]:
        """A lastmod that is not yet past could stay as it is through another edit."""
        now, trusted = self._options.wall_clock(), {}
        for listed, (lastmod, until) in leads.lastmods.items() if self._options.trust_lastmod else ():
            if until < now and (url := urls.resolve(listed, base)) is not None:
                trusted[self._entries.key(urls.bare(url))] = lastmod
        return trusted
