"""What a page says about itself, in its markup and its headers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import chain
from typing import TYPE_CHECKING

from trio_crawl._web import urls
from trio_crawl._web.directives import says
from trio_crawl._web.text import collapse

if TYPE_CHECKING:
    import turbohtml

    from trio_crawl._model import Headers
    from trio_crawl._web.html import Document

_NOINDEX = ("noindex", "none")
_LONGEST_HEADER = 8 * 1024
_LINK = re.compile(r'<([^<>]*)>((?:[^,"<]|"[^"]*")*)')
_REL = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;]*))', re.IGNORECASE)
_ISO_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d)(?!\d)", re.ASCII)


@dataclass(frozen=True, slots=True)
class Metadata:
    """What a page says about itself. Each is None if it does not say.

    Attributes:
        canonical: The absolute URL that it names as its own, without a fragment.
        language: Its language tag as written, such as `en-GB`.
        description: Its summary, with white space collapsed.
        published: The day on which it was published, such as `2026-03-04`.
        noindex: Whether it asks all robots not to index it. This is False if it does not say.
    """

    canonical: str | None = None
    language: str | None = None
    description: str | None = None
    published: str | None = None
    noindex: bool = False


class Statements:
    """One page's statements. Each is worked out when asked for, as the date costs more than the rest."""

    def __init__(self, url: str, headers: Headers, document: Document) -> None:
        self._url, self._headers, self._document = url, headers, document
        self._metas: dict[str, list[str]] = {}
        for tag in self._select("meta[content]"):
            names = (tag.attr(key) or "" for key in ("name", "property", "itemprop", "http-equiv"))
            for name in filter(None, names):
                self._metas.setdefault(name.strip().lower(), []).append(tag.attr("content") or "")

    def metadata(self) -> Metadata:
        return Metadata(
            self.canonical(), self.language(), self.description(), self.published(), self.noindex()
        )

    def canonical(self) -> str | None:
        document = self._document
        hrefs = (tag.attr("href") or "" for tag in self._select('link[rel~="canonical" i]'))
        in_markup = (urls.resolve(href, document.base, document.encoding) for href in hrefs if href.strip())
        found = next(filter(None, chain(in_markup, self._canonical_in_headers())), None)
        return found and urls.bare(found)

    def language(self) -> str | None:
        roots = self._select("html")[:1]
        on_root = [root.attr(name) or "" for root in roots for name in ("lang", "xml:lang")]
        lists = [*self._metas.get("content-language", ()), *self._headers.get_list("content-language")]
        return _first([*on_root, *(tags.partition(",")[0] for tags in lists)])

    def description(self) -> str | None:
        return _first(self._said("description", "og:description", "twitter:description"))

    def published(self) -> str | None:
        """The day as the page writes it, in its own time zone."""
        if not self._document.is_html:
            return None
        stated = chain(self._said("article:published_time"), self._json_ld_dates())
        for match in filter(None, map(_ISO_DATE.match, stated)):
            with suppress(ValueError):
                if (day := date.fromisoformat(match[1])).year > 1970:  # zero stands for no date
                    return day.isoformat()
        from turbohtml.extract import DateExtraction, dates

        # A date in running text is more often about something else.
        found = dates(self._document.text, DateExtraction(original=True, extensive_search=False))
        return None if found is None else found.date

    def noindex(self, agents: tuple[str, ...] = ()) -> bool:
        """Whether it is said to all robots, or to one of these."""
        in_header = any(says(rules, _NOINDEX, agents) for rules in self._headers.get_list("x-robots-tag"))
        return in_header or any(says(rules, _NOINDEX, ()) for rules in self._said("robots", *agents))

    def _select(self, css: str) -> list[turbohtml.Element]:
        found = self._document.tree.select(css) if self._document.is_html else []
        return [tag for tag in found if tag.closest("template") is None]

    def _said(self, *names: str) -> Iterator[str]:
        return (value for name in names for value in self._metas.get(name, ()))

    def _canonical_in_headers(self) -> Iterator[str | None]:
        for field in self._headers.raw("link"):
            for target, parameters in _LINK.findall(field[:_LONGEST_HEADER].decode("latin-1")):
                if (rel := _REL.search(parameters)) and "canonical" in rel[
                    rel.lastindex or 0
                ].lower().split():
                    yield urls.location(target.encode("latin-1"), self._url)

    def _json_ld_dates(self) -> Iterator[str]:
        """Of the outermost objects only, as those inside are reviews, comments and other pages."""
        for each in _objects(self._document.tree.json_ld()):
            for node in (each, *_objects([each.get("@graph")])):
                if isinstance(value := node.get("datePublished"), str):
                    yield value


def _objects(blocks: Iterable[object]) -> Iterator[dict[str, object]]:
    found = (each for block in blocks for each in (block if isinstance(block, list) else [block]))
    return (each for each in found if isinstance(each, dict))


def _first(values: Iterable[str]) -> str | None:
    return next(filter(None, map(collapse, values)), None)
