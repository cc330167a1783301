"""What the engine asks of a frontier: `sync(batch) -> grant`, and the data that it carries."""

from __future__ import annotations

import time
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

from .._attempt import Attempt
from .._model import HostState
from .states import QUEUED

if TYPE_CHECKING:
    from .history import Memo
    from .sharing import Claim, Share

_T = TypeVar("_T")

Kind: TypeAlias = Literal["link", "seed", "added", "sitemap"]

# What a page is wanted for, which decides what happens when two sources name it. The numbers are stored.
PLAIN = 0
LISTED = 1  # a sitemap lists it for a spider's `parse`, so any request for it has the better claim
FOR_PARSE = 2  # a request that names `parse` as its callback, and has no `meta`
PARTICULAR = 3  # a request with another callback, or with `meta`

LAST_PRIORITY = -(10**9) - 1  # below that of any `Request`
BUILT_IN = "(built-in)"  # the name that a state stores for a crawl with no spider
SECOND_VISIT = "#again"  # added to the key of a request whose page a sitemap has had first
AS_REQUISITE = "#requisite"  # added to the key of a URL that a page needs in order to show
WITHHELD = "#withheld"  # in the key that counts a page whose response refused the purpose
NEVER_COUNTED = -1  # the `order` of an offer that is no duplicate, however often it is made


class Source(NamedTuple):
    """Why a URL is wanted. All the links of a page share one, which keeps a long queue small.

    A state stores it as a list, so the order of its fields never changes.
    """

    kind: Kind = "link"
    referrer: str | None = None  # for a `landed` entry, the key of the page that ended here
    seed: str | None = None  # None for a seed itself
    priority: int = 0
    request: Any = None  # opaque here; a JSON value if the frontier is durable
    role: int = PLAIN

    @property
    def may_be_overtaken(self) -> bool:
        """Whether only a sitemap is behind it."""
        return self.role == LISTED or self.kind == "sitemap"


@dataclass(slots=True, eq=False)
class Entry:
    """One URL that was discovered. S1: there is one for each key, for as long as the state lasts."""

    key: str
    url: str
    host: str  # of its next exchange
    depth: int
    source: Source
    state: str = QUEUED
    attempt: Attempt | None = None
    # Of discovery, once the frontier has set it. A seed is offered with its place in the input, which
    # every run and process gives again, so that each place is counted as a duplicate at most once.
    order: int = 0

    @property
    def is_requisite(self) -> bool:
        return self.key.endswith(AS_REQUISITE)

    def __lt__(self, other: Entry) -> bool:
        """The order within a host: started work, then by priority, then first come."""
        if self.attempt is other.attempt and self.source.priority == other.source.priority:  # the usual case
            return self.order < other.order
        mine = self.attempt is None, -self.source.priority, self.order
        return mine < (other.attempt is None, -other.source.priority, other.order)


@dataclass(slots=True, eq=False)
class Move:
    """A leased entry's progress. With `release` it goes back to the queue of `host`."""

    key: str
    host: str
    attempt: Attempt | None
    release: bool
    hop: Entry | None = None  # a redirect's target, offered in the state `hop`
    hop_from: str | None = None  # the key that redirected


# An item may have several identities, and is dropped if any was seen. No identity holds this.
BETWEEN_IDENTITIES = "\n"


@dataclass(slots=True, eq=False)
class Finish:
    """A leased entry's end. Its state, links and items are committed together."""

    key: str
    state: str
    at: str  # the key of the last URL that it asked for or was refused
    depth: int  # of `at`, as far as the engine knew
    at_state: str | None = None  # what `at` becomes, if it is a hop
    links: list[Entry] = field(default_factory=list)
    edges: list[tuple[str, int]] = field(default_factory=list)  # key and added depth; with `max_depth` only
    items: list[Any] = field(default_factory=list)  # JSON texts if the frontier is durable
    duplicates: int = 0  # requests that were found to be so before this commit
    identities: list[str | None] = field(default_factory=list)  # one for each item, or empty if none has one
    memo: Memo | None = None  # in a round, which has its items there


Activity: TypeAlias = Literal["busy", "idle", "parked"]


@dataclass(slots=True, eq=False, repr=False)
class Batch:
    """Applied whole or not at all, in the order of its fields."""

    notes: list[str] = field(default_factory=list)  # short strings that the engine wants remembered
    offers: list[Entry] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    finishes: list[Finish] = field(default_factory=list)
    # Links that go ahead of a finish too large for one batch. After a crash they may come again.
    ahead: list[Entry] = field(default_factory=list)
    rescope: list[str] = field(default_factory=list)  # hosts whose out-of-scope entries get another look
    hosts: dict[str, HostState] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)  # to add
    cursors: dict[str, int] = field(default_factory=dict)  # how many items each reader has had
    wants: dict[str, int] = field(default_factory=dict)  # how many entries to lease, by host
    busy: set[str] = field(default_factory=set)  # those of them whose `LISTED` entries must wait
    claim: Claim | None = None
    sweeps: bool = False  # a round is complete, so what it has not reached is gone


class Lease(NamedTuple):
    """An entry that is this process's to work on, until a `Move` releases it or a `Finish` ends it."""

    entry: Entry
    depth: int
    taken: bool  # whether its redirect leads to a page in its own right
    is_paid: bool = False  # a second visit, whose first has been counted against its host's budget


@dataclass(slots=True, eq=False, repr=False)
class Grant:
    """The frontier's answer to a batch, once that is committed."""

    new: list[bool] = field(default_factory=list)  # for each offer, whether it was queued
    skipped: list[Entry] = field(default_factory=list)  # entries that this batch set aside
    lowered: dict[str, int] = field(default_factory=dict)  # shorter depths of leased entries and their hops
    leases: list[Lease] = field(default_factory=list)
    stocked: dict[str, bool] = field(default_factory=dict)  # whether a host now has entries waiting
    held_back: list[str] = field(default_factory=list)  # hosts not stocked only because they are busy
    duplicates: int = 0  # requests with a callback or `meta` that the whole crawl has dropped as seen
    duplicates_ahead: int = 0  # those in this batch's `ahead`, which are left for their finish to add
    states: Mapping[str, int] = field(default_factory=dict)  # how many entries are in each state
    first_item: int = 0  # where this batch's items begin in the log of all items
    items: int = 0  # how much of that log the item budget releases
    dropped_items: list[int] = field(default_factory=list)  # the duplicates' places among this batch's items
    duplicate_items: int = 0  # in the whole crawl
    share: Share | None = None


class FrontierConfig(NamedTuple):
    """What this run asks of the frontier."""

    max_depth: int | None = None
    max_pages: int | None = None
    max_items: int | None = None
    spider: str = ""
    settings: Mapping[str, str] = {}  # by state, a digest of what decided it
    retry_failed: bool = False
    lease: float = 30.0
    wall_clock: Callable[[], float] = time.time


@dataclass(slots=True, eq=False, repr=False)
class Recovered:
    """What earlier runs left."""

    states: dict[str, int] = field(default_factory=dict)
    stocked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    hosts: dict[str, HostState] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)
    cursors: dict[str, int] = field(default_factory=dict)
    items: int = 0
    duplicates: int = 0
    duplicate_items: int = 0


def kept(items: list[_T], grant: Grant) -> list[_T]:
    """Those of a batch's items that its commit added to the log."""
    if not grant.dropped_items:
        return items
    dropped = set(grant.dropped_items)
    return [item for place, item in enumerate(items) if place not in dropped]


class Frontier(Protocol):
    """Owns every entry and the log of items. `sync` is its only write, and applies a batch whole (S7)."""

    durable: bool
    recovered: Recovered

    async def sync(self, batch: Batch) -> Grant: ...

    async def items(self, start: int, count: int) -> list[str]:
        """Part of the log of items, as JSON texts. Only a durable frontier keeps it.

        It gives fewer than `count` if they fill a batch's bytes, but at least one.
        """
        ...


@runtime_checkable
class SharedFrontier(Frontier, Protocol):
    """One that several processes use at once. Its batches carry a `Claim`, and its grants a `Share`."""

    async def hosts(self) -> dict[str, HostState]: ...


AFTER_AN_ADDRESS = " #;?"  # in a key, what may follow a URL's path: a method, a role, a session or a query


class StateReader(Protocol):
    """Looks into a state, also while its crawl runs. It writes nothing, and holds a few entries at a time."""

    round: int | None  # if the state is refreshed

    async def get(self, keys: Sequence[str]) -> list[Entry]:
        """Those of them that there are."""

    def in_states(self, beginnings: Sequence[str]) -> AsyncGenerator[list[Entry], None]:
        """The entries whose state begins with one of these."""

    def at_address(self, address: str) -> AsyncGenerator[list[Entry], None]:
        """The entries whose key is this URL, and then one of `AFTER_AN_ADDRESS` and anything else."""

    async def host(self, name: str) -> HostState | None: ...

    async def last_round(self, key: str) -> int | None:
        """The last round that reached a page which is not gone. 0 is the crawl before the rounds."""
