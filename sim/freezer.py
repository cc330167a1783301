"""SIGSTOP for a simulated process. It reaches into Trio's run queue, as nothing public can hold a task."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import trio
from trio._core import _run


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
