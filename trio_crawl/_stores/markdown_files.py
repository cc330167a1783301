"""Markdown files with front matter, in a folder that may also hold what is not ours. Every call blocks.

The front matter ends with a checksum of the file. So a file itself shows that a crawl wrote it and that
nobody has edited it since, and there is no list to keep that a crash could leave behind the files.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .._model import CrawlError
from .._tasks import log
from .._web.filenames import path_for, tagged_name
from .protocol import to_json

_DRAFT = ".trio-crawl-{}.draft"
_CHECKSUM = re.compile(rb'^checksum: "([0-9a-f]{16})"\n(?=---\n)', re.MULTILINE)
_NOT_IN_YAML = re.compile("[\ufeff\ufffe\uffff]")  # and what `to_json` escapes


class MarkdownFiles:
    """Owns the files that crawls wrote in one folder, and touches no other. A file appears whole.

    There is no lock, so the workers of a shared crawl may all write to one folder.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder.resolve()
        for draft in self._folder.glob(_DRAFT.format("?" * 16)):  # left by a crash
            with suppress(OSError):
                draft.unlink()

    def put(self, url: str, front: Mapping[str, object], body: str) -> None:
        """Write a URL's file, unless it is already so."""
        path, data = self._place(url), _document(url, front, body)
        if not (path.exists() and path.read_bytes() == data):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._replace(path, data)

    def remove(self, url: str) -> None:
        """Remove a URL's file, unless it was edited, and the folders that this leaves empty."""
        for path in (self._folder / path_for(url, ".md"), self._folder / tagged_name(url, ".md")):
            if self._is_reachable(path) and _is_ours(path, url):
                path.unlink()
                with suppress(OSError):
                    for folder in path.relative_to(self._folder).parents[:-1]:
                        (self._folder / folder).rmdir()

    def _place(self, url: str) -> Path:
        """The URL's usual path or, if something else is there, its tagged name at the top of the folder."""
        usual, aside = self._folder / path_for(url, ".md"), self._folder / tagged_name(url, ".md")
        if _is_ours(aside, url):
            return aside
        if self._is_reachable(usual) and (not os.path.lexists(usual) or _is_ours(usual, url)):
            return usual
        if os.path.lexists(aside):
            raise CrawlError(
                f"cannot write the page {url}: {usual} and {aside} are both taken by what the crawl did not "
                "write, or were edited. They were left untouched; move one away"
            )
        log.warning("what is at %s was edited or is not the crawl's, so the page is in %s", usual, aside)
        return aside

    def _is_reachable(self, path: Path) -> bool:
        """Whether only real folders are on the way. A link could lead anywhere."""
        nearest = next(folder for folder in path.parents if os.path.lexists(folder))
        return nearest.is_dir() and Path(os.path.realpath(nearest)) == nearest

    def _replace(self, path: Path, data: bytes) -> None:
        while True:
            draft = self._folder / _DRAFT.format(os.urandom(8).hex())
            try:
                with draft.open("xb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())  # or a power cut could leave a file that fails its checksum
                draft.replace(path)
                return
            except FileNotFoundError:
                if not path.parent.is_dir():
                    raise
                # A worker that has just started took the draft for a leftover.
            finally:
                draft.unlink(missing_ok=True)


def _document(url: str, front: Mapping[str, object], body: str) -> bytes:
    head = _opening(url) + b"".join(_line(key, value) for key, value in front.items() if value is not None)
    tail = b"---\n\n" + body.encode(errors="replace").replace(b"\r\n", b"\n").rstrip(b"\n") + b"\n"
    return head + _line("checksum", _checksum(head + tail)) + tail


def _opening(url: str) -> bytes:
    return b"---\n" + _line("url", url)


def _line(key: str, value: object) -> bytes:
    """A JSON string is a YAML string too, so no title can add a key, become a date or end the block."""
    text = _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", to_json(str(value)))
    return f"{key}: {text}\n".encode()


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r", b"")).hexdigest()[:16]


def _is_ours(path: Path, url: str) -> bool:
    """Whether a crawl wrote this file for this URL. Git may have changed its line ends since."""
    try:
        if path.is_symlink() or not path.is_file():
            return False
        with path.open("rb") as file:
            if (start := file.read(3)) != b"---":
                return False
            data = (start + file.read()).replace(b"\r\n", b"\n")
    except PermissionError:
        return False
    if not data.startswith(_opening(url)) or (found := _CHECKSUM.search(data)) is None:
        return False
    return found[1].decode() == _checksum(data[: found.start()] + data[found.end() :])
