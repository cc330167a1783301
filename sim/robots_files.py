"""A grammar of robots.txt: what a file says, and the many ways to write that down."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

Line = tuple[str, str]

_FOR_PAGES = ["Disallow /p1", "Disallow /p2$", "Disallow /*3", "Allow /p1$", "Disallow /r", "Allow /r0"]
# Rules that turn on one point of matching, each with paths on both sides of it.
_FINE_POINTS = {
    "Disallow /*.pdf$": ["/x/a.pdf", "/x/a.pdf.pdf", "/x/a.pdf?v=1", "/x/a.PDF"],
    "Disallow /x/*/cart*/old": ["/x/a/b/carts/old", "/x/old/cart"],
    "Disallow /x/find?q=": ["/x/find?q=1", "/x/find"],
    "Disallow /*?*sort=": ["/x/list?n=1&sort=up", "/x/sort=up"],
    "Disallow /x/end$": ["/x/end", "/x/end/", "/x/end?more"],
    "Disallow /x/%7eann, Disallow /x/~bob": ["/x/~ann", "/x/%7Ebob", "/x/ann"],
    "Disallow /x/café, Disallow /x/c%2fd": ["/x/caf%C3%A9", "/x/c%2Fd", "/x/c/d"],
    "Disallow /x/tie, Allow /x/tie, Disallow /x/tied": ["/x/tie", "/x/tied"],
    "Allow /x/in, Disallow /x/in/deep, Allow /x/in/*/ok": ["/x/in/a", "/x/in/deep", "/x/in/deep/ok"],
}
_DELAYS = ["0.1", "3", "1.9", "5.75", "20.5"]
_OTHERS = ["other", "trio", "crawl", "trio-crawler"]  # none of which is us


class RobotsFiles:
    """One origin's. They share their fine points, so that its pages can link to the `paths` at stake."""

    def __init__(self, has: Callable[[str], bool], random: Random) -> None:
        self._has, self._random = has, random
        points = random.sample(list(_FINE_POINTS), random.choice([1, 3, 4])) if has("grammar") else []
        self._fine = [rule for point in points for rule in point.split(", ")]
        self.paths = [path for point in points for path in _FINE_POINTS[point]]

    def text(self, sitemap_origins: list[str]) -> str:
        has, random = self._has, self._random
        rules = [*random.sample(_FOR_PAGES, random.randint(0, 3) * has("robots")), *self._fine]
        lines = [(name, value) for name, _, value in (rule.partition(" ") for rule in rules)]
        if has("crawl_delay") and random.random() < 0.7:
            lines.append(("Crawl-delay", random.choice(_DELAYS)))
        if has("sitemaps") and random.random() < 0.5:
            lines.append(("Sitemap", f"{random.choice(sitemap_origins)}/maps.xml"))
        us = random.choice(["*", "Trio-Crawl"])
        if has("grammar"):
            return self._written(self._in_groups(us, lines))
        lines = [*_group(["other"], [("Disallow", "/")]), *_group([us], lines)]
        return "".join(f"{name}: {value}\n" for name, value in lines)

    def _in_groups(self, us: str, lines: list[Line]) -> list[Line]:
        """Ours may be split in two and shared with other agents, among groups that are not for us."""
        random = self._random
        random.shuffle(lines)
        cut = len(lines) // 2 if random.random() < 0.5 else 0
        groups = []
        for part in filter(None, (lines[:cut], lines[cut:])):
            before, after = (random.sample(["ally", "friend"], random.randint(0, 1)) for _ in range(2))
            name = us if us == "*" else random.choice([us, us.lower(), us.upper(), f"{us}/1.0"])
            groups.append(_group([*before, name, *after], part))
        theirs = [_group([random.choice(_OTHERS)], [("Disallow", "/"), ("Crawl-delay", "40")])]
        theirs += [_group(["*"], [("Disallow", "/p2"), ("Allow", "/x/a.pdf")])] * (us != "*")
        for group in theirs:
            groups.insert(0 if random.random() < 0.25 else len(groups), group)
        return [line for group in groups for line in group]

    def _written(self, lines: list[Line]) -> str:
        random = self._random
        mark = "\ufeff" * (random.random() < 0.4)
        ends = random.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
        case = random.choice([str, str.lower, str.upper])
        form = random.choice(["{}: {}", "{}:{}", "  {} :\t{}  ", "{}: {} # Disallow: /p0", "{}: {}#note"])
        aside = random.choice([None, "", "# Disallow: /", "Noindex: /p0", "Disallow:"])
        written = []
        for name, value in lines:
            written.append(form.format(case(name), value))
            # An empty Disallow is a rule, and would part the agents of a group.
            if aside is not None and (name, aside) != ("User-agent", "Disallow:") and random.random() < 0.3:
                written.append(aside)
        text = mark + "".join(line + random.choice(ends) for line in written)
        return text.rstrip("\r\n") if random.random() < 0.3 else text


def _group(agents: list[str], lines: list[Line]) -> list[Line]:
    """It has a rule, as only that ends a group."""
    return [*(("User-agent", agent) for agent in agents), ("Disallow", "/never"), *lines]
