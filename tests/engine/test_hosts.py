"""Host pacing and host leases alone, with the time passed in."""

from math import inf
from random import Random

import pytest

from trio_crawl import Politeness, Request, Retry
from trio_crawl._fetch.exchange import Exchange
from trio_crawl._fetch.host import Probe
from trio_crawl._fetch.hosts import Hosts
from trio_crawl._fetch.leases import HostLeases
from trio_crawl._fetch.trust import Privileges
from trio_crawl._model import Headers, HostState

WALL = 1_000_000_000  # Sun, 09 Sep 2001 01:46:40 GMT
ORIGIN = "https://a"


class Highest(Random):
    def uniform(self, low, high):
        return high


def build(is_inside=lambda name: True, **politeness):
    return Hosts(Politeness(**politeness), Retry(), Highest(), lambda: WALL, is_inside)


def shared(*held):
    leases = HostLeases(hosts := build())
    leases.share()
    for name in held:
        leases.take_over(name, HostState(), False, 0)
    return hosts, leases


def begin(hosts, tries=1, waited=0):
    exchange = Exchange(Request(f"{ORIGIN}/"), "a", tries, waited=waited)
    hosts.begin(hosts["a"], exchange)
    return exchange


def answer(hosts, exchange, now, status=200, retry_after=None):
    exchange.sent = now
    exchange.answer(status, Headers({"Retry-After": str(retry_after)} if retry_after else {}))
    hosts.set_gap(hosts["a"], exchange, now)


def end(hosts, exchange, now):
    exchange.end()
    hosts.set_gap(hosts["a"], exchange, now)


def fetch(hosts, now, status=200, retry_after=None, tries=1):
    answer(hosts, exchange := begin(hosts, tries), now, status, retry_after)
    end(hosts, exchange, now)
    return hosts["a"]


# Gaps and room


def test_a_new_host_is_due_at_once():
    host = build()["a"]
    assert (host.due, host.room()) == (-inf, 1)


def test_the_gap_runs_from_the_answers_headers_and_not_from_its_end():
    hosts = build(delay=2)
    answer(hosts, exchange := begin(hosts), 10)
    end(hosts, exchange, 11)
    assert (hosts["a"].due, hosts["b"].due) == (12, -inf)


def test_the_gap_runs_from_a_failure():
    hosts = build(delay=2)
    end(hosts, begin(hosts), 10)
    assert (hosts["a"].due, hosts["a"].room()) == (12, 1)


def test_a_gap_that_was_set_at_the_sending_is_not_moved_by_the_answer():
    hosts = build(delay=2, spacing="sent")
    hosts.set_gap(hosts["a"], exchange := begin(hosts), 10)
    answer(hosts, exchange, 11)
    assert hosts["a"].due == 12


def test_jitter_is_drawn_anew_for_each_gap_and_only_adds():
    hosts, twin = Hosts(Politeness(jitter=4), Retry(), Random(7), lambda: WALL, bool), Random(7)
    assert [fetch(hosts, now).due for now in (10, 20)] == [11 + twin.uniform(0, 4), 21 + twin.uniform(0, 4)]


def test_with_no_gap_to_keep_each_open_exchange_takes_one_place():
    hosts = build(delay=0, per_host=3)
    answer(hosts, exchange := begin(hosts), 1)
    begin(hosts)
    assert (hosts["a"].room(), hosts["a"].room(ahead=1)) == (1, 0)
    end(hosts, exchange, 2)
    assert hosts["a"].room() == 2


@pytest.mark.parametrize("gap", [{"delay": 1}, {"delay": 0, "jitter": 1}])
def test_with_a_gap_to_keep_only_one_exchange_may_owe_its_mark(gap):
    hosts = build(per_host=2, **gap)
    assert (hosts["a"].room(), hosts["a"].room(ahead=1)) == (1, 0)
    first = begin(hosts)
    assert hosts["a"].room() == 0
    answer(hosts, first, 1)
    assert hosts["a"].room() == 1
    answer(hosts, begin(hosts), 2)
    assert hosts["a"].room() == 0


def test_a_reservation_is_released_only_once():
    hosts = build()
    reservation, _ = hosts.reserve(hosts["a"]), hosts.reserve(hosts["b"])
    assert (hosts["a"].reserved, hosts.reserved) == (1, 2)
    assert [hosts.release(each) for each in (reservation, reservation, None)] == [hosts["a"], None, None]
    assert (hosts["a"].reserved, hosts.reserved) == (0, 1)


# Policies


def test_a_hosts_own_policy_comes_before_that_for_outsiders():
    hosts = build("inside".__eq__, hosts={"named": Politeness(delay=2)}, outside=Politeness(delay=3))
    assert [hosts[name].delay for name in ("inside", "named", "other")] == [1, 2, 3]


def test_a_host_that_comes_inside_takes_the_usual_pace_from_its_last_mark():
    inside = set()
    hosts = build(inside.__contains__, outside=Politeness(delay=5))
    assert fetch(hosts, 10).due == 15
    inside |= {"a", "unmet"}
    hosts.came_inside("a")
    hosts.came_inside("unmet")
    assert (hosts["a"].due, list(hosts.states())) == (11, ["a"])


# Pauses


@pytest.mark.parametrize(("status", "due"), [(429, 40), (503, 40), (500, 11), (200, 11)])
def test_retry_after_pauses_the_host_on_a_429_or_a_503_only(status, due):
    assert fetch(build(), 10, status, retry_after=30).due == due


def test_a_date_in_retry_after_is_read_by_the_wall_clock():
    assert fetch(build(), 10, 429, retry_after="Sun, 09 Sep 2001 01:47:40 GMT").due == 70


def test_with_no_retry_after_the_pause_is_the_backoff():
    assert [fetch(build(delay=0), 10, 503, tries=tries).due for tries in (1, 2, 3)] == [11, 12, 14]


def test_a_pause_is_never_shortened_and_its_overlap_counts_once():
    hosts = build()
    assert fetch(hosts, 10, 429, retry_after=30).due == 40
    assert fetch(hosts, 11, 429, retry_after=5).due == 40
    assert (hosts["a"].state.paused, hosts["a"].state.paused_until) == (30, WALL + 29)
    assert fetch(hosts, 20, 429, retry_after=30).due == 50
    assert (hosts["a"].state.paused, hosts["a"].state.paused_until) == (40, WALL + 30)


def test_only_a_pause_longer_than_max_wait_parks_the_host():
    assert fetch(build(max_wait=60), 10, 429, retry_after=60).parked_until == -inf
    host = fetch(build(max_wait=60), 10, 429, retry_after=61)
    assert host.parked_until == 71
    assert host.state.problem == "parked: it asked for a pause of 61 s, longer than max_wait"


# Crawl-delay


@pytest.mark.parametrize(("asked", "robots", "delay"), [(5, True, 5), (1, True, 2), (5, False, 2)])
def test_a_crawl_delay_only_raises_the_delay_and_only_if_robots_txt_is_obeyed(asked, robots, delay):
    hosts = build(delay=2, robots=robots)
    hosts.set_crawl_delay(hosts["a"], ORIGIN, asked)
    assert hosts["a"].delay == delay


def test_the_longest_crawl_delay_of_a_hosts_origins_holds_until_it_is_withdrawn():
    hosts = build()
    hosts.set_crawl_delay(a := hosts["a"], ORIGIN, 9)
    hosts.set_crawl_delay(a, "http://a", 4)
    assert a.delay == 9
    hosts.set_crawl_delay(a, ORIGIN, 0)
    assert (a.delay, a.state.crawl_delays) == (4, {"http://a": 4})


def test_a_crawl_delay_longer_than_max_wait_parks_the_host_after_each_exchange():
    hosts = build(max_wait=60)
    hosts.set_crawl_delay(a := fetch(hosts, 10), ORIGIN, 100)
    assert (a.parked_until, a.state.problem) == (
        110,
        "parked: its Crawl-delay of 100 s is longer than max_wait",
    )
    assert fetch(hosts, 110).parked_until == 210


def test_the_users_own_long_delay_parks_nothing():
    assert fetch(build(delay=100, max_wait=60), 10).parked_until == -inf


def test_a_shorter_reason_to_park_does_not_end_a_longer_one():
    hosts = build(max_wait=60)
    hosts.set_crawl_delay(a := fetch(hosts, 10, 429, retry_after=500), ORIGIN, 100)
    assert a.parked_until == 510


# What is saved


def test_the_totals_go_out_once_with_the_next_commit():
    hosts = build()
    begin(hosts, waited=1.5)
    hosts.count_request(hosts["b"])
    hosts.count_page(hosts["c"])
    hosts.note_problem(hosts["d"], "refused", is_error=True)
    hosts.note_problem(hosts["d"], "slow")
    assert not hosts.must_save
    assert hosts.take_unsaved() == {
        "a": HostState(waited=1.5),
        "b": HostState(requests=1),
        "c": HostState(pages=1),
        "d": HostState(errors=1, problem="slow"),
    }
    assert hosts.take_unsaved() == {}


def test_a_pause_or_a_crawl_delay_must_be_saved_at_once():
    hosts = build()
    hosts.set_crawl_delay(hosts["a"], ORIGIN, 0)
    assert not hosts.must_save
    hosts.set_crawl_delay(hosts["a"], ORIGIN, 5)
    assert hosts.must_save
    hosts.take_unsaved()
    assert not hosts.must_save
    fetch(hosts, 10, 429)
    assert (hosts.must_save, list(hosts.take_unsaved())) == (True, ["a"])


@pytest.mark.parametrize(("origins", "had_answers"), [((), False), ((ORIGIN,), True)])
def test_one_host_that_answered_an_earlier_run_shows_that_the_way_out_has_worked(origins, had_answers):
    hosts = build()
    hosts.resume({"silent": HostState(), "other": HostState(answered=origins)}, 100)
    assert hosts.had_answers is had_answers


def test_after_resuming_every_host_waits_its_delay_or_the_rest_of_its_pause():
    hosts = build(delay=2)
    states = {"slow": HostState(crawl_delays={ORIGIN: 7}), "paused": HostState(paused_until=WALL + 30)}
    hosts.resume(dict(states), 100)
    assert hosts.states() == states
    assert [hosts[name].due for name in ("unknown", "slow", "paused")] == [102, 107, 130]


def test_after_resuming_a_host_is_said_to_be_parked_only_if_it_still_is():
    hosts = build()
    states = {
        "over": HostState(WALL - 1, problem="parked: long ago"),
        "still": HostState(WALL + 700, problem="parked: long ago"),
        "broken": HostState(problem="refused"),
    }
    hosts.resume(states, 100)
    assert [(hosts[name].parked_until, hosts[name].state.problem) for name in list(states)] == [
        (-inf, None),
        (800, "parked: it asked for a pause of 700 s, longer than max_wait"),
        (-inf, "refused"),
    ]


# Several processes


def test_in_a_shared_crawl_a_host_has_no_room_and_no_pace_until_it_is_taken_over():
    leases = HostLeases(hosts := build())
    hosts.resume({"a": HostState(paused_until=WALL + 500)}, 100)
    leases.share()
    assert (leases.is_shared, hosts["a"].room(), hosts["a"].due) == (True, 0, -inf)
    host = leases.take_over("a", HostState(paused_until=WALL + 30, pages=4), False, 200)
    assert (host.room(), host.due, host.state.pages) == (1, 230, 4)


@pytest.mark.parametrize(("may_be_recent", "due"), [(True, 15), (False, 10)])
def test_a_host_that_is_taken_over_waits_its_delay_only_if_it_may_just_have_been_used(may_be_recent, due):
    _, leases = shared()
    assert leases.take_over("a", HostState(crawl_delays={ORIGIN: 5}), may_be_recent, 10).due == due


def test_a_crawl_delay_that_the_last_holder_did_not_know_is_kept_and_waited_out():
    hosts, leases = shared()
    hosts.set_crawl_delay(hosts["a"], ORIGIN, 5)
    assert leases.take_over("a", HostState(), False, 10).due == 15


@pytest.mark.parametrize(("ours", "stored"), [(5, 2), (2, 5)])
def test_of_our_crawl_delay_and_the_stored_one_the_longer_counts(ours, stored):
    hosts, leases = shared()
    hosts.set_crawl_delay(hosts["a"], ORIGIN, ours)
    assert leases.take_over("a", HostState(crawl_delays={ORIGIN: stored}), True, 10).due == 15


def test_catching_up_leaves_alone_the_hosts_that_we_hold():
    hosts, _ = shared("ours")
    assert not hosts["theirs"].held
    hosts.catch_up({name: HostState(pages=3) for name in ("ours", "theirs", "unmet")})
    assert {name: state.pages for name, state in hosts.states().items()} == {
        "ours": 0,
        "theirs": 3,
        "unmet": 3,
    }


def test_leaving_is_news_once_and_only_for_a_host_that_we_hold():
    hosts, leases = shared("a")
    assert [leases.begin_leaving(name) for name in "aab"] == [hosts["a"], None, None]
    assert (hosts["a"].leaving, hosts["b"].leaving) == (True, False)


@pytest.mark.parametrize(("now", "has_rested"), [(10.9, False), (11, True)])
def test_a_host_is_let_go_with_its_state_and_word_of_whether_its_delay_has_passed(now, has_rested):
    hosts, leases = shared("a", "b")
    fetch(hosts, 10)
    leases.begin_leaving("a")
    assert leases.let_go((), now) == {"a": has_rested}
    assert (list(hosts.take_unsaved()), list(leases.owned), leases.leaving) == (["a"], ["b"], {})


def test_a_leaving_host_starts_nothing_more_and_is_let_go_when_its_last_exchange_ends():
    hosts, leases = shared("a")
    exchange = begin(hosts)
    leases.begin_leaving("a")
    assert (leases.let_go((), 1), hosts["a"].held) == ({}, False)
    end(hosts, exchange, 2)
    assert leases.let_go((), 2) == {"a": False}


def test_a_host_is_kept_while_a_job_is_running_or_on_its_way():
    hosts, leases = shared("a")
    leases.begin_leaving("a")
    assert leases.let_go({"a"}, 1) == {}
    hosts.reserve(hosts["a"])
    assert (leases.let_go((), 1), hosts["a"].held) == ({}, True)


def test_callers_in_line_get_one_turn_before_the_host_moves_on():
    hosts, leases = shared("a")
    hosts["a"].waiting = 2
    leases.begin_leaving("a")
    assert leases.let_go((), 1) == {}
    fetch(hosts, 2)
    assert leases.let_go((), 2) == {"a": False}


def test_when_the_lease_lapses_no_host_is_ours_until_it_is_taken_over_again():
    hosts, leases = shared("a", "b")
    leases.renew(30)
    leases.begin_leaving("a")
    assert leases.end == 30
    leases.lapse()
    assert (hosts["a"].room(), hosts["b"].room()) == (0, 0)
    assert (leases.owned, leases.leaving, leases.end) == ({}, {}, inf)
    host = leases.take_over("a", HostState(), False, 40)
    assert (host.room(), host.leaving) == (1, False)


def test_a_host_that_is_already_closed_is_let_go_though_a_new_caller_waits_for_it():
    hosts, leases = shared("a")
    exchange = begin(hosts)
    leases.begin_leaving("a")
    assert leases.let_go((), 0) == {}
    end(hosts, exchange, 1)
    assert leases.let_go({"a"}, 1) == {"a": False}


def test_the_spare_probe_is_the_first_page_that_worked_and_may_be_stored():
    hosts = build()
    host = hosts["a"]
    missing, secret, first, last = (
        Probe(f"{ORIGIN}/{n}", {}, Privileges(), is_a_page=n > 0) for n in range(4)
    )
    for probe in (missing, secret, first, last):
        hosts.set_probe(host, probe, may_store=probe is not secret)
    assert (host.probe, host.spare_probe) == (last, first)
    hosts.set_probe(host, None)
    assert (host.probe, host.spare_probe) == (None, None)
