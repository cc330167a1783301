"""For a terminal or a log. The gravest findings and the totals come last, where the eye lands."""

from __future__ import annotations

from .._report import LinkReport
from ._wording import cause, caveat, place, remark, totals, verdicts, warnings_by_page


def render(report: LinkReport) -> str:
    # Every line begins with a word of ours, so that no CI runner takes a page's text for a command.
    lines = []
    for url, notes in warnings_by_page(report).items():
        lines += [f"WARNING {url}", *(f"  - {remark(note)}" for note in notes), ""]
    for verdict, findings in reversed(verdicts(report).items()):
        for finding in findings:
            lines += [f"{verdict.upper()} {finding.url}", f"  why: {cause(finding)}"]
            lines += [*(f"  in {place(referrer)}" for referrer in finding.referrers), ""]
    lines.append(totals(report))
    if not report.complete:
        lines.append(caveat(report))
    return "\n".join(lines) + "\n"
