"""Content codings, undone as the body arrives and in bounded memory.

As in a browser, a body must be in the coding that its label names. Labels that are no coding are passed over.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from .._model import FetchError
from .decompressors import Decompressor, decompressor_for
from .spool import Spool

ACCEPT_ENCODING = b"gzip, deflate, br, zstd"
MAX_CODINGS = 5

_LABELS = {
    b"gzip": "gzip",
    b"x-gzip": "gzip",
    b"deflate": "deflate",
    b"x-deflate": "deflate",
    b"br": "br",
    b"zstd": "zstd",
}
_LARGE = 2 * 2**20  # a decoding that has handled more is not kept between chunks
_INPUT_STEP = 16 * 1024


def codings_in(content_encodings: list[bytes]) -> list[str]:
    labels = (label.strip(b' \t"') for label in b",".join(content_encodings).lower().split(b","))
    return [_LABELS[label] for label in labels if label in _LABELS][: MAX_CODINGS + 1]


class StreamDecoder:
    """Decodes a body that is not kept. `limit` bounds each coding's input, and the caller the output."""

    def __init__(self, codings: list[str], limit: int) -> None:
        if len(codings) > MAX_CODINGS:
            raise _too_many_codings()
        self._stages = [_Stage(coding, limit) for coding in reversed(codings)]

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """Pieces of bounded size, each decoded only as it is taken."""
        pieces: Iterator[bytes] = iter([chunk])
        for stage in self._stages:
            pieces = chain.from_iterable(map(stage.feed, pieces))
        return pieces

    def check_whole(self) -> None:
        for stage in self._stages:
            stage.check_whole()


class BodyReader:
    """Collects one body, raising a `too_large` or `decode` FetchError.

    A large body holds no memory while it waits for the network, neither its content nor a decompressor's
    window, which can be as large. Its bytes are spooled as they came, and decoded again from the start
    each time they have doubled, which is still linear and finds a bomb early.
    """

    __slots__ = ("_codings", "_decoding", "_limit", "_next_check", "_spool")

    def __init__(self, content_encodings: list[bytes], limit: int) -> None:
        self._limit = limit
        self._codings = codings_in(content_encodings) if content_encodings else []
        self._spool = Spool()
        self._decoding: _Decoding | None = _Decoding(self._codings, limit)
        self._next_check = 0

    def feed(self, chunk: bytes) -> None:
        try:
            self._spool.write(chunk)
        except OSError as error:
            raise FetchError("too_large", f"the body cannot be kept in a temporary file: {error}") from None
        if self._decoding is not None:
            self._decoding.feed(chunk)
        elif self._spool.size >= self._next_check:
            self._decoding = self._decode_again()
        if self._decoding is not None and self._decoding.handled > _LARGE:
            self._decoding = None
            most = _most_encoded(self._limit) if self._codings else self._limit
            self._next_check = min(2 * self._spool.size, most + 1)

    def finish(self) -> bytes:
        """The whole body, once the last chunk has been fed."""
        return (self._decoding or self._decode_again()).finish()

    def received(self) -> bytes:
        """What has been decoded so far. Of a body that decodes to too much, the first `limit` bytes."""
        decoding = self._decoding or _Decoding(self._codings, self._limit)
        if self._decoding is None:
            with suppress(FetchError):
                decoding.feed_all(self._spool)
        return decoding.received()

    def close(self) -> None:
        self._decoding = None
        self._spool.close()

    def _decode_again(self) -> _Decoding:
        decoding = _Decoding(self._codings, self._limit)
        decoding.feed_all(self._spool)
        return decoding


class _Decoding:
    """One pass over a body, through each of its codings. It owns the output, which never passes the limit."""

    __slots__ = ("_limit", "_parts", "_room", "_stages", "handled")

    def __init__(self, codings: list[str], limit: int) -> None:
        self.handled = 0  # bytes into and out of every stage, which bounds the memory held
        self._limit = self._room = limit
        self._parts: list[bytes] = []
        self._stages = [_Stage(coding, limit) for coding in reversed(codings)]

    def feed_all(self, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            self.feed(chunk)

    def feed(self, chunk: bytes) -> None:
        if chunk and len(self._stages) > MAX_CODINGS:
            raise _too_many_codings()
        self._push(chunk, 0)

    def finish(self) -> bytes:
        for stage in self._stages:
            stage.check_whole()
        return self.received()

    def received(self) -> bytes:
        self._parts = [b"".join(self._parts)]
        return self._parts[0]

    def _push(self, data: bytes, depth: int) -> None:
        self.handled += len(data)
        if depth == len(self._stages):
            self._keep(data)
        else:
            for piece in self._stages[depth].feed(data):
                self._push(piece, depth + 1)

    def _keep(self, data: bytes) -> None:
        if len(data) > self._room:
            self._parts.append(data[: self._room])
            self._room = 0
            raise _too_large(self._limit)
        if data:
            self._parts.append(data)
            self._room -= len(data)


def _most_encoded(limit: int) -> int:
    """Compression adds a little to what it cannot shrink, and that must not fail a body that fits."""
    return limit + limit // 256 + 1024


def _too_many_codings() -> FetchError:
    return FetchError("decode", f"the body has more than {MAX_CODINGS} content codings")


def _too_large(limit: int) -> FetchError:
    return FetchError("too_large", f"the body is larger than {limit:,} bytes")


class _Stage:
    """One label of Content-Encoding. It owns a decompressor, and bounds the bytes that go into it."""

    def __init__(self, coding: str, limit: int) -> None:
        self._coding = coding
        self._limit = limit
        self._room = _most_encoded(limit)
        self._decompressor: Decompressor | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        excess, data = len(data) > self._room, data[: self._room]
        self._room -= len(data)
        for start in range(0, len(data), _INPUT_STEP):
            if self._decompressor is None:
                self._decompressor = decompressor_for(self._coding, data[0])
            yield from self._decompressor.decode(data[start : start + _INPUT_STEP])
        if excess:
            raise _too_large(self._limit)

    def check_whole(self) -> None:
        if self._decompressor is not None and not self._decompressor.is_whole():
            raise FetchError("decode", f"the {self._coding} body is cut short")
