"""This source against the last release, on the work of five other rows."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from .. import harness, sources
from ..harness import OUTPUT, Ratio, Result, Usage
from ..sources import MOST_WORSE, RELEASE
from . import check, manual, state, steady

Program = Sequence[str | Path]


def measure() -> Result:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        programs = {name: [each / "trio-crawl"] for name, each in sources.install_both(folder).items()}
        figures: dict[str, dict[str, str]] = {name: {} for name in programs}
        ratios = []
        for work, (run, rounds) in _works(folder).items():
            harness.progress(work)
            runs = harness.race(
                {name: partial(run, p) for name, p in programs.items()}, harness.scaled(rounds)
            )
            for name, usages in runs.items():
                figures[name][work] = f"{harness.median_seconds(usages):.3f} s"
            ratio = harness.median_ratio(*runs.values())
            ratios.append(Ratio(f"times as long for {work}", ratio, MOST_WORSE, higher_is_better=False))
    first, *further = ratios
    return Result(
        f"this source against {RELEASE}", figures, first.meaning, first.ratio, MOST_WORSE, False, further
    )


def _works(folder: Path) -> dict[str, tuple[Callable[[Program], Usage], int]]:
    """Each work, and its rounds. The shorter it is, the more rounds it takes to tell 5% from chance."""
    (large := folder / "steady").mkdir()
    (small := folder / "state").mkdir()
    titles, pages = manual.reachable(), steady.write_site(large, harness.scaled(steady.PAGES, least=100))
    state.write_site(small)

    def crawling(program: Program) -> Callable[[str], Program]:
        return lambda url: [*program, "crawl", url, "-q", "-o", OUTPUT, "--delay=0", "--per-host=16"]

    def under_way(program: Program) -> Usage:
        robots = [("/robots.txt", 200, len(steady.ROBOTS))]
        rate = steady.crawl_once(large, pages, "steady", crawling(program), robots)
        return Usage(len(pages) / rate, cpu_seconds=0, peak_mib=0)

    return {
        "manual": (lambda program: manual.crawl_once("manual", crawling(program), titles), 31),
        "steady": (under_way, 5),
        "state": (lambda program: state.crawl_once(str(small), program, "--state", "state"), 17),
        "check": (lambda program: check.check_once(program, folder), 11),
        "--help": (lambda program: harness.timed([*program, "--help"], folder), 41),
        "crawl --help": (lambda program: harness.timed([*program, "crawl", "--help"], folder), 41),
    }
