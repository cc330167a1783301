"""Crashes at any step, with the real SQLite frontier and the real stores.

A crash is not a cancellation. At its step the folder is copied as the disk holds it, and the network is cut.
The old process then cleans up into a folder that nobody reads, and the next one starts from the copy.
"""

from __future__ import annotations

import csv
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
import trio

from trio_crawl._frontier.opening import open_items
from trio_crawl.testing._web import SimulatedTransport

from .outcome import Outcome, Steps
from .sites import LONGEST_TRIP
from .worlds import Buggy

IN_MEMORY = "/dev/shm" if os.path.isdir("/dev/shm") else None
_OUTPUTS = ("items.jsonl", "items.csv", "items.db")


class MortalTransport(SimulatedTransport):
    is_dead = False

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if self.is_dead:
            await trio.sleep_forever()
        return await super().handle_async_request(request)

    def die(self, callback_time: float = 0.0) -> None:
        self.is_dead = True
        now = trio.current_time()
        for exchange in self._web.log:
            # A commit takes no time on the fake clock, but it does take steps. A pause is known from the
            # headers, and all else only from the whole answer.
            is_older_pause = (
                exchange.status in (429, 503) and exchange.heard is not None and exchange.heard < now
            )
            saved = exchange.ended + callback_time * (exchange.status == 200)
            exchange.ended_unsaved |= exchange.process == self.process and saved >= now
            exchange.forgotten |= (
                exchange.process == self.process and exchange.ended >= now and not is_older_pause
            )


async def crash_and_resume(outcome: Outcome, steps: Steps) -> None:
    random = outcome.world.recipe.random("crashes")
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as root:
        (folder := Path(root) / "0").mkdir()
        for process, lifetime in enumerate([*outcome.world.crashes, None]):
            heir = Path(root) / str(process + 1)
            if not await _live(outcome, steps, process, lifetime, folder, heir):
                break
            folder = heir
            _tear(folder / random.choice(_OUTPUTS[:2]), random.choice([0, 1, 40]))
            await trio.sleep(random.choice([LONGEST_TRIP, 3]))  # what was on the wire has arrived
        await _read_stores(outcome, folder)


async def _live(
    outcome: Outcome, steps: Steps, process: int, lifetime: int | None, folder: Path, heir: Path
) -> bool:
    """Run one process, and say whether it crashed."""
    transport = MortalTransport(outcome.world.web, process)

    def crash() -> None:
        shutil.copytree(folder, heir, ignore=shutil.ignore_patterns("*-shm"))
        transport.die(Buggy.TAKES if isinstance(outcome.world.spider, Buggy) else 0.0)
        scope.cancel()

    with trio.CancelScope() as scope:
        if lifetime is not None:
            steps.actions[last_step := steps.count + lifetime] = crash
        stores = [folder / name for name in _OUTPUTS]
        async with outcome.open_crawl(transport, state=folder / "state", stores=stores) as crawl:
            outcome.report = await crawl.wait()
    if lifetime is not None:
        del steps.actions[last_step]
    return transport.is_dead


def _tear(path: Path, missing: int) -> None:
    """The last write reached the file only in part."""
    if path.exists():
        os.truncate(path, max(0, path.stat().st_size - missing))


async def _read_stores(outcome: Outcome, folder: Path) -> None:
    async with open_items(folder / "state") as log:
        outcome.items = [json.loads(text) for text in await log.read(0, log.length)]
    lines, table = ((folder / name).read_text(encoding="utf-8-sig").splitlines() for name in _OUTPUTS[:2])
    with closing(sqlite3.connect(folder / "items.db")) as database:
        rows = database.execute("SELECT item FROM items ORDER BY rowid").fetchall()
    outcome.stored = {
        "state": [item["url"] for item in outcome.items],
        "JSONL": [json.loads(line)["url"] for line in lines],
        "CSV": [row["url"] for row in csv.DictReader(table)],
        "SQLite": [json.loads(text)["url"] for (text,) in rows],
    }
