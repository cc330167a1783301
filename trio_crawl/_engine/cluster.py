"""This process's part in a crawl that several share. The docs call each of them a worker on Redis.

It sits on the committer's seam, in front of `Jobs`. When its lease lapses, all that it has not committed is
void, and it joins again under a new epoch (S8).
"""

from __future__ import annotations

import math

import trio

from .._fetch.gate import Gate
from .._fetch.hosts import Hosts
from .._fetch.leases import HostLeases
from .._fetch.servers import Servers
from .._frontier.protocol import Batch, Grant, SharedFrontier
from .._frontier.sharing import Claim, Share
from .._frontier.states import STATUS, by_detail
from .._part import part
from .._tasks import log
from .admit.sites import Sites
from .commit.committer import Committer
from .lapses import Lapses
from .schedule.dispatcher import Dispatcher
from .schedule.jobs import Jobs

_LONGEST_HEARTBEAT = 0.5


@part
class ClusterMember:
    """Owns the membership: the heartbeat, which hosts to ask for or hand on, and what a lapse undoes.

    `Jobs` hears of a grant only if it belongs to the lease that this process holds now.
    """

    _frontier: SharedFrontier
    _hosts: Hosts
    _leases: HostLeases
    _servers: Servers
    _gate: Gate
    _sites: Sites
    _committer: Committer
    _jobs: Jobs
    _dispatcher: Dispatcher
    _lapses: Lapses
    _lease: float
    _has_company: bool = False
    _rejoin: bool = False
    _retired: bool = False
    _claimed: float = 0.0

    def __post_init__(self) -> None:
        self._leases.share()
        self._dispatcher.isolate(self._lapses.is_suspect)
        self._lapses.learn(self._frontier.recovered.notes)
        self._dispatcher.note_peers(have_work=True)

    async def run(self) -> None:
        trio.lowlevel.add_instrument(self._lapses.stopwatch)
        try:
            await self._beat()
        finally:
            trio.lowlevel.remove_instrument(self._lapses.stopwatch)

    async def _beat(self) -> None:
        heartbeat = min(self._lease / 20, _LONGEST_HEARTBEAT)
        while not self._retired:
            await self._lapses.witness.sleep_until(min(trio.current_time() + heartbeat, self._leases.end))
            if trio.current_time() >= self._leases.end:
                self._lapse(rejoin=True)
            if self._has_company:
                self._shed_idle_hosts()
            self._committer.wake()

    def retire(self) -> None:
        """Give everything back with the next commit, so that the others need not wait for the lease."""
        self._retired = True
        self._leases.renew(math.inf)

    async def survey(self) -> None:
        """Learn of the others' hosts, as the report of a shared crawl covers all of it."""
        self._hosts.catch_up(await self._frontier.hosts())

    # As the `CommitListener`

    def claim(self) -> Claim:
        claim = Claim(rejoin=self._rejoin)
        self._rejoin, self._claimed = False, trio.current_time()
        self._lapses.witness.claimed(is_partial=self._committer.is_partial)
        if self._committer.is_partial:  # what is still to come rests on the hosts that we hold
            return claim
        claim.retire, claim.activity = self._retired, self._dispatcher.activity()
        claim.needs = [name for name in self._gate.waited_for() if name not in self._leases.owned]
        if self._leases.leaving:
            # Pages in hand are counted first, unless they may wait for a member that waits for us.
            busy = () if claim.needs else self._jobs.hosts_in_hand(running=True)
            claim.releases = self._leases.let_go(busy, trio.current_time())
        return claim

    def granted(self, batch: Batch, grant: Grant) -> None:
        share, now = grant.share, trio.current_time()
        assert share is not None
        assert batch.claim is not None
        if self._sites.learn(share.notes, rescope=True):  # we may have set its URLs aside meanwhile
            self._committer.wake()
        self._lapses.learn(share.notes)
        if not self._hosts.had_answers and by_detail(STATUS, grant.states):
            self._hosts.note_answer_to_another()
        if share.lapsed and not batch.claim.rejoin and not self._rejoin:
            self._lapse(rejoin=False)
        if not self._retired and now >= min(share.until, self._leases.end):
            self._lapse(rejoin=True)
        self._lapses.judge(batch, was_away=share.was_away)
        if self._rejoin:  # the grant belongs to an epoch that we have given up
            return
        self._lapses.stopwatch.renewed(self._claimed)
        self._lapses.witness.renewed()
        if not self._retired:
            self._take_part(share, now)
        for name, pages, errors in share.retried:  # after the takeovers, whose states still count them
            self._hosts.take_off(self._hosts[name], pages, errors)
        self._jobs.granted(batch, grant)

    def _take_part(self, share: Share, now: float) -> None:
        leases = self._leases
        leases.renew(share.until)
        self._servers.divide_among(share.members)
        for name, state, may_be_recent in share.acquired:
            self._gate.changed(leases.take_over(name, state, may_be_recent, now))
        for name in share.asked:
            self._hand_on(name)
        self._has_company = share.members > 1
        self._dispatcher.note_peers(have_work=not share.all_parked)
        if share.surplus > len(leases.leaving):
            self._shed_idle_hosts()
            staying = [name for name in reversed(leases.owned) if name not in leases.leaving]
            for name in staying[: max(0, share.surplus - len(leases.leaving))]:
                self._hand_on(name)

    def _shed_idle_hosts(self) -> None:
        """They would count as load, and keep this member from its share of the real work."""
        now, in_hand = trio.current_time(), self._jobs.hosts_in_hand()
        for name in self._leases.owned:
            host = self._hosts[name]
            if not (
                name in in_hand or host.waiting or host.open or host.due > now or self._jobs.has_more(name)
            ):
                self._hand_on(name)

    def _hand_on(self, name: str) -> None:
        if (host := self._leases.begin_leaving(name)) is not None:
            self._gate.changed(host)
            self._committer.wake()

    def _lapse(self, *, rejoin: bool) -> None:
        if self._leases.owned:
            log.warning("this worker's lease lapsed; its uncommitted pages go back to the queue")
        self._rejoin = rejoin
        self._lapses.lapsed()
        self._leases.lapse()
        self._dispatcher.abandon_jobs()
        self._jobs.void()
        self._committer.void()
