"""Applies each mutant to a copy of the source, and requires its rule to catch it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .mutants import MUTANTS, Mutant

ROOT = Path(__file__).resolve().parent.parent
WORLDS = 400


def _trial(mutant: Mutant) -> str:
    """What became of it."""
    with tempfile.TemporaryDirectory() as folder:
        package = shutil.copytree(ROOT / "trio_crawl", Path(folder) / "trio_crawl")
        for patch in mutant.patches:
            path = package / patch.file
            path.write_text(patch.applied_to(path.read_text()))
        command = [sys.executable, "-m", "sim", "hunt", mutant.rule, str(WORLDS), f"--first={mutant.first}"]
        # In the copy's folder, so that it comes before the real package on the path.
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        try:
            hunt = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
            )
        except subprocess.TimeoutExpired:
            return "the hunt did not end"
    if hunt.stdout.startswith(f"{mutant.rule}: "):
        return f"caught in {re.findall(r'(?m)^world .*', hunt.stderr)[-1]}"
    return (
        f"it survived {WORLDS} worlds"
        if hunt.returncode == 0
        else f"the hunt crashed:\n{hunt.stderr[-1500:]}"
    )


def run_mutants(only: list[str]) -> int:
    mutants = [mutant for mutant in MUTANTS if not only or mutant.rule in only]
    caught = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for mutant, fate in zip(mutants, pool.map(_trial, mutants), strict=True):
            caught += fate.startswith("caught")
            print(f"{mutant.rule:4} {mutant.name}: {fate}", flush=True)
    print(f"{caught} of {len(mutants)} mutants caught")
    return len(mutants) - caught
