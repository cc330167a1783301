"""An archive's file: claiming it, mending its end, and adding to it. Every call blocks."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from .._files import sync_folder
from .._model import CrawlError
from .._stores.file import write_all
from .._stores.locks import open_locked
from .._tasks import log
from .members import Damaged, member, whole_length
from .records import Record

_SUFFIX_LENGTH = len(".warc.gz")
_GATHERED = 2**20  # bytes, for one write


class WarcFile:
    """Owns a file and its lock. It only ever adds records, and between calls the last one is whole."""

    def __init__(self, path: Path) -> None:
        """Raises `CrawlError` if another crawl has it. Call `mend` before all else."""
        self.path = path
        self.size = 0
        self._file = open_locked(path, str(path))

    def mend(self) -> None:
        """Drop a torn last record."""
        size = os.fstat(self._file.fileno()).st_size
        try:
            self.size = whole_length(self._file, size)
        except Damaged as error:
            raise CrawlError(f"cannot add to {self.path}: {error}; move it, or give another name") from None
        if self.size < size:
            self._file.truncate(self.size)
            log.warning("%s ended in an unfinished record, which was dropped", self.path)
        sync_folder(self.path.parent)

    def append(self, records: Iterable[Record], sync: bool) -> None:
        end, gathered = self.size, bytearray()
        try:
            for record in records:
                for piece in member(record.pieces(), end):
                    gathered += piece
                    end += len(piece)
                    if len(gathered) >= _GATHERED:
                        write_all(self._file, bytes(gathered))
                        gathered.clear()
            write_all(self._file, bytes(gathered))
            if sync:
                os.fsync(self._file.fileno())
        except OSError:
            with suppress(OSError, Damaged):  # the next run mends it then
                self._file.truncate(whole_length(self._file, os.fstat(self._file.fileno()).st_size))
            raise
        self.size = end

    def close(self) -> None:
        self._file.close()


def claim_among_workers(path: Path) -> WarcFile:
    """The first of site.warc.gz, site.worker2.warc.gz and so on that no other worker has."""
    numbers = count(2)
    name = path
    while True:
        with suppress(CrawlError):
            return WarcFile(name)
        name = path.with_name(_workers_name(path.name, str(next(numbers))))


def mend_abandoned(path: Path) -> None:
    """A worker that was killed may never come back for its file."""
    if os.name == "nt":  # with no locks, a live worker's file looks the same
        return
    for name in (path, *path.parent.glob(_workers_name(glob.escape(path.name), "[0-9]*"))):
        with suppress(CrawlError, OSError):
            if name.is_file():
                with closing(WarcFile(name)) as file:
                    file.mend()


def _workers_name(name: str, number: str) -> str:
    return f"{name[:-_SUFFIX_LENGTH]}.worker{number}{name[-_SUFFIX_LENGTH:]}"
