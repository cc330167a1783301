"""A cookie jar by RFC 6265, with the rules that browsers have added for Secure, prefixes and size."""

from __future__ import annotations

import re
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from math import inf

from . import urls
from .domains import registrable_domain
from .patterns import deferred

MAX_COOKIE_BYTES = 4096  # of the name and value; a larger cookie is ignored
MAX_ATTRIBUTE_BYTES = 1024  # a larger attribute is ignored
MAX_DOMAIN_COOKIES = 180  # past this, the one set longest ago goes
MAX_JAR_BYTES = 32 * 2**20  # past this, the domain used longest ago goes
MAX_LIFETIME = 400 * 24 * 60 * 60

_OVERHEAD = 512  # about what a cookie's objects take beside its text
_CONTROL = deferred(rb"[\x00-\x08\x0a-\x1f\x7f]")
_MAX_AGE = deferred(rb"-?\d+")
_SPACE = b" \t"
_MONTHS = (b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec")
_DATE_PARTS = {
    "time": deferred(rb"\d\d?:\d\d?:\d\d?(?!\d)"),
    "day": deferred(rb"\d\d?(?!\d)"),
    "month": deferred(b"|".join(_MONTHS)),
    "year": deferred(rb"\d{2,4}(?!\d)"),
}


@dataclass(slots=True, eq=False, repr=False)
class _Cookie:
    """One stored cookie. Only `created` changes, when the jar takes it."""

    name: bytes
    value: bytes
    domain: str
    path: str
    host_only: bool
    secure: bool
    http_only: bool
    expires: float
    created: int = 0

    @property
    def key(self) -> tuple[bytes, str, bool]:
        return self.name, self.path, self.host_only

    @property
    def size(self) -> int:
        return len(self.name) + len(self.value) + len(self.domain) + len(self.path) + _OVERHEAD

    def covers(self, path: str) -> bool:
        return path.startswith(self.path) and (
            self.path.endswith("/") or path[len(self.path) : len(self.path) + 1] in ("", "/")
        )


class CookieJar:
    """Owns a run's cookies, within the limits above, and gives each only where RFC 6265 sends it (P10).

    They are kept by domain, so a look-up costs the same however many domains there are. URLs are bare.
    """

    def __init__(self, wall_clock: Callable[[], float]) -> None:
        self._wall_clock = wall_clock
        self._domains: OrderedDict[str, dict[tuple[bytes, str, bool], _Cookie]] = OrderedDict()
        self._size = 0
        self._order = count()

    def store(self, url: str, set_cookie_values: list[bytes], *, by_script: bool = False) -> None:
        """Take a response's Set-Cookie fields, ignoring any that a browser would."""
        is_secure, host, path = _place(url)
        now = self._wall_clock()
        for field in set_cookie_values:
            cookie = _parse(field, host, path, now)
            if cookie and by_script and self._is_kept_from_scripts(cookie, now):
                continue
            if cookie and (is_secure or not (cookie.secure or self._shadows_secure(cookie, host, now))):
                self._put(cookie, now)

    def header(self, url: str) -> bytes | None:
        """The value of the Cookie field for a request."""
        if not self._domains:
            return None
        is_secure, host, path = _place(url)
        cookies = [
            cookie
            for cookie in self._visible(host, self._wall_clock())
            if cookie.covers(path) and (is_secure or not cookie.secure)
        ]
        cookies.sort(key=lambda cookie: (-len(cookie.path), cookie.created))
        return b"; ".join(cookie.name + b"=" + cookie.value for cookie in cookies) or None

    def for_scripts(self, url: str) -> list[_Cookie]:
        """The cookies, of any path, that a script on this page could read or replace."""
        is_secure, host, _ = _place(url)
        visible = self._visible(host, self._wall_clock())
        return [cookie for cookie in visible if not cookie.http_only and (is_secure or not cookie.secure)]

    def _is_kept_from_scripts(self, cookie: _Cookie, now: float) -> bool:
        old = self._domains.get(cookie.domain, {}).get(cookie.key)
        return old is not None and old.http_only and old.expires > now

    def _visible(self, host: str, now: float) -> Iterator[_Cookie]:
        for domain in _domains_of(host):
            if cookies := self._domains.get(domain):
                self._domains.move_to_end(domain)
                for cookie in cookies.values():
                    if cookie.expires > now and (domain == host or not cookie.host_only):
                        yield cookie

    def _shadows_secure(self, cookie: _Cookie, host: str, now: float) -> bool:
        return any(
            other.secure and other.name == cookie.name and other.covers(cookie.path)
            for other in self._visible(host, now)
        )

    def _put(self, cookie: _Cookie, now: float) -> None:
        cookies = self._domains.pop(cookie.domain, {})
        old = cookies.pop(cookie.key, None)
        self._size -= old.size if old else 0
        cookie.created = old.created if old and old.expires > now else next(self._order)
        if cookie.expires > now:
            cookies[cookie.key] = cookie
            self._size += cookie.size
        if len(cookies) > MAX_DOMAIN_COOKIES:
            expired = (key for key, other in cookies.items() if other.expires <= now)
            self._size -= cookies.pop(next(expired, None) or next(iter(cookies))).size
        if cookies:
            self._domains[cookie.domain] = cookies
        while self._size > MAX_JAR_BYTES:
            self._size -= sum(other.size for other in self._domains.popitem(last=False)[1].values())


def _place(url: str) -> tuple[bool, str, str]:
    origin, host, target = urls.split(url)
    return origin.startswith("https:"), host, target.partition("?")[0]


def _domains_of(host: str) -> Iterator[str]:
    """The host, and each domain that it lies in."""
    yield host
    if not (host.startswith("[") or host.rpartition(".")[2].isdigit()):  # an address lies in none
        while host := host.partition(".")[2]:
            yield host


def _parse(field: bytes, host: str, request_path: str, now: float) -> _Cookie | None:
    pair, *attributes = field.split(b";")
    name, equals, value = pair.partition(b"=")
    name, value = name.strip(_SPACE), value.strip(_SPACE)
    if not name or not equals or len(name) + len(value) > MAX_COOKIE_BYTES or _CONTROL.search(field):
        return None
    domain = path = b""
    secure = http_only = False
    expires = max_age = None
    for attribute in attributes:
        key, _, text = attribute.partition(b"=")
        key, text = key.strip(_SPACE).lower(), text.strip(_SPACE)
        if len(text) > MAX_ATTRIBUTE_BYTES:
            continue
        if key == b"expires" and (date := _date(text)) is not None:
            expires = min(date, now + MAX_LIFETIME)
        elif key == b"max-age" and _MAX_AGE.fullmatch(text):
            max_age = min(float(text), MAX_LIFETIME)
        elif key == b"domain" and text:
            domain = text
        elif key == b"path":
            path = text
        elif key == b"secure":
            secure = True
        elif key == b"httponly":
            http_only = True
    if name.lower().startswith((b"__secure-", b"__host-")) and not secure:
        return None
    if name.lower().startswith(b"__host-") and (domain or path != b"/"):
        return None
    if not (scope := _scope(domain.removeprefix(b"."), host)):
        return None
    return _Cookie(
        name,
        value,
        domain=scope[0],
        path=path.decode("latin-1") if path.startswith(b"/") else request_path.rpartition("/")[0] or "/",
        host_only=scope[1],
        secure=secure,
        http_only=http_only,
        expires=now + max_age if max_age is not None else inf if expires is None else expires,
    )


def _date(text: bytes) -> float | None:
    """A cookie's date, whose parts may come in any order and are always in GMT (RFC 6265 5.1.1)."""
    parts: dict[str, bytes] = {}
    for token in re.findall(rb"[0-9a-z:]+", text.lower()):
        for name, pattern in _DATE_PARTS.items():
            if name not in parts and (part := pattern.match(token)):
                parts[name] = part[0]
                break
    if len(parts) < len(_DATE_PARTS):
        return None
    year, month, day = int(parts["year"]), _MONTHS.index(parts["month"]) + 1, int(parts["day"])
    if year < 100:
        year += 1900 if year >= 70 else 2000
    hour, minute, second = map(int, parts["time"].split(b":"))
    try:
        return (
            datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp() if year > 1600 else None
        )
    except ValueError:
        return None


def _scope(attribute: bytes, host: str) -> tuple[str, bool] | None:
    """A cookie's domain and whether it is for that host only, or None if the host may not set it."""
    if not attribute:
        return host, True
    domain = urls.hostname(attribute.decode(errors="replace"))
    if domain is None or domain not in _domains_of(host):
        return None
    # The domain must lie within the host's own site, not merely be unlisted: `amazonaws.com` is no
    # public suffix, but `s3.amazonaws.com` is.
    site = registrable_domain(host)
    if site and site in _domains_of(domain):
        return domain, False
    return (host, True) if domain == host else None
