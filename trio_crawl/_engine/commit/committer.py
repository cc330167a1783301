"""The frontier's writes. Whatever gathers during one commit makes the next batch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import field
from typing import TYPE_CHECKING, Protocol, TypeAlias

from ..._fetch.hosts import Hosts
from ..._fetch.stats import Stats
from ..._frontier.protocol import Batch, Entry, Finish, Frontier, Grant, Move, SharedFrontier, kept
from ..._model import CrawlError
from ..._part import part
from ..._tasks import Wakeup
from .cursors import Item, ItemCursor, Loader

if TYPE_CHECKING:
    from ..._frontier.sharing import Claim

_Sealed: TypeAlias = tuple[Batch, list[Item], list[Callable[[Grant], None]]]


class CommitListener(Protocol):
    """Who acts on each commit: `Jobs`, or in a shared crawl the `ClusterMember` in front of it."""

    def claim(self) -> Claim | None:
        """What to tell a shared frontier, as a batch is about to leave."""

    def granted(self, batch: Batch, grant: Grant) -> None: ...


@part
class Committer:
    """Owns the open batch, and is the only caller of `Frontier.sync`. Each change asks for a commit.

    S7: a page's state, links and items are in one batch, and no reader sees an item before its commit.
    Changed hosts, counters and `take_notes()` ask for no commit of their own: they ride with the next.

    On a shared frontier a large batch goes in portions, and a page's links may then go ahead of the rest
    of it. Whoever waits for a commit waits for the last portion.
    """

    _frontier: Frontier
    _hosts: Hosts
    _stats: Stats
    _take_notes: Callable[[], tuple[list[str], list[str]]]
    _dispatcher_wakeup: Wakeup
    _buffer: int
    _item_type: Loader | None = None
    withheld_items: bool = False  # past the item budget
    uncommitted: int = 0  # pages that a crash would repeat
    is_partial: bool = False  # the commit under way, or else the last, is of a portion
    _batch: Batch = field(default_factory=Batch)
    _items: list[Item] = field(default_factory=list)
    _callbacks: list[Callable[[Grant], None]] = field(default_factory=list)
    _new: list[bool] = field(default_factory=list)  # for each offer that has left in a portion
    _offers_gone: int = 0
    _cursors: list[ItemCursor] = field(default_factory=list)
    _saved_cursors: dict[str, ItemCursor] = field(default_factory=dict)
    _full_since: float | None = None
    _wanted: bool = True
    _syncing: bool = False
    _commits: int = 0
    _stopped: bool = False
    _work: Wakeup = field(default_factory=Wakeup)
    _committed: Wakeup = field(default_factory=Wakeup)

    def __post_init__(self) -> None:
        recovered = self._frontier.recovered
        self.states: Mapping[str, int] = recovered.states  # as of the last commit
        self.items, self.duplicates = recovered.items, recovered.duplicates
        self.duplicate_items = recovered.duplicate_items
        self._portions = None
        if isinstance(self._frontier, SharedFrontier):
            from .portions import Portions

            self._portions = Portions()
        self.first_stocked = recovered.stocked  # the hosts for which an earlier run left work
        self._saved_counts, self._positions = recovered.counts, recovered.cursors

    def totals(self) -> Stats:
        """The counters of every run, and of every process in a shared crawl."""
        return self._stats.plus(self._saved_counts)

    def is_settled(self) -> bool:
        return not (self._wanted or self._syncing)

    def open_offers(self) -> int:
        return len(self._batch.offers)

    # The open batch

    def wake(self) -> None:
        """Ask for a commit."""
        self._wanted = True
        self._work.wake()

    def save_hosts(self) -> None:
        """Ask for a commit, if it would keep their state anywhere."""
        if self._frontier.durable:
            self.wake()

    def offer(self, entries: Iterable[Entry]) -> None:
        self._batch.offers += entries
        self.wake()

    async def offer_one(self, entry: Entry) -> bool | None:
        """Whether an entry was new, once it is committed; None if it never will be."""
        answers: list[bool] = []
        index = self._offers_gone + self.open_offers()
        self.offer([entry])
        self.after_commit(lambda grant: answers.append(grant.new[index]))
        await self.flush()
        return answers[0] if answers else None

    def move(self, move: Move) -> None:
        self._batch.moves.append(move)
        self.wake()

    def finish(self, finish: Finish, items: list[Item]) -> None:
        finish.items = [item.text for item in items]
        if any(item.identity for item in items):
            finish.identities = [item.identity for item in items]
        self._batch.finishes.append(finish)
        self._items += items
        self.uncommitted += 1
        self.wake()

    def want(self, host: str, count: int, *, is_busy: bool) -> None:
        self._batch.wants[host] = count
        if is_busy:
            self._batch.busy.add(host)
        self.wake()

    def want_nothing(self) -> None:
        self._batch.wants.clear()
        self.wake()

    def save_number(self, name: str, number: int) -> None:
        """The next run finds it among its cursors."""
        self._batch.cursors[name] = number
        self.wake()

    async def commit_number(self, name: str, number: int) -> None:
        """As `save_number`, for a caller that must not go on without it."""
        grants: list[Grant] = []
        self.save_number(name, number)
        self.after_commit(grants.append)
        await self.flush()
        if not grants:
            raise CrawlError("the state can no longer be written")

    def sweep(self) -> None:
        self._batch.sweeps = True
        self.wake()

    def void(self) -> None:
        """S8: drop what rests on leases that have lapsed."""
        self.uncommitted -= len(self._batch.finishes)
        self._batch, self._items = Batch(offers=self._batch.offers, rescope=self._batch.rescope), []
        self._hosts.take_unsaved()
        self.wake()

    def after_commit(self, callback: Callable[[Grant], None]) -> None:
        self._callbacks.append(callback)
        self.wake()

    async def flush(self) -> None:
        """Wait until all that has gathered so far is committed, or the committer has stopped."""
        awaited = self._commits + 1 + (self._syncing and not self.is_partial)
        self.wake()
        while self._commits < awaited and not self._stopped:
            await self._committed.wait()

    async def next_commit(self) -> None:
        await self._committed.wait()

    # The readers of committed items

    def cursor_at(self, position: int, *, as_text: bool, own_items_only: bool = False) -> ItemCursor:
        cursor = ItemCursor(
            self._frontier,
            position,
            self._buffer,
            self._dispatcher_wakeup,
            as_text,
            own_items_only,
            self._item_type,
        )
        self._cursors.append(cursor)
        return cursor

    def cursor_named(self, name: str, *, as_text: bool) -> ItemCursor:
        """For a reader that cannot tell its own place. In a shared crawl it gets only this process's."""
        is_shared = isinstance(self._frontier, SharedFrontier)
        cursor = self.cursor_at(self._positions.get(name, 0), as_text=as_text, own_items_only=is_shared)
        if cursor.keeps_its_place:
            self._saved_cursors[name] = cursor
        return cursor

    def readers_are_behind(self, now: float) -> bool:
        """S4: whether new pages must wait for a reader. The time for which they do is counted."""
        full = any(map(ItemCursor.is_full, self._cursors))
        if self._full_since is not None:
            self._stats.store_waiting += now - self._full_since
        elif full:
            self._stats.store_waits += 1
        self._full_since = now if full else None
        return full

    # The task

    async def run(self, listener: CommitListener) -> None:
        try:
            while True:
                while not self._wanted:
                    await self._work.wait()
                await self._commit(listener)
        finally:
            self._stopped = True
            self._committed.wake()

    async def _commit(self, listener: CommitListener) -> None:
        portion = None if self._portions is None else self._portions.take(self._batch)
        self.is_partial = portion is not None
        claim = listener.claim()
        batch, items, callbacks = self._seal(claim) if portion is None else self._seal_portion(portion, claim)
        self._wanted, self._syncing = self.is_partial, True
        grant = await self._frontier.sync(batch)
        self._syncing = False
        if self._portions is not None and self.is_partial:
            self._portions.count_duplicates(grant.duplicates_ahead)
            self._new += grant.new
        else:
            self._commits += 1
            grant.new[:0], self._new = self._new, []
        self.states, self.items, self.duplicates = grant.states, grant.items, grant.duplicates
        self.duplicate_items, items = grant.duplicate_items, kept(items, grant)
        self.uncommitted -= len(batch.finishes)
        if grant.share is not None:
            self._saved_counts = grant.share.counts
            if grant.share.lapsed:
                items = []
                for cursor in self._cursors:
                    cursor.doubt(grant.items)
        released = items[: max(0, grant.items - grant.first_item)]
        self.withheld_items = grant.first_item + len(items) > grant.items
        for cursor in self._cursors:
            cursor.publish(grant.first_item, released, grant.items, len(batch.finishes))
        listener.granted(batch, grant)
        for callback in callbacks:
            callback(grant)
        self._committed.wake()
        self._dispatcher_wakeup.wake()

    def _seal_portion(self, portion: Batch, claim: Claim | None) -> _Sealed:
        """Hosts stay for the last, as they count pages that are not committed until then."""
        count = sum(len(finish.items) for finish in portion.finishes)
        items, self._items = self._items[:count], self._items[count:]
        self._offers_gone += len(portion.offers)
        portion.claim = claim
        portion.notes, rescope = self._take_notes()
        self._batch.rescope += rescope  # after the last of the links that the old scope judged
        return portion, items, []

    def _seal(self, claim: Claim | None) -> _Sealed:
        batch, items, callbacks = self._batch, self._items, self._callbacks
        self._batch, self._items, self._callbacks = Batch(), [], []
        batch.claim, self._offers_gone = claim, 0
        batch.notes, rescope = self._take_notes()
        batch.rescope += rescope
        hosts = self._hosts.take_unsaved()
        if self._frontier.durable:
            batch.hosts = {name: copy(state) for name, state in hosts.items()}
            batch.cursors |= {name: cursor.position for name, cursor in self._saved_cursors.items()}
            self._saved_counts = vars(self.totals())
            batch.counts = self._stats.take()
        return batch, items, callbacks
