"""The real engine, run against a simulated web."""

from __future__ import annotations

import os
import random
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import trio

from .._api.options import CrawlKeywords, CrawlOptions
from .._api.report import Report
from .._api.spider import Spider
from .._engine.crawl import open_with
from .._engine.internals import Internals
from .._engine.seeds import Target, listed_seeds
from ._check import Violation, judge
from ._clockwork import run_seeded
from ._judge.case import Case
from ._log import EPOCH, Exchange
from ._web import SimulatedTransport, Web

_BETWEEN_RUNS = 60.0
FOR_EVER = 100 * 365 * 24 * 60 * 60.0


@dataclass(frozen=True)
class Run:
    """A finished simulation."""

    items: list[Any] = field(repr=False)
    report: Report
    log: list[Exchange] = field(repr=False)
    random_seed: int
    _case: Case = field(repr=False, compare=False)

    def check(self) -> None:
        """Raise `Violation` if the crawl broke a rule of politeness."""
        judge(
            self._case,
            f"To replay it, call simulate with the same arguments and random_seed={self.random_seed}.",
        )

    def write_timeline(self, path: str | os.PathLike[str]) -> None:
        """Draw the run as one self-contained HTML page."""
        from ._timeline import write_timeline

        write_timeline(self._case, path)


def fake_wall_clock() -> float:
    return EPOCH + trio.current_time()


def simulate(
    web: Web, target: Target, *, clock: trio.abc.Clock | None = None, **options: Unpack[CrawlKeywords]
) -> Run:
    """Crawl `web` on a fake clock. It takes the options of `run`, and re-raises a callback's exception.

    A web that is used again carries on a minute later, with its log and its lists of replies as they were.
    """
    if trio.lowlevel.in_trio_run():
        raise RuntimeError(
            "simulate makes its own Trio run; in an async test, use Http(transport=web.transport)"
        )
    seed = options.get("random_seed")
    options["random_seed"] = seed = random.getrandbits(32) if seed is None else seed
    options.setdefault("wall_clock", fake_wall_clock)
    if options.get("fetcher") is not None:
        raise ValueError("simulate takes no fetcher: the web stands in for the network")
    given = CrawlOptions(**options)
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
    return Run(items, report, log, seed, case_of(log, target, seeds, chosen))


def case_of(log: list[Exchange], target: Target, seeds: list[str], options: CrawlOptions) -> Case:
    is_plain = not isinstance(target, Spider) and not options.middleware
    case = Case(log, options.politeness, options.retry, options.concurrency, seeds, http=options.http)
    case.scope, case.only_follows_links = options.scope or case.scope, is_plain
    case.sitemaps = options.sitemaps
    return case
