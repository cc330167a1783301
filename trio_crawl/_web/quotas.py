"""Headers that say that a quota of requests is spent (P15)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .._model import Headers, has_any
from .headers import LONGEST_WAIT, server_time, wait_until
from .patterns import deferred

_PREFIXES = ("ratelimit-", "x-ratelimit-", "x-rate-limit-")
_NAMES = frozenset({b"ratelimit", *(f"{prefix}remaining".encode() for prefix in _PREFIXES)})
_NONE_LEFT = deferred(r"\s*0+(?:\.0*)?\s*(?:;.*)?")
# No quota lasts for years, so a larger number is a Unix time, in seconds or in milliseconds.
_UNIX_SECONDS, _UNIX_MILLISECONDS = 1e9, 1e12


def quota_wait(headers: Headers, now: float) -> float | None:
    """The seconds until every spent quota is renewed, or None if none is spent."""
    if not has_any(headers, _NAMES):
        return None
    sent = server_time(headers, now)
    waits = [wait for reset in _resets(headers) if (wait := _seconds(reset, sent)) is not None]
    return min(max(0.0, *waits), LONGEST_WAIT) if waits else None


def _seconds(reset: str, sent: float) -> float | None:
    if not re.fullmatch(r"\d+(?:\.\d*)?", reset, re.ASCII):
        return wait_until(reset, sent)
    if (number := float(reset)) < _UNIX_SECONDS:
        return number
    return (number / 1000 if number >= _UNIX_MILLISECONDS else number) - sent


def _resets(headers: Headers) -> Iterator[str]:
    for prefix in _PREFIXES:
        left, reset = headers.get(f"{prefix}remaining", "").split(","), headers.get(f"{prefix}reset", "")
        if spent := [number for number, count in enumerate(left) if _NONE_LEFT.fullmatch(count)]:
            # Several quotas come as two lists in the same order. A lone date has a comma too.
            resets = reset.split(",") if reset.count(",") + 1 == len(left) else [reset] * len(left)
            yield from (resets[number].strip() for number in spent)
    for field in headers.raw("ratelimit"):  # each alone, so that a malformed one hides no other
        for _, limit in _structured(field, "list") or ():
            if limit.get("r") == 0:
                yield str(limit.get("t"))
        older = _structured(field, "dictionary") or {}  # the form of the standard's earlier drafts
        if older.get("remaining", [None])[0] == 0 and "reset" in older:
            yield str(older["reset"][0])


def _structured(field: bytes, kind: str) -> Any:
    try:
        import http_sf

        return http_sf.parse(field, tltype=kind)
    except (ValueError, OSError):  # with no file left for the import, other pauses must still be heeded
        return None
