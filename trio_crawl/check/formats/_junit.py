"""For CI: a broken link fails, a known or unchecked one is skipped, and an incomplete check is an error."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .._report import LinkReport
from ._setting import Setting
from ._wording import cause, caveat, place, remark, totals, verdicts, warnings_by_page

_OUTCOMES = {"broken": "failure", "known": "skipped", "unchecked": "skipped"}


def render(report: LinkReport, setting: Setting) -> str:
    root = Element("testsuites", name="trio-crawl check")
    suite = SubElement(root, "testsuite", name="links")

    def case(kind: str, name: str) -> Element:
        return SubElement(suite, "testcase", classname=f"links.{kind}", name=name)

    whole = case("check", "the check ran to its end")  # also keeps a clean report from having no tests
    if not report.complete:
        SubElement(whole, "error", type="incomplete", message=caveat(report))
    SubElement(whole, "system-out").text = totals(report)
    for verdict, findings in verdicts(report).items():
        for finding in findings:
            details = "\n".join([cause(finding), *(f"in {place(at)}" for at in finding.referrers)])
            link = case(verdict, finding.url)
            if verdict in _OUTCOMES:
                SubElement(link, _OUTCOMES[verdict], message=cause(finding)).text = details
            else:
                SubElement(link, "system-out").text = details
    for url, notes in warnings_by_page(report).items():
        SubElement(case("warnings", url), "system-out").text = "\n".join(map(remark, notes))

    counts = {
        "tests": len(suite),
        "failures": len(report.broken),
        "errors": int(not report.complete),
        "skipped": len(report.known) + len(report.unchecked),
    }
    for element in (root, suite):
        element.attrib.update({name: str(count) for name, count in counts.items()})
    indent(root)
    # ASCII, with character references, is right whatever encoding it is then written in.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'
