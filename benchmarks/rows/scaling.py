"""The engine's CPU time for a request, as concurrency and the number of known hosts grow."""

from __future__ import annotations

import gc
import random
import time
from collections.abc import Sequence

import trio
import trio.testing

from trio_crawl import Crawl, Request, Response, open_crawl

from .. import harness
from ..harness import BenchmarkError, Ratio, Result

PAGES = 16_000  # measured in every case
CONCURRENCIES = (16, 64, 512)
KNOWN_HOSTS = (10, 1000, 100_000)
WIDTH = 2000  # pages waiting at a time, and hosts while concurrency varies: enough to fill every slot
LATENCY = (1, 1.5)
TARGET = 1.5

_HTML = {"Content-Type": "text/html"}


def measure() -> Result:
    pages = harness.scaled(PAGES, least=WIDTH)
    trio.run(_cost, 10, 16, WIDTH, clock=_clock())  # pays for the lazy imports
    hosts = [*KNOWN_HOSTS[:-1], harness.scaled(KNOWN_HOSTS[-1], least=WIDTH)]
    series = [
        {f"concurrency {n}": _case(WIDTH, n, pages) for n in CONCURRENCIES},
        {f"{n:,} known hosts": _case(n, CONCURRENCIES[0], pages) for n in hosts},
    ]
    by_concurrency, by_hosts = (max(rest) / first for first, *rest in map(dict.values, series))
    return Result(
        work=f"{pages:,} simulated pages at default politeness, once every host is known",
        figures={
            name: {"CPU a request": f"{cost * 1e6:.0f} µs"}
            for costs in series
            for name, cost in costs.items()
        },
        meaning=f"times the CPU a request of concurrency {CONCURRENCIES[0]}",
        ratio=by_concurrency,
        target=TARGET,
        higher_is_better=False,
        further=[
            Ratio(f"times the CPU a request of {hosts[0]} hosts", by_hosts, TARGET, higher_is_better=False)
        ],
    )


def _clock() -> trio.abc.Clock:
    return trio.testing.MockClock(autojump_threshold=0)


def _case(hosts: int, concurrency: int, pages: int) -> float:
    gc.collect()
    cost = trio.run(_cost, hosts, concurrency, pages, clock=_clock())
    harness.progress(f"{hosts:,} hosts, concurrency {concurrency}: {cost * 1e6:.0f} µs a request")
    return cost


async def _cost(hosts: int, concurrency: int, pages: int) -> float:
    # New names in each case, so that no cache of parsed URLs is warm. Each is a domain of its own, as the
    # names of one domain are paced as one server.
    origins = [f"https://host{n}-case-{hosts}-{concurrency}-{pages}.example" for n in range(hosts)]
    urls = [f"{origins[number % hosts]}/{number}" for number in range(pages)]
    web, homes = _Web(urls), [f"{origin}/" for origin in origins]
    async with open_crawl(homes, fetcher=web, concurrency=concurrency, keep_open=True) as crawl:
        harness.check_same("the home pages", await _take(crawl, hosts), homes)
        web.asked.clear()
        web.most_open = 0
        start = time.process_time()
        await crawl.add(index := f"{origins[0]}/index")
        found = await _take(crawl, 1 + pages)
        seconds = time.process_time() - start
    harness.check_same("the records", found, [index, *urls])
    harness.check_same("the requests", web.asked, [index, *urls])
    if web.most_open != min(hosts, concurrency):
        raise BenchmarkError(f"{web.most_open} were open at most, on {hosts} hosts at {concurrency} at once")
    return seconds / len(found)


async def _take(crawl: Crawl, count: int) -> list[str]:
    """The URLs of the next good records. If some never come, the simulated clock soon runs out."""
    urls = []
    with trio.move_on_after(count * 10):
        for _ in range(count):
            if (record := await anext(crawl))["status"] == 200:
                urls.append(record["url"])
    return urls


class _Web:
    """A fetcher that does next to nothing. A page links to one that is new and two that are not."""

    def __init__(self, urls: Sequence[str]) -> None:
        self.asked: list[str] = []
        self.most_open = 0
        self._open = 0
        self._chance = random.Random(0)
        self._bodies = {"": "<title>Home</title>", "index": _page(urls[:WIDTH])}
        for number, url in enumerate(urls):
            self._bodies[str(number)] = _page([urls[(number + WIDTH) % len(urls)], url, "/"])

    async def __call__(self, request: Request, /) -> Response:
        self._open += 1
        self.most_open = max(self.most_open, self._open)
        await trio.sleep(self._chance.uniform(*LATENCY))
        self._open -= 1
        if (name := request.url.rpartition("/")[2]) == "robots.txt":
            return Response(200, body="User-agent: *\nDisallow: /private/\n")
        self.asked.append(request.url)
        return Response(200, _HTML, self._bodies[name])


def _page(links: Sequence[str]) -> str:
    return "<title>Page</title>" + "".join(f'<a href="{link}">next</a>' for link in links)
