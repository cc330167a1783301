"""What a record holds beyond its usual keys, and which pages get one. Only a crawl that asks imports this."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self

import trio

from .._fetch.exchange import Exchange, ExchangeObserver
from .._model import Headers
from .._page import Page, is_empty_shell, is_html, main_of, moved_to, statements_of
from .._stores.unique import Canonicals, Fingerprint, digest_of
from .._web import mime
from .._web.metadata import Statements

if TYPE_CHECKING:
    from .._web.article import Main

_TEXT_TYPES = ("text/plain", "text/markdown", "text/x-markdown")
_FOR_A_FOLDER = ("canonical", "language", "description", "published", "noindex", "digest")


@dataclass(frozen=True)
class RecordShape:
    """The options `--content`, `--main`, `--within`, `--with`, `--unique` and `--ignore-canonical`."""

    content: Literal["text", "markdown", "html"] | None = None
    main: bool = False
    within: str | None = None
    keys: tuple[str, ...] = ()  # of `KEYS`
    unique: bool = False
    ignores_canonical: bool = False
    canonicals: Canonicals = field(default_factory=Canonicals)  # those that `unique` has met in this run

    def for_a_folder(self) -> Self:
        """A folder is written from records alone, so that it can be written again from a state."""
        keys = tuple(dict.fromkeys(self.keys + _FOR_A_FOLDER))
        return replace(self, content=self.content or "markdown", keys=keys)

    def timer(self, wall_clock: Callable[[], float]) -> Callable[[], Timing] | None:
        """What makes an observer for each exchange, if a key needs one."""
        return None if _OF_AN_EXCHANGE.keys().isdisjoint(self.keys) else partial(Timing, wall_clock)

    def wants_text(self, headers: Headers) -> bool:
        """Whether a body that is not HTML is of use."""
        needs_text = self.content is not None or self.unique or "digest" in self.keys
        return needs_text and mime.media_type(headers) in _TEXT_TYPES


class Timing(ExchangeObserver):
    """When a page's last exchange began, and how long it took. Both stay None if there was none."""

    def __init__(self, wall_clock: Callable[[], float]) -> None:
        self._wall_clock = wall_clock
        self.began: str | None = None
        self.seconds: float | None = None
        self.size = 0  # of its body, as it came

    def ended(self, exchange: Exchange) -> None:
        if exchange.role == "request":
            seconds = trio.current_time() - exchange.began
            began = datetime.fromtimestamp(self._wall_clock() - seconds, UTC)
            self.began, self.seconds = began.strftime("%Y-%m-%dT%H:%M:%SZ"), round(seconds, 3)
            self.size = exchange.size


@dataclass(eq=False, repr=False)
class Reading:
    """One page, read for its record. Nothing is worked out unless it is asked for, or more than once."""

    shape: RecordShape
    page: Page
    agents: tuple[str, ...]

    @cached_property
    def statements(self) -> Statements:
        return statements_of(self.page)

    @cached_property
    def noindex(self) -> bool:
        return self.statements.noindex(self.agents)

    @cached_property
    def is_unmatched(self) -> bool:
        within = self.shape.within
        return within is not None and is_html(self.page) and not self.page.select(within)

    @cached_property
    def has_moved(self) -> bool:
        """Such a stub often names its target as canonical, and must not be kept in its place."""
        return moved_to(self.page) not in (None, self.page.url)

    @cached_property
    def digest(self) -> str | None:
        if self.has_moved:
            return None
        main = self.shape.main or self.shape.within is None
        if (text := self._as("text", main=main)) == "":  # as of a page that only shows a picture
            text = self._as("markdown", main=main)
        return None if text is None else digest_of(text)

    def is_shell(self) -> bool:
        """Whether its content is kept or compared, but only its scripts could give it."""
        is_wanted = self.shape.content is not None or self.shape.unique
        return is_wanted and is_html(self.page) and is_empty_shell(self.page)

    def content(self) -> str | None:
        assert self.shape.content is not None
        return self._as(self.shape.content, main=self.shape.main)

    def canonical(self) -> str | None:
        return None if self.shape.ignores_canonical else self.statements.canonical()

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.page.url, self.canonical(), self.digest)

    def headers(self) -> dict[str, str]:
        """Without cookies, which may be a login."""
        return {
            name.lower(): value for name, value in self.page.headers.items() if name.lower() != "set-cookie"
        }

    def size(self) -> int | None:
        """A body that was not wanted may not have been read, and then only its headers can tell."""
        page = self.page
        if page.file is not None:
            return page.file.size
        if is_html(page) or self.shape.wants_text(page.headers):
            return len(page.body)
        stated = page.headers.get("content-length", "")
        is_usable = stated.isdecimal() and len(stated) < 20 and "content-encoding" not in page.headers
        return int(stated) if is_usable else None

    @cached_property
    def _main(self) -> Main:
        return main_of(self.page)

    def _as(self, form: str, *, main: bool) -> str | None:
        page, within = self.page, self.shape.within
        if not is_html(page):
            return page.html if self.shape.wants_text(page.headers) else None
        if within is not None and not self.is_unmatched:
            first = page.select(within)[0]
            return first.html if form == "html" else first.text if form == "text" else first.markdown()
        if main:
            part = self._main
            return part.markup() if form == "html" else part.text() if form == "text" else part.markdown()
        if within is not None:
            return None
        return page.html if form == "html" else page.text() if form == "text" else page.markdown()


_OF_A_PAGE: dict[str, Callable[[Reading], object]] = {
    "canonical": Reading.canonical,
    "language": lambda reading: reading.statements.language(),
    "description": lambda reading: reading.statements.description(),
    "published": lambda reading: reading.statements.published(),
    "noindex": lambda reading: reading.noindex,
    "links": lambda reading: reading.page.links(),
    "headers": Reading.headers,
    "bytes": Reading.size,
    "digest": lambda reading: reading.digest,
}
_OF_AN_EXCHANGE: dict[str, Callable[[Timing], object]] = {
    "seconds": lambda timing: timing.seconds,
    "fetched_at": lambda timing: timing.began,
}
KEYS = (*_OF_A_PAGE, *_OF_AN_EXCHANGE)


def further_keys(shape: RecordShape, reading: Reading | None, timing: Timing | None) -> dict[str, Any]:
    """Every record of a crawl has the same keys. With no page, most are None."""
    found: dict[str, Any] = {} if shape.content is None else {"content": reading and reading.content()}
    for key in shape.keys:
        if key in _OF_A_PAGE:
            found[key] = reading and _OF_A_PAGE[key](reading)
        else:
            found[key] = timing and _OF_AN_EXCHANGE[key](timing)
    return found
