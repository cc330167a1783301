"""A link report, written out for people and for programs."""

from __future__ import annotations

import re
from dataclasses import replace
from importlib import import_module

from ..._printable import printable
from .._report import Finding, LinkReport, Note, Referrer
from ._setting import Setting

__all__ = ["FORMATS", "Setting", "render"]

FORMATS = ("text", "json", "junit", "markdown", "html", "github")

# GitHub's and Azure's runners obey these in the middle of a line too. So each format spells the bracket
# in another way of its own. An annotation is a command already, so its text is not searched for one.
_COMMAND = re.compile(r"(##(?:vso)?)\[")
_BRACKETS = {"text": "\\[", "json": "\\u005b", "junit": "&#91;", "html": "\\u005b", "markdown": "%5B"}


def render(report: LinkReport, format: str, setting: Setting | None = None) -> str:
    """The whole report in one of `FORMATS`, ending in a newline."""
    if format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    module = import_module(f"._{format}", __name__)
    written: str = module.render(_printable_report(report), setting or Setting())
    return _COMMAND.sub(lambda match: match[1] + _BRACKETS.get(format, "["), written)


def _printable_report(report: LinkReport) -> LinkReport:
    """Done once for all formats, so each has only its own syntax to escape."""
    return replace(
        report,
        broken=list(map(_printable_finding, report.broken)),
        unchecked=list(map(_printable_finding, report.unchecked)),
        redirected=list(map(_printable_finding, report.redirected)),
        known=list(map(_printable_finding, report.known)),
        mended=list(map(_printable_finding, report.mended)),
        site=list(map(printable, report.site)),
        warnings=[
            Note(printable(note.url), note.line, printable(note.kind), printable(note.message))
            for note in report.warnings
        ],
        stop_reason=printable(report.stop_reason),
    )


def _printable_finding(finding: Finding) -> Finding:
    places = [Referrer(printable(at.url), at.line, printable(at.text)) for at in finding.referrers]
    return Finding(printable(finding.url), finding.status, printable(finding.reason), places)
