"""A site for members whose sessions lapse, a spider that logs in to it, and S1 for such a crawl."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from urllib.parse import parse_qs

import httpx
import trio

from trio_crawl import Client, Page, Spider
from trio_crawl._api.options import CrawlOptions
from trio_crawl._engine.crawl import open_with
from trio_crawl._engine.internals import Internals
from trio_crawl.testing import Reply, Web
from trio_crawl.testing._check import violation
from trio_crawl.testing._clockwork import run_seeded
from trio_crawl.testing._judge import rules as politeness
from trio_crawl.testing._judge.case import Breach
from trio_crawl.testing._simulate import FOR_EVER, case_of, fake_wall_clock

from .crashes import MortalTransport
from .notation import HOME

FORM = '<form method=post action="/login"><input name=password type=password></form>'
# How a site answers someone who is not logged in.
REFUSALS = {
    "to the login": lambda path: Reply(status=302, headers={"Location": "/login"}),
    "to the login and back": lambda path: Reply(status=302, headers={"Location": f"/login?next={path}"}),
    "to the home page": lambda path: Reply(status=302, headers={"Location": "/"}),
    "a form in place": lambda path: Reply(FORM),
    "401": lambda path: Reply(FORM, status=401),
    "403": lambda path: Reply(FORM, status=403),
}


@dataclass
class Club:
    """Its home page links to its rows. A session is good for `visits` pages."""

    rows: int
    visits: int
    refusal: str = "to the login"
    latency: float = 0.0  # the most
    passwords: int = 1000  # how many logins it accepts
    logins: int = 0
    _left: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        random = Random(0)
        self.web = Web(
            {f"{HOME}/robots.txt": Reply(status=404), f"{HOME}/login*": self._login, f"{HOME}/*": self._page},
            latency=lambda request: (random.uniform(0, self.latency), random.uniform(0, self.latency)),
        )

    @property
    def paths(self) -> list[str]:
        return sorted(["/", *(f"/row/{number}" for number in range(self.rows))])

    def _login(self, request: httpx.Request) -> Reply:
        if request.method == "GET":
            is_in = self._left[request.headers.get("cookie", "")] > 0
            return Reply(status=302, headers={"Location": "/welcome"}) if is_in else Reply(FORM)
        self.logins += 1
        if parse_qs(request.content.decode()) != {"password": ["right"]} or self.logins > self.passwords:
            return Reply(FORM)
        self._left[cookie := f"session={self.logins}"] = self.visits
        return Reply(headers={"Set-Cookie": cookie})

    def _page(self, request: httpx.Request) -> Reply:
        path, cookie = request.url.path, request.headers.get("cookie", "")
        if self._left[cookie] == 0:
            is_the_door = path == "/" and self.refusal == "to the home page"
            return Reply(FORM) if is_the_door else REFUSALS[self.refusal](path)
        self._left[cookie] -= 1
        links = "".join(f'<a href="{each}">row</a>' for each in self.paths) if path == "/" else ""
        return Reply(f"<h1>{path}</h1>{links}")


class Member(Spider):
    start_urls = [f"{HOME}/"]

    def __init__(self) -> None:
        self.setups: list[list[float]] = []  # when each began, and ended if it did

    async def setup(self, client: Client) -> None:
        self.setups.append(times := [trio.current_time()])
        form = await client.get(f"{HOME}/login")
        await client.request(form.submit("form", {"password": "right"}))
        times.append(trio.current_time())

    def is_logged_out(self, page: Page) -> bool:
        return bool(page.select("input[type=password]"))

    async def parse(self, page: Page):
        yield {"path": page.text("h1")}
        for link in page.links():
            yield page.follow(link)


def check_logins(club: Club, options: CrawlOptions, seed: int, lifetimes: Sequence[float] = ()) -> None:
    """Crawl the club, with a kill at the end of each lifetime. Raises `Violation` for a breach of S1."""
    spider = Member()
    with tempfile.TemporaryDirectory() as folder:
        items = run_seeded(lambda: _crawl(club, spider, options, lifetimes, Path(folder)), seed)
    case = case_of(club.web.log, spider, spider.start_urls, options)
    case.has_state = True
    broken = {name: list(rule(case)) for name, rule in politeness.rules_for(case).items()}
    broken["S1"] = list(_s1(club, spider, options, items, len(lifetimes)))
    if broken := {name: found for name, found in broken.items() if found}:
        raise violation(broken, f"It was {club}, with seed {seed} and kills after {list(lifetimes)}.")


async def _crawl(
    club: Club, spider: Member, options: CrawlOptions, lifetimes: Sequence[float], root: Path
) -> list[str]:
    async def live(transport: MortalTransport, folder: Path) -> None:
        own = replace(options, state=folder / "state", stores=[folder / "items.jsonl"], random_seed=0)
        own = replace(own, http=replace(options.http, transport=transport), wall_clock=fake_wall_clock)
        async with open_with(spider, own, Internals(transport.resolve)) as crawl:
            await crawl.wait()

    (folder := root / "0").mkdir()
    for process, lifetime in enumerate(lifetimes):
        transport, heir = MortalTransport(club.web, process), root / str(process + 1)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(live, transport, folder)
            await trio.sleep(lifetime)
            folder = shutil.copytree(folder, heir, ignore=shutil.ignore_patterns("*-shm"))
            transport.die()
            nursery.cancel_scope.cancel()
        await trio.sleep(2 * club.latency)  # for what is still on its way
    with trio.fail_after(FOR_EVER):
        await live(MortalTransport(club.web, len(lifetimes)), folder)
    return [json.loads(line)["path"] for line in (folder / "items.jsonl").read_text().splitlines()]


def _s1(club: Club, spider: Member, options: CrawlOptions, items: list[str], kills: int) -> Iterator[Breach]:
    if sorted(items, key=str) != club.paths:
        yield Breach(f"the items are {items}, and not each page once", [])
    rows = [each for each in club.web.log if each.url.startswith(f"{HOME}/row/")]
    for began, ended in (times for times in spider.setups if len(times) == 2):
        if during := [each for each in rows if began < each.ended and each.sent < ended]:
            yield Breach("a page was fetched while setup ran, so under the login that had lapsed", during)
    served = Counter(each.url for each in rows if each.status == 200 and b"<h1>" in each.response_body)
    if served.total() - len(served) > kills * 2 * options.concurrency:
        yield Breach("pages that had been served were asked for again", rows)
    visits = sum(each.status == 200 and b"<h1>" in each.response_body for each in club.web.log)
    if club.logins > 1 + kills + (visits + kills * options.concurrency) // club.visits:
        yield Breach(f"there were {club.logins} logins, which is more than one for each lapse", [])
