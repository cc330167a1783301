"""A report held against its baseline: which faults are new, which known, and which mended.

A fault is mended only on evidence. One that this check could not judge stays known, so that the report
can be the next baseline. All URLs here are as a report shows them.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from .._printable import printable
from .._web import urls
from ._baseline import Baseline
from ._moves import move_of, root_of
from ._report import Finding, LinkReport, Referrer
from ._survey import Survey
from ._verdicts import has_arrived

_CARRIED = "not checked this time; before: "
_GONE = (404, 410)


def compared(report: LinkReport, baseline: Baseline, survey: Survey) -> LinkReport:
    seen = _Evidence(report, survey)
    move = move_of(baseline, report.site, seen.read, is_folder=survey.bounds.folder is not None)
    starts_alike = all(move.url(url) in seen.read for url in baseline.site)
    if not seen.has_read_sitemaps and any(_is_listing(at) for f in baseline.faults for at in f.referrers):
        starts_alike = False  # the baseline's sitemaps may have led to pages that no link does
    # A broken seed hides a whole site, so no baseline excuses it.
    excusable = {printable(each.url): each for each in report.broken if each.url not in seen.seeds}
    known: dict[str, Finding] = {}
    mended: dict[str, Finding] = {}
    for fault in baseline.faults:
        old = move.finding(fault)
        # A link that spells out the site's old address has not moved with it.
        if still := [excusable[url] for url in map(printable, (old.url, fault.url)) if url in excusable]:
            known |= {each.url: each for each in still}
        elif old.url in seen.seeds and old.url in seen.troubled:
            continue
        elif how := seen.how_mended(old, fault.url, starts_alike):
            mended[old.url] = replace(old, status=None, reason=how)
        else:
            known[old.url] = replace(old, reason=_CARRIED + old.reason.removeprefix(_CARRIED))
    return replace(
        report,
        broken=[each for each in report.broken if each.url not in known],
        known=[known[url] for url in sorted(known)],
        mended=[mended[url] for url in sorted(mended)],
    )


def _is_listing(place: Referrer) -> bool:
    """Whether it is in a sitemap or robots.txt, whose entries have neither a line nor words."""
    return place.line is None and not place.text


class _Evidence:
    """What one check can say of URLs that it does not list as broken."""

    def __init__(self, report: LinkReport, survey: Survey) -> None:
        self._report, self._survey, self._shown = report, survey, survey.bounds.shown
        self._targets = {self._shown(target.url): target for target in survey.targets()}
        self.seeds = set(map(self._shown, survey.seeds))
        self.troubled = {each.url for each in report.broken + report.unchecked}
        self.read = {
            self._shown(content.url)
            for content in survey.contents.values()
            if content.links is not None and content.problem is None
        }
        hiding = report.unchecked + [each for each in report.broken if each.status not in _GONE]
        self._unread = {url for each in hiding if (url := each.url) in self._targets and self._is_inside(url)}

    def how_mended(self, old: Finding, former_url: str, starts_alike: bool) -> str | None:
        if self._works(old):
            return "it works now"
        if not self._report.complete or old.url in self._linked or former_url in self._linked:
            return None
        if not self.has_read_sitemaps and any(map(self._is_unread_listing, old.referrers)):
            return None
        is_whole = self._survey.bounds.folder is not None or (starts_alike and self._missed_nothing)
        pages = [each.url for each in old.referrers]
        is_unlinked = all(self._is_settled(page, is_whole) for page in pages) if pages else is_whole
        return "it is no longer linked" if is_unlinked else None

    def _is_unread_listing(self, place: Referrer) -> bool:
        return _is_listing(place) and place.url not in self.read

    def _works(self, old: Finding) -> bool:
        page, _, fragment = old.url.partition("#")
        target = self._targets.get(page)
        if target is None or target.outcome is None or {page, old.url} & self.troubled:
            return False
        if fragment:
            return has_arrived(target.outcome) and fragment in target.mentions
        status = target.outcome.status
        return has_arrived(target.outcome) or (status in self._survey.accept and status != old.status)

    def _is_settled(self, page: str, is_whole: bool) -> bool:
        """Whether a page was read, or is no longer part of the site."""
        if page in self.read:
            return True
        return self._is_inside(page) and page not in self._unread and (is_whole or page in self._targets)

    def _is_inside(self, url: str) -> bool:
        folder = self._survey.bounds.folder
        if folder is not None and self._shown(folder.base) == "/" and url.startswith("/"):
            url = folder.base + url[1:]
        address = urls.resolve(url)
        return address is not None and self._survey.bounds.is_inside(address)

    @cached_property
    def has_read_sitemaps(self) -> bool:
        """Also true if it made sure that there are none."""
        places = set(map(self._shown, self._survey.looks_for_sitemaps()))
        if any(each.url in places for each in self._report.unchecked):
            return False
        return bool(places) or self._survey.has_sitemaps()

    @cached_property
    def _linked(self) -> set[str]:
        """Also what the scope left alone. A URL is here with each of its fragments, and without."""
        contents = self._survey.contents.values()
        links = {(link.url, link.fragment) for content in contents for link in content.links or ()}
        return {self._shown(each) for url, fragment in links for each in (url, f"{url}#{fragment}")}

    @cached_property
    def _missed_nothing(self) -> bool:
        """Whether no page could lie behind one that failed, or that the scope ruled out."""
        roots = tuple(map(root_of, self._report.site))
        own = (url for url in self._linked if "#" not in url and url.startswith(roots))
        return not self._unread and all(map(self._is_inside, own))
