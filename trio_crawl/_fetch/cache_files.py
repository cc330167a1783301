"""The cache on disk: a folder for each URL, and in it a file for each variant. Every call blocks.

A file is a line with the format's name and version, a line with the SHA-256 of its place and of all that
follows, a line of JSON, and the body. It is not synced: what a power cut tears fails its checksum.
"""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._model import Response
from .._web.caching import Stored

MOST_VARIANTS = 8
_FORMAT = b"trio-crawl cache 1\n"
_LONGEST_HEAD = 4 * 2**20


@dataclass(frozen=True, slots=True)
class Variant:
    """One of a URL's kept responses. `varies_on` names the request headers that tell it from the others."""

    name: str  # a digest of the request headers that select it
    varies_on: list[str]
    stored: Stored


class CacheFiles:
    """Owns the cache's layout, and keeps nothing in memory, so that processes may share the folder.

    A file appears whole or not at all, and one that is damaged or gone is a miss.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        """Refuse a folder that cannot exist. None is made until there is something to keep."""
        self.folder = Path(os.path.abspath(folder))
        nearest = next(path for path in (self.folder, *self.folder.parents) if os.path.lexists(path))
        if not os.path.isdir(nearest):
            raise ValueError(f"cannot keep a cache in {folder}: {nearest} is not a folder")
        if nearest != self.folder and not os.access(nearest, os.W_OK | os.X_OK):
            raise ValueError(f"cannot keep a cache in {folder}: no folder can be made in {nearest}")

    def read(self, url: str, is_selected: Callable[[str, list[str]], bool]) -> Variant | None:
        """The newest sound variant whose name and `varies_on` are selected."""
        for path in self._newest_first(url):
            with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
                if variant := _read(path, is_selected):
                    return variant
        return None

    def write(self, url: str, variant: Variant) -> None:
        stored, path = variant.stored, self._place(url) / variant.name
        response = stored.response
        notes = {
            "status": response.status,
            "headers": [[part.decode("latin-1") for part in field] for field in response.headers.pairs()],
            "asked": stored.asked,
            "received": stored.received,
            "varies_on": variant.varies_on,
        }
        head = json.dumps(notes).encode() + b"\n"
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(".part", dir=path.parent)
        try:
            with open(descriptor, "wb") as file:
                file.writelines([_FORMAT, _checksum(path, head, response.body), head, response.body])
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
        for old in self._newest_first(url)[MOST_VARIANTS:]:
            old.unlink(missing_ok=True)

    def remove(self, url: str, name: str | None = None) -> None:
        """Forget one variant of a URL, or all."""
        for path in self._newest_first(url):
            if name in (None, path.name):
                path.unlink(missing_ok=True)

    def _place(self, url: str) -> Path:
        digest = hashlib.sha256(url.encode()).hexdigest()
        return self.folder / digest[:2] / digest[2:40]

    def _newest_first(self, url: str) -> list[Path]:
        found = []
        with suppress(OSError), os.scandir(self._place(url)) as entries:
            for entry in entries:
                with suppress(OSError):  # another process may share the cache
                    if entry.is_file() and not entry.name.endswith(".part"):
                        found.append((entry.stat().st_mtime_ns, Path(entry.path)))
        return [path for _, path in sorted(found, reverse=True)]


def _read(path: Path, is_selected: Callable[[str, list[str]], bool]) -> Variant | None:
    with path.open("rb") as file:
        if file.read(len(_FORMAT)) != _FORMAT:
            return None
        checksum, head = file.readline(100), file.readline(_LONGEST_HEAD)
        notes = json.loads(head)
        if not is_selected(path.name, notes["varies_on"]):
            return None
        body = file.read()
    if checksum != _checksum(path, head, body):
        return None
    headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in notes["headers"]]
    stored = Stored(Response(notes["status"], headers, body), notes["asked"], notes["received"])
    return Variant(path.name, notes["varies_on"], stored)


def _checksum(path: Path, head: bytes, body: bytes) -> bytes:
    digest = hashlib.sha256(os.fsencode("/".join(path.parts[-3:])) + head)
    digest.update(body)
    return digest.hexdigest().encode() + b"\n"
