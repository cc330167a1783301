"""One JSON value a line, to a file or to standard output."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from .._tasks import in_thread
from .protocol import ReaderGone, TextStore


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _lines(texts: Sequence[str]) -> bytes:
    return ("\n".join(texts) + "\n").encode()


class JsonlStore(TextStore):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path

    async def open(self, resumed: bool) -> int | None:
        self._file = self._path.open("wb", buffering=0)
        return 0

    async def write(self, texts: Sequence[str], /) -> None:
        await in_thread(write_all, self._file.fileno(), _lines(texts))

    def close(self) -> None:
        self._file.close()


class StandardOutput(TextStore):
    name = "standard output"

    def __init__(self, on_closed: Callable[[], None]) -> None:
        self._on_closed = on_closed

    async def open(self, resumed: bool) -> int | None:
        return None

    async def write(self, texts: Sequence[str], /) -> None:
        try:
            # The reader of a pipe may never read again, and that must not keep the process alive.
            await in_thread(write_all, 1, _lines(texts), abandon=True)
        except BrokenPipeError:
            self._on_closed()
            raise ReaderGone from None

    def close(self) -> None:
        pass
