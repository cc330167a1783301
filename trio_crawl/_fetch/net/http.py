"""One exchange over a transport: ours, a proxy's or a user's."""

from __future__ import annotations

import math
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from itertools import cycle
from typing import NamedTuple

import trio

from ..._attempt import has_left_its_origin, is_redirect
from ..._model import (
    CREDENTIAL_HEADERS,
    FetchError,
    Headers,
    Request,
    Response,
    is_repeatable,
    payload,
    received,
)
from ..._policy import Http, Proxy, from_address, user_agents
from ..._web import urls
from ..._web.challenges import challenge
from ..._web.codings import ACCEPT_ENCODING, BodyReader
from ..._web.cookies import CookieJar
from ..._web.headers import declared_length
from ..body import BodyPolicy
from ..context import FetchContext
from ..exchange import Exchange
from ..network import Resolver, server_by_name
from ..open_files import FileShares
from ..trust import Trust, is_private
from .dns import DnsCache
from .errors import TransportError, explain
from .messages import Outgoing, Reply, Transport, is_forwarded, parse_origin
from .pool import Pool
from .proxies import Proxies, ProxyRoute
from .recorded import RecordedBody
from .tls import Tls
from .transport import DirectTransport

# Reading an unwanted body this small is cheaper than opening another connection.
SMALL_BODY = 64 * 1024
_REDIRECT_BODY_WAIT = 1.0
_REFUSALS = frozenset({401, 402, 403, 429, 451, 503})
_MOST_REFUSED = 10_000

_DEFAULT_HEADERS = {
    "accept": (b"Accept", b"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
    "accept-encoding": (b"Accept-Encoding", ACCEPT_ENCODING),
}


class _Way(NamedTuple):
    agent: bytes
    proxy: Proxy | None


class HttpNetwork:
    """Owns the connections, cookies and agents' turns. P11: it connects only where `Trust` allows."""

    def __init__(
        self,
        http: Http,
        trust: Trust,
        resolver: Resolver | None,
        wall_clock: Callable[[], float],
        files: FileShares,
        had_answers: Callable[[], bool],
    ) -> None:
        self._http = http
        self._trust = trust
        self._had_answers = had_answers  # in an earlier run, or in another process
        self._dns = DnsCache(resolver, files.look_ups) if resolver or http.transport is None else None
        self._pool, tls = Pool(files.idle_connections), Tls(http.verify)
        self._direct = DirectTransport(tls, self._pool)
        self._given: Transport | None = None
        if http.transport is not None:
            from .httpx_transport import HttpxTransport

            self._given = HttpxTransport(http.transport)
        self._proxies = Proxies(http, tls, self._pool, self._given)
        self.jar = CookieJar(wall_clock) if http.cookies else None
        self._agents = [agent.encode() for agent in user_agents(http)]
        self._agent_turns = cycle(self._agents)
        # A refused request is asked again only as it was, never by another agent or proxy.
        self._refused: dict[str, _Way] = {}
        self._kept_to: dict[str, list[Proxy]] = {}
        self._secret = frozenset(map(str.lower, http.secret_headers))
        fields = [*http.headers.items(), *http.secret_headers.items()]
        given = {name.lower(): (name.encode(), value.encode()) for name, value in fields}
        if (address := from_address(http)) is not None:
            given.setdefault("from", (b"From", address.encode()))
        self._trusted_headers = _DEFAULT_HEADERS | given
        self._public_headers = {
            name: field
            for name, field in self._trusted_headers.items()
            if name not in {*CREDENTIAL_HEADERS, *self._secret, "host"}
        }

    async def run(self) -> None:
        await self._pool.run()

    async def aclose(self) -> None:
        await self._direct.aclose()  # and so the pool, which the proxies share

    def headers_for(self, request: Request, context: FetchContext) -> list[Headers]:
        origin = urls.split(request.url)[0]
        return [Headers(self._headers(request, origin, context, agent).values()) for agent in self._agents]

    async def server_of(self, url: str) -> str | None:
        origin, host, _ = urls.split(url)
        if self._dns is None or self._proxies.route(url) is not None:
            return server_by_name(host)
        addresses = await self._dns.look_ahead(parse_origin(origin).host, self._http.timeout)
        # The same one whatever their order, which name servers rotate.
        return min(
            addresses, key=lambda address: (is_private(address), ":" in address, address), default=None
        )

    def proxies_to_ask(self, url: str) -> list[Proxy]:
        first = self._refused[url].proxy if url in self._refused else None
        # An answer inside a tunnel is the site's.
        if first is None or not is_forwarded(url, first):
            return []
        return [first, *(proxy for proxy in self._proxies.for_scheme("http") if proxy != first)]

    def keep_to_proxies(self, origin: str, proxies: list[Proxy] | None) -> None:
        self._kept_to.pop(origin, None)
        if proxies is not None:
            self._kept_to[origin] = proxies

    async def exchange(self, exchange: Exchange, context: FetchContext) -> Response:
        url = exchange.request.url
        refused = self._refused.get(url)
        proxy = context.proxy or (refused.proxy if refused else None)
        kept_to = (
            self._kept_to.get(urls.split(url)[0], ()) if self._kept_to and context.role != "robots" else ()
        )
        route = self._proxies.route(url, kept_to if proxy is None else [proxy])
        agent = next(self._agent_turns) if refused is None else refused.agent
        try:
            return await self._exchange(exchange, context, route, agent)
        except FetchError as failure:
            if route is None or failure.status is not None:
                raise
            blamed = route.blame(failure, is_repeatable(exchange.request), self._had_answers())
            raise blamed from failure.__cause__
        finally:
            if exchange.status in _REFUSALS:
                self._refused[url] = _Way(agent, route.proxy if route else None)
                if len(self._refused) > _MOST_REFUSED:
                    del self._refused[next(iter(self._refused))]

    async def _exchange(
        self, exchange: Exchange, context: FetchContext, route: ProxyRoute | None, agent: bytes
    ) -> Response:
        request = exchange.request
        try:
            with trio.move_on_after(self._http.timeout) as scope:
                reply = await self._send(exchange, context, route, agent, scope)
                status, headers, body = reply.status, received(reply.fields), b""
                recording = exchange.recording
                recorded = None if recording is None else RecordedBody(reply, exchange, recording)
                try:
                    exchange.answer(status, headers)
                    has_body = request.method != "HEAD" and status not in (204, 304)
                    exchange.is_whole = not has_body
                    if has_body and is_redirect(status, headers):  # read only to keep the connection
                        with trio.move_on_after(min(_REDIRECT_BODY_WAIT, self._http.timeout / 2)):
                            body, exchange.is_whole = await _read(reply, exchange, context.body)
                    elif has_body and context.body.is_diverted(status, headers):
                        body = await _divert(reply, exchange, context.body, scope, self._http.timeout)
                        exchange.is_whole = True
                    elif has_body:
                        body, exchange.is_whole = await _read(reply, exchange, context.body)
                    if recorded is not None:
                        deadline, scope.deadline = scope.deadline, math.inf
                        await recorded.read_rest(deadline)
                    return Response(status, headers, body)
                finally:
                    self._keep_cookies(exchange, body)
                    await reply.stream.aclose()
            what = "no answer" if exchange.status is None else "the body was not complete"
            if exchange.status is not None and context.body.is_diverted(exchange.status, exchange.headers):
                what = "no more of the body came"
            raise FetchError("timeout", f"{what} within {self._http.timeout:g} s")
        except FetchError as error:
            error.status = exchange.status
            error.__context__ = None  # the frames of a failed decoding hold its memory
            raise error.with_traceback(None) from error.__cause__
        except (TransportError, OSError) as cause:
            failure = explain(cause, urls.split(request.url)[0])
            failure.status = exchange.status
            is_relayed = self._given is not None and route is None and isinstance(cause, TransportError)
            raise failure from (cause.__cause__ if is_relayed else cause)  # a user's transport's own error

    def _keep_cookies(self, exchange: Exchange, body: bytes) -> None:
        """P17: but for a challenge's, which could let the next request past it."""
        cookies = exchange.headers.raw("set-cookie")
        if cookies and self.jar is not None and not challenge(exchange.status or 0, exchange.headers, body):
            self.jar.store(exchange.request.url, cookies)

    async def _send(
        self,
        exchange: Exchange,
        context: FetchContext,
        route: ProxyRoute | None,
        agent: bytes,
        scope: trio.CancelScope,
    ) -> Reply:
        request, reconnect = exchange.request, context.attempt.reconnect
        origin, host, target = urls.split(request.url)
        addresses = None
        if self._dns is not None and route is None:
            found = await self._dns.addresses(parse_origin(origin).host, scope)
            addresses = self._trust.public_addresses(host, found, context.privileges)
        body, content_type = payload(request)
        headers = self._headers(request, origin, context, agent)
        if content_type is not None:
            headers.setdefault("content-type", (b"Content-Type", content_type.encode()))
        if body is not None or request.method in ("POST", "PUT", "PATCH"):
            headers["content-length"] = (b"Content-Length", b"%d" % len(body or b""))
        exchange.prepare(fields := list(headers.values()))
        outgoing = Outgoing(request.method, origin, target, fields, body or b"", addresses)
        if self._given is None:
            outgoing.turn, outgoing.on_send = exchange.turn, exchange.send
            # A request that cannot be repeated must not meet a connection that is closing.
            outgoing.reconnect = reconnect or not is_repeatable(request)
        else:
            exchange.send()
        if route is not None:
            return await route.send(outgoing, reconnect)
        return await (self._given or self._direct).send(outgoing)

    def _headers(
        self, request: Request, origin: str, context: FetchContext, agent: bytes
    ) -> dict[str, tuple[bytes, bytes]]:
        """P10: every request names its agent, and only a seed's origin gets the credentials."""
        headers = {
            "host": (b"Host", origin.partition("://")[2].encode()),
            "user-agent": (b"User-Agent", agent),
        }
        if (referer := context.referer(request.url)) is not None:
            headers["referer"] = (b"Referer", referer.encode())
        if self._trust.may_send_credentials(origin, context.privileges):
            if login := self._trust.login(origin):
                headers["authorization"] = (b"Authorization", login.encode())
            headers |= self._trusted_headers
        else:
            headers |= self._public_headers
        for name, value in request.headers.items():
            if not (name.lower() in self._secret and has_left_its_origin(context.attempt)):
                headers[name.lower()] = (name.encode(), value.encode())
        if self.jar is not None and (cookies := self.jar.header(request.url)):
            given = headers.get("cookie")
            headers["cookie"] = (b"Cookie", _merge_cookies(given[1], cookies) if given else cookies)
        return headers


async def _read(reply: Reply, exchange: Exchange, policy: BodyPolicy) -> tuple[bytes, bool]:
    """The body, and whether that is all of it."""
    status, headers = reply.status, exchange.headers
    length, small = declared_length(headers), min(policy.limit, SMALL_BODY)
    redirects = is_redirect(status, headers)
    wanted = not redirects and policy.is_wanted(Response(status, headers))
    if not wanted and (length is None or length > small):
        return b"", False
    codings = _codings(reply, headers)
    if not codings and (body := reply.stream.at_hand()) is not None and len(body) <= small:
        exchange.receive(body)
        return body, True
    reader = BodyReader(codings, policy.limit)
    try:
        async with aclosing(reply.stream.__aiter__()) as chunks:
            async for chunk in chunks:
                exchange.receive(chunk)
                reader.feed(chunk)
                if exchange.size > SMALL_BODY >= exchange.size - len(chunk):
                    # A body of no declared type has shown by now what it is.
                    if policy.wants and not policy.wants(Response(status, headers, reader.received())):
                        return b"", False
                    policy.check(length or 0)
        return reader.finish(), True
    except (FetchError, TransportError) as error:
        if policy.truncate and isinstance(error, FetchError) and error.kind == "too_large":
            return reader.received(), False
        if redirects or (policy.truncate and not wanted):  # the status was all that mattered
            return b"", False
        raise
    finally:
        reader.close()


async def _divert(
    reply: Reply, exchange: Exchange, policy: BodyPolicy, scope: trio.CancelScope, silence: float
) -> bytes:
    """Give the body to the sink. From here on, `scope` times only each wait for the server."""

    async def timed() -> AsyncGenerator[bytes, None]:
        scope.deadline = trio.current_time() + silence
        async with aclosing(reply.stream.__aiter__()) as chunks:
            async for chunk in chunks:
                exchange.receive(chunk)
                scope.deadline = math.inf
                yield chunk
                scope.deadline = trio.current_time() + silence
        scope.deadline = math.inf

    assert policy.sink is not None
    scope.deadline = math.inf
    async with aclosing(timed()) as chunks:
        return await policy.sink(exchange, _codings(reply, exchange.headers), chunks)


def _codings(reply: Reply, headers: Headers) -> list[bytes]:
    return [] if reply.is_decoded else headers.raw("content-encoding")


def _merge_cookies(given: bytes, stored: bytes) -> bytes:
    """A cookie that the server has set since replaces the given one of that name."""
    renewed = {pair.partition(b"=")[0] for pair in stored.split(b"; ")}
    kept = [pair for pair in map(bytes.strip, given.split(b";")) if pair.partition(b"=")[0] not in renewed]
    return b"; ".join([*filter(None, kept), stored])
