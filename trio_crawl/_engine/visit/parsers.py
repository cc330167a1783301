"""What is made of a page that has ended: a record by the built-in spider, or a user's callbacks."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterable, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import trio

from ..._api.spider import Spider, own_method
from ..._model import Download, Failure, FetchError, Request, Response
from ..._page import Page, is_html, outlinks
from ..._part import part
from ..._stores.items import identity_text, item_json
from ..._web import mime
from ..._web.agents import names_for
from ..commit.cursors import Item
from ..internals import Internals
from ..schedule.job import Job
from .handler import blame

if TYPE_CHECKING:
    from ..._stores.item_type import ItemType


@dataclass(slots=True, eq=False, repr=False)
class PageResult:
    """How a page ended: with a `page`, an `error`, or at a redirect to `location` that is not followed."""

    job: Job
    request: Request  # the first
    url: str  # the last one requested
    chain: tuple[str, ...]
    status: int | None
    content_type: str | None = None
    at_state: str | None = None  # as in `Finish`
    page: Page | None = None
    error: FetchError | None = None
    location: str | None = None
    skip: str | None = None  # the state of a seed that was never asked for
    was_rendered: bool = False  # or failed in the browser
    is_list: bool = False  # it only lists URLs, which are already taken care of
    is_withheld: bool = False  # P18: it refuses the purpose, so only its links are wanted
    tells_of_files: bool = False  # its record has the key `file`

    def cause(self) -> tuple[str, str]:
        """The kind and message of a failed page."""
        if self.error is not None:
            return self.error.kind, self.error.message
        return "status", f"the server answered {self.status}"


@dataclass(slots=True, eq=False, repr=False)
class Parsed:
    """What a page yields. It is committed whole, or not at all."""

    items: list[Item] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    nofollow: list[str] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    requisites: Sequence[str] = ()
    serves_twin: bool = False  # its URL need not be fetched again as a requisite, or as a page


class PageParser(Protocol):
    """Turns a page into items and links. It changes nothing else."""

    async def parse(self, result: PageResult) -> Parsed:
        """S6: if that fails, it sets the result's error."""

    def wants_body(self, request: Request, response: Response) -> bool: ...


@part
class _Parser:
    """What both parsers are given."""

    _agents: tuple[str, ...]
    _needs_json: bool  # whether anything is to store the items
    _internals: Internals

    def __post_init__(self) -> None:
        self._agents = names_for(self._agents)

    def _item(self, value: object) -> Item:
        return Item(value, item_json(value) if self._needs_json else None)

    def _blame(self, error: Exception, culprit: str, result: PageResult) -> FetchError:
        return blame(error, culprit, result.url, self._internals.on_error)


@part
class RecordParser(_Parser):
    """The built-in spider: it follows every link, and yields records or what `extract` returns."""

    _extract: Callable[[Page], Any] | None

    def wants_body(self, request: Request, response: Response) -> bool:
        return mime.may_be_html(response.headers, response.body)

    async def parse(self, result: PageResult) -> Parsed:
        parsed, page, is_followed = Parsed(), result.page, not result.job.is_requisite
        try:
            if page is not None and 200 <= page.status < 300 and is_html(page) and is_followed:
                parsed.links, parsed.nofollow = outlinks(page, self._agents)
                if result.is_withheld:
                    return parsed
                if self._extract is not None and (value := await _call(self._extract, page)) is not None:
                    parsed.items.append(self._item(value))
            if self._extract is None:
                parsed.items += self._records(result, page)
        except Exception as error:
            result.error = self._blame(error, "extract" if self._extract else "reading", result)
            if self._extract is None:
                parsed.items += self._records(result, None)
        return parsed

    def _records(self, result: PageResult, page: Page | None) -> list[Item]:
        return [self._item(self._record(result, page) | self._described(page))]

    def _record(self, result: PageResult, page: Page | None) -> dict[str, Any]:
        entry, error = result.job.entry, result.error
        record: dict[str, Any] = {
            "url": entry.url if error else result.url,
            "status": result.status,
            "title": page.title if page else None,
            "depth": result.job.depth,
            "seed": result.job.seed,
            "referrer": entry.source.referrer,
            "content_type": result.content_type,
            "redirected_from": [] if error else list(result.chain),
            "location": result.location,
            "error": {"kind": error.kind, "message": error.message} if error else None,
        }
        if result.tells_of_files:
            file = page and page.file
            record["file"] = file and {"path": str(file.path), "size": file.size, "sha256": file.sha256}
        return record

    def _described(self, page: Page | None) -> dict[str, Any]:
        describe = self._internals.describe
        return {} if describe is None else describe(page if page and is_html(page) else None)


@part
class SpiderParser(_Parser):
    """Runs a user's spider. A callback that raises loses all that it yielded, and its page fails."""

    _spider: Spider
    _check: Callable[[Request], object]  # raises for a request that cannot be queued
    _item_type: ItemType | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._identify = own_method(self._spider, "item_identity")
        if inspect.iscoroutinefunction(self._identify):
            name = type(self._spider).__name__
            raise TypeError(f"{name}.item_identity must be a plain method: def, with no async")

    def wants_body(self, request: Request, response: Response) -> bool:
        return self._spider.wants_body(request, response)

    async def parse(self, result: PageResult) -> Parsed:
        page = result.page
        if result.job.is_requisite:
            return Parsed()
        if result.location is not None or (result.is_list and result.request.callback is None):
            return Parsed()
        if page is not None and page.status < 400:
            if isinstance(result.request, Download) and not (page.file and result.request.callback):
                return Parsed()
            parsed = await self._run(result.request.callback or self._spider.parse, page, result)
            if parsed is not None:
                return parsed
        failure = Failure(result.request, result.status, *result.cause(), page)
        return await self._run(self._spider.failed, failure, result) or Parsed()

    async def _run(self, function: Callable[..., Any], argument: object, result: PageResult) -> Parsed | None:
        parsed = Parsed()
        try:
            await _drain(function, argument, lambda value: self._collect(value, parsed))
            heeds_nofollow = parsed.requests and result.job.host.policy.nofollow
            if heeds_nofollow and result.page is not None and is_html(result.page):
                parsed.nofollow = outlinks(result.page, self._agents)[1]
        except Exception as error:
            blamed = self._blame(error, getattr(function, "__name__", "the callback"), result)
            result.error = result.error or blamed
            return None
        return parsed

    def _collect(self, value: object, parsed: Parsed) -> None:
        if isinstance(value, Request):
            self._check(value)
            parsed.requests.append(value)
        elif value is not None:
            item = self._item(value) if self._item_type is None else Item(*self._item_type.fit(value))
            parsed.items.append(self._identified(item))

    def _identified(self, item: Item) -> Item:
        if self._identify is None or (identity := self._identify(item.value)) is None:
            return item
        try:
            return Item(item.value, item.text, identity_text(identity))
        except (TypeError, ValueError) as error:
            raise TypeError(f"item_identity must return a JSON value: {error}") from None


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
