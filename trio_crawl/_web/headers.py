"""Dates, waits and credentials in headers."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from .._model import Headers
from .patterns import deferred

REDIRECTS = frozenset({301, 302, 303, 307, 308})
LONGEST_WAIT = 1e9  # seconds, about 32 years: as good as for ever, and safe to add to a clock

_SECRET_WORDS = (
    *("auth", "cookie", "credential", "csrf", "jwt", "key", "pass", "secret", "session", "signature"),
    *("token", "xsrf"),
)
_SECONDS = deferred(r"\+?(\d+(?:\.\d*)?)\s*(?:s|secs?|seconds?)?", re.ASCII | re.IGNORECASE)
# A proxy may join repeated fields with commas; the comma after a weekday is part of its date.
_BETWEEN_VALUES = deferred(r"(?<=\d)\s?,|(?<=GMT)\s?,")
# The library would take `GMT-0500` and `-05:00` for GMT, which could cut a pause short.
_OFFSET = deferred(r"(?<=:\d\d)\s?(?:GMT|UTC)?([+-]\d\d):?(?=\d\d)")


def http_date(text: str) -> float | None:
    """A date in any of RFC 9110's three forms, as a wall time. With no zone it is in GMT."""
    text = _OFFSET.sub(r" \1", text).replace(":59:60", ":59:59")  # `datetime` has no leap second
    try:
        return _wall_time(parsedate_to_datetime(text))
    except (ValueError, OverflowError):
        return None


def _wall_time(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def server_time(headers: Headers, now: float) -> float:
    """What a response's dates are read against, so that a server whose clock is wrong is still understood."""
    dates = [date for text in headers.get_list("date") if (date := http_date(text)) is not None]
    return min(dates, default=now)


def retry_after(headers: Headers, now: float) -> float | None:
    """The longest wait that Retry-After asks for, in seconds (P6)."""
    if not headers.raw("retry-after"):
        return None
    sent = server_time(headers, now)
    waits: list[float] = []
    for field in headers.get_list("retry-after"):
        waits += _waits(_BETWEEN_VALUES.split(field), sent) or _waits([field], sent)
    return min(max(0.0, *waits), LONGEST_WAIT) if waits else None


def _waits(values: list[str], now: float) -> list[float]:
    return [wait for value in values if (wait := wait_until(value.strip(' \t"'), now)) is not None]


def wait_until(value: str, now: float) -> float | None:
    """The seconds that a count of them, or a date, stands for."""
    if seconds := _SECONDS.fullmatch(value):
        return float(seconds[1])
    if (date := http_date(value)) is not None:
        return date - now
    try:
        return _wall_time(datetime.fromisoformat(value)) - now  # not HTTP's form, but some APIs send it
    except ValueError:
        return None


def declared_length(headers: Headers) -> int | None:
    values = headers.raw("content-length")
    if values and values[0].isdigit() and len(values[0]) < 20 and not headers.raw("transfer-encoding"):
        return int(values[0])
    return None


def with_fields(headers: Headers, fields: dict[bytes, str | None]) -> Headers:
    """A copy with these in place of any of their names, which are in lower case. None removes one."""
    others = [(name, value) for name, value in headers.pairs() if name not in fields]
    return Headers([*others, *((name, value) for name, value in fields.items() if value is not None)])


def looks_secret(name: str, value: str) -> bool:
    """Whether a request's header may be a credential."""
    is_named_so = any(word in name.lower() for word in _SECRET_WORDS)
    return is_named_so or value.lower().startswith(("bearer ", "basic "))
