"""What stands in front of the usual parser and handlers in a round."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TypeAlias

from ..._api.spider import Spider
from ..._fetch.body import BodyPolicy
from ..._fetch.context import Answer
from ..._fetch.stats import Stats
from ..._frontier.protocol import Finish
from ..._frontier.states import LANDED, SITEMAP
from ..._model import FetchError, Request, Response
from ..._part import part
from ..._web import urls
from ..._web.folders import folder_of
from ..._web.headers import declared_length
from ..._web.lastmod import Lastmods
from ..._web.sitemaps import Sitemap, is_xml_sitemap
from ..admit.entries import Entries
from ..admit.sites import Sites
from ..admit.stored_requests import unpack
from ..schedule.job import Job
from ..visit.handler import JobHandler, Outcome, Skip, Unfollowed
from ..visit.parsers import PageParser, PageResult, Parsed
from ..visit.requisites import Requisites
from ..visit.sitemaps import SitemapHandler
from .items import Items, is_text
from .visit import Fate, Visit

Visits: TypeAlias = dict[Job, Visit]  # of the jobs that workers have now


@part
class RoundHandler:
    """The `JobHandler` in front of every other. It asks conditionally, and says what the answer means."""

    _usual: JobHandler
    _pages: JobHandler
    _visit: Visit
    _has_cache: bool
    _yields_records: bool

    def end_early(self, job: Job) -> bool:
        return self._usual.end_early(job)

    def prepare(self, job: Job, request: Request) -> tuple[Request, BodyPolicy]:
        request, body = self._usual.prepare(job, request)
        if self._yields_records and job.is_page and job.transfer is None:  # a saved file has a digest
            body = body._replace(wants=partial(self._wants, body))
        return self._visit.conditional(request, past_a_cache=self._has_cache), body

    def _wants(self, usual: BodyPolicy, response: Response) -> bool:
        if usual.is_wanted(response):
            return True
        if is_text(response.headers) and (declared_length(response.headers) or 0) <= usual.limit:
            self._visit.head = Response(response.status, response.headers)
        return self._visit.head is not None

    async def end(self, job: Job, first: Request, outcome: Outcome) -> None:
        visit = self._visit
        match outcome:
            case Answer(FetchError(kind="too_large")) if visit.head is not None:
                outcome = Answer(visit.head)  # as any other crawl would have had it
        visit.fate = _fate(outcome, visit)
        if isinstance(outcome, Answer) and isinstance(response := outcome.result, Response):
            visit.status = response.status
            visit.headers = response.headers if 200 <= response.status < 300 else None
        if job.transfer is not None:
            job.transfer.earlier = visit.former_digests()
        # A page that is a sitemap cannot show that without a body.
        is_list = job.is_page and visit.was_a_sitemap() and visit.fate is not Fate.READ
        await (self._pages if is_list else self._usual).end(job, first, outcome)


def _fate(outcome: Outcome, visit: Visit) -> Fate:
    match outcome:
        case Skip():
            return Fate.REFUSED
        case Unfollowed(target=None, at_state=None):
            return Fate.ELSEWHERE
        case Unfollowed():
            return Fate.READ
        case Answer(Response(304)):
            return Fate.UNCHANGED if visit.is_conditional else Fate.FAILED
        case Answer(Response(404 | 410)):
            return Fate.MISSING
        case Answer(Response(status)) if status < 400:
            return Fate.READ
    return Fate.FAILED


@part
class RoundParser:
    """Takes a page's items for the state to compare. If it is unchanged or fails, its old leads go on."""

    _usual: PageParser
    _visits: Visits
    _items: Items
    _entries: Entries
    _sites: Sites
    _stats: Stats
    _spider: Spider | None
    _requisites: Requisites | None

    def wants_body(self, request: Request, response: Response) -> bool:
        return self._usual.wants_body(request, response)

    async def parse(self, result: PageResult) -> Parsed:
        visit = self._visits[result.job]
        if result.job.taken:  # it may have been fetched all the same, to see whether it asks for a login
            visit.fate = Fate.ELSEWHERE
        if visit.fate is Fate.UNCHANGED:
            assert visit.last is not None
            parsed, result.status = Parsed(), visit.last.status
            if self._requisites is not None and visit.former_leads[0].serves_twin:
                self._requisites.serve_twin(result.job, parsed)
        elif visit.fate is Fate.FAILED and result.status == 304:
            parsed, result.error = Parsed(), FetchError("protocol", "the server answered 304 unasked")
        else:
            parsed = await self._usual.parse(result)
            self._note(visit, result, parsed)
        if visit.kept:
            self._replay(visit, result, parsed)
        if result.is_withheld and visit.fate is Fate.UNCHANGED:  # P18: the 304 itself refuses the purpose
            visit.fate, visit.leads, visit.status = Fate.READ, visit.former_leads[0], result.status
        parsed.items.clear()
        return parsed

    def _note(self, visit: Visit, result: PageResult, parsed: Parsed) -> None:
        is_missing = visit.fate is Fate.MISSING and self._items.are_records
        if visit.fate in (Fate.READ, Fate.MISSING) and result.error is None and not is_missing:
            key = visit.name.partition("#")[0] if result.location is None else self._entries.key(result.url)
            try:
                items = [] if result.is_withheld else parsed.items
                visit.yields = [self._items.yielded(item, key, result.page) for item in items]
            except FetchError as error:  # the markup is past a limit
                result.error = error
        if result.error is not None and visit.fate is not Fate.REFUSED:
            visit.fate = Fate.FAILED
            return
        if result.was_rendered or result.is_withheld:  # a 304 says nothing of what scripts would fetch
            visit.headers = None
        visit.leads.links, visit.leads.nofollow = parsed.links, parsed.nofollow
        if result.page is not None and result.page.file is not None:
            visit.leads.file, visit.leads.file_sha256 = str(result.page.file.path), result.page.file.sha256
        visit.leads.requisites, visit.leads.serves_twin = list(parsed.requisites), parsed.serves_twin
        stored = self._entries.stored_form
        visit.leads.requests = [(each.url, each.priority, str(stored(each))) for each in parsed.requests]

    def _replay(self, visit: Visit, result: PageResult, parsed: Parsed) -> None:
        job = result.job
        for leads in visit.former_leads:
            if job.is_seed:  # it brings in the site and the folder where it last came to rest
                rest = leads.redirect or (result.url if leads is visit.former_leads[0] else job.entry.url)
                origin, host, _ = urls.split(rest)
                chain = result.chain or (() if rest == job.entry.url else (job.entry.url,))
                self._sites.join(origin, host)
                self._sites.join_folder(origin, host, folder_of(rest, chain))
            parsed.links = parsed.links + leads.links
            parsed.nofollow = parsed.nofollow + leads.nofollow
            parsed.requisites = [*parsed.requisites, *leads.requisites]
            for url, priority, stored in leads.requests:
                try:
                    self._entries.stored_form(request := unpack(stored, url, priority, self._spider))
                except ValueError:  # the spider no longer has its callback
                    self._stats.lost_leads += 1
                else:
                    parsed.requests.append(request)
        if self._spider is not None and not parsed.requests:
            parsed.nofollow = []  # they only bar requests


@part
class RoundSitemaps(SitemapHandler):
    """Notes what each sitemap lists, for the rounds in which it is unchanged or fails."""

    _visits: Visits

    async def end(self, job: Job, first: Request, outcome: Outcome) -> None:
        visit = self._visits[job]
        if visit.fate is Fate.UNCHANGED:
            if self._jobs.holds(job):
                self._jobs.finish(job, job.ending(SITEMAP, LANDED), [])
            return
        if isinstance(outcome, Answer) and isinstance(outcome.result, Response):
            visit.may_list_nothing = is_xml_sitemap(outcome.result.body[:4096])
        await super().end(job, first, outcome)

    def add_listed(self, job: Job, sitemap: Sitemap, finish: Finish) -> None:
        visit = self._visits[job]
        if sitemap.cut:  # what it listed before may lie past the cut
            before = visit.known_leads()
            listed = dict.fromkeys(chain(sitemap.urls, before.listed))
            nested = dict.fromkeys(chain(sitemap.sitemaps, before.nested))
            sitemap, visit.headers = replace(sitemap, urls=[*listed], sitemaps=[*nested]), None
        super().add_listed(job, sitemap, finish)
        if visit.fate is Fate.REFUSED:  # a robots.txt that was known already
            visit.fate = Fate.READ
        elif visit.fate is Fate.READ and not (sitemap.urls or sitemap.sitemaps or visit.may_list_nothing):
            visit.fate = Fate.FAILED if visit.was_a_sitemap() else Fate.READ  # such as a maintenance page
        visit.leads.listed, visit.leads.nested = sitemap.urls, sitemap.sitemaps
        if isinstance(sitemap.lastmod, Lastmods):
            visit.leads.lastmods = sitemap.lastmod.spans()

    def replay(self, job: Job, listed: list[str], nested: list[str], finish: Finish) -> None:
        super().add_listed(job, Sitemap(listed, nested), finish)
