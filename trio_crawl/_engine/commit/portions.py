"""Divides a batch that would hold up a shared frontier, which serves nobody else while it commits."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate, takewhile
from typing import TypeVar

from ..._frontier.protocol import FOR_PARSE, Batch, Entry, Finish
from ..._frontier.states import REFETCH

_T = TypeVar("_T")

# Sizes are in bytes, with an allowance for the work that a row costs however short it is.
LIMIT = 2 * 2**20
_ENTRY, _ROW = 600, 50


class Portions:
    """Owns the links that are yet to go ahead of the batch's first finish.

    S7: a finish, with its items, never goes before its links.
    """

    def __init__(self) -> None:
        self._divided: Finish | None = None
        self._ahead: list[Entry] = []

    def take(self, batch: Batch) -> Batch | None:
        """Take from a batch what must go before the rest, or return None if it can go whole."""
        if self._divided is not None and self._divided not in batch.finishes[:1]:  # committed, or void
            self._divided, self._ahead = None, []
        if self._ahead:
            return Batch(ahead=_take(self._ahead, max(1, _fitting(map(_entry_size, self._ahead)))))
        offers = len(batch.offers)
        fitting = _fitting(_sizes(batch))
        if fitting == offers + len(batch.finishes):
            return None
        if fitting == offers == 0 and self._divided is None:
            self._divided = batch.finishes[0]
            self._ahead = _take_links(self._divided)
            return self.take(batch)
        if (fitting := max(1, fitting)) == offers + len(batch.finishes):
            return None
        portion = Batch(offers=_take(batch.offers, fitting))
        if fitting > offers:  # a job's moves come before its finish
            portion.moves, batch.moves = batch.moves, []
            portion.finishes = _take(batch.finishes, fitting - offers)
        return portion

    def count_duplicates(self, count: int) -> None:
        """Those that went ahead count only with their finish, which a crash may yet undo."""
        if self._divided is not None:
            self._divided.duplicates += count


def _take_links(finish: Finish) -> list[Entry]:
    """The frontier takes a link that comes ahead twice for a repeat after a crash, so true repeats stay."""
    ahead, kept, keys = [], [], set()
    for link in finish.links:
        if link.state == REFETCH or (link.source.role >= FOR_PARSE and link.key in keys):
            kept.append(link)
        else:
            ahead.append(link)
            keys.add(link.key)
    finish.links = kept
    return ahead


def _take(values: list[_T], count: int) -> list[_T]:
    taken = values[:count]
    del values[:count]
    return taken


def _fitting(sizes: Iterable[int]) -> int:
    return sum(1 for _ in takewhile(lambda total: total <= LIMIT, accumulate(sizes)))


def _sizes(batch: Batch) -> Iterable[int]:
    yield from map(_entry_size, batch.offers)
    for finish in batch.finishes:
        rows = [*finish.items, *filter(None, finish.identities), *(key for key, _ in finish.edges)]
        yield _ENTRY + sum(map(_entry_size, finish.links)) + _ROW * len(rows) + sum(map(len, rows))


def _entry_size(entry: Entry) -> int:
    _, referrer, seed, _, request, _ = entry.source
    return _ENTRY + 2 * len(entry.url) + len(referrer or "") + len(seed or "") + len(request or "")
