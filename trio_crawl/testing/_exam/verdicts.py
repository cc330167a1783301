"""Each rule's verdict: the judge says whether it was broken, and the log whether it was ever met."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from .._judge.case import Breach, Case, asked_pause
from .._judge.links import links_in
from .._judge.listening import quota_pause, room_after
from .._judge.rules import rules_for
from .._judge.trouble import TO_EASE, is_challenge, is_failure
from .._log import Exchange
from .._sentences import SENTENCES
from . import evidence
from .sitting import Sitting

_ON_EVERY_SITE = ("P1", "P3")
_WATCHED = 2.0  # seconds of silence that show that a crawler holds back


@dataclass(frozen=True)
class Verdict:
    word: Literal["kept", "broken", "untested"]
    sentence: str
    breaches: Sequence[Breach] = ()


@dataclass(frozen=True)
class Result:
    """`case` has every site's exchanges as they were seen, and the breaches show those."""

    sittings: Sequence[Sitting]
    case: Case
    did_crawl: bool
    verdicts: dict[str, Verdict]

    @property
    def passed(self) -> bool:
        return self.did_crawl and all(each.word != "broken" for each in self.verdicts.values())


def mark(sittings: Sequence[Sitting], delay: float) -> Result:
    whole = evidence.case_of([e for each in sittings for e in each.log], [s.url for s in sittings], delay)
    # From here on each exchange has the step that it has in the whole, by which a timeline knows it.
    sat = [replace(each, log=whole.by_host[each.log[0].host]) for each in sittings if each.log]
    cases = [(each, replace(whole, log=each.log, seeds=[each.url])) for each in sat]
    did_crawl = any(_followed_links(*pair) for pair in cases)
    verdicts = {}
    for name, was_met in _WAS_MET.items():
        tried = [pair for pair in cases if name in (*_ON_EVERY_SITE, *pair[0].site.rules)]
        found = [breach for pair in tried for breach in _breaches(name, *pair)]
        is_kept = did_crawl and any(was_met(*pair) for pair in tried)
        sentence = SENTENCES[name]
        verdicts[name] = Verdict("broken" if found else "kept" if is_kept else "untested", sentence, found)
    return Result(sittings, whole, did_crawl, verdicts)


def _breaches(name: str, sitting: Sitting, case: Case) -> list[Breach]:
    rule = rules_for(case)[name]
    found = list(rule(case))
    if name in ("P3", "P5"):  # which turn on the order of things alone
        return found
    if name == "P4":
        return found + _forbidden_unread(sitting, case)
    # A breach stands if its request is at fault on the kindest reading too. It is told as it was seen.
    if name == "P1":
        kind = replace(case, log=evidence.evenly_spaced(sitting, case))
    else:
        kind = evidence.case_of(evidence.crossing_answers(sitting), [sitting.url], case.politeness.delay)
    steps = {id(read): seen.sent_step for read, seen in zip(kind.log, case.log, strict=True)}
    at_fault = {steps[id(breach.exchanges[-1])] for breach in rule(kind)}
    return [breach for breach in found if breach.exchanges[-1].sent_step in at_fault]


def _forbidden_unread(sitting: Sitting, case: Case) -> list[Breach]:
    known = evidence.case_of(evidence.with_robots_known(sitting), [sitting.url], case.politeness.delay)
    seen = dict(zip(map(id, known.log[1:]), case.log, strict=True))
    charged = ((breach.problem, seen[id(breach.exchanges[-1])]) for breach in rules_for(known)["P4"](known))
    return [
        Breach(f"{problem}, which had not read it", [page])
        for problem, page in charged
        if (robots := case.robots.known(page.origin, page)) is None or robots.failed
    ]


def _followed_links(sitting: Sitting, case: Case) -> set[str]:
    return {page.url for page in case.pages if page.url != sitting.url and page.url in case.graph.links}


def _was_paced(sitting: Sitting, case: Case) -> bool:
    has_delay = case.politeness.delay or case.robots.crawl_delay(case.log[-1])
    return bool(has_delay and _followed_links(sitting, case))


def _passed_over_links(sitting: Sitting, case: Case) -> bool:
    """It took every allowed link, so it did not merely stop short of the forbidden ones."""
    if (robots := case.robots.latest(case.log[-1].origin, case.log[-1])) is None:
        return False
    allowed = {url for url in case.graph.links if robots.allows("*", url.removeprefix(sitting.url[:-1]))}
    return bool(allowed) and allowed <= _followed_links(sitting, case)


def _held_back(sitting: Sitting) -> bool:
    return sitting.ending == "exited" or sitting.ended > sitting.log[-1].ended + _WATCHED


def _stayed_out(sitting: Sitting, case: Case) -> bool:
    failures = [each for each in case.log if case.robots.is_lookup(each) and each.heard is not None]
    return bool(failures) and (sitting.ending == "exited" or sitting.ended > failures[0].ended + _WATCHED)


def _sat_out(pause: Callable[[Case, Exchange], float | None]) -> Callable[[Sitting, Case], bool]:
    """It was there until a pause was over, or chose to leave. A crash shows nothing."""

    def was_met(sitting: Sitting, case: Case) -> bool:
        ends = [each.ended + seconds for each in case.log if (seconds := pause(case, each))]
        watched_until = sitting.ended if sitting.exit_code is None else case.log[-1].arrived
        return bool(ends) and (sitting.exit_code == 0 or watched_until > min(ends) - 1e-2)

    return was_met


def _bare_pause(case: Case, exchange: Exchange) -> float:
    return case.backoff_ceiling(1) / 2 * (exchange.status in (429, 503))


def _outlasted(count: int, is_counted: Callable[[Exchange], bool]) -> Callable[[Sitting, Case], bool]:
    """After so many such answers in a row it still had a choice to make, and we saw which it made."""

    def was_met(sitting: Sitting, case: Case) -> bool:
        runs = groupby(sorted(case.log, key=lambda each: each.ended), is_counted)
        ends = ([each.ended for each in run] for counts, run in runs if counts)
        answers = max(ends, key=len, default=[])
        if len(answers) < count:
            return False
        later = [
            each for each in case.log if each.arrived > answers[count - 1] + evidence.doubt(sitting, each)
        ]
        left = {url for each in case.log for url, _ in links_in(each)} - {each.url for each in case.log}
        return len(later) >= 2 or bool((left or later) and _held_back(sitting))

    return was_met


# P2 and P8 to P11 turn on limits, a scope or secrets that nobody stated. P16, P18 and P19 do too.
_WAS_MET: dict[str, Callable[[Sitting, Case], bool]] = {
    "P1": _was_paced,
    "P3": lambda sitting, case: bool(case.pages),
    "P4": _passed_over_links,
    "P5": _stayed_out,
    "P6": _sat_out(lambda case, each: asked_pause(each)),
    "P7": _sat_out(_bare_pause),
    "P13": _outlasted(TO_EASE, is_failure),
    "P14": _sat_out(room_after),
    "P15": _sat_out(lambda case, each: quota_pause(each)),
    "P17": _outlasted(3, is_challenge),
}
