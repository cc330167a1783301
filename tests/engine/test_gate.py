"""The gate: who waits at it, for how long, and who hears of that."""

from functools import partial
from math import inf

import pytest
import trio
from engine import rig as rigs
from engine.rig import A, B, C
from trio.testing import wait_all_tasks_blocked

from trio_crawl import FetchError, Request, Response
from trio_crawl._attempt import PermanentError
from trio_crawl._fetch.exchange import ExchangeObserver, Recording
from trio_crawl._fetch.gate import FAILING_HOSTS, Obstacle, Parked
from trio_crawl._fetch.health import HEALTHY, Health
from trio_crawl._model import HostState
from trio_crawl._tasks import Halted

open_rig = partial(rigs.open_rig, robots=False)


class SlowRecording(ExchangeObserver, Recording):
    """It keeps the exchange that it hears of, and takes 3 s to settle."""

    def admitted(self, exchange):
        self.exchange, exchange.recording = exchange, self

    async def drain(self):
        pass

    async def settle(self):
        await trio.sleep(3)


async def test_callers_go_in_order_a_delay_apart_and_their_time_is_counted(autojump_clock):
    async with open_rig({f"{A}/2": [0.5]}, delay=2) as rig:
        await trio.sleep(10)
        await rig.start(f"{A}/1", f"{A}/2", f"{A}/3")
        assert (rig.gate.waited_for(), rig.a.waiting) == ([rig.a.name], 2)
    assert rig.sent == [(f"{A}/1", 10), (f"{A}/2", 12), (f"{A}/3", 14.5)]
    assert (rig.gate.waited_for(), rig.a.waiting) == ([], 0)
    stats, state = rig.session.stats, rig.a.state
    assert (stats.requests, state.requests, stats.waiting, state.waited, stats.fetching) == (3, 3, 4, 4, 0.5)


async def test_only_the_time_since_a_caller_came_is_its_wait(autojump_clock):
    async with open_rig(delay=2) as rig:
        await rig.fetch(f"{A}/1")
        await trio.sleep(1.5)
        await rig.fetch(f"{A}/2")
    assert rig.session.stats.waiting == 0.5


@pytest.mark.parametrize(("spacing", "second"), [("sent", 0.25), ("answer", 0.75)])
async def test_a_caller_in_line_hears_of_the_mark(spacing, second, autojump_clock):
    async with open_rig({f"{A}/1": [0.5]}, delay=0.25, per_host=2, spacing=spacing) as rig:
        await rig.start(f"{A}/1", f"{A}/2")
    assert rig.times() == [0, second]


@pytest.mark.parametrize(
    ("politeness", "status", "told"),
    [
        ({}, 200, 1),
        ({"delay": 1, "per_host": 1}, 200, 1),
        ({"delay": 1, "per_host": 2}, 200, 2),
        ({"per_host": 2}, 200, 1),
        ({"spacing": "sent"}, 200, 2),
        ({}, 429, 2),
    ],
)
async def test_the_dispatcher_hears_only_of_the_moments_that_matter(politeness, status, told, autojump_clock):
    async with open_rig({f"{A}/": [Response(status)]}, **{"delay": 0} | politeness) as rig:
        await rig.fetch(f"{A}/", rig.context(reservation=rig.gate.reserve(rig.a)))
    assert rig.changed == [rig.a] * told


async def test_it_hears_of_the_mark_of_a_host_that_shares_its_server(autojump_clock):
    async with open_rig(delay=1) as rig:
        await rig.fetch(f"{B}/")
        rig.hosts.take_unsaved()  # or that news would be reason enough
        await rig.fetch(f"{A}/", rig.context(reservation=rig.gate.reserve(rig.a)))
    assert rig.changed.count(rig.a) == 2


async def test_headers_and_body_are_both_paid_for(autojump_clock):
    async with open_rig({f"{A}/1": [Response(200, {"ab": "cde"}, "x" * 25)]}, delay=0, bandwidth=10) as rig:
        await rig.start(f"{A}/1", f"{A}/2")
    assert rig.times() == [0, 3]


async def test_a_caller_who_must_wait_gives_up_its_reservation(autojump_clock):
    async with open_rig() as rig:
        rig.a.paused_until = 5
        await rig.start(f"{A}/", context=rig.context(reservation=rig.gate.reserve(rig.a)))
        assert (rig.hosts.reserved, rig.changed) == (0, [rig.a])


async def test_a_reservation_that_is_used_on_another_host_frees_its_own(autojump_clock):
    async with open_rig({f"{C}/": [1]}) as rig:
        await rig.start(f"{C}/", context=rig.context(reservation=rig.gate.reserve(rig.a)))
        assert (rig.hosts.reserved, rig.changed) == (0, [rig.a])


async def test_the_dispatcher_hears_when_a_caller_gives_up(autojump_clock):
    async with open_rig() as rig:
        rig.a.paused_until = 5
        with trio.move_on_after(1):
            await rig.fetch(f"{A}/")
        assert (rig.changed, rig.gate.waited_for()) == ([rig.a], [])


async def test_a_request_that_is_no_longer_allowed_is_not_sent_through_an_open_gate(autojump_clock):
    async with open_rig() as rig:
        assert await rig.gate.exchange(rig.a, lambda: False, Request(f"{A}/"), rig.context()) is None
    assert rig.sent == []


@pytest.mark.parametrize(("paused_until", "came"), [(2, 5), (7, 7)])
async def test_a_turn_comes_when_the_host_is_due_and_has_work(paused_until, came, autojump_clock):
    async with open_rig() as rig:
        rig.a.paused_until = paused_until
        await trio.sleep(5)
        await rig.fetch(f"{A}/", rig.context(observers=(recording := SlowRecording(limit=0),)))
    assert recording.exchange.turn == (came, rig.a)


async def test_a_caller_waits_for_its_recording_but_its_host_does_not(autojump_clock):
    async with open_rig(delay=0) as rig:
        await rig.start(f"{A}/1", context=rig.context(observers=(recording := SlowRecording(limit=0),)))
        await rig.fetch(f"{A}/2")
    assert (rig.ended(f"{A}/1"), rig.ended(f"{A}/2")) == ((Response, 3), (Response, 0))
    assert recording.exchange.recording is None


async def test_an_error_keeps_its_cause(autojump_clock):
    error = FetchError("connect", "refused")
    error.__cause__ = cause = OSError()
    async with open_rig({f"{A}/": [error]}) as rig:
        assert (await rig.fetch(f"{A}/")).__cause__ is cause


async def test_nobody_passes_one_who_is_in_line(autojump_clock):
    async with open_rig() as rig:
        assert not rig.gate.would_wait(rig.a)
        rig.a.waiting = 1
        assert rig.gate.would_wait(rig.a)


async def test_a_pause_that_begins_in_the_wait_for_a_slot_is_kept_and_the_slot_passed_on(autojump_clock):
    async with open_rig({f"{C}/": [1]}, concurrency=1) as rig:
        await rig.start(f"{C}/", f"{A}/")
        rig.a.paused_until = 5
        await trio.sleep(2)
        assert (rig.session.slots.free(), rig.changed[-1]) == (1, rig.a)
    assert rig.times() == [0, 5]


async def test_a_host_that_fails_in_the_wait_for_a_slot_waits_for_the_share_until_it_recovers(autojump_clock):
    async with open_rig({f"{B}/": [9], f"{C}/": [1]}, concurrency=2) as rig:
        rig.session.slots.keep_half_for_the_healthy(True)
        rig.b.health = Health(failures=1)
        await rig.start(f"{B}/", f"{C}/", f"{A}/")
        rig.a.health = Health(failures=1)
        await trio.sleep(3)
        rig.a.health = HEALTHY
        rig.gate.changed(rig.a)
    assert rig.times(A) == [3]


async def test_a_halt_ends_every_kind_of_wait_and_sends_nothing_more(autojump_clock):
    async with open_rig({f"{A}/1": [5]}, concurrency=1, per_server=1) as rig:
        await rig.start(f"{A}/1", f"{A}/2", f"{B}/", f"{C}/")
        rig.session.halt()
    assert [rig.ended(url) for url in (f"{A}/2", f"{B}/", f"{C}/")] == [(Halted, 0), (Halted, 0), (Halted, 5)]
    assert (rig.times(), rig.session.slots.free()) == ([0], 1)


async def test_a_parked_host_is_not_waited_for_until_its_time_is_up(autojump_clock):
    async with open_rig({f"{A}/1": [Response(429, {"Retry-After": "700"})]}) as rig:
        await rig.fetch(f"{A}/1")
        error = await rig.fetch(f"{A}/2")
        await trio.sleep_until(700)
        rig.a.paused_until = 701
        await rig.fetch(f"{A}/3")
    assert (error.kind, error.until, rig.times()) == ("parked", 700, [0, 701])
    assert error.message == "a.site.example is parked: it asked for a pause of 700 s, longer than max_wait"


async def test_a_host_with_no_known_problem_is_just_said_to_be_parked():
    async with open_rig() as rig:
        assert Parked.at(rig.a, 5).message == "a.site.example is parked"


@pytest.mark.parametrize(
    ("role", "is_down", "is_crawl", "ending"),
    [
        ("browser", True, True, (Parked, 0)),
        ("request", True, True, (Response, 5)),
        ("browser", False, True, (Response, 5)),
        ("browser", True, False, (Response, 5)),
    ],
)
async def test_only_a_crawls_browser_does_not_sit_out_an_outage(
    role, is_down, is_crawl, ending, autojump_clock
):
    async with open_rig(is_crawl=is_crawl) as rig:
        rig.a.health, rig.a.rests_until = Health(failures=5, gap=5, is_down=is_down), 5
        await rig.fetch(f"{A}/", rig.context(role=role))
    assert rig.ended(f"{A}/") == ending


@pytest.mark.parametrize(("delay", "times"), [(0, [0, 0.5, 0.5]), (2, [0, 2.5, 4.5])])
async def test_names_on_one_server_take_turns_and_the_report_says_so(delay, times, autojump_clock):
    async with open_rig({f"{A}/1": [0.5]}, per_server=1, delay=delay) as rig:
        await rig.start(f"{A}/1", f"{B}/", "https://d.site.example/")
        await rig.fetch(f"{C}/")
    assert sorted(rig.times()) == [0, *times]
    assert rig.b.state.problem.startswith("slowed: it shares the server site.example with")
    assert (rig.a.state.problem, rig.c.state.problem) == (None, None)


async def test_a_name_that_waits_only_for_itself_does_not_blame_its_server(autojump_clock):
    async with open_rig({f"{A}/1": [0.5]}, per_server=1, delay=2) as rig:
        await rig.fetch(f"{B}/")
        await trio.sleep(10)
        await rig.start(f"{A}/1", f"{A}/2")
    assert (rig.times(A), rig.a.state.problem) == ([10, 12.5], None)


async def test_a_name_whose_pause_ends_goes_on_to_wait_for_its_server(autojump_clock):
    async with open_rig(per_server=1, delay=2) as rig:
        rig.b.paused_until = 1
        await rig.start(f"{A}/", f"{B}/")
    assert rig.times() == [0, 2]


async def test_names_whose_servers_cannot_be_found_do_not_share_one(autojump_clock, monkeypatch):
    async def unknown(url):
        return None

    async with open_rig(per_server=1) as rig:
        monkeypatch.setattr(rig.gate._network, "server_of", unknown)
        await rig.start(f"{A}/", f"{B}/")
    assert rig.times() == [0, 0]


async def test_with_no_allowance_to_keep_no_server_is_looked_up(autojump_clock):
    async with open_rig(per_server=None) as rig:
        await rig.fetch(f"{A}/")
    assert rig.a.server is None


async def test_the_scheduler_is_told_of_a_server_that_is_reserved_or_in_its_delay(autojump_clock):
    async with open_rig(per_server=1) as rig:
        await rig.start(f"{A}/", f"{B}/")
        await trio.sleep_until(1.5)
        rig.a.state.problem = "slowed: for another reason"
        assert (rig.gate.obstacle_to(rig.a, 1.5), rig.gate.obstacle_to(rig.a, 2)) == (
            Obstacle("site.example", 2),
            None,
        )
        await trio.sleep_until(2)
        rig.gate.reserve(rig.b)
        assert (rig.gate.obstacle_to(rig.a, 2), rig.gate.would_wait(rig.a)) == (("site.example", inf), False)
        assert not rig.gate.is_crowded_out(rig.a)
        assert rig.a.state.problem == "slowed: for another reason"


async def test_the_scheduler_is_told_when_the_failing_hosts_share_is_full(autojump_clock):
    async with open_rig(concurrency=1) as rig:
        rig.a.health = Health(failures=1)
        assert rig.gate.obstacle_to(rig.a, 0) is None
        rig.gate.reserve(rig.a)
        assert [rig.gate.obstacle_to(host, 0) for host in (rig.a, rig.c)] == [(FAILING_HOSTS, inf), None]


async def test_nothing_starts_at_the_moment_that_a_lease_ends(autojump_clock):
    async with open_rig() as rig:
        rig.session.leases.renew(0)
        assert rig.gate.would_wait(rig.a)


@pytest.mark.parametrize(
    ("method", "times", "ending"), [("GET", [0, 2], (Response, 2)), ("POST", [0], (PermanentError, 1))]
)
async def test_a_request_that_a_lease_cuts_off_is_repeated_only_if_it_can_be(
    method, times, ending, autojump_clock
):
    async with open_rig({f"{A}/": [5, 0]}) as rig:
        (leases := rig.session.leases).share()
        leases.take_over(rig.a.name, HostState(), False, 0)
        await rig.start(f"{A}/", method=method)
        await trio.sleep(1)
        leases.lapse()
        await wait_all_tasks_blocked()
        rig.gate.changed(leases.take_over(rig.a.name, HostState(), True, 1))
    assert (rig.times(), rig.ended(f"{A}/")) == (times, ending)


@pytest.mark.parametrize("size", [0, 16 * 2**20 + 1])
async def test_a_challenge_is_one_even_if_its_body_is_not_read(size, autojump_clock):
    async with open_rig({f"{A}/": [Response(403, {"cf-mitigated": "challenge"}, bytes(size))]}) as rig:
        error = await rig.fetch(f"{A}/")
    assert (type(error), error.kind, error.status, rig.a.health.challenges) == (
        PermanentError,
        "blocked",
        403,
        1,
    )
