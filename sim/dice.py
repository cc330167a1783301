"""Choices that are read from bytes, so that Hypothesis can draw and shrink each one."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from itertools import cycle
from random import Random

ROWS, ROW_LENGTH = 32, 64


class Dice(Random):
    """Reads one byte a choice. A zero takes the first option or the least number, and fails every chance.

    The label picks the row and the place in it. So a world that loses a host or a feature keeps its other
    choices, and a row that has no part in a failure is zeroed in one step.
    """

    def __init__(self, rows: Mapping[int, str], label: str) -> None:
        start, number = divmod(zlib.crc32(label.encode()) % (ROWS * ROW_LENGTH), ROWS)
        row = bytes.fromhex(rows.get(number, "")).ljust(ROW_LENGTH, b"\0")
        self._bytes = cycle(row[start:] + row[:start])

    def random(self) -> float:
        return (255 - next(self._bytes)) / 256

    def uniform(self, a: float, b: float) -> float:
        return a + (b - a) * next(self._bytes) / 256

    def sample(self, population, k):
        left = list(population)  # the usual way draws again after a repeat, which with zeros is for ever
        return [left.pop(self._randbelow(len(left))) for _ in range(k)]

    def getrandbits(self, k: int) -> int:
        return self._randbelow(2**k)

    def _randbelow(self, n: int) -> int:  # what `choice`, `randint` and `shuffle` are made of
        return n * next(self._bytes) // 256
