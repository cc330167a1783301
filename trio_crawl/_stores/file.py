"""A store that appends one record an item to a file, a pipe or a device.

A record's bytes depend only on the items, so a crash leaves a prefix of what the state would write.
Resuming compares the two, and needs no bookkeeping that could itself be lost.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from io import FileIO
from pathlib import Path
from typing import BinaryIO

from .._model import ItemLog
from .._tasks import in_thread
from .locks import open_locked
from .protocol import TextStore
from .resume import count_leading, mismatch

_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_CHUNK = 1 << 16


def is_stream(path: Path) -> bool:
    """A pipe, a device, or a descriptor that the shell has already pointed somewhere."""
    return os.path.abspath(path).startswith(_DESCRIPTORS) or (path.exists() and not path.is_file())


def write_all(file: FileIO, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(file.fileno(), rest) :]


class FileStore(TextStore):
    """Owns one output and, unless it is a stream, its lock. A subclass says what a record looks like.

    The file is always a prefix of what the state would write, so a resume adds each item once (S7).
    """

    _terminator: bytes

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self._is_stream = is_stream(path)

    def _record(self, text: str) -> bytes | None:
        """An item as the file would hold it, or None if it cannot hold it yet."""
        raise NotImplementedError

    def _append(self, texts: Sequence[str]) -> None:
        raise NotImplementedError

    async def _read_heading(self, reader: BinaryIO, log: ItemLog) -> bool:
        """Move past what comes before the first record, if it is ours. False if the file ends inside it."""
        return True

    async def claim(self) -> None:
        if self._is_stream:  # a pipe does not open until it has a reader
            self._file = await in_thread(FileIO, self._path, "a", abandon=True)
        else:
            self._file = await in_thread(open_locked, self._path, self.name)

    async def open(self, log: ItemLog | None) -> int | None:
        if self._is_stream:
            return None
        held, end = (0, 0) if log is None else await self._compare(log)
        if end != os.fstat(self._file.fileno()).st_size:
            await in_thread(self._file.truncate, end)
        return held

    async def write(self, texts: Sequence[str], /) -> None:
        await in_thread(self._append, texts, abandon=self._is_stream)

    def close(self) -> None:
        self._file.close()

    def _reader(self) -> BinaryIO:
        self._file.seek(0)
        return open(self._file.fileno(), "rb", _CHUNK, closefd=False)

    async def _compare(self, log: ItemLog) -> tuple[int, int]:
        """How many items the file holds, and where they end. S7: only a torn last record may follow."""
        with self._reader() as reader:
            if not await self._read_heading(reader, log):
                return 0, 0
            held = await count_leading(log, partial(self._skip_record, reader))
            end = reader.tell()
            expected = self._record(*await log.read(held, 1)) if held < log.length else None
            if not await in_thread(self._is_torn, reader, expected or b""):
                raise mismatch(self.name, held, log)
        return held, end

    def _skip_record(self, reader: BinaryIO, text: str) -> bool:
        if (record := self._record(text)) is None:
            return False
        if (found := reader.read(len(record))) != record:
            reader.seek(-len(found), os.SEEK_CUR)
        return found == record

    def _is_torn(self, reader: BinaryIO, expected: bytes) -> bool:
        """Whether the rest is no more than an unfinished record."""
        is_ours = reader.tell() > 0
        rest = reader.read(len(expected) + 1)
        if expected.startswith(rest):
            return True
        # A power cut can leave other bytes at the end, such as zeros.
        while is_ours and self._terminator not in rest:
            if not (chunk := reader.read(_CHUNK)):
                return True
            rest = rest[-1:] + chunk
        return False
