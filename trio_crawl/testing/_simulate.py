"""The real engine, run against a simulated web."""

from __future__ import annotations

import os
import random
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Generic, Literal, Unpack, overload

import trio

from .._api.items import Change, Record
from .._api.options import CrawlKeywords, CrawlOptions, ItemlessKeywords, StrPath
from .._api.report import Report
from .._api.spider import ItemT, Spider
from .._api.spider_options import with_spider_options
from .._engine.crawl import open_with
from .._engine.internals import Internals
from .._engine.seeds import Seeds, Target, listed_seeds
from .._model import Headers, Request
from .._page import Page
from .._stores.protocol import Store
from .._web import urls
from ._check import Violation, judge
from ._clockwork import run_seeded
from ._judge.case import Case
from ._log import EPOCH, Exchange
from ._web import SimulatedTransport, Web

_BETWEEN_RUNS = 60.0
FOR_EVER = 100 * 365 * 24 * 60 * 60.0


@dataclass(frozen=True)
class Run(Generic[ItemT]):
    """A finished simulation, as `simulate` returns it.

    Attributes:
        items: What the crawl yielded, in order, as `async for` gives it.
        report: Its `Report`, whose times are those of the fake clock.
        log: This run's `Exchange`s, robots.txt included, in order of arrival.
        random_seed: Give it to `simulate`, with a new web and the same arguments, to replay the run.
    """

    items: list[ItemT] = field(repr=False)
    report: Report
    log: list[Exchange] = field(repr=False)
    random_seed: int
    _new_case: Callable[[], Case] = field(repr=False, compare=False)

    @cached_property
    def _case(self) -> Case:
        """It reads the whole log, which a run that is never checked or drawn need not do."""
        return self._new_case()

    def __getstate__(self) -> dict[str, Any]:
        """For pickle, which could not take the spider or the options that `_new_case` holds."""
        return vars(self) | {"_new_case": partial(copy, self._case)}

    def check(self) -> None:
        """Raise `Violation` if the crawl broke a rule of politeness, under its own options.

        It judges P1 to P11 and P13 to P19. P8 and P9, on retries and scope, are judged only with no `Spider`
        and no middleware, as your own code may repeat or choose a request.
        """
        judge(
            self._case,
            f"To replay it, call simulate with the same arguments and random_seed={self.random_seed}.",
        )

    def write_timeline(self, path: str | os.PathLike[str]) -> None:
        """Draw the run at `path`, as one self-contained HTML page with a lane for each host."""
        from ._timeline import write_timeline

        write_timeline(self._case, path)


def fake_wall_clock() -> float:
    return EPOCH + trio.current_time()


@overload
def simulate(
    web: Web,
    target: Spider[ItemT],
    *,
    refresh: Literal[True],
    clock: trio.abc.Clock | None = ...,
    extract: Callable[[Page], Any] | None = ...,
    stores: Sequence[StrPath | Store[Change[ItemT]]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> Run[Change[ItemT]]: ...
@overload
def simulate(
    web: Web,
    target: Seeds,
    *,
    refresh: Literal[True],
    clock: trio.abc.Clock | None = ...,
    extract: None = ...,
    stores: Sequence[StrPath | Store[Change[Record]]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> Run[Change[Record]]: ...
@overload
def simulate(
    web: Web,
    target: Spider[ItemT],
    *,
    refresh: bool = ...,
    clock: trio.abc.Clock | None = ...,
    extract: Callable[[Page], Any] | None = ...,
    stores: Sequence[StrPath | Store[ItemT]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> Run[ItemT]: ...
@overload
def simulate(
    web: Web,
    target: Seeds,
    *,
    clock: trio.abc.Clock | None = ...,
    extract: None = ...,
    stores: Sequence[StrPath | Store[Record]] = ...,
    **options: Unpack[ItemlessKeywords],
) -> Run[Record]: ...
@overload
def simulate(
    web: Web, target: Seeds, *, clock: trio.abc.Clock | None = ..., **options: Unpack[CrawlKeywords]
) -> Run[Any]: ...
def simulate(
    web: Web, target: Target, *, clock: trio.abc.Clock | None = None, **options: Unpack[CrawlKeywords]
) -> Run:
    """Run the real crawler against `web` on a fake clock, so that hours of waiting take milliseconds.

        web = Web({"https://a.example/": [Reply(status=503), Reply("<title>Home</title>")]})
        run = simulate(web, "https://a.example/")
        assert [record["title"] for record in run.items] == ["Home"]
        run.check()

    Args:
        web: The servers. One that is used again carries on a minute later, with its log and its lists of
            replies as they were; with a `state`, that tests a crawl that resumes.
        target: A URL, an iterable of URLs or `Request`s, or a `Spider`.
        clock: The Trio clock. The default jumps over every wait.
        **options: The options of `run`, but for `fetcher` and `render`. `random_seed` also decides the
            order in which tasks run, and is drawn if not given. `wall_clock` follows the fake clock by
            default, and the web replaces any `Http.transport`.

    Raises:
        Exception: What a callback or a route raised, though in a real crawl it would fail one page only.
        Violation: If the crawl would never end. For the rules of politeness, call `Run.check`.
        RuntimeError: Inside a Trio run. There, give `open_crawl` an `Http(transport=web.transport)`.
        ValueError: If it is given a `fetcher` or `render`, or for what `run` would refuse.
    """
    if trio.lowlevel.in_trio_run():
        raise RuntimeError(
            "simulate makes its own Trio run; in an async test, use Http(transport=web.transport)"
        )
    keywords = with_spider_options(target, options)
    seed = keywords.get("random_seed")
    keywords["random_seed"] = seed = random.getrandbits(32) if seed is None else seed
    keywords.setdefault("wall_clock", fake_wall_clock)
    if keywords.get("fetcher") is not None:
        raise ValueError("simulate takes no fetcher: the web stands in for the network")
    given = CrawlOptions(**keywords)
    earlier = web.log
    transport = SimulatedTransport(web, process=max((each.process for each in earlier), default=-1) + 1)
    chosen = replace(given, http=replace(given.http, transport=transport))
    target = target if isinstance(target, Spider) else listed_seeds(target)
    bugs, seeds = web._bugs, list[str]()
    bugs.clear()

    async def crawl_to_the_end() -> tuple[list[Any], Report]:
        def on_error(error: Exception) -> None:
            bugs.append(error)
            crawl.stop()

        internals = Internals(resolver=transport.resolve, on_error=on_error, on_seed=seeds.append)
        with trio.move_on_after(FOR_EVER):
            async with open_with(target, chosen, internals) as crawl:
                items = [item async for item in crawl]
            return items, crawl.report
        raise Violation(
            f"L2: The crawl ends.\n  It was still waiting after a century (random_seed={seed}).", "L2"
        )

    start = max((each.ended + _BETWEEN_RUNS for each in earlier), default=0.0)
    items, report = run_seeded(crawl_to_the_end, seed, start, clock=clock)
    if bugs:
        raise bugs[0]
    log = [exchange for exchange in web.log if exchange.process == transport.process]

    def new_case() -> Case:
        case = case_of(log, target, seeds, chosen)
        case.is_resumed = bool(report.recovered["seen"])
        return case

    return Run(items, report, log, seed, new_case)


def case_of(log: list[Exchange], target: Target, seeds: list[str], options: CrawlOptions) -> Case:
    is_plain = not isinstance(target, Spider) and not options.middleware
    case = Case(log, options.politeness, options.retry, options.concurrency, seeds, http=options.http)
    case.scope, case.only_follows_links = options.scope or case.scope, is_plain
    case.sitemaps, case.wants_requisites = options.sitemaps, options.requisites
    case.has_state = options.state is not None
    requests = [each for each in (listed_seeds(target) if is_plain else ()) if isinstance(each, Request)]
    case.idempotent = {urls.bare(urls.parse_seed(each.url)) for each in requests if each.idempotent}
    case.own_referers = {Headers(each.headers).get("referer", "") for each in requests}
    return case
