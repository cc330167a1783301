"""The jobs that this process holds, from their lease to their commit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import trio

from ..._api.events import Event, Skipped
from ..._api.options import CrawlOptions
from ..._attempt import Attempt
from ..._fetch.session import Session
from ..._frontier.protocol import (
    ERROR,
    HOST_BUDGET,
    SKIP,
    STATUS,
    Batch,
    Entry,
    Finish,
    Grant,
    Lease,
    Move,
    spare_pages,
)
from ..._model import Request
from ..._web import urls
from ..admit.entries import Entries
from ..admit.scope import ScopeFilter, host_of
from ..commit.committer import Committer
from ..commit.cursors import Item
from .job import Job
from .scheduler import Scheduler

_SITE, _SEED, _STREAMED = "site ", "seed ", "streamed "
_SITEMAPS = "sitemaps"


class Jobs:
    def __init__(
        self,
        session: Session,
        committer: Committer,
        entries: Entries,
        scope_filter: ScopeFilter,
        options: CrawlOptions,
        window: int,
        emit: Callable[[Event], None] | None,
    ) -> None:
        self.scheduler = Scheduler(self, self._ask, options.concurrency, window)
        self.errors = 0  # in this run
        self.knows_sitemaps = False  # whether any run has asked for them
        self._session = session
        self._committer = committer
        self._entries = entries
        self._scope_filter = scope_filter
        self._budget = options.budget
        self._wall_clock = options.wall_clock
        self._max_backoff = options.retry.max_backoff
        self._window = window
        self._emit = emit
        self._held: dict[str, Job] = {}
        self._begun: Counter[str] = Counter()
        self._seed_hosts: set[str] = set()
        self._streamed_origins: set[str] = set()
        # Chains that meet at one URL take turns: the first shows whether it is a hop or a page.
        self._at_hop: dict[str, list[Job]] = {}
        self._closed = False
        self.scheduler.may_prefetch = options.budget.pages is None
        session.hosts.is_inside = scope_filter.has_host
        committer.on_grant = self.receive
        self.learn(committer.frontier.recovered.notes)

    # The scope and the seeds outlive the run

    def join(self, site: str) -> None:
        if self._scope_filter.join(site):
            self._committer.batch.notes.append(_SITE + site)
            self._committer.batch.rescope.append(host_of(site))
            self._session.hosts.came_inside(host_of(site))

    def note_seed_host(self, host: str) -> None:
        if host not in self._seed_hosts:
            self._seed_hosts.add(host)
            self._committer.batch.notes.append(_SEED + host)

    def note_streamed_origin(self, origin: str) -> None:
        """The next run needs its credentials before `start()` has named it again."""
        if origin not in self._streamed_origins:
            self._streamed_origins.add(origin)
            self._committer.batch.notes.append(_STREAMED + origin)

    def note_sitemaps(self) -> None:
        if not self.knows_sitemaps:
            self.knows_sitemaps = True
            self._committer.batch.notes.append(_SITEMAPS)
            self._committer.wake()

    def learn(self, notes: list[str]) -> None:
        """Take in what an earlier run or another worker noted."""
        for fact in notes:
            if fact == _SITEMAPS:
                self.knows_sitemaps = True
            elif fact.startswith(_SEED):
                self._seed_hosts.add(host := fact.removeprefix(_SEED))
                self._session.trust.add_host(host)
            elif fact.startswith(_STREAMED):
                self._streamed_origins.add(origin := fact.removeprefix(_STREAMED))
                self._session.trust.add_seed(origin + "/")
            elif self._scope_filter.join(site := fact.removeprefix(_SITE)):
                self._session.hosts.came_inside(host_of(site))
                if self._session.hosts.is_shared:  # we may have set its URLs aside meanwhile
                    self._committer.batch.rescope.append(host_of(site))
                    self._committer.wake()

    # A crawl that is shared

    def holds(self, job: Job) -> bool:
        return self._held.get(job.entry.key) is job

    def hosts_in_hand(self) -> set[str]:
        return {job.host.name for job in self._held.values()}

    def running_hosts(self) -> set[str]:
        return {job.host.name for job in self._held.values() if job.running}

    def void(self) -> None:
        """Our leases have lapsed, and the frontier has taken every job back."""
        self._held.clear()
        self._begun.clear()
        self._at_hop.clear()
        self._entries.forget_recent()
        self.scheduler.clear()

    # What the scheduler asks

    def needs_no_exchange(self, job: Job, now: float) -> bool:
        if job.taken or self._is_over_host_budget(job):
            return True
        return self._session.is_refused(
            job.origin, job.host, job.target, job.entry.source.kind != "added", now
        )

    def give_back(self, job: Job) -> None:
        self._let_go(job)
        self._committer.batch.moves.append(Move(job.entry.key, job.host.name, job.attempt, release=True))
        self._committer.wake()

    def _ask(self, host: str, count: int) -> None:
        if not self._closed:
            self._committer.batch.wants[host] = count
            self._committer.wake()

    # What workers report

    def begin(self, job: Job) -> bool:
        """Count a new page against its host's budget, or say that there is none left."""
        if self._budget.pages_per_host is None or job.attempt is not None or not job.is_page:
            return True
        if self._is_over_host_budget(job):
            return False
        job.begun = True
        self._begun[job.host.name] += 1
        return True

    def put_back(self, job: Job) -> None:
        job.running = False
        self.scheduler.add(job, trio.current_time())

    def retry(self, job: Job, attempt: Attempt, wait: float) -> None:
        self._count_page(job)
        job.running = False
        job.attempt = replace(attempt, not_before=self._wall_clock() + wait)
        job.target = urls.split(attempt.url)[2]
        self._committer.batch.moves.append(Move(job.entry.key, job.host.name, job.attempt, release=False))
        self._committer.wake()
        now = trio.current_time()
        self.scheduler.add(job, now, now + wait)

    def hop(self, job: Job, attempt: Attempt, target: Entry) -> None:
        self._count_page(job)
        self._let_go(job)
        attempt = replace(attempt, key=target.key)
        self._committer.batch.moves.append(Move(job.entry.key, target.host, attempt, True, target, job.at))
        self._committer.wake()

    def finish(self, job: Job, finish: Finish, items: list[Item]) -> None:
        if finish.state.startswith((STATUS, ERROR)):
            self._count_page(job)
        self.errors += finish.state.startswith(ERROR)
        self._let_go(job)
        self._committer.finish(finish, items)

    def make_way(self, entry: Entry) -> None:
        self.scheduler.make_way(entry.host, entry.source.priority)

    def close(self) -> None:
        """Return every job, so that it is pending work for the next run."""
        self._closed = True
        self._committer.batch.wants.clear()
        self.scheduler.clear()
        for job in list(self._held.values()):
            self.give_back(job)

    def _is_over_host_budget(self, job: Job) -> bool:
        limit = self._budget.pages_per_host
        if limit is None or job.attempt is not None or not job.is_page:
            return False
        return job.host.state.pages + self._begun[job.host.name] >= limit

    def _count_page(self, job: Job) -> None:
        if job.attempt is None and job.is_page:
            self._end_beginning(job)
            state = self._session.hosts.touch(job.host)
            state.pages += 1
            if state.pages == self._budget.pages_per_host:
                self.scheduler.judge_again(job.host, trio.current_time())

    def _end_beginning(self, job: Job) -> None:
        if job.begun:
            job.begun = False
            self._begun[job.host.name] -= 1

    def _let_go(self, job: Job) -> None:
        self._end_beginning(job)
        del self._held[job.entry.key]
        if (meeting := self._at_hop.get(at := job.at)) is not None and meeting[0] is job:
            # Until the commit, the frontier may still lease others on what it knew before.
            self._committer.after_commit(lambda grant: self._dismiss(at, meeting))

    def _dismiss(self, at: str, meeting: list[Job]) -> None:
        if self._at_hop.get(at) is meeting:
            del self._at_hop[at]
        for job in meeting[1:]:
            if self.holds(job):
                self.give_back(job)

    # What the frontier grants

    def receive(self, batch: Batch, grant: Grant) -> None:
        now, hosts, scheduler = trio.current_time(), self._session.hosts, self.scheduler
        if self._emit is not None:
            for entry in grant.skipped:
                self._emit(Skipped(url=entry.url, host=entry.host, reason=entry.state.removeprefix(SKIP)))
        for key, depth in grant.lowered.items():
            for job in self._at_hop.get(key) or filter(None, [self._held.get(key)]):
                job.depth = min(job.depth, depth)
        spare = None if self._budget.pages is None else spare_pages(grant.states, self._budget.pages)
        # Near the end of a budget, a lease held ahead of need would keep a page from a host that is due.
        scheduler.may_prefetch = spare is None or spare > self._window
        for name, has_more in grant.stocked.items():
            scheduler.stock(hosts[name], has_more, now)
        for lease in grant.leases:
            self._admit(lease, now)
        served = {lease.entry.host for lease in grant.leases}
        for name in batch.wants:
            scheduler.answered(hosts[name], grant.stocked[name] and name not in served, now)
        if spare is not None and spare > 0:
            scheduler.budget_returned(now)

    def _admit(self, lease: Lease, now: float) -> None:
        entry, attempt = lease.entry, lease.entry.attempt
        origin, name, target = urls.split(entry.url if attempt is None else attempt.url)
        taken = lease.taken and not _follows_through(self._entries.request(entry))
        job = self._held[entry.key] = Job(
            entry, attempt, lease.depth, self._session.hosts[name], origin, target, taken
        )
        if self._closed:
            return self.give_back(job)
        if attempt is None and entry.source.kind == "link":
            # The scope may have changed since it was queued.
            state = self._scope_filter.judge(entry.url, entry.source.request and self._entries.request(entry))
            if state or job.host.state.pages == self._budget.pages_per_host:
                return self.finish(job, Finish(entry.key, state or HOST_BUDGET, entry.key, job.depth), [])
        if attempt is None:
            return self.scheduler.add(job, now)
        if attempt.key is not None:
            self._at_hop.setdefault(attempt.key, []).append(job)
            if len(self._at_hop[attempt.key]) > 1:
                return None
        # Another machine's clock, or this one's before a jump, may have set the time.
        return self.scheduler.add(
            job, now, now + min(attempt.not_before - self._wall_clock(), self._max_backoff)
        )


def _follows_through(request: Request) -> bool:
    """Whether its redirects go on to a page that has been seen."""
    return request.callback is not None or request.refetch
