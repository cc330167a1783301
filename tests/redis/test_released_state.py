"""What commit 004e557 left in Redis, its worker's leases still held. Never change the file."""

import re
import subprocess
import time

import fates
import needs
import pytest
import released
from trio.testing import MockClock

# The worker's lease and the pause end by Redis's own clock. They must be over whatever today's date is.
DEADLINE = re.compile(rb"'179\d{7}\.\d+'")


@pytest.fixture
def state(redis):
    commands = DEADLINE.sub(b"1", (released.FILES / "redis.txt").read_bytes())
    client = [needs.program("redis-cli"), "-h", "127.0.0.1", "-p", str(redis.port)]
    replies = subprocess.check_output(client, input=commands).splitlines()
    assert [reply.isdigit() for reply in replies] == [True] * len(commands.splitlines())
    return redis.url


def real_time():
    """A clock that jumps would time out every call to a real server."""
    return MockClock(rate=1)


def test_it_exports_whole(state):
    assert released.exported(state) == released.STORED


def test_it_keeps_its_totals(state, redis):
    redis.ask("HSET", "trio-crawl:{default}:pauses", "b.example", time.time() + 60)
    report = released.resume(state, budget=released.NO_PAGES, clock=real_time()).report
    released.assert_totals_are_kept(
        report,
        26,
        {"fetching": 0.128, "parsing": 0.166, "waiting": 0.439, "rendering": 4.398},
        {"waits": 3, "waiting": 0.607, "writing": 0.607},
    )


def test_it_resumes_whole(state):
    released.assert_resumes_whole(state, repeated=[], clock=real_time())


def test_why_reads_it_and_changes_nothing(state, redis):
    before = redis.digest()
    fates.assert_the_released_state_is_told(state)
    assert redis.digest() == before
