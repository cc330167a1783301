"""Which URLs belong to the crawl (P9)."""

from __future__ import annotations

import re

from ..._frontier.states import EXCLUDED, OUT_OF_SCOPE, TRAP
from ..._model import Request
from ..._policy import Scope
from ..._web import urls
from ..._web.folders import Folders


def host_of(site: str) -> str:
    host, _, port = site.rpartition(":")
    return host if host and port.isdigit() else site


class ScopeFilter:
    """Says why a URL is not to be fetched, as a frontier state. Only `Sites` adds sites and folders."""

    def __init__(self, scope: Scope) -> None:
        self._sites: set[str] = set()
        self._hosts: set[str] = set()
        self._domains = frozenset(scope.domains)
        self._suffixes = tuple(f".{domain}" for domain in scope.domains)
        self._include = [re.compile(pattern) for pattern in scope.include]
        self._exclude = [re.compile(pattern) for pattern in scope.exclude]
        self.folders = Folders() if scope.no_parent else None

    def join(self, site: str) -> bool:
        """Take in a site, and say whether it is new."""
        if site in self._sites:
            return False
        self._sites.add(site)
        self._hosts.add(host_of(site))
        if self.folders is not None:
            self.folders.confine(site)
        return True

    def adopt(self, host: str) -> None:
        """Count a host as inside for pacing, ahead of any of its sites."""
        self._hosts.add(host)

    def has_host(self, host: str) -> bool:
        return host in self._hosts or host in self._domains or host.endswith(self._suffixes)

    def skip_state(self, url: str, request: Request | None) -> str | None:
        if request is not None and request.outside:
            return self.exclusion(url)
        origin, host, _ = urls.split(url)
        return self.link_skip_state(url, origin, host)

    def link_skip_state(self, url: str, origin: str, host: str) -> str | None:
        return self._narrowing(url, origin, host) if self.covers(origin, host) else OUT_OF_SCOPE

    def covers(self, origin: str, host: str) -> bool:
        """Whether it is a seed's site, or in one of the domains."""
        site = urls.site(origin, host)
        return site in self._sites or host in self._domains or host.endswith(self._suffixes)

    def lacks_only_its_domain(self, url: str, origin: str, host: str) -> bool:
        return not self.covers(origin, host) and self._narrowing(url, origin, host) is None

    def _narrowing(self, url: str, origin: str, host: str) -> str | None:
        if self.folders is not None and not self.folders.allows(urls.site(origin, host), url):
            return OUT_OF_SCOPE
        if self._include and not any(pattern.search(url) for pattern in self._include):
            return EXCLUDED
        return self.exclusion(url)

    def exclusion(self, url: str) -> str | None:
        """What rules a URL out even where the scope does not apply."""
        if self._exclude and any(pattern.search(url) for pattern in self._exclude):
            return EXCLUDED
        return TRAP if urls.is_trap(url) else None
