"""Users' spiders."""

import dataclasses
import itertools
import json

import httpx
import pytest
import trio
from test_library import HOME, OTHER, Site, crawled, fan, links, moved, path_of

from trio_crawl import Budget, FetchError, Http, Request, Response, Retry, Scope, Spider, callback, open_crawl
from trio_crawl.testing import Reply, Web, simulate


class Follower(Spider):
    """Yields each page's path or failure, and follows its links."""

    start_urls = [HOME]

    async def parse(self, page):
        yield path_of(page.url)
        for link in page.links():
            yield page.follow(link)

    async def failed(self, failure):
        yield path_of(failure.request.url), failure.status, failure.kind


class Asks(Follower):
    """Makes the given requests from the home page."""

    def __init__(self, *requests):
        self.requests = requests

    async def parse(self, page):
        if page.depth:
            yield path_of(page.url)
        else:
            for request in self.requests:
                yield request


async def test_a_callback_gets_its_page_and_meta_through_a_redirect(autojump_clock):
    class Shelf(Follower):
        async def parse(self, page):
            yield page.follow("old", self.book, meta={"shelf": page.title})

        @callback
        async def book(self, page):
            yield page.url, page.depth, page.referrer, page.seed, page.meta

    items, _ = await crawled(Site({"/": "<title>Poems</title>", "/old": moved("new"), "/new": ""}), Shelf())
    assert items == [(HOME + "new", 1, HOME, HOME, {"shelf": "Poems"})]


async def test_a_callback_that_raises_loses_its_output_and_is_logged(autojump_clock, caplog):
    class Buggy(Follower):
        async def parse(self, page):
            async for output in super().parse(page):
                yield output
            if page.title == "bad":
                raise KeyError("price")

    site = Site({"/": links("bad", "good"), "/bad": "<title>bad</title>" + links("lost"), "/good": ""})
    items, report = await crawled(site, Buggy())
    assert items == ["/", ("/bad", 200, "callback"), "/good"]
    assert (report.errors, report.statuses, report.pending) == ({"callback": 1}, {"200": 2}, 0)
    assert [record.exc_info[0] for record in caplog.records] == [KeyError]


async def test_a_callback_may_yield_inside_a_cancel_scope(autojump_clock):
    class Hasty(Follower):
        async def parse(self, page):
            with trio.move_on_after(1):
                yield "before"
                await trio.sleep_forever()
            yield "after"

    assert (await crawled(fan(0), Hasty()))[0] == ["before", "after"]


async def test_failed_covers_errors_and_statuses_but_not_an_unfollowed_redirect(autojump_clock):
    site = Site({"/": links("away", "gone", "bad"), "/away": moved(OTHER), "/bad": FetchError("tls", "old")})
    assert (await crawled(site, Follower()))[0] == ["/", ("/gone", 404, "status"), ("/bad", None, "tls")]


async def test_failed_may_ask_for_another_page(autojump_clock):
    class Persistent(Follower):
        async def failed(self, failure):
            yield Request(HOME + "mirror")

    assert (await crawled(Site({"/mirror": ""}), Persistent()))[0] == ["/mirror"]


async def test_only_a_request_that_names_a_callback_follows_through_to_a_known_page(autojump_clock):
    async def named(page):
        yield "named", path_of(page.url)

    site = Site({"/": "", "/x": moved("/"), "/y": moved("/")})
    items, _ = await crawled(site, Asks(Request(HOME + "x"), Request(HOME + "y", named)))
    assert items == [("named", "/")]


async def test_nofollow_scope_and_bad_urls_hold_for_a_spiders_requests(autojump_clock):
    site = Site({"/": '<a rel="nofollow" href="x">x</a>'})
    _, report = await crawled(site, Asks(Request(HOME + "x"), Request(OTHER), Request("mailto:a@a.example")))
    assert (site.paths, report.skipped) == (["/"], {"nofollow": 1, "scope": 1, "invalid": 1})


async def test_an_argument_wins_over_the_spiders_scope(autojump_clock):
    class Shallow(Follower):
        scope = Scope(max_depth=0)

    assert (await crawled(fan(1), Shallow()))[0] == ["/"]
    assert (await crawled(fan(1), Shallow(), scope=Scope()))[0] == ["/", "/0"]


async def test_identity_is_method_url_and_body(autojump_clock):
    url = HOME + "x"
    requests = [
        Request(url),
        Request(url, form={"q": 1}),
        Request(url, body="q=1"),
        Request(url, form={"q": 2}),
    ]
    await crawled(site := fan(0), Asks(*requests, Request(url + "#again")))
    assert [request.method for request in site.requests[1:]] == ["GET", "POST", "POST"]


@pytest.mark.parametrize(
    ("answer", "methods"),
    [(Response(500), ["POST"]), (moved("y", 303), ["POST", "GET"]), (moved("y", 307), ["POST", "POST"])],
)
async def test_a_post_is_never_retried_and_is_redirected_as_a_browser_does(autojump_clock, answer, methods):
    await crawled(site := Site({"/": "", "/x": answer}), Asks(Request(HOME + "x", json=[1])))
    assert [(request.method, request.json) for request in site.requests[1:]] == [
        (method, [1] if method == "POST" else None) for method in methods
    ]


async def test_a_higher_priority_goes_first_and_ties_keep_their_order(autojump_clock):
    ranks = {"low": -1, "one": 0, "two": 0, "high": 5}
    await crawled(site := fan(0), Asks(*(Request(HOME + name, priority=n) for name, n in ranks.items())))
    assert site.paths == ["/", "/high", "/one", "/two", "/low"]


async def test_a_late_priority_overtakes_a_queue(autojump_clock):
    class Urgent(Follower):
        async def parse(self, page):
            for link in page.links():
                yield page.follow(link)
            if page.title == "3":
                yield page.follow("urgent", priority=1)

    await crawled(site := fan(50), Urgent())
    assert site.paths[4:7] == ["/3", "/urgent", "/4"]


async def test_refetch_polls_a_url_that_was_seen(autojump_clock):
    class Poller(Follower):
        async def parse(self, page):
            yield page.html
            if page.html != "done":
                yield page.follow(page.url, refetch=True)

    items, report = await crawled(Site({"/": ["wait", "still", "done"]}), Poller())
    assert (items, report.pages) == (["wait", "still", "done"], 3)


async def test_start_streams(autojump_clock):
    class Slow(Follower):
        async def start(self):
            yield HOME
            await trio.sleep(1000)
            yield Request(OTHER)

    async with open_crawl(Slow(), fetcher=Site({"/": "", OTHER: ""})) as crawl:
        arrivals = [(item, trio.current_time() > 1000) async for item in crawl]
    assert arrivals == [("/", False), (OTHER, True)]


async def test_an_endless_start_ends_with_the_budget(autojump_clock):
    class Endless(Follower):
        async def start(self):
            for number in itertools.count():
                yield f"{HOME}{number}"

    items, report = await crawled(fan(5), Endless(), budget=Budget(pages=3))
    assert (items, report.stop_reason) == (["/0", "/1", "/2"], "max_pages")


async def test_setup_runs_first_and_shares_its_cookies(autojump_clock):
    class Member(Follower):
        async def setup(self, client):
            await client.request(Request(HOME + "login", form={"user": "ann"}))

    seen = []

    def answer(request):
        seen.append((request.url.path, request.content, request.headers.get("Cookie")))
        return httpx.Response(200, headers={"Set-Cookie": "id=7"} if request.method == "POST" else {})

    await crawled(None, Member(), http=Http(transport=httpx.MockTransport(answer)))
    assert seen[1:] == [("/login", b"user=ann", None), ("/", b"", "id=7")]


class BadSetup(Follower):
    async def setup(self, client):
        raise KeyError("password")


class BadStart(Follower):
    async def start(self):
        yield HOME
        raise KeyError("seeds")


@pytest.mark.parametrize("spider", [BadSetup, BadStart])
async def test_an_exception_in_setup_or_start_ends_the_run_bare(autojump_clock, spider):
    with pytest.raises(KeyError):
        await crawled(fan(0), spider())


async def test_a_stored_item_is_a_dataclass_or_json_and_anything_else_fails_its_page(
    autojump_clock, tmp_path
):
    @dataclasses.dataclass
    class Book:
        name: str

    class Books(Follower):
        start_urls = [HOME + "0", HOME + "1"]

        async def parse(self, page):
            yield Book(page.title) if page.title == "0" else {"tags": object()}

    items, _ = await crawled(fan(2), Books(), stores=[tmp_path / "books.jsonl"])
    lines = (tmp_path / "books.jsonl").read_text().splitlines()
    assert items[0] == Book("0")
    assert list(map(json.loads, lines)) == [{"name": "0"}, ["/1", 200, "callback"]]


def test_setup_may_choose_the_start_urls():
    class Late(Follower):
        async def setup(self, client):
            self.start_urls = [(await client.get(HOME)).text()]

    assert simulate(Web({HOME: Reply(OTHER), OTHER: Reply()}), Late()).items == [OTHER]


def test_an_error_in_setup_is_not_hidden_by_the_start_urls_that_it_left():
    class Late(Follower):
        async def setup(self, client):
            self.start_urls = None
            raise KeyError("the login failed")

    with pytest.raises(KeyError, match="the login failed"):
        simulate(Web({}), Late())


def test_setup_reaches_a_private_host_before_start_has_named_its_seeds_but_links_do_not():
    class Streams(Follower):
        scope = Scope(domains=["10.0.0.1"])

        async def setup(self, client):
            await client.get("http://10.0.0.1/login")

        async def start(self):
            yield HOME

    run = simulate(Web({HOME: Reply("<a href=http://10.0.0.1/x></a>")}), Streams())
    assert "http://10.0.0.1/login" in [exchange.url for exchange in run.log]
    assert run.items == ["/", ("http://10.0.0.1/x", None, "private")]


@pytest.mark.parametrize("path", ["robots.txt", "login"])
def test_a_host_that_parks_during_setup_ends_the_run_as_parked(path):
    class LogsIn(Follower):
        async def setup(self, client):
            await client.get(HOME + "login")

    report = simulate(Web({HOME + path: Reply(status=429, headers={"Retry-After": "9000"})}), LogsIn()).report
    assert (report.stop_reason, report.pending) == ("parked", 1)


@pytest.mark.parametrize("stored", [False, True])
def test_refetch_follows_a_redirect_to_where_it_led_before(stored, tmp_path):
    class Polls(Follower):
        async def parse(self, page):
            yield page.text()
            if page.text() == "wait":
                yield Request(HOME, refetch=True)

    web = Web(
        {HOME: Reply(status=302, headers={"Location": "/job"}), HOME + "job": [Reply("wait"), Reply("ok")]}
    )
    assert simulate(web, Polls(), state=tmp_path / "state" if stored else None).items == ["wait", "ok"]


def test_the_password_of_an_unusable_url_reaches_no_event():
    events = []
    simulate(Web({HOME: Reply()}), Asks(Request("ftp://me:secret@a.example/")), on_event=events.append)
    assert events[-1].url == "ftp://me:***@a.example/"


def test_the_time_budget_ends_a_backoff_in_setup():
    class LogsIn(Follower):
        async def setup(self, client):
            await client.get(HOME)

    run = simulate(
        Web({HOME: Reply(status=500)}), LogsIn(), budget=Budget(seconds=5), retry=Retry(backoff=60)
    )
    assert (run.report.stop_reason, run.report.seconds) == ("max_duration", 5)


def test_a_start_that_is_no_async_generator_is_named():
    class Plain(Follower):
        def start(self):
            yield HOME

    with pytest.raises(TypeError, match=r"Plain\.start must be an async generator"):
        simulate(Web({}), Plain())


def test_a_callback_is_refused_where_there_is_no_spider_to_run_it():
    with pytest.raises(ValueError, match="needs a Spider"):
        simulate(Web({}), [Request("https://a.example/", print)])
