"""What one page's markup may cost.

A tree's size cannot be told from the markup: misnested tags are cloned, every syntax error is recorded, and
some nestings take quadratic time. So a page that might be costly is parsed in pieces, under a meter.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Iterator

from trio_crawl._model import FetchError

MIB = 2**20
MAX_TAGS = 500_000
MAX_XML_ATTRIBUTES = 2_000_000
MAX_DEPTH = 512  # turbohtml's own, for HTML
MAX_TREE_BYTES = 112 * MIB
MAX_SECONDS = {"turbohtml": 2, "html5lib": 20}
MAX_LINKS = 250_000
MAX_LINK_CHARACTERS = 24 * MIB

# A tag makes at most about 2 KB of nodes, and a character 50 bytes of text and errors.
_HARMLESS_TAGS = 30_000
_HARMLESS_LENGTH = MIB


def too_large(cause: str) -> FetchError:
    return FetchError("too_large", f"the page's {cause}")


def check_links(count: int, base: str | None = None, characters: int = 0) -> None:
    """The base counts once for each link, as resolving a link reads all of it."""
    if count > MAX_LINKS:
        raise too_large(f"markup has more than {MAX_LINKS:,} links")
    if characters + count * len(base or "") > MAX_LINK_CHARACTERS:
        raise too_large(f"links would be longer than {MAX_LINK_CHARACTERS // MIB} MiB")


def is_harmless(markup: str | bytes) -> bool:
    """Whether even the worst markup of this size stays within the limits."""
    if len(markup) <= 3 * _HARMLESS_TAGS:  # the shortest tag has three characters
        return True
    if len(markup) > _HARMLESS_LENGTH:
        return False
    return (markup.count("<") if isinstance(markup, str) else markup.count(b"<")) <= _HARMLESS_TAGS


def harmless_start(body: bytes) -> bytes:
    """The body if it is harmless, else as much of its start as is sure to be."""
    return body if is_harmless(body) else body[: 3 * _HARMLESS_TAGS]


def check_tags(markup: str) -> None:
    if len(markup) > MAX_TAGS and markup.count("<") > MAX_TAGS:
        raise too_large(f"markup has more than {MAX_TAGS:,} tags")


def check_xml(markup: str) -> None:
    """XML cannot be parsed in pieces, but its cost follows from its size."""
    check_tags(markup)
    if 4 * len(markup) > MAX_TREE_BYTES:
        raise too_large(f"markup takes more than {MAX_TREE_BYTES // MIB} MiB to parse")
    if markup.count("=") > MAX_XML_ATTRIBUTES:
        raise too_large(f"markup has more than {MAX_XML_ATTRIBUTES:,} attributes")


def checked_links(urls: Iterable[str]) -> Iterator[str]:
    characters = 0
    for count, url in enumerate(urls, 1):
        characters += len(url)
        check_links(count, characters=characters)
        yield url


class Meter:
    """One parse's deadline and memory ceiling, both fixed when it starts."""

    def __init__(self, parser: str) -> None:
        self._seconds = MAX_SECONDS[parser]
        self._deadline = time.thread_time() + self._seconds
        self._ceiling = _resident_bytes() + MAX_TREE_BYTES

    def check(self) -> None:
        if _resident_bytes() > self._ceiling:
            raise too_large(f"markup takes more than {MAX_TREE_BYTES // MIB} MiB to parse")
        if time.thread_time() > self._deadline:
            raise too_large(f"markup takes more than {self._seconds} seconds to parse")


def _resident_bytes() -> int:
    if sys.platform == "win32":
        return 0  # the standard library cannot tell, so only the other limits apply
    try:
        with open("/proc/self/statm", "rb", buffering=0) as statistics:
            return int(statistics.read(128).split()[1]) * os.sysconf("SC_PAGESIZE")
    except OSError:
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024
