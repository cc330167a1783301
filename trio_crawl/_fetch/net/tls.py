"""TLS settings that open what a browser opens, whichever Python this is."""

from __future__ import annotations

import os
import ssl
from functools import cached_property
from typing import TypeAlias

from .errors import BadAuthorities, is_shortage
from .resumption import TlsSessions

Verify: TypeAlias = bool | str | os.PathLike[str] | ssl.SSLContext

# Python's own suites, and after them those that Chromium keeps for old servers.
_SUITES = (
    "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES+SHA384:ECDHE+AES+SHA256:"
    "DHE+AESGCM:DHE+AES+SHA256:ECDHE+AES+SHA1:"
    "AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA:!aNULL:!aDSS:!PSK"
)
_LEGACY_SERVER_CONNECT = 0x4  # for servers older than RFC 5746; Python names it from 3.12


class Tls:
    """A session's contexts. Loading the authorities is slow, so each waits for a need."""

    def __init__(self, verify: Verify) -> None:
        self._verify = verify
        self.is_ours = not isinstance(verify, ssl.SSLContext)
        self.sessions = TlsSessions()

    @cached_property
    def usual(self) -> ssl.SSLContext:
        return tls_context(self._verify)

    @cached_property
    def without_dhe(self) -> ssl.SSLContext:
        """For a server that prefers DHE with too small a key. Browsers never offer DHE, so never see it."""
        return tls_context(self._verify, _SUITES + ":!kDHE")


def tls_context(verify: Verify, suites: str = _SUITES) -> ssl.SSLContext:
    """A user's own context is left as it is."""
    if isinstance(verify, ssl.SSLContext):
        return verify
    try:
        if verify is False:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif verify is True:
            context = _with_usual_authorities()
        elif os.path.isdir(verify):
            context = ssl.create_default_context(capath=verify)
        else:
            context = ssl.create_default_context(cafile=verify)
    except OSError as error:
        if is_shortage(error):
            raise
        source = "SSL_CERT_FILE" if verify is True else verify
        problem = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise BadAuthorities(f"the authorities in {source} cannot be loaded: {problem}") from error
    context.set_ciphers(suites)
    context.options |= _LEGACY_SERVER_CONNECT
    # From 3.13 Python demands extensions that a private authority often lacks, and no browser asks for.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])
    return context


def _with_usual_authorities() -> ssl.SSLContext:
    """The environment's, or else certifi's, as httpx has it."""
    if file := os.environ.get("SSL_CERT_FILE"):
        return ssl.create_default_context(cafile=file)
    if folder := os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context(capath=folder)
    import certifi

    return ssl.create_default_context(cafile=certifi.where())
