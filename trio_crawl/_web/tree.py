"""Markup to a turbohtml tree, within the limits."""

from __future__ import annotations

import re
from html import escape
from typing import TYPE_CHECKING

from trio_crawl._web import limits
from trio_crawl._web.patterns import many

if TYPE_CHECKING:
    import turbohtml

_PIECE = 8 * 1024
_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta", "source", "wbr"}
)
_XML_ATTRIBUTES = many(r"""[^<>"']+|"[^"<]*"|'[^'<]*'""")
_XML_SYNTAX = rf"""(?sx)
    <(?=[^<]*/>) (?P<empty>[A-Za-z][^\s/<>]*) (?=[\s/]) {_XML_ATTRIBUTES} (?<=/)>
  | <!\[CDATA\[ (?P<text>.*?) (?:\]\]> | \Z)
  | <!-- .*? (?:--> | \Z)
  | <(?P<raw>script|style)[\s>] .*? (?:</(?P=raw) | \Z)
"""
_ATTRIBUTES = many(r"""[^>=]+|=\s*"[^"]*"|=\s*'[^']*'|=""")
_BEFORE_BODY = rf"""(?asix)(?:
    [\t\n\f\r ]+ | <!--(?:-?> | .*?(?:--!?> | \Z)) | <[!?/][^>]*>
  | <(script|style|title|noframes|template)(?=[\s/>]) .*? (?:</\1[^>]*>? | \Z)
  | <(?:html|head|meta|link|base|basefont|bgsound|noscript)(?=[\s/>]) {_ATTRIBUTES} >
)"""


def parse_harmless(markup: str | bytes, *, lines: bool = False) -> turbohtml.Document:
    """A tree made with no meter. Given bytes, the parser finds their encoding."""
    import turbohtml

    return turbohtml.parse(markup, positions=lines, allow_declarative_shadow_roots=False)


def parse(markup: str, *, lines: bool = False) -> turbohtml.Document:
    import turbohtml

    if limits.is_harmless(markup):
        return parse_harmless(markup, lines=lines)
    limits.check_tags(markup)
    # This parser leaves a shadow root's content in the tree only if its first mode is empty.
    if "shadowrootmode" in markup:
        markup = re.sub(r"(<template\s[^<>]*?)(?=shadowrootmode)", r"\1shadowrootmode ", markup)
    meter = limits.Meter("turbohtml")
    body = _start_of_body(markup)
    with turbohtml.IncrementalParser(positions=lines) as parser:
        for start in range(0, len(markup), _PIECE):
            piece = markup[start : start + _PIECE]
            if body is not None and start <= body < start + _PIECE:
                piece = f"{piece[: body - start]}<body>{piece[body - start :]}"
            parser.feed(piece)
            meter.check()
        del markup  # closing copies the last run of text, which may be the whole page
        return parser.close()


def _start_of_body(markup: str) -> int | None:
    """Where the body begins, if it begins with text.

    turbohtml copies such text five times in one step, which no meter could stop, unless a tag comes first.
    """
    position = 0
    skip = re.compile(_BEFORE_BODY).match
    while skipped := skip(markup, position):
        position = skipped.end()
    return None if re.match("<[A-Za-z]", markup[position : position + 2]) else position


def xhtml_as_html(markup: str) -> str:
    """XHTML spelled so that an HTML parser reads it alike, and forgives it if it is not well-formed."""

    def respell(match: re.Match[str]) -> str:
        if match["text"] is not None:
            return escape(match["text"], quote=False)
        if match["empty"] and match["empty"].lower() not in _VOID:
            return f"{match[0][:-2]}></{match['empty']}>"
        return match[0]

    limits.check_tags(markup)
    return re.sub(_XML_SYNTAX, respell, markup)
