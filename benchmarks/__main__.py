"""Run the rows and print their tables. The status is 1 for a missed target, and 2 when there is no figure."""

from __future__ import annotations

import argparse
import importlib
import os
import pkgutil
import platform
import re
import sys
from pathlib import Path

from . import nginx, rows
from .harness import BenchmarkError, Result


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(rows.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(known)} (default: all)")
    names = parser.parse_args().rows or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no row is named {unknown[0]!r}; choose from {', '.join(known)}")
    status = 0
    for name in names:
        try:
            result = importlib.import_module(f"{rows.__name__}.{name}").measure()
            print(f"\n{name}: {_report(result)}\n{_machine()}", flush=True)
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
    target = f"at {'least' if result.higher_is_better else 'most'} {result.target:g}"
    verdict = "met" if result.is_met else "MISSED"
    return f"{result.work}\n\n{lines}\n\n{result.meaning}: {result.ratio:.2f} (target {target}: {verdict})"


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
