"""Links with session ids: none passes by another's answer on a guess, and a site that makes new ones ends."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace

from .._web.sessions import guesses
from ._bounds import Bounds
from ._content import Content

_MOST_IDS = 5  # for one URL


class Sessions:
    """Owns the count of the ids that each URL was asked for with, and a digest of the pages that have any."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._in_a_session: set[str] = set()
        self._tried: Counter[str] = Counter()
        self._alike: defaultdict[int, set[str]] = defaultdict(set)  # the pages that have each digest
        self._renewed: set[str] = set()  # links whose guessed ids have shown themselves to be a session's

    def sift(self, content: Content, title: str | None) -> Content:
        """Without its links if it only repeats a page that was read in another session."""
        bounds, links = self._bounds, content.links or []
        shapes = [(bounds.sessionless(each.url), each.fragment, each.text) for each in links if each.is_valid]
        alike = self._alike[hash((bounds.sessionless(content.url), title, *shapes))]
        if (page := bounds.page(content.url)) in alike:
            return replace(content, links=[])
        if alike:  # it may yet be another page, so its links stay, and any that go unasked are listed
            own = set(guesses(content.url))
            self._renewed.update(
                each.url for each in links if each.is_valid and not own.issuperset(guesses(each.url))
            )
        alike.add(page)
        return content

    def is_answered_by_another(self, url: str) -> bool:
        """Asked once of each link: whether the same URL has been asked for in another session."""
        if not self._bounds.has_sure_session(url):
            return False
        is_known = (key := self._bounds.identity(url)) in self._in_a_session
        self._in_a_session.add(key)
        return is_known

    def admits(self, url: str) -> bool:
        """Asked once of each link. An id that only looks like a session's may be one of many stories'."""
        if url not in self._renewed:
            return True
        self._tried[key := self._bounds.sessionless(url)] += 1
        return self._tried[key] <= _MOST_IDS
