"""Runs the real engine in a world."""

from __future__ import annotations

import logging

import trio

from trio_crawl._api.options import CrawlOptions
from trio_crawl.testing._clockwork import run_seeded
from trio_crawl.testing._simulate import FOR_EVER, case_of, fake_wall_clock
from trio_crawl.testing._web import SimulatedTransport

from .cluster import LEASE, share_the_crawl
from .crashes import crash_and_resume
from .outcome import Outcome, Steps
from .rounds.nightly import run_nightly
from .rounds.world import ChangingWorld
from .worlds import World

_MOST_STEPS = 2_000_000
_STALL = 3600.0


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
                elif isinstance(world, ChangingWorld):
                    await run_nightly(outcome, steps)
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
    # A request that met a closing connection is no attempt of its page's: see `with_drops`.
    dropped = {use.exchange.sent_step for line in outcome.lines for use in line.uses if use.was_dropped}
    log = [exchange for exchange in world.web.log if exchange.sent_step not in dropped]
    outcome.case = case_of(log, world.spider or world.seeds, world.seeds, outcome.options)
    outcome.case.idempotent = {request.url for request in world.requests if request.idempotent}
    outcome.case.has_state = bool(world.crashes) or world.workers > 1 or isinstance(world, ChangingWorld)
    outcome.case.lapses = [
        (who, first) for who, first, last in outcome.silences if last - first > 0.9 * LEASE
    ]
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
