"""Responses that `Content-Disposition` says are to be saved."""

from __future__ import annotations

from .._model import Headers
from .mime import is_html


def is_attachment(headers: Headers) -> bool:
    return headers.get("content-disposition", "").partition(";")[0].strip().lower() == "attachment"


def is_mislabelled(headers: Headers, beginning: bytes) -> bool:
    """An attachment that is HTML only by its type, which PHP gives to all that it sends."""
    return is_attachment(headers) and is_html(headers, b"") and not is_html(Headers(), beginning)


def as_any_file(headers: Headers) -> Headers:
    others = [pair for pair in headers.pairs() if pair[0] != b"content-type"]
    return Headers([*others, (b"content-type", "application/octet-stream")])
