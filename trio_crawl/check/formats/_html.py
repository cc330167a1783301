"""One self-contained page. Its script draws the findings; without scripts it shows the text report."""

from __future__ import annotations

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from ..._printable import counted
from .._report import LinkReport
from . import _text
from ._wording import cause, caveat, totals, verdicts


def render(report: LinkReport) -> str:
    style, script = _asset("page.css"), _asset("page.js")
    if report.broken:
        mood, headline = "broken", counted(len(report.broken), "broken link")
    elif report.complete:
        mood, headline = "sound", "No broken links"
    else:
        mood, headline = "unchecked", "No broken links so far"
    page = Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        style=style,
        script=script,
        mood=mood,
        headline=headline,
        totals=totals(report),
        caveat="" if report.complete else f'<p class="caveat" role="alert">{escape(caveat(report))}</p>',
        plain=escape(_text.render(report), quote=False),
        data=json.dumps(_data(report), separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()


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
