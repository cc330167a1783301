"""What the link checker needs of a spider, used as any other spider would."""

from itertools import pairwise

from trio_crawl import Fetched, Politeness, Request, Scope, Spider
from trio_crawl.testing import Reply, Web, simulate

SITE, OTHER = "https://site.example/", "https://other.example/"


class Asking(Spider):
    start_urls = [SITE]

    def __init__(self, *requests):
        self.requests = requests

    async def parse(self, page):
        yield page.url, len(page.body)
        for request in self.requests:
            yield request


def web():
    moved = Reply(status=301, headers={"Location": "https://third.example/#top"})
    return Web(
        {SITE: Reply(), f"{OTHER}moved": moved, f"{OTHER}*": Reply(), "https://third.example/": Reply()}
    )


def pages(run):
    return [url for url, _ in run.items]


def test_an_outside_request_may_leave_the_scope_but_not_for_what_is_excluded():
    requests = [Request(OTHER + path, outside=True) for path in ("moved", "excluded")]
    run = simulate(web(), Asking(*requests, Request(f"{OTHER}plain")), scope=Scope(exclude="excluded"))
    assert pages(run) == [SITE, "https://third.example/"]
    assert run.report.skipped == {"excluded": 1, "scope": 1}


def test_outside_hosts_have_their_own_politeness():
    spider = Asking(Request(f"{OTHER}a", outside=True), Request(f"{OTHER}b", outside=True))
    run = simulate(web(), spider, politeness=Politeness(delay=0, outside=Politeness(delay=5)))
    assert [b.arrived - a.arrived for a, b in pairwise(run.log)] == [0, 0, 5, 5]


def test_a_body_that_is_not_wanted_is_not_downloaded():
    class Choosy(Asking):
        def wants_body(self, request, response):
            return request.url == SITE and response.status == 200

    run = simulate(Web({f"{SITE}*": Reply("x" * 100_000)}), Choosy(Request(f"{SITE}large")))
    assert run.items == [(SITE, 100_000), (f"{SITE}large", 0)]


def test_each_hop_tells_its_method_its_location_and_its_chain():
    events = []
    simulate(web(), Asking(Request(f"{OTHER}moved", method="HEAD", outside=True)), on_event=events.append)
    assert [(e.method, e.location, e.redirected_from) for e in events if isinstance(e, Fetched)] == [
        ("GET", None, ()),
        ("HEAD", "https://third.example/#top", ()),
        ("HEAD", None, (f"{OTHER}moved",)),
    ]


def test_an_idle_spider_is_asked_until_it_has_nothing_new():
    class Thorough(Asking):
        rounds = 0

        def idle(self):
            self.rounds += 1
            return [Request(f"{SITE}{min(self.rounds, 2)}"), Request(OTHER)]

    run = simulate(Web({f"{SITE}*": Reply()}), spider := Thorough())
    assert (pages(run), spider.rounds) == ([SITE, f"{SITE}1", f"{SITE}2"], 3)
    assert (run.report.stop_reason, run.report.skipped) == ("finished", {"scope": 1})
