"""The list of known survivors, and the score."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

SAME, SURVIVES = "Changes no behaviour: ", "Survives, because "
LEAST = 0.9


def read_list(text: str) -> dict[str, str]:
    """Each mutant's reason. A reason begins a line, and its mutants are indented below it."""
    reasons, reason = {}, None
    for line in text.splitlines():
        if line.startswith((SAME, SURVIVES)):
            reason = line
        elif line.startswith(" ") and reason and line.strip() not in reasons:
            reasons[line.strip()] = reason
        elif line and not line.startswith("#"):
            raise ValueError(f"neither a reason nor a new mutant below one: {line}")
    return reasons


class Score(NamedTuple):
    killed: int
    same: int
    explained: int
    unlisted: list[str]

    @classmethod
    def of(cls, names: list[str], killed: Collection[str], reasons: dict[str, str]) -> Score:
        alive = [name for name in names if name not in killed]
        same = sum(reasons.get(name, "").startswith(SAME) for name in alive)
        unlisted = [name for name in alive if name not in reasons]
        return cls(len(names) - len(alive), same, len(alive) - same - len(unlisted), unlisted)

    @property
    def counted(self) -> int:
        return self.killed + self.explained + len(self.unlisted)

    @property
    def share(self) -> float:
        return self.killed / self.counted if self.counted else 1.0

    def __str__(self) -> str:
        return (
            f"{self.killed} of {self.counted} killed ({self.share:.1%}); {self.explained} survive for a "
            f"listed reason and {len(self.unlisted)} for none; {self.same} more change no behaviour"
        )
