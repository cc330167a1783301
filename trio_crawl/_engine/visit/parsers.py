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
class PageResult:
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
class Parsed:
    items: list[Item] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    nofollow: list[str] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)


class PageParser(Protocol):
    async def read(self, result: PageResult) -> Parsed:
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


class RecordParser:
    """The built-in spider: it follows every link, and yields records or what `extract` returns."""

    def __init__(self, reading: Reading, extract: Callable[[Page], Any] | None) -> None:
        self._reading = reading
        self._extract = extract

    def wants_body(self, request: Request, response: Response) -> bool:
        if response.body:
            return mime.is_html(response.headers, response.body)
        return mime.may_be_html(response.headers)

    async def read(self, result: PageResult) -> Parsed:
        output, page = Parsed(), result.page
        try:
            if page is not None and 200 <= page.status < 300 and is_html(page):
                output.links, output.nofollow = outlinks(page, self._reading.agents)
                if self._extract is not None and (value := await _call(self._extract, page)) is not None:
                    output.items.append(self._reading.item(value))
            if self._extract is None:
                output.items.append(self._record(result, page))
        except Exception as error:
            result.error = self._reading.blame(error, "extract" if self._extract else "reading", result.url)
            if self._extract is None:
                output.items.append(self._record(result, None))
        return output

    def _record(self, result: PageResult, page: Page | None) -> Item:
        entry, error = result.job.entry, result.error
        record = {
            "url": entry.url if error else result.url,
            "status": result.status,
            "title": page.title if page else None,
            "depth": result.job.depth,
            "seed": entry.source.seed or entry.url,
            "referrer": entry.source.referrer,
            "content_type": result.content_type,
            "redirected_from": [] if error else list(result.chain),
            "location": result.location,
            "error": {"kind": error.kind, "message": error.message} if error else None,
        }
        if (describe := self._reading.internals.describe) is not None:
            record |= describe(page if page and is_html(page) else None)
        return self._reading.item(record)


class SpiderParser:
    """Runs a user's spider."""

    def __init__(self, reading: Reading, spider: Spider, check: Callable[[Request], object]) -> None:
        self._reading = reading
        self._spider = spider
        self._check = check

    def wants_body(self, request: Request, response: Response) -> bool:
        return self._spider.wants_body(request, response)

    async def read(self, result: PageResult) -> Parsed:
        page = result.page
        if result.location is not None or (result.sitemap is not None and result.request.callback is None):
            return Parsed()
        if page is not None and page.status < 400:
            output = await self._run(result.request.callback or self._spider.parse, page, result)
            if output is not None:
                return output
        failure = Failure(result.request, result.status, *cause_of(result))
        return await self._run(self._spider.failed, failure, result) or Parsed()

    async def _run(self, function: Callable[..., Any], argument: object, result: PageResult) -> Parsed | None:
        output = Parsed()
        try:
            await _drain(function, argument, lambda value: self._collect(value, output))
            heeds_nofollow = output.requests and result.job.host.policy.nofollow
            if heeds_nofollow and result.page is not None and is_html(result.page):
                output.nofollow = outlinks(result.page, self._reading.agents)[1]
        except Exception as error:
            blamed = self._reading.blame(error, getattr(function, "__name__", "the callback"), result.url)
            result.error = result.error or blamed
            return None
        return output

    def _collect(self, value: object, output: Parsed) -> None:
        if isinstance(value, Request):
            self._check(value)
            output.requests.append(value)
        elif value is not None:
            output.items.append(self._reading.item(value))


def cause_of(result: PageResult) -> tuple[str, str]:
    """The kind and message of a failed page."""
    if result.error is not None:
        return result.error.kind, result.error.message
    return "status", f"the server answered {result.status}"


# Ctrl-C may interrupt a user's code anywhere, but the engine's only where it is consistent.
@trio.lowlevel.disable_ki_protection
async def _call(function: Callable[..., Any], argument: object) -> Any:
    outcome = function(argument)
    return await outcome if inspect.isawaitable(outcome) else outcome


@trio.lowlevel.disable_ki_protection
async def _drain(function: Callable[..., Any], argument: object, collect: Callable[[object], None]) -> None:
    """There is no checkpoint of ours between yields, so a callback may yield inside a cancel scope."""
    outcome = await _call(function, argument)
    if inspect.isasyncgen(outcome):
        async with aclosing(outcome):
            async for value in outcome:
                collect(value)
    elif isinstance(outcome, AsyncIterable):
        async for value in outcome:
            collect(value)
    else:
        for value in outcome if inspect.isgenerator(outcome) or isinstance(outcome, list) else [outcome]:
            collect(value)
