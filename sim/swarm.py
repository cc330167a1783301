"""Numbered worlds on every core, for a given time."""

from __future__ import annotations

import itertools
import multiprocessing
import time
import traceback

from trio_crawl.testing import Violation

from .spec import check_world

_CHUNK = 50


def _run_chunk(first: int) -> tuple[int, list[tuple[int, str]]]:
    exchanges, failures = 0, []
    for number in range(first, first + _CHUNK):
        try:
            exchanges += len(check_world(number).case.log)
        except Violation as broken:
            failures.append((number, str(broken)))
        except Exception:
            failures.append(
                (number, f"{traceback.format_exc()}Replay it with: python -m sim replay {number}")
            )
    return exchanges, failures


def swarm(seconds: float, first: int, processes: int | None) -> int:
    """Print each failure as it comes, and return how many there were."""
    deadline, worlds, exchanges, failed = time.monotonic() + seconds, 0, 0, 0
    starts = itertools.count(first, _CHUNK)
    with multiprocessing.Pool(processes) as pool:
        ahead = [pool.apply_async(_run_chunk, [next(starts)]) for _ in range(2 * multiprocessing.cpu_count())]
        while time.monotonic() < deadline:
            count, failures = ahead.pop(0).get()
            ahead.append(pool.apply_async(_run_chunk, [next(starts)]))
            worlds, exchanges, failed = worlds + _CHUNK, exchanges + count, failed + len(failures)
            for number, message in failures:
                print(f"world {number}: {message}\n", flush=True)
    print(f"{worlds:,} worlds from number {first}, {exchanges:,} exchanges, {failed} failed")
    return failed
