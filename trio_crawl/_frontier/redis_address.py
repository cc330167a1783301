"""`redis://user:password@host:port/db?crawl=NAME`."""

from __future__ import annotations

import re
import ssl
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

_SCHEMES = ("redis", "rediss", "valkey", "valkeys")
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


@dataclass(frozen=True)
class Address:
    """Where a crawl is kept on Redis. Only `shown` may appear in a message."""

    shown: str  # with no password in it
    host: str
    port: int
    database: int
    crawl: str
    username: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None


def parse_address(url: str) -> Address:
    """No message repeats any part of the URL that could be its password."""
    scheme = url.partition("://")[0].lower()
    if scheme not in _SCHEMES:
        raise ValueError(
            f"state: {scheme[:20]}:// is not a kind of state; give a folder, redis:// or rediss://"
        )
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port or 6379
    except ValueError:
        host = None
    if not host or "@" in parts.path + parts.query + parts.fragment:
        raise ValueError(
            "state: give redis://[user:password@]host[:port][/db], with the password percent-encoded"
        )
    if not re.fullmatch(r"/?\d{0,5}", parts.path, re.ASCII):
        raise ValueError("state: the path must be a database's number; name a crawl with ?crawl=NAME")
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    if unknown := query.keys() - {"crawl", *(_TLS_FILES if scheme in ("rediss", "valkeys") else ())}:
        raise ValueError(f"state: {min(unknown)!r} is not an option of {scheme}://")
    if not re.fullmatch(r"[\w.-]{1,100}", crawl := query.get("crawl", "default"), re.ASCII):
        raise ValueError("state: a crawl's name is up to 100 letters, digits, dots, dashes and underscores")
    database = int(parts.path.strip("/") or 0)
    shown = f"{scheme}://{parts.netloc.rpartition('@')[2]}/{database}" + f"?crawl={crawl}" * (
        "crawl" in query
    )
    username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
    tls = _tls_context(query) if scheme in ("rediss", "valkeys") else None
    return Address(shown, host, port, database, crawl, username, password, tls)


def _tls_context(query: dict[str, str]) -> ssl.SSLContext:
    """Our own, as coredis's does not check the server's name."""
    try:
        context = ssl.create_default_context(cafile=query.get("ssl_ca_certs"))
        if "ssl_certfile" in query:
            context.load_cert_chain(query["ssl_certfile"], query.get("ssl_keyfile"))
    except OSError as error:
        raise ValueError(f"state: cannot load the TLS files: {error.strerror or error}") from None
    return context
