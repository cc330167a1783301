"""How a round ends, and what it does to the outputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field

import trio

from ..._api.report import StopReason
from ..._frontier.history import AT_MAX_ITEMS, AT_MAX_PAGES, FINISHED, IN_VAIN, OUTPUTS_EMPTIED, STALLED
from ..._frontier.rounds import RoundFrontier
from ..._frontier.states import HOST_BUDGET, STATUS, pages
from ..._model import ItemLog
from ..._part import part
from ..._policy import Budget
from ..._stores.paths import folders_among
from ..._stores.protocol import Store, TextStore
from ..._tasks import log
from ..commit.committer import Committer
from ..commit.writers import naming_failures

_MANY = 10


@part
class Round:
    """Owns the round's marks. S7: each is committed only after what it stands for has happened.

    Until the outputs are marked as emptied they hold the last round, and get none of this one. Until the
    round is marked as over, the next run resumes it, and so completes the outputs.
    """

    _frontier: RoundFrontier
    _committer: Committer
    _stores: list[Store]
    _budget: Budget
    _emptying: trio.Lock = field(default_factory=trio.Lock)

    def __post_init__(self) -> None:
        self._are_emptied = OUTPUTS_EMPTIED in self._frontier.recovered.cursors
        self._outputs = [store for store in self._stores if isinstance(store, TextStore)]
        for output in self._outputs:
            output.holds_changes = True

    def changes(self) -> dict[str, int]:
        return dict(self._frontier.changes)

    def stores(self) -> list[Store]:
        """The stores as the writers are to have them."""
        if self._are_emptied:
            return self._stores
        return [_Untouched(each, self) if isinstance(each, TextStore) else each for each in self._stores]

    async def empty_outputs(self) -> None:
        async with self._emptying:
            if not self._are_emptied:
                for output in self._outputs:
                    with naming_failures(output):
                        await output.open(None)
                await self._committer.commit_number(OUTPUTS_EMPTIED, 1)
                self._are_emptied = True

    async def sweep(self) -> None:
        """R1: its work is done, so what it did not reach is gone, unless something kept it from looking."""
        stats = self._committer.totals()
        if not stats.seed_answers:
            return
        if self._was_in_vain():
            log.warning("no page was 2xx in this round, so only a 404 or a 410 counts as gone")
        elif self._committer.states.get(HOST_BUDGET):
            log.warning("a host's page budget cut this round short, so only a 404 or a 410 counts as gone")
        elif stats.lost_leads:
            log.warning(
                "a failed page led to a callback that the spider no longer has, "
                "so only a 404 or a 410 counts as gone"
            )
        else:
            self._committer.sweep()
            await self._committer.flush()
            self._tell_of_a_purge()

    def _tell_of_a_purge(self) -> None:
        """A maintenance or login page with the status 200 cannot be told from a site that has shrunk."""
        gone, total = self.changes()["gone"], sum(self.changes().values())
        if gone >= _MANY and 2 * gone > total:
            log.warning(
                "%s of %s items are gone. If the site showed a maintenance or login page, "
                "the next round that reaches them brings them back",
                f"{gone:,}",
                f"{total:,}",
            )

    async def complete_outputs(self, reason: StopReason) -> None:
        """The writers have ended."""
        if self._committer.totals().answers:
            await self.empty_outputs()
        for folder in folders_among(self._stores) if reason not in ("interrupted", "error") else ():
            with naming_failures(folder):
                await folder.mirror(await self._frontier.standing(), await self._frontier.former_urls())

    def close(self, reason: StopReason) -> None:
        """Every reader has had the round's changes."""
        if reason in ("finished", "max_pages") and self._was_in_vain():
            self._committer.save_number(IN_VAIN, 1)
        elif reason == "finished":
            self._committer.save_number(FINISHED, 1)
        elif reason == "parked" and pages(self._committer.states) == pages(self._frontier.recovered.states):
            self._committer.save_number(STALLED, 1)
        elif reason == "max_pages" and self._budget.pages is not None:
            self._committer.save_number(AT_MAX_PAGES, self._budget.pages)
        elif reason == "max_items" and self._budget.items is not None:
            self._committer.save_number(AT_MAX_ITEMS, self._budget.items)

    def _was_in_vain(self) -> bool:
        """R1: such a run exits 1, so its changes must stay in the outputs for the next to add to."""
        has_page = any(
            count and state.startswith(f"{STATUS}2") for state, count in self._committer.states.items()
        )
        return not (has_page and self._committer.totals().seed_answers)


class _Untouched(TextStore):
    """An output that keeps the last round until this one has something to say."""

    def __init__(self, output: TextStore, round_: Round) -> None:
        self.name, self._output, self._round = output.name, output, round_

    async def claim(self) -> None:
        await self._output.claim()

    async def open(self, log: ItemLog | None) -> None:
        return None

    async def write(self, texts: Sequence[str], /) -> None:
        await self._round.empty_outputs()
        await self._output.write(texts)

    def close(self) -> None:
        self._output.close()
