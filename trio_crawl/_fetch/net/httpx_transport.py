"""A user's httpx transport, behind our own interface. Import this only when there is one.

The transport is called directly. httpx's client would raise on a bad Location that it does not follow,
decompress without a bound, and time each read instead of the whole exchange.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import httpx

from .errors import ConnectError, TimedOut, TransportError, Undecodable, Unsendable
from .messages import Outgoing, Reply

_THEIR_ERRORS = (httpx.HTTPError, httpx.InvalidURL)


class HttpxTransport:
    """A `Transport` that turns httpx's errors into ours. The simulator reads the extensions that it adds."""

    def __init__(self, transport: httpx.AsyncBaseTransport) -> None:
        self._transport = transport

    async def send(self, request: Outgoing) -> Reply:
        extensions: dict[str, Any] = {}
        if request.addresses is not None:
            extensions["addresses"] = request.addresses
        if request.proxy is not None:
            extensions["proxy"] = request.proxy
        url, stream = request.origin + request.target, httpx.ByteStream(request.body)
        try:
            response = await self._transport.handle_async_request(
                httpx.Request(
                    request.method, url, headers=request.fields, stream=stream, extensions=extensions
                )
            )
        except _THEIR_ERRORS as error:
            raise _as_ours(error) from error
        is_decoded = response.is_stream_consumed  # as a test transport's is, which is built whole
        body = httpx.ByteStream(response.content) if is_decoded else response.stream
        assert isinstance(body, httpx.AsyncByteStream)
        return Reply(response.status_code, response.headers.raw, _Body(body), is_decoded)


class _Body:
    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream

    def at_hand(self) -> bytes | None:
        return b"".join(self._stream) if type(self._stream) is httpx.ByteStream else None

    async def __aiter__(self) -> AsyncGenerator[bytes, None]:
        chunks = None
        try:
            async for chunk in (chunks := aiter(self._stream)):
                yield chunk
            chunks = None  # it has closed itself
        except _THEIR_ERRORS as error:
            raise _as_ours(error) from error
        finally:
            if chunks is not None:
                await _close(chunks)

    async def aclose(self) -> None:
        await _close(self._stream)


async def _close(stream: object) -> None:
    if hasattr(stream, "aclose"):
        with suppress(*_THEIR_ERRORS):  # the answer is already in hand, or has failed by itself
            await stream.aclose()


def _as_ours(error: Exception) -> TransportError:
    if isinstance(error, httpx.InvalidURL | httpx.LocalProtocolError | httpx.UnsupportedProtocol):
        return Unsendable(str(error))
    if isinstance(error, httpx.DecodingError):
        return Undecodable(str(error))
    if isinstance(error, httpx.TimeoutException):
        return TimedOut(str(error))
    if isinstance(error, httpx.ConnectError | httpx.ProxyError):
        return ConnectError(str(error))
    return TransportError(str(error))
