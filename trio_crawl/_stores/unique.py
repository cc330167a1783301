"""Which pages are one page. `--unique` asks the frontier, and a folder asks itself, by the same rule."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

from .._web import urls
from .items import identity_text

_MOST_WATCHED = 10_000
_FEWEST_TEXTS = 3


def digest_of(text: str) -> str:
    """The same for texts that differ only in their white space."""
    return hashlib.sha256(b" ".join(text.encode(errors="replace").split())).hexdigest()


class Fingerprint(NamedTuple):
    """A page repeats one that was kept if they have an identity in common."""

    url: str
    canonical: str | None
    digest: str | None  # None if it has no text to compare

    def identities(self) -> list[str]:
        """States hold these, so they never change."""
        address = identity_text(["url", _key(self.canonical or self.url)])
        return [address] if self.digest is None else [address, identity_text(["text", self.digest])]


class Canonicals:
    """Owns the texts of pages that name another URL as canonical, to notice a site that does so wrongly."""

    def __init__(self) -> None:
        self._texts: dict[str, set[str]] = {}
        self._size = 0

    def note(self, page: Fingerprint) -> None:
        if page.canonical is None or page.digest is None or _key(page.canonical) == _key(page.url):
            return
        if self._size >= _MOST_WATCHED:
            self._texts = {url: texts for url, texts in self._texts.items() if len(texts) > 1}
            self._size = 0
        if len(texts := self._texts.setdefault(page.canonical, set())) < _MOST_WATCHED:
            texts.add(page.digest)
            self._size += 1

    def most_doubtful(self) -> tuple[str, int] | None:
        """The URL that the most different texts name, and how many at least do, if that is several."""
        counts = ((url, len(texts)) for url, texts in self._texts.items() if len(texts) >= _FEWEST_TEXTS)
        return max(counts, key=lambda pair: pair[1], default=None)


def _key(url: str) -> str:
    return urls.identity(url, frozenset())
