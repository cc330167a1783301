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
        self.is_closed = False

    def begin(self, origin: object, context: ssl.SSLContext) -> Resumption | None:
        """For a new connection. None if it is neither to offer a session nor to leave one."""
        # A subclass may check the certificate itself, and a resumed handshake would show it none.
        if type(context) is not ssl.SSLContext:
            return None
        key, now = (origin, context), trio.current_time()
        kept = self._kept.get(key)
        if kept is None or kept.expiry <= now:
            return Resumption(self, key, None, now + LIFETIME)
        self._kept.move_to_end(key)
        return None if kept.session is None else Resumption(self, key, kept.session, now + LIFETIME)

    def keep(self, key: object, session: ssl.SSLSession | None, expiry: float) -> None:
        self._kept[key] = _Kept(session, expiry)
        self._kept.move_to_end(key)
        if len(self._kept) > MOST_SESSIONS:
            self._kept.popitem(last=False)

    def close(self) -> None:
        self.is_closed = True
        self._kept.clear()


class Resumption(NamedTuple):
    """One connection's dealings with `TlsSessions`."""

    sessions: TlsSessions
    key: object
    session: ssl.SSLSession | None  # the one to offer
    expiry: float  # of what this connection leaves

    def note_failed(self) -> None:
        """The handshake failed, perhaps because of the offer, so this origin gets no other for a while."""
        self.sessions.keep(self.key, None, self.expiry)

    def note_closing(self, tls: ssl.SSLSocket | ssl.SSLObject) -> None:
        """A session is read last, as TLS 1.3 sends it after the handshake.

        One that worked is offered again: reading its successor can cost all that resuming saves. RFC 8446
        advises against that only because it links connections, and a crawler does not hide who it is.
        """
        if not (tls.session_reused or self.sessions.is_closed):
            with suppress(ValueError):  # one of over 64 KiB, which Python will not copy
                self.sessions.keep(self.key, tls.session, self.expiry)
