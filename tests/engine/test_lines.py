"""The lines of due hosts that wait for something shared. A name stands in for each host."""

from math import inf

import pytest

from trio_crawl._engine.schedule.lines import Lines
from trio_crawl._fetch.gate import Obstacle


def nothing(host, now):
    return None


def taken(lines, now, obstacle_to=nothing):
    return list(iter(lambda: lines.take(now, obstacle_to), None))


def test_hosts_leave_in_order_when_their_obstacle_is_gone():
    lines = Lines()
    for host, turn in ("a", 1), ("b", 1), ("c", 2), ("back from fetching its work", 0):
        lines.join(host, turn, Obstacle("server", 5))
    assert (lines.places["a"], lines.next_time(), taken(lines, 4.9)) == ("server", 5, [])
    assert taken(lines, 5) == [("back from fetching its work", 0), ("a", 1), ("b", 1), ("c", 2)]
    assert (lines.places, lines.next_time()) == ({}, inf)


@pytest.mark.parametrize("until", [9, inf])
def test_only_the_first_host_is_looked_at_and_once_for_each_reason_to(until):
    lines, looked_at = Lines(), []

    def still_full(host, now):
        looked_at.append(host)
        return Obstacle("server", until)

    for host in "ab":
        lines.join(host, 0, Obstacle("server", 5))
    lines.look_again("server", 3)
    lines.look_again("server", 4)
    lines.look_again("another", 1)
    assert lines.next_time() == 3
    assert (taken(lines, 6, still_full), looked_at, lines.next_time()) == ([], ["a"], until)


def test_a_later_reason_to_look_does_not_put_off_a_sooner_one():
    lines = Lines()
    lines.join("a", 1, Obstacle("server", 3))
    lines.join("b", 2, Obstacle("server", 5))
    assert taken(lines, 3) == [("a", 1), ("b", 2)]


def test_a_host_that_meets_another_obstacle_leaves_its_line():
    lines = Lines()
    lines.join("a", 1, Obstacle("server", 5))
    assert taken(lines, 5, lambda host, now: Obstacle("failing hosts", inf)) == [("a", 1)]


def test_a_line_that_all_have_left_is_not_looked_at():
    lines = Lines()
    lines.join("a", 1, Obstacle("server", 5))
    lines.join("b", 2, Obstacle("another", 6))
    assert (lines.leave("a"), taken(lines, 6)) == (1, [("b", 2)])


def test_a_line_is_served_in_order_and_only_its_first_host_is_looked_at():
    lines, hosts, asked = Lines(), [f"h{n}" for n in range(1000)], []

    def obstacle_to(host, now):
        asked.append(host)
        return Obstacle("server", 9) if now < 9 else None

    for turn, host in enumerate(hosts):
        lines.join(host, turn, Obstacle("server", 5))
    assert (lines.take(4, obstacle_to), lines.take(5, obstacle_to), lines.next_time()) == (None, None, 9)
    assert [lines.take(9, obstacle_to) for _ in range(2)] == [(hosts[0], 0), (hosts[1], 1)]
    lines.join(hosts[1], 1, Obstacle("server", 9))
    assert (lines.take(9, obstacle_to), asked) == ((hosts[1], 1), ["h0", "h0", "h1", "h1"])
