"""What a response is, by the Fetch and MIME Sniffing standards."""

from __future__ import annotations

import re
from functools import lru_cache

from trio_crawl._model import Headers
from trio_crawl._web.patterns import deferred

CSS = "text/css"
XHTML = "application/xhtml+xml"
SNIFFED_BYTES = 1445

_UNKNOWN = (None, "unknown/unknown", "application/unknown")
_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_VALUE = re.compile(r'(?:[^",]+|"[^"\\]*(?:\\.?[^"\\]*)*"?)+', re.DOTALL)
_ESSENCE = re.compile(rf"[\t\n\r ]*({_TOKEN}/{_TOKEN})[\t\n\r ]*(?=;|\Z)")
_PARAMETER = re.compile(r';[\t\n\r ]*([^;=]*)(?:="([^"\\]*(?:\\.?[^"\\]*)*)[^;]*|=([^;]*))?', re.DOTALL)
_HTML_START = deferred(
    rb"(?:\xef\xbb\xbf)?[\t\n\f\r ]*(?:<\?xml[^>]*>\s*)?<(?:!--|"
    rb"(?:!doctype\s+html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>])",
    re.IGNORECASE,
)
_XML_START = deferred(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|rss|feed|rdf:RDF|urlset|sitemapindex)[\s>]")
_OTHER_XML_START = deferred(rb"(?:\xef\xbb\xbf)?\s*<\?xml(?!.*<html[\s>])", re.DOTALL | re.IGNORECASE)


def media_type(headers: Headers) -> str | None:
    """The declared type in lower case, without its parameters."""
    return _declared(b",".join(headers.raw("content-type")))[0]


def charset(headers: Headers) -> str | None:
    """The declared charset's label, which may name no encoding."""
    return _declared(b",".join(headers.raw("content-type")))[1]


def may_be_html(headers: Headers, first_bytes: bytes = b"") -> bool:
    """Whether this response is HTML, or, if none of its body has come, whether some body would make it so."""
    if first_bytes:
        return is_html(headers, first_bytes)
    return media_type(headers) in ("text/html", XHTML, *_UNKNOWN)


def is_html(headers: Headers, first_bytes: bytes) -> bool:
    """Whether the response is HTML or XHTML. The body is sniffed only if no usable type is declared."""
    declared = media_type(headers)
    if declared not in _UNKNOWN:
        return declared in ("text/html", XHTML)
    if headers.get("x-content-type-options", "").partition(",")[0].strip().lower() == "nosniff":
        return False
    start = first_bytes[:SNIFFED_BYTES]
    return bool(_HTML_START.match(start)) and not _OTHER_XML_START.match(start)


def is_xml(headers: Headers, first_bytes: bytes) -> bool:
    """Whether a response that is not HTML is XML, by its type or, as that is often wrong, its start."""
    declared = media_type(headers) or ""
    return declared.endswith(("/xml", "+xml")) or bool(_XML_START.match(first_bytes, 0, SNIFFED_BYTES))


@lru_cache(maxsize=32)
def _declared(field: bytes) -> tuple[str | None, str | None]:
    """The last valid value wins, and may inherit a charset from earlier values of its type."""
    essence = label = inherited = None
    for value in _VALUE.findall(field.decode("latin-1")):
        match = _ESSENCE.match(value)
        if match is None or match[1] == "*/*":
            continue
        label = _charset_parameter(value)
        if match[1].lower() != essence:
            essence, inherited = match[1].lower(), label
        elif label is None:
            label = inherited
    return essence, label


def _charset_parameter(value: str) -> str | None:
    for parameter in _PARAMETER.finditer(value):
        name, quoted, plain = parameter.groups()
        if name.lower() == "charset":
            if quoted is not None:
                return re.sub(r"\\(.)", r"\1", quoted)
            if plain and plain.strip():
                return plain.rstrip()
    return None
