"""A changing web, and the user who crawls it each night."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from trio_crawl import Http, Page, Politeness, Report, Retry, Spider

from ..notation import HOME
from ..recipes import Recipe
from ..worlds import World
from .nights import Doc, Night, draw_nights, sitemap_of
from .servers import ChangingWeb


class Shopper(Spider):
    """Yields each page's wares. With no `identity`, a ware is known by its whole value."""

    def __init__(self, seeds: list[str], identity: str | None) -> None:
        self.start_urls, self.identity = seeds, identity

    def item_identity(self, item: dict[str, Any]) -> object:
        return item.get(self.identity)

    async def parse(self, page: Page):
        for ware in page.select("li"):
            sku, price = ware.text.split()
            yield {"sku": sku, "price": int(price)}
        for link in page.links():
            yield page.follow(link)


@dataclass
class Run:
    """One process, and what it left."""

    process: int
    night: Night
    budget: int | None
    report: Report | None = None  # None if it was killed
    yielded: list[dict[str, Any]] = field(default_factory=list)  # to `async for`
    outputs: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    rows: int = 0  # in all the state's tables
    seed_answers: int = 0  # with none, the command exits 1

    @property
    def is_finished(self) -> bool:
        return self.report is not None and self.report.stop_reason == "finished"

    @property
    def is_complete(self) -> bool:
        has_page = self.is_finished and any(status.startswith("2") for status in self.report.statuses)
        return has_page and self.seed_answers > 0


@dataclass
class ChangingWorld(World):
    web: ChangingWeb
    spider: Shopper | None = None
    nights: list[Night] = field(default_factory=list)
    trusts_lastmod: bool = False
    runs: list[Run] = field(default_factory=list)  # as it is played

    @property
    def roots(self) -> list[str]:
        """Where a search of it begins."""
        return self.seeds + [sitemap_of(seed[:-1]) for seed in self.seeds if self.options["sitemaps"]]

    def entry(self, item: dict[str, Any]) -> tuple[object, object]:
        """What identifies an item, and what of it the sites decide."""
        if self.spider is None:
            return item["url"], item["title"]
        return (item["sku"] if self.spider.identity else (item["sku"], item["price"])), item["price"]

    def entries(self, url: str, doc: Doc) -> dict[object, object]:
        """The same, for the items of a page."""
        if self.spider is not None:
            return dict(self.entry({"sku": sku, "price": price}) for sku, price in doc.wares)
        return {url: doc.title} if doc.title else {}


def changing(recipe: Recipe) -> ChangingWorld:
    """It makes its own choices, and so has none of the recipe's features."""
    random = recipe.random("nightly user")
    origins = [f"https://{name}.example" for name in "abc"[: recipe.hosts]]
    seeds = [f"{origin}/" for origin in origins]
    spider = random.choice([None, Shopper(seeds, "sku"), None, Shopper(seeds, "sku"), Shopper(seeds, None)])
    has_sitemaps = random.random() < 0.5
    options = {
        "sitemaps": has_sitemaps,
        "politeness": Politeness(delay=random.choice([1, 0, 5]), per_host=random.choice([1, 4]), max_wait=60),
        "retry": Retry(retries=random.choice([1, 0, 3]), backoff=2, max_backoff=10),
        "http": Http(timeout=10),
        "concurrency": random.choice([16, 2, 1]),
    }
    sizes = (
        {"window": random.choice([1, 5]), "buffer": random.choice([1, 5])} if random.random() < 0.3 else {}
    )
    web, nights = ChangingWeb(recipe, origins, spider is not None), draw_nights(recipe, origins, has_sitemaps)
    plain = Recipe(recipe.seed, recipe.hosts, recipe.pages, frozenset(), recipe.dice)
    trusts = has_sitemaps and random.random() < 0.7
    return ChangingWorld(plain, web, seeds, options, spider, sizes, nights=nights, trusts_lastmod=trusts)


def spelled_out(nights: list[Night], spider: Shopper | None) -> ChangingWorld:
    """These nights on one site, which has ETags."""
    recipe = Recipe(0, 1, 1, frozenset(), dice={})
    web = ChangingWeb(recipe, [HOME], spider is not None)
    return ChangingWorld(recipe, web, [f"{HOME}/"], {"sitemaps": False}, spider, nights=nights)
