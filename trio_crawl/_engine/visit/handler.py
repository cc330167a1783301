"""The seam between the worker and each kind of job. The worker fetches; a handler makes the commit."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

from ..._attempt import Attempt
from ..._fetch.body import BodyPolicy
from ..._fetch.context import Answer
from ..._foreign import explained
from ..._frontier.protocol import Entry
from ..._model import FetchError, Request, Response
from ..._page import Page
from ..._tasks import log
from ..schedule.job import Job


class Unfollowed(NamedTuple):
    """The job ends with a redirect whose target is not asked for."""

    attempt: Attempt  # the one that is not made
    at_state: str | None = None  # what the target's entry becomes, if it has one
    target: Entry | None = None  # or else the entry to give it


class Skip(NamedTuple):
    """The job ends with no exchange."""

    state: str
    why: FetchError


Outcome: TypeAlias = Answer | Unfollowed | Skip


class JobHandler(Protocol):
    """What a kind of job wants of a response, and makes of it. `first` is the request that it began as."""

    def end_early(self, job: Job) -> bool:
        """Finish the job if its result is known without an exchange, and say whether it was."""

    def prepare(self, job: Job, request: Request) -> tuple[Request, BodyPolicy]:
        """What to send for the job's next exchange, and how to read the body."""

    async def end(self, job: Job, first: Request, outcome: Outcome) -> None:
        """Finish the job, if `Jobs` still holds it."""


def page_of(job: Job, first: Request, response: Response, parser: str, from_cache: bool = False) -> Page:
    return Page(
        job.url,
        response.body,
        status=response.status,
        headers=response.headers,
        depth=job.depth,
        referrer=job.entry.source.referrer,
        seed=job.seed,
        meta=first.meta,
        from_cache=from_cache,
        parser=parser,
    )


def blame(
    error: Exception, culprit: str, url: str, on_error: Callable[[Exception], None] | None
) -> FetchError:
    """S6: turn an exception from a user's code into the failure of one page."""
    if isinstance(error, FetchError) and error.kind == "too_large":  # markup is parsed on first use
        return error
    error = explained(error)
    log.error("%s raised for %s", culprit, url, exc_info=error)
    if on_error is not None:
        on_error(error)
    return FetchError("callback", f"{culprit} raised {type(error).__name__}: {error}"[:1000])
