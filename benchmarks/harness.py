"""What every row shares: the contenders' environments, timing a whole process, and the form of a result."""

from __future__ import annotations

import compileall
import importlib.util
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

PEERS = Path(__file__).resolve().parent / "peers"
ROUNDS = 3
OUTPUT = "out.jsonl"

scale = 1.0  # set by --scale

_PEER_ENVIRONMENT = PEERS.parent.parent / ".nox" / f"peers-{sys.implementation.cache_tag}"


class BenchmarkError(Exception):
    """Something is missing, or a contender did not do the work, so there is no figure."""


@dataclass(frozen=True, slots=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mib: float  # on Linux never less than the harness itself held when it started the process


@dataclass(frozen=True, slots=True)
class Ratio:
    """A figure, and the target that it is held to if it has one."""

    meaning: str
    ratio: float
    target: float | None = None
    higher_is_better: bool = True

    @property
    def is_met(self) -> bool:
        if self.target is None:
            return True
        return self.ratio >= self.target if self.higher_is_better else self.ratio <= self.target


@dataclass(frozen=True, slots=True)
class Result:
    """A row's figures by contender, the ratio that is held to a target, and any further ratios."""

    work: str
    figures: Mapping[str, Mapping[str, str]]
    meaning: str
    ratio: float
    target: float
    higher_is_better: bool = True
    further: Sequence[Ratio] = ()

    @property
    def ratios(self) -> list[Ratio]:
        return [Ratio(self.meaning, self.ratio, self.target, self.higher_is_better), *self.further]

    @property
    def is_met(self) -> bool:
        return all(ratio.is_met for ratio in self.ratios)


def scaled(size: int, least: int = 1) -> int:
    """A row's size, which is smaller in a trial."""
    return max(least, round(size * scale))


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def check_same(what: str, found: Sequence[object], expected: Sequence[object]) -> None:
    """Each expected thing was found once, in any order, and nothing else was."""
    missing, extra = Counter(expected) - Counter(found), Counter(found) - Counter(expected)
    if missing or extra:
        raise BenchmarkError(
            f"{what} are wrong: {missing.total()} missing {list(missing)[:3]}, "
            f"{extra.total()} unwanted {list(extra)[:3]}"
        )


def records(folder: Path) -> list[dict[str, Any]]:
    """What a contender wrote to `OUTPUT` in its folder."""
    output = folder / OUTPUT
    return list(map(json.loads, output.read_bytes().splitlines())) if output.exists() else []


def our_name() -> str:
    return f"trio-crawl {version('trio-crawl')}"


def our_crawl(*arguments: str | Path) -> list[str | Path]:
    return [our_command(), "crawl", "-q", "-o", OUTPUT, *arguments]


@cache
def our_command() -> Path:
    """The installed `trio-crawl`, its bytecode compiled."""
    command, package = Path(sys.executable).with_name("trio-crawl"), importlib.util.find_spec("trio_crawl")
    if not command.exists() or package is None or package.origin is None:
        raise BenchmarkError(f"trio-crawl is not installed beside {sys.executable}")
    compileall.compile_dir(Path(package.origin).parent, quiet=1)
    return command


@cache
def peer_python() -> Path:
    """The interpreter of the peers' own environment, which is built again when their requirements change."""
    wanted, installed = PEERS / "requirements.txt", _PEER_ENVIRONMENT / "requirements.txt"
    python = _PEER_ENVIRONMENT / "bin" / "python"
    if not (python.exists() and installed.exists() and installed.read_bytes() == wanted.read_bytes()):
        progress("installing the peers")
        output_of([sys.executable, "-m", "venv", "--clear", _PEER_ENVIRONMENT])
        output_of([python, "-m", "pip", "install", "--compile", "-r", wanted])
        installed.write_bytes(wanted.read_bytes())
    return python


def version(package: str, python: Path = Path(sys.executable)) -> str:
    return output_of([python, "-c", f"import importlib.metadata as m; print(m.version({package!r}))"])


def output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise _failure(command, done.returncode, done.stderr)
    return done.stdout.strip()


def timed(
    command: Sequence[str | Path], folder: Path, timeout: float = 300, expected_status: int = 0
) -> Usage:
    """Run a process in a folder, from its start to its exit."""
    # A proxy would take the traffic off loopback, and the others would change what is imported.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH")
    }
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process:
            watchdog = threading.Timer(timeout, process.kill)
            watchdog.start()
            try:
                _, status, usage = os.wait4(process.pid, 0)
                seconds = time.perf_counter() - start
                process.returncode = os.waitstatus_to_exitcode(status)
            finally:
                watchdog.cancel()
                process.kill()  # does nothing unless we were interrupted
        if process.returncode != expected_status:
            log.seek(0)
            raise _failure(command, process.returncode, log.read())
    return Usage(seconds, usage.ru_utime + usage.ru_stime, _peak_mib(usage))


def own_peak_mib(usage: Usage) -> float:
    """A process's peak memory, refused if it may only be what it inherited from the harness."""
    if usage.peak_mib <= _peak_mib(resource.getrusage(resource.RUSAGE_SELF)):
        raise BenchmarkError(f"the harness's own memory hides a peak of at most {usage.peak_mib:.0f} MiB")
    return usage.peak_mib


def _peak_mib(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _failure(command: Sequence[str | Path], status: int, output: str) -> BenchmarkError:
    return BenchmarkError(f"{' '.join(map(str, command))} ended with status {status}:\n{output[-2000:]}")


def race(contenders: Mapping[str, Callable[[], Usage]], rounds: int = ROUNDS) -> dict[str, list[Usage]]:
    """Run the contenders in turn, so that a change in the machine's load falls on all of them.

    Every other round goes in reverse, so that none gains by its place.
    A first round, which is not counted, fills the file cache and compiles what the installer did not.
    """
    runs: dict[str, list[Usage]] = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name, run in list(contenders.items())[:: -1 if number % 2 else 1]:
            usage = run()
            progress(f"{f'round {number}' if number else 'warm-up'}: {name} {usage.seconds:.2f} s")
            if number:
                runs[name].append(usage)
    return runs


def median_seconds(runs: Sequence[Usage]) -> float:
    return statistics.median(run.seconds for run in runs)


def median_ratio(runs: Sequence[Usage], others: Sequence[Usage]) -> float:
    """The machine's speed drifts, so each run is set against its neighbour."""
    return statistics.median(one.seconds / other.seconds for one, other in zip(runs, others, strict=True))


def summary(runs: Sequence[Usage]) -> dict[str, str]:
    return {
        "median": f"{median_seconds(runs):.2f} s",
        "runs": ", ".join(f"{run.seconds:.2f}" for run in runs),
        "CPU": f"{statistics.median(run.cpu_seconds for run in runs):.2f} s",
        "peak memory": f"{statistics.median(run.peak_mib for run in runs):.0f} MiB",
    }
