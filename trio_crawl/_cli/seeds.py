"""The seeds of a command: those typed, then those in `-i` files."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from typing import IO

from .._tasks import log


class Seeds:
    """Every pass streams the files afresh, so a list of any length takes little memory."""

    def __init__(self, typed: Sequence[str], paths: Sequence[str]) -> None:
        self._typed = typed
        self._paths = list(dict.fromkeys(paths))
        self._spools: dict[str, IO[bytes]] = {}
        self._warned: set[tuple[str, str]] = set()
        self._cleanup = ExitStack()
        weakref.finalize(self, self._cleanup.close)

    def __iter__(self) -> Iterator[str]:
        yield from self._typed
        is_empty = not self._typed
        for path in self._paths:
            from .._web.seedlists import read_seeds  # its patterns are slow to compile

            try:
                with self._open(path) as file:
                    seeds = read_seeds(file, partial(self._warn, path))
                    if (first := next(seeds, None)) is not None:
                        is_empty = False
                        yield first
                        yield from seeds
            except OSError as error:
                raise ValueError(f"cannot read {_name(path)}: {error.strerror or error}") from None
            except ValueError as error:
                raise ValueError(f"{_name(path)}: {error}") from None
        if is_empty:
            raise ValueError(f"no URL in {', '.join(map(_name, self._paths))}")

    def _warn(self, path: str, warning: str) -> None:
        if (path, warning) not in self._warned:  # each pass finds the same
            self._warned.add((path, warning))
            log.warning("%s: %s", _name(path), warning)

    def _open(self, path: str) -> AbstractContextManager[IO[bytes]]:
        if path != "-" and path not in self._spools and os.path.isfile(path):
            return open(path, "rb")
        if path not in self._spools:  # a pipe can be read only once
            if path == "-" and sys.stdin is None:
                raise OSError("it is closed")
            spool = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as pipe:
                shutil.copyfileobj(pipe, spool)
            self._spools[path] = spool
        return nullcontext(self._spools[path])


def check_not_overwritten(paths: Sequence[str], outputs: Sequence[str]) -> None:
    """An output is emptied before the seeds are read for the second time."""
    for path in filter(os.path.isfile, paths):
        if any(os.path.isfile(output) and os.path.samefile(path, output) for output in outputs):
            raise ValueError(f"{path} is both a seed list and an output")


def _name(path: str) -> str:
    return "standard input" if path == "-" else path
