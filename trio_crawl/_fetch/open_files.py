"""How a run shares out the files that the process may still open. It never changes the limit itself."""

from __future__ import annotations

import errno
import os
import sys
from typing import NamedTuple

CACHE_FILES = 8  # read or written at once

_PER_EXCHANGE = 2  # its socket, and either a second address being tried or a large body's temporary file
_SPARE_PER_EXCHANGE = 0.5  # the least that is left for look-ups and idle connections
_PER_PROCESS = 4  # three pipes, and the handle by which it is waited for
_MOST_IDLE = 8192
_IDLE_SHARE = 0.8  # of the files that nothing else needs; the rest are for the program around the crawl
_FEWEST_LOOK_UPS, _MOST_LOOK_UPS = 64, 512  # where files are plenty


class FileShares(NamedTuple):
    """How many there may be at once of what no option bounds. Each takes one file."""

    idle_connections: int = 256
    look_ups: int = _FEWEST_LOOK_UPS


class Fit(NamedTuple):
    concurrency: int
    processes: int
    shares: FileShares


def file_limit() -> int:
    allowed = 0  # Windows has no such limit on sockets
    if sys.platform != "win32":
        allowed = os.sysconf("SC_OPEN_MAX")
    return allowed if allowed > 0 else sys.maxsize


def files_open() -> int:
    try:
        return len(os.listdir("/dev/fd"))
    except OSError as error:
        return file_limit() if error.errno == errno.EMFILE else 0


def files_needed(concurrency: int, processes: int) -> int:
    return int((_PER_EXCHANGE + _SPARE_PER_EXCHANGE) * concurrency + 0.5) + _PER_PROCESS * processes


def fit(limit: int, taken: int, concurrency: int, processes: int) -> Fit:
    """The most that the files not `taken` allow, and at least one exchange, process and look-up."""
    room = limit - taken
    # Most crawls start no process, so those give way first.
    for_processes = max(room // 8, room - files_needed(concurrency, 0))
    processes = max(1, min(processes, for_processes // _PER_PROCESS))
    left = room - _PER_PROCESS * processes
    concurrency = max(1, min(concurrency, int(left / (_PER_EXCHANGE + _SPARE_PER_EXCHANGE))))
    spare = left - _PER_EXCHANGE * concurrency
    # More threads than exchanges, as one that has timed out runs on until the system gives up.
    look_ups = max(1, min(spare // 2, max(_FEWEST_LOOK_UPS, 2 * concurrency), _MOST_LOOK_UPS))
    idle = max(0, min(int(_IDLE_SHARE * (spare - look_ups)), _MOST_IDLE))
    return Fit(concurrency, processes, FileShares(idle, look_ups))
