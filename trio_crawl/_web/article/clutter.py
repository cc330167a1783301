"""What is no content wherever it stands: controls, scripts and permalink marks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trio_crawl._web.article.boxes import HEADINGS

if TYPE_CHECKING:
    from collections.abc import Iterable

    import turbohtml

_UNSEEN = 'script:not([type^="math/"]), style, link, meta, base, title, template:not([shadowrootmode])'
# A button may be the label of a tab or the question above an answer.
_CONTROLS = """select, textarea, a[href^="#"][class*=skip i], span.lang:has(+ pre),
    button:not([role=tab], [aria-expanded]):is(
        [class*=copy i], [id*=copy i], :not(:is(h1,h2,h3,h4,h5,h6) *))"""
_DECORATION = "svg:not(:has(text, title, [data-mml-node])), input[type=hidden], source, div:empty:not(pre *)"
_MARKS = "#¶§🔗⚓↩\ufe0e\ufe0f\u200b\xa0 \t\n"
_MARK_WORDS = ("anchor", "permalink", "link")
_FRAME = "nav, footer, dialog, [role=navigation], [role=contentinfo], [role$=dialog], [role^=menu]"
_OUTER_FRAME = "header, aside, [role=banner], [role=complementary], ul[class*=menu], ul[class*=nav]"
MAIN = "main, [role=main]"


def remove_controls(body: turbohtml.Element) -> None:
    body.remove(f"{_UNSEEN}, {_CONTROLS}, {_DECORATION}")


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
