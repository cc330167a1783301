"""The states of the frontier's entries, and every way from one to another.

The frontier has one entry for every URL that was ever discovered, and each entry has one state:

    queued     waiting its turn
    started    waiting too, but part of the way through its retries or redirects
    leased     handed to the scheduler
    hop        the target of another page's redirect
    landed     the same, and that page ended here; or a requisite that was fetched as a page, or the reverse
    sitemap    read as a sitemap
    unread     a sitemap that could not be had
    unasked    a sitemap past those that the page budget allows, which is pending until that changes
    untried    a guess at a sitemap, which its host's budget left no reason to try
    status:N   a page that ended in that status
    error:K    a page that ended in that kind of error
    skip:R     not fetched, for that reason; `skip:purpose` also counts a page whose item was withheld

The report's totals are counts of these states, so they cannot drift from the work (S2). The strings are
stored, so their spelling never changes. No other module takes them apart, but for `redis.lua`.
"""

from __future__ import annotations

from collections.abc import Mapping

QUEUED, STARTED, LEASED, HOP, LANDED = "queued", "started", "leased", "hop", "landed"
SITEMAP, UNREAD, UNASKED, UNTRIED = "sitemap", "unread", "unasked", "untried"
REFETCH = "refetch"  # in an offer only: queue it even if its key is known
STATUS, ERROR, SKIP = "status:", "error:", "skip:"
NOFOLLOW, TOO_DEEP, OUT_OF_SCOPE, EXCLUDED = "skip:nofollow", "skip:depth", "skip:scope", "skip:excluded"
DISALLOWED, HOST_BUDGET, TRAP, INVALID = "skip:robots", "skip:max_pages_per_host", "skip:trap", "skip:invalid"
PURPOSE = "skip:purpose"

IN_HAND = (QUEUED, STARTED, LEASED)  # what this run may yet do
# These depend on how a URL was reached, so a better offer of the same URL replaces them.
SET_ASIDE = frozenset({NOFOLLOW, TOO_DEEP, OUT_OF_SCOPE, EXCLUDED, TRAP})

# How the states of each of the report's groups begin.
GROUPS: Mapping[str, tuple[str, ...]] = {
    "pending": (*IN_HAND, UNASKED),
    "failed": (ERROR, *(f"{STATUS}{hundreds}" for hundreds in range(4, 10))),
    "skipped": (SKIP,),
}

_AGAIN = {QUEUED, TOO_DEEP}  # queued once more, if its depth allows
_OUTSIDE = {OUT_OF_SCOPE, EXCLUDED, TRAP}
_ENDS = {STATUS, ERROR, SITEMAP, UNREAD, UNASKED, UNTRIED, DISALLOWED, PURPOSE, HOST_BUDGET}

# From each state, the states that may follow. STATUS and ERROR stand for all of their kind, and None for
# a URL that is new. The frontiers' contract test holds all three to this table.
TRANSITIONS: Mapping[str | None, set[str]] = {
    None: {QUEUED, HOP, LANDED, INVALID, PURPOSE, *SET_ASIDE},
    QUEUED: {LEASED, TOO_DEEP, HOP},  # the last only for a page that a sitemap lists
    STARTED: {LEASED},
    LEASED: {STARTED, LANDED, *_ENDS, *_AGAIN, *_OUTSIDE},
    HOP: {LANDED, DISALLOWED, PURPOSE},
    # A better offer, a wider scope, or a run with other options:
    NOFOLLOW: {HOP, LANDED, *_AGAIN, *_OUTSIDE},
    TOO_DEEP: {HOP, QUEUED},
    **{state: {HOP, *_AGAIN} for state in _OUTSIDE},
    # Named as a seed, a run with other options, or `retry_failed`:
    **dict.fromkeys((DISALLOWED, PURPOSE, HOST_BUDGET, STATUS, ERROR, UNREAD, UNASKED, UNTRIED), _AGAIN),
}


def page_state(status: int | None, error_kind: str | None) -> str:
    return f"{STATUS}{status}" if error_kind is None else ERROR + error_kind


def refusal_state(kind: str) -> str:
    """For a URL that was `Disallowed`."""
    return PURPOSE if kind == "purpose" else DISALLOWED


def is_page(state: str) -> bool:
    return state.startswith((STATUS, ERROR))


def is_error(state: str) -> bool:
    return state.startswith(ERROR)


def is_failure(state: str) -> bool:
    return is_error(state) or (state.startswith(STATUS) and int(detail(state)) >= 400)


def is_skip(state: str | None) -> bool:
    return state is not None and state.startswith(SKIP)


def detail(state: str) -> str:
    """A state's status, kind of error, or reason."""
    return state.partition(":")[2]


# Each of these reads how many entries are in each state.


def in_hand(counts: Mapping[str, int]) -> int:
    return sum(counts.get(state, 0) for state in IN_HAND)


def pending(counts: Mapping[str, int]) -> int:
    return in_hand(counts) + counts.get(UNASKED, 0)


def sitemaps(counts: Mapping[str, int]) -> int:
    return counts.get(SITEMAP, 0) + counts.get(UNREAD, 0)


def pages(counts: Mapping[str, int]) -> int:
    return sum(count for state, count in counts.items() if is_page(state))


def spare_pages(counts: Mapping[str, int], max_pages: int) -> int:
    """S3: a page of the budget is reserved with its lease, and stays so once it has started."""
    return max_pages - pages(counts) - counts.get(LEASED, 0) - counts.get(STARTED, 0)


def by_detail(kind: str, counts: Mapping[str, int]) -> dict[str, int]:
    """The counts of STATUS, ERROR or SKIP."""
    return {detail(state): n for state, n in sorted(counts.items()) if n and state.startswith(kind)}
