"""The release's other rows, run on this source and on the release in turn, figure against figure."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
from pathlib import Path

from .. import harness, results, sources
from ..harness import BenchmarkError, Ratio, Result
from ..sources import MOST_WORSE, RELEASE

# Each row's scale and rounds. At full size, one round of `queue_disk` would take an hour.
ROWS = {
    "analysis": (1, 5),
    "bombs": (1, 1),
    "cluster": (0.2, 1),
    "hosts": (1, 3),
    "queue_disk": (0.05, 3),
    "queue_memory": (0.2, 1),
    "scaling": (0.5, 5),
    "simulation": (1, 7),
}


def measure() -> Result:
    figures: dict[str, dict[str, str]] = {}
    ratios = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # Python looks in the current folder first, so this one offers the benchmarks and no package.
        (folder / "benchmarks").symlink_to(sources.REPOSITORY / "benchmarks")
        installs = sources.install_both(folder)
        for row, (scale, rounds) in ROWS.items():
            runs: dict[str, list[list[Ratio]]] = {name: [] for name in installs}
            for number in range(harness.scaled(rounds)):
                for name, programs in list(installs.items())[:: -1 if number % 2 else 1]:
                    harness.progress(f"{row}, round {number + 1}: {name}")
                    runs[name].append(_targets(programs / "python", folder, row, scale * harness.scale))
            for ours, theirs in zip(*(zip(*each, strict=True) for each in runs.values()), strict=True):
                what = f"{row}, {ours[0].meaning}"
                medians = (statistics.median(each.ratio for each in side) for side in (ours, theirs))
                figures[what] = {name: f"{median:,.3f}" for name, median in zip(runs, medians, strict=True)}
                ratios.append(Ratio(what, statistics.median(map(_worse, ours, theirs)), MOST_WORSE, False))
    worst = max(ratio.ratio for ratio in ratios)
    work = f"this source's figures against those of {RELEASE}; above 1 is worse"
    return Result(work, figures, "the worst of them", worst, MOST_WORSE, False, ratios)


def _targets(python: Path, folder: Path, row: str, scale: float) -> list[Ratio]:
    """The row's figures that have a target. To miss one is no failure here."""
    saved = folder / "results.json"
    saved.unlink(missing_ok=True)
    command = [python, "-E", "-m", "benchmarks", row, "--json", saved, "--scale", str(scale)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not saved.exists():
        raise BenchmarkError(f"{row} gave no figure:\n{done.stderr[-2000:]}")
    return [ratio for ratio in results.load(saved)[row].result.ratios if ratio.target is not None]


def _worse(ours: Ratio, theirs: Ratio) -> float:
    return theirs.ratio / ours.ratio if ours.higher_is_better else ours.ratio / theirs.ratio
