"""Holds the specification to every branch of the code that keeps a rule. `nox -s coverage` runs it.

python -m sim.branches coverage.json
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from .unreached import KEEPERS, UNREACHED


def gaps_in(files: Mapping[str, dict]) -> dict[str, list[str]]:
    """By "file function", the branches that never ran, or the first line of a function that has none."""
    gaps = {}
    for file, measured in files.items():
        for function, region in measured["functions"].items():
            missed = [f"{a}->{b if b > 0 else 'exit'}" for a, b in region["missing_branches"]]
            if missed := missed or [str(line) for line in region["missing_lines"][:1]]:
                gaps[f"{file} {function}"] = missed
    return gaps


def complaints(gaps: Mapping[str, list[str]], unreached: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    for name, missed in gaps.items():
        if len(missed) > (excused := sum(functions.get(name, 0) for functions in unreached.values())):
            yield f"{name}: {', '.join(missed)} never ran, and {excused} have a reason"


def main(path: str) -> int:
    measured = json.loads(Path(path).read_text())["files"]
    files = {name: measured[f"trio_crawl/{name}"] for name in KEEPERS}
    gaps = gaps_in(files)
    for name in sorted({name for functions in UNREACHED.values() for name in functions} - gaps.keys()):
        print(f"{name}: nothing is missed, so its reason can go")
    problems = list(complaints(gaps, UNREACHED))
    ran, total = (
        sum(file["summary"][key] for file in files.values()) for key in ("covered_branches", "num_branches")
    )
    print(*problems, f"{ran} of {total} branches ran ({ran / total:.1%})", sep="\n")
    return min(len(problems), 1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
