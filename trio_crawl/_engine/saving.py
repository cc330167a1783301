"""One response's body, decoded and written to its part as it comes."""

from __future__ import annotations

import math
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import trio

from .._attempt import PermanentError
from .._model import CrawlError, FetchError
from .._stores.part_files import Bookmark, PartFile, Version
from .._tasks import in_thread, lone_exception
from .._web.codings import StreamDecoder

_T = TypeVar("_T")

_BEGINNING = 64 * 1024  # as much as `BodyPolicy.wants` is shown of any long body
_CHUNKS_AHEAD = 8
_WRITE_STEP = 4 * 2**20  # a thread cannot be cancelled, and one chunk may decode to gigabytes
_GZIP = b"\x1f\x8b"


@dataclass(eq=False, repr=False)
class Disk:
    """Makes calls off the event loop. It keeps a failure, which the fetch path would blame on the page."""

    _folder: str
    failure: CrawlError | None = None

    async def run(self, function: Callable[..., _T], *arguments: object) -> _T:
        try:
            return await in_thread(function, *arguments)
        except OSError as error:
            self.failure = CrawlError(f"cannot write to {self._folder}: {error.strerror or error}")
            raise PermanentError("file", str(self.failure)) from error

    def check(self) -> None:
        if self.failure is not None:
            raise self.failure


@dataclass(eq=False, repr=False)
class Saving:
    """Owns the body's `beginning`. The bookmark follows each write, so a kill loses little."""

    _part: PartFile
    _disk: Disk
    _total: int | None
    _version: Version | None  # None if it could not be carried on with
    _limit_for: Callable[[bytes], int]  # by its beginning, which may show it to be a page
    beginning: bytes = b""
    _decoder: StreamDecoder | None = None

    async def begin(self, bookmark: Bookmark | None) -> bool:
        """From nothing, or from a bookmark. It says whether what was kept is sound."""
        await self._disk.run(self._part.begin, 0 if bookmark is None else bookmark.size)
        if bookmark is None:
            return True
        while await self._disk.run(self._part.read_again):
            pass
        self.beginning = await self._disk.run(self._part.read, _BEGINNING)
        return self._part.is_at(bookmark)

    async def write(self, chunks: AsyncIterator[bytes], codings: list[str], largest: int) -> None:
        """Reading goes on during a write, and what gathers meanwhile makes the next one."""
        send, receive = trio.open_memory_channel[bytes](_CHUNKS_AHEAD)
        cut = None
        with lone_exception():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._write_all, receive, codings, largest)
                with send:
                    try:
                        async for chunk in chunks:
                            await send.send(chunk)
                    except Exception as error:  # what came before it is still worth writing
                        cut = error
        if cut is not None:
            raise cut
        if self._decoder is not None:
            self._decoder.check_whole()

    async def _write_all(
        self, chunks: trio.MemoryReceiveChannel[bytes], codings: list[str], largest: int
    ) -> None:
        async for chunk in chunks:
            waiting = range(chunks.statistics().current_buffer_used)
            data = b"".join([chunk, *(chunks.receive_nowait() for _ in waiting)])
            if self._decoder is None:
                is_mislabelled = codings == ["gzip"] and _is_own_format(self._part.name, data)
                self._decoder = StreamDecoder([] if is_mislabelled else codings, largest)
            pieces = self._decoder.feed(data)
            while await self._disk.run(self._write_some, pieces):
                pass

    def _write_some(self, pieces: Iterator[bytes]) -> bool:
        """In a thread. It says whether there may be more."""
        part, until = self._part, self._part.size + _WRITE_STEP
        for piece in pieces:
            self.beginning += piece[: _BEGINNING - len(self.beginning)]
            if max(part.size + len(piece), self._total or 0) > (limit := self._limit_for(self.beginning)):
                raise FetchError("too_large", f"the body is larger than {limit:,} bytes")
            part.write(piece)
            if part.size >= until:
                return True
        # Never at the very end, as no range can begin there.
        if self._version is not None and 0 < part.size < (self._total or math.inf):
            part.mark_place(self._version)
        return False


def _is_own_format(name: str, start: bytes) -> bool:
    """Whether `Content-Encoding: gzip` only tells what the file is, as it often does of a .tar.gz."""
    if name.lower().endswith((".gz", ".tgz", ".svgz")):
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=31).decompress(start, len(_GZIP)) != _GZIP
    return False
