"""The scheduler alone. The tests play the dispatcher and the frontier, and pass the time in."""

from math import inf
from random import Random

import pytest
from engine.scheduling import add, build, host, instant, job, park, starts
from hypothesis import given, settings
from hypothesis import strategies as st

from trio_crawl import Politeness, Request, Retry
from trio_crawl._fetch.exchange import Exchange
from trio_crawl._fetch.hosts import Hosts
from trio_crawl._model import Headers

# Turns


def test_with_no_work_nothing_is_ever_due():
    scheduler, _ = build()
    scheduler.consider(host(), 0)
    assert (starts(scheduler, 0), scheduler.next_time(True)) == ([], inf)
    assert (scheduler.is_idle(0), scheduler.has_parked_work(), scheduler.has_more("a")) == (
        True,
        False,
        False,
    )


def test_a_job_starts_when_its_host_is_due_and_no_sooner():
    scheduler, _ = build()
    add(scheduler, host(due=5), "1")
    assert (starts(scheduler, 4.9), scheduler.next_time(True), scheduler.is_idle(4.9)) == ([], 5, False)
    assert starts(scheduler, 5) == ["1"]


def test_with_no_free_slot_a_turn_is_no_reason_to_wake():
    scheduler, _ = build()
    add(scheduler, host(due=5), "1")
    assert scheduler.next_time(has_slot=False) == inf


def test_the_host_that_was_due_first_goes_first_whatever_the_priority():
    scheduler, _ = build()
    scheduler.add(job(host("a", due=2), "urgent", priority=9), 0)
    add(scheduler, host("b", due=1), "plain")
    assert starts(scheduler, 3) == ["plain", "urgent"]


def test_hosts_that_are_due_together_take_turns():
    scheduler, _ = build()
    add(scheduler, host("b", per_host=2), "b1", "b2")
    add(scheduler, host("a", per_host=2), "a1", "a2")
    assert starts(scheduler, 0) == ["b1", "a1", "b2", "a2"]


def test_a_host_that_had_no_work_gains_no_lead_by_it():
    scheduler, _ = build()
    add(scheduler, host("a", due=5), "waited")
    add(scheduler, host("b", due=0), "new", now=6)
    assert starts(scheduler, 6) == ["waited", "new"]


def test_within_a_host_started_work_goes_first_then_priority_then_age():
    scheduler, _ = build()
    a = host(per_host=4)
    add(scheduler, a, "old", "young")
    scheduler.add(job(a, "urgent", priority=1), 0)
    scheduler.add(job(a, "started", priority=-1, started=True), 0)
    assert starts(scheduler, 0) == ["started", "urgent", "old", "young"]


def test_a_full_host_gets_no_turn_until_a_place_is_free():
    scheduler, _ = build()
    add(scheduler, a := host(per_host=2), "1", "2", "3")
    assert (starts(scheduler, 0), scheduler.next_time(True)) == (["1", "2"], inf)
    a.reserved -= 1
    scheduler.consider(a, 1)
    assert starts(scheduler, 1) == ["3"]


def test_a_pause_that_begins_after_a_turn_was_set_moves_the_turn():
    scheduler, _ = build()
    add(scheduler, a := host(), "1")
    a.paused_until = 30
    assert (starts(scheduler, 0), scheduler.next_time(True)) == ([], 30)
    assert starts(scheduler, 30) == ["1"]


@pytest.mark.parametrize("rival", ["waiting", "open", "reserved"])
def test_a_turn_is_put_off_if_another_caller_has_come_to_the_host(rival):
    scheduler, _ = build()
    add(scheduler, a := host(), "1")
    setattr(a, rival, 1)
    assert (starts(scheduler, 0), scheduler.next_time(True)) == ([], inf)
    setattr(a, rival, 0)
    scheduler.consider(a, 1)
    assert starts(scheduler, 1) == ["1"]


def test_a_job_has_waited_since_its_host_last_came_to_have_work():
    scheduler, _ = build()
    add(scheduler, a := host(due=5), "1", now=1)
    add(scheduler, a, "2", now=2)
    assert scheduler.take(5).since == 1
    scheduler.consider(a, 5)
    assert scheduler.take(6).since == 1
    scheduler.consider(a, 6)
    add(scheduler, a, "3", now=8)
    assert scheduler.take(9).since == 8


def test_a_break_in_a_hosts_work_is_no_wait_though_a_job_is_still_running():
    scheduler, _ = build()
    add(scheduler, a := host(), "1", now=1)
    scheduler.began(scheduler.take(1))
    scheduler.consider(a, 1)
    add(scheduler, a, "2", now=8)
    assert scheduler.take(9).since == 8


# Retries, and jobs that need no exchange


def test_a_retry_waits_out_its_backoff_while_its_host_goes_on():
    scheduler, _ = build()
    scheduler.add(job(a := host(per_host=2), "retry"), 0, not_before=7)
    add(scheduler, a, "next")
    assert starts(scheduler, 6.9) == ["next"]
    assert (scheduler.next_time(has_slot=False), scheduler.is_idle(6.9)) == (7, False)
    assert starts(scheduler, 7) == ["retry"]


def test_a_retry_waits_for_its_host_too():
    scheduler, _ = build()
    scheduler.add(job(host(due=9), "retry"), 0, not_before=7)
    assert (starts(scheduler, 7), starts(scheduler, 9)) == ([], ["retry"])


def test_a_retry_whose_backoff_ends_as_it_comes_is_ready_at_once():
    scheduler, _ = build()
    scheduler.add(job(host(), "retry"), 7, not_before=7)
    assert scheduler.take(7).target == "retry"


@pytest.mark.parametrize(("due", "backoff"), [(5, 7), (7, 5)])
def test_the_time_to_wake_is_the_sooner_of_a_turn_and_a_retry(due, backoff):
    scheduler, _ = build()
    add(scheduler, host("a", due=due), "1")
    scheduler.add(job(host("b"), "retry"), 0, not_before=backoff)
    assert scheduler.next_time(True) == 5


def test_jobs_that_need_no_exchange_need_no_turn():
    scheduler, frontier = build()
    frontier.refused = {"1", "2"}
    add(scheduler, host(due=60), "1", "2")
    assert not scheduler.is_idle(3)
    first = scheduler.take_instant(3)
    assert (first.target, first.since, instant(scheduler, 3)) == ("1", 3, ["2"])


def test_a_job_that_is_found_to_need_no_exchange_stops_waiting():
    scheduler, frontier = build()
    add(scheduler, a := host(due=60), "allowed", "refused")
    frontier.refused = {"refused"}
    scheduler.judge_again(a, 1)
    assert (instant(scheduler, 1), starts(scheduler, 60)) == (["refused"], ["allowed"])


def test_jobs_wait_for_the_robots_txt_of_their_own_origin():
    scheduler, frontier = build()
    scheduler.await_robots(job(a := host(), "allowed"))
    scheduler.await_robots(job(a, "refused"))
    scheduler.robots_known("http://a", a, 1)
    assert (starts(scheduler, 1), scheduler.is_idle(1)) == ([], True)
    frontier.refused = {"refused"}
    scheduler.robots_known("https://a", a, 2)
    assert (instant(scheduler, 2), starts(scheduler, 2)) == (["refused"], ["allowed"])


# Asking the frontier


@pytest.mark.parametrize(("per_host", "window", "count"), [(1, 100, 8), (5, 100, 20), (5, 10, 10)])
def test_work_is_asked_for_once_and_ahead_of_the_turn(per_host, window, count):
    scheduler, frontier = build(window=window)
    scheduler.stock(a := host(due=60, per_host=per_host), True, 0)
    scheduler.consider(a, 1)
    assert starts(scheduler, 60) == []
    assert frontier.asked == [("a", count)]


def test_a_lane_is_topped_up_when_half_of_its_share_has_gone():
    scheduler, frontier = build()
    add(scheduler, a := host(), *"12345")
    scheduler.stock(a, True, 0)
    assert frontier.asked == []
    assert (starts(scheduler, 0), frontier.asked) == (["1"], [("a", 4)])


def test_with_a_full_window_a_host_asks_only_at_its_turn_and_only_for_its_room():
    scheduler, frontier = build(window=2)
    frontier.refused = {"refused"}
    add(scheduler, host("a", due=60), "allowed", "refused")
    scheduler.stock(host("b", due=5, per_host=3), True, 0)
    assert (scheduler.take(4), frontier.asked) == (None, [])
    assert (scheduler.take(5), frontier.asked) == (None, [("b", 3)])


@pytest.mark.parametrize(("spare_pages", "asked"), [(101, [("a", 8)]), (100, [])])
def test_near_the_end_of_the_page_budget_nothing_is_asked_for_ahead(spare_pages, asked):
    scheduler, frontier = build(window=100, spare_pages=spare_pages)
    scheduler.stock(host(due=5), True, 0)
    assert frontier.asked == asked


def test_a_host_keeps_its_turn_while_its_work_is_on_the_way():
    scheduler, _ = build()
    scheduler.stock(a := host("a"), True, 0)
    assert starts(scheduler, 0) == []
    add(scheduler, host("b"), "b1", now=1)
    add(scheduler, a, "a1", now=2)
    scheduler.answered(a, False, 2)
    assert starts(scheduler, 2) == ["a1", "b1"]


def test_no_more_turns_are_kept_than_there_are_slots():
    scheduler, frontier = build(concurrency=1, spare_pages=5)
    scheduler.stock(a := host("a"), True, 0)
    scheduler.stock(host("b"), True, 0)
    assert (starts(scheduler, 0), frontier.asked, scheduler.next_time(True)) == ([], [("a", 1)], inf)
    add(scheduler, a, "a1")
    scheduler.answered(a, False, 0)
    assert (starts(scheduler, 0), frontier.asked) == ([], [("a", 1), ("b", 1)])


def test_an_answer_to_a_host_that_kept_no_turn_frees_none():
    scheduler, frontier = build(concurrency=1, spare_pages=5)
    scheduler.answered(host("c"), False, 0)
    for name in "ab":
        scheduler.stock(host(name), True, 0)
    assert (starts(scheduler, 0), frontier.asked) == ([], [("a", 1)])


def test_a_host_that_got_less_than_its_share_asks_again():
    scheduler, frontier = build()
    scheduler.stock(a := host(), True, 0)
    add(scheduler, a, "1")
    scheduler.answered(a, False, 0)
    assert frontier.asked == [("a", 8), ("a", 7)]


def test_a_host_has_more_until_the_frontier_has_answered_that_it_has_none():
    scheduler, _ = build()
    scheduler.stock(a := host(), True, 0)
    scheduler.stock(a, False, 1)
    assert (scheduler.has_more("a"), scheduler.is_idle(1)) == (True, False)
    scheduler.answered(a, False, 1)
    assert (scheduler.has_more("a"), scheduler.is_idle(1)) == (False, True)


def test_a_turn_whose_work_has_gone_is_dropped():
    scheduler, frontier = build(spare_pages=5)
    scheduler.stock(a := host(), True, 0)
    scheduler.stock(a, False, 0)
    assert (starts(scheduler, 0), frontier.asked, scheduler.next_time(True)) == ([], [], inf)


def test_a_host_that_the_budget_starved_asks_again_only_when_pages_come_back():
    scheduler, frontier = build()
    scheduler.stock(a := host(), True, 0)
    scheduler.answered(a, True, 1)
    assert (starts(scheduler, 1), frontier.asked, scheduler.has_more("a")) == ([], [("a", 8)], True)
    scheduler.budget_returned(2)
    assert frontier.asked == [("a", 8), ("a", 8)]


def test_news_of_more_work_has_a_starved_host_ask_again():
    scheduler, frontier = build()
    scheduler.answered(a := host(), True, 0)
    scheduler.stock(a, True, 1)
    assert frontier.asked == [("a", 8)]


@pytest.mark.parametrize(("names", "asked"), [("1", [("a", 1)]), ("12", [])])
def test_a_job_that_starts_frees_one_place_in_the_window(names, asked):
    scheduler, frontier = build(window=1)
    add(scheduler, a := host(), *names)
    scheduler.stock(a, True, 0)
    assert frontier.asked == []
    assert (starts(scheduler, 0), frontier.asked) == (["1"], asked)


def test_a_host_with_a_thousand_retries_waiting_draws_no_more_work():
    scheduler, frontier = build()
    a = host()
    for n in range(1000):
        scheduler.add(job(a, str(n)), 0, not_before=10 + n)
    scheduler.stock(a, True, 0)
    assert frontier.asked == []
    assert (instant(scheduler, 10), frontier.asked) == ([], [("a", 7)])


@pytest.mark.parametrize(("waiting", "asked"), [(31, [("a", 8)]), (32, [])])
def test_a_host_with_32_jobs_waiting_for_robots_txt_draws_no_more_work(waiting, asked):
    scheduler, frontier = build()
    a = host()
    for n in range(waiting):
        scheduler.await_robots(job(a, str(n)))
    scheduler.stock(a, True, 0)
    assert frontier.asked == asked
    frontier.refused = set(map(str, range(waiting)))
    scheduler.robots_known("https://a", a, 1)
    assert frontier.asked == [("a", 8)]


# Giving work back


def test_only_unstarted_work_of_a_lower_priority_makes_way():
    scheduler, frontier = build()
    a = host(per_host=4)
    for each in job(a, "lower"), job(a, "equal", 5), job(a, "higher", 6), job(a, "started", started=True):
        scheduler.add(each, 0)
    scheduler.make_way("unknown", 9)
    scheduler.make_way("a", 5)
    assert (frontier.given_back, starts(scheduler, 0)) == (["lower"], ["started", "higher", "equal"])


def test_the_jobs_that_stay_keep_their_order():
    scheduler, _ = build()
    a = host(per_host=8)
    for priority in 4, 5, 6, 3, 0, 7, 2, 1:  # without those that go, their heap is out of order
        scheduler.add(job(a, priority, priority), 0)
    scheduler.make_way("a", 1)
    assert starts(scheduler, 0) == [7, 6, 5, 4, 3, 2, 1]


@pytest.mark.parametrize(("priority", "asked"), [(0, []), (1, [("b", 1)])])
def test_a_job_frees_its_place_in_the_window_only_if_it_makes_way(priority, asked):
    scheduler, frontier = build(window=1)
    add(scheduler, host("a"), "1")
    scheduler.make_way("a", priority)
    scheduler.stock(host("b"), True, 0)
    assert frontier.asked == asked


def test_jobs_that_wait_for_robots_txt_yield_to_a_starved_host_until_it_is_known():
    scheduler, frontier = build()
    scheduler.await_robots(job(a := host("a"), "1"))
    scheduler.yield_budget()
    assert frontier.given_back == []
    scheduler.answered(host("b"), True, 0)
    scheduler.yield_budget()
    scheduler.stock(a, True, 0)
    assert (frontier.given_back, frontier.asked) == (["1"], [])
    scheduler.robots_known("https://a", a, 1)
    assert frontier.asked == [("a", 8)]
    scheduler.stock(a, False, 2)
    scheduler.answered(a, False, 2)
    assert (scheduler.is_idle(2), frontier.idle) == (True, ["b", "a"])


@pytest.mark.parametrize(("flag", "value"), [("leaving", True), ("held", False)])
def test_a_host_that_is_no_longer_ours_gives_its_jobs_back_and_asks_for_none(flag, value):
    scheduler, frontier = build()
    add(scheduler, a := host(), "1", "2")
    setattr(a, flag, value)
    scheduler.stock(a, True, 0)
    assert (frontier.given_back, starts(scheduler, 0), frontier.asked) == (["1", "2"], [], [])


def test_a_parked_host_gives_its_jobs_back_and_asks_again_when_its_time_is_up():
    scheduler, frontier = build()
    add(scheduler, a := host(), "1", "2")
    park(scheduler, a, until=900)
    scheduler.stock(a, True, 0)
    assert (frontier.given_back, scheduler.is_idle(0), scheduler.has_parked_work()) == (
        ["1", "2"],
        True,
        True,
    )
    assert (starts(scheduler, 899), frontier.asked, scheduler.next_time(False)) == ([], [], 900)
    assert (starts(scheduler, 900), frontier.asked) == ([], [("a", 8)])
    assert not scheduler.has_parked_work()


def test_a_retry_on_a_parked_host_is_parked_work():
    scheduler, _ = build()
    scheduler.add(job(a := host(), "retry"), 0, not_before=1)
    park(scheduler, a, until=900)
    assert (scheduler.is_idle(0), scheduler.has_parked_work()) == (True, True)


def test_a_parked_host_comes_back_on_time_and_with_one_turn():
    scheduler, _ = build()
    park(scheduler, a := host("a", per_host=2), until=900.5)
    for now in 0, 1:
        scheduler.stock(a, True, now)
    assert (starts(scheduler, 900), instant(scheduler, 900.5)) == ([], [])
    add(scheduler, a, "a1", "a2", now=900.5)
    add(scheduler, host("b"), "b1", now=900.5)
    assert starts(scheduler, 900.5) == ["a1", "b1", "a2"]


@pytest.mark.parametrize("not_before", [0, 901])
def test_a_host_is_no_longer_parked_at_the_moment_that_its_time_is_up(not_before):
    scheduler, _ = build()
    park(scheduler, a := host(), until=900)
    scheduler.add(job(a, "1"), 900, not_before)
    assert not scheduler.is_idle(900)


def test_a_job_that_comes_before_its_parked_host_is_woken_is_not_overlooked():
    scheduler, _ = build(spare_pages=5)
    park(scheduler, a := host(), until=900)
    scheduler.stock(a, True, 0)
    add(scheduler, a, "1", now=900)
    scheduler.stock(a, False, 900)
    assert scheduler.has_parked_work()


def test_clearing_forgets_every_job_and_gives_none_back():
    scheduler, frontier = build()
    frontier.refused = {"refused"}
    add(scheduler, a := host(), "allowed", "refused")
    scheduler.add(job(a, "retry"), 0, not_before=1)
    scheduler.stock(a, True, 0)
    scheduler.clear()
    assert (starts(scheduler, 5), scheduler.has_more("a"), frontier.given_back) == ([], False, [])


# The invariant

PACES = {
    "a": Politeness(delay=0, per_host=2),
    "b": Politeness(delay=1),
    "c": Politeness(delay=3, per_host=2),
}


class Crawl:
    """A frontier, a dispatcher and a gate around a scheduler. A job is always in one of these places."""

    def __init__(self, concurrency, window):
        self.scheduler, self.frontier = build(concurrency, window)
        self.hosts = Hosts(Politeness(hosts=PACES), Retry(), Random(0), lambda: 0, lambda name: True)
        self.now, self.found = 0, []
        self.queued, self.ended = [], []
        self.held = {}  # by name, with the time from which each may start
        self.running = []  # with its exchange

    def discover(self, host, priority, refused=False):
        new = job(self.hosts[host], str(len(self.found)), priority)
        self.found.append(new)
        self.queued.append(new)
        self.frontier.refused |= {new.target} if refused else set()
        self.scheduler.make_way(host, priority)
        self.scheduler.stock(new.host, True, self.now)

    def wait(self, seconds):
        self.now += seconds

    def sync(self):
        wants, returned = self.frontier.asked, [self.found[int(name)] for name in self.frontier.given_back]
        self.frontier.asked, self.frontier.given_back = [], []
        for each in returned:
            del self.held[each.target]
            self.queued.append(each)
            self.scheduler.stock(each.host, True, self.now)
        for name, count in wants:
            waiting = [each for each in self.queued if each.host.name == name]
            waiting.sort(key=lambda each: each.entry)
            self.scheduler.stock(self.hosts[name], len(waiting) > count, self.now)
            for each in waiting[:count]:
                self.queued.remove(each)
                self.held[each.target] = self.now
                self.scheduler.add(each, self.now)
            self.scheduler.answered(self.hosts[name], False, self.now)

    def dispatch(self):
        while each := self.scheduler.take_instant(self.now) or self.scheduler.take(self.now):
            assert each.target in self.held.keys() - self.frontier.given_back, "handed out twice"
            assert self.held.pop(each.target) <= self.now, "before its backoff was over"
            if each.target in self.frontier.refused:
                self.ended.append(each)
                continue
            assert each.host.due <= self.now
            assert each.host.room() > 0
            self.running.append((each, exchange := Exchange(Request(each.url), each.host.name, 1)))
            self.hosts.begin(each.host, exchange)
            self.scheduler.consider(each.host, self.now)

    def go_around(self, name, pause):
        """An exchange that no job makes, as for robots.txt."""
        if (host := self.hosts[name]).room() > 0 and host.due <= self.now:
            self.hosts.begin(host, exchange := Exchange(Request(f"https://{name}/robots.txt"), name, 1))
            self.answer(host, exchange, pause)

    def answer(self, host, exchange, pause):
        exchange.answer(429 if pause else 200, Headers({"Retry-After": str(pause)}))
        self.hosts.set_gap(host, exchange, self.now)
        exchange.end()
        self.hosts.set_gap(host, exchange, self.now)
        self.scheduler.consider(host, self.now)

    def end(self, which=0, pause=None, backoff=None):
        if self.running:
            each, exchange = self.running.pop(which % len(self.running))
            self.answer(each.host, exchange, pause)
            if backoff is None:
                self.ended.append(each)
            else:
                self.held[each.target] = self.now + backoff
                self.scheduler.add(each, self.now, self.now + backoff)

    def settle(self):
        """Start all that may start. Whatever is left must have a reason to wait, and a time to wake."""
        self.dispatch()
        while self.frontier.asked or self.frontier.given_back:
            self.sync()
            self.dispatch()
        wake = self.scheduler.next_time(True)
        assert wake > self.now
        for each in self.found:
            if (each in self.queued or each.target in self.held) and each.host.room() > 0:
                assert wake <= max(each.host.due, self.held.get(each.target, -inf)), (
                    "a due host is passed over"
                )


def steps(method, *arguments):
    return st.tuples(st.just(method), *map(st.sampled_from, arguments))


STEPS = st.one_of(
    steps(Crawl.discover, "abc", [0, 1]),
    steps(Crawl.discover, "abc", [0], [False, True]),
    steps(Crawl.wait, [0.5, 1, 3, 1000]),
    steps(Crawl.end, range(4), [None, None, 5, 900], [None, 0, 2]),
    steps(Crawl.go_around, "abc", [None, 5, 900]),
    steps(Crawl.sync),
    steps(Crawl.dispatch),
    steps(Crawl.settle),
)


@settings(max_examples=150)
@given(st.integers(1, 3), st.sampled_from([1, 3, 100]), st.lists(STEPS, min_size=20, max_size=60))
def test_every_job_is_handed_out_once_as_soon_as_its_host_allows_and_no_sooner(concurrency, window, steps):
    crawl = Crawl(concurrency, window)
    for method, *arguments in steps:
        method(crawl, *arguments)
    crawl.settle()
    while crawl.running or crawl.scheduler.next_time(True) < inf:
        if crawl.running:
            crawl.end()
        else:
            crawl.now = crawl.scheduler.next_time(True)
        crawl.settle()
    assert sorted(crawl.ended, key=crawl.found.index) == crawl.found
    assert (crawl.scheduler.is_idle(crawl.now), crawl.scheduler.has_parked_work()) == (True, False)
