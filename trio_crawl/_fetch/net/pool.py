"""The idle connections of a session, direct and through every proxy."""

from __future__ import annotations

from collections import OrderedDict

import trio

from ..._tasks import Wakeup
from .connection import Connection

IDLE_LIFETIME = 30.0


class Pool:
    """Owns at most `limit` connections. Nothing queues here: the gate has bounded how many are in use."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._by_origin: dict[object, list[Connection]] = {}
        self._expiry: OrderedDict[Connection, float] = OrderedDict()
        self._filled = Wakeup()

    async def run(self) -> None:
        """Close each connection as its time ends, even if no other is used. It runs until cancelled."""
        while True:
            while not self._expiry:
                await self._filled.wait()
            await trio.sleep_until(next(iter(self._expiry.values())))
            self._trim(trio.current_time())

    def take(self, origin: object) -> Connection | None:
        """W5: the newest idle connection that is still fit for use."""
        while idle := self._by_origin.get(origin):
            connection = idle[-1]
            if self._remove(connection, -1) > trio.current_time() and connection.is_quiet():
                return connection
            connection.close()
        return None

    def put(self, connection: Connection) -> None:
        now = trio.current_time()
        self._by_origin.setdefault(connection.origin, []).append(connection)
        self._expiry[connection] = now + IDLE_LIFETIME
        self._trim(now)
        self._filled.wake()

    def close(self) -> None:
        """W6: close the idle connections. One that is still in use is closed as it comes back."""
        self._limit = 0
        for connection in self._expiry:
            connection.close()
        self._expiry.clear()
        self._by_origin.clear()

    def _trim(self, now: float) -> None:
        while self._expiry:
            oldest = next(iter(self._expiry))
            if len(self._expiry) <= self._limit and self._expiry[oldest] > now:
                break
            self._remove(oldest, 0)
            oldest.close()

    def _remove(self, connection: Connection, position: int) -> float:
        idle = self._by_origin[connection.origin]
        del idle[position]
        if not idle:
            del self._by_origin[connection.origin]
        return self._expiry.pop(connection)
