"""For an issue, a pull request or a job's summary."""

from __future__ import annotations

import re

from .._report import LinkReport, Referrer
from ._setting import Setting
from ._wording import cause, caveat, remark, totals, verdicts, warnings_by_page

_WEB_ADDRESS = re.compile(r"https?://[^\s<>]+")
_SYNTAX = re.compile(r"[\\`*_\[\]|~$#{}]|:(?=\S)|(?<=www)\.")
_LIST_MARK = re.compile(r"^(\d*)([-+.)])")
# GitHub notifies an @name however it is escaped, unless an invisible joiner parts the two.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&NoBreak;"})


def render(report: LinkReport, setting: Setting) -> str:
    lines = ["# Link check", "", totals(report)]
    if not report.complete:
        lines += ["", f"> **{_text(caveat(report))}**"]
    for verdict, findings in verdicts(report).items():
        if findings:
            lines += ["", f"## {verdict.capitalize()} ({len(findings):,})", ""]
        for finding in findings:
            lines.append(f"- {_link(finding.url)}: {_text(cause(finding))}")
            lines += [f"  - in {_place(referrer)}" for referrer in finding.referrers]
    if report.warnings:
        lines += ["", f"## Warnings ({len(report.warnings):,})", ""]
    for url, notes in warnings_by_page(report).items():
        lines += [f"- {_link(url)}", *(f"  - {_text(remark(note))}" for note in notes)]
    return "\n".join(lines) + "\n"


def _place(referrer: Referrer) -> str:
    line = "" if referrer.line is None else f" line {referrer.line}"
    return _link(referrer.url) + line + (f': "{_text(referrer.text)}"' if referrer.text else "")


def _link(url: str) -> str:
    return f"<{url}>" if _WEB_ADDRESS.fullmatch(url) else _text(url)


def _text(text: str) -> str:
    escaped = _SYNTAX.sub(r"\\\g<0>", text.strip())
    return _LIST_MARK.sub(r"\1\\\2", escaped).translate(_ENTITIES)
