"""A file's path from its URL alone, which is readable and safe on any file system.

A part of the URL that every file system keeps apart from all others is *plain*, and is used as it is. Any
other is tidied and gets a *tag*: `~` and a digest. No plain name has a `~`, so two URLs never share a path,
even where case and Unicode forms are ignored. A plain file has an extension and a plain folder has none, so
`/a` and `/a/b` can both be stored.
"""

from __future__ import annotations

import base64
import hashlib
import re
from pathlib import PurePosixPath
from unicodedata import ucd_3_2_0 as unicode  # frozen, so that a name is the same in every Python
from urllib.parse import quote, unquote

from .._model import Request, payload
from . import urls

# In bytes. Most systems allow 255 for a name, and Windows 260 for a path with the folder that it is in.
_LONGEST_STEM, _LONGEST_HOST, _LONGEST_PATH = 100, 60, 200
_INDEX = "index"
_PUNCTUATION = "-_.,+=@"
_URL = re.compile(r"(?P<origin>(?:[^/?#]*//)?[^/?#]*)(?P<path>[^?#]*)(?P<rest>.*)", re.DOTALL)
_ORIGIN = re.compile(r"http(s?)://([a-z0-9_.-]+)(?::([0-9]+))?")
_EXTENSION = re.compile(r"\.(?=[0-9]?[a-z])[a-z0-9]{2,8}\Z", re.ASCII | re.IGNORECASE)
_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[0-9])(?:\.|\Z)", re.IGNORECASE)  # on Windows
# Letters and marks that show nothing, which some file systems ignore.
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180d\ufe00-\ufe0f]")


def path_for(url: str, suffix: str = "") -> PurePosixPath:
    """The relative path for a URL, such as `docs.example/guide/index.md`. `suffix` is an extension to add."""
    origin, path, rest = _parts(url)
    *segments, last = path.split("/")[1:] or [""]
    host, folders = _host(origin), [*map(_folder, segments[:_LONGEST_PATH])]
    name = (unquote(last) or _INDEX) + suffix
    is_plain = (
        path and not rest and last != _INDEX and (not last or _is_plain(last)) and _EXTENSION.search(name)
    )
    if is_plain and _fits(host, *folders, name):
        return PurePosixPath(host, *folders, name)
    name = tagged_name(url, suffix)
    while not _fits(host, *folders, name):
        folders.pop()
    return PurePosixPath(host, *folders, name)


def download_name(request: Request, strip_params: frozenset[str]) -> str:
    """The path of a request's body. What looks like a session's id stays, as it may be the file's."""
    url = urls.without_params(urls.identity(urls.bare(request.url), frozenset()), strip_params)
    if (body := payload(request)[0]) or request.method != "GET":
        url += f"#{request.method}-{hashlib.sha256(body or b'').hexdigest()[:32]}"
    return str(path_for(url))


def tagged_name(url: str, suffix: str = "") -> str:
    """A name that is this URL's alone in any folder."""
    _, path, rest = _parts(url)
    name = (unquote(path.rpartition("/")[2]) or _INDEX) + suffix
    extension = found[0] if (found := _EXTENSION.search(name)) else ""
    return _tidied(name.removesuffix(extension) + unquote(rest)) + _tag("file", url) + extension


def _parts(url: str) -> tuple[str, ...]:
    match = _URL.match(url)
    assert match is not None  # each part may be empty
    return match.groups()


def _host(origin: str) -> str:
    if (match := _ORIGIN.fullmatch(origin)) and _tidied(match[2], _LONGEST_HOST) == match[2]:
        is_secure, host, port = match.groups()
        if len(port or "") <= 5:
            return "+".join(filter(None, [host, port, None if is_secure else "http"]))
    without_password = origin.rpartition("/")[2].rpartition("@")[2]
    return _tidied(without_password, _LONGEST_HOST) + _tag("host", origin)


def _folder(segment: str) -> str:
    name = unquote(segment)
    is_plain = _is_plain(segment) and not _EXTENSION.search(name)
    return name if is_plain else _tidied(name) + _tag("folder", segment)


def _is_plain(segment: str) -> bool:
    name = unquote(segment)
    has_one_case = name == name.casefold() == name.upper().lower()
    return _tidied(name) == name and has_one_case and quote(name, _PUNCTUATION) == segment


def _tidied(text: str, longest: int = _LONGEST_STEM) -> str:
    """Never empty, hidden, like an option or a device's name."""
    text = _INVISIBLE.sub("_", unicode.normalize("NFKC", text[: 2 * longest]))
    text = "".join(c if c in _PUNCTUATION or unicode.category(c)[0] in "LMN" else "_" for c in text)
    text = text.lstrip(".-").encode()[:longest].decode(errors="ignore").rstrip(".")
    return text if text and not _DEVICE.match(text) else f"_{text}"


def _tag(kind: str, text: str) -> str:
    digest = hashlib.sha256(f"{kind} {text}".encode(errors="surrogatepass")).digest()
    return "~" + base64.b32encode(digest)[:12].decode().lower()


def _fits(*parts: str) -> bool:
    return len("/".join(parts).encode()) <= _LONGEST_PATH
