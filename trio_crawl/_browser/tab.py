"""One page in a browser context of its own, from its document to its markup.

Requests are intercepted by the DevTools protocol itself. Playwright's routes would not show redirect
hops, and would answer CORS for the server.
"""

from __future__ import annotations

import json
import math
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import trio

from .._model import FetchError, Response
from .._tasks import lone_exception
from . import messages
from .bridge import BrowserError
from .chromium import Chromium
from .cookies import CookieMirror
from .visit import Visit

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

_POLL = 0.05
# A page has settled after so many polls with no request, change or timer. Seconds would not do: on a busy
# machine they pass before the page has had its turn.
_CALM_POLLS = 6
_RESTLESS = 4.0  # seconds after its last request, for a page that never stops changing
_TO_OPEN, _TO_ANSWER = 30.0, 5.0


@cache
def _script(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


class Tab:
    """Owns one browser context, which `render` closes however it ends.

    Each request of the page is answered here, refused, or sent through the visit and so the gate (B1).
    """

    def __init__(self, chromium: Chromium, visit: Visit) -> None:
        self._chromium = chromium
        self._bridge = chromium.bridge
        self._visit = visit
        self._send_paused, self._paused = trio.open_memory_channel[dict[str, Any]](math.inf)
        self._scope = trio.CancelScope()
        self._problem = ""  # why the scope was cancelled
        self._has_document = False
        self._is_loaded = False
        self._destination: str | None = None  # where a script tried to go
        self._hops: dict[str, int] = {}  # of each request that was redirected
        self._open_requests = 0
        self._last_answer = 0.0  # by the stopwatch

    async def render(self) -> str:
        """Raises `BrowserError` if the page or the browser hung or crashed."""
        context = None
        try:
            with self._scope, lone_exception():
                self._allow(_TO_OPEN, "the browser did not open a page")
                context = await self._bridge.call(
                    self._chromium.browser.new_context,
                    user_agent=self._visit.agent,
                    service_workers="block",
                    accept_downloads=False,
                )
                await self._prepare(context)
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._serve, nursery)
                    nursery.start_soon(self._chromium.memory.watch)
                    await self._load(nursery)
                    markup = await self._snapshot()
                    nursery.cancel_scope.cancel()
                await self._cookies.sync()
                return markup
            raise BrowserError(self._problem)
        finally:
            if context is not None:
                with trio.move_on_after(_TO_ANSWER / 2, shield=True), suppress(BrowserError):
                    await self._bridge.call(context.close)

    def _allow(self, seconds: float, problem: str) -> None:
        if not self._scope.cancel_called:
            self._scope.deadline, self._problem = trio.current_time() + seconds, problem

    def _crashed(self, _: object) -> None:
        self._allow(0, self._chromium.memory.cause_of_crash())

    async def _command(self, method: str, **parameters: object) -> dict[str, Any]:
        return await self._bridge.call(self._devtools.send, method, parameters)

    async def _prepare(self, context: BrowserContext) -> None:
        bridge, visit = self._bridge, self._visit
        await bridge.call(context.add_init_script, _script("watch.js"))
        page = await bridge.call(context.new_page)
        self._devtools = await bridge.call(context.new_cdp_session, page)
        self._cookies = CookieMirror(visit.jar, visit.page.url, bridge, context)
        await bridge.listen(page.on, "crash", self._crashed)
        await bridge.listen(page.on, "close", self._crashed)
        await bridge.listen(self._devtools.on, "Fetch.requestPaused", self._send_paused.send_nowait)
        await self._command("Fetch.enable")
        self._frame = (await self._command("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        await self._cookies.sync()

    # Waiting for the page

    async def _load(self, nursery: trio.Nursery) -> None:
        visit = self._visit
        if refusal := (await self._command("Page.navigate", url=visit.page.url)).get("errorText"):
            raise FetchError("render", f"the browser refused the page: {refusal}")
        self._allow(math.inf, "")
        deadline, settled = visit.seconds() + visit.http.timeout, trio.Event()
        nursery.start_soon(self._watch, settled)
        # The stopwatch never runs faster than the clock, so this cannot oversleep.
        while not settled.is_set() and (left := deadline - visit.seconds()) > 0:
            with trio.move_on_after(max(left, _POLL)):
                await settled.wait()
        settled.set()
        late = f"within {visit.http.timeout:g} s"
        self._allow(min(_TO_ANSWER, visit.http.timeout), f"the page hung: its scripts did not yield {late}")
        if self._open_requests and not self._is_loaded:
            raise FetchError("render", f"the page's scripts and styles did not arrive {late}")

    async def _watch(self, settled: trio.Event) -> None:
        visit, calm_polls, last_answer = self._visit, 0, self._last_answer
        while not settled.is_set():
            await trio.sleep(_POLL)
            if self._open_requests and self._is_loaded:
                continue
            is_busy = await self._evaluate("window.__trioCrawlBusy?.()")
            if not isinstance(is_busy, bool):
                continue
            if not self._is_loaded:
                self._is_loaded, self._last_answer = True, visit.seconds()
            if self._open_requests or last_answer != self._last_answer:
                calm_polls, last_answer = 0, self._last_answer
                continue
            calm_polls = 0 if is_busy else calm_polls + 1
            if calm_polls >= _CALM_POLLS or visit.seconds() - last_answer >= _RESTLESS:
                settled.set()

    async def _evaluate(self, expression: str, **where: int) -> object:
        answer = await self._command("Runtime.evaluate", expression=expression, returnByValue=True, **where)
        return answer["result"].get("value", answer.get("exceptionDetails"))

    async def _snapshot(self) -> str:
        # In a world of its own, what the page has done to the built-in objects does not count.
        world = await self._command("Page.createIsolatedWorld", frameId=self._frame)
        limit = self._visit.http.max_bytes
        early = await self._evaluate("window.__trioCrawlDestination?.()")
        destination = self._destination or (early if isinstance(early, str) else None)
        is_reload = destination is not None and destination.partition("#")[0] == self._visit.page.url
        arguments = json.dumps([self._visit.page.url, None if is_reload else destination, limit])
        expression = f"({_script('snapshot.js')})(...{arguments})"
        markup = await self._evaluate(expression, contextId=world["executionContextId"])
        if markup is None or (isinstance(markup, str) and len(markup.encode()) > limit):
            raise FetchError("too_large", f"the rendered page is larger than {limit:,} bytes")
        if not isinstance(markup, str):
            raise FetchError("render", "the rendered page could not be read")
        return markup

    # Answering its requests

    async def _serve(self, nursery: trio.Nursery) -> None:
        async for paused in self._paused:
            nursery.start_soon(self._answer, paused)

    async def _answer(self, paused: dict[str, Any]) -> None:
        with suppress(BrowserError):  # the page has given the request up, or `_watch` will notice
            is_document = paused["resourceType"] == "Document"
            response = self._navigate(paused) if is_document else await self._fetch(paused)
            name = paused["requestId"]
            if response is None:
                await self._command("Fetch.failRequest", requestId=name, errorReason="BlockedByClient")
            else:
                await self._command("Fetch.fulfillRequest", requestId=name, **messages.fulfilment(response))

    def _navigate(self, paused: dict[str, Any]) -> Response:
        """Any document but the first is for the crawl to judge. A 204 leaves the browser where it is."""
        asked = paused["request"]
        if not self._has_document:
            self._has_document = True
            return messages.document_of(self._visit.page)
        if paused["frameId"] != self._frame:  # empty, but a script that waits for it to load goes on
            return Response(200, {"Content-Type": "text/html"})
        if asked["method"] == "GET":
            self._destination = asked["url"] + asked.get("urlFragment", "")
        return Response(204)

    async def _fetch(self, paused: dict[str, Any]) -> Response | None:
        if paused["resourceType"] == "Image":
            return messages.blank_image(paused)
        if (request := messages.wanted_request(paused)) is None:
            return None
        hops = self._hops.pop(paused.get("redirectedRequestId", ""), 0)
        self._open_requests += 1
        try:
            await self._cookies.sync()
            response = await self._visit.fetch(request, is_asset=messages.is_asset(paused), hops=hops)
            if response is not None and "location" in response.headers:
                self._hops[paused["requestId"]] = hops + 1
            if response is not None and "set-cookie" in response.headers:
                await self._cookies.sync()
            return response
        finally:
            self._open_requests -= 1
            self._last_answer = self._visit.seconds()
