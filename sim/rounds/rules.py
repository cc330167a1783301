"""The judges of rounds. Each goes through the spans of `expected.py`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from trio_crawl.testing._judge import rules as politeness
from trio_crawl.testing._judge.case import Breach

from ..outcome import Outcome
from .expected import Span, spans_of
from .nights import origin_of, sitemap_of
from .world import Run

Change = dict[str, Any]
_OF_ITS_WAY = ("referrer", "depth", "seed", "redirected_from")


def r1(outcome: Outcome) -> Iterator[Breach]:
    standing: dict[object, Any] = {}
    left = {name: list[Change]() for name in outcome.world.runs[0].outputs}
    for span in spans_of(outcome):
        delivered = {name: _delivered(span, name, old) for name, old in left.items()}
        changes, last = delivered["JSONL"], span.runs[-1]
        problems = [
            *_astray(span, delivered, left),
            *_false(span, changes, standing),
            *_stale(span, standing),
        ]
        for problem in problems:
            yield Breach(f"in runs {span.runs[0].process} to {last.process}, {problem}", span.log)
        left = last.outputs
    if not outcome.world.runs[-1].is_complete:
        yield Breach("the round of a calm night was not completed")


def _delivered(span: Span, output: str, old: list[Change]) -> list[Change]:
    """What a reader got from an output, at the span's end.

    What an earlier run left counts too, if that may have ended a round and the output does not go on from it.
    """
    earlier: list[Change] = []
    current: list[Change] = []
    may_be_over = False
    for run in span.runs:
        held = run.outputs[output]
        if held == old and not run.is_complete:
            continue
        if current[: len(held)] == held and not run.is_complete:  # it may be in the midst of catching up
            may_be_over |= _may_end_a_round(run)
            continue
        if held[: len(current)] != current and may_be_over:
            earlier += current
        current, may_be_over = held, _may_end_a_round(run)
    return earlier + current


def _may_end_a_round(run: Run) -> bool:
    """A kill may come just after the round is closed."""
    return run.report is None or (run.report.stop_reason == "max_pages" and run.seed_answers > 0)


def _astray(span: Span, delivered: dict[str, list[Change]], old: dict[str, list[Change]]) -> Iterator[str]:
    changes, first = delivered["JSONL"], span.runs[0]
    if delivered["SQLite"] != changes:
        yield f"JSONL got {changes}, but SQLite got {delivered['SQLite']}"
    if len(span.runs) == 1:
        if first.yielded != changes:
            yield f"JSONL got {changes}, but `async for` got {first.yielded}"
        counted = {kind: count for kind, count in first.report.changes.items() if count and kind != "same"}
        if counted != Counter(each["change"] for each in changes):
            yield f"the report counts {counted}, but the changes are {changes}"
    for run in span.runs:
        if any(each.process <= run.process and each.heard and each.status < 429 for each in span.log):
            break
        if run.outputs != old:
            yield "the last round's outputs were emptied before any answer"


def _false(span: Span, changes: list[Change], standing: dict[object, Any]) -> Iterator[str]:
    """Applies the changes to what stands, and says which of them should not have been."""
    world, texts = span.world, set()
    for change in changes:
        kind, item = change["change"], change["item"]
        key, _ = world.entry(item)
        was = standing.pop(key, None)
        if kind != "gone":
            standing[key] = item
            texts.add(key)
        if (kind == "new") != (was is None):
            yield f"{key} is {kind}, though it was {'not ' * (was is None)}known"
        elif span.is_quiet:
            yield f"{key} is {kind}, though nothing changed"
        elif kind == "gone" and key in span.must:
            yield f"{key} is gone, though it is still there"
        elif kind == "gone" and _own(item) != _own(was):
            yield f"{key} is gone as {item}, though it was last {was}"
        elif kind != "gone" and not _may_stand(span, item):
            yield f"{key} is {kind} as {item}, which no page in reach gives"
        elif (
            kind == "changed"
            and _own(item) == _own(was)
            and (world.spider or not _is_reworded(span, key, any))
        ):
            yield f"{key} is changed, though it is as it was"
    for url in span.must - texts if world.spider is None else ():
        if _is_reworded(span, url, all):
            yield f"{url} has another text, but no change says so"
    if len(span.runs) == 1:
        for key, count in Counter(world.entry(each["item"])[0] for each in changes).items():
            if count > 1:
                yield f"{key} has {count} changes in one round"


def _own(item: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in item.items() if name not in _OF_ITS_WAY}


def _is_reworded(span: Span, url: str, in_versions) -> bool:
    return in_versions(old.text != new.text for old in span.old(url) for new in span.versions[url])


def _may_stand(span: Span, item: dict[str, Any]) -> bool:
    key, value = span.world.entry(item)
    if span.world.spider is not None or (item["status"] == 200 and not item["error"]):
        return value in span.may.get(key, ())
    # Whether a redirect has a record of its own depends on the order of the crawl.
    is_true = any(doc.status == item["status"] for doc in span.versions[key])
    return key in span.maybe_reached and key not in span.must and (is_true or key in span.failed)


def _stale(span: Span, standing: dict[object, Any]) -> Iterator[str]:
    for key in sorted(span.must - standing.keys()):
        yield f"{key} is there, but the changes do not give it"
    for key, item in standing.items():
        if not _may_stand(span, item):
            yield f"{key} still stands as {item}, which no page in reach gives"


def r2(outcome: Outcome) -> Iterator[Breach]:
    spans = list(spans_of(outcome))
    for earlier, span in pairwise(spans):
        if len(earlier.runs) == len(span.runs) == 1 and not earlier.failed | span.failed:
            yield from _waste(earlier, span)
    for span in spans:
        run = span.runs[0]
        asked = [each for each in span.log if each.process == run.process]
        if run.report and run.report.stop_reason == "max_pages" and not asked:
            yield Breach(f"a round with a budget of {run.budget} pages asked for none")
    # Nothing changes in the last two. A round's own rows vary a little, but a leak adds to them in each.
    rows = [span.runs[-1].rows for span in spans[-3:]]
    if len(rows) == 3 and rows[0] < rows[1] < rows[2] and all(span.is_quiet for span in spans[-2:]):
        yield Breach(f"the state had {rows} rows, in rounds in which nothing changed")


def _waste(earlier: Span, span: Span) -> Iterator[Breach]:
    world, night = span.world, span.runs[0].night
    docs = [(url, doc) for each in (earlier, span) for url, doc in each.runs[0].night.docs.items()]
    targets = {doc.links[0] for _, doc in docs if doc.is_redirect}
    # These may come up before their own host's sitemap does.
    from_abroad = {link for url, doc in docs for link in doc.links if origin_of(link) != origin_of(url)}
    for each in span.log:
        url, origin = each.url, each.origin
        if not (span.is_untouched(url) and night.at(url).title) or url in targets:
            continue
        is_dated = world.trusts_lastmod and world.web.lastmods[origin] == "honest" and url not in from_abroad
        is_listed = all(url in other.at(sitemap_of(origin)).links for other in world.nights)
        is_old = all(other.at(url) == night.at(url) for other in world.nights)
        if each.status == 200 and world.web.validators[origin]:
            yield Breach(f"{url} has not changed, but was sent again", [each])
        elif is_dated and is_listed and is_old:
            yield Breach(f"{url} was asked for, though its lastmod has not moved", [each])


def p12(outcome: Outcome) -> Iterator[Breach]:
    """A round repeats every request, so P8 is judged by run. P9 is not judged: a 304 shows no links."""
    whole = replace(outcome.case, only_follows_links=False)
    for name, rule in politeness.rules_for(whole).items():
        for breach in rule(whole):
            yield Breach(f"{name}: {breach.problem}", breach.exchanges)
    for run in outcome.world.runs:
        own = replace(whole, log=[each for each in whole.log if each.process == run.process], is_resumed=True)
        for breach in politeness.p8(own):
            yield Breach(f"P8: {breach.problem}", breach.exchanges)
