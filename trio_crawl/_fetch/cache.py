"""The HTTP cache's place in the fetch path: after robots.txt, and before the gate (D2, D3)."""

from __future__ import annotations

import hashlib
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import field, replace
from typing import TypeAlias

import trio

from .._attempt import is_redirect
from .._model import Headers, Request, Response, payload
from .._part import part
from .._policy import Retry
from .._tasks import in_thread, log
from .._web import urls
from .._web.caching import Stored, directives, listed_names
from .cache_files import CacheFiles, Variant
from .context import Answer, FetchContext
from .exchange import Exchange, ExchangeObserver
from .network import Network
from .open_files import CACHE_FILES
from .stats import Stats

# One paced exchange, or None if robots.txt must be asked again first.
Send: TypeAlias = Callable[[Request, FetchContext], Awaitable[Response | None]]

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE"})
_CONDITIONS = frozenset({"if-none-match", "if-modified-since", "if-match", "if-unmodified-since", "range"})
# Any other header may be an API key, so it selects a variant whether or not Vary names it.
_IMPERSONAL = _CONDITIONS | {
    *("user-agent", "accept", "accept-encoding", "accept-language", "referer", "cache-control", "pragma")
}


class _Sent(ExchangeObserver):
    """What the cache must know of one exchange, beyond its response."""

    def __init__(self, wall_clock: Callable[[], float]) -> None:
        self._wall_clock = wall_clock

    def prepared(self, exchange: Exchange) -> None:
        self.headers, self.at = Headers(exchange.request_headers), self._wall_clock()

    def ended(self, exchange: Exchange) -> None:
        self.is_whole = exchange.is_whole


@part
class Cache:
    """Decides what is served from the cache's folder, and what is kept there. It is that folder's only user.

    A response is served only to a request that would have sent the same personal headers.
    """

    _files: CacheFiles
    _network: Network
    _stats: Stats
    _retry: Retry
    _wall_clock: Callable[[], float]
    _may_be_logged_in: bool
    _secret: frozenset[bytes]  # the names of `Http.secret_headers`, which a server may echo
    _has_warned: bool = False
    _open_files: trio.Semaphore = field(default_factory=lambda: trio.Semaphore(CACHE_FILES))

    async def fetch(self, request: Request, context: FetchContext, send: Send) -> Answer | None:
        """D2: a fresh hit is no exchange. It returns None where `send` does."""
        self._may_be_logged_in |= request.method not in _SAFE_METHODS or "cookie" in Headers(request.headers)
        choices = self._network.headers_for(request, context)
        wishes = directives(choices[0])
        if "no-store" in wishes or not _is_plain_get(request, choices[0]):
            if (response := await send(request, context)) is None:
                return None
            if request.method not in _SAFE_METHODS and response.status < 400:
                await self._invalidate(request.url, response)
            return Answer(response)
        # The reservation stands meanwhile, so a miss finds the gate as open as it was.
        async with self._open_files:
            known = await in_thread(
                self._files.read, request.url, lambda *variant: self._selecting(choices, *variant) is not None
            )
        if known is not None and known.stored.response.status in self._retry.statuses:
            known = None  # or each retry would get the same answer
        if known is not None and _is_diverted(known.stored, context):
            known = None
        if known is not None and context.attempt.afresh:  # it may be the very page that asked for a login
            await self._change(self._files.remove, request.url, known.name)
            known = None
        now = self._wall_clock()
        if known is not None and known.stored.satisfies(wishes, now):
            self._stats.cache_hits += 1
            return Answer(context.body.fit(known.stored.served(now)), from_cache=True)
        if "only-if-cached" in wishes:
            return Answer(Response(504))
        asking = request if known is None else self._conditional(request, known, choices)
        got = await self._ask(asking, context, send)
        if got is not None and known is not None and got[0].response.status == 304:
            confirmed = known.stored.confirmed_by(got[0])
            # Cookies may have changed during the wait at the gate.
            if confirmed and self._selecting([got[1].headers], known.name, known.varies_on) is not None:
                await self._keep(request.url, confirmed, got[1], known)
                return Answer(context.body.fit(confirmed.response), from_cache=True)
            got = await self._ask(request, context, send)
        if got is None:
            return None
        if not _is_diverted(got[0], context):
            await self._keep(request.url, *got, known)
        return Answer(got[0].response)

    async def _ask(self, request: Request, context: FetchContext, send: Send) -> tuple[Stored, _Sent] | None:
        sent = _Sent(self._wall_clock)
        response = await send(request, context._replace(observers=(*context.observers, sent)))
        return None if response is None else (Stored(response, sent.at, self._wall_clock()), sent)

    def _conditional(self, request: Request, known: Variant, choices: list[Headers]) -> Request:
        headers = {**request.headers, **known.stored.conditions()}
        chosen = self._selecting(choices, known.name, known.varies_on) or Headers()
        if "user-agent" in known.varies_on and "user-agent" in chosen:
            headers["User-Agent"] = chosen["user-agent"]
        return replace(request, headers=headers)

    def _selecting(self, choices: list[Headers], name: str, varies_on: list[str]) -> Headers | None:
        for sent in choices:
            if _variant_name(sent, {*varies_on, *self._personal(sent)}) == name:
                return sent
        return None

    def _personal(self, sent: Headers) -> set[str]:
        """Until a run may have logged in, its cookies are those that a site gives any visitor."""
        return set(sent) - _IMPERSONAL - (set() if self._may_be_logged_in else {"cookie"})

    async def _keep(self, url: str, stored: Stored, sent: _Sent, known: Variant | None) -> None:
        status, headers = stored.response.status, stored.response.headers
        if status >= 500 or status in (408, 429):  # it says nothing of the page
            return
        varies_on = listed_names(headers, "vary") | self._personal(sent.headers)
        redirects, is_complete = is_redirect(status, headers), sent.is_whole
        if redirects or "private" in directives(headers):
            varies_on.add("cookie")
        if redirects:  # without its cookie, it could lead round in a circle
            stored, is_complete = (
                replace(stored, response=Response(status, headers)),
                "set-cookie" not in headers,
            )
        name = None
        if is_complete and stored.is_worth_keeping():
            name = _variant_name(sent.headers, varies_on)
            fields = [field for field in stored.response.headers.pairs() if field[0] not in self._secret]
            stored = replace(stored, response=Response(status, fields, stored.response.body))
            await self._change(
                self._files.write, url, Variant(name, sorted(varies_on), stored.without_secrets())
            )
        if known is not None and known.name != name:
            await self._change(self._files.remove, url, known.name)

    async def _invalidate(self, url: str, response: Response) -> None:
        named = response.headers.raw("location")[:1] + response.headers.raw("content-location")[:1]
        for changed in filter(None, [url, *(urls.location(value, url) for value in named)]):
            if urls.split(changed := urls.bare(changed))[0] == urls.split(url)[0]:
                await self._change(self._files.remove, changed)

    async def _change(self, change: Callable[..., None], *arguments: object) -> None:
        try:
            async with self._open_files:
                await in_thread(change, *arguments)
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                log.warning("the cache in %s cannot be written: %s", self._files.folder, error.strerror)


def _is_diverted(stored: Stored, context: FetchContext) -> bool:
    """What a sink takes is neither kept nor served."""
    return context.body.is_diverted(stored.response.status, stored.response.headers)


def _is_plain_get(request: Request, sent: Mapping[str, str]) -> bool:
    is_robots_txt = urls.split(request.url)[2] == "/robots.txt"
    return (
        request.method == "GET"
        and payload(request)[0] is None
        and _CONDITIONS.isdisjoint(sent)
        and not is_robots_txt
    )


def _variant_name(sent: Headers, varies_on: Iterable[str]) -> str:
    """Only this digest of the request's headers reaches the disk."""
    selecting = [(name, sent.raw(name)) for name in sorted(set(varies_on) - _CONDITIONS) if name in sent]
    return hashlib.sha256(repr(selecting).encode()).hexdigest()[:32]
