"""The seam for a response's body: whether it is wanted, how large it may be, and where it goes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

from .._model import FetchError, Response


class BodySink(Protocol):
    """Takes one body as it comes. It decodes it, and raises `too_large` past the limit."""

    def feed(self, chunk: bytes) -> None: ...

    def received(self) -> bytes:
        """The beginning of the body, decoded."""

    def finish(self) -> bytes:
        """What the response is to hold as its body."""

    def close(self) -> None: ...


class BodyPolicy(NamedTuple):
    """How one response's body is read. The network, a user's fetcher and the cache all go by it."""

    limit: int  # in bytes, decoded
    wants: Callable[[Response], bool] | None = None  # asked at the headers, and of a long body's beginning
    truncate: bool = False  # keep the first `limit` bytes of a longer body, instead of failing
    # Makes the network's sink from the Content-Encoding fields and the limit. The default is memory.
    sink: Callable[[list[bytes], int], BodySink] | None = None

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
