"""The scheduler with hosts that fail, are parked, share something or are done."""

from math import inf

import pytest
from engine.scheduling import add, build, host, instant, job, park, starts

from trio_crawl._engine.schedule.job import Doubt
from trio_crawl._fetch.gate import FAILING_HOSTS, Obstacle
from trio_crawl._fetch.health import HEALTHY, Failed, Health, Seen

FAILING, EASED = Health(failures=1), Health(failures=5, gap=1)


def busy(how):
    """A scheduler whose one host has work of one kind only."""
    scheduler, frontier = build(spare_pages=0 if how == "stocked" else None)
    work = job(a := host(), "busy")
    match how:
        case "ready":
            scheduler.add(work, 0)
        case "retrying":
            scheduler.add(work, 0, not_before=50)
        case "awaiting robots":
            scheduler.await_robots(work)
        case "running":
            scheduler.began(work)
            scheduler.stock(a, False, 0)
        case "stocked":
            scheduler.stock(a, True, 0)
        case "asking":
            scheduler.stock(a, True, 0)
            scheduler.stock(a, False, 0)
    scheduler.consider(a, 0)
    return scheduler, frontier, a


KINDS = ["ready", "retrying", "awaiting robots", "running", "stocked", "asking"]


def in_doubt(a, name):
    work = job(a, name, started=True)
    work.doubt = Doubt(Failed(at=0), None)
    return work


# Hosts that are healthy, and hosts that are done


@pytest.mark.parametrize("how", KINDS)
def test_a_host_with_any_kind_of_work_is_healthy_unless_it_fails_or_is_parked(how):
    scheduler, frontier, a = busy(how)
    assert (scheduler.has_healthy_work(), frontier.idle) == (True, [])
    for health, parked_until, is_healthy in (FAILING, -inf, False), (HEALTHY, 1, True), (HEALTHY, 2, False):
        a.health, a.parked_until = health, parked_until
        scheduler.consider(a, 1)
        assert scheduler.has_healthy_work() is is_healthy


@pytest.mark.parametrize("how", KINDS)
def test_a_host_with_any_kind_of_work_is_shown_as_busy_while_it_is_ours(how):
    scheduler, _, a = busy(how)
    assert scheduler.busy_hosts() == [a]
    a.held = False
    assert scheduler.busy_hosts() == []


def test_a_full_host_is_shown_as_busy_only_for_work_that_it_may_do():
    scheduler, frontier = build(spare_pages=0)
    hosts = ready, stocked, starved, refused = [host(name) for name in "abcd"]
    for each in hosts:
        each.open = 1
    frontier.refused.add("2")
    add(scheduler, ready, "1")
    add(scheduler, refused, "2")
    scheduler.stock(stocked, True, 0)
    scheduler.stock(starved, True, 0)
    scheduler.answered(starved, True, 0)
    assert scheduler.busy_hosts() == [ready, stocked]


def test_a_host_is_done_once_when_its_last_job_ends():
    scheduler, frontier = build()
    add(scheduler, a := host(per_host=2), "1", "2")
    jobs = []
    while work := scheduler.take(0):
        jobs.append(work)
        scheduler.began(work)
        scheduler.consider(a, 0)
    scheduler.ended(jobs[0], 1)
    assert (frontier.idle, scheduler.has_healthy_work()) == ([], True)
    scheduler.ended(jobs[1], 2)
    assert (frontier.idle, scheduler.has_healthy_work()) == (["a"], False)
    scheduler.consider(a, 3)
    assert frontier.idle == ["a"]


@pytest.mark.parametrize("how", ["retrying", "awaiting robots"])
def test_a_host_is_done_when_the_job_that_it_waited_for_has_gone(how):
    scheduler, frontier, a = busy(how)
    frontier.refused.add("busy")
    scheduler.robots_known("https://a", a, 50)
    assert (instant(scheduler, 50), frontier.idle) == (["busy"], ["a"])


def test_a_job_that_needs_no_turn_has_not_waited_and_is_work_until_it_is_taken():
    scheduler, frontier = build()
    frontier.refused.add("1")
    add(scheduler, host(), "1")
    assert not scheduler.is_idle(0)
    assert (scheduler.take_instant(7).since, scheduler.is_idle(7)) == (7, True)


# Jobs in doubt


@pytest.mark.parametrize("how", KINDS)
def test_a_job_in_doubt_waits_behind_any_other_work_until_its_host_is_seen_to_be_well(how):
    scheduler, _, a = busy(how)
    scheduler.add(in_doubt(a, "failed"), 0)
    assert instant(scheduler, 0) == []
    a.seen = Seen(well=1)
    scheduler.consider(a, 1)
    assert instant(scheduler, 1) == ["failed"]


@pytest.mark.parametrize(
    ("health", "parked_until", "fates"),
    [(HEALTHY, -inf, (["1"], [], [])), (EASED, -inf, ([], ["1"], [])), (EASED, 9, ([], [], ["1"]))],
)
def test_with_no_other_work_a_job_in_doubt_fails_is_tried_or_goes_back(health, parked_until, fates):
    scheduler, frontier = build()
    (a := host()).health, a.parked_until = health, parked_until
    scheduler.add(in_doubt(a, "1"), 0)
    assert (instant(scheduler, 0), starts(scheduler, 0), frontier.given_back) == fates


def test_a_job_in_doubt_is_work_once_the_work_that_it_waited_behind_has_gone():
    scheduler, _, a = busy("ready")
    scheduler.add(in_doubt(a, "failed"), 0)
    scheduler.make_way("a", 1)
    assert (scheduler.is_idle(0), instant(scheduler, 0)) == (False, ["failed"])


# Lines


def in_line(name, until=inf, health=HEALTHY):
    scheduler, frontier = build()
    (a := host()).server, a.health = "server", health
    frontier.obstacles["a"] = Obstacle(name, until)
    add(scheduler, a, "1")
    assert (starts(scheduler, 0), scheduler.is_idle(0)) == ([], False)
    return scheduler, frontier, a


def test_a_host_waits_in_line_until_its_server_opens_and_then_goes_first():
    scheduler, _, a = in_line("server", 5)
    scheduler.consider(a, 1)
    add(scheduler, host("b", due=5), "2")
    assert starts(scheduler, 1) == []
    assert starts(scheduler, 5) == ["1", "2"]


def test_a_line_is_a_reason_to_wake_only_with_a_free_slot():
    scheduler, _, _ = in_line("server", 5)
    assert (scheduler.next_time(True), scheduler.next_time(False)) == (5, inf)


def test_a_servers_line_is_looked_at_only_when_one_of_its_names_changes():
    scheduler, frontier, a = in_line("server")
    frontier.obstacles.clear()
    scheduler.consider(host("elsewhere"), 1)
    assert starts(scheduler, 1) == []
    (b := host("b")).server = a.server
    scheduler.consider(b, 2)
    assert starts(scheduler, 2) == ["1"]


def test_the_failing_hosts_line_is_looked_at_whenever_a_job_could_start():
    scheduler, frontier, _ = in_line(FAILING_HOSTS, health=FAILING)
    frontier.obstacles.clear()
    assert starts(scheduler, 1) == ["1"]


@pytest.mark.parametrize(("health", "started"), [(HEALTHY, ["2"]), (FAILING, [])])
def test_only_a_host_that_recovers_leaves_the_middle_of_the_failing_hosts_line(health, started):
    scheduler, frontier, _ = in_line(FAILING_HOSTS, health=FAILING)
    (b := host("b")).health, frontier.obstacles["b"] = FAILING, frontier.obstacles["a"]
    add(scheduler, b, "2")
    assert starts(scheduler, 0) == []
    b.health = health
    del frontier.obstacles["b"]
    scheduler.consider(b, 1)
    assert starts(scheduler, 1) == started


def test_a_healthy_host_keeps_its_place_in_a_servers_line():
    scheduler, frontier, a = in_line("server", 5)
    frontier.obstacles["b"] = frontier.obstacles["a"]
    add(scheduler, host("b"), "2")
    assert starts(scheduler, 0) == []
    scheduler.consider(a, 1)
    assert starts(scheduler, 1) == []
    assert starts(scheduler, 5) == ["1", "2"]


def test_a_host_that_is_parked_in_line_leaves_it_and_comes_back_when_its_time_is_up():
    scheduler, frontier, a = in_line("server")
    scheduler.note_spare_pages(0)
    scheduler.stock(a, True, 0)
    park(scheduler, a, 700)
    assert (scheduler.is_idle(0), scheduler.has_parked_work(), scheduler.next_time(False)) == (
        True,
        True,
        700,
    )
    assert frontier.given_back == ["1"]
