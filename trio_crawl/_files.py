"""Changes to files that outlast a power cut. Every call blocks."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def replace_text(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, and a full disk leaves the old. It keeps its permissions."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        write_synced(draft, text)
        with suppress(OSError):  # the file may be new, or its file system may have no permissions
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        replace_synced(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def write_synced(path: Path, text: str) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def replace_synced(draft: Path, target: Path) -> None:
    """Neither file may be open, or Windows refuses."""
    draft.replace(target)
    sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    """A file's name is kept in its folder, so syncing the file does not save it."""
    with opened_folder(folder) as descriptor, suppress(OSError):  # not every file system can
        if descriptor is not None:
            os.fsync(descriptor)


@contextmanager
def opened_folder(folder: Path) -> Iterator[int | None]:
    """None on Windows, and for a folder that may be written to but not listed."""
    descriptor = None
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)
