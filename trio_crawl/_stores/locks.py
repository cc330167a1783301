"""One writer a file."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from io import FileIO
from pathlib import Path

from .._model import CrawlError

if sys.platform != "win32":
    import fcntl


def open_locked(path: Path, name: str) -> FileIO:
    """Open or create a file, to read and append, leaving its content. The lock lasts until it is closed."""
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
