"""What `--state` costs: the same crawl with its frontier on disk and in memory."""

from __future__ import annotations

import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random

from .. import harness, nginx
from ..harness import BenchmarkError, Result, Usage

PAGES = 5000
LINKS = 20
CONCURRENCY = "16"
ROUNDS = 7
TARGET = 0.7


def measure() -> Result:
    with tempfile.TemporaryDirectory() as site:
        write_site(Path(site))
        crawl = partial(crawl_once, site, [harness.our_command()])
        runs = harness.race(
            {"in memory": crawl, "--state": partial(crawl, "--state", "state")}, harness.scaled(ROUNDS)
        )
    return Result(
        work=f"{PAGES:,} generated pages of {LINKS} links, {CONCURRENCY} at a time, whole process",
        figures={name: harness.summary(usages) for name, usages in runs.items()},
        meaning="of the in-memory throughput",
        ratio=harness.median_ratio(runs["in memory"], runs["--state"]),
        target=TARGET,
    )


def write_site(site: Path) -> None:
    """A binary tree reaches every page, and the other links lead anywhere."""
    chance, prose = Random(0), "<p>Words that stand in for the text of a page.</p>" * 100
    for n in range(PAGES):
        targets = [(2 * n + 1) % PAGES, (2 * n + 2) % PAGES, *chance.sample(range(PAGES), LINKS - 2)]
        links = "".join(f'<a href="/{target}.html">Page {target}</a>' for target in targets)
        (site / f"{n}.html").write_text(f"<!doctype html><title>Page {n}</title>{prose}{links}")


def crawl_once(site: str, program: Sequence[str | Path], *options: str) -> Usage:
    with nginx.serve(site) as server, tempfile.TemporaryDirectory() as folder:
        command = [*program, "crawl", f"{server.url}0.html", "-q", "-o", "out.jsonl"]
        usage = harness.timed([*command, "--delay", "0", "--per-host", CONCURRENCY, *options], Path(folder))
        titles = [json.loads(line)["title"] for line in Path(folder, "out.jsonl").read_bytes().splitlines()]
        requests = len(server.log())
    if Counter(titles) != Counter(f"Page {n}" for n in range(PAGES)) or requests != PAGES + 1:
        raise BenchmarkError(f"{requests:,} requests gave {len(titles):,} records, not each page once")
    return usage
