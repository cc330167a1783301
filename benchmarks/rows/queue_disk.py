"""Memory and time with ten million URLs waiting in a state, against one million."""

from __future__ import annotations

from .. import harness, queues
from ..harness import Ratio, Result

URLS = 10_000_000
TARGET = 2
TARGET_MIB = 300


def measure() -> Result:
    many = harness.scaled(URLS, least=10 * queues.HOSTS)
    few = many // 10
    figures, costs, peaks = {}, {}, {}
    for count in (few, many):
        harness.progress(f"queueing {count:,} URLs")
        with queues.listed(count) as folder:
            usage = queues.queue(folder, count, "-i", queues.SEEDS, "--state", "state")
            harness.progress(f"{usage.seconds:.1f} s, {usage.peak_mib:.0f} MiB; opening the state again")
            size = sum(path.stat().st_size for path in (folder / "state").rglob("*"))
            with (folder / queues.SEEDS).open() as seeds:
                # Given one seed, a second run can only know of the others from the disk.
                again = queues.queue(folder, count, seeds.readline().strip(), "--state", "state")
        costs[count], peaks[count] = usage.seconds / count, max(usage.peak_mib, again.peak_mib)
        figures[f"{count:,} URLs"] = {
            "whole process": f"{usage.seconds:.1f} s",
            "a URL": f"{costs[count] * 1e6:.1f} µs",
            "peak memory": f"{peaks[count]:.0f} MiB",
            "on disk": f"{size / 2**20:,.0f} MiB",
            "resuming": f"{again.seconds:.1f} s",
        }
    return Result(
        work=f"{many:,} URLs on {queues.HOSTS:,} hosts queued with --state",
        figures=figures,
        meaning=f"times the time a URL of {few:,}",
        ratio=costs[many] / costs[few],
        target=TARGET,
        higher_is_better=False,
        further=[Ratio("MiB resident at the peak", peaks[many], TARGET_MIB, higher_is_better=False)],
    )
