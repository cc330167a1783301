"""Workers on one Redis, and a spider whose callbacks block the event loop."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import trio

from trio_crawl import Politeness, Spider
from trio_crawl.testing import Reply, Web
from trio_crawl.testing._judge.case import Breach

from .cluster import LEASE
from .outcome import Outcome
from .recipes import Recipe
from .sites import DOMAIN
from .worlds import World

_PATIENCE = 20  # a page blocks no more often than this, so that a crawl that never gives up still ends


class Blocking(Spider):
    """`/stuck` outlasts a lease, and each `/slow` a third of one. The workers share a loop, so all lapse."""

    def __init__(self, seeds: list[str]) -> None:
        self.start_urls = seeds
        self.calls: Counter[str] = Counter()

    async def parse(self, page):
        self.calls[page.url] += 1
        await trio.sleep(0.1)
        if self.calls[page.url] <= _PATIENCE:
            leases = 1.5 if "/stuck" in page.url else 0.35 if "/slow" in page.url else 0
            trio.lowlevel.current_clock().jump(leases * LEASE)
        yield {"url": page.url}


def blocked(recipe: Recipe) -> World:
    random = recipe.random("blocked")
    origins = [f"https://h{n}.{DOMAIN}" for n in range(min(recipe.hosts, 4))]
    seeds = [f"{origin}/{random.choice(['slow', 'p', 'p'])}{n}" for origin in origins for n in range(4)]
    seeds.insert(random.randrange(len(seeds)), f"{random.choice(origins)}/stuck")
    web = Web({f"{origin}/*": Reply() for origin in origins})
    options = {"politeness": Politeness(delay=0, per_host=4, adaptive=False)}
    world = World(recipe, web, seeds, options, Blocking(seeds), workers=random.randint(2, 3))
    world.has_faults = "crashes" in recipe.features
    return world


def s6_lapses(outcome: Outcome) -> Iterator[Breach]:
    """A page that outlasts the lease fails alone, whatever else has made leases lapse."""
    world = outcome.world
    sound = sorted(url for url in world.seeds if "/stuck" not in url)
    if (urls := sorted(item["url"] for item in outcome.items)) != sound:
        yield Breach(f"the items differ from the sound pages by {sorted({*urls} ^ {*sound})}")
    if outcome.report is None or outcome.report.errors != {"lease": 1}:
        yield Breach(f"the errors are {outcome.report and outcome.report.errors}")
    for url, calls in world.spider.calls.items():
        if calls > _PATIENCE:
            yield Breach(f"{url} was parsed {calls} times")
