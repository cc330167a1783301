"""From URLs and `Request`s to frontier entries, and back."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ..._api.spider import Spider
from ..._frontier.protocol import (
    AS_REQUISITE,
    FOR_PARSE,
    LAST_PRIORITY,
    LISTED,
    PARTICULAR,
    PLAIN,
    Entry,
    Finish,
    Kind,
    Source,
)
from ..._frontier.states import INVALID, NOFOLLOW, QUEUED, REFETCH
from ..._model import Download, Request, payload
from ..._policy import Scope
from ..._tasks import log
from ..._web import urls
from ..internals import LinksListener
from .listings import Listings
from .scope import ScopeFilter
from .stored_requests import pack, unpack
from .traps import Traps

_RECENT_LINKS = 50_000
_FIRST_PRIORITY = 10**9 + 100  # above that of any `Request`, at every level of sitemaps
_SOURCES = {"seed": Source("seed"), "added": Source("added")}  # shared, as there may be millions


class Entries:
    """Makes every entry, with its key (S1), and sets aside those that the scope rules out (P9).

    It remembers recent links so as not to offer them again, which is safe only while their commit stands.
    """

    def __init__(
        self,
        scope: Scope,
        scope_filter: ScopeFilter,
        spider: Spider | None,
        *,
        stored: bool,
        secret_headers: Iterable[str] = (),
        on_links: LinksListener | None = None,
        sitemaps_first: bool = False,
    ) -> None:
        self._sitemaps_first = sitemaps_first
        self._spider = spider
        self._stored = stored
        self._secret_headers = tuple(secret_headers)
        self._strip = frozenset(scope.strip_params)
        self._keeps_edges = scope.max_depth is not None
        self._scope_filter = scope_filter
        self._traps = Traps(self._strip)
        self._listings = Listings(self._strip)
        self._on_links = on_links
        self._has_told_of_files = False
        # Most links on a page have been seen before, and need not trouble the frontier again.
        self._recent: dict[str, int] = {}

    def key(self, url: str, method: str = "GET", body: bytes | None = None) -> str:
        key = urls.identity(url, self._strip)
        if body:
            return f"{key} {method} {hashlib.blake2b(body, digest_size=16).hexdigest()}"
        return key if method == "GET" else f"{key} {method}"

    @property
    def strip_params(self) -> frozenset[str]:
        return self._strip

    def seed(self, url: str, request: Request | None, kind: Kind) -> Entry:
        """The entry for a seed or an added URL. `url` has been resolved."""
        return self._listings.keep_given(self._entry(urls.bare(url), request, 0, _SOURCES[kind]))

    def from_request(self, request: Request, depth: int, source: Source, nofollow: Iterable[str]) -> Entry:
        url = urls.resolve(request.url)
        if url is None:
            return self.invalid(request.url, depth, source)
        entry = self._entry(url := urls.bare(url), request, depth, source)
        skip = NOFOLLOW if url in nofollow else self.skip_state(url, request)
        entry.state = skip or entry.state
        return entry if depth else self._listings.keep_given(entry)  # `idle` has no page to link from

    def skip_state(self, url: str, request: Request | None) -> str | None:
        state = self._scope_filter.skip_state(url, request)
        if state is not None and isinstance(request, Download) and not request.outside:
            self._tell_of_skipped_file(url)
        return state

    def _tell_of_skipped_file(self, url: str) -> None:
        """An item may name its path already, so a count among the skipped links would not say enough."""
        if not self._has_told_of_files and self._scope_filter.exclusion(url) is None:
            self._has_told_of_files = True
            log.warning(
                "%s is outside the scope, so it is not saved; page.download(outside=True) would save it",
                urls.without_password(url).partition("?")[0][:200],
            )

    def skip_now(self, entry: Entry) -> str | None:
        """Asked of each link as it is leased. The scope may have changed since it was queued."""
        if not entry.is_requisite:
            self._traps.trace(entry)
            self._listings.trace(entry)
        return self._scope_filter.skip_state(entry.url, entry.source.request and self.request(entry))

    def invalid(self, text: str, depth: int, source: Source) -> Entry:
        """An entry that only counts something that is no http or https URL."""
        shown = ascii(urls.without_password(text)[:200])[1:-1]
        return Entry(f"invalid {shown}", shown, "", depth, source, INVALID)

    def hop(self, page: Entry, request: Request, depth: int) -> Entry:
        """The entry for a redirect's target, which is fetched in its own right if a later run allows it."""
        source = Source("link", page.source.referrer, page.source.seed or page.url)
        if page.source.may_be_overtaken:
            source = self._as_listed(source)
        plain = page.source.request is None
        hop = self._entry(request.url, None if plain else replace(request, refetch=False), depth, source)
        self._listings.follow(page, hop)
        if page.is_requisite:
            hop.key += AS_REQUISITE
        return hop

    def as_requisites(self, found: list[Entry], needed: Sequence[str]) -> list[Entry]:
        """`needed` is all that their page has, new or not."""
        self._listings.keep_requisites(found, needed)
        for entry in found:
            entry.key += AS_REQUISITE
        return found

    def stored_form(self, request: Request) -> Request | str:
        """Raises for a request that this crawl could not honour."""
        if request.callback is not None and self._spider is None:
            raise ValueError("a Request with a callback needs a Spider; for a crawl of URLs there is extract")
        return pack(request, self._spider, self._secret_headers) if self._stored else request

    def request(self, entry: Entry) -> Request:
        """The request that an entry began as."""
        stored: Request | str | None = entry.source.request
        if stored is None:
            return Request(entry.url)
        if isinstance(stored, str):
            return unpack(stored, entry.url, entry.source.priority, self._spider)
        return stored if stored.url is entry.url else replace(stored, url=entry.url)

    def add_links(self, finish: Finish, links: list[str], source: Source) -> None:
        """Put a page's plain links in its commit."""
        before = len(finish.links)
        self._offer(finish, links, source, finish.depth + 1)
        self._review(finish, finish.links[before:], links)
        if self._keeps_edges:
            finish.edges += [(sys.intern(urls.identity(url, self._strip)), 1) for url in links]
            finish.edges += [(e.key, 1) for e in finish.links[before:] if " " in e.key]  # listed pages

    def add_listed(self, finish: Finish, listed: list[str], source: Source) -> None:
        """Put a sitemap's URLs in its commit."""
        before = len(finish.links)
        self._offer(finish, listed, self._as_listed(source), 0)
        self._reopen(self._listings.keep_apart(finish, finish.links[before:], listed))

    def sitemap_source(self, referrer: str | None, seed: str, level: int) -> Source:
        """A lower priority at each level has pages fetched before more sitemaps are, and counts nesting."""
        listed = LAST_PRIORITY if level and self._spider is not None else 0
        return Source(
            "sitemap", referrer, seed, (_FIRST_PRIORITY if self._sitemaps_first else listed) - level
        )

    def _as_listed(self, source: Source) -> Source:
        """A spider's requests go first, as they may name the same page with a callback."""
        return source if self._spider is None else source._replace(priority=LAST_PRIORITY, role=LISTED)

    def sitemap(self, url: str, source: Source) -> Entry:
        """A sitemap may lie outside the scope, as on a CDN, but not where the user has ruled out."""
        entry = self._entry(url, None, 0, source)
        entry.state = self._scope_filter.exclusion(url) or QUEUED
        self._listings.tell_if_merged(entry)
        return entry

    def is_news(self, name: str) -> bool:
        """Whether this has not been offered lately. It is then taken to have been."""
        if len(self._recent) > _RECENT_LINKS:
            self._recent.clear()
        is_news, self._recent[name] = name not in self._recent, 0
        return is_news

    def forget_recent(self) -> None:
        self._recent.clear()

    def _offer(self, finish: Finish, links: list[str], source: Source, depth: int) -> None:
        recent = self._recent
        if len(recent) > _RECENT_LINKS:
            recent.clear()
        for url in links:
            if recent.get(url, sys.maxsize) > depth:
                recent[url] = depth
                origin, host, _ = urls.split(url)
                state = self._scope_filter.link_skip_state(url, origin, host) or QUEUED
                key = urls.identity(url, self._strip)
                finish.links.append(Entry(key, url, sys.intern(host), depth, source, state))

    def add_nofollow(self, finish: Finish, links: list[str], source: Source) -> None:
        for url in links:
            if url not in self._recent:
                host = sys.intern(urls.split(url)[1])
                finish.links.append(Entry(self.key(url), url, host, finish.depth + 1, source, NOFOLLOW))

    def add_entries(
        self, finish: Finish, entries: list[Entry], links: Callable[[], list[str]] | None = None
    ) -> None:
        """`links` gives those of the page that a spider read, if it is at hand."""
        if links is not None:
            self._listings.keep_cursor(finish, entries, links)
        finish.links += entries
        self._review(finish, entries, [entry.url for entry in entries])
        if self._keeps_edges:
            finish.edges += [(e.key, e.depth - finish.depth) for e in entries if e.state != NOFOLLOW]

    def _review(self, finish: Finish, found: list[Entry], links: list[str]) -> None:
        if found:  # most pages of a site bring no new link
            self._reopen(self._traps.mark(finish, found, links))
            self._reopen(self._listings.keep_apart(finish, found, links))
        if self._on_links is not None:
            self._on_links(finish.key, links, [entry.url for entry in found if entry.state == QUEUED])

    def _reopen(self, entries: list[Entry]) -> None:
        """Another page may link to a trap in good faith, or list what was taken for a session."""
        for entry in entries:
            self._recent.pop(entry.url, None)

    def _entry(self, url: str, request: Request | None, depth: int, source: Source) -> Entry:
        host = sys.intern(urls.split(url)[1])
        if request is None:
            return Entry(self.key(url), url, host, depth, source)
        stored = self.stored_form(request)
        source = source._replace(priority=request.priority, request=stored, role=self._role(request))
        key = self.key(url, request.method, payload(request)[0])
        if isinstance(request, Download):  # each path is fetched once, whatever else is made of its URL
            key += f" file {hashlib.blake2b(bytes(request.path), digest_size=16).hexdigest()}"
        return Entry(key, url, host, depth, source, REFETCH if request.refetch else QUEUED)

    def _role(self, request: Request) -> int:
        if request.meta:
            return PARTICULAR
        if request.callback is None or self._spider is None:
            return PLAIN
        return FOR_PARSE if request.callback == self._spider.parse else PARTICULAR


def sitemap_level(source: Source) -> int:
    """The level that `Entries.sitemap_source` was given."""
    if source.priority > 0:
        return _FIRST_PRIORITY - source.priority
    return (LAST_PRIORITY if source.priority < LAST_PRIORITY else 0) - source.priority
