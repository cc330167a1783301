"""Every URL that a page or a style sheet names, each with its kind. Its users choose the kinds they want."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, TypeAlias

from trio_crawl._web import css, limits, srcset, urls
from trio_crawl._web.directives import refresh_target
from trio_crawl._web.outline import inert_elements

if TYPE_CHECKING:
    import turbohtml

Kind: TypeAlias = Literal[
    "navigation",  # an anchor, a frame or a refresh
    "related",  # what is not shown with the page, such as its feed or its preview's video
    "image",
    "lazy",  # an image that a script is to load, as from `data-src`
    "preview",  # the image that other sites show for the page
    "symbol",  # what an SVG `use` names; its fragment is an id in that file
    "icon",
    "sheet",
    "css",  # whatever CSS names: an image, a font or another sheet
    "script",
    "preload",  # a font, or anything else that is not said to be one of the above
    "manifest",
    "media",
    "object",
]

REQUISITES: frozenset[Kind] = frozenset(
    {"image", "lazy", "symbol", "icon", "sheet", "css", "script", "preload", "manifest", "media", "object"}
)

# One place where a URL is named: its kind, the URL as written, its line if that is known, and the element
# whose attribute it is, which CSS and a refresh lack. It is a plain tuple, as a large site has millions.
Mention: TypeAlias = "tuple[Kind, str, int | None, turbohtml.Element | None]"


def _all(kind: Kind, *attributes: str) -> dict[str, Kind]:
    return dict.fromkeys(attributes, kind)


_HREF = ("href", "xlink:href")
_LAZY = _all("lazy", "data-src", "data-srcset", "data-lazy-src", "data-lazy-srcset", "data-original")
_ATTRIBUTES: dict[str, dict[str, Kind]] = {
    **dict.fromkeys(("a", "area"), _all("navigation", *_HREF)),
    **dict.fromkeys(("frame", "iframe"), _all("navigation", "src")),
    **dict.fromkeys(("image", "feImage"), _all("image", *_HREF)),
    **dict.fromkeys(("audio", "track"), _all("media", "src")),
    "embed": _all("object", "src"),
    "img": _all("image", "src", "srcset") | _LAZY,
    "input": _all("image", "src"),
    "object": _all("object", "data"),
    "script": _all("script", "src", *_HREF),
    "source": _all("media", "src") | _all("image", "srcset") | _LAZY,
    "use": _all("symbol", *_HREF),
    "video": _all("media", "src") | _all("image", "poster") | _all("lazy", "data-poster"),
}
_SELECTOR = f":is({','.join(_ATTRIBUTES)},link,meta,style),[background],[style]"  # grouped, it is quicker
_ATTRIBUTES |= dict.fromkeys(("body", "table", "td", "th"), _all("image", "background"))

_RELATIONS: dict[str, Kind] = {
    "stylesheet": "sheet",
    **_all("icon", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon"),
    "modulepreload": "script",
    "preload": "preload",
    "manifest": "manifest",
}
_PRELOADS: dict[str, Kind] = {"style": "sheet", "script": "script", "image": "image"}
# These name an origin, an endpoint or a vocabulary, and nothing that a browser would fetch.
_HINTS = frozenset({"preconnect", "dns-prefetch", "pingback", "webmention", "profile"})
_PREVIEWS = frozenset(
    {"og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src"}
)
_PREVIEW_MEDIA = frozenset(
    {f"og:{medium}{part}" for medium in ("video", "audio") for part in ("", ":url", ":secure_url")}
    | {"twitter:player", "twitter:player:stream"}
)


def in_css(text: str, first_line: int | None = 1) -> Iterator[Mention]:
    for href, breaks in css.references(text):
        yield "css", href, first_line and first_line + breaks, None


def in_markup(tree: turbohtml.Document) -> Iterator[Mention]:
    """In document order, but for those in templates."""
    inert = inert_elements(tree)
    for element in tree.select(_SELECTOR):
        if inert and element in inert:
            continue
        tag, line = element.tag, element.source_line
        if style := element.attr("style"):
            yield from in_css(style, line)
        if tag == "style":
            yield from in_css(element.text, line)
        elif tag == "meta":
            yield from _in_meta(element)
        elif tag == "a":  # most of them, so it goes the short way
            for name in _HREF:
                if href := element.attr(name):
                    yield "navigation", href, line, element
        else:
            for name, kind in _attributes_of(tag, element).items():
                if value := element.attr(name):
                    for href in srcset.candidates(value) if name.endswith("srcset") else (value,):
                        yield kind, href, line, element


def requisites(mentions: Iterable[Mention], base: str | None, encoding: str) -> list[str]:
    """The bare http(s) URLs of those that a page needs in order to show, each once."""
    hrefs: dict[str, None] = {}
    characters = 0  # a misnested element is cloned, so the page's size is no bound
    for kind, href, _, _ in mentions:
        characters += len(href)
        limits.check_links(len(hrefs), base, characters)
        # With no address it names the page itself, as `<use href="#icon">` does.
        if kind in REQUISITES and href.partition("#")[0].strip():
            hrefs[href] = None
    return list(dict.fromkeys(limits.checked_links(urls.resolve_all(hrefs, base, encoding))))


def _in_meta(element: turbohtml.Element) -> Iterator[Mention]:
    content = element.attr("content") or ""
    names = {(element.attr(each) or "").strip().lower() for each in ("property", "name")}
    if (element.attr("http-equiv") or "").lower() == "refresh":
        if target := refresh_target(content):
            yield "navigation", target, element.source_line, None
    elif content and not names.isdisjoint(_PREVIEWS):
        yield "preview", content, element.source_line, element
    elif content and not names.isdisjoint(_PREVIEW_MEDIA):
        yield "related", content, element.source_line, element


def _attributes_of(tag: str, element: turbohtml.Element) -> dict[str, Kind]:
    match tag:
        case "link":
            return _attributes_of_link(element)
        case "input" if (element.attr("type") or "").lower() != "image":
            return {}
        case "iframe" if element.attr("srcdoc") is not None:
            return {}
    return _ATTRIBUTES.get(tag, {})


def _attributes_of_link(element: turbohtml.Element) -> dict[str, Kind]:
    relations = (element.attr("rel") or "").lower().split()
    if relations and _HINTS.issuperset(relations):
        return {}
    kinds = (kind for relation, kind in _RELATIONS.items() if relation in relations)
    if (kind := next(kinds, None)) == "preload":
        kind = _PRELOADS.get((element.attr("as") or "").lower(), "preload")
    return _all(kind or "related", "href", "imagesrcset")
