"""A Trio `async with` block, held open on a thread for an asyncio program."""

from __future__ import annotations

import asyncio
import math
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

import anyio
import trio

from .._foreign import explaining_asyncio
from .._tasks import log, lone_exception

_T = TypeVar("_T")
_Inner = TypeVar("_Inner")
_Outer = TypeVar("_Outer")
_Call: TypeAlias = Callable[[], Awaitable[None]]

_WATCH = 0.25  # seconds between looks at whether the program that opened the block is still there


class Closed(Exception):
    """The block ended, with no error, before a call did."""


class _BodyFailed(Exception):
    """Stands on Trio's side for an exception in the asyncio block, so that the stop reason is the same."""


class Portal:
    """Owns the thread and its Trio loop. `close` returns only when the block has flushed and both are gone.

    Trio's objects are touched only on that thread, through `post` and `call`.
    """

    def __init__(self) -> None:
        self._token: Future[trio.lowlevel.TrioToken] = Future()
        self._ended: Future[None] = Future()
        self._error: BaseException | None = None
        self._waiters: set[Callable[[], None]] = set()
        self._scope = trio.CancelScope()
        self._calls, self._incoming = trio.open_memory_channel[_Call](math.inf)
        self._has_body_failed = False

    # On asyncio

    async def open(self, block: AbstractAsyncContextManager[_T], wrap: Callable[[_T], _Outer]) -> _Outer:
        """Enter `block` on a new thread, and return what `wrap` makes there of its value."""
        self._loop, self._owner = _running_loop(), threading.current_thread()
        opened: Future[_Outer] = Future()
        serve = partial(self._serve, block, lambda value: opened.set_result(wrap(value)))
        # No daemon, so that a program which ends without leaving the block still flushes.
        self._thread = threading.Thread(
            target=copy_context().run, args=(self._run, serve), name="trio_crawl.aio", daemon=False
        )
        self._thread.start()
        try:
            return await self._result(opened)
        except BaseException as error:
            await self.close(error)
            raise

    async def close(self, body_error: BaseException | None) -> None:
        """Leave the block as the asyncio one was left, and raise the block's own error if it has one."""
        self.post(partial(self._leave, body_error))
        cancelled = None
        # anyio, and so Starlette, cancels again at every turn of the loop, which would make this one spin.
        with anyio.CancelScope(shield=True):
            while not self._ended.done():
                try:
                    await self._wait(self._ended)
                except asyncio.CancelledError as error:
                    cancelled = error
        self._thread.join()  # it has nothing left to do but return
        if self._error is not None and not _holds(body_error, self._error):
            if isinstance(body_error, Exception):
                raise BaseExceptionGroup("the block and its crawl both failed", [body_error, self._error])
            raise self._error
        if cancelled is not None and body_error is None:
            raise cancelled

    async def call(self, function: Callable[[], Awaitable[_T]]) -> _T:
        """Await `function()` on Trio, and cancel it if this is. Raises `Closed`, or the block's error."""
        if self.is_current():
            return await function()
        result: Future[_T] = Future()
        scope = trio.CancelScope()

        async def answer() -> None:
            with scope:
                try:
                    with explaining_asyncio():
                        result.set_result(await function())
                except Exception as error:
                    result.set_exception(error)

        self.post(partial(self._submit, answer))
        try:
            return await self._result(result)
        finally:
            if not result.done():
                self.post(scope.cancel)

    def check(self) -> None:
        """Raise the error that ended the block, if one has."""
        if self._error is not None:
            raise self._error

    async def _result(self, future: Future[_T]) -> _T:
        await self._wait(future)
        if future.done():
            return future.result()
        self.check()
        raise Closed

    async def _wait(self, future: Future[Any]) -> None:
        """Until `future` is done or the thread has ended."""
        loop, woken = _running_loop(), asyncio.Event()

        def wake(*_: object) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(woken.set)

        self._waiters.add(wake)
        try:
            future.add_done_callback(wake)
            if not self._ended.done():
                await woken.wait()
        finally:
            self._waiters.discard(wake)

    # On any thread

    def is_current(self) -> bool:
        return threading.current_thread() is self._thread

    def post(self, function: Callable[[], object]) -> bool:
        """Have Trio call `function`, after all that was posted before. False if its loop has ended."""
        if not self._token.done():
            self._token.add_done_callback(lambda _: self.post(function))
            return True
        try:
            self._token.result().run_sync_soon(function)
        except trio.RunFinishedError:
            return False
        return True

    # On the Trio thread

    def _run(self, serve: _Call) -> None:
        try:
            trio.run(serve)
        except BaseException as error:
            self._error = error
            if self._is_abandoned():
                log.error("a crawl failed, and its program is no longer there to hear", exc_info=error)
        self._ended.set_result(None)
        for wake in self._waiters.copy():
            wake()

    async def _serve(self, block: AbstractAsyncContextManager[_T], on_open: Callable[[_T], None]) -> None:
        self._token.set_result(trio.lowlevel.current_trio_token())
        trio.lowlevel.spawn_system_task(self._watch)
        try:
            with lone_exception(), self._scope:
                async with block as value:
                    on_open(value)
                    await self._take_calls()
        except BaseExceptionGroup as group:
            if (rest := group.split(_BodyFailed)[1]) is not None:
                raise (rest.exceptions[0] if len(rest.exceptions) == 1 else rest) from None
        except _BodyFailed:
            pass

    async def _take_calls(self) -> None:
        """Calls start from inside the block, as they need its context: the analysis pool is in it."""
        async with trio.open_nursery() as calls:
            async for call in self._incoming:
                calls.start_soon(call)
            calls.cancel_scope.cancel()
        if self._has_body_failed:
            raise _BodyFailed

    def _submit(self, call: _Call) -> None:
        with suppress(trio.ClosedResourceError):  # its caller hears when the thread ends
            self._calls.send_nowait(call)

    def _leave(self, body_error: BaseException | None) -> None:
        if body_error is None or isinstance(body_error, Exception):
            self._has_body_failed = body_error is not None
            self._calls.close()
        else:
            self._scope.cancel()

    async def _watch(self) -> None:
        while not self._is_abandoned():  # noqa: ASYNC110 (neither a thread nor a loop announces its end)
            await trio.sleep(_WATCH)
        self._scope.cancel()

    def _is_abandoned(self) -> bool:
        owner = threading.main_thread() if self._owner.daemon else self._owner
        return self._loop.is_closed() or not owner.is_alive()


class Block(Generic[_Inner, _Outer]):
    """The asyncio `async with` for a Trio one.

    It is no generator, as asyncio would close that behind the back of a user's generator round it.
    """

    def __init__(
        self,
        block: AbstractAsyncContextManager[_Inner],
        wrap: Callable[[_Inner, Portal], _Outer],
        on_success: Callable[[_Outer], None] | None = None,
    ) -> None:
        self._block, self._wrap, self._on_success = block, wrap, on_success
        self._portal: Portal | None = None

    async def __aenter__(self) -> _Outer:
        if self._portal is not None:
            raise RuntimeError("this block has been entered already; call open_crawl or open_client again")
        self._portal = portal = Portal()
        self._value = await portal.open(self._block, lambda inner: self._wrap(inner, portal))
        return self._value

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        assert self._portal is not None
        if error is None and self._on_success is not None:
            self._on_success(self._value)
        await self._portal.close(error)


def _running_loop() -> asyncio.AbstractEventLoop:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        raise RuntimeError(
            "trio_crawl.aio needs a running asyncio loop; on Trio, which includes a crawl's callbacks, "
            "use trio_crawl.open_crawl or trio_crawl.open_client"
        ) from None


def _holds(outer: BaseException | None, error: BaseException) -> bool:
    if isinstance(outer, BaseExceptionGroup) and any(_holds(inner, error) for inner in outer.exceptions):
        return True
    return outer is error or (outer is not None and outer.__cause__ is error)
