"""A response's body while it is recorded: read at the disk's pace, and to its end even if nobody wants it."""

from __future__ import annotations

from collections.abc import AsyncGenerator

import trio

from ..exchange import Exchange, Recording
from .errors import TransportError
from .messages import Reply


class RecordedBody:
    """Takes the place of a reply's stream. A reader may stop early, and `read_rest` goes on from there."""

    def __init__(self, reply: Reply, exchange: Exchange, recording: Recording) -> None:
        self._exchange, self._recording = exchange, recording
        recording.fields, recording.is_decoded = reply.fields, reply.is_decoded
        self._stream, self._chunks = reply.stream, reply.stream.__aiter__()
        self._was_cancelled = False
        reply.stream = self

    def at_hand(self) -> None:
        return None

    async def __aiter__(self) -> AsyncGenerator[bytes, None]:
        while (chunk := await self._next()) is not None:
            yield chunk

    async def read_rest(self, deadline: float) -> None:
        """Whatever goes wrong here only cuts the record, as the page did not need these bytes."""
        exchange, recording = self._exchange, self._recording
        if self._was_cancelled:  # by the short wait for a redirect's body
            recording.cut = "time"
        if exchange.is_whole or recording.cut is not None:
            return
        try:
            with trio.move_on_at(deadline):
                while (chunk := await self._next()) is not None:
                    if exchange.size >= recording.limit:
                        recording.cut = "length"
                        return
                    exchange.receive(chunk)
                return
            recording.cut = "time"
        except (TransportError, OSError):
            recording.cut = "disconnect"

    async def aclose(self) -> None:
        try:
            await self._chunks.aclose()
        finally:
            await self._stream.aclose()

    async def _next(self) -> bytes | None:
        """A stream that has raised seems to be at its end, so the cause is noted."""
        await self._recording.drain()
        try:
            chunk = await anext(self._chunks, None)
        except trio.Cancelled:
            self._was_cancelled = True
            raise
        except Exception:
            self._recording.cut = "disconnect"
            raise
        self._recording.is_whole = chunk is None
        return chunk
