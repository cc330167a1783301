"""`check` on plain httpx code. Each rule is broken by one client, and kept by one that barely differs."""

from contextlib import suppress

import httpx
import pytest
import trio

from trio_crawl import Politeness, Retry
from trio_crawl.testing import Reply, Violation, Web, check

A, B = "https://a.example", "https://b.example"
ROBOTS = f"{A}/robots.txt"
ROUTES = {
    ROBOTS: Reply("User-agent: *\nDisallow: /private"),
    f"{A}/*": Reply("hello"),
    f"{A}/slow": Reply(latency=3),
    f"{A}/busy": Reply(status=429, headers={"Retry-After": "60"}),
    f"{A}/overloaded": Reply(status=503),
    f"{A}/login": Reply(headers={"Set-Cookie": "id=7"}),
    "https://delay.example/robots.txt": Reply("User-agent: *\nCrawl-delay: 5"),
    "https://down.example/robots.txt": Reply(status=500),
    "https://reset.example/robots.txt": Reply(fault="reset"),
}
COOKIE = {"Cookie": "id=7"}


async def visit(*plan):
    """Each step is the time at which to send a request, its URL, and perhaps its headers."""
    web = Web(ROUTES)

    async def get(time, url, headers=None):
        await trio.sleep_until(time)
        with suppress(httpx.ReadError):
            await client.get(url, headers=headers)

    async with httpx.AsyncClient(transport=web.transport) as client, trio.open_nursery() as nursery:
        for step in plan:
            nursery.start_soon(get, *step)
    return web


@pytest.mark.parametrize(
    ("rule", "opening", "polite", "impolite"),
    [
        ("P1", [], (1, A), (0.9, A)),
        ("P1", [], (1, "http://a.example:81/robots.txt"), (0.9, "http://a.example:81/robots.txt")),
        (
            "P1",
            [(0, "https://delay.example/robots.txt")],
            (5, "https://delay.example"),
            (4, "https://delay.example"),
        ),
        ("P2", [(1, f"{A}/slow")], (4.1, A), (3.9, A)),
        ("P3", [], (1, A), (1, "http://a.example/")),
        ("P3", [], (86_399, A), (86_401, A)),
        ("P4", [], (1, f"{A}/public"), (1, f"{A}/private")),
        (
            "P5",
            [(0, f"{B}/robots.txt"), (0, "https://down.example/robots.txt")],
            (1, B),
            (1, "https://down.example"),
        ),
        ("P5", [(0, "https://reset.example/robots.txt")], (1, A), (1, "https://reset.example")),
        ("P6", [(1, f"{A}/busy")], (61, A), (60, A)),
        ("P7", [(1, f"{A}/overloaded")], (6, A), (5, A)),
        ("P10", [], (1, A, {"User-Agent": "me"}), (1, A, {"User-Agent": ""})),
        ("P10", [(0, f"{B}/robots.txt"), (1, f"{A}/login")], (2, A, COOKIE), (2, B, COOKIE)),
    ],
)
@pytest.mark.parametrize("is_polite", [True, False])
async def test_each_rule(rule, opening, polite, impolite, is_polite, autojump_clock):
    last = polite if is_polite else impolite
    web = await visit((0, ROBOTS), *opening, last)
    assert web.log[-1].arrived == last[0]
    if is_polite:
        check(web, retry=Retry(backoff=10))
        return
    with pytest.raises(Violation) as caught:
        check(web, retry=Retry(backoff=10))
    assert caught.value.rule == rule
    assert caught.value.exchanges[-1] is web.log[-1]


async def test_concurrency_is_judged_when_it_is_given(autojump_clock):
    web = await visit((0, ROBOTS), (1, f"{A}/slow"), (2, f"{B}/robots.txt"))
    check(web)
    check(web, concurrency=2)
    with pytest.raises(Violation, match="2 requests were open, with concurrency=1"):
        check(web, concurrency=1)


async def test_a_host_is_held_to_its_own_policy(autojump_clock):
    web = await visit((0, A), (0.1, f"{A}/private"))
    own = Politeness(delay=0.1, robots=False)
    check(web, Politeness(hosts={"a.example": own}))
    with pytest.raises(Violation):
        check(web, Politeness(hosts={"b.example": own}))


async def test_a_violation_gives_each_rule_its_exchanges_and_a_way_to_replay(autojump_clock):
    web = await visit((0, ROBOTS), (1, f"{A}/busy"), (2, f"{A}/private"), (3, A))
    with pytest.raises(AssertionError) as caught:
        check(web)
    message = str(caught.value)
    assert message.startswith("P4: No disallowed URL is requested, by any route.")
    assert "\nP6: " in message
    assert "a.example was paused for 59.000 s more (and 1 more)" in message
    assert f"1.000 s  GET {A}/busy -> 429, Retry-After: 60" in message
    assert "To replay it" in message.splitlines()[-1]
