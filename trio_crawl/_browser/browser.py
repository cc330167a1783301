"""The real renderer: it starts Chromium when first needed, and again after a page has hurt it."""

from __future__ import annotations

import trio

from .._model import FetchError
from .._tasks import is_simulated
from .bridge import BrowserError
from .chromium import Chromium, on_path
from .tab import Tab
from .visit import Visit


def _check_clock() -> None:
    if is_simulated():
        raise ValueError("pages cannot be rendered on a fake clock, which would not wait for the browser")


class Browser:
    """Owns every running Chromium. New pages go to the current one; any other ends with its last tab."""

    def __init__(self) -> None:
        self._current: Chromium | None = None
        self._running: list[Chromium] = []  # one that is replaced lets its other pages finish
        self._starting = trio.Lock()

    async def check(self) -> None:
        _check_clock()
        if on_path() is None:
            chromium = Chromium()
            try:
                await chromium.find()
            finally:
                await chromium.aclose()

    async def render(self, visit: Visit) -> str:
        _check_clock()
        # When the whole browser dies, nothing tells which page was to blame, so each gets a second try.
        for _ in range(2):
            chromium = await self._take()
            try:
                return await Tab(chromium, visit).render()
            except BrowserError as error:
                if self._current is chromium:
                    self._current = None
                problem = str(error).partition("\n")[0][:200]
                if await chromium.responds():
                    break
            finally:
                chromium.tabs -= 1
                if chromium is not self._current and not chromium.tabs:
                    await self._close(chromium)
        raise FetchError("render", problem)

    async def aclose(self) -> None:
        """B2: every Chromium ends, even when the crawl is cancelled."""
        self._current = None
        while self._running:
            await self._close(self._running[-1])

    async def _take(self) -> Chromium:
        async with self._starting:
            if self._current is None:
                self._running.append(chromium := Chromium())
                try:
                    await chromium.start()
                except BaseException:
                    await self._close(chromium)
                    raise
                self._current = chromium
            self._current.tabs += 1
            return self._current

    async def _close(self, chromium: Chromium) -> None:
        if chromium in self._running:
            self._running.remove(chromium)
            await chromium.aclose()
