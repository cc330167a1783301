"""The items that a reader's tasks have taken and not finished. Only a crawl with a folder uses this."""

from __future__ import annotations

import inspect
import math
import sys
from typing import Generic, Literal, TypeAlias, TypeVar
from weakref import WeakSet

import trio
from trio.lowlevel import Task

_Task = TypeVar("_Task")
Fate: TypeAlias = Literal["in hand", "dealt with", "dropped"]

_LOOKS_PER_ITEM = 8  # at other tasks, on average, so that an item costs no more in a large pool


class Hands(Generic[_Task]):
    """The item that each task has in hand. S7: the reader's saved place passes none of them."""

    def __init__(self) -> None:
        self.taken = 0
        self._held: dict[_Task, int] = {}  # in the order of the items
        self._first_dropped = sys.maxsize
        self._looks = 0

    def take(self, task: _Task) -> None:
        self._held.setdefault(task, self.taken)
        self.taken += 1

    def put_down(self, task: _Task, is_last: bool) -> int:
        """How many items have been taken since the first that is unfinished, with that one.

        `is_last` if `task` asks for no more, as it leaves the block or waits for the end.
        """
        self._held.pop(task, None)
        self._looks += _LOOKS_PER_ITEM
        if is_last or self._looks >= len(self._held):
            self._looks = 0
            for other in list(self._held):
                if (fate := self._fate(other, is_last)) == "dropped":
                    self._first_dropped = min(self._first_dropped, self._held.pop(other))
                elif fate == "dealt with":
                    del self._held[other]
        return self.taken - min(self._first_dropped, next(iter(self._held.values()), self.taken))

    def _fate(self, task: _Task, is_last: bool) -> Fate:
        """Of the item that another task took, which may have ended since."""
        raise NotImplementedError


class TrioHands(Hands[Task]):
    """Tasks that follow one another are one reader, which is done with an item at its next step."""

    def __init__(self) -> None:
        super().__init__()
        self._asker: Task | None = None  # the latest
        self._is_shared = False
        self._pools = WeakSet[trio.Nursery]()  # in which more than one task has asked

    def put_down(self, task: Task, is_last: bool) -> int:
        if task is not self._asker and not is_last:
            self._note_turn(task)
        if self._is_shared:
            return super().put_down(task, is_last)
        self._held.clear()
        return 0

    def _note_turn(self, task: Task) -> None:
        before, self._asker = self._asker, task
        if before is not None:
            if task.parent_nursery is not None and task.parent_nursery is before.parent_nursery:
                self._pools.add(task.parent_nursery)
            self._is_shared = self._is_shared or self._fate(before, False) != "dealt with"

    def _fate(self, task: Task, is_last: bool) -> Fate:
        """Trio does not tell how a task ended. But one that did not return has cancelled its nursery."""
        nursery = task.parent_nursery
        if nursery is None or inspect.getcoroutinestate(task.coro) != inspect.CORO_CLOSED:
            return "in hand"
        if not nursery.cancel_scope.cancel_called:
            return "dealt with"
        if is_last or nursery in self._pools:
            return "dropped"
        # The winner of a race cancels its nursery too. It was one if the program reads on afterwards.
        is_open = nursery in nursery.parent_task.child_nurseries
        return "in hand" if is_open or trio.current_effective_deadline() == -math.inf else "dealt with"
