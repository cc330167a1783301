"""What a link check found."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Referrer:
    """One place that links to a URL: the page or style sheet, the line in it, and the link's text."""

    url: str
    line: int | None
    text: str


@dataclass(frozen=True, slots=True)
class Finding:
    """One URL as it was linked, with its fragment only where the fragment is the trouble.

    `status` is that of the last response, or of the first for a redirected URL. A seed may have no referrers.
    """

    url: str
    status: int | None
    reason: str
    referrers: list[Referrer] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Note:
    """An audit's warning about a page."""

    url: str
    line: int | None
    kind: str
    message: str


@dataclass(frozen=True, slots=True)
class LinkReport:
    """`checked` counts the distinct URLs that got a verdict. `unchecked` are those we could not tell about.

    It is not `complete` if the check was cut short or a seed could not be read, and `stop_reason` says why.
    """

    checked: int = 0
    broken: list[Finding] = field(default_factory=list)
    unchecked: list[Finding] = field(default_factory=list)
    redirected: list[Finding] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)
    complete: bool = True
    stop_reason: str = "finished"
