"""What an example has in the place of a browser, of the user's code and of the way to Redis."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass, field
from urllib.parse import urljoin

import trio

from trio_crawl import Request, Spider
from trio_crawl._frontier.redis import Unreachable

from .cluster import Link


class Browser:
    """Stands in for Chromium: it loads each `src` of a page, follows redirects, and shows its template."""

    is_running = False

    async def check(self) -> None:
        pass

    async def render(self, visit) -> str:
        self.is_running = True
        for target in re.findall(r'src="([^"]*)"', visit.page.html):
            url, hops = visit.page.url, 0
            while target:
                url = urljoin(url, target)
                response = await visit.fetch(Request(url), is_asset=True, hops=hops)
                target, hops = response and response.headers.get("location"), hops + 1
        template = re.search(r"(?s)<template>(.*)</template>", visit.page.html)
        return template[1] if template else visit.page.html

    async def aclose(self) -> None:
        self.is_running = False


class ExampleSpider(Spider):
    """It does what the built-in spider does with `extract`: an item for each page, and every link."""

    def __init__(self, seeds: list[str | Request], extract, *, hangs_in_setup: bool) -> None:
        self.start_urls = seeds
        self._extract, self._hangs_in_setup = extract, hangs_in_setup

    async def setup(self, client) -> None:
        if self._hangs_in_setup:
            await trio.sleep_forever()

    async def parse(self, page):
        yield await self._extract(page)
        for link in page.links():
            yield page.follow(link)


def also_fetching(url: str):
    """Middleware that asks for a URL of its own after each request."""

    def wrap(fetch):
        async def wrapped(request):
            response = await fetch(request)
            await fetch(Request(url))
            return response

        return wrapped

    return wrap


@dataclass
class UnluckyLink(Link):
    """The first commit of each page in `mishaps` meets its mishap. The workers share that mapping."""

    mishaps: dict[str, str] = field(default_factory=dict)
    lease_seconds: float = 0.0
    worker: trio.CancelScope = field(default_factory=trio.CancelScope)

    def cut(self) -> None:
        """For good. The worker would try for ever, so it is stopped once its lease is long over."""
        self.cut_until = math.inf
        self.worker.deadline = trio.current_time() + 3 * self.lease_seconds

    async def run(self, request: str) -> str:
        finished = [row[0] for row in json.loads(request).get("finishes", ())]
        mishap = next((self.mishaps.pop(url) for url in finished if url in self.mishaps), None)
        if mishap == "hold it up for two leases":
            await trio.sleep(2 * self.lease_seconds)
        reply = await super().run(request)
        if mishap == "lose its reply":
            raise Unreachable("the reply was lost")
        if mishap == "cut its worker off":
            self.cut()
        return reply
