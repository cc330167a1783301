"""The crawl whose states are in stores/004e557, and what must come of resuming it.

It was cut off, as by a kill, while it asked for a.example/last. By then b.example was parked by a 429 at
/busy, a.example/old had redirected to b.example/new, and the order for b.example/buy was still queued.
"""

import json
import subprocess
import sys
from pathlib import Path

from trio_crawl import Budget, Http, Politeness, Request, Retry, Scope, Spider, callback
from trio_crawl.testing import Reply, Web, simulate

FILES = Path(__file__).parent / "stores" / "004e557"
A, B, C = "https://a.example/", "https://b.example/", "https://c.example/"
WRITTEN = 1_800_000_000.0  # the wall time
OPTIONS = {
    "politeness": Politeness(delay=0, max_wait=1),
    "retry": Retry(backoff=0.01),
    "http": Http(headers={"Authorization": "Bearer 1"}),
    "scope": Scope(exclude=["/excluded"], max_depth=1),
    "budget": Budget(pages_per_host=10),
    "sitemaps": True,
}


def item(name, url, depth, referrer):
    return {"name": name, "url": url, "depth": depth, "from": referrer}


STORED = [item("B", B, 0, None), item("Café", A, 0, None), item("One", A + "one", 1, A)]
STORED += [item("App", A + "app", 1, A)]
TO_COME = [item("busy", B + "busy", 1, B), item("last", A + "last", 1, A), item("new", B + "new", 1, A)]
TO_COME += [{"name": 'PUT {"n":2} 7', "cart": ["é"]}]
SKIPS = ["depth", "excluded", "invalid", "max_pages_per_host", "nofollow", "robots", "scope", "trap"]
NO_PAGES = Budget(pages=0, pages_per_host=10)


class Market(Spider):
    def __init__(self, *seeds):
        self.seeds = seeds

    async def start(self):
        for seed in self.seeds:
            yield seed

    async def parse(self, page):
        if page.title == "Bug":
            raise ValueError("a bug")
        if page.title:
            yield {"name": page.title, "url": page.url, "depth": page.depth, "from": page.referrer}
        for link in page.links():
            yield page.follow(link, render=link.endswith("/app"))
        if page.url == A:
            yield Request("ftp://a.example/")
            yield Request(A + "old", priority=-1)
            yield Request(A + "last", priority=-2)
        if page.url == B:
            order = {"json": {"n": 2}, "headers": {"X-Till": "7"}, "meta": {"cart": ["é"]}, "priority": -1}
            yield Request(B + "buy", self.receipt, method="PUT", refetch=True, outside=True, **order)

    @callback
    async def receipt(self, page):
        yield {"name": page.title, **page.meta}


class Chute:
    """It cannot count, so the state remembers its place."""

    def __init__(self, items=()):
        self.items = list(items)

    async def write(self, items):
        self.items += items


class Shelf(Chute):
    """It held two items of its own when the crawl began."""

    async def count(self):
        return len(self.items)


def receipt(request):
    return Reply(f"<title>{request.method} {request.content.decode()} {request.headers['x-till']}</title>")


def resume(state, seconds_later=3600, **changes):
    """Only the state still knows that b.example was a seed: in scope, trusted and owed credentials."""
    pages = {url: Reply(f"<title>{url[18:]}</title>") for url in (A + "last", B + "busy", B + "new")}
    web = Web(pages | {B + "buy": receipt}, dns={"b.example": ["10.0.0.1"]})
    return simulate(
        web, Market(A), state=state, wall_clock=lambda: WRITTEN + seconds_later, **OPTIONS | changes
    )


def by_name(items):
    return sorted(items, key=lambda item: item["name"])


def exported(state):
    command = [sys.executable, "-m", "trio_crawl", "export", "-q", "--state", str(state)]
    return list(map(json.loads, subprocess.check_output(command).splitlines()))


def assert_totals_are_kept(report, requests, timings, store):
    """For a run that was allowed no page, while b.example is parked."""
    assert (report.requests, report.pages, report.items, report.pending) == (requests, 18, 4, 4)
    assert (report.retries, report.cache_hits, report.rendered) == (1, 1, 1)
    assert (report.statuses, report.errors) == ({"200": 16, "404": 1}, {"callback": 1})
    assert report.skipped == dict.fromkeys(SKIPS, 1)
    assert timings.items() <= report.timings.items()
    assert store.items() <= report.store.items()
    hosts = {
        name: [host[key] for key in ("pages", "errors", "delay", "paused")]
        for name, host in report.hosts.items()
    }
    assert hosts == {
        "a.example": [8, 1, 0.05, 0],
        "b.example": [2, 0, 0, 20],
        "c.example": [10, 0, 0, 0],
    }
    assert report.hosts["a.example"]["problem"] == "parse raised ValueError: a bug"
    assert report.hosts["b.example"]["problem"].startswith("parked: it asked for a pause of ")


def assert_resumes_whole(state, repeated, **options):
    """`repeated` are the stored items that `async for` gives again."""
    shelf, events = Shelf(["own", "own", *STORED[:2]]), []
    run = resume(state, stores=[shelf], on_event=events.append, **options)
    # A URL that was judged again would count as queued.
    assert run.report.recovered == {"queued": 4, "seen": 34}
    assert (run.report.stop_reason, run.report.statuses) == ("finished", {"200": 20, "404": 1})
    assert run.report.skipped == dict.fromkeys(SKIPS, 1)
    asked = [A + "last", A + "robots.txt", B + "busy", B + "buy", B + "new", B + "robots.txt"]
    assert sorted(exchange.url for exchange in run.log) == asked
    assert {exchange.headers["authorization"] for exchange in run.log} == {"Bearer 1"}
    assert sorted((event.url, event.method, event.attempt, event.redirected_from) for event in events) == [
        (A + "last", "GET", 1, ()),
        (B + "busy", "GET", 2, ()),
        (B + "buy", "PUT", 1, ()),
        (B + "new", "GET", 1, (A + "old",)),
    ]
    assert by_name(run.items) == by_name(repeated + TO_COME)
    assert exported(state) == STORED + run.items[len(repeated) :] == shelf.items[2:]
    # Had it forgotten that sitemaps were read, it would have added an entry to look for them.
    assert resume(state, **options).report.recovered == {"queued": 0, "seen": 34}
