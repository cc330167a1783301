"""One response's body, decoded and written to its part as it comes."""

from __future__ import annotations

import math
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from .._attempt import PermanentError
from .._model import CrawlError, FetchError
from .._stores.part_files import Bookmark, PartFile, Version
from .._tasks import in_thread
from .._web.codings import StreamDecoder

_T = TypeVar("_T")

_BEGINNING = 64 * 1024  # as much as `BodyPolicy.wants` is shown of any long body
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
    """Owns the body's `beginning`. Each chunk is on disk, with its bookmark, before the next is read."""

    _part: PartFile
    _disk: Disk
    _total: int | None
    _version: Version | None  # None if it could not be carried on with
    _limit_for: Callable[[bytes], int]  # by its beginning, which may show it to be a page
    beginning: bytes = b""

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
        decoder = None
        async for chunk in chunks:
            if decoder is None:
                is_mislabelled = codings == ["gzip"] and _is_own_format(self._part.name, chunk)
                decoder = StreamDecoder([] if is_mislabelled else codings, largest)
            pieces = decoder.feed(chunk)
            while await self._disk.run(self._write_some, pieces):
                pass
        if decoder is not None:
            decoder.check_whole()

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
