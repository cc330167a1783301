"""Sitemaps as a source of URLs. Each is a frontier entry like any other, but no page."""

from __future__ import annotations

from functools import partial

import trio

from ..._fetch.body import BodyPolicy, truncating
from ..._fetch.context import Answer
from ..._fetch.robots import RobotsCache
from ..._frontier.protocol import Entry, Finish, Source
from ..._frontier.states import LANDED, SITEMAP, TRAP, UNREAD
from ..._model import Request, Response
from ..._part import part
from ..._tasks import in_thread, log
from ..._web import mime, urls
from ..._web.folders import folder_of
from ..._web.robots import RobotsTxt
from ..._web.sitemaps import (
    MAX_SITEMAP_BYTES,
    Sitemap,
    is_no_sitemap,
    is_xml_sitemap,
    read_sitemap,
    usual_places,
)
from ..admit.entries import Entries, sitemap_level
from ..admit.guesses import ROBOTS, is_guess, note_find, note_guess
from ..admit.sites import Sites
from ..schedule.job import Job
from ..schedule.jobs import Jobs
from .handler import Outcome, Skip, Unfollowed
from .pages import Extra, PageHandler

ASKED_FOR = "sitemaps"  # a state's note that one of its runs has asked for the seeds' sitemaps

_MOST_NESTING = 5
_TYPES = ("xml", "text/plain", "gzip", "octet-stream")


def sitemaps_of(seed: Entry, entries: Entries) -> Entry:
    """What leads to the sitemaps of a seed that an earlier run may have ended without asking for them."""
    return entries.sitemap(urls.split(seed.url)[0] + ROBOTS, Source("sitemap", None, seed.url))


@part
class SitemapHandler:
    """The `JobHandler` of sitemaps, and of a robots.txt read for those it names. It holds no state."""

    _jobs: Jobs
    _entries: Entries
    _sites: Sites
    _robots: RobotsCache
    _has_page_budget: bool
    _wants_lastmod: bool

    async def read(self, body: bytes) -> Sitemap:
        return await in_thread(read_sitemap, body, self._wants_lastmod)

    def end_early(self, job: Job) -> bool:
        if job.target != ROBOTS or (robots := self._robots.known(job.origin, trio.current_time())) is None:
            return False
        self._finish(job, SITEMAP, Sitemap([], [*robots.sitemaps]))
        return True

    def prepare(self, job: Job, request: Request) -> tuple[Request, BodyPolicy]:
        return request, truncating(MAX_SITEMAP_BYTES)

    async def end(self, job: Job, first: Request, outcome: Outcome) -> None:
        match outcome:
            case Skip():
                self._jobs.finish(job, job.ending(outcome.state), [])
            case Unfollowed():
                self._jobs.finish(job, job.ending(SITEMAP, outcome.at_state), [])
            case Answer(Response() as response) if response.status < 300 and job.target == ROBOTS:
                self._finish(job, SITEMAP, Sitemap([], RobotsTxt.parse(response.body).sitemaps))
            case Answer(Response() as response) if response.status < 300:
                if is_no_sitemap(sitemap := await self.read(response.body), response.body):
                    self._give_up(job, "it is no sitemap")
                else:
                    self._finish(job, UNREAD if sitemap.cut else SITEMAP, sitemap)
            case Answer(Response() as response):
                self._give_up(job, f"the server answered {response.status}")
            case Answer(error):
                self._give_up(job, str(error))

    def _give_up(self, job: Job, why: str) -> None:
        if not is_guess(job.entry):
            log.warning("the sitemap %s could not be read: %s", job.entry.url, why)
        self._finish(job, UNREAD, Sitemap([], []))

    def add_listed(self, job: Job, sitemap: Sitemap, finish: Finish) -> None:
        """Put what a sitemap lists in its commit."""
        url = job.url
        if sitemap.truncated:
            log.warning("the sitemap %s is past the limit of 50 MiB or 50,000 URLs; the rest is left", url)
        if sitemap.cut:
            log.warning("the sitemap %s breaks off before its end, so pages may be missed", url)
        self._entries.add_listed(
            finish, list(urls.resolve_all(sitemap.urls, url)), Source("link", url, job.seed)
        )
        level = 1 if job.is_page else 1 + sitemap_level(job.entry.source)
        named, source = sitemap.sitemaps, self._entries.sitemap_source(url, job.seed, level)
        if not (named or job.is_page) and job.target == ROBOTS:
            folder = folder_of(job.seed) if urls.split(job.seed)[0] == job.origin else "/"
            named, source = self._guesses(job, folder), source._replace(referrer=None)
        elif named or sitemap.urls:
            note_find(self._sites, job.seed)
        self._add_sitemaps(finish, named, url, source)

    def add_own(self, job: Job, now: float, finish: Finish) -> None:
        """Put the sitemaps of the origin at which a seed ended in its commit."""
        referrer = None  # which marks a guess
        folder = folder_of(job.url, job.attempt.chain if job.attempt else ())
        if not job.host.policy.robots:
            # It still says where the sitemaps are. But it is read once, and each seed has its own folder.
            named = [ROBOTS] if folder == "/" else [ROBOTS, job.origin + usual_places(folder)[0]]
        elif (robots := self._robots.known(job.origin, now)) and robots.sitemaps:
            named, referrer = [*robots.sitemaps], job.origin + ROBOTS
        else:
            named = self._guesses(job, folder)
        base, source = job.origin + "/", partial(self._entries.sitemap_source, referrer, job.seed)
        if self._has_page_budget:  # which the pages of the first may be enough to spend
            self._add_sitemaps(finish, named[1:], base, source(1))
            named = named[:1]
        self._add_sitemaps(finish, named, base, source(0))

    def _guesses(self, job: Job, folder: str) -> list[str]:
        note_guess(self._sites, job.host.name, job.seed)
        return [job.origin + path for path in usual_places(folder)]

    def _finish(self, job: Job, state: str, sitemap: Sitemap) -> None:
        if self._jobs.holds(job):
            self.add_listed(job, sitemap, finish := job.ending(state, LANDED))
            self._jobs.finish(job, finish, [])

    def _add_sitemaps(self, finish: Finish, named: list[str], base: str, source: Source) -> None:
        found = [self._entries.sitemap(url, source) for url in urls.resolve_all(named, base)]
        for entry in found if sitemap_level(source) > _MOST_NESTING else ():
            entry.state = TRAP
        finish.links[:0] = found  # ahead of any plain link to the same URL


@part
class PageOrSitemapHandler:
    """The `JobHandler` of a page that may turn out to be a sitemap, or that is a seed whose site has one.

    It is still a page, so `pages` ends it. Without `discover`, only an XML sitemap is looked for.
    """

    _pages: PageHandler
    _sitemaps: SitemapHandler
    _discover: bool

    def end_early(self, job: Job) -> bool:
        return self._pages.end_early(job)

    def prepare(self, job: Job, request: Request) -> tuple[Request, BodyPolicy]:
        request, usual = self._pages.prepare(job, request)
        is_named_so = job.is_seed and job.target.partition("?")[0].endswith((".xml", ".xml.gz"))
        return request, usual._replace(
            limit=MAX_SITEMAP_BYTES if is_named_so else usual.limit,
            wants=lambda response: usual.is_wanted(response) or self._looks_like_one(job, response),
        )

    async def end(self, job: Job, first: Request, outcome: Outcome) -> None:
        extra = None
        if (sitemap := await self._read(job, outcome)) is not None:
            extra = Extra(partial(self._sitemaps.add_listed, job, sitemap), is_list=True)
        elif self._discover and job.is_seed:
            extra = Extra(partial(self._sitemaps.add_own, job, trio.current_time()))
        await self._pages.end(job, first, outcome, extra)

    async def _read(self, job: Job, outcome: Outcome) -> Sitemap | None:
        match outcome:
            case Answer(Response(status, headers, body)) if 200 <= status < 300 and body:
                if is_xml_sitemap(body[:4096]):
                    return await self._sitemaps.read(body)
                if self._discover and job.is_seed and not mime.is_html(headers, body):
                    sitemap = await self._sitemaps.read(body)  # a feed or a plain list
                    return sitemap if sitemap.urls else None
        return None

    def _looks_like_one(self, job: Job, response: Response) -> bool:
        if not response.body:
            return any(kind in (mime.media_type(response.headers) or "xml") for kind in _TYPES)
        is_list = self._discover and job.is_seed and bool(read_sitemap(response.body, False).urls)
        return is_list or is_xml_sitemap(response.body[:4096])
