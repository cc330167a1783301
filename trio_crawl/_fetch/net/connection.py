"""A TCP or TLS connection to an address that the guard has passed.

It drives a non-blocking socket directly: Trio's streams yield to the scheduler on every call, which is
a tenth of what a whole page costs.
"""

from __future__ import annotations

import math
import socket
import ssl
from contextvars import ContextVar
from typing import Protocol

import trio

from .errors import ResumptionFailed, is_shortage
from .resumption import Resumption

RECORD_SIZE = 16 * 1024  # the most that one read of TLS gives
_RECEIVE_SIZE = 128 * 1024
_NEXT_ADDRESS_DELAY = 0.25  # RFC 8305
_TURN = 1.5  # seconds for a later address, if another is waiting; a lost SYN is sent again after 1


class Connection:
    """Owns one socket, which serves one exchange at a time. `origin` is its key in the pool of idle ones."""

    __slots__ = ("_resumption", "_socket", "origin")

    def __init__(self, origin: object, connected: socket.socket) -> None:
        self.origin = origin
        self._socket = connected
        self._resumption: Resumption | None = None  # once the handshake, and so the verification, is done

    async def start_tls(
        self, context: ssl.SSLContext, hostname: str, resumption: Resumption | None = None
    ) -> None:
        session = None if resumption is None else resumption.session
        try:
            await self._shake_hands(context, hostname.rstrip("."), session)
        except OSError as error:
            if resumption is None or session is None:
                raise
            resumption.note_failed()
            raise ResumptionFailed(str(error)) from error
        self._resumption = resumption

    async def _shake_hands(self, context: ssl.SSLContext, name: str, session: ssl.SSLSession | None) -> None:
        self._socket = secure = context.wrap_socket(
            self._socket, server_hostname=name, do_handshake_on_connect=False, session=session
        )
        while True:
            try:
                return secure.do_handshake()
            except ssl.SSLWantReadError:
                await trio.lowlevel.wait_readable(secure)
            except ssl.SSLWantWriteError:
                await trio.lowlevel.wait_writable(secure)

    async def send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except (BlockingIOError, ssl.SSLWantWriteError):
                await trio.lowlevel.wait_writable(self._socket)
            except ssl.SSLWantReadError:
                await trio.lowlevel.wait_readable(self._socket)

    async def receive(self) -> bytes:
        """Some bytes, or none at the end. Always a checkpoint, so an endless body starves no one."""
        size = RECORD_SIZE if isinstance(self._socket, ssl.SSLSocket) else _RECEIVE_SIZE
        if isinstance(self._socket, ssl.SSLSocket) and self._socket.pending():
            await trio.lowlevel.checkpoint()
        else:
            await trio.lowlevel.wait_readable(self._socket)
        while True:
            try:
                return self._socket.recv(size)
            except (BlockingIOError, ssl.SSLWantReadError):
                await trio.lowlevel.wait_readable(self._socket)
            except ssl.SSLWantWriteError:
                await trio.lowlevel.wait_writable(self._socket)

    def is_quiet(self) -> bool:
        """An idle connection with anything to read, its end included, cannot be used again."""
        try:
            self._socket.recv(1)
        except (BlockingIOError, ssl.SSLWantReadError):
            return True
        except OSError:
            pass
        return False

    def close(self) -> None:
        if self._socket.fileno() != -1:
            if self._resumption is not None and isinstance(self._socket, ssl.SSLSocket):
                self._resumption.note_closing(self._socket)
            trio.lowlevel.notify_closing(self._socket)
            self._socket.close()


class Dialer(Protocol):
    """Stands in for the system's look-ups and sockets."""

    async def resolve(self, name: str) -> list[str]: ...

    async def dial(self, origin: object, addresses: list[str], port: int) -> Connection: ...


# Only the simulator sets it, for the direct transports that are made while it is set.
DIALER: ContextVar[Dialer | None] = ContextVar("dialer", default=None)


async def dial(origin: object, addresses: list[str], port: int) -> Connection:
    return Connection(origin, await connect(addresses, port))


async def connect(addresses: list[str], port: int) -> socket.socket:
    """Connect to the first address that answers, giving each a head start on the next.

    At most two sockets are open at once, as an exchange is counted as two files.
    """
    if len(addresses) == 1:
        return await _connect_one(addresses[0], port)
    winners: list[socket.socket] = []
    errors: list[OSError] = []
    places = trio.Semaphore(2)
    ordered = _alternating(addresses)
    keeper: str | None = None  # one attempt is never cut short, as the path may just be slow

    async def attempt(address: str, failed: trio.Event) -> None:
        nonlocal keeper
        is_kept = keeper is None or address == ordered[-1]
        keeper = keeper or address
        try:
            with trio.move_on_after(math.inf if is_kept else _TURN):
                winners.append(await _connect_one(address, port))
                nursery.cancel_scope.cancel()
        except OSError as error:
            errors.append(error)
            failed.set()
        keeper = None if keeper == address else keeper
        places.release()

    try:
        async with trio.open_nursery() as nursery:
            for address in ordered:
                await places.acquire()
                nursery.start_soon(attempt, address, failed := trio.Event())
                with trio.move_on_after(_NEXT_ADDRESS_DELAY):
                    await failed.wait()
        if not winners:
            raise next(filter(is_shortage, errors), errors[-1])
        return winners.pop()
    finally:
        for loser in winners:
            loser.close()


def _alternating(addresses: list[str]) -> list[str]:
    """Try the other address family second, in case the first is broken on this network."""
    first, *rest = addresses
    other = next((address for address in rest if (":" in address) != (":" in first)), None)
    return addresses if other is None else list(dict.fromkeys([first, other, *rest]))


async def _connect_one(address: str, port: int) -> socket.socket:
    plain = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        plain.setblocking(False)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            plain.connect((address, port))
        except BlockingIOError:
            await trio.lowlevel.wait_writable(plain)
        if code := plain.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, "connect failed")
    except BaseException:
        plain.close()
        raise
    return plain
