"""Where each URL leads, pieced together from a crawl's events.

The crawl requests a URL once. So a link's way may begin in the middle of another request's redirects, and
go on through those of a third.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from .. import Event, Failure, Fetched, Retried, Skipped
from .._web import urls


@dataclass(slots=True)
class _Trail:
    """One request's answers."""

    hops: list[Fetched] = field(default_factory=list)
    failure: Failure | None = None
    will_retry: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    """Where a URL led."""

    url: str  # the last one reached
    redirects: list[Fetched]
    method: str | None = None
    status: int | None = None
    failure: Failure | None = None
    skipped: str | None = None
    is_doubtful: bool = False  # it looks like a loop, but only this URL's own request could tell
    is_retrying: bool = False

    @property
    def is_open(self) -> bool:
        """Whether the way has not been walked to its end."""
        return self.status is None and self.failure is None and self.skipped is None


class Trails:
    """Owns every request's hops and every skip, by the URL's identity. A GET overrules a HEAD."""

    def __init__(self, identity: Callable[[str], str]) -> None:
        self._identity = identity
        self._own: dict[tuple[str, str], _Trail] = {}
        self._passing: dict[tuple[str, str], tuple[_Trail, int]] = {}
        self._skipped: dict[str, str] = {}
        self._latest = _Trail()

    def note(self, event: Event) -> None:
        if isinstance(event, Fetched):
            self._answered(event)
        elif isinstance(event, Retried) and event.reason == "status":  # it comes right after its answer
            self._latest.will_retry = True
        elif isinstance(event, Skipped):
            self.skip(event.url, event.reason)

    def skip(self, url: str, reason: str) -> None:
        self._skipped[self._identity(url)] = reason

    def fail(self, failure: Failure) -> None:
        method = failure.request.method
        trail = self._own.setdefault((self._identity(failure.request.url), method), _Trail())
        if trail.hops and (target := trail.hops[-1].location):
            self._passing.setdefault((self._identity(urls.bare(target)), method), (trail, len(trail.hops)))
        trail.failure = failure

    def _answered(self, hop: Fetched) -> None:
        earlier = hop.redirected_from
        first = self._identity(earlier[0] if earlier else hop.url), hop.method
        if not earlier:
            self._own[first] = _Trail()
        trail = self._latest = self._own[first]
        trail.hops[len(earlier) :], trail.will_retry = [hop], False
        if earlier and hop.url not in earlier:
            self._passing[self._identity(hop.url), hop.method] = trail, len(earlier)

    def has_answer(self, url: str) -> bool:
        return self._find(self._identity(url)) is not None

    def follow(self, url: str) -> Outcome:
        redirects: list[Fetched] = []
        seen: set[str] = set()
        while (key := self._identity(url)) not in seen:
            seen.add(key)
            if (found := self._find(key)) is None:
                return Outcome(url, redirects, skipped=self._skipped.get(key))
            method, trail, start = found
            answer = None
            for hop in trail.hops[start:]:
                if hop.location is None:
                    answer = hop
                else:
                    redirects.append(hop)
                    url = urls.bare(hop.location)
            if (failure := trail.failure) is not None:
                # Half a chain may be short enough, though the whole was too long.
                is_doubtful = failure.kind == "redirect" and start > 0
                return Outcome(url, redirects, method, failure.status, failure, is_doubtful=is_doubtful)
            if answer is not None:
                return Outcome(url, redirects, method, answer.status, is_retrying=trail.will_retry)
        return Outcome(url, redirects, is_doubtful=True)

    def _find(self, key: str) -> tuple[str, _Trail, int] | None:
        for method in ("GET", "HEAD"):  # a GET has the last word
            if (trail := self._own.get((key, method))) is not None:
                return method, trail, 0
            if (passing := self._passing.get((key, method))) is not None:
                return method, *passing
        return None
