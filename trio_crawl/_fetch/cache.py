"""The HTTP cache's place in the fetch path: after robots.txt, and before the gate."""

from __future__ import annotations

import hashlib
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from .._attempt import is_redirect
from .._model import FetchError, Headers, Request, Response, payload
from .._policy import Http
from .._tasks import in_thread, log
from .._web import urls
from .._web.caching import Stored, directives, listed_names
from .cache_files import CacheFiles, Variant
from .context import FetchContext, Network, Receipt
from .gate import Gate

# One paced exchange, or None if robots.txt must be asked again first.
Exchange: TypeAlias = Callable[[Request, FetchContext], Awaitable[Response | None]]

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE"})
_CONDITIONS = frozenset({"if-none-match", "if-modified-since", "if-match", "if-unmodified-since", "range"})
# Any other header may be an API key, so it selects a variant whether or not Vary names it.
_IMPERSONAL = _CONDITIONS | {
    *("user-agent", "accept", "accept-encoding", "accept-language", "referer", "cache-control", "pragma")
}


class Cache:
    def __init__(self, files: CacheFiles, http: Http, network: Network, gate: Gate) -> None:
        self._files = files
        self._max_bytes = http.max_bytes
        self._network = network
        self._gate = gate
        self._may_be_logged_in = "cookie" in Headers(http.headers)
        self._has_warned = False

    async def fetch(self, request: Request, context: FetchContext, exchange: Exchange) -> Response | None:
        context.from_cache = False
        self._may_be_logged_in |= request.method not in _SAFE_METHODS or "cookie" in Headers(request.headers)
        if request.method not in _SAFE_METHODS:
            if (response := await exchange(request, context)) is not None and response.status < 400:
                await self._invalidate(request.url, response)
            return response
        choices = self._network.headers_for(request, context)
        wishes = directives(choices[0])
        if "no-store" in wishes or not _is_plain_get(request, choices[0]):
            return await exchange(request, context)
        # The ticket keeps its promise meanwhile, so a miss finds the gate as open as it was.
        known = await in_thread(
            self._files.read, request.url, lambda *variant: self._selecting(choices, *variant) is not None
        )
        if known is not None and known.stored.response.status in self._gate.retry.statuses:
            known = None  # or each retry would get the same answer
        now = self._gate.wall_clock()
        if known is not None and known.stored.satisfies(wishes, now):
            self._gate.counts["cache_hits"] += 1
            return self._hand_over(known.stored.served(now), context)
        if "only-if-cached" in wishes:
            return Response(504)
        asking = request if known is None else self._conditional(request, known, choices)
        answer = await self._ask(asking, context, exchange)
        if answer is not None and known is not None and answer[0].response.status == 304:
            confirmed = known.stored.confirmed_by(answer[0])
            # Cookies may have changed during the wait at the gate.
            if confirmed and self._selecting([answer[1].headers], known.name, known.varies_on) is not None:
                await self._keep(request.url, confirmed, answer[1], known)
                return self._hand_over(confirmed.response, context)
            answer = await self._ask(request, context, exchange)
        if answer is None:
            return None
        await self._keep(request.url, *answer, known)
        return answer[0].response

    async def _ask(
        self, request: Request, context: FetchContext, exchange: Exchange
    ) -> tuple[Stored, Receipt] | None:
        # Middleware may use one ticket for several exchanges at once, and each needs its own receipt.
        own = replace(context, receipt=(receipt := Receipt()))
        context.reserved = None
        try:
            response = await exchange(request, own)
        finally:
            self._gate.release(own)
        if response is None:
            return None
        return Stored(response, receipt.asked, self._gate.wall_clock()), receipt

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

    async def _keep(self, url: str, stored: Stored, receipt: Receipt, known: Variant | None) -> None:
        status, headers = stored.response.status, stored.response.headers
        if status >= 500 or status in (408, 429):  # it says nothing of the page
            return
        varies_on = listed_names(headers, "vary") | self._personal(receipt.headers)
        redirects, is_complete = is_redirect(status, headers), receipt.is_whole
        if redirects or "private" in directives(headers):
            varies_on.add("cookie")
        if redirects:  # without its cookie, it could lead round in a circle
            stored, is_complete = (
                replace(stored, response=Response(status, headers)),
                "set-cookie" not in headers,
            )
        name = None
        if is_complete and stored.is_worth_keeping():
            name = _variant_name(receipt.headers, varies_on)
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
            await in_thread(change, *arguments)
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                log.warning("the cache in %s cannot be written: %s", self._files.folder, error.strerror)

    def _hand_over(self, response: Response, context: FetchContext) -> Response:
        """Hold a kept body to the limit that the network would have held it to."""
        context.from_cache = True
        limit = context.max_bytes or self._max_bytes
        if len(response.body) <= limit:
            return response
        beginning = Response(response.status, response.headers, response.body[:limit])
        if context.truncate:
            return beginning
        if context.wants_body is not None and not context.wants_body(beginning):
            return Response(response.status, response.headers)
        error = FetchError("too_large", f"the body is larger than {limit:,} bytes")
        error.status = response.status
        raise error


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
