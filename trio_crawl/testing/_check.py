"""Judging a log, and telling of what was broken."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from .._policy import Politeness, Retry, check_choice
from .._printable import printable
from ._judge.case import Breach, Case
from ._judge.rules import rules_for
from ._log import Exchange
from ._sentences import gist, sentence
from ._web import Web

_MOST_EXCHANGES_SHOWN = 6


class Violation(AssertionError):
    """A rule of politeness was broken. As an `AssertionError`, it fails a test with its evidence.

    Args:
        message: Its text: every broken rule, the requests that show it, and how to replay them.
        rule: The name of the first broken rule, such as `"P1"`. It is an attribute, empty by default.
        exchanges: Those that show that rule's first breach. It is an attribute, empty by default.
    """

    def __init__(self, message: str, rule: str = "", exchanges: Sequence[Exchange] = ()) -> None:
        super().__init__(message)
        self.rule = rule
        self.exchanges = list(exchanges)


def breaches(case: Case, *, basic: bool = False) -> dict[str, tuple[str, list[Breach]]]:
    """Each rule that applies, by name, with its first sentence and its breaches."""
    rules = rules_for(case, basic=basic)
    return {name: (gist(name), list(rule(case))) for name, rule in rules.items()}


def violation(broken: dict[str, list[Breach]], replay: str) -> Violation:
    lines = []
    for name, found in broken.items():
        more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
        lines += [f"{name}: {sentence(name)}", f"  {found[0].problem}{more}"]
        lines += [f"  {exchange}" for exchange in found[0].exchanges[-_MOST_EXCHANGES_SHOWN:]]
    first, found = next(iter(broken.items()))
    return Violation("\n".join(map(printable, [*lines, replay])), first, found[0].exchanges)


def judge(case: Case, replay: str, *, basic: bool = False) -> None:
    if broken := {name: found for name, (_, found) in breaches(case, basic=basic).items() if found}:
        raise violation(broken, replay)


def check(
    web: Web,
    politeness: Politeness | None = None,
    *,
    retry: Retry | None = None,
    concurrency: int | None = None,
    rules: Literal["basic", "all"] = "basic",
) -> None:
    """Raise `Violation` unless all that `web` has seen was polite. It judges any httpx code on Trio.

        async with httpx.AsyncClient(transport=web.transport) as client:
            await my_own_crawler(client)
        check(web, Politeness(delay=2))

    It judges P1 to P7 (pacing, open requests, robots.txt and pauses), and P10's agent and cookies. After
    `simulate`, use `Run.check`, which knows the crawl and so can judge more.

    Args:
        web: The `Web` whose whole log is judged.
        politeness: What the code should have obeyed. The default is `Politeness()`.
        retry: Half its first backoff is the least pause after a 429 or 503 with no Retry-After.
            The default is `Retry()`.
        concurrency: The most requests that may be open over all hosts. The default, None, is no limit.
        rules: With `"all"`, it also judges P13 to P19: easing off, quotas, servers, challenges, purposes
            and bandwidth. The default is `"basic"`.

    Raises:
        Violation: If a rule was broken.
        Exception: What a route or latency function of the web raised, if one did.
    """
    check_choice("rules", rules, ("basic", "all"))
    if web._bugs:  # a route that raised
        raise web._bugs[0]
    case = Case(web.log, politeness or Politeness(), retry or Retry(), concurrency)
    judge(
        case,
        "To replay it, run the same code against a new Web with the same routes.",
        basic=rules == "basic",
    )
