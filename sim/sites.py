"""The servers of a world: which URLs they have, and what leads where."""

from __future__ import annotations

from random import Random

import httpx

from trio_crawl import Request
from trio_crawl.testing import Reply, Web

from . import markup, sections, traps
from .recipes import Recipe
from .robots_files import RobotsFiles
from .routes import Routes, in_turn
from .troubles import Troubles

DOMAIN = "site.example"
LOOKALIKE = "https://evilsite.example"  # it ends as DOMAIN does, but is no subdomain of it
INTRANET = f"intranet.{DOMAIN}"
LONGEST_TRIP = 0.6  # one way, in seconds
_PRIVATE_URLS = [
    f"https://{INTRANET}/p0",
    "http://10.0.0.7/p0",
    "http://[::ffff:a00:7]/p0",
    "http://localhost/p0",
]
_GUEST = f"guest.{DOMAIN}"
_REDIRECTS = [301, 302, 303, 307, 308]


class Sites:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._random = recipe, recipe.random
        self._routes = Routes(self._has)
        self._robots: dict[str, RobotsFiles] = {}
        self.names = [f"h{n}.{DOMAIN}" for n in range(recipe.hosts)]
        self.origins = [origin for name in self.names for origin in self._origins_of(name)]
        # Each origin draws from its own stream, so a smaller recipe gives a part of the same web.
        for origin in self.origins:
            self._add_robots(origin, self._random(origin, "robots"))
            if self._has("sitemaps"):
                self._add_sitemaps(origin, self._random(origin, "sitemaps"))
            for number in range(recipe.pages):
                self._add_page(origin, number, self._random(origin, number))
        self.requests = self._add_requests()
        self.entrances: list[str] = []  # seeds that lead to a folder
        if self._has("no_parent"):
            self.entrances = sections.add(self._routes, self.origins[:3], self._random("sections"))

    def web(self) -> Web:
        trips = self._random("network")

        def latency(request: httpx.Request) -> tuple[float, float]:
            return trips.choice([0, 0.01, LONGEST_TRIP]), trips.choice([0, 0.01, 0.3])

        limits = {name: self._random(name).choice([0.5, 2.5]) for name in self.names[::2]}
        troubles = {
            name: Troubles(self._has, self._random(name, "troubles")) for name in [*self.names, _GUEST]
        }
        shared = {name: ["93.184.215.14"] for name in self.names if self._has("one_server")}
        return Web(
            {url: troubles[httpx.URL(url).host].around(route) for url, route in self._routes.items()},
            latency=latency if self._has("latency") else (0, 0),
            dns={
                **shared,
                INTRANET: ["192.168.1.4"],
                f"gone.{DOMAIN}": [],
                self.names[-1]: self._last_addresses(),
            },
            rate_limits=limits if self._has("rate_limits") else {},
        )

    def _last_addresses(self) -> list[str]:
        is_mixed = self._has("private") and not self._has("one_server")  # where it must stay on that server
        return ["93.184.215.14", *["10.1.1.1"] * is_mixed]

    def _has(self, feature: str) -> bool:
        return feature in self._recipe.features

    def _origins_of(self, name: str) -> list[str]:
        more = [f"https://{name}:8443", f"http://{name}"] if self._has("ports") else []
        return [f"https://{name}", *more[: self._random(name, "ports").randint(0, 2)]]

    def _add_robots(self, origin: str, random: Random) -> None:
        url = f"{origin}/robots.txt"
        files = self._robots[origin] = RobotsFiles(self._has, self._random(origin, "rules"))
        versions = [
            Reply(files.text([*self.origins, LOOKALIKE]), **self._routes.timing(random)) for _ in range(2)
        ]
        if not any(map(self._has, ("robots", "grammar", "crawl_delay"))) or random.random() < 0.15:
            versions = [Reply(status=random.choice([404, 403]), **self._routes.timing(random))] * 2
        if self._has("robots_redirects") and random.random() < 0.5:
            for hop in range(random.choice([1, 1, 2, 5, 6])):
                target = f"{random.choice(self.origins)}/rules/{self.origins.index(origin)}/{hop}"
                self._routes[url], url = Reply(status=301, headers={"Location": target}), target
        failures = []
        if self._has("robots_faults") and random.random() < 0.5:
            kinds = [Reply(status=500), Reply(status=429), Reply(fault="reset"), Reply(fault="stall")]
            kinds += [
                Reply("User-agent: *\nDisallow: /", fault="cut"),
                self._routes.told_to_wait(random, 503),
            ]
            failures = [random.choice(kinds) for _ in range(random.choice([1, 2, 9]))]
        # The failures may come only when it is asked for again, a day later.
        first = (
            versions[:1] if self._has("long_days") and self._random(origin, "later").random() < 0.6 else []
        )
        self._routes[url] = in_turn([*first, *failures, *versions])

    def _add_sitemaps(self, origin: str, random: Random) -> None:
        pages = "".join(f"<url><loc>{self._somewhere(origin, random)}</loc></url>" for _ in range(3))
        maps = [f"{origin}/sitemap.xml", *[f"https://{INTRANET}/sitemap.xml"] * self._has("private")]
        index = "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in maps)
        kind = {"Content-Type": "application/xml"}
        self._routes.serve(f"{origin}/sitemap.xml", Reply(f"<urlset>{pages}</urlset>", headers=kind), random)
        self._routes[f"{origin}/maps.xml"] = Reply(f"<sitemapindex>{index}</sitemapindex>", headers=kind)
        self._routes[f"{origin}/sitemap_index.xml"] = self._routes[f"{origin}/maps.xml"]

    def _add_page(self, origin: str, number: int, random: Random) -> None:
        pages = self._recipe.pages
        targets = [f"{origin}/p{n}" for n in (2 * number + 1, 2 * number + 2) if n < pages]
        targets += [self._somewhere(origin, random) for _ in range(random.randint(0, 3))]
        if self._has("redirects") and random.random() < 0.6:
            targets.append(self._add_chain(origin, number, random))
        if self._has("bugs") and random.random() < 0.4:
            self._routes[f"{origin}/bug{number}"] = Reply("no links")
            targets.append(f"{origin}/bug{number}")
        body = "".join(markup.anchor(self._has, origin, target, random) for target in targets)
        if number == 0:
            body += "".join(f'<a href="{path}"></a>' for path in self._add_corners(origin))
        sayings = [markup.directive(self._has, number == 0, random)]
        if self._has("directives") and any(sayings[0]):  # a page that only this one leads to
            body += f'<a href="/x/behind{number}"></a>'
        if self._has("refresh") and random.random() < 0.4:
            sayings.append(markup.refresh(f"/x/fresh{number}", random))
        if self._has("cookies") and random.random() < 0.5:
            sayings.append(markup.cookie(f"c{number}", DOMAIN, random))
        body += "".join(text for text, _ in sayings)
        headers = {name: value for _, fields in sayings for name, value in fields.items()}
        self._routes.serve(
            f"{origin}/p{number}", Reply(body, headers=headers, **self._routes.timing(random)), random
        )

    def _add_corners(self, origin: str) -> list[str]:
        """The paths that only a home page links to. Most are on two origins only, to keep a world small."""
        random, paths = self._random(origin, "corners"), []
        self._routes[f"{origin}/x/*"] = Reply("no links", **self._routes.timing(random))
        if self._has("calendar"):
            self._routes[f"{origin}/day/*"] = traps.calendar
            paths.append("/day/0")
        if origin not in self.origins[:2]:
            return paths
        if self._has("sessions"):
            self._routes[f"{origin}/shop/*"] = traps.shop(random.choice(traps.SESSION_FORMS))
            paths.append("/shop/")
        if self._has("mazes"):
            self._routes[f"{origin}/maze/*"] = traps.maze
            paths.append(random.choice(traps.MAZES))
        return paths + self._robots[origin].paths

    def _add_requests(self) -> list[Request]:
        """Seeds that are more than a URL. A state refuses to store credentials."""
        requests = []
        for number in range(2 * self._has("posts")):
            url = self._add_errand(f"form{number}", random := self._random("posts", number), least=0)
            body = random.choice([{"form": {"a": "1"}}, {"json": [1]}])
            requests.append(Request(url, method="POST", idempotent=random.choice([False, True]), **body))
        if self._has("own_credentials") and not self._has("crashes"):
            url = self._add_errand("account", random := self._random("own credentials"), least=1)
            own = [("Authorization", "Bearer 0wn"), ("Cookie", "own=0wn")]
            requests.append(Request(url, headers=dict(random.choice([own, own[:1], own[1:]]))))
        return requests

    def _add_errand(self, name: str, random: Random, least: int) -> str:
        """A chain of its own, which may leave its origin and come back, and often fails on the way."""
        home = random.choice(self.origins)
        away = random.choice([f"https://{_GUEST}", *(each for each in self.origins if each != home)])
        hops = [random.choice([home, away, away]) for _ in range(random.randint(least, 3))]
        chain = [f"{origin}/{name}-{n}" for n, origin in enumerate([home, *hops])]
        for url, target in zip(chain, [*chain[1:], None], strict=True):
            reply = (
                Reply(status=random.choice(_REDIRECTS), headers={"Location": target}) if target else Reply()
            )
            self._routes.serve(url, reply, random, shaky=0.4)
        return chain[0]

    def _somewhere(self, origin: str, random: Random) -> str:
        odd = [f"{LOOKALIKE}/p0", "https://other.example/p0", f"https://gone.{DOMAIN}/p0"] * self._has(
            "outside"
        )
        odd += _PRIVATE_URLS * self._has("private")
        if odd and random.random() < 0.3:
            return random.choice(odd)
        return (
            f"{random.choice([origin, random.choice(self.origins)])}/p{random.randint(0, self._recipe.pages)}"
        )

    def _add_chain(self, origin: str, number: int, random: Random) -> str:
        """Hops that end at a page, at one that only redirects reach, or back at one of themselves."""
        hosts = [origin, origin, random.choice(self.origins)]
        chain = [
            f"{random.choice(hosts)}/r{number}-{self.origins.index(origin)}-{n}"
            for n in range(random.randint(1, 3))
        ]
        hidden = f"{origin}/hidden{random.randint(0, 1)}"
        self._routes.setdefault(
            hidden, Reply(f'<a href="/p{self._recipe.pages + 1}">', **self._routes.timing(random))
        )
        end = random.choice([hidden, hidden, self._somewhere(origin, random), random.choice(chain)])
        end = "mailto:nobody@example.com" if random.random() < 0.05 else end
        for url, target in zip(chain, [*chain[1:], end], strict=True):
            status = random.choice(_REDIRECTS)
            self._routes.serve(
                url, Reply(status=status, headers={"Location": target}, **self._routes.timing(random)), random
            )
        return chain[0]
