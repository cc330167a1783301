"""What every format says in the same words."""

from __future__ import annotations

from ..._printable import counted
from .._report import Finding, LinkReport, Note, Referrer

_MOST_HOSTS = 3


def verdicts(report: LinkReport) -> dict[str, list[Finding]]:
    """The findings, gravest first. Those from a baseline are left out if there are none."""
    return {
        "broken": report.broken,
        **({"mended": report.mended} if report.mended else {}),  # news, so not buried among the known
        **({"known": report.known} if report.known else {}),
        "unchecked": report.unchecked,
        "redirected": report.redirected,
    }


def warnings_by_page(report: LinkReport) -> dict[str, list[Note]]:
    pages: dict[str, list[Note]] = {}
    for note in report.warnings:
        pages.setdefault(note.url, []).append(note)
    return pages


def totals(report: LinkReport) -> str:
    parts = [f"{len(findings):,} {verdict}" for verdict, findings in verdicts(report).items()]
    if report.warnings:
        parts.append(counted(len(report.warnings), "warning"))
    return f"{counted(report.checked, 'link')} checked: {', '.join(parts)}. {left_alone(report)}".rstrip()


def left_alone(report: LinkReport) -> str:
    """It is empty if no outside link was."""
    hosts = [f"{count:,} on {host}" for host, count in report.external_skipped.items()]
    if len(hosts) > _MOST_HOSTS:
        hosts[_MOST_HOSTS:] = [f"and the rest on {counted(len(hosts) - _MOST_HOSTS, 'other host')}"]
    total = sum(report.external_skipped.values())
    return f"{counted(total, 'outside link')} left alone: {', '.join(hosts)}." if total else ""


def caveat(report: LinkReport) -> str:
    """For a report that is not complete."""
    return f"The check is incomplete ({report.stop_reason}), so there may be more broken links."


def cause(finding: Finding) -> str:
    if finding.status in (None, 200) or str(finding.status) in finding.reason.split("://")[0]:
        return finding.reason
    return f"{finding.reason} (status {finding.status})" if finding.reason else f"status {finding.status}"


def place(referrer: Referrer) -> str:
    line = "" if referrer.line is None else f" line {referrer.line}"
    return referrer.url + line + (f': "{referrer.text}"' if referrer.text else "")


def remark(note: Note) -> str:
    return note.message if note.line is None else f"line {note.line}: {note.message}"
