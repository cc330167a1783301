"""What to tell a user who mixes asyncio and Trio. Neither's own errors say what to do."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import trio

from ._tasks import log

_ADVICE = (
    "this code uses asyncio, but a crawl's callbacks, setup, start, middleware and stores run on Trio, even "
    "under trio_crawl.aio. Use Trio's equivalent, such as trio.sleep, or yield an item and await asyncio in "
    "your `async for` over trio_crawl.aio.open_crawl"
)

# These errors have no classes of their own.
_SYMPTOMS = (
    "trio.run received unrecognized yield message",
    "no running event loop",
    "There is no current event loop",
    "is bound to a different event loop",
    "should be used inside a task",  # asyncio.timeout, and aiohttp
)


def explained(error: Exception) -> Exception:
    """`error`, or one that says what to do if it came of using asyncio on Trio."""
    if _ADVICE in str(error.args[:1]) or (symptom := _symptom_in(error)) is None:
        return error
    better = RuntimeError(f"{_ADVICE} ({symptom})")
    better.__cause__ = error
    return better


@contextmanager
def explaining_asyncio() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (better := explained(error)) is error:
            raise
        raise better from error


def require_trio(name: str, instead: str | None = None) -> None:
    """`instead` is for a call that `trio_crawl.aio` lacks."""
    if not trio.lowlevel.in_trio_run():
        instead = instead or f"trio_crawl.aio.{name}"
        raise RuntimeError(
            f"trio_crawl.{name} needs Trio; in an asyncio program or a notebook, use {instead}"
        )


def warn_if_blocking_asyncio() -> None:
    """It is no error, as a notebook may well not mind."""
    if (asyncio := sys.modules.get("asyncio")) is not None and asyncio._get_running_loop() is not None:
        log.warning(
            "trio_crawl.run blocks this thread's asyncio loop until the crawl ends; "
            "use `async with trio_crawl.aio.open_crawl(...) as crawl: await crawl.wait()`"
        )


def _symptom_in(error: BaseException, depth: int = 4) -> str | None:
    """Libraries wrap such an error in their own, and nurseries in a group."""
    text = error.args[0] if error.args and isinstance(error.args[0], str) else ""
    if isinstance(error, RuntimeError | TypeError) and any(symptom in text for symptom in _SYMPTOMS):
        return text.partition(". Are you")[0][:200]
    if isinstance(error, AttributeError) and error.name == "create_future" and _raised_in_asyncio(error):
        return "no running event loop"  # as a lock or a queue finds out
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    found = (_symptom_in(cause, depth - 1) for cause in inner if cause is not None and depth)
    return next(filter(None, found), None)


def _raised_in_asyncio(error: BaseException) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__package__") == "asyncio" for frame, _ in frames)
