"""Folders of URLs, for `Scope.no_parent`: which one a seed stands for, and what lies at or below one."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from urllib.parse import quote, unquote_to_bytes

from trio_crawl._web import urls
from trio_crawl._web.sessions import without_session

_UNUSUAL = re.compile(r"[^\w.~/-]", re.ASCII)
_ANY_SLASH = re.compile("/|%2F|%5C")


def folder_of(url: str, redirected_from: Iterable[str] = ()) -> str:
    """A bare URL's path up to its last slash, as it is written but for a session id.

    A site that redirects `/docs/` to `/docs` has only respelled the folder, and not left it.
    """
    path = _path(url)
    if any(_path(earlier) == f"{path}/" for earlier in redirected_from):
        return f"{path}/"
    return path[: path.rindex("/") + 1]


class Folders:
    """Owns the seeds' sites, each with the folders in which seeds have come to rest. They only grow.

    A site shares them with its `www` twin, as one so often redirects to the other.
    """

    def __init__(self) -> None:
        self._by_site: dict[str, set[str]] = {}
        self._longest = 0

    def confine(self, site: str) -> None:
        """From now on, only its folders are open."""
        self._by_site.setdefault(site.removeprefix("www."), set())

    def add(self, site: str, folder: str) -> None:
        folder = _one_spelling(folder)
        self._by_site.setdefault(site.removeprefix("www."), set()).add(folder)
        self._longest = max(self._longest, len(folder))

    def allows(self, site: str, url: str) -> bool:
        """A site that no seed is on has no parent to keep from."""
        folders = self._by_site.get(site.removeprefix("www."))
        return folders is None or "/" in folders or self._is_below(folders, _one_spelling(_path(url)))

    def _is_below(self, folders: Collection[str], path: str) -> bool:
        path += "/"  # `/docs` is at `/docs/`
        ends = (slash.end() for slash in re.finditer("/", path[: self._longest]))
        return any(path[:end] in folders and not _climbs_out(path[end:]) for end in ends)


def _path(url: str) -> str:
    url = url.partition("?")[0]
    return urls.split(without_session(url) if "=" in url or "(" in url else url)[2]


def _one_spelling(path: str) -> str:
    """An escaped slash stays one, so it divides no folders."""
    if not _UNUSUAL.search(path):
        return path
    return "/".join(quote(unquote_to_bytes(name), safe="") for name in path.split("/"))


def _climbs_out(rest: str) -> bool:
    """To a URL, `..%2F` and `..;/` are mere names. Many servers take them for a step up."""
    depth = 0
    for segment in _ANY_SLASH.split(rest) if ".." in rest else ():
        name = segment.partition("%3B")[0]
        depth += -1 if name == ".." else name not in ("", ".")
        if depth < 0:
            return True
    return False
