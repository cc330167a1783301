"""Judging a log, and telling of what was broken."""

from __future__ import annotations

from collections.abc import Sequence

from .._policy import Politeness, Retry
from .._printable import printable
from ._judge.case import Breach, Case
from ._judge.rules import rules_for
from ._log import Exchange
from ._web import Web

_MOST_EXCHANGES_SHOWN = 6


class Violation(AssertionError):
    """A rule was broken. `rule` names it, as in `"P1"`, and `exchanges` show it."""

    def __init__(self, message: str, rule: str = "", exchanges: Sequence[Exchange] = ()) -> None:
        super().__init__(message)
        self.rule = rule
        self.exchanges = list(exchanges)


def breaches(case: Case) -> dict[str, tuple[str, list[Breach]]]:
    """Each rule that applies, by name, with its sentence and its breaches."""
    return {name: (rule.__doc__ or "", list(rule(case))) for name, rule in rules_for(case).items()}


def violation(broken: dict[str, tuple[str, list[Breach]]], replay: str) -> Violation:
    lines = []
    for name, (sentence, found) in broken.items():
        more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
        lines += [f"{name}: {sentence}", f"  {found[0].problem}{more}"]
        lines += [f"  {exchange}" for exchange in found[0].exchanges[-_MOST_EXCHANGES_SHOWN:]]
    first, (_, found) = next(iter(broken.items()))
    return Violation("\n".join(map(printable, [*lines, replay])), first, found[0].exchanges)


def judge(case: Case, replay: str) -> None:
    if broken := {name: verdict for name, verdict in breaches(case).items() if verdict[1]}:
        raise violation(broken, replay)


def check(
    web: Web,
    politeness: Politeness | None = None,
    *,
    retry: Retry | None = None,
    concurrency: int | None = None,
) -> None:
    """Raise `Violation` unless all that `web` has seen was polite. It judges any httpx code on Trio."""
    if web._bugs:  # a route that raised
        raise web._bugs[0]
    case = Case(web.log, politeness or Politeness(), retry or Retry(), concurrency)
    judge(case, "To replay it, run the same code against a new Web with the same routes.")
