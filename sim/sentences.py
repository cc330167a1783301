"""Keeps the copies of each rule's sentence, in the docs and above its tests, equal to the package's."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

from trio_crawl.testing._sentences import SENTENCES

ROOT = Path(__file__).resolve().parent.parent
COPIES = [ROOT / "docs/politeness.md", *sorted(ROOT.glob("tests/spec/test_*.py"))]
HEADING = re.compile(r"(?m)^# ([A-Z]\d+)\.(?: .*)?\n(?:#  .*\n)*")
_ROW = re.compile(r"(?m)^(\| \[([A-Z]\d+)\]\([^)]*\) \|)[^|]*")


def _heading(found: re.Match[str]) -> str:
    start = f"# {found[1]}. "
    indent = "#".ljust(len(start))
    return textwrap.fill(SENTENCES[found[1]], 110, initial_indent=start, subsequent_indent=indent) + "\n"


def refreshed(path: Path) -> str:
    text = path.read_text("utf-8")
    if path.suffix == ".md":
        return _ROW.sub(lambda row: f"{row[1]} {SENTENCES[row[2]]} ", text)
    return HEADING.sub(_heading, text)


def copy_sentences() -> int:
    for path in COPIES:
        path.write_text(refreshed(path), "utf-8")
    return 0
