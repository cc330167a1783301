"""How a host is faring, and what follows from that: the policy of P13, P14, P17 and S10.

Plain data and pure functions. `Hosts` calls them as each exchange is answered and ends, with the time.

    five failures in a row      *eased*: one request at a time, at gaps that double
    ...and a probe fails too    *down*: the failures are an outage's, and no page's own
    ...for `max_wait`           *parked*
    three challenges in a row   parked
    any other answer            healthy again

A probe asks again for the last page that worked. If that still works, the pages were broken and not
the host. Until that is known, a page that has failed is *in doubt*.
"""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import NamedTuple

from .._attempt import LocalError, PermanentError, StaleConnection
from .._model import FetchError, Response
from .._policy import Politeness, Retry
from .exchange import Role

FAILURES_TO_EASE = 5
CHALLENGES_TO_PARK = 3
SHORTEST_PARK = 600.0
SLOW = 1.0  # seconds to an answer's headers
STRAIN = 4  # times the host's usual
USUAL_LASTS = 600.0

_LOST = frozenset({"timeout", "connect", "protocol", "tls"})


class Sign(Enum):
    """What one exchange says of its host."""

    ANSWER = auto()
    FAILURE = auto()
    CHALLENGE = auto()
    OUTAGE = auto()  # a failure that no page can have caused


def sign_of(status: int | None, error: FetchError | None, has_answered: bool) -> Sign | None:
    """None if it says nothing, as when it was cancelled or never sent."""
    if error is not None and error.kind == "blocked":
        return Sign.CHALLENGE
    if error is not None and not isinstance(error, StaleConnection | PermanentError):
        if isinstance(error, LocalError) or (error.kind == "dns" and has_answered):
            return Sign.OUTAGE
        if error.kind in _LOST:
            return Sign.FAILURE
    if status is None:
        return None
    return Sign.FAILURE if status in (403, 429) or 500 <= status < 600 else Sign.ANSWER


class Health(NamedTuple):
    """A host's present run of trouble. A state stores all but `since`, by these field names."""

    failures: int = 0  # in a row, with challenges
    challenges: int = 0  # in a row
    gap: float = 0.0  # after each failure, once it is eased
    is_down: bool = False
    was_probed: bool = False  # by its last exchange
    since: float = math.inf  # when it was eased, or first parked

    @property
    def is_eased(self) -> bool:
        return self.gap > 0

    @property
    def wants_probe(self) -> bool:
        """Probes and pages take turns, as the probe's own page may be the one that broke."""
        return self.is_eased and self.failures >= FAILURES_TO_EASE and not self.was_probed


HEALTHY = Health()


class Ending(NamedTuple):
    """An exchange that is over."""

    sign: Sign
    began: float
    is_probe: bool = False
    is_telling: bool = False  # its failure would be no broken page's: see `is_telling`


def is_telling(role: Role, has_probe: bool, origin_has_answered: bool) -> bool:
    """S10: a probe tells whether a host is down. So does robots.txt, and so must a page with no probe."""
    return origin_has_answered if role == "robots" else role == "probe" or not has_probe


def doubled(gap: float, retry: Retry) -> float:
    """It is never 0, or with no backoff a dead host would be asked without a break until `max_wait`."""
    return min(2 * gap or retry.backoff or 0.01, retry.max_backoff or 1.0)


def health_after(health: Health, ending: Ending, now: float, policy: Politeness, retry: Retry) -> Health:
    if ending.sign is Sign.ANSWER:
        return HEALTHY
    failures, gap, is_down = health.failures + 1, health.gap, health.is_down
    challenges = health.challenges + 1 if ending.sign is Sign.CHALLENGE else 0
    is_outage = ending.sign is Sign.OUTAGE
    if policy.adaptive and (failures >= FAILURES_TO_EASE or is_outage or health.is_eased):
        # P13. Requests that were already open fail together, and count as one step.
        was_alone = health.is_eased and ending.began > health.since
        if was_alone or not health.is_eased:
            gap = doubled(gap, retry)
        is_down |= is_outage or (was_alone and ending.is_telling)
    since = min(health.since, now) if gap or challenges >= CHALLENGES_TO_PARK else math.inf
    return Health(failures, challenges, gap, is_down, ending.is_probe, since)


def is_blocked(health: Health) -> bool:
    """P17."""
    return health.challenges >= CHALLENGES_TO_PARK


def has_failed_too_long(health: Health, began: float, now: float, policy: Politeness) -> bool:
    """P13: after the failure of an exchange that `began` then. One that was already open parks nothing."""
    return health.is_eased and began > health.since and now - health.since >= policy.max_wait


def time_parked(trouble_began: float, now: float) -> float:
    """It doubles each time, or hosts that came back in turn could keep a crawl going for ever."""
    return max(SHORTEST_PARK, now - trouble_began)


class Seen(NamedTuple):
    """When a host was last known to be in each condition."""

    well: float = -math.inf  # the beginning of an exchange that was answered
    eased: float = -math.inf
    down: float = -math.inf
    failed: float = -math.inf


class Failed(NamedTuple):
    """A page's last attempt, which may have met an outage."""

    at: float
    points_to_host: bool = False  # as a 503 or a lost connection does, and a 403 or a 500 need not
    never_connected: bool = False  # where others have before. To try that again is no request to a server.


class Verdict(Enum):
    WAIT = auto()
    TRY_AGAIN = auto()
    STANDS = auto()


def verdict_on(failed: Failed, health: Health, seen: Seen, can_wait: bool) -> Verdict:
    """S10: a failure is the page's own only if its host turns out to be well, or nothing else can tell."""
    if health.is_eased:
        return Verdict.WAIT
    # An outage may end just before its first probe.
    if seen.down >= failed.at or (seen.eased >= failed.at and failed.points_to_host):
        return Verdict.TRY_AGAIN
    if seen.well >= failed.at:
        return Verdict.STANDS
    if can_wait:
        return Verdict.WAIT
    return Verdict.TRY_AGAIN if failed.never_connected else Verdict.STANDS


def may_be_outage(result: Response | FetchError, is_repeatable: bool, has_answered: bool) -> bool:
    """S10: whether a request failed as it would in an outage, and could be made again."""
    error = result if isinstance(result, FetchError) else None
    sign = sign_of(result.status, error, has_answered)
    is_repeatable |= error is not None and error.kind in ("dns", "connect")
    return is_repeatable and (sign is Sign.OUTAGE or (sign is Sign.FAILURE and has_answered))


def points_to_host(result: Response | FetchError) -> bool:
    return isinstance(result, FetchError) or result.status in (429, 502, 503, 504)


def gap_after_answer(took: float, delay: float, policy: Politeness, retry: Retry) -> float:
    """P14: a host that is slow to answer is left idle half of the time."""
    is_slow = policy.adaptive and delay > 0 and policy.spacing == "answer" and took > SLOW
    return min(took, retry.max_backoff) if is_slow else 0.0


class Speed(NamedTuple):
    """How long a host's answers take. Its usual is the lowest that their average has been of late."""

    average: float = math.inf
    lowest: float = math.inf  # in this period
    lowest_before: float = math.inf  # in the one before it
    period_ends: float = -math.inf

    @property
    def usual(self) -> float:
        return min(self.lowest, self.lowest_before)


def speed_after(speed: Speed, took: float, now: float) -> Speed:
    """P14: the usual falls at once, but a rise must outlast a whole period."""
    average = took if speed.average == math.inf else speed.average + (took - speed.average) / 8
    if now < speed.period_ends:
        return Speed(average, min(speed.lowest, average), speed.lowest_before, speed.period_ends)
    return Speed(average, average, speed.lowest, now + USUAL_LASTS)


def is_straining(speed: Speed, took: float, policy: Politeness) -> bool:
    """P14: whether one request at a time is all that it gets."""
    return took > SLOW and policy.adaptive and took > STRAIN * speed.usual
