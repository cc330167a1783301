"""Every rule, with the worlds that put it to the test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from trio_crawl.testing._check import violation
from trio_crawl.testing._judge import listening
from trio_crawl.testing._judge import rules as politeness
from trio_crawl.testing._judge.case import Breach

from . import (
    blocking,
    cluster,
    detours,
    liveness,
    outages,
    purposes,
    rendering,
    requisites,
    safety,
    wire_rules,
    worlds,
)
from .downloads import f1, with_files
from .outcome import Outcome
from .play import play
from .recipes import Recipe
from .rounds import rules as rounds
from .rounds.world import changing


@dataclass(frozen=True)
class Rule:
    judge: Callable[[Outcome], Iterator[Breach]]
    needs: str = ""  # features that its own test always switches on
    excludes: str = ""  # features with which it cannot be judged
    build: worlds.Builder = worlds.mixed

    def focus(self, recipe: Recipe) -> Recipe:
        return replace(
            recipe, features=(recipe.features | set(self.needs.split())) - set(self.excludes.split())
        )

    def applies_to(self, outcome: Outcome) -> bool:
        return not outcome.world.has(*self.excludes.split())


def _from_log(rule: politeness.Rule) -> Callable[[Outcome], Iterator[Breach]]:
    def judge(outcome: Outcome) -> Iterator[Breach]:
        return rule(outcome.case)

    return judge


def p12(outcome: Outcome) -> Iterator[Breach]:
    for name, rule in politeness.rules_for(outcome.case).items():
        for breach in rule(outcome.case):
            yield Breach(f"{name}: {breach.problem}", breach.exchanges)


_HOLDING_BACK = "budget calendar depth slow_consumer cancel parking long_days tiny bugs middleware wall_jumps"
_HOLDING_BACK += " sitemaps crashes bandwidth challenges"

RULES = {
    "P1": Rule(_from_log(politeness.p1), "delay crawl_delay latency"),
    "P2": Rule(_from_log(politeness.p2), "latency"),
    "P3": Rule(_from_log(politeness.p3), "ports"),
    "P3-days": Rule(_from_log(politeness.p3), build=outages.days),
    "P4-days": Rule(_from_log(politeness.p4), build=outages.days),
    "P4": Rule(_from_log(politeness.p4), "robots grammar"),
    "P5": Rule(_from_log(politeness.p5), "robots_faults"),
    "P6": Rule(_from_log(politeness.p6), "retry_after"),
    "P7": Rule(_from_log(politeness.p7), "bare_429"),
    "P8": Rule(_from_log(politeness.p8), "errors posts", "middleware"),
    "P9": Rule(_from_log(politeness.p9), "outside nofollow directives include", "middleware"),
    "P9-folders": Rule(_from_log(politeness.p9), "no_parent", "middleware"),
    "P9-requisites": Rule(_from_log(politeness.p9), excludes="middleware", build=requisites.illustrated),
    "P10": Rule(_from_log(politeness.p10), "credentials own_credentials cookies"),
    "P11": Rule(_from_log(politeness.p11), "private"),
    "P12": Rule(p12, "crashes"),
    "P12-middleware": Rule(p12, "middleware"),
    "P12-workers": Rule(p12, "retry_after", build=worlds.shared),
    "P12-rounds": Rule(rounds.p12, build=changing),
    "P13": Rule(_from_log(listening.p13), "outages", "not_adaptive"),
    "P13-resumed": Rule(_from_log(listening.p13), "outages crashes", build=outages.interrupted),
    "P14": Rule(_from_log(listening.p14), "strain", "not_adaptive"),
    "P15": Rule(_from_log(listening.p15), "quotas redirects"),
    "P16": Rule(_from_log(listening.p16), "one_server latency"),
    "P16-workers": Rule(outages.p16_workers, build=outages.one_server),
    "P17": Rule(outages.p17_items, "challenges"),
    "P18": Rule(purposes.p18, "robots", build=purposes.choosy),
    "P19": Rule(_from_log(listening.p19), "bandwidth"),
    "S1": Rule(safety.s1, "spellings sessions", "middleware"),
    "S2": Rule(wire_rules.with_drops(safety.s2), "robots outside", "crashes"),
    "S3": Rule(safety.s3, "budget", "crashes"),
    "S4": Rule(safety.s4, build=worlds.stalled),
    "S5": Rule(safety.s5, "cancel"),
    "S6": Rule(safety.s6, "bugs faults"),
    "S6-lapses": Rule(blocking.s6_lapses, build=blocking.blocked),
    "S7": Rule(safety.s7, "crashes"),
    "S7-workers": Rule(safety.s7, build=worlds.shared),
    "S7-requisites": Rule(safety.s7, build=partial(requisites.illustrated, build=worlds.shared)),
    "S8": Rule(cluster.s8, "latency", build=worlds.shared),
    "S9": Rule(safety.s9, "latency jitter", "crashes"),
    "S10": Rule(outages.s10, "outages robots_faults", "middleware"),
    "S10-outages": Rule(outages.s10, "outages", build=outages.interrupted),
    "S10-broken": Rule(outages.s10_broken, excludes="outages", build=outages.interrupted),
    "L1": Rule(liveness.l1, "latency grammar directives refresh", "middleware budget crashes"),
    "L1-requisites": Rule(liveness.l1, excludes="middleware budget crashes", build=requisites.illustrated),
    "L2": Rule(liveness.l2, "errors"),
    "L2-traps": Rule(liveness.l2_traps, "mazes"),
    "L3": Rule(wire_rules.with_drops(liveness.l3), "latency", _HOLDING_BACK),
    "L4": Rule(liveness.l4, build=worlds.crowded),
    "L5": Rule(wire_rules.with_drops(liveness.l5), build=worlds.healthy),
    "L6": Rule(outages.l6, build=outages.hanging),
    "W1": Rule(wire_rules.w1, "wire delay private"),
    "W2": Rule(wire_rules.w2, "wire faults", "bugs"),
    "W3": Rule(wire_rules.w3, "wire ports"),
    "W4": Rule(wire_rules.w4, "wire latency redirects"),
    "W5": Rule(wire_rules.w5, "wire delay"),
    "W6": Rule(wire_rules.w6, "wire faults"),
    "D1": Rule(detours.d1, "delay", build=detours.detoured),
    "D2": Rule(detours.d2, build=detours.detoured),
    "D3": Rule(detours.d3, "robots", build=detours.detoured),
    "D4": Rule(detours.d4, build=detours.detoured),
    "D5": Rule(detours.d5, build=detours.denied),
    "F1": Rule(f1, build=with_files),
    "P12-files": Rule(p12, build=with_files),
    "B1": Rule(rendering.b1, "delay robots redirects", build=rendering.rendered),
    "B2": Rule(rendering.b2, build=rendering.rendered),
    "R1": Rule(rounds.r1, build=changing),
    "R2": Rule(rounds.r2, build=changing),
}
# What a mixed world is judged by. S9 needs other processes, which would cost more than the world.
GENERAL = [
    name
    for name, rule in RULES.items()
    if rule.build is worlds.mixed and name not in ("P12", "P12-middleware", "S9")
]


def hold(outcome: Outcome, names: list[str], replay: str) -> None:
    """Raise `Violation` if the outcome breaks any of these rules."""
    judged = {name: RULES[name].judge for name in names if RULES[name].applies_to(outcome)}
    if broken := {name: found for name, judge in judged.items() if (found := list(judge(outcome)))}:
        raise violation(broken, f"Replay it with: {replay}") from outcome.error
    if outcome.error is not None or outcome.hung:  # a crawl that broke off would pass most rules
        raise AssertionError(f"the crawl did not end well. Replay it with: {replay}") from outcome.error


def check_rule(name: str, recipe: Recipe) -> Outcome:
    rule = RULES[name]
    outcome = play(rule.build(rule.focus(recipe)))
    hold(outcome, [name], f'python -c "from sim.spec import *; check_rule({name!r}, {recipe!r})"')
    return outcome


@dataclass(frozen=True)
class Kind:
    """The numbered worlds that leave this remainder. They are built for the first of their rules."""

    remainder: int
    rules: list[str]
    of_every: int = 100
    is_focused: bool = False  # with the features that the first rule needs


_ALWAYS = ["P1", "P2", "P3", "P4", "P6", "P13", "P14", "S5", "S6"]
# The first that fits a number counts. Any other world is mixed.
KINDS = [
    Kind(19, ["P16-workers", "P12-workers", "S7-workers"], of_every=500),
    Kind(223, ["R1", "R2", "P12-rounds"], of_every=250),
    Kind(0, ["L4", *_ALWAYS]),
    Kind(1, ["L5", *_ALWAYS]),
    Kind(2, ["L5", *_ALWAYS]),
    Kind(3, ["S4", *_ALWAYS]),
    Kind(5, ["D1", *_ALWAYS]),
    Kind(6, ["D2", *_ALWAYS]),
    Kind(7, ["D3", *_ALWAYS]),
    Kind(9, ["D4", *_ALWAYS]),
    Kind(10, ["P12-workers", "S7-workers", "S8", "S6", "S10", "L2"]),
    Kind(11, ["B1", *_ALWAYS]),
    Kind(13, ["B2", *_ALWAYS]),
    Kind(14, ["S10-outages", *_ALWAYS], is_focused=True),
    Kind(15, ["S10-outages", *_ALWAYS], is_focused=True),
    Kind(16, ["S10-broken", *_ALWAYS], is_focused=True),
    Kind(17, ["L6", *_ALWAYS]),
    Kind(31, ["F1", "P12-files", "S5", "S6", "L2"]),
    Kind(18, ["P18", *_ALWAYS]),
    Kind(21, ["P3-days", *_ALWAYS]),
    Kind(22, ["D5", *_ALWAYS]),
    Kind(27, ["S7-requisites", "P12-workers", "S8", "S6", "L2"], of_every=500),
    Kind(27, ["P9-requisites", *GENERAL]),
]


def check_world(number: int) -> Outcome:
    """One numbered world, under every rule that can be judged in it."""
    kind = next((kind for kind in KINDS if number % kind.of_every == kind.remainder), Kind(0, GENERAL))
    first, recipe = RULES[kind.rules[0]], Recipe.from_number(number)
    if number % 4 == 0:  # a quarter of the worlds leave out what would excuse the liveness rules
        recipe = RULES["L3"].focus(recipe)
    outcome = play(first.build(first.focus(recipe) if kind.is_focused else recipe))
    hold(outcome, kind.rules, f"python -m sim replay {number}")
    return outcome
