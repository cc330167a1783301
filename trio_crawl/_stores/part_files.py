"""A download on disk, from its first byte to its name. Every call blocks.

It grows in a hidden *part* at the top of its folder. A *bookmark* beside that says how far it has come,
with a digest of those bytes. That shows any damage from a power cut, so nothing is synced until the end.

A finished file has a mark, in that the microseconds of its modification time come from its digest. So
the file itself shows that a crawl wrote it and that nobody has changed it, and the folder needs no list.
"""

from __future__ import annotations

import errno
import hashlib
import itertools
import json
import os
import time
from collections.abc import Container
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from .._files import sync_folder
from .._model import CrawlError, FetchError, File
from .locks import move_locked, open_locked, remove_locked

_BAD_NAME = (errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL)
_READ_STEP = 4 * 2**20


class Version(NamedTuple):
    """Which bytes a part is the beginning of."""

    source: str  # a digest of the URL that sent them, which may hold a secret
    validator: str
    total: int | None
    content_type: str | None
    disposition: str | None = None
    lasting_source: str | None = None  # the same without a signature or a session, if that may stand for it


class Bookmark(NamedTuple):
    version: Version
    size: int
    sha256: str


class PartFile:
    """Owns one path's part and bookmark, under a lock. It replaces no file that a crawl did not write."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name, self.size = name, 0
        self.began_at = self.marked_at = 0  # its size as this try began, and at the last bookmark
        self._folder, self._target = folder, folder / name
        self._stem = ".trio-crawl-" + hashlib.sha256(name.encode()).hexdigest()[:24]
        self._path = folder / f"{self._stem}.part"
        self._file: FileIO | None = None
        self._digest = hashlib.sha256()

    @property
    def is_open(self) -> bool:
        return self._file is not None

    @property
    def _bookmark(self) -> Path:
        return self._path.with_suffix(".json")

    def rename(self, name: str) -> None:
        """A part is looked for before the request, but its answer may give the file an extension."""
        self.name, self._target = name, self._folder / name

    def recall(self) -> Bookmark | None:
        """Where an earlier try has left off, unless another is at it now."""
        if not self._path.is_file() or not self._lock():
            return None
        try:
            version, size, sha256 = json.loads(self._bookmark.read_bytes().partition(b"\n")[0])
            return Bookmark(Version(*version), int(size), sha256)
        except (FileNotFoundError, TypeError, ValueError):
            return None

    def begin(self, keep: int = 0) -> None:
        """Start from nothing, or from the first `keep` bytes, which must then be read again."""
        self._folder.mkdir(parents=True, exist_ok=True)
        others = itertools.count(2)
        while self._file is None and not self._lock():
            self._path = self._folder / f"{self._stem}-{next(others)}.part"
        assert self._file is not None
        if not keep:
            self._bookmark.unlink(missing_ok=True)
        self._file.truncate(min(keep, self._file.seek(0, os.SEEK_END)))
        self._file.seek(0)
        self.size, self._digest = 0, hashlib.sha256()
        self.began_at = self.marked_at = keep

    def read_again(self) -> bool:
        """Take some more of what was kept into the digest, and say whether there was any."""
        assert self._file is not None
        self._count(data := self._file.read(_READ_STEP))
        return bool(data)

    def is_at(self, bookmark: Bookmark) -> bool:
        return (self.size, self._digest.hexdigest()) == (bookmark.size, bookmark.sha256)

    def write(self, data: bytes) -> None:
        assert self._file is not None
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]
        self._count(data)

    def mark_place(self, version: Version) -> None:
        """The line is written over the last one, so that a kill never finds the file empty."""
        line = json.dumps(Bookmark(version, self.size, self._digest.hexdigest())) + "\n"
        with self._bookmark.open("r+b" if self._bookmark.exists() else "wb") as file:
            file.write(line.encode())
        self.marked_at = self.size

    def read(self, most: int) -> bytes:
        assert self._file is not None
        self._file.seek(0)
        data = self._file.readall() if most >= self.size else self._file.read(most)
        self._file.seek(0, os.SEEK_END)
        return data

    def publish(self, earlier: Container[str] = ()) -> File:
        """F1: give the whole file its name, for good. A `FetchError` is about that name alone.

        `earlier` has the digests of versions that a crawl is known to have saved, which need no mark.
        """
        sha256 = self._digest.hexdigest()
        try:
            self._make_way()
            if (present := _digest_of(self._target)) != sha256:
                is_ours = present and (present in earlier or _has_mark(self._target, present))
                if os.path.lexists(self._target) and not is_ours:
                    raise _taken(self._target)
                self._move(sha256)
        except OSError as error:
            if error.errno not in _BAD_NAME:
                raise
            raise FetchError("file", f"{self._target} cannot be made: {error.strerror}") from None
        return File(self._target, self.size, sha256)

    def close(self, *, keep: bool) -> None:
        """Only a part with a bookmark is kept."""
        if (file := self._file) is None:
            return
        self._file = None
        with file, suppress(OSError):
            if not (keep and self._bookmark.exists()):
                self._bookmark.unlink(missing_ok=True)
                remove_locked(file, self._path)

    def _lock(self) -> bool:
        if self._path.is_symlink() or self._bookmark.is_symlink():
            return False
        with suppress(CrawlError):
            self._file = open_locked(self._path, str(self._target))
        return self._file is not None

    def _count(self, data: bytes) -> None:
        self._digest.update(data)
        self.size += len(data)

    def _make_way(self) -> None:
        """Only real folders may be on the way. A link could lead anywhere."""
        for step in reversed(self._target.relative_to(self._folder).parents[:-1]):
            folder = self._folder / step
            with suppress(FileExistsError):
                folder.mkdir()
                sync_folder(folder.parent)
            if folder.is_symlink() or not folder.is_dir():
                raise _taken(folder)

    def _move(self, sha256: str) -> None:
        assert self._file is not None
        marked = (int(time.time()) - 1) * 10**9 + _mark(sha256) * 1000  # never in the future
        with suppress(OSError):  # not every file system lets a time be set
            os.utime(self._path, ns=(marked, marked))
        os.fsync(self._file.fileno())
        self._bookmark.unlink(missing_ok=True)
        move_locked(self._file, self._path, self._target)
        self._file = None
        sync_folder(self._target.parent)


def _taken(path: Path) -> FetchError:
    return FetchError("file", f"{path} was edited or is not the crawl's, and was left; move it away")


def _digest_of(path: Path) -> str | None:
    with suppress(PermissionError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _mark(sha256: str) -> int:
    return 1 + int(sha256, 16) % 999_999  # many programs set whole seconds


def _has_mark(path: Path, sha256: str) -> bool:
    return path.stat().st_mtime_ns % 10**9 == _mark(sha256) * 1000
