"""Where a baseline's site is now: on another port or host, or in a folder with another address."""

from __future__ import annotations

import re
from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

from ._baseline import Baseline
from ._report import Finding


class Move(NamedTuple):
    """What was below `old` is below `new`. A bare `Move()` changes nothing."""

    old: str = ""
    new: str = ""

    def url(self, url: str) -> str:
        return self.new + url.removeprefix(self.old) if url.startswith(self.old) else url

    def finding(self, finding: Finding) -> Finding:
        referrers = [replace(each, url=self.url(each.url)) for each in finding.referrers]
        return replace(finding, url=self.url(finding.url), referrers=referrers)


def root_of(url: str) -> str:
    """Its origin and a slash. A folder with no address has only the slash."""
    origin = re.match(r"https?://[^/]*", url)
    return f"{origin[0]}/" if origin else "/"


def move_of(baseline: Baseline, site: list[str], read: Set[str], *, is_folder: bool) -> Move:
    """Only the site's own root is ever exchanged, and only if there is no doubt which it became."""
    pages = {each.url for fault in baseline.faults for each in fault.referrers}
    # Only the site's own pages are referrers, so they tell where a report with no `site` was made.
    before, now = set(map(root_of, baseline.site or pages)), set(map(root_of, site))
    left, came = before - now, now - before
    has_moved = len(left) == len(came) == 1
    moves = [Move(left.pop(), came.pop()) if has_moved else Move()]
    # The path may have changed too. But two paths on one server may as well be two parts of one site.
    if (has_moved or is_folder) and len(baseline.site) == len(site) == 1:
        whole = Move(baseline.site[0], site[0])
        if whole.old.endswith("/") and whole.new.endswith("/"):
            moves.append(whole)
    return max(moves, key=lambda move: sum(move.url(page) in read for page in pages))
