"""A render's own time, which leaves out its waits for politeness."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import trio

from .._fetch.exchange import Exchange, ExchangeObserver


class Stopwatch(ExchangeObserver):
    """It stands still while the page has requests open and none of them is on the wire."""

    def __init__(self) -> None:
        self._open = 0
        self._on_the_wire = 0
        self._seconds = 0.0
        self._since = trio.current_time()

    def read(self) -> float:
        now = trio.current_time()
        if self._on_the_wire or not self._open:
            self._seconds += now - self._since
        self._since = now
        return self._seconds

    @contextmanager
    def request(self) -> Iterator[None]:
        self.read()
        self._open += 1
        try:
            yield
        finally:
            self.read()
            self._open -= 1

    def admitted(self, exchange: Exchange) -> None:
        self.read()
        self._on_the_wire += 1

    def ended(self, exchange: Exchange) -> None:
        self.read()
        self._on_the_wire -= 1
