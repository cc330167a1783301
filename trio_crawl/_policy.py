"""The policies: frozen data that checks its values when built."""

from __future__ import annotations

import math
import os
import re
import ssl
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import unquote

from ._model import checked_headers
from ._version import __version__
from ._web.urls import TRACKING_PARAMS, hostname

if TYPE_CHECKING:
    import httpx


def check_seconds(name: str, value: object, *, positive: bool = False) -> None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_number and 0 <= value < math.inf) or (positive and value == 0):  # type: ignore[operator]
        least = "more than 0" if positive else "0 or more"
        raise ValueError(f"{name} must be a finite number of seconds, {least}, not {value!r}")


def check_count(name: str, value: object, least: int = 0) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def _several(values: object) -> tuple[Any, ...]:
    """A lone string is one value, not a run of characters."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return tuple(values)
    return (values,)


def _checked_hostname(name: str, text: object) -> str:
    if not isinstance(text, str) or (found := hostname(text)) is None or "*" in found:
        raise ValueError(f"{name}: {text!r} is not a hostname; give one like example.com, with no port")
    return found


@dataclass(frozen=True, kw_only=True)
class Politeness:
    """How gently each host is treated."""

    delay: float = 1.0
    jitter: float = 0.0
    per_host: int = 1
    spacing: Literal["answer", "sent"] = "answer"
    robots: bool = True
    robots_unreachable: Literal["stay_out", "allow"] = "stay_out"
    nofollow: bool = True
    max_wait: float = 600
    hosts: Mapping[str, Politeness] = field(default_factory=dict, hash=False)
    outside: Politeness | None = None  # for hosts with no part in a crawl's scope

    def __post_init__(self) -> None:
        check_seconds("delay", self.delay)
        check_seconds("jitter", self.jitter)
        check_count("per_host", self.per_host, 1)
        check_choice("spacing", self.spacing, ("answer", "sent"))
        check_choice("robots", self.robots, (True, False))
        check_choice("robots_unreachable", self.robots_unreachable, ("stay_out", "allow"))
        check_choice("nofollow", self.nofollow, (True, False))
        if self.max_wait != math.inf:
            check_seconds("max_wait", self.max_wait)
        if not isinstance(self.outside, Politeness | None):
            raise ValueError(f"outside must be a Politeness, not {self.outside!r}")
        if not isinstance(self.hosts, Mapping):
            raise ValueError(f"hosts must map hostnames to Politeness, not {self.hosts!r}")
        for name, override in self.hosts.items():
            if not isinstance(override, Politeness) or override.hosts:
                raise ValueError(f"hosts: {name!r} needs a Politeness with no hosts of its own")
        hosts = {_checked_hostname("hosts", name): override for name, override in self.hosts.items()}
        object.__setattr__(self, "hosts", hosts)


@dataclass(frozen=True, kw_only=True)
class Retry:
    """Retry k waits between half and all of `min(max_backoff, backoff * 2**(k-1))` seconds."""

    retries: int = 3
    backoff: float = 1.0
    max_backoff: float = 60
    statuses: Collection[int] = frozenset({408, 429, 500, 502, 503, 504})

    def __post_init__(self) -> None:
        check_count("retries", self.retries)
        check_seconds("backoff", self.backoff)
        check_seconds("max_backoff", self.max_backoff)
        object.__setattr__(self, "statuses", frozenset(_several(self.statuses)))
        for status in self.statuses:
            if not isinstance(status, int) or not 100 <= status <= 999:
                raise ValueError(f"statuses: {status!r} is not an HTTP status")


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which URLs are followed, beyond those on each seed's own host and port."""

    domains: Collection[str] = ()
    include: Collection[str | re.Pattern[str]] = ()
    exclude: Collection[str | re.Pattern[str]] = ()
    max_depth: int | None = None
    strip_params: Collection[str] = field(default=TRACKING_PARAMS, repr=False)

    def __post_init__(self) -> None:
        domains = tuple(_checked_hostname("domains", name) for name in _several(self.domains))
        object.__setattr__(self, "domains", tuple(name.lstrip(".") for name in domains))
        for name in ("include", "exclude"):
            object.__setattr__(self, name, _several(getattr(self, name)))
            for pattern in getattr(self, name):
                try:
                    re.compile(pattern).search("")
                except (re.error, TypeError, OverflowError, RecursionError) as error:
                    raise ValueError(f"{name}: {pattern!r} is not a regular expression: {error}") from None
        if self.max_depth is not None:
            check_count("max_depth", self.max_depth)
        object.__setattr__(self, "strip_params", frozenset(_several(self.strip_params)))
        if not all(isinstance(name, str) for name in self.strip_params):
            raise ValueError("strip_params must be names of query parameters")


@dataclass(frozen=True, kw_only=True)
class Budget:
    """When to stop. `pages` and `items` are exact; `errors` and `seconds` stop new exchanges."""

    pages: int | None = None
    pages_per_host: int | None = None
    items: int | None = None
    errors: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name in ("pages", "pages_per_host", "items", "errors"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if self.seconds is not None:
            check_seconds("seconds", self.seconds)


_PROXY_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_PROXY = re.compile(r"(?:([a-zA-Z0-9]+)://)?(?:(.*)@)?(\[[^]]+]|[^:/@]+)(?::([0-9]{1,5}))?/?")


@dataclass(frozen=True)
class Proxy:
    scheme: str
    host: str
    port: int
    login: tuple[str, str] | None = field(repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{'***@' if self.login else ''}{host}:{self.port}"


def checked_proxy(name: str, text: object) -> Proxy:
    """The text stays out of every message: when it is malformed, any part of it may be the password."""
    match = _PROXY.fullmatch(text.strip()) if isinstance(text, str) and text.strip().isprintable() else None
    if match is None or (host := hostname(match[3])) is None or not 0 < int(match[4] or 1) < 65536:
        raise ValueError(f"{name}: a proxy is written as http://host:port or http://user:password@host:port")
    if (scheme := (match[1] or "http").lower()) not in _PROXY_PORTS:
        raise ValueError(f"{name}: a proxy's scheme must be one of {', '.join(_PROXY_PORTS)}, not {scheme}")
    user, _, password = map(unquote, (match[2] or "").partition(":"))
    if scheme.startswith("socks") and max(len(user.encode()), len(password.encode())) > 255:
        raise ValueError(f"{name}: a SOCKS5 user name or password has at most 255 bytes")
    login = (user, password) if match[2] else None
    return Proxy(scheme, host.strip("[]"), int(match[4] or _PROXY_PORTS[scheme]), login)


@dataclass(frozen=True, kw_only=True)
class Http:
    """How exchanges are made. `verify` is a flag, a file or folder of authorities, or an `SSLContext`.

    `proxies` take turns; `None` means those of the environment, and `()` none. `cache` is a folder.
    """

    user_agent: str | Sequence[str] = f"trio-crawl/{__version__}"
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    proxies: str | Sequence[str] | None = field(default=None, repr=False)
    timeout: float = 30
    max_bytes: int = 16 * 2**20
    max_redirects: int = 10
    cookies: bool = True
    verify: bool | str | os.PathLike[str] | ssl.SSLContext = True
    allow_private: bool = False
    cache: str | os.PathLike[str] | None = None
    transport: httpx.AsyncBaseTransport | None = None

    def __post_init__(self) -> None:
        headers = checked_headers(self.headers)
        # An agent given as a header is the agent, so that robots.txt is read for the name that is sent.
        for name in [name for name in headers if name.lower() == "user-agent"]:
            object.__setattr__(self, "user_agent", headers.pop(name))
        object.__setattr__(self, "headers", headers)
        agents = _several(self.user_agent)
        if not agents or not all(isinstance(a, str) and a.strip() and a.isprintable() for a in agents):
            raise ValueError(f"user_agent must name the crawler in printable text, not {self.user_agent!r}")
        if not isinstance(self.user_agent, str):
            object.__setattr__(self, "user_agent", agents)
        if isinstance(self.proxies, Mapping):
            raise ValueError("proxies must be a URL or a list of URLs, not a mapping")
        if self.proxies is not None:
            object.__setattr__(self, "proxies", _several(self.proxies))
            for proxy in self.proxies:
                checked_proxy("proxies", proxy)
        is_folder = isinstance(self.cache, str | os.PathLike) and self.cache and "\0" not in str(self.cache)
        if self.cache is not None and not is_folder:
            raise ValueError(f"cache must be the path of a folder, not {self.cache!r}")
        check_seconds("timeout", self.timeout, positive=True)
        check_count("max_bytes", self.max_bytes, 1)
        check_count("max_redirects", self.max_redirects)
        check_choice("cookies", self.cookies, (True, False))
        check_choice("allow_private", self.allow_private, (True, False))
        is_path = isinstance(self.verify, str | os.PathLike) and os.path.exists(self.verify)
        if not (is_path or isinstance(self.verify, bool | ssl.SSLContext)):
            raise ValueError(f"verify must be a flag, an SSLContext or an existing path, not {self.verify!r}")
        if self.transport is not None and not hasattr(self.transport, "handle_async_request"):
            raise ValueError(f"transport must be an httpx async transport, not {self.transport!r}")


def user_agents(http: Http) -> tuple[str, ...]:
    return tuple(agent.strip() for agent in _several(http.user_agent))
