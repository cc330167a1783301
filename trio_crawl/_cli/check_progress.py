"""The count of broken links on the progress line."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter

from ..check import LinkReport

_REST = 20  # times as long as the last count took


class BrokenCount:
    """It takes its number from a whole report, so that the two agree. That is dear, so it rests between."""

    def __init__(self, report: Callable[[], LinkReport]) -> None:
        self._report = report
        self._due = 0.0
        self._words = ""

    def __call__(self) -> str:
        if (start := perf_counter()) >= self._due:
            self._words = f", {len(self._report().broken):,} broken"
            end = perf_counter()
            self._due = end + _REST * (end - start)
        return self._words
