"""The graph of links that the servers handed out, and a breadth-first search of it."""

from __future__ import annotations

import gzip
import re
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from html import unescape
from html.parser import HTMLParser
from urllib.parse import unquote, urljoin, urlsplit

from .._log import Exchange
from .robots import agent_name
from .trouble import is_challenge

_TRACKING = re.compile(r"(utm_\w*|gclid|fbclid)(=|$)")
_SESSION = re.compile(r"(jsessionid|phpsessid)=|(sid|session_?id)=[0-9a-f]{32}$", re.I)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/;]*|/\(S\(\w{24}\)\)", re.I)
_NEEDLESS_ESCAPE = re.compile(r"%(2[DE]|3[0-9]|[46][1-9A-F]|[57][0-9A]|5F|7E)", re.I)
_REFRESH = re.compile(r"""\s*[\d.]+[\s;,]+(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""", re.I)
_WITH_A_VALUE = re.compile(r"(max-[\w-]+|unavailable_after)\s*:[^,]*")


@lru_cache(maxsize=65536)
def canonical(url: str) -> str:
    """One spelling for each URL. It knows the common variations only."""
    parts = urlsplit(url)
    site = parts.netloc.rpartition("@")[2].lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    path = _NEEDLESS_ESCAPE.sub(lambda escape: unquote(escape[0]), parts.path)
    path = _SESSION_IN_PATH.sub("", path)
    if {".", ".."} & set(path.split("/")):  # they were escaped, or the link was absolute
        path = urlsplit(urljoin("http://host/", f".{path}")).path
    pairs = parts.query.split("&")
    query = "&".join(pair for pair in pairs if not (_TRACKING.match(pair) or _SESSION.match(pair)))
    return f"{parts.scheme}://{site}{path or '/'}{'?' if query else ''}{query}"


class _Reader(HTMLParser):
    """Gathers one page's links with the standard library, to share no fault with the crawler's parser."""

    def __init__(self) -> None:
        super().__init__()
        self.base = ""
        self.links: list[tuple[str, bool]] = []
        self.moves: list[str] = []  # the refreshes that every browser obeys
        self._in_noscript = False
        self.directives: list[tuple[str, str]] = []  # to whom, and what

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        target = values.get({"a": "href", "area": "href", "frame": "src", "iframe": "src"}.get(tag, ""))
        if tag == "link" and {"next", "prev", "previous"} & set(values.get("rel", "").lower().split()):
            target = values.get("href") or None
        self._in_noscript |= tag == "noscript"
        if target is not None:
            self.links.append((target.strip(), "nofollow" not in values.get("rel", "").lower().split()))
        elif tag == "base":
            self.base = self.base or values.get("href", "")
        elif tag == "meta" and values.get("http-equiv", "").lower() == "refresh":
            self.links += [(target, True) for target in _refreshes([values.get("content", "")])]
            self.moves += [] if self._in_noscript else [values.get("content", "")]
        elif tag == "meta":
            self.directives.append((values.get("name", "").strip().lower(), values.get("content", "")))

    def handle_endtag(self, tag: str) -> None:
        self._in_noscript &= tag != "noscript"


def _refreshes(values: list[str]) -> list[str]:
    targets = ("".join(match.groups("")).strip() for match in map(_REFRESH.match, values) if match)
    return list(filter(None, targets))


def _bars_links(directives: list[tuple[str, str]], agent: str) -> bool:
    """Whether any says nofollow to the agent. Within one, `name:` addresses all that follows it."""
    name = agent_name(agent)
    us = {"robots", "*", name, name.rstrip("0123456789")} - {""}
    for addressee, text in directives:
        _, *parts = re.split(r"([\w*-]+)\s*:", "robots:" + _WITH_A_VALUE.sub("", text.lower()))
        said = " ".join(words for whom, words in zip(parts[::2], parts[1::2], strict=True) if whom in us)
        if addressee in us and {"nofollow", "none"} & set(re.split(r"[\s,;]+", said)):
            return True
    return False


def links_in(exchange: Exchange) -> list[tuple[str, bool]]:
    """The links of a page that arrived whole, each with whether it may be followed."""
    headers = exchange.response_headers
    if not (
        exchange.complete
        and not is_challenge(exchange)
        and 200 <= (exchange.status or 0) < 300
        and "html" in headers.get("content-type", "")
    ):
        return []
    reader = _Reader()
    reader.feed(exchange.response_body.decode(errors="replace"))
    directives = reader.directives + [("robots", value) for value in headers.get_list("x-robots-tag")]
    barred = _bars_links(directives, exchange.headers.get("user-agent", ""))
    links = [(reader.base, href, follow) for href, follow in reader.links]
    links += [("", target, True) for target in _refreshes(headers.get_list("refresh"))]
    found = []
    for base, href, follow in links:
        try:
            url = canonical(urljoin(urljoin(exchange.url, base), href))
        except ValueError:
            continue
        if url.startswith(("http://", "https://")):
            found.append((url, follow and not barred))
    return found


def moved_to(exchange: Exchange, *, obeys_nofollow: bool) -> str | None:
    """Where a page's refresh of under a second leads, if that is a link which may be followed."""
    allowed = {url for url, follow in links_in(exchange) if follow or not obeys_nofollow}
    reader = _Reader()
    reader.feed(exchange.response_body.decode(errors="replace") if allowed else "")
    for base, values in (("", exchange.response_headers.get_list("refresh")), (reader.base, reader.moves)):
        for target in _refreshes([value for value in values if not re.match(r"\s*0*[1-9]", value)]):
            with suppress(ValueError):
                if canonical(url := urljoin(urljoin(exchange.url, base), target)) in allowed:
                    return url.partition("#")[0]
    return None


def listed_in(exchange: Exchange) -> list[str]:
    """Every URL in a sitemap of any format, and perhaps a few more."""
    body = exchange.response_body if exchange.complete else b""
    with suppress(OSError, EOFError, zlib.error):
        body = gzip.decompress(body)
    found = re.findall(
        r"(?:^|[>\s\[]|href=.|(?i:sitemap):)(https?://[\w.-]+(?::\d+)?/[^\s<\]\"']*)",
        body.decode(errors="replace"),
    )
    return [canonical(unescape(url)) for url in found]


class Graph:
    """Owns the links, redirects and sitemap entries in a log, by canonical URL. P9 is judged against it."""

    def __init__(
        self,
        pages: Iterable[Exchange],
        seeds: Iterable[str],
        sitemaps: Iterable[str],
        obeys_nofollow: Callable[[str], bool],
    ) -> None:
        self.sitemaps = {canonical(url) for url in sitemaps}
        self.listed: list[str] = []  # in sitemaps, which puts them at depth 0
        self.seeds = [canonical(seed) for seed in seeds]
        self.links: defaultdict[str, list[tuple[str, Exchange]]] = defaultdict(list)  # who links to a URL
        self.nofollow: defaultdict[str, list[Exchange]] = defaultdict(list)
        self.redirects: defaultdict[str, list[Exchange]] = defaultdict(list)  # who redirects to a URL
        self._edges: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        for page in pages:
            source = canonical(page.url)
            if page.location is not None:
                self.redirects[canonical(page.location)].append(page)
                self._edges[source].append((canonical(page.location), 0))
            if b"<sitemapindex" in page.response_body or (source in self.sitemaps and page.location):
                self.sitemaps.update(listed_in(page), [canonical(page.location)] if page.location else [])
            elif source in self.sitemaps or b"<urlset" in page.response_body:
                self.listed += listed_in(page)
            # A seed that has moved is not read. Any other URL may have been asked for as a link, too.
            for url, follow in () if page.location and source in self.seeds else links_in(page):
                if follow or not obeys_nofollow(page.host):
                    self.links[url].append((source, page))
                    self._edges[source].append((url, 1))
                else:
                    self.nofollow[url].append(page)

    def depths(self, *, links: bool = True) -> dict[str, int]:
        """The fewest links from a seed to each URL. Redirects count for nothing."""
        depths: dict[str, int] = {}
        todo = deque((url, 0) for url in [*self.seeds, *(self.listed if links else ())])
        while todo:
            url, depth = todo.popleft()
            if url not in depths:
                depths[url] = depth
                for target, step in self._edges.get(url, ()):
                    if step == 0:
                        todo.appendleft((target, depth))
                    elif links:
                        todo.append((target, depth + 1))
        return depths
