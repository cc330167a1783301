"""One self-contained page. Its script draws the findings; without scripts it shows the text report."""

from __future__ import annotations

import json
import os
from base64 import b64encode
from datetime import UTC, datetime
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from ..._printable import counted, printable
from .._report import LinkReport
from . import _text
from ._setting import Setting
from ._wording import cause, caveat, totals, verdicts

_MOST_SEEDS = 3


def render(report: LinkReport, setting: Setting) -> str:
    style, script = _asset("page.css"), _asset("page.js")
    noun = "new broken link" if report.known or report.mended else "broken link"
    if report.broken:
        mood, headline = "broken", counted(len(report.broken), noun)
    elif report.complete:
        mood, headline = "sound", f"No {noun}s"
    else:
        mood, headline = "unchecked", f"No {noun}s so far"
    page = Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        style=style,
        script=script,
        mood=mood,
        headline=headline,
        site=escape(_site(report, setting)),
        date=_date(setting.date),
        totals=totals(report),
        caveat="" if report.complete else f'<p class="caveat" role="alert">{escape(caveat(report))}</p>',
        plain=escape(_text.render(report, Setting(), every_place=True), quote=False),
        data=json.dumps(_data(report), separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _site(report: LinkReport, setting: Setting) -> str:
    if setting.folder is not None:
        folder = printable(os.path.basename(os.getcwd()) if setting.folder == "." else setting.folder)
        return folder if report.site == ["/"] else f"{report.site[0]} (from {folder})"
    more = len(report.site) - _MOST_SEEDS
    return ", ".join(report.site[:_MOST_SEEDS]) + (f" and {more:,} more" if more > 0 else "")


def _date(date: datetime | None) -> str:
    if date is None:
        return ""
    utc = date.astimezone(UTC)
    return f'<time datetime="{utc:%Y-%m-%dT%H:%MZ}">{utc:%Y-%m-%d %H:%M} UTC</time>'


def _data(report: LinkReport) -> dict[str, object]:
    """Problems as `[verdict, target, cause, places]`, and places as `[page's number, line, text]`."""
    pages: dict[str, int] = {}

    def place(url: str, line: int | None, text: str) -> tuple[int, int | None, str]:
        return pages.setdefault(url, len(pages)), line, text

    problems = [
        (verdict, finding.url, cause(finding), [place(at.url, at.line, at.text) for at in finding.referrers])
        for verdict, findings in verdicts(report).items()
        for finding in findings
    ]
    kinds: dict[str, list[tuple[int, int | None, str]]] = {}
    for note in report.warnings:
        kinds.setdefault(note.kind, []).append(place(note.url, note.line, note.message))
    problems += [("warning", kind, "", places) for kind, places in kinds.items()]
    return {"pages": list(pages), "problems": problems}


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("ascii")


def _digest(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
