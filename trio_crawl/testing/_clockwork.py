"""A Trio run that one number decides. The only use of Trio's private names is here."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import trio
from trio._core import _run
from trio.testing import MockClock

_T = TypeVar("_T")


def run_seeded(
    main: Callable[[], Awaitable[_T]],
    seed: int,
    start: float = 0.0,
    instruments: Sequence[trio.abc.Instrument] = (),
    clock: trio.abc.Clock | None = None,
) -> _T:
    """Run on a clock that jumps over every wait, with tasks shuffled by `seed`."""
    clock = clock or MockClock(autojump_threshold=0)
    if isinstance(clock, MockClock):
        clock.jump(max(0.0, start - clock.current_time()))
    allowed, state = _run._ALLOW_DETERMINISTIC_SCHEDULING, _run._r.getstate()
    _run._ALLOW_DETERMINISTIC_SCHEDULING = True  # type: ignore[misc]
    _run._r.seed(seed)
    try:
        return trio.run(main, clock=clock, instruments=instruments)
    finally:
        _run._ALLOW_DETERMINISTIC_SCHEDULING = allowed  # type: ignore[misc]
        _run._r.setstate(state)


class Freezer(trio.abc.Instrument):
    """Stops all the tasks of one simulated process, as SIGSTOP would. `owner` says whose a task is."""

    def __init__(self, owner: ContextVar[Any]) -> None:
        self._owner = owner
        self._held: dict[object, list[trio.lowlevel.Task]] = {}

    def task_scheduled(self, task: trio.lowlevel.Task) -> None:
        if (held := self._held.get(task.context.get(self._owner))) is not None:
            held.append(_run.GLOBAL_RUN_CONTEXT.runner.runq.pop())

    @contextmanager
    def holding(self, process: object) -> Iterator[None]:
        self._held[process] = []
        try:
            yield
        finally:
            _run.GLOBAL_RUN_CONTEXT.runner.runq.extend(self._held.pop(process))
