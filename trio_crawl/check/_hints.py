"""What a user should know of a check that may have looked at less than they meant."""

from __future__ import annotations

from collections.abc import Iterator

from ._address import base_url_hint
from ._report import LinkReport
from ._survey import Survey


def hints_on(survey: Survey, report: LinkReport, *, wanted_sitemaps: bool) -> Iterator[str]:
    if hint := base_url_hint(survey, report):
        yield hint
    if wanted_sitemaps and report.complete and not survey.has_sitemaps():
        yield "No sitemap was found, in robots.txt or at the usual places."
