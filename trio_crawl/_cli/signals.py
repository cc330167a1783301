"""The first signal stops the work and lets it flush. A second ends the process at once."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import trio

CLOSED_PIPE = getattr(signal, "SIGPIPE", 13)


class Interruption:
    """Owns the cancel scope of a command's work. The first signal to cancel it decides the exit code."""

    def __init__(self) -> None:
        self.number: int | None = None
        self.scope = trio.CancelScope()

    @property
    def exit_code(self) -> int | None:
        return None if self.number is None else 128 + self.number

    def interrupt(self, number: int) -> None:
        self.number = self.number or number
        self.scope.cancel()


@contextmanager
def interruptible() -> Iterator[Interruption]:
    """Plain handlers, not Trio's receiver, so that the second signal works while a callback hogs the loop."""
    interruption, token = Interruption(), trio.lowlevel.current_trio_token()
    received: list[int] = []

    def handle(number: int, frame: object) -> None:
        if received:
            os._exit(128 + number)
        received.append(number)
        token.run_sync_soon(interruption.interrupt, number)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # not under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        with interruption.scope:
            yield interruption
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
