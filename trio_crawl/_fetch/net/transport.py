"""A lean HTTP/1.1 transport for direct connections.

Unlike httpx's it connects to the very addresses that the private-address guard judged, and its pool costs
the same at any size.
"""

from __future__ import annotations

import ssl
from collections.abc import AsyncGenerator

import trio

from ..exchange import Turn
from ..open_files import FileShares
from .connection import DIALER, Connection, dial
from .dns import DnsCache
from .errors import (
    BrokenAnswer,
    ClosedWhileIdle,
    ConnectError,
    TransportError,
    is_failed_resumption,
    is_weak_dhe,
)
from .messages import Outgoing, Reply, parse_origin
from .pool import Pool
from .tls import Tls, Verify
from .wire import ResponseReader


class DirectTransport:
    """W1: it sends a request once; any retry is the caller's. It may share its `tls` and `pool` with others.

    Given `addresses`, it opens a connection to no others, so a second DNS answer cannot break P11.
    """

    def __init__(self, verify: Verify | Tls = True, pool: Pool | None = None) -> None:
        self._tls = verify if isinstance(verify, Tls) else Tls(verify)
        self._pool = pool or Pool(FileShares().idle_connections)
        dialer = DIALER.get()
        self._dial = dialer.dial if dialer else dial
        # Not the sites' own cache, so a proxy's name never waits behind theirs.
        self._dns = DnsCache(dialer.resolve if dialer else None)

    async def aclose(self) -> None:
        self._tls.sessions.close()
        self._pool.close()

    async def send(self, request: Outgoing) -> Reply:
        origin = self, request.origin  # W3: a connection serves one origin
        connection = None if request.reconnect else self._pool.take(origin)
        reused = connection is not None
        if connection is None:
            connection = await self._connect(request, origin)
        reader = ResponseReader(request.method)
        body = Body(self._pool, connection, reader, request.turn)
        try:
            line = f"{request.method} {request.target} HTTP/1.1".encode()
            message = b"\r\n".join([line, *map(b": ".join, request.fields), b"", request.body])
            await trio.lowlevel.checkpoint_if_cancelled()
            if request.on_send is not None:
                request.on_send()
            try:  # noqa: SIM105 (`suppress` costs three calls a page)
                await connection.send(message)
            except (ConnectionError, ssl.SSLError):
                pass  # a server may refuse a large body and hang up, and its answer is still there to be read
            while not reader.status:
                reader.feed(await connection.receive())
        except BaseException as error:
            await body.aclose()
            if reused and not reader.started and isinstance(error, OSError | BrokenAnswer):
                raise ClosedWhileIdle("a kept-alive connection was closed") from error
            if isinstance(error, OSError):
                raise TransportError(str(error)) from error
            raise
        return Reply(reader.status, reader.headers, body)

    async def _connect(self, request: Outgoing, origin: object) -> Connection:
        """A handshake that may have failed over something we offered is made again without it."""
        try:
            return await self._open(request, origin, offer_dhe=True)
        except TransportError as error:
            avoids_dhe = self._tls.is_ours and is_weak_dhe(error)
            if not (avoids_dhe or is_failed_resumption(error)):
                raise
        return await self._open(request, origin, offer_dhe=not avoids_dhe)

    async def _start_tls(self, connection: Connection, name: str, offer_dhe: bool) -> None:
        context = self._context(offer_dhe)
        # The second handshake with a server whose DHE is weak has no third to fall back on.
        resumption = self._tls.sessions.begin(connection.origin, context) if offer_dhe else None
        await connection.start_tls(context, name, resumption)

    def _context(self, offer_dhe: bool) -> ssl.SSLContext:
        return self._tls.usual if offer_dhe else self._tls.without_dhe

    async def _open(self, request: Outgoing, origin: object, *, offer_dhe: bool) -> Connection:
        scheme, name, port = parse_origin(request.origin)
        try:
            addresses = request.addresses or await self._dns.resolve(name)
            connection = await self._dial(origin, addresses, port)
            try:
                if scheme == "https":
                    await self._start_tls(connection, name, offer_dhe)
            except BaseException:
                connection.close()
                raise
        except (OSError, ValueError) as error:  # ValueError: a name that TLS cannot carry
            raise ConnectError(str(error)) from error
        return connection


class Body:
    """Owns a connection until closed. W4: it goes back to the pool only if its answer was read whole."""

    def __init__(self, pool: Pool, connection: Connection, reader: ResponseReader, turn: Turn | None) -> None:
        self._pool = pool
        self._connection: Connection | None = connection
        self._reader = reader
        self._turn = turn

    def at_hand(self) -> bytes | None:
        """Most small pages come with their head."""
        return b"".join(self._reader.chunks) if self._reader.complete else None

    async def __aiter__(self) -> AsyncGenerator[bytes, None]:
        reader = self._reader
        while self._connection is not None:
            if reader.chunks:
                chunks, reader.chunks = reader.chunks, []
                yield b"".join(chunks)
            if reader.fault:
                raise reader.fault
            if reader.complete:
                return
            try:
                reader.feed(await self._connection.receive())
            except OSError as error:
                raise TransportError(str(error)) from error

    async def aclose(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            self._reader.close()
            if self._reader.complete and self._reader.reusable:
                self._pool.put(connection, self._turn)
            else:
                connection.close()
