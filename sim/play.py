"""Runs the real engine in a world, and gathers all that a rule may judge."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field, replace
from typing import Any

import trio

from trio_crawl import Failed, Report
from trio_crawl._api.options import CrawlOptions
from trio_crawl._engine.crawl import open_with
from trio_crawl._engine.internals import Internals
from trio_crawl.testing._clockwork import run_seeded
from trio_crawl.testing._judge.case import Case
from trio_crawl.testing._simulate import FOR_EVER, case_of, fake_wall_clock
from trio_crawl.testing._web import SimulatedTransport

from .cluster import Link, share_the_crawl
from .crashes import crash_and_resume
from .worlds import World

_MOST_STEPS = 2_000_000
_STALL = 3600.0


@dataclass
class Outcome:
    world: World
    options: CrawlOptions
    case: Case = field(init=False)
    items: list[Any] = field(default_factory=list)
    failures: list[tuple[float, Failed]] = field(default_factory=list)
    report: Report | None = None
    error: BaseException | None = None
    hung: bool = False
    ended: float = 0.0
    cancelled: bool = False  # while the crawl's block was open
    cancellation_came_out: bool = False
    tasks_left: int = 0
    stored: dict[str, list[str]] = field(default_factory=dict)  # after crashes, the URLs in each store
    links: list[Link] = field(default_factory=list)  # each worker's, to Redis
    silences: list[tuple[int, float, float]] = field(default_factory=list)  # which worker, from when to when

    @property
    def is_whole(self) -> bool:
        """The crawl ran out of work, with nothing to stop it sooner."""
        return self.report is not None and self.report.stop_reason == "finished" and not self.cancelled

    def open_crawl(self, transport: SimulatedTransport, open_frontier=None, **more: Any):
        """One process of this world's crawl."""

        def on_event(event: object) -> None:
            if isinstance(event, Failed):
                self.failures.append((trio.current_time(), event))

        http = replace(self.options.http, transport=transport)
        options = replace(self.options, http=http, on_event=on_event, **more)
        internals = Internals(
            resolver=transport.resolve,
            renderer=self.world.renderer,
            open_frontier=open_frontier,
            **self.world.sizes,
        )
        return open_with(self.world.spider or self.world.seeds, options, internals)


class Steps(trio.abc.Instrument):
    """Acts at a given step of the scheduler, which is how any checkpoint can be hit."""

    def __init__(self) -> None:
        self.count = 0
        self.actions: dict[int, Any] = {}

    def after_task_step(self, task: trio.lowlevel.Task) -> None:
        self.count += 1
        if self.count in self.actions:
            self.actions[self.count]()


def play(world: World) -> Outcome:
    options = {"wall_clock": fake_wall_clock, "random_seed": world.recipe.seed, **world.options}
    outcome = Outcome(world, CrawlOptions(**options))
    steps = Steps()

    async def main() -> None:
        before = trio.lowlevel.current_statistics().tasks_living
        with trio.move_on_after(FOR_EVER) as watchdog:
            steps.actions[_MOST_STEPS] = watchdog.cancel
            try:
                if world.workers > 1:
                    await share_the_crawl(outcome)
                else:
                    await (crash_and_resume if world.crashes else _crawl)(outcome, steps)
            except Exception as error:
                outcome.error = error
        outcome.hung, outcome.ended = watchdog.cancel_called, trio.current_time()
        outcome.tasks_left = trio.lowlevel.current_statistics().tasks_living - before
        await trio.sleep(_STALL)  # for any request that is still to come

    logging.disable(logging.ERROR)  # the worlds' spiders have bugs on purpose
    try:
        run_seeded(main, world.recipe.seed, instruments=[steps])
    finally:
        logging.disable(logging.NOTSET)
    if world.web._bugs:  # a broken world would pass most rules
        raise world.web._bugs[0]
    outcome.case = case_of(world.web.log, world.spider or world.seeds, world.seeds, outcome.options)
    return outcome


async def _crawl(outcome: Outcome, steps: Steps) -> None:
    world = outcome.world
    crawl = None
    with trio.CancelScope() as scope:
        if world.cancel_at is not None:
            steps.actions[steps.count + world.cancel_at] = scope.cancel
        try:
            async with outcome.open_crawl(SimulatedTransport(world.web, process=0)) as crawl:
                try:
                    await _consume(crawl, outcome)
                except trio.Cancelled:
                    outcome.cancelled = True
                    raise
        finally:
            outcome.report = crawl and crawl.report
    outcome.cancellation_came_out = scope.cancelled_caught


async def _consume(crawl, outcome: Outcome) -> None:
    world = outcome.world
    if world.stall_after is not None and outcome.options.stores:
        with trio.move_on_after(_STALL):
            await crawl.wait()
        return
    async for item in crawl:
        outcome.items.append(item)
        if len(outcome.items) == world.stall_after:
            await trio.sleep(_STALL)
            return
        if world.consumer_pause:
            await trio.sleep(world.consumer_pause)
