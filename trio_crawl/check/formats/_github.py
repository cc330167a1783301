"""Workflow commands for GitHub Actions, which shows each as an annotation.

It shows only the first few of each level, so every broken URL comes once before any comes twice.
"""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote

from ..._printable import counted, printable
from .._report import Finding, LinkReport, Referrer
from ._setting import Setting
from ._wording import cause, caveat, place, totals, verdicts

_LEVELS = {"broken": "error", "unchecked": "warning"}
_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: LinkReport, setting: Setting) -> str:
    def annotation(level: str, title: str, message: str, at: Referrer | None) -> str:
        file = at and _file(at.url, report, setting)
        properties = {"file": file, "line": at and file and at.line, "title": title}
        named = (
            f"{key}={str(value).translate(_IN_A_PROPERTY)}" for key, value in properties.items() if value
        )
        return f"::{level} {','.join(named)}::{message.translate(_IN_A_MESSAGE)}"

    def of_link(verdict: str, finding: Finding, at: Referrer | None) -> str:
        message = f"{finding.url}: {cause(finding)}" + (f", in {place(at)}" if at else "")
        if verdict != "broken" and (more := len(finding.referrers) - 1) > 0:
            message += f", and {counted(more, 'more place')}"
        return annotation(_LEVELS.get(verdict, "notice"), f"{verdict.capitalize()} link", message, at)

    lines = [] if report.complete else [annotation("warning", "Link check", caveat(report), None)]
    for verdict, findings in verdicts(report).items():
        lines += [of_link(verdict, finding, next(iter(finding.referrers), None)) for finding in findings]
    lines += [of_link("broken", finding, at) for finding in report.broken for at in finding.referrers[1:]]
    for note in report.warnings:
        page = Referrer(note.url, note.line, "")
        lines.append(annotation("warning", note.kind, f"{note.message}, in {place(page)}", page))
    return "\n".join([*lines, totals(report)]) + "\n"


def _file(url: str, report: LinkReport, setting: Setting) -> str | None:
    """A page's path from the root of the repository, if it is a file."""
    if setting.folder is None or not url.startswith(report.site[0]):
        return None
    below = unquote(url.removeprefix(report.site[0]).partition("?")[0])
    path = Path(os.path.abspath(f"{setting.folder}/{below}"))
    if not os.path.isfile(path):
        return None
    roots = (Path(os.path.abspath(root)) for root in (os.environ.get("GITHUB_WORKSPACE", "."), "."))
    return printable(next((path.relative_to(r) for r in roots if path.is_relative_to(r)), path).as_posix())
