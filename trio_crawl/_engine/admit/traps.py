"""Which of a page's links are traps by the way that the crawl came to them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..._frontier.protocol import Entry, Finish
from ..._frontier.states import QUEUED, TRAP
from ..._web import growth, urls

_GENERATION = 20_000


class _Trail(NamedTuple):
    """What is known of the way to a page."""

    cost: int = 0
    heard: frozenset[str] | None = None  # its referrer's `offered`, if this process read the referrer
    offered: frozenset[str] = frozenset()  # the steps that its links add, if its URL ends in one of them


class Traps:
    """Owns what the growth of each recent page's URL has cost, along the links that led to it.

    The sum is made once for a page, and links are weighed only on a page that is near the allowance. A
    state does not keep the sums: one that is missing is estimated from the page's URL and its referrer.
    """

    def __init__(self, strip_params: frozenset[str]) -> None:
        self._strip = strip_params
        # By the URL's hash, which is smaller than the URL. The older half is dropped when the newer is full.
        self._trails: dict[int, _Trail] = {}
        self._older: dict[int, _Trail] = {}

    def trace(self, entry: Entry) -> None:
        """Note how a link that is about to be fetched came about."""
        page, cost, before = self._url(entry.key), 0, None
        if entry.source.referrer is not None and entry.depth:
            referrer = urls.identity(entry.source.referrer, self._strip)
            before = self._trail(referrer)
            so_far = before.cost if before else None
            # With nothing to carry on, only a longer URL can have a cost.
            if (so_far or len(page) > len(referrer)) and (step := growth.step(referrer, page)) is not None:
                cost = _total(so_far, step, referrer, page, entry.depth)
        self._note(page, _shared(cost, before.offered if before else None))

    def mark(self, finish: Finish, found: Sequence[Entry], links: Sequence[str]) -> list[Entry]:
        """Set aside the traps that a page has `found`, and return them. `links` are all that it has."""
        page = self._url(finish.at)
        cost, heard = self._on_arrival(page if finish.at == finish.key else self._url(finish.key), page)
        traps: list[Entry] = []
        offered: set[str] = set()
        if finish.depth:
            new = " ".join([entry.key for entry in found])
            for echo in growth.echoes(page, links, new, finish.depth):
                offered |= echo.steps
                if echo.is_loud:
                    # A page that answers every path offers what the one before it did. A real folder's
                    # other contents are its own.
                    steps = echo.taken if heard is None else heard
                    traps += [entry for entry in found if echo.is_made_by(self._url(entry.key), steps)]
        self._note(page, _shared(cost, heard, frozenset(offered)))
        if cost + growth.DEAREST > growth.ALLOWANCE:
            traps += [each for each in found if each.state == QUEUED and self._is_overgrown(page, cost, each)]
        traps = [entry for entry in dict.fromkeys(traps) if entry.state == QUEUED]
        for entry in traps:
            entry.state = TRAP
        return traps

    def _is_overgrown(self, page: str, cost: int, entry: Entry) -> bool:
        link = urls.identity(entry.url, self._strip)
        step = growth.step(page, link)
        return step is not None and _total(cost, step, page, link, 0) > growth.ALLOWANCE

    def _on_arrival(self, asked: str, page: str) -> tuple[int, frozenset[str] | None]:
        cost, heard, _ = self._trail(asked) or _Trail()
        if page != asked and (step := growth.step(asked, page)) and page != f"{asked}/":
            cost += step.cost
        return cost, heard

    def _url(self, key: str) -> str:
        """A key may go on with a method or a number, and one from an older state may hold a session id."""
        return urls.identity(key.partition(" ")[0].partition("#")[0], self._strip)

    def _trail(self, url: str) -> _Trail | None:
        return self._trails.get(hash(url)) or self._older.get(hash(url))

    def _note(self, url: str, trail: _Trail) -> None:
        if len(self._trails) >= _GENERATION:
            self._older, self._trails = self._trails, {}
        self._trails[hash(url)] = trail


_shared = lru_cache(maxsize=256)(_Trail)  # nearly all are alike, and so are all of one trap's


def _total(so_far: int | None, step: growth.Step, page: str, link: str, depth: int) -> int:
    if "?" in link and "?" not in page:  # a query's growth is not charged with the path's
        return step.cost
    if so_far is None:
        return min(growth.ALLOWANCE, step.cost * max(1, min(step.most, depth)))
    return so_far + step.cost
