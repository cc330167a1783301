"""A requisite as a frontier entry: what a page needs in order to show."""

from __future__ import annotations

from collections.abc import Sequence

from ..._frontier.protocol import AS_REQUISITE, Entry, Finish, Source
from ..._frontier.states import LANDED, QUEUED, TRAP
from ..._model import Request
from ..._web import urls
from .entries import Entries

_MOST_NESTING = 10  # no scope or depth ends a chain of style sheets


def add_requisites(
    entries: Entries, finish: Finish, page: Entry, found: Sequence[str], source: Source
) -> None:
    """Put them in their page's commit. P9: they are at its depth, and only an exclusion rules one out.

    A higher priority at each level has a page made whole before the next is begun, and counts nesting.
    """
    level = 1 + (page.source.priority if page.is_requisite else 0)
    request = Request(page.url, outside=True, priority=level)
    source = source._replace(priority=level, request=entries.stored_form(request))
    new = []
    for url in found:
        is_too_deep = level > _MOST_NESTING
        if is_too_deep or entries.is_news(url + AS_REQUISITE):
            state = TRAP if is_too_deep else entries.skip_state(url, request) or QUEUED
            new.append(Entry(entries.key(url), url, urls.split(url)[1], finish.depth, source, state))
    finish.links += entries.as_requisites(new, found)


def twin_of(key: str) -> str:
    """The key of the same URL in its other role: as a page or as a requisite."""
    return key.removesuffix(AS_REQUISITE) if key.endswith(AS_REQUISITE) else key + AS_REQUISITE


def served_twin(finish: Finish, url: str) -> Entry:
    """The entry that keeps a URL from being queued in its other role, in any run or process."""
    source = Source(referrer=finish.key)
    return Entry(twin_of(finish.at), url, urls.split(url)[1], finish.depth, source, LANDED)
