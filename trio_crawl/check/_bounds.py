"""Which links a check reads, which it only checks, and which it leaves alone."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .. import Scope
from .._web import urls
from .._web.folders import Folders, folder_of
from .._web.sessions import guesses
from ._folder import Folder


class Bounds:
    """Owns the seeds and their sites. They only grow, so a URL that is once inside stays inside."""

    def __init__(self, scope: Scope, folder: Folder | None, *, external: bool) -> None:
        self.folder = folder
        self.external = external
        self.max_depth = scope.max_depth
        self._strip = frozenset(scope.strip_params)
        self._domains = tuple(f".{domain}" for domain in scope.domains)
        self._include = [re.compile(pattern) for pattern in scope.include]
        self._exclude = [re.compile(pattern) for pattern in scope.exclude]
        self._sites: set[str] = set()
        self._hosts: set[str] = set()
        self._seeds: set[str] = set()
        self._seeds_folders = Folders() if scope.no_parent and folder is None else None

    def identity(self, url: str) -> str:
        """What links that share a verdict have in common. A server may refuse a URL that has a session id."""
        return f"{self.page(url)} in a session" if self.has_sure_session(url) else self._with_ids(url)

    def _with_ids(self, url: str) -> str:
        key = urls.identity(url, frozenset())
        return urls.without_params(key, self._strip) if "?" in key else key

    def sessionless(self, url: str) -> str:
        """Its identity in a crawl."""
        return urls.identity(url, self._strip)

    def page(self, url: str) -> str:
        """What one page has in common in all sessions. An id that only looks like a session's stays."""
        return " ".join([self.sessionless(url), *guesses(url)])

    def has_session(self, url: str) -> bool:
        return ("=" in url or "(" in url) and self.sessionless(url) != self._with_ids(url)

    def has_sure_session(self, url: str) -> bool:
        """Whether it has an id that is no guess, as a `jsessionid` is."""
        if not self.has_session(url):
            return False
        for guess in guesses(url):
            url = url.replace(guess, "0")
        return self.has_session(url)

    def shown(self, text: str) -> str:
        return text if self.folder is None else self.folder.shown(text)

    def join(self, seeds: Iterable[str]) -> None:
        """Take in seeds, with their sites."""
        for url in seeds:
            self._seeds.add(self.identity(url))
            origin, host, _ = urls.split(url)
            self._sites.add(urls.site(origin, host))
            self._hosts.add(host)
            if self._seeds_folders is not None:
                self._seeds_folders.confine(urls.site(origin, host))

    @property
    def keeps_to_folders(self) -> bool:
        return self._seeds_folders is not None

    def add_folder(self, url: str, redirected_from: Iterable[str]) -> None:
        """Take in the folder where a seed has come to rest."""
        if self._seeds_folders is not None:
            self._seeds_folders.add(urls.site(*urls.split(url)[:2]), folder_of(url, redirected_from))

    def has_host(self, host: str) -> bool:
        return host in self._hosts or f".{host}".endswith(self._domains)

    def is_seed(self, url: str) -> bool:
        return self.identity(url) in self._seeds

    @property
    def has_exclusions(self) -> bool:
        return bool(self._exclude)

    def is_excluded(self, url: str) -> bool:
        return any(pattern.search(self.shown(url)) for pattern in self._exclude)

    def is_own(self, url: str) -> bool:
        """Whether it is the site's, whatever the scope makes of it."""
        if self.folder is not None:
            return self.folder.holds(url)
        origin, host, _ = urls.split(url)
        return urls.site(origin, host) in self._sites or f".{host}".endswith(self._domains)

    def is_inside(self, url: str) -> bool:
        """Whether what it links to is checked too."""
        if self.is_seed(url):
            return True
        if self.folder is not None:
            is_ours = self.folder.holds(url)
        else:
            origin, host, _ = urls.split(url)
            site = urls.site(origin, host)
            is_ours = site in self._sites or f".{host}".endswith(self._domains)
            is_ours = is_ours and (self._seeds_folders is None or self._seeds_folders.allows(site, url))
        is_included = not self._include or any(pattern.search(self.shown(url)) for pattern in self._include)
        return is_ours and is_included and not self.is_excluded(url)

    def reads_sitemap(self, url: str) -> bool:
        """A site's sitemap may lie above its scope, or on a CDN. A folder's must be one of its files."""
        if self.is_excluded(url):
            return False
        if self.folder is not None:
            return self.folder.holds(url)
        return self.external or self.is_inside(url) or urls.site(*urls.split(url)[:2]) in self._sites

    def is_checked(self, url: str) -> bool:
        return self.is_inside(url) or (self.external and not self.is_excluded(url))

    def is_too_deep(self, depth: int) -> bool:
        return self.max_depth is not None and depth > self.max_depth
