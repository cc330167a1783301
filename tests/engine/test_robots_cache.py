"""P3, P4, P5: when robots.txt is asked for, who waits for it, and what its failure means."""

from functools import partial

import pytest
import trio
from engine import rig as rigs
from engine.rig import A, B, C
from trio.testing import wait_all_tasks_blocked

from trio_crawl import Disallowed, FetchError, Response, Retry
from trio_crawl._attempt import LocalError, PermanentError
from trio_crawl._fetch import robots_shelf
from trio_crawl._fetch.gate import Parked
from trio_crawl._fetch.health import Health
from trio_crawl._fetch.robots_rules import parse_robots
from trio_crawl._model import HostState
from trio_crawl._tasks import Halted

ROBOTS, PAGE, DAY = f"{A}/robots.txt", f"{A}/page", 24 * 60 * 60
CLOSED = Response(200, {}, "User-agent: *\nDisallow: /")
CHALLENGE = Response(403, {"cf-mitigated": "challenge"})
MOVED = Response(302, {"Location": f"{C}/robots.txt"})
open_rig = partial(rigs.open_rig, delay=0)


def has_answered(rig, origin=A):
    rig.a.state.answered = (origin,)


async def test_all_who_come_wait_for_one_look_up_and_hold_no_place(autojump_clock):
    async with open_rig({ROBOTS: [1]}) as rig:
        await rig.start(PAGE, f"{A}/2", context=rig.context(reservation=rig.gate.reserve(rig.a)))
        await rig.start(f"{A}/3", context=rig.context(reservation=rig.gate.reserve(rig.a)))
        robots = rig.robots
        assert (robots.is_pending(A), robots.is_busy(), robots.is_parked()) == (True, True, False)
        assert rig.hosts.reserved == 0
    assert (rig.times(), rig.robots_changed) == ([0, 1, 1, 1], [A])
    assert (robots.is_pending(A), robots.is_busy(), robots.is_parked()) == (False, False, False)


@pytest.mark.parametrize(("status", "lasts"), [(200, DAY), (404, DAY), (500, 540)])
async def test_how_long_an_answer_is_kept(status, lasts, autojump_clock):
    async with open_rig({ROBOTS: [Response(status)]}) as rig:
        await rig.fetch(PAGE)
        assert (rig.robots.is_known(A, lasts - 0.1), rig.robots.is_known(A, lasts)) == (True, False)


@pytest.mark.parametrize(
    ("status", "result"), [(199, Response), (200, Disallowed), (299, Disallowed), (300, Response)]
)
async def test_only_a_2xx_has_rules(status, result, autojump_clock):
    async with open_rig({ROBOTS: [Response(status, {}, CLOSED.body)]}) as rig:
        assert type(await rig.fetch(PAGE)) is result
    assert rig.a.delay == 0


async def test_rules_that_expire_while_a_request_is_in_line_are_asked_for_again(autojump_clock):
    async with open_rig({ROBOTS: [0, CLOSED]}, concurrency=1) as rig:
        await rig.fetch(f"{A}/first")
        rig.a.paused_until = DAY
        assert type(await rig.fetch(PAGE)) is Disallowed
    assert rig.times(ROBOTS) == [0, DAY]


@pytest.mark.parametrize(
    ("answers", "unreachable", "result", "is_said"),
    [
        ([CLOSED, Response(500)], "allow", Disallowed, False),
        ([Response(404), Response(500)], "stay_out", Response, False),
        ([Response(500)], "allow", Response, False),
        ([Response(500)], "stay_out", PermanentError, True),
    ],
)
async def test_what_stands_in_for_a_file_that_fails(answers, unreachable, result, is_said, autojump_clock):
    async with open_rig({ROBOTS: answers}, robots_unreachable=unreachable) as rig:
        await rig.fetch(PAGE)
        await trio.sleep(DAY)
        assert type(await rig.fetch(PAGE)) is result
    assert rig.times(ROBOTS) == [0, DAY]
    problem = f"{ROBOTS} answered 500, which keeps a crawler out"
    assert rig.a.state.problem == (problem if is_said else None)


@pytest.mark.parametrize(
    ("header", "agent", "result", "delay"),
    [
        ("User-Agent", "shut/1", Disallowed, 0.5),
        ("Referer", "shut/1", Response, 0.5),
        ("user-agent", "slow/1", Response, 0.75),
        ("user-agent", "quick/1", Response, 0.5),
    ],
)
async def test_a_request_that_names_an_agent_obeys_its_rules_too(
    header, agent, result, delay, autojump_clock
):
    groups = {"*": "Crawl-delay: 0.5", "slow": "Crawl-delay: 0.75", "quick": "Crawl-delay: 0.25"}
    text = "".join(f"User-agent: {name}\n{line}\nAllow: /\n" for name, line in groups.items())
    async with open_rig({ROBOTS: [Response(200, {}, text + "User-agent: shut\nDisallow: /")]}) as rig:
        assert (type(await rig.fetch(PAGE, headers={header: agent})), rig.a.delay) == (result, delay)


@pytest.mark.parametrize(
    ("answer", "delay"), [(Response(404), 0), (Response(200, {}, "User-agent: slow\nCrawl-delay: 0.5"), 0.5)]
)
async def test_a_named_agent_where_ours_has_no_rules(answer, delay, autojump_clock):
    async with open_rig({ROBOTS: [answer]}) as rig:
        assert ((await rig.fetch(PAGE, headers={"User-Agent": "slow"})).status, rig.a.delay) == (200, delay)


async def test_a_named_agents_delay_that_is_known_already_hurries_no_commit(autojump_clock):
    async with open_rig({ROBOTS: [Response(200, {}, "User-agent: slow\nCrawl-delay: 0.5")]}) as rig:
        for is_news in True, False:
            rig.hosts.take_unsaved()
            await rig.fetch(PAGE, headers={"User-Agent": "slow"})
            assert rig.hosts.must_save is is_news


def test_a_file_that_names_no_agent_is_not_read_again_for_one():
    robots = parse_robots(200, CLOSED.body, ("bot",), None)
    assert robots.for_agent("other/1") is robots


async def test_the_rules_of_a_host_with_no_work_may_be_put_away(autojump_clock, monkeypatch):
    monkeypatch.setattr(robots_shelf, "_MOST_IDLE", 0)
    async with open_rig({ROBOTS: [CLOSED]}) as rig:
        await rig.fetch(PAGE)
        parsed = rig.robots.known(A, 0)
        rig.robots.note_idle(rig.a)
        assert rig.robots.known(A, 0) is not parsed
        assert type(await rig.fetch(PAGE)) is Disallowed


async def test_a_caller_in_line_hears_that_a_crawl_delay_is_lifted(autojump_clock):
    async with open_rig({ROBOTS: [MOVED], f"{C}/robots.txt": [1]}) as rig:
        rig.hosts.set_crawl_delay(rig.a, A, 100)
        await rig.start(PAGE, "http://a.site.example/")
    assert rig.times("http://") == [1, 1]


async def test_a_look_up_has_waited_since_its_asker_came_but_its_redirect_has_not(autojump_clock):
    async with open_rig({ROBOTS: [MOVED]}) as rig:
        rig.a.paused_until, rig.c.paused_until, context = 5, 3, rig.context()
        await trio.sleep(5)
        await rig.fetch(PAGE, context)
    assert (rig.a.state.waited, rig.c.state.waited) == (5, 0)


async def test_a_look_up_that_a_lease_cuts_off_is_repeated(autojump_clock):
    async with open_rig({ROBOTS: [5, CLOSED]}) as rig:
        (leases := rig.session.leases).share()
        leases.take_over(rig.a.name, HostState(), False, 0)
        await rig.start(PAGE)
        leases.lapse()
        await trio.sleep(1)
        rig.gate.changed(leases.take_over(rig.a.name, HostState(), True, 1))
    assert (rig.times(), rig.ended(PAGE)) == ([0, 1], (Disallowed, 1))


async def test_a_session_ends_without_waiting_for_a_look_up(autojump_clock):
    async with open_rig({ROBOTS: [5]}) as rig:
        rig.robots.look_up(A, rig.a, rig.context())
        await wait_all_tasks_blocked()
    assert (rig.times(), trio.current_time()) == ([0], 0)


async def test_a_look_up_that_begins_after_a_halt_gives_up_its_place(autojump_clock):
    async with open_rig() as rig:
        rig.session.halt()
        rig.robots.look_up(A, rig.a, rig.context(reservation=rig.gate.reserve(rig.a)))
        await wait_all_tasks_blocked()
        assert (rig.sent, rig.hosts.reserved) == ([], 0)


async def test_a_halt_ends_the_wait_for_a_look_up(autojump_clock):
    async with open_rig({ROBOTS: [5]}) as rig:
        await rig.start(PAGE)
        rig.session.halt()
    assert (rig.ended(PAGE), trio.current_time()) == ((Halted, 0), 0)


async def test_a_look_up_that_is_halted_at_the_gate_learns_and_says_nothing(autojump_clock):
    async with open_rig() as rig:
        rig.a.paused_until = 5
        await rig.start(PAGE)
        rig.session.halt()
        await wait_all_tasks_blocked()
        assert (rig.robots.is_pending(A), rig.robots.is_known(A, 0), rig.robots_changed) == (False, False, [])


async def test_a_scheduled_look_up_on_a_full_server_goes_back_to_the_scheduler(autojump_clock):
    async with open_rig({f"{B}/robots.txt": [1]}, per_server=1) as rig:
        await rig.start(f"{B}/")
        rig.robots.look_up(A, rig.a, rig.context(reservation=rig.gate.reserve(rig.a)))
        await wait_all_tasks_blocked()
        assert (rig.robots.is_pending(A), rig.robots_changed, rig.hosts.reserved) == (False, [A], 0)
        await rig.start(PAGE, context=rig.context(reservation=rig.gate.reserve(rig.a)))
        assert (rig.a.waiting, rig.robots_changed) == (1, [A])


async def test_a_look_up_sits_out_a_parking_but_nobody_waits_for_it(autojump_clock):
    async with open_rig({ROBOTS: [Response(429, {"Retry-After": "700"}), 0]}, retry=Retry()) as rig:
        await rig.start(f"{B}/")
        assert (await rig.fetch(PAGE)).until == 700
        assert (rig.robots.is_busy(), rig.robots.is_parked(), rig.robots_changed) == (False, True, [B, A])
        rig.script[ROBOTS] = [1]
        await trio.sleep_until(700.5)
        assert (await rig.fetch(PAGE)).status == 200
    assert rig.times(A) == [0, 700, 701]


async def test_in_an_outage_it_is_asked_for_once_at_gaps_that_double(autojump_clock):
    async with open_rig({ROBOTS: [*[Response(500)] * 4, 0]}, retry=Retry(retries=1, backoff=0)) as rig:
        has_answered(rig)
        assert (await rig.fetch(PAGE)).status == 200
    assert rig.times(ROBOTS) == pytest.approx([0, 0, 0.01, 0.03, 0.07])
    assert rig.a.state.problem == f"slowed: {ROBOTS} answered 500, which keeps a crawler out"


async def test_the_gap_is_never_longer_than_a_failure_is_kept(autojump_clock):
    retry = Retry(retries=0, backoff=900, max_backoff=900)
    async with open_rig({ROBOTS: [Response(500), 0]}, retry=retry) as rig:
        has_answered(rig)
        await rig.fetch(PAGE)
    assert rig.times(ROBOTS) == [0, 540]


@pytest.mark.parametrize(
    ("answer", "times", "advice"),
    [(Response(500), [10, 11, 13], "try again later"), (CHALLENGE, [10], "ask its operator for access")],
)
async def test_a_look_up_is_parked_after_max_wait_or_a_challenge(answer, times, advice, autojump_clock):
    async with open_rig({ROBOTS: [answer]}, max_wait=3) as rig:
        has_answered(rig)
        await trio.sleep(10)
        error = await rig.fetch(PAGE)
    assert (type(error), error.until, rig.times()) == (Parked, times[-1] + 600, times)
    assert error.message.startswith("a.site.example is parked: ")
    assert error.message.endswith(advice)


async def test_a_look_up_on_a_host_that_is_eased_is_parked_only_with_the_host(autojump_clock):
    async with open_rig({ROBOTS: [Response(500)]}, max_wait=10) as rig:
        has_answered(rig)
        error = await rig.fetch(PAGE)
    assert (rig.times(), error.until) == ([0, 1, 3, 7, 15, 31], rig.a.parked_until)


async def test_a_browser_does_not_wait_for_a_look_up_in_an_outage(autojump_clock):
    async with open_rig({ROBOTS: [Response(500), 0]}) as rig:
        has_answered(rig)
        await rig.fetch(PAGE, rig.context(role="browser"))
        await trio.sleep(2)
        await rig.fetch(f"{B}/", rig.context(role="browser"))
    assert (rig.ended(PAGE), rig.ended(f"{B}/")) == ((Parked, 0), (Response, 2))


@pytest.mark.parametrize(
    ("failure", "answered", "is_down", "options", "waits"),
    [
        (Response(500), A, False, {}, True),
        (Response(500), A, False, {"is_crawl": False}, False),
        (Response(500), A, False, {"adaptive": False}, False),
        (FetchError("decode", ""), A, False, {}, False),
        (Response(600), A, False, {}, False),
        (Response(500), f"{A}:8443", False, {}, False),
        (Response(500), f"{A}:8443", True, {}, True),
        (Response(500), None, True, {}, False),
        (LocalError("connect", ""), None, False, {}, True),
    ],
)
async def test_which_failures_are_waited_out(failure, answered, is_down, options, waits, autojump_clock):
    async with open_rig({ROBOTS: [failure, 0]}, **options) as rig:
        rig.a.state.answered = (answered,) if answered else ()
        rig.a.health = Health(failures=1, is_down=is_down)
        assert type(await rig.fetch(PAGE)) is (Response if waits else PermanentError)


async def test_a_403_is_an_absent_file_and_no_outage(autojump_clock):
    async with open_rig({ROBOTS: [Response(403)]}) as rig:
        has_answered(rig)
        assert (await rig.fetch(PAGE)).status == 200
    assert rig.times(ROBOTS) == [0]


async def test_a_fetcher_that_raises_is_logged_and_keeps_us_out(autojump_clock, caplog):
    async with open_rig({ROBOTS: [KeyError("oops")]}) as rig:
        assert (await rig.fetch(PAGE)).kind == "callback"
    assert caplog.messages == [f"the fetcher raised for {ROBOTS}"]


async def test_a_file_that_redirects_without_end_counts_as_absent(autojump_clock):
    async with open_rig({ROBOTS: [Response(302, {"Location": ROBOTS})]}) as rig:
        assert (await rig.fetch(PAGE)).status == 200
    assert len(rig.times(ROBOTS)) == 6


async def test_a_file_whose_redirects_a_fetcher_gave_up_on_counts_as_absent(autojump_clock):
    async with open_rig({ROBOTS: [FetchError("redirect", "too many")]}) as rig:
        assert (await rig.fetch(PAGE)).status == 200
