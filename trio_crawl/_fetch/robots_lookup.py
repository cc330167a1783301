"""One fetch of an origin's robots.txt, through the gate, for as long as that takes (P5, S10, D5)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field

import trio

from .._attempt import Attempt, LocalError, PermanentError
from .._model import FetchError, Request, Response, parked_because
from .._part import part
from .._policy import Proxy, Retry
from .._tasks import Wakeup, log
from .._web import urls
from . import health, problems
from .context import Answer, FetchContext
from .gate import Gate, Parked
from .host import Host
from .hosts import Hosts
from .network import Network
from .retrying import Retrier
from .robots_rules import failure_of
from .trust import Trust

LIFETIME_OF_A_FAILURE = 9 * 60  # P3
_A_PROXY_MAY_SAY = (401, 403)


@part
class Lookup:
    """Owns what those who wait for it may know meanwhile. `wakeup` tells them of each change."""

    _gate: Gate
    _hosts: Hosts
    _network: Network
    _trust: Trust
    _retrier: Retrier
    _retry: Retry
    _on_parked: Callable[[str, Host], None]
    _origin: str
    _host: Host
    wakeup: Wakeup = field(default_factory=Wakeup)
    parked: Parked | None = None
    is_in_outage: bool = False

    async def run(self, context: FetchContext, has_stand_in: bool) -> Response | FetchError:
        """S10: with nothing to stand in for it, a robots.txt that fails is asked for until it answers."""
        host, began, gap = self._host, trio.current_time(), 0.0
        while True:
            attempt, result = await self._fetch(context)
            if isinstance(result, Response) and result.status in _A_PROXY_MAY_SAY:
                result = await self._ask_other_proxies(attempt, result, context)
            failure = failure_of(self._origin, result)
            if failure is None or has_stand_in or not self._is_outage(result):
                return result
            self.is_in_outage, now = True, trio.current_time()
            self.wakeup.wake()
            why, is_blocked = failure[1], failure[0] == "blocked"
            # A host that is eased off as a whole is parked as a whole.
            if is_blocked or (now - began >= host.policy.max_wait and not host.health.is_eased):
                self._hosts.note_problem(host, parked_because(problems.robots_failed(why, is_blocked)))
                await self._park(Parked.at(host, now + health.time_parked(began, now)))
            else:
                self._hosts.note_slowed(host, why)
                await trio.sleep(gap := min(health.doubled(gap, self._retry), LIFETIME_OF_A_FAILURE))
            last_try = attempt._replace(retries=self._retry.retries)  # from the hop that failed
            context = context._replace(attempt=last_try, since=trio.current_time())

    def _is_outage(self, result: Response | FetchError) -> bool:
        """A port that has never answered is dead, unless its whole host is down."""
        host, error = self._host, result if isinstance(result, FetchError) else None
        if not (self._hosts.keeps_work and host.policy.adaptive):
            return False
        if health.sign_of(result.status, error, host.has_answered) in (None, health.Sign.ANSWER):
            return False
        is_down = host.has_answered and host.health.is_down
        return host.has_answered_at(self._origin) or is_down or isinstance(error, LocalError)

    async def _ask_other_proxies(
        self, attempt: Attempt, refusal: Response, context: FetchContext
    ) -> Response | FetchError:
        """D5: a proxy's own 401 or 403 would pass for a missing robots.txt, which allows everything.

        This is the one case of a refused request that is sent another way. It only ever makes us stricter.
        """
        if len(proxies := self._network.proxies_to_ask(attempt.url)) < 2:
            return refusal
        refusing, answering = proxies[:1], proxies[:1]
        believed: Response | FetchError = refusal
        for proxy in proxies[1:]:
            again = context._replace(
                attempt=attempt._replace(retries=0, status=None), since=trio.current_time(), proxy=proxy
            )
            _, result = await self._fetch(again)
            if result.status is None:
                continue
            answering.append(proxy)
            if isinstance(result, Response) and result.status in _A_PROXY_MAY_SAY:
                refusing.append(proxy)
            elif result.status >= 300 and not failure_of(self._origin, result):
                believed = result  # no rules either, so the rest are still to be asked
            else:
                _warn(attempt.url, refusal, refusing, result)
                self._network.keep_to_proxies(self._origin, None)
                return result
        if believed is not refusal:
            _warn(attempt.url, refusal, refusing, believed)
        # One that could not be asked might have been shown rules.
        self._network.keep_to_proxies(self._origin, answering if len(answering) < len(proxies) else None)
        return believed

    async def _fetch(self, context: FetchContext) -> tuple[Attempt, Response | FetchError]:
        """With its retries and redirects."""

        async def fetch(attempt: Attempt) -> Answer:
            since = context.since if attempt is context.attempt else trio.current_time()
            own = context._replace(attempt=attempt, since=since)
            while isinstance(result := await self._exchange(own), Parked):
                await self._park(result)
            if context.proxy is not None and isinstance(result, FetchError) and result.status is None:
                result = PermanentError(result.kind, result.message)  # a dead proxy is not waited for
            return Answer(result)

        attempt, answer = await self._retrier.to_the_end(context.attempt, fetch)
        return attempt, answer.result

    async def _park(self, parked: Parked) -> None:
        self.parked = parked
        self.wakeup.wake()
        self._on_parked(self._origin, self._host)
        await trio.sleep_until(parked.until)
        self.parked = None

    async def _exchange(self, context: FetchContext) -> Response | FetchError:
        request = Request(context.attempt.url)
        name = urls.split(request.url)[1]
        try:
            self._trust.public_addresses(name, [name], context.privileges)
            host = self._hosts[name]
            while (response := await self._gate.exchange(host, lambda: True, request, context)) is None:
                pass
            return response
        except FetchError as error:
            return error
        except Exception as error:
            log.exception("the fetcher raised for %s", request.url)
            return FetchError("callback", f"the fetcher raised {error!r}")
        finally:
            self._gate.release(context.reservation)


def _warn(url: str, refusal: Response, refusing: list[Proxy], other: Response | FetchError) -> None:
    log.warning(
        "%s answered %d through the proxy %s, but %d through another; check its login and rules",
        *(url, refusal.status, " and ".join(map(str, refusing)), other.status),
    )
