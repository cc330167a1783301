"""The dates of a sitemap's pages, in the spellings that sites use."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import NamedTuple

_ISO = re.compile(
    r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d\d)(\d\d))?"
    r"(?:[T ] ?(\d\d?):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?"
    r" ?(?:(Z|UTC|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?)",
    re.ASCII | re.IGNORECASE,
)
_UNIX = re.compile(r"(1\d{9})(\d{3})?", re.ASCII)
_MINUTE, _DAY = 60, 24 * 3600  # the first also allows for a clock that is a little out
_FURTHEST_WEST = 12 * 3600


class Lastmod(NamedTuple):
    """A date may name a whole day, and a time may lack its zone."""

    start: datetime
    seconds: int  # for how long after `start` an edit could still be given this value


def parse_lastmod(text: str) -> Lastmod | None:
    text = " ".join(text.split())
    try:
        if unix := _UNIX.fullmatch(text):
            return Lastmod(datetime.fromtimestamp(int(unix[1]), UTC), _MINUTE)
        if iso := _ISO.fullmatch(text):
            return _from_iso(iso)
        found = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    is_zoned = found.tzinfo is not None
    return Lastmod(
        found if is_zoned else found.replace(tzinfo=UTC), _MINUTE + _FURTHEST_WEST * (not is_zoned)
    )


def _from_iso(iso: re.Match[str]) -> Lastmod:
    year, month, day, short_month, short_day, hour, minute, second, fraction, utc, sign, *offset = (
        iso.groups()
    )
    month, day = month or short_month, day or short_day
    east = timedelta(hours=int(offset[0] or 0), minutes=int(offset[1] or 0))
    date = int(year), int(month or 1), int(day or 1)
    time = int(hour or 0), int(minute or 0), int(second or 0), int((fraction or "").ljust(6, "0")[:6])
    start = datetime(*date, *time, timezone(-east if sign == "-" else east))
    # Many a site pads a mere date with a time of midnight.
    seconds = _MINUTE if any(time) else _DAY * (1 if day else 31 if month else 366)
    return Lastmod(start, seconds + (0 if (utc or sign) and any(time) else _FURTHEST_WEST))


class Lastmods(Mapping[str, datetime]):
    """By URL. The texts are parsed on first use, and those that are no date are left out."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts

    @cached_property
    def _parsed(self) -> dict[str, Lastmod]:
        return {url: found for url, text in self._texts.items() if (found := parse_lastmod(text))}

    def spans(self) -> dict[str, tuple[float, float]]:
        """The first and the last Unix time that each may mean."""
        return {
            url: (at := start.timestamp(), at + seconds) for url, (start, seconds) in self._parsed.items()
        }

    def __getitem__(self, url: str) -> datetime:
        return self._parsed[url].start

    def __iter__(self) -> Iterator[str]:
        return iter(self._parsed)

    def __len__(self) -> int:
        return len(self._parsed)

    def __repr__(self) -> str:
        return repr(dict(self))
