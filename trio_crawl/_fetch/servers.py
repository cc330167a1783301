"""Pacing by server (P16). No I/O, and no clock.

All the names on one server share `per_server` hosts' worth of requests:

- an open exchange weighs `1 / per_host`, and together they weigh at most `per_server`;
- at most `per_server` names are in their delay, or still owe its mark.

So a server with no more names than that never holds one of them up.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from .host import Host


@dataclass(slots=True, eq=False, repr=False)
class _Crowd:
    """A server with several names."""

    names: int
    active: dict[str, Host]  # all that may be open, reserved or in their delay


class Servers:
    """Owns which server each host is on. It reads their pace from the hosts, so it keeps no counts."""

    def __init__(self) -> None:
        self._first: dict[str, Host] = {}
        self._crowds: dict[str | None, _Crowd] = {}
        self._processes = 1

    def place(self, host: Host, server: str) -> None:
        if host.server is not None:
            return
        host.server = server
        if (first := self._first.setdefault(server, host)) is not host:
            if (crowd := self._crowds.get(server)) is None:
                crowd = self._crowds[server] = _Crowd(1, {first.name: first})
            crowd.names += 1
            crowd.active[host.name] = host

    def divide_among(self, processes: int) -> None:
        """Each process of a shared crawl gets its part of the allowance, and at least one host's worth."""
        self._processes = max(1, processes)

    def is_shared(self, host: Host) -> bool:
        return host.server in self._crowds

    def note_active(self, host: Host) -> None:
        if (crowd := self._crowds.get(host.server)) is not None:
            crowd.active[host.name] = host

    def opens_at(self, host: Host, now: float, *, reserved: bool = False) -> float:
        """P16: when its server will have room for a host. Infinite if an exchange must move on first."""
        crowd, per_server = self._crowds.get(host.server), host.policy.per_server
        if crowd is None or per_server is None:
            return -math.inf
        allowance = max(1, per_server // self._processes)
        if crowd.names <= allowance:
            return -math.inf
        weight, delays = 1 / host.policy.per_host, []
        for other in list(crowd.active.values()):
            ahead, delay = other.reserved if reserved else 0, other.policy.delay
            weight += (other.open + ahead) / other.policy.per_host
            if delay and (other.unmarked or ahead):
                delays.append(math.inf)
            elif delay and other.mark + delay > now:
                delays.append(other.mark + delay)
            elif not (other.open or other.reserved):
                del crowd.active[other.name]
        if round(weight, 6) > allowance:
            return math.inf
        return sorted(delays)[-allowance] if host.policy.delay and len(delays) >= allowance else -math.inf
