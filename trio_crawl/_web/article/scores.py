"""The choice for most pages: a linear score for each box's text, then agreement among neighbours.

`python -m benchmarks.fit_content` fits the weights.
"""

from __future__ import annotations

import json
from collections import defaultdict
from functools import cache
from importlib import resources
from math import tanh

from trio_crawl._web.article import features
from trio_crawl._web.article.boxes import CELLS, HEADINGS, Box

# What a box's score gains from the boxes that are styled like it and from those around it, and what it loses
# if most of the page is kept already.
_PEERS, _NEIGHBOURS, _CROWD = 3.0, 1.5, 2.0
_BIAS = 0.3
# How many characters of evidence it takes to treat a box otherwise than the one around it.
_NAMED, _PLAIN, _RUNNING = 3, 15, 60
_TEXT = HEADINGS | {"p", "ul", "ol", "li", "dl", "dt", "dd", "blockquote", "table"}
_OF_TEXT = {"<table>", "<blockquote>", "<details>", "<figure>", "body", "content", "note", "quote", "post"}
_BARS = frozenset({"advert", "menu", "related", "share", "signup", "trail"})


@cache
def _weights() -> defaultdict[str, float]:
    return defaultdict(float, json.loads(resources.files(__package__).joinpath("weights.json").read_bytes()))


def choose(boxes: list[Box]) -> list[bool]:
    """Whether each box's own text is kept."""
    weight = _weights().__getitem__
    scores = {box: sum(map(weight, found)) for box, found in features.describe(boxes)}
    kept = _agree(boxes, _gains(boxes, scores))
    _fill_gaps(boxes, kept)
    _drop_link_bars(boxes, kept)
    _keep_headline(boxes, kept)
    return kept


def _chance(score: float) -> float:
    """The logistic function, less a half."""
    return tanh(score / 2) / 2


def _gains(boxes: list[Box], scores: dict[Box, float]) -> list[float]:
    """What keeping each box's own text is worth, in characters."""
    within = [0.0] * len(boxes)
    peers: defaultdict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for box, score in scores.items():
        within[box.start] = worth = _chance(score) * len(box.text)
        sums = peers[box.style]
        sums[0] += worth
        sums[1] += len(box.text)
    for box in reversed(boxes):
        if box.parent:
            within[box.parent.start] += within[box.start]
    bias = _BIAS - _CROWD * within[0] / (boxes[0].size or 1)
    gains = [0.0] * len(boxes)
    for box, score in scores.items():
        worth, size = peers[box.style]
        around = box.parent or box
        score += bias + _PEERS * worth / size + _NEIGHBOURS * within[around.start] / around.size
        gains[box.start] = _chance(score) * len(box.text)
    return gains


def _agree(boxes: list[Box], gains: list[float]) -> list[bool]:
    """The choice with the most gain, where each box that differs from its parent has a cost."""
    costs = [_NAMED if box.names else _RUNNING if box.tag in _TEXT else _PLAIN for box in boxes]
    for box in reversed(boxes):
        if (gain := gains[box.start]) and box.parent:
            cost = costs[box.start]
            gains[box.parent.start] += cost if gain > cost else -cost if gain < -cost else gain
    kept: list[bool] = []
    for box, gain, cost in zip(boxes, gains, costs, strict=True):
        inherited = box.parent is not None and kept[box.parent.start]
        kept.append(gain > cost or (inherited and (gain >= -cost or _is_part_of_parent(box))))
    return kept


def _is_part_of_parent(box: Box) -> bool:
    """Code stays with the text around it, and a list or a table of data stays whole."""
    is_item = box.tag in ("li", "dt", "dd") or (box.tag in CELLS and box.size < 500)
    return box.has_code or (is_item and not box.names)


def _fill_gaps(boxes: list[Box], kept: list[bool]) -> None:
    """Keep the lists, tables and headings among kept paragraphs, unless they are named as something else."""
    spans: dict[Box | None, tuple[int, int]] = {}
    for box in boxes:
        if box.tag in ("p", "pre") and kept[box.start] and box.size - box.linked >= _RUNNING:
            spans[box.parent] = spans.get(box.parent, (box.start,))[0], box.start
    filled: set[Box | None] = set()
    for box in boxes:
        if box.parent in filled or box.parent in spans:
            first, last = spans.get(box.parent, (0, 0))
            is_among = first < box.start < last or (box.tag in HEADINGS and first - 3 < box.start < first)
            is_text = box.tag in _TEXT or box.linked < box.size / 2
            if (box.parent in filled or (is_among and is_text)) and box.names <= _OF_TEXT:
                filled.add(box)
                kept[box.start] = True


def _drop_link_bars(boxes: list[Box], kept: list[bool]) -> None:
    """Rows of share buttons and their like have too few words for a score to tell."""
    for box in boxes:
        if not kept[box.start] or box.has_code:
            continue
        is_list_in_header = box.items and box.parent and "<header>" in box.parent.names
        is_bar = is_list_in_header or not box.names.isdisjoint(_BARS)
        if is_bar and box.size - box.linked < 30 and box.size < 0.2 * boxes[0].size:
            kept[box.start : box.end] = [False] * (box.end - box.start)


def _keep_headline(boxes: list[Box], kept: list[bool]) -> None:
    """Keep the page's headline, which often stands apart from its text."""
    texts = [box for box in boxes if kept[box.start] and box.text]
    if texts and not any(box.tag == "h1" for box in texts):
        longest = max(texts, key=lambda box: len(box.text))
        titles = [box for box in boxes[: longest.start] if box.tag == "h1" and box.size]
        if titles and (title := titles[-1]) and (not title.linked or title.start > texts[0].start - 10):
            kept[title.start : title.end] = [True] * (title.end - title.start)
