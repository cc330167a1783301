"""The `srcset` attribute, by the HTML standard."""

from __future__ import annotations

import re

from trio_crawl._web.patterns import many

_URL = re.compile(r"[\t\n\f\r ,]*([^\t\n\f\r ,][^\t\n\f\r ]*)")
_DESCRIPTORS = re.compile(many(r"[^,(]+|\([^)]*\)?"))
_DESCRIPTOR = re.compile(r"[^\t\n\f\r ]+")
_SIZE = re.compile(r"0*[1-9][0-9]*[wh]")
_DENSITY = re.compile(r"-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?x")


def candidates(srcset: str) -> list[str]:
    """The unresolved URLs that a browser could choose from."""
    found, position = [], 0
    while match := _URL.match(srcset, position):
        url, position = match[1], match.end()
        if url.endswith(","):
            found.append(url.rstrip(","))
        elif descriptors := _DESCRIPTORS.match(srcset, position):
            position = descriptors.end()
            if _are_valid(_DESCRIPTOR.findall(descriptors[0])):
                found.append(url)
    return found


def _are_valid(descriptors: list[str]) -> bool:
    units = "".join(sorted(descriptor[-1] for descriptor in descriptors))
    if units == "x":
        return bool(_DENSITY.fullmatch(descriptors[0])) and 0 <= float(descriptors[0][:-1]) < float("inf")
    return units in ("", "w", "hw") and all(map(_SIZE.fullmatch, descriptors))
