"""The worlds with byte streams, of `sim/wire.py`. Their rules are in `test_connections.py`."""

import subprocess
import sys

import needs

from sim.play import play
from sim.recipes import Recipe
from sim.spec import GENERAL, check_rule, hold
from sim.wire_rules import SITUATIONS, uses
from sim.worlds import World, mixed
from trio_crawl import Politeness, Request, Retry, Spider
from trio_crawl.testing import Reply, Web

SITE = "https://a.example"


def wired(seed, features=""):
    return Recipe(seed, 2, 10, frozenset({"wire", *features.split()}))


def test_every_situation_occurs_and_every_general_rule_holds():
    outcomes = [play(mixed(wired(seed, "latency delay ports redirects errors"))) for seed in range(6)]
    for outcome in outcomes:
        hold(outcome, GENERAL, f"play(mixed({outcome.world.recipe!r}))")
    assert [name for name, occurred in SITUATIONS.items() if not any(map(occurred, outcomes))] == []


def test_a_dropped_request_goes_again_after_the_delay_on_a_new_connection_and_costs_no_retry():
    web = Web({f"{SITE}/*": Reply("<title>A page</title>")}, latency=(0.01, 0.01))
    seeds = [f"{SITE}/{n}" for n in range(60)]
    options = {"politeness": Politeness(delay=0.2), "retry": Retry(retries=0)}
    outcome = play(World(wired(0), web, seeds, options))
    assert [item["title"] for item in outcome.items] == ["A page"] * 60
    openers = [line.uses[0].exchange for line in outcome.lines]
    dropped = [use.exchange for use in uses(outcome) if use.was_dropped]
    assert dropped
    for lost in dropped:
        [repeat] = [each for each in openers if each.url == lost.url]
        assert repeat.sent >= lost.ended + 0.2 - 1e-6


def test_a_post_has_a_new_connection_and_its_body_arrives():
    class Poster(Spider):
        async def start(self):
            for number in range(10):
                yield Request(f"{SITE}/{number}", method="POST", body=b"%d\r\n\r\n" % number)

        async def parse(self, page):
            yield {"echo": page.body.decode()}

    web = Web({f"{SITE}/*": lambda request: Reply(request.content)})
    outcome = play(World(wired(0), web, [], {"politeness": Politeness(delay=0.1)}, Poster()))
    assert sorted(item["echo"] for item in outcome.items) == [f"{n}\r\n\r\n" for n in range(10)]
    assert not any(use.exchange.method == "POST" for line in outcome.lines for use in line.uses[1:])


def test_one_seed_gives_one_log():
    assert check_rule("S9", wired(1, "ports faults")).lines


def test_no_socket_is_connected_and_no_name_looked_up():
    """In a process of its own, as an audit hook cannot be removed. The hook stops any such call."""
    program = f"""
import os, sys
from sim.play import play
from sim.recipes import Recipe
from sim.worlds import mixed

calls = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
sys.addaudithook(lambda event, arguments: event in calls and os._exit(3))
print(len(play(mixed({wired(2, "private outside ports crashes")!r})).lines))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=needs.ROOT, capture_output=True, check=True)
    assert int(done.stdout) > 0
