"""What a batch and a grant carry besides, when several processes share a frontier."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .._model import HostState
from .protocol import Activity


@dataclass(slots=True, eq=False, repr=False)
class Claim:
    """What a process tells a shared frontier of its hosts."""

    needs: list[str] = field(default_factory=list)  # hosts that it must borrow, as for a robots.txt hop
    releases: dict[str, bool] = field(default_factory=dict)  # with whether the host's delay has passed
    activity: Activity = "busy"
    rejoin: bool = False  # it has given up its lease
    retire: bool = False


class Acquired(NamedTuple):
    """A host that this process now holds."""

    host: str
    state: HostState
    may_be_recent: bool  # its last exchange may have been just now


@dataclass(slots=True, eq=False, repr=False)
class Share:
    """What a shared frontier tells a process."""

    until: float  # on Trio's clock: when it must stop sending, unless it has renewed
    lapsed: bool  # of the batch, only notes, offers and counts were committed, under a new epoch
    acquired: list[Acquired]
    asked: list[str]  # its hosts that another process needs
    retried: list[tuple[str, int, int]]  # its hosts, with the pages and errors that another has queued again
    surplus: int  # how many hosts it has beyond its share
    members: int
    all_parked: bool
    notes: list[str]
    counts: dict[str, float]
    was_away: bool = False  # the frontier could not be reached at first
