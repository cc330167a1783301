"""A spider's login that lapses: notice it, run `setup` again, and begin the pages that it cost afresh."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import field

import trio

from ..._api.spider import Spider
from ..._attempt import Attempt
from ..._fetch.gate import Gate
from ..._fetch.host import Host, Probe, Reservation
from ..._fetch.hosts import Hosts
from ..._model import CrawlError, Request, is_repeatable
from ..._page import Page
from ..._part import part
from ..._tasks import Wakeup, log
from ..._web import urls
from ..admit.entries import Entries
from ..commit.committer import Committer
from ..schedule.job import Job
from ..schedule.jobs import Jobs
from .renewals import Renewals
from .setups import SetupClient, Trouble

_SUSPICIOUS = 3  # pages that redirect to one address, which is not followed
_MOST_ADDRESSES = 1000


@part
class _Lapse:
    """From the first page that says so, until the crawl may go on."""

    finder: Job  # its worker runs `setup`
    hosts: list[Host] = field(default_factory=list)  # of the pages that said so, and of their first URLs
    repeated: str | None = None  # the URL of a page that had already been begun afresh
    is_over: trio.Event = field(default_factory=trio.Event)


@part
class Logins:
    """Owns what is known of the login. It stands in front of the worker, for a spider with `is_logged_out`.

    No job's exchange is open while `setup` runs, as a late answer could undo the new cookies. S1: a page
    is begun afresh only for a lapse, and logins end unless they bring such pages back.
    """

    _spider: Spider
    _renewals: Renewals
    _clients: tuple[SetupClient, ...]
    _gate: Gate
    _hosts: Hosts
    _jobs: Jobs
    _entries: Entries
    _committer: Committer
    _is_shared: bool
    _lapse: _Lapse | None = None
    _fetching: set[Job] = field(default_factory=set)
    _fewer_fetching: Wakeup = field(default_factory=Wakeup)
    _redirected: set[str] = field(default_factory=set)  # the keys of pages that were, under this login
    _begun_afresh: set[str] = field(default_factory=set)
    _has_worked: bool = True  # whether a page has since the last renewal
    _futile: int = 0  # renewals since a page that was begun afresh last came back
    _probes: dict[Host, Probe] = field(default_factory=dict)  # as they were before the lapse
    _unfollowed: Counter[str] = field(default_factory=Counter)  # redirects, by their target without its query

    async def handle(
        self,
        work: Callable[[Job, Reservation | None], Awaitable[None]],
        job: Job,
        reservation: Reservation | None,
    ) -> None:
        if self._lapse is not None:
            self._gate.release(reservation)  # `setup` needs the place
            await self._lapse.is_over.wait()
            if self._jobs.holds(job) and job.attempt is None:
                self._jobs.give_back(job)  # behind the pages that are begun afresh
            elif self._jobs.holds(job):
                self._jobs.put_back(job)
        elif self._jobs.holds(job) and self._is_outdated(job, first := self._entries.request(job.entry)):
            self._gate.release(reservation)
            self._begin_afresh(job, first)
        else:
            self._fetching.add(job)
            if job.host.probe is not None:  # the login page may be about to take its place
                self._probes[job.host] = job.host.probe
            try:
                attempt = job.attempt
                await work(job, reservation)
                if job.attempt is not attempt and self._jobs.holds(job):
                    self._note_retry(job)
                if (lapse := self._found_by(job)) is not None:
                    await self._renew(lapse)
                    self._restore_probes(lapse)
                    for host in lapse.hosts:  # or new pages could use up the login before the lost ones
                        self._jobs.scheduler.make_way(host.name, math.inf)
            finally:
                self._has_its_answer(job)
                if (lapse := self._found_by(job)) is not None:
                    self._lapse = None
                    lapse.is_over.set()

    # What the worker and the page handler ask

    def note_redirect(self, job: Job) -> None:
        self._redirected.add(job.entry.key)

    def takes_back(self, job: Job, first: Request, end: Page | Attempt) -> bool:
        """Whether the job met a lapse, and has gone back to the queue. It raises what `is_logged_out` does.

        Its `end` is a page, or a redirect that is not followed.
        """
        if not self._shows_a_lapse(end):
            if isinstance(end, Attempt):
                self._note_unfollowed(end.url.partition("?")[0])
            return False
        self._has_its_answer(job)
        lapse = self._lapse = self._lapse or _Lapse(job)
        lapse.hosts += job.host, self._hosts[urls.split(first.url)[1]]
        if job.entry.key in self._begun_afresh:
            lapse.repeated = first.url
        self._begin_afresh(job, first)
        return True

    def note_end(self, job: Job, page: Page | None) -> None:
        self._has_its_answer(job)
        self._redirected.discard(job.entry.key)
        self._has_worked |= page is not None and page.status < 400 and not page.from_cache
        if job.entry.key in self._begun_afresh:
            self._begun_afresh.remove(job.entry.key)
            self._futile, self._has_worked = 0, True
            self._renewals.note_success()

    # Its own steps

    def _found_by(self, job: Job) -> _Lapse | None:
        return self._lapse if self._lapse is not None and self._lapse.finder is job else None

    def _has_its_answer(self, job: Job) -> None:
        self._fetching.discard(job)
        self._fewer_fetching.wake()

    def _note_retry(self, job: Job) -> None:
        """A session may end while the pages that it was for wait for their server."""
        if job.entry.key in self._begun_afresh and job.host.is_failing:
            self._renewals.trouble = self._renewals.trouble or Trouble.at(job.url, "failed after the login")

    def _is_outdated(self, job: Job, first: Request) -> bool:
        """Whether an earlier login was redirected here. A login page sends those who are in elsewhere."""
        attempt = job.attempt
        if (
            attempt is None
            or not attempt.chain
            or not job.may_show_a_lapse
            or job.entry.key in self._redirected
        ):
            return False
        if self._is_shared and attempt.afresh and urls.split(job.entry.url)[1] != job.host.name:
            return False  # another member may have begun it, and would again and again
        return is_repeatable(first) or self._leads_to_login(attempt)

    def _leads_to_login(self, hop: Attempt) -> bool:
        """By its URL alone. A test that needs the body raises, or says the same of where it came from."""
        try:
            before, after = (self._spider.is_logged_out(Page(url, b"")) for url in (hop.chain[0], hop.url))
        except Exception:
            return False
        return after and not before

    def _shows_a_lapse(self, end: Page | Attempt) -> bool:
        if isinstance(end, Page):
            return self._spider.is_logged_out(end)
        with suppress(Exception):  # what `setup` saw there stands in for the page that is not fetched
            if any(each.is_where_it_logs_in(end.url, self._spider.is_logged_out) for each in self._clients):
                return True
        return self._leads_to_login(end)

    def _note_unfollowed(self, address: str) -> None:
        if address not in self._unfollowed and len(self._unfollowed) >= _MOST_ADDRESSES:
            self._unfollowed = Counter(dict(self._unfollowed.most_common(_MOST_ADDRESSES // 2)))
        self._unfollowed[address] += 1
        if self._unfollowed[address] == _SUSPICIOUS:
            log.warning(
                "pages keep being redirected to %s, which is not followed, so is_logged_out sees no body. "
                "If that is the login page, they are being lost: have is_logged_out test page.url",
                address,
            )

    def _restore_probes(self, lapse: _Lapse) -> None:
        """With none, broken pages would pass for an outage, and be waited for until the next lapse."""
        for host in lapse.hosts:
            probe = self._probes.get(host)
            if probe is not None and self._entries.skip_state(probe.url, Request(probe.url)) is None:
                self._hosts.set_probe(host, probe, may_store=False)  # its URL may be middleware's secret

    def _begin_afresh(self, job: Job, first: Request) -> None:
        self._redirected.discard(job.entry.key)
        self._begun_afresh.add(job.entry.key)
        self._jobs.restart(job, Attempt.of(first)._replace(afresh=True))

    async def _renew(self, lapse: _Lapse) -> None:
        while self._fetching:
            await self._fewer_fetching.wait()
        for host in lapse.hosts:  # a probe would be refused too, and a POST waits for one that works
            self._hosts.set_probe(host, None)
        await self._committer.flush()
        # If other pages have worked, they may have used up a short session, so it has one more chance.
        was_futile = lapse.repeated is not None and self._futile > self._has_worked
        if was_futile and self._renewals.trouble is None:
            raise CrawlError(
                f"the login has lapsed, and running setup again did not help: is_logged_out is still true "
                f"for {lapse.repeated}. Check the credentials, or exclude that URL if it logs in or out"
            )
        if not (self._has_worked or was_futile):  # the last login has yet to be tried with its pages
            return
        await self._renewals.log_in(wait_first=was_futile)
        self._futile, self._has_worked = self._futile + (not was_futile), False
        self._redirected.clear()
