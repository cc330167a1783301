"""What the live display says of the future: how much is left, and which hosts are being waited for."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._api.report import Report
from .._fetch.host import Host
from .._policy import Budget
from .._printable import counted, printable

_WINDOW = 30.0  # the seconds over which the pace is measured
_ENOUGH_PAGES = 10  # for a measured pace to be better than that of the delays
_SETTLED = 5.0  # seconds without a new URL, after which the queue is taken for all that there is
_SLOW = 2.0  # seconds without an answer
_MOST_HOSTS = 3
_HOSTS_A_SECOND = 2000  # so that looking at very many takes little of the crawl's time


class Estimate(NamedTuple):
    """It sorts by the time that is left."""

    seconds: float
    done: float  # from 0 to 1
    qualifier: str = "about"

    def __str__(self) -> str:
        return f"{self.done:.0%}, {self.qualifier} {_roughly(self.seconds)} left"


class Forecast(NamedTuple):
    """The display's lines below its first. Either may be missing."""

    estimate: Estimate | None = None
    waiting: str = ""


class Outlook:
    """Owns the recent reports, by which it knows the pace."""

    def __init__(self, budget: Budget, busy_hosts: Callable[[], Sequence[Host]]) -> None:
        self._budget = budget
        self._busy_hosts = busy_hosts
        self._recent: deque[Report] = deque()
        self._grew = 0.0  # when a URL was last queued
        self._due = -float("inf")
        self._forecast = Forecast()

    def __call__(self, report: Report, now: float) -> Forecast:
        if now >= self._due:
            self._remember(report)
            hosts = self._busy_hosts()
            self._forecast = Forecast(self._estimate(report, hosts, now), _waiting(hosts, now))
            self._due = now + len(hosts) / _HOSTS_A_SECOND
        return self._forecast

    def _remember(self, report: Report) -> None:
        recent = self._recent
        if not recent or report.pages + report.pending > recent[-1].pages + recent[-1].pending:
            self._grew = report.seconds
        recent.append(report)
        while report.seconds - recent[0].seconds > _WINDOW:
            recent.popleft()

    def _estimate(self, report: Report, hosts: Sequence[Host], now: float) -> Estimate | None:
        """The crawl ends with whichever comes first."""
        budget, estimates = self._budget, list[Estimate]()
        if budget.seconds:
            left = max(0.0, budget.seconds - report.seconds)
            estimates.append(Estimate(left, 1 - left / budget.seconds, "at most"))
        pace = self._pace(report, hosts)
        if pace is None:
            return min(estimates, default=None)
        # While every host is paused, nothing moves.
        held_up = max(0.0, min((host.due - host.delay - now for host in hosts), default=0.0))
        if budget.pages:
            left = max(0, budget.pages - report.pages)
            estimates.append(Estimate(held_up + left / pace, 1 - left / budget.pages))
        if budget.items and report.items:
            left = max(0, budget.items - report.items)
            pages_left = left * report.pages / report.items
            estimates.append(Estimate(held_up + pages_left / pace, 1 - left / budget.items))
        # A queue that still grows says less than a budget does.
        is_growing = report.seconds - self._grew < _SETTLED
        pending = report.pending
        if budget.pages_per_host:  # the rest will be skipped, which takes no time
            pending = min(pending, sum(max(0, budget.pages_per_host - host.state.pages) for host in hosts))
        if pending and _all_keep_delays(hosts) and not (estimates and is_growing):
            done = report.pages / (report.pages + pending)
            qualifier = "at least" if is_growing else "about"
            # The queue is not empty before its last host has had a turn. A parked one is not waited for.
            longest = max((host.due - now for host in hosts if host.parked_until <= now), default=0.0)
            estimates.append(Estimate(max(longest, held_up + pending / pace), done, qualifier))
        return min(estimates, default=None)

    def _pace(self, report: Report, hosts: Sequence[Host]) -> float | None:
        """Pages a second."""
        pages, seconds = report.pages - self._recent[0].pages, report.seconds - self._recent[0].seconds
        if pages < _ENOUGH_PAGES and _all_keep_delays(hosts):
            return sum(1 / (host.delay + host.policy.jitter / 2) for host in hosts)
        return pages / seconds if pages > 0 and seconds >= 1 else None


def _all_keep_delays(hosts: Sequence[Host]) -> bool:
    return bool(hosts) and all(host.keeps_gaps for host in hosts)


def _waiting(hosts: Sequence[Host], now: float) -> str:
    """The longest waits come first."""
    waits = [wait for host in hosts if (wait := _wait(host, now)) is not None]
    named = [
        f"{name} ({why} {_roughly(seconds)})" for seconds, name, why in heapq.nlargest(_MOST_HOSTS, waits)
    ]
    more = f" and {counted(len(waits) - len(named), 'more host')}" if len(waits) > len(named) else ""
    return printable(f"waiting for {', '.join(named)}{more}") if waits else ""


def _wait(host: Host, now: float) -> tuple[float, str, str] | None:
    if host.unmarked and (silence := now - host.unmarked[0].began) >= _SLOW:
        return silence, host.name, "no answer for"
    if (due := host.due) <= now:
        return None
    causes = {host.rests_until: "resting", host.paused_until: "asked to wait", host.parked_until: "parked"}
    return due - now, host.name, causes.get(due, "delay") + ","


def _roughly(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(1, seconds):.0f} s"
