"""The file that `--json` writes and the chart reads."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .harness import BenchmarkError, Ratio, Result


@dataclass(frozen=True, slots=True)
class Saved:
    result: Result
    scale: float  # below 1 for a trial
    machine: str


def save(path: Path, rows: Mapping[str, Saved]) -> None:
    try:
        path.write_text(json.dumps({name: asdict(row) for name, row in rows.items()}, indent=2) + "\n")
    except OSError as error:
        raise BenchmarkError(f"cannot write {path}: {error.strerror}") from None


def load(path: Path) -> dict[str, Saved]:
    try:
        return {name: _saved(**row) for name, row in json.loads(path.read_bytes()).items()}
    except OSError as error:
        raise BenchmarkError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise BenchmarkError(f"{path} is not a file of results: {error}") from None


def _saved(result: dict[str, Any], scale: float, machine: str) -> Saved:
    further = [Ratio(**ratio) for ratio in result["further"]]
    return Saved(Result(**result | {"further": further}), scale, machine)
