"""A run's counters."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(repr=False)
class Stats:
    """What has been counted and not yet stored. Each part adds to it, and the `Committer` stores it.

    A state stores each counter under its field's name, so a name must never change.
    """

    requests: int = 0
    retries: int = 0
    cache_hits: int = 0
    rendered: int = 0
    mishandled: int = 0  # 2xx pages whose callback raised
    noindex: int = 0  # pages that `--unique` left out for that
    moved: int = 0  # and those that it left out as they only refresh to another
    unmatched: int = 0  # pages in which `--within` found nothing
    shells: int = 0  # pages that got a `content`, though they are empty without their scripts
    files: int = 0  # downloads that got their name
    store_waits: int = 0
    # In a round:
    answers: int = 0  # pages that were read, unchanged or missing
    seed_answers: int = 0
    lost_leads: int = 0  # the stored requests of failed pages that could not be made again
    # In seconds:
    fetching: float = 0.0
    parsing: float = 0.0
    waiting: float = 0.0
    rendering: float = 0.0
    store_waiting: float = 0.0
    store_writing: float = 0.0

    def plus(self, stored: dict[str, float]) -> Stats:
        return Stats(**{name: count + stored.get(name, 0) for name, count in vars(self).items()})

    def take(self) -> dict[str, float]:
        """The counts as a state stores them. Counting starts again from zero."""
        counts = {name: count for name, count in vars(self).items() if count}
        vars(self).update(dict.fromkeys(counts, 0))
        return counts
