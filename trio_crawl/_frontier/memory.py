"""The frontier of a crawl with no state: it lasts as long as the process."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from heapq import heappop, heappush

from .ledger import Ledger
from .protocol import Batch, Entry, FrontierConfig, Grant, Recovered
from .states import LEASED, OUT_OF_SCOPE, QUEUED, STARTED


class MemoryTable:
    """The ledger's `Table`, in dictionaries. A host's heap holds its waiting entries, and replaced ones."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._queues: defaultdict[str, list[Entry]] = defaultdict(list)
        self._out_of_scope: defaultdict[str, list[Entry]] = defaultdict(list)
        self._edges: dict[str, list[tuple[str, int]]] = {}
        self._identities: dict[str, int] = {}

    def get(self, key: str) -> Entry | None:
        return self._entries.get(key)

    def save(self, entry: Entry, former_state: str | None) -> None:
        if entry.state == former_state and self._entries[entry.key] is entry:
            return
        self._entries[entry.key] = entry
        if entry.state in (QUEUED, STARTED):
            heappush(self._queues[entry.host], entry)
        elif entry.state == LEASED:
            self._pop(entry.host)
        elif entry.state == OUT_OF_SCOPE:
            self._out_of_scope[entry.host].append(entry)

    def heads(self, wants: dict[str, int]) -> Mapping[str, Iterable[Entry]]:
        return {host: self._waiting(host) for host in wants}

    def _waiting(self, host: str) -> Iterator[Entry]:
        while queue := self._queues.get(host):
            if self._entries[queue[0].key] is queue[0]:
                yield queue[0]
            else:
                self._pop(host)

    def _pop(self, host: str) -> None:
        heappop(self._queues[host])
        if not self._queues[host]:
            del self._queues[host]

    def out_of_scope(self, host: str) -> list[Entry]:
        current = (self._entries[entry.key] for entry in self._out_of_scope.pop(host, ()))
        return [entry for entry in dict.fromkeys(current) if entry.state == OUT_OF_SCOPE]

    def edges(self, key: str) -> Iterable[tuple[str, int]]:
        return self._edges.get(key, ())

    def add_edges(self, key: str, edges: list[tuple[str, int]]) -> None:
        self._edges.setdefault(key, []).extend(edges)

    def add_identities(self, identities: list[str], position: int) -> bool:
        if is_new := self._identities.keys().isdisjoint(identities):
            self._identities.update(dict.fromkeys(identities, position))
        return is_new


class MemoryFrontier:
    """A ledger over a `MemoryTable`. It keeps no items, so readers must take them as they come."""

    durable = False

    def __init__(self, config: FrontierConfig) -> None:
        self.recovered = Recovered()
        self._ledger = Ledger(MemoryTable(), config)

    async def sync(self, batch: Batch) -> Grant:
        return self._ledger.apply(batch)

    async def items(self, start: int, count: int) -> list[str]:
        raise LookupError("a frontier in memory keeps no items")
