"""`simulate`, and the seeded clockwork under it."""

import os
import pickle
import subprocess
import sys

import pytest
import trio
from trio.testing import MockClock

from trio_crawl import Scope, Spider
from trio_crawl.testing import Reply, Web, simulate
from trio_crawl.testing._clockwork import run_seeded

A = "https://a.example"


def test_a_run_has_items_a_report_and_a_log():
    run = simulate(Web({f"{A}/": Reply('<title>A</title><a href="/gone">')}), A)
    assert [(item["title"], item["status"]) for item in run.items] == [("A", 200), (None, 404)]
    assert (run.report.stop_reason, run.report.requests) == ("finished", 3)
    assert [each.url for each in run.log] == [f"{A}/robots.txt", f"{A}/", f"{A}/gone"]
    run.check()


def test_a_run_with_no_seed_can_be_replayed():
    def crawl(**options):
        return simulate(Web({f"{A}/": Reply(status=500)}), A, **options)

    first = crawl()
    again = crawl(random_seed=first.random_seed)
    assert [each.arrived for each in again.log] == [each.arrived for each in first.log]


def test_a_web_that_is_used_again_carries_on():
    web = Web({f"{A}/": [Reply("<title>1</title>"), Reply("<title>2</title>")]})
    first, second = simulate(web, A), simulate(web, A)
    assert [run.items[0]["title"] for run in (first, second)] == ["1", "2"]
    assert web.log == first.log + second.log


def test_the_crawler_sees_the_webs_dns():
    hosts = ["inside.example", "gone.example"]
    web = Web(
        {f"{A}/": Reply("".join(f'<a href="https://{host}/"></a>' for host in hosts))},
        dns={"inside.example": ["10.0.0.1"], "gone.example": []},
    )
    run = simulate(web, A, scope=Scope(domains=hosts), random_seed=0)
    assert run.report.errors == {"private": 1, "dns": 1}
    assert {each.host for each in run.log} == {"a.example"}


def test_a_callbacks_exception_is_raised_bare():
    class Faulty(Spider):
        start_urls = [A]

        async def parse(self, page):
            yield page.meta["missing"]

    with pytest.raises(KeyError, match="missing"):
        simulate(Web({A: Reply()}), Faulty())


@pytest.mark.parametrize(
    ("web", "error"),
    [
        (Web({A: lambda request: 1 / 0}), ZeroDivisionError),
        (Web({A: lambda request: "text"}), TypeError),
        (Web({}, latency=lambda request: 1), TypeError),
    ],
)
def test_a_mistake_in_the_web_is_not_taken_for_a_bad_server(web, error):
    with pytest.raises(error):
        simulate(web, A)


@pytest.fixture
def plain_trio(monkeypatch):
    """pytest-trio turns this on for Hypothesis, which would hide a failure of ours to do so."""
    monkeypatch.setattr("trio._core._run._ALLOW_DETERMINISTIC_SCHEDULING", False)


async def order_of_tasks():
    order = []

    async def task(number):
        for _ in range(3):
            order.append(number)
            await trio.lowlevel.checkpoint()

    async with trio.open_nursery() as nursery:
        for number in range(20):
            nursery.start_soon(task, number)
    return order


def test_trios_private_names_still_let_a_seed_decide_the_order_of_tasks(plain_trio):
    orders = [run_seeded(order_of_tasks, seed) for seed in range(10)]
    assert orders == [run_seeded(order_of_tasks, seed) for seed in range(10)]
    # Left to itself, Trio runs a batch forwards or backwards: two orders, not one for each seed.
    assert len({tuple(order[:20]) for order in orders}) == 10


def test_later_trio_runs_are_left_alone(plain_trio):
    run_seeded(order_of_tasks, 0)
    assert trio.run(order_of_tasks)[:20] in (list(range(20)), list(reversed(range(20))))


def test_a_seed_gives_one_log_whatever_the_hash_seed():
    script = "from trio_crawl.testing._demo import *; print(crawl_the_unruly_web(3).log)"
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    )
    assert first.count(b"Exchange(") > 50
    assert first == second


def test_it_takes_a_clock_as_run_does():
    clock = MockClock(autojump_threshold=0)
    run = simulate(Web({}), A, clock=clock)
    assert clock.current_time() == run.log[-1].ended == 1


@pytest.mark.parametrize("link", ["/robots.txt", "https://a.example./x"])
def test_an_odd_link_breaks_no_rule(link):
    run = simulate(Web({"https://a.example/": Reply(f'<a href="{link}"></a>')}), "https://a.example/")
    run.check()
    assert len(run.items) == 2


def test_a_run_can_be_pickled_whatever_its_options():
    run = simulate(Web({"https://a.example/": Reply()}), "https://a.example/", extract=lambda page: page.url)
    again = pickle.loads(pickle.dumps(run))
    again.check()
    assert (again.items, len(again.log)) == (["https://a.example/"], 2)
