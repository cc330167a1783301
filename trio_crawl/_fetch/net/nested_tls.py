"""TLS to a site inside TLS to a proxy, which a socket cannot do by itself."""

from __future__ import annotations

import ssl
from collections.abc import Callable
from typing import TypeVar

import trio

from .connection import RECORD_SIZE, Connection

_T = TypeVar("_T")


class NestedTls(Connection):
    """Owns the connection to the proxy, and has no socket itself: its TLS records pass through memory."""

    def __init__(self, outer: Connection) -> None:
        self.origin = outer.origin
        self._outer = outer
        self._resumption = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()

    async def _shake_hands(self, context: ssl.SSLContext, name: str, session: ssl.SSLSession | None) -> None:
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=name, session=session)
        await self._drive(self._tls.do_handshake)

    async def send(self, data: bytes) -> None:
        await self._drive(lambda: self._tls.write(data))

    async def receive(self) -> bytes:
        await trio.lowlevel.checkpoint()
        try:
            return await self._drive(lambda: self._tls.read(RECORD_SIZE))
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError):
            return b""

    def is_quiet(self) -> bool:
        return not self._incoming.pending and not self._tls.pending() and self._outer.is_quiet()

    def close(self) -> None:
        if self._resumption is not None:
            self._resumption.note_closing(self._tls)
        self._outer.close()

    async def _drive(self, step: Callable[[], _T]) -> _T:
        while True:
            try:
                result = step()
            except ssl.SSLWantReadError:
                await self._outer.send(self._outgoing.read())
                if data := await self._outer.receive():
                    self._incoming.write(data)
                else:
                    self._incoming.write_eof()
            else:
                await self._outer.send(self._outgoing.read())
                return result
