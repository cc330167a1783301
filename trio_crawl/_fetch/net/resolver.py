"""The system's resolver, in threads of our own.

Trio's would share 40 threads with the whole program, so a few slow names could hold up all the others.
"""

from __future__ import annotations

import errno
import math
import socket
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from typing import Any

import trio

from .errors import is_shortage

_LONGEST_WAIT = 300.0  # for a thread; a system's resolver gives up long before


class _Lookup:
    def __init__(self) -> None:
        self.started, self.ended = trio.Event(), trio.Event()
        self.waiting = 0  # callers, while it has no thread
        self.result: list[str] | Exception = []


class SystemResolver:
    """Owns the look-ups under way. A name has at most one, however many ask, and names take turns.

    A thread cannot be stopped, so one that nobody waits for any more still counts against `threads`.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._running: dict[str, _Lookup] = {}
        self._queued: OrderedDict[str, _Lookup] = OrderedDict()

    async def __call__(self, name: str, scope: trio.CancelScope | None = None) -> list[str]:
        """The deadline of the caller's `scope` is put off by as long as the name waits for a thread."""
        if name.endswith(".localhost"):  # RFC 6761, which not every system resolver follows
            name = "localhost"
        if _has_custom_resolver():
            return _addresses(await trio.socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM))
        await trio.lowlevel.checkpoint_if_cancelled()
        lookup = self._running.get(name) or self._queued.setdefault(name, _Lookup())
        self._start_more()
        if not lookup.started.is_set():
            await self._wait_for_thread(name, lookup, scope or trio.CancelScope())
        await lookup.ended.wait()
        if isinstance(lookup.result, Exception):
            raise copy(lookup.result)
        return lookup.result

    async def _wait_for_thread(self, name: str, lookup: _Lookup, scope: trio.CancelScope) -> None:
        left, scope.deadline = scope.deadline - trio.current_time(), math.inf
        lookup.waiting += 1
        try:
            with trio.move_on_after(_LONGEST_WAIT):
                await lookup.started.wait()
        finally:
            scope.deadline = trio.current_time() + left
            lookup.waiting -= 1
            if not lookup.waiting and not lookup.started.is_set():
                del self._queued[name]
        if not lookup.started.is_set():
            raise OSError(errno.ENOMEM, "every thread for look-ups is stuck")

    def _start_more(self) -> None:
        while self._queued and len(self._running) < self._threads:
            name, lookup = next(iter(self._queued.items()))
            try:
                self._start(name)
                self._running[name] = lookup
            except RuntimeError:
                if self._running:  # the system has no more, and a state or an output needs some too
                    self._threads = max(1, len(self._running) // 2)
                    return
                lookup.result = OSError(errno.ENOMEM, "no thread can be started")
                lookup.ended.set()
            del self._queued[name]
            lookup.started.set()

    def _start(self, name: str) -> None:
        token = trio.lowlevel.current_trio_token()

        def deliver(outcome: Any) -> None:
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(self._end, name, outcome.unwrap())

        trio.lowlevel.start_thread_soon(lambda: _ask_system(name), deliver, name=f"look-up of {name}")

    def _end(self, name: str, result: list[str] | Exception) -> None:
        lookup = self._running.pop(name)
        lookup.result = result
        lookup.ended.set()
        self._start_more()


def _has_custom_resolver() -> bool:
    """Trio tells only as it is replaced."""
    custom = trio.socket.set_custom_hostname_resolver(None)
    trio.socket.set_custom_hostname_resolver(custom)
    return custom is not None


def _ask_system(name: str) -> list[str] | Exception:
    try:
        return _addresses(socket.getaddrinfo(name.encode(), None, 0, socket.SOCK_STREAM, 0, 0))
    except socket.gaierror as error:
        if error.errno == socket.EAI_MEMORY:
            return OSError(errno.ENOMEM, error.strerror)
        return _shortage() or error
    except Exception as error:
        return error


def _shortage() -> OSError | None:
    """A resolver that can open no file may say only that the name is unknown."""
    try:
        socket.socket().close()
    except OSError as error:
        return error if is_shortage(error) else None
    return None


def _addresses(answers: Iterable[tuple[Any, ...]]) -> list[str]:
    return list(dict.fromkeys(str(answer[4][0]) for answer in answers))
