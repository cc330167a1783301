"""What the sites hold on each night, and what goes wrong on it. It is all drawn before the first crawl."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from random import Random

from ..recipes import Recipe

HOUR, DAY = 3600.0, 86400.0


@dataclass(frozen=True)
class Doc:
    """What is at one URL."""

    status: int = 200
    title: str = ""
    text: str = ""
    links: tuple[str, ...] = ()  # of a page or a sitemap; a redirect has one, its target
    wares: tuple[tuple[str, int], ...] = ()  # each one's SKU and price

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302)


MISSING = Doc(404)


@dataclass(frozen=True)
class Outage:
    origin: str
    failure: str
    start: float  # after the night's
    seconds: float


@dataclass
class Night:
    docs: dict[str, Doc]
    disallowed: frozenset[str] = frozenset()
    gap: float = DAY  # since the last night's end
    broken: dict[str, str] = field(default_factory=dict)  # the URLs that fail all night, and how
    flaky: dict[str, str] = field(default_factory=dict)  # those that fail once
    outage: Outage | None = None
    budget: int | None = None  # of pages, for the first run that is not killed
    kills: tuple[int, ...] = ()  # for each of the first runs, the step at which it dies
    is_cut_short: bool = False  # a round that is left unfinished waits for the next night

    def at(self, url: str) -> Doc:
        return self.docs.get(url, MISSING)

    @property
    def is_calm(self) -> bool:
        return not (self.broken or self.flaky or self.outage or self.budget or self.kills)


def sitemap_of(origin: str) -> str:
    return f"{origin}/sitemap.xml"


def origin_of(url: str) -> str:
    return "/".join(url.split("/")[:3])


def draw_nights(recipe: Recipe, origins: list[str], has_sitemaps: bool) -> list[Night]:
    """A first night, some with edits and troubles, a calm one, and two on which nothing happens."""
    editor = _Editor(origins, has_sitemaps)
    for number in range(min(10, 1 + recipe.pages * len(origins))):
        editor.add(recipe.random("page", number))
    nights = []
    for number in range(recipe.random("nights").randint(2, 4)):
        for turn in range(recipe.random("edits", number).choice([1, 2, 4, 0]) if number else 0):
            editor.edit(recipe.random("edit", number, turn))
        nights.append(night := editor.night())
        night.gap = recipe.random("gap", number).choice([DAY, 3 * DAY, HOUR, 3])
        if (random := recipe.random("troubles", number)).random() < (0.75 if number else 0.25):
            _add_troubles(night, origins, random)
    return [*nights, *(editor.night() for _ in range(3))]


def _add_troubles(night: Night, origins: list[str], random: Random) -> None:
    urls = [*night.docs, *(f"{origin}/robots.txt" for origin in origins)]
    if random.random() < 0.4:
        night.broken = {random.choice(urls): random.choice(["500", "reset", "cut", "503"]) for _ in range(2)}
    if random.random() < 0.3:
        night.flaky = {random.choice(urls): random.choice(["503", "429", "parks", "reset"]) for _ in range(2)}
    if random.random() < 0.3:
        failure, start = random.choice(["503", "reset", "429", "stall"]), random.choice([0, 1.5, 4, 10])
        night.outage = Outage(random.choice(origins), failure, start, random.choice([3, 30, HOUR]))
    if random.random() < 0.25:
        night.budget = random.randint(1, 5)
    if random.random() < 0.5:
        night.kills = tuple(random.randint(1, 60 + 25 * len(night.docs)) for _ in range(random.randint(1, 3)))
    night.is_cut_short = random.random() < 0.25


class _Editor:
    """Owns the sites as they now are. A home page is never taken away."""

    def __init__(self, origins: list[str], has_sitemaps: bool) -> None:
        self._origins, self._has_sitemaps = origins, has_sitemaps
        self._docs = {f"{origin}/": Doc(title="Home", text="Welcome") for origin in origins}
        self._listed: set[str] = set()
        self._disallowed: set[str] = set()
        self._removed: dict[str, Doc] = {}
        self._serial = 0

    def night(self) -> Night:
        docs = dict(self._docs)
        for origin in self._origins if self._has_sitemaps else ():
            own = (url for url in self._pages if url in self._listed and origin_of(url) == origin)
            docs[sitemap_of(origin)] = Doc(links=tuple(own))
        return Night(docs, frozenset(self._disallowed))

    def edit(self, random: Random) -> None:
        anywhere = [self._retitle, self._reword, self._link, self._unlink, self._move_link]
        anywhere += [self._reprice, self._move_ware, self._copy_ware, self._sell_out]
        inner = [self._delete, self._rename, self._merge, self._toggle_listing, self._toggle_robots]
        change = random.choice([*anywhere, *inner, self.add, self._restore])
        urls = [url for url in self._pages if change not in inner or not url.endswith("/")]
        if change in (self.add, self._restore):
            change(random)
        elif urls:
            change(random.choice(urls), random)

    def add(self, random: Random) -> None:
        number, parents = self._next(), self._pages
        url = f"{random.choice(self._origins)}/p{number}"
        self._docs[url] = Doc(200, f"Page {number}", f"Text {number}", wares=((f"w{number}", 1),))
        for _ in range(random.choice([1, 1, 2, 0])):
            self._append(random.choice(parents), links=(url,))
        if random.random() < 0.3:
            self._link(url, random)
        if random.random() < 0.8:
            self._listed.add(url)

    @property
    def _pages(self) -> list[str]:
        return [url for url, doc in self._docs.items() if doc.status == 200]

    def _next(self) -> int:
        self._serial += 1
        return self._serial

    def _set(self, url: str, **changes) -> None:
        self._docs[url] = replace(self._docs[url], **changes)

    def _append(self, url: str, links: tuple[str, ...] = (), wares: tuple[tuple[str, int], ...] = ()) -> None:
        doc = self._docs[url]
        self._set(url, links=doc.links + links, wares=tuple(dict(doc.wares + wares).items()))

    def _retitle(self, url: str, random: Random) -> None:
        self._set(url, title=f"Title {self._next()}")

    def _reword(self, url: str, random: Random) -> None:
        self._set(url, text=f"Text {self._next()}")

    def _link(self, url: str, random: Random) -> None:
        self._append(url, links=(random.choice(list(self._docs)),))

    def _unlink(self, url: str, random: Random) -> None:
        self._set(url, links=self._docs[url].links[1:])

    def _move_link(self, url: str, random: Random) -> None:
        moved = self._docs[url].links[:1]
        self._unlink(url, random)
        self._append(random.choice(self._pages), links=moved)

    def _reprice(self, url: str, random: Random) -> None:
        self._set(url, wares=tuple((sku, price + 1) for sku, price in self._docs[url].wares))

    def _sell_out(self, url: str, random: Random) -> None:
        self._set(url, wares=self._docs[url].wares[1:])

    def _copy_ware(self, url: str, random: Random) -> None:
        self._append(random.choice(self._pages), wares=self._docs[url].wares[:1])

    def _move_ware(self, url: str, random: Random) -> None:
        moved = self._docs[url].wares[:1]
        self._sell_out(url, random)
        self._append(random.choice(self._pages), wares=moved)

    def _delete(self, url: str, random: Random) -> None:
        self._removed[url], self._docs[url] = self._docs[url], Doc(random.choice([404, 410]))

    def _rename(self, url: str, random: Random) -> None:
        new = f"{origin_of(url)}/p{self._next()}"
        self._removed[url] = self._docs[new] = self._docs[url]
        self._docs[url] = Doc(301, links=(new,))
        if url in self._listed and random.random() < 0.5:
            self._listed.add(new)

    def _merge(self, url: str, random: Random) -> None:
        target = random.choice([each for each in self._pages if each != url])
        self._removed[url], self._docs[url] = self._docs[url], Doc(302, links=(target,))

    def _restore(self, random: Random) -> None:
        if self._removed:
            url = random.choice(list(self._removed))
            self._docs[url] = self._removed.pop(url)

    def _toggle_listing(self, url: str, random: Random) -> None:
        self._listed ^= {url}

    def _toggle_robots(self, url: str, random: Random) -> None:
        self._disallowed ^= {url}
