"""The proxy variables of the environment."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from contextlib import suppress

from ..._policy import Proxy, checked_proxy
from ..._web import urls
from .messages import parse_origin


def _variable(environment: Mapping[str, str], *names: str) -> tuple[str, str]:
    for name in (spelling for lower in names for spelling in (lower, lower.upper())):
        # Under CGI, a visitor's Proxy header arrives as HTTP_PROXY.
        is_forged = name == "HTTP_PROXY" and "REQUEST_METHOD" in environment
        if (value := environment.get(name, "").strip()) and not is_forged:
            return name, value
    return "", ""


def proxies_by_scheme(environment: Mapping[str, str]) -> dict[str, Proxy]:
    if "*" in exceptions(environment):
        return {}
    found = {scheme: _variable(environment, f"{scheme}_proxy", "all_proxy") for scheme in ("http", "https")}
    return {scheme: checked_proxy(name, value) for scheme, (name, value) in found.items() if value}


def exceptions(environment: Mapping[str, str]) -> list[str]:
    return _variable(environment, "no_proxy")[1].replace(",", " ").split()


class NoProxy:
    """Names with their subdomains, addresses and CIDR ranges. A name or address may have a port."""

    def __init__(self, entries: list[str]) -> None:
        self._networks: list[ipaddress.IPv4Network | ipaddress.IPv6Network] = []
        self._names: set[tuple[str | None, str]] = set()
        for entry in entries:
            try:
                self._networks.append(ipaddress.ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                name, _, port = entry.rpartition(":") if ":" in entry else (entry, "", "")
                self._names.add((urls.hostname(name.lstrip("*.")), port))

    def covers(self, url: str) -> bool:
        origin, host, _ = urls.split(url)
        port = str(parse_origin(origin).port)
        names = [host]
        with suppress(ValueError):
            address = ipaddress.ip_address(host.strip("[]"))
            if any(address in network for network in self._networks):
                return True
            return (host, port) in self._names
        while "." in names[-1]:
            names.append(names[-1].partition(".")[2])
        return any((name, on) in self._names for name in names for on in ("", port))
