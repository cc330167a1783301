"""Committed items on their way to a reader: a store, or `async for`."""

from __future__ import annotations

import json
import sys
from collections import deque
from dataclasses import field
from itertools import count
from typing import Any, NamedTuple, Protocol

import trio

from ..._batches import BATCH_BYTES, batches, size_of
from ..._frontier.protocol import Frontier
from ..._model import CrawlError
from ..._part import part
from ..._tasks import Wakeup

_REPLAY_BATCH = 1000
_BUFFER_BYTES = 4 * BATCH_BYTES


class Loader(Protocol):
    """Makes typed items again from their JSON."""

    @property
    def name(self) -> str: ...

    def load(self, text: str) -> Any: ...


class Item(NamedTuple):
    """Something that a page yielded."""

    value: Any
    text: str | None  # its JSON, if anything is to store it
    identity: str | None = None


def _size(item: Item) -> int:
    return size_of(item.value) if item.text is None else sys.getsizeof(item.text)


class _Chunk(NamedTuple):
    start: int
    items: list[Item]
    size: int


@part
class ItemCursor:
    """One reader's place in the log of items.

    S4: its buffer is bounded, in items and in bytes, by the dispatcher, which starts nothing while
    `is_full`. The committer never waits for it, so a stalled reader cannot hold up a commit.
    """

    _frontier: Frontier
    position: int  # how many items the reader has dealt with
    _limit: int
    _room: Wakeup  # for whoever waits while it is full
    _as_text: bool
    _own_items_only: bool  # it leaves out what other processes commit
    _item_type: Loader | None = None
    _detached: bool = False
    _chunks: deque[_Chunk] = field(default_factory=deque)
    _size: int = 0  # of the chunks
    _is_catching_up: bool = False  # the last read from the log left some of it unread
    _pages_behind: int = 0
    _unsure: int = 0  # past `position`, but taken, so they fill no buffer
    _last: str | None = None  # the text of the last item handed out
    _in_doubt: bool = False
    _closed: bool = False
    _wakeup: Wakeup = field(default_factory=Wakeup)

    def __post_init__(self) -> None:
        self._handed = self._end = self.position

    @property
    def behind(self) -> int:
        return 0 if self._detached else self._end - self.position

    @property
    def was_left_behind(self) -> bool:
        """Whether its reader went away, or has yet to take some items."""
        return self._detached or self.behind > 0

    @property
    def keeps_its_place(self) -> bool:
        """Whether a later run starts from its place."""
        return self._frontier.durable and not self._own_items_only

    def is_full(self) -> bool:
        waiting = self.behind - self._unsure
        # Pages count too, or a spider that seldom yields would run on for ever past a stalled reader.
        return waiting > 0 and (
            max(waiting, self._pages_behind) >= self._limit or self._size >= _BUFFER_BYTES
        )

    def publish(self, start: int, items: list[Item], end: int, pages: int) -> None:
        """The log now ends at `end`. What this call does not carry is read back from the frontier."""
        if self._detached:
            return
        if self._own_items_only:
            start, end = self._end, self._end + len(items)
        self._pages_behind = self._pages_behind + pages if self.behind > self._unsure else 0
        for batch, size in batches(items, _size):
            self._chunks.append(_Chunk(start, batch, size))
            self._size += size
            start += len(batch)
        if end > self._end:
            self._end = end
            self._wakeup.wake()

    def doubt(self, end: int) -> None:
        """A shared log may have lost its tail in a failover, and may have grown again since."""
        if not self._own_items_only:
            self._chunks.clear()
            self._size, self._end, self._in_doubt = 0, end, True
            self._wakeup.wake()

    def close(self) -> None:
        self._closed = True
        self._wakeup.wake()

    def detach(self) -> None:
        """The reader is gone. What it has not had stays in a durable frontier."""
        self._detached = True
        self._chunks.clear()
        self.close()
        self._room.wake()

    async def linger(self, seconds: float) -> None:
        """Let a batch gather, unless that would hold anything up."""
        deadline = trio.current_time() + seconds
        while not (self._closed or self._has_a_batch()) and trio.current_time() < deadline:
            await self._wakeup.wait(deadline)

    def _has_a_batch(self) -> bool:
        return self.behind * 2 >= self._limit or self._size >= BATCH_BYTES or self._is_catching_up

    async def read(self) -> list[Any]:
        """The next items, or none at the end. Call `advance` as they are dealt with."""
        while self._in_doubt or (self._handed >= self._end and not self._closed):
            await (self._check_place() if self._in_doubt else self._wakeup.wait())
        if self._detached:
            return []
        gap = (self._chunks[0].start if self._chunks else self._end) - self._handed
        if gap > 0:
            texts = await self._frontier.items(self._handed, min(gap, _REPLAY_BATCH))
            values = texts if self._as_text else [*map(self._load, texts, count(self._handed + 1))]
            self._handed, self._last = self._handed + len(texts), texts[-1]
            self._is_catching_up = len(texts) < gap
            return values
        items = self._take_chunks()
        self._handed += len(items)
        self._last = items[-1].text if items else self._last
        if self._as_text:
            return [item.text for item in items]
        if self._frontier.durable and self._item_type is None:  # the same types before a crash as after it
            return [json.loads(item.text or "") for item in items]
        return [item.value for item in items]

    def _load(self, text: str, number: int) -> Any:
        if self._item_type is None:
            return json.loads(text)
        try:
            return self._item_type.load(text)
        except TypeError as error:
            raise CrawlError(
                f"the state's item {number:,} does not fit {self._item_type.name} ({error}). "
                "Nothing is lost: let the type take it, as with a default for a new field, or use a new state"
            ) from None

    def _take_chunks(self) -> list[Item]:
        items: list[Item] = []
        size = 0
        while size < BATCH_BYTES and self._chunks and self._chunks[0].start == self._handed + len(items):
            chunk = self._chunks.popleft()
            items += chunk.items
            size += chunk.size
        if self._size >= _BUFFER_BYTES:
            self._room.wake()
        self._size -= size
        return items

    async def _check_place(self) -> None:
        self._in_doubt = False
        if self._handed > self._end or (
            self._last is not None and await self._frontier.items(self._handed - 1, 1) != [self._last]
        ):
            raise CrawlError(
                "the state has lost items that an output already holds; "
                "move the output away, and the same command writes it again"
            )

    def advance(self, taken: int, unsure: int = 0) -> None:
        """The reader has had `taken` more items. A later run is to repeat the last `unsure` of them all."""
        was_full = self.is_full()
        self.position += taken + self._unsure - unsure
        self._unsure = unsure
        self._pages_behind = 0
        if was_full:
            self._room.wake()
