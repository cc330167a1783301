"""A built site in a folder, answering as a static web server would."""

from __future__ import annotations

import mimetypes
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import trio

from .. import FetchError, Request, Response
from .._web import mime, urls
from .._web.mime import CSS

_NO_ADDRESS = "https://folder.invalid/"
_TYPES = {".html": "text/html", ".htm": "text/html", ".xhtml": mime.XHTML, ".css": CSS}
_ANY_TYPE = "application/octet-stream"
_INDEXES = ("index.html", "index.htm", "index.xhtml")
_NOT_FOUND = Response(404)


class Folder:
    """A `Fetcher` of the files below one folder, and of no others."""

    def __init__(
        self, path: str | os.PathLike[str], base_url: str | None, max_bytes: int, clean_urls: bool
    ) -> None:
        self._name = os.fspath(path)
        self._root = Path(os.path.realpath(path))
        self._max_bytes = max_bytes
        self._clean_urls = clean_urls
        self._listings: dict[Path, frozenset[str]] = {}
        self.base = _NO_ADDRESS if base_url is None else _checked_base(base_url)
        self._prefix = urls.identity(self.base, frozenset())

    def holds(self, url: str) -> bool:
        return self._below(url) is not None

    @property
    def has_address(self) -> bool:
        return self.base != _NO_ADDRESS

    def needs_clean_urls(self, shown: str) -> bool:
        """Whether this URL, as a report shows it, names an HTML file but for the suffix."""
        url = shown if self.has_address else _NO_ADDRESS + shown.removeprefix("/")
        try:
            return (
                not self._clean_urls and shown.startswith(self.shown(self.base)) and bool(self._page_for(url))
            )
        except (FetchError, OSError):
            return False

    def shown(self, text: str) -> str:
        """With no base URL, a file is known by its path from the folder."""
        return text.replace(_NO_ADDRESS, "/") if self.base == _NO_ADDRESS else text

    def pages(self) -> list[str]:
        """The URL of every HTML file."""

        def refuse(error: OSError) -> None:
            raise ValueError(f"cannot read {error.filename}: {error.strerror}")

        files = (Path(top, name) for top, _, names in os.walk(self._root, onerror=refuse) for name in names)
        pages = sorted(
            self.base + quote(os.fsencode(file.relative_to(self._root).as_posix()), "/!$&'()*+,;=:@[]")
            for file in files
            if _TYPES.get(file.suffix.lower(), CSS) != CSS and self._is_within(file) and file.is_file()
        )
        if not pages:
            raise ValueError(f"there is no HTML file in {self._name}")
        return pages

    async def __call__(self, request: Request, /) -> Response:
        await trio.lowlevel.checkpoint()
        try:
            # The checker's own requests have no headers. A rendered page's do, and need any file's content.
            return self._answer(request.url, for_script=bool(request.headers or request.meta.get("any_file")))
        except OSError as error:
            raise FetchError("unreadable", f"the file cannot be read: {error.strerror}") from None

    def has(self, path: str) -> bool:
        """Whether a file or a folder is at this path of a URL, which is taken from the base."""
        with suppress(OSError, FetchError):
            return self._find(path) is not None
        return False

    def content_of(self, name: str) -> bytes:
        """That of a file at the top. It is empty if there is none to read."""
        with suppress(OSError, FetchError):
            if (path := self._child(self._root, name)) and path.is_file():
                with path.open("rb") as file:
                    return file.read(self._max_bytes)
        return b""

    def _below(self, url: str) -> str | None:
        address = urls.identity(url.partition("?")[0], frozenset())
        return address[len(self._prefix) :] if f"{address}/".startswith(self._prefix) else None

    def _answer(self, url: str, *, for_script: bool) -> Response:
        if (below := self._below(url)) is None:
            raise FetchError("unreadable", "it is outside the folder")
        path = self._find(below)
        if self._clean_urls and (path is None or path.is_dir()):
            path = self._page_for(url) or path
        address, mark, query = url.partition("?")
        if path is not None and path.is_dir():
            if not address.endswith("/"):
                return Response(301, {"Location": f"{address}/{mark}{query}"})
            folder = path
            path = next(filter(None, (self._child(folder, name) for name in _INDEXES)), None)
        elif address.endswith("/"):
            return _NOT_FOUND
        return self._file(path, for_script) if path is not None and path.is_file() else _NOT_FOUND

    def _find(self, below: str) -> Path | None:
        path: Path | None = self._root
        for segment in filter(None, below.split("/")):
            path = path and self._child(path, os.fsdecode(unquote_to_bytes(segment)))
        return path

    def _page_for(self, url: str) -> Path | None:
        """`guide.html` for `/guide`, but not for `/guide/`, where its relative links would lead elsewhere."""
        below = self._below(url)
        path = self._find(f"{below}.html") if below and not below.endswith("/") else None
        return path if path is not None and path.is_file() else None

    def _child(self, folder: Path, name: str) -> Path | None:
        """Only a listed name is one: that rules out `..`, separators, and another case on any file system."""
        if folder not in self._listings:
            self._listings[folder] = frozenset(os.listdir(folder) if folder.is_dir() else ())
        if name not in self._listings[folder]:
            return None
        if not self._is_within(child := folder / name):
            raise FetchError("unreadable", "it is a symbolic link that leaves the folder")
        return child

    def _is_within(self, path: Path) -> bool:
        return not path.is_symlink() or Path(os.path.realpath(path)).is_relative_to(self._root)

    def _file(self, path: Path, for_script: bool) -> Response:
        if (media_type := _TYPES.get(path.suffix.lower())) is None:
            if not for_script:
                return Response(200, {"Content-Type": _ANY_TYPE})
            media_type = mimetypes.guess_type(path.name)[0] or _ANY_TYPE
        if path.stat().st_size > self._max_bytes:
            raise FetchError("too_large", f"the file is larger than {self._max_bytes:,} bytes")
        return Response(200, {"Content-Type": media_type}, path.read_bytes())


def _checked_base(text: str) -> str:
    try:
        url = urls.parse_seed(text)
    except ValueError as error:
        raise ValueError(f"the base URL: {error}") from None
    if "?" in url or "#" in url:
        raise ValueError("the base URL is the folder's address, so it can have no query or fragment")
    return urls.bare(url).removesuffix("/") + "/"
