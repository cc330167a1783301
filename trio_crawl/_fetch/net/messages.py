"""A request and its reply as a transport sees them. httpx's own cost a twentieth of a page to build."""

from __future__ import annotations

from typing import Any, NamedTuple

import httpx


class Outgoing(NamedTuple):
    """A request whose fields are complete, and are sent as they are."""

    method: str
    url: httpx.URL
    fields: list[tuple[bytes, bytes]]
    body: bytes
    extensions: dict[str, Any]

    @classmethod
    def of(cls, request: httpx.Request) -> Outgoing:
        assert isinstance(request.stream, httpx.ByteStream), "streamed request bodies are not supported"
        body = b"".join(request.stream)
        return cls(request.method, request.url, request.headers.raw, body, request.extensions)

    def for_httpx(self) -> httpx.Request:
        method, url, fields, body, extensions = self
        stream = httpx.ByteStream(body)
        return httpx.Request(method, url, headers=fields, stream=stream, extensions=extensions)


class Reply:
    """A response whose body is still to be read. Whoever has it must close its `stream`."""

    __slots__ = ("fields", "is_decoded", "status", "stream")

    def __init__(self, status: int, fields: list[tuple[bytes, bytes]], stream: httpx.AsyncByteStream) -> None:
        self.status, self.fields, self.stream = status, fields, stream
        self.is_decoded = False

    @classmethod
    def of(cls, response: httpx.Response) -> Reply:
        is_decoded = response.is_stream_consumed  # as a test transport's is, which is built whole
        stream = httpx.ByteStream(response.content) if is_decoded else response.stream
        assert isinstance(stream, httpx.AsyncByteStream)
        reply = cls(response.status_code, response.headers.raw, stream)
        reply.is_decoded = is_decoded
        return reply
