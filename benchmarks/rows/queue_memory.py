"""The memory that a waiting URL takes, against Scrapy's scheduler and duplicate filter."""

from __future__ import annotations

from pathlib import Path

from .. import harness, queues
from ..harness import OUTPUT, Result, Usage

URLS = 1_000_000
TARGET = 1 / 3


def measure() -> Result:
    few, many = queues.HOSTS, harness.scaled(URLS, least=20 * queues.HOSTS)
    ours, peer = harness.our_name(), f"Scrapy {harness.version('Scrapy', harness.peer_python())}"
    peaks: dict[str, dict[int, float]] = {ours: {}, peer: {}}
    for count in (few, many):
        with queues.listed(count) as folder:
            for name, queue in ((ours, _ours), (peer, _scrapy)):
                peaks[name][count] = harness.own_peak_mib(queue(folder, count))
                harness.progress(f"{count:,} URLs: {name} {peaks[name][count]:.0f} MiB")
    each = {name: (peak[many] - peak[few]) * 2**20 / (many - few) for name, peak in peaks.items()}
    return Result(
        work=f"{many:,} URLs on {queues.HOSTS:,} hosts waiting in memory",
        figures={
            name: {"bytes a URL": f"{each[name]:,.0f}"}
            | {f"peak with {count:,}": f"{mib:,.0f} MiB" for count, mib in peak.items()}
            for name, peak in peaks.items()
        },
        meaning="times Scrapy's bytes a URL",
        ratio=each[ours] / each[peer],
        target=TARGET,
        higher_is_better=False,
    )


def _ours(folder: Path, count: int) -> Usage:
    return queues.queue(folder, count, "-i", queues.SEEDS)


def _scrapy(folder: Path, count: int) -> Usage:
    command = [harness.peer_python(), harness.PEERS / "scrapy_queue.py", queues.SEEDS, OUTPUT]
    usage = harness.timed(command, folder, queues.TIMEOUT)
    harness.check_same("Scrapy's counts", [record["pending"] for record in harness.records(folder)], [count])
    return usage
