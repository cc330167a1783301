"""The words and code blocks of three manuals that their pages' main content keeps."""

from __future__ import annotations

from .. import harness
from ..harness import BenchmarkError, Ratio, Result
from ..manuals import MANUALS, compare

WORDS = 0.98


def measure() -> Result:
    figures, words, blocks = {}, [], []
    for name, manual in MANUALS.items():
        if not manual.folder.is_dir():
            raise BenchmarkError(f"{manual.folder} is missing (on Debian: apt-get install {manual.package})")
        files = sorted(manual.folder.rglob("*.html"))[:: round(1 / harness.scale)]
        pages = [page for file in files if (page := compare(file, manual)).words]
        wanted, code = sum(page.words for page in pages), sum(page.blocks for page in pages)
        if not wanted or not code:
            raise BenchmarkError(f"{manual.content!r} finds no words or no code in {manual.folder}")
        code_kept = sum(page.blocks_kept for page in pages)
        words.append(sum(page.words_kept for page in pages) / wanted)
        blocks.append(code_kept / code)
        figures[name] = {
            "pages": f"{len(pages):,}",
            "words kept": f"{words[-1]:.2%}",
            "on the worst page": f"{min(page.words_kept / page.words for page in pages):.1%}",
            "words added": f"{sum(page.words_added for page in pages) / wanted:.2%}",
            "code blocks kept": f"{code_kept:,} of {code:,}",
        }
    return Result(
        work=f"the {', '.join(MANUALS)} manuals, against their themes' content elements",
        figures=figures,
        meaning="share of the words kept, in the worst manual",
        ratio=min(words),
        target=WORDS,
        further=[Ratio("share of the code blocks kept, in the worst manual", min(blocks), 1)],
    )
