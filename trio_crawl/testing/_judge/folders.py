"""Where the seeds came to rest, by redirect or by refresh, and what lies in their folders."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, fields
from urllib.parse import unquote, urljoin, urlsplit

from .._log import Exchange
from .links import canonical, moved_to


@dataclass(slots=True)
class _Moved(Exchange):
    """An answer on a seed's way whose refresh has no delay. Every rule takes it for a redirect."""

    target: str = ""

    @property
    def location(self) -> str | None:
        return self.target


def with_moves(
    log: list[Exchange], seeds: Iterable[str], most_hops: int, obeys_nofollow: Callable[[str], bool]
) -> list[Exchange]:
    """The log, with a `location` for each such refresh. One that leads back along its way is only a link."""
    ways: dict[str, tuple[str, ...]] = {url: (url,) for url in map(canonical, seeds)}
    judged = []
    for each in log:
        way = ways.get(canonical(each.url), ())
        if 0 < len(way) <= most_hops and each.method == "GET" and each.location is None:
            target = moved_to(each, obeys_nofollow=obeys_nofollow(each.host))
            if target is not None and canonical(target) not in way:
                known = {field.name: getattr(each, field.name) for field in fields(Exchange)}
                each = _Moved(**known, target=target)
        if way and each.location is not None:
            ways.setdefault(canonical(each.location), (*way, canonical(each.location)))
        judged.append(each)
    return judged


def seeds_ways(log: list[Exchange], seeds: Iterable[str]) -> set[str]:
    """The seeds, and every URL that they led on to."""
    found = set(map(canonical, seeds))
    hops = [(canonical(each.url), canonical(each.location)) for each in log if each.location]
    while more := {target for source, target in hops if source in found} - found:
        found |= more
    return found


def folders_of(urls: Collection[str], log: Iterable[Exchange]) -> set[str]:
    """Each folder as a URL. `/docs` stands for `/docs/` if it was reached from there."""
    hops = ((urlsplit(each.url).path, canonical(each.location)) for each in log if each.location)
    respelled = {url: path for path, url in hops if path == f"{urlsplit(url).path}/"}
    return {urljoin(url, respelled.get(url, ".")) for url in urls}


def is_within(url: str, folders: Iterable[str]) -> bool:
    """It must be so as it is written, and also to a server that undoes its escapes first."""
    site, names = _site(url), _names(url)
    for folder in folders:
        start = _names(folder)[:-1]
        if _site(folder) == site and names[: len(start)] == start:
            rest = re.sub(r";[^/]*", "", "/".join(names[len(start) :]).replace("\\", "/"))
            if len(start) == 1 or posixpath.normpath(f"./{rest}").split("/")[0] != "..":
                return True
    return False


def _site(url: str) -> str:
    return re.sub(r"^www\.|\.(?=:|$)", "", urlsplit(url).netloc)


def _names(url: str) -> list[str]:
    return [unquote(name, "latin-1") for name in urlsplit(url).path.split("/")]
