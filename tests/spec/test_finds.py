"""Faults that generated worlds found, each as the smallest web that shows it."""

from random import Random

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from sim.examples import example
from sim.play import play
from sim.recipes import Recipe
from sim.rendering import MARK, FakeRenderer
from sim.spec import hold
from sim.worlds import Buggy, World
from trio_crawl import Budget, Http, Politeness, Retry, open_crawl
from trio_crawl._fetch.hosts import Hosts
from trio_crawl._fetch.slots import Slots
from trio_crawl._model import HostState
from trio_crawl.testing import Reply, Web, simulate

A = "https://a.example"
PLAIN = Recipe(0, 1, 1, frozenset())  # for a world that is spelled out: no features, and the seed 0


def paths(run):
    run.check()
    return [exchange.url.removeprefix(A) for exchange in run.log if not exchange.url.endswith("/robots.txt")]


def test_a_disallowed_tracking_parameter_does_not_hide_its_page():
    web = Web(
        {
            f"{A}/robots.txt": Reply("User-agent: *\nDisallow: /*?"),
            f"{A}/": Reply('<a href="/x?utm_source=feed"></a><a href="/x"></a><a href="/y?page=2"></a>'),
        }
    )
    assert paths(simulate(web, f"{A}/")) == ["/", "/x"]


def test_a_page_that_was_sent_spends_its_budget_though_robots_txt_then_forbids_its_retry():
    web = Web(
        {
            f"{A}/robots.txt": [Reply(), Reply("User-agent: *\nDisallow: /x")],
            f"{A}/": Reply('<a href="/x"></a><a href="/y"></a>'),
            f"{A}/x": Reply(status=503, headers={"Retry-After": "90000"}),
        }
    )
    run = simulate(web, f"{A}/", budget=Budget(pages=2), politeness=Politeness(max_wait=100_000))
    assert paths(run) == ["/", "/x"]
    assert run.items[1]["error"]["kind"] == "robots"


def test_a_slot_that_a_caller_at_the_gate_hands_back_goes_to_another_host():
    """A robots.txt hop waits for the only slot, and by the time it gets it, its host has been paused."""
    b, c = "https://b.example", "https://c.example"
    for seed in range(20):
        web = Web(
            {
                f"{A}/robots.txt": Reply(status=301, headers={"Location": f"{b}/rules"}),
                f"{b}/rules": [Reply(status=500), Reply()],
                f"{b}/robots.txt": Reply(status=429, headers={"Retry-After": "100"}, latency=2),
            }
        )
        politeness = Politeness(delay=0, per_host=2)
        run = simulate(
            web, [f"{A}/", f"{b}/", f"{c}/"], concurrency=1, politeness=politeness, random_seed=seed
        )
        assert [exchange.arrived for exchange in run.log if exchange.url == f"{c}/"] == [2]


async def test_jobs_are_given_back_once_when_a_cancelled_crawl_has_a_parked_host(autojump_clock):
    """Closing gives every job back. A last grant then has the scheduler look at the host again."""
    seeds, http = [f"{A}/{n}" for n in range(4)], Http(transport=Web({}).transport)
    async with open_crawl(seeds, politeness=Politeness(delay=100), http=http) as crawl:
        await trio.sleep(150)
    jobs = crawl._engine._jobs
    host = jobs._hosts["a.example"]
    host.parked_until = 9999
    jobs.scheduler.consider(host, 150)
    assert not jobs.scheduler.has_parked_work()
    assert crawl.report.pending == 3


def test_no_worker_waits_out_a_pause_that_began_as_its_job_was_handed_over():
    b = "https://b.example"
    for seed in range(30):
        web = Web(
            {f"{A}/busy": Reply(status=429, headers={"Retry-After": "100"}), f"{b}/*": Reply(latency=1)}
        )
        seeds = [f"{A}/{name}" for name in (1, 2, "busy", 3, 4, 5, 6)] + [f"{b}/{n}" for n in range(6)]
        options = {"politeness": Politeness(delay=0, per_host=3), "retry": Retry(retries=0), "concurrency": 3}
        run = simulate(web, seeds, random_seed=seed, **options)
        assert max(exchange.ended for exchange in run.log if exchange.url.startswith(b)) == 3


@pytest.mark.parametrize(("theirs", "due"), [(2, 130), (30, 100)])
def test_a_worker_that_knows_a_longer_crawl_delay_waits_it_out_at_a_takeover(theirs, due):
    """The last holder kept the host until its own delay had passed, which may be too short a time."""
    hosts = Hosts(Politeness(), Retry(), Random(0), lambda: 0, lambda name: True)
    host = hosts["a.example"]
    hosts.take_over(host, HostState(crawl_delays={f"{A}:8443": 30}), may_be_recent=True, now=50)
    hosts.take_over(host, HostState(crawl_delays={A: theirs}), may_be_recent=False, now=100)
    assert host.due == due


def test_a_browsers_requests_and_crashes_are_not_taken_for_lost_items():
    """A fault of the judge's: neither a page's resource nor a page whose render crashed gives an item."""
    seeds = [f"{A}/{n}" for n in range(30)]
    web = Web({f"{A}/robots.txt": Reply(), f"{A}/*": Reply('<a href="/0"></a>')})
    world = World(PLAIN, web, seeds, {"render": "always"}, Buggy(seeds), renderer=FakeRenderer(PLAIN))
    outcome = play(world)
    assert world.renderer.failed
    assert any(MARK in exchange.headers for exchange in web.log)
    hold(outcome, ["S6"], "this test")


def failing_hosts(count, seconds):
    """Routes for hosts that fail, and then hold one of the failing hosts' slots for that long."""
    routes = {}
    for origin in (f"https://failing{n}.example" for n in range(count)):
        routes |= {f"{origin}/bad": Reply(status=403), f"{origin}/slow": Reply(latency=seconds)}
    return routes


def test_a_host_that_has_answered_again_does_not_wait_among_the_failing():
    """A robots.txt hop to it waits for the failing hosts' share, which is taken, until it answers at 10 s."""
    routes = failing_hosts(3, seconds=25) | {
        f"{A}/slow": Reply(latency=10),
        f"{A}/bad": Reply(status=403, latency=1),
        "https://healthy.example/*": Reply(),
        "https://b.example/robots.txt": Reply(status=301, headers={"Location": f"{A}/rules"}, latency=5),
    }
    hosts = {"a.example": Politeness(delay=0, per_host=2), "healthy.example": Politeness(delay=100)}
    politeness = Politeness(delay=0, hosts=hosts)
    seeds = [url.removesuffix("robots.txt") for url in routes]
    run = simulate(Web(routes), seeds, concurrency=6, politeness=politeness, random_seed=0)
    assert [exchange.arrived for exchange in run.log if exchange.url == f"{A}/rules"] == [10]


async def test_a_host_that_has_answered_again_does_not_keep_a_slot_of_the_failing():
    """It took one of their share, and recovered while it waited for a slot to be free at all."""
    hosts = Hosts(Politeness(), Retry(), Random(0), lambda: 0, lambda name: True)
    slots, host, other = Slots(2, hosts), hosts["a.example"], hosts["b.example"]
    slots.keep_half_for_the_healthy(True)
    for exchange in "first", "second":
        slots.take_nowait(exchange, other)
    healthy, host.health = host.health, host.health._replace(failures=1)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(slots.take, "third", host)
        await wait_all_tasks_blocked()
        assert slots.free_for_failing() == 0
        host.health = healthy
        slots.release("first")
    assert slots.free_for_failing() == 1


# fmt: off
test_a_dead_proxy_is_not_taken_to_have_answered_for_a_redirected_robots_txt = example("D4", """
    crawl: /
    set: proxies=http://good.example,http://dead.example
    show: proxy

    http://dead.example/
        (reset)

    /robots.txt
        HTTP/1.1 301 Moved Permanently
        Location: http://a.example/rules

    http://a.example/rules
        HTTP/1.1 403 Forbidden

    log:
        0 s  GET /robots.txt             301  via good.example
        1 s  GET http://a.example/rules  403  via good.example
        3 s  GET /                       200  via good.example  # the dead one was tried at 2 s
        3 s  finished: 1 fetched, 0 failed, 0 pending
""")
