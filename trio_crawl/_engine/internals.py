"""What the command line and the simulator may replace in a crawl. None of it is public."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .._fetch.network import Resolver
from .._frontier.protocol import Frontier, FrontierConfig
from .._page import Page

if TYPE_CHECKING:
    from .._browser.protocol import Renderer
    from .._fetch.exchange import ExchangeObserver
    from .._fetch.host import Host
    from .records import RecordShape

# Told of a page's key, all its links, and those of them that it offers to the queue.
LinksListener: TypeAlias = Callable[[str, list[str], list[str]], None]


class Internals(NamedTuple):
    """The defaults are those of `open_crawl`."""

    resolver: Resolver | None = None
    renderer: Renderer | None = None
    shape: RecordShape | None = None
    describe: Callable[[Page | None], dict[str, Any]] | None = None  # more fields for each record
    selections: tuple[object, ...] = ()  # the options that those come from
    on_error: Callable[[Exception], None] | None = None  # told of exceptions from users' code
    on_seed: Callable[[str], None] | None = None
    on_links: LinksListener | None = None
    # Makes an observer of every exchange, from a way to look up a host.
    observer: Callable[[Callable[[str], Host]], ExchangeObserver] | None = None
    counts_outsiders: bool = False  # the hosts that links lead to, out of scope
    open_frontier: Callable[[FrontierConfig], AbstractAsyncContextManager[Frontier]] | None = None
    window: int = 2048  # jobs that the scheduler holds ahead of need
    buffer: int = 256  # items, or pages, that a slow reader may fall behind
    seeds_ahead: int = 10_000  # pending URLs at which `start()` is left waiting
