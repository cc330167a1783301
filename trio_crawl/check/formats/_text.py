"""For a terminal or a log. The gravest findings and the totals come last, where the eye lands."""

from __future__ import annotations

from ..._printable import counted
from .._report import LinkReport
from ._setting import Setting
from ._wording import cause, caveat, place, remark, totals, verdicts, warnings_by_page

_FEW = 3
_RED, _GREEN, _YELLOW, _MAGENTA, _CYAN, _BOLD, _DIM = "1;31", "1;32", "1;33", "1;35", "1;36", "1", "2"
_COLOURS = {"broken": _RED, "unchecked": _YELLOW, "redirected": _CYAN, "known": _BOLD, "mended": _GREEN}


def render(report: LinkReport, setting: Setting, *, every_place: bool = False) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if setting.colour else text

    # Every line begins with a word of ours, so that no CI runner takes a page's text for a command.
    lines, is_abridged = [], False
    for url, notes in warnings_by_page(report).items():
        lines += [f"{paint('WARNING', _MAGENTA)} {url}", *(f"  - {remark(note)}" for note in notes), ""]
    for verdict, findings in reversed(verdicts(report).items()):
        for finding in findings:
            lines += [
                f"{paint(verdict.upper(), _COLOURS[verdict])} {finding.url}",
                f"  why: {cause(finding)}",
            ]
            places = finding.referrers
            # A count of one would take as much room as the place itself.
            shown = places if every_place or len(places) <= _FEW + 1 else places[:_FEW]
            lines += [f"  in {place(referrer)}" for referrer in shown]
            if more := len(places) - len(shown):
                lines.append(paint(f"  and {counted(more, 'more place')}", _DIM))
                is_abridged = True
            lines.append("")
    if is_abridged:
        lines.append(paint("Every place is listed by --format html, markdown or json.", _DIM))
    lines.append(paint(totals(report), _RED if report.broken else _GREEN if report.complete else _YELLOW))
    if not report.complete:
        lines.append(paint(caveat(report), _YELLOW))
    return "\n".join(lines) + "\n"
