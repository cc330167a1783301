"""A lean HTTP/1.1 transport for direct connections, behind httpx's transport interface.

Unlike httpx's own it connects to the very addresses that the private-address guard judged, and its
pool costs the same at any size. It reads these request extensions, all optional:

- `target`: the path and query to send, as in httpcore;
- `addresses`: where to connect, in place of a DNS look-up;
- `reconnect`: use a new connection;
- `on_send`: called as the request leaves.
"""

from __future__ import annotations

import os
import ssl
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TypeAlias

import httpx
import trio

from .connection import Connection, connect
from .dns import system_resolver
from .errors import BadAuthorities, ClosedWhileIdle
from .wire import ResponseReader

Verify: TypeAlias = bool | str | os.PathLike[str] | ssl.SSLContext

_IDLE_LIFETIME = 30.0


def tls_context(verify: Verify) -> ssl.SSLContext:
    if isinstance(verify, ssl.SSLContext):
        return verify
    try:
        if isinstance(verify, bool):
            context = httpx.create_ssl_context(verify=verify)
        elif os.path.isdir(verify):
            context = ssl.create_default_context(capath=verify)
        else:
            context = ssl.create_default_context(cafile=verify)
    except OSError as error:
        source = "SSL_CERT_FILE" if verify is True else verify
        problem = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise BadAuthorities(f"the authorities in {source} cannot be loaded: {problem}") from error
    context.set_alpn_protocols(["http/1.1"])
    return context


def idle_limit() -> int:
    """Idle sockets may take a quarter of the open files that the process is allowed."""
    allowed = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 1024
    return min(allowed // 4, 2048) if allowed > 0 else 2048


class DirectTransport(httpx.AsyncBaseTransport):
    """Owns the idle connections and the TLS context. It sends a request once; any retry is the caller's.

    Given `addresses`, it opens a connection to no others, so a second DNS answer cannot break P11.
    """

    def __init__(self, verify: Verify = True) -> None:
        self._verify = verify
        self._tls: ssl.SSLContext | None = None  # loading the authorities is slow, so it waits for a need
        self._pool = _Pool(idle_limit())

    async def aclose(self) -> None:
        self._pool.close()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, extensions = request.url, request.extensions
        origin = url.scheme, url.raw_host, url.port
        connection = None if extensions.get("reconnect") else self._pool.take(origin)
        reused = connection is not None
        if connection is None:
            connection = await self._open(request, origin)
        reader = ResponseReader(request.method)
        body = _Body(self._pool, connection, reader)
        try:
            message = [
                b"%s %s HTTP/1.1\r\n" % (request.method.encode(), extensions.get("target") or url.raw_path)
            ]
            message += [b"%s: %s\r\n" % field for field in request.headers.raw]
            message.append(b"\r\n")
            assert isinstance(request.stream, httpx.ByteStream), "streamed request bodies are not supported"
            message += request.stream
            await trio.lowlevel.checkpoint_if_cancelled()
            if on_send := extensions.get("on_send"):
                on_send()
            # A server may refuse a large body and hang up; its answer is still there to be read.
            with suppress(ConnectionError, ssl.SSLError):
                await connection.send(b"".join(message))
            while not reader.status:
                reader.feed(await connection.receive())
        except BaseException as error:
            await body.aclose()
            if reused and not reader.started and isinstance(error, OSError | httpx.RemoteProtocolError):
                raise ClosedWhileIdle("a kept-alive connection was closed") from error
            if isinstance(error, OSError):
                raise httpx.ReadError(str(error)) from error
            raise
        if reader.complete:  # as most pages are, by the first read
            await body.aclose()
            return httpx.Response(
                reader.status, headers=reader.headers, stream=httpx.ByteStream(b"".join(reader.chunks))
            )
        return httpx.Response(reader.status, headers=reader.headers, stream=body)

    async def _open(self, request: httpx.Request, origin: object) -> Connection:
        url, name = request.url, request.url.raw_host.decode()
        secure = url.scheme == "https"
        try:
            addresses = request.extensions.get("addresses") or await system_resolver(name)
            port = (443 if secure else 80) if url.port is None else url.port
            connection = Connection(origin, await connect(addresses, port))
            try:
                if secure:
                    self._tls = self._tls or tls_context(self._verify)
                    await connection.start_tls(self._tls, name)
            except BaseException:
                connection.close()
                raise
        except (OSError, ValueError) as error:  # ValueError: a name that TLS cannot carry
            raise httpx.ConnectError(str(error)) from error
        return connection


class _Body(httpx.AsyncByteStream):
    """Owns a connection until closed. That goes back to the pool only if the answer was read to its end."""

    def __init__(self, pool: _Pool, connection: Connection, reader: ResponseReader) -> None:
        self._pool = pool
        self._connection: Connection | None = connection
        self._reader = reader

    async def __aiter__(self) -> AsyncIterator[bytes]:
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
                raise httpx.ReadError(str(error)) from error

    async def aclose(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            self._reader.close()
            if self._reader.complete and self._reader.reusable:
                self._pool.put(connection)
            else:
                connection.close()


class _Pool:
    """Idle connections. Nothing queues here: the gate has already bounded how many are in use."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._by_origin: dict[object, list[Connection]] = {}
        self._expiry: OrderedDict[Connection, float] = OrderedDict()

    def take(self, origin: object) -> Connection | None:
        while idle := self._by_origin.get(origin):
            connection = idle[-1]
            if self._remove(connection, -1) > trio.current_time() and connection.is_quiet():
                return connection
            connection.close()
        return None

    def put(self, connection: Connection) -> None:
        now = trio.current_time()
        self._by_origin.setdefault(connection.origin, []).append(connection)
        self._expiry[connection] = now + _IDLE_LIFETIME
        while self._expiry:
            oldest = next(iter(self._expiry))
            if len(self._expiry) <= self._limit and self._expiry[oldest] > now:
                break
            self._remove(oldest, 0)
            oldest.close()

    def close(self) -> None:
        for connection in self._expiry:
            connection.close()
        self._expiry.clear()
        self._by_origin.clear()

    def _remove(self, connection: Connection, position: int) -> float:
        idle = self._by_origin[connection.origin]
        del idle[position]
        if not idle:
            del self._by_origin[connection.origin]
        return self._expiry.pop(connection)
