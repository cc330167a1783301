"""The idle connections of a session, direct and through every proxy."""

from __future__ import annotations

import itertools
from bisect import bisect_left, insort
from collections import OrderedDict
from typing import NamedTuple

import trio

from ..._tasks import Wakeup
from ..exchange import Turn
from .connection import Connection

IDLE_LIFETIME = 30.0

# Each was given the files that were free as it opened, so those that run at once must divide them.
_running: set[Pool] = set()


class _Idle(NamedTuple):
    due: float  # when its host may next be asked
    number: int
    expiry: float
    connection: Connection


class Pool:
    """Owns at most `limit` connections. Nothing queues here: the gate has bounded how many are in use."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._numbers = itertools.count()
        self._by_origin: dict[object, list[_Idle]] = {}
        self._by_age: OrderedDict[int, _Idle] = OrderedDict()
        self._by_due: list[_Idle] = []
        self._filled = Wakeup()

    async def run(self) -> None:
        """Close each connection as its time ends, even if no other is used. It runs until cancelled."""
        _running.add(self)
        try:
            while True:
                while not self._by_age:
                    await self._filled.wait()
                await trio.sleep_until(next(iter(self._by_age.values())).expiry)
                self._close_expired(trio.current_time())
        finally:
            _running.remove(self)

    def take(self, origin: object) -> Connection | None:
        """W5: the newest idle connection that is still fit for use."""
        while kept := self._by_origin.get(origin):
            connection = self._remove(idle := kept[-1])
            if idle.expiry > trio.current_time() and connection.is_quiet():
                return connection
            connection.close()
        return None

    def put(self, connection: Connection, turn: Turn | None = None) -> None:
        """If that makes too many, close the one that will be wanted last.

        Hosts are served in the order in which they fall due. So one that was due before this `turn`, and
        has not taken its connection, has no use for it. Failing that, the host that is due last loses its
        own. To close the oldest would be to close the very one that is wanted next.
        """
        now = trio.current_time()
        came, due = (now, now) if turn is None else (turn.came, max(now, turn.host.due))
        idle = _Idle(due, next(self._numbers), now + IDLE_LIFETIME, connection)
        self._by_origin.setdefault(connection.origin, []).append(idle)
        self._by_age[idle.number] = idle
        insort(self._by_due, idle)
        while len(self._by_due) > self._limit // (len(_running) or 1):
            first, last = self._by_due[0], self._by_due[-1]
            self._remove(first if first.due < came else last).close()
        self._filled.wake()

    def close(self) -> None:
        """W6: close the idle connections. One that is still in use is closed as it comes back."""
        self._limit = 0
        while self._by_due:
            self._remove(self._by_due[-1]).close()

    def _close_expired(self, now: float) -> None:
        while self._by_age and (oldest := next(iter(self._by_age.values()))).expiry <= now:
            self._remove(oldest).close()

    def _remove(self, idle: _Idle) -> Connection:
        origin = idle.connection.origin
        self._by_origin[origin].remove(idle)
        if not self._by_origin[origin]:
            del self._by_origin[origin]
        del self._by_age[idle.number]
        del self._by_due[bisect_left(self._by_due, idle)]
        return idle.connection
