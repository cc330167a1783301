"""What `requisites=True` puts in front of the parser and the worker.

A URL has one entry as a page and another as a requisite, its twin, so that neither role can hide the other.
The first to be fetched serves for both, unless the other would make more of the answer.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import field

import trio

from ..._fetch.gate import Gate
from ..._fetch.host import Reservation
from ..._frontier.states import LANDED
from ..._model import FetchError, Request, Response
from ..._page import is_html
from ..._part import part
from ..._web import mime
from ..admit.requisites import twin_of
from ..schedule.job import Job
from ..schedule.jobs import Jobs
from .parsers import PageParser, PageResult, Parsed

_USUAL_TYPES = ("image/", "font/", mime.CSS, "text/javascript", "application/javascript")


@part
class Requisites:
    """A `PageParser` that adds what each page needs. S1: it owns the twins that this run has served."""

    _usual: PageParser
    _jobs: Jobs
    _gate: Gate
    _has_spider: bool
    _served: set[str] = field(default_factory=set)
    _under_way: dict[str, trio.Event] = field(default_factory=dict)

    def wants_body(self, request: Request, response: Response) -> bool:
        """A linked image is read, in case some page shows it too."""
        is_usual = (mime.media_type(response.headers) or "").startswith(_USUAL_TYPES)
        return (is_usual and not self._has_spider) or self._usual.wants_body(request, response)

    async def parse(self, result: PageResult) -> Parsed:
        found, page, job = list[str](), result.page, result.job
        is_wanted = page is not None and 200 <= page.status < 300 and not result.is_withheld
        if page is not None and is_wanted and not (job.is_requisite and is_html(page)):
            try:
                found = page.assets()
            except FetchError as error:
                result.page, result.error = None, error
        serves_twin = self._serves_twin(result)
        parsed = await self._usual.parse(result)
        parsed.requisites = found
        if serves_twin:
            self.serve_twin(job, parsed)
        return parsed

    def serve_twin(self, job: Job, parsed: Parsed) -> None:
        """The job's answer does for its URL's other role, which then needs no request."""
        parsed.serves_twin = True
        self._served.add(twin_of(job.at))

    async def handle(
        self, usual: Callable[[Job, Reservation | None], Awaitable[None]], job: Job, turn: Reservation | None
    ) -> None:
        jobs, key = self._jobs, job.at
        if (twin := self._under_way.get(twin_of(key))) is not None:
            self._gate.release(turn)
            await twin.wait()
            if jobs.holds(job):
                jobs.put_back(job)
            return
        if key in self._served and job.attempt is None and not job.is_seed and job.is_page:
            self._gate.release(turn)
            if jobs.holds(job):
                jobs.finish(job, job.ending(LANDED), [])
            return
        if key in self._served and job.attempt is not None and job.attempt.chain and job.is_link:
            job.taken = True
        ended = self._under_way[key] = trio.Event()
        try:
            await usual(job, turn)
        finally:
            if self._under_way.get(key) is ended:  # or its next turn has begun
                del self._under_way[key]
            ended.set()

    def _serves_twin(self, result: PageResult) -> bool:
        job, page = result.job, result.page
        if result.skip or result.location is not None or " " in job.at:  # as in the key of a POST
            return False
        if job.is_requisite and self._has_spider:  # a callback is to have the page
            return False
        if page is None or page.status != 200:
            if job.is_requisite:  # any other failure may pass, and leave a page to be read
                return result.status in (404, 410)
            has_failed = page is None or page.status >= 400
            return has_failed and not result.chain and result.cause()[0] != "too_large"
        response = Response(page.status, page.headers, page.body)
        try:
            if job.is_requisite:
                return not self._usual.wants_body(result.request, response)
            return page.file is not None or self.wants_body(result.request, response)
        except Exception:  # a spider's own, which fails the page wherever its answer is needed
            return False
