"""An answer as bytes: how a server frames it, what it adds, and where the network cuts it."""

from __future__ import annotations

from itertools import pairwise
from random import Random
from typing import NamedTuple

from trio_crawl.testing import Exchange, Reply

_INTERIM = [
    b"HTTP/1.1 100 Continue\r\n\r\n",
    b"HTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 102 Processing\r\n\r\n",
    b"HTTP/1.1 103 Early Hints\r\nLink: </style.css>; rel=preload\r\n\r\n",
]
_STRAYS = [b"\r\n", b"\0", b"<!-- 3 ms -->", b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nforged"]


class Answer(NamedTuple):
    head: bytes  # with all that comes before it
    body: bytes  # as framed, and as far as it is sent
    stray: bytes
    framing: str  # "length", "chunks", "close", or "none" if it can have no body
    closes: bool  # whether it says that the connection ends with it


def frame(exchange: Exchange, reply: Reply, is_reused: bool, random: Random) -> Answer:
    """The exchange's headers are changed to those that are sent."""
    headers, body, is_cut = exchange.response_headers, exchange.response_body, reply.fault == "cut"
    # No client could tell that a body was cut if only the connection's end marks its own.
    framing = random.choice(["length"] * 4 + ["chunks"] * 3 + ["close"] * (not is_cut))
    if exchange.method == "HEAD" or reply.status in (204, 304):
        framing = "none"
    if framing in ("chunks", "close"):
        del headers["Content-Length"]
    if is_cut:
        body = body[: len(body) // 2]
    if framing == "chunks":
        headers["Transfer-Encoding"] = "chunked"
        body = _chunked(body, is_cut, random)
    closes = framing == "close" or random.random() < 0.1
    is_old = closes and framing != "chunks" and random.random() < 0.3  # HTTP/1.0 closes without saying so
    if closes and not is_old:
        headers["Connection"] = "close"
    # Some servers count a body without its last line end, which then comes after the next request has left.
    head = b"\r\n" if is_reused and random.random() < 0.1 else b""
    head += random.choice(_INTERIM) if random.random() < 0.15 else b""
    head += b"HTTP/1.%d %d%s\r\n" % (not is_old, reply.status, random.choice([b" Fine", b" "]))
    head += _fields(exchange)
    has_stray = framing != "close" and not is_cut and random.random() < 0.1
    return Answer(head, body, random.choice(_STRAYS) if has_stray else b"", framing, closes)


def frame_as_written(exchange: Exchange, reply: Reply, random: Random) -> Answer:
    """Only the reply's own headers and its quirk decide, and nothing else is added."""
    headers, body, is_cut = exchange.response_headers, exchange.response_body, reply.fault == "cut"
    if is_cut:
        body = body[: len(body) // 2]
    if is_chunked := headers.get("Transfer-Encoding") == "chunked":
        del headers["Content-Length"]
        body = _chunked(body, is_cut, random)
    quirk = getattr(reply, "quirk", "")
    head = _INTERIM[-1] if quirk == "early hints first" else b""
    head += b"HTTP/1.1 %d \r\n%s" % (reply.status, _fields(exchange))
    stray = _STRAYS[-1] if quirk == "stray bytes follow" else b""
    closes = headers.get("Connection") == "close"
    return Answer(head, body, stray, "chunks" if is_chunked else "length", closes)


def _fields(exchange: Exchange) -> bytes:
    return b"".join(b"%s: %s\r\n" % field for field in exchange.response_headers.raw) + b"\r\n"


def _chunked(body: bytes, is_cut: bool, random: Random) -> bytes:
    size_line = random.choice([b"%x\r\n", b"%X\r\n", b"%04x\r\n", b"%x;name=value\r\n", b"%x ;flag\r\n"])
    edges = pairwise([0, *_cuts(len(body), random)])
    chunks = b"".join(size_line % (end - start) + body[start:end] + b"\r\n" for start, end in edges)
    return chunks if is_cut else chunks + size_line % 0 + random.choice([b"", b"X-Sum: 1\r\n"]) + b"\r\n"


def _cuts(size: int, random: Random) -> list[int]:
    """Where each piece ends."""
    return sorted({size, *(random.randint(0, size) for _ in range(random.choice([0, 0, 1, 2, 6])))} - {0})


def pieces(answer: Answer, back: float, transfer: float, random: Random) -> list[tuple[float, int]]:
    """The seconds until each piece has come, and where it ends.

    The head is whole after `back`, and the body `transfer` later.
    """
    head, size = len(answer.head), len(answer.head) + len(answer.body)
    ends = set(_cuts(size, random))
    if random.random() < 0.3:  # inside the line ends that a parser looks for
        ends |= {head - random.randint(0, 3), size - random.randint(0, 4)}
    if transfer:
        ends.add(head)
    return [
        (back * end / head if end < head else back + transfer * (end - head) / (size - head or 1), end)
        for end in sorted(ends)
    ]
