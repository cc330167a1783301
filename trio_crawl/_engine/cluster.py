"""One worker's part in a crawl that several share.

A worker leases whole hosts, so pacing stays local and exact. It sends only to hosts that it holds, and only
until its lease, timed from when it asked to renew, is about to end. When a lease lapses, all that the worker
has not committed is void, and it joins again under a new epoch.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import trio

from .._fetch.hosts import Host
from .._fetch.session import Session
from .._frontier.protocol import Batch, Claim, Grant, Share
from .._tasks import log
from .commit.committer import Committer
from .schedule.dispatcher import Dispatcher
from .schedule.jobs import Jobs

_LONGEST_HEARTBEAT = 0.5


class ClusterMember:
    def __init__(
        self,
        session: Session,
        committer: Committer,
        jobs: Jobs,
        dispatcher: Dispatcher,
        lease: float,
        wall_clock: Callable[[], float],
    ) -> None:
        self._hosts = session.hosts
        self._gate = session.gate
        self._committer = committer
        self._jobs = jobs
        self._dispatcher = dispatcher
        self._heartbeat = min(lease / 20, _LONGEST_HEARTBEAT)
        self._wall_clock = wall_clock
        self._owned: dict[str, float] = {}  # with the mark that each host had when it came
        self._leaving: dict[str, Host] = {}
        self._has_company = False
        self._rejoin = False
        self._retired = False
        self._hosts.share()
        committer.on_seal, committer.on_grant = self._claim, self._receive
        dispatcher.all_are_parked = False

    async def run(self) -> None:
        while not self._retired:
            await trio.sleep_until(min(trio.current_time() + self._heartbeat, self._hosts.lease_end))
            if trio.current_time() >= self._hosts.lease_end:
                self._lapse(rejoin=True)
            if self._has_company:
                self._shed_idle_hosts()
            self._committer.wake()

    def retire(self) -> None:
        """Give everything back with the next commit, so that the others need not wait for the lease."""
        self._retired = True
        self._hosts.lease_end = math.inf

    def _claim(self, batch: Batch) -> None:
        claim = batch.claim = Claim(
            rejoin=self._rejoin, retire=self._retired, activity=self._dispatcher.activity()
        )
        self._rejoin = False
        claim.needs = [name for name in self._gate.waited_for() if name not in self._owned]
        running = self._jobs.running_hosts() if self._leaving else set()
        for name, host in list(self._leaving.items()):
            # A caller that waits for the host has its turn before the host moves on.
            if host.reserved or (host.waiting and host.mark == self._owned[name]):
                continue
            # Pages in hand are counted first, unless they may wait for a worker that waits for us.
            if name in running and not claim.needs:
                continue
            host.held = False
            if not host.limiter.borrowed_tokens:
                claim.releases[name] = host.due <= trio.current_time()
                self._hosts.touch(host)
                del self._leaving[name], self._owned[name]

    def _receive(self, batch: Batch, grant: Grant) -> None:
        share, now = grant.share, trio.current_time()
        assert share is not None
        assert batch.claim is not None
        self._jobs.learn(share.notes)
        if share.lapsed and not batch.claim.rejoin and not self._rejoin:
            self._lapse(rejoin=False)
        if not self._retired and (now >= min(share.until, self._hosts.lease_end)):
            self._lapse(rejoin=True)
        if self._rejoin:  # the grant belongs to an epoch that we have given up
            return
        if not self._retired:
            self._hosts.lease_end = share.until
            self._take_part(share, now)
        self._jobs.receive(batch, grant)

    def _take_part(self, share: Share, now: float) -> None:
        for name, state, may_be_recent in share.acquired:
            host = self._hosts.take_over(
                name, state, now if may_be_recent else -math.inf, state.paused_until - self._wall_clock(), now
            )
            self._owned[name] = host.mark
            self._gate.changed(host)
        for name in share.asked:
            self._leave(name)
        self._has_company = share.workers > 1
        self._dispatcher.all_are_parked = share.all_parked
        if share.surplus > len(self._leaving):
            self._shed_idle_hosts()
            staying = [name for name in reversed(self._owned) if name not in self._leaving]
            for name in staying[: max(0, share.surplus - len(self._leaving))]:
                self._leave(name)

    def _shed_idle_hosts(self) -> None:
        """They would count as load, and keep this worker from its share of the real work."""
        now, in_hand = trio.current_time(), self._jobs.hosts_in_hand()
        for name in self._owned:
            host = self._hosts[name]
            is_in_use = name in in_hand or host.waiting or host.limiter.borrowed_tokens or host.due > now
            if not is_in_use and not self._jobs.scheduler.has_more(name):
                self._leave(name)

    def _leave(self, name: str) -> None:
        if name in self._owned and name not in self._leaving:
            host = self._leaving[name] = self._hosts[name]
            host.leaving = True
            self._gate.changed(host)
            self._committer.wake()

    def _lapse(self, *, rejoin: bool) -> None:
        if self._owned:
            log.warning("this worker's lease lapsed; its uncommitted pages go back to the queue")
        for name in self._owned:
            self._hosts[name].held = False
        self._owned.clear()
        self._leaving.clear()
        self._hosts.lease_end = math.inf
        self._rejoin = rejoin
        self._gate.cancel_exchanges()
        self._dispatcher.abandon_jobs()
        self._jobs.void()
        self._committer.void()
