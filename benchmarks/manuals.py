"""How much of three manuals' content a choice of the main content keeps."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from trio_crawl import Page

from .wcxb import words


@dataclass(frozen=True, slots=True)
class Manual:
    folder: Path
    package: str  # Debian's
    content: str  # the selector of its theme's content element


MANUALS = {
    "Python": Manual(Path("/usr/share/doc/python3.11/html"), "python3.11-doc", "div.body"),
    "PostgreSQL": Manual(
        Path("/usr/share/doc/postgresql-doc-15/html"),
        "postgresql-doc-15",
        "body > div:not(.navheader, .navfooter)",
    ),
    "Django": Manual(Path("/usr/share/doc/python-django-doc/html"), "python-django-doc", "#yui-main"),
}


@dataclass(frozen=True, slots=True)
class Kept:
    """One page's content element against its main content."""

    words: int
    words_kept: int
    words_added: int
    blocks: int  # of code
    blocks_kept: int


def compare(file: Path, manual: Manual) -> Kept:
    page = Page(f"https://manual.example/{file.relative_to(manual.folder).as_posix()}", file.read_bytes())
    main, parts = page.main(), page.select(manual.content)
    wanted = Counter(word for part in parts for word in words(part.text))
    found = Counter(words(main.text() or ""))
    code = Counter(block for part in parts for block in part.getall("pre"))
    code_kept = code & Counter(main.getall("pre"))
    kept = (wanted & found).total()
    return Kept(wanted.total(), kept, found.total() - kept, code.total(), code_kept.total())
