import os
import pty
import select
import socket
from contextlib import suppress

import pyte
import pytest
import trio
from fates import links
from servers import reply

from trio_crawl import Budget, Politeness, Report
from trio_crawl._cli.outlook import Outlook
from trio_crawl._cli.terminal import Terminal
from trio_crawl._fetch.host import Host


def host(name="a.example", delay=2.0, **fields):
    return Host(name, Politeness(delay=delay), delay, -100.0, **fields)


def forecast(hosts, *moments, **budget):
    """Each moment has the seconds, the pages and the pending URLs."""
    outlook = Outlook(Budget(**budget), lambda: hosts)
    for seconds, pages, pending in moments:
        report = Report(stop_reason="running", seconds=seconds, pages=pages, items=2 * pages, pending=pending)
        last = outlook(report, seconds)
    return last


def test_the_queue_and_its_delays_give_a_time_before_any_pace_is_known():
    assert str(forecast([host(), host("b")], (0, 10, 30)).estimate) == "25%, at least 30 s left"


def test_a_queue_that_has_stopped_growing_goes_at_the_measured_pace():
    assert str(forecast([host()], (0, 0, 100), (30, 10, 90)).estimate) == "10%, about 4 min left"


def test_the_queue_ends_with_its_hosts_page_budgets():
    hosts = [host(), host("b")]
    hosts[0].state.pages, hosts[1].state.pages = 6, 4
    assert str(forecast(hosts, (0, 10, 500), pages_per_host=20).estimate) == "25%, at least 30 s left"
    assert str(forecast(hosts, (0, 10, 10), pages_per_host=20).estimate) == "50%, at least 10 s left"


def test_without_a_delay_or_a_budget_there_is_no_estimate():
    assert forecast([host(delay=0)], (0, 0, 100), (10, 50, 50)).estimate is None


def test_the_nearest_budget_is_shown():
    moments = (0, 0, 5), (10, 50, 900)
    fast = [host(delay=0)]
    assert str(forecast(fast, *moments, pages=200, seconds=100).estimate) == "25%, about 30 s left"
    assert str(forecast(fast, *moments, pages=200, seconds=20).estimate) == "50%, at most 10 s left"
    assert str(forecast(fast, *moments, pages=200, items=250).estimate) == "40%, about 15 s left"


async def test_plain_lines_name_the_hosts_waited_for_while_no_page_ends(autojump_clock, capsys):
    reports = iter(Report(seconds=10 * number, pages=pages) for number, pages in enumerate([0, 3, 3, 4]))
    outlook = Outlook(Budget(), lambda: [host(paused_until=60)])
    with trio.move_on_after(35):
        await Terminal().show_progress(reports.__next__, str, outlook)
    lines = [line.partition(":")[0] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["10 s", "20 s", "  waiting for a.example (asked to wait, 40 s)", "30 s"]


def test_a_pause_of_every_host_adds_to_the_time():
    assert forecast([host(paused_until=62)], (0, 1, 5)).estimate.seconds == 70


@pytest.mark.parametrize(
    ("wait", "seconds"),
    [({"paused_until": 32}, 32), ({"rests_until": 32}, 32), ({"paused_until": 900, "parked_until": 900}, 5)],
)
def test_the_queue_takes_no_less_than_a_host_that_is_waited_for(wait, seconds):
    assert forecast([host(), host("b", **wait)], (0, 1, 5)).estimate.seconds == seconds


def test_the_longest_waits_are_named():
    hosts = [host("due"), host("p", paused_until=40), host("r", rests_until=9), host("x", parked_until=600)]
    assert forecast([*hosts, host("d", delay=101)], (0, 0, 1)).waiting == (
        "waiting for x (parked, 10 min), p (asked to wait, 40 s), r (resting, 9 s) and 1 more host"
    )


def test_a_terminal_shows_the_bar_and_the_host(serve, start):
    site = serve({"/": links("/a", "/b", "/c"), "/a": reply(status=429, headers={"Retry-After": 50})})
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80"}
    start("crawl", site.url("/"), "--delay=0.05", "-o", "out.jsonl", stderr=theirs, env=environment)
    os.close(theirs)
    stream = pyte.ByteStream(screen := pyte.Screen(80, 24))
    with open(ours, "rb", buffering=0) as terminal:
        while "asked to wait" not in screen.display[2] and select.select([terminal], [], [], 30)[0]:
            stream.feed(terminal.read(4096))
    print("\n".join(screen.display[:4]))
    first, bar, waiting, below = (line.strip() for line in screen.display[:4])
    assert "1 page" in first
    assert bar.startswith("━━")
    assert "25%, at least" in bar
    assert waiting.startswith(f"waiting for {site.address} (asked to wait, ")
    assert below == ""


@pytest.mark.parametrize("command", ["crawl", "check"])
@pytest.mark.parametrize(
    ("stdout", "words", "is_live"),
    [
        ("pipe", [], False),
        ("socket", [], False),
        ("pipe", ["-o", "/dev/stdout"], False),
        ("pipe", ["-o", "out.jsonl"], True),
        ("file", [], True),
    ],
)
def test_nothing_is_erased_beside_a_program_that_reads_the_output(
    serve, start, stack, tmp_path, command, stdout, words, is_live
):
    site, (ours, theirs) = serve({"/": links()}), pty.openpty()
    options = {"stderr": theirs, "env": os.environ | {"TERM": "xterm-256color"}}
    if stdout == "socket":
        options["stdout"], _ = map(stack.enter_context, socket.socketpair())
    elif stdout == "file":
        options["stdout"] = stack.enter_context((tmp_path / "out").open("w"))
    process = start(command, site.url("/"), "--delay=0", *words, **options)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # which is how Linux ends it
        while more := terminal.read(4096):
            shown += more
    assert (process.finish().returncode, b"\x1b[2K" in shown) == (0, is_live)
