"""One JSON value a line, to a file or to standard output."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from io import FileIO

from .._model import ItemLog
from .._tasks import in_thread
from .file import FileStore, write_all
from .protocol import ReaderGone, TextStore


def _lines(texts: Sequence[str]) -> bytes:
    return ("\n".join(texts) + "\n").encode()


class JsonlStore(FileStore):
    """A line depends on its own item alone, so the file has no heading and is never rewritten."""

    _terminator = b"\n"

    def _record(self, text: str) -> bytes:
        return _lines([text])

    def _append(self, texts: Sequence[str]) -> None:
        write_all(self._file, _lines(texts))


def _print(data: bytes) -> None:
    with FileIO(1, "w", closefd=False) as output:
        write_all(output, data)


class StandardOutput(TextStore):
    """Owns no file and cannot read back what it wrote, so after a crash an item may be printed again."""

    name = "standard output"

    def __init__(self, on_closed: Callable[[], None]) -> None:
        self._on_closed = on_closed

    async def open(self, log: ItemLog | None) -> int | None:
        return None

    async def write(self, texts: Sequence[str], /) -> None:
        try:
            # The reader of a pipe may never read again, and that must not keep the process alive.
            await in_thread(_print, _lines(texts), abandon=True)
        except BrokenPipeError:
            self._on_closed()
            raise ReaderGone from None

    def close(self) -> None:
        pass
