"""P10, for what a Referer gives away."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urlsplit

from .case import Breach, Case


def told_too_much(case: Case) -> Iterator[Breach]:
    """Only the crawler's own are judged. A user's code or headers may say what they like."""
    if not case.only_follows_links:
        return
    given = {*case.own_referers, *case.http.headers.values(), *case.http.secret_headers.values()}
    for exchange in case.log:
        if (referer := exchange.headers.get("referer")) is None or referer in given:
            continue
        source, target = urlsplit(referer), urlsplit(exchange.url)
        if not case.http.referer:
            yield Breach("a Referer was sent, with referer=False", [exchange])
        elif "@" in source.netloc or "#" in referer:
            yield Breach("a Referer carried credentials or a fragment", [exchange])
        elif (source.scheme, target.scheme) == ("https", "http"):
            yield Breach(f"the Referer {referer} went from https to http", [exchange])
        elif source[:2] != target[:2] and (source.path, source.query) != ("/", ""):
            yield Breach(f"the Referer {referer} told {exchange.origin} more than an origin", [exchange])
