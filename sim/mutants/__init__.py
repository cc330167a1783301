"""Small faults, patched into a copy of the real source. Each must be caught by the rule that it names.

A patch is a file, a function, the code to replace in it, and its replacement: see `Patch`.
"""

from . import (
    detours,
    downloads,
    edges,
    listening,
    liveness,
    pacing,
    pages,
    parsing,
    rendering,
    resuming,
    retries,
    robots,
    rounds,
    safety,
    scope,
    transport,
)
from .planting import Mutant

_TOPICS = (
    pacing,
    robots,
    rounds,
    retries,
    scope,
    resuming,
    listening,
    safety,
    liveness,
    detours,
    edges,
    rendering,
    parsing,
    pages,
    transport,
    downloads,
)
MUTANTS: list[Mutant] = [mutant for topic in _TOPICS for mutant in topic.MUTANTS]
