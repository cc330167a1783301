"""A state folder: a manifest that says whose it is, a lock, and the database."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .._files import replace_synced, sync_folder, write_synced
from .._model import CrawlError
from .resume import StateInUse, check_manifest

MANIFEST, DATABASE, _LOCK = "state.json", "frontier.db", "lock"
_DRAFT = "state.json.new"
_NO_STRANGERS = frozenset({"lost+found", ".DS_Store", _LOCK, f"{_LOCK}-journal", _DRAFT})


@contextmanager
def naming_failures(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CrawlError(f"cannot use the state {folder}: {error.strerror or error}") from error
    except (sqlite3.DatabaseError, ValueError, TypeError, LookupError) as error:
        # An error that Python's own module raises, as for text that is not UTF-8, has no name.
        name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
        if isinstance(error, sqlite3.OperationalError) and name != "SQLITE_ERROR":
            raise CrawlError(f"cannot use the state {folder}: {error}") from error
        raise CrawlError(f"the state {folder} is damaged ({error}); it was left as it is") from error


def check_sqlite() -> None:
    """Or what an old SQLite lacks would be taken for damage."""
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("CREATE TABLE probe (value)")
            database.execute("INSERT INTO probe SELECT 1 FROM json_each('[]') WHERE 1 ON CONFLICT DO NOTHING")
        except sqlite3.OperationalError:
            raise CrawlError(
                "a state needs SQLite 3.24 or later with its JSON functions, "
                f"which this Python's SQLite {sqlite3.sqlite_version} is not"
            ) from None


def check_outside(folder: Path, outputs: Iterable[str | os.PathLike[str]]) -> None:
    own = [folder / name for name in (".", MANIFEST, _LOCK, DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm")]
    for path in map(Path, outputs):
        for file in own:
            if path.resolve() == file.resolve() or (path.exists() and file.exists() and path.samefile(file)):
                raise ValueError(f"cannot write {path}: it is part of the state {folder}")


def holds_a_state(folder: Path, spider: str | None) -> bool:
    """False for a folder that is new or empty. Anything else that is not our state is refused."""
    names = set(os.listdir(folder)) if folder.exists() else set()
    if MANIFEST in names:
        check_manifest(json.loads((folder / MANIFEST).read_bytes()[:65536]), spider, str(folder))
        if DATABASE not in names:
            raise ValueError(f"{DATABASE} is missing")
        return True
    # The draft is written first, so with it a database is what a crash left half made.
    if strangers := {n for n in names - _NO_STRANGERS if not (_DRAFT in names and n.startswith(DATABASE))}:
        raise CrawlError(
            f"the folder {folder} has files ({min(strangers)}) but no {MANIFEST}, so it is not "
            "a crawl's state; give a new or empty folder"
        )
    return False


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """An open transaction on an empty database: a lock that works everywhere, and dies with its process."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / _LOCK).exists() and (folder / _LOCK).stat().st_size:  # a sound lock is empty
        os.truncate(folder / _LOCK, 0)
    with closing(
        sqlite3.connect(folder / _LOCK, timeout=0.2, isolation_level=None, check_same_thread=False)
    ) as lock:
        try:
            lock.execute("PRAGMA journal_mode = MEMORY")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise StateInUse(f"the state {folder} is in use by another crawl") from None
            raise
        yield


def create(folder: Path, manifest: dict[str, object], schema: str) -> None:
    """The manifest comes last, so a state either exists whole or not at all."""
    _write_draft(folder, manifest)
    for leftover in folder.glob(f"{DATABASE}*"):
        leftover.unlink()
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        database.executescript(f"BEGIN; {schema} COMMIT; PRAGMA journal_mode = WAL;")
    replace_synced(folder / _DRAFT, folder / MANIFEST)
    sync_folder(folder.resolve().parent)  # the folder itself may be new


def upgrade(folder: Path, manifest: dict[str, object]) -> None:
    """Stamp an older state before it is written to, so that an older release refuses it plainly."""
    if json.loads((folder / MANIFEST).read_bytes())["version"] != manifest["version"]:
        _write_draft(folder, manifest)
        replace_synced(folder / _DRAFT, folder / MANIFEST)


def _write_draft(folder: Path, manifest: dict[str, object]) -> None:
    write_synced(folder / _DRAFT, json.dumps(manifest) + "\n")
