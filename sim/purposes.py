"""Worlds whose sites say what their pages may be used for, and a user who has a purpose."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from random import Random

import httpx

from trio_crawl.testing import Reply, Web
from trio_crawl.testing._judge import purposes
from trio_crawl.testing._judge.case import Breach
from trio_crawl.testing._judge.links import canonical
from trio_crawl.testing._judge.trouble import is_challenge
from trio_crawl.testing._log import Exchange

from .outcome import Outcome
from .recipes import Recipe
from .worlds import World, mixed

PURPOSES = ("search", "ai-input", "ai-train")
_AI = PURPOSES[1:]
# What a page may say, as a header or as markup, with the purposes that it refuses to trio-crawl.
STATEMENTS = [
    ({"Content-Signal": "search=yes, ai-train=no"}, "", ("ai-train",)),
    ({"Content-Signal": "search=no, ai-input=no"}, "", ("search", "ai-input")),
    ({"Content-Usage": "train-ai=n, search=y"}, "", ("ai-train",)),
    ({"Content-Usage": "bots=n, train-ai=y"}, "", ("search", "ai-input")),
    ({"TDM-Reservation": "1"}, "", _AI),
    ({"TDM-Reservation": "0"}, "", ()),
    ({"X-Robots-Tag": "noai"}, "", _AI),
    ({"X-Robots-Tag": "other: noai"}, "", ()),
    ({}, '<meta name="robots" content="noimageai, noai">', _AI),
    ({}, '<meta name="other" content="noai">', ()),
]
_PATHS = ["", "", "/ ", "/p ", "/p0 ", "/p1 ", "/p2$ ", "/*3 ", "/r ", "/hidden "]
_VOCABULARIES = {
    "Content-Signal": (PURPOSES, ("yes", "no")),
    "Content-Usage": (("search", "ai-use", "train-ai", "bots"), ("y", "n")),
}


class ChoosyWeb(Web):
    """Another web's sites, with preferences in their robots.txt files and on their pages."""

    def __init__(self, web: Web, recipe: Recipe) -> None:
        vars(self).update(vars(web))
        self._recipe = recipe

    def statement(self, url: str) -> tuple[dict[str, str], str, tuple[str, ...]]:
        """What a URL's 200 says. It is the same each time, and for each spelling."""
        random = self._recipe.random(canonical(url))
        return random.choice(STATEMENTS) if random.random() < 0.5 else ({}, "", ())

    def _reply(self, request: httpx.Request, exchange: Exchange) -> Reply:
        reply = super()._reply(request, exchange)
        if reply.status != 200 or not isinstance(reply.body, str):
            return reply
        if reply.body.startswith("User-agent:"):
            random = self._recipe.random(exchange.url, reply.body)
            # The first group is another crawler's, and the last is ours.
            theirs = reply.body.replace("\n", f"\n{_line(random)}", 1)
            return replace(reply, body=theirs + "".join(_line(random) for _ in range(random.randint(0, 4))))
        headers, markup, _ = self.statement(exchange.url)
        return replace(reply, body=reply.body + markup, headers={**(reply.headers or {}), **headers})


def _line(random: Random) -> str:
    name = random.choice(list(_VOCABULARIES))
    labels, answers = _VOCABULARIES[name]
    stated = (f"{label}={random.choice(answers)}" for label in random.sample(labels, random.randint(1, 3)))
    return f"{name}: {random.choice(_PATHS)}{', '.join(stated)}\n"


def choosy(recipe: Recipe) -> World:
    """A mixed world, crawled for a purpose. A host with a policy of its own may have another, or none."""
    # A crash leaves its items in stores, which are not judged here. Preferences need a plain robots.txt.
    world = mixed(replace(recipe, features=recipe.features - {"crashes", "grammar"}))
    random, usual = recipe.random("purposes"), world.options["politeness"]
    hosts = {
        name: replace(own, purpose=random.choice([*PURPOSES, None])) for name, own in usual.hosts.items()
    }
    world.options["politeness"] = replace(usual, purpose=random.choice(PURPOSES), hosts=hosts)
    world.web = ChoosyWeb(world.web, recipe)
    return world


def p18(outcome: Outcome) -> Iterator[Breach]:
    case = outcome.case
    yield from purposes.p18(case)
    read = (page for page in case.pages if page.status == 200 and page.complete and not page.location)
    answered = {canonical(page.url): page for page in read}
    refusing = {
        url
        for url, page in answered.items()
        if case.policy(page.host).purpose in outcome.world.web.statement(url)[2]
    }
    used = {canonical(item["url"]) for item in outcome.items if item.get("status", 200) == 200}
    failed = {canonical(item["url"]) for item in outcome.items if item.get("error")}
    for url in sorted(refusing & used - failed):
        yield Breach(f"{url} refused the purpose, and gave an item", [answered[url]])
    if not (outcome.is_whole and case.only_follows_links):
        return
    # A crawler that withheld everything, or said nothing of it, would pass so far.
    pages = {url for url, page in answered.items() if not is_challenge(page)} - case.graph.sitemaps
    for url in sorted(pages - refusing - used):
        yield Breach(f"{url} did not refuse the purpose, and gave no item", [answered[url]])
    if (counted := outcome.report.skipped.get("purpose", 0)) < len(pages & refusing):
        yield Breach(f"{len(pages & refusing)} responses refused the purpose, and {counted} were counted")
