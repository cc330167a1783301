"""Dates and waits in response headers."""

from __future__ import annotations

import re
from datetime import UTC, datetime

from .._model import Headers

REDIRECTS = frozenset({301, 302, 303, 307, 308})
LONGEST_WAIT = 1e9  # seconds, about 32 years: as good as for ever, and safe to add to a clock

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LONGEST_DATE = 200
_DATE_TOKEN = re.compile(r"[0-9A-Za-z:]+")
_DATE_PARTS = {
    "time": re.compile(r"\d\d?:\d\d?:\d\d?(?!\d)"),
    "day": re.compile(r"\d\d?(?!\d)"),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"\d{2,4}(?!\d)"),
}
_OFFSET = re.compile(r"(?:\s|gmt|utc|:\d\d)([+-])([01]\d):?([0-5]\d)(?!\d)")
_ZONE_HOURS = {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_SECONDS = re.compile(r"\+?(\d++(?:\.\d*+)?)\s*+(?:s|secs?|seconds?)?", re.ASCII | re.IGNORECASE)
# A proxy may join repeated fields with commas; the comma after a weekday is part of its date.
_BETWEEN_VALUES = re.compile(r"(?<=\d)\s?,|(?<=GMT)\s?,")


def http_date(text: str) -> float | None:
    """A date as a wall time, in any of RFC 9110's three forms or their usual corruptions.

    The parts may come in any order, as in a cookie's date (RFC 6265 5.1.1). With no zone it is in GMT.
    """
    if len(text) > _LONGEST_DATE:
        return None
    text = text.lower()
    tokens = _DATE_TOKEN.findall(text)
    parts: dict[str, str] = {}
    for token in tokens:
        for name, pattern in _DATE_PARTS.items():
            if name not in parts and (part := pattern.match(token)):
                parts[name] = part[0]
                break
    if len(parts) < len(_DATE_PARTS):
        return None
    year, month, day = int(parts["year"]), _MONTHS.index(parts["month"]) + 1, int(parts["day"])
    if year < 100:
        year += 1900 if year >= 70 else 2000
    hour, minute, second = map(int, parts["time"].split(":"))
    if year < 1601 or second > 60:  # 60 is a leap second
        return None
    try:
        moment = datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp() + second
    except ValueError:
        return None
    if offset := _OFFSET.search(text):
        return moment - int(f"{offset[1]}1") * (int(offset[2]) * 3600 + int(offset[3]) * 60)
    return moment - _ZONE_HOURS.get(tokens[-1], 0) * 3600


def retry_after(headers: Headers, now: float) -> float | None:
    """The longest wait that Retry-After asks for, in seconds.

    A date is read against the response's own Date, so a server whose clock is wrong is still understood.
    """
    dates = [date for text in headers.get_list("date") if (date := http_date(text)) is not None]
    sent = min(dates, default=now)
    waits: list[float] = []
    for field in headers.get_list("retry-after"):
        waits += _waits(_BETWEEN_VALUES.split(field), sent) or _waits([field], sent)
    return min(max(0.0, *waits), LONGEST_WAIT) if waits else None


def _waits(values: list[str], now: float) -> list[float]:
    return [wait for value in values if (wait := _wait(value.strip(' \t"'), now)) is not None]


def _wait(value: str, now: float) -> float | None:
    if seconds := _SECONDS.fullmatch(value):
        return float(seconds[1])
    if (date := http_date(value)) is not None:
        return date - now
    try:
        moment = datetime.fromisoformat(value)  # not HTTP's form, but some APIs send it
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now
