"""Worlds in which pages are rendered, by a fake browser that is as greedy as it may be."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urljoin

import trio

from trio_crawl import FetchError, Request
from trio_crawl._api.rendering import MAX_OPEN_PAGES
from trio_crawl._browser.visit import Visit
from trio_crawl.testing._judge import rules
from trio_crawl.testing._judge.case import Breach
from trio_crawl.testing._judge.links import canonical
from trio_crawl.testing._judge.trouble import is_challenge

from .outcome import Outcome
from .recipes import Recipe
from .worlds import World, mixed

# A simulated crash copies the state at a step, and middleware has worlds of its own.
_LEFT_OUT = frozenset({"crashes", "middleware"})
MARK = "x-from-browser"


class FakeRenderer:
    """A page's scripts ask for some of its links all at once, wherever they lead."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self.open_pages = self.most_open_pages = 0
        self.is_running = False
        self.failed: list[str] = []
        self.opened: set[str] = set()

    async def check(self) -> None:
        pass

    async def render(self, visit: Visit) -> str:
        random, links = self._recipe.random(visit.page.url), visit.page.links()
        self.is_running = True
        self.opened.add(canonical(visit.page.url))
        self.open_pages += 1
        self.most_open_pages = max(self.most_open_pages, self.open_pages)
        try:
            async with trio.open_nursery() as nursery:
                for url in random.sample(links, min(len(links), 3)):
                    nursery.start_soon(_load, visit, url, random.random() < 0.5)
            await trio.sleep(random.choice([0, 0.3, 5]))
        finally:
            self.open_pages -= 1
        crashes = random.random() < 0.1
        if crashes or visit.parked is not None:
            self.failed.append(visit.page.url)
        if crashes:
            raise FetchError("render", "the page crashed")
        return visit.page.html

    async def aclose(self) -> None:
        self.is_running = False


async def _load(visit: Visit, url: str, is_asset: bool) -> None:
    for hops in range(20):
        response = await visit.fetch(Request(url, headers={MARK: str(hops)}), is_asset=is_asset, hops=hops)
        if response is None or "location" not in response.headers:
            return
        url = urljoin(url, response.headers["location"])


def rendered(recipe: Recipe) -> World:
    world = mixed(replace(recipe, features=recipe.features - _LEFT_OUT))
    world.options["render"] = "always"
    world.renderer = FakeRenderer(recipe)
    return world


def hops_of(outcome: Outcome) -> list[int]:
    """For each of the browser's requests, how many redirects led to it."""
    return [int(each.headers[MARK]) for each in outcome.case.log if MARK in each.headers]


def b1(outcome: Outcome) -> Iterator[Breach]:
    case = replace(outcome.case, only_follows_links=False)
    for name, rule in rules.rules_for(case).items():
        for breach in rule(case):
            yield Breach(f"{name}: {breach.problem}", breach.exchanges)
    served = {canonical(page.url) for page in case.pages if page.heard is not None and not is_challenge(page)}
    for url in sorted(outcome.world.renderer.opened - served):
        yield Breach(f"P17: {url} was rendered, though it had sent only challenges")


def b2(outcome: Outcome) -> Iterator[Breach]:
    renderer = outcome.world.renderer
    if renderer.most_open_pages > MAX_OPEN_PAGES:
        yield Breach(f"{renderer.most_open_pages} pages were open")
    if renderer.is_running or outcome.tasks_left:
        yield Breach("the browser or a task outlived the crawl")
    if outcome.hung or outcome.error is not None:
        yield Breach(f"the crawl did not end well: {outcome.error!r}")
