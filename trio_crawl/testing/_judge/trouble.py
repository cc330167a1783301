"""Each host's runs of failures, as a log shows them: which were outages, and which requests were probes."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

from .._log import Exchange

TO_EASE = 5
_FAILING = frozenset({403, 429, *range(500, 600)})


def is_challenge(exchange: Exchange) -> bool:
    if exchange.heard is None:
        return False
    headers = dict(exchange.response_headers.items())  # as httpx is slow to find that one is missing
    if exchange.status == 402 or "x-amzn-waf-action" in headers or headers.get("cf-mitigated") == "challenge":
        return True
    is_page = exchange.complete and "html" in headers.get("content-type", "") and exchange.location is None
    return is_page and b'<script id="anubis_challenge"' in exchange.response_body


def is_failure(exchange: Exchange) -> bool:
    if exchange.heard is None or (exchange.was_lost and exchange.location is None):
        return True
    return exchange.status in _FAILING or is_challenge(exchange)


@dataclass
class Streak:
    """Failures in a row on one host, in the order of their ends."""

    failures: list[Exchange] = field(default_factory=list)
    unseen: float = 0  # the most that the crawler may have counted besides: in a state, or just as it crashed
    is_unsure: bool = False  # a crash or a state leaves its length or its end in doubt
    ended_by: Exchange | None = None

    @property
    def may_be_eased(self) -> bool:
        return len(self.failures) + self.unseen >= TO_EASE

    def while_eased(self) -> list[Exchange]:
        """Those that were sent once five had failed."""
        later = self.failures[TO_EASE:]
        return [each for each in later if each.sent > self.failures[TO_EASE - 1].ended]


class Trouble:
    """Owns every host's streaks. With `has_state`, the log need not begin where the crawl did."""

    def __init__(self, log: list[Exchange], has_state: bool) -> None:
        self._by_host: defaultdict[str, list[Exchange]] = defaultdict(list)
        self._streaks: dict[int, tuple[Streak, int, float]] = {}  # after each exchange, with its counts
        self._worked: dict[tuple[str, str], float] = {}  # by request, the step at which it first did
        unseen = math.inf if has_state else 0
        current: defaultdict[str, Streak] = defaultdict(lambda: Streak([], unseen, has_state))
        for exchange in sorted(log, key=lambda each: each.ended_step):
            streak = current[exchange.host]
            if exchange.forgotten or exchange.ended_unsaved:
                streak.is_unsure = True
                if is_failure(exchange):  # it may have counted, and it cannot have ended the streak
                    streak.unseen += 1
                else:
                    unseen_now = len(streak.failures) + streak.unseen
                    streak = current[exchange.host] = Streak([], unseen_now, True)
            elif is_failure(exchange):
                streak.failures.append(exchange)
            else:
                streak.ended_by = exchange
                streak = current[exchange.host] = Streak()
            if not is_failure(exchange) and (exchange.status or 0) in (*range(200, 400), 404, 410):
                self._worked.setdefault((exchange.method, exchange.url), exchange.ended_step)
            self._by_host[exchange.host].append(exchange)
            self._streaks[exchange.sent_step] = streak, len(streak.failures), streak.unseen

    def before(self, exchange: Exchange) -> Streak:
        """Its host's streak as it stood when it was sent."""
        ended = self._by_host[exchange.host]
        if not (count := bisect_left(ended, float(exchange.sent_step), key=lambda each: each.ended_step)):
            return Streak()
        streak, length, unseen = self._streaks[ended[count - 1].sent_step]
        return Streak(streak.failures[:length], unseen, streak.is_unsure)

    def streak_of(self, failure: Exchange) -> Streak:
        return self._streaks[failure.sent_step][0]

    def is_probe(self, exchange: Exchange) -> bool:
        """It asks again for a page that worked, after five failures. So one in six at most succeeds."""
        if self._worked.get((exchange.method, exchange.url), exchange.sent_step) >= exchange.sent_step:
            return False
        return exchange.method in ("GET", "HEAD") and self.before(exchange).may_be_eased

    def until_an_answer(self, failure: Exchange) -> list[Streak]:
        """The streaks from a failure on, until a request that was sent after it is answered."""
        ended, streaks = self._by_host[failure.host], list[Streak]()
        for each in ended[bisect_left(ended, failure.ended_step, key=lambda each: each.ended_step) :]:
            if not streaks or streaks[-1] is not self.streak_of(each):
                if each.sent >= failure.ended and not (is_failure(each) or self.streak_of(each).is_unsure):
                    break
                streaks.append(self.streak_of(each))
        return streaks
