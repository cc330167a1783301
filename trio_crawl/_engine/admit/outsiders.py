"""The hosts that links lead to and the scope leaves out, so that a user can be told how to take one in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ..._frontier.protocol import Entry
from ..._frontier.states import OUT_OF_SCOPE
from ..._web import urls
from .scope import ScopeFilter

_MANY = 10  # distinct URLs
_MOST_HOSTS = 1000
_LONGEST_HOST = 253


class Outsiders:
    """Owns a count of this run's skipped URLs by site, for the commonest sites and for the seeds' twins."""

    def __init__(self, scope_filter: ScopeFilter) -> None:
        self._scope = scope_filter
        self._counts: Counter[tuple[str, str]] = Counter()  # by origin and host
        self._twins: dict[tuple[str, str], None] = {}
        self._redirects: Counter[str] = Counter()

    def note(self, skipped: Iterable[Entry]) -> None:
        for entry in skipped:
            if entry.state != OUT_OF_SCOPE:
                continue
            origin, host, _ = urls.split(entry.url)
            if not self._is_worth_a_hint(entry.url, origin, host):
                continue
            if self._scope.has_host(urls.www_twin(host)) and len(self._twins) < _MOST_HOSTS:
                self._twins[origin, host] = None
            self._counts[origin, host] += 1
            if len(self._counts) > _MOST_HOSTS:
                self._counts = Counter(dict(self._counts.most_common(_MOST_HOSTS // 2)))

    def note_redirect(self, url: str) -> None:
        """A link's redirect was not followed."""
        origin, host, _ = urls.split(url)
        has_room = host in self._redirects or len(self._redirects) < _MOST_HOSTS
        if has_room and self._is_worth_a_hint(url, origin, host):
            self._redirects[host] += 1

    def _is_worth_a_hint(self, url: str, origin: str, host: str) -> bool:
        return len(host) <= _LONGEST_HOST and self._scope.lacks_only_its_domain(url, origin, host)

    def redirected_to(self) -> list[tuple[str, int]]:
        """Those redirects' hosts and counts, the commonest first."""
        return self._redirects.most_common()

    def twins(self) -> list[str]:
        """The hosts that differ from one in the scope only by `www.`, and that any link led to."""
        return list(dict.fromkeys(site[1] for site in self._twins if not self._scope.covers(*site)))

    def often_linked(self) -> list[str]:
        """The hosts that many links led to, the commonest first. A seed may have landed on one since."""
        by_host: Counter[str] = Counter()
        for (origin, host), count in self._counts.items():
            if not self._scope.covers(origin, host):
                by_host[host] += count
        return [host for host, count in by_host.most_common() if count >= _MANY]
