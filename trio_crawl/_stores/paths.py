"""From a path to the store for it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from .csv import CsvStore
from .file import is_stream
from .jsonl import JsonlStore
from .protocol import TextStore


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


def check_distinct(paths: Iterable[str | os.PathLike[str]]) -> None:
    """Two writers of one file would destroy each other's work."""
    seen: set[str] = set()
    for path in paths:
        if (real := os.path.realpath(path)) in seen and (os.path.isfile(real) or not os.path.exists(real)):
            raise ValueError(f"{path} is given for two outputs")
        seen.add(real)


def store_for(path: str | os.PathLike[str]) -> TextStore:
    path = check_writable(path)
    suffix = path.suffix.lower()
    if suffix == ".csv":
        return CsvStore(path)
    if suffix in (".db", ".sqlite", ".sqlite3"):
        from .sqlite import SqliteStore

        return SqliteStore(path)
    if suffix in (".jsonl", ".ndjson") or is_stream(path):
        return JsonlStore(path)
    raise ValueError(f"cannot tell the format of {path}: its name must end in .jsonl, .csv or .db")
