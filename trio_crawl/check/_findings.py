"""From a survey to its report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain

from .._web import urls
from .._web.inconclusive import NOT_THE_SITES
from . import _symbols, _verdicts
from ._report import Finding, LinkReport, Referrer
from ._survey import Landing, Mention, Survey, Target
from ._trails import Outcome
from ._verdicts import HOST_BUDGET, NOT_REACHED, Verdict

UNCHECKED_SEED = "unchecked_seed"
OWN_TROUBLE = "own_trouble"  # as a dead proxy is, which must not pass for a clean check


def report_of(survey: Survey, stop_reason: str, parked: Mapping[str, str], budget: str) -> LinkReport:
    """`parked` says why, by hostname. `budget` is to blame if a crawl that finished left links over."""
    bounds, checked = survey.bounds, 0
    found: dict[str, list[Finding]] = {"broken": [], "unchecked": [], "redirected": []}
    gaps: set[str] = set()
    targets = survey.targets()
    for target in targets:
        is_checked = True
        for fragment, verdict in _judged(survey, target):
            if verdict.reason == NOT_REACHED and target.outcome is not None:
                last = target.outcome.url
                if bounds.is_too_deep(target.depth):
                    verdict = verdict._replace(reason="it is deeper than max_depth")
                elif urls.split(last)[1] in parked:
                    verdict = verdict._replace(reason=parked[urls.split(last)[1]])
                else:
                    gaps.add(budget)
            if verdict.kind == "unchecked" and fragment is None:
                is_checked = False
                if verdict.reason == HOST_BUDGET:
                    gaps.add("max_pages_per_host")
                elif target.depth == 0 and verdict.reason != NOT_REACHED:
                    gaps.add(UNCHECKED_SEED)
                elif NOT_THE_SITES in verdict.reason:
                    gaps.add(OWN_TROUBLE)
            found[verdict.kind].append(_finding(survey, target, fragment, verdict))
        checked += is_checked
    for url, verdict in _open_looks(survey, targets):
        if verdict.reason in (NOT_REACHED, HOST_BUDGET):
            gaps.add(budget if verdict.reason == NOT_REACHED else "max_pages_per_host")
        reason = f"the search for a sitemap: {bounds.shown(verdict.reason)}"
        found["unchecked"].append(Finding(bounds.shown(url), verdict.status, reason))
    if stop_reason == "finished":
        gravest = (each for each in (UNCHECKED_SEED, OWN_TROUBLE) if each in gaps)
        stop_reason = next(gravest, min(gaps, default="finished"))
    for findings in found.values():
        findings.sort(key=lambda finding: finding.url)
    notes = list(survey.warnings)
    if survey.web_pages:
        from ._site_audit import audit_site

        is_whole = stop_reason == "finished" and not any(bounds.is_too_deep(each.depth) for each in targets)
        notes += audit_site(survey, targets, is_whole=is_whole)
    warnings = [
        replace(note, url=bounds.shown(note.url), message=bounds.shown(note.message)) for note in notes
    ]
    return LinkReport(
        checked=checked,
        broken=found["broken"],
        unchecked=found["unchecked"],
        redirected=found["redirected"],
        warnings=sorted(warnings, key=lambda note: (note.url, note.line or 0)),
        complete=stop_reason == "finished",
        stop_reason=stop_reason,
        site=_site(survey),
        external_skipped=_left_alone(survey, targets),
    )


def _open_looks(survey: Survey, targets: list[Target]) -> Iterator[tuple[str, Verdict]]:
    """The places where a sitemap may yet be. Many hosts answer 403 for a missing file, so that is a no."""
    for url in survey.looks_for_sitemaps().difference(each.url for each in targets):
        outcome = survey.trails.follow(url)
        if (verdict := _verdicts.of_outcome(outcome, ())) is None:
            continue
        is_trouble = outcome.failure is not None or verdict.status == 429 or (verdict.status or 0) >= 500
        if is_trouble or verdict.reason in (NOT_REACHED, HOST_BUDGET):
            yield url, verdict


def _left_alone(survey: Survey, targets: list[Target]) -> dict[str, int]:
    """How many outside URLs were linked or redirected to, and not asked for. The commonest host is first."""
    bounds = survey.bounds
    ends = {each.outcome.url for each in targets if each.outcome and each.outcome.skipped == "scope"}
    hosts = Counter(
        urls.split(url)[1] if bounds.shown(url) == url else "(folder)"
        for url in survey.left_alone.difference(each.url for each in targets) | ends
        if not (bounds.is_checked(url) or bounds.is_excluded(url))
    )
    return dict(sorted(hosts.items(), key=lambda each: (-each[1], each[0])))


def _site(survey: Survey) -> list[str]:
    if (folder := survey.bounds.folder) is not None:
        return [folder.shown(folder.base)]
    return list(dict.fromkeys(survey.trails.follow(seed).url for seed in survey.seeds))


def _judged(survey: Survey, target: Target) -> Iterator[tuple[str | None, Verdict]]:
    """Each verdict, with the fragment that it is about, or None if it is about the whole URL."""
    outcome, bounds = target.outcome, survey.bounds
    if outcome is None:
        yield None, Verdict("broken", None, "it is not a valid URL")
        return
    has_moved = bounds.page(outcome.url) != bounds.page(target.url)
    way = f"redirects to {outcome.url}"
    # An accepted status would let a seed pass with none of its links read.
    verdict = _verdicts.of_outcome(outcome, survey.accept if target.depth else ())
    content = survey.content_at(outcome)
    # An outside link may lead back to a folder's address, and then the live site has answered for it.
    is_ours = bounds.is_inside(outcome.url) and (bounds.folder is None or bounds.folder.holds(target.url))
    if verdict is None and _verdicts.has_arrived(outcome) and (is_ours or target.is_sitemap):
        if content is not None and content.problem is not None:
            verdict = Verdict("unchecked", outcome.status, f"its links were not read: {content.problem}")
        elif content is None and not bounds.is_too_deep(target.depth):
            verdict = Verdict("unchecked", outcome.status, NOT_REACHED)
        elif target.depth == 0 and (away := survey.way_out(outcome)):
            reason = f"it only leads on to {away}, which is outside the scope"
            verdict = Verdict("unchecked", outcome.status, reason)
    if verdict is not None:
        is_plain = not has_moved or verdict.reason in (NOT_REACHED, HOST_BUDGET) or _is_loop(outcome)
        yield None, verdict if is_plain else verdict._replace(reason=f"{way}: {verdict.reason}")
        return
    troubles = list(_fragment_troubles(survey, target, outcome)) if _verdicts.has_arrived(outcome) else []
    yield from troubles
    if has_moved and all(fragment for fragment, _ in troubles):
        yield None, Verdict("redirected", outcome.redirects[0].status, way)


def _is_loop(outcome: Outcome) -> bool:
    return outcome.failure is not None and outcome.failure.kind == "redirect"


def _fragment_troubles(survey: Survey, target: Target, outcome: Outcome) -> Iterator[tuple[str, Verdict]]:
    for fragment in target.mentions:
        landing = survey.landing(fragment, outcome)
        if landing.anchor and (verdict := _of_landing(survey, landing, target, fragment)):
            has_moved = landing.stub or (outcome.redirects and verdict.reason != NOT_REACHED)
            way = f"redirects to {landing.outcome.url}: " if has_moved else ""
            yield fragment, verdict._replace(reason=way + verdict.reason)


def _of_landing(survey: Survey, landing: Landing, target: Target, fragment: str) -> Verdict | None:
    outcome = landing.outcome
    if landing.is_endless:
        return Verdict("broken", outcome.status, "its pages redirect in a loop, or too many times")
    if landing.stub is not None and not _verdicts.has_arrived(outcome):
        if survey.bounds.is_excluded(outcome.url):
            return None
        if not survey.bounds.is_checked(outcome.url):
            return Verdict("unchecked", None, "outside links are left alone")
        return _verdicts.of_outcome(outcome, survey.accept)
    if (content := survey.content_at(outcome)) is None:
        last = survey.trails.follow(outcome.url)
        why = _verdicts.of_outcome(last, ())
        return Verdict("unchecked", last.status, why.reason if why else NOT_REACHED)
    if content.problem is not None:
        return Verdict("unchecked", outcome.status, f"the page was not read: {content.problem}")
    if content.anchors is None:
        if not target.is_symbol(fragment):
            return None
        symbols = survey.symbols.get(survey.bounds.identity(outcome.url))
        return _symbols.verdict_on(landing.anchor, symbols, outcome.status)
    is_icon = content.may_gain_symbols and all(link.kind == "symbol" for _, link in target.mentions[fragment])
    if is_icon and not _verdicts.has_anchor(landing.anchor, content.anchors):
        return Verdict("unchecked", outcome.status, "the page has no symbols, but a script may add them")
    is_shell = content.is_shell and not survey.renders_shells
    return _verdicts.of_fragment(landing.anchor, content.anchors, outcome.status, is_shell)


def _finding(survey: Survey, target: Target, fragment: str | None, verdict: Verdict) -> Finding:
    shown = survey.bounds.shown
    mentions: Iterable[Mention] = (
        chain.from_iterable(target.mentions.values()) if fragment is None else target.mentions[fragment]
    )
    referrers = dict.fromkeys(Referrer(shown(page), link.line, link.text) for page, link in mentions)
    return Finding(
        shown(f"{target.url}#{fragment}" if fragment else target.url),
        verdict.status,
        shown(verdict.reason),
        sorted(referrers, key=lambda referrer: (referrer.url, referrer.line or 0)),
    )
