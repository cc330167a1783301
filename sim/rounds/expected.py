"""What a fresh crawl would give, by a search that shares no code with the crawler.

A page that failed keeps what it last held, and after a kill the log does not say whether an answer was
committed. So each URL has a set of versions that the crawler may rightly hold. The items that *must* stand
are those of every version, and those that *may* stand are those of any. With no trouble the two are equal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from trio_crawl.testing import Exchange
from trio_crawl.testing._judge.trouble import is_failure

from ..outcome import Outcome
from .nights import MISSING, Doc, origin_of, sitemap_of
from .world import ChangingWorld, Run

Versions = dict[str, set[Doc]]


def spans_of(outcome: Outcome) -> Iterator[Span]:
    runs: list[Run] = []
    before: Versions = {}
    for run in outcome.world.runs:
        runs.append(run)
        if run.is_complete:
            log = [
                each for each in outcome.case.in_sent_order if runs[0].process <= each.process <= run.process
            ]
            yield (span := Span(outcome.world, runs, log, before))
            runs, before = [], span.after


@dataclass
class Span:
    """The runs up to one that completes a round. A kill may hide the end of another among them."""

    world: ChangingWorld
    runs: list[Run]
    log: list[Exchange]
    before: Versions

    @cached_property
    def failed(self) -> set[str]:
        """The URLs that may have ended in a failure, though not always their own."""
        last = {each.url: each for each in self.log}
        tries = self.log if len(self.runs) > 1 else last.values()
        failed = {each.url for each in tries if is_failure(each)}
        for url in self._urls:
            if any(each.url == f"{origin_of(url)}/robots.txt" and is_failure(each) for each in self.log):
                failed.add(url)
        moves = [(url, doc.links[0]) for url in self._urls for doc in self._now(url) if doc.is_redirect]
        for _ in moves:  # a redirect fails with its target
            failed |= {url for url, target in moves if target in failed}
        return failed

    @cached_property
    def versions(self) -> Versions:
        answered = {each.url for each in self.log if not is_failure(each)}
        kept = set(self.failed)
        for _ in self._urls:  # a page that fails also keeps the item of the page that it redirected to
            kept |= {doc.links[0] for url in kept for doc in self.old(url) if doc.is_redirect} - answered
        if self.world.trusts_lastmod:  # a sitemap that fails says what it last did
            kept |= {url for url in self._urls - answered if sitemap_of(origin_of(url)) in self.failed}
        versions = {url: self._now(url) | (self.old(url) if url in kept else set()) for url in self._urls}
        for url in self.failed & self._urls - answered:
            if not any(url in run.night.disallowed for run in self.runs):
                versions[url] = self.old(url) | (
                    set() if url in {e.url for e in self.log} else self._now(url)
                )
        return versions

    @cached_property
    def surely_reached(self) -> set[str]:
        return self._search(set.intersection)

    @cached_property
    def maybe_reached(self) -> set[str]:
        return self._search(set.union)

    @cached_property
    def must(self) -> set[object]:
        """The identities of the items that must stand."""
        return {
            key
            for url in self.surely_reached
            for key in set.intersection(*(set(self.world.entries(url, doc)) for doc in self.versions[url]))
        }

    @cached_property
    def may(self) -> dict[object, set[object]]:
        """The values that an item may have, by its identity."""
        values = defaultdict(set)
        for url in self.maybe_reached:
            for doc in self.versions[url]:
                for key, value in self.world.entries(url, doc).items():
                    values[key].add(value)
        return dict(values)

    @cached_property
    def after(self) -> Versions:
        """A page that is no longer reached is forgotten."""
        return {
            url: self.versions[url] | (set() if url in self.surely_reached else {MISSING})
            for url in self.maybe_reached
        }

    def old(self, url: str) -> set[Doc]:
        return self.before.get(url, {MISSING})

    def is_untouched(self, url: str) -> bool:
        """It was known, it is still reached, and it has not changed."""
        return len(self.old(url)) == 1 and self.after.get(url) == self.before.get(url)

    @property
    def is_quiet(self) -> bool:
        return all(map(self.is_untouched, self.before.keys() | self.after.keys()))

    @cached_property
    def _urls(self) -> set[str]:
        return {url for night in self.world.nights for url in night.docs}

    def _now(self, url: str) -> set[Doc]:
        return {MISSING if url in run.night.disallowed else run.night.at(url) for run in self.runs}

    def _search(self, combine: Callable[..., set[str]]) -> set[str]:
        reached: set[str] = set()
        found: Iterable[str] = self.world.roots
        while new := set(found) - reached:
            reached |= new
            found = [link for url in new for link in combine(*(set(doc.links) for doc in self.versions[url]))]
        return reached
