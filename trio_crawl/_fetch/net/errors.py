"""Network failures in plain words."""

from __future__ import annotations

import errno
import os
import socket
import ssl
from collections.abc import Iterator
from typing import TypeGuard

from ..._attempt import LocalError, PermanentError, StaleConnection, Unreachable
from ..._model import FetchError
from ..._web.inconclusive import HTTP2_ONLY, NO_ISSUER, NOT_THE_SITES

_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)

_CONNECT_PROBLEMS = {
    errno.ECONNREFUSED: "the connection was refused",
    errno.ECONNRESET: "the connection was reset",
    errno.EHOSTUNREACH: "there is no route to the host",
    errno.ENETUNREACH: "the network is unreachable",
}
_NOT_TLS = frozenset({"WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG"})
_ISSUER_NOT_FOUND = (2, 20, 21)  # OpenSSL's codes for a chain that stops short of any root


class TransportError(Exception):
    """An exchange failed on the way. `explain` makes a `FetchError` of it."""


class ConnectError(TransportError):
    """There was no connection to the site, so it saw no request."""


class BrokenAnswer(TransportError):
    """What came is not HTTP, or not all of it."""


class Unsendable(TransportError):
    """An httpx transport refuses the request."""


class Undecodable(TransportError):
    """An httpx transport cannot decompress the body."""


class TimedOut(TransportError):
    """An httpx transport's own time ran out."""


class ClosedWhileIdle(BrokenAnswer):
    """A reused connection ended before any byte of the answer."""


class HeadTooLarge(BrokenAnswer):
    """The headers or trailers passed their limit. It becomes `too_large`, and so is not retried."""


class Http2Only(BrokenAnswer):
    """The server answered in HTTP/2, as it will the next time."""


class ResumptionFailed(OSError):
    """A handshake failed in which a session was offered. One with no session may yet succeed."""


class BadAuthorities(ConnectError):
    """The certificates to verify against cannot be loaded."""


class ProxyDown(ConnectError):
    """The proxy itself failed, and the site saw nothing. The message is complete."""


class ProxyLoginRefused(ProxyDown):
    """The proxy wants a login, or another one. Waiting cannot mend that, so only another proxy is tried."""


def is_shortage(error: BaseException) -> TypeGuard[OSError]:
    """Whether this process or its machine has run out of something. TLS and DNS have codes of their own."""
    if not isinstance(error, OSError) or isinstance(error, ssl.SSLError | socket.gaierror):
        return False
    return error.errno in _OUT_OF_RESOURCES


def shortage(kind: str, what: str, error: OSError) -> LocalError:
    why = (error.strerror or "a shortage").lower()
    if error.errno == errno.EMFILE:
        return LocalError(
            kind,
            f"{what}: this process has too many open files, {NOT_THE_SITES}; "
            "lower the concurrency or raise the limit",
        )
    return LocalError(kind, f"{what}: {why}, {NOT_THE_SITES}")


def is_failed_resumption(error: BaseException) -> bool:
    return isinstance(error.__cause__, ResumptionFailed)


def is_weak_dhe(error: BaseException) -> bool:
    return any(getattr(cause, "reason", None) == "DH_KEY_TOO_SMALL" for cause in _causes(error))


def explain(error: BaseException, origin: str) -> FetchError:
    """A transport's own message is often empty, so the story is read from the chain of causes."""
    causes = list(_causes(error))
    if isinstance(error, ClosedWhileIdle):
        return StaleConnection("protocol", f"{origin} closed the connection without answering")
    if isinstance(error, ProxyDown):
        return FetchError("connect", str(error))
    if isinstance(error, BadAuthorities):
        return FetchError("tls", str(error))
    if isinstance(error, Http2Only):
        return PermanentError("protocol", f"{origin} {HTTP2_ONLY}")
    if isinstance(error, HeadTooLarge):
        return FetchError("too_large", str(error))
    if isinstance(error, Unsendable):
        return PermanentError("protocol", f"the request to {origin} cannot be sent: {error}")
    if isinstance(error, Undecodable):
        return FetchError("decode", f"the body cannot be decompressed: {error}")
    if isinstance(error, TimedOut | TimeoutError):
        return FetchError("timeout", f"{origin} did not answer in time")
    connecting = isinstance(error, ConnectError | OSError)
    for cause in causes:
        if is_shortage(cause) and connecting:
            return shortage("connect", f"could not connect to {origin}", cause)
        if isinstance(cause, socket.gaierror):
            return FetchError("dns", f"the name of {origin} was not found in DNS")
        if _is_tls_refusal(cause, connecting):
            return FetchError("tls", _tls_problem(cause, origin))
    detail = _detail(causes)
    if connecting:
        return Unreachable("connect", f"could not connect to {origin}: {detail}")
    return FetchError("protocol", f"the answer from {origin} is broken: {detail}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        is_group = isinstance(error, BaseExceptionGroup)
        error = error.exceptions[0] if is_group else error.__cause__ or error.__context__  # type: ignore[attr-defined]


def _is_tls_refusal(error: BaseException, connecting: bool) -> TypeGuard[ssl.SSLError]:
    if not isinstance(error, ssl.SSLError) or isinstance(error, ssl.SSLEOFError | ssl.SSLWantReadError):
        return False
    # In TLS 1.3 a server's demand for a client certificate is heard only after the handshake.
    return connecting or "CERTIFICATE" in (getattr(error, "reason", None) or "")


def _tls_problem(error: ssl.SSLError, origin: str) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        problem = f"the certificate of {origin} is not trusted: {error.verify_message}"
        if error.verify_code in _ISSUER_NOT_FOUND:  # the two cannot be told apart from here
            problem += f" ({NO_ISSUER}, which a browser would fetch, or may use a private authority)"
        return problem
    reason = getattr(error, "reason", None) or str(error)
    if "no application protocol" in str(error).lower().replace("_", " "):  # we offer only HTTP/1.1
        return f"{origin} {HTTP2_ONLY}"
    if reason in _NOT_TLS:
        return f"{origin} does not speak TLS; try http:// in place of https://"
    return f"the TLS handshake with {origin} failed: {reason.lower().replace('_', ' ')}"


def _detail(causes: list[BaseException]) -> str:
    for cause in reversed(causes):
        if isinstance(cause, ssl.SSLEOFError):
            return "the connection was closed in the middle of TLS"
        if isinstance(cause, OSError) and not isinstance(cause, ssl.SSLError) and cause.errno:
            return _CONNECT_PROBLEMS.get(cause.errno) or os.strerror(cause.errno).lower()
    return next((str(cause)[:300] for cause in causes if str(cause)), "the connection was closed")
