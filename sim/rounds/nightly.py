"""The nightly job: it runs the crawl until its round is complete, and reads the outputs after every run.

A kill is as in `sim/crashes.py`: the next run gets a copy of the folder as the disk held it.
"""

from __future__ import annotations

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import trio

from trio_crawl import Budget
from trio_crawl._engine.crawl import stats_of

from ..crashes import IN_MEMORY, MortalTransport
from ..outcome import Outcome, Steps
from .nights import HOUR
from .servers import LONGEST_TRIP
from .world import Run

_MOST_RUNS = 8  # a night


async def run_nightly(outcome: Outcome, steps: Steps) -> None:
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as root:
        (folder := Path(root) / "first").mkdir()
        for night in outcome.world.nights:
            await trio.sleep(night.gap)
            outcome.world.web.begin(night)
            kills, budget = list(night.kills), night.budget
            for _ in range(_MOST_RUNS):
                outcome.world.runs.append(run := Run(len(outcome.world.runs), night, budget))
                folder = await _live(outcome, steps, run, kills.pop(0) if kills else None, folder)
                _read(run, folder)
                if run.is_finished or (night.is_cut_short and not kills):
                    break
                budget = None if run.report else budget
                await trio.sleep(HOUR if run.report and run.report.stop_reason == "parked" else LONGEST_TRIP)


async def _live(outcome: Outcome, steps: Steps, run: Run, lifetime: int | None, folder: Path) -> Path:
    """Returns the folder for the next run."""
    transport, heir = MortalTransport(outcome.world.web, run.process), folder.with_name(str(run.process))

    def kill() -> None:
        shutil.copytree(folder, heir, ignore=shutil.ignore_patterns("*-shm"))
        transport.die()
        scope.cancel()

    last_step = -1 if lifetime is None else steps.count + lifetime
    steps.actions[last_step] = kill
    own = {"state": folder / "state", "stores": [folder / "changes.jsonl", folder / "changes.db"]}
    own |= {"refresh": True, "trust_lastmod": outcome.world.trusts_lastmod}
    with trio.CancelScope() as scope:
        async with outcome.open_crawl(transport, budget=Budget(pages=run.budget), **own) as crawl:
            async for change in crawl:
                if not transport.is_dead:
                    run.yielded.append(change)
    del steps.actions[last_step]
    if transport.is_dead:
        return heir
    run.report = outcome.report = crawl.report
    run.seed_answers = stats_of(crawl).seed_answers
    return folder


def _read(run: Run, folder: Path) -> None:
    """From a copy, as to open a database would mend it for the next run."""
    copy = shutil.copytree(folder, folder.with_name("read"))
    lines = path.read_text().split("\n")[:-1] if (path := copy / "changes.jsonl").exists() else []
    rows = _tables(copy / "changes.db", "item").get("items", [])
    run.outputs = {"JSONL": list(map(json.loads, lines)), "SQLite": list(map(json.loads, rows))}
    run.rows = sum(len(rows) for path in copy.glob("state/*.db") for rows in _tables(path, "1").values())
    shutil.rmtree(copy)


def _tables(path: Path, column: str) -> dict[str, list[Any]]:
    """One column of each table that has it."""
    with closing(sqlite3.connect(path)) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {
            name: [value for (value,) in database.execute(f"SELECT {column} FROM {name}")]
            for name in names
            if column == "1" or name == "items"
        }
