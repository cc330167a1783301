"""What an outcome means for a link. Pure functions."""

from __future__ import annotations

from collections.abc import Collection
from http import HTTPStatus
from typing import Literal, NamedTuple
from urllib.parse import unquote

from .._web.headers import REDIRECTS
from .._web.inconclusive import HIDING, OTHER_PROTOCOL, is_inconclusive
from ._trails import Outcome

NOT_REACHED = "the check ended before it got an answer"
HOST_BUDGET = "its host's page budget was spent"

OFF_THE_WEB = "scheme"  # a kind of failure

_NEVER_ASKED = frozenset({"robots", "purpose", "private", "parked", "max_pages_per_host"})
_OUR_LIMITS = _NEVER_ASKED | {"blocked", "too_large", "callback", "proxy", "unreadable", OFF_THE_WEB}
_SKIPS = {
    "robots": "robots.txt disallows it",
    "purpose": "robots.txt refuses it for this purpose",
    "trap": "its URL is overlong, repeats itself or grows from page to page",
    "sessions": "its page was already asked for with too many other session ids",
    "max_pages_per_host": HOST_BUDGET,
}


class Verdict(NamedTuple):
    """Why a link is listed. `kind` names its list in the report; a link that simply works has no verdict."""

    kind: Literal["broken", "unchecked", "redirected"]
    status: int | None
    reason: str


def has_arrived(outcome: Outcome) -> bool:
    """Whether it ended at a 2xx answer, though the body may have been too large."""
    is_sound = outcome.failure is None or outcome.failure.kind == "too_large"
    return is_sound and not outcome.is_retrying and 200 <= (outcome.status or 0) < 300


def is_worth_a_get(failure_kind: str) -> bool:
    """Whether a GET could do better than a HEAD that failed so."""
    return failure_kind not in ("blocked", "dns", OFF_THE_WEB) and failure_kind not in _NEVER_ASKED


def needs_a_get(outcome: Outcome, accept: Collection[int]) -> bool:
    """Whether all that speaks against a link is a HEAD, which many servers get wrong."""
    if outcome.method != "HEAD" or outcome.is_retrying:
        return False
    if outcome.failure is not None:
        return is_worth_a_get(outcome.failure.kind)
    return _of_status(outcome.status or 0, accept) is not None


def of_outcome(outcome: Outcome, accept: Collection[int]) -> Verdict | None:
    """None if the link works, or leads where the user has ruled out."""
    status, failure = outcome.status, outcome.failure
    if has_arrived(outcome) or outcome.skipped in ("scope", "excluded"):
        return None
    if outcome.skipped is not None:
        return Verdict("unchecked", None, _SKIPS.get(outcome.skipped, outcome.skipped))
    if failure is not None and failure.kind == "blocked" and status in accept:
        return None
    if failure is not None and failure.kind == "too_large" and (status or 0) >= 400:
        return _of_status(status or 0, accept)  # its body was read only to tell it from a challenge
    if status in HIDING and failure is None:
        return _of_status(status, accept)
    if outcome.is_doubtful or outcome.is_retrying or needs_a_get(outcome, accept):
        return Verdict("unchecked", status, NOT_REACHED)
    if failure is not None:
        reason = HOST_BUDGET if failure.kind == "max_pages_per_host" else failure.message
        is_ours = failure.kind in _OUR_LIMITS or is_inconclusive(failure.message)
        return Verdict("unchecked" if is_ours else "broken", status, reason)
    return Verdict("unchecked", None, NOT_REACHED) if status is None else _of_status(status, accept)


def is_broken(status: int, accept: Collection[int]) -> bool:
    return (verdict := _of_status(status, accept)) is not None and verdict.kind == "broken"


def _of_status(status: int, accept: Collection[int]) -> Verdict | None:
    if status in accept or (status < 400 and status not in REDIRECTS):
        return None
    if status in REDIRECTS:
        return Verdict("broken", status, "a redirect with no Location")
    if status in OTHER_PROTOCOL:
        return Verdict("unchecked", status, "the server refuses HTTP/1.1, and may speak only HTTP/2")
    phrase = next((known.phrase for known in HTTPStatus if known == status), f"the server answered {status}")
    return Verdict("unchecked" if status in HIDING else "broken", status, phrase)


def fragment_at_the_end(fragment: str, outcome: Outcome) -> str:
    """The anchor that a browser would look for, or nothing if any page has it."""
    for hop in outcome.redirects:
        if hop.location is not None and "#" in hop.location:
            fragment = hop.location.partition("#")[2]
    fragment = fragment.partition(":~:")[0]
    return "" if unquote(fragment).lower() == "top" else fragment


def has_anchor(fragment: str, anchors: frozenset[str]) -> bool:
    if fragment in anchors or (name := unquote(fragment)) in anchors:
        return True
    return f"user-content-{name}" in anchors  # GitHub and its like add this prefix, and a script takes it off


def of_fragment(fragment: str, anchors: frozenset[str], status: int | None, is_shell: bool) -> Verdict | None:
    if has_anchor(fragment, anchors):
        return None
    if is_shell:
        return Verdict("unchecked", status, "the page is an empty application shell until it is rendered")
    if unquote(fragment).startswith(("/", "!")):
        return Verdict("unchecked", status, "the fragment is a route, which only a script can follow")
    return Verdict("broken", status, f"the page has no anchor #{fragment}")
