"""Links with session ids: each gets its own answer, and a site that keeps making new ones still ends."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace

from .._web.sessions import guesses
from ._bounds import Bounds
from ._content import Content

MOST_IDS = 5  # for one URL


class Sessions:
    """Owns the count of the ids that each URL was asked for with, and a digest of the pages that have any."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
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

    def admits(self, url: str) -> bool:
        """Asked once of each link. An id that only looks like a session's may be one of many stories'."""
        bounds = self._bounds
        if not bounds.has_session(url):
            return True
        key = bounds.sessionless(url) if url in self._renewed else bounds.page(url)
        self._tried[key] += 1
        return self._tried[key] <= MOST_IDS
