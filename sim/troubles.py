"""What befalls a whole host, whichever of its URLs is asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from email.utils import formatdate
from random import Random

import httpx
import trio

from trio_crawl.testing import Reply
from trio_crawl.testing._log import EPOCH
from trio_crawl.testing._web import Route

FAILURES = [Reply(status=status) for status in (500, 502, 503, 429, 403)]
FAILURES += [Reply(fault="reset"), Reply(fault="stall"), Reply("half", fault="cut")]
CHALLENGES = [
    Reply("Wait", status=403, headers={"cf-mitigated": "challenge"}),
    Reply("Wait", status=503, headers={"cf-mitigated": "challenge", "Set-Cookie": "pass=1"}),
    Reply('<a href="/inside">', status=202, headers={"x-amzn-waf-action": "challenge"}),
    Reply('<script id="anubis_challenge" type="application/json">{}</script><a href="/inside">'),
    Reply(status=402),
]


class Troubles:
    """One host's. Each lasts for some requests and not for some time, so that it ends at any pace."""

    def __init__(self, has: Callable[[str], bool], random: Random) -> None:
        self._has, self._random, self._count = has, random, 0
        self._instead: dict[int, Reply] = {}
        for feature, replies, lengths in (
            ("outages", FAILURES, [4, 5, 6, 8, 14, 22]),
            ("challenges", CHALLENGES, [1, 2, 3, 5, 5]),
        ):
            if has(feature) and random.random() < 0.7:
                first, kinds = random.randint(1, 7), random.sample(replies, random.choice([1, 1, 3]))
                self._instead |= {first + n: random.choice(kinds) for n in range(random.choice(lengths))}
        first = random.randint(3, 6)
        self._straining = range(first, first + random.choice([2, 8]) * has("strain"))

    def around(self, route: Route) -> Route:
        def troubled(request: httpx.Request) -> Reply:
            self._count += 1
            reply = self._instead.get(self._count) or (route if isinstance(route, Reply) else route(request))
            if self._count in self._straining:
                reply = replace(reply, latency=self._random.choice([1.5, 6, 8]))
            if self._has("quotas") and self._random.random() < 0.2:
                reply = replace(reply, headers={**self._quota(reply), **(reply.headers or {})})
            return reply

        return troubled

    def _quota(self, reply: Reply) -> dict[str, str]:
        left, seconds = self._random.choice([0, 0, 7]), self._random.choice([2, 30, 90])
        now = int(EPOCH + trio.current_time()) + self._random.choice([-3600, 0])
        if reply.status in range(300, 400):
            return {"Retry-After": str(seconds)}
        forms = [
            {"RateLimit": f'"burst";r=5;t=1, "day";r={left};t={seconds}'},
            {"RateLimit-Remaining": str(left), "RateLimit-Reset": str(seconds)},
            {"X-RateLimit-Remaining": str(left), "X-RateLimit-Reset": str(seconds)},
        ]
        if "Retry-After" not in (reply.headers or {}):  # whose date has a Date of its own, or needs none
            date = formatdate(now, usegmt=True)
            forms.append(
                {"X-RateLimit-Remaining": str(left), "X-RateLimit-Reset": str(now + seconds), "Date": date}
            )
        return self._random.choice(forms)
