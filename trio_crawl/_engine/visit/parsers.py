"""What is made of a page that has ended: a record by the built-in spider, or a user's callbacks."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Protocol

import trio

from ..._api.options import Internals
from ..._api.spider import Spider
from ..._model import Failure, FetchError, Request, Response
from ..._page import Page, is_html, outlinks
from ..._stores.protocol import to_json
from ..._tasks import log
from ..._web import mime
from ..._web.sitemaps import Sitemap
from ..commit.cursors import Item
from ..schedule.job import Job


@dataclass(slots=True)
class Ending:
    """How a page ended: with a `page`, an `error`, or at a redirect to `location` that is not followed."""

    job: Job
    request: Request  # the first
    url: str  # the last one requested
    chain: tuple[str, ...]
    status: int | None
    content_type: str | None = None
    page: Page | None = None
    error: FetchError | None = None
    location: str | None = None
    sitemap: Sitemap | None = None  # if the page turned out to be one


@dataclass(slots=True)
class Output:
    items: list[Item] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    nofollow: list[str] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)


class Reader(Protocol):
    async def read(self, ending: Ending) -> Output:
        """If reading fails, it sets the ending's error."""

    def wants_body(self, request: Request, response: Response) -> bool: ...


@dataclass(frozen=True, slots=True)
class Reading:
    """What both readers need."""

    agents: tuple[str, ...]
    stored: bool  # whether items must be JSON
    internals: Internals

    def item(self, value: object) -> Item:
        return Item(value, to_json(value) if self.stored else None)

    def blame(self, error: Exception, culprit: str, url: str) -> FetchError:
        """Turn an exception from a user's code into the failure of one page."""
        if isinstance(error, FetchError) and error.kind == "too_large":  # markup is parsed on first use
            return error
        log.error("%s raised for %s", culprit, url, exc_info=error)
        if self.internals.on_error is not None:
            self.internals.on_error(error)
        return FetchError("callback", f"{culprit} raised {type(error).__name__}: {error}"[:1000])


class Recorder:
    """The built-in spider: it follows every link, and yields records or what `extract` returns."""

    def __init__(self, reading: Reading, extract: Callable[[Page], Any] | None) -> None:
        self._reading = reading
        self._extract = extract

    def wants_body(self, request: Request, response: Response) -> bool:
        if response.body:
            return mime.is_html(response.headers, response.body)
        return mime.may_be_html(response.headers)

    async def read(self, ending: Ending) -> Output:
        output, page = Output(), ending.page
        try:
            if page is not None and 200 <= page.status < 300 and is_html(page):
                output.links, output.nofollow = outlinks(page, self._reading.agents)
                if self._extract is not None and (value := await _call(self._extract, page)) is not None:
                    output.items.append(self._reading.item(value))
            if self._extract is None:
                output.items.append(self._record(ending, page))
        except Exception as error:
            ending.error = self._reading.blame(error, "extract" if self._extract else "reading", ending.url)
            if self._extract is None:
                output.items.append(self._record(ending, None))
        return output

    def _record(self, ending: Ending, page: Page | None) -> Item:
        entry, error = ending.job.entry, ending.error
        record = {
            "url": entry.url if error else ending.url,
            "status": ending.status,
            "title": page.title if page else None,
            "depth": ending.job.depth,
            "seed": entry.source.seed or entry.url,
            "referrer": entry.source.referrer,
            "content_type": ending.content_type,
            "redirected_from": [] if error else list(ending.chain),
            "location": ending.location,
            "error": {"kind": error.kind, "message": error.message} if error else None,
        }
        if (describe := self._reading.internals.describe) is not None:
            record |= describe(page if page and is_html(page) else None)
        return self._reading.item(record)


class Callbacks:
    """Runs a user's spider."""

    def __init__(self, reading: Reading, spider: Spider, check: Callable[[Request], object]) -> None:
        self._reading = reading
        self._spider = spider
        self._check = check

    def wants_body(self, request: Request, response: Response) -> bool:
        return self._spider.wants_body(request, response)

    async def read(self, ending: Ending) -> Output:
        page = ending.page
        if ending.location is not None or (ending.sitemap is not None and ending.request.callback is None):
            return Output()
        if page is not None and page.status < 400:
            output = await self._run(ending.request.callback or self._spider.parse, page, ending)
            if output is not None:
                return output
        failure = Failure(ending.request, ending.status, *cause_of(ending))
        return await self._run(self._spider.failed, failure, ending) or Output()

    async def _run(self, function: Callable[..., Any], argument: object, ending: Ending) -> Output | None:
        output = Output()
        try:
            await _drain(function, argument, lambda value: self._collect(value, output))
            heeds_nofollow = output.requests and ending.job.host.policy.nofollow
            if heeds_nofollow and ending.page is not None and is_html(ending.page):
                output.nofollow = outlinks(ending.page, self._reading.agents)[1]
        except Exception as error:
            blamed = self._reading.blame(error, getattr(function, "__name__", "the callback"), ending.url)
            ending.error = ending.error or blamed
            return None
        return output

    def _collect(self, value: object, output: Output) -> None:
        if isinstance(value, Request):
            self._check(value)
            output.requests.append(value)
        elif value is not None:
            output.items.append(self._reading.item(value))


def cause_of(ending: Ending) -> tuple[str, str]:
    """The kind and message of a failed page."""
    if ending.error is not None:
        return ending.error.kind, ending.error.message
    return "status", f"the server answered {ending.status}"


# Ctrl-C may interrupt a user's code anywhere, but the engine's only where it is consistent.
@trio.lowlevel.disable_ki_protection
async def _call(function: Callable[..., Any], argument: object) -> Any:
    result = function(argument)
    return await result if inspect.isawaitable(result) else result


@trio.lowlevel.disable_ki_protection
async def _drain(function: Callable[..., Any], argument: object, collect: Callable[[object], None]) -> None:
    """There is no checkpoint of ours between yields, so a callback may yield inside a cancel scope."""
    result = await _call(function, argument)
    if inspect.isasyncgen(result):
        async with aclosing(result):
            async for value in result:
                collect(value)
    elif isinstance(result, AsyncIterable):
        async for value in result:
            collect(value)
    else:
        for value in result if inspect.isgenerator(result) or isinstance(result, list) else [result]:
            collect(value)
