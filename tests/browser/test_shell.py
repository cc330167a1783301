"""Which pages `auto` renders."""

import needs
import pytest

from trio_crawl import Page
from trio_crawl._page import is_shell

SCRIPT = "<script src=/app.js></script>"
MENU = "<nav>" + "<a href=/>Section</a> " * 20 + "</nav>"
PROSE = "<p>" + "Plain words. " * 100


@pytest.mark.parametrize(
    "markup",
    [
        f"<div id=root></div>{SCRIPT}",
        "<script type=module>start()</script><p>Loading…",
        f"{SCRIPT}<body><noscript>{PROSE}</noscript><template>{PROSE}</template><div hidden>{PROSE}</div>",
        f"<body><style>{PROSE}</style><script>{PROSE}</script>",
        f"{MENU}<app-root>Loading…</app-root>{SCRIPT}",
    ],
)
def test_a_shell(markup):
    assert is_shell(Page("https://example.com/", markup))


@pytest.mark.parametrize(
    "markup",
    [
        "<div id=root></div>",
        "<script type=application/ld+json>{}</script><p>Short",
        f"{MENU}{SCRIPT}",
        f"<div id=root>{MENU}</div>{SCRIPT}",
        f"{PROSE}<div id=app></div>{SCRIPT}",
    ],
)
def test_no_shell(markup):
    assert not is_shell(Page("https://example.com/", markup))


@pytest.mark.parametrize("package", ["postgresql-doc-15", "python3.11"])
def test_no_page_of_a_manual_is_one(package):
    files = list(needs.path(f"/usr/share/doc/{package}/html", f"the manual of {package}").rglob("*.html"))
    assert len(files) > 400
    assert [file for file in files if is_shell(Page("https://example.com/", file.read_text()))] == []
