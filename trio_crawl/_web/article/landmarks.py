"""The choice for a manual: all that the page marks as its content, less what is named as something else.

Tables of contents, indexes and short definitions look like menus, so a manual's text is not scored.
"""

from __future__ import annotations

import re
from itertools import filterfalse
from typing import TYPE_CHECKING

from trio_crawl._web.article import clutter
from trio_crawl._web.article.boxes import HEADINGS, Box

if TYPE_CHECKING:
    from collections.abc import Iterable

    import turbohtml

# Among paragraphs, these are a page's own contents, its notes and its title.
_BESIDE = frozenset({"<nav>", "<aside>", "<header>", "sidebar", "header"})
APART = frozenset(
    {"<footer>", "<dialog>", "menu", "trail", "footer", "consent", "share", "signup", "advert", "appeal"}
    | {"comment", "related"}
)
FRAME = _BESIDE | APART
# These may also be what a section is about, unless another name says that it lies over the page.
_TOPICS = frozenset({"menu", "trail", "consent", "share", "signup", "appeal", "related"})
_NO_SECTION = (FRAME - _TOPICS) | {"popup", "notice", "widget", "<hidden>"}
_ASKS = 'button, form, input, [role=button], [onclick], a[href="#"], a[href^="javascript:"], a[class*=btn]'
_MEDIA = "img, svg, video, audio, canvas, iframe, object, embed"
_RUNNING = HEADINGS | {"p", "pre"}
LONGEST_MOTTO = 100
_LOCAL = 'a[href]:not([href^=http], [href^="#"])'
_ELSEWHERE = re.compile(r"//|(?=[^:]*:)[A-Za-z][\w+.-]*:|$")


def has_relative_links(body: turbohtml.Element) -> bool:
    """Whether the page links to files beside it, as those of a manual do so as to work from any folder."""
    hrefs = (link.attr("href") or "" for link in body.select(_LOCAL)[:100])
    local = list(filterfalse(_ELSEWHERE.match, hrefs))
    relative = sum(href[0] != "/" and "?" not in href for href in local)
    return relative >= 3 and relative > 0.7 * len(local)


def marked(boxes: list[Box]) -> Box:
    """The innermost `main` that holds text, or the one `article` that is most of it, or else the body."""
    mains = [box for box in boxes if "<main>" in box.names and box.size]
    root = max(mains, key=lambda box: box.size, default=boxes[0])
    for box in mains:
        if root.start < box.start < root.end and box.size > root.size / 2:
            root = box
    inside = boxes[root.start : root.end]
    articles = [box for box in inside if box.tag == "article"]
    title = next((box for box in inside if box.tag == "h1"), None)
    if len(articles) == 1 and title and articles[0].start < title.start < articles[0].end:
        return articles[0]
    return root


def only_media(boxes: list[Box]) -> Box | None:
    """The page's `main`, if it holds a picture, a player or their like, and no text."""
    mains = [box for box in boxes if "<main>" in box.names and "<hidden>" not in box.names]
    if mains and not any(box.size for box in mains) and mains[0].element.select_one(_MEDIA):
        return mains[0]
    return None


def choose(boxes: list[Box], had_buttons: Iterable[turbohtml.Node]) -> list[bool]:
    """Whether each box's own text is kept."""
    root = marked(boxes)
    kept = [False] * len(boxes)
    kept[root.start] = True
    with_text = {box.parent for box in boxes if box.tag in _RUNNING} - {boxes[0]}
    asking = clutter.with_ancestors(had_buttons)
    topics: dict[Box, frozenset[str]] = {}  # a section's parts are named for it, as `menu-item` is
    for box in boxes[root.start + 1 : root.end]:
        if not (box.parent and kept[box.parent.start]):
            continue
        if box.names.isdisjoint(FRAME):
            kept[box.start] = True
            continue
        is_text = box.names.isdisjoint(APART) and _is_among(box, with_text, boxes)
        if is_text or box.has_code or _wraps(box, root):
            kept[box.start] = True
        elif root.parent and box.linked <= box.size / 2:
            named = topics.get(box, frozenset())
            if box.names & FRAME <= named:
                kept[box.start] = True
            elif _is_section(box, boxes, asking):
                kept[box.start] = True
                topics |= dict.fromkeys(boxes[box.start : box.end], named | box.names)
    if root.parent is None:
        _drop_masthead(boxes, kept)
    return kept


def _drop_masthead(boxes: list[Box], kept: list[bool]) -> None:
    """A page's first box, if it is menus with no more than a logo and a motto beside them."""
    first = next((box for box in boxes[1:] if box.size), None)
    if first is None or first.has_code or first.size == boxes[0].size:
        return
    inside = [box for box in boxes[first.start : first.end] if kept[box.start]]
    size = sum(len(box.text) for box in inside)
    if size < min(LONGEST_MOTTO, first.size / 2) and not any(box.tag in _RUNNING for box in inside):
        kept[first.start : first.end] = [False] * (first.end - first.start)


def _is_among(box: Box, with_text: set[Box | None], boxes: list[Box]) -> bool:
    is_title = box.end > box.start + 1 and boxes[box.start + 1].tag == "h1" and not box.linked
    return is_title or box.parent in with_text or "note" in box.names


def _is_section(box: Box, boxes: list[Box], asking: set[turbohtml.Node]) -> bool:
    """Whether it is a heading and text that is mostly no link, with nothing to press as a banner has."""
    texts = [inner for inner in boxes[box.start : box.end] if inner.text]
    if not texts or texts[0].tag not in HEADINGS or not box.names.isdisjoint(_NO_SECTION):
        return False
    headings = [inner for inner in texts if inner.tag in HEADINGS]
    if any(heading.linked for heading in headings):  # as a teaser's is
        return False
    if box.names & APART == {"menu"}:  # a bill of fare may have buttons, and a heading is no menu
        if box.tag in HEADINGS:
            return True
    elif box.element in asking or box.element.select_one(_ASKS):
        return False
    return box.size - sum(len(heading.text) for heading in headings) > 2 * box.linked


def _wraps(box: Box, root: Box) -> bool:
    """Whether it holds most of the text that is no link, whatever its name."""
    return box.size - box.linked > 0.6 * (root.size - root.linked) and box.size > 0.6 * root.size
