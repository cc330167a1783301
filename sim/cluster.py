"""Several workers on one simulated Redis, with crashes, freezes, partitions and lost replies."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from random import Random

import trio

from trio_crawl._frontier.redis import RedisFrontier, Unreachable, read_items
from trio_crawl.testing._judge.case import TOLERANCE, Breach
from trio_crawl.testing._simulate import fake_wall_clock
from trio_crawl.testing._web import _end

from .crashes import MortalTransport
from .freezer import Freezer
from .outcome import LeaseLog, Outcome
from .redis import Server

LEASE = 10.0
_TRIP = 0.002  # to Redis, each way
_process: ContextVar[int | None] = ContextVar("process", default=None)


@dataclass
class Link:
    """One worker's way to the server. It keeps its own account of that worker's lease."""

    server: Server
    random: Random
    name: str = "redis://simulated"
    cut_until: float = 0.0
    loses_replies: bool = False
    lease: LeaseLog = field(default_factory=LeaseLog)
    _heard: dict[str, tuple[float, int]] = field(default_factory=dict)  # by the server, of each epoch

    async def run(self, request: str) -> str:
        asked, fields = trio.current_time(), json.loads(request)
        await trio.sleep(_TRIP)
        if trio.current_time() < self.cut_until:
            raise Unreachable("partitioned")
        reply = self.server.run(request)
        is_renewal = fields["operation"] == "sync" and "lapsed" not in json.loads(reply)
        if is_renewal:
            now = trio.current_time()
            last, sequence = self._heard.get(fields["worker"], (now, 0))
            if now > last + LEASE + TOLERANCE and sequence != fields["sequence"]:
                self.lease.late_commits.append(now)
            self._heard[fields["worker"]] = now, fields["sequence"]
        await trio.sleep(_TRIP)
        if self.loses_replies and self.random.random() < 0.1:
            raise Unreachable("the reply was lost")
        if is_renewal:
            self.lease.renewals.append((asked, trio.current_time()))
        return reply


async def share_the_crawl(outcome: Outcome) -> None:
    random, server = outcome.world.recipe.random("cluster"), Server()
    freezer = Freezer(_process)
    trio.lowlevel.add_instrument(freezer)
    async with trio.open_nursery() as nursery:
        for process in range(outcome.world.workers):
            link = Link(server, outcome.world.recipe.random("link", process))
            outcome.leases.append(link.lease)
            # The first worker is never killed, so that the crawl has someone to finish it.
            fault = random.choice(["none", "freeze", "partition", *["crash"] * bool(process)])
            start = random.choice([0, 0, 3, 15]) if process else 0
            fault, start = (fault, start) if outcome.world.has_faults else ("none", 0)
            own = outcome.world.recipe.random("worker", process)
            nursery.start_soon(_work, outcome, link, process, start, fault, freezer, own)
    log = await read_items(Link(server, random))
    outcome.items = [json.loads(text) for text in await log.read(0, log.length)]
    outcome.stored = {"state": [item["url"] for item in outcome.items]}


async def _work(
    outcome: Outcome, link: Link, process: int, start: float, fault: str, freezer: Freezer, random: Random
) -> None:
    transport = MortalTransport(outcome.world.web, process)
    skew = random.choice([0, 500, -500]) if outcome.world.has("wall_jumps") else 0

    @asynccontextmanager
    async def open_frontier(config):
        frontier = RedisFrontier(link, config, f"worker{process}")
        await frontier.open()
        link.loses_replies = fault == "partition"
        nursery.start_soon(strike)
        yield frontier

    async def crawl() -> None:
        _process.set(process)
        options = {"lease": LEASE, "wall_clock": lambda: fake_wall_clock() + skew}
        async with outcome.open_crawl(transport, open_frontier=open_frontier, **options) as running:
            outcome.report = await running.wait()
        nursery.cancel_scope.cancel()

    async def strike() -> None:
        _process.set(None)
        await trio.sleep(2 ** random.uniform(-4, 5))
        now, length = trio.current_time(), random.choice([0.5 * LEASE, 0.95 * LEASE, 1.5 * LEASE, 3 * LEASE])
        if fault == "crash":
            transport.is_dead, link.cut_until = True, math.inf
            nursery.cancel_scope.cancel()
        elif fault == "partition":
            link.cut_until = now + length
        if fault != "none":
            outcome.silences.append((process, now, math.inf if fault == "crash" else now + length))
        if fault == "freeze":
            # To its servers, the requests that are open end as usual.
            for exchange in outcome.world.web.log:
                if exchange.process == process and exchange.ended == math.inf:
                    exchange.forgotten = True
                    _end(outcome.world.web, exchange)
            with freezer.holding(process), trio.CancelScope(shield=True):
                await trio.sleep(length)

    await trio.sleep(start)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(crawl)
    _forget_the_uncommitted(outcome, link, process)


def _forget_the_uncommitted(outcome: Outcome, link: Link, process: int) -> None:
    """What a worker heard while it could not reach Redis, or just before, may never have been told."""
    for _, first, last in (silence for silence in outcome.silences if silence[0] == process):
        for exchange in outcome.world.web.log:
            overlaps = exchange.sent <= last + 3 and exchange.ended >= first - 2 * _TRIP - link.loses_replies
            exchange.forgotten |= exchange.process == process and overlaps


def s8(outcome: Outcome) -> Iterator[Breach]:
    for process, lease in enumerate(outcome.leases):
        for time in lease.late_commits:
            yield Breach(f"worker {process} committed at {time:.3f} s, after its lease had lapsed")
    for exchange in outcome.case.log if outcome.leases else ():
        for moment in (exchange.sent, exchange.ended):
            asked = [
                asked for asked, confirmed in outcome.leases[exchange.process].renewals if confirmed <= moment
            ]
            if moment > max(asked, default=-math.inf) + LEASE:
                yield Breach(
                    f"worker {exchange.process} had an exchange at {moment:.3f} s, with no lease", [exchange]
                )
