"""Which hosts this process may send to, when several share a crawl (S8).

A process leases whole hosts, so pacing stays local and exact. It sends only to hosts that it holds, and only
until its lease ends. In a crawl that is not shared it holds every host for ever.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import field

import trio

from .._model import HostState
from .._part import part
from .host import Host
from .hosts import Hosts


class _LeaseEnded(BaseException):
    """Ends an exchange that was about to be sent. Like a cancellation, it passes through the transport."""


@part
class HostLeases:
    """Owns the lease's end, the hosts held under it, and their `held` and `leaving` flags.

    A host is let go only when no exchange is open on it, so its next holder cannot overlap with us.
    """

    _hosts: Hosts
    is_shared: bool = False
    end: float = math.inf  # on Trio's clock
    owned: dict[str, float] = field(
        default_factory=dict
    )  # oldest first, with the mark that each host had when it came
    leaving: dict[str, Host] = field(default_factory=dict)
    _exchanges: dict[trio.CancelScope, None] = field(default_factory=dict)

    def share(self) -> None:
        """From here on, a host is ours only once it has been taken over."""
        self.is_shared = True
        self._hosts.share()

    def renew(self, end: float) -> None:
        self.end = end

    def take_over(self, name: str, state: HostState, may_be_recent: bool, now: float) -> Host:
        host = self._hosts[name]
        self._hosts.take_over(host, state, may_be_recent, now)
        host.held, host.leaving = True, False
        self.owned[name] = host.mark
        return host

    def begin_leaving(self, name: str) -> Host | None:
        """Start no new job on a host. It returns None if that is no news."""
        if name not in self.owned or name in self.leaving:
            return None
        host = self.leaving[name] = self._hosts[name]
        host.leaving = True
        return host

    def let_go(self, busy: Collection[str], now: float) -> dict[str, bool]:
        """Give up the leaving hosts that are at rest, and say of each whether its delay has passed."""
        released = {}
        for name, host in list(self.leaving.items()):
            # A caller that waits for the host has its turn before the host moves on.
            is_in_use = host.reserved or (host.waiting and host.mark == self.owned[name]) or name in busy
            if host.held and is_in_use:  # once it is closed to them, they can only wait for it to come back
                continue
            host.held = False
            if not host.open:
                released[name] = host.due <= now
                self._hosts.hand_over(host)
                del self.leaving[name], self.owned[name]
        return released

    def lapse(self) -> None:
        """S8: no host is ours any more, and the exchanges that are open end."""
        for name in self.owned:
            self._hosts[name].held = False
        self.owned.clear()
        self.leaving.clear()
        self.end = math.inf
        for scope in self._exchanges:
            scope.cancel()

    @contextmanager
    def bounding(self) -> Iterator[None]:
        """The block is left early if the lease ends."""
        with trio.CancelScope() as scope, suppress(_LeaseEnded):
            self._exchanges[scope] = None
            try:
                yield
            finally:
                del self._exchanges[scope]

    def check(self) -> None:
        """S8: a process that was frozen may reach the wire before its timers fire."""
        if self.is_shared and trio.current_time() >= self.end:
            raise _LeaseEnded
