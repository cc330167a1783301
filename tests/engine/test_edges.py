"""Edges of the pace that no wider test pins."""

from math import inf
from random import Random

import pytest
import trio
from engine.rig import A, open_rig

from trio_crawl import Politeness, Request, Retry
from trio_crawl._fetch import health
from trio_crawl._fetch.exchange import Exchange, ExchangeObserver
from trio_crawl._fetch.hosts import Hosts
from trio_crawl._model import HostState


class Renewing(ExchangeObserver):
    def __init__(self, leases, end):
        self.leases, self.end = leases, end

    def admitted(self, exchange):
        self.leases.renew(self.end)


def build(**politeness):
    hosts = Hosts(Politeness(**politeness), Retry(), Random(0), lambda: 0, lambda name: True)
    return hosts, hosts["a"]


def test_a_crawl_delay_that_is_not_obeyed_leaves_no_delay_at_none():
    hosts, host = build(delay=0, robots=False)
    hosts.set_crawl_delay(host, "https://a", 5)
    assert host.delay == 0


def test_a_parking_lasts_as_long_as_the_trouble_has():
    assert health.time_parked(1000, 1700) == 700


def test_no_later_problem_hides_that_a_host_is_parked():
    hosts, host = build()
    host.parked_until, host.state.problem = 700, "parked: for a pause"
    hosts.note_problem(host, "timeout")
    assert host.state.problem == "parked: for a pause"


def test_a_host_that_is_handed_over_goes_out_with_the_next_commit():
    hosts, host = build()
    hosts.hand_over(host)
    assert hosts.take_unsaved() == {"a": host.state}


@pytest.mark.parametrize(("lease_ends", "times"), [(1, [0]), (0, [])])
async def test_nothing_is_sent_if_the_lease_has_ended_since_the_gate(lease_ends, times, autojump_clock):
    async with open_rig(robots=False, per_server=None) as rig:
        (leases := rig.session.leases).share()
        leases.take_over(rig.a.name, HostState(), False, 0)
        with trio.move_on_after(5):
            await rig.fetch(f"{A}/", rig.context(observers=(Renewing(leases, lease_ends),)))
    assert (rig.times(), rig.a.state.requests) == (times, 1)


def test_an_exchange_that_did_not_wait_gives_a_commit_nothing_to_save_as_it_begins():
    hosts, host = build()
    hosts.begin(host, Exchange(Request("https://a/"), "a", 1))
    assert hosts.take_unsaved() == {}


def test_a_host_that_was_inside_already_keeps_its_reason_to_be_parked():
    hosts, host = build()
    hosts.set_crawl_delay(host, "https://a", 700)
    host.state.problem = "parked: for a longer pause"
    hosts.came_inside("a")
    assert host.state.problem == "parked: for a longer pause"


def test_a_crawl_delay_that_only_one_process_knows_is_kept_as_it_is():
    hosts, host = build()
    hosts.set_crawl_delay(host, "https://a", 0.25)
    hosts.take_over(host, HostState(crawl_delays={"http://a": 0.5}), False, 0)
    assert host.state.crawl_delays == {"https://a": 0.25, "http://a": 0.5}


def test_in_a_shared_crawl_a_stored_pause_parks_nothing_before_the_takeover():
    hosts, _ = build()
    hosts.resume({"b": HostState(paused_until=5)}, 0)
    hosts.share()
    assert (hosts["b"].due, hosts["b"].state.problem) == (-inf, None)
