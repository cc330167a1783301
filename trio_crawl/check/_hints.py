"""What a user should know of a check that may have looked at less than they meant."""

from __future__ import annotations

from collections.abc import Iterator

from ._address import base_url_hint
from ._report import LinkReport
from ._survey import Survey


def hints_on(survey: Survey, report: LinkReport, *, wanted_sitemaps: bool) -> Iterator[str]:
    if hint := base_url_hint(survey, report):
        yield hint
    elif url := _listed_elsewhere(survey):
        yield (
            f"The site's sitemaps lead only outside it, as to {url}. "
            "To check them against a build, give its folder and its public address as --base-url."
        )
    if wanted_sitemaps and report.complete and not survey.has_sitemaps():
        yield "No sitemap was found, in robots.txt or at the usual places."


def _listed_elsewhere(survey: Survey) -> str | None:
    """A preview's sitemaps and robots.txt often name the public site, so none of its own pages is checked."""
    links = [link for content in survey.contents.values() for link in content.links or ()]
    listed = [link for link in links if link.kind == "listed"]
    named = [link for _, link in survey.named_sitemaps] + [link for link in links if link.kind == "sitemap"]
    found = [link.url for link in listed or named if link.is_valid]
    return None if any(map(survey.bounds.is_own, found)) else min(found, default=None)
