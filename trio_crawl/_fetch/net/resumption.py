"""The TLS sessions of closed connections, with which the next to the same origin has a shorter handshake."""

from __future__ import annotations

import ssl
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

import trio

MOST_SESSIONS = 4096
LIFETIME = 3600.0  # from the handshake that checked the certificate, however often it is resumed


class _Kept(NamedTuple):
    session: ssl.SSLSession | None  # None for a server that failed when it was offered one
    expiry: float


class TlsSessions:
    """A session goes only to the origin that gave it, by the same route and with the same context."""

    def __init__(self) -> None:
        self._kept: OrderedDict[object, _Kept] = OrderedDict()
        self._is_closed = False

    def begin(self, origin: object, context: ssl.SSLContext) -> Resumption | None:
        """For a new connection. A session is offered once, as RFC 8446 advises."""
        # A subclass may check the certificate itself, and a resumed handshake would show it none.
        if type(context) is not ssl.SSLContext:
            return None
        key = origin, context
        kept = self._kept.pop(key, None)
        if kept is None or kept.expiry <= trio.current_time():
            return Resumption(self, key, None)
        if kept.session is None:
            self._kept[key] = kept
            return None
        return Resumption(self, key, kept)

    def keep(self, key: object, tls: ssl.SSLSocket | ssl.SSLObject | None, expiry: float) -> None:
        if not self._is_closed:
            self._kept[key] = _Kept(None if tls is None else tls.session, expiry)
            if len(self._kept) > MOST_SESSIONS:
                self._kept.popitem(last=False)

    def close(self) -> None:
        self._is_closed = True
        self._kept.clear()


class Resumption:
    """One connection's dealings with `TlsSessions`."""

    __slots__ = ("_expiry", "_key", "_offered", "_sessions")

    def __init__(self, sessions: TlsSessions, key: object, offered: _Kept | None) -> None:
        self._sessions, self._key, self._offered = sessions, key, offered
        self._expiry = trio.current_time() + LIFETIME

    @property
    def session(self) -> ssl.SSLSession | None:
        """The one to offer."""
        return None if self._offered is None else self._offered.session

    def note_failed(self) -> None:
        """The handshake failed, perhaps because of the offer, so this origin gets no other for a while."""
        self._sessions.keep(self._key, None, self._expiry)

    def note_closing(self, tls: ssl.SSLSocket | ssl.SSLObject) -> None:
        """The session is read last: TLS 1.3 sends it after the handshake, and Python is slow to copy it."""
        resumed = self._offered if tls.session_reused else None
        with suppress(ValueError):  # one of over 64 KiB, which Python will not copy
            self._sessions.keep(self._key, tls, self._expiry if resumed is None else resumed.expiry)
