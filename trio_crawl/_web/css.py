"""The URLs in CSS: `url()`, `@import` and `image-set()`.

Only the tokens that can hold or hide a URL are read. A full parser would build a tree of all the others.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from trio_crawl._web import encoding
from trio_crawl._web.patterns import many

_IN_STRING = many(r"""[^"'\\\n]+|\\.|(?!(?P=quote))["']""", "in_string")
_IN_URL = many(r"[^)\\]+|\\.", "in_url")
_ESCAPES = many(r"\\.[\w-]*", "escapes")
_TOKEN = re.compile(
    rf"""(?isx)
      /\* .*? (?:\*/ | \Z)
    | (?P<quote>["']) (?P<string>{_IN_STRING}) (?:(?P=quote) | \Z | (?P<unclosed>\n))
    | url\( [ \t\n]* (?![ \t\n"']) (?P<url>{_IN_URL}) \)?
    | (?P<word>[@\#]? (?=[\w-] | \\.) [\w-]* (?:(?=\\){_ESCAPES} | )) (?P<call>\()?
    | (?P<mark>[(){{}};])
    """
)
_BAD_URL = re.compile(r"""["'( \t\n]""")
_ESCAPE = re.compile(r"\\(?:([0-9A-Fa-f]{1,6})[ \t\n]?|(.))", re.DOTALL)
_TAKE_STRINGS = frozenset({"url", "image-set", "-webkit-image-set"})
_FETCH_NOTHING = frozenset({"@namespace", "@supports", "@document", "@-moz-document"})  # in their preludes


def decode(body: bytes, charset: str | None) -> str:
    """A style sheet's text, given the charset in its Content-Type."""
    return encoding.decode(
        body, encoding.given(body, charset) or encoding.declared(body) or encoding.default(body)
    )


def references(css: str) -> Iterator[tuple[str, int]]:
    """Each unresolved URL, with the number of line breaks before it."""
    if "(" not in css and "@" not in css:
        return
    css = css.replace("\r\n", "\n").replace("\r", "\n")
    line = counted = 0
    for written, position in _written(css):
        line, counted = line + css.count("\n", counted, position), position
        href = _ESCAPE.sub(_unescaped, written).strip()
        if href and not href.startswith("#"):  # a lone fragment names a part of whichever page is styled
            yield href, line


def _written(css: str) -> Iterator[tuple[str, int]]:
    rule, calls = "", list[str]()
    for token in _TOKEN.finditer(css):
        if word := token["word"]:
            if token["call"]:
                calls.append(word.lower())
            elif word[0] == "@":
                rule = word.lower()
        elif mark := token["mark"]:
            if mark == "(":
                calls.append("")
            elif mark == ")":
                del calls[-1:]
            else:
                rule, calls = "", []
        elif rule in _FETCH_NOTHING:
            continue
        elif url := (token["url"] or "").rstrip(" \t\n"):
            if not _BAD_URL.search(_ESCAPE.sub("", url)):
                yield url, token.start()
        elif (
            token["string"]
            and not token["unclosed"]
            and (calls[-1] in _TAKE_STRINGS if calls else rule == "@import")
        ):
            yield token["string"], token.start()


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return "" if escape[2] == "\n" else escape[2]
    code = int(escape[1], 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"
