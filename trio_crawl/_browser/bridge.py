"""Playwright needs asyncio, so it gets a loop in a thread. All decisions stay on Trio's side."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import ParamSpec, TypeVar

import trio
from anyio.from_thread import start_blocking_portal

from .._tasks import log

_P = ParamSpec("_P")
_T = TypeVar("_T")


class BrowserError(Exception):
    """A call to Playwright failed. It raises bare `Exception`s too, when its driver has died."""


def _hush() -> None:
    """Calls that nobody waits for any more fail when the browser goes, which is no news."""
    asyncio.get_running_loop().set_exception_handler(lambda _, news: log.debug("Playwright: %s", news))


class Bridge:
    """Owns the asyncio thread. Playwright runs only in it, and results and events come back to Trio's."""

    def __init__(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal("asyncio"))
        self._portal.call(_hush)

    async def call(self, function: Callable[_P, Awaitable[_T]], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """A call that is cancelled here runs on there, as Playwright could not take it back anyway."""
        await trio.lowlevel.checkpoint_if_cancelled()
        done = trio.Event()
        try:
            future = self._portal.start_task_soon(partial(function, *args, **kwargs))
            future.add_done_callback(lambda _: self._post(done.set))
            await done.wait()
            return future.result()
        except Exception as error:
            raise BrowserError(str(error).strip() or type(error).__name__) from error

    async def listen(self, on: Callable[..., object], event: str, handler: Callable[..., object]) -> None:
        """Have `handler` called in Trio's thread. `on` is the method of a Playwright object."""

        async def subscribe() -> None:
            on(event, lambda detail: self._post(handler, detail))

        await self.call(subscribe)

    async def aclose(self) -> None:
        def stop() -> None:
            self._portal.call(self._portal.stop, True)
            self._stack.close()

        await trio.to_thread.run_sync(stop)

    def _post(self, function: Callable[..., object], *arguments: object) -> None:
        with suppress(trio.RunFinishedError):
            self._token.run_sync_soon(function, *arguments)
