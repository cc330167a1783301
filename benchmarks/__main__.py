"""Run the rows and print their tables. The status is 1 for a missed target, and 2 when there is no figure."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import pkgutil
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from . import nginx, results, rows
from .harness import BenchmarkError, Ratio, Result


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(rows.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save results here, beside its other rows")
    parser.add_argument("--scale", type=float, default=1, help="below 1, shrink the big rows for a trial")
    arguments = parser.parse_args()
    if not 0 < arguments.scale <= 1:
        parser.error("--scale must be more than 0 and at most 1")
    try:
        saved = results.load(arguments.json) if arguments.json and arguments.json.exists() else {}
    except BenchmarkError as error:
        parser.error(str(error))
    names = arguments.rows or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no row is named {unknown[0]!r}; choose from {', '.join(known)}")
    status = 0
    for name in names:
        try:
            # A process for each row, as a contender's peak memory starts from that of its parent.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                result = pool.submit(rows.measure, name, arguments.scale).result()
            trial = "" if arguments.scale == 1 else f" (TRIAL at scale {arguments.scale:g}, not the figure)"
            machine = _machine()
            print(f"\n{name}{trial}: {_report(result)}\n{machine}", flush=True)
            if arguments.json:
                saved[name] = results.Saved(result, arguments.scale, machine)
                results.save(arguments.json, saved)
            status = max(status, 0 if result.is_met else 1)
        except (BenchmarkError, nginx.NginxError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            status = 2
    return status


def _report(result: Result) -> str:
    columns = list(dict.fromkeys(column for figures in result.figures.values() for column in figures))
    table = [["", *columns]]
    table += [[name, *(figures.get(key, "") for key in columns)] for name, figures in result.figures.items()]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    lines = "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in table)
    return f"{result.work}\n\n{lines}\n\n" + "\n".join(map(_verdict, result.ratios))


def _verdict(ratio: Ratio) -> str:
    figure = f"{ratio.meaning}: {ratio.ratio:.2f}"
    if ratio.target is None:
        return figure
    target = f"at {'least' if ratio.higher_is_better else 'most'} {ratio.target:.4g}"
    return f"{figure} (target {target}: {'met' if ratio.is_met else 'MISSED'})"


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {cores} cores, {memory:.0f} GiB, "
        f"load {os.getloadavg()[0]:.1f}; {platform.system()}, Python {platform.python_version()}, "
        f"nginx {nginx.version()}"
    )


if __name__ == "__main__":
    sys.exit(main())
