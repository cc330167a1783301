"""Our transport, through one proxy: by forwarding, by CONNECT or by SOCKS5.

httpx's proxy transports re-quote the URL, and do not say whether the proxy or the site failed.
"""

from __future__ import annotations

import ipaddress
from contextlib import suppress
from dataclasses import replace

import trio

from ..._policy import Proxy
from ..trust import basic_authorization
from .connection import Connection, connect
from .errors import BrokenAnswer, ConnectError, ProxyDown, ProxyLoginRefused, explain, is_shortage
from .messages import Origin, Outgoing, Reply, is_forwarded, parse_origin
from .nested_tls import NestedTls
from .pool import Pool
from .tls import Tls
from .transport import DirectTransport
from .wire import ResponseReader

_SOCKS_REFUSALS = {
    2: "its rules forbid it",
    3: "the network is unreachable",
    4: "the host is unreachable",
    5: "the connection was refused",
    6: "the connection timed out",
}


class ProxyTransport(DirectTransport):
    """Makes the connections through one proxy. It raises `ProxyDown` only if the site saw nothing (D4)."""

    def __init__(self, proxy: Proxy, tls: Tls, pool: Pool) -> None:
        super().__init__(tls, pool)
        self._proxy = proxy
        self._is_socks = proxy.scheme.startswith("socks")
        self._login = [] if proxy.login is None else [basic_authorization(*proxy.login).encode()]

    async def send(self, request: Outgoing) -> Reply:
        if not is_forwarded(request.origin, self._proxy):
            return await super().send(request)
        fields = [*request.fields, *((b"Proxy-Authorization", login) for login in self._login)]
        # One origin for all, as any connection to the proxy serves any.
        reply = await super().send(
            replace(request, origin="http://proxy", target=request.origin + request.target, fields=fields)
        )
        if reply.status == 407:
            await reply.stream.aclose()
            raise self._refused_login("407")
        return reply

    async def _open(self, request: Outgoing, origin: object, *, offer_dhe: bool) -> Connection:
        site = parse_origin(request.origin)
        connection = await self._reach_proxy(origin, request.patience, offer_dhe)
        try:
            if self._is_socks:
                await self._ask_by_socks(connection, site)
            elif site.scheme == "https":
                await self._ask_by_connect(connection, request)
            if site.scheme == "https":
                connection = NestedTls(connection) if self._proxy.scheme == "https" else connection
                await self._start_tls(connection, site.host, offer_dhe)
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError | ValueError):
                raise ConnectError(str(error)) from error
            raise
        return connection

    async def _reach_proxy(self, origin: object, patience: float, offer_dhe: bool) -> Connection:
        proxy = self._proxy
        try:
            with trio.move_on_after(patience):
                addresses = await self._dns.resolve(proxy.host)
                connection = Connection(origin, await connect(addresses, proxy.port))
                try:
                    if proxy.scheme == "https":
                        await connection.start_tls(self._context(offer_dhe), proxy.host)
                    elif self._is_socks:
                        await self._greet_by_socks(connection)
                except BaseException:
                    connection.close()
                    raise
                return connection
        except OSError as error:
            if is_shortage(error):  # ours, and not the proxy's
                raise
            raise ProxyDown(explain(error, f"the proxy {proxy}").message) from error
        raise ProxyDown(f"the proxy {proxy} did not answer within {patience:g} s")

    async def _ask_by_connect(self, connection: Connection, request: Outgoing) -> None:
        _, host, port = parse_origin(request.origin)
        authority = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}").encode()
        lines = [b"CONNECT %s HTTP/1.1" % authority, b"Host: " + authority]
        lines += [b"%s: %s" % field for field in request.fields if field[0].lower() == b"user-agent"]
        lines += [b"Proxy-Authorization: " + login for login in self._login]
        reader = ResponseReader("HEAD")  # as the answer's body, if any, is of no use
        try:
            await connection.send(b"\r\n".join([*lines, b"", b""]))
            while not reader.status:
                reader.feed(await connection.receive())
        except (OSError, BrokenAnswer) as error:
            raise ConnectError(f"no tunnel was opened: {error}") from error
        finally:
            reader.close()
        if reader.status == 407:
            raise self._refused_login("407")
        if reader.status >= 300:
            raise ConnectError(f"the answer to CONNECT was {reader.status}")

    async def _greet_by_socks(self, connection: Connection) -> None:
        """RFC 1928 and RFC 1929."""
        login = self._proxy.login
        await connection.send(b"\5\1\0" if login is None else b"\5\2\0\2")
        choice = await _at_least(2, connection)
        if choice[0] != 5:
            raise ProxyDown(f"the proxy {self._proxy} does not speak SOCKS5")
        if choice[1] == 2 and login is not None:
            await connection.send(b"\1" + b"".join(_counted(part.encode()) for part in login))
            choice = await _at_least(2, connection)
        if choice[1] != 0:
            raise self._refused_login("SOCKS5")

    async def _ask_by_socks(self, connection: Connection, site: Origin) -> None:
        await connection.send(b"\5\1\0" + _socks_address(site.host) + site.port.to_bytes(2))
        answer = await _at_least(2, connection)
        if code := answer[1]:
            raise ConnectError(_SOCKS_REFUSALS.get(code, f"SOCKS5 error {code}"))
        answer = await _at_least(5, connection, answer)
        await _at_least(6 + {1: 4, 4: 16}.get(answer[3], 1 + answer[4]), connection, answer)

    def _refused_login(self, how: str) -> ProxyLoginRefused:
        if self._proxy.login is None:
            problem = f"wants a login ({how}); give it as {self._proxy.scheme}://user:password@host:port"
        else:
            problem = f"refused the user name or password ({how})"
        return ProxyLoginRefused(f"the proxy {self._proxy} {problem}")


def _counted(data: bytes) -> bytes:
    if len(data) > 255:
        raise ValueError("the name is longer than the 255 bytes that SOCKS5 carries")
    return bytes([len(data)]) + data


def _socks_address(host: str) -> bytes:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return (b"\1" if address.version == 4 else b"\4") + address.packed
    return b"\3" + _counted(host.encode())


async def _at_least(size: int, connection: Connection, data: bytes = b"") -> bytes:
    while len(data) < size:
        if not (more := await connection.receive()):
            raise ConnectionError("the connection was closed in the middle of SOCKS5")
        data += more
    return data
