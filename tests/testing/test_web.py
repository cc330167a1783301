"""Routes, the network between, and the log."""

import httpx
import pytest
import trio

from trio_crawl import Http, Politeness, open_crawl
from trio_crawl.testing import Reply, Web, check

A = "https://a.example"


async def get(web, url, **options):
    async with httpx.AsyncClient(transport=web.transport, timeout=None) as client:
        return await client.get(url, **options)


async def texts(web, *paths):
    return [(await get(web, A + path)).text for path in paths]


async def test_a_list_is_served_in_turn_and_its_last_repeats():
    web = Web({f"{A}/": [Reply("1"), Reply("2")]})
    assert await texts(web, "/", "/", "/") == ["1", "2", "2"]


async def test_each_url_under_a_star_takes_its_own_turns():
    web = Web({f"{A}/*": [Reply("1"), Reply("2")]})
    assert await texts(web, "/x", "/y", "/x") == ["1", "1", "2"]


async def test_a_function_is_given_the_request():
    web = Web({f"{A}/*": lambda request: Reply(request.url.params["q"])})
    assert await texts(web, "/?q=1", "/x?q=2") == ["1", "2"]


async def test_an_exact_route_wins_and_then_the_longest_prefix():
    web = Web({f"{A}/*": Reply("any"), f"{A}/a/*": Reply("under"), f"{A}/a/b": Reply("exact")})
    assert await texts(web, "/a", "/a/c", "/a/b", "/a/b?q") == ["any", "under", "exact", "under"]


@pytest.mark.parametrize("url", ["http://a.example/", f"{A}:8443/", f"{A}/?q", "https://b.example/"])
async def test_other_urls_get_a_404(url):
    assert (await get(Web({f"{A}/": Reply()}), url)).status_code == 404


@pytest.mark.parametrize(
    ("route", "url"), [(A, f"{A}/"), ("https://A.example:443/", A), (f"{A}/é", f"{A}/%C3%A9")]
)
async def test_a_route_need_not_be_spelled_as_it_is_sent(route, url):
    assert (await get(Web({route: Reply()}), url)).status_code == 200


@pytest.mark.parametrize("latency", [(1, 2), lambda request: (1, 2)])
async def test_the_log_times_each_leg(latency, autojump_clock):
    web = Web({f"{A}/": Reply("x", latency=4, transfer=8)}, latency=latency)
    await get(web, A, headers={"X-Mark": "1"})
    [seen] = web.log
    assert (seen.method, seen.url, seen.status, seen.headers["x-mark"]) == ("GET", f"{A}/", 200, "1")
    assert (seen.sent, seen.arrived, seen.answered, seen.heard, seen.ended) == (0, 1, 5, 7, 15)


@pytest.mark.parametrize("route", [Reply(latency=4), [Reply(latency=4)], lambda request: Reply(latency=4)])
@pytest.mark.parametrize(("patience", "answer"), [(0.5, (None, None)), (3, (None, None)), (6, (200, 5))])
async def test_the_log_has_an_answer_that_left_before_its_client_gave_up(
    route, patience, answer, autojump_clock
):
    web = Web({f"{A}/": route}, latency=(1, 2))
    with trio.move_on_after(patience):
        await get(web, A)
    [seen] = web.log
    assert ((seen.status, seen.answered), seen.heard, seen.ended) == (answer, None, patience)


@pytest.mark.parametrize("route", [Reply(latency=2), [Reply(latency=2)]])
async def test_the_log_has_an_answer_that_is_still_on_its_way(route, autojump_clock):
    web, seen = Web({f"{A}/": route}, latency=(1, 5)), []
    async with trio.open_nursery() as nursery:
        nursery.start_soon(get, web, A)
        for _ in range(2):
            await trio.sleep(2)
            seen += [(each.status, each.answered) for each in web.log]
    assert seen == [(None, None), (200, 3)]


async def test_the_log_is_in_order_of_arrival(autojump_clock):
    web = Web({}, latency=lambda request: (5 if request.url.path == "/early" else 1, 0))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(get, web, f"{A}/early")
        await trio.sleep(1)
        await get(web, f"{A}/late")
    assert [(each.url, each.arrived) for each in web.log] == [(f"{A}/late", 2), (f"{A}/early", 5)]


@pytest.mark.parametrize(
    ("fault", "status", "ended"), [("reset", None, 2), ("stall", None, 7), ("cut", 200, 2)]
)
async def test_a_fault_is_logged_as_unfinished(fault, status, ended, autojump_clock):
    web = Web({f"{A}/": Reply("body", fault=fault)}, latency=(1, 1))
    with pytest.raises(httpx.TransportError):
        await get(web, A, timeout=7)
    assert [(each.status, each.complete, each.ended) for each in web.log] == [(status, False, ended)]


async def test_dns():
    web = Web({}, dns={"A.example": ["8.8.8.8", "10.0.0.1"], "gone.example": []})
    for url in (A, "https://a.example./", "http://localhost/"):
        await get(web, url)
    with pytest.raises(httpx.ConnectError):
        await get(web, "https://gone.example/")
    assert [each.address for each in web.log] == ["10.0.0.1", "10.0.0.1", "127.0.0.1"]


async def test_a_rate_limit_counts_from_the_last_request_served_on_its_host(autojump_clock):
    web = Web({f"{A}/": Reply()}, rate_limits={"A.example": 10})
    await get(web, A)
    await trio.sleep(2.5)
    assert (await get(web, A)).headers["retry-after"] == "8"
    await get(web, "https://b.example/")
    await trio.sleep(7.5)
    await get(web, A)
    assert [each.status for each in web.log] == [200, 429, 404, 200]


async def test_a_crawl_under_pytest_trio(autojump_clock):
    web = Web({f"{A}/": Reply('<a href="/x">'), f"{A}/x": Reply("<title>X</title>")})
    politeness = Politeness(delay=60)
    async with open_crawl(A, politeness=politeness, http=Http(transport=web.transport)) as crawl:
        titles = [record["title"] async for record in crawl]
    assert titles == [None, "X"]
    assert [each.arrived for each in web.log] == pytest.approx([0, 60, 120])
    check(web, politeness)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Reply(404), "body must be a string or bytes"),
        (lambda: Reply(status="200"), "status must be an HTTP status"),
        (lambda: Reply(fault="explode"), "fault must be one of"),
        (lambda: Reply(latency=-1), "0 or more"),
        (lambda: Reply(headers={"Retry-After": 5}), "'Retry-After' needs a string"),
        (lambda: Web({"/path": Reply()}), "needs a whole http or https URL"),
        (lambda: Web({f"{A}*": Reply()}), r"\* in its host"),
        (lambda: Web({A: "text"}), "must be a Reply"),
        (lambda: Web({A: []}), "must be a Reply"),
        (lambda: Web({}, latency=0.1), "a pair of seconds"),
        (lambda: Web({}, latency=(0, -1)), "0 or more"),
        (lambda: Web({}, dns={"a.example": "10.0.0.1"}), "a list of IP addresses"),
        (lambda: Web({}, rate_limits={A: 1}), "not a hostname"),
        (lambda: Web({}, rate_limits={"a.example": "1"}), "rate limit of a.example"),
    ],
)
def test_a_mistake_is_named_at_once(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()
