"""The `Referer` that a visitor's browser would send for a link, as some servers answer by it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import Headers
from .._web import urls
from .._web.referrers import referer_for

if TYPE_CHECKING:
    from turbohtml import Document, Element

NONE = "no-referrer"
DEFAULT = "strict-origin-when-cross-origin"

_ORIGIN_ONLY = ("origin", "strict-origin")
# P10: those that would tell more than the default are held to it.
_AS_DEFAULT = (DEFAULT, "origin-when-cross-origin", "no-referrer-when-downgrade", "unsafe-url")
_KNOWN = {NONE, "same-origin", *_ORIGIN_ONLY, *_AS_DEFAULT}


def policies(headers: Headers, tree: Document | None = None) -> dict[Element | None, str]:
    """The referrer policy of each element that has its own, and under None that of all other links."""
    named = ",".join(headers.get_list("referrer-policy")).split(",")
    found: dict[Element | None, str] = {}
    for element in () if tree is None else tree.select('meta[name="referrer" i], [referrerpolicy], a[rel]'):
        if element.tag == "meta":
            named.append(element.attr("content") or "")
        elif "noreferrer" in (element.attr("rel") or "").lower().split():
            found[element] = NONE
        elif (own := (element.attr("referrerpolicy") or "").lower()) in _KNOWN:
            found[element] = own
    names = (name.strip().lower() for name in reversed(named))  # the last that is known wins
    return found | {None: next((name for name in names if name in _KNOWN), DEFAULT)}


def referer(page: str, link: str, policy: str) -> str | None:
    origin = urls.split(page)[0]
    if policy == NONE or (policy == "same-origin" and urls.split(link)[0] != origin):
        return None
    return referer_for(f"{origin}/" if policy in _ORIGIN_ONLY else page, link)
