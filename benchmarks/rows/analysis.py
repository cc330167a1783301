"""A crawl whose every page takes heavy analysis: in the process pool, against inline on the event loop."""

from __future__ import annotations

import statistics
import time

import trio

from trio_crawl import Page, Politeness, Request, Response, open_crawl

from ..harness import ROUNDS, BenchmarkError, Ratio, Result, scaled

PAGES = 32
PROCESSES = 2
WORDS = 900  # on each page; the work grows with the square
TICK = 0.002
TARGET = 1.6
MAX_STALL = 0.1

_URLS = [f"https://analysis.example/{number}" for number in range(PAGES)]


def distance_from_its_reverse(page: Page) -> int:
    """The edit distance, in words, between a page's text and the same text backwards."""
    words = (page.text() or "").split()
    above = list(range(len(words) + 1))
    for number, word in enumerate(words, 1):
        row = [number]
        for column, other in enumerate(reversed(words)):
            row.append(min(row[-1] + 1, above[column + 1] + 1, above[column] + (word != other)))
        above = row
    return above[-1]


def measure() -> Result:
    trio.run(_crawl, True, _URLS[:1])  # pays for the lazy imports
    urls = _URLS[: scaled(PAGES, PROCESSES)]
    seconds: dict[str, list[float]] = {"inline": [], "page.analyze": []}
    stalls: dict[str, list[float]] = {name: [] for name in seconds}
    answers = []
    for _ in range(ROUNDS):
        for name in seconds:
            took, stall, answer = trio.run(_crawl, name != "inline", urls)
            seconds[name].append(took)
            stalls[name].append(stall)
            answers.append(answer)
    if len(answers[0]) != len(urls) or any(answer != answers[0] for answer in answers):
        raise BenchmarkError("the runs did not all give the same answer for every page")
    stall_share = max(stalls["page.analyze"]) / max(stalls["inline"])
    return Result(
        work=f"{len(urls)} pages, an edit distance over {WORDS} words of each, {PROCESSES} processes",
        figures={
            name: {
                "median": f"{statistics.median(runs):.2f} s",
                "runs": ", ".join(f"{run:.2f}" for run in runs),
                "worst loop stall": f"{max(stalls[name]) * 1000:,.0f} ms",
            }
            for name, runs in seconds.items()
        },
        meaning="times as fast as inline",
        ratio=statistics.median(seconds["inline"]) / statistics.median(seconds["page.analyze"]),
        target=TARGET,
        further=[Ratio("worst loop stall, as a share of that inline", stall_share, MAX_STALL, False)],
    )


async def _serve(request: Request, /) -> Response:
    await trio.lowlevel.checkpoint()
    modulus = 7 + _URLS.index(request.url)
    text = " ".join(f"word{number * number % modulus}" for number in range(WORDS))
    return Response(200, {"Content-Type": "text/html"}, f"<p>{text}".encode())


async def _crawl(in_pool: bool, urls: list[str]) -> tuple[float, float, dict[str, int]]:
    """The seconds taken, the workers' start included; the longest that a timer ran late; and the answers."""
    stalls = [0.0]

    async def keep_time() -> None:
        while True:
            due = time.perf_counter() + TICK
            await trio.sleep(TICK)
            stalls.append(time.perf_counter() - due)

    async def extract(page: Page) -> tuple[str, int]:
        work = distance_from_its_reverse
        return page.url, await page.analyze(work) if in_pool else work(page)

    politeness = Politeness(delay=0, per_host=4, robots=False)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(keep_time)
        start = time.perf_counter()
        async with open_crawl(
            urls, extract=extract, fetcher=_serve, politeness=politeness, processes=PROCESSES
        ) as crawl:
            answers = dict([answer async for answer in crawl])
        took = time.perf_counter() - start
        nursery.cancel_scope.cancel()
    return took, max(stalls), answers
