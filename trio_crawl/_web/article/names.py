"""What an element's tag, role, classes and id say that it is for."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import filterfalse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import turbohtml

# Words that authors use across the web, in the singular. None belongs to one site.
_WORDS = {
    "menu": "nav navbar navigation menu menubar megamenu submenu subnav topnav sidenav navheader navfooter"
    " toolbar topbar dropdown skip skiplink",
    "trail": "breadcrumb crumb pagination pager paging prev previous next",
    "header": "header masthead banner hd",
    "footer": "footer ft foot copyright colophon contentinfo legal",
    "sidebar": "sidebar aside complementary rail",
    "widget": "widget",
    "toc": "toc outline",
    "popup": "modal popup dialog alertdialog overlay drawer offcanvas flyout popover tooltip lightbox",
    "consent": "cookie consent gdpr cookiebar",
    "share": "share sharing social follow",
    "signup": "newsletter subscribe subscription signup login register optin",
    "advert": "ad advert advertisement advertising sponsor sponsored promo promotion",
    "appeal": "cta feedback contact donate",
    "related": "related relatedpost recommended recommendation popular trending recent latest similar more"
    " upsell recirc",
    "comment": "comment commentlist respond",
    "review": "review testimonial rating",
    "author": "author bio byline profile avatar",
    "meta": "meta metadata tag date timestamp category stat",
    "signature": "signature sig",
    "caption": "caption figcaption credit",
    "control": "btn button action control search filter facet sort cart",
    "form": "form",
    "slides": "carousel slider swiper slide gallery",
    "card": "card teaser excerpt tile",
    "notice": "disclaimer disclosure notice",
    "hidden": "hidden hide sr visually invisible",
    "body": "prose markdown richtext wysiwyg rte rich description",
    "content": "content",
    "post": "post entry story message",
    "article": "article",
    "main": "main",
    "faq": "faq accordion",
    "hero": "hero intro summary",
    "note": "footnote endnote admonition callout",
    "quote": "blockquote quote",
}
_NAMES = {word + end: name for name, words in _WORDS.items() for word in words.split() for end in ("", "s")}
_KNOWN = frozenset(_NAMES)
TAGS = frozenset(
    {
        "article",
        "aside",
        "blockquote",
        "details",
        "dialog",
        "figure",
        "footer",
        "form",
        "header",
        "main",
        "nav",
    }
    | {"table"}
)
_ROLES = {
    "banner": "<header>",
    "complementary": "<aside>",
    "contentinfo": "<footer>",
    "dialog": "<dialog>",
    "alertdialog": "<dialog>",
    "main": "<main>",
    "menu": "<nav>",
    "navigation": "<nav>",
    "search": "<nav>",
}
_HIDDEN = '[hidden], [aria-hidden=true], [style*="display:none"], [style*="display: none"]'
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A class that tells a state, a topic or a style: `has-sidebar`, `tag-cookies`, `md:hidden`.
_NO_NAME = re.compile(r"(?:has|no|with|is|tag|category|language|highlight|admonition)-|[^:\[]*[:\[]")
_LONGEST = 300  # so that the cache stays small
NONE: frozenset[str] = frozenset()


def of(tag: str, classes: str, identifier: str | None) -> frozenset[str]:
    """Names such as `menu` from an element's classes and id, and such as `<nav>` from its tag."""
    names = _in(classes[:_LONGEST]) if classes else NONE
    if identifier and not _is_topic(identifier, tag, classes):
        names |= _in(identifier[:_LONGEST])
    return names | {f"<{tag}>"} if tag in TAGS else names


def of_role(role: str) -> frozenset[str]:
    return frozenset({_ROLES[role]}) if role in _ROLES else NONE


def by_attributes(body: turbohtml.Element) -> dict[turbohtml.Element, frozenset[str]]:
    """The further names of the few elements that have a role or are hidden."""
    names = {}
    for element in body.select(f"[role], {_HIDDEN}"):
        named = of_role(element.attr("role") or "")
        names[element] = named | {"<hidden>"} if element.matches(_HIDDEN) else named
    return names


@lru_cache(maxsize=4096)
def _in(labels: str) -> frozenset[str]:
    if labels.islower():  # most are, and splitting is far quicker than a pattern
        known = _KNOWN.intersection(labels.replace("-", " ").replace("_", " ").split())
        if not known:
            return NONE
        if " " not in labels and not _NO_NAME.match(labels):
            return frozenset(map(_NAMES.__getitem__, known))
    words = _WORD.findall(" ".join(filterfalse(_NO_NAME.match, labels.split())))
    return frozenset(filter(None, map(_NAMES.get, map(str.lower, words))))


def _is_topic(identifier: str, tag: str, classes: str) -> bool:
    """Whether an id is there to be linked to, as that of a section on cookies is."""
    return tag not in ("div", "ul", "table") or "sect" in classes or identifier.isupper()
