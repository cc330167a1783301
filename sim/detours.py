"""Worlds in which requests take a detour: a warm cache, and agents and proxies that take turns."""

from __future__ import annotations

import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import replace

import httpx
import trio

from trio_crawl import Budget, Http, Politeness
from trio_crawl._fetch.net.errors import ProxyDown
from trio_crawl.testing import Reply, Web
from trio_crawl.testing._judge import rules
from trio_crawl.testing._judge.case import Breach
from trio_crawl.testing._judge.folders import seeds_ways
from trio_crawl.testing._judge.links import canonical
from trio_crawl.testing._judge.trouble import TO_EASE, is_challenge
from trio_crawl.testing._log import Exchange
from trio_crawl.testing._simulate import fake_wall_clock

from .liveness import given_up, never_requested, unexplained_parking
from .outcome import Outcome
from .play import play
from .recipes import Recipe
from .sites import DOMAIN
from .worlds import World, mixed

AGENTS = ["trio-crawl/1", "trio-crawl-beta/2", "archiver/3"]
DEAD_PROXY, DENYING_PROXY = "dead.proxy.example", "denying.proxy.example"
EMPTY_PROXY = "empty.denying.proxy.example"  # it says 404 to all, so it is only ever asked second
_FOR_EVER = "max-age=2000000000"
_LONG_AGO = 10**7
_LEFT_OUT = frozenset({"bugs", "hangs", "calendar", "wall_jumps"})


class DetouredWeb(Web):
    """Another web's sites, with caching headers on their pages, and one proxy that is dead."""

    def __init__(self, web: Web, recipe: Recipe) -> None:
        vars(self).update(vars(web))
        self._recipe = recipe
        self.fresh: set[str] = set()  # what an earlier run was given to keep for ever
        self.kept: set[str] = set()  # the same, with 404s, redirects and their targets
        self.hops: list[Exchange] = []  # its redirects, which a later run may follow from the cache

    def _latency_of(self, request: httpx.Request):
        proxy = request.extensions.get("proxy")
        if proxy is not None and proxy.host == DEAD_PROXY:
            raise ProxyDown(f"the proxy {proxy} is dead")
        return super()._latency_of(request)

    def _reply(self, request: httpx.Request, exchange: Exchange) -> Reply:
        reply = super()._reply(request, exchange)
        if reply.status not in (200, 301, 404) or reply.fault:
            return reply
        random = self._recipe.random(exchange.url)
        control = random.choice([_FOR_EVER, _FOR_EVER, "no-cache", "max-age=1", "no-store"])
        headers = {"Cache-Control": control, "ETag": f'"{reply.status}"'}
        headers |= {"Vary": "User-Agent"} if random.random() < 0.3 else {}
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Reply(status=304, headers=headers, latency=reply.latency)
        return replace(reply, headers={**(reply.headers or {}), **headers})


def detoured(recipe: Recipe) -> World:
    """A mixed world whose cache was filled by a run that ignored robots.txt."""
    recipe = replace(recipe, features=recipe.features - _LEFT_OUT)
    random = recipe.random("detours")
    hosts = random.choice([[], ["a.example", "b.example"], [DEAD_PROXY, "a.example", "b.example"]])
    http = {
        "cache": tempfile.mkdtemp(prefix="trio-crawl-sim-"),
        "user_agent": AGENTS[: random.randint(1, 3)],
        "proxies": [f"http://user:hunter2@{host}:3128" for host in hosts],
    }
    earlier, world = mixed(recipe), mixed(recipe)
    weakref.finalize(world, shutil.rmtree, http["cache"])
    for each in earlier, world:
        each.web = DetouredWeb(each.web, recipe)
        each.options |= {"http": replace(each.options["http"], **http), "extract": _describe}
    earlier.options |= {"politeness": Politeness(delay=0, robots=False), "budget": Budget(), "middleware": []}
    earlier.options["wall_clock"] = lambda: fake_wall_clock() - _LONG_AGO
    earlier.cancel_at = None
    gets = [exchange for exchange in play(earlier).case.log if exchange.method == "GET"]
    world.web.fresh = {
        exchange.url
        for exchange in gets
        if exchange.status == 200
        and exchange.complete
        and not (is_challenge(exchange) or _may_be_personal(exchange, earlier))
        and exchange.response_headers.get("cache-control") == _FOR_EVER
    }
    kept = (each for each in gets if each.response_headers.get("cache-control") == _FOR_EVER)
    world.web.kept = {url for each in kept for url in (each.url, each.location) if url}
    world.web.hops = [each for each in gets if each.location]
    return world


def _may_be_personal(exchange: Exchange, world: World) -> bool:
    """After a POST or a request's own cookie, which may log in, an answer is kept for its cookies alone."""
    may_log_in = world.has("posts") or any("Cookie" in each.headers for each in world.requests)
    return may_log_in and "cookie" in exchange.headers


class DenyingWeb(Web):
    """One proxy answers every plain request itself, with a refusal."""

    def _reply(self, request: httpx.Request, exchange: Exchange) -> Reply:
        is_denied = DENYING_PROXY in exchange.proxy and exchange.url.startswith("http:")
        if EMPTY_PROXY in exchange.proxy and exchange.url.startswith("http:"):
            return Reply(status=404)
        return Reply(status=403) if is_denied else super()._reply(request, exchange)

    def _latency_of(self, request: httpx.Request):
        if request.extensions["proxy"].host == DEAD_PROXY and trio.current_time() < 20:
            raise ProxyDown("it is starting")
        return super()._latency_of(request)


def denied(recipe: Recipe) -> World:
    """Sites whose rules one proxy hides. Another is dead at first, and one site refuses some pages itself."""
    random, routes = recipe.random("denied"), {}
    seeds = [
        f"{random.choice(['http', 'http', 'https'])}://h{n}.{DOMAIN}/" for n in range(min(recipe.hosts, 3))
    ]
    for seed in seeds:
        routes[f"{seed}robots.txt"] = Reply("User-agent: *\nDisallow: /private")
        routes[f"{seed}*"] = Reply(
            "".join(f'<a href="/{n}"></a><a href="/private{n}"></a>' for n in range(9))
        )
        routes[f"{seed}3"] = [Reply(status=429), Reply(status=429), Reply()]
    hosts = [DENYING_PROXY, *random.sample([DEAD_PROXY, "a.example", "b.example"], random.randint(1, 3))]
    random.shuffle(hosts)
    if len(seeds) == 1 and hosts[0] == DENYING_PROXY:
        hosts.insert(1, EMPTY_PROXY)
    http = Http(user_agent=AGENTS, proxies=[f"http://{host}:3128" for host in hosts])
    seeds += [f"{seed}private{n}" for seed in seeds for n in range(3)] + [
        f"{seed}{n}" for seed in seeds for n in range(40)
    ]
    return World(replace(recipe, features=frozenset({"parking"})), DenyingWeb(routes), seeds, {"http": http})


def d5(outcome: Outcome) -> Iterator[Breach]:
    refused: dict[str, Exchange] = {}
    for page in outcome.case.pages:
        if "/private" in page.url and DENYING_PROXY not in page.proxy:
            yield Breach(f"robots.txt disallows {page.url}", [page])
        first = (
            refused.setdefault(page.url, page) if page.status in (403, 429) else refused.get(page.url, page)
        )
        if (first.proxy, first.headers["user-agent"]) != (page.proxy, page.headers["user-agent"]):
            yield Breach(f"{page.url} was refused, and asked for by another proxy or agent", [first, page])


def _describe(page) -> dict:
    return {"url": page.url, "from_cache": page.from_cache}


def d1(outcome: Outcome) -> Iterator[Breach]:
    for rule in rules.p1, rules.p2, rules.p3, rules.p4, rules.p10:
        for breach in rule(outcome.case):
            yield Breach(f"{rule.__name__.upper()}: {breach.problem}", breach.exchanges)


def d2(outcome: Outcome) -> Iterator[Breach]:
    gets = [exchange for exchange in outcome.case.pages if exchange.method == "GET"]
    fresh = outcome.world.web.fresh - {each.url for each in gets if _may_be_personal(each, outcome.world)}
    for exchange in gets:
        may_be_a_probe = len(outcome.case.trouble.before(exchange).failures) >= TO_EASE
        if exchange.url in fresh and not may_be_a_probe:
            yield Breach(f"{exchange.url} was fresh in the cache", [exchange])
    if outcome.is_whole:
        hits = sum(item["url"] in fresh for item in outcome.items)
        if outcome.report.cache_hits < hits:
            yield Breach(f"{hits} pages were fresh, but {outcome.report.cache_hits} hits were counted")


def d3(outcome: Outcome) -> Iterator[Breach]:
    agents = outcome.options.http.user_agent
    for url in (item["url"] for item in outcome.items if item["from_cache"]):
        origin = "/".join(url.split("/")[:3])
        answers = [each for each in outcome.case.robots.answers.get(origin, ()) if not each.failed]
        if not any(all(each.allows(agent, url.removeprefix(origin)) for agent in agents) for each in answers):
            yield Breach(f"no robots.txt allowed {url}", [each.exchange for each in answers])


def d4(outcome: Outcome) -> Iterator[Breach]:
    told = [failure.message for _, failure in outcome.failures] + [repr(outcome.report)]
    for text in told:
        if DEAD_PROXY in text or "hunter2" in text:
            yield Breach(text)
    case = outcome.case
    if not (outcome.is_whole or outcome.is_parked) or outcome.world.has("middleware", "crashes"):
        return
    yield from unexplained_parking(outcome)
    kept = {*map(canonical, outcome.world.web.kept)}
    # The log does not show the folder in which a seed came to rest by way of the cache.
    if not case.scope.no_parent or kept.isdisjoint(case.exempt):
        yield from never_requested(outcome, had=kept)
    yield from given_up(outcome, had=kept)
    lost = {canonical(each.url) for each in case.log if not each.complete}
    for _, failure in outcome.failures:
        named = re.search(r"(https?://[^/ ]+)/robots\.txt", failure.message)  # it may be a hop's origin
        is_shut = named and any(answer.failed for answer in case.robots.answers.get(named[1], ()))
        chain = seeds_ways([*outcome.world.web.hops, *case.log], [failure.url])
        is_explained = is_shut if named else not lost.isdisjoint(chain)
        if failure.reason in ("connect", "timeout", "protocol") and not is_explained:
            yield Breach(f"{failure.url} failed as {failure.reason}, though its server lost no request")
