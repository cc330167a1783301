"""The one retry loop (P8), for callers that wait for their answer: clients, robots.txt and the browser.

A crawl's workers never sleep. They take one `step`, and give the job back to the scheduler.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from random import Random
from typing import TypeAlias

import trio

from .._attempt import Again, Attempt, Hop, Step, is_redirect, next_step
from .._model import FetchError, Response
from .._part import part
from .._policy import Retry
from .._tasks import Halted
from .context import Answer
from .stats import Stats

Fetch: TypeAlias = Callable[[Attempt], Awaitable[Answer]]
OnStep: TypeAlias = Callable[[Attempt, Response | FetchError, Step], None]


@part
class Retrier:
    """One policy for retries and redirects. Every retry that it decides on is counted."""

    _retry: Retry
    _max_redirects: int
    _random: Random
    _stats: Stats
    _halted: trio.Event

    def step(self, attempt: Attempt, result: Response | FetchError) -> Step:
        step = next_step(attempt, result, self._retry, self._max_redirects, self._random)
        if isinstance(step, Again):
            self._stats.retries += step.attempt.retries - attempt.retries
        return step

    async def to_the_end(
        self, attempt: Attempt, fetch: Fetch, follow: bool = True, on_step: OnStep | None = None
    ) -> tuple[Attempt, Answer]:
        """The last attempt and its answer. Without `follow`, a redirect is that answer."""
        while True:
            result, from_cache = answer = await fetch(attempt)
            if not follow and isinstance(result, Response) and is_redirect(result.status, result.headers):
                return attempt, answer
            step = self.step(attempt, result)
            if on_step is not None:
                on_step(attempt, result, step)
            if not isinstance(step, Again | Hop):
                return attempt, Answer(step, from_cache)
            if isinstance(step, Again) and step.attempt.retries > attempt.retries:
                with trio.move_on_after(step.wait):
                    await self._halted.wait()
                    raise Halted
            attempt = step.attempt
