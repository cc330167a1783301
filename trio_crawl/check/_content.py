"""What a page or a style sheet links to, and the anchors that it offers."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from .. import FetchError, Page
from .._page import RenderedPage
from .._web import css, limits, mentions, mime, stubs, urls
from .._web.directives import refresh_target
from .._web.html import Document
from .._web.mentions import Mention
from .._web.mime import CSS
from .._web.outline import inert_elements
from .._web.shell import is_empty_shell, running_scripts
from . import _referers

if TYPE_CHECKING:
    from turbohtml import Element

_InSitemap = Literal["listed", "sitemap"]  # a page, or a further sitemap

_OTHER_SCHEME = re.compile(r"(?i)[\x00-\x20]*(?!https?:)[a-z][a-z0-9+.\t\n\r-]*:")
_PLAIN_FRAGMENT = re.compile(r"[\w.%/:-]*", re.ASCII)
_LONGEST_TEXT = 200

_Policies = Mapping["Element | None", str]


class Link(NamedTuple):
    """One mention of a URL. The fragment is kept apart, as links that differ only there share a request."""

    url: str  # bare; or as written, if it is not valid
    fragment: str
    line: int | None
    text: str
    is_valid: bool = True
    policy: str = _referers.NONE  # for its Referer
    kind: mentions.Kind | _InSitemap = "navigation"


@dataclass(frozen=True, slots=True)
class Content:
    """`anchors` is None unless it is HTML, and `links` unless they were asked for."""

    url: str
    anchors: frozenset[str] | None = None
    links: list[Link] | None = None
    address: str | None = field(default=None, kw_only=True)  # the URL that a page gives as its own
    problem: str | None = None  # why it could not be read
    moved_to: Link | None = None  # if it is a stub that only redirects
    is_shell: bool = False
    may_gain_symbols: bool = False

    @property
    def only_leads_on(self) -> bool:
        """Whether it is a stub that offers no other page."""
        pages = {each.url for each in self.links or () if each.kind == "navigation"}
        return self.moved_to is not None and pages <= {self.moved_to.url}

    @property
    def is_page_of_the_site(self) -> bool:
        """Whether it is HTML whose links were read, and no mere stub."""
        return self.anchors is not None and self.links is not None and self.moved_to is None


def read(page: Page, *, with_links: bool) -> Content:
    try:
        if mime.media_type(page.headers) == CSS:
            found = mentions.in_css(css.decode(page.body, mime.charset(page.headers)))
            policies = _referers.policies(page.headers)
            links = _resolved(found, page.url, "utf-8", policies) if with_links else None
            return Content(page.url, links=links)
        document = Document(page.url, page.body, page.headers, lines=with_links)
        if not document.is_html:
            return Content(page.url, links=[])
        inert = inert_elements(document.tree)
        anchors = frozenset(
            sys.intern(element.attr(name) or "")
            for selector, name in (("[id]", "id"), ("a[name]", "name"))
            for element in document.tree.select(selector)
            if element not in inert
        )
        policies = _referers.policies(page.headers, document.tree)
        moved_to, links = _moved_to(page, document, policies), None
        if with_links:
            found = mentions.in_markup(document.tree)
            links = _in_headers(page, policies) + _resolved(
                found, document.base, document.encoding, policies, page.url
            )
            if moved_to is not None and all(link.url != moved_to.url for link in links):
                links.append(moved_to)
        is_shell = is_empty_shell(document.tree)
        lacks = page.lacks if isinstance(page, RenderedPage) and is_shell and moved_to is None else None
        return Content(
            page.url,
            anchors,
            links,
            address=_address_of(document) if with_links else None,
            problem=lacks and f"it stayed empty without {lacks}",
            moved_to=moved_to,
            is_shell=is_shell,
            may_gain_symbols=_may_gain_symbols(document, links or ()),
        )
    except FetchError as error:
        return Content(page.url, links=[], problem=error.message)


def links_to(hrefs: Iterable[str], base: str, kind: _InSitemap) -> list[Link]:
    found = _resolved(
        (("related", href, None, None) for href in hrefs), base, "utf-8", {None: _referers.NONE}
    )
    return [link._replace(kind=kind) for link in found]


def _may_gain_symbols(document: Document, links: Iterable[Link]) -> bool:
    """Icon sets often come as a script that puts their sprite in the page."""
    return (
        any(link.kind == "symbol" for link in links)
        and document.tree.select_one("symbol") is None
        and next(running_scripts(document.tree), None) is not None
    )


def _address_of(document: Document) -> str | None:
    head = document.tree.select_one("head")
    if head is None:
        return None
    for selector, name in (('link[rel~="canonical" i]', "href"), ('meta[property="og:url" i]', "content")):
        if (element := head.select_one(selector)) is not None and (href := element.attr(name)):
            return (url := urls.resolve(href, document.base, document.encoding)) and urls.bare(url)
    return None


def _moved_to(page: Page, document: Document, policies: _Policies) -> Link | None:
    header = page.headers.get("refresh", "")
    if (target := stubs.destination(document.tree, header)) is None:
        return None
    base = page.url if target == refresh_target(header) else document.base  # a header acts before any tag
    found = _resolved([("navigation", target, None, None)], base, document.encoding, policies)
    return next((link._replace(text="a script's redirect") for link in found if link.is_valid), None)


def _in_headers(page: Page, policies: _Policies) -> list[Link]:
    target = refresh_target(page.headers.get("refresh", ""))
    found = _resolved([("navigation", target, None, None)] if target else [], page.url, "utf-8", policies)
    return [link._replace(text="Refresh header") for link in found]


def _text_of(element: Element) -> str:
    """What a reader would look for: the link's words, or else what stands in for them."""
    is_anchor = element.tag == "a"
    text = element.text.strip() if is_anchor else element.attr("alt")
    if not text:
        image = element.select_one("img[alt]") if is_anchor else None
        text = element.attr("aria-label") or (image and image.attr("alt")) or element.attr("title") or ""
    return sys.intern(" ".join(text[: 10 * _LONGEST_TEXT].split())[:_LONGEST_TEXT])


def _resolved(
    found: Iterable[Mention], base: str | None, encoding: str, policies: _Policies, page: str = ""
) -> list[Link]:
    links: list[Link] = []
    known: dict[str, str | None] = {}  # most of a page's links differ only in their fragments
    characters, usual = 0, policies[None]
    for kind, href, line, element in found:
        if kind == "symbol" and href.lstrip().startswith("#"):  # it is in this page, whatever the base
            href = page + href.lstrip()
        text = "" if element is None else _text_of(element)
        address, mark, fragment = href.partition("#")
        characters += len(href)
        if (address := address + mark) not in known:
            resolved = urls.resolve(address, base, encoding)
            known[address] = resolved and sys.intern(urls.bare(resolved))
            characters += len(resolved or "")
        if len(links) > limits.MAX_LINKS or characters > limits.MAX_LINK_CHARACTERS:
            limits.check_links(len(links), characters=characters)
        if url := known[address]:
            fragment = _as_in_a_url(fragment) if fragment and kind in ("navigation", "symbol") else ""
            policy = policies.get(element, usual) if len(policies) > 1 else usual
            if kind == "preview":  # other sites fetch it, and not for this page
                policy = _referers.NONE
            links.append(Link(url, fragment, line, text, True, policy, kind))
        elif base is not None and not _OTHER_SCHEME.match(href):
            shown = re.sub(r"//[^/@]*@", "//", href.strip()[:_LONGEST_TEXT], count=1)  # without a password
            links.append(Link(shown, "", line, text, is_valid=False, kind=kind))
    return links


def _as_in_a_url(fragment: str) -> str:
    if not _PLAIN_FRAGMENT.fullmatch(fragment):
        fragment = (urls.resolve(f"http://host/#{fragment}") or "").partition("#")[2]
    return sys.intern(fragment)
