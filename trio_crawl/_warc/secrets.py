"""What an archive leaves out, so that it can be handed on without a login in it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TypeAlias

from .._fetch.exchange import Role
from .._web.headers import looks_secret

Fields: TypeAlias = list[tuple[bytes, bytes]]

_SECRET_HEADER = re.compile(
    rb"cookie|authorization|authentication|token|secret|passw|api-?key|session|[cx]srf|^x-auth"
)
_URL_HEADERS = frozenset({b"location", b"content-location", b"referer", b"link", b"refresh"})
_USERINFO = re.compile(rb"((?:^|[<=])\s*(?:https?:)?//)[^/?#\s]*@", re.IGNORECASE)
_SECRET_PARAMETER = re.compile(
    rb"((?:password|passwd|pwd|secret|api[_-]?key|(?:access|api|auth|private|refresh|security)[_-]?token)"
    rb"(?:%5D|\])?=)[^&#>\s]+",
    re.IGNORECASE,
)
_LOGIN_WORD = re.compile(
    rb"passw|passcode|passphrase|pwd|secret|token|credential|api_?key|[cx]srf"
    rb"|(?<![a-z])(?:pass|pw|pin|otp|auth|login|username)(?![a-z])",
    re.IGNORECASE,
)


def public_url(url: bytes) -> bytes:
    if b"@" in url:
        url = _USERINFO.sub(rb"\1", url)
    path, mark, query = url.partition(b"?")
    return path + mark + _SECRET_PARAMETER.sub(rb"\1REDACTED", query) if query else url


def public_fields(fields: Iterable[tuple[bytes, bytes]], secret: frozenset[bytes]) -> Fields:
    """`secret` has the names of `Http.secret_headers` in lower case. A server may echo them."""
    return [
        (name, public_url(value) if lower in _URL_HEADERS else value)
        for name, value in fields
        if (lower := name.lower()) not in secret and not _SECRET_HEADER.search(lower)
    ]


def public_request_fields(fields: Iterable[tuple[bytes, bytes]], secret: frozenset[bytes]) -> Fields:
    """Also without what a redirect leaves behind. That test is too broad for a response's `Surrogate-Key`."""
    return [
        (name, value)
        for name, value in public_fields(fields, secret)
        if not looks_secret(name.decode("latin-1"), value.decode("latin-1"))
    ]


def may_be_a_login(body: bytes, role: Role) -> bool:
    """A spider's `setup` is there to log in, and its form's fields may have any names."""
    return role == "client" or _LOGIN_WORD.search(body) is not None
