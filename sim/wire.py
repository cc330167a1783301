"""Byte streams in memory for the real transport, with a small HTTP/1.1 server at the far end of each.

The servers answer from the world's `Web` and write its log. They have no tasks: a connection moves on while
its client waits to read. TLS is left out of the streams, so a handshake only names the host, and connecting
takes no time.
"""

from __future__ import annotations

import hashlib
import math
import ssl
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, NamedTuple

import h11
import httpx
import trio

from trio_crawl import Page
from trio_crawl._api.options import CrawlOptions
from trio_crawl._engine.crawl import open_with
from trio_crawl._engine.internals import Internals
from trio_crawl._fetch.net.connection import DIALER
from trio_crawl.testing import Exchange, Reply
from trio_crawl.testing._web import SimulatedTransport, _answer, _end, is_public

from .wire_answers import Answer, frame, frame_as_written, pieces
from .worlds import World

_NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading them would cost more than a world


@dataclass
class Use:
    """One request on a connection."""

    exchange: Exchange
    answer: Answer | None = None
    was_read: bool = False  # by the server
    was_dropped: bool = False  # the client saw a reused connection end with no byte of an answer
    kept_until: float = -math.inf  # how long the connection could be seen to be fit for another


@dataclass
class Line:
    """What is known of one connection."""

    address: str
    port: int
    process: int
    tls_name: str | None = None
    closed: float = math.inf  # by the client
    uses: list[Use] = field(default_factory=list)
    garbled: list[str] = field(default_factory=list)  # why the server could not read what it was sent


class _Arrival(NamedTuple):
    at: float
    data: bytes | OSError | None = None  # none if only time passes, and empty at the end of the stream


def is_wired(world: World) -> bool:
    """Proxies, and workers that freeze, are simulated only above the transport."""
    http = world.options.get("http")
    return world.has("wire") and world.workers == 1 and not (http and http.proxies)


def fingerprint(body: bytes) -> str:
    return f"{len(body)} bytes, {hashlib.sha256(body).hexdigest()[:8]}"


def _describe(page: Page | None) -> dict[str, Any]:
    return {"body": page and fingerprint(page.body)}


class Wire:
    """One process's connections. It adds each to `lines`."""

    def __init__(
        self, transport: SimulatedTransport, seed: int, lines: list[Line], *, is_plain: bool = False
    ) -> None:
        self._stream = PlainStream if is_plain else Stream
        self._transport, self._seed, self._lines = transport, seed, lines
        self.resolve = transport.resolve

    @asynccontextmanager
    async def open_crawl(self, target, options: CrawlOptions, internals: Internals) -> AsyncIterator:
        # With no proxies, not even the environment's.
        http = replace(options.http, transport=None, proxies=[], verify=_NO_AUTHORITIES)
        internals = internals._replace(describe=_describe)
        token = DIALER.set(self)
        try:
            async with open_with(target, replace(options, http=http), internals) as crawl:
                yield crawl
        finally:
            DIALER.reset(token)

    async def dial(self, origin: object, addresses: list[str], port: int) -> Stream:
        await trio.lowlevel.checkpoint_if_cancelled()
        # Of several addresses, a hostile network would lead to the private one.
        self._lines.append(line := Line(min(addresses, key=is_public), port, self._transport.process))
        return self._stream(origin, line, self._transport, Random(f"{self._seed} line {len(self._lines)}"))


class Stream:
    """The client's end has the methods of the transport's `Connection`. The rest is the server."""

    def __init__(self, origin: object, line: Line, transport: SimulatedTransport, random: Random) -> None:
        self.origin = origin
        self._line, self._transport, self._web, self._random = line, transport, transport._web, random
        self._unread = b""
        # What is to come for each request. A script is resumed at the moment when its arrival is taken.
        self._scripts: deque[Iterator[_Arrival]] = deque()
        self._next: _Arrival | None = None
        self._ends_at = math.inf

    async def start_tls(self, context: ssl.SSLContext, hostname: str, resumption: object) -> None:
        self._line.tls_name = hostname

    async def send(self, data: bytes) -> None:
        if getattr(self._transport, "is_dead", False):
            await trio.sleep_forever()
        self._unread += data
        try:
            while request := self._read_request():
                there, back = self._web._latency_of(request)
                self._line.uses.append(use := Use(self._transport._send(request, there)))
                self._scripts.append(self._serve(use, request, back))
        except h11.RemoteProtocolError as error:
            self._line.garbled.append(str(error))
            self._ends_at = trio.current_time()
        if self._next is None:
            self._advance()

    async def receive(self) -> bytes:
        for use in self._line.uses[-1:]:
            use.exchange.was_lost = use.exchange.heard is not None  # until it is known to be whole
        while self._next is not None:
            at, data = self._next
            await trio.sleep_until(at)
            self._advance()
            if isinstance(data, OSError):
                raise data
            if data is not None:
                return data
        await trio.sleep_until(self._ends_at)
        return b""

    def is_quiet(self) -> bool:
        return trio.current_time() < (self._ends_at if self._next is None else self._next.at)

    def close(self) -> None:
        self._line.closed = min(self._line.closed, trio.current_time())
        self._scripts.clear()
        self._next, self._ends_at = None, -math.inf
        for use in self._line.uses:
            _end(self._web, use.exchange)

    def _advance(self) -> None:
        self._next = None
        while self._scripts and (arrival := next(self._scripts[0], None)) is None:
            self._scripts.popleft()
        if self._scripts:
            self._next = arrival

    def _read_request(self) -> httpx.Request | None:
        """The next one, if all of it has come."""
        if not self._unread:
            return None
        parser, body = h11.Connection(h11.SERVER), b""
        parser.receive_data(self._unread)
        event = head = parser.next_event()
        while event is not h11.NEED_DATA and isinstance(event := parser.next_event(), h11.Data):
            body += event.data
        if event is h11.NEED_DATA:
            return None
        self._unread = parser.trailing_data[0]
        scheme = "http" if self._line.tls_name is None else "https"
        return httpx.Request(
            head.method.decode(),
            f"{scheme}://{dict(head.headers)[b'host'].decode()}{head.target.decode()}",
            headers=head.headers.raw_items(),
            stream=httpx.ByteStream(body),
            extensions={"addresses": [self._line.address], "target": head.target},
        )

    def _serve(self, use: Use, request: httpx.Request, back: float) -> Iterator[_Arrival]:
        exchange, is_reused = use.exchange, use is not self._line.uses[0]
        yield _Arrival(exchange.arrived)
        if exchange.arrived >= self._ends_at or (is_reused and self._drops()):
            yield from self._hang_up(use, back, is_reused)
            return
        use.was_read = True
        request.read()
        is_lost = is_reused and self._drops()
        reply = Reply(fault="reset") if is_lost else self._web._reply(request, exchange)
        if reply.fault == "stall":
            yield _Arrival(math.inf)
        elif reply.fault == "reset":
            yield from self._hang_up(use, reply.latency + back, is_reused)
        else:
            if reply.latency:
                yield _Arrival(trio.current_time() + reply.latency)
            _answer(exchange, reply, trio.current_time())
            use.answer = self._frame(exchange, reply, is_reused)
            yield from self._write(use, use.answer, reply, back)

    def _drops(self) -> bool:
        return self._random.random() < 0.06

    def _frame(self, exchange: Exchange, reply: Reply, is_reused: bool) -> Answer:
        return frame(exchange, reply, is_reused, self._random)

    def _ending(self) -> bytes | OSError:
        return self._random.choice([b"", ConnectionResetError()])

    def _joins_stray_bytes(self) -> bool:
        """Whether they come in the answer's last piece."""
        return self._random.random() < 0.5

    def _pieces(self, answer: Answer, back: float, transfer: float) -> list[tuple[float, int]]:
        return pieces(answer, back, transfer, self._random)

    def _keep_alive(self, reply: Reply) -> float:
        return self._random.choice([0, 0.3, 1, 5, 5, 75, 75, math.inf])

    def _hang_up(self, use: Use, seconds: float, is_reused: bool) -> Iterator[_Arrival]:
        self._ends_at = trio.current_time() + seconds
        yield _Arrival(self._ends_at, self._ending())
        use.was_dropped = is_reused
        _end(self._web, use.exchange)

    def _write(self, use: Use, answer: Answer, reply: Reply, back: float) -> Iterator[_Arrival]:
        exchange, began = use.exchange, trio.current_time()
        message, start = answer.head + answer.body, 0
        is_joined = self._joins_stray_bytes()
        for seconds, end in self._pieces(answer, back, reply.transfer):
            stray = answer.stray if is_joined and end == len(message) else b""
            yield _Arrival(began + seconds, message[start:end] + stray)
            if start < len(answer.head) <= end:
                exchange.heard = trio.current_time()
            start = end
        if reply.fault == "cut" and answer.framing != "none":
            self._ends_at = began + back + reply.transfer
            yield _Arrival(self._ends_at, self._ending())
            exchange.was_lost = reply.status < 300  # of any other, the status may be all that matters
            _end(self._web, exchange)
            return
        if answer.framing == "close":
            yield _Arrival(began + back + reply.transfer, b"")
        exchange.complete, exchange.was_lost = True, False
        _end(self._web, exchange)
        # Even a server that has said that it will close may take a while to do so.
        lingers = 0 if answer.framing == "close" else self._keep_alive(reply)
        self._ends_at = trio.current_time() + lingers
        if not (answer.closes or answer.stray.strip()):  # a blank line could not be taken for an answer
            use.kept_until = self._ends_at
        if answer.stray and not is_joined:
            yield _Arrival(trio.current_time(), answer.stray)


class PlainStream(Stream):
    """For the examples: its server does only what its replies say. Half a quick body comes with its head."""

    def _drops(self) -> bool:
        return False

    def _frame(self, exchange: Exchange, reply: Reply, is_reused: bool) -> Answer:
        return frame_as_written(exchange, reply, self._random)

    def _ending(self) -> bytes | OSError:
        return b""

    def _joins_stray_bytes(self) -> bool:
        return True

    def _pieces(self, answer: Answer, back: float, transfer: float) -> list[tuple[float, int]]:
        if transfer:
            return super()._pieces(answer, back, transfer)
        ends = {len(answer.head) + size for size in (len(answer.body) // 2, len(answer.body))}
        return [(back, end) for end in sorted(ends)]

    def _keep_alive(self, reply: Reply) -> float:
        return 0 if getattr(reply, "quirk", "") == "then the server hangs up" else math.inf
