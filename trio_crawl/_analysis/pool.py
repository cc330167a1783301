"""The parent's side: a pool of child processes.

`anyio.to_process` keeps its children until the event loop ends, lets a terminal's Ctrl-C reach them, and can
only import by name. So this pool starts its own with `anyio.open_process`, and ends them with its crawl.
"""

from __future__ import annotations

import inspect
import io
import os
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast
from weakref import WeakKeyDictionary

import trio

from .._tasks import is_simulated

if TYPE_CHECKING:
    from anyio.abc import Process

_T = TypeVar("_T")

TIMEOUT = 60.0

_START_TIMEOUT = 60.0
HEADER = 8  # bytes that give a message's length
_BOOT = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "import trio_crawl._page; from trio_crawl._analysis.child import serve; serve(int(sys.argv[1]))"
)

_current: ContextVar[_Pool | None] = ContextVar("analysis pool", default=None)
_lone_turns: trio.lowlevel.RunVar[trio.Semaphore] = trio.lowlevel.RunVar("analyses outside any pool")
# For each page of an asyncio client, what awaits a function on that client's Trio loop.
ways_to_trio: WeakKeyDictionary[object, Callable[[Any], Awaitable[Any]]] = WeakKeyDictionary()
loading: str | None = None  # in a child, the file that is being imported


@asynccontextmanager
async def open_pool(processes: int | None) -> AsyncIterator[None]:
    """Serve the analyses of this block and the tasks that it starts. Processes start when needed."""
    pool, outer = _Pool(trio.Semaphore(processes or _cores())), _current.get()
    _current.set(pool)
    try:
        yield
    finally:
        _current.set(outer)
        await pool.aclose()


async def analyze(function: Callable[[Any], _T], page: object, seconds: float) -> _T:
    name = _checked_name(function)
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds > 0:
        raise ValueError(f"timeout must be a number of seconds above 0, not {seconds!r}")
    if not trio.lowlevel.in_trio_run():
        if (call_on_trio := ways_to_trio.get(page)) is None:
            raise RuntimeError(
                "under asyncio, analyze works only on a page that trio_crawl.aio.open_client fetched; "
                "in a crawl, call it in the callback or in extract"
            )
        return cast(_T, await call_on_trio(partial(analyze, function, page, seconds)))
    if is_simulated():
        await trio.lowlevel.checkpoint()
        return call(function, page)
    if (pool := _current.get()) is not None and not pool.is_closed:
        return cast(_T, await pool.run(name, function, page, seconds))
    _lone_turns.set(turns := _lone_turns.get(trio.Semaphore(_cores())))
    pool = _Pool(turns)
    try:
        return cast(_T, await pool.run(name, function, page, seconds))
    finally:
        await pool.aclose()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _checked_name(function: object) -> str:
    while isinstance(function, partial):
        function = function.func
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise TypeError(f"analyze needs a plain function of a page, not {function!r}")
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    if "<" in name:
        raise TypeError(
            f"analyze cannot send {name} to another process, as it is a lambda or a local function; "
            "define it at the top level of a module, and bind any arguments with functools.partial"
        )
    return name


def call(function: Callable[[Any], _T], page: object) -> _T:
    try:
        return function(page)
    except SystemExit as error:
        raise RuntimeError(f"the analysis called sys.exit({error.code!r})") from error


class _Pool:
    """Owns the children. Each runs one analysis at a time, and none outlives `aclose`."""

    def __init__(self, turns: trio.Semaphore) -> None:
        if loading is not None:
            raise RuntimeError(
                f'{loading} starts its work when imported; put that under `if __name__ == "__main__":`'
            )
        self.is_closed = False
        self._turns = turns
        self._children: set[_Child] = set()
        self._idle: list[_Child] = []

    async def run(self, name: str, function: object, page: object, seconds: float) -> object:
        from . import pickling  # only now, as most crawls never analyse

        async with self._turns:
            request = pickling.pack(name, function, page)
            child = await self._free_child()
            try:
                reply = await child.ask(request, seconds, name)
            except BaseException:
                await self._end(child)
                self._check_open()
                raise
            self._idle.append(child)
        succeeded, value = pickling.ReplyUnpickler(io.BytesIO(reply)).load()
        if succeeded:
            return value
        raise value

    async def aclose(self) -> None:
        self.is_closed = True
        for child in self._children:
            child.kill()
        while self._idle:
            await self._end(self._idle.pop())
        for child in list(self._children):  # a task outside the block is using it, and will clear it away
            await child.ended()

    async def _free_child(self) -> _Child:
        while self._idle:
            if (child := self._idle.pop()).is_alive:
                return child
            await self._end(child)
        self._check_open()
        self._children.add(child := await _Child.start())
        try:
            self._check_open()
            await child.ask(b"", _START_TIMEOUT, "starting a worker")
        except BaseException:
            await self._end(child)
            raise
        return child

    async def _end(self, child: _Child) -> None:
        self._children.discard(child)
        await child.aclose()

    def _check_open(self) -> None:
        if self.is_closed:
            raise trio.ClosedResourceError("the crawl or client ended during the analysis")


class _Child:
    """Our end of a process. Its lifeline is a pipe that is never written to: it dies when that closes."""

    def __init__(self, process: Process, lifeline: io.FileIO) -> None:
        from anyio.streams.buffered import BufferedByteReceiveStream

        assert process.stdin is not None
        assert process.stdout is not None
        self._process, self._lifeline = process, lifeline
        self._requests, self._replies = process.stdin, BufferedByteReceiveStream(process.stdout)

    @classmethod
    async def start(cls) -> _Child:
        import anyio

        theirs, ours = os.pipe()
        lifeline = io.FileIO(ours, "w")
        # A session or group of its own keeps the terminal's Ctrl-C from it.
        apart: dict[str, Any] = {"start_new_session": True, "pass_fds": [theirs]}
        if sys.platform == "win32":
            import subprocess

            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        try:
            command = [sys.executable, "-u", "-c", _BOOT, str(theirs), *map(str, sys.path)]
            return cls(await anyio.open_process(command, stderr=None, **apart), lifeline)
        except BaseException:
            lifeline.close()
            raise
        finally:
            os.close(theirs)

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    async def ask(self, request: bytes, seconds: float, task: str) -> bytes:
        import anyio

        with trio.move_on_after(seconds):
            try:
                await self._requests.send(framed(request))
                length = int.from_bytes(await self._replies.receive_exactly(HEADER))
                return await self._replies.receive_exactly(length)
            except (anyio.IncompleteRead, anyio.BrokenResourceError, trio.BrokenResourceError):
                code = await self._process.wait()
            how = f"exit status {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"
            raise ChildProcessError(f"the process ended during {task} ({how})")
        raise TimeoutError(f"{task} took more than {seconds:g} s")

    def kill(self) -> None:
        self._lifeline.close()
        with suppress(ProcessLookupError):
            self._process.kill()

    async def ended(self) -> None:
        with trio.CancelScope(shield=True):
            await self._process.wait()

    async def aclose(self) -> None:
        self.kill()
        with trio.CancelScope(shield=True):
            await self._process.aclose()


def framed(message: bytes) -> bytes:
    return len(message).to_bytes(HEADER) + message
