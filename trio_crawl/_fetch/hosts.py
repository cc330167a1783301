"""Every host's pace and totals: what its exchanges do to them, and how they pass between runs. No I/O."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import field
from random import Random

from .._attempt import backoff
from .._model import HostState, is_parked, is_slowed, slowed_because
from .._part import part
from .._policy import Politeness, Retry
from .._web import urls
from .._web.headers import REDIRECTS, retry_after
from .._web.quotas import quota_wait
from . import health, pace, problems
from .exchange import Exchange
from .health import HEALTHY, Ending, Health, Seen, Sign
from .host import Host, Probe, Reservation

_PAUSING_STATUSES = (429, 503)


@part
class Hosts:
    """Every host that a run has met, and during the run the only writer of their pace and `HostState`.

    No host is forgotten, as its deadline would go with it. A changed state goes out with the next commit.
    """

    _politeness: Politeness
    _retry: Retry
    _random: Random
    _wall_clock: Callable[[], float]
    _is_inside: Callable[[str], bool]
    keeps_work: bool = True  # as a crawl does. A client has none pending, so P13 parks nothing for it.
    reserved: int = 0  # on all hosts together
    reserved_for_failing: int = 0
    had_answers: bool = False  # in an earlier run, or in another process
    must_save: bool = False  # P12: an unsaved pause, failure or Crawl-delay, which a crash must not lose
    _hosts: dict[str, Host] = field(default_factory=dict)
    _remembered: dict[str, HostState] = field(default_factory=dict)
    _unsaved: dict[str, HostState] = field(default_factory=dict)
    _first_mark: float = -math.inf
    _wall_offset: float = 0.0
    _is_shared: bool = False

    def __getitem__(self, name: str) -> Host:
        if (host := self._hosts.get(name)) is None:
            policy = self.policy(name)
            host = Host(name, policy, policy.delay, self._first_mark, held=not self._is_shared)
            self._hosts[name] = host
            if (state := self._remembered.pop(name, None)) is not None:
                self._restore(host, state)
        return host

    def policy(self, name: str) -> Politeness:
        usual = self._politeness
        if name in usual.hosts:
            return usual.hosts[name]
        return usual if usual.outside is None or self._is_inside(name) else usual.outside

    def came_inside(self, name: str) -> None:
        """The scope has taken a host in, so `Politeness.outside` no longer applies to it."""
        if (host := self._hosts.get(name)) is not None and host.policy is not self.policy(name):
            host.policy = self.policy(name)
            pace.set_delay(host)

    # The pace

    def reserve(self, host: Host) -> Reservation:
        host.reserved += 1
        self.reserved += 1
        self.reserved_for_failing += host.is_failing
        return Reservation(host)

    def release(self, reservation: Reservation | None) -> Host | None:
        """The host whose place is free again, or None if it was released before."""
        if reservation is None or (host := reservation.host) is None:
            return None
        reservation.host = None
        host.reserved -= 1
        self.reserved -= 1
        self.reserved_for_failing -= reservation.is_failing
        return host

    def begin(self, host: Host, exchange: Exchange) -> None:
        host.open += 1
        host.unmarked.append(exchange)
        if exchange.waited:
            self._edit(host).waited += exchange.waited

    def set_gap(self, host: Host, exchange: Exchange, now: float) -> None:
        """P1: the one place that decides when a host is next due.

        It is called as an exchange is answered and as it ends, and with `spacing="sent"` as it leaves.
        """
        if exchange in host.unmarked:
            host.unmarked.remove(exchange)
            host.mark = now
            if host.policy.jitter:
                host.jitter = self._random.uniform(0, host.policy.jitter)
            pace.park_for_crawl_delay(host)
        if exchange.has_ended:
            host.open -= 1
            self._heed_ending(host, exchange, now)
        elif exchange.status is not None:
            self._heed_headers(host, exchange, now)
            self._heed_speed(host, exchange, now)

    def _heed_headers(self, host: Host, exchange: Exchange, now: float) -> None:
        """P6, P7, P15: pause for as long as an answer asks."""
        status, wall = exchange.status, self._wall_clock()
        seconds = quota = quota_wait(exchange.headers, wall) or 0.0
        if status in _PAUSING_STATUSES:
            asked = retry_after(exchange.headers, wall) or backoff(self._retry, exchange.tries, self._random)
            seconds = max(quota, asked)
        elif status in REDIRECTS:
            seconds = max(quota, retry_after(exchange.headers, wall) or 0.0)
        if seconds:
            if quota > host.delay:
                self.note_slowed(host, problems.quota_spent(quota))
            self._edit(host).paused += pace.pause(host, now, seconds, is_quota=seconds == quota)
            self._save_deadline(host, now)

    def _heed_speed(self, host: Host, exchange: Exchange, now: float) -> None:
        """P14: give room to a host that is slow to answer."""
        took = round(now - exchange.sent, 6)
        is_straining = health.is_straining(host.speed, took, host.policy)
        if is_straining != host.state.is_straining:
            self._edit(host).is_straining, self.must_save = is_straining, True
        gap = health.gap_after_answer(took, host.delay, host.policy, self._retry)
        if gap > host.policy.delay:  # a Crawl-delay may be lifted before it is over
            self._rest(host, now, now + gap)
        if gap > host.delay or (is_straining and host.policy.per_host > 1):
            self.note_slowed(host, problems.slow(took))
        # robots.txt and error pages are quick however slow the pages are.
        if exchange.role != "robots" and (exchange.status or 0) < 400:
            host.speed = health.speed_after(host.speed, took, now)
            host.state.usual = host.speed.usual

    def _heed_ending(self, host: Host, exchange: Exchange, now: float) -> None:
        """P13, P17: ease off a host that keeps failing, and park it in the end."""
        sign = health.sign_of(exchange.status, exchange.error, host.has_answered)
        origin = urls.split(exchange.request.url)[0]
        if sign is Sign.ANSWER:
            host.seen = Seen(max(host.seen.well, exchange.began), *host.seen[1:])
            if origin not in host.state.answered:
                self._edit(host).answered, self.must_save = (*host.state.answered, origin), True
        if sign is None or (sign is Sign.ANSWER and host.health is HEALTHY):
            return
        is_telling = health.is_telling(exchange.role, host.probe is not None, host.has_answered_at(origin))
        ending = Ending(sign, exchange.began, exchange.role == "probe", is_telling)
        self._set_health(host, new := health.health_after(host.health, ending, now, host.policy, self._retry))
        if new is not HEALTHY:
            host.seen = host.seen._replace(failed=now)
        if new.is_eased:
            host.seen = host.seen._replace(eased=now, down=now if new.is_down else host.seen.down)
            self._rest(host, now, now + new.gap)
            self.note_slowed(host, problems.failing(new.failures, exchange))
        if health.is_blocked(new):
            pace.park_for_trouble(host, now, problems.blocked(exchange))
        elif self.keeps_work and health.has_failed_too_long(new, exchange.began, now, host.policy):
            pace.park_for_trouble(
                host, now, problems.failed_too_long(now - new.since, exchange, host.probe is not None)
            )
        elif new is HEALTHY and is_parked(host.state.problem):
            self.note_slowed(host, "it was parked for a while, and then answered again")

    def pay(self, host: Host, size: int, now: float) -> None:
        """P19: the next exchange waits until these bytes are paid for."""
        assert host.policy.bandwidth is not None
        host.paid_until = max(host.paid_until, now) + size / host.policy.bandwidth
        self._rest(host, now, host.paid_until)

    def set_probe(self, host: Host, probe: Probe | None, *, may_store: bool = True) -> None:
        """Its headers may be secret, so a state keeps none."""
        host.probe = probe
        if probe is None or (may_store and probe.is_a_page):
            host.spare_probe = probe and (host.spare_probe or probe)
        if may_store:
            self._edit(host).worked = (probe.url, probe.privileges.as_seed, probe.method) if probe else ()

    def _set_health(self, host: Host, new: Health) -> None:
        host.health, self.must_save = new, True
        stored = {name: value for name, value in new._asdict().items() if name != "since"}
        self._edit(host).health = None if new is HEALTHY else stored

    def _rest(self, host: Host, now: float, until: float) -> None:
        if until > host.rests_until:
            host.rests_until = until
            self._save_deadline(host, now)

    def _save_deadline(self, host: Host, now: float) -> None:
        state, self.must_save = self._edit(host), True
        state.is_resting = host.rests_until > host.paused_until
        state.paused_until = self._wall_clock() + (max(host.paused_until, host.rests_until) - now)

    def set_crawl_delay(self, host: Host, origin: str, seconds: float) -> None:
        state = self._edit(host)
        delays = {**state.crawl_delays, origin: seconds}
        state.crawl_delays = {origin: delay for origin, delay in delays.items() if delay}
        self.must_save |= bool(state.crawl_delay)
        pace.set_delay(host)

    # The totals

    def count_request(self, host: Host) -> None:
        self._edit(host).requests += 1

    def count_page(self, host: Host) -> None:
        self._edit(host).pages += 1

    def note_problem(self, host: Host, problem: str, *, is_error: bool = False) -> None:
        """The latest one is kept, but that a host is parked matters more than any."""
        state = self._edit(host)
        state.errors += is_error
        if host.parked_until <= host.mark:
            state.problem = problem

    def note_slowed(self, host: Host, why: str) -> None:
        """It does not hide why a page failed."""
        if (known := host.state.problem) is None or is_slowed(known) or is_parked(known):
            self.note_problem(host, slowed_because(why))

    def states(self) -> dict[str, HostState]:
        return self._remembered | {name: host.state for name, host in self._hosts.items()}

    # Other runs, and other processes

    def take_unsaved(self) -> dict[str, HostState]:
        """The states that have changed since the last call. Copy them before the next checkpoint."""
        unsaved, self._unsaved, self.must_save = self._unsaved, {}, False
        return unsaved

    def resume(self, states: dict[str, HostState], now: float) -> None:
        """P12: carry on from an earlier run. Its last exchange with any host may have been just now."""
        self._remembered = states
        self.had_answers = any(state.answered for state in states.values())
        self._first_mark = now
        self._wall_offset = self._wall_clock() - now

    def share(self) -> None:
        """From here on, a host's pace is known only once it has been taken over."""
        self._is_shared, self._first_mark = True, -math.inf

    def take_over(self, host: Host, state: HostState, may_be_recent: bool, now: float) -> None:
        """P12: carry on from another process, whose last exchange with the host may have been just now."""
        # If we know of a longer Crawl-delay, its last holder let too short a time pass.
        if may_be_recent or host.state.crawl_delay > state.crawl_delay:
            host.mark = now
        pace.replace_state(host, state)
        pace.recall(host, now)
        pace.recall_deadline(host, now, state.paused_until - self._wall_clock())

    def hand_over(self, host: Host) -> None:
        """Have the next commit carry a host's state, for the process that takes it over."""
        self._edit(host)

    def note_answer_to_another(self) -> None:
        """S10: once any process has had an answer, a dead proxy of ours fails no page."""
        self.had_answers = True

    def take_off(self, host: Host, pages: int, errors: int) -> None:
        """Another process has queued failed pages again. A host that we have parked stays so."""
        problem = host.state.problem
        host.state.take_off(pages, errors)
        if is_parked(problem):
            host.state.problem = problem

    def catch_up(self, states: dict[str, HostState]) -> None:
        """Take in what other processes know, for the report."""
        for name, state in states.items():
            if (host := self._hosts.get(name)) is None:
                self._remembered[name] = state
            elif not host.held:
                pace.replace_state(host, state)

    def _edit(self, host: Host) -> HostState:
        self._unsaved[host.name] = host.state
        return host.state

    def _restore(self, host: Host, state: HostState) -> None:
        host.state = state
        if is_parked(state.problem):  # it is said again if it still holds
            state.problem = None
        pace.recall(host, host.mark)
        if not self._is_shared:  # or else the pause comes with the takeover, by the frontier's clock
            pace.recall_deadline(host, host.mark, state.paused_until - self._wall_offset - host.mark)
