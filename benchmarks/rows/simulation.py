"""How many exchanges `simulate` gets through in a second of CPU time."""

from __future__ import annotations

import statistics
import time

from trio_crawl.testing import Reply, Web, simulate

from ..harness import ROUNDS, BenchmarkError, Result

HOSTS = 20
PAGES = 150  # on each host
LINKS = 3  # on each page
TARGET = 3000


def measure() -> Result:
    _rate(seed=0)  # pays for the lazy imports
    rates = [_rate(seed) for seed in range(1, ROUNDS + 1)]
    median = statistics.median(rates)
    return Result(
        work=f"{HOSTS} simulated hosts of {PAGES} pages with {LINKS} links each, default politeness",
        figures={"simulate": {"median": f"{median:,.0f}", "runs": ", ".join(f"{r:.0f}" for r in rates)}},
        meaning="exchanges per CPU second",
        ratio=median,
        target=TARGET,
    )


def _rate(seed: int) -> float:
    # New names each round, so that no cache of parsed URLs is warm.
    origins = [f"https://host{number}.round{seed}.example" for number in range(HOSTS)]
    routes = {f"{origin}/{number}": _page(number) for origin in origins for number in range(PAGES)}
    routes |= {f"{origin}/robots.txt": Reply("User-agent: *\nDisallow: /private") for origin in origins}
    web = Web(routes, latency=(0.02, 0.03))
    start = time.process_time()
    run = simulate(web, [f"{origin}/0" for origin in origins], random_seed=seed)
    seconds = time.process_time() - start
    if sorted(exchange.url for exchange in run.log) != sorted(routes):
        raise BenchmarkError(f"{len(run.log)} exchanges did not fetch each of {len(routes)} URLs once")
    run.check()
    return len(run.log) / seconds


def _page(number: int) -> Reply:
    targets = ((number * LINKS + step) % PAGES for step in range(1, LINKS + 1))
    return Reply(f"<title>{number}</title>" + "".join(f'<a href="/{n}">next</a>' for n in targets))
