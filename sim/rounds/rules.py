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
from .nights import DAY, origin_of, sitemap_of

Change = dict[str, Any]
_OF_ITS_WAY = ("referrer", "depth", "seed", "redirected_from")


def r1(outcome: Outcome) -> Iterator[Breach]:
    standing: dict[object, Any] = {}
    left = dict.fromkeys(outcome.runs[0].outputs, list[Change]())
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
    if not outcome.runs[-1].is_complete:
        yield Breach("the round of a calm night was not completed")


def _delivered(span: Span, output: str, old: list[Change]) -> list[Change]:
    """What a reader got from an output. One that does not go on from its last look holds a new round."""
    earlier: list[Change] = []
    current: list[Change] = []
    for run in span.runs:
        held = run.outputs[output]
        if held == old and not _was_begun(span, run):
            continue
        if held[: len(current)] == current:
            current = held
        elif current[: len(held)] != held:
            earlier, current = earlier + current, held
    return earlier + current


def _was_begun(span: Span, run) -> bool:
    """Whether the outputs can no longer be the last round's."""
    return run.is_complete and any(
        each.url in span.world.seeds and each.status in (200, 304) and each.complete and not each.forgotten
        for each in span.log
    )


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
        key, value = world.entry(item)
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
        if len(earlier.runs) == len(span.runs) == 1:
            yield from _waste(earlier, span)
            if earlier.is_quiet and span.is_quiet and not (earlier.failed or span.failed):
                if (growth := span.runs[0].rows - earlier.runs[0].rows) > 0:
                    yield Breach(f"the state grew by {growth} rows in a round in which nothing changed")
        run = span.runs[0]
        if run.report and run.budget:
            asked = {each.url for each in span.log if each.process == run.process}
            pages = [url for url in asked if not url.endswith((".txt", ".xml"))]
            if run.report.stop_reason == "max_pages" and not pages:
                yield Breach(f"a round with a budget of {run.budget} pages asked for none", span.log)


def _waste(earlier: Span, span: Span) -> Iterator[Breach]:
    web, night = span.world.web, span.runs[0].night
    targets = {
        doc.links[0]
        for each in (earlier, span)
        for docs in each.versions.values()
        for doc in docs
        if 300 < doc.status < 400
    }
    for each in span.log:
        url, origin = each.url, origin_of(each.url)
        if url not in span.before or not span.is_untouched(url) or not night.at(url).title:
            continue
        if url in earlier.failed | span.failed | targets or not each.complete:
            continue
        is_listed = all(url in s.runs[0].night.at(sitemap_of(origin)).links for s in (earlier, span))
        is_dated = web.lastmods[origin] == "honest" and span.world.options["trust_lastmod"]
        is_old = all(other.docs.get(url) == night.at(url) for other in span.world.nights)
        if each.status == 200 and web.validators[origin]:
            yield Breach(f"{url} has not changed, but was sent again", [each])
        elif is_listed and is_dated and is_old and not (earlier.failed or span.failed):
            yield Breach(f"{url} was asked for, though its lastmod has not moved", [each])


def p12(outcome: Outcome) -> Iterator[Breach]:
    """A later round repeats every request, and its links are in no body: so P8 is judged by run, and P9 by R1."""
    whole = replace(outcome.case, only_follows_links=False)
    for name, rule in politeness.rules_for(whole).items():
        for breach in rule(whole):
            yield Breach(f"{name}: {breach.problem}", breach.exchanges)
    for run in outcome.runs:
        own = replace(whole, log=[each for each in whole.log if each.process == run.process], is_resumed=True)
        for breach in politeness.p8(own):
            yield Breach(f"P8: {breach.problem}", breach.exchanges)
