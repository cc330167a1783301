"""The policies: frozen data that checks its values when built."""

from __future__ import annotations

import math
import os
import re
import ssl
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeGuard
from urllib.parse import unquote

from ._model import checked_headers
from ._version import __version__
from ._web.patterns import deferred
from ._web.urls import TRACKING_PARAMS, hostname

if TYPE_CHECKING:
    import httpx


PURPOSES = ("search", "ai-input", "ai-train")


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def check_seconds(name: str, value: object, *, positive: bool = False) -> None:
    if not (_is_number(value) and 0 <= value < math.inf) or (positive and value == 0):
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
    """How gently each host is treated. A host is a hostname, whatever the port or scheme.

    The defaults suit a site that is not yours. To go faster on one that is:

        mine = Politeness(delay=0, per_host=8)
        run("https://docs.example/", politeness=Politeness(hosts={"docs.example": mine}))

    Args:
        delay: The least seconds between two requests to a host, 1 by default. Redirects, retries and
            robots.txt count as requests. A longer Crawl-delay wins.
        jitter: Up to this many seconds are added to each gap, at random. The default is 0.
        per_host: The most requests open on a host at once, 1 by default.
        spacing: Where a gap begins. With `"answer"`, the default, it is at the last answer's headers, so
            the server sees the whole gap. With `"sent"` it is at the last send, so slow requests overlap.
        robots: Whether to read and obey robots.txt. The default is True.
        robots_unreachable: What to do if robots.txt still gives a 429, a 5xx or no answer after its
            retries. `"stay_out"`, the default, fails every page of that origin; `"allow"` fetches them.
        nofollow: Whether to skip links marked nofollow by `rel`, `<meta name=robots>` or `X-Robots-Tag`,
            also when a spider asks for them. The default is True.
        max_wait: The longest Retry-After or Crawl-delay to wait for, 600 seconds by default, or `math.inf`.
            A host that asks for more, or fails for that long, is parked: its work stays pending while
            other hosts go on.
        hosts: A `Politeness` of their own for some hostnames, none by default. Each replaces this one
            whole, so a field that it leaves out has its default. It may have no `hosts` itself.
        outside: Likewise for all hosts that have no part in the crawl's scope, unless `hosts` names them.
            With None, the default, they are treated like the rest.
        adaptive: Whether to ease off a host that keeps failing or has become slow, and to keep its work
            through an outage. The default is True. Without it, a page fails once its retries are spent.
        per_server: All the names at one address together get at most this many times the rate and the open
            requests of one host. The default is 10, and None is no limit.
        bandwidth: The most bytes a second to take from one host, on average. The default, None, is no limit.
        purpose: What the pages are for: `"search"`, `"ai-input"` or `"ai-train"`. Whatever a site refuses
            for that use is skipped. With None, the default, such refusals are not read.

    Raises:
        ValueError: If a value is of the wrong type or out of range.
    """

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
    adaptive: bool = True
    per_server: int | None = 10
    bandwidth: float | None = None
    purpose: Literal["search", "ai-input", "ai-train"] | None = None

    def __post_init__(self) -> None:
        check_seconds("delay", self.delay)
        check_seconds("jitter", self.jitter)
        check_count("per_host", self.per_host, 1)
        check_choice("spacing", self.spacing, ("answer", "sent"))
        check_choice("robots", self.robots, (True, False))
        check_choice("robots_unreachable", self.robots_unreachable, ("stay_out", "allow"))
        check_choice("nofollow", self.nofollow, (True, False))
        check_choice("adaptive", self.adaptive, (True, False))
        check_choice("purpose", self.purpose, (*PURPOSES, None))
        if self.per_server is not None:
            check_count("per_server", self.per_server, 1)
        if self.bandwidth is not None and not (_is_number(self.bandwidth) and 0 < self.bandwidth < math.inf):
            raise ValueError(f"bandwidth must be a number of bytes a second, above 0, not {self.bandwidth!r}")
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
    """Which failures are tried again, how often, and after how long.

    Timeouts, failed connections, broken answers and `statuses` are retried, but only for GET, HEAD,
    OPTIONS, PUT and DELETE, which are safe to repeat. Retry k waits between half and all of
    `min(max_backoff, backoff * 2**(k-1))` seconds. The host's delay and any Retry-After hold as well.

    Args:
        retries: The attempts after the first, 3 by default. A page's redirects share them.
        backoff: The longest wait before the first retry, 1 second by default.
        max_backoff: Where the doubling stops, 60 seconds by default.
        statuses: The HTTP statuses to retry. The default is 408, 429, 500, 502, 503 and 504.

    Raises:
        ValueError: If a value is of the wrong type or out of range.
    """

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
    """Which URLs a crawl follows.

    It starts with each seed's host and port, and those that a seed redirects to. http and https on their
    default ports count as one. `domains` widens that, and the other fields narrow it:

        Scope(domains=["docs.example"], include=["/guide/"], exclude=["/drafts/"], max_depth=3)

    Args:
        domains: More domains, with their subdomains, on any port. There are none by default.
        include: Regular expressions, one of which must be found in a URL. With none, the default, all
            URLs pass. Seeds and their redirects are exempt.
        exclude: Regular expressions, none of which may be found in a URL. There are none by default.
            It wins over `include`, and has the same exemption.
        max_depth: The most links from a seed, by the shortest path: 0 is the seeds alone. Redirects add
            no depth. The default, None, is no limit.
        strip_params: Query parameters that do not make a URL new, by name or by a prefix such as `utm_*`.
            It replaces the default, `TRACKING_PARAMS`; to add one, give `{*TRACKING_PARAMS, "ref"}`.
            Session ids make no URL new either, unless this is empty.
        no_parent: On the seeds' sites, follow only URLs at or below a seed's folder: its path up to the last
            slash, after its redirects. The default is False.

    Raises:
        ValueError: If a domain is no hostname, a pattern does not compile, or another value is unusable.
    """

    domains: Collection[str] = ()
    include: Collection[str | re.Pattern[str]] = ()
    exclude: Collection[str | re.Pattern[str]] = ()
    max_depth: int | None = None
    strip_params: Collection[str] = field(default=TRACKING_PARAMS, repr=False)
    no_parent: bool = False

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
    """When a crawl stops, though it has work left. Each field defaults to None, which is no limit.

        report = run("https://docs.example/", budget=Budget(pages=100, seconds=600))

    The report's `stop_reason` names the limit that ended the crawl. With a `state`, pages and items count
    all runs together, so a larger budget continues the crawl; `errors` and `seconds` count this run alone.

    Args:
        pages: Stop at exactly this many pages. Skipped URLs, retries and redirect hops spend none.
            Nor do sitemaps, but this and `pages_per_host` allow only two of them for a page, and ten more.
        pages_per_host: Skip the rest of a host after this many of its pages. Other hosts go on.
        items: Stop at exactly this many items.
        errors: Start no request once this many pages have ended in an error. A 404 or a 500 is no error.
            Nor is a HEAD for which `Spider.failed` yields a GET of the same URL.
        seconds: Start no request after this long. Open requests, and callbacks, middleware and renders that
            are running, get `Http.timeout` more. Then they are cancelled, and their pages stay pending.

    Raises:
        ValueError: If a value is of the wrong type or below 0.
    """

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
_PROXY = deferred(r"(?:([a-zA-Z0-9]+)://)?(?:(.*)@)?(\[[^]]+]|[^:/@]+)(?::([0-9]{1,5}))?/?")


@dataclass(frozen=True, repr=False)
class Proxy:
    """A proxy's address. Neither its text nor its repr shows the login."""

    scheme: str
    host: str
    port: int
    login: tuple[str, str] | None

    def __repr__(self) -> str:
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
    """How requests are sent, and how much of an answer is accepted.

        http = Http(user_agent="shelf-bot/1.0 (+https://shelf.example/bot)", cache="http-cache")
        run("https://docs.example/", http=http)

    Args:
        user_agent: The User-Agent, whose product is the name looked for in robots.txt. Several take
            turns, and robots.txt must allow them all. The default is `trio-crawl/VERSION`.
        headers: More headers, none by default. `Authorization`, `Proxy-Authorization`, `Cookie` and `Host`
            go only to the seeds' origins, or with `open_client` to the origin asked for. Any other goes
            to every host. A `User-Agent` here replaces `user_agent`.
        proxies: One or several of `scheme://user:password@host:port`, which take turns. The scheme is
            http, https, socks5 or socks5h. None, the default, means those of the environment, and `()`
            none. A crawl or client refuses them together with a `transport` or a `fetcher`.
        timeout: The seconds for one exchange, from DNS to the last byte, 30 by default. Once a download
            has begun, it bounds only a silence.
        max_bytes: The largest body, once decompressed, 16 MiB by default. A larger one fails its page.
        max_file_bytes: The same for a download, 4 GiB by default.
        max_redirects: The most hops for one page, 10 by default.
        cookies: Whether to keep cookies, in memory and for one run. The default is True.
        verify: Whose TLS certificates to trust. True, the default, means the authorities in
            `SSL_CERT_FILE` or `SSL_CERT_DIR`, or else certifi's. It may also be the path of a PEM file or a
            hashed folder, an `ssl.SSLContext`, or False for anyone's.
        allow_private: Whether any request may go to a private, loopback or link-local address. The default
            is False. A crawl's seeds do not need it; `Crawl.add` and `open_client` do.
        cache: A folder in which to keep responses between runs, under RFC 9111. There is none by default.
        contact: Where a site's operator can reach you: a URL or an email address, by default none. It is
            added to the User-Agent as `(+...)`, and an address is also sent as `From`.
        secret_headers: Headers to treat as `Authorization` is, such as an API key. They go only where it
            does, and are never stored or shown. There are none by default.
        referer: Whether a link, and a request that a callback yields, tells of its page in a `Referer`, as in
            a browser: its URL within its origin, only the origin elsewhere, and nothing from https to http.
            The default is True. A `Referer` among your own headers is sent either way.
        transport: An httpx async transport in place of the built-in one, such as a test's `Web.transport`.

    Raises:
        ValueError: If a value is of the wrong type or out of range, or a header could not be sent.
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
    contact: str | None = None
    secret_headers: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    referer: bool = True
    max_file_bytes: int = 4 * 2**30

    def __post_init__(self) -> None:
        headers = checked_headers(self.headers)
        # An agent given as a header is the agent, so that robots.txt is read for the name that is sent.
        for name in [name for name in headers if name.lower() == "user-agent"]:
            object.__setattr__(self, "user_agent", headers.pop(name))
        object.__setattr__(self, "headers", headers)
        object.__setattr__(self, "secret_headers", checked_headers(self.secret_headers, "secret_headers"))
        if "user-agent" in map(str.lower, self.secret_headers):
            raise ValueError("secret_headers: the User-Agent is for every site to see; give it as user_agent")
        agents = _several(self.user_agent)
        if not agents or not all(isinstance(a, str) and a.strip() and a.isprintable() for a in agents):
            raise ValueError(f"user_agent must name the crawler in printable text, not {self.user_agent!r}")
        if not isinstance(self.user_agent, str):
            object.__setattr__(self, "user_agent", agents)
        if self.contact is not None:
            object.__setattr__(self, "contact", _checked_contact(self.contact))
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
        check_count("max_file_bytes", self.max_file_bytes, 1)
        check_count("max_redirects", self.max_redirects)
        check_choice("cookies", self.cookies, (True, False))
        check_choice("referer", self.referer, (True, False))
        check_choice("allow_private", self.allow_private, (True, False))
        is_path = isinstance(self.verify, str | os.PathLike) and os.path.exists(self.verify)
        if not (is_path or isinstance(self.verify, bool | ssl.SSLContext)):
            raise ValueError(f"verify must be a flag, an SSLContext or an existing path, not {self.verify!r}")
        if self.transport is not None and not hasattr(self.transport, "handle_async_request"):
            raise ValueError(f"transport must be an httpx async transport, not {self.transport!r}")


def user_agents(http: Http) -> tuple[str, ...]:
    """As they are sent."""
    comment = "" if http.contact is None else f" (+{http.contact})"
    return tuple(agent.strip() + comment for agent in _several(http.user_agent))


def from_address(http: Http) -> str | None:
    return None if http.contact is None or "://" in http.contact else http.contact


def _checked_contact(text: object) -> str:
    """Brackets would end the User-Agent's comment, and a login in a URL would be sent to every site."""
    contact = re.sub(r"(?i)^\+?(mailto:)?", "", text.strip()) if isinstance(text, str) else ""
    is_contact = re.fullmatch(r"(?i)https?://[^/@]+(/.*)?|[^@/:]+@[^@/:.]+(\.[^@/:.]+)+", contact)
    if not is_contact or not contact.isprintable() or re.search(r"[ ()<>\\]", contact):
        raise ValueError("contact must be an email address or an http or https URL, with no space or bracket")
    return contact
