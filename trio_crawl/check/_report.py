"""What a link check found."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Referrer:
    """One place that links to the URL of a `Finding`.

    Attributes:
        url: The page or style sheet.
        line: Where the tag or the CSS reference begins, from 1. None if there is no line, as in a header.
        text: The link's words, or else its alt, label or title, up to 200 characters. It may be empty.
    """

    url: str
    line: int | None
    text: str


@dataclass(frozen=True, slots=True)
class Finding:
    """One URL that is broken, unchecked or redirected, with every place that links to it.

    Attributes:
        url: As it was linked, made absolute. It keeps its fragment only where that is the trouble.
        status: That of the last response, or of the first for a redirected URL. None if there was none.
        reason: Why it is listed, for a person to read.
        referrers: In order of URL and line. It is empty by default, as it may be for a seed.
    """

    url: str
    status: int | None
    reason: str
    referrers: list[Referrer] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Note:
    """A warning about a page, from `check_links(..., audit=True)`.

    Attributes:
        url: The page.
        line: Where the fault is, from 1, or None if it has no place.
        kind: `missing_title`, `repeated_id`, `missing_alt`, `mixed_content` for http content on an https
            page, `repeated_title`, `wrong_type` for an image or other file that is a web page,
            `long_redirect`, `noindex_in_sitemap`, `orphan` for a page that only a sitemap leads to, or
            `not_audited` if the audit itself failed.
        message: The fault, for a person to read.
    """

    url: str
    line: int | None
    kind: str
    message: str


@dataclass(frozen=True, slots=True)
class LinkReport:
    """What `check_links` found. The command's JSON report has the same fields.

    A check that was cut short may have nothing broken, so a test should ask for both:

        assert report.complete and not report.broken

    Each list is in order of URL. A bare `LinkReport()` is that of a finished check with no links.

    Attributes:
        checked: How many distinct URLs were found to work or to be broken.
        broken: A 4xx or 5xx, a failed connection, a redirect loop, an invalid URL or a missing anchor.
        unchecked: Those that it could not tell about, as for a login, a rate limit, robots.txt, a private
            address or a budget.
        redirected: Those that work, at another URL.
        warnings: The notes of an audit, if one was asked for.
        complete: False if the check was cut short, or a seed could not be checked.
        stop_reason: `finished` if it is complete. Otherwise that of a crawl's `Report`,
            `max_pages_per_host`, `unchecked_seed`, or `own_trouble`, as for a dead proxy.
        known: The baseline's faults that are still broken, or could not be checked this time. They are
            not in `broken`.
        mended: The baseline's faults that now work or are no longer linked, with their former referrers.
        site: Where the seeds led, or the folder's address. It lets a baseline match at another address.
        external_skipped: How many distinct outside URLs `external=False` left alone, by hostname.
    """

    checked: int = 0
    broken: list[Finding] = field(default_factory=list)
    unchecked: list[Finding] = field(default_factory=list)
    redirected: list[Finding] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)
    complete: bool = True
    stop_reason: str = "finished"
    known: list[Finding] = field(default_factory=list)
    mended: list[Finding] = field(default_factory=list)
    site: list[str] = field(default_factory=list)
    external_skipped: dict[str, int] = field(default_factory=dict)
