"""The chunked transfer coding. llhttp refuses the spaces that RFC 9112 allows in a chunk's extensions."""

from __future__ import annotations

import re

from .errors import BrokenAnswer

_SIZE_LINE = re.compile(rb"([0-9A-Fa-f]{1,64})[ \t]*(?:;[^\r\n]*)?\r\n")
_HEX_DIGITS = b"0123456789ABCDEFabcdef"
_SIZE, _END_OF_CHUNK, _TRAILER = range(3)


class ChunkedBody:
    """Feed it bytes until `complete`. Extensions and trailers are passed over; the caller bounds them."""

    __slots__ = ("_left", "_line", "_next_line", "complete")

    def __init__(self) -> None:
        self.complete = False
        self._left = 0  # of the present chunk
        self._line = bytearray()  # the start of one whose end has not come
        self._next_line = _SIZE

    def feed(self, data: bytes, chunks: list[bytes]) -> int:
        """Add the body's bytes to `chunks`, and return how many bytes lay beyond its end."""
        at, size = 0, len(data)
        while at < size and not self.complete:
            if self._left:
                chunks.append(piece := data[at : at + self._left])
                self._left -= len(piece)
                at += len(piece)
            elif end := data.find(b"\n", at) + 1:
                line, at = data[at:end], end
                if self._line:
                    line = bytes(self._line) + line
                    self._line.clear()
                self._read_line(line)
            else:
                self._line += data[at:]
                at = size
                if self._is_hopeless():
                    self._read_line(bytes(self._line))
        return size - at

    def _is_hopeless(self) -> bool:
        """Whether the start of a line is wrong already, so that its end need not be waited for."""
        if self._next_line == _SIZE:
            return self._line[0] not in _HEX_DIGITS
        return self._next_line == _END_OF_CHUNK and self._line != b"\r"

    def _read_line(self, line: bytes) -> None:
        if self._next_line == _SIZE:
            if (match := _SIZE_LINE.fullmatch(line)) is None:
                raise BrokenAnswer(f"a bad chunk size: {line[:24]!r}")
            self._left = int(match[1], 16)
            self._next_line = _END_OF_CHUNK if self._left else _TRAILER
        elif self._next_line == _TRAILER:
            self.complete = line in (b"\r\n", b"\n")
        elif line in (b"\r\n", b"\n"):
            self._next_line = _SIZE
        else:
            raise BrokenAnswer("a chunk is longer than its size")
