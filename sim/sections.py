"""Parts of a site for `no_parent` to keep to, with links that only look as if they stayed inside."""

from __future__ import annotations

from random import Random

from trio_crawl.testing import Reply

from . import markup
from .routes import Routes

_INSIDE = ["a", "deep/b", "/docs/v%32/c", "deep/..%2Fd"]
_OUTSIDE = ["/docs/v20/", "../", "/p0", "..%2Fv20/", "/docs%2Fv2/a", "deep/%2e%2e/%2E%2E/v1/", "../v1/a"]


def add(routes: Routes, origins: list[str], random: Random) -> list[str]:
    """Serve two versions of a manual on each origin, and return the seeds that lead to some of them."""
    homes = [f"{origin}/docs/{version}/" for origin in origins for version in ("v2", "v1")]
    for origin in origins:
        routes[f"{origin}/docs*"] = Reply("no links")
    for home in homes:
        links = [*_INSIDE, *_OUTSIDE, f"{random.choice(homes)}a", "away"]
        body = '<link rel="next" href="next">' + "".join(f'<a href="{link}"></a>' for link in links)
        routes.serve(home, Reply(body, **routes.timing(random)), random)
        routes[f"{home}away"] = Reply(status=301, headers={"Location": f"{random.choice(homes)}landing"})
    seeds = []
    for number in range(random.randint(1, 3)):
        home, entrance = random.choice(homes), f"{random.choice(origins)}/latest{number}"
        body, headers = markup.refresh(home, random, at_once=True)
        ways = [Reply(status=301, headers={"Location": home}), Reply(body or "moved", headers=headers)]
        routes.serve(entrance, random.choice(ways), random)
        seeds.append(random.choice([entrance, entrance, home]))
    return list(dict.fromkeys(seeds))
