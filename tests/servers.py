"""Scripted HTTP and HTTPS servers on loopback, in threads, that log what they see.

    with Server({"/": html("<a href=/a>"), "/a": reply(status=404)}) as server:
        crawl(server.url("/"))
    assert server.targets == ["/robots.txt", "/", "/a"]

A route's value is an answer: the raw bytes to send (see `reply`), `CLOSE`, `RESET`, `HANG`, a `Pause`, an
iterable of answers to play in order (a generator may be endless), or a function from `Seen` to an answer.
"""

import contextlib
import itertools
import os
import socket
import ssl
import struct
import threading
import time
from dataclasses import dataclass
from http.client import responses

CLOSE = object()
RESET = object()

_addresses = itertools.count()


@dataclass
class Pause:
    seconds: float | None


HANG = Pause(None)  # until the server stops


@dataclass
class Seen:
    """One request. Times are `time.monotonic()`; connections are numbered from 1."""

    method: str
    target: str
    fields: list[tuple[str, str]]  # Latin-1, as sent
    body: bytes
    connection: int
    arrived: float
    ended: float | None = None
    sent: int = 0  # bytes of the answer that the client's socket took

    @property
    def headers(self):
        return {name.lower(): value for name, value in self.fields}


def head(status=200, headers=()):
    """A status line and exactly these headers: a mapping or pairs, of text, bytes or numbers."""
    pairs = headers.items() if isinstance(headers, dict) else headers
    lines = [b"HTTP/1.1 %d %s" % (status, responses.get(status, "Odd").encode())]
    lines += [_bytes(name) + b": " + _bytes(value) for name, value in pairs]
    return b"\r\n".join([*lines, b"", b""])


def reply(body=b"", status=200, headers=()):
    pairs = headers.items() if isinstance(headers, dict) else headers
    return head(status, [*pairs, ("Content-Length", len(_bytes(body)))]) + _bytes(body)


def html(body, status=200, headers=None):
    return reply(body, status, {"Content-Type": "text/html; charset=utf-8", **(headers or {})})


def redirect(location, status=302, headers=None):
    return reply(b"", status, {"Location": location, **(headers or {})})


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def in_turn(*answers):
    """Each request gets the next answer, and the last one repeats."""
    turns = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda seen: next(turns)


def own_address():
    """A loopback address that is a host of its own to the crawler."""
    number = next(_addresses)
    return f"127.{1 + os.getpid() % 250}.{number // 250 % 250}.{1 + number % 250}"


def tls_for(certificate):
    """A server's TLS context from a trustme certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


class Server:
    """Routes are looked up by target, then by path. With an `authority` (a trustme.CA) it speaks HTTPS."""

    def __init__(self, routes=None, *, default=None, address=None, authority=None, tls=None):
        self.routes = dict(routes or {})
        self.default = reply(status=404) if default is None else default
        self.address = address or own_address()
        self.log = []
        self.connections = 0
        self.resumed = []  # for each TLS handshake, whether it resumed a session
        self._tls = tls_for(authority.issue_cert(self.address)) if authority else tls
        self._listener = socket.create_server((self.address, 0), backlog=256)
        self.port = self._listener.getsockname()[1]
        self.origin = f"{'https' if self._tls else 'http'}://{self.address}:{self.port}"
        self._stopping = threading.Event()
        self._open = {}
        self._threads = []
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def url(self, target="/"):
        return self.origin + target

    @property
    def targets(self):
        return [seen.target for seen in self.log]

    def seen(self, target):
        return [seen for seen in self.log if seen.target == target]

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        socket.create_connection((self.address, self.port)).close()  # wakes the acceptor
        self._acceptor.join()
        self._listener.close()
        for peer in list(self._open.values()):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(peer, socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()

    def _accept(self):
        while True:
            peer, _ = self._listener.accept()
            if self._stopping.is_set():
                return peer.close()
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.connections += 1
            if self._tls:
                try:
                    peer = self._tls.wrap_socket(peer, server_side=True, do_handshake_on_connect=False)
                except OSError:
                    peer.close()
                    continue
            self._open[self.connections] = peer
            self._threads.append(threading.Thread(target=self._serve, args=(self.connections,), daemon=True))
            self._threads[-1].start()

    def _serve(self, number):
        with self._open[number] as peer, peer.makefile("rb") as stream, contextlib.suppress(OSError):
            if self._tls:
                peer.do_handshake()
                self.resumed.append(peer.session_reused)
            elif peer.recv(1, socket.MSG_PEEK) == b"\x16":  # a TLS greeting, refused as real servers do
                peer.recv(65536)
                peer.sendall(reply(status=400))
                return
            while seen := _read_request(stream, number):
                self.log.append(seen)
                path = seen.target.partition("?")[0]
                answer = self.routes.get(seen.target, self.routes.get(path, self.default))
                try:
                    if not self._play(answer, peer, seen):
                        return
                finally:
                    seen.ended = time.monotonic()

    def _play(self, answer, peer, seen):
        """Whether the connection stays open."""
        if answer is RESET:
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        if answer is CLOSE or answer is RESET:
            return False
        if isinstance(answer, Pause):
            return not self._stopping.wait(answer.seconds)
        if isinstance(answer, bytes):
            peer.sendall(answer)
            seen.sent += len(answer)
            return True
        if callable(answer):
            return self._play(answer(seen), peer, seen)
        assert not isinstance(answer, str), "an answer is raw bytes: use reply() or html()"
        return all(self._play(step, peer, seen) for step in answer)


def _read_request(stream, connection):
    line = stream.readline().decode("latin-1").rstrip("\r\n")
    if not line:
        return None
    method, _, rest = line.partition(" ")
    seen = Seen(method, rest.rpartition(" ")[0], [], b"", connection, time.monotonic())
    while line := stream.readline().decode("latin-1").rstrip("\r\n"):
        name, _, value = line.partition(":")
        seen.fields.append((name, value.strip(" \t")))
    seen.body = stream.read(int(seen.headers.get("content-length", 0)))
    return seen


def _bytes(value):
    return value if isinstance(value, bytes) else str(value).encode()
