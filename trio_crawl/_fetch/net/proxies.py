"""Which proxy carries an exchange, and whose fault a failure is.

A proxy that fails before the request has left is passed over within the exchange: the site saw nothing.
Any later failure may have reached the site, so its second try goes through the gate again.
"""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Collection
from logging import INFO, WARNING

import trio

from ..._attempt import LocalError, PermanentError, StaleConnection
from ..._model import FetchError
from ..._policy import Http, Proxy, checked_proxy
from ..._tasks import log
from ..._web.inconclusive import NOT_THE_SITES
from . import proxy_env
from .errors import ProxyDown, ProxyLoginRefused
from .messages import Outgoing, Reply, Transport, is_forwarded
from .pool import Pool
from .tls import Tls

FIRST_REST, LONGEST_REST = 30.0, 600.0
_LONGEST_CONNECT = 10.0
_DOUBTFUL_KINDS = frozenset({"connect", "timeout", "protocol"})
_A_PROXY_MAY_SAY = frozenset({401, 403, 502, 503, 504})
_REFUSALS_TO_WARN = 4


class _Member:
    """One proxy and its standing. Its `rest` doubles each time that it is set aside, until it answers."""

    def __init__(self, proxy: Proxy, transport: Transport) -> None:
        self.proxy, self.transport = proxy, transport
        self.has_answered = False  # the last time that it was used
        self.is_down = False  # it could not be reached, and has not answered since
        self.has_worked = False  # at any time in this run
        self.refusals: int | None = 0  # of forwarded requests; None once it has given another answer
        self.rest, self.rests_until = 0.0, -math.inf


class Proxies:
    """Owns each proxy's transport, and for each scheme the line in which they take turns.

    No proxy leaves its line: one that is set aside is still used when no other is left.
    """

    def __init__(self, http: Http, tls: Tls, pool: Pool, given: Transport | None) -> None:
        self._no_proxy = proxy_env.NoProxy(proxy_env.exceptions(os.environ) if http.proxies is None else [])
        self._timeout = http.timeout
        listed = tuple(dict.fromkeys(checked_proxy("proxies", text) for text in http.proxies or ()))
        by_scheme = {"http": listed, "https": listed} if listed else {}
        if http.proxies is None and http.transport is None:
            by_scheme = {name: (proxy,) for name, proxy in proxy_env.proxies_by_scheme(os.environ).items()}
        everyone = {proxy for group in by_scheme.values() for proxy in group}
        transports = {proxy: given or _transport_through(proxy, tls, pool) for proxy in everyone}
        lines = {
            group: deque(_Member(proxy, transports[proxy]) for proxy in group) for group in by_scheme.values()
        }
        self._lines = {scheme: lines[group] for scheme, group in by_scheme.items()}

    def route(self, url: str, only: Collection[Proxy] = ()) -> ProxyRoute | None:
        """The way for one exchange, or None if it is direct. With `only`, no other proxy is tried."""
        if (line := self._lines.get(url.partition(":")[0])) is None or self._no_proxy.covers(url):
            return None
        if only:
            line = deque(member for member in line if member.proxy in only) or line
        return ProxyRoute(line, min(_LONGEST_CONNECT, self._timeout / 3))

    def for_scheme(self, scheme: str) -> list[Proxy]:
        return [member.proxy for member in self._lines.get(scheme, ())]


def _transport_through(proxy: Proxy, tls: Tls, pool: Pool) -> Transport:
    from .tunnels import ProxyTransport

    return ProxyTransport(proxy, tls, pool)


class ProxyRoute:
    """One exchange's way along a line, trying each proxy at most once.

    D4: a dead proxy costs no page. `send` passes it over, or else `blame` gives a free second try.
    """

    def __init__(self, line: deque[_Member], patience: float) -> None:
        self._line = line
        self._patience = patience
        self._tried: list[_Member] = []
        self._was_sent = self._is_second_try = False

    @property
    def proxy(self) -> Proxy:
        """The last one that was tried."""
        return self._tried[-1].proxy

    async def send(self, request: Outgoing, is_second_try: bool) -> Reply:
        self._is_second_try = is_second_try
        on_send = request.on_send

        def sending() -> None:
            self._was_sent = True
            if on_send is not None:
                on_send()

        request.on_send = sending
        while True:
            member = self._next(is_second_try)
            is_last = len(self._tried) == len(self._line)
            request.proxy, request.patience = member.proxy, math.inf if is_last else self._patience
            try:
                reply = await member.transport.send(request)
            except ProxyDown as error:
                if len(self._line) == 1 and not member.is_down:
                    log.warning("the only proxy does not work: %s", error)
                member.is_down = True
                self._set_aside(member, str(error))
                if is_last or self._was_sent:
                    raise
            else:
                member.has_answered = member.has_worked = True
                member.is_down, member.rest, member.rests_until = False, 0.0, -math.inf
                if is_forwarded(request.origin, member.proxy):
                    _count_refusal(member, reply.status)
                return reply

    def blame(self, failure: FetchError, is_repeatable: bool, had_answers: bool) -> FetchError:
        """What an exchange that had no answer ends with. A `StaleConnection` is a second try for free."""
        if not self._tried or isinstance(failure, LocalError):
            return failure
        member, cause = self._tried[-1], failure.__cause__
        has_others = len(self._line) > 1
        if isinstance(cause, ProxyDown):
            if has_others and self._was_sent:  # a 407, so the proxy kept the request
                return StaleConnection(failure.kind, failure.message)
            if isinstance(cause, ProxyLoginRefused):
                return PermanentError(failure.kind, failure.message)
            # S10: one that has worked may be back. One that never has is more likely mistyped.
            may_pass = had_answers or any(each.has_worked for each in self._line)
            return (LocalError if may_pass else FetchError)(
                failure.kind, f"{failure.message}, {NOT_THE_SITES}"
            )
        message = f"{failure.message} (through the proxy {member.proxy})"
        if failure.kind in _DOUBTFUL_KINDS and not isinstance(failure, StaleConnection | PermanentError):
            # The site is to blame if the proxy worked a moment ago.
            is_suspect, member.has_answered = not member.has_answered, False
            if is_suspect and has_others:
                # Two dead sites in a row look the same, and a long list has many.
                self._set_aside(member, message, is_sure=bool(member.rest) or not member.has_worked)
                # P13: a second loss counts against the host, or its outage would pass for every proxy's.
                if not self._is_second_try and (is_repeatable or not self._was_sent):
                    return StaleConnection(failure.kind, message)
        return type(failure)(failure.kind, message)

    def _next(self, is_second_try: bool) -> _Member:
        """The one used longest ago, of those in the best standing."""
        now = trio.current_time()
        member = min(
            (member for member in self._line if member not in self._tried),
            key=lambda member: (member.rests_until > now, is_second_try and not member.has_answered),
        )
        self._line.remove(member)
        self._line.append(member)
        self._tried.append(member)
        return member

    def _set_aside(self, member: _Member, why: str, *, is_sure: bool = True) -> None:
        member.has_answered = False
        if member.rests_until <= (now := trio.current_time()) and len(self._line) > 1:
            member.rest = min(2 * member.rest or FIRST_REST, LONGEST_REST)
            member.rests_until = now + member.rest
            log.log(WARNING if is_sure else INFO, "a proxy is set aside for %g s: %s", member.rest, why)


def _count_refusal(member: _Member, status: int) -> None:
    """It keeps its turns: a site may have blocked it, and to go by another would evade that."""
    if member.refusals is None or status not in _A_PROXY_MAY_SAY:
        member.refusals = None
        return
    member.refusals += 1
    if member.refusals == _REFUSALS_TO_WARN:
        log.warning(
            "the first %d answers through the proxy %s were all refusals, the last a %d. "
            "If they are its own, pages are failing for it: check its login and rules, or leave it out",
            *(member.refusals, member.proxy, status),
        )
