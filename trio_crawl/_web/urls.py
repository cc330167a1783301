"""URLs by the WHATWG standard, and what a crawler adds: identity, seeds and traps.

A *bare* URL is a resolved one with no fragment and no userinfo.
"""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote_from_bytes, unquote

from ada_url import URL, join_url

from trio_crawl._web.encoding import encode_query
from trio_crawl._web.sessions import without_session

MAX_URL_LENGTH = 8 * 1024
MAX_REPEATS = 5

TRACKING_PARAMS = frozenset(
    {
        "utm_*",
        *("gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "srsltid", "_ga", "_gl"),
        *("fbclid", "igshid", "msclkid", "twclid", "ttclid", "yclid", "li_fat_id"),
        *("mc_cid", "mc_eid", "mkt_tok", "_hsenc", "_hsmi", "__hstc", "__hssc", "__hsfp"),
    }
)

_SCHEMES = ("http://", "https://")
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_TABS_AND_NEWLINES = dict.fromkeys(b"\t\n\r")
_ASCII = bytes(range(0x80))
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
# Parsing would change nothing in what these two match. The first stops at a fragment.
_PLAIN_PATH = re.compile(r"/?([\w~-][\w.~-]*(?:/[\w~-][\w.~-]*)*/?)(?:#|\Z)", re.ASCII)
_PLAIN_TARGET = re.compile(r"(?:/[\w~-][\w.~-]*)*/?(?:\?[\w.~=&+-]+)?", re.ASCII)
_HOST = re.compile(r"\[.*\]|[\w-]+(\.[\w-]+)*")
_LONGEST_PARSED = 2 * 2**20  # Chromium follows nothing longer
_LONGEST_REMEMBERED = 300


def resolve(href: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The absolute form of a link in a document of that encoding, or None unless it is valid http(s)."""
    if len(href) > _LONGEST_PARSED:
        return None
    if (
        base
        and len(href) < _LONGEST_REMEMBERED
        and _PLAIN_PATH.fullmatch(href)
        and _is_plainly_resolved(base)
    ):
        # Most links are like this, and the parser takes several times as long.
        return base[: base.index("/", 8) if href[0] == "/" else base.rindex("/") + 1] + href
    if not href.isascii():
        href = href.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # mends lone surrogates
        if encoding != "utf-8":
            href = _with_encoded_query(href, encoding)
    try:
        url = URL(href).href if base is None else join_url(base, href)
    except ValueError:
        return None
    return url if url.startswith(_SCHEMES) else None


def resolve_quickly(url: str) -> str | None:
    """`resolve` for a URL that is likely to be resolved already, as a fetched page's is."""
    return url if _is_plainly_resolved(url) else resolve(url)


def _is_plainly_resolved(url: str) -> bool:
    path = url.find("/", 8)
    return (
        0 < path < len(url) < _LONGEST_REMEMBERED
        and bool(_PLAIN_TARGET.fullmatch(url, path))
        and _is_sound(url[: path + 1])
    )


@lru_cache(maxsize=4096)
def _is_sound(root: str) -> bool:
    return (
        resolve(root) == root
        and bool(_HOST.fullmatch(split(bare(root))[1]))
        and not _scheme_typo(root.partition("//")[2])
    )


def _with_encoded_query(href: str, encoding: str) -> str:
    href, hash_mark, fragment = href.strip(_CONTROLS_AND_SPACE).translate(_TABS_AND_NEWLINES).partition("#")
    path, question_mark, query = href.partition("?")
    return path + question_mark + encode_query(query, encoding) + hash_mark + fragment


def resolve_all(hrefs: Iterable[str], base: str | None, encoding: str = "utf-8") -> Iterator[str]:
    """The bare URL of each usable link, against a resolved base.

    A plain path is put after the base's root or folder. Most other links were on other pages too, so each
    result is remembered under no more of the base than it depends on.
    """
    if base is None:
        yield from filter(None, (_resolve_bare(href, None, encoding) for href in hrefs))
        return
    base = bare(base)
    root = base[: base.index("/", 8) + 1]
    directory = base[: base.partition("?")[0].rindex("/") + 1]
    longest = _LONGEST_REMEMBERED - len(directory)
    for href in hrefs:
        if len(href) <= longest and (plain := _PLAIN_PATH.match(href)):
            yield (root if href[0] == "/" else directory) + plain[1]
            continue
        if "#" in href:
            href = href[: href.index("#") + 1]  # the mark stays, as it keeps a space before it in the URL
        first = href[:1]
        if first == "#":
            url: str | None = base
        elif len(href) > longest or first <= " " or first == "?":
            url = _resolve_bare(href, base, encoding)
        elif first == "/":
            url = _remembered(href, root, encoding)
        elif ":" not in href:
            url = _remembered(href, directory, encoding)
        elif href.startswith(_SCHEMES):
            url = _remembered(href, None, encoding)
        else:
            url = _resolve_bare(href, base, encoding)
        if url:
            yield url


def _resolve_bare(href: str, base: str | None, encoding: str) -> str | None:
    url = href if base is None and _is_plainly_resolved(href) else resolve(href, base, encoding)
    return url and bare(url)


_remembered = lru_cache(maxsize=2**14)(_resolve_bare)


def scheme(href: str) -> str | None:
    """The scheme of a valid absolute URL of any kind."""
    return URL(href).protocol[:-1] if URL.can_parse(href) else None


def location(raw: bytes, base: str) -> str | None:
    """Where a Location header leads. Its bytes go back to the server as they came, whatever they encode."""
    return resolve(quote_from_bytes(raw, safe=_ASCII), base)


def bare(url: str) -> str:
    """A resolved URL without its fragment and userinfo."""
    url = url.partition("#")[0]
    if "@" in url and (at := url.find("@", 0, url.index("/", 8))) >= 0:
        return url[: url.index("/") + 2] + url[at + 1 :]
    return url


def userinfo(url: str) -> tuple[str, str] | None:
    """The user name and password in a resolved URL."""
    credentials, at, _ = url[url.index("/") + 2 : url.index("/", 8)].partition("@")
    user, _, password = credentials.partition(":")
    return (unquote(user), unquote(password)) if at else None


@lru_cache(maxsize=256)  # each layer asks in turn
def split(url: str) -> tuple[str, str, str]:
    """A bare URL's origin, its host, and its path with the query. Ports share a host (P1)."""
    path = url.index("/", 8)
    host = url[7 if url[4] == ":" else 8 : path]
    if ":" in host and host[-1] != "]":
        host = host[: host.rindex(":")]
    return url[:path], host.removesuffix(".") or host, url[path:]


@lru_cache(maxsize=4096)
def site(origin: str, host: str) -> str:
    """A host and its port. http and https on their default ports count as one."""
    port = origin.rpartition(":")[2]
    return f"{host}:{port}" if port.isdigit() else host


def www_twin(host: str) -> str:
    """The same name with `www.`, or without."""
    return host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"


def hostname(text: str) -> str | None:
    """A hostname or address as someone typed it, in the form that `split` gives."""
    text = text.strip()
    if text.count(":") > 1 and not text.startswith("["):
        text = f"[{text}]"
    if not re.fullmatch(r"\[[0-9A-Fa-f:.]+\]|[^\s/\\?#@:*,.][^\s/\\?#@:*,]*", text):
        return None
    url = resolve(f"http://{text}/")
    return url and split(url)[1]


def without_password(text: str) -> str:
    """A URL, however malformed, that can be shown."""
    return re.sub(r"(?is)^(?!mailto:)((?:[^:@]*:/+(?!/)|(?![^:@]*:/))[^:]*:).*@", r"\1***@", text)


def parse_seed(text: str) -> str:
    """A URL as someone typed it, resolved. With no scheme it means https."""

    if _is_plainly_resolved(text):  # a list may have millions
        return text

    def refusal(cause: str) -> ValueError:
        return ValueError(f"{without_password(text)[:200]!r} is not a URL to crawl: {cause}")

    typed = text.strip().strip("\ufeff\u200b")
    if not typed:
        raise refusal("it is empty")
    has_scheme = re.match(r"(?i)https?://", typed)
    # A space in a path is common in copied URLs; anywhere else it is prose, or two URLs run together.
    spaceless = re.split("[/?#]", typed[has_scheme.end() :])[0] if has_scheme else typed
    if re.search(r"\s", spaceless) or re.search(r"(?i)[\t\n\r]|\shttps?://", typed):
        raise refusal("it contains white space")
    if not has_scheme:
        if cause := _scheme_mistake(typed):
            raise refusal(cause)
        typed = "https://" + typed
    elif _scheme_typo(typed[has_scheme.end() :]):
        raise refusal("it has two schemes")
    url = resolve(typed)
    if url is None or not _HOST.fullmatch(split(bare(url))[1]):
        raise refusal("its host or port is not valid")
    return url


def _scheme_typo(text: str) -> bool:
    return bool(re.match(r"(?i)(h+t+p+s*|ttps?|htt+s?|htpp?s?)([:;]?[/\\]|[:;](?!\d)|$)", text))


def _scheme_mistake(text: str) -> str | None:
    """Why text that does not begin with http:// or https:// is no bare host either."""
    if _scheme_typo(text):
        return "it should begin with http:// or https://"
    if re.match(r"[.~\\]|/(?!/)|[A-Za-z]:\\", text):
        return "it is a path, with no host"
    if "@" in text and not re.match(r"(?i)[^:]*:/|mailto:", text):
        named = None  # what comes before the colon is a user name
    else:  # `localhost:8000` has a port, not a scheme
        named = re.match(r"(?i)[a-z][a-z0-9+.-]*(?=:/)|tel(?=:)|[a-z][a-z0-9+-]*(?=:(?!\d+([/?#]|$)))", text)
    if named:
        return f"its scheme is {named[0].lower()}, and only http and https are crawled"
    if "@" in re.split("[/?#]", text)[0]:
        return "it has a user name, so it should begin with http:// or https://"
    return None


def identity(url: str, strip_params: frozenset[str]) -> str:
    """What two spellings of one page have in common (S1). A URL already in that form is returned itself.

    With no `strip_params` at all, session ids stay too.
    """
    key = _ESCAPE.sub(_usual_escape, url) if "%" in url else url
    if strip_params and ("=" in key or "(" in key):
        key = without_session(key)
    if strip_params and "?" in key:
        key = without_params(key, strip_params)
    return url if key == url else key


def without_params(url: str, names: frozenset[str]) -> str:
    path, _, query = url.partition("?")
    has_stripped = _param_finder(names)
    if not (names and has_stripped(f"&{query}")):
        return url
    query = "&".join(param for param in query.split("&") if not has_stripped(f"&{param}"))
    return f"{path}?{query}" if query else path


def _usual_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()


@lru_cache(maxsize=16)
def _param_finder(names: frozenset[str]) -> Callable[[str], object]:
    def pattern(name: str) -> str:
        spellings = (
            re.escape(char)
            if char in _UNRESERVED
            else f"(?:{re.escape(char)}|{quote_from_bytes(char.encode(), '')})"
            for char in name.removesuffix("*")
        )
        return "".join(spellings) + ("" if name.endswith("*") else "(?:[=&]|$)")

    return re.compile(f"&(?:{'|'.join(map(pattern, sorted(names)))})").search


def is_trap(url: str) -> bool:
    """Whether a bare URL is too long, or its path repeats a run of segments more than five times over."""
    if len(url) > MAX_URL_LENGTH:
        return True
    if url.count("/") <= MAX_REPEATS + 2:
        return False
    segments = url.partition("?")[0].split("/")[3:]
    letters = {segment: chr(number) for number, segment in enumerate(segments)}
    if len(segments) - len(letters) < MAX_REPEATS:
        return False
    path = "".join(letters[segment] for segment in segments)
    return any(_repeats(path, run) for run in range(1, len(path) // (MAX_REPEATS + 1) + 1))


def _repeats(path: str, run: int) -> bool:
    # Six runs, wherever they start, cover five that start at a multiple of the run's length.
    # Looking there first takes n log n steps over all lengths.
    span = run * MAX_REPEATS
    return any(
        path.startswith(path[start : start + run] * (MAX_REPEATS + 1), start)
        for anchor in range(0, len(path) - span + 1, run)
        if path.startswith(path[anchor : anchor + span - run], anchor + run)
        for start in range(max(0, anchor - run + 1), anchor + 1)
    )
