"""Records on their way from the event loop to the disk."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import trio

from .._model import CrawlError
from .._tasks import Wakeup, in_thread, lone_exception
from .file import WarcFile
from .records import Block, Record

_BACKLOG = 8 * 2**20  # bytes that may wait for the disk while the crawl goes on
_PER_RECORD = 2048  # about what one takes beyond its payload


class Writer:
    """Owns the records that wait. Whatever gathers during one write makes the next, and shares its sync.

    A failure ends `running`. Whoever waits here is then cancelled, so no page is blamed for it.
    """

    def __init__(self, file: WarcFile, *, is_durable: bool) -> None:
        self._file = file
        self._is_durable = is_durable
        self._waiting: list[Record] = []
        self._added = self._written = 0  # in bytes
        self._failure: OSError | None = None
        self._work, self._progress = Wakeup(), Wakeup()

    def add(self, records: Sequence[Record]) -> int:
        """Queue them, and return their place in the queue."""
        self._waiting += records
        self._added += sum(_PER_RECORD + record.block.size for record in records)
        self._work.wake()
        return self._added

    async def wait_for(self, place: int) -> None:
        """With a state, until all up to that place is synced. With none, until little of it is left."""
        while place - self._written > (0 if self._is_durable else _BACKLOG):
            await self._progress.wait()

    async def spill(self, block: Block) -> None:
        try:
            # Beside the archive, as the system's place for temporary files may be memory.
            await in_thread(block.spill, self._file.path.parent)
        except OSError as error:
            self._failure = self._failure or error
            self._work.wake()
            await trio.sleep_forever()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """However the block ends, all that was added is written and synced."""
        try:
            with lone_exception():
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._run)
                    yield
                    nursery.cancel_scope.cancel()
        finally:
            await self._write(sync=True)

    async def _run(self) -> None:
        while True:
            while not self._waiting and self._failure is None:
                await self._work.wait()
            await self._write(sync=self._is_durable)
            await trio.lowlevel.checkpoint_if_cancelled()

    async def _write(self, *, sync: bool) -> None:
        records, self._waiting, place = self._waiting, [], self._added
        try:
            if self._failure is None:
                with trio.CancelScope(shield=True):
                    await in_thread(self._append, records, sync)
        except OSError as error:
            self._failure = error
        finally:
            for record in records:
                record.block.close()
        if self._failure is not None:
            raise _cannot_write(self._file.path, self._failure)
        self._written = place
        self._progress.wake()

    def _append(self, records: list[Record], sync: bool) -> None:
        self._file.append(records, sync)
        for record in records:  # here, as the system may take long to free a large file
            record.block.close()


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _cannot_write(path, error) from error


def _cannot_write(path: Path, error: OSError) -> CrawlError:
    return CrawlError(f"cannot write to {path}: {error.strerror or error}")
