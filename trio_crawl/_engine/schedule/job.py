"""A leased entry, while this process works on it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ..._attempt import Attempt
from ..._fetch.context import Answer
from ..._fetch.health import Failed, Verdict, verdict_on
from ..._fetch.host import Host
from ..._fetch.trust import Privileges
from ..._frontier.protocol import Entry, Finish
from ..._page import Page

if TYPE_CHECKING:
    from ..records import Timing
    from ..transfer import Transfer

_USUAL, _NONE = Privileges(), Privileges(as_seed=False)


class Doubt(NamedTuple):
    """What a job ends with if its host turns out to be well."""

    failed: Failed
    answer: Answer
    rendered: Page | None = None  # for an answer that was sound, but whose page may lack parts


@dataclass(slots=True, eq=False, repr=False)
class Job:
    """One URL's next exchange. `Jobs` writes it, but for `since`, the scheduler's, and its worker's own."""

    entry: Entry
    attempt: Attempt | None  # None until its first exchange has ended
    depth: int
    host: Host
    origin: str
    target: str  # the path and query
    taken: bool = False  # its redirect leads to a page in its own right
    only_looks: bool = False  # that is so, but the page is fetched to see whether it asks for a login
    begun: bool = False  # counted against its host's budget, and not yet committed
    is_paid: bool = False  # the other visit to its page has been counted against that budget
    running: bool = False  # a worker has it
    since: float = 0.0  # when it began to wait for its host
    timing: Timing | None = None  # of its last exchange, if its record or an event is to tell
    transfer: Transfer | None = None  # of its last exchange, if that may have brought a file
    doubt: Doubt | None = None
    before_commit: Callable[[Finish], None] | None = None  # a round adds what it has learnt of the page
    was_spared: bool = False  # it has had the benefit of a doubt, which a broken page must not have for ever
    is_link: bool = field(init=False)
    is_seed: bool = field(init=False)
    is_page: bool = field(init=False)  # only pages count toward budgets, and reach middleware and `on_event`
    is_requisite: bool = field(init=False)

    def __post_init__(self) -> None:
        kind = self.entry.source.kind
        self.is_link = kind == "link"
        self.is_seed = kind in ("seed", "added")
        self.is_page = kind != "sitemap"
        self.is_requisite = self.entry.is_requisite

    @property
    def url(self) -> str:
        """The URL that it is to ask for next."""
        return self.entry.url if self.attempt is None else self.attempt.url

    @property
    def at(self) -> str:
        """That URL's key."""
        return (self.attempt and self.attempt.key) or self.entry.key

    @property
    def seed(self) -> str:
        """The URL of the seed that led to it."""
        return self.entry.source.seed or self.entry.url

    @property
    def referrer(self) -> str | None:
        """The page whose link or callback led to it. What a sitemap lists is at depth 0, and has none."""
        is_led = (self.entry.depth and self.is_link) or self.is_requisite
        return self.entry.source.referrer if is_led else None

    @property
    def priority(self) -> int:
        return self.entry.source.priority

    @property
    def may_show_a_lapse(self) -> bool:
        """Whether a spider's `is_logged_out` is asked about it."""
        return self.is_page and not self.is_requisite

    @property
    def privileges(self) -> Privileges:
        """P10, P11: an added URL may come from a stranger."""
        return _NONE if self.entry.source.kind == "added" else _USUAL

    def settle_doubt(self, *, can_wait: bool) -> Verdict:
        """S10: if it is to be tried again, its doubt is gone."""
        assert self.doubt is not None
        failed, host = self.doubt.failed, self.host
        if (verdict := verdict_on(failed, host.health, host.seen, can_wait)) is Verdict.TRY_AGAIN:
            self.was_spared |= host.seen.down < failed.at <= host.seen.eased
            self.doubt = None
        return verdict

    def ending(self, state: str, at_state: str | None = None) -> Finish:
        """Its commit, so far with no links."""
        return Finish(self.entry.key, state, self.at, self.depth, at_state)
