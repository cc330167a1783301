"""Pages that block the event loop, and so can cost a member of a shared crawl its lease.

A lapse voids the page that caused it, which would then be fetched again for ever. So each step that a job
runs is timed. Time can also go in a thread that holds the GIL, or in a commit. So the pages in hand become
suspects, which take turns, and a lapse counts against one that was alone. An outage of Redis or a killed
process blames no page.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import field

import trio

from .._fetch.context import Answer
from .._fetch.gate import Gate
from .._fetch.host import Reservation
from .._frontier.protocol import Batch, Grant
from .._frontier.states import UNREAD, page_state
from .._model import FetchError
from .._part import part
from .._tasks import log
from .admit.entries import Entries
from .admit.sites import Sites
from .commit.committer import Committer
from .commit.portions import LIMIT
from .schedule.job import Job
from .schedule.jobs import Jobs
from .stopwatch import Stopwatch
from .visit.handler import JobHandler
from .witness import Scene, Witness

MOST_LAPSES = 3  # one may be a process that was stopped in mid-step
_ENOUGH_ALONE = 0.75  # of a lease, which is given up at nine tenths, and is a little old when a step begins
_LONGEST_WAIT = 60.0  # of a suspect, for the pages that began before it

# A state stores its notes with these prefixes. Then come a time, which keeps each apart, the lease and a key.
_LAPSE, _SETTLED = "lapse", "settled"


@part
class Lapses:
    """Owns how many leases each page has outlasted, which members and runs share as notes.

    S6: it stands in front of the worker, and fails a page that has outlasted too many with no exchange.
    """

    stopwatch: Stopwatch
    _handle: Callable[[Job, Reservation | None], Awaitable[None]]
    _handler_for: Callable[[Job], JobHandler]
    _gate: Gate
    _jobs: Jobs
    _entries: Entries
    _sites: Sites
    _committer: Committer
    _lease: float
    _wall_clock: Callable[[], float]
    _counts: Counter[str] = field(default_factory=Counter)
    _known: set[str] = field(default_factory=set)
    _suspects: set[str] = field(default_factory=set)  # they had a part in a lapse, so they take turns
    _turn: trio.Lock = field(default_factory=trio.Lock)
    _scene: Scene | None = None  # of a lapse that is yet to be judged
    _alone: Job | None = None  # the suspect that was, if no step was to blame

    def __post_init__(self) -> None:
        self.witness = Witness(self._lease)

    def learn(self, notes: Iterable[str]) -> None:
        for note in notes:
            if note.startswith((f"{_LAPSE} ", f"{_SETTLED} ")) and note not in self._known:
                self._known.add(note)
                what, _, lease, key = note.split(" ", 3)
                if what == _SETTLED:
                    del self._counts[key]
                elif float(lease) >= self._lease:
                    self._counts[key] += 1

    def lapsed(self) -> None:
        scene = self.witness.take()
        if scene.jobs:
            is_alone = len({job.entry.key for job in scene.jobs}) == 1 and not scene.was_fetching
            is_alone = is_alone and not self.stopwatch.was_blocked_by_another_crawl()
            self._scene = scene
            self._alone = scene.jobs[0] if is_alone and self.is_suspect(scene.jobs[0]) else None
        for job, seconds in self.stopwatch.take().items():
            self._suspects.add(job.entry.key)
            if seconds >= _ENOUGH_ALONE * self._lease:
                log.warning("%s blocked the event loop for %.1f s; see --lease", job.entry.url, seconds)
                self._note(_LAPSE, job.entry.key)
                self._alone = None

    def judge(self, batch: Batch, *, was_away: bool) -> None:
        """The first answer after a lapse shows whether Redis was to blame. `batch` is what it answers."""
        scene, self._scene = self._scene, None
        if scene is None or was_away:
            return
        if scene.was_stalled or sum(len(item) for finish in batch.finishes for item in finish.items) > LIMIT:
            # Even beside a long step, which may only have waited for another page's thread.
            self._suspects.update(job.entry.key for job in scene.jobs)
            if (job := self._alone) is not None:
                log.warning("the lease lapsed while only %s was under way; see --lease", job.entry.url)
                self._note(_LAPSE, job.entry.key)

    def is_suspect(self, job: Job) -> bool:
        return job.entry.key in self._suspects or job.entry.key in self._counts

    async def handle(self, job: Job, reservation: Reservation | None) -> None:
        with self.stopwatch.timing(job):
            if not self.is_suspect(job):
                with self.witness.watching(job):
                    return await self._handle(job, reservation)
            if self._turn.locked() or self.witness.is_busy():  # they may need this place at the gate
                self._gate.release(reservation)
                reservation = None
            try:
                async with self._turn:
                    with trio.move_on_after(_LONGEST_WAIT):
                        while self.witness.is_busy():
                            await self._committer.next_commit()
                    await self._committer.flush()  # the last one's work is safe, and the lease is fresh
                    with self.witness.watching(job):
                        if self._counts[job.entry.key] < MOST_LAPSES:
                            await self._handle(job, reservation)
                        elif self._jobs.holds(job):
                            self._gate.release(reservation)
                            await self._fail(job)
                    await self._committer.flush()  # its commit is a part of its turn
            finally:
                self._gate.release(reservation)

    async def _fail(self, job: Job) -> None:
        key = job.entry.key
        error = FetchError(
            "lease",
            f"it blocked the event loop or its commit for longer than the worker's lease of "
            f"{self._lease:g} s, {MOST_LAPSES} times; move slow work in a callback to page.analyze, "
            "or raise --lease",
        )
        log.error("%s failed: %s", job.entry.url, error.message)
        if self._counts[key] < 2 * MOST_LAPSES:
            await self._handler_for(job).end(job, self._entries.request(job.entry), Answer(error))
        else:  # the spider's `failed` blocks too
            self._jobs.finish(job, job.ending(page_state(None, error.kind) if job.is_page else UNREAD), [])

        def settle(grant: Grant) -> None:
            if grant.share is not None and not grant.share.lapsed:  # `retry_failed` may give it a new start
                self._note(_SETTLED, key)

        self._committer.after_commit(settle)

    def _note(self, what: str, key: str) -> None:
        self._sites.note(note := f"{what} {self._wall_clock():.6f} {self._lease} {key}")
        self.learn([note])
