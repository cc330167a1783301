"""The process's slots: one for each open exchange."""

from __future__ import annotations

import trio

from .exchange import Exchange
from .host import Host
from .hosts import Hosts


class Slots:
    """P2: at most `concurrency` are taken. L6: failing hosts may be held to half of them."""

    def __init__(self, concurrency: int, hosts: Hosts) -> None:
        self._hosts = hosts
        self._concurrency = self._failing_share = concurrency
        self._all = trio.Semaphore(concurrency, max_value=concurrency)
        self._for_failing = trio.CapacityLimiter(concurrency)
        self._failing: set[Exchange] = set()
        self._awaiting_share: dict[Host, trio.CancelScope] = {}

    def keep_half_for_the_healthy(self, keep: bool) -> None:
        share = (self._concurrency + 1) // 2 if keep else self._concurrency
        if share != self._failing_share:
            self._failing_share = self._for_failing.total_tokens = share

    def free(self) -> int:
        """Those that are neither taken nor reserved."""
        return self._all.value - self._hosts.reserved

    def free_for_failing(self) -> int:
        return int(self._for_failing.available_tokens) - self._hosts.reserved_for_failing

    def has_one_for(self, host: Host) -> bool:
        return self._all.value > 0 and (not host.is_failing or self._for_failing.available_tokens > 0)

    def take_nowait(self, exchange: Exchange, host: Host) -> None:
        self._all.acquire_nowait()
        if host.is_failing:
            self._for_failing.acquire_on_behalf_of_nowait(exchange)
            self._failing.add(exchange)

    async def take(self, exchange: Exchange, host: Host) -> bool:
        """Wait for one, which is then to be released. False means that it is not for this host after all."""
        if host.is_failing:
            await self._take_share(exchange, host)
        try:
            await self._all.acquire()
        except BaseException:
            self._release_share(exchange)
            raise
        if not host.is_failing:  # any more
            self._release_share(exchange)
        if exchange in self._failing:  # the share may have been halved meanwhile
            return len(self._failing) <= self._failing_share
        return not host.is_failing

    async def _take_share(self, exchange: Exchange, host: Host) -> None:
        with trio.CancelScope() as self._awaiting_share[host]:  # only the first in a host's line comes here
            try:
                await self._for_failing.acquire_on_behalf_of(exchange)
                self._failing.add(exchange)
            finally:
                del self._awaiting_share[host]

    def note_change(self, host: Host) -> None:
        """L3: a host that has answered again need not wait among the failing."""
        if host in self._awaiting_share and not host.is_failing:
            self._awaiting_share[host].cancel()

    def release(self, exchange: Exchange) -> None:
        self._all.release()
        if self._failing:
            self._release_share(exchange)

    def _release_share(self, exchange: Exchange) -> None:
        if exchange in self._failing:
            self._failing.remove(exchange)
            self._for_failing.release_on_behalf_of(exchange)
