"""A leased entry, while this process works on it."""

from __future__ import annotations

from dataclasses import dataclass

from ..._attempt import Attempt
from ..._fetch.hosts import Host
from ..._frontier.protocol import Entry


@dataclass(slots=True, eq=False)
class Job:
    entry: Entry
    attempt: Attempt | None  # None until its first exchange has ended
    depth: int
    host: Host
    origin: str
    target: str
    taken: bool  # its redirect leads to a page in its own right
    begun: bool = False  # counted against its host's budget, and not yet committed
    running: bool = False  # a worker has it
    since: float = 0.0  # when it began to wait for its host

    @property
    def at(self) -> str:
        """The key of the URL that it is to ask for next."""
        return (self.attempt and self.attempt.key) or self.entry.key

    @property
    def is_seed(self) -> bool:
        return self.entry.source.kind in ("seed", "added")

    @property
    def is_page(self) -> bool:
        return self.entry.source.kind != "sitemap"

    def __lt__(self, other: Job) -> bool:
        mine = self.attempt is None, -self.entry.source.priority, self.entry.order
        return mine < (other.attempt is None, -other.entry.source.priority, other.entry.order)
