"""A request and its reply as a transport sees them, and what a transport is."""

from __future__ import annotations

import math
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

from ..._policy import Proxy
from ..exchange import Turn


class Origin(NamedTuple):
    """Where a connection leads."""

    scheme: str
    host: str  # an IPv6 address has no brackets
    port: int


@lru_cache(maxsize=4096)
def parse_origin(origin: str) -> Origin:
    """For the origin of a bare URL."""
    scheme, _, authority = origin.partition("://")
    host, colon, port = authority.rpartition(":")
    if not (colon and port.isdigit()):
        host, port = authority, "443" if scheme == "https" else "80"
    return Origin(scheme, host.strip("[]"), int(port))


def is_forwarded(url: str, proxy: Proxy) -> bool:
    """Whether the proxy reads the request, and so may answer it itself. Any other goes through a tunnel."""
    return url.startswith("http:") and not proxy.scheme.startswith("socks")


@dataclass(slots=True, eq=False, repr=False)
class Outgoing:
    """A request whose fields are complete, and are sent as they are."""

    method: str
    origin: str
    target: str  # the path and query
    fields: list[tuple[bytes, bytes]]
    body: bytes = b""
    addresses: list[str] | None = None  # where to connect, in place of a DNS look-up
    reconnect: bool = False  # use a new connection
    turn: Turn | None = None  # by which the pool chooses what to keep
    on_send: Callable[[], None] | None = None  # called as it leaves
    proxy: Proxy | None = None
    patience: float = math.inf  # the seconds in which the proxy must accept a connection


class Stream(Protocol):
    """A body that is still to be read. It raises `TransportError`, and whoever has it must close it."""

    def at_hand(self) -> bytes | None:
        """Before it is read: all of it, if that needs no wait."""

    def __aiter__(self) -> AsyncGenerator[bytes, None]: ...

    async def aclose(self) -> None: ...


class Reply:
    """A response's head, and its body's stream."""

    __slots__ = ("fields", "is_decoded", "status", "stream")

    def __init__(
        self, status: int, fields: list[tuple[bytes, bytes]], stream: Stream, is_decoded: bool = False
    ) -> None:
        self.status, self.fields, self.stream, self.is_decoded = status, fields, stream, is_decoded


class Transport(Protocol):
    """Sends a request once, and raises `TransportError` or `OSError` if no head comes back."""

    async def send(self, request: Outgoing) -> Reply: ...
