"""What happened in one world: all that a rule may judge."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import trio

from trio_crawl import Failed, Report
from trio_crawl._api.options import CrawlOptions
from trio_crawl._engine.crawl import open_with
from trio_crawl._engine.internals import Internals
from trio_crawl.testing._judge.case import Case
from trio_crawl.testing._web import SimulatedTransport

from .wire import Line, Wire, is_wired
from .worlds import World


@dataclass
class LeaseLog:
    """One process's lease, as the simulated Redis saw it."""

    renewals: list[tuple[float, float]] = field(default_factory=list)  # when asked for, and when confirmed
    late_commits: list[float] = field(default_factory=list)


@dataclass
class Outcome:
    """Filled in as the world is played, and only read afterwards."""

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
    leases: list[LeaseLog] = field(default_factory=list)  # each worker's
    silences: list[tuple[int, float, float]] = field(default_factory=list)  # which worker, from when to when
    lines: list[Line] = field(default_factory=list)  # the real transport's connections, if it ran

    @property
    def is_whole(self) -> bool:
        """The crawl ran out of work, with nothing to stop it sooner."""
        return self.report is not None and self.report.stop_reason == "finished" and not self.cancelled

    @property
    def is_parked(self) -> bool:
        """It ran out of work, but for what it says is on parked hosts."""
        return self.report is not None and self.report.stop_reason == "parked" and not self.cancelled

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
        wire = Wire(transport, self.world.recipe.seed, self.lines)
        opener = wire.open_crawl if is_wired(self.world) else open_with
        return opener(self.world.spider or self.world.starts, options, internals)


class Steps(trio.abc.Instrument):
    """Acts at a given step of the scheduler, which is how any checkpoint can be hit."""

    def __init__(self) -> None:
        self.count = 0
        self.actions: dict[int, Any] = {}

    def after_task_step(self, task: trio.lowlevel.Task) -> None:
        self.count += 1
        if self.count in self.actions:
            self.actions[self.count]()
