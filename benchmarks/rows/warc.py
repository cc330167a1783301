"""What `--warc` costs: the Python manual with an archive and without."""

from __future__ import annotations

import gzip
import re
import statistics
import tempfile
from functools import partial
from pathlib import Path

from .. import harness, nginx
from ..harness import BenchmarkError, Ratio, Result, Usage

MANUAL = Path("/usr/share/doc/python3.11/html")
CONCURRENCY = "16"
ARCHIVE = "manual.warc.gz"
ROUNDS = 5
TARGET = 1.6


def measure() -> Result:
    if not MANUAL.is_dir():
        raise BenchmarkError(f"{MANUAL} is missing (on Debian: apt-get install python3.11-doc)")
    state, warc = ("--state", "state"), ("--warc", ARCHIVE)
    ways = {"plain": (), "--warc": warc, "--state": state, "--state --warc": state + warc}
    runs = harness.race(
        {name: partial(crawl_once, *way) for name, way in ways.items()}, harness.scaled(ROUNDS)
    )
    seconds = {name: harness.median_seconds(usages) for name, usages in runs.items()}
    cpu = {name: statistics.median(run.cpu_seconds for run in usages) for name, usages in runs.items()}
    return Result(
        work=f"the Python manual, {CONCURRENCY} at a time, whole process",
        figures={name: harness.summary(usages) for name, usages in runs.items()},
        meaning="times as long with --warc",
        ratio=seconds["--warc"] / seconds["plain"],
        target=TARGET,
        higher_is_better=False,
        further=[
            Ratio("times the CPU", cpu["--warc"] / cpu["plain"]),
            Ratio("times as long with a state", seconds["--state --warc"] / seconds["--state"]),
        ],
    )


def crawl_once(*options: str) -> Usage:
    with nginx.serve(MANUAL) as server, tempfile.TemporaryDirectory() as folder:
        command = harness.our_crawl(server.url, "--delay", "0", "--per-host", CONCURRENCY, *options)
        usage = harness.timed(command, Path(folder))
        asked = [server.url + hit.target[1:] for hit in server.log()]
        recorded = [record["url"] for record in harness.records(Path(folder))]
        harness.check_same("the records", [*recorded, server.url + "robots.txt"], asked)
        if ARCHIVE in options:
            harness.check_same("the archive's responses", _whole_responses(Path(folder, ARCHIVE)), asked)
    return usage


def _whole_responses(path: Path) -> list[str]:
    found = []
    with gzip.open(path) as file:
        while head := b"".join(iter(lambda: file.readline().removeprefix(b"\r\n"), b"")):
            fields = dict(re.findall(r"(\S+): (.*)\r", head.decode()))
            file.read(int(fields["Content-Length"]) + 4)
            if fields["WARC-Type"] == "response" and "WARC-Truncated" not in fields:
                found.append(fields["WARC-Target-URI"])
    return found
