"""What the seeds are trusted with: private addresses (P11), and credentials (P10)."""

from __future__ import annotations

import base64
import ipaddress
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from .._model import FetchError
from .._web import urls

# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible, translated and NAT64.
_WRAPPED_IPV4 = tuple(
    map(ipaddress.IPv6Network, ("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/96"))
)
_LOCAL_NAT64 = ipaddress.IPv6Network("64:ff9b:1::/48")


@lru_cache(maxsize=4096)
def is_private(host: str) -> bool:
    """Whether a hostname or address is known, without DNS, to be off the public internet."""
    if host == "localhost" or host.endswith(".localhost"):
        return True
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    if isinstance(address, ipaddress.IPv6Address):
        if any(address in network for network in _WRAPPED_IPV4):
            address = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
        elif address.is_site_local or address in _LOCAL_NAT64:
            return True
        else:
            address = address.sixtofour or address
    return not address.is_global or address.is_multicast


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Privileges(NamedTuple):
    """What one request may make of the trust that the seeds have."""

    as_seed: bool = True  # whether it shares their exemptions from the guard, and their credentials
    asked_origin: str | None = None  # one more origin that gets the credentials, for a client with no seeds


class Trust:
    """Owns the seeds' hosts, origins and logins. Nothing that a page links to is ever added to them."""

    def __init__(self, allow_private: bool) -> None:
        self._allow_private = allow_private
        self._hosts: set[str] = set()
        self._has_public_seed = False
        self._origins: set[str] = set()
        self._logins: dict[str, str] = {}
        self._stand_ins: set[str] | None = None

    @contextmanager
    def before_the_seeds(self) -> Iterator[None]:
        """Until `start()` names its seeds, the hosts that `setup` asks for may be private in their place."""
        self._stand_ins = set()
        try:
            yield
        finally:
            self._stand_ins = None

    def note_asked(self, host: str) -> None:
        if self._stand_ins is not None:
            self._stand_ins.add(host)

    def add_seed(self, url: str) -> None:
        """Trust a seed of this run. A user and password in it become its origin's credentials."""
        origin, host, _ = urls.split(urls.bare(url))
        if origin not in self._origins:
            self.add_host(host)
            self._origins.add(origin)
        if "@" in url and (login := urls.userinfo(url)):
            self._logins[origin] = basic_authorization(*login)

    def add_host(self, host: str) -> None:
        if host not in self._hosts:
            self._hosts.add(host)
            self._has_public_seed |= not is_private(host)

    def may_send_credentials(self, origin: str, privileges: Privileges) -> bool:
        """P10: credentials reach the seeds' origins only."""
        return origin == privileges.asked_origin or (privileges.as_seed and origin in self._origins)

    def login(self, origin: str) -> str | None:
        return self._logins.get(origin)

    def may_be_private(self, host: str, privileges: Privileges) -> bool:
        all_private = bool(self._hosts) and not self._has_public_seed
        is_named = host in self._hosts or host in (self._stand_ins or ())
        return self._allow_private or (privileges.as_seed and (all_private or is_named))

    def public_addresses(self, host: str, addresses: Iterable[str], privileges: Privileges) -> list[str]:
        """P11: those of a host's addresses that may be connected to. Raises if there are none."""
        addresses = list(addresses)
        if self.may_be_private(host, privileges):
            return addresses
        if public := [address for address in addresses if not is_private(address)]:
            return public
        where = host if addresses[0] == host else f"{host} is at {addresses[0]}, which"
        remedy = "to reach it, use http=Http(allow_private=True) or --allow-private"
        raise FetchError("private", f"{where} is a private address; {remedy}")
