"""A fetched page, and the means to read it."""

from trio_crawl._page.element import Element
from trio_crawl._page.facts import (
    check_selector,
    encoding_of,
    is_empty_shell,
    is_html,
    is_shell,
    main_of,
    moved_to,
    outlinks,
    refusal_in,
    statements_of,
)
from trio_crawl._page.page import Page, RenderedPage
from trio_crawl._web.html import PARSERS

__all__ = [
    "PARSERS",
    "Element",
    "Page",
    "RenderedPage",
    "check_selector",
    "encoding_of",
    "is_empty_shell",
    "is_html",
    "is_shell",
    "main_of",
    "moved_to",
    "outlinks",
    "refusal_in",
    "statements_of",
]
