"""Bytes kept for reading again: in memory while they are few, then in a temporary file."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Iterator
from typing import IO

_IN_MEMORY = 2**20
_PIECE = 128 * 1024


class Spool:
    """Owns the bytes written and their file. Between writes at most 1 MiB of them is in memory."""

    def __init__(self) -> None:
        self.size = 0
        self._tail = bytearray()
        self._file: IO[bytes] | None = None

    def write(self, data: bytes) -> None:
        self.size += len(data)
        self._tail += data
        if len(self._tail) > _IN_MEMORY:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.seek(0, 2)
            while self._tail:
                del self._tail[: self._file.write(self._tail)]

    def __iter__(self) -> Iterator[bytes]:
        if self._file is not None:
            self._file.seek(0)
            while piece := self._file.read(_PIECE):
                yield piece
        yield bytes(self._tail)

    def close(self) -> None:
        self._tail.clear()
        if self._file is not None:
            self._file.close()
