"""A Trio run that one number decides. The package's only use of Trio's private names is here."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from random import Random
from typing import TypeVar

import trio
from trio._core import _run
from trio.testing import MockClock

_T = TypeVar("_T")


def run_seeded(
    main: Callable[[], Awaitable[_T]],
    seed: int | Random,
    start: float = 0.0,
    instruments: Sequence[trio.abc.Instrument] = (),
    clock: trio.abc.Clock | None = None,
) -> _T:
    """Run on a clock that jumps over every wait, with tasks shuffled by `seed`, or by a given generator."""
    clock = clock or MockClock(autojump_threshold=0)
    if isinstance(clock, MockClock):
        clock.jump(max(0.0, start - clock.current_time()))
    allowed, shuffler = _run._ALLOW_DETERMINISTIC_SCHEDULING, _run._r
    _run._ALLOW_DETERMINISTIC_SCHEDULING = True  # type: ignore[misc]
    _run._r = seed if isinstance(seed, Random) else Random(seed)
    try:
        return trio.run(main, clock=clock, instruments=instruments)
    finally:
        _run._ALLOW_DETERMINISTIC_SCHEDULING = allowed  # type: ignore[misc]
        _run._r = shuffler
