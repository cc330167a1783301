"""For programs. `version` rises only when a field is removed or changes its meaning."""

from __future__ import annotations

import json
from dataclasses import asdict

from .._report import LinkReport

VERSION = 1


def render(report: LinkReport) -> str:
    head = {"version": VERSION, "complete": report.complete, "stop_reason": report.stop_reason}
    return json.dumps(head | asdict(report), indent=2) + "\n"
