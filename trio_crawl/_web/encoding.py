"""Character encodings by the WHATWG Encoding standard. An encoding is its lower-case name there."""

from __future__ import annotations

import codecs
import re
import string
from functools import cache
from urllib.parse import quote_from_bytes

from webencodings.labels import LABELS

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([^"'>\s]+)["']""")
_CHARSET_PARAMETER = re.compile(
    r"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))?""", re.ASCII | re.IGNORECASE
)
_PLAINLY_UTF8 = re.compile(
    rb'<meta (?:charset="utf-8|http-equiv="content-type" content="text/html; ?charset=utf-8)"'
)
# A declaration that could be read as ASCII is not in UTF-16, whatever it says.
_READ_AS = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "windows-1252"}
_SAFE_IN_QUERY = "".join(char for char in string.punctuation if char not in "\"#'<>")
_DOUBLE_BYTE = frozenset({"big5", "euc-jp", "euc-kr", "gbk", "shift_jis"})


def lookup(label: str) -> str | None:
    """The encoding that a label names: `latin1` is windows-1252, and Python's `hex` is nothing."""
    return LABELS.get(label.strip("\t\n\f\r ").lower()) if label.isascii() else None


def from_bom(body: bytes) -> str | None:
    return _BOMS.get(body[:3]) or _BOMS.get(body[:2])


def sniff_utf16(start: bytes) -> str | None:
    """Which UTF-16 a file is in, by its byte-order mark or the zeros in its ASCII characters."""
    if marked := from_bom(start):
        return None if marked == "utf-8" else marked
    start = start[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) <= max(len(start) // 8, 4 * min(even, odd)):
        return None
    return "utf-16le" if odd > even else "utf-16be"


def from_xml_declaration(body: bytes) -> str | None:
    if body.startswith((b"<\0?\0x\0", b"\0<\0?\0x")):
        return "utf-16le" if body[0] else "utf-16be"
    declaration = _XML_DECLARATION.match(body, 0, 1024)
    name = lookup(declaration[1].decode("latin-1")) if declaration else None
    return name and _READ_AS.get(name, name)


def from_meta(charset: str | None, content_type: str | None) -> str | None:
    """What a `meta` tag declares, by its `charset` attribute or as a Content-Type pragma."""
    name = lookup(charset) if charset else None
    if name is None and content_type and (parameter := _CHARSET_PARAMETER.search(content_type)):
        name = lookup(parameter[1] or parameter[2] or parameter[3] or "")
    return name and _READ_AS.get(name, name)


def prescan(body: bytes) -> str | None:
    """What a `meta` tag in the first 1024 bytes declares."""
    start = body[:1024]
    if b"charset" not in (lowered := start.lower()):
        return None
    if (
        _PLAINLY_UTF8.match(lowered, max(0, lowered.find(b"<meta")))
        and b"<!--" not in lowered.partition(b"<meta")[0]
    ):
        return "utf-8"
    import turbohtml

    parsed = turbohtml.parse(start, positions=False)
    name = lookup(parsed.encoding or "")
    is_guess = parsed.encoding_confidence != "certain" and name in ("utf-8", "windows-1252")
    return None if is_guess else name


def guess(body: bytes) -> str:
    """For a body that declares nothing: UTF-8 if it is valid as such, else windows-1252."""
    try:
        body.decode()
    except UnicodeDecodeError:
        return "windows-1252"
    return "utf-8"


def decode(body: bytes, encoding: str) -> str:
    """The text, without its byte-order mark. Bytes that mean nothing become U+FFFD."""
    if encoding == "utf-8":
        return body.removeprefix(codecs.BOM_UTF8).decode("utf-8", "replace")
    if encoding == "replacement":
        return "\ufffd" if body else ""
    # Python's codecs differ from the standard's in hundreds of characters; this import registers the latter.
    import turbohtml.detect  # noqa: F401

    return body.decode(f"whatwg-{encoding}", "replace").removeprefix("\ufeff")


def encode_query(query: str, encoding: str) -> str:
    """A link's query as a browser sends it from a page in that encoding."""
    name = lookup(encoding)
    if query.isascii() or name in (None, "utf-8", "utf-16le", "utf-16be", "replacement"):
        return query
    if name in ("gb18030", "iso-2022-jp"):  # the two that a table cannot describe
        # Odd pieces are characters that the encoding lacks.
        lacking = "".join(char for char in set(query) if not char.encode(name, "ignore"))
        pieces = re.split(f"([{lacking}])", query) if lacking else [query]
        return "".join(
            _reference(piece) if number % 2 else quote_from_bytes(piece.encode(name), _SAFE_IN_QUERY)
            for number, piece in enumerate(pieces)
        )
    escapes = _escapes(name)
    return "".join(char if char.isascii() else escapes.get(char) or _reference(char) for char in query)


def _reference(char: str) -> str:
    return f"%26%23{ord(char)}%3B"


@cache
def _escapes(encoding: str) -> dict[str, str]:
    """Each character's percent-encoded bytes, found by running the standard's decoder backwards."""
    sequences = [bytes([byte]) for byte in range(0x80, 0x100)]
    if encoding in _DOUBLE_BYTE:
        # Browsers read these rows but never write them.
        read_only = {"big5": range(0x81, 0xA1), "shift_jis": (0xED, 0xEE, *range(0xF0, 0xFA))}.get(
            encoding, ()
        )
        leads = [lead for lead in range(0x81, 0xFF) if lead not in read_only]
        sequences += [bytes([lead, trail]) for lead in leads for trail in range(0x40, 0xFF)]
    escapes: dict[str, str] = {}
    for sequence in sequences:
        char = decode(sequence, encoding)
        # Of two codes for one character the first is sent, but for six characters in Big5.
        if len(char) == 1 and (char not in escapes or (encoding == "big5" and char in "═╞╡╪十卅")):
            escapes[char] = quote_from_bytes(sequence, _SAFE_IN_QUERY)
    escapes.pop("\ufffd", None)
    if encoding in ("euc-jp", "shift_jis"):
        escapes |= {"\N{YEN SIGN}": "\\", "\N{OVERLINE}": "~", "\N{MINUS SIGN}": escapes["\uff0d"]}
    return escapes
