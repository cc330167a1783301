"""A worker's part: one exchange of one job, and whatever follows from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import trio

from ..._api.events import Event, Failed, announce
from ..._api.options import CrawlOptions
from ..._attempt import Again, Hop, Trip, next_step, request_for
from ..._browser.rendering import Rendering
from ..._fetch.context import Ticket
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
from ..admit.scope import Territory
from ..schedule.job import Job
from ..schedule.jobs import Desk
from .parsers import Ending, Output, Reader, Reading, cause_of
from .sitemaps import Sitemaps

_USUAL_BODY = 256 * 1024  # every worker may hold one this large while it waits its turn


class Worker:
    """It holds no state of its own, so every worker task shares one."""

    def __init__(
        self,
        session: Session,
        desk: Desk,
        entries: Entries,
        territory: Territory,
        reader: Reader,
        reading: Reading,
        sitemaps: Sitemaps,
        rendering: Rendering,
        options: CrawlOptions,
        emit: Callable[[Event], None] | None,
    ) -> None:
        self._session = session
        self._desk = desk
        self._entries = entries
        self._territory = territory
        self._reader = reader
        self._reading = reading
        self._sitemaps = sitemaps
        self._rendering = rendering
        self._options = options
        self._emit = emit

    async def handle(self, job: Job, ticket: Ticket) -> None:
        try:
            if self._desk.holds(job):
                await self._visit(job, ticket)
        except* Halted:  # the desk still holds the job, and returns it as pending
            pass
        finally:
            self._session.gate.drop_promise(ticket)

    async def _visit(self, job: Job, ticket: Ticket) -> None:
        if ticket.promised is not None and self._session.gate.would_wait(job.host):
            return self._desk.put_back(job)  # as when a pause began just after it was handed over
        first = self._entries.request(job.entry)
        trip = job.trip or Trip(first.url, first.method)
        if job.taken:
            return await self._end(_stopped_before(job, first, trip))
        if (sitemap := self._sitemaps.in_hand(job)) is not None:
            return self._end_sitemap(job, trip.url, sitemap, SITEMAP)
        if not self._desk.begin(job):
            spent = FetchError("max_pages_per_host", f"the page budget for {job.host.name} is spent")
            return await self._skip(job, first, HOST_BUDGET, spent)
        result = await self._fetch(job, request_for(trip, first), ticket)
        if not self._desk.holds(job):  # its lease lapsed
            return None
        if isinstance(result, Parked) and job.host.parked_until > trio.current_time():
            return self._desk.give_back(job)  # middleware asked late, or again; the page is parked work
        gate, options = self._session.gate, self._options
        step = next_step(trip, result, options.retry, options.http.max_redirects, gate.random)
        if self._emit is not None and job.is_page:
            announce(self._emit, trip, result, step)
        match step:
            case Response() | FetchError() if not job.is_page and not isinstance(step, Disallowed):
                state = SITEMAP if isinstance(step, Response) and step.status < 300 else UNREAD
                self._end_sitemap(job, trip.url, await self._sitemaps.read(job, step), state)
            case Response():
                ending = await self._arrival(job, first, trip, step, ticket)
                if first.render or options.render is not None:
                    await self._render(ending, request_for(trip, first), step, ticket)
                await self._end(ending, at_state=LANDED)
            case Again():
                gate.counts["retries"] += step.trip.retries - trip.retries
                self._desk.retry(job, step.trip, step.wait)
            case Hop():
                await self._follow(job, first, step.trip)
            case Disallowed() if plain := self._allowed_spelling(job, trip, ticket):
                self._desk.retry(job, replace(trip, url=plain), 0)
            case Disallowed() if trip.chain:
                await self._end(_stopped_before(job, first, trip), at_state=DISALLOWED)
            case Disallowed() if not (trip.retries and job.is_page):  # one that was once sent is a page
                await self._skip(job, first, DISALLOWED, step)
            case FetchError():
                await self._end(Ending(job, first, trip.url, trip.chain, step.status, error=step))
        return None

    async def _fetch(self, job: Job, request: Request, ticket: Ticket) -> Response | FetchError:
        ticket.wants_body = partial(self._reader.wants_body, request)
        self._sitemaps.prepare(job, ticket)
        try:
            return await self._session.fetch(request, ticket)
        except Exception as error:
            return self._reading.blame(error, "middleware or the fetcher", request.url)

    def _allowed_spelling(self, job: Job, trip: Trip, ticket: Ticket) -> str | None:
        """Sites often disallow tracking parameters, which must not hide the page of the same identity."""
        plain = self._entries.key(trip.url)
        if plain == trip.url:
            return None
        refused = self._session.is_refused(
            job.origin, job.host, urls.split(plain)[2], ticket.exempt, trio.current_time()
        )
        return None if refused else plain

    def _end_sitemap(self, job: Job, url: str, sitemap: Sitemap, state: str) -> None:
        if self._desk.holds(job):
            finish = Finish(job.entry.key, state, job.at, job.depth, LANDED)
            self._sitemaps.add(job, finish, url, sitemap)
            self._desk.finish(job, finish, [])

    async def _arrival(
        self, job: Job, first: Request, trip: Trip, response: Response, ticket: Ticket
    ) -> Ending:
        source = job.entry.source
        page = Page(
            trip.url,
            response.body,
            status=response.status,
            headers=response.headers,
            depth=job.depth,
            referrer=source.referrer,
            seed=source.seed or job.entry.url,
            meta=first.meta,
            from_cache=ticket.from_cache,
            parser=self._options.parser,
        )
        if job.is_seed and trip.chain:
            self._desk.join(urls.site(job.origin, job.host.name))
        ending = Ending(job, first, trip.url, trip.chain, page.status, media_type(response.headers), page)
        ending.sitemap = await self._sitemaps.in_page(job, response)
        return ending

    async def _render(self, ending: Ending, request: Request, response: Response, ticket: Ticket) -> None:
        page = ending.page
        assert page is not None
        try:
            # A small body is read even if it is not wanted.
            if not (self._reader.wants_body(request, response) and self._rendering.is_wanted(page, request)):
                return
        except Exception as error:
            ending.page, ending.error = None, self._reading.blame(error, "render", page.url)
            return
        try:
            ending.page = await self._rendering.render(page, ticket)
        except FetchError as error:
            ending.page, ending.error = None, error

    async def _follow(self, job: Job, first: Request, trip: Trip) -> None:
        target = self._entries.hop(job.entry, request_for(trip, first), job.depth)
        exempt = job.entry.source.kind != "link"
        objection = None if exempt else self._territory.judge(trip.url, first)
        if objection is None:
            target.state = HOP
            if job.is_seed and _are_related(job.host.name, target.host):  # a stranger must first be landed on
                self._territory.adopt(target.host)
                self._session.hosts.came_inside(target.host)
            self._desk.hop(job, trip, target)
        else:
            await self._end(_stopped_before(job, first, trip), beyond=target)

    async def _skip(self, job: Job, first: Request, state: str, why: FetchError) -> None:
        if job.is_seed:
            await self._end(Ending(job, first, first.url, (), None, error=why), state=state)
        else:
            self._desk.finish(job, Finish(job.entry.key, state, job.at, job.depth), [])

    async def _end(
        self,
        ending: Ending,
        *,
        state: str | None = None,
        at_state: str | None = None,
        beyond: Entry | None = None,
    ) -> None:
        job = ending.job
        if not job.is_page:  # a sitemap's redirect that is not followed
            return self._desk.finish(job, Finish(job.entry.key, SITEMAP, job.at, job.depth, at_state), [])
        if ending.page is not None and len(ending.page.body) <= _USUAL_BODY:
            # The answers that came together are all received, and then all read. Running the same code
            # for each in a row keeps it in the processor's caches, which saves a twelfth of a page's cost.
            await trio.lowlevel.cancel_shielded_checkpoint()
        began = trio.current_time()
        output = await self._reader.read(ending)
        if not self._desk.holds(job):
            return None
        # No checkpoint from here on: links are judged by the scope that their commit will see.
        state = state or (ERROR + ending.error.kind if ending.error else STATUS + str(ending.status))
        finish = Finish(job.entry.key, state, job.at, job.depth, at_state)
        self._add_links(finish, ending, output)
        if ending.sitemap is not None:
            self._sitemaps.add(job, finish, ending.url, ending.sitemap)
        else:
            self._sitemaps.discover(job, finish, began)
        if beyond is not None:
            beyond.state = self._territory.judge(beyond.url, ending.request) or beyond.state
            self._entries.add_entries(finish, [beyond])
        if ending.error is not None and ending.page is not None and 200 <= ending.page.status < 300:
            self._session.gate.counts["mishandled"] += ending.error.kind == "callback"
        self._session.gate.counts["parsing"] += trio.current_time() - began
        if ending.error is not None or (ending.status or 0) >= 400:
            self._note_failure(ending, is_page=not state.startswith(SKIP))
        elif job.is_seed and at_state == DISALLOWED:
            self._session.hosts.touch(job.host).problem = f"robots.txt disallows {ending.location}"
        return self._desk.finish(job, finish, output.items)

    def _add_links(self, finish: Finish, ending: Ending, output: Output) -> None:
        entry = ending.job.entry
        source = Source("link", ending.url, entry.source.seed or entry.url)
        nofollow = output.nofollow if ending.job.host.policy.nofollow else []
        if output.requests:
            barred = set(nofollow)
            found = [self._entries.from_request(r, finish.depth + 1, source, barred) for r in output.requests]
            self._entries.add_entries(finish, found)
            for link in {(link.host, link.source.priority): link for link in found}.values():
                self._desk.make_way(link)
        elif nofollow:
            self._entries.add_links(finish, output.links, source)
            self._entries.add_nofollow(finish, nofollow, source)
        else:
            self._entries.add_links(finish, output.links + output.nofollow, source)

    def _note_failure(self, ending: Ending, *, is_page: bool) -> None:
        job = ending.job
        kind, message = cause_of(ending)
        if ending.error is not None or job.is_seed:
            state = self._session.hosts.touch(job.host)
            state.errors += is_page and ending.error is not None
            state.problem = message
        if self._emit is not None and is_page:
            url, attempt = job.entry.url, (job.trip.retries if job.trip else 0) + 1
            host = urls.split(url)[1]
            self._emit(
                Failed(
                    url=url, host=host, status=ending.status, reason=kind, message=message, attempt=attempt
                )
            )


def _are_related(one: str, other: str) -> bool:
    """Whether one host is a subdomain of the other, as `www` is."""
    return one.endswith(f".{other}") or other.endswith(f".{one}")


def _stopped_before(job: Job, first: Request, trip: Trip) -> Ending:
    """The page ends with the redirect that led to the trip's URL."""
    *earlier, last = trip.chain
    assert trip.redirect is not None
    return Ending(job, first, last, tuple(earlier), *trip.redirect, location=trip.url)
