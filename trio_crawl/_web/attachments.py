"""Responses that `Content-Disposition` says are to be saved."""

from __future__ import annotations

from .._model import Headers
from .headers import with_fields
from .mime import SNIFFED_BYTES, is_html, is_xml
from .patterns import deferred

_DISPOSITION = deferred(r'\s*"?([\w-]+)"?(?:\s*(?:[;,]|\Z)|\s+\w)')  # some leave out the `;` after it
_BEFORE_MARKUP = b"\xef\xbb\xbf\xfe\xff\0 \t\n\f\r"  # byte-order marks and spaces, in UTF-16 too


def is_attachment(headers: Headers) -> bool:
    """RFC 6266: an unknown type, such as a misspelt one, counts too."""
    found = _DISPOSITION.match(headers.get("content-disposition", ""))
    return found is not None and found[1].lower() != "inline"


def is_mislabelled(headers: Headers, beginning: bytes) -> bool:
    """An attachment that is HTML only by its type, which PHP gives to all that it sends."""
    return is_attachment(headers) and is_html(headers, b"") and not _may_be_html(beginning)


def _may_be_html(beginning: bytes) -> bool:
    """Sniffing knows only a few first tags, and any other must not cost a page its links."""
    is_markup = beginning[:SNIFFED_BYTES].lstrip(_BEFORE_MARKUP).startswith(b"<")
    return is_html(Headers(), beginning) or (is_markup and not is_xml(Headers(), beginning))


def as_any_file(headers: Headers) -> Headers:
    return with_fields(headers, {b"content-type": "application/octet-stream"})
