"""`trio-crawl --help` against importing Trio and httpx."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path

from .. import harness
from ..harness import BenchmarkError, Result

ROUNDS = 11
TARGET = 1.5

IMPORTS = "import trio, httpx"


def measure() -> Result:
    ours = "trio-crawl --help"
    commands = {ours: [harness.our_command(), "--help"], IMPORTS: [sys.executable, "-c", IMPORTS]}
    if not harness.output_of(commands[ours]).startswith("usage: trio-crawl"):
        raise BenchmarkError(f"{ours} printed no help")
    contenders = {name: partial(harness.timed, command, Path.cwd()) for name, command in commands.items()}
    runs = harness.race(contenders, harness.scaled(ROUNDS))
    return Result(
        work="printing the help, whole process",
        figures={name: harness.summary(usages) for name, usages in runs.items()},
        meaning="times as long as importing Trio and httpx",
        ratio=harness.median_seconds(runs[ours]) / harness.median_seconds(runs[IMPORTS]),
        target=TARGET,
        higher_is_better=False,
    )
