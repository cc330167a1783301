"""The frontier's rules, over any table of entries. No I/O of its own."""

from __future__ import annotations

import sys
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from typing import Protocol

from .protocol import (
    BETWEEN_IDENTITIES,
    FOR_PARSE,
    LISTED,
    PARTICULAR,
    SECOND_VISIT,
    Batch,
    Entry,
    Finish,
    FrontierConfig,
    Grant,
    Lease,
    Move,
    Source,
)
from .states import (
    DISALLOWED,
    HOP,
    HOST_BUDGET,
    LANDED,
    LEASED,
    NOFOLLOW,
    OUT_OF_SCOPE,
    PURPOSE,
    QUEUED,
    REFETCH,
    SET_ASIDE,
    STARTED,
    TOO_DEEP,
    is_page,
    is_skip,
    spare_pages,
)

_WAITING = (QUEUED, STARTED)


class Table(Protocol):
    """Where a ledger keeps its entries and their links. It decides nothing."""

    def get(self, key: str) -> Entry | None: ...

    def save(self, entry: Entry, former_state: str | None) -> None:
        """Note a new or changed entry. A waiting one changes its place only by being replaced."""

    def heads(self, wants: dict[str, int]) -> Mapping[str, Iterable[Entry]]:
        """Each host's waiting entries in order: one more than it wants, if it has them.

        They are read lazily, and each is leased before the next is read.
        """

    def out_of_scope(self, host: str) -> list[Entry]: ...

    def edges(self, key: str) -> Iterable[tuple[str, int]]: ...

    def add_edges(self, key: str, edges: list[tuple[str, int]]) -> None: ...

    def add_identities(self, identities: list[str], position: int) -> bool:
        """If all are new, note them with their item's position in the log. Say whether they were."""


class Ledger:
    """During a run, the only writer of entries' states. S2: `states` counts them exactly.

    `redis.lua` is its twin.
    """

    def __init__(self, table: Table, config: FrontierConfig) -> None:
        self.states: Counter[str] = Counter()
        self.seen = 0
        self.logged_items = 0
        self.released_items = 0
        self.duplicates = 0
        self.duplicate_items = 0
        self.seeds = 0  # the furthest place in the input that has been offered
        self._table = table
        self._config = config
        self._max_depth = sys.maxsize if config.max_depth is None else config.max_depth
        self._grant = Grant()

    def apply(self, batch: Batch) -> Grant:
        grant = self._grant = Grant(first_item=self.logged_items)
        grant.new = [self._offer(entry, is_counted=self._is_news(entry.order)) for entry in batch.offers]
        for move in batch.moves:
            self._move(move)
        for finish in batch.finishes:
            self._finish(finish)
            self._log_items(finish)
        counted = self.duplicates
        for link in batch.ahead:
            self._offer(link, is_ahead=True)
        grant.duplicates_ahead, self.duplicates = self.duplicates - counted, counted
        for host in batch.rescope if self.states[OUT_OF_SCOPE] else ():
            for entry in self._table.out_of_scope(host):
                self.queue(entry)
        self._lease(batch.wants, batch.busy)
        grant.duplicates, grant.duplicate_items = self.duplicates, self.duplicate_items
        grant.items = self.release_items()
        grant.states = dict(self.states)
        return grant

    def release_items(self) -> int:
        """S3: items past the budget stay in the log, so that a run with a larger one loses none."""
        allowed = sys.maxsize if self._config.max_items is None else self._config.max_items
        self.released_items = max(self.released_items, min(self.logged_items, allowed))
        return self.released_items

    def queue(self, entry: Entry) -> None:
        self._set(entry, self._waiting_state(entry), entry.state)

    def _waiting_state(self, entry: Entry) -> str:
        """P9: nothing too deep is queued."""
        if entry.attempt is not None:
            return STARTED
        return TOO_DEEP if entry.depth > self._max_depth else QUEUED

    def _set(self, entry: Entry, state: str, former: str | None) -> None:
        if former is not None:
            self.states[former] -= 1
        self.states[state] += 1
        entry.state = state
        self._table.save(entry, former)
        if state in _WAITING:
            self._grant.stocked[entry.host] = True
        elif is_skip(state) and not is_skip(former):
            self._grant.skipped.append(entry)

    def _is_news(self, place: int) -> bool:
        furthest, self.seeds = self.seeds, max(self.seeds, place)
        return place == 0 or place > furthest

    def _offer(self, new: Entry, *, is_counted: bool = True, is_ahead: bool = False) -> bool:
        """S1: a known URL is queued only if it was set aside, and this offer is better."""
        old = self._table.get(new.key)
        state = new.state
        if state == REFETCH:
            state = QUEUED
            if old is not None and old.state not in SET_ASIDE:
                new.key, old = f"{new.key}#{self.seen}", None
        if old is not None and _overtakes(new, old):
            is_particular = new.source.role == PARTICULAR and state == QUEUED
            can_yield = _can_yield(old, state)
            if is_particular and (
                self._table.get(new.key + SECOND_VISIT) or not (can_yield or old.state in SET_ASIDE)
            ):
                new.key, new.depth = new.key + SECOND_VISIT, min(new.depth, old.depth)
                old = self._table.get(new.key)
            elif can_yield:
                return self._replace(old, new, state if state in (QUEUED, HOP) else old.state)
        elif old is not None and state == QUEUED and old.state in SET_ASIDE and _overtakes(old, new):
            new.url, new.source = old.url, old.source  # the sitemap lets it in, but it keeps its callback
        is_promoted = old is not None and new.source.kind == "seed" and old.source.kind == "link"
        if old is None:
            self.seen += 1
            new.order = self.seen
        elif (
            (old.state == NOFOLLOW and state != NOFOLLOW)
            or (old.state in SET_ASIDE and state in (QUEUED, HOP))
            or (is_promoted and old.state in (DISALLOWED, PURPOSE, HOST_BUDGET))  # every seed gets a record
        ):
            new.order = old.order
            if old.state != NOFOLLOW:
                new.depth = min(new.depth, old.depth)
        else:
            dropped = new.source
            if is_ahead and old.state != LANDED and old.source == dropped:  # its own page has sent it before
                is_counted = False
            # Another priority would need another place in the queue.
            if is_promoted and old.state == QUEUED and old.source.priority == new.source.priority:
                dropped, old.source, is_counted = old.source, new.source, True
                self._table.save(old, QUEUED)
            if is_counted and state == QUEUED and dropped.role >= FOR_PARSE:
                self.duplicates += 1
            if state != NOFOLLOW and new.depth < old.depth:
                self._lower([(old.key, new.depth)])
            return False
        self._set(new, self._waiting_state(new) if state == QUEUED else state, old.state if old else None)
        return new.state == QUEUED

    def _replace(self, old: Entry, new: Entry, state: str) -> bool:
        new.order, new.depth = old.order, min(new.depth, old.depth)
        self._set(new, self._waiting_state(new) if state == QUEUED else state, old.state)
        return new.state == QUEUED

    def _lower(self, paths: Iterable[tuple[str, int]]) -> None:
        """L1: pass shorter depths along the stored links, with no second fetch."""
        todo = deque(paths)
        while todo:
            key, depth = todo.popleft()
            entry = self._table.get(key)
            if entry is None or entry.depth <= depth or entry.state == NOFOLLOW:
                continue
            entry.depth = depth
            if entry.state == TOO_DEEP:
                self.queue(entry)
            else:
                self._table.save(entry, entry.state)
            if entry.state in (LEASED, HOP):
                self._grant.lowered[key] = depth
            todo.extend((target, depth + step) for target, step in self._table.edges(key))

    def _leased(self, key: str) -> Entry:
        entry = self._table.get(key)
        assert entry is not None, key
        assert entry.state == LEASED, (key, entry.state)
        return entry

    def _link(self, key: str, edges: list[tuple[str, int]], depth_used: int) -> None:
        if edges and (entry := self._table.get(key)) is not None:
            self._table.add_edges(key, edges)
            if entry.depth < depth_used:
                self._lower((target, entry.depth + step) for target, step in edges)

    def _move(self, move: Move) -> None:
        entry = self._leased(move.key)
        entry.host, entry.attempt = move.host, move.attempt
        if move.hop is not None and move.hop_from is not None:
            depth_used = move.hop.depth
            self._offer(move.hop)
            if self._config.max_depth is not None:
                self._link(move.hop_from, [(move.hop.key, 0)], depth_used)
        if move.release:
            self.queue(entry)
        else:
            self._table.save(entry, LEASED)

    def _finish(self, finish: Finish) -> None:
        entry = self._leased(finish.key)
        entry.attempt = None
        self._set(entry, finish.state, LEASED)
        if finish.at_state is not None and (hop := self._table.get(finish.at)) and hop.state == HOP:
            if finish.at_state == LANDED:
                hop.source = Source(referrer=finish.key, role=hop.source.role)
            self._set(hop, finish.at_state, HOP)
        for link in finish.links:
            self._offer(link)
        self._link(finish.at, finish.edges, finish.depth)
        self.duplicates += finish.duplicates

    def _log_items(self, finish: Finish) -> None:
        """An item whose identity has been seen never enters the log, so it spends none of the budget."""
        if not finish.identities:
            self.logged_items += len(finish.items)
        dropped = self._grant.dropped_items
        for identity in finish.identities:
            if identity is None or self._table.add_identities(
                identity.split(BETWEEN_IDENTITIES), self.logged_items
            ):
                self.logged_items += 1
            else:
                dropped.append(self.logged_items - self._grant.first_item + len(dropped))
                self.duplicate_items += 1

    def _lease(self, wants: dict[str, int], busy: set[str]) -> None:
        """S3: no new page is leased beyond the page budget.

        One that only a sitemap lists waits while its host has others under way, which may yet ask for it.
        """
        limit = self._config.max_pages
        spare = sys.maxsize if limit is None else spare_pages(self.states, limit)
        for host, entries in self._table.heads(wants).items():
            self._grant.stocked[host], is_busy = False, host in busy
            for position, entry in enumerate(entries):
                if position == wants[host] or (spare <= 0 and entry.attempt is None):
                    self._grant.stocked[host] = True
                    break
                if is_busy and entry.source.role == LISTED and entry.attempt is None:
                    self._grant.held_back.append(host)
                    break
                is_busy = is_busy or not entry.source.may_be_overtaken
                spare -= entry.attempt is None
                self._set(entry, LEASED, entry.state)
                self._grant.leases.append(self._describe(entry))

    def _is_paid(self, entry: Entry) -> bool:
        if entry.attempt is not None or not entry.key.endswith(SECOND_VISIT):
            return False
        first = self._table.get(entry.key.removesuffix(SECOND_VISIT))
        if first is None or first.source.role != LISTED:
            return False
        return is_page(first.state) or first.attempt is not None

    def _describe(self, entry: Entry) -> Lease:
        target = (
            self._table.get(entry.attempt.key) if entry.attempt is not None and entry.attempt.key else None
        )
        if target is None or target.key == entry.key:
            return Lease(entry, entry.depth, False, self._is_paid(entry))
        ours = target.state == HOP or (target.state == LANDED and target.source.referrer == entry.key)
        ours = ours or (entry.source.role == PARTICULAR and target.source.may_be_overtaken)
        return Lease(entry, min(entry.depth, target.depth) if ours else entry.depth, not ours)


def _overtakes(one: Entry, other: Entry) -> bool:
    """Whether the spider asked for the one, and only a sitemap for the other."""
    return other.source.may_be_overtaken and not one.source.may_be_overtaken and one.state != NOFOLLOW


def _can_yield(old: Entry, offered: str) -> bool:
    """Whether it is a listed page that has not been fetched, and can give its place to such an offer."""
    if old.source.role != LISTED:
        return False
    return old.state == QUEUED or old.state in SET_ASIDE or (is_skip(old.state) and offered != HOP)
