"""The warnings that no page shows alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from .._printable import counted
from .._web import urls
from ._report import Note
from ._survey import Mention, Survey, Target
from ._verdicts import has_arrived

_LONG_CHAIN = 3  # redirects
_SHOWN = 200  # characters of a title
_FILES = {
    **dict.fromkeys(("image", "lazy", "preview", "icon"), "an image"),
    "sheet": "a style sheet",
    "script": "a script",
    "css": "a file that CSS names",
    "media": "a media file",
}
_INDEX = re.compile(r"(?<=/)index\.x?html?$")


def audit_site(survey: Survey, targets: list[Target], *, is_whole: bool) -> Iterator[Note]:
    """Only a check that `is_whole` can tell that nothing links to a page."""
    yield from _repeated_titles(survey)
    arrived = [(each, each.outcome) for each in targets if each.outcome and has_arrived(each.outcome)]
    listed: dict[str, str] = {}  # each page's sitemap
    leads: defaultdict[str, set[str]] = defaultdict(set)  # by page
    for target, outcome in arrived:
        mentions = sorted((each for some in target.mentions.values() for each in some), key=_place)
        if (hops := len(outcome.redirects)) >= _LONG_CHAIN:
            message = f"{target.url} takes {hops} redirects to reach {outcome.url}"
            yield _at_first(mentions, target.url, "long_redirect", message)
        if survey.bounds.identity(outcome.url) not in survey.web_pages:
            continue
        if loads := [each for each in mentions if each[1].kind in _FILES]:
            message = f"{_FILES[loads[0][1].kind]} is a web page: {target.url}"
            yield _at_first(loads, target.url, "wrong_type", message)
        for page, link in mentions:
            if link.kind == "listed":
                listed.setdefault(outcome.url, page)
            elif link.kind == "navigation":
                leads[page].add(outcome.url)
    yield from _listed_in_vain(survey, listed, _reached(survey, leads) if listed and is_whole else None)


def _place(mention: Mention) -> tuple[str, int]:
    return mention[0], mention[1].line or 0


def _at_first(mentions: list[Mention], url: str, kind: str, message: str) -> Note:
    """A fault in a footer is one warning, and not one for every page."""
    if not mentions:
        return Note(url, None, kind, message)
    others = len({page for page, _ in mentions}) - 1
    more = f" (also on {counted(others, 'other page')})" if others else ""
    return Note(mentions[0][0], mentions[0][1].line, kind, message + more)


def _page_of(survey: Survey, url: str) -> str:
    """What the URLs of one page have in common."""
    if survey.bounds.folder is None:
        return _INDEX.sub("", survey.bounds.page(url))
    return _INDEX.sub("", survey.bounds.page(url.partition("?")[0])).removesuffix(".html")


def _repeated_titles(survey: Survey) -> Iterator[Note]:
    """Copies of one page may share a title, and so may pages that no search will list."""
    firsts: dict[str, str] = {}
    seen: set[tuple[str, str | bytes]] = set()
    for url, audit in sorted(survey.audits.items(), key=lambda each: (len(each[0]), each[0])):
        if not audit.title or audit.noindex or audit.has_moved:
            continue
        names: list[str | bytes] = [audit.digest, _page_of(survey, audit.canonical or url)]
        marks = {(audit.title, name) for name in names}
        if seen.isdisjoint(marks) and (first := firsts.setdefault(audit.title, url)) != url:
            message = f'the title "{audit.title[:_SHOWN]}" is also that of {first}'
            yield Note(url, audit.title_line, "repeated_title", message)
        seen |= marks


def _reached(survey: Survey, leads: Mapping[str, set[str]]) -> set[str]:
    """The pages that links lead to from the seeds, or from the home page of a folder or a sitemap.

    With no such page to start from, it is those that any other page links to.
    """
    onward: defaultdict[str, set[str]] = defaultdict(set)
    for page, ends in leads.items():
        onward[_page_of(survey, page)].update(_page_of(survey, end) for end in ends)
    pages = {_page_of(survey, url) for url in survey.audits}
    if (folder := survey.bounds.folder) is not None:
        starts = [folder.base]
    else:
        seeds = [survey.trails.follow(url).url for url in survey.seeds]
        starts = [url if url in survey.audits else urls.split(url)[0] + "/" for url in seeds]
    reached = pages & {_page_of(survey, url) for url in starts}
    if not reached:
        return {end for page, ends in onward.items() for end in ends if end != page}
    waiting = list(reached)
    while waiting:
        new = onward[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached


def _listed_in_vain(survey: Survey, listed: Mapping[str, str], reached: set[str] | None) -> Iterator[Note]:
    audits = {_page_of(survey, url): (url, audit) for url, audit in survey.audits.items()}
    for page, sitemap in {_page_of(survey, url): sitemap for url, sitemap in listed.items()}.items():
        if page not in audits:  # it is outside
            continue
        url, audit = audits[page]
        if audit.noindex:
            yield Note(url, None, "noindex_in_sitemap", f"the page is noindex, but {sitemap} lists it")
        if reached is not None and page not in reached:
            yield Note(url, None, "orphan", f"{sitemap} lists the page, but no links lead to it")
