"""Character encodings by the WHATWG Encoding standard. An encoding is its lower-case name there."""

from __future__ import annotations

import codecs
import json
import re
import string
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice
from urllib.parse import quote_from_bytes

from trio_crawl._web.patterns import deferred

_DECLARATION = re.compile(rb"""(?:<\?xml[^>]*?encoding\s*=\s*|@charset )["']([^"'>\s]+)["']""")
_TOP_LEVEL_DOMAIN = deferred(rb"\.([a-z]{2,})(?::\d+)?/")
_SOLD_WORLDWIDE = frozenset({"ai", "cc", "co", "eu", "fm", "gg", "in", "io", "ly", "me", "to", "tv", "ws"})
_EVIDENCE_LINES = 200
# What Windows saves text in. Each further candidate, the Baltic one most, is taken for some Western words.
_CODE_PAGES = frozenset(
    {"big5", "euc-kr", "gbk", "shift_jis", "windows-874", *(f"windows-{page}" for page in range(1250, 1257))}
)
_SAFE_IN_QUERY = "".join(char for char in string.punctuation if char not in "\"#'<>")
_DOUBLE_BYTE = frozenset({"big5", "euc-jp", "euc-kr", "gbk", "shift_jis"})


def given(body: bytes, label: str | None) -> str | None:
    """The encoding by a byte-order mark, else by a label: `latin1` is windows-1252, and `hex` is nothing."""
    start = body[:3] if body[:1] >= b"\xef" else b""  # only a mark matters, so most bodies share one answer
    return _given(start, label) or (_given(start, None) if label else None)


@lru_cache(maxsize=32)
def _given(start: bytes, label: str | None) -> str | None:
    import turbohtml

    try:
        parsed = turbohtml.parse(start, encoding=label)
    except (LookupError, ValueError):
        return None
    return str(parsed.encoding).lower() if parsed.encoding_confidence == "certain" else None


def declared(body: bytes) -> str | None:
    """What an XML declaration or a style sheet's `@charset` at the very start names."""
    if body.startswith((b"<\0?\0x\0", b"\0<\0?\0x")):
        return "utf-16le" if body[0] else "utf-16be"
    declaration = _DECLARATION.match(body, 0, 1024)
    name = given(b"", declaration[1].decode("latin-1")) if declaration else None
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if name in ("utf-16le", "utf-16be") else name


def default(body: bytes) -> str:
    """The web's encoding for a body that names none."""
    return "utf-8" if _is_utf8(body) else "windows-1252"


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def without_wide_characters(start: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A file that begins with `start`, recoded as UTF-8 if it is in UTF-16 or UTF-32."""
    codec = json.detect_encoding(start)  # unlike the web's detectors, it knows UTF-32 and needs no mark
    if codec.startswith("utf-8") or b"\0" not in start.lstrip(b"\0"):  # zeros at the start alone are junk
        return chunks
    return (text.encode() for text in codecs.iterdecode(chunks, codec, "replace"))


class UrlDecoder:
    """Turns the URLs of one file into text, and owns the choice of the file's legacy encoding.

    A URL that is valid UTF-8 is read as such, because files are often mislabelled or joined together. All
    others get one encoding: the declared one, else the one detected in `lines`, which is read only then.
    """

    def __init__(self, lines: Iterable[bytes], declared: str | None = None) -> None:
        self.confidence = 1.0  # 0 once a detection has found nothing in favour of any encoding
        self._lines = lines
        self.legacy = None if declared in ("utf-8", "replacement") else declared

    def decode(self, url: bytes) -> str:
        if _is_utf8(url):
            return decode(url, "utf-8")
        if self.legacy is None:
            evidence = (line for line in self._lines if not _is_utf8(line))
            self.legacy, self.confidence = _detect(b"\n".join(islice(evidence, _EVIDENCE_LINES)) or url)
        return decode(url, self.legacy)


def _detect(sample: bytes) -> tuple[str, float]:
    from turbohtml.detect import Detection, detect

    # A word or two is little to go on, so the detector is told the URLs' country, as a browser tells it.
    domains = set(_TOP_LEVEL_DOMAIN.findall(sample))
    domain = domains.pop().decode() if len(domains) == 1 else ""
    country = domain if len(domain) == 2 and domain not in _SOLD_WORLDWIDE else None
    options = Detection(tld=country, allowed=None if country else _CODE_PAGES)
    match = detect(sample + b"\n", options)
    return (match.encoding or "windows-1252").lower(), match.confidence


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
    if query.isascii() or encoding in ("utf-8", "utf-16le", "utf-16be", "replacement"):
        return query
    if encoding in ("gb18030", "iso-2022-jp"):  # the two that a table cannot describe
        # Odd pieces are characters that the encoding lacks.
        lacking = "".join(char for char in set(query) if not char.encode(encoding, "ignore"))
        pieces = re.split(f"([{lacking}])", query) if lacking else [query]
        return "".join(
            _reference(piece) if number % 2 else quote_from_bytes(piece.encode(encoding), _SAFE_IN_QUERY)
            for number, piece in enumerate(pieces)
        )
    escapes = _escapes(encoding)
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
