"""What the gate sends through: our own HTTP, or a user's `Fetcher` in its place."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Protocol, TypeAlias

import trio

from .._model import Fetcher, FetchError, Headers, Request, Response
from .._policy import Proxy
from .._web import urls
from .._web.domains import registrable_domain
from .context import FetchContext
from .exchange import Exchange

if TYPE_CHECKING:
    from .._web.cookies import CookieJar

Resolver: TypeAlias = Callable[[str], Awaitable[list[str]]]


class Network(Protocol):
    """Makes one exchange, with no retry and no redirect, and tells the `Exchange` of each moment."""

    jar: CookieJar | None

    def headers_for(self, request: Request, context: FetchContext) -> list[Headers]:
        """What would be sent now, by each of the agents."""

    async def server_of(self, url: str) -> str | None:
        """P16: what its host is paced with. It is None if that could not be found out."""

    def proxies_to_ask(self, url: str) -> list[Proxy]:
        """D5: if a URL's refusal may have been a proxy's own, that proxy and then the others."""

    def keep_to_proxies(self, origin: str, proxies: list[Proxy] | None) -> None:
        """Send an origin's requests through these alone, or with None through all again."""

    async def exchange(self, exchange: Exchange, context: FetchContext) -> Response: ...

    async def run(self) -> None:
        """Its upkeep, which the session cancels as it ends."""

    async def aclose(self) -> None: ...


def server_by_name(host: str) -> str:
    """P16: where an address cannot be known, the names of one owner are taken to share a server."""
    is_address = host.startswith("[") or host.replace(".", "").isdigit()
    return host if is_address else registrable_domain(host) or host


class FetcherNetwork:
    """A user's `Fetcher`, held to the timeout and the limit on a body."""

    jar: CookieJar | None = None

    def __init__(self, fetcher: Fetcher, timeout: float) -> None:
        self._fetcher = fetcher
        self._timeout = timeout

    def headers_for(self, request: Request, context: FetchContext) -> list[Headers]:
        return [Headers(request.headers)]

    async def server_of(self, url: str) -> str | None:
        return server_by_name(urls.split(url)[1])

    def proxies_to_ask(self, url: str) -> list[Proxy]:
        return []

    def keep_to_proxies(self, origin: str, proxies: list[Proxy] | None) -> None:
        pass

    async def exchange(self, exchange: Exchange, context: FetchContext) -> Response:
        exchange.prepare(exchange.request.headers)
        exchange.send()
        with trio.move_on_after(self._timeout):
            response = await self._fetcher(exchange.request)
            if not isinstance(response, Response):
                raise TypeError(f"a fetcher must return a Response, not {response!r}")
            if exchange.recording is not None:
                exchange.recording.is_decoded = True
            exchange.answer(response.status, response.headers)
            exchange.receive(response.body)
            exchange.is_whole = True
            if not context.body.is_diverted(response.status, response.headers):
                context.body.check(exchange.size)
            return response
        raise FetchError("timeout", f"no complete answer within {self._timeout:g} s")

    async def run(self) -> None:
        pass

    async def aclose(self) -> None:
        pass
