"""From an exchange's moments to its host's pace."""

from __future__ import annotations

from collections.abc import Callable

import trio

from .._part import part
from .exchange import Exchange, ExchangeObserver
from .host import Host
from .hosts import Hosts
from .leases import HostLeases
from .servers import Servers
from .stats import Stats


@part
class Pacer(ExchangeObserver):
    """Every exchange's first observer. It takes each moment to `Hosts` and the counters."""

    _hosts: Hosts
    _servers: Servers
    _leases: HostLeases
    _stats: Stats
    _changed: Callable[[Host], None]

    def admitted(self, exchange: Exchange) -> None:
        self._stats.waiting += exchange.waited
        self._hosts.begin(self._hosts[exchange.host], exchange)

    def prepared(self, exchange: Exchange) -> None:
        self._stats.requests += 1
        self._hosts.count_request(self._hosts[exchange.host])

    def sent(self, exchange: Exchange) -> None:
        self._leases.check()
        host, exchange.sent = self._hosts[exchange.host], trio.current_time()
        if host.policy.spacing == "sent":
            self._hosts.set_gap(host, exchange, exchange.sent)
            self._changed(host)

    def answered(self, exchange: Exchange) -> None:
        host, now = self._hosts[exchange.host], trio.current_time()
        self._hosts.set_gap(host, exchange, now)
        if host.policy.bandwidth is not None:
            self._hosts.pay(
                host, sum(len(name) + len(value) for name, value in exchange.headers.pairs()), now
            )
        # The mark may free a place on the host or on its server. Or else only the end frees anything.
        if self._hosts.must_save or (host.keeps_gaps and (host.room() > 0 or self._servers.is_shared(host))):
            self._changed(host)

    def received(self, exchange: Exchange, chunk: bytes) -> None:
        if (host := self._hosts[exchange.host]).policy.bandwidth is not None:
            self._hosts.pay(host, len(chunk), trio.current_time())

    def ended(self, exchange: Exchange) -> None:
        host, now = self._hosts[exchange.host], trio.current_time()
        self._stats.fetching += now - exchange.began
        self._hosts.set_gap(host, exchange, now)
        self._changed(host)
