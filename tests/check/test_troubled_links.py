"""A check waits out its own site's trouble, and nobody else's."""

import socket
from collections import Counter

import pytest
from servers import RESET, Server, own_address, reply
from troubles import CHALLENGE, Ailing, links

from trio_crawl import Budget, Http, Politeness, Retry
from trio_crawl.check import check_links
from trio_crawl.testing import Reply, Web

LINKS = 12


async def check(site, **politeness):
    politeness = Politeness(delay=0, **politeness)
    return await check_links(site.url(), politeness=politeness, retry=Retry(backoff=0.002), external_delay=0)


def linking_to(origin):
    return Server({"/": links(f"{origin}/{number}" for number in range(LINKS))})


async def test_an_outside_host_that_refuses_connections_is_broken():
    with socket.socket() as bound:
        bound.bind((own_address(), 0))
        with linking_to("http://{}:{}".format(*bound.getsockname())) as site:
            report = await check(site)
    assert (len(report.broken), len(report.unchecked), report.complete) == (LINKS, 0, True)


@pytest.mark.parametrize("failure", [reply(status=500), RESET], ids=["500", "reset"])
async def test_a_dead_outside_link_gets_its_retries_and_no_more(failure):
    routes = {"/robots.txt": reply(status=404, headers={"Connection": "close"})}
    with Server(routes, default=failure) as outside, linking_to(outside.origin) as site:
        report = await check(site)
    assert (len(report.broken), len(report.unchecked), report.complete) == (LINKS, 0, True)
    assert Counter(seen.method for seen in outside.log[1:]) == {"HEAD": 4 * LINKS, "GET": 4 * LINKS}


@pytest.mark.parametrize("challenge", [CHALLENGE, reply(status=402)], ids=["cloudflare", "402"])
async def test_a_challenge_is_unchecked(challenge):
    with Server({"/robots.txt": reply()}, default=challenge) as outside, linking_to(outside.origin) as site:
        report = await check(site)
    assert (len(report.broken), len(report.unchecked)) == (0, LINKS)
    assert [seen.method for seen in outside.log[1:]] == ["HEAD"] * 3


@pytest.mark.parametrize("failure", [reply(status=500), RESET], ids=["500", "reset"])
async def test_an_outage_of_the_site_itself_loses_nothing(failure):
    with Server(default=Ailing(LINKS, well=4, ill=10, failure=failure)) as site:
        report = await check(site)
    assert (report.checked, len(report.broken), len(report.unchecked), report.complete) == (LINKS, 0, 0, True)


@pytest.mark.parametrize("failure", [reply(status=500), RESET], ids=["500", "reset"])
async def test_an_outage_that_lasts_leaves_links_unchecked_and_none_broken(failure):
    with Server(default=Ailing(LINKS, well=4, failure=failure)) as site:
        report = await check(site, max_wait=0.2)
    assert (report.checked, len(report.broken), len(report.unchecked)) == (3, 0, LINKS - 3)
    assert (report.complete, report.stop_reason) == (False, "parked")


async def test_many_broken_pages_on_a_site_that_is_well_are_broken():
    routes = {"/": links(f"/{number}" for number in range(LINKS)), "/robots.txt": reply()}
    with Server(routes, default=reply(status=500)) as site:
        report = await check(site)
    assert (len(report.broken), len(report.unchecked), report.complete) == (LINKS, 0, True)


def with_outside_links(replies):
    pages = {f"https://other.example/{number}": each for number, each in enumerate(replies)}
    return Web({"https://site.example/": Reply("".join(f'<a href="{url}">x</a>' for url in pages)), **pages})


def test_a_failed_head_is_confirmed_before_the_hosts_other_links(checked):
    report = checked(with_outside_links([Reply(status=404)] * 3 + [Reply()] * 30), budget=Budget(seconds=15))
    assert [each.url for each in report.broken] == [f"https://other.example/{number}" for number in range(3)]


def test_a_head_that_hangs_is_confirmed_after_the_hosts_other_links(checked):
    web = with_outside_links([Reply(fault="stall"), *[Reply()] * 20, Reply(status=404)])
    report = checked(web, retry=Retry(), budget=Budget(seconds=120))
    assert [each.url for each in report.broken] == ["https://other.example/21"]


@pytest.mark.parametrize("status", [429, 503])
def test_an_outside_host_that_only_asks_us_to_wait_is_given_up(checked, status):
    web = with_outside_links([Reply(status=status, headers={"Retry-After": "60"})] * 100)
    report = checked(web, retry=Retry(), budget=Budget(errors=20))
    assert len(web.log) < 25
    assert sum("only by asking us to wait" in each.reason for each in report.unchecked) == 100
    assert report.complete


@pytest.mark.parametrize("pause", ["60", "500"])
def test_links_that_are_turned_away_among_good_ones_cost_the_host_no_other(checked, pause):
    refusal = Reply(status=429, headers={"Retry-After": pause})
    replies = [*[refusal] * 4, *[Reply()] * 9, Reply(status=404)] * 2
    report = checked(with_outside_links(replies), retry=Retry())
    assert (len(report.broken), len(report.unchecked)) == (2, 8)


def test_a_host_that_was_given_up_is_asked_again_after_as_long(checked):
    early = "".join(f'<a href="https://other.example/busy/{number}">x</a>' for number in range(9))
    routes = {
        "https://site.example/": Reply(f'{early}<a href="/late">x</a>'),
        "https://site.example/late": Reply('<a href="https://other.example/gone">x</a>', latency=200),
        "https://other.example/busy/*": Reply(status=429, headers={"Retry-After": "20"}),
    }
    report = checked(Web(routes), politeness=Politeness(max_wait=60), http=Http(timeout=300))
    assert [each.url for each in report.broken] == ["https://other.example/gone"]
    assert sum("only by asking us to wait" in each.reason for each in report.unchecked) == 9


async def test_no_link_is_broken_for_want_of_the_proxy(monkeypatch):
    with socket.socket() as bound, linking_to("http://other.invalid") as site:
        bound.bind((own_address(), 0))
        monkeypatch.setenv("http_proxy", "http://{}:{}".format(*bound.getsockname()))
        monkeypatch.setenv("no_proxy", site.address)
        report = await check(site)
    assert (len(report.broken), len(report.unchecked)) == (0, LINKS)
    assert (report.complete, report.stop_reason) == (False, "own_trouble")
