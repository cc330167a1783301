"""What is known of each box's own text, as features such as `tag p` and `in sidebar`.

A number in a feature is a band: `length 0` is the shortest text, and `linked 4` nearly all links.
"""

from __future__ import annotations

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from trio_crawl._web.article.boxes import HEADINGS, Box

_LENGTHS = (12, 30, 60, 120, 250)
_SHARES = (0.05, 0.25, 0.5, 0.85)
_SENTENCE = 60  # characters: shorter text is hardly prose
_CORES = (0.5, 0.75, 0.92)
_NEAR, _FAR = 200, 1200  # characters: the sizes of the two groups that a text is judged with
_TAGS = {"p": "tag p", "li": "tag li", "ul": "tag li", "ol": "tag li", "pre": "tag pre"} | dict.fromkeys(
    HEADINGS, "tag heading"
)
_TAGS |= dict.fromkeys(("td", "th", "dd", "dt"), "tag cell")
_DOUBTFUL = frozenset(
    {"<nav>", "<footer>", "<aside>", "<dialog>", "<hidden>", "menu", "footer", "popup", "consent", "related"}
    | {"comment", "review"}
)
_CLOSING = re.compile(
    r"(?i)related|(you (may|might)|(people|customers) also)|recommended"
    r"|more (from|on|in|stories|like|articles)"
    r"|(recent|latest|popular|similar|other|featured) (post|art|news|stor|blog|thread|topic|product)"
    r"|about the author|leave a |(\d+ )?(comments?|responses?|thoughts?)\b|subscribe|share (this|on)"
    r"|(read|up) next|(keep|continue) reading|(customer )?reviews"
)
_SMALL_PRINT = (
    *("©", "rights reserved", "cookies", "privacy policy"),
    *("newsletter", "subscrib", "affiliate", "sign up", "log in"),
)


def _bands(name: str) -> tuple[str, ...]:
    return tuple(f"{name} {band}" for band in range(6))


_LENGTH, _LINKED, _STYLE, _PASSED = map(_bands, ("length", "linked", "style", "passed"))


# What a box has from those around it: the features of their names, of its near group and of its far group,
# and where the near group ends.
_Setting = tuple[frozenset[str], tuple[str, ...], tuple[str, ...], int]


def describe(boxes: list[Box]) -> Iterator[tuple[Box, list[str]]]:
    """Each box that has text of its own, with its features."""
    own_prose, prose = _prose(boxes)
    total, page_size = prose[0] or 1, boxes[0].size
    cores = [_core(boxes, prose, share) for share in _CORES]
    headline = _headline(boxes, cores[0])
    settings = _settings(boxes, prose, headline)
    texts = [box for box in boxes if box.text]
    styles: defaultdict[int, int] = defaultdict(int)
    for box in texts:
        styles[box.style] += len(box.text)
    page = f"page {bisect((500, 2000, 6000), total)}"
    places = [(core, f"before core {n}", f"in core {n}", f"after core {n}") for n, core in enumerate(cores)]
    seen: set[str] = set()
    passed, closed_until = 0.0, 0
    for box in texts:
        index, text = box.start, box.text
        names, near, far, near_end = settings[index]
        found = [page, *names, *near, *far, *_of_text(box)]
        found.append(_STYLE[bisect((0.01, 0.04, 0.15, 0.4), styles[box.style] / page_size)])
        found.append(_PASSED[bisect((0.001, 0.1, 0.8, 0.95, 0.999), passed / total)])
        passed += own_prose[index]
        for core, before, inside, after in places:
            found.append(before if index < core.start else inside if index < core.end else after)
        if headline and index < headline.start:
            found.append("before the headline")
        if text in seen:
            found.append("repeated" if len(text) < _SENTENCE else "repeated prose")
        seen.add(text)
        if not box.own_linked and (box.tag in HEADINGS or len(text) < 30):
            if passed > 0.3 * total and _CLOSING.match(text):
                closed_until = max(closed_until, near_end)
            elif box.tag in ("h1", "h2"):
                closed_until = 0
        if index < closed_until:
            found.append("after a closing heading")
        yield box, found


def _of_text(box: Box) -> list[str]:
    text = box.text
    found = [
        _TAGS.get(box.tag, "tag other"),
        _LENGTH[bisect(_LENGTHS, len(text) // (box.items or 1))],
        _LINKED[bisect(_SHARES, box.own_linked / len(text))],
    ]
    if text.endswith(("...", "…", "…]")):
        found.append("cut short")
    elif text[-1] in ".!?:。":
        found.append("sentence")
    if 20 < len(text) < 250:
        lowered = text.lower()
        for words in _SMALL_PRINT:  # far quicker than one pattern
            if words in lowered:
                return [*found, "small print"]
    return found


def _settings(boxes: list[Box], prose: list[float], headline: Box | None) -> list[_Setting]:
    total, page_size = prose[0] or 1, boxes[0].size
    settings: list[_Setting] = []
    for box in boxes:
        setting = settings[box.parent.start] if box.parent else (frozenset[str](), (), (), 0)
        is_body, inside = box.parent is None, box.size - len(box.text)
        if box.size and (box.names or inside >= _NEAR or is_body):
            names, near, far, near_end = setting
            share = prose[box.start] / total
            has_headline = headline is not None and box.start <= headline.start < box.end
            # What wraps the content is often named for something else in it, as in `sidebar-layout`.
            if share < 0.6 and box.size <= (0.2 if has_headline else 0.5) * page_size:
                if box.names:
                    names = names | _inside(box.names)
            elif "<main>" in box.names or "<article>" in box.names:
                names |= {"in a landmark"}
            if inside >= _NEAR or is_body:
                linked, held = bisect(_SHARES, box.linked / box.size), bisect(_SHARES, share)
                near, near_end = (f"near linked {linked}", f"near prose {held}"), box.end
                if inside >= _FAR or is_body:
                    density = bisect(_SHARES, prose[box.start] / box.size)
                    far = (f"far linked {linked}", f"far prose {held}", f"far density {density}")
            setting = names, near, far, near_end
        settings.append(setting)
    return settings


@lru_cache(maxsize=1024)
def _inside(names: frozenset[str]) -> frozenset[str]:
    return frozenset(f"in {name}" for name in names)


def _prose(boxes: list[Box]) -> tuple[list[float], list[float]]:
    """Each box's running text, its own and in all. That in comments and their like counts for little."""
    own = [0.0] * len(boxes)
    doubted_until = 0
    for box in boxes:
        if box.names and not box.names.isdisjoint(_DOUBTFUL) and box.size < 0.8 * boxes[0].size:
            doubted_until = max(doubted_until, box.end)
        if size := len(box.text) - box.own_linked:
            own[box.start] = (size if size >= _SENTENCE else size / 5) * (
                0.15 if box.start < doubted_until else 1
            )
    prose = own.copy()
    for box in reversed(boxes):
        if box.parent:
            prose[box.parent.start] += prose[box.start]
    return own, prose


def _core(boxes: list[Box], prose: list[float], share: float) -> Box:
    """The smallest group of boxes that holds this share of the prose."""
    least = share * prose[0]
    groups = (box for box in reversed(boxes) if prose[box.start] > least and box.end > box.start + 1)
    return next(groups, boxes[0])


def _headline(boxes: list[Box], core: Box) -> Box | None:
    """The last `h1` before the core, or else the first in it."""
    titles = [box for box in boxes[: core.end] if box.tag == "h1" and box.size]
    before = [box for box in titles if box.start < core.start]
    return before[-1] if before else next(iter(titles), None)
