"""Sitemaps as sites really serve them: XML, indexes, feeds and text, read as a stream.

An XML parser stops at the first bare ampersand, so the few tags that matter are picked out directly.
No document type is read, and so no entity is ever expanded.
"""

from __future__ import annotations

import html
import re
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from trio_crawl._web import encoding
from trio_crawl._web.patterns import deferred, many

MAX_SITEMAP_BYTES = 50 * 2**20
MAX_SITEMAP_URLS = 50_000
MAX_MEMORY = 64 * 2**20  # one emoji makes a string four times as large
MAX_MARKS = 3_000_000  # `<` and `&`, which is where the time goes
MAX_VALUE_BYTES = 32 * 1024
MAX_GZIP_LAYERS = 3
MAX_GZIP_MEMBERS = 50_000
USUAL_PLACES = ("/sitemap.xml", "/sitemap_index.xml")

_STEP = 64 * 1024
_LONGEST_TAG = 16 * 1024
_GZIP = b"\x1f\x8b"
_ENTRIES = {
    b"urlset": (b"url", b"sitemap"),
    b"sitemapindex": (b"url", b"sitemap"),
    b"rss": (b"item",),
    b"rdf": (b"item",),
    b"feed": (b"entry",),
}
_ASIDES = (b"image", b"video", b"source", b"content", b"summary")  # what they hold is not the entry's page
_HTML = (b"html", b"head", b"body", b"pre", b"textarea")
_NAMES = b"|".join(
    [*_ENTRIES, b"url", b"sitemap", b"item", b"entry", b"loc", b"link", b"guid", *_ASIDES, *_HTML]
)
_DATES = (b"lastmod", b"updated")  # a feed's `pubDate` does not move with an edit
_LONGEST_DATE = 100
_PROLOG = many(r"[\s\0]+|\xef\xbb\xbf|<\?[^>]*>|<!--.*?-->|<!doctype[^>\[]*(?:\[[^\]]*\]\s*)?>").encode()
_XML_SITEMAP = re.compile(
    _PROLOG + rb"<(?:[\w.-]+:)?(?:urlset|sitemapindex)[\s/>]", re.IGNORECASE | re.DOTALL
)
_FEED = deferred(_PROLOG + rb"<(?:rss|feed|rdf:rdf)[\s/>]", re.IGNORECASE | re.DOTALL)
_ATTRIBUTE = deferred(rb"""\s([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_REFERENCE = deferred(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,8}|#[xX][0-9A-Fa-f]{1,8});")
_AS_LINES = bytes.maketrans(b'<>"', b"\n\n\n")
_URL_LINE = deferred(rb"\n([ \t\xef\xbb\xbf]*)(https?://[^\n\t]*)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Sitemap:
    """What `parse_sitemap` finds in a file.

    Attributes:
        urls, sitemaps: Its pages, and the further sitemaps of an index, as written.
        truncated: Whether it passed a limit, such as 50,000 URLs or 50 MiB.
        lastmod: For each of `urls` that has one, its `lastmod` or Atom's `updated`, as a `datetime`. One
            with no zone is in UTC. It plays no part when results are compared, and nor does `cut`.
        cut: Whether it breaks off: its root element is not closed, or its gzip is damaged.
    """

    urls: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    truncated: bool = False
    lastmod: Mapping[str, datetime] = field(default_factory=dict, compare=False, repr=False, kw_only=True)
    cut: bool = field(default=False, compare=False, repr=False, kw_only=True)


def parse_sitemap(content: bytes) -> Sitemap:
    """Read `content`: a sitemap, an index, an RSS or Atom feed or a text list, gzipped or not.

    The result has `urls`, the pages, and `sitemaps`, those of an index, both as written. Its `truncated`
    says that a limit was passed, such as 50,000 URLs or 50 MiB. This never raises: a file that is `cut`
    gives the URLs before the cut, and HTML gives none. Its `lastmod` has the pages' dates, by URL.
    """
    return read_sitemap(content, wants_lastmod=True)


def read_sitemap(content: bytes, wants_lastmod: bool) -> Sitemap:
    from trio_crawl._web.lastmod import Lastmods

    dates: dict[str, str] = {}
    lastmod = Lastmods(dates)
    urls: list[str] = []
    sitemaps: list[str] = []
    memory = 0
    try:
        for url, is_sitemap, date in _locations(content, wants_lastmod):
            if date:
                if urls and urls[-1] == url:
                    dates[urls[-1]] = date.decode("latin-1")
                continue
            memory += sys.getsizeof(url)
            if len(urls) + len(sitemaps) == MAX_SITEMAP_URLS or memory > MAX_MEMORY:
                raise _PastLimit
            (sitemaps if is_sitemap else urls).append(url)
    except _PastLimit:
        return Sitemap(urls, sitemaps, truncated=True, lastmod=lastmod)
    except _CutShort:
        return Sitemap(urls, sitemaps, lastmod=lastmod, cut=True)
    return Sitemap(urls, sitemaps, lastmod=lastmod)


def is_no_sitemap(found: Sitemap, content: bytes) -> bool:
    """Whether `content`, which gave `found`, is something else in a sitemap's place, such as a page."""
    if found.urls or found.sitemaps or found.truncated or found.cut:
        return False
    return not (is_xml_sitemap(content) or _FEED.match(content, 0, _STEP))


def usual_places(folder: str) -> list[str]:
    """The paths to try for a seed in that folder, the likeliest to list its pages first."""
    return list(dict.fromkeys([f"{folder}sitemap.xml", *USUAL_PLACES]))


def is_xml_sitemap(first_bytes: bytes) -> bool:
    """Whether a body that begins so has `urlset` or `sitemapindex` as its root element."""
    try:
        head, _ = _peek(_unpacked(first_bytes[:_STEP]))
    except _CutShort:
        return False
    return _XML_SITEMAP.match(head) is not None


class _CutShort(Exception):
    """The stream ends early, so its last line is not whole."""


class _PastLimit(_CutShort):
    """The stream is ended by one of our limits, so the result is `truncated`."""


@cache
def _token(with_dates: bool) -> re.Pattern[bytes]:
    return re.compile(
        rb"<(?:(!--|!\[CDATA\[)|(/?)([\w.-]{1,64}:|!doctype\s)?(%b)(?=[\s/>])([^<>]{0,%d})>)"
        % (b"|".join([_NAMES, *_DATES]) if with_dates else _NAMES, _LONGEST_TAG - 100),
        re.IGNORECASE,
    )


def _locations(content: bytes, with_dates: bool) -> Iterator[tuple[str, bool, bytes]]:
    """Each URL, and whether it is a sitemap's. One with a date comes a second time, with that."""
    head, chunks = _peek(_unpacked(content))
    declared = encoding.declared(head[max(0, head.find(b"<?xml")) :])
    decoder = encoding.UrlDecoder(_evidence(content), declared)
    if _unpadded(head).startswith(b"<") or _token(False).search(head):
        yield from _in_markup(_tags(chunks, _token(with_dates)), decoder, with_dates)
    else:
        yield from ((decoder.decode(line).strip(), False, b"") for line in _in_text(chunks))


def _evidence(content: bytes) -> Iterator[bytes]:
    """Whatever looks like a URL, found without the cost of reading every tag twice."""
    with suppress(_CutShort):
        chunks = (chunk.replace(b"CDATA[", b"\n").translate(_AS_LINES) for chunk in _unpacked(content))
        yield from islice(_in_text(chunks), MAX_SITEMAP_URLS)


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """How a stream begins, and the whole stream."""
    head = bytearray()
    try:
        while len(head) < _STEP and (chunk := next(chunks, None)) is not None:
            head += chunk
    except _CutShort as cut:
        chunks = _raising(cut)
    return bytes(head), chain([bytes(head)], chunks)


def _raising(cut: _CutShort) -> Iterator[bytes]:
    yield b""
    raise cut


def _unpacked(content: bytes) -> Iterator[bytes]:
    head, chunks = _peek(_limited(content[at : at + _STEP] for at in range(0, len(content), _STEP)))
    for _ in range(MAX_GZIP_LAYERS):
        if head.startswith(_GZIP):
            head, chunks = _peek(_limited(_gunzipped(chunks)))
    if head.startswith(_GZIP):
        raise _PastLimit
    return encoding.without_wide_characters(head, chunks)


def _limited(chunks: Iterable[bytes]) -> Iterator[bytes]:
    room = MAX_SITEMAP_BYTES
    for chunk in chunks:
        yield chunk[:room]
        room -= len(chunk)
        if room < 0:
            raise _PastLimit


def _gunzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Small steps lose little of what comes before damaged data."""
    member, members, step = zlib.decompressobj(31), 1, 4096
    for chunk in chunks:
        for at in range(0, len(chunk), step):
            rest = chunk[at : at + step]
            while rest:
                if member.eof:
                    if rest[0] != _GZIP[0]:  # padding, or a comment that a cache appended
                        return
                    member, members = zlib.decompressobj(31), members + 1
                    if members > MAX_GZIP_MEMBERS:
                        raise _PastLimit
                try:
                    yield member.decompress(rest)  # deflate grows by no more than about 1,000 times
                except zlib.error:
                    raise _CutShort from None
                rest = member.unused_data
    if not member.eof:
        raise _CutShort


def _in_text(chunks: Iterable[bytes]) -> Iterator[bytes]:
    unfinished = b"\n"
    for chunk in chain(chunks, [b"\n"]):
        lines, _, last = (unfinished + chunk.replace(b"\r", b"\n")).rpartition(b"\n")
        unfinished = b"\n" + last[: MAX_VALUE_BYTES + 1]
        for line in _URL_LINE.finditer(lines):
            if len(line[0]) <= MAX_VALUE_BYTES + 1 and not (line[1] and _unpadded(line[1])):
                yield line[2]


def _unpadded(text: bytes) -> bytes:
    return text.replace(BOM_UTF8, b"").lstrip()


class _Tag(NamedTuple):
    """One tag that matters, still in bytes. Its name is in lower case."""

    before: bytes  # the text since the previous tag, or none if that is too long
    closes: bool
    prefix: bytes | None
    name: bytes
    attributes: bytes


def _tags(chunks: Iterable[bytes], pattern: re.Pattern[bytes]) -> Iterator[_Tag]:
    buffer = text = terminator = b""
    for chunk, margin in _with_margins(chunks):
        buffer += chunk
        at, safe = 0, len(buffer) - margin  # a token that starts before `safe` is whole
        while at < safe:
            text = text[: MAX_VALUE_BYTES + 1]
            if terminator:
                end = buffer.find(terminator, at)
                if terminator == b"]]>":
                    text += buffer[at : safe if end < 0 else end].replace(b"&", b"&amp;")
                at, terminator = (safe, terminator) if end < 0 else (end + 3, b"")
            elif token := pattern.search(buffer, at):
                text += buffer[at : token.start()]
                at = token.end()
                section, slash, prefix, name, attributes = token.groups()
                if section:
                    terminator = b"-->" if section == b"!--" else b"]]>"
                else:
                    before, text = text if len(text) <= MAX_VALUE_BYTES else b"", b""
                    yield _Tag(before, slash == b"/", prefix, name.lower(), attributes)
            else:
                text += buffer[at:safe]
                at = safe
        buffer = buffer[at:]


def _with_margins(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    """Chunks that are worth a search, each with how much of its end must wait for the next."""
    pending, marks = bytearray(), 0
    try:
        for chunk in chunks:
            pending += chunk
            marks += chunk.count(b"<") + chunk.count(b"&")
            if marks > MAX_MARKS:
                raise _PastLimit
            if len(pending) >= _STEP:
                yield bytes(pending), _LONGEST_TAG
                pending.clear()
    except _CutShort:
        yield bytes(pending), 0
        raise
    yield bytes(pending), 0


def _in_markup(
    tags: Iterator[_Tag], decoder: encoding.UrlDecoder, with_dates: bool
) -> Iterator[tuple[str, bool, bytes]]:
    root = next((tag for tag in tags if tag.name in _ENTRIES or tag.name in _HTML), None)
    if root is None or root.name not in _ENTRIES:
        return
    tags, dates = _inside(root, tags), _Dates(_ENTRIES[root.name])
    for value, is_sitemap in _entries(dates.taken_from(tags) if with_dates else tags, root.name):
        url = _REFERENCE.sub(lambda reference: html.unescape(reference[0]), decoder.decode(value)).strip()
        if url:
            yield from dates.take()
            yield url, is_sitemap, b""
            dates.url = "" if is_sitemap else url
    yield from dates.take()


def _inside(root: _Tag, tags: Iterable[_Tag]) -> Iterator[_Tag]:
    """The tags that follow a root, which must be closed. Sites join files, so there may be further roots."""
    for tag in tags:
        if tag.name in _ENTRIES:
            root = tag
        yield tag
    if not (root.closes or root.attributes.endswith(b"/")):
        raise _CutShort


class _Dates:
    """Picks the dates out of a stream of tags. One may come before or after its entry's location."""

    def __init__(self, entries: tuple[bytes, ...]) -> None:
        self._entries = entries
        self.url = ""  # of the entry that is open
        self._found: list[tuple[str, bool, bytes]] = []

    def taken_from(self, tags: Iterable[_Tag]) -> Iterator[_Tag]:
        date, prefix, is_aside = b"", None, False
        for tag in tags:
            if tag.name in _DATES:
                if tag.closes and not is_aside and tag.prefix in (prefix, None):
                    date = text if len(text := tag.before.strip()) <= _LONGEST_DATE else b""
                continue
            yield tag
            if tag.name in self._entries:
                if date and self.url:
                    self._found.append((self.url, False, date))
                date, prefix, is_aside, self.url = b"", tag.prefix, False, ""
            elif tag.name == b"source":
                is_aside = not (tag.closes or tag.attributes.endswith(b"/"))

    def take(self) -> list[tuple[str, bool, bytes]]:
        found, self._found = self._found, []
        return found


def _entries(tags: Iterable[_Tag], root: bytes) -> Iterator[tuple[bytes, bool]]:
    """Each entry's location, still escaped, and whether it is a sitemap's. Such an entry may have several."""
    names, is_index = _ENTRIES[root], root == b"sitemapindex"
    entry: _Tag | None = None
    aside: bytes | None = None
    fallback, is_permalink = b"", False
    holder = b"loc" if b"url" in names else b"link"
    for tag in tags:
        is_empty = tag.attributes.endswith(b"/")
        if tag.name in names and (entry is None or tag.prefix == entry.prefix):
            if entry is not None and tag.closes:
                bare = (fallback if holder == b"link" else tag.before).partition(b"<")[0].strip()
                if bare[:8].lower().startswith((b"http://", b"https://")):
                    yield bare, is_index or entry.name == b"sitemap"
            entry, aside, fallback = None if tag.closes or is_empty else tag, None, b""
        elif entry is None or tag.prefix not in (entry.prefix, None):
            continue
        elif aside is not None:
            aside = None if tag.closes and tag.name == aside else aside
        elif tag.name in _ASIDES:
            aside = None if tag.closes or is_empty else tag.name
        elif tag.name == b"guid":
            fallback = tag.before if tag.closes and is_permalink else b""
            is_permalink = _attributes(tag).get(b"ispermalink", b"").lower() != b"false"
        elif tag.name == holder and (value := tag.before.strip() if tag.closes else _alternate(tag)):
            yield value, (is_sitemap := is_index or entry.name == b"sitemap")
            entry = entry if is_sitemap else None


def _alternate(link: _Tag) -> bytes | None:
    attributes = _attributes(link)
    return attributes.get(b"href") if attributes.get(b"rel", b"alternate") == b"alternate" else None


def _attributes(tag: _Tag) -> dict[bytes, bytes]:
    return {name.lower(): double or single for name, double, single in _ATTRIBUTE.findall(tag.attributes)}
