"""Labelled pages from the Web Content Extraction Benchmark (WCXB), and its measure.

WCXB is by Murrough Foley, under CC-BY-4.0: github.com/Murrough-Foley/web-content-extraction-benchmark
"""

from __future__ import annotations

import hashlib
import json
import lzma
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from .harness import BenchmarkError

_BESIDE = Path(__file__).resolve().parents[2] / "shared" / "corpora" / "content" / "pages.jsonl.xz"


@dataclass(frozen=True, slots=True)
class Labelled:
    url: str
    html: str
    main_content: str

    @property
    def is_held_out(self) -> bool:
        """A quarter of the hosts are never fitted on."""
        return hashlib.sha256((urlsplit(self.url).hostname or "").encode()).digest()[0] % 4 == 0


def pages() -> Iterator[Labelled]:
    file = Path(os.environ.get("WCXB_PAGES", _BESIDE))
    if not file.is_file():
        raise BenchmarkError(f"{file} is missing: set WCXB_PAGES to the file of labelled pages")
    with lzma.open(file) as lines:
        for page in map(json.loads, lines):
            yield Labelled(page["url"] or "", page["html"], page["main_content"])


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def f1(found: str, wanted: str) -> float:
    ours, theirs = Counter(words(found)), Counter(words(wanted))
    both = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / both if both else 1.0
