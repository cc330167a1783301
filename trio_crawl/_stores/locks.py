"""One writer a file.

Windows neither removes nor replaces an open file, so a writer closes it first, and that ends its lock. For
that moment it holds a lock on the folder, for which a second writer waits.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from .._files import opened_folder
from .._model import CrawlError

if sys.platform != "win32":
    import fcntl

_TRIES, _PAUSE = 50, 0.01


def open_locked(path: Path, name: str) -> FileIO:
    """Open or create a file, to read and append, leaving its content. The lock lasts until it is closed."""
    with _folder_locked(Path(os.path.realpath(path)).parent):
        return _open_locked(path, name)


def replace_locked(file: FileIO, path: Path, draft: Path, name: str) -> FileIO:
    """Close `file`, put the closed `draft` at its `path`, and open that in its place."""
    with _folder_locked(path.parent):
        file.close()
        draft.replace(path)
        return _open_locked(path, name)


def move_locked(file: FileIO, path: Path, target: Path) -> None:
    with _folder_locked(path.parent):
        file.close()
        path.replace(target)


def remove_locked(file: FileIO, path: Path) -> None:
    with _folder_locked(path.parent):
        file.close()
        with suppress(OSError):  # on Windows, another process may have it open
            path.unlink()


@contextmanager
def _folder_locked(folder: Path) -> Iterator[None]:
    """The wait is short, since another program may hold this lock for as long as it likes."""
    with opened_folder(folder) as descriptor:
        if sys.platform != "win32" and descriptor is not None:
            for _ in range(_TRIES):
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    time.sleep(_PAUSE)
                except OSError:
                    break
        yield


def _open_locked(path: Path, name: str) -> FileIO:
    while True:
        file = FileIO(path, "a+")
        try:
            _lock(file, name)
            # The last holder may have replaced or removed the file between our opening and our locking.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    return file
        except BaseException:
            file.close()
            raise
        file.close()


def _lock(file: FileIO, name: str) -> None:
    if sys.platform != "win32":
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CrawlError(f"cannot write to {name}: another crawl or export is writing it") from None
        except OSError:
            pass  # a file system with no locks is still worth writing to
