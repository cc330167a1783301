"""Hosts that are due, and wait for something that they share: a server (P16), or slots (L6)."""

from __future__ import annotations

import itertools
import math
from collections import OrderedDict
from collections.abc import Callable
from heapq import heappop, heappush

from ..._fetch.gate import Obstacle
from ..._fetch.host import Host


class _Line:
    def __init__(self) -> None:
        self.turns: OrderedDict[Host, float] = OrderedDict()  # when each host's turn came
        self.look_at = math.inf


class Lines:
    """Owns a line for each obstacle. Only its first host is ever looked at, so its length costs nothing."""

    def __init__(self) -> None:
        self._lines: dict[str, _Line] = {}
        self.places: dict[Host, str] = {}  # the line that each host stands in
        self._looks: list[tuple[float, int, str]] = []  # one counts only while it is its line's `look_at`
        self._sequence = itertools.count()

    def join(self, host: Host, turn: float, obstacle: Obstacle) -> None:
        """L4: one that left the front to fetch its work comes back to the front."""
        turns = self._lines.setdefault(obstacle.name, _Line()).turns
        is_first = not turns or turn < next(iter(turns.values()))
        turns[host], self.places[host] = turn, obstacle.name
        turns.move_to_end(host, last=not is_first)
        self.look_again(obstacle.name, obstacle.until)

    def leave(self, host: Host) -> float:
        """Return when its turn came."""
        line = self._lines[name := self.places.pop(host)]
        turn = line.turns.pop(host)
        if not line.turns:
            del self._lines[name]
        return turn

    def look_again(self, name: str, when: float) -> None:
        if (line := self._lines.get(name)) is not None and when < line.look_at:
            line.look_at = when
            heappush(self._looks, (when, next(self._sequence), name))

    def take(
        self, now: float, obstacle_to: Callable[[Host, float], Obstacle | None]
    ) -> tuple[Host, float] | None:
        """A host that no longer waits for its line's obstacle, and when its turn came."""
        while self._looks and self._looks[0][0] <= now:
            when, _, name = self._looks[0]
            if (line := self._lines.get(name)) is None or line.look_at != when:
                heappop(self._looks)
                continue
            host = next(iter(line.turns))
            if (obstacle := obstacle_to(host, now)) is None or obstacle.name != name:
                return host, self.leave(host)
            heappop(self._looks)
            line.look_at = math.inf
            self.look_again(name, obstacle.until)
        return None

    def next_time(self) -> float:
        return self._looks[0][0] if self._looks else math.inf
