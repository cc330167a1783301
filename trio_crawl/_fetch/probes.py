"""Telling an outage from broken pages (S10): ask again for a page that worked."""

from __future__ import annotations

import trio

from .._attempt import Attempt, StaleConnection
from .._model import FetchError, Request, Response
from .._part import part
from .._web import mime, urls
from .._web.headers import REDIRECTS
from .body import BodyPolicy
from .context import FetchContext
from .gate import Gate, Parked
from .health import sign_of
from .host import Host, Probe
from .hosts import Hosts
from .robots import RobotsCache

_NO_HEADERS: dict[str, str] = {}  # shared, as every host has a probe
_SAFE = ("GET", "HEAD")
_MAY_BE_ITS_OWN = (403, 500)  # as when a link works only once
_WILL_DO = frozenset({*REDIRECTS, 404, 410})  # while no page has worked


@part
class Prober:
    """It holds no state. A probe passes robots.txt and the gate, but no middleware or cache."""

    _gate: Gate
    _hosts: Hosts
    _robots: RobotsCache
    _max_bytes: int

    def note(self, host: Host, request: Request, context: FetchContext, response: Response) -> None:
        """Remember a job's request that worked. A URL that middleware made up may be secret."""
        is_a_page = 200 <= response.status < 300 or response.status == 304
        is_wanted = is_a_page or (response.status in _WILL_DO and not (host.probe and host.probe.is_a_page))
        if is_wanted and context.reservation is not None and context.is_page and request.method in _SAFE:
            headers = request.headers or _NO_HEADERS
            # A probe judges its Referer as it leaves, but knows nothing of the redirects that led here.
            referer = context.referer(request.url) if context.attempt.chain else context.referrer
            probe = Probe(request.url, headers, context.privileges, request.method, is_a_page, referer)
            self._hosts.set_probe(host, probe, may_store=request.url == context.attempt.url)

    async def probe(self, host: Host, is_repeatable: bool, asker: FetchContext) -> None:
        """Send one in the asker's place at the gate, if it is still wanted ahead of such a request."""
        probe = host.probe
        assert probe is not None
        request, (origin, _, target) = (
            Request(probe.url, method=probe.method, headers=probe.headers),
            urls.split(probe.url),
        )
        if host.policy.robots and not self._robots.is_known(origin, trio.current_time()):
            return self._hosts.set_probe(host, None)  # a look-up could keep the asker for long
        body = BodyPolicy(self._max_bytes, lambda response: mime.may_be_html(response.headers, response.body))
        context = asker._replace(
            privileges=probe.privileges,
            attempt=Attempt(probe.url, reconnect=True),
            body=body,
            role="probe",
            referrer=probe.referrer,
        )
        try:
            allowed = await self._robots.permit(request, origin, host, target, context)
            response = await self._gate.exchange(
                host, lambda: allowed() and host.wants_probe(is_repeatable), request, context
            )
            if response is not None and response.status in _MAY_BE_ITS_OWN and host.spare_probe is not None:
                self._hosts.set_probe(host, host.spare_probe)
        except Parked:
            raise
        except Exception as error:
            has_told = isinstance(error, FetchError) and sign_of(error.status, error, True) is not None
            if not has_told and not isinstance(error, StaleConnection):  # so it never will
                self._hosts.set_probe(host, None)
        return None
