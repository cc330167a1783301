"""The jobs that this process holds, from their lease to their commit."""

from __future__ import annotations

from collections import Counter
from dataclasses import field
from typing import TYPE_CHECKING

import trio

from ..._api.options import CrawlOptions
from ..._attempt import Attempt, Unreachable
from ..._fetch.context import Answer
from ..._fetch.gate import Gate, Obstacle
from ..._fetch.health import Failed, points_to_host
from ..._fetch.host import Host
from ..._fetch.hosts import Hosts
from ..._fetch.session import Session
from ..._frontier.protocol import FOR_PARSE, LISTED, SECOND_VISIT, Batch, Entry, Finish, Grant, Lease, Move
from ..._frontier.states import HOST_BUDGET, UNTRIED, detail, is_error, is_page, page_state, spare_pages
from ..._page import Page
from ..._part import part
from ..._web import urls
from ..admit.budgets import SitemapBudget, cut_short
from ..admit.entries import Entries
from ..admit.guesses import is_guess
from ..admit.outsiders import Outsiders
from ..admit.sites import Sites
from ..commit.committer import Committer
from ..commit.cursors import Item
from .job import Doubt, Job
from .scheduler import Scheduler

if TYPE_CHECKING:
    from ..._api.announcer import Announcer

_PARKED = page_state(None, "parked")
_UNAVAILABLE = page_state(503, None)


@part
class Jobs:
    """Owns the held jobs, the redirect chains that meet at one URL, and each host's page budget.

    S2: a lease leaves here once, as a finish or as a move back to the queue. Until then its job is in the
    scheduler, with a worker, or behind another chain.
    """

    _session: Session
    _gate: Gate
    _hosts: Hosts
    _committer: Committer
    _entries: Entries
    _sites: Sites
    _options: CrawlOptions
    _window: int
    _announcer: Announcer | None
    _watches_login: bool = False
    outsiders: Outsiders | None = None
    errors: int = 0  # in this run
    _held: dict[str, Job] = field(default_factory=dict)
    _begun: Counter[str] = field(default_factory=Counter)
    # S1: chains that meet at one URL take turns, and the first shows whether it is a hop or a page.
    _at_hop: dict[str, list[Job]] = field(default_factory=dict)
    # By host, the jobs that pages which only a sitemap lists wait for; and the hosts where some do.
    _ahead_of_listed: dict[str, int] = field(default_factory=dict)
    _held_back: set[str] = field(default_factory=set)
    _just_paid: set[str] = field(default_factory=set)  # second visits, until the frontier knows it too
    _unavailable: set[str] = field(default_factory=set)  # the keys at which pages have ended with a 503
    _closed: bool = False

    def __post_init__(self) -> None:
        self.scheduler = Scheduler(self, self._options.concurrency, self._window)
        self._budget = self._options.budget
        self._sitemap_budget = SitemapBudget(self._budget)
        self.scheduler.note_spare_pages(None if self._options.budget.pages is None else 0)

    def holds(self, job: Job) -> bool:
        """A job can be taken away at any checkpoint, and must then be left alone."""
        return self._held.get(job.entry.key) is job

    def hosts_in_hand(self, *, running: bool = False) -> set[str]:
        return {job.host.name for job in self._held.values() if job.running or not running}

    def has_more(self, host: str) -> bool:
        return self.scheduler.has_more(host)

    def void(self) -> None:
        """S8: our leases have lapsed, and the frontier has taken every job back."""
        self._held.clear()
        self._begun.clear()
        self._just_paid.clear()
        self._at_hop.clear()
        self._ahead_of_listed.clear()
        self._held_back.clear()
        self._entries.forget_recent()
        self.scheduler.clear()

    def close(self) -> None:
        """Return every job, so that it is pending work for the next run."""
        self._closed = True
        self._committer.want_nothing()
        self.scheduler.clear()
        for job in list(self._held.values()):
            self.give_back(job)

    # As the scheduler's `JobSource`

    def ask(self, host: str, count: int) -> None:
        if not self._closed:
            self._committer.want(host, count, is_busy=host in self._ahead_of_listed)

    def needs_no_exchange(self, job: Job, now: float) -> bool:
        if job.taken or self._is_over_host_budget(job):
            return True
        return self._session.is_refused(job.origin, job.host, job.target, job.privileges, now)

    def note_idle(self, host: Host) -> None:
        self._session.note_idle(host)

    def obstacle_to(self, host: Host, now: float) -> Obstacle | None:
        return self._gate.obstacle_to(host, now)

    def give_back(self, job: Job) -> None:
        self._let_go(job)
        self._committer.move(Move(job.entry.key, job.host.name, job.attempt, release=True))

    # What the dispatcher and the workers report

    def hand_out(self, job: Job) -> None:
        job.running = True
        self.scheduler.began(job)

    def begin(self, job: Job) -> bool:
        """S3: count a new page against its host's budget, or say that there is none left."""
        if self._budget.pages_per_host is None or job.attempt is not None:
            return True
        if self._is_over_host_budget(job):
            return False
        if job.is_page and not self._is_free(job):
            job.begun = True
            self._begun[job.host.name] += 1
        return True

    def put_back(self, job: Job) -> None:
        job.running = False
        self.scheduler.add(job, trio.current_time())

    def retry(self, job: Job, attempt: Attempt, wait: float) -> None:
        """P8, L3: the scheduler holds the job through its backoff, so that no worker sleeps."""
        self._count_page(job)
        job.running = False
        job.attempt = attempt._replace(not_before=self._options.wall_clock() + wait)
        job.target = urls.split(attempt.url)[2]
        self._committer.move(Move(job.entry.key, job.host.name, job.attempt, release=False))
        now = trio.current_time()
        self.scheduler.add(job, now, now + wait)

    def doubt(self, job: Job, attempt: Attempt, answer: Answer, rendered: Page | None = None) -> None:
        """S10: an answer stands only if its host turns out to be well. If not, the job is tried again."""
        never_connected = isinstance(answer.result, Unreachable) and job.host.has_answered_at(job.origin)
        # By its host's time for the failure, as the clock has moved on since.
        failed = Failed(
            job.host.seen.failed, points_to_host(answer.result) and not job.was_spared, never_connected
        )
        job.doubt = Doubt(failed, answer, rendered)
        self.retry(job, attempt, 0)

    def hop(self, job: Job, attempt: Attempt, target: Entry) -> None:
        """P1: a redirect goes back through the frontier, to the queue of its target's host."""
        self._count_page(job)
        self._let_go(job)
        attempt = attempt._replace(key=target.key)
        self._committer.move(Move(job.entry.key, target.host, attempt, True, target, job.at))
        self._resume_listed(job.host)

    def restart(self, job: Job, attempt: Attempt) -> None:
        """S3: it goes back to its first URL as started work, which no budget counts again."""
        self._count_page(job)
        self._let_go(job)
        self._committer.move(Move(job.entry.key, urls.split(attempt.url)[1], attempt, release=True))
        self._resume_listed(job.host)

    def finish(self, job: Job, finish: Finish, items: list[Item]) -> None:
        if job.before_commit is not None:
            job.before_commit(finish)
        if is_page(finish.state):
            self._count_page(job)
            if finish.state == _UNAVAILABLE:
                self._unavailable.add(finish.at)
            if is_error(finish.state) and finish.state != _PARKED:  # a parked host spends no budget of errors
                self.errors += not _gives_way_to_a_get(finish)
        elif finish.state == HOST_BUDGET and is_guess(job.entry):
            finish.state = UNTRIED
        elif finish.state == HOST_BUDGET:
            for host in (job.host.name,) if job.is_page else (job.host.name, urls.split(job.seed)[1]):
                self._sites.note(cut_short(host, self._budget))
        if job.taken and job.entry.source.role >= FOR_PARSE:  # its `meta` reaches no callback
            finish.duplicates += 1
        self._let_go(job)
        self._committer.finish(finish, items)
        self._resume_listed(job.host)

    def is_unavailable(self, key: str) -> bool:
        return key in self._unavailable

    def make_way(self, entry: Entry) -> None:
        self.scheduler.make_way(entry.host, entry.source.priority)

    def _resume_listed(self, host: Host) -> None:
        """A job that is given back needs no such call, as it stocks its host."""
        if host.name in self._held_back and host.name not in self._ahead_of_listed:
            self._held_back.remove(host.name)
            self.scheduler.stock(host, True, trio.current_time())

    def _is_over_host_budget(self, job: Job) -> bool:
        limit = self._budget.pages_per_host
        if limit is None or job.attempt is not None:
            return False
        return job.host.state.pages + self._begun[job.host.name] >= limit and not self._is_free(job)

    def _is_free(self, job: Job) -> bool:
        """A listed page and its second visit, for a callback, are one page to their host's budget."""
        other = self._held.get(_other_visit(job) or "")
        return job.is_paid or (other is not None and other.begun)

    def _pay_for(self, key: str) -> None:
        if (other := self._held.get(key)) is not None:
            other.is_paid = other.is_page
        elif key.endswith(SECOND_VISIT):
            self._just_paid.add(key)
            self._committer.after_commit(lambda grant: self._just_paid.discard(key))

    def _count_page(self, job: Job) -> None:
        if job.attempt is None and job.is_page:
            self._end_beginning(job)
            if job.is_paid:
                return
            if (other := _other_visit(job)) is not None:
                self._pay_for(other)
            self._hosts.count_page(job.host)
            if job.host.state.pages == self._budget.pages_per_host:
                self.scheduler.judge_again(job.host, trio.current_time())

    def _end_beginning(self, job: Job) -> None:
        if job.begun:
            job.begun = False
            self._begun[job.host.name] -= 1

    def _let_go(self, job: Job) -> None:
        self._end_beginning(job)
        del self._held[job.entry.key]
        if not job.entry.source.may_be_overtaken and (left := self._ahead_of_listed.pop(job.host.name) - 1):
            self._ahead_of_listed[job.host.name] = left
        if (meeting := self._at_hop.get(at := job.at)) is not None and meeting[0] is job:
            # Until the commit, the frontier may still lease others on what it knew before.
            self._committer.after_commit(lambda grant: self._dismiss(at, meeting))

    def _dismiss(self, at: str, meeting: list[Job]) -> None:
        if self._at_hop.get(at) is meeting:
            del self._at_hop[at]
        for job in meeting[1:]:
            if self.holds(job):
                self.give_back(job)

    # As the `CommitListener`

    def claim(self) -> None:
        return None

    def granted(self, batch: Batch, grant: Grant) -> None:
        now, hosts, scheduler = trio.current_time(), self._hosts, self.scheduler
        if self._announcer is not None:
            for entry in grant.skipped:
                self._announcer.skipped(entry.url, entry.host, detail(entry.state), entry.source.referrer)
        if self.outsiders is not None:
            self.outsiders.note(grant.skipped)
        for key, depth in grant.lowered.items():
            for job in self._at_hop.get(key) or filter(None, [self._held.get(key)]):
                job.depth = min(job.depth, depth)
        spare = None if self._budget.pages is None else spare_pages(grant.states, self._budget.pages)
        scheduler.note_spare_pages(spare)
        for name, has_more in grant.stocked.items():
            scheduler.stock(hosts[name], has_more, now)
        for lease in grant.leases:
            self._admit(lease, now)
        served = {lease.entry.host for lease in grant.leases}
        for name in batch.wants:
            scheduler.answered(hosts[name], grant.stocked[name] and name not in served, now)
        for name in grant.held_back:
            self._held_back.add(name)
            self._resume_listed(hosts[name])
        if spare is not None and spare > 0:
            scheduler.budget_returned(now)

    def _admit(self, lease: Lease, now: float) -> None:
        entry, attempt = lease.entry, lease.entry.attempt
        origin, name, target = urls.split(entry.url if attempt is None else attempt.url)
        job = self._held[entry.key] = Job(entry, attempt, lease.depth, self._hosts[name], origin, target)
        job.is_paid = lease.is_paid or entry.key in self._just_paid
        if not entry.source.may_be_overtaken:
            self._ahead_of_listed[name] = self._ahead_of_listed.get(name, 0) + 1
        if lease.taken:  # but a request with a callback, or `refetch`, goes on to a page that has been seen
            request = self._entries.request(entry)
            job.taken = request.callback is None and not request.refetch
            if job.taken and self._watches_login and job.may_show_a_lapse:
                job.taken, job.only_looks = False, True
        if self._closed:
            return self.give_back(job)
        if attempt is None and job.is_link:
            skip = self._entries.skip_now(entry)
            if skip or (job.host.state.pages == self._budget.pages_per_host and not job.is_paid):
                return self.finish(job, job.ending(skip or HOST_BUDGET), [])
        elif attempt is not None and attempt.afresh and not attempt.chain and job.is_link:
            # Excluding it is the remedy for a page that is logged out every time.
            skip = self._entries.skip_state(entry.url, self._entries.request(entry))
            if skip is not None:
                return self.finish(job, job.ending(skip), [])
        if attempt is None:
            if not job.is_page and (end := self._sitemap_budget.refusal(entry, self._committer.states)):
                return self.finish(job, job.ending(end), [])
            return self.scheduler.add(job, now)
        if attempt.key is not None:
            self._at_hop.setdefault(attempt.key, []).append(job)
            if len(self._at_hop[attempt.key]) > 1:
                return None
        # Another machine's clock, or this one's before a jump, may have set the time.
        wait = min(attempt.not_before - self._options.wall_clock(), self._options.retry.max_backoff)
        return self.scheduler.add(job, now, now + wait)


def _gives_way_to_a_get(finish: Finish) -> bool:
    """Many servers get only HEAD wrong. The GET that a spider sends in its place is the one that counts."""
    return any(f"{link.key} HEAD" == finish.key for link in finish.links)


def _other_visit(job: Job) -> str | None:
    """The key under which the same page may be visited too."""
    key = job.entry.key
    if job.entry.source.role == LISTED:
        return key + SECOND_VISIT
    return key.removesuffix(SECOND_VISIT) if key.endswith(SECOND_VISIT) else None
