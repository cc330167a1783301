"""Each content coding's library behind one interface, whose output comes in pieces of bounded size."""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Protocol

from .._model import FetchError
from .patterns import deferred

MAX_MEMBERS = 10_000  # gzip members or zstd frames in a body; each costs a new decompressor

_OUTPUT_STEP = 128 * 1024
_GZIP = deferred(rb"\x1f\x8b")
_ZSTD = deferred(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or a skippable one


def _corrupt(coding: str, cause: object) -> FetchError:
    return FetchError("decode", f"the body is not valid {coding} ({cause})")


class Decompressor(Protocol):
    """The state of one compressed stream. Corrupt input raises a `decode` FetchError."""

    def decode(self, data: bytes) -> Iterator[bytes]:
        """What the next bytes decode to, in pieces of bounded size."""

    def is_whole(self) -> bool:
        """Whether the content would be complete if the input ended here."""


def decompressor_for(coding: str, first_byte: int) -> Decompressor:
    if coding == "gzip":
        return _Members(_GZIP, lambda: _Inflate("gzip"))
    if coding == "zstd":
        return _Members(_ZSTD, _Zstd)
    if coding == "br":
        return _Brotli()
    # `deflate` means zlib, but browsers also take the bare stream, which never begins as zlib's header does.
    return _Inflate("zlib" if first_byte & 0x0F == zlib.DEFLATED else "deflate")


class _Inflate:
    """One deflate stream, bare or wrapped as zlib or gzip, and the checksum of its output so far."""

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
    """One zstd frame. `unused` is None until it has ended."""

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
    """Up to `MAX_MEMBERS` streams in a row, one open at a time. Whatever follows the last is ignored."""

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
    """One Brotli stream, and all its input so far, which is read again if bytes follow its end."""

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
