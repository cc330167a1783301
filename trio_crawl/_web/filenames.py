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

from .._model import Headers, Request, payload
from . import urls
from .mime import media_type
from .patterns import deferred
from .sessions import guesses
from .signatures import is_signed, without_signature

# In bytes. Most systems allow 255 for a name, and Windows 260 for a path with the folder that it is in.
_LONGEST_STEM, _LONGEST_HOST, _LONGEST_PATH = 100, 60, 200
_INDEX = "index"
_PUNCTUATION = "-_.,+=@"
_URL = re.compile(r"(?P<origin>(?:[^/?#]*//)?[^/?#]*)(?P<path>[^?#]*)(?P<rest>.*)", re.DOTALL)
_ORIGIN = re.compile(r"http(s?)://([a-z0-9_.-]+)(?::([0-9]+))?")
_EXTENSION = re.compile(r"\.(?=[0-9]?[a-z])[a-z0-9]{2,8}\Z", re.ASCII | re.IGNORECASE)
# What a tagged name keeps at its end. A path parameter may follow it in the URL, as in `a.pdf;v=2`.
_ENDING = re.compile(
    r"(?:\.tar\.(?:gz|bz2|xz|zst|lz|z)|\.(?=[0-9]?[a-z])[a-z0-9]{1,8})(?=;[^;=]+=|\Z)", re.ASCII | re.I
)
_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[0-9])(?:\.|\Z)", re.IGNORECASE)  # on Windows
# Letters and marks that show nothing, which some file systems ignore.
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180d\ufe00-\ufe0f]")
_SUGGESTED = deferred(r'(?i)filename\*?\s*=\s*(?:"([^"]*)|([^";]*))')
_SCRIPTS = ("php", "asp", "aspx", "ashx", "jsp", "do", "action", "cgi", "pl", "cfm", "htm", "html")
_OFFICE = "application/vnd.openxmlformats-officedocument."
_TYPES = {  # not `mimetypes`, whose answers differ between machines
    **{f"application/{name}": name for name in ("pdf", "zip", "json", "xml", "rtf")},
    **{f"image/{name}": name for name in ("png", "gif", "webp", "avif", "tiff")},
    **dict.fromkeys(("application/gzip", "application/x-gzip"), "gz"),
    "application/epub+zip": "epub",
    "application/msword": "doc",
    "application/vnd.ms-excel": "xls",
    "application/x-zip-compressed": "zip",
    _OFFICE + "presentationml.presentation": "pptx",
    _OFFICE + "spreadsheetml.sheet": "xlsx",
    _OFFICE + "wordprocessingml.document": "docx",
    "audio/mpeg": "mp3",
    "image/jpeg": "jpg",
    "image/svg+xml": "svg",
    "text/css": "css",
    "text/csv": "csv",
    "text/xml": "xml",
    "video/mp4": "mp4",
}
_FORMATS = {  # what a server's name for a file may end in. None of them is a program.
    *_TYPES.values(),
    *("txt", "tsv", "odt", "ods", "odp", "ppt", "jpeg", "tif", "wav"),
    *("7z", "rar", "bz2", "xz", "zst", "tar", "tgz", "tar.gz", "tar.bz2", "tar.xz", "tar.zst"),
}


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


def download_name(
    request: Request, strip_params: frozenset[str], link: str | None = None, extension: str = ""
) -> str:
    """The path of a request's body.

    `link` is the URL that redirected to it, which takes the place of a signature, as that is new each time.
    `extension` is for a URL that has none, or only that of the script which sends the file.
    """
    url = lasting_url(request.url, strip_params)
    own = _ENDING.search(unquote(url.partition("?")[0].rpartition("/")[2]))
    if link is not None and is_signed(url):
        url = without_signature(url) + "#" + _tag("link", lasting_url(link, strip_params))[1:]
    if (body := payload(request)[0]) or request.method != "GET":
        url += f"#{request.method}-{hashlib.sha256(body or b'').hexdigest()[:32]}"
    if not extension or (own and own[0][1:].lower() not in _SCRIPTS):
        return str(path_for(url))
    return str(path_for(url + "#", extension))  # never plain, or `/a` would take the name of `/a.pdf`


def lasting_url(url: str, strip_params: frozenset[str]) -> str:
    """Without tracking or a session. What only looks like a session's id stays, as it may be the file's."""
    url = urls.identity(urls.bare(url), frozenset())
    return urls.without_params(url, strip_params) if guesses(url) else urls.identity(url, strip_params)


def extension_for(headers: Headers) -> str:
    """By the name that the server suggests, or else the type. It is one of a fixed few, so it is safe."""
    for quoted, bare in _SUGGESTED.findall(headers.get("content-disposition", "")):
        endings = (quoted or bare).strip("' \t").lower().split(".")[1:]
        for ending in (".".join(endings[-2:]), *endings[-1:]):
            if ending in _FORMATS:
                return f".{ending}"
    known = _TYPES.get(media_type(headers) or "")
    return f".{known}" if known else ""


def tagged_name(url: str, suffix: str = "") -> str:
    """A name that is this URL's alone in any folder."""
    _, path, rest = _parts(url)
    name = (unquote(path.rpartition("/")[2]) or _INDEX) + suffix
    found = _ENDING.search(name, len(name) - len(suffix) if suffix else 0)
    stem, extension = (name[: found.start()] + name[found.end() :], found[0]) if found else (name, "")
    return _tidied(stem + unquote(rest.removesuffix("#"))) + _tag("file", url) + extension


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
