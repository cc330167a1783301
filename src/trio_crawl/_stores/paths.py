"""From a path to the store for it."""

from __future__ import annotations

import os
from pathlib import Path

from .jsonl import JsonlStore
from .protocol import TextStore


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Name a bad output path before any request is made, without touching the file."""
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")
    return path


def store_for(path: str | os.PathLike[str]) -> TextStore:
    path = check_writable(path)
    if path.suffix.lower() in (".jsonl", ".ndjson") or (path.exists() and not path.is_file()):
        return JsonlStore(path)
    raise ValueError(f"cannot tell the format of {path}: its name must end in .jsonl")
