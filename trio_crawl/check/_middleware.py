"""Where a check's exchanges differ from a crawl's."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import trio

from .. import Fetcher, FetchError, Politeness, Request, Response
from .._web import urls
from .._web.headers import REDIRECTS
from ._bounds import Bounds
from ._verdicts import OFF_THE_WEB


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


class Patience:
    """Gives up on an outside host that has turned link after link away for `max_wait`.

    The crawl obeys each of its pauses, and no single one is long enough to park it.
    """

    def __init__(self, bounds: Bounds, politeness: Politeness, accept: Collection[int]) -> None:
        self._bounds = bounds
        self._politeness = politeness
        self._accept = accept
        self._first_refusals: dict[str, tuple[float, str]] = {}  # by host: when, and of which URL
        self._given_up: dict[str, str] = {}  # by host: why

    def __call__(self, fetch: Fetcher) -> Fetcher:
        async def fetch_if_welcome(request: Request, /) -> Response:
            if request.meta.get("purpose") == "seed" or self._bounds.is_inside(request.url):
                return await fetch(request)
            if (host := urls.split(request.url)[1]) in self._given_up:
                raise FetchError("parked", self._given_up[host])
            self._note(host, request.url, response := await fetch(request))
            return response

        return fetch_if_welcome

    def _note(self, host: str, url: str, response: Response) -> None:
        status, now = response.status, trio.current_time()
        is_refusal = status == 429 or (status == 503 and "retry-after" in response.headers)
        if not is_refusal or status in self._accept:
            self._first_refusals.pop(host, None)
            return
        since, first = self._first_refusals.setdefault(host, (now, url))
        policy = self._politeness.hosts.get(host) or self._politeness.outside or self._politeness
        if url != first and now - since >= policy.max_wait:
            self._given_up[host] = f"{host} has only asked us to wait for {now - since:,.0f} s"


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
