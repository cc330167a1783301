"""Signed URLs, such as a file store's: which parameters are new each time, and when one expires."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import datetime
from urllib.parse import parse_qsl

# Each parameter that holds a signature, and how the query then states its expiry.
_EXPIRIES: dict[str, Callable[[dict[str, str]], float]] = {
    "X-Amz-Signature": lambda query: _time(query["X-Amz-Date"]) + int(query["X-Amz-Expires"]),
    "X-Goog-Signature": lambda query: _time(query["X-Goog-Date"]) + int(query["X-Goog-Expires"]),
    "Signature": lambda query: int(query["Expires"]),  # CloudFront, and the older S3 and Google Cloud
    "sig": lambda query: _time(query["se"]),  # Azure
}
_SIGNS = {*map(str.lower, _EXPIRIES), "hmac", "expires"}  # any one shows that a URL is signed
# These change with a signature, but may mean something else without one.
_COMPANIONS = {"md5", "token", "jwt", "policy", "key-pair-id", "awsaccesskeyid", "googleaccessid"}
_COMPANIONS |= {"se", "st", "ske", "skt"}
_COMPANION_PREFIXES = ("x-amz-", "x-goog-")


def is_signed(url: str) -> bool:
    return not _SIGNS.isdisjoint(map(_name, url.partition("?")[2].split("&")))


def without_signature(url: str) -> str:
    """What stays the same each time that a bare URL is signed. One that is not signed is as it was."""
    if not is_signed(url):
        return url
    address, _, query = url.partition("?")
    lasting = "&".join(param for param in query.split("&") if not _is_passing(_name(param)))
    return f"{address}?{lasting}".removesuffix("?")


def expiry(url: str) -> float:
    """The wall time that a signed URL states as its last, or else infinity."""
    text = url.partition("?")[2]
    query = dict(parse_qsl(text)) if "sig" in text.lower() else {}
    try:
        return next((stated(query) for name, stated in _EXPIRIES.items() if name in query), math.inf)
    except (KeyError, ValueError, OverflowError):
        return math.inf


def _name(param: str) -> str:
    return param[: max(param.find("="), 0)].lower()


def _is_passing(name: str) -> bool:
    return name in _SIGNS or name in _COMPANIONS or name.startswith(_COMPANION_PREFIXES)


def _time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.timestamp() if moment.tzinfo else math.inf
