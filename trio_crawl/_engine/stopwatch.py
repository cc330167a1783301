"""For how long jobs block the event loop, during which a member of a shared crawl cannot renew its lease."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import trio

from .._model import Request, Response
from .._part import part
from .commit.committer import Committer
from .schedule.job import Job
from .visit.parsers import PageParser, PageResult, Parsed

# Shares of the lease.
_LONG_STEP = 0.01  # a renewal gets through between shorter ones
_TIME_TO_RENEW = 0.05

_IN_A_JOB = ContextVar("in a job", default=False)  # of any crawl on this event loop


class _Step(NamedTuple):
    ended: float
    seconds: float
    job: Job


class Stopwatch(trio.abc.Instrument):
    """Owns the long steps that jobs, and tasks that they start, have run since the lease was renewed."""

    def __init__(self, lease: float) -> None:
        self._lease = lease
        self._job: ContextVar[Job | None] = ContextVar("job", default=None)
        self._running: Job | None = None
        self._began = 0.0
        self._is_foreign = False
        self._foreign_block: float | None = None  # when another crawl's job last held the loop for long
        self._steps: deque[_Step] = deque()

    @contextmanager
    def timing(self, job: Job) -> Iterator[None]:
        token, mark = self._job.set(job), _IN_A_JOB.set(True)
        self._running = job
        try:
            yield
        finally:
            self._job.reset(token)
            _IN_A_JOB.reset(mark)
            self._end_step()

    def before_task_step(self, task: trio.lowlevel.Task) -> None:
        self._running, self._began = task.context.get(self._job), trio.current_time()
        self._is_foreign = self._running is None and task.context.get(_IN_A_JOB, False)

    def after_task_step(self, task: trio.lowlevel.Task) -> None:
        if self._is_foreign and (now := trio.current_time()) - self._began >= _TIME_TO_RENEW * self._lease:
            self._foreign_block = now
        self._end_step()

    def _end_step(self) -> None:
        if self._running is not None:
            now = trio.current_time()
            if now - self._began >= _LONG_STEP * self._lease:
                self._steps.append(_Step(now, now - self._began, self._running))
            self._running, self._began = None, now

    def was_blocked_by_another_crawl(self) -> bool:
        return self._foreign_block is not None

    def renewed(self, asked: float) -> None:
        if self._foreign_block is not None and self._foreign_block <= asked:
            self._foreign_block = None
        while self._steps and self._steps[0].ended <= asked:
            self._steps.popleft()

    def is_time_to_renew(self) -> bool:
        return sum(step.seconds for step in self._steps) >= _TIME_TO_RENEW * self._lease

    def take(self) -> dict[Job, float]:
        """For how long each job has blocked the loop."""
        seconds: defaultdict[Job, float] = defaultdict(float)
        for step in self._steps:
            seconds[step.job] += step.seconds
        self._steps.clear()
        return seconds


@part
class RenewingParser:
    """A `PageParser` that renews the lease between slow pages, which together might outlast it."""

    _parser: PageParser
    _stopwatch: Stopwatch
    _committer: Committer

    def wants_body(self, request: Request, response: Response) -> bool:
        return self._parser.wants_body(request, response)

    async def parse(self, result: PageResult) -> Parsed:
        while self._stopwatch.is_time_to_renew():
            self._committer.wake()
            await self._committer.next_commit()
        return await self._parser.parse(result)
