"""What the rest of the crawler asks of a page, and users do not."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trio_crawl._model import Disallowed
from trio_crawl._page.page import Page
from trio_crawl._web import shell
from trio_crawl._web.agents import names_for

if TYPE_CHECKING:
    from trio_crawl._web.article import Main
    from trio_crawl._web.metadata import Statements


def check_selector(css: str) -> None:
    """Raise ValueError unless this is a CSS selector."""
    Page("http://example.invalid/", "").select(css)


def is_html(page: Page) -> bool:
    return page._document.is_html


def main_of(page: Page) -> Main:
    """As `page.main()` for an HTML page, but with no second parse."""
    from trio_crawl._web.article import Main

    return Main(page._document)


def is_shell(page: Page) -> bool:
    return shell.is_shell(page._document.tree)


def is_empty_shell(page: Page) -> bool:
    return shell.is_empty_shell(page._document.tree)


def encoding_of(page: Page) -> str:
    return page._document.encoding


def refusal_in(page: Page, purpose: str, agents: tuple[str, ...]) -> Disallowed | None:
    """P18: why a page may not be used for a purpose, if its headers or its markup say so."""
    from trio_crawl._web import usage

    names = names_for(agents)
    said = usage.in_headers(page.headers, purpose, names) or usage.in_markup(page._document, purpose, names)
    if said is None:
        return None
    refusal = Disallowed("purpose", f"the response refuses its use for {purpose} ({said[:200]})")
    refusal.status = page.status
    return refusal


def statements_of(page: Page) -> Statements:
    """The parts of `page.metadata`, one at a time."""
    from trio_crawl._web.metadata import Statements

    return Statements(page.url, page.headers, page._whole)


def moved_to(page: Page) -> str | None:
    """Where a refresh with no delay leads."""
    return page._document.moved_to()


def outlinks(page: Page, agents: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """A page's bare URLs: those to follow, and those that are only ever marked nofollow."""
    return page._document.outlinks(agents)
