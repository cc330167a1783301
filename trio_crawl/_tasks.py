"""Small pieces of Trio plumbing."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import trio

_T = TypeVar("_T")

log = logging.getLogger("trio_crawl")


class Halted(BaseException):
    """The crawl is stopping, so no new exchange starts. Like a cancellation, it passes through middleware."""


class Wakeup:
    """Wakes every task that is waiting. A waiter checks its own condition first, so none is missed."""

    __slots__ = ("_lot",)

    def __init__(self) -> None:
        self._lot = trio.lowlevel.ParkingLot()

    def wake(self) -> None:
        if self._lot:
            self._lot.unpark_all()

    async def wait(self, deadline: float = math.inf) -> None:
        if deadline == math.inf:
            await self._lot.park()
            return
        with trio.move_on_at(deadline):
            await self._lot.park()


def is_simulated() -> bool:
    """Whether the clock jumps when all tasks are idle. A real thread or process would be jumped over."""
    return math.isfinite(getattr(trio.lowlevel.current_clock(), "autojump_threshold", math.inf))


async def in_thread(function: Callable[..., _T], *arguments: object, abandon: bool = False) -> _T:
    """Run blocking work off the event loop, or inline on a fake clock."""
    if is_simulated():
        await trio.lowlevel.checkpoint()
        return function(*arguments)
    # Not under Trio's shared limit on threads, which slow DNS look-ups can use up. Callers are few.
    limiter = trio.CapacityLimiter(1)
    return await trio.to_thread.run_sync(function, *arguments, abandon_on_cancel=abandon, limiter=limiter)


@contextmanager
def lone_exception() -> Iterator[None]:
    """Let a single exception out of our nurseries bare, as callers do not know that there are any."""
    try:
        yield
    except BaseExceptionGroup as group:
        leaves = _leaves(group)
        errors = [leaf for leaf in leaves if not isinstance(leaf, trio.Cancelled)] or leaves[:1]
        if len(errors) != 1:
            raise
        lone = errors[0]
    else:
        return
    context = lone.__context__
    try:
        raise lone
    finally:
        lone.__context__ = context


def _leaves(error: BaseException) -> list[BaseException]:
    if isinstance(error, BaseExceptionGroup) and error.message == "Exceptions from Trio nursery":
        return [leaf for inner in error.exceptions for leaf in _leaves(inner)]
    return [error]
