"""A recipe is the few values that decide a world, so that a failure can shrink, and replay from a number."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random

from .dice import Dice

# Each feature, and how often a world has it.
FEATURES = {
    # the shape of the web
    "ports": 0.4,
    "spellings": 0.4,
    "redirects": 0.5,
    "outside": 0.4,
    "private": 0.2,
    "nofollow": 0.3,
    "directives": 0.2,
    "refresh": 0.2,
    "calendar": 0.1,
    "sessions": 0.1,
    "mazes": 0.1,
    "cookies": 0.3,
    "sitemaps": 0.2,
    # robots.txt
    "robots": 0.6,
    "grammar": 0.3,
    "crawl_delay": 0.4,
    "robots_faults": 0.3,
    "robots_redirects": 0.3,
    "long_days": 0.1,
    # bad behaviour
    "latency": 0.7,
    "errors": 0.4,
    "faults": 0.3,
    "retry_after": 0.4,
    "bare_429": 0.3,
    "rate_limits": 0.15,
    "wall_jumps": 0.15,
    "outages": 0.3,
    "strain": 0.15,
    "quotas": 0.15,
    "challenges": 0.15,
    "one_server": 0.2,
    # the crawler's options, and its user
    "delay": 0.7,
    "jitter": 0.25,
    "sent": 0.2,
    "overrides": 0.2,
    "parking": 0.15,
    "bandwidth": 0.1,
    "not_adaptive": 0.1,
    "depth": 0.25,
    "budget": 0.25,
    "include": 0.15,
    "no_parent": 0.15,
    "credentials": 0.3,
    "own_credentials": 0.15,
    "posts": 0.15,
    "tiny": 0.5,
    "slow_consumer": 0.15,
    "middleware": 0.12,
    "bugs": 0.12,
    "hangs": 0.7,  # only with a time budget, and no crashes
    "cancel": 0.12,
    "crashes": 0.1,
    # how the requests travel
    "wire": 0.15,
}


@dataclass(frozen=True)
class Recipe:
    seed: int  # for the order of Trio's tasks, and for every choice if there are no dice
    hosts: int
    pages: int  # on each host, at most
    features: frozenset[str]
    dice: Mapping[int, str] | None = field(default=None, hash=False)  # rows of bytes, in hex: see `Dice`

    def random(self, *labels: object) -> Random:
        """The source of one part's choices: the same for the same labels.

        List options with the most harmless first, and write a mishap as `random() < chance`.
        """
        label = " ".join(map(str, labels))
        return Random(f"{self.seed} {label}") if self.dice is None else Dice(self.dice, label)

    @classmethod
    def from_number(cls, number: int) -> Recipe:
        random = Random(number)
        hosts = random.choice([1, 1, 2, 2, 3, 3, 4, 6, 10, random.randint(1, 30)])
        features = frozenset(
            name for name, share in FEATURES.items() if Random(f"{number} {name}").random() < share
        )
        return cls(number, hosts, random.randint(1, max(3, 24 // hosts)), features)

    def __repr__(self) -> str:
        dice = "" if self.dice is None else f", {self.dice}"
        return f"Recipe({self.seed}, {self.hosts}, {self.pages}, frozenset({sorted(self.features)}){dice})"
