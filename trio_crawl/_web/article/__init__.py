"""A page's main content, chosen on its tree."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trio_crawl._web.html import Document


def main_markup(document: Document) -> str:
    """An HTML document with this one's title, base and main content."""
    tree = document.new_tree()
    tree.remove(
        "script, style, nav, aside, footer, body > header, [class*=cookie]:not(body, html), a.headerlink"
    )
    root = tree.select_one("main, [role=main]") or tree.select_one("body")
    title = "" if document.title is None else f"<title>{escape(document.title)}</title>"
    base = f'<base href="{escape(document.base or "about:blank")}">'
    return f"<!doctype html><head>{title}{base}</head><body>{root.inner_html if root else ''}"
