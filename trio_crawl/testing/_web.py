"""Servers and the network between, behind an httpx transport. No socket, thread or real sleep."""

from __future__ import annotations

import hashlib
import ipaddress
import itertools
import math
import socket
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

import httpx
import trio

from .._policy import check_seconds
from ._log import Exchange

_FAULTS = (None, "reset", "stall", "cut")


@dataclass(frozen=True)
class Reply:
    """A simulated server's answer, for a route of a `Web`.

        Reply("<title>Home</title>")
        Reply(status=429, headers={"Retry-After": "300"})

    Args:
        body: Text, sent as UTF-8, or bytes. It is empty by default, and left out for HEAD, 204 and 304.
        status: The HTTP status, 200 by default.
        headers: A mapping or a list of pairs, none by default. Content-Type, as HTML, and Content-Length
            are added if missing.
        latency: The seconds before the server answers, 0 by default.
        transfer: The seconds more before the body arrives, in one piece, 0 by default.
        fault: None by default. With `"reset"` the connection drops with no answer, with `"stall"` no
            answer ever comes, and with `"cut"` the connection drops half way through the body.

    Raises:
        TypeError: If the body or a header is neither text nor bytes.
        ValueError: If the status, a time or the fault is out of range.
    """

    body: str | bytes = ""
    _: KW_ONLY
    status: int = 200
    headers: Mapping[str, str] | Sequence[tuple[str, str]] | None = None
    latency: float = 0.0
    transfer: float = 0.0
    fault: Literal["reset", "stall", "cut"] | None = None

    def __post_init__(self) -> None:
        if self.fault not in _FAULTS:
            raise ValueError(f"fault must be one of {_FAULTS}, not {self.fault!r}")
        if not isinstance(self.body, str | bytes):
            raise TypeError(f"body must be a string or bytes, not {self.body!r}")
        if not (self.latency >= 0 and self.transfer >= 0):
            raise ValueError("latency and transfer must be 0 or more")
        if not isinstance(self.status, int) or not 100 <= self.status <= 999:
            raise ValueError(f"status must be an HTTP status, not {self.status!r}")
        for name, value in self.headers.items() if isinstance(self.headers, Mapping) else self.headers or ():
            if not (isinstance(name, str | bytes) and isinstance(value, str | bytes)):
                raise TypeError(f"the header {name!r} needs a string, not {value!r}")


Route: TypeAlias = Reply | Sequence[Reply] | Callable[[httpx.Request], Reply]
Latency: TypeAlias = tuple[float, float]

_NOT_FOUND = Reply(status=404)


class Web:
    """Simulated servers and the network to them, with no sockets. Crawl it with `simulate`.

        web = Web(
            {
                "https://a.example/": Reply('<a href="/busy">busy</a> <a href="/day/1">a day</a>'),
                "https://a.example/busy": [Reply(status=503), Reply("<title>At last</title>")],
                "https://a.example/day/*": lambda request: Reply(f"<title>{request.url.path}</title>"),
            }
        )

    Args:
        routes: By whole URL: a `Reply`, a list of them to give in turn, of which the last repeats, or a
            function from the `httpx.Request` to a `Reply`. A URL that ends in `*` stands for all that
            begin so. An exact URL wins, then the longest prefix; any other URL gets a 404.
        latency: The network's seconds there and back, `(0, 0)` by default, or a function of the request
            that gives the two.
        dns: A list of IP addresses by name, where an empty list means that there is no such name. Other
            names, by default all, each have a public address of their own, except `localhost`.
        rate_limits: By name, the seconds that a host wants between requests; a quicker one gets a 429 with
            Retry-After. There are none by default.

    Attributes:
        transport: An httpx transport onto this web, for `Http` or for any `httpx.AsyncClient` on Trio.

    Raises:
        ValueError: If a URL, a name, an address or a time is unusable.
        TypeError: If a route or `latency` is of none of these forms.
    """

    def __init__(
        self,
        routes: Mapping[str, Route],
        *,
        latency: Latency | Callable[[httpx.Request], Latency] = (0.0, 0.0),
        dns: Mapping[str, Sequence[str]] | None = None,
        rate_limits: Mapping[str, float] | None = None,
    ) -> None:
        self._routes = {_route_key(url): _checked(url, route) for url, route in routes.items()}
        self._prefixes = sorted(
            (url[:-1] for url in self._routes if url.endswith("*")), key=len, reverse=True
        )
        self._latency = latency if callable(latency) else _checked_latency(latency)
        self._dns = {_host_key(name): _checked_addresses(name, found) for name, found in (dns or {}).items()}
        self._rate_limits = {_host_key(name): seconds for name, seconds in (rate_limits or {}).items()}
        for name, seconds in self._rate_limits.items():
            check_seconds(f"the rate limit of {name}", seconds)
        self._last_served: dict[str, float] = {}
        self._turns: Counter[str] = Counter()
        self._exchanges: list[Exchange] = []
        self._awaited: dict[int, tuple[Exchange, Reply, float]] = {}  # by step; no task wakes to log these
        self._steps = itertools.count()
        self._bugs: list[Exception] = []
        self.transport: httpx.AsyncBaseTransport = SimulatedTransport(self, process=0)

    @property
    def log(self) -> list[Exchange]:
        """Every request, in order of arrival."""
        for exchange, reply, at in self._awaited.values() if trio.lowlevel.in_trio_run() else ():
            _answer_if_due(exchange, reply, at)
        return sorted(self._exchanges, key=lambda exchange: exchange.arrived)

    def _addresses(self, name: str) -> list[str]:
        try:
            return [str(ipaddress.ip_address(name))]
        except ValueError:
            name = name.removesuffix(".")
            is_local = name == "localhost" or name.endswith(".localhost")
        if name not in self._dns:
            return ["127.0.0.1" if is_local else _own_address(name)]
        if addresses := list(self._dns[name]):
            return addresses
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    def _latency_of(self, request: httpx.Request) -> Latency:
        if not callable(self._latency):
            return self._latency
        try:
            return _checked_latency(self._latency(request))
        except Exception as error:
            self._bugs.append(error)
            raise

    def _fixed_reply(self, request: httpx.Request, exchange: Exchange) -> Reply | None:
        """The answer, if it is the same whenever the request arrives. A subclass may have its own rules."""
        route = self._routes.get(exchange.url)
        if type(self) is not Web or exchange.host in self._rate_limits or not isinstance(route, Reply):
            return None
        return route if isinstance(request.stream, httpx.ByteStream) else None  # any other must be read

    def _reply(self, request: httpx.Request, exchange: Exchange) -> Reply:
        if (interval := self._rate_limits.get(exchange.host)) is not None:
            wait = self._last_served.get(exchange.host, -math.inf) + interval - exchange.arrived
            if wait > 1e-9:
                return Reply(status=429, headers={"Retry-After": str(math.ceil(wait))})
            self._last_served[exchange.host] = exchange.arrived
        route = self._routes.get(url := exchange.url) or self._routes.get(str(request.url))
        if route is None:
            route = next((self._routes[f"{p}*"] for p in self._prefixes if url.startswith(p)), _NOT_FOUND)
        if isinstance(route, Reply):
            return route
        if isinstance(route, Sequence):
            self._turns[url] += 1
            return route[min(self._turns[url], len(route)) - 1]
        try:
            if not isinstance(reply := route(request), Reply):
                raise TypeError(f"the route for {url} returned {reply!r}, not a Reply")
        except Exception as error:
            self._bugs.append(error)
            raise
        return reply


def _own_address(name: str) -> str:
    """A public one that depends on the name alone. Nothing is ever connected to."""
    return str(ipaddress.IPv6Address(b"\x2a\x00" + hashlib.blake2b(name.encode(), digest_size=14).digest()))


def _route_key(url: str) -> str:
    parsed = httpx.URL(url)
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise ValueError(f"the route {url!r} needs a whole http or https URL")
    if "*" in parsed.host:
        raise ValueError(f"the route {url!r} has a * in its host; it can only end a path, as in /*")
    return _origin(parsed) + parsed.raw_path.decode()


def _host_key(name: str) -> str:
    if "/" in name or name.count(":") == 1:
        raise ValueError(f"{name!r} is not a hostname; give one like example.com, with no port")
    return httpx.URL(scheme="http", host=name).netloc.decode().removesuffix(".")


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _checked(url: str, route: Route) -> Route:
    is_list = isinstance(route, list | tuple) and route and all(isinstance(each, Reply) for each in route)
    if not (is_list or isinstance(route, Reply) or callable(route)):
        raise TypeError(f"the route for {url} must be a Reply, a list of them or a function, not {route!r}")
    return route


def _checked_latency(latency: Latency) -> Latency:
    if not isinstance(latency, tuple | list) or len(latency) != 2:
        raise TypeError(f"latency must be a pair of seconds, there and back, not {latency!r}")
    for seconds in latency:
        check_seconds("latency", seconds)
    return latency


def _checked_addresses(name: str, addresses: Sequence[str]) -> list[str]:
    try:
        return [str(ipaddress.ip_address(address)) for address in addresses]
    except (TypeError, ValueError):
        raise ValueError(f"dns for {name} must be a list of IP addresses, not {addresses!r}") from None


class SimulatedTransport(httpx.AsyncBaseTransport):
    """One process's way onto the web."""

    def __init__(self, web: Web, process: int) -> None:
        self._web = web
        self.process = process

    async def resolve(self, name: str) -> list[str]:
        return self._web._addresses(name)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        await trio.lowlevel.checkpoint_if_cancelled()
        web = self._web
        there, back = web._latency_of(request)
        exchange = self._send(request, there)
        try:
            # Sleeps are the dearest part of an exchange, so it wakes only where something is decided.
            patience = request.extensions.get("timeout", {}).get("read")
            deadline = math.inf if patience is None else exchange.sent + patience
            if (reply := web._fixed_reply(request, exchange)) is None or exchange.arrived > deadline:
                await request.aread()
                if there:
                    await trio.sleep_until(exchange.arrived)
                reply = web._reply(request, exchange)
            ready = math.inf if reply.fault == "stall" else exchange.arrived + reply.latency
            web._awaited[exchange.sent_step] = exchange, reply, ready
            try:
                await _wait(ready + back, deadline)
            finally:  # the server may have answered a client that has given up
                _answer_if_due(*web._awaited.pop(exchange.sent_step))
            if reply.fault == "reset":
                raise httpx.ReadError("the connection was reset")
            exchange.heard = trio.current_time()
        except BaseException:
            _end(web, exchange)
            raise
        return httpx.Response(
            reply.status, headers=exchange.response_headers, stream=_Body(web, exchange, reply, patience)
        )

    def _send(self, request: httpx.Request, there: float) -> Exchange:
        url, now = request.url, trio.current_time()
        if url.scheme not in ("http", "https"):
            raise httpx.UnsupportedProtocol(f"{url} is not an http or https URL")
        name, origin = url.raw_host.decode(), _origin(url)
        try:
            addresses = request.extensions.get("addresses") or self._web._addresses(name)
        except OSError as error:
            raise httpx.ConnectError(str(error)) from error
        target = (request.extensions.get("target") or url.raw_path).decode()
        exchange = Exchange(request.method, origin + target, request.headers, None, now + there, sent=now)
        exchange.origin, exchange.host = origin, (f"[{name}]" if ":" in name else name.removesuffix("."))
        # Of several addresses, a hostile network would lead to the private one.
        exchange.address = min(addresses, key=is_public) if len(addresses) > 1 else addresses[0]
        exchange.proxy = str(request.extensions.get("proxy", ""))
        exchange.process, exchange.sent_step = self.process, next(self._web._steps)
        self._web._exchanges.append(exchange)
        return exchange


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_global


async def _wait(until: float, deadline: float) -> None:
    """Wait for the server, unless httpx's read timeout comes first."""
    if until > deadline:
        await trio.sleep_until(deadline)
        raise httpx.ReadTimeout("the server did not answer in time")
    if until > trio.current_time():
        await trio.sleep_until(until)
    else:
        await trio.lowlevel.checkpoint()


def _answer_if_due(exchange: Exchange, reply: Reply, at: float) -> None:
    if exchange.status is None and reply.fault != "reset" and at <= trio.current_time():
        _answer(exchange, reply, at)


def _answer(exchange: Exchange, reply: Reply, at: float) -> None:
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    defaults = {"Content-Type": "text/html; charset=utf-8" if isinstance(reply.body, str) else "text/html"}
    if reply.status not in (204, 304):
        defaults["Content-Length"] = str(len(body) or int(reply.fault == "cut"))
    headers = httpx.Headers(reply.headers or defaults, encoding="utf-8")
    for name, value in defaults.items() if reply.headers else ():
        headers.setdefault(name, value)
    has_body = exchange.method != "HEAD" and reply.status not in (204, 304)
    exchange.status, exchange.answered = reply.status, at
    exchange.response_headers, exchange.response_body = headers, body if has_body else b""
    exchange.complete = not has_body


def _end(web: Web, exchange: Exchange) -> None:
    if exchange.ended_step == math.inf:
        exchange.complete &= exchange.heard is not None
        exchange.ended, exchange.ended_step = trio.current_time(), next(web._steps)


class _Body(httpx.AsyncByteStream):
    """Ends its exchange in the log once, whether it is read to the end, cut or closed unread."""

    def __init__(self, web: Web, exchange: Exchange, reply: Reply, patience: float | None) -> None:
        self._web = web
        self._exchange = exchange
        self._reply = reply
        self._patience = math.inf if patience is None else patience

    async def __aiter__(self) -> AsyncIterator[bytes]:
        exchange, body = self._exchange, self._exchange.response_body
        if exchange.complete:
            return
        try:
            exchange.was_lost = True  # until it is known to be whole
            if self._reply.transfer:
                now = trio.current_time()
                await _wait(now + self._reply.transfer, now + self._patience)
            if self._reply.fault == "cut":
                # Of any other answer, the status may be all that matters.
                exchange.was_lost = self._reply.status < 300
                yield body[: len(body) // 2]
                raise httpx.RemoteProtocolError("the connection was closed before the end of the body")
            exchange.complete, exchange.was_lost = True, False
            yield body
        finally:
            _end(self._web, exchange)

    async def aclose(self) -> None:
        _end(self._web, self._exchange)
