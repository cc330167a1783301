"""Text that is hidden from the eye or from a screen reader."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate, islice
from typing import NamedTuple

from turbohtml import Element, Node, Text

from trio_crawl._web.prose import tags

# Of two copies, the one with the lower number is read.
SHOWN, SPOKEN, UNSPOKEN, HIDDEN = range(4)

_SPOKEN_CLASS = re.compile(r"(?i)sr-only|visually-?hidden|screen-?reader|offscreen")
_HIDING_STYLE = re.compile(r"(?i)(?:^|[;\s])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_NOT_LETTERS = re.compile(r"[\W_]+")
_LETTER = re.compile(r"[^\W_]")
_ELLIPSIS = re.compile(r"\[?(?:…|\.\.\.)\]?\Z")
_LABELS = tags.HEADINGS | tags.names("a button dt label summary")
_LONGEST_COPY = 20_000
_SHORTEST_EXCERPT = 20  # shorter text may recur by chance
_LONGEST_PHRASE = 200
_MOST_EXCERPTS = 100
_MOST_NODES = 1000


def is_spoken_class(name: str) -> bool:
    return name != "not-sr-only" and bool(_SPOKEN_CLASS.search(name))


def level(node: Node) -> int:
    if type(node) is not Element:
        return SHOWN
    if node.attr("hidden") not in (None, "until-found") or _HIDING_STYLE.search(node.attr("style") or ""):
        return HIDDEN
    if node.attr("aria-hidden") == "true":
        return UNSPOKEN
    return SPOKEN if any(map(is_spoken_class, (node.attr("class") or "").split())) else SHOWN


def is_dropped(node: Element) -> bool:
    """Whether it is hidden within a line, as a sort key is. A hidden block is apt to open at a click."""
    return level(node) == HIDDEN and node.tag not in tags.BLOCKS and node.select_one("p, div, pre") is None


class _Child(NamedTuple):
    node: Node
    text: str  # without white space, in which the markup of two copies differs
    label: str  # the text before it, if it may be the answer to that


def copies(parent: Node, text_of: Callable[[Node], str]) -> set[Node]:
    """The children that only repeat what more visible children say."""
    shown, spoken, unspoken, unseen = _children(parent, text_of)
    found = _respelled(spoken, shown)
    spoken = [child for child in spoken if child.node not in found]
    found |= _respelled(unspoken, spoken) | _respelled(list(filter(_has_raised_text, unspoken)), shown)
    said = shown + spoken
    for children in (unspoken, unseen):
        found |= _repeated(children, said, text_of)
        said += [child for child in children if child.node not in found]
    return found


def _has_raised_text(child: _Child) -> bool:
    """Raised cents stand for a point that the plain copy of a price has."""
    return type(child.node) is Element and child.node.select_one("sup") is not None


def _children(parent: Node, text_of: Callable[[Node], str]) -> list[list[_Child]]:
    """Those that have words, by level."""
    levels: list[list[_Child]] = [[], [], [], []]
    latest, is_question = _Child(parent, "", ""), False
    for node in parent:
        if type(node) is not Text and (type(node) is not Element or node.tag in tags.UNSEEN):
            continue
        text = text_of(node)
        if len(text) > _LONGEST_COPY or not _LETTER.search(text):
            continue
        text = "".join(text.split())
        if text == latest.text:
            label = latest.label
        else:
            label = latest.text if is_question or len(text) < _SHORTEST_EXCERPT else ""
        latest = _Child(node, text, label)
        is_question = text[-1] in "?:\uff1f\uff1a" or (type(node) is Element and node.tag in _LABELS)
        levels[level(node)].append(latest)
    return levels


def _respelled(children: list[_Child], said: list[_Child]) -> set[Node]:
    """Text for the ear is punctuated otherwise than that for the eye, so only letters and digits count."""
    if not (children and said):
        return set()
    spellings = {_NOT_LETTERS.sub("", child.text) for child in said}
    together = _NOT_LETTERS.sub("", "".join(child.text for child in said))
    found: set[Node] = set()
    for count, child in enumerate(children):
        letters = _NOT_LETTERS.sub("", child.text)
        may_be_excerpt = len(letters) >= _SHORTEST_EXCERPT and count < _MOST_EXCERPTS
        if letters in spellings or letters == together or (may_be_excerpt and letters in together):
            found.add(child.node)
    return found


def _repeated(children: list[_Child], said: list[_Child], text_of: Callable[[Node], str]) -> set[Node]:
    """Here every sign counts. So does the question, as two may have the same answer."""
    if not (children and said):
        return set()
    together = "".join(child.text for child in said)
    texts = {child.text for child in said}
    answers = {(child.label, child.text) for child in said}
    edges = {0, *accumulate(len(child.text) for child in said)}
    blocks = cache(partial(_blocks, said, text_of))
    pictures = cache(lambda: {address for child in said for address in _pictures(child.node)})

    def is_excerpt(node: Node, text: str, label: str) -> bool:
        teaser = _ELLIPSIS.sub("", text)
        if len(teaser) < _SHORTEST_EXCERPT or type(node) is not Element:
            return False
        if (start := together.find(teaser)) < 0:
            return False
        if teaser != text or node.tag == "span":
            return True
        # A part of a sentence or of a command may mean something else alone.
        if label or node.tag == "pre" or node.select_one("pre, code") is not None:
            return False
        return len(text) > _LONGEST_PHRASE or {start, start + len(text)} <= edges or text in blocks()

    found: set[Node] = set()
    for count, (node, text, label) in enumerate(children):
        if text in texts:
            is_copy = not label or (label, text) in answers or ("", text) in answers
        else:
            is_copy = text == together or (count < _MOST_EXCERPTS and is_excerpt(node, text, label))
        # What is only unspoken is on the screen, with its pictures.
        if is_copy and (level(node) == HIDDEN or all(each in pictures() for each in _pictures(node))):
            found.add(node)
    return found


def _pictures(node: Node) -> list[str | None]:
    return [image.attr("src") for image in node.select("img")] if type(node) is Element else []


def _blocks(children: list[_Child], text_of: Callable[[Node], str]) -> set[str]:
    """The text of each block inside them."""
    inside = islice((node for child in children for node in child.node.descendants), _MOST_NODES)
    blocks = (node for node in inside if type(node) is Element and node.tag in tags.BLOCKS)
    return {"".join(text_of(node).split()) for node in blocks}
