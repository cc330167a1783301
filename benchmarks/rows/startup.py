"""`trio-crawl --help` against importing Trio and httpx."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path

from .. import harness
from ..harness import BenchmarkError, Ratio, Result

ROUNDS = 11
TARGET = 1.5

IMPORTS = "import trio, httpx"


def measure() -> Result:
    ours, crawl = "trio-crawl --help", "trio-crawl crawl --help"
    commands = {name: [harness.our_command(), *name.split()[1:]] for name in (ours, crawl)}
    for name, command in commands.items():
        if not harness.output_of(command).startswith("usage: trio-crawl"):
            raise BenchmarkError(f"{name} printed no help")
    commands[IMPORTS] = [sys.executable, "-c", IMPORTS]
    contenders = {name: partial(harness.timed, command, Path.cwd()) for name, command in commands.items()}
    runs = harness.race(contenders, harness.scaled(ROUNDS))
    seconds = {name: harness.median_seconds(usages) for name, usages in runs.items()}
    return Result(
        work="printing the help, whole process",
        figures={name: harness.summary(usages) for name, usages in runs.items()},
        meaning="times as long as importing Trio and httpx",
        ratio=seconds[ours] / seconds[IMPORTS],
        target=TARGET,
        higher_is_better=False,
        further=[Ratio(f"times as long for {crawl}", seconds[crawl] / seconds[IMPORTS])],
    )
