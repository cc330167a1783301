"""Sitemaps as a source of URLs. Each is a frontier entry like any other, but no page."""

from __future__ import annotations

import trio

from ..._fetch.context import FetchContext
from ..._fetch.session import Session
from ..._frontier.protocol import TRAP, Entry, Finish, Source
from ..._model import FetchError, Response
from ..._tasks import in_thread, log
from ..._web import mime, urls
from ..._web.robots import RobotsTxt
from ..._web.sitemaps import MAX_SITEMAP_BYTES, Sitemap, is_xml_sitemap, parse_sitemap
from ..admit.entries import Entries
from ..schedule.job import Job

_MOST_NESTING = 5
_USUAL_PLACE = "/sitemap.xml"
_TYPES = ("xml", "text/plain", "gzip", "octet-stream")


class Sitemaps:
    def __init__(self, session: Session, entries: Entries, *, enabled: bool, built_in: bool) -> None:
        self._session = session
        self._entries = entries
        self._enabled = enabled
        self._built_in = built_in

    def catch_up(self, seed: Entry) -> Entry:
        """What leads to the sitemaps of a seed that an earlier run may have ended without asking for them."""
        return self._entries.sitemap(
            urls.split(seed.url)[0] + "/robots.txt", Source("sitemap", None, seed.url)
        )

    def in_hand(self, job: Job) -> Sitemap | None:
        """What a job for robots.txt would come to, if the file is known already."""
        if job.is_page or job.target != "/robots.txt":
            return None
        robots = self._session.robots.known(job.origin, trio.current_time())
        return None if robots is None else Sitemap([], [*robots.sitemaps] or [_USUAL_PLACE])

    def prepare(self, job: Job, context: FetchContext) -> None:
        """Make room for the body of a sitemap, or of a page that may turn out to be one."""
        if not job.is_page:
            context.is_page, context.max_bytes, context.truncate = False, MAX_SITEMAP_BYTES + 1, True
            context.wants_body = lambda response: response.status < 300
        elif self._may_be_one(job) and (wanted := context.wants_body) is not None:
            if job.is_seed and job.target.partition("?")[0].endswith((".xml", ".xml.gz")):
                context.max_bytes = MAX_SITEMAP_BYTES
            context.wants_body = lambda response: wanted(response) or self._looks_like_one(job, response)

    async def in_page(self, job: Job, response: Response) -> Sitemap | None:
        """What a page lists, if it is really a sitemap."""
        if not (self._may_be_one(job) and 200 <= response.status < 300 and response.body):
            return None
        if is_xml_sitemap(response.body[:4096]):
            return await in_thread(parse_sitemap, response.body)
        if self._enabled and job.is_seed and not mime.is_html(response.headers, response.body):
            sitemap = await in_thread(parse_sitemap, response.body)  # a feed or a plain list
            return sitemap if sitemap.urls else None
        return None

    async def read(self, job: Job, result: Response | FetchError) -> Sitemap:
        """What a sitemap's own job came to."""
        is_robots = job.target == "/robots.txt"
        if isinstance(result, Response) and result.status < 300:
            if is_robots:
                return Sitemap([], RobotsTxt.parse(result.body).sitemaps or [_USUAL_PLACE])
            return await in_thread(parse_sitemap, result.body)
        if not (is_robots or job.target == _USUAL_PLACE):  # those two are only guesses
            why = result if isinstance(result, FetchError) else f"the server answered {result.status}"
            log.warning("the sitemap %s could not be read: %s", job.entry.url, why)
        return Sitemap([], [_USUAL_PLACE] if is_robots else [])

    def add(self, job: Job, finish: Finish, url: str, sitemap: Sitemap) -> None:
        if sitemap.truncated:
            log.warning("the sitemap %s is past the limit of 50 MiB or 50,000 URLs; the rest is left", url)
        seed = job.entry.source.seed or job.entry.url
        self._entries.add_listed(finish, list(urls.resolve_all(sitemap.urls, url)), Source("link", url, seed))
        # A lower priority at each level has pages fetched before more sitemaps are, and counts the nesting.
        level = 1 if job.is_page else 1 - job.entry.source.priority
        self._add_sitemaps(finish, sitemap.sitemaps, url, Source("sitemap", url, seed, -level))

    def discover(self, job: Job, finish: Finish, now: float) -> None:
        """Queue the sitemaps of the origin at which a seed ended."""
        if not (self._enabled and job.is_seed):
            return
        named = ["/robots.txt"]  # even if its rules are ignored, it says where the sitemaps are
        if job.host.policy.robots:
            robots = self._session.robots.known(job.origin, now)
            named = [*(robots.sitemaps if robots else ())] or [_USUAL_PLACE]
        source = Source("sitemap", None, job.entry.source.seed or job.entry.url)
        self._add_sitemaps(finish, named, job.origin + "/", source)

    def _add_sitemaps(self, finish: Finish, named: list[str], base: str, source: Source) -> None:
        found = [self._entries.sitemap(url, source) for url in urls.resolve_all(named, base)]
        for entry in found if -source.priority > _MOST_NESTING else ():
            entry.state = TRAP
        finish.links[:0] = found  # ahead of any plain link to the same URL

    def _may_be_one(self, job: Job) -> bool:
        return self._enabled or (self._built_in and job.is_seed)

    def _looks_like_one(self, job: Job, response: Response) -> bool:
        if not response.body:
            return any(kind in (mime.media_type(response.headers) or "xml") for kind in _TYPES)
        is_list = self._enabled and job.is_seed and bool(parse_sitemap(response.body).urls)
        return is_list or is_xml_sitemap(response.body[:4096])
