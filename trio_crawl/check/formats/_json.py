"""For programs, and a baseline. `version` rises only when a field is removed or changes its meaning."""

from __future__ import annotations

import json
from dataclasses import asdict

from .._report import LinkReport
from ._setting import Setting

VERSION = 1


def render(report: LinkReport, setting: Setting) -> str:
    head = {"version": VERSION, "complete": report.complete, "stop_reason": report.stop_reason}
    return json.dumps(head | asdict(report), indent=2) + "\n"
