"""A worker's part: one exchange of one job, and whatever follows from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import trio

from ..._api.events import Event, Failed, announce
from ..._api.options import CrawlOptions
from ..._attempt import Again, Attempt, Hop, next_step, request_for
from ..._browser.rendering import Rendering
from ..._fetch.context import FetchContext
from ..._fetch.gate import Halted, Parked
from ..._fetch.session import Session
from ..._frontier.protocol import (
    DISALLOWED,
    ERROR,
    HOP,
    HOST_BUDGET,
    LANDED,
    SITEMAP,
    SKIP,
    STATUS,
    UNREAD,
    Entry,
    Finish,
    Source,
)
from ..._model import Disallowed, FetchError, Request, Response
from ..._page import Page
from ..._web import urls
from ..._web.mime import media_type
from ..._web.sitemaps import Sitemap
from ..admit.entries import Entries
from ..admit.scope import ScopeFilter
from ..schedule.job import Job
from ..schedule.jobs import Jobs
from .parsers import PageParser, PageResult, Parsed, Reading, cause_of
from .sitemaps import Sitemaps

_USUAL_BODY = 256 * 1024  # every worker may hold one this large while it waits its turn


class Worker:
    """It holds no state of its own, so every worker task shares one."""

    def __init__(
        self,
        session: Session,
        jobs: Jobs,
        entries: Entries,
        scope_filter: ScopeFilter,
        reader: PageParser,
        reading: Reading,
        sitemaps: Sitemaps,
        rendering: Rendering,
        options: CrawlOptions,
        emit: Callable[[Event], None] | None,
    ) -> None:
        self._session = session
        self._jobs = jobs
        self._entries = entries
        self._scope_filter = scope_filter
        self._reader = reader
        self._reading = reading
        self._sitemaps = sitemaps
        self._rendering = rendering
        self._options = options
        self._emit = emit

    async def handle(self, job: Job, context: FetchContext) -> None:
        try:
            if self._jobs.holds(job):
                await self._visit(job, context)
        except* Halted:  # the desk still holds the job, and returns it as pending
            pass
        finally:
            self._session.gate.release(context)

    async def _visit(self, job: Job, context: FetchContext) -> None:
        if context.reserved is not None and self._session.gate.would_wait(job.host):
            return self._jobs.put_back(job)  # as when a pause began just after it was handed over
        first = self._entries.request(job.entry)
        attempt = job.attempt or Attempt(first.url, first.method)
        if job.taken:
            return await self._end(_stopped_before(job, first, attempt))
        if (sitemap := self._sitemaps.in_hand(job)) is not None:
            return self._end_sitemap(job, attempt.url, sitemap, SITEMAP)
        if not self._jobs.begin(job):
            spent = FetchError("max_pages_per_host", f"the page budget for {job.host.name} is spent")
            return await self._skip(job, first, HOST_BUDGET, spent)
        outcome = await self._fetch(job, request_for(attempt, first), context)
        if not self._jobs.holds(job):  # its lease lapsed
            return None
        if isinstance(outcome, Parked) and job.host.parked_until > trio.current_time():
            return self._jobs.give_back(job)  # middleware asked late, or again; the page is parked work
        gate, options = self._session.gate, self._options
        step = next_step(attempt, outcome, options.retry, options.http.max_redirects, gate.random)
        if self._emit is not None and job.is_page:
            announce(self._emit, attempt, outcome, step)
        match step:
            case Response() | FetchError() if not job.is_page and not isinstance(step, Disallowed):
                state = SITEMAP if isinstance(step, Response) and step.status < 300 else UNREAD
                self._end_sitemap(job, attempt.url, await self._sitemaps.read(job, step), state)
            case Response():
                result = await self._arrival(job, first, attempt, step, context)
                if first.render or options.render is not None:
                    await self._render(result, request_for(attempt, first), step, context)
                await self._end(result, at_state=LANDED)
            case Again():
                gate.counts["retries"] += step.attempt.retries - attempt.retries
                self._jobs.retry(job, step.attempt, step.wait)
            case Hop():
                await self._follow(job, first, step.attempt)
            case Disallowed() if plain := self._allowed_spelling(job, attempt, context):
                self._jobs.retry(job, replace(attempt, url=plain), 0)
            case Disallowed() if attempt.chain:
                await self._end(_stopped_before(job, first, attempt), at_state=DISALLOWED)
            case Disallowed() if not (attempt.retries and job.is_page):  # one that was once sent is a page
                await self._skip(job, first, DISALLOWED, step)
            case FetchError():
                await self._end(PageResult(job, first, attempt.url, attempt.chain, step.status, error=step))
        return None

    async def _fetch(self, job: Job, request: Request, context: FetchContext) -> Response | FetchError:
        context.wants_body = partial(self._reader.wants_body, request)
        self._sitemaps.prepare(job, context)
        try:
            return await self._session.fetch(request, context)
        except Exception as error:
            return self._reading.blame(error, "middleware or the fetcher", request.url)

    def _allowed_spelling(self, job: Job, attempt: Attempt, context: FetchContext) -> str | None:
        """Sites often disallow tracking parameters, which must not hide the page of the same identity."""
        plain = self._entries.key(attempt.url)
        if plain == attempt.url:
            return None
        refused = self._session.is_refused(
            job.origin, job.host, urls.split(plain)[2], context.exempt, trio.current_time()
        )
        return None if refused else plain

    def _end_sitemap(self, job: Job, url: str, sitemap: Sitemap, state: str) -> None:
        if self._jobs.holds(job):
            finish = Finish(job.entry.key, state, job.at, job.depth, LANDED)
            self._sitemaps.add(job, finish, url, sitemap)
            self._jobs.finish(job, finish, [])

    async def _arrival(
        self, job: Job, first: Request, attempt: Attempt, response: Response, context: FetchContext
    ) -> PageResult:
        source = job.entry.source
        page = Page(
            attempt.url,
            response.body,
            status=response.status,
            headers=response.headers,
            depth=job.depth,
            referrer=source.referrer,
            seed=source.seed or job.entry.url,
            meta=first.meta,
            from_cache=context.from_cache,
            parser=self._options.parser,
        )
        if job.is_seed and attempt.chain:
            self._jobs.join(urls.site(job.origin, job.host.name))
        result = PageResult(
            job, first, attempt.url, attempt.chain, page.status, media_type(response.headers), page
        )
        result.sitemap = await self._sitemaps.in_page(job, response)
        return result

    async def _render(
        self, result: PageResult, request: Request, response: Response, context: FetchContext
    ) -> None:
        page = result.page
        assert page is not None
        try:
            # A small body is read even if it is not wanted.
            if not (self._reader.wants_body(request, response) and self._rendering.is_wanted(page, request)):
                return
        except Exception as error:
            result.page, result.error = None, self._reading.blame(error, "render", page.url)
            return
        try:
            result.page = await self._rendering.render(page, context)
        except FetchError as error:
            result.page, result.error = None, error

    async def _follow(self, job: Job, first: Request, attempt: Attempt) -> None:
        target = self._entries.hop(job.entry, request_for(attempt, first), job.depth)
        exempt = job.entry.source.kind != "link"
        objection = None if exempt else self._scope_filter.judge(attempt.url, first)
        if objection is None:
            target.state = HOP
            if job.is_seed and _are_related(job.host.name, target.host):  # a stranger must first be landed on
                self._scope_filter.adopt(target.host)
                self._session.hosts.came_inside(target.host)
            self._jobs.hop(job, attempt, target)
        else:
            await self._end(_stopped_before(job, first, attempt), beyond=target)

    async def _skip(self, job: Job, first: Request, state: str, why: FetchError) -> None:
        if job.is_seed:
            await self._end(PageResult(job, first, first.url, (), None, error=why), state=state)
        else:
            self._jobs.finish(job, Finish(job.entry.key, state, job.at, job.depth), [])

    async def _end(
        self,
        result: PageResult,
        *,
        state: str | None = None,
        at_state: str | None = None,
        beyond: Entry | None = None,
    ) -> None:
        job = result.job
        if not job.is_page:  # a sitemap's redirect that is not followed
            return self._jobs.finish(job, Finish(job.entry.key, SITEMAP, job.at, job.depth, at_state), [])
        if result.page is not None and len(result.page.body) <= _USUAL_BODY:
            # The answers that came together are all received, and then all read. Running the same code
            # for each in a row keeps it in the processor's caches, which saves a twelfth of a page's cost.
            await trio.lowlevel.cancel_shielded_checkpoint()
        began = trio.current_time()
        output = await self._reader.read(result)
        if not self._jobs.holds(job):
            return None
        # No checkpoint from here on: links are judged by the scope that their commit will see.
        state = state or (ERROR + result.error.kind if result.error else STATUS + str(result.status))
        finish = Finish(job.entry.key, state, job.at, job.depth, at_state)
        self._add_links(finish, result, output)
        if result.sitemap is not None:
            self._sitemaps.add(job, finish, result.url, result.sitemap)
        else:
            self._sitemaps.discover(job, finish, began)
        if beyond is not None:
            beyond.state = self._scope_filter.judge(beyond.url, result.request) or beyond.state
            self._entries.add_entries(finish, [beyond])
        if result.error is not None and result.page is not None and 200 <= result.page.status < 300:
            self._session.gate.counts["mishandled"] += result.error.kind == "callback"
        self._session.gate.counts["parsing"] += trio.current_time() - began
        if result.error is not None or (result.status or 0) >= 400:
            self._note_failure(result, is_page=not state.startswith(SKIP))
        elif job.is_seed and at_state == DISALLOWED:
            self._session.hosts.touch(job.host).problem = f"robots.txt disallows {result.location}"
        return self._jobs.finish(job, finish, output.items)

    def _add_links(self, finish: Finish, result: PageResult, output: Parsed) -> None:
        entry = result.job.entry
        source = Source("link", result.url, entry.source.seed or entry.url)
        nofollow = output.nofollow if result.job.host.policy.nofollow else []
        if output.requests:
            barred = set(nofollow)
            found = [self._entries.from_request(r, finish.depth + 1, source, barred) for r in output.requests]
            self._entries.add_entries(finish, found)
            for link in {(link.host, link.source.priority): link for link in found}.values():
                self._jobs.make_way(link)
        elif nofollow:
            self._entries.add_links(finish, output.links, source)
            self._entries.add_nofollow(finish, nofollow, source)
        else:
            self._entries.add_links(finish, output.links + output.nofollow, source)

    def _note_failure(self, result: PageResult, *, is_page: bool) -> None:
        job = result.job
        kind, message = cause_of(result)
        if result.error is not None or job.is_seed:
            state = self._session.hosts.touch(job.host)
            state.errors += is_page and result.error is not None
            state.problem = message
        if self._emit is not None and is_page:
            url, number = job.entry.url, (job.attempt.retries if job.attempt else 0) + 1
            host = urls.split(url)[1]
            self._emit(
                Failed(url=url, host=host, status=result.status, reason=kind, message=message, attempt=number)
            )


def _are_related(one: str, other: str) -> bool:
    """Whether one host is a subdomain of the other, as `www` is."""
    return one.endswith(f".{other}") or other.endswith(f".{one}")


def _stopped_before(job: Job, first: Request, attempt: Attempt) -> PageResult:
    """The page ends with the redirect that led to the trip's URL."""
    *earlier, last = attempt.chain
    assert attempt.redirect is not None
    return PageResult(job, first, last, tuple(earlier), *attempt.redirect, location=attempt.url)
