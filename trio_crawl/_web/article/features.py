"""What is known of each box's own text, as a list of features such as `tag:p` and `in:sidebar`."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterator

from trio_crawl._web.article.boxes import HEADINGS, Box

_LENGTHS = (12, 30, 60, 120, 250)
_SHARES = (0.05, 0.25, 0.5, 0.85)
_SENTENCE = 60  # characters: shorter text is no prose
_CORES = (0.5, 0.75, 0.92)
_WRAPPER = 0.6
_GROUPS = (200, 1200)
_TAGS = {"p": "p", "li": "li", "pre": "pre", "td": "cell", "th": "cell", "dd": "cell", "dt": "cell"}
_TAGS |= dict.fromkeys(HEADINGS, "heading")
_DOUBTFUL = frozenset(
    {"<nav>", "<footer>", "<aside>", "<dialog>", "<hidden>", "menu", "footer", "popup", "consent", "related"}
    | {"comment", "review"}
)
_CLOSING = re.compile(
    r"(?i)related|(you (may|might)|(people|customers) also)|recommended|more (from|on|in|stories|like|articles)"
    r"|(recent|latest|popular|similar|other|featured) (post|art|news|stor|blog|thread|topic|product)"
    r"|about the author|leave a |(\d+ )?(comments?|responses?|thoughts?)\b|subscribe|share (this|on)"
    r"|(read|up) next|(keep|continue) reading|(customer )?reviews"
)
_SMALL_PRINT = re.compile(
    r"©|rights reserved|cookies|privacy policy|newsletter|subscrib|affiliate|sign up|log in"
)


def describe(boxes: list[Box]) -> Iterator[tuple[Box, tuple[str, ...], list[str]]]:
    """Each box that has text of its own, the features that it shares with its neighbours, and its own."""
    prose = _prose(boxes)
    total = prose[0] or 1
    cores = [_core(boxes, prose, share) for share in _CORES]
    headline = headline_of(boxes, cores[0])
    around: list[frozenset[str]] = []
    shared: dict[frozenset[str], tuple[str, ...]] = {}
    groups: list[tuple[Box, Box]] = []
    seen: set[str] = set()
    closed_until = 0
    passed = 0.0
    page = f"page:{bisect((500, 2000, 6000), total)}"
    for box in boxes:
        index, parent = box.start, box.parent
        if parent is None:
            names, near, far = frozenset[str](), box, box
        else:
            names, (near, far) = around[parent.start], groups[parent.start]
            if box.names and prose[index] < _WRAPPER * total:
                names = names | box.names
            elif "<main>" in box.names or "<article>" in box.names:
                names = names | {"<wrapper>"}
            if box.size - len(box.text) >= _GROUPS[0]:
                near = box
                if box.size - len(box.text) >= _GROUPS[1]:
                    far = box
        around.append(names)
        groups.append((near, far))
        text = box.text
        if not text:
            continue
        size = len(text)
        length = bisect(_LENGTHS, size)
        own = [
            f"tag:{_TAGS.get(box.tag, 'other')}",
            f"length:{length}",
            f"linked:{bisect(_SHARES, box.own_linked / size)}",
            f"near linked:{bisect(_SHARES, near.linked / (near.size or 1))}",
            f"far linked:{bisect(_SHARES, far.linked / (far.size or 1))}",
            f"near prose:{bisect(_SHARES, prose[near.start] / total)}",
            f"far prose:{bisect(_SHARES, prose[far.start] / total)}",
            f"far density:{bisect(_SHARES, prose[far.start] / (far.size or 1))}",
            f"passed:{bisect((0.001, 0.1, 0.8, 0.95, 0.999), passed / total)}",
            page,
        ]
        passed += _own_prose(box, names)
        for share, core in zip(_CORES, cores, strict=True):
            own.append(
                f"core {share}:{'before' if index < core.start else 'in' if index < core.end else 'after'}"
            )
        if headline and index < headline.start:
            own.append("before the headline")
        if text in seen:
            own.append("repeated" if size < _SENTENCE else "repeated prose")
        seen.add(text)
        if text.endswith(("...", "…", "…]")):
            own.append("cut short")
        elif text[-1] in ".!?:。":
            own.append("sentence")
        if size < 400 and _SMALL_PRINT.search(text.lower()):
            own.append("small print")
        if box.tag in HEADINGS or size < 30:
            if size < _SENTENCE and not box.own_linked and _CLOSING.match(text) and passed > 0.3 * total:
                closed_until = max(closed_until, near.end)
            elif box.tag in ("h1", "h2") and not box.own_linked:
                closed_until = 0
        if index < closed_until:
            own.append("after a closing heading")
        if names not in shared:
            shared[names] = tuple(f"in:{name}" for name in sorted(names))
        yield box, shared[names], own


def headline_of(boxes: list[Box], core: Box) -> Box | None:
    titles = [box for box in boxes[: core.end] if box.tag == "h1" and box.size]
    before = [box for box in titles if box.start < core.start]
    return before[-1] if before else next(iter(titles), None)


def _own_prose(box: Box, names: frozenset[str]) -> float:
    size = len(box.text) - box.own_linked
    return (size if size >= _SENTENCE else size / 5) * (1 if names.isdisjoint(_DOUBTFUL) else 0.15)


def _prose(boxes: list[Box]) -> list[float]:
    """How much running text each box holds. That in menus, comments and their like counts for little."""
    doubts: list[frozenset[str]] = []
    prose = []
    for box in boxes:
        names = doubts[box.parent.start] if box.parent else box.names
        if not box.names.isdisjoint(_DOUBTFUL) and (box.size < 0.8 * boxes[0].size):
            names = box.names
        doubts.append(names)
        prose.append(_own_prose(box, names) if box.text else 0)
    for box in reversed(boxes):
        if box.parent:
            prose[box.parent.start] += prose[box.start]
    return prose


def _core(boxes: list[Box], prose: list[float], share: float) -> Box:
    """The smallest box that holds this share of the prose."""
    least = share * prose[0]
    return next(
        (box for box in reversed(boxes) if prose[box.start] > least and box.end > box.start + 1), boxes[0]
    )
