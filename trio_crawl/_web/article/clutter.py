"""What is no content wherever it stands: controls, scripts and permalink marks."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from turbohtml import Element, Text

from trio_crawl._web.article.boxes import HEADINGS

if TYPE_CHECKING:
    from collections.abc import Iterable

    import turbohtml

_UNSEEN = 'script:not([type^="math/"]), style, link, meta, base, title, template:not([shadowrootmode])'
_CONTROLS = 'select, textarea, input[type=hidden], source, a[href^="#"][class*=skip i]'
_MAY_BE_IDLE = "span.lang, svg, div:empty"
_IDLE = "span.lang:has(+ pre), svg:not(:has(text, title, [data-mml-node])), div:empty:not(pre *)"
_LABELS = "[role=tab], [aria-expanded]"
_COPIES = "[class*=copy i], [id*=copy i]"
_COMMAND = re.compile(r"(?i)(copy|share|menu)\b")
_PUNCTUATION = ".,;:!?)'’。、，"
_FOLDS = "[class*=accordion i], .collapsible, [class*=faq i]"
_MARKS = "#¶§🔗⚓↩\ufe0e\ufe0f\u200b\xa0 \t\n"
_MARK_WORDS = ("anchor", "permalink", "link")
_FRAME = "nav, footer, dialog, [role=navigation], [role=contentinfo], [role$=dialog], [role^=menu]"
_OUTER_FRAME = "header, aside, [role=banner], [role=complementary], ul[class*=menu], ul[class*=nav]"
MAIN = "main, [role=main]"


def remove_controls(body: turbohtml.Element) -> None:
    # A query that looks around an element is slower for every element, so only a few are asked that way.
    idle = [element for element in body.select(_MAY_BE_IDLE) if element.matches(_IDLE)]
    body.remove(f"{_UNSEEN}, {_CONTROLS}")
    for element in idle:
        element.extract()


def remove_buttons(body: Element) -> list[turbohtml.Node]:
    """Remove the buttons whose words are no part of the text. The elements that held them."""
    buttons = [button for button in body.select("button") if not _is_text(button)]
    holders: list[turbohtml.Node] = [button.parent or body for button in buttons]
    for button in buttons:
        button.extract()
    return holders


def _is_text(button: Element) -> bool:
    """Whether it is the label of a tab, is in a heading or a sentence, or opens the answer below it."""
    if button.matches(_LABELS):
        return True
    if button.matches(_COPIES):
        return False
    if button.closest("h1, h2, h3, h4, h5, h6"):
        return True
    if not (label := button.text.strip()) or button.closest("pre"):
        return False
    outer, before, after = _place(button)
    if after is None or getattr(after, "tag", None) == "button":
        return False
    following = after.data if type(after) is Text else next(iter(after.stripped_strings), "")
    if not (first := following.lstrip()[:1]):
        return False
    is_command = _COMMAND.match(label)
    if type(before) is type(after) is Text or outer.closest("p") not in (None, outer):
        last = "" if before is None else before.text.rstrip()[-1:]
        if first.islower() or first in _PUNCTUATION:  # the sentence goes on
            return bool(last) or not is_command
        if last.isalnum() and first.isalnum():
            return not is_command
    is_question = "?" in label or "？" in label
    return not is_command and (is_question or button.matches(_FOLDS) or outer.matches(_FOLDS))


def _place(element: Element) -> tuple[Element, turbohtml.Node | None, turbohtml.Node | None]:
    """The outermost element that holds only this one, and what stands before and after that."""
    while True:
        before = next(filter(_shows, element.previous_siblings), None)
        after = next(filter(_shows, element.next_siblings), None)
        if before is not None or after is not None or type(element.parent) is not Element:
            return element, before, after
        element = element.parent


def _shows(node: turbohtml.Node) -> bool:
    return type(node) is Element or (type(node) is Text and bool(node.data.strip()))


def remove_permalinks(body: turbohtml.Element) -> bool:
    """Remove the marks that link to a heading, a term or a note's place. Whether a heading had one."""
    found = False
    for link in body.select('a[href*="#"]'):
        text, parent = link.text.strip(_MARKS), link.parent
        is_in_heading = getattr(parent, "tag", None) in HEADINGS
        if parent and is_in_heading and text and len(parent) <= 3 and text == parent.text.strip(_MARKS):
            if (link.attr("href") or "").startswith("#"):  # the heading is its own permalink
                link.unwrap()
        elif is_in_heading and text.lower() in _MARK_WORDS:
            link.extract()
            found = True
        elif not text and not link.select_one("img") and not link.closest("pre, code"):
            link.extract()
            found |= is_in_heading
    return found


def remove_frame(body: turbohtml.Element) -> None:
    """Remove what calls itself a menu, a footer or their like.

    What holds the content, a headline or code stays, as a missing end tag may have put them in it.
    """
    needed = with_ancestors(body.select(f"{MAIN}, h1, pre"))
    for element in body.select(_FRAME):
        if element not in needed and (element.tag != "footer" or not element.closest("blockquote, figure")):
            element.extract()
    for element in body.select(_OUTER_FRAME):
        if element not in needed and not element.closest(f"{MAIN}, article"):
            element.extract()


def with_ancestors(elements: Iterable[turbohtml.Node]) -> set[turbohtml.Node]:
    found: set[turbohtml.Node] = set()
    node: turbohtml.Node | None
    for node in elements:
        while node is not None and node not in found:
            found.add(node)
            node = node.parent
    return found
