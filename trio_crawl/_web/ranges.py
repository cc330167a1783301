"""Carrying on with a body that was cut: ranges and their validators, by RFC 9110."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._model import Headers
from .headers import declared_length, http_date

_STRONG_ETAG = re.compile(r'"[!#-~]{0,1024}"')
_CONTENT_RANGE = re.compile(r"bytes[ =](\d{1,19})-(\d{1,19})/(\d{1,19}|\*)", re.ASCII | re.IGNORECASE)
_CLOCKS_DIFFER = 60.0


class Span(NamedTuple):
    """The bytes of a whole body that one response holds."""

    start: int
    end: int | None  # just past the last
    total: int | None


def strong_validator(headers: Headers, now: float) -> str | None:
    """What `If-Range` may say: a value that changes whenever any byte does."""
    if (etag := headers.get("etag")) is not None:  # a date may not stand in for a weak one
        return etag if _STRONG_ETAG.fullmatch(etag) else None
    text = headers.get("last-modified", "")
    if not (text.isascii() and text.isprintable()) or (modified := http_date(text)) is None:
        return None
    # It counts whole seconds, so a file could change again within the one that it names.
    return text if modified + 1 <= (http_date(headers.get("date", "")) or now - _CLOCKS_DIFFER) else None


def is_same_version(headers: Headers, validator: str) -> bool:
    """Of a 206, as some servers heed `Range` and ignore `If-Range`."""
    return headers.get("etag" if validator.startswith('"') else "last-modified", validator) == validator


def span_of(headers: Headers) -> Span | None:
    """That of a 206, or None if it does not name one range that can be."""
    if (match := _CONTENT_RANGE.fullmatch(headers.get("content-range", ""))) is None:
        return None
    start, end, total = int(match[1]), int(match[2]) + 1, None if match[3] == "*" else int(match[3])
    return Span(start, end, total) if start < end and (total is None or end <= total) else None


def has_its_length(span: Span, headers: Headers) -> bool:
    """Some servers name the range that was asked for, and send the whole file under it."""
    length = None if "transfer-encoding" in headers else declared_length(headers)
    return length is None or span.start + length == span.end
