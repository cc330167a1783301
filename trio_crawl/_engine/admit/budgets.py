"""What the page budgets mean for sitemaps, which are no pages, and for the report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from ..._frontier.protocol import Entry
from ..._frontier.states import HOST_BUDGET, UNASKED, sitemaps
from ..._policy import Budget
from ..._web import urls


def most_sitemaps(pages: int) -> int:
    """Enough for every page to have an index and a sitemap of its own, and for some that list nothing."""
    return 2 * pages + 10


def cut_short(host: str, budget: Budget) -> str:
    """The note that a host had URLs skipped. It names the limit, so it says nothing to a run with another."""
    return f"cut {budget.pages_per_host} {host}"


class SitemapBudget:
    """Owns the sitemaps that this run has let through. Ones that list no new page would spend no budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._admitted: set[str] = set()
        self._by_seed: defaultdict[str, int] = defaultdict(int)

    def refusal(self, entry: Entry, states: Mapping[str, int]) -> str | None:
        """The state of a sitemap that is not to be read. `states` counts those of every run and process."""
        pages, per_host = self._budget.pages, self._budget.pages_per_host
        if (pages is None and per_host is None) or entry.key in self._admitted:
            return None
        if pages is not None and max(sitemaps(states), len(self._admitted)) >= most_sitemaps(pages):
            return UNASKED
        if per_host is not None:
            # By the seed's host, as one site's sitemaps may be on many hosts, and many sites' on one.
            host = urls.split(entry.source.seed or entry.url)[1]
            if self._by_seed[host] >= most_sitemaps(per_host):
                return HOST_BUDGET
            self._by_seed[host] += 1
        self._admitted.add(entry.key)
        return None
