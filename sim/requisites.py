"""Worlds whose pages need images, style sheets and scripts, and a user who wants them."""

from __future__ import annotations

from dataclasses import replace
from random import Random

import httpx

from trio_crawl.testing import Exchange, Reply, Web
from trio_crawl.testing._judge.links import canonical

from .recipes import Recipe
from .sites import INTRANET
from .worlds import Builder, World, mixed

CDN, _CLOSED = "https://cdn.example", "https://closed.example"
_TAGS = [
    '<img src="{}">',
    '<picture><source srcset="{} 2x"></picture>',
    '<img data-src="{}">',
    '<script src="{}"></script>',
    '<p style="background: url({})"></p>',
    '<svg><use href="{}#icon"></use></svg>',
    '<object data="{}"></object>',
]
_SHEET = '<link rel="stylesheet" href="{}">'
# Those that begin with `both` are linked to as well. A scope may exclude the one that ends in 4.
_FILES = ["a.png", "b.png", "0.css", "1.css", "both.png", "both.html", "moved", "gone", "busy", "page", "4"]


class IllustratedWeb(Web):
    """Another web's sites, whose pages need files under `/files/`, on their own origin and on others."""

    def __init__(self, web: Web, recipe: Recipe) -> None:
        vars(self).update(vars(web))
        self._recipe = recipe
        self._was_busy: set[str] = set()

    def _reply(self, request: httpx.Request, exchange: Exchange) -> Reply:
        random = self._recipe.random("requisites", canonical(exchange.url))
        if request.url.path.startswith("/files/"):
            return replace(self._file(exchange, random), latency=random.choice([0, 0.4]))
        if exchange.url == f"{_CLOSED}/robots.txt":
            return Reply("User-agent: *\nDisallow: /")
        reply = super()._reply(request, exchange)
        if reply.status != 200 or not isinstance(reply.body, str) or "<a " not in reply.body:
            return reply
        return replace(reply, body=reply.body + "".join(_markup(random) for _ in range(random.randint(0, 3))))

    def _file(self, exchange: Exchange, random: Random) -> Reply:
        match name := exchange.url.rpartition("/")[2]:
            case "0.css" | "1.css":
                text = f'@import "{random.randint(0, 1)}.css"; a {{ background: url({_somewhere(random)}) }}'
                return Reply(text, headers={"Content-Type": "text/css"})
            case "both.html" | "page":
                return Reply(f'<a href="behind-{name}"></a><img src="in-{name}">')
            case "moved":
                return Reply(status=302, headers={"Location": _somewhere(random, ["a.png", "0.css", "4"])})
            case "gone":
                return Reply(status=404)
            case "busy" if exchange.url not in self._was_busy:
                self._was_busy.add(exchange.url)
                return Reply(status=503, headers={"Retry-After": "3"})
        return Reply("bytes", headers={"Content-Type": "image/png"})


def _somewhere(random: Random, names: list[str] = _FILES) -> str:
    name = random.choice(names)
    origins = [""] if name.startswith("both") else ["", "", CDN, CDN, _CLOSED, f"https://{INTRANET}"]
    return f"{random.choice(origins)}/files/{name}"


def _markup(random: Random) -> str:
    url = _somewhere(random)
    if "both" in url and random.random() < 0.5:
        return f'<a href="{url}"></a>'
    return (_SHEET if url.endswith(".css") else random.choice(_TAGS)).format(url)


def illustrated(recipe: Recipe, build: Builder = mixed) -> World:
    """Another kind of world, crawled with its requisites."""
    world = build(recipe)
    world.options["requisites"] = True
    world.web = IllustratedWeb(world.web, recipe)
    return world
