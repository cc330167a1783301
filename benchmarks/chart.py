"""Draw saved results: a bar for each ratio, and a mark at its target."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path

from . import results
from .harness import BenchmarkError, Ratio

CHART = Path(__file__).resolve().parent.parent / "docs" / "performance.svg"

_WIDTH, _MARGIN, _LINE, _GAP = 860, 20, 24, 12
_BAR_LEFT, _BAR_WIDTH = 440, 200

# It paints its own background, as a page's theme need not be the one that the browser reports.
_STYLE = """
svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --met: #0969da; --missed: #bc4c00; --aside: #afb8c1 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1;
        --met: #4493f8; --missed: #f0883e; --aside: #59636e }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
line { stroke: var(--ink); stroke-width: 2 }
.paper { fill: var(--paper) } .faint { fill: var(--faint) } .strong { font-weight: 600 }
.met { fill: var(--met) } .missed { fill: var(--missed) } .aside { fill: var(--aside) }
"""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE", help="from python -m benchmarks --json FILE")
    parser.add_argument("-o", "--output", type=Path, default=CHART, help="default: docs/performance.svg")
    arguments = parser.parse_args()
    try:
        arguments.output.write_text(draw(results.load(arguments.file)), encoding="utf-8")
    except (BenchmarkError, OSError) as error:
        parser.error(str(error))


def draw(rows: Mapping[str, results.Saved]) -> str:
    key = "Each line marks a target. Bars start at 0, and each row and target has a scale of its own."
    shapes, y = [_text(_MARGIN, _MARGIN + 12, key, "faint")], _MARGIN + 12 + _GAP
    for name, row in rows.items():
        y += _LINE
        trial = "" if row.scale == 1 else f" (TRIAL at scale {row.scale:g})"
        shapes.append(_text(_MARGIN, y, f"{name}{trial}: {row.result.work}", "strong"))
        # A figure in other units, such as bytes, would flatten the bars beside it.
        ratios = [each for each in row.result.ratios if each.target or each.meaning.startswith("times")]
        for ratio in ratios:
            y += _LINE
            shapes += _bar(ratio, y, _extent(ratio, ratios))
        y += _GAP
    height = y + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {height}">\n'
        f"<title>trio-crawl's benchmarks against their targets</title>\n<style>{_STYLE}</style>\n"
        f'<rect class="paper" width="{_WIDTH}" height="{height}" rx="6"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def _extent(ratio: Ratio, row: list[Ratio]) -> float:
    """The value of a full bar. A ratio with no target is drawn on the scale of its row's first."""
    target = ratio.target or row[0].target or 0
    return max(target * 1.5, *(other.ratio for other in row if (other.target or row[0].target) == target))


def _bar(ratio: Ratio, y: int, extent: float) -> Iterator[str]:
    kind = "aside" if ratio.target is None else "met" if ratio.is_met else "missed"
    width, right = max(ratio.ratio, 0) / extent * _BAR_WIDTH, _BAR_LEFT + _BAR_WIDTH
    yield _text(_MARGIN + _GAP, y, ratio.meaning)
    yield f'<rect class="{kind}" x="{_BAR_LEFT}" y="{y - 11}" width="{width:.1f}" height="13" rx="2"/>'
    yield _text(right + 12, y, f"{ratio.ratio:,.{0 if ratio.ratio >= 100 else 2}f}", "strong")
    if ratio.target is not None:
        x = _BAR_LEFT + ratio.target / extent * _BAR_WIDTH
        yield f'<line x1="{x:.1f}" x2="{x:.1f}" y1="{y - 14}" y2="{y + 5}"/>'
        target = f"at {'least' if ratio.higher_is_better else 'most'} {round(ratio.target, 2):,g}"
        yield _text(right + 66, y, *((target, "faint") if ratio.is_met else (f"{target}: missed", "missed")))


def _text(x: int, y: int, text: str, kind: str = "plain") -> str:
    return f'<text class="{kind}" x="{x}" y="{y}">{escape(text)}</text>'


if __name__ == "__main__":
    main()
