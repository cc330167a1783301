"""Responses that stand in a page's place to keep programs out (P17)."""

from __future__ import annotations

from .._model import Headers, has_any
from . import mime
from .patterns import deferred

# A page that only writes about Anubis has the tag escaped.
_ANUBIS = deferred(rb"""<script\s[^<>]{0,200}?\bid=["']?anubis_(?:challenge|version)\b""")
_ANUBIS_WITHIN = 128 * 1024
_MARKS = frozenset({b"cf-mitigated", b"x-amzn-waf-action"})


def challenge(status: int, headers: Headers, body: bytes = b"") -> str | None:
    """What kind of challenge a response is, in words, or None if it is none."""
    if has_any(headers, _MARKS):
        if b"challenge" in b",".join(headers.raw("cf-mitigated")).lower():
            return "a Cloudflare challenge"
        if headers.raw("x-amzn-waf-action"):
            return "an AWS WAF challenge"
    if status == 402:
        return "a demand for payment"
    if body.find(b"anubis_", 0, _ANUBIS_WITHIN) >= 0 and mime.is_html(headers, body):
        return "an Anubis challenge" if _ANUBIS.search(body, 0, _ANUBIS_WITHIN) else None
    return None
