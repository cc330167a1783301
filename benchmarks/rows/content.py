"""The main content of labelled pages: word F1 and CPU time, against trafilatura."""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path
from statistics import mean

from trio_crawl import Page

from .. import harness, wcxb
from ..harness import OUTPUT, BenchmarkError, Ratio, Result

TIMES_AS_FAST = 5
BATCH = 200  # pages: the two take turns, so that a change in the machine's load falls on both

Extracted = tuple[str, float]  # a page's text, and the CPU seconds that it took


def measure() -> Result:
    pages = list(wcxb.pages())[:: round(1 / harness.scale)]
    ours, peer = harness.our_name(), f"trafilatura {harness.version('trafilatura', harness.peer_python())}"
    _ours(pages[0])  # pays for the lazy imports
    runs: dict[str, list[Extracted]] = {ours: [], peer: []}
    for start in range(0, len(pages), BATCH):
        runs[ours] += map(_ours, pages[start : start + BATCH])
        runs[peer] += _peer(pages[start : start + BATCH])
    f1, held_out, seconds = {}, {}, {}
    for name, run in runs.items():
        scores = [wcxb.f1(text, page.main_content) for page, (text, _) in zip(pages, run, strict=True)]
        f1[name], seconds[name] = mean(scores), mean(took for _, took in run)
        held_out[name] = mean(score for page, score in zip(pages, scores, strict=True) if page.is_held_out)
    return Result(
        work=f"{len(pages):,} labelled pages, {sum(page.is_held_out for page in pages)} of them held out",
        figures={
            name: {
                "F1, held out": f"{held_out[name]:.3f}",
                "F1, all": f"{f1[name]:.3f}",
                "CPU a page": f"{seconds[name] * 1000:.1f} ms",
            }
            for name in runs
        },
        meaning="word F1 on the held-out pages, against trafilatura's",
        ratio=held_out[ours] / held_out[peer],
        target=1,
        further=[Ratio("times as fast as trafilatura", seconds[peer] / seconds[ours], TIMES_AS_FAST)],
    )


def _ours(page: wcxb.Labelled) -> Extracted:
    start = time.process_time()
    text = Page(page.url, page.html).main().text() or ""
    return text, time.process_time() - start


def _peer(pages: list[wcxb.Labelled]) -> list[Extracted]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "pages.jsonl").write_text("".join(json.dumps(page.html) + "\n" for page in pages))
        script = harness.PEERS / "trafilatura_text.py"
        harness.timed([harness.peer_python(), script, "pages.jsonl", OUTPUT], folder)
        records = harness.records(folder)
    if len(records) != len(pages):
        raise BenchmarkError(f"trafilatura read {len(records)} pages of {len(pages)}")
    return [(record["text"], record["seconds"]) for record in records]
