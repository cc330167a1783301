"""A worker's part: one exchange of one job, and the step that follows it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import trio

from ..._api.options import CrawlOptions
from ..._attempt import Again, Attempt, Hop, Step, request_for
from ..._fetch.context import Answer, FetchContext
from ..._fetch.gate import Gate, Parked
from ..._fetch.health import Verdict, may_be_outage
from ..._fetch.host import Reservation
from ..._fetch.probes import Prober
from ..._fetch.retrying import Retrier
from ..._fetch.session import Session
from ..._frontier.states import HOP, HOST_BUDGET, refusal_state
from ..._model import Disallowed, Download, FetchError, Request, Response
from ..._part import part
from ..._tasks import Halted
from ..._web import urls
from ..admit.entries import Entries
from ..admit.listings import is_kept_apart
from ..admit.sites import Sites
from ..schedule.job import Job
from ..schedule.jobs import Jobs
from .handler import JobHandler, Outcome, Skip, Unfollowed, blame, page_of
from .meta_refresh import MetaRefreshes
from .signed_links import SignedLinks

if TYPE_CHECKING:
    from ..._api.announcer import Announcer
    from ..records import Timing
    from ..transfer import Transfer
    from .logins import Logins

_TEMPORARY = (302, 303, 307)


@part
class Worker:
    """It holds no state, so every worker task shares one.

    L3, L4: it sleeps through no delay or backoff. A retry or a redirect goes back to `Jobs`.
    """

    _session: Session
    _gate: Gate
    _prober: Prober
    _retrier: Retrier
    _jobs: Jobs
    _entries: Entries
    _sites: Sites
    _handler_for: Callable[[Job], JobHandler]
    _refreshes: MetaRefreshes
    _signed: SignedLinks
    _logins: Logins | None
    _options: CrawlOptions
    _announcer: Announcer | None
    _on_error: Callable[[Exception], None] | None
    _new_timing: Callable[[], Timing] | None

    async def handle(self, job: Job, reservation: Reservation | None) -> None:
        transfer = None
        try:
            if reservation is not None and job.host.server is None:
                await self._gate.find_server(job.host, job.url)
            if not self._jobs.holds(job):
                pass
            elif reservation is not None and self._gate.would_wait(job.host):
                self._jobs.put_back(job)  # as when a pause began just after it was handed out
            else:
                handler, first = self._handler_for(job), self._entries.request(job.entry)
                if isinstance(first, Download) or (self._options.downloads is not None and job.is_page):
                    transfer = job.transfer = self._new_transfer(job, first)
                if (outcome := await self._visit(job, first, handler, reservation)) is not None:
                    await handler.end(job, first, outcome)
        except* Halted:  # the job is still held, and will be returned as pending
            pass
        finally:
            self._gate.release(reservation)
            if transfer is not None:
                await transfer.close()

    def _new_transfer(self, job: Job, first: Request) -> Transfer:
        from ..transfer import Transfer

        request = request_for(job.attempt, first) if job.attempt else first
        return Transfer(request, job.host, self._session, self._options, self._entries.strip_params)

    async def _visit(
        self, job: Job, first: Request, handler: JobHandler, reservation: Reservation | None
    ) -> Outcome | None:
        """How the job ends, or None if it is not for the handler to end."""
        attempt = job.attempt or Attempt.of(first)
        if job.taken:
            return self._end_of_a_taken(job, attempt)
        if reservation is not None and job.host.wants_probe(attempt.is_repeatable):
            await self._probe(job, attempt, reservation)
            return None
        if (doubt := job.doubt) is not None:
            # With a reservation it has its host's turn, though the host may have answered since.
            if reservation is None or job.settle_doubt(can_wait=False) is Verdict.STANDS:
                if doubt.rendered is not None:
                    return doubt.answer
                return self._take_step(job, first, attempt, doubt.answer, doubt.answer.result)
            job.doubt = None
        if attempt.chain and (expired := self._signed.refusal(attempt.url)) is not None:
            return Answer(expired)
        if handler.end_early(job):
            return None
        if not self._jobs.begin(job):
            spent = FetchError("max_pages_per_host", f"the page budget for {job.host.name} is spent")
            return Skip(HOST_BUDGET, spent)
        request, body = handler.prepare(job, request_for(attempt, first))
        referrer = job.referrer if self._options.http.referer else None
        job.timing = None if self._new_timing is None else self._new_timing()
        observers = () if job.timing is None else (job.timing,)
        context = FetchContext(
            job.since, job.privileges, reservation, observers, attempt, body, job.is_page, referrer=referrer
        )
        if job.transfer is None:
            answer = await self._fetch(request, context)
        else:
            answer = await job.transfer.fetch(self._fetch, request, context)
        return self._next_step(job, first, attempt, answer) if self._jobs.holds(job) else None

    def _end_of_a_taken(self, job: Job, attempt: Attempt) -> Outcome:
        """A page that is sent for now to a maintenance page has not moved: it has failed."""
        if attempt.status not in _TEMPORARY or not self._jobs.is_unavailable(job.at):
            return Unfollowed(attempt)
        error = FetchError("redirect", f"it leads for now to {attempt.url}, which answered 503")
        error.status = attempt.status
        return Answer(error)

    async def _fetch(self, request: Request, context: FetchContext) -> Answer:
        try:
            return await self._session.fetch(request, context)
        except Exception as error:
            return Answer(blame(error, "middleware or the fetcher", request.url, self._on_error))

    async def _probe(self, job: Job, attempt: Attempt, reservation: Reservation) -> None:
        """P13: the job's turn goes to a probe, and the job waits for the next one in the scheduler."""
        with suppress(Parked):
            await self._prober.probe(
                job.host, attempt.is_repeatable, FetchContext(job.since, job.privileges, reservation)
            )
        if self._jobs.holds(job):
            self._jobs.put_back(job)

    def _next_step(self, job: Job, first: Request, attempt: Attempt, answer: Answer) -> Outcome | None:
        if isinstance(answer.result, Parked) and job.host.parked_until > trio.current_time():
            self._jobs.give_back(job)  # middleware asked late, or again; the page is parked work
            return None
        host, (result, from_cache) = job.host, answer
        is_in_doubt = (
            host.is_failing
            and not from_cache
            and may_be_outage(result, attempt.is_repeatable, host.has_answered)
        )
        # S10: on a host that is down, it costs the page none of its retries.
        step = result if is_in_doubt and host.health.is_down else self._retrier.step(attempt, result)
        if is_in_doubt and step is result:
            if self._is_lapse(job, first, result):
                return None
            if self._announcer is not None and job.is_page and host.health.is_down:
                again = Again(attempt._replace(retries=attempt.number), 0)
                self._announcer.exchanged(attempt, result, again, *_cost(job))
            self._jobs.doubt(job, attempt, answer)
            return None
        if job.is_seed and first.callback is None and isinstance(step, Response):
            step = self._refreshes.hop(attempt, step, heeds_nofollow=host.policy.nofollow) or step
        return self._take_step(job, first, attempt, answer, step)

    def _is_lapse(self, job: Job, first: Request, result: Response | FetchError) -> bool:
        """The 403s of a lapsed login would pass for an outage, which no wait ends."""
        if self._logins is not None and job.may_show_a_lapse and isinstance(result, Response):
            with suppress(Exception):  # it is asked again at the page's end, and then fails the page
                return self._logins.takes_back(job, first, page_of(job, first, result, self._options.parser))
        return False

    def _take_step(
        self, job: Job, first: Request, attempt: Attempt, answer: Answer, step: Step
    ) -> Outcome | None:
        if self._announcer is not None and job.is_page:
            self._announcer.exchanged(attempt, answer.result, step, *_cost(job))
        match step:
            case Again():
                self._jobs.retry(job, step.attempt, step.wait)
            case Hop():
                return self._follow(job, first, step.attempt)
            case Disallowed() if plain := self._allowed_spelling(job):
                self._jobs.retry(job, attempt._replace(url=plain), 0)
            case Disallowed() if attempt.chain:
                return Unfollowed(attempt, at_state=refusal_state(step.kind))
            case Disallowed() if not (job.attempt and job.is_page):  # one that was once sent is a page
                return Skip(refusal_state(step.kind), step)
            case _:
                return answer if step is answer.result else Answer(step, answer.from_cache)
        return None

    def _follow(self, job: Job, first: Request, attempt: Attempt) -> Unfollowed | None:
        """P9: a link's redirect is followed only within the scope. A seed's may lead anywhere."""
        target = self._entries.hop(job.entry, request_for(attempt, first), job.depth)
        if job.is_link and self._entries.skip_state(attempt.url, first) is not None:
            if self._jobs.outsiders is not None:
                self._jobs.outsiders.note_redirect(attempt.url)
            return Unfollowed(attempt, target=target)
        target.state = HOP
        self._signed.note(attempt.url)
        if job.is_seed and _are_related(job.host.name, target.host):  # a stranger must first be landed on
            self._sites.adopt(target.host)
        if self._logins is not None and job.may_show_a_lapse and len(attempt.chain) == 1:
            self._logins.note_redirect(job)
        self._jobs.hop(job, attempt, target)
        return None

    def _allowed_spelling(self, job: Job) -> str | None:
        """Sites often disallow tracking parameters, which must not hide the page of the same identity."""
        if (plain := self._entries.key(job.url)) == job.url or is_kept_apart(job.at):
            return None
        target, now = urls.split(plain)[2], trio.current_time()
        return None if self._session.is_refused(job.origin, job.host, target, job.privileges, now) else plain


def _cost(job: Job) -> tuple[float, int]:
    """The seconds of its last exchange, and the bytes of it that may have gone to a file."""
    if job.timing is None:
        return 0.0, 0
    return job.timing.seconds or 0.0, 0 if job.transfer is None else job.timing.size


def _are_related(one: str, other: str) -> bool:
    """Whether one host is a subdomain of the other, as `www` is."""
    return one.endswith(f".{other}") or other.endswith(f".{one}")
