"""From a path to the store for it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, cast

from .file import is_stream
from .jsonl import JsonlStore
from .protocol import TextStore

if TYPE_CHECKING:
    from .folder import FolderStore


def check_folder(path: str | os.PathLike[str], option: str) -> None:
    """Name a folder that cannot be made or written to, without making it."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ValueError(f"{option} must be the path of a folder, not {path!r}")
    nearest = next(each for each in (Path(path), *Path(path).parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise ValueError(f"cannot write to {os.fspath(path)}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise ValueError(f"cannot write to {os.fspath(path)}: permission denied")


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Name a bad output path before any request is made, without touching the file."""
    path = Path(path)
    try:
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")
    return path


def is_folder(path: str | os.PathLike[str]) -> bool:
    """Its name ends in a slash. A `Path` drops that, so it counts if the folder exists."""
    return os.fspath(path).endswith(("/", os.sep)) or (not isinstance(path, str) and os.path.isdir(path))


def check_output(path: str | os.PathLike[str]) -> None:
    """As `check_writable`, for a path that may be a folder, which is made if need be."""
    if not is_folder(path):
        if os.path.isdir(path):
            raise ValueError(f"cannot write {path}: it is a folder. For Markdown files in it, write {path}/")
        check_writable(path)
        return
    nearest = next(each for each in (Path(path), *Path(path).parents) if os.path.lexists(each))
    if not os.path.isdir(nearest):
        raise ValueError(f"cannot write {path}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write {path}: permission denied")


def check_archive(path: str | os.PathLike[str]) -> None:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"warc must be the path of a file, not {path!r}")
    if not os.fspath(path).lower().endswith(".warc.gz"):
        raise ValueError(f"cannot write an archive to {os.fspath(path)!r}: its name must end in .warc.gz")
    if is_stream(check_writable(path)):
        raise ValueError(f"cannot write an archive to {path}: it is not a regular file")


def folders_among(stores: Iterable[object]) -> list[FolderStore]:
    return [cast("FolderStore", each) for each in stores if isinstance(each, TextStore) and each.is_folder]


def check_distinct(paths: Iterable[str | os.PathLike[str]]) -> None:
    """Two writers of one file would destroy each other's work."""
    seen: set[str] = set()
    for path in paths:
        if (real := os.path.realpath(path)) in seen and (os.path.isfile(real) or not os.path.exists(real)):
            raise ValueError(f"{path} is given for two outputs")
        seen.add(real)


def store_for(path: str | os.PathLike[str]) -> TextStore:
    check_output(path)
    if is_folder(path):
        from .folder import FolderStore

        return FolderStore(os.fspath(path))
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".csv":
        from .csv import CsvStore

        return CsvStore(path)
    if suffix in (".db", ".sqlite", ".sqlite3"):
        from .sqlite import SqliteStore

        return SqliteStore(path)
    if suffix in (".jsonl", ".ndjson") or is_stream(path):
        return JsonlStore(path)
    raise ValueError(
        f"cannot tell the format of {path}: its name must end in .jsonl, .csv or .db, or in / for a folder"
    )
