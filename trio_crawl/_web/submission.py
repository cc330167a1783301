"""A form's entries as a request: its URL, its headers and its body, by HTML's form submission algorithm."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote_plus, unquote_to_bytes

from trio_crawl._web import encoding, urls
from trio_crawl._web.forms import Entry, Form
from trio_crawl._web.html import Document
from trio_crawl._web.referrers import referer_for

_NOT_FOR_SENDING = ("utf-16le", "utf-16be", "replacement")


class Submission(NamedTuple):
    url: str
    headers: dict[str, str]
    body: bytes | None  # None for a GET


def checked_fields(
    fields: Mapping[str, Any] | Iterable[tuple[str, Any]] | None,
) -> dict[str, list[str | bool]]:
    """Each name's values, of which None is none."""
    try:
        pairs = [
            (name, value) for name, value in (fields.items() if isinstance(fields, Mapping) else fields or ())
        ]
    except (TypeError, ValueError):
        raise TypeError("fields must be a mapping, or pairs of a name and a value") from None
    checked: dict[str, list[str | bool]] = {}
    for name, given in pairs:
        values = checked.setdefault(str(name), [])
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, Iterable) and not isinstance(value, str):  # such as bytes, or an open file
                raise TypeError(f"fields: {name} must be text or a list of texts, not {type(value).__name__}")
            if value is not None:
                values.append(value if isinstance(value, str | bool) else str(value))
    return checked


def submit(
    form: Form, fields: Mapping[str, list[str | bool]], document: Document, page_url: str
) -> Submission:
    """It raises ValueError if a browser would send nothing over HTTP."""
    import turbohtml

    method, action = form.setting("method").lower(), form.setting("action").strip("\t\n\f\r ")
    if method == "dialog":
        raise ValueError("its method is dialog, which sends nothing")
    url = urls.resolve(action, document.base, document.encoding) if action else urls.resolve(page_url)
    if url is None:
        raise ValueError(f"its action, {urls.without_password(action)[:200]!r}, is no http or https URL")
    charset = _charset(form, document.encoding)
    entries = form.entries(fields, str(turbohtml.parse(b"", encoding=charset).encoding))
    referer = referer_for(page_url, url)
    headers = {"Referer": referer} if referer else {}
    if method != "post":
        address, hash_mark, fragment = url.partition("#")
        query = _urlencoded(entries, charset)
        return Submission(f"{address.partition('?')[0]}?{query}{hash_mark}{fragment}", headers, None)
    headers["Origin"] = urls.split(referer)[0] if referer else "null"
    headers["Content-Type"], body = _body(entries, form.setting("enctype").lower(), charset)
    return Submission(url, headers, body)


def _charset(form: Form, of_page: str) -> str:
    labels = (form.element.attr("accept-charset") or "").replace(",", " ").split()
    name = next(filter(None, (encoding.given(b"", label) for label in labels)), of_page)
    return "utf-8" if name in _NOT_FOR_SENDING else name


def _body(entries: list[Entry], enctype: str, charset: str) -> tuple[str, bytes]:
    if enctype == "text/plain":
        return enctype, b"".join(_bytes(f"{name}={value}", charset) + b"\r\n" for name, value, _ in entries)
    if enctype != "multipart/form-data":
        return "application/x-www-form-urlencoded", _urlencoded(entries, charset).encode()
    parts = [_part(entry, charset) for entry in entries]
    # Not random, as the body is part of a request's identity. No part can hold the digest of them all.
    boundary = f"----FormBoundary{hashlib.sha256(b''.join(parts)).hexdigest()[:32]}"
    line = f"--{boundary}".encode()
    body = b"".join(b"%s\r\n%s\r\n" % (line, part) for part in parts) + line + b"--\r\n"
    return f"{enctype}; boundary={boundary}", body


def _part(entry: Entry, charset: str) -> bytes:
    name = _bytes(entry.name, charset).replace(b"\r\n", b"%0D%0A").replace(b'"', b"%22")
    file = b'; filename=""\r\nContent-Type: application/octet-stream' if entry.is_file else b""
    return b'Content-Disposition: form-data; name="%s"%s\r\n\r\n%s' % (
        name,
        file,
        _bytes(entry.value, charset),
    )


def _urlencoded(entries: list[Entry], charset: str) -> str:
    def escaped(text: str) -> str:
        return quote_plus(_bytes(text, charset), safe="*").replace("~", "%7E")

    return "&".join(f"{escaped(name)}={escaped(value)}" for name, value, _ in entries)


def _bytes(text: str, charset: str) -> bytes:
    """Lines end in CRLF, and a character that the encoding lacks is written as `&#8364;`."""
    text = re.sub(r"\r\n?|\n", "\r\n", re.sub("[\ud800-\udfff]", "\ufffd", text))
    if charset in ("utf-8", "gb18030", "iso-2022-jp"):
        return text.encode(charset, "xmlcharrefreplace")
    return unquote_to_bytes(encoding.encode_query(text.replace("%", "%25"), charset))
