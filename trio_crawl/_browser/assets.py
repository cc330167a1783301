"""Scripts and style sheets, which many pages share and which are fetched once."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import NamedTuple

import trio

from .._model import Response
from .._web.caching import listed_names

MAX_BYTES = 64 * 2**20  # past this, the one used longest ago goes
LIFETIME = 60 * 60.0

_OVERHEAD = 4096  # about what a key and a response take beside their headers and body


class _Kept(NamedTuple):
    """A response, with the bytes charged for it and the time on Trio's clock when it goes stale."""

    response: Response
    size: int
    expires: float


class Assets:
    """Owns the shared responses, which never pass `max_bytes` in all. One page at a time fetches a key."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._room = max_bytes
        self._kept: OrderedDict[Hashable, _Kept] = OrderedDict()
        self._under_way: dict[Hashable, trio.Event] = {}

    async def get(self, key: Hashable, fetch: Callable[[], Awaitable[Response]]) -> Response:
        """If the page that is fetching it fails or is cancelled, the next in line takes over."""
        while key in self._under_way:
            await self._under_way[key].wait()
        if (kept := self._kept.get(key)) is not None:
            if kept.expires > trio.current_time():
                self._kept.move_to_end(key)
                return kept.response
            self._room += self._kept.pop(key).size
        self._under_way[key] = trio.Event()
        try:
            response = await fetch()
        finally:
            self._under_way.pop(key).set()
        if _holds_for_all(response):
            self._keep(key, response)
        return response

    def _keep(self, key: Hashable, response: Response) -> None:
        size = _OVERHEAD + len(response.body) + sum(len(value) for _, value in response.headers.pairs())
        self._kept[key] = _Kept(response, size, trio.current_time() + LIFETIME)
        self._room -= size
        while self._room < 0:
            self._room += self._kept.popitem(last=False)[1].size


def _holds_for_all(response: Response) -> bool:
    if 300 <= response.status < 400 and "set-cookie" in response.headers:  # it may lead back to itself
        return False
    is_final = response.status < 400 or response.status in (404, 410)
    return is_final and listed_names(response.headers, "vary").isdisjoint({"*", "referer"})
