"""A world: a web, and a user who crawls it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

import trio

from trio_crawl import Budget, Http, Politeness, Request, Retry, Scope, Spider
from trio_crawl.testing import Reply, Web
from trio_crawl.testing._simulate import fake_wall_clock

from .recipes import Recipe
from .sites import DOMAIN, Sites


@dataclass
class World:
    recipe: Recipe
    web: Web
    seeds: list[str]
    options: dict[str, Any]
    spider: Spider | None = None
    sizes: dict[str, int] = field(default_factory=dict)
    renderer: Any = None
    consumer_pause: float = 0.0  # before each item
    stall_after: int | None = None  # items, after which the consumer or the store never returns
    cancel_at: int | None = None  # a step of Trio's scheduler
    crashes: list[int] = field(default_factory=list)  # for each process in turn, the step at which it dies
    workers: int = 1
    has_faults: bool = True  # whether they join late, crash, freeze and are cut off
    stuck: list[str] = field(default_factory=list)  # where the user's code has hung, as it is played

    requests: list[Request] = field(default_factory=list)  # for those seeds that are more than a URL

    @property
    def starts(self) -> list[str | Request]:
        """The seeds, as the crawl is given them."""
        requests = {request.url: request for request in self.requests}
        return [requests.get(seed, seed) for seed in self.seeds]

    def has(self, *features: str) -> bool:
        return not self.recipe.features.isdisjoint(features)


Builder = Callable[[Recipe], World]
# All but the pages whose number begins with a 2, in either spelling. Each pattern is needed.
_INCLUDE = [r"/(p|%70)(?!2)\d", r"//[^/]+/(?!p|%70)"]


def mixed(recipe: Recipe) -> World:
    """Whatever the recipe's features say."""
    sites, has = Sites(recipe), recipe.features.__contains__
    random = recipe.random("user")
    seeds = [
        f"{origin}/p0" for origin in sites.origins if origin == sites.origins[0] or random.random() < 0.4
    ]
    if has("no_parent"):  # a home page's folder would be all of its site
        seeds = [*sites.entrances, *seeds[2:]]
    if has("redirects") and random.random() < 0.3:
        seeds.append(f"{sites.origins[-1]}/r0-{len(sites.origins) - 1}-0")
    if has("spellings"):
        seeds += [f"{seeds[0]}#top", f"{seeds[0]}?utm_source=x"]
    seeds += [request.url for request in sites.requests]
    politeness = _politeness(recipe, random)
    if has("overrides"):
        politeness = replace(
            politeness, hosts={name: _politeness(recipe, random) for name in sites.names[::2]}
        )
    domains = [DOMAIN] if has("private") or random.random() < 0.7 else []
    domains += ["10.0.0.7", "[::ffff:a00:7]", "localhost"] * has("private")
    exclude = [r"4$"] if has("outside") and not has("spellings") else []
    options = {
        "politeness": politeness,
        "retry": Retry(retries=random.choice([0, 1, 3]), backoff=random.choice([0.5, 4]), max_backoff=10),
        "scope": Scope(
            domains=domains,
            include=_INCLUDE * has("include"),
            exclude=exclude,
            max_depth=random.randint(0, 4) if has("depth") else None,
            no_parent=has("no_parent"),
        ),
        "budget": _budget(recipe, random),
        "http": Http(
            timeout=10,
            max_redirects=5,
            headers={"Authorization": "Bearer s3cret"} if has("credentials") else {},
            secret_headers={"X-Api-Key": "sesame"} if has("credentials") else {},
        ),
        "concurrency": random.choice([1, 2, 3, 16]),
        "sitemaps": has("sitemaps"),
        "middleware": [_greedy(sites.origins, random)] if has("middleware") else [],
        "wall_clock": _jumping_clock if has("wall_jumps") else fake_wall_clock,
    }
    world = World(recipe, sites.web(), seeds, options, requests=sites.requests)
    world.spider = Buggy(world.starts) if has("bugs") else None
    if has("tiny"):
        world.sizes = {"window": random.choice([1, 2, 5]), "buffer": random.choice([1, 2, 5])}
    world.consumer_pause = random.choice([0.5, 30]) if has("slow_consumer") else 0
    world.cancel_at = int(2 ** random.uniform(0, 10)) if has("cancel") else None
    if has("crashes"):
        world.crashes = [int(2 ** random.uniform(3, 8.5)) for _ in range(random.randint(1, 4))]
        # A stored deadline is wall time, so it means nothing across a jump of the wall clock.
        world.cancel_at, options["wall_clock"] = None, fake_wall_clock
    elif has("hangs") and options["budget"].seconds is not None:
        _add_a_hang(world)
    return world


def _add_a_hang(world: World) -> None:
    """The user's code never returns for some pages, so only the time budget can end the crawl."""
    random, options = world.recipe.random("where it hangs"), world.options

    async def hang(here: str) -> None:
        if random.random() < 0.3:
            world.stuck.append(here)
            await trio.sleep_forever()

    def wrap(fetch):
        async def wrapped(request):
            response = await fetch(request)
            await hang("middleware")
            return response

        return wrapped

    options["middleware"] = [wrap, *options["middleware"]]
    world.spider = Hanging(world.starts, hang)


def _politeness(recipe: Recipe, random: Random) -> Politeness:
    has = recipe.features.__contains__
    return Politeness(
        delay=random.choice([0.25, 1, 5]) if has("delay") else 0,
        jitter=random.choice([0.2, 2]) if has("jitter") else 0,
        per_host=random.choice([1, 2, 4]),
        spacing="sent" if has("sent") else "answer",
        max_wait=random.choice([4, 60]) if has("parking") else math.inf,
        adaptive=not has("not_adaptive"),
        per_server=recipe.random("per server").randint(1, 3) if has("one_server") else 10,
        bandwidth=40 if has("bandwidth") else None,
    )


def _budget(recipe: Recipe, random: Random) -> Budget:
    limits = {}
    if "budget" in recipe.features:
        kind = random.choice(["pages", "pages", "items", "pages_per_host", "errors", "seconds"])
        limits[kind] = random.randint(1, 3 if kind in ("errors", "pages_per_host") else 12)
    if "calendar" in recipe.features:
        limits.setdefault("pages", 40)
    return Budget(**limits)


def _jumping_clock() -> float:
    return fake_wall_clock() + (0, 7200, -86400)[int(trio.current_time() / 7) % 3]


def _greedy(origins: list[str], random: Random):
    """Middleware that asks twice, asks for other pages, and asks for several at once."""

    def wrap(fetch):
        async def ask_aside(url):
            try:
                await fetch(Request(url))
            except Exception:  # it wants the side effect only
                return

        async def wrapped(request):
            async with trio.open_nursery() as nursery:
                for _ in range(random.choice([0, 0, 1, 2])):
                    nursery.start_soon(
                        ask_aside, random.choice([request.url, f"{random.choice(origins)}/p1"])
                    )
            return await fetch(request)

        return wrapped

    return wrap


class Buggy(Spider):
    TAKES = 0.5  # seconds in each callback

    def __init__(self, seeds: list[str | Request]) -> None:
        self.start_urls = seeds

    async def parse(self, page):
        yield {"url": page.url}
        await trio.sleep(self.TAKES)
        if "/bug" in page.url:
            raise KeyError("a bug in the spider")
        for link in page.links():
            yield page.follow(link)


class Hanging(Buggy):
    def __init__(self, seeds: list[str | Request], hang) -> None:
        super().__init__(seeds)
        self._hang = hang

    async def setup(self, client):
        await self._hang("setup")

    async def parse(self, page):
        await self._hang("parse")
        async for value in super().parse(page):
            yield value


# Worlds with one purpose


def shared(recipe: Recipe) -> World:
    """A mixed world, crawled by several workers."""
    features = (recipe.features | {"crashes"}) - {"long_days", "cancel", "slow_consumer", "calendar"}
    world = mixed(replace(recipe, features=features))
    world.crashes, world.workers = [], recipe.random("workers").randint(2, 3)
    return world


def _tree(request) -> Reply:
    number = int(request.url.path[1:] or 0)
    return Reply(f'<a href="/{2 * number + 1}"></a><a href="/{2 * number + 2}"></a>')


def stalled(recipe: Recipe) -> World:
    """Endless sites, read by a consumer or a store that stops returning."""
    random = recipe.random("world")
    seeds = [f"https://h{n}.{DOMAIN}/" for n in range(recipe.hosts)]
    routes = {f"{seed}*": _tree for seed in seeds} | {f"{seed}robots.txt": Reply() for seed in seeds}
    options = {"politeness": Politeness(delay=0, per_host=4), "budget": Budget(pages=1300)}
    if random.random() < 0.5:
        options["stores"] = [StalledStore(recipe.pages)]
    world = World(recipe, Web(routes), seeds, options, stall_after=recipe.pages)
    world.sizes = {"buffer": 3} if "tiny" in recipe.features else {}
    return world


class StalledStore:
    def __init__(self, room: int) -> None:
        self._room = room

    async def write(self, items) -> None:
        self._room -= len(items)
        if self._room < 0:
            await trio.sleep_forever()


def crowded(recipe: Recipe) -> World:
    """A huge host, a slow one and a paused one, and small hosts that must still get their turns."""
    random = recipe.random("world")
    routes = {
        f"https://huge.{DOMAIN}/*": Reply(latency=0.1),
        f"https://slow.{DOMAIN}/*": Reply(latency=1),
        f"https://paused.{DOMAIN}/*": [Reply(status=429, headers={"Retry-After": "500"}), Reply()],
    }
    seeds = [f"{url[:-1]}{n}" for url, count in zip(routes, (100, 3, 3), strict=True) for n in range(count)]
    for number in range(min(recipe.hosts, 4)):
        routes[f"https://small{number}.{DOMAIN}/*"] = Reply(latency=0.1)
        seeds += [f"https://small{number}.{DOMAIN}/{n}" for n in range(min(recipe.pages, 4))]
    politeness = Politeness(delay=0, per_host=random.choice([1, 2, 4]))
    return World(recipe, Web(routes), seeds, {"politeness": politeness, "concurrency": random.choice([1, 2])})


def healthy(recipe: Recipe) -> World:
    """Known URLs on servers that never fail, with workers to spare."""
    random = recipe.random("world")
    routes, seeds = {}, []
    for origin in (f"https://h{n}.{DOMAIN}" for n in range(recipe.hosts)):
        rules = f"User-agent: *\nDisallow: /no\nCrawl-delay: {random.choice([0, 0, 3])}"
        routes[f"{origin}/robots.txt"] = Reply(rules, latency=random.choice([0, 0.5]))
        routes[f"{origin}/*"] = Reply(latency=random.choice([0.01, 0.3]))
        seeds += [f"{origin}/{random.choice(['yes', 'yes', 'no'])}{n}" for n in range(recipe.pages)]
    options = {"politeness": Politeness(delay=random.choice([0, 0.5, 2])), "concurrency": 2 * recipe.hosts}
    return World(recipe, Web(routes, latency=(0.02, 0.03)), seeds, options)
