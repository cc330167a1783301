"""Finds the shape of URL that floods a crawl's queue, as a calendar's does. It only advises."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from .._api.report import Report
from .shapes import rough_shape, shape, stem

_SAMPLE = 16  # of a page's new links, so that a page of thousands costs no more than another
_MOST_SHAPES = 2000
_MOST_SOURCES = 8
_MOST_SEEN = 50_000
_MOST_NAMED = 6
_PAGES_SEARCHED = 2  # of each shape, for links to their own kind
_LEAST_BRED = 10  # URLs that a shape has led to of its own kind
_LEAST_LISTED = 500  # URLs waiting, of a shape that does not breed


@dataclass(slots=True)
class _Tally:
    """What is known of one shape."""

    latest: str = ""
    is_waiting: bool = False  # the latest has not been fetched, so the crawl is not through with them
    leads_on: bool = False  # its pages link to others of their shape, new or not
    found: int = 0
    fetched: int = 0
    led_to: int = 0  # new URLs of other shapes on its pages
    sources: Counter[str] = field(default_factory=Counter)  # `found`, by the shape of the page


class Floods:
    """Owns a count of this run's new links by their shape, in bounded memory."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._found = 0
        self._exact = _Shapes(shape)
        self._rough = _Shapes(rough_shape)  # filters combine into so many exact shapes that none stands out

    def note(self, page: str, links: list[str], offered: list[str]) -> None:
        """The crawl's `LinksListener`."""
        page = page.partition(" ")[0]
        seen = self._seen
        if len(seen) > _MOST_SEEN:
            seen.clear()
        seen.add(hash(page))
        new = [link for link in offered if hash(link) not in seen]
        seen.update(map(hash, new))
        self._found += len(new)
        stride = len(new) // _SAMPLE + 1
        sample = new[::-stride][::-1]  # it ends with the last, which will be the last to be fetched
        self._exact.note(page, links, sample, stride)
        self._rough.note(page, links, sample, stride)

    def advice(self, report: Report, inherited: Iterable[str | re.Pattern[str]] = ()) -> list[str]:
        """Lines for the summary, if the crawl was cut short with one shape filling its queue.

        `inherited` is what a spider excludes. `--exclude` would replace that, so the advice repeats it.
        """
        left = report.pending + report.skipped.get("max_pages_per_host", 0)
        if not left:
            return []
        for shapes in (self._exact, self._rough):
            if family := shapes.flood(self._found, left):
                count = min(self._found, sum(tally.found for tally in family.values()))
                example = next(iter(family.values())).latest
                patterns = ["|".join(family), *map(_as_text, inherited)]
                words = [word for each in patterns for word in _exclusion(each)]
                return [
                    f"One shape of URL floods the queue: about {count:,} of the {self._found:,} links found "
                    f"are like {example}",
                    f"  If they are not wanted, add: {shlex.join(words)}",
                ]
        return []


def _as_text(pattern: str | re.Pattern[str]) -> str:
    if isinstance(pattern, str):
        return pattern
    flags = "".join(letter for letter in "aimsx" if pattern.flags & re.RegexFlag[letter.upper()])
    return (f"(?{flags})" if flags else "") + pattern.pattern


def _exclusion(pattern: str) -> list[str]:
    return [f"--exclude={pattern}"] if pattern.startswith("-") else ["--exclude", pattern]


class _Shapes:
    """Owns the tallies of the commonest shapes."""

    def __init__(self, shape_of: Callable[[str], str | None]) -> None:
        self._shape_of = shape_of
        self._tallies: dict[str, _Tally] = {}

    def note(self, page: str, links: list[str], sample: list[str], weight: int) -> None:
        source = self._shape_of(page)
        parent = self._tallies.get(source or "") or _Tally()
        parent.fetched += 1
        parent.is_waiting &= parent.latest != page
        if source in self._tallies and parent.fetched <= _PAGES_SEARCHED:
            parent.leads_on |= source in map(self._shape_of, _nearest(page, links))
        for link in sample:
            if (pattern := self._shape_of(link)) != source:
                parent.led_to += weight
            if pattern is not None:
                tally = self._tallies.get(pattern) or self._add(pattern)
                tally.latest, tally.is_waiting = link, True
                tally.found += weight
                if source and (source in tally.sources or source == pattern or _has_room(tally)):
                    tally.sources[source] += weight

    def flood(self, found: int, left: int) -> dict[str, _Tally]:
        """The worst shape, and then those that would take its place, as a calendar's other views would."""
        waiting = {pattern: tally for pattern, tally in self._tallies.items() if tally.is_waiting}
        ranked = sorted(waiting, key=lambda pattern: -waiting[pattern].found - waiting[pattern].led_to)
        for pattern in ranked:
            tally = waiting[pattern]
            is_large = 4 * (tally.found + tally.led_to) >= found or 2 * (tally.found - tally.fetched) >= left
            if is_large and self._bred(pattern) >= _LEAST_BRED:
                start = stem(pattern)
                kin = [each for each in ranked if start and stem(each) == start and waiting[each].leads_on]
                return {each: waiting[each] for each in [pattern, *kin][:_MOST_NAMED]}
        for pattern in ranked:
            unfetched = waiting[pattern].found - waiting[pattern].fetched
            if min(unfetched, left) >= _LEAST_LISTED and 2 * unfetched >= left:
                return {pattern: waiting[pattern]}
        return {}

    def _bred(self, pattern: str) -> int:
        """How many came from its own pages, directly or by way of one other shape."""
        sources = self._tallies[pattern].sources
        known = (source for source in sources if source in self._tallies)
        return sum(min(sources[source], self._tallies[source].sources[pattern]) for source in known)

    def _add(self, pattern: str) -> _Tally:
        if len(self._tallies) >= _MOST_SHAPES:
            commonest = sorted(self._tallies.items(), key=lambda item: item[1].found)
            self._tallies = dict(commonest[_MOST_SHAPES // 2 :])
        tally = self._tallies[pattern] = _Tally()
        return tally


def _nearest(page: str, links: list[str]) -> list[str]:
    """The links on either side of a page in the alphabet, which is where those of its shape would be."""
    ordered = sorted({page, *links})
    at = ordered.index(page)
    return ordered[max(0, at - 2) : at] + ordered[at + 1 : at + 3]


def _has_room(tally: _Tally) -> bool:
    return len(tally.sources) < _MOST_SOURCES
