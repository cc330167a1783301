"""Keeps `document.cookie` and the crawl's jar in step. Only the jar's cookies are ever sent."""

from __future__ import annotations

from contextlib import suppress
from email.utils import formatdate
from typing import TYPE_CHECKING, Any, NamedTuple

import trio

from .._web.cookies import CookieJar
from .bridge import Bridge, BrowserError

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext


class _Place(NamedTuple):
    """Which cookie is meant, apart from its value. The fields go to Playwright, so they have its names."""

    name: str
    domain: str  # with a leading dot if subdomains get it too
    path: str
    secure: bool


class CookieMirror:
    """Owns what the jar and one page last agreed on, which tells a script's change from a server's."""

    def __init__(self, jar: CookieJar | None, url: str, bridge: Bridge, context: BrowserContext) -> None:
        self._jar = jar
        self._url = url
        self._bridge = bridge
        self._context = context
        self._agreed: dict[_Place, str] = {}  # what the browser held when we last looked
        self._lock = trio.Lock()

    async def sync(self) -> None:
        if self._jar is not None:
            async with self._lock:
                await self._take(self._jar)
                await self._give(self._jar)

    async def _take(self, jar: CookieJar) -> None:
        """Store what scripts have set or deleted."""
        held = await self._held()
        fields = [_field(place, "", 0) for place in self._agreed if place not in held]
        fields += [_field(place, *now) for place, now in held.items() if self._agreed.get(place) != now[0]]
        jar.store(self._url, fields, by_script=True)
        self._agreed = {place: value for place, (value, _) in held.items()}

    async def _give(self, jar: CookieJar) -> None:
        """Show scripts what servers and other pages have set or deleted."""
        wanted = {}
        for cookie in jar.for_scripts(self._url):
            domain = cookie.domain if cookie.host_only else f".{cookie.domain}"
            place = _Place(cookie.name.decode(errors="replace"), domain, cookie.path, cookie.secure)
            wanted[place] = cookie.value.decode(errors="replace")
        changed = [place for place in self._agreed | wanted if wanted.get(place) != self._agreed.get(place)]
        for place in changed:
            fields: Any = place._asdict() | {"value": wanted.get(place, "")}
            fields["expires"] = -1 if place in wanted else 1
            with suppress(BrowserError):  # one that it will not have stays in the jar
                await self._bridge.call(self._context.add_cookies, [fields])
        held = await self._held() if changed else {}
        for place in changed:
            self._agreed.pop(place, None)
            if place in held:
                self._agreed[place] = held[place][0]

    async def _held(self) -> dict[_Place, tuple[str, float]]:
        return {
            _Place(each["name"], each["domain"], each["path"], each["secure"]): (
                each["value"],
                each["expires"],
            )
            for each in await self._bridge.call(self._context.cookies)
        }


def _field(place: _Place, value: str, expires: float) -> bytes:
    """As Set-Cookie would put it. `expires` is negative for a session's cookie."""
    parts = [f"{place.name}={value}", f"Path={place.path}"]
    parts += [f"Domain={place.domain}"] * place.domain.startswith(".") + ["Secure"] * place.secure
    if expires >= 0:
        parts.append(f"Expires={formatdate(expires, usegmt=True)}")
    return "; ".join(parts).encode(errors="replace")
