"""The policy on failing and slow hosts, with no clock."""

from math import inf

import pytest

from trio_crawl import FetchError, Politeness, Response, Retry
from trio_crawl._attempt import LocalError, PermanentError, StaleConnection
from trio_crawl._fetch import health
from trio_crawl._fetch.health import HEALTHY, Ending, Failed, Seen, Sign, Speed, Verdict

USUAL = Politeness()


def after(signs, state=HEALTHY, policy=USUAL, retry=None, **ending):
    """Each state in turn, with a second between exchanges."""
    states = []
    for now, sign in enumerate(signs, 100 if state is HEALTHY else 200):
        state = health.health_after(state, Ending(sign, now, **ending), now, policy, retry or Retry())
        states.append(state)
    return states


@pytest.mark.parametrize(
    ("status", "error", "has_answered", "sign"),
    [
        *((status, None, True, Sign.ANSWER) for status in (200, 301, 401, 404, 408, 499, 600, 999)),
        *((status, None, True, Sign.FAILURE) for status in (403, 429, 500, 501, 599)),
        (200, FetchError("timeout", ""), True, Sign.FAILURE),
        (200, FetchError("too_large", ""), True, Sign.ANSWER),
        (200, PermanentError("blocked", ""), True, Sign.CHALLENGE),
        (None, FetchError("dns", ""), True, Sign.OUTAGE),
        (None, FetchError("dns", ""), False, None),
        (None, LocalError("connect", ""), False, Sign.OUTAGE),
        (None, StaleConnection("protocol", ""), True, None),
        (None, None, True, None),
    ],
)
def test_what_an_exchange_says_of_its_host(status, error, has_answered, sign):
    assert health.sign_of(status, error, has_answered) is sign


def test_gaps_double_from_the_fifth_failure_up_to_max_backoff_and_end_with_an_answer():
    states = after([Sign.FAILURE] * 12 + [Sign.ANSWER])
    assert [state.gap for state in states] == [0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 60, 60, 0]


def test_requests_that_were_open_together_are_one_step():
    state = HEALTHY
    for _ in range(16):
        state = health.health_after(state, Ending(Sign.FAILURE, began=0), 30, USUAL, Retry())
    assert (state.gap, state.is_down) == (1, False)


def test_there_is_a_gap_even_with_no_backoff():
    assert after([Sign.FAILURE] * 20, retry=Retry(backoff=0, max_backoff=0))[-1].gap == 1


def test_a_host_is_down_only_once_a_probe_has_failed_and_then_pages_and_probes_take_turns():
    eased = after([Sign.FAILURE] * 7)[-1]
    assert (eased.wants_probe, eased.is_down) == (True, False)
    [down] = after([Sign.FAILURE], eased, is_probe=True, is_telling=True)
    assert (down.wants_probe, down.is_down) == (False, True)
    assert after([Sign.FAILURE], down)[0].wants_probe


def test_it_is_parked_after_max_wait_and_for_longer_each_time():
    down = after([Sign.FAILURE] * 6)[-1]
    assert [health.has_failed_too_long(down, now, now, USUAL) for now in (703, 704)] == [False, True]
    assert [health.time_parked(0, now) for now in (10, 600, 1200)] == [600, 600, 1200]


@pytest.mark.parametrize(
    ("failed", "seen", "can_wait", "verdict"),
    [
        (Failed(10), Seen(well=9), True, Verdict.WAIT),
        (Failed(10), Seen(well=9), False, Verdict.STANDS),
        (Failed(10), Seen(well=11), True, Verdict.STANDS),
        (Failed(10), Seen(well=20, eased=12), True, Verdict.STANDS),
        (Failed(10, points_to_host=True), Seen(well=20, eased=12), True, Verdict.TRY_AGAIN),
        (Failed(10, points_to_host=True), Seen(well=20, eased=5, down=5), True, Verdict.STANDS),
        (Failed(10), Seen(well=20, eased=15, down=15), True, Verdict.TRY_AGAIN),
        (Failed(10, never_connected=True), Seen(well=9), False, Verdict.TRY_AGAIN),
        (Failed(10, never_connected=True), Seen(well=11), False, Verdict.STANDS),
    ],
)
def test_the_verdict_on_a_page_in_doubt(failed, seen, can_wait, verdict):
    assert health.verdict_on(failed, HEALTHY, seen, can_wait) is verdict
    assert health.verdict_on(failed, after([Sign.FAILURE] * 5)[-1], seen, can_wait) is Verdict.WAIT


def test_without_adaptive_only_challenges_count():
    policy = Politeness(adaptive=False)
    assert not after([Sign.FAILURE] * 9 + [Sign.OUTAGE], policy=policy)[-1].is_eased
    signs = [Sign.CHALLENGE, Sign.CHALLENGE, Sign.FAILURE, *[Sign.CHALLENGE] * 3]
    assert list(map(health.is_blocked, after(signs, policy=policy))) == [False] * 5 + [True]


def test_the_usual_takes_ten_to_twenty_minutes_to_follow_a_rise():
    speed, strained = health.speed_after(Speed(), 0.1, 0), []
    for now in range(300, 2400, 10):
        strained += [now] * health.is_straining(speed, 2, USUAL)
        speed = health.speed_after(speed, 2, now)
    assert 300 + 600 <= max(strained) <= 300 + 1200


def test_a_host_that_was_always_slow_is_not_straining():
    assert not health.is_straining(Speed(), 9, USUAL)
    assert not health.is_straining(health.speed_after(Speed(), 3, 0), 9, USUAL)


@pytest.mark.parametrize(("backoff", "first"), [(0, 0.01), (0.5, 0.5)])
def test_an_outage_eases_a_host_at_once_and_wants_no_probe_before_the_fifth_failure(backoff, first):
    states = after([Sign.OUTAGE, *[Sign.FAILURE] * 4], retry=Retry(backoff=backoff))
    assert [state.gap for state in states] == [first * 2**step for step in range(5)]
    assert {(state.is_down, state.since) for state in states} == {(True, 100)}
    assert [state.wants_probe for state in states] == [False] * 4 + [True]


def test_a_host_that_is_not_eased_is_not_probed_nor_down_nor_failing_for_too_long():
    blocked = after([Sign.CHALLENGE] * 5, policy=Politeness(adaptive=False))
    assert [state.since for state in blocked] == [inf, inf, 102, 102, 102]
    assert not blocked[-1].wants_probe
    assert not health.has_failed_too_long(blocked[-1], 900, 900, USUAL)
    assert not after([Sign.CHALLENGE] * 5, is_telling=True)[-1].is_down


def test_a_request_that_began_as_its_host_was_eased_was_already_open():
    eased = after([Sign.FAILURE] * 5)[-1]
    state = health.health_after(
        eased, Ending(Sign.FAILURE, eased.since, is_telling=True), 900, USUAL, Retry()
    )
    assert (state.gap, state.is_down) == (1, False)
    assert not health.has_failed_too_long(state, eased.since, 900, USUAL)


@pytest.mark.parametrize(
    ("role", "has_probe", "has_answered", "tells"),
    [
        ("robots", True, True, True),
        ("robots", False, False, False),
        ("probe", True, False, True),
        ("request", False, False, True),
        ("request", True, True, False),
    ],
)
def test_whose_failure_tells_that_a_host_is_down(role, has_probe, has_answered, tells):
    assert health.is_telling(role, has_probe, has_answered) is tells


def test_what_was_seen_at_the_moment_of_a_failure_counts():
    failed, seen = Failed(10, points_to_host=True), [Seen(down=10), Seen(eased=10), Seen(well=10)]
    verdicts = [health.verdict_on(failed, HEALTHY, each, True) for each in seen]
    assert verdicts == [Verdict.TRY_AGAIN, Verdict.TRY_AGAIN, Verdict.STANDS]


@pytest.mark.parametrize(
    ("result", "method", "has_answered", "may_be"),
    [
        (Response(500), "GET", True, True),
        (Response(500), "GET", False, False),
        (Response(404), "GET", True, False),
        (Response(500), "POST", True, False),
        (FetchError("timeout", ""), "POST", True, False),
        (FetchError("connect", ""), "POST", True, True),
        (LocalError("connect", ""), "GET", False, True),
    ],
)
def test_which_failures_may_be_an_outages(result, method, has_answered, may_be):
    assert health.may_be_outage(result, method == "GET", has_answered) is may_be


def test_which_failures_point_to_the_host():
    assert [s for s in range(400, 600) if health.points_to_host(Response(s))] == [429, 502, 503, 504]
    assert health.points_to_host(FetchError("timeout", ""))


@pytest.mark.parametrize(
    ("took", "delay", "policy", "gap"),
    [
        (1.5, 0.1, USUAL, 1.5),
        (90, 1, USUAL, 60),
        (1, 0.1, USUAL, 0),
        (5, 0, USUAL, 0),
        (5, 1, Politeness(adaptive=False), 0),
        (5, 1, Politeness(spacing="sent"), 0),
    ],
)
def test_the_gap_after_a_slow_answer(took, delay, policy, gap):
    assert health.gap_after_answer(took, delay, policy, Retry()) == gap


def test_the_average_moves_an_eighth_of_the_way_and_a_period_lasts_ten_minutes():
    first = health.speed_after(Speed(), 1, 0)
    assert health.speed_after(first, 9, 599) == Speed(2, 1, inf, 600)
    assert health.speed_after(first, 9, 600) == Speed(2, 2, 1, 1200)


def test_straining_is_over_a_second_and_over_four_times_the_usual():
    assert [health.is_straining(Speed(lowest=0.5), took, USUAL) for took in (2, 2.1)] == [False, True]
    assert [health.is_straining(Speed(lowest=0.1), took, USUAL) for took in (1, 1.1)] == [False, True]
    assert not health.is_straining(Speed(lowest=0.1), 9, Politeness(adaptive=False))
