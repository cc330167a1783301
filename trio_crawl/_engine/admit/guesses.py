"""Where sitemaps are looked for when robots.txt names none, and the sites on which that found nothing."""

from __future__ import annotations

from ..._frontier.protocol import Entry
from ..._web import urls
from ..._web.sitemaps import USUAL_PLACES
from .sites import Sites

ROBOTS = "/robots.txt"

# A state stores its notes with these prefixes. The first has a host and that of the seed which led to it.
_GUESSED, _LISTED = "guessed ", "listed "


def is_guess(entry: Entry) -> bool:
    """Whether it is a place to look for sitemaps that nothing has named."""
    source = entry.source
    is_unnamed = source.kind == "sitemap" and source.referrer is None
    return is_unnamed and urls.split(entry.url)[2].endswith((ROBOTS, *USUAL_PLACES))


def note_guess(sites: Sites, host: str, seed: str) -> None:
    sites.note(f"{_GUESSED}{host} {urls.split(seed)[1]}")


def note_find(sites: Sites, seed: str) -> None:
    sites.note(_LISTED + urls.split(seed)[1])


def hosts_without_sitemaps(sites: Sites) -> list[str]:
    """Seeds that land on one host share its sitemaps, which are put down to the first of them."""
    guessed = [note.split() for note in sites.noted_as(_GUESSED)]
    found = {host for host, seed_host in guessed if sites.has_noted(_LISTED + seed_host)}
    return sorted({host for host, _ in guessed} - found)
