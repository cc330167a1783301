"""Content codings, undone as the body arrives and in bounded memory.

As in a browser, a body must be in the coding that its label names. Labels that are no coding are passed over.
"""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Protocol

from .._model import FetchError
from .spool import Spool

ACCEPT_ENCODING = b"gzip, deflate, br, zstd"
MAX_CODINGS = 5
MAX_MEMBERS = 10_000  # gzip members or zstd frames in a body; each costs a new decompressor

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
_OUTPUT_STEP = 128 * 1024
_GZIP = re.compile(rb"\x1f\x8b")
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or a skippable one


class BodyReader:
    """Collects one body, raising a `too_large` or `decode` FetchError.

    A large body holds no memory while it waits for the network, neither its content nor a decompressor's
    window, which can be as large. Its bytes are spooled as they came, and decoded again from the start
    each time they have doubled, which is still linear and finds a bomb early.
    """

    __slots__ = ("_codings", "_decoding", "_limit", "_next_check", "_spool")

    def __init__(self, content_encodings: list[bytes], limit: int) -> None:
        self._limit = limit
        self._codings: list[str] = []
        if content_encodings:
            labels = (label.strip(b' \t"') for label in b",".join(content_encodings).lower().split(b","))
            self._codings = [_LABELS[label] for label in labels if label in _LABELS][: MAX_CODINGS + 1]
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
    """One pass over a body, through each of its codings."""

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
            raise FetchError("decode", f"the body has more than {MAX_CODINGS} content codings")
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


def _too_large(limit: int) -> FetchError:
    return FetchError("too_large", f"the body is larger than {limit:,} bytes")


def _corrupt(coding: str, cause: object) -> FetchError:
    return FetchError("decode", f"the body is not valid {coding} ({cause})")


class _Decoder(Protocol):
    def decode(self, data: bytes) -> Iterator[bytes]:
        """What the next bytes decode to, in pieces of bounded size."""

    def is_whole(self) -> bool:
        """Whether the content would be complete if the input ended here."""


class _Stage:
    """One label of Content-Encoding."""

    def __init__(self, coding: str, limit: int) -> None:
        self._coding = coding
        self._limit = limit
        self._room = _most_encoded(limit)
        self._decoder: _Decoder | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        excess, data = len(data) > self._room, data[: self._room]
        self._room -= len(data)
        for start in range(0, len(data), _INPUT_STEP):
            if self._decoder is None:
                self._decoder = _decoder_for(self._coding, data[0])
            yield from self._decoder.decode(data[start : start + _INPUT_STEP])
        if excess:
            raise _too_large(self._limit)

    def check_whole(self) -> None:
        if self._decoder is not None and not self._decoder.is_whole():
            raise FetchError("decode", f"the {self._coding} body is cut short")


def _decoder_for(coding: str, first_byte: int) -> _Decoder:
    if coding == "gzip":
        return _Members(_GZIP, lambda: _Inflate("gzip"))
    if coding == "zstd":
        return _Members(_ZSTD, _Zstd)
    if coding == "br":
        return _Brotli()
    # `deflate` means zlib, but browsers also take the bare stream, which never begins as zlib's header does.
    return _Inflate("zlib" if first_byte & 0x0F == zlib.DEFLATED else "deflate")


class _Inflate:
    """Deflate data: bare, or wrapped as zlib or gzip."""

    _WINDOW_BITS = {"deflate": -15, "zlib": 15, "gzip": 31}

    def __init__(self, form: str) -> None:
        self._form = form
        self._stream = zlib.decompressobj(self._WINDOW_BITS[form])
        self._sum = zlib.crc32 if form == "gzip" else zlib.adler32
        self._checksum = self._sum(b"")
        self._size = 0
        self.unused: bytes | None = None  # once the stream has ended, what came after it in that call

    def decode(self, data: bytes) -> Iterator[bytes]:
        while self.unused is None:
            try:
                piece = self._stream.decompress(data, _OUTPUT_STEP)
            except zlib.error as error:
                raise _corrupt(self._form, str(error).rpartition(": ")[2]) from None
            data = self._stream.unconsumed_tail
            if self._stream.eof:
                self.unused = self._stream.unused_data
            else:
                self._checksum, self._size = self._sum(piece, self._checksum), self._size + len(piece)
            yield piece
            if not data and len(piece) < _OUTPUT_STEP:
                return

    def is_whole(self) -> bool:
        if self._stream.eof or self._form == "deflate":
            return self._stream.eof
        # Browsers accept a stream that lacks only its trailer. It does if the right trailer ends it.
        trailer = self._checksum.to_bytes(4, "big")
        if self._form == "gzip":
            trailer = trailer[::-1] + (self._size % 2**32).to_bytes(4, "little")
        return any(self._is_ended_by(trailer[start:]) for start in range(len(trailer)))

    def _is_ended_by(self, data: bytes) -> bool:
        stream = self._stream.copy()
        try:
            return not stream.decompress(data) and stream.eof
        except zlib.error:
            return False


class _Zstd:
    def __init__(self) -> None:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        self._stream = zstd.ZstdDecompressor()
        self._error = zstd.ZstdError
        self.unused: bytes | None = None

    def decode(self, data: bytes) -> Iterator[bytes]:
        while self.unused is None and (data or not self._stream.needs_input):
            try:
                piece, data = self._stream.decompress(data, _OUTPUT_STEP), b""
            except self._error as error:
                raise _corrupt("zstd", str(error).rpartition(": ")[2]) from None
            if self._stream.eof:
                self.unused = self._stream.unused_data
            yield piece

    def is_whole(self) -> bool:
        return self._stream.eof


class _Members:
    """Streams one after another. Whatever follows the last is ignored."""

    def __init__(self, signature: re.Pattern[bytes], new_member: Callable[[], _Inflate | _Zstd]) -> None:
        self._signature = signature
        self._new_member = new_member
        self._member = new_member()
        self._count = 1

    def decode(self, data: bytes) -> Iterator[bytes]:
        if self._member.unused is None:
            yield from self._member.decode(data)
        elif len(self._member.unused) < 4:  # too little to have shown whether it begins a member
            self._member.unused += data
        while (rest := self._member.unused) and self._signature.match(rest):
            self._count += 1
            if self._count > MAX_MEMBERS:
                raise FetchError("decode", f"the body is made of more than {MAX_MEMBERS:,} compressed parts")
            self._member = self._new_member()
            yield from self._member.decode(rest)

    def is_whole(self) -> bool:
        return self._member.is_whole()


class _Brotli:
    def __init__(self) -> None:
        import brotli

        self._brotli = brotli
        self._stream = brotli.Decompressor()
        self._input = bytearray()
        self._size = 0

    def decode(self, data: bytes) -> Iterator[bytes]:
        if self.is_whole():
            return
        try:
            for piece in self._pieces(data):
                self._size += len(piece)
                yield piece
        except self._brotli.error:
            yield from self._replay(data)
        else:
            self._input += data

    def is_whole(self) -> bool:
        return bool(self._stream.is_finished())

    def _pieces(self, data: bytes) -> Iterator[bytes]:
        while piece := self._stream.process(data, output_buffer_limit=_OUTPUT_STEP):
            yield piece
            data = b""
            if self._stream.is_finished():
                return

    def _replay(self, data: bytes) -> Iterator[bytes]:
        """The library fails alike on corruption and on bytes after the end, so look for an end bytewise."""
        self._stream = self._brotli.Decompressor()
        repeated = self._size - sum(map(len, self._pieces(bytes(self._input))))
        try:
            for end in range(1, len(data) + 1):
                for piece in self._pieces(data[end - 1 : end]):
                    yield piece[repeated:]
                    repeated = max(0, repeated - len(piece))
                if self._stream.is_finished():
                    return
        except self._brotli.error:
            pass
        raise _corrupt("br", "the stream is corrupt")
