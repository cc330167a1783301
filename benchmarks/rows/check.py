"""A check of the Python manual's folder, fragments included, against lychee."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .. import harness
from ..harness import BenchmarkError, Result, Usage

MANUAL = Path("/usr/share/doc/python3.11/html")
LYCHEE = "lychee=0.23.0"
TARGET = 1.0

_ENVIRONMENT = harness.PEERS.parent.parent / ".nox" / "lychee"


def measure() -> Result:
    if not MANUAL.is_dir():
        raise BenchmarkError(f"{MANUAL} is missing (on Debian: apt-get install python3.11-doc)")
    lychee = _lychee()
    ours, theirs = harness.our_name(), harness.output_of([lychee, "--version"])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = [harness.our_command()]
        runs = harness.race(
            {ours: lambda: check_once(program, folder), theirs: lambda: _theirs(lychee, folder)}
        )
        broken = _agreed(folder)
    return Result(
        work=f"the Python manual, {len(list(MANUAL.rglob('*.html'))):,} pages, {broken:,} broken targets",
        figures={name: harness.summary(usages) for name, usages in runs.items()},
        meaning="times as fast as lychee",
        ratio=harness.median_seconds(runs[theirs]) / harness.median_seconds(runs[ours]),
        target=TARGET,
    )


def _lychee() -> str | Path:
    if found := shutil.which("lychee"):
        return found
    if not (installed := _ENVIRONMENT / "bin" / "lychee").exists():
        if not shutil.which("micromamba"):
            raise BenchmarkError("lychee is not on PATH, nor is micromamba, which would install it")
        harness.progress("installing lychee")
        harness.output_of(["micromamba", "create", "-y", "-p", _ENVIRONMENT, "-c", "conda-forge", LYCHEE])
    return installed


# The manual has broken links, so each must end with its status for that.
def check_once(program: Sequence[str | Path], folder: Path) -> Usage:
    command = [*program, "check", MANUAL, "--no-external", "-q", "-o", "ours.json"]
    return harness.timed(command, folder, expected_status=1)


def _theirs(lychee: str | Path, folder: Path) -> Usage:
    options = ["--offline", "--include-fragments", "--no-progress", "--format", "json", "-o", "theirs.json"]
    # Left to itself, it would read the manual's text sources too.
    command = [lychee, *options, "--extensions", "html", "--root-dir", MANUAL, MANUAL]
    return harness.timed(command, folder, expected_status=2)


def _agreed(folder: Path) -> int:
    """How many files are missing or lack an anchor. Both must name the same ones."""
    ours = {_path(finding["url"]) for finding in json.loads((folder / "ours.json").read_bytes())["broken"]}
    errors = json.loads((folder / "theirs.json").read_bytes())["error_map"]
    theirs = {_path(error["url"]).removeprefix(str(MANUAL)) for page in errors.values() for error in page}
    harness.check_same("our findings, against lychee's,", list(ours), list(theirs))
    return len(ours)


def _path(url: str) -> str:
    return unquote(urlsplit(url).path)
