"""Runs collected tests in forked children, so that a trial pays for no import and leaves nothing behind."""

from __future__ import annotations

import json
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

import pytest
from _pytest.runner import runtestprotocol

_OUTSIDE = frozenset({"socket.connect", "socket.getaddrinfo", "socket.sendto", "subprocess.Popen"})
_TICK, _IDLE_TICKS = 0.25, 6


class Child:
    """A forked process. It ends at a test's first failure, and when a test hangs or reaches outside it."""

    def __init__(self, pipe: int) -> None:
        self._pipe = pipe
        self._idle, self._cpu = 0, 0.0
        sys.addaudithook(self._audit)
        signal.signal(signal.SIGALRM, self._tick)
        signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)

    def say(self, message: object) -> None:
        os.write(self._pipe, json.dumps(message).encode() + b"\n")

    def run(self, item: pytest.Item, most_cpu: float) -> float:
        """Return its CPU time, if it passes. A clock on the wall would kill mutants on a busy machine."""
        if not item.config.pluginmanager.is_registered(self):
            item.config.pluginmanager.register(self)
        began = time.thread_time()  # the process's clock is coarse while a timer is set on it
        signal.setitimer(signal.ITIMER_PROF, most_cpu)  # whose signal ends the process
        runtestprotocol(item, log=False)
        signal.setitimer(signal.ITIMER_PROF, 0)
        return time.thread_time() - began

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo is not None:  # a report would cost more than most tests
            os._exit(0)

    def _audit(self, event: str, arguments: object) -> None:
        if event in _OUTSIDE:  # a crawler with a fault in it gets no network
            os._exit(0)

    def _tick(self, number: int, frame: FrameType | None) -> None:
        """A deadlock uses no CPU: Trio sits waiting for I/O that cannot come."""
        cpu = time.thread_time()
        is_polling = frame is not None and frame.f_code.co_name == "get_events"
        # On a busy machine a sound test gets no CPU either, but its polls have no timeout to wait out.
        is_idle = is_polling and frame.f_locals["timeout"] > 0 and cpu - self._cpu < 0.005
        self._idle, self._cpu = self._idle + 1 if is_idle else 0, cpu
        if self._idle >= _IDLE_TICKS:
            os._exit(0)


def forked(work: Callable[[Child], None]) -> Iterator[Any]:
    """What a child says as it does the work."""
    reading, writing = os.pipe()
    with tempfile.TemporaryFile() as errors:
        if (pid := os.fork()) == 0:
            _be_child(work, writing, errors.fileno())
        os.close(writing)
        try:
            with open(reading) as pipe:
                yield from map(json.loads, pipe)
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            raise
        finally:
            status = os.waitpid(pid, 0)[1]
        if os.waitstatus_to_exitcode(status) == 1:  # our own fault must not pass for a kill
            errors.seek(0)
            raise RuntimeError(errors.read().decode(errors="replace"))


def _be_child(work: Callable[[Child], None], pipe: int, errors: int) -> NoReturn:
    try:
        for stream in 1, 2:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        work(Child(pipe))
    except BaseException:
        os.write(errors, traceback.format_exc().encode())
        os._exit(1)
    os._exit(0)
