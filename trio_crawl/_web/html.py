"""A response's body as a document: its encoding, tree, title and links, each worked out when first needed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from trio_crawl._model import FetchError, Headers
from trio_crawl._web import encoding, limits, mime, outline, tree, urls
from trio_crawl._web.directives import is_immediate, refresh_target, says_nofollow
from trio_crawl._web.outline import Outline

if TYPE_CHECKING:
    import turbohtml

    from trio_crawl._web.forms import Forms

PARSERS = ("turbohtml", "html5lib")


@dataclass(slots=True, eq=False, repr=False)
class Document:
    """One body, and what has been worked out from it. Its encoding, tree and outline never change once known.

    `from_text` says that the body was given as text: UTF-8, and HTML unless a header says otherwise.
    With `lines`, the tree's elements know where they are in the source.
    """

    _url: str
    _body: bytes
    _headers: Headers
    _parser: str = "turbohtml"
    from_text: bool = False
    lines: bool = False
    _base: str | None = None  # given for a `part`, or else kept once it is found
    is_html: bool = field(init=False)
    _is_xhtml: bool = field(init=False)
    _encoding: str | None = field(init=False)
    _tree: turbohtml.Document | None = None
    _xml: turbohtml.Document | None = None
    _is_xml_tried: bool = False
    _spellings: dict[str, str] | None = None
    _twins: dict[str, dict[turbohtml.Element, turbohtml.Element]] | None = None
    _forms: Forms | None = None
    _outline: Outline | None = None
    _refusal: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        media_type = mime.media_type(self._headers)
        is_said_to_be = media_type == "text/html" or (self.from_text and not media_type)
        self.is_html = is_said_to_be or mime.is_html(self._headers, self._body)
        self._is_xhtml = media_type == mime.XHTML
        self._encoding = "utf-8" if self.from_text else None

    def __reduce__(self) -> tuple[object, ...]:
        return Document, (self._url, self._body, self._headers, self._parser, self.from_text, self.lines)

    @property
    def encoding(self) -> str:
        if self._encoding is None:
            self._encoding = self._find_encoding()
        return self._encoding

    @property
    def text(self) -> str:
        """The body, decoded. This works for a page too large to parse, too."""
        return encoding.decode(self._body, self.encoding)

    @property
    def tree(self) -> turbohtml.Document:
        known = self.encoding  # finding it out may build the tree
        if self._tree is None:
            self._tree = tree.parse(self._markup(known), lines=self.lines)
        return self._tree

    @property
    def xml(self) -> turbohtml.Document | None:
        """The tree of a page that can be read as XML. `tree` reads any page as HTML."""
        if not self._is_xml_tried and not self.is_html and mime.is_xml(self._headers, self._body):
            from trio_crawl._web import xml

            self._xml = xml.parse(self.text)
        self._is_xml_tried = True
        return self._xml

    @property
    def xml_spellings(self) -> dict[str, str]:
        """The names in `xml`, such as `pubDate`, that a query may also give in lower case."""
        if self._spellings is None:
            from trio_crawl._web import xml

            self._spellings = {} if self.xml is None else xml.spellings(self.xml)
        return self._spellings

    def as_html(self, element: turbohtml.Element) -> turbohtml.Element | None:
        """What an element of `xml` is in `tree`, if both have as many of its name."""
        name, self._twins = element.tag.lower(), self._twins or {}
        if name not in self._twins and self.xml is not None:
            ours, theirs = (
                [each for each in root.iter_elements() if each.tag.lower() == name]
                for root in (self.xml, self.tree)
            )
            self._twins[name] = dict(zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else {}
        return self._twins[name].get(element)

    @property
    def forms(self) -> Forms:
        if self._forms is None:
            from trio_crawl._web.forms import Forms

            self._forms = Forms(self._markup(self.encoding))
        return self._forms

    @property
    def title(self) -> str | None:
        return self._read().title

    @property
    def base(self) -> str | None:
        """What relative links are resolved against. None if that is not an http(s) URL."""
        self._base = self._base or self._find_base()
        return self._base

    def _find_base(self) -> str | None:
        url = urls.resolve_quickly(self._url)
        has_none = self.lines and self.is_html and self.tree.find("base") is None  # a check needs no outline
        if has_none or (href := self._read().base) is None:
            return url
        base = urls.resolve(href, url, self.encoding)
        return base or (url if urls.scheme(href) in (None, "http", "https", "data", "javascript") else None)

    def part(self, markup: bytes) -> Document:
        """A document for UTF-8 markup that was cut from this one. It has the same base."""
        return Document(self._url, markup, Headers(), from_text=True, _base=self.base)

    def links(self) -> list[str]:
        return self._resolve(self._read().hrefs, self._header_links())

    def links_within(self, elements: Iterable[turbohtml.Element]) -> list[str]:
        if not self.is_html:
            return []
        return self._resolve(outline.read(outline.tags_within(elements)).hrefs)

    def outlinks(self, agents: tuple[str, ...]) -> tuple[list[str], list[str]]:
        """The links that these agents may follow, and the rest (P9)."""
        found = self._read()
        tags = self._headers.get_list("x-robots-tag")
        in_header = tags and any(says_nofollow(rules, agents) for rules in tags)
        if in_header or not found.nofollow_for.isdisjoint(("robots", *agents)):
            return [], self.links()
        if not found.nofollow:
            return self.links(), []
        unmarked = [href for position, href in enumerate(found.hrefs) if position not in found.nofollow]
        follow = self._resolve(unmarked, self._header_links())
        followed = set(follow)
        marked = self._resolve(found.hrefs[position] for position in sorted(found.nofollow))
        return follow, [url for url in marked if url not in followed]

    def requisites(self) -> list[str]:
        """What a page or a style sheet needs in order to show."""
        from trio_crawl._web import css, mentions

        if self.is_html:
            return mentions.requisites(mentions.in_markup(self.tree), self.base, self.encoding)
        if mime.media_type(self._headers) != mime.CSS:
            return []
        text = self.text if self.from_text else css.decode(self._body, mime.charset(self._headers))
        return mentions.requisites(mentions.in_css(text), self.base, "utf-8")

    def moved_to(self) -> str | None:
        """Where a refresh with no delay leads. One in `noscript` is no move, as most visitors stay."""
        if not self.is_html:
            return None
        in_header = self._header_links(only_immediate=True)
        tags = self.tree.select('meta[http-equiv="refresh" i]')
        live = (tag for tag in tags if tag.closest(f"noscript, {outline.INERT}") is None)
        contents = filter(is_immediate, (tag.attr("content") or "" for tag in live))
        return next(iter(self._resolve(filter(None, map(refresh_target, contents)), in_header)), None)

    def _header_links(self, *, only_immediate: bool = False) -> list[str]:
        """A Refresh header acts before any `base` tag is read."""
        if not (self.is_html and (raw := self._headers.raw("refresh"))):
            return []
        fields = [value.decode("latin-1") for value in raw]
        targets = filter(None, map(refresh_target, filter(is_immediate if only_immediate else None, fields)))
        resolved = (urls.location(target.encode("latin-1"), self._url) for target in targets)
        return [urls.bare(url) for url in resolved if url]

    def _resolve(self, hrefs: Iterable[str], first: Iterable[str] = ()) -> list[str]:
        distinct, base = dict.fromkeys(hrefs), self.base
        limits.check_links(len(distinct), base)
        resolved = urls.resolve_all(distinct, base, self.encoding)
        if len(self._body) > limits.MIB:  # percent-encoding can make a link many times longer
            resolved = limits.checked_links(resolved)
        return list(dict.fromkeys([*first, *resolved]))

    def _find_encoding(self) -> str:
        body = self._body
        if name := encoding.given(body, mime.charset(self._headers)):
            return name
        in_xml = None if self.is_html and body.startswith(b"@") else encoding.declared(body)
        if not self.is_html or (self._is_xhtml and (in_xml or encoding.default(body) == "utf-8")):
            return in_xml or encoding.default(body)
        start = limits.harmless_start(body)
        parsed = tree.parse_harmless(start, lines=self.lines)
        found = str(parsed.encoding).lower()
        # The parser's own default knows no XML declaration, and calls ASCII windows-1252.
        is_declared = parsed.encoding_confidence == "certain" or found not in ("utf-8", "windows-1252")
        name = found if is_declared else in_xml or encoding.default(body)
        is_read_alike = name == found or (name == "utf-8" and body.isascii())
        if start is body and is_read_alike and not self._is_xhtml:
            self._tree = parsed
        return name

    def _read(self) -> Outline:
        if self._outline is not None:
            return self._outline
        if not self.is_html:
            return Outline()
        if self._refusal:
            raise FetchError(*self._refusal)
        try:
            if self._parser == "html5lib":
                from trio_crawl._web import reference

                self._outline = outline.read(reference.live_tags(self._markup(self.encoding)))
            else:
                self._outline = outline.read(outline.live_tags(self.tree))
        except FetchError as error:
            self._refusal, self._tree = (error.kind, error.message), None
            raise
        return self._outline

    def _markup(self, name: str) -> str:
        text = encoding.decode(self._body, name)
        return tree.xhtml_as_html(text) if self._is_xhtml else text
