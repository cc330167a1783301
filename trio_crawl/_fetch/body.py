"""The seam for a response's body: whether it is wanted, how large it may be, and where it goes."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple, TypeAlias

from .._model import FetchError, Headers, Response
from .exchange import Exchange

# It takes a body's content codings and its chunks, at its own pace and within its own limit. It reads to
# the end or raises `FetchError`, and returns what the response is to hold in the body's place.
BodySink: TypeAlias = Callable[[Exchange, list[bytes], AsyncIterator[bytes]], Awaitable[bytes]]


class BodyPolicy(NamedTuple):
    """How one response's body is read. The network, a user's fetcher and the cache share its limit."""

    limit: int  # in bytes, decoded
    wants: Callable[[Response], bool] | None = None  # asked at the headers, and of a long body's beginning
    truncate: bool = False  # keep the first `limit` bytes of a longer body, instead of failing
    sink: BodySink | None = None  # in place of memory and the cache; a user's fetcher has no use for one
    diverts: Callable[[Response], bool] | None = None  # which bodies the sink takes, if not all

    def is_diverted(self, status: int, headers: Headers) -> bool:
        return self.sink is not None and (self.diverts is None or self.diverts(Response(status, headers)))

    def is_wanted(self, response: Response) -> bool:
        return self.wants is None or self.wants(response)

    def check(self, size: int, status: int | None = None) -> None:
        """Raise if a body of this size fails its page."""
        if size > self.limit and not self.truncate:
            error = FetchError("too_large", f"the body is larger than {self.limit:,} bytes")
            error.status = status
            raise error

    def fit(self, response: Response) -> Response:
        """Hold a body that is already in hand to what the network would have read of it."""
        if len(response.body) <= self.limit:
            return response
        beginning = Response(response.status, response.headers, response.body[: self.limit])
        if not self.truncate and not self.is_wanted(beginning):
            return Response(response.status, response.headers)
        self.check(len(response.body), response.status)
        return beginning


def truncating(limit: int) -> BodyPolicy:
    """For a file that is read up to a limit, and only if it is found. One more byte shows that it was cut."""
    return BodyPolicy(limit + 1, lambda response: response.status < 300, truncate=True)
