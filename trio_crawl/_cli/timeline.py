"""`crawl --timeline`: each exchange is a line at the end of a page that draws them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Self, TextIO

import trio

from .._fetch.exchange import Exchange, ExchangeObserver
from .._fetch.host import Host
from .._model import CrawlError
from .._printable import printable
from .._tasks import log
from .._web import urls
from .._web.headers import REDIRECTS

_LONGEST_TEXT = 400
_MOST_EXPECTED = 10_000
_FLUSH_INTERVAL = 1.0
_HEADERS_SHOWN = ("Content-Type", "Retry-After", "RateLimit", "X-RateLimit-Remaining", "X-RateLimit-Reset")
# By how a parameter's name ends, also in a URL that is the value of another.
_SECRET = re.compile(
    r"((?:key|token|secret|pass|passwd|password|pwd|auth|authorization|credentials?|jwt|otp|[?&]code|ticket"
    r"|sig|signature|session|sess(?:ion)?[_-]?id|sid)(?:%5D|\])?(?:=|%3D))[^&;#]+",
    re.IGNORECASE,
)


class Timeline(ExchangeObserver):
    """It holds no exchange, and the page can be opened at any moment, also after a crash.

    The file is not touched before the first exchange, so a crawl that is refused leaves an older one whole.
    """

    def __init__(self, path: str) -> None:
        self._path = Path(path)
        self._file: TextIO | None = None
        self._error: OSError | None = None
        self._began = trio.current_time()
        self._expected: dict[str, None] = {}  # the targets of redirects, oldest first

    def observing(self, host_named: Callable[[str], Host]) -> Self:
        self._host_named = host_named
        return self

    def ended(self, exchange: Exchange) -> None:
        now = trio.current_time()
        # The row stands in a script element, which only a "<" could end.
        self._write(
            json.dumps(self._row(exchange, now), separators=(",", ":")).replace("<", "\\u003c") + "\n"
        )

    async def keep_flushed(self) -> None:
        while True:
            await trio.sleep(_FLUSH_INTERVAL)
            self._write("", flush=True)

    def finish(self) -> None:
        """Raises if any of the page was lost."""
        self._write("</script>\n", flush=True)
        if self._error is not None:
            raise CrawlError(f"cannot write the timeline to {self._path}: {self._error.strerror}")

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):  # `finish` has told of it
                self._file.close()

    def _write(self, text: str, *, flush: bool = False) -> None:
        """The crawl is worth more than its picture, so a failure only ends the picture."""
        if self._error is not None:
            return
        try:
            if self._file is None:
                self._file = self._path.open("w", encoding="utf-8")
                self._file.write(_head())
            self._file.write(text)
            if flush:
                self._file.flush()
        except OSError as error:
            self._error = error
            log.warning("the timeline ends here, as %s cannot be written: %s", self._path, error.strerror)

    def _row(self, exchange: Exchange, now: float) -> list[object]:
        """In the order in which `timeline.js` names the fields."""
        host, request, error = self._host_named(exchange.host), exchange.request, exchange.error
        # A spider's `setup` is there to log in, and its fields may have any names.
        url = request.url.partition("?")[0] if exchange.role == "client" else request.url
        kind = self._kind(exchange)
        rests_until = max(host.rests_until, host.parked_until)
        return [
            _shown(host.name),
            round(exchange.began - self._began, 4),
            round(now - exchange.began, 4),
            kind,
            exchange.status or 0,
            _shown(error.kind) if error is not None else "",  # its message may quote anything
            f"{request.method} {_public(url)}",
            exchange.size,
            round(host.delay, 3),
            round(min(max(0, host.paused_until - now), 1e9), 3),
            round(min(max(0, rests_until - now), 1e9), 3),
            *self._headers(exchange),
        ]

    def _kind(self, exchange: Exchange) -> str:
        if exchange.role in ("robots", "probe"):
            return exchange.role
        if exchange.request.url in self._expected:
            del self._expected[exchange.request.url]
            return "hop"
        return "retry" if exchange.tries > 1 else "page"

    def _headers(self, exchange: Exchange) -> list[str]:
        if exchange.status is None:
            return []
        headers = exchange.headers
        lines = [_shown(f"{name}: {headers[name]}") for name in _HEADERS_SHOWN if headers.raw(name)]
        locations = headers.raw("location") if exchange.status in REDIRECTS else []
        if locations and (target := urls.location(locations[0], exchange.request.url)):
            self._expected[urls.bare(target)] = None
            if len(self._expected) > _MOST_EXPECTED:
                del self._expected[next(iter(self._expected))]
            lines.append(f"Location: {_public(target.partition('?')[0])}")
        return lines


def _public(url: str) -> str:
    """With no login, no fragment, and no value of a parameter that is named like a secret."""
    url = urls.bare(urls.resolve_quickly(url) or "https://invalid/")[: 2 * _LONGEST_TEXT]
    return _shown(_SECRET.sub(r"\1REDACTED", url) if "=" in url else url)


def _shown(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…")


def _head() -> str:
    package = files("trio_crawl")
    style = package.joinpath("testing", "timeline.css").read_text("utf-8")
    script = package.joinpath("_cli", "timeline.js").read_text("utf-8")
    page = package.joinpath("_cli", "timeline.html").read_text("utf-8")
    return Template(page).substitute(style=style, script=script)
