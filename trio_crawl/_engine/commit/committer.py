"""The one task that talks to the frontier. Whatever gathers during a commit makes the next batch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from copy import copy

from ..._fetch.hosts import Hosts
from ..._frontier.protocol import Batch, Entry, Finish, Frontier, Grant
from ..._tasks import Wakeup
from .cursors import Item, ItemCursor


class Committer:
    def __init__(self, frontier: Frontier, hosts: Hosts, counts: defaultdict[str, float]) -> None:
        self.frontier = frontier
        self.batch = Batch()
        self.states: Mapping[str, int] = frontier.recovered.states
        self.items = frontier.recovered.items
        self.withheld_items = False
        self.uncommitted = 0  # pages that a crash would repeat
        self.readers: list[ItemCursor] = []
        self.cursors: dict[str, ItemCursor] = {}  # outlets whose readers cannot tell their own place
        self.on_seal: Callable[[Batch], None] = lambda batch: None
        self.on_grant: Callable[[Batch, Grant], None] = lambda batch, grant: None
        self.on_commit: Callable[[], None] = lambda: None
        self._hosts = hosts
        self._counts = counts
        self._saved_counts = defaultdict(float, frontier.recovered.counts)
        self._items: list[Item] = []
        self._callbacks: list[Callable[[Grant], None]] = []
        self._wanted = True
        self._syncing = False
        self._commits = 0
        self._stopped = False
        self._work = Wakeup()
        self._committed = Wakeup()

    def counts(self) -> defaultdict[str, float]:
        totals = copy(self._saved_counts)
        for name, count in self._counts.items():
            totals[name] += count
        return totals

    def is_settled(self) -> bool:
        return not (self._wanted or self._syncing)

    def wake(self) -> None:
        """Ask for a commit. Call it after changing `batch`."""
        self._wanted = True
        self._work.wake()

    def finish(self, finish: Finish, items: list[Item]) -> None:
        finish.items = [item.text for item in items]
        self.batch.finishes.append(finish)
        self._items += items
        self.uncommitted += 1
        self.wake()

    def void(self) -> None:
        """Drop what rests on leases that have lapsed."""
        batch = self.batch
        self.uncommitted -= len(batch.finishes)
        self.batch, self._items = Batch(notes=batch.notes, offers=batch.offers, rescope=batch.rescope), []
        self._hosts.unsaved.clear()
        self.wake()

    def after_commit(self, callback: Callable[[Grant], None]) -> None:
        self._callbacks.append(callback)
        self.wake()

    async def offer(self, entry: Entry) -> bool | None:
        """Whether an entry was new, once it is committed; None if it never will be."""
        answers: list[bool] = []
        index = len(self.batch.offers)
        self.batch.offers.append(entry)
        self.after_commit(lambda grant: answers.append(grant.new[index]))
        await self.flush()
        return answers[0] if answers else None

    async def flush(self) -> None:
        """Wait until all that has gathered so far is committed, or the keeper has stopped."""
        awaited = self._commits + 1 + self._syncing
        self.wake()
        while self._commits < awaited and not self._stopped:
            await self._committed.wait()

    async def next_commit(self) -> None:
        await self._committed.wait()

    async def run(self) -> None:
        try:
            while True:
                while not self._wanted:
                    await self._work.wait()
                await self._commit()
        finally:
            self._stopped = True
            self._committed.wake()

    async def _commit(self) -> None:
        batch, items, callbacks = self._seal()
        self._wanted, self._syncing = False, True
        grant = await self.frontier.sync(batch)
        self._syncing = False
        self._commits += 1
        self.states, self.items = grant.states, grant.items
        self.uncommitted -= len(batch.finishes)
        if grant.share is not None:
            self._saved_counts = defaultdict(float, grant.share.counts)
            if grant.share.lapsed:
                items = []
                for cursor in self.readers:
                    cursor.doubt(grant.items)
        released = items[: max(0, grant.items - grant.first_item)]
        self.withheld_items = grant.first_item + len(items) > grant.items
        for cursor in self.readers:
            cursor.publish(grant.first_item, released, grant.items, len(batch.finishes))
        self.on_grant(batch, grant)
        for callback in callbacks:
            callback(grant)
        self._committed.wake()
        self.on_commit()

    def _seal(self) -> tuple[Batch, list[Item], list[Callable[[Grant], None]]]:
        self.on_seal(self.batch)
        sealed = batch, _, _ = self.batch, self._items, self._callbacks
        self.batch, self._items, self._callbacks = Batch(), [], []
        if self.frontier.durable:
            batch.hosts = {name: copy(state) for name, state in self._hosts.unsaved.items()}
            batch.cursors |= {name: cursor.position for name, cursor in self.cursors.items()}
            batch.counts = dict(self._counts)
            self._saved_counts = self.counts()
            self._counts.clear()
        self._hosts.unsaved.clear()
        self._hosts.urgent = False
        return sealed
