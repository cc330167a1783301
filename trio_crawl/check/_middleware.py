"""Where a check's exchanges differ from a crawl's."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import trio

from .. import Fetcher, FetchError, Politeness, Request, Response
from .._web import urls
from .._web.headers import REDIRECTS
from ._bounds import Bounds
from ._verdicts import OFF_THE_WEB

_LINKS_TO_GIVE_UP = 5  # a host may turn away one kind of page, and serve the rest


def without_dead_ends(fetch: Fetcher) -> Fetcher:
    """Spares a HEAD that hangs its retries, and sets apart a redirect to the likes of `mailto:`."""

    async def fetch_once(request: Request, /) -> Response:
        try:
            response = await fetch(request)
        except FetchError as error:
            if request.method == "HEAD" and error.kind == "timeout":  # the GET that follows has its own
                raise FetchError("head", error.message) from error
            raise
        if response.status in REDIRECTS and (locations := response.headers.get_list("location")):
            scheme = urls.scheme(locations[0])
            if scheme not in (None, "http", "https"):
                raise FetchError(OFF_THE_WEB, f"it redirects to a {scheme[:40]}: URL, which is not followed")
        return response

    return fetch_once


def revalidating(fetch: Fetcher) -> Fetcher:
    """A cache may spare a body, but never the question whether its page is still there."""

    async def fetch_anew(request: Request, /) -> Response:
        headers = {name: value for name, value in request.headers.items() if name.lower() != "cache-control"}
        return await fetch(replace(request, headers=headers | {"Cache-Control": "max-age=0"}))

    return fetch_anew


class _Refusals(NamedTuple):
    """A host's answers since its last other one."""

    first: float
    last: float
    urls: frozenset[str]


class Patience:
    """Leaves an outside host alone for `max_wait`, once it has turned link after link away for that long.

    The crawl obeys each of its pauses, and no single one is long enough to park it.
    """

    def __init__(self, bounds: Bounds, politeness: Politeness, accept: Collection[int]) -> None:
        self._bounds = bounds
        self._politeness = politeness
        self._accept = accept
        self._refusals: dict[str, _Refusals] = {}

    def __call__(self, fetch: Fetcher) -> Fetcher:
        async def fetch_if_welcome(request: Request, /) -> Response:
            if request.meta.get("purpose") == "seed" or self._bounds.is_inside(request.url):
                return await fetch(request)
            if self._is_left_alone(host := urls.split(request.url)[1]):
                raise FetchError("parked", f"{host} answers link after link only by asking us to wait")
            self._note(host, request.url, response := await fetch(request))
            return response

        return fetch_if_welcome

    def _is_left_alone(self, host: str) -> bool:
        if (refusals := self._refusals.get(host)) is None or len(refusals.urls) < _LINKS_TO_GIVE_UP:
            return False
        policy = self._politeness.hosts.get(host) or self._politeness.outside or self._politeness
        return trio.current_time() - refusals.last <= policy.max_wait <= refusals.last - refusals.first

    def _note(self, host: str, url: str, response: Response) -> None:
        status, now = response.status, trio.current_time()
        first, _, refused = self._refusals.pop(host, (now, now, frozenset()))
        is_refusal = status == 429 or (status == 503 and "retry-after" in response.headers)
        if is_refusal and status not in self._accept:
            refused = refused | {url} if len(refused) < _LINKS_TO_GIVE_UP else refused
            self._refusals[host] = _Refusals(first, now, refused)


class Neighbours:
    """Spaces out the outside URLs on the site's own hosts, such as other ports.

    The crawl paces by hostname, so it would give them the site's own pace.
    """

    def __init__(self, bounds: Bounds, delay: float) -> None:
        self._bounds = bounds
        self._delay = delay
        self._turns: defaultdict[str, trio.StrictFIFOLock] = defaultdict(trio.StrictFIFOLock)
        self._due: dict[str, float] = {}

    def __call__(self, fetch: Fetcher) -> Fetcher:
        async def fetch_in_turn(request: Request, /) -> Response:
            host = urls.split(request.url)[1]
            is_seed = request.meta.get("purpose") == "seed"
            if is_seed or not self._bounds.has_host(host) or self._bounds.is_inside(request.url):
                return await fetch(request)
            async with self._turns[host]:
                await trio.sleep_until(self._due.get(host, -math.inf))
                try:
                    response = await fetch(request)
                except FetchError:
                    self._due[host] = trio.current_time() + self._delay
                    raise
                # Not in a `finally`: once the crawl stops, those in line must not wait for each other.
                self._due[host] = trio.current_time() + self._delay
                return response

        return fetch_in_turn
