"""Powers, subscripts and footnote marks, spelled on one line."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice

from turbohtml import Element, Node, Text

from trio_crawl._web.prose import prices
from trio_crawl._web.prose.tags import BLOCKS, names

_ORDINALS = names("st nd rd th er ers re ère ème eme nde º ª")
_FOREIGN_ORDINALS = names("e es o a os as me lle")  # in English these are powers
_ONE_TERM = re.compile(r"[-+\u2212]?(?:\d+(?:\.\d+)?|[^\W\d_]+)|\d*[-+\u2212]|\([^()]*\)")
_NOTE_CLASS = re.compile(r"(?i)note|reference|cit(?:e|ation)|\bfn")
_SMALL_PRINT = re.compile(r"[^\W\d]{3} [^\W\d]{2}")
_LONGEST = 80


def around_note(mark: str) -> tuple[str, str]:
    return ("[", "]") if mark.strip()[:1].isalnum() else ("", "")


def around(node: Element, before: str, text_of: Callable[[Node], str]) -> tuple[str, str]:
    """What to write on each side of a `sup` or a `sub`. `before` is the character that precedes it."""
    text = text_of(node).strip()
    if len(text) > _LONGEST or _SMALL_PRINT.search(text):
        return " ", " "
    is_raised = node.tag == "sup"
    is_sign = text in ("+", "-", "\u2212")
    if not (is_sign or any(map(str.isalnum, text))) or (text[0], text[-1]) == ("[", "]"):
        return "", ""  # such as a dagger
    if (price := prices.around(node, text, text_of)) and not _is_note(node):
        return price
    after = _text(node.next_sibling)
    if _starts_a_line(node):
        before = ""
    if is_raised:
        is_label = not before and text.isdecimal() and not after[:1].isalnum()  # a note's own number
        if is_label or _is_note(node) or (before and before in ".,;:!?\u201d"):
            return around_note(text)
        if _is_ordinal(node, text, before):
            return "", ""
        if not before.strip() and len(text) > 3 and text.isalpha():  # a small word, which raises nothing
            return "", " " * after[:1].isalnum()
        if after in ("/", "\u2044"):  # a fraction, which may follow a whole number
            return " " * before.isdigit(), ""
    elif before in ("/", "\u2044"):
        return "", ""
    elif (before.isalpha() or before == ")") and text.isdecimal() and not after[:1].isdigit():
        return "", ""  # H2O and x1 are the usual spellings on one line
    sign = "^" if is_raised else "_"
    runs_on = after[:1].isalnum() and after[0].isdigit() == text[-1].isdigit()
    is_one_term = _ONE_TERM.fullmatch(text) and node.select_one("sup, sub") is None
    return (sign, "") if is_one_term and not runs_on else (sign + "(", ")")


def _text(node: Node | None) -> str:
    if type(node) is Text:
        return node.data[:2]
    return node.text[:2] if type(node) is Element and node.tag == "span" else ""


def _starts_a_line(node: Element) -> bool:
    """If so, the text before it is another block's."""
    for outer in (node, *islice(node.ancestors, 5)):
        if type(outer) is Element and outer.tag in BLOCKS:
            return True
        if (before := outer.previous_sibling) is not None:
            return type(before) is Element and (before.tag in BLOCKS or before.tag == "br")
    return False


def _is_note(node: Element) -> bool:
    if _NOTE_CLASS.search(node.attr("class") or "") or node.select_one("a[href*='#']") is not None:
        return True
    link = node.parent
    return (
        type(link) is Element
        and "#" in (link.attr("href") or "")
        and node.previous_sibling is None
        and node.next_sibling is None
    )


def _is_ordinal(node: Element, text: str, before: str) -> bool:
    if text.lower() in _ORDINALS:
        return True
    if text not in _FOREIGN_ORDINALS or not (before.isdigit() or before.isupper()):
        return False
    marked = node.closest("[lang]")
    return marked is not None and not (marked.attr("lang") or "en").lower().startswith("en")
