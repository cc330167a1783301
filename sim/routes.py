"""How one URL answers: after how long, and after which failures."""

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


class Routes(dict[str, Route]):
    def __init__(self, has: Callable[[str], bool]) -> None:
        self._has = has

    def timing(self, random: Random) -> dict:
        if not self._has("latency"):
            return {}
        return {"latency": random.choice([0, 0.05, 0.4, 3]), "transfer": random.choice([0, 0, 0.2, 2])}

    def serve(self, url: str, reply: Reply, random: Random, *, shaky: float = 0.35) -> None:
        timing = self.timing(random)
        kinds: list[Route] = []
        if self._has("errors"):
            kinds += [Reply(status=status, **timing) for status in (500, 502, 408, 404, 403)]
        if self._has("faults"):
            kinds += [
                Reply(fault="reset", **timing),
                Reply(fault="stall"),
                Reply("half", fault="cut", **timing),
            ]
        if self._has("retry_after"):
            kinds += [self.told_to_wait(random, status) for status in (429, 429, 503, 503)]
        if self._has("bare_429"):
            kinds += [
                Reply(status=429, **timing),
                Reply(status=503, headers={"Retry-After": "soon"}, **timing),
            ]
        if self._has("long_days"):
            kinds += [Reply(status=503, headers={"Retry-After": "90000"})]
        count = random.choice([1, 1, 2, 9]) if kinds and random.random() < shaky else 0
        route = in_turn([*(random.choice(kinds) for _ in range(count)), reply])
        for spelling in (url, url.replace("/p", "/%70")) if self._has("spellings") else (url,):
            self[spelling] = self[f"{spelling}?utm_source=x"] = route

    def told_to_wait(self, random: Random, status: int) -> Route:
        seconds = random.choice([1, 5, 90, 200])
        plain = Reply(status=status, headers={"Retry-After": str(seconds)}, **self.timing(random))
        form = random.choice(["seconds", "seconds", "skewed date", "date"])
        if form == "seconds":
            return plain
        # With a wall clock that jumps, only the response's own Date can give a date its meaning.
        skew = random.choice([-3600, 0, 3600]) if form == "skewed date" or self._has("wall_jumps") else None

        def dated(request: httpx.Request) -> Reply:
            now = int(EPOCH + trio.current_time()) + (skew or 0)
            headers = {"Retry-After": formatdate(now + seconds + 5, usegmt=True)}
            return replace(
                plain, headers=headers | ({} if skew is None else {"Date": formatdate(now, usegmt=True)})
            )

        return dated


def in_turn(steps: list) -> Callable[[httpx.Request], Reply]:
    def route(request: httpx.Request) -> Reply:
        step = steps.pop(0) if len(steps) > 1 else steps[0]
        return step if isinstance(step, Reply) else step(request)

    return route
