"""The servers of a changing web: their validators, their sitemaps and their failures."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import formatdate, parsedate_to_datetime

import httpx
import trio

from trio_crawl.testing import Exchange, Reply, Web
from trio_crawl.testing._simulate import fake_wall_clock

from ..recipes import Recipe
from .nights import DAY, Doc, Night, origin_of, sitemap_of

LONGEST_TRIP = 0.4
_FAILURES = {
    "500": Reply("<title>Sorry</title>", status=500),
    "503": Reply("<title>Back soon</title>", status=503),
    "429": Reply(status=429, headers={"Retry-After": "20"}),
    "parks": Reply(status=429, headers={"Retry-After": "1000"}),
    "reset": Reply(fault="reset"),
    "stall": Reply(fault="stall"),
    "cut": Reply("<title>Half</title><p>of a page", headers={"ETag": '"half"'}, fault="cut"),
}


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


# What a sitemap says of a page that was last edited at a moment.
LASTMODS: dict[str, Callable[[float], str]] = {
    "honest": _iso,
    "dates": lambda edited: _iso(edited)[:10],
    "missing": lambda edited: "",
    "now": lambda edited: _iso(fake_wall_clock()),
    "today": lambda edited: _iso(fake_wall_clock())[:10],
    "future": lambda edited: "2099-01-01",
}


class ChangingWeb(Web):
    """It serves the night that was last begun."""

    def __init__(self, recipe: Recipe, origins: list[str], has_wares: bool) -> None:
        random = recipe.random("latency")
        latency = random.choice([0, LONGEST_TRIP])
        super().__init__({}, latency=lambda _: (random.uniform(0, latency), random.uniform(0, latency)))
        self.validators = {
            origin: recipe.random("validators", origin).choice(["etag", "date", "etag date", ""])
            for origin in origins
        }
        self.lastmods = {
            origin: recipe.random("lastmod", origin).choice(["honest", "honest", *LASTMODS])
            for origin in origins
        }
        self._has_wares = has_wares
        self._night, self._began = Night({}), 0.0
        self._flaky: dict[str, str] = {}
        self._edited: dict[str, float] = {}

    def begin(self, night: Night) -> None:
        """The edits were made a second ago, and the first pages long before."""
        moment = int(fake_wall_clock() - (1 if self._edited else 30 * DAY))
        self._edited |= {url: moment for url, doc in night.docs.items() if doc != self._night.docs.get(url)}
        self._night, self._began, self._flaky = night, trio.current_time(), dict(night.flaky)

    def _reply(self, request: httpx.Request, exchange: Exchange) -> Reply:
        url, night = exchange.url, self._night
        if failure := self._outage_at(exchange) or night.broken.get(url) or self._flaky.pop(url, None):
            return _FAILURES[failure]
        if request.url.path == "/robots.txt":
            return self._robots(exchange.origin)
        if (doc := night.at(url)).status != 200:
            return Reply(status=doc.status, headers={"Location": doc.links[0]} if doc.links else None)
        is_sitemap, kinds = url == sitemap_of(exchange.origin), self.validators[exchange.origin]
        body = self._sitemap(doc, exchange.origin) if is_sitemap else self._page(doc)
        headers = {"Content-Type": "text/xml"} if is_sitemap else {}
        if "etag" in kinds:
            headers["ETag"] = f'W/"{zlib.crc32(body.encode())}"'
        if "date" in kinds and not is_sitemap:
            headers["Last-Modified"] = formatdate(self._edited[url], usegmt=True)
        if _is_unmodified(request, headers):
            return Reply(status=304, headers=headers)
        noise = (
            "" if is_sitemap else f"<!-- {exchange.arrived} --><script>nonce = {exchange.sent_step}</script>"
        )
        return Reply(body + noise, headers=headers)

    def _outage_at(self, exchange: Exchange) -> str | None:
        if (outage := self._night.outage) is None or outage.origin != exchange.origin:
            return None
        return outage.failure if 0 <= exchange.arrived - self._began - outage.start < outage.seconds else None

    def _robots(self, origin: str) -> Reply:
        own = sorted(url.removeprefix(origin) for url in self._night.disallowed if origin_of(url) == origin)
        lines = ["User-agent: *", *(f"Disallow: {path}$" for path in own), f"Sitemap: {sitemap_of(origin)}"]
        return Reply("\n".join(lines), headers={"Content-Type": "text/plain"})

    def _sitemap(self, doc: Doc, origin: str) -> str:
        said = {url: LASTMODS[self.lastmods[origin]](self._edited[url]) for url in doc.links}
        entries = (
            f"<url><loc>{url}</loc>{at and f'<lastmod>{at}</lastmod>'}</url>" for url, at in said.items()
        )
        return f"<urlset>{''.join(entries)}</urlset>"

    def _page(self, doc: Doc) -> str:
        links = "".join(f'<a href="{url}"></a>' for url in doc.links)
        wares = "".join(f"<li>{sku} {price}</li>" for sku, price in doc.wares if self._has_wares)
        return f"<title>{doc.title}</title><nav>{links}</nav><main><p>{doc.text}</p><ul>{wares}</ul></main>"


def _is_unmodified(request: httpx.Request, headers: dict[str, str]) -> bool:
    """RFC 9110, 13.2.2: a tag, if one is sent, decides alone."""
    if "if-none-match" in request.headers:
        return request.headers["if-none-match"] == headers.get("ETag")
    since, modified = request.headers.get("if-modified-since"), headers.get("Last-Modified")
    return bool(since and modified) and parsedate_to_datetime(modified) <= parsedate_to_datetime(since)
