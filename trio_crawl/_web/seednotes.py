"""What a list of seeds holds that its author may have meant otherwise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from trio_crawl._web import urls


@dataclass(slots=True)
class Notes:
    """Keeps the first case of each doubt and counts the rest, as a list may have millions."""

    _first: dict[str, str] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    def add(self, number: int, text: str, doubt: str) -> None:
        if doubt not in self._first:
            shown = " ".join(map(urls.without_password, text.strip().split(" ")))
            self._first[doubt] = f"line {number}: {shown[:200]!r} {doubt}"
        self._counts[doubt] += 1

    def warnings(self) -> Iterator[str]:
        for doubt, warning in self._first.items():
            more = self._counts[doubt] - 1
            yield f"{warning} (and {more:,} more like it)" if more else warning
