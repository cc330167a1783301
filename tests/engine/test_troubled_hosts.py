"""What failing, slow and metered hosts do to their pace, and what a later run recalls of that."""

from math import inf
from random import Random

import pytest

from trio_crawl import FetchError, Politeness, Request, Retry
from trio_crawl._attempt import PermanentError
from trio_crawl._fetch.exchange import Exchange
from trio_crawl._fetch.health import HEALTHY, Health, Seen, Speed
from trio_crawl._fetch.host import Probe
from trio_crawl._fetch.hosts import Hosts
from trio_crawl._fetch.trust import Privileges
from trio_crawl._model import ANY_ORIGIN, Headers, HostState

WALL, ORIGIN = 1_000_000_000, "https://a"
PROBE = Probe(f"{ORIGIN}/worked", {"Key": "secret"}, Privileges(False), "HEAD")
EASED = {"failures": 5, "challenges": 0, "gap": 1, "is_down": False, "was_probed": False}


def build(**politeness):
    hosts = Hosts(Politeness(**politeness), Retry(), Random(0), lambda: WALL, lambda name: True)
    return hosts, hosts["a"]


def fetch(hosts, now, status=200, headers=(), *, took=0, role="request", error=None):
    """An exchange that ends at `now`."""
    host, began = hosts["a"], now - took
    exchange = Exchange(Request(f"{ORIGIN}/"), "a", 1, role=role, began=began, sent=began, error=error)
    hosts.begin(host, exchange)
    if status is not None:
        exchange.answer(status, Headers(headers))
        hosts.set_gap(host, exchange, now)
    exchange.end()
    hosts.set_gap(host, exchange, now)


def ease(hosts):
    """It answers at 0, and is eased at 5."""
    for now in range(6):
        fetch(hosts, now, 500 if now else 200)


def is_news(hosts):
    """Whether it must be saved at once, and is among the states to save."""
    return hosts.must_save and "a" in hosts.take_unsaved()


# Failures


def test_the_first_answer_from_an_origin_is_saved_at_once_and_no_other():
    hosts, host = build()
    fetch(hosts, 0)
    assert (is_news(hosts), host.has_answered_at(ORIGIN), host.has_answered_at("http://a")) == (
        True,
        True,
        False,
    )
    fetch(hosts, 2, took=0.5)
    fetch(hosts, 3, None)
    fetch(hosts, 4, 404, took=1)
    assert (hosts.must_save, host.state.answered, host.seen) == (False, (ORIGIN,), Seen(well=3))
    host.state.answered = (ANY_ORIGIN,)
    assert host.has_answered_at("http://a")


def test_a_host_is_seen_to_fail_to_be_eased_to_be_down_and_to_be_well():
    hosts, host = build(delay=0, per_host=4)
    hosts.set_probe(host, PROBE)
    fetch(hosts, 0)
    hosts.take_unsaved()
    fetch(hosts, 1, 500)
    assert (host.seen, host.due, host.room(), host.state.problem) == (Seen(well=0, failed=1), 1, 4, None)
    assert is_news(hosts)
    for now in 2, 3, 4, 5:
        fetch(hosts, now, 500)
    assert (host.seen, host.due, host.room(), host.state.health) == (Seen(0, 5, -inf, 5), 6, 1, EASED)
    assert host.state.problem.startswith("slowed: it failed 5 times in a row (the server answered 500)")
    fetch(hosts, 6, 500)
    assert (host.seen, host.health.was_probed) == (Seen(0, 6, -inf, 6), False)
    fetch(hosts, 8, 500, role="probe")
    assert (host.seen, host.health.was_probed) == (Seen(0, 8, 8, 8), True)
    fetch(hosts, 12)
    assert (host.seen, host.health, host.state.health) == (Seen(12, 8, 8, 8), HEALTHY, None)
    assert host.state.problem.startswith("slowed: it failed 7 times")


@pytest.mark.parametrize(("probe", "is_down"), [(None, True), (PROBE, False)])
def test_a_host_that_fails_for_max_wait_is_parked_until_it_answers_again(probe, is_down):
    hosts, host = build(max_wait=10)
    hosts.set_probe(host, probe)
    ease(hosts)
    fetch(hosts, 15, 500)
    assert (host.parked_until, host.health.is_down) == (615, is_down)
    assert host.state.problem.startswith("parked: it kept failing for 10.0 s")
    assert ("no page of it has worked yet" in host.state.problem) is (probe is None)
    fetch(hosts, 615)
    assert host.state.problem == "slowed: it was parked for a while, and then answered again"


def test_a_client_parks_a_host_for_challenges_but_not_for_failures():
    hosts, host = build(max_wait=10)
    hosts.keeps_work = False
    ease(hosts)
    fetch(hosts, 15, 500)
    assert host.parked_until == -inf
    for now in 20, 21, 22:
        fetch(hosts, now, 403, error=PermanentError("blocked", "a challenge"))
    assert host.parked_until == 622
    assert host.state.problem.startswith("parked: it keeps refusing crawlers")


def test_one_more_failure_does_not_say_that_a_parked_host_has_answered():
    hosts, host = build()
    host.state.problem = "parked: for a pause"
    fetch(hosts, 0, None, error=FetchError("timeout", ""))
    assert host.state.problem == "parked: for a pause"


@pytest.mark.parametrize(
    ("health", "probe", "wanted"),
    [
        (HEALTHY, PROBE, []),
        (Health(5, gap=1), None, []),
        (Health(5, gap=1), PROBE, ["GET", "POST"]),
        (Health(6, gap=1, was_probed=True), PROBE, []),
        (Health(6, gap=1, was_probed=True, is_down=True), PROBE, ["POST"]),
    ],
)
def test_which_requests_a_probe_goes_before(health, probe, wanted):
    _, host = build()
    host.health, host.probe = health, probe
    assert [method for method in ("GET", "POST") if host.wants_probe(method == "GET")] == wanted


@pytest.mark.parametrize("adaptive", [False, True])
def test_only_an_adaptive_crawl_counts_a_host_as_failing(adaptive):
    hosts, host = build(adaptive=adaptive)
    assert not host.is_failing
    fetch(hosts, 0, 500)
    reservation = hosts.reserve(host)
    assert (host.is_failing, hosts.reserved_for_failing) == (adaptive, adaptive)
    hosts.release(reservation)
    assert hosts.reserved_for_failing == 0


# Slow answers, quotas and bandwidth


@pytest.mark.parametrize(
    ("took", "crawl_delay", "rests", "is_said"), [(2, 0, -inf, False), (3, 0, 13, True), (3, 3, 13, False)]
)
def test_a_slow_answer_earns_a_rest_that_outlasts_a_crawl_delay(took, crawl_delay, rests, is_said):
    hosts, host = build(delay=2)
    hosts.set_crawl_delay(host, ORIGIN, crawl_delay)
    fetch(hosts, 10, took=took)
    assert (host.rests_until, host.state.problem is not None) == (rests, is_said)


@pytest.mark.parametrize("per_host", [1, 2])
def test_straining_is_saved_at_once_and_said_only_if_it_costs_a_place(per_host):
    hosts, host = build(delay=0, per_host=per_host)
    fetch(hosts, 1, took=0.25)
    assert (host.state.usual, host.state.problem, is_news(hosts)) == (0.25, None, True)
    fetch(hosts, 5, took=2)
    assert (host.room(), host.state.problem is not None, is_news(hosts)) == (1, per_host > 1, True)
    fetch(hosts, 6, took=0.25)
    assert (host.room(), is_news(hosts)) == (per_host, True)


@pytest.mark.parametrize(
    ("status", "role", "usual"), [(399, "request", 0.5), (400, "request", None), (200, "robots", None)]
)
def test_only_pages_show_a_hosts_usual_speed(status, role, usual):
    hosts, host = build()
    fetch(hosts, 1, status, took=0.5, role=role)
    assert host.state.usual == usual


def spent(seconds):
    return {"RateLimit-Remaining": "0", "RateLimit-Reset": str(seconds)}


@pytest.mark.parametrize(
    ("status", "headers", "pause", "problem"),
    [
        (200, spent(1), 1, ""),
        (200, spent(2), 2, "slowed: its quota was spent for 2 s"),
        (200, spent(700), 700, "parked: its quota is spent for 700 s"),
        (429, spent(9) | {"Retry-After": "5"}, 9, "slowed: its quota was spent for 9 s"),
        (429, spent(9) | {"Retry-After": "700"}, 700, "parked: it asked for a pause of 700 s"),
        (302, {"Retry-After": "5"}, 5, ""),
        (302, spent(9) | {"Retry-After": "5"}, 9, "slowed: its quota was spent for 9 s"),
        (302, {}, 0, ""),
    ],
)
def test_the_longer_of_a_quota_and_a_retry_after_is_the_pause(status, headers, pause, problem):
    hosts, host = build()
    fetch(hosts, 10, status, headers)
    assert (host.state.paused, host.paused_until) == (pause, 10 + pause if pause else -inf)
    assert (host.state.problem or "").replace(";", ",").split(",")[0] == problem


def test_bytes_are_paid_for_one_after_another_and_idle_time_earns_none():
    hosts, host = build(delay=0, bandwidth=100)
    dues = []
    for size, now in (200, 10), (100, 11), (50, 20):
        hosts.pay(host, size, now)
        dues.append(host.due)
    assert (dues, host.state.paused_until, is_news(hosts)) == ([12, 13, 20.5], WALL + 0.5, True)
    hosts.pay(host, 0, 20)
    assert not hosts.must_save


@pytest.mark.parametrize(("rest", "is_resting", "stored"), [(4, False, 5), (5, False, 5), (6, True, 6)])
def test_the_later_of_a_pause_and_a_rest_is_stored(rest, is_resting, stored):
    hosts, host = build(bandwidth=1)
    fetch(hosts, 10, 429, {"Retry-After": "5"})
    hosts.pay(host, rest, 10)
    assert (host.state.is_resting, host.state.paused_until) == (is_resting, WALL + stored)


def test_a_shorter_rest_does_not_end_a_longer_one():
    hosts, host = build(bandwidth=1)
    fetch(hosts, 10, took=5)
    hosts.pay(host, 1, 10)
    assert host.due == 15


# Problems


@pytest.mark.parametrize(
    ("known", "said"),
    [(None, "slowed: new"), ("slowed: old", "slowed: new"), ("parked: old", "slowed: new"), ("dns", "dns")],
)
def test_being_slowed_does_not_hide_why_a_page_failed(known, said):
    hosts, host = build()
    host.state.problem = known
    hosts.note_slowed(host, "new")
    assert (host.state.problem, host.state.errors) == (said, 0)


# Later runs


def resumed(state, **politeness):
    hosts = Hosts(Politeness(**politeness), Retry(), Random(0), lambda: WALL, lambda name: True)
    hosts.resume({"a": state}, 100)
    return hosts["a"]


def test_a_failing_host_keeps_its_gap_and_gets_max_wait_anew():
    host = resumed(HostState(health=EASED, usual=0.5, is_straining=True))
    assert host.health._replace(since=None) == Health(**EASED, since=None)
    assert 99.999 < host.health.since < 100  # so that an exchange at 100 is not one that was already open
    assert (host.speed, host.state.is_straining) == (Speed(lowest=0.5), True)
    assert resumed(HostState(health=EASED | {"failures": 1, "gap": 0})).health == Health(failures=1)


def test_trouble_is_recalled_only_if_there_was_some_and_the_run_is_adaptive():
    for host in resumed(HostState()), resumed(HostState(health=EASED, is_straining=True), adaptive=False):
        assert (host.health, host.speed, host.state.is_straining) == (HEALTHY, Speed(), False)


@pytest.mark.parametrize(("stored", "since"), [(EASED, 5), (EASED | {"failures": 6}, 50), (None, inf)])
def test_a_host_that_comes_back_as_we_left_it_does_not_get_max_wait_anew(stored, since):
    hosts, host = build()
    ease(hosts)
    hosts.take_over(host, HostState(health=stored), False, 50)
    assert host.health.since == pytest.approx(since)


@pytest.mark.parametrize(("is_resting", "parked_until"), [(True, -inf), (False, 800)])
def test_a_long_rest_is_recalled_as_a_rest_and_parks_nothing(is_resting, parked_until):
    host = resumed(HostState(paused_until=WALL + 700, is_resting=is_resting))
    assert (host.due, host.parked_until) == (800, parked_until)


def test_a_probe_is_stored_without_its_headers_and_only_if_it_may_be():
    hosts, host = build()
    hosts.set_probe(host, PROBE)
    hosts.set_probe(host, PROBE._replace(url=f"{ORIGIN}/?key=secret"), may_store=False)
    assert resumed(hosts.take_unsaved()["a"]).probe == PROBE._replace(headers={})
    hosts.set_probe(host, None)
    assert (host.probe, resumed(host.state).probe) == (None, None)


@pytest.mark.parametrize(("url", "headers"), [(PROBE.url, PROBE.headers), (f"{ORIGIN}/newer", {})])
def test_a_takeover_keeps_our_probes_headers_if_it_names_the_same_page(url, headers):
    hosts, host = build()
    hosts.set_probe(host, PROBE)
    hosts.take_over(host, HostState(worked=(url, False, "HEAD")), False, 0)
    assert host.probe == PROBE._replace(url=url, headers=headers)


# What other workers tell


@pytest.mark.parametrize(("problem", "left"), [("it timed out", None), ("parked: for a pause",) * 2])
def test_pages_that_another_worker_retries_come_off_the_totals_but_a_parked_host_stays_so(problem, left):
    hosts, host = build()
    host.state = HostState(pages=5, errors=3, problem=problem)
    hosts.take_off(host, 2, 1)
    assert host.state == HostState(pages=3, errors=2, problem=left)


def test_an_answer_to_another_worker_counts_as_one_in_an_earlier_run_does():
    hosts, _ = build()
    assert not hosts.had_answers
    hosts.note_answer_to_another()
    assert hosts.had_answers
