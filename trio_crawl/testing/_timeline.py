"""A log, drawn as one self-contained HTML page."""

from __future__ import annotations

import json
import math
import os
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from string import Template
from typing import NamedTuple

from .._printable import counted, printable
from ._check import breaches
from ._judge.case import Breach, Case, asked_pause, grouped
from ._judge.listening import TEN_MINUTES, eased_gap, quota_pause, room_after
from ._judge.trouble import is_challenge
from ._log import Exchange

_KINDS = {"robots": "robots.txt", "page": "page", "hop": "redirect hop", "retry": "retry", "probe": "probe"}
# Never a cookie or a credential.
_HEADERS_SHOWN = (
    "Content-Type",
    "Location",
    "Retry-After",
    "RateLimit",
    "X-RateLimit-Remaining",
    "X-RateLimit-Reset",
    "cf-mitigated",
    "x-amzn-waf-action",
)
_LONGEST_LINE = 400
_MOST_BREACHES_LISTED = 5
_MOST_FOLDS = 12
_FOLD_WIDTH = 0.04  # of the time that is drawn to scale


class _Wait(NamedTuple):
    """A time for which the rules keep requests from a host."""

    kind: str  # a "pause" is one that the host asked for, and a "rest" one that it was given
    start: float
    seconds: float
    label: str
    why: str


class _Axis:
    """Seconds as a share of the width. A long lull is folded, so that it cannot squash all the rest."""

    def __init__(self, moments: Iterable[float]) -> None:
        self._times = times = sorted(set(moments)) or [0.0]
        self.seconds = times[-1] - times[0]
        if not self.seconds:
            times.append(times[0] + 1)
        gaps = [later - earlier for earlier, later in pairwise(times)]
        longest = sorted(gaps, reverse=True)
        # A lull is long if it outlasts all the shorter gaps together. A steady pace is no lull.
        candidates = range(min(_MOST_FOLDS, len(gaps) // 5))
        folds = max((n + 1 for n in candidates if longest[n] > sum(longest[n + 1 :])), default=0)
        self._folded = [gap > longest[folds] for gap in gaps]
        fold = sum(longest[folds:]) * _FOLD_WIDTH
        widths = [fold if is_folded else gap for gap, is_folded in zip(gaps, self._folded, strict=True)]
        total = sum(widths)
        self._places = [place / total for place in accumulate(widths, initial=0.0)]

    def place(self, time: float) -> float:
        n = min(bisect_right(self._times, time), len(self._times) - 1)
        share = min(1.0, (time - self._times[n - 1]) / (self._times[n] - self._times[n - 1]))
        return self._places[n - 1] + share * (self._places[n] - self._places[n - 1])

    def span(self, start: float, end: float) -> str:
        left = self.place(start)
        return f"left:{left:.5%};width:{self.place(end) - left:.5%}"

    def folds(self) -> list[tuple[float, float]]:
        return [gap for gap, is_folded in zip(pairwise(self._times), self._folded, strict=True) if is_folded]

    def stretches(self) -> list[tuple[float, float, float, float]]:
        """The parts that are to scale: when each starts and ends, and where."""
        edges = [self._times[0], *(time for fold in self.folds() for time in fold), self._times[-1]]
        return [(a, b, self.place(a), self.place(b)) for a, b in zip(edges[::2], edges[1::2], strict=True)]


def write_timeline(
    case: Case,
    path: str | os.PathLike[str],
    verdicts: Mapping[str, tuple[str, Sequence[Breach]]] | None = None,
    untested: Collection[str] = (),
    *,
    clock: str = "simulated",
) -> None:
    """Without `verdicts`, the case is judged here."""
    verdicts = breaches(case) if verdicts is None else verdicts
    moments = (time for each in case.log for time in (each.sent, each.arrived, each.ended))
    axis = _Axis(filter(math.isfinite, moments))
    kinds, charges = dict(_kinds(case)), defaultdict[int, list[str]](list)
    for name, (_, found) in verdicts.items():
        for breach in found:
            for culprit in breach.exchanges[-1:]:  # those before it are the circumstances
                charges[culprit.sent_step].append(f"Breaks {name}: {breach.problem}")
    hosts = grouped(case.in_sent_order, lambda each: each.host)
    order = sorted(hosts, key=lambda host: (not any(each.sent_step in charges for each in hosts[host]), host))
    broken = [name for name, (_, found) in verdicts.items() if found]
    kept = len(verdicts) - len(untested)
    unbroken = (
        f"{counted(kept, 'rule')} kept, {len(untested)} untested" if untested else f"All {kept} rules kept"
    )
    totals = Counter(kinds.values())
    template = Template(files(__package__).joinpath("timeline.html").read_text(encoding="utf-8"))
    page = template.substitute(
        style=files(__package__).joinpath("timeline.css").read_text(encoding="utf-8"),
        summary=f"{counted(len(case.log), 'exchange')} with {counted(len(hosts), 'host')}, "
        f"in {_duration(axis.seconds)} of {clock} time",
        clock=clock,
        verdict=f"Broken: {', '.join(broken)}" if broken else unbroken,
        mood="broken" if broken else "untested" if untested else "kept",
        kinds="".join(
            f'<span><i class="{kind}"></i>{label} <small>{totals[kind]:,}</small></span>'
            for kind, label in _KINDS.items()
        ),
        stretches=json.dumps(axis.stretches()),
        folds="".join(
            f'<div class="fold" style="{axis.span(a, b)}"><span>{_duration(b - a)}</span></div>'
            for a, b in axis.folds()
        ),
        lanes="\n".join(_lane(case, hosts[host], axis, kinds, charges) for host in order),
        rules="\n".join(_rule(name, *verdict, name in untested) for name, verdict in verdicts.items()),
    )
    Path(path).write_text(page, encoding="utf-8")


def _kinds(case: Case) -> Iterator[tuple[int, str]]:
    """Why each exchange was made, as far as a server can tell."""
    expected: dict[tuple[int, str], str] = {}
    for exchange in case.in_sent_order:
        kind = expected.pop((exchange.process, exchange.url), "page")
        kind = "probe" if case.is_probe(exchange) else kind
        yield exchange.sent_step, "robots" if case.robots.is_lookup(exchange) else kind
        if exchange.location is not None:
            expected[exchange.process, exchange.location] = "hop"
        elif kind != "probe" and (case.is_retryable(exchange) or case.met_an_outage(exchange)):
            expected[exchange.process, exchange.url] = "retry"


def _lane(
    case: Case, log: list[Exchange], axis: _Axis, kinds: Mapping[int, str], charges: Mapping[int, list[str]]
) -> str:
    waits = [wait for exchange in log for wait in (*_pauses(case, exchange), *_rests(case, exchange))]
    marks = [_band(wait, axis) for wait in (*waits, *_bandwidth_rests(case, log), *_parkings(log))]
    busy_until: list[float] = []  # exchanges that overlap get a row each
    for exchange in log:
        row = next((n for n, end in enumerate(busy_until) if end <= exchange.sent), len(busy_until))
        busy_until[row : row + 1] = [exchange.ended]
        kind, charged = kinds[exchange.sent_step], charges.get(exchange.sent_step, [])
        marks.append(
            f'<div class="exchange {_outcome(exchange)}{" violation" if charged else ""}" '
            f'style="{axis.span(exchange.sent, exchange.ended)};--row:{row}" '
            f'data-tip="{_text(*_details(exchange, kind), *charged)}"><i class="{kind}"></i></div>'
        )
    host = log[0].host
    policy = case.policy(host)
    delay = max(policy.delay, case.robots.crawl_delay(log[-1]) if policy.robots else 0)
    return (
        f'<div class="lane" style="--rows:{len(busy_until)}"><div class="host" data-tip="{_text(host)}">'
        f"<b>{_text(host)}</b><small>{counted(len(log), 'exchange')}, delay {delay:g} s</small></div>"
        f'<div class="track">{"".join(marks)}</div></div>'
    )


def _band(wait: _Wait, axis: _Axis) -> str:
    span = axis.span(wait.start, wait.start + wait.seconds)
    label = f"<small>{_text(wait.label)}</small>"
    return f'<div class="{wait.kind}" style="{span}" data-tip="{_text(wait.why)}">{label}</div>'


def _pauses(case: Case, cause: Exchange) -> Iterator[_Wait]:
    if cause.heard is None:
        return
    if (seconds := asked_pause(cause, (429, 503, *range(300, 400)))) is not None:
        why = f"Paused for {_duration(seconds)} by Retry-After"
        yield _Wait("pause", cause.heard, seconds, f"Retry-After {_duration(seconds)}", why)
    elif cause.status in (429, 503):
        seconds = case.backoff_ceiling(1) / 2
        why = f"Paused for at least {_duration(seconds)} by a {cause.status} with no usable Retry-After"
        yield _Wait("pause", cause.heard, seconds, str(cause.status), why)
    if (quota := quota_pause(cause)) > (seconds or 0):
        why = f"Paused for {_duration(quota)}, until its spent quota is renewed"
        yield _Wait("pause", cause.heard, quota, f"quota {_duration(quota)}", why)


def _rests(case: Case, exchange: Exchange) -> Iterator[_Wait]:
    """That before an exchange with a failing host, and that after a slow answer."""
    if case.policy(exchange.host).adaptive and (gap := eased_gap(case, exchange)):
        failures = case.trouble.before(exchange).failures
        why = f"Eased off: a rest of {_duration(gap)} after {len(failures)} failures in a row"
        yield _Wait("rest", failures[-1].ended, gap, f"eased {_duration(gap)}", why)
    if exchange.heard is not None and (room := room_after(case, exchange)):
        why = f"Given room: a rest of {_duration(room)} after a slow answer"
        yield _Wait("rest", exchange.heard, room, "slow answer", why)


def _bandwidth_rests(case: Case, log: list[Exchange]) -> Iterator[_Wait]:
    if (bandwidth := case.policy(log[0].host).bandwidth) is None:
        return
    paid_until = -math.inf
    for each in sorted((e for e in log if e.complete and e.response_body), key=lambda e: e.ended):
        start, size = max(paid_until, each.ended), len(each.response_body)
        paid_until = start + size / bandwidth
        why = f"Bandwidth: a rest of {_duration(size / bandwidth)} pays for {counted(size, 'byte')}"
        yield _Wait("rest", start, size / bandwidth, "bandwidth", why)


def _parkings(log: list[Exchange]) -> Iterator[_Wait]:
    for is_refused, exchanges in groupby(log, is_challenge):
        if is_refused and len(run := list(exchanges)) >= 3:
            why = f"Parked for at least {_duration(TEN_MINUTES)} by three challenges in a row"
            yield _Wait("rest", run[2].ended, TEN_MINUTES, "parked by three challenges", why)


def _outcome(exchange: Exchange) -> str:
    if is_challenge(exchange):
        return "challenge"
    if exchange.status is None or not exchange.complete:
        return "unfinished"
    return f"s{min(max(exchange.status // 100, 2), 5)}xx"


def _details(exchange: Exchange, kind: str) -> Iterator[str]:
    yield f"{exchange.method} {exchange.url}"
    yield f"{_KINDS[kind]}: {exchange.status or 'no answer'}" + (
        ", not read to the end" if exchange.status and not exchange.complete else ""
    )
    if kind == "probe":
        yield "This page worked before, so it tells an outage from broken pages."
    if is_challenge(exchange):
        yield "A challenge: a refusal, which is never retried, rendered or read."
    times = {name: getattr(exchange, name) for name in ("sent", "arrived", "answered", "ended")}
    yield ", ".join(f"{name} {time:.3f} s" for name, time in times.items() if time not in (None, math.inf))
    for name in _HEADERS_SHOWN:
        if value := exchange.response_headers.get(name):
            yield f"{name}: {value}"


def _rule(name: str, sentence: str, found: Sequence[Breach], is_untested: bool) -> str:
    mood = "broken" if found else "untested" if is_untested else "kept"
    problems = [breach.problem for breach in found[:_MOST_BREACHES_LISTED]]
    problems += [f"and {len(found) - len(problems):,} more"] if len(found) > len(problems) else []
    problems += ["Untested: the crawler never met it."] if is_untested else []
    return (
        f'<li class="{mood}"><b>{name}</b><div>{_text(sentence)}'
        f"{''.join(f'<p>{_text(problem)}</p>' for problem in problems)}</div></li>"
    )


def _text(*lines: str) -> str:
    shortened = (line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines)
    return escape("\n".join(map(printable, shortened)))


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{round(seconds, 1 if seconds >= 10 else 3):g} s"
