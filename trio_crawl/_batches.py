"""Items in batches that are bounded by bytes, since one item may be a thousand times the size of another."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

_T = TypeVar("_T")

BATCH_BYTES = 4 * 2**20
_MOST_PARTS = 2000
_SCALARS = frozenset({str, int, float, bool, type(None)})


def batches(items: Iterable[_T], size: Callable[[_T], int] = sys.getsizeof) -> Iterator[tuple[list[_T], int]]:
    """Each batch with its size. One ends with the item that fills it, and no item is taken ahead of need."""
    batch: list[_T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size(item)
        if total >= BATCH_BYTES:
            yield batch, total
            batch, total = [], 0
    if batch:
        yield batch, total


def size_of(value: object) -> int:
    """About how much memory a value holds. Only so many parts are looked at, as it may be huge or a cycle."""
    groups: list[tuple[Collection[Any], float]] = [((value,), 1.0)]  # with how many parts each one stands for
    total, left = 0.0, _MOST_PARTS
    for parts, weight in groups:
        size = 0
        for part in parts:
            if type(part) in _SCALARS:
                size += part.__sizeof__()  # several times as quick as `getsizeof`
                continue
            size += sys.getsizeof(part, 0)
            if (inner := _parts_of(part)) and (sample := list(islice(inner, left // 2))):
                groups.append((sample, weight * len(inner) / len(sample)))
                left -= len(sample)
        total += weight * size
    return int(total)


def _parts_of(value: Any) -> Collection[Any]:
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, (list, tuple, set, frozenset)):
        return value
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return attributes.values() if type(attributes := getattr(value, "__dict__", None)) is dict else ()
