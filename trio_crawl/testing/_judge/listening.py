"""The rules on what a host's answers call for. A docstring is a rule, and its function yields each breach."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from itertools import takewhile

from .._log import EPOCH, Exchange
from .case import TOLERANCE, Breach, Case, asked_pause, during_pauses, grouped, server_time
from .tries import Tries
from .trouble import TO_EASE, is_challenge

TEN_MINUTES = 600
_SLOW = 1 + 10 * TOLERANCE


def _open_beside(exchange: Exchange, others: list[Exchange]) -> list[Exchange]:
    return [each for each in others if each.sent_step < exchange.sent_step < each.ended_step]


def _adaptive_hosts(case: Case) -> Iterator[list[Exchange]]:
    return (exchanges for host, exchanges in case.by_host.items() if case.policy(host).adaptive)


def eased_gap(case: Case, exchange: Exchange) -> float | None:
    """The least gap before an exchange by P13, or None if its host was not eased off."""
    streak = case.trouble.before(exchange)
    # With several proxies, a lost connection may be put down to one of them.
    if len(streak.failures) < TO_EASE or (case.takes_turns and any(f.heard is None for f in streak.failures)):
        return None
    return case.backoff_ceiling(1 + len(streak.while_eased()))


def p13(case: Case) -> Iterator[Breach]:
    for exchanges in _adaptive_hosts(case):
        for exchange in exchanges:
            if (least := eased_gap(case, exchange)) is None:
                continue
            streak = case.trouble.before(exchange)
            failures, gap = streak.failures, exchange.sent - streak.failures[-1].ended
            what = f"{exchange.host} had failed {len(failures)} times in a row"
            if beside := _open_beside(exchange, exchanges):
                yield Breach(f"{what}, and had {len(beside) + 1} open requests", [*beside, exchange])
            elif gap < least - TOLERANCE:
                yield Breach(f"{what}, and got a gap of {gap:.3f} s, not {least:g} s", [*failures, exchange])
            # Each run of a crawl waits `max_wait` anew, and a client is never parked.
            is_one_run = all(each.process == exchange.process for each in failures[TO_EASE - 1 :])
            if case.seeds is not None and is_one_run and failures[-1] in streak.while_eased():
                lasted = failures[-1].ended - failures[TO_EASE - 1].ended
                if lasted > case.policy(exchange.host).max_wait + TOLERANCE and gap < TEN_MINUTES - TOLERANCE:
                    yield Breach(f"{what} for {lasted:.0f} s, and was not parked", [failures[-1], exchange])


def time_to_answer(exchange: Exchange) -> float:
    return 0.0 if exchange.heard is None else exchange.heard - exchange.sent


def room_after(case: Case, answer: Exchange) -> float:
    """The gap that P14 asks for after an answer."""
    policy, took = case.policy(answer.host), time_to_answer(answer)
    if not (policy.adaptive and policy.spacing == "answer" and took > _SLOW):
        return 0
    # A Crawl-delay is a delay too, unless robots.txt was being read again meanwhile.
    is_asked = policy.robots and case.robots.crawl_delay(answer) and not case.robots.is_lookup(answer)
    beside = (e for e in case.by_host[answer.host] if e.sent < answer.ended and e.ended > answer.sent)
    has_delay = policy.delay or (is_asked and not any(map(case.robots.is_lookup, beside)))
    return min(took, case.retry.max_backoff) if has_delay else 0


def p14(case: Case) -> Iterator[Breach]:
    yield from during_pauses(case, lambda answer: room_after(case, answer))
    for exchanges in _adaptive_hosts(case):
        answers = sorted((each for each in exchanges if each.heard is not None), key=lambda e: e.heard or 0)
        strained = _strained(case, answers)
        for exchange in exchanges if strained else ():
            # Of answers that came in one instant, any may have been the last.
            heard = [each for each in answers if (each.heard or 0) <= exchange.sent and each is not exchange]
            known = [each.heard or 0 for each in heard if each.was_heard_before(exchange)]
            latest = [each for each in heard if known and (each.heard or 0) >= known[-1]]
            is_straining = latest and all(e.sent_step in strained and not e.forgotten for e in latest)
            if is_straining and (beside := _open_beside(exchange, exchanges)):
                problem = f"{exchange.host} was straining, and had {len(beside) + 1} open requests"
                yield Breach(problem, [latest[-1], *beside, exchange])


def _strained(case: Case, answers: list[Exchange]) -> set[int]:
    """Those that took four times as long as every page had, up to some time in the last ten minutes."""
    found = set()
    pages = [each for each in answers if (each.status or 0) < 400 and not case.robots.is_lookup(each)]
    for answer in (each for each in answers if time_to_answer(each) > _SLOW):
        now = answer.heard or 0
        earlier = [each for each in pages if (each.heard or 0) < now]
        recent = [e for e in earlier if (e.heard or 0) > now - TEN_MINUTES and e.process == answer.process]
        if recent and not any(each.forgotten for each in earlier):
            slowest = max(time_to_answer(e) for e in earlier if (e.heard or 0) <= (recent[0].heard or 0))
            if time_to_answer(answer) > 4 * slowest + 10 * TOLERANCE:
                found.add(answer.sent_step)
    return found


def quota_pause(exchange: Exchange) -> float:
    """The seconds that P15 asks for after an answer."""
    headers, waits = exchange.response_headers, [0.0]
    if exchange.heard is None:
        return 0
    quotas = [quota.strip() for quota in headers.get("ratelimit", "").split(",")]
    is_well_formed = all(re.fullmatch(r'"[\w -]*"(; ?[a-z]+=\d{1,15})+', quota) for quota in quotas)
    for quota in quotas if is_well_formed else ():
        if re.search(r"; ?r=0(;|$)", quota) and (seconds := re.search(r"; ?t=(\d+)", quota)):
            waits.append(int(seconds[1]))
    for prefix in ("ratelimit", "x-ratelimit"):
        if (
            headers.get(f"{prefix}-remaining") == "0"
            and (reset := headers.get(f"{prefix}-reset", "")).isdigit()
        ):
            is_a_time = EPOCH / 1.5 < int(reset) < EPOCH * 100
            waits += [int(reset) - server_time(exchange)] if is_a_time else [int(reset)] * (len(reset) < 10)
    if exchange.location is not None:
        waits.append(asked_pause(exchange, statuses=range(300, 400)) or 0)
    return max(waits)


def p15(case: Case) -> Iterator[Breach]:
    return during_pauses(case, quota_pause)


def crowding(case: Case, exchanges: list[Exchange]) -> Iterator[Breach]:
    """P16, for the exchanges that share one allowance on one server."""
    recent: list[Exchange] = []
    for exchange in exchanges:
        recent = [each for each in recent if _is_open(each, exchange) or _is_recent(case, each, exchange)]
        policy, server = case.policy(exchange.host), case.server_of(exchange)
        assert policy.per_server is not None
        still_open = [*(each for each in recent if _is_open(each, exchange)), exchange]
        within_delay = [*(each for each in recent if _is_recent(case, each, exchange)), exchange]
        if sum(1 / case.policy(each.host).per_host for each in still_open) > policy.per_server + TOLERANCE:
            yield Breach(f"the server {server} had {len(still_open)} open requests", still_open)
        elif policy.delay and len(within_delay) > policy.per_server:
            yield Breach(f"the server {server} got {len(within_delay)} requests in one delay", within_delay)
        recent.append(exchange)


def _is_open(earlier: Exchange, at: Exchange) -> bool:
    return earlier.ended_step > at.sent_step


def _is_recent(case: Case, earlier: Exchange, at: Exchange) -> bool:
    policy = case.policy(earlier.host)
    moment = earlier.sent if policy.spacing == "sent" else min(earlier.arrived, earlier.ended)
    return policy.delay > 0 and at.sent < moment + policy.delay - TOLERANCE


def p16(case: Case) -> Iterator[Breach]:
    limited = (each for each in case.in_sent_order if case.policy(each.host).per_server is not None)
    for exchanges in grouped(limited, lambda each: (each.process, case.server_of(each))).values():
        yield from crowding(case, exchanges)


def p17(case: Case) -> Iterator[Breach]:
    for earlier, later in Tries(case).repeats if case.only_follows_links else ():
        if is_challenge(earlier):
            yield Breach(f"{later.url} was asked for again after a challenge", [earlier, later])
    for exchange in case.in_sent_order:
        failures = case.trouble.before(exchange).failures
        run = list(takewhile(lambda each: is_challenge(each), reversed(failures)))[::-1]
        is_parked = len(run) >= 3 and all(each.process == exchange.process for each in run[-3:])
        if is_parked and exchange.sent < run[-1].ended + TEN_MINUTES - TOLERANCE:
            yield Breach(f"{exchange.host} had sent {len(run)} challenges in a row", [*run, exchange])


def p19(case: Case) -> Iterator[Breach]:
    for host, exchanges in case.by_host.items():
        if (bandwidth := case.policy(host).bandwidth) is None:
            continue
        read = [e for e in exchanges if e.complete and not (e.forgotten or e.ended_unsaved)]
        read.sort(key=lambda each: each.heard or 0)
        for exchange in exchanges:
            paid_until, earlier = -math.inf, [each for each in read if each.ended_step < exchange.sent_step]
            for each in earlier:
                paid_until = max(paid_until, each.heard or 0) + len(each.response_body) / bandwidth
            if exchange.sent < paid_until - TOLERANCE:
                owed = (paid_until - exchange.sent) * bandwidth
                yield Breach(f"{owed:.0f} bytes from {host} were not yet paid for", [earlier[-1], exchange])
