"""Where links lead and images come from."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice
from urllib.parse import quote

from turbohtml import Element

from trio_crawl._web import limits, urls
from trio_crawl._web.prose.nodes import lazy_children

# A lazy image keeps its address in one of these, and a placeholder in `src`.
_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "src")
_SOURCE_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_MOST_SOURCES = 10
_NO_ADDRESS = ("javascript", "vbscript", "data", "blob", "about")
_PLAIN_FRAGMENT = re.compile(r"[\w.:-]{0,200}", re.ASCII)
# A path leads to the same place from each page of a folder. Both are short, as they are remembered.
_PATH = re.compile(r"[\w./-]{1,200}#?", re.ASCII)
_FOLDER = re.compile(r"[^?#]{1,300}/(?=[^/?#]*(?:[?#]|\Z))")
_UNSAFE = re.compile(r"[\0-\x20<>\\`|\x7f]")
_NEEDS_CARE = re.compile(r"[\0-\x20<>\\`|\x7f()&]")


class Addresses:
    """Spells the addresses of one page, within the limits on links."""

    def __init__(self, base: str | None, encoding: str) -> None:
        self._base, self._encoding = base, encoding
        folder = _FOLDER.match(base or "")
        self._folder = folder and folder[0]
        self._count = self._characters = 0
        self._spelled: dict[str, str | None] = {}

    def of_link(self, link: Element) -> str | None:
        href = link.attr("href")
        return None if href is None else self._spell(href)

    def of_image(self, image: Element) -> str | None:
        for name in _SOURCES:
            if (source := image.attr(name)) and (address := self._spell(source)):
                return address
        picture = image.parent
        sources = (
            islice(lazy_children(picture), _MOST_SOURCES)
            if type(picture) is Element and picture.tag == "picture"
            else ()
        )
        for node in (image, *(each for each in sources if type(each) is Element)):
            for name in _SOURCE_SETS:
                if candidates := (node.attr(name) or "").split(maxsplit=1):
                    return self._spell(candidates[0].rstrip(","))
        return None

    def count(self, address: str) -> None:
        """Note one more use of an address. A link around blocks is written once for each."""
        self._count += 1
        self._characters += len(address)
        limits.check_links(self._count, self._base, self._characters)

    def _spell(self, href: str) -> str | None:
        """Many links differ only in their fragments, so the rest is spelled once."""
        rest, hash_mark, fragment = href.partition("#")
        if fragment and not _PLAIN_FRAGMENT.fullmatch(fragment):
            fragment, key = "", href
        else:
            key = rest + hash_mark
        if key not in self._spelled:
            if self._folder and _PATH.fullmatch(key):
                self._spelled[key] = _remembered(key, self._folder, self._encoding)
            else:
                self._spelled[key] = _spell_anew(key, self._base, self._encoding)
        address = self._spelled[key]
        self.count(address or href)
        return address and address + fragment


def _spell_anew(href: str, base: str | None, encoding: str) -> str | None:
    url = urls.resolve(href, base, encoding)
    if url is None:
        url = _UNSAFE.sub(_percent, re.sub(r"[\t\n\r]", "", href).strip())
        if url.partition(":")[0].lower() in _NO_ADDRESS or url.startswith("%"):
            return None
    if not _NEEDS_CARE.search(url):
        return url
    url = re.sub(r"&(?=#?\w+;)", r"\\&", _UNSAFE.sub(_percent, url))
    is_balanced = re.fullmatch(r"[^()]*(?:\([^()]*\)[^()]*)?", url)
    return url if is_balanced else url.replace("(", "\\(").replace(")", "\\)")


_remembered = lru_cache(maxsize=4096)(_spell_anew)


def _percent(character: re.Match[str]) -> str:
    return quote(character[0], safe="")
