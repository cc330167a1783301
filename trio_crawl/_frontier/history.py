"""What a refreshed state keeps from round to round, and what a page's commit adds to it."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

# A round's marks, which a state stores among its cursors.
FINISHED, AT_MAX_PAGES, AT_MAX_ITEMS = "round finished", "round at max_pages", "round at max_items"
OUTPUTS_EMPTIED = "outputs emptied"
STALLED = "round stalled"  # its last run ended no page, as all that are left are on parked hosts
IN_VAIN = "round in vain"  # no seed answered, or no page was there, so nobody will have used its outputs

BY_VALUE = "value "  # then its digest: the identity of an item that has no other


class KnownPage(NamedTuple):
    """A page or a sitemap, as it was last read."""

    basis: str | None = None  # a digest of the code, options and request that it was read with
    status: int | None = None
    etag: str | None = None
    modified: str | None = None
    lastmod: float | None = None  # as a sitemap had it when the page last answered
    leads: bytes | None = None  # opaque here; None if a crawl without rounds read it


class Yield(NamedTuple):
    """One item of one page."""

    identity: str
    digest: str | None  # of what is compared; None for a record from before the rounds
    item: str | None  # its JSON; None once it is the one that stands
    # For `--unique`: no two items that stand share either.
    address: str | None = None
    text: str | None = None


@dataclass(slots=True, eq=False)
class Memo:
    """What a job's end says of the pages that it passed, by their names. It is committed with its finish."""

    read: dict[str, KnownPage] = field(default_factory=dict)
    yields: dict[str, list[Yield]] = field(default_factory=dict)  # of those that were read
    kept: list[str] = field(default_factory=list)  # unchanged or failed, so their items stand
    confirmed: dict[str, float | None] = field(default_factory=dict)  # the unchanged, with their lastmod
    gone: list[str] = field(default_factory=list)  # identities that no other page can yield
    lastmods: dict[str, float] = field(default_factory=dict)  # that a sitemap gives, by key
    is_repeated: bool = False  # a round may make this request several times, and the yields add up


class Comparer(Protocol):
    """What only the engine knows of items, for those that a crawl without rounds has stored."""

    def inherit(self, item: str, identity: str | None, state_of: Callable[[str], str | None]) -> Yield | None:
        """None for one that a round would not have yielded. `state_of` gives an entry's state by key."""

    def is_like(self, old: str, new: str) -> bool: ...


def change_text(change: str, item: str) -> str:
    return f'{{"change": "{change}", "item": {item}}}'


def split_change(text: str) -> tuple[str, str]:
    head, _, rest = text.partition(', "item": ')
    return head.split('"')[3], rest[:-1]


def url_in(item: str) -> str | None:
    value: Any = json.loads(item)
    return url if isinstance(value, dict) and isinstance(url := value.get("url"), str) else None
