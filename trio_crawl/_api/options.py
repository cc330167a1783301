"""The keyword options of `open_crawl`, `run` and `open_client`."""

from __future__ import annotations

import inspect
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypedDict

from .._analysis.pool import _cores
from .._fetch import open_files
from .._fetch.session import FetchOptions
from .._frontier.opening import check_state, is_shared
from .._model import Fetcher, Middleware
from .._page import PARSERS, Page
from .._policy import Budget, Http, Politeness, Retry, Scope, check_choice, check_count, check_seconds
from .._stores.paths import check_archive, check_distinct, check_folder, check_writable
from .._stores.protocol import Store
from .._tasks import is_simulated, log

if TYPE_CHECKING:
    from .announcer import Announcer
    from .events import Event

StrPath: TypeAlias = str | os.PathLike[str]
Parser: TypeAlias = Literal["turbohtml", "html5lib"]
Render: TypeAlias = Literal["auto", "always"] | Callable[[Page], bool] | None

# The open files that a run keeps clear of its connections.
_PASSING_FILES = 16  # imports, the report, and the user's own code
_BROWSER_FILES = 20  # two browsers, while one replaces the other
_ARCHIVE_FILES = 64  # large bodies on their way into it
_DATABASE_FILES = 6  # a state or an output, with its lock and its journals


class ClientKeywords(TypedDict, total=False):
    """The keywords of `open_client`, for type checkers. They are the fields of `ClientOptions`."""

    politeness: Politeness
    retry: Retry
    http: Http
    concurrency: int
    fetcher: Fetcher | None
    middleware: Sequence[Middleware]
    render: Render
    parser: Parser
    processes: int | None
    on_event: Callable[[Event], object] | None
    wall_clock: Callable[[], float]
    random_seed: int | None


class ItemlessKeywords(ClientKeywords, total=False):
    """The keywords of `open_crawl` that have no bearing on the items' type."""

    scope: Scope | None
    budget: Budget
    keep_open: bool
    sitemaps: bool
    requisites: bool
    state: StrPath | None
    retry_failed: bool
    trust_lastmod: bool
    lease: float
    report_path: StrPath | None
    downloads: StrPath | None
    warc: StrPath | None


class CrawlKeywords(ItemlessKeywords, total=False):
    """The keywords of `open_crawl`, for type checkers. They are the fields of `CrawlOptions`."""

    extract: Callable[[Page], Any] | None
    stores: Sequence[StrPath | Store]
    refresh: bool


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClientOptions(FetchOptions):
    """The options of `open_client`, with their defaults. One that exists has been checked."""

    render: Render = None
    parser: Parser = "turbohtml"
    processes: int | None = None
    on_event: Callable[[Event], object] | None = None

    def __post_init__(self) -> None:
        self._check_types(politeness=Politeness, retry=Retry, http=Http)
        check_count("concurrency", self.concurrency, 1)
        if self.processes is not None:
            check_count("processes", self.processes, 1)
        check_choice("parser", self.parser, PARSERS)
        self._check_functions("fetcher", "on_event", "wall_clock")
        if inspect.iscoroutinefunction(self.on_event):
            raise TypeError("on_event must be a plain function, not an async one")
        if not (self.render in (None, "auto", "always") or callable(self.render)):
            raise ValueError(f"render must be 'auto', 'always' or a function of a Page, not {self.render!r}")
        if inspect.iscoroutinefunction(self.render):
            raise TypeError("render must be a plain function, not an async one")
        if not isinstance(self.middleware, Iterable):
            raise TypeError(f"middleware must be a list of functions, not {self.middleware!r}")
        object.__setattr__(self, "middleware", tuple(self.middleware))
        for wrap in self.middleware:
            if not callable(wrap):
                raise TypeError(f"middleware: {wrap!r} is not a function")

    def announcer(self) -> Announcer | None:
        """None if nobody is listening, so that no event need be built."""
        if self.on_event is None and not log.isEnabledFor(logging.DEBUG):
            return None
        from .announcer import Announcer

        return Announcer(self.on_event)

    def fitted(self) -> Self:
        """These options, lowered with a warning to what the limit on open files leaves room for now."""
        if is_simulated():  # which opens no socket, and must run alike on every machine
            return self
        limit, processes = open_files.file_limit(), self.processes or _cores()
        taken = open_files.files_open() + self._files_kept()
        fit = open_files.fit(limit, taken, self.concurrency, processes)
        lowered = [
            f"{name} from {asked} to {given}"
            for name, asked, given in [
                ("concurrency", self.concurrency, fit.concurrency),
                ("processes", self.processes or 0, fit.processes),
            ]
            if given < asked
        ]
        if lowered:
            log.warning(
                "the limit of %d open files lowers %s; `ulimit -n %d` would be enough",
                limit,
                " and ".join(lowered),
                taken + open_files.files_needed(self.concurrency, processes),
            )
        fitted = copy(self)
        vars(fitted).update(concurrency=fit.concurrency, processes=fit.processes, file_shares=fit.shares)
        return fitted

    def _files_kept(self) -> int:
        browser = 0 if self.render is None else _BROWSER_FILES
        return _PASSING_FILES + browser + (0 if self.http.cache is None else open_files.CACHE_FILES)

    def _check_types(self, **kinds: type) -> None:
        for name, kind in kinds.items():
            if not isinstance(getattr(self, name), kind):
                raise TypeError(f"{name} must be a {kind.__name__}, not {getattr(self, name)!r}")

    def _check_functions(self, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                raise TypeError(f"{name} must be a function, not {getattr(self, name)!r}")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CrawlOptions(ClientOptions):
    """The options of `open_crawl`, with their defaults. One that exists has been checked."""

    scope: Scope | None = None
    budget: Budget = field(default_factory=Budget)
    extract: Callable[[Page], Any] | None = None
    stores: Sequence[StrPath | Store] = ()
    keep_open: bool = False
    sitemaps: bool = False
    requisites: bool = False
    state: StrPath | None = None
    retry_failed: bool = False
    refresh: bool = False
    trust_lastmod: bool = False
    lease: float = 30.0
    report_path: StrPath | None = None
    downloads: StrPath | None = None
    warc: StrPath | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_types(budget=Budget, requisites=bool, **({} if self.scope is None else {"scope": Scope}))
        self._check_functions("extract")
        is_one = isinstance(self.stores, str | os.PathLike) or hasattr(self.stores, "write")
        object.__setattr__(self, "stores", (self.stores,) if is_one else tuple(self.stores))
        for store in self.stores:
            if not isinstance(store, str | os.PathLike) and not hasattr(store, "write"):
                raise TypeError(f"stores: {store!r} is neither a path nor a Store")
        check_seconds("lease", self.lease)
        if self.lease < 1:
            raise ValueError(f"lease must be at least 1 second, not {self.lease!r}")
        if self.state is None and self.retry_failed:
            raise ValueError("retry_failed needs a state, which is what remembers the failures")
        self._check_refresh()
        if self.downloads is not None:
            check_folder(self.downloads, "downloads")
        if self.report_path is not None:
            check_writable(self.report_path)
        if self.warc is not None:
            check_archive(self.warc)
        paths = [
            path
            for path in (*self.stores, self.report_path, self.warc)
            if isinstance(path, str | os.PathLike)
        ]
        check_distinct(paths)
        if self.state is not None:
            check_state(self.state, paths)

    def _check_refresh(self) -> None:
        self._check_types(refresh=bool, trust_lastmod=bool)
        if self.refresh and self.state is None:
            raise ValueError(
                "refresh needs a folder as its state (--state DIR), which remembers the last round"
            )
        if self.refresh and is_shared(self.state):
            raise ValueError("refresh does not work on Redis; give a folder as its state (--state DIR)")
        if self.trust_lastmod and not self.refresh:
            raise ValueError("trust_lastmod needs refresh (--refresh), which remembers each page's lastmod")
        if self.trust_lastmod:
            object.__setattr__(self, "sitemaps", True)

    def _files_kept(self) -> int:
        archive = 0 if self.warc is None else 1 + min(self.concurrency, _ARCHIVE_FILES)
        return (
            super()._files_kept() + archive + _DATABASE_FILES * (len(self.stores) + (self.state is not None))
        )
