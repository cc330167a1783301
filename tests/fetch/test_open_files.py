"""A run fits itself to the limit on open files, and keeps no idle connection past its time."""

import json
import os
import resource
import socket
import stat
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from servers import Pause, Server, html, reply
from trio.testing import MockClock, wait_all_tasks_blocked

from trio_crawl import FetchError, Http, Politeness, Retry, open_client, open_crawl
from trio_crawl._attempt import LocalError
from trio_crawl._fetch.open_files import files_needed, files_open, fit
from trio_crawl._model import Failure, Headers, Request
from trio_crawl._web.quotas import quota_wait
from trio_crawl.check._trails import Outcome
from trio_crawl.check._verdicts import of_outcome

pytestmark = pytest.mark.slow

QUICK = {"politeness": Politeness(delay=0, robots=False), "retry": Retry(retries=0)}


@contextmanager
def soft_limit(files):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


@contextmanager
def no_file_left():
    with soft_limit(files_open() + 10), ExitStack() as stack:
        with suppress(OSError):
            while True:
                stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        yield


@given(st.integers(0, 10**6), st.integers(0, 500), st.integers(1, 5000), st.integers(1, 256))
def test_the_shares_add_up_and_only_what_must_be_is_lowered(limit, taken, concurrency, processes):
    got = fit(limit, taken, concurrency, processes)
    assert 1 <= got.concurrency <= concurrency
    assert 1 <= got.processes <= processes
    assert got.shares.look_ups >= 1
    assert 2 * got.concurrency + 4 * got.processes + sum(got.shares) <= max(7, limit - taken)
    enough = fit(taken + files_needed(concurrency, processes), taken, concurrency, processes)
    assert (enough.concurrency, enough.processes) == (concurrency, processes)


@pytest.mark.parametrize("hard", [80, 1000])
def test_the_command_raises_its_limit_or_fits_it_and_fails_no_page(hard, tmp_path):
    large = html("<title>a</title>" + " " * 1_200_000, headers={"Cache-Control": "max-age=60"})
    with ExitStack() as stack:
        sites = [stack.enter_context(Server({"/": [large[:-1], Pause(0.3), large[-1:]]})) for _ in range(60)]
        options = "--concurrency=60 --delay=0 --retries=0 --state=state --cache=cache -o out.jsonl"
        done = subprocess.run(
            [sys.executable, "-m", "trio_crawl", "crawl", *options.split(), *(site.url() for site in sites)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
            preexec_fn=partial(resource.setrlimit, resource.RLIMIT_NOFILE, (80, hard)),
        )
    records = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [record["title"] for record in records] == ["a"] * 60
    assert [len(site.log) for site in sites] == [2] * 60
    assert ("the limit of 80 open files lowers concurrency from 60 to" in done.stderr) == (hard == 80)


@pytest.mark.parametrize("opener", [open_client, partial(open_crawl, [])], ids=["client", "crawl"])
async def test_the_library_warns_and_leaves_the_limit_alone(opener, caplog):
    with soft_limit(limit := files_open() + 200):
        async with opener():
            assert caplog.messages == []
        async with opener(concurrency=400, processes=50):
            assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == limit
    [warning] = caplog.messages
    assert f"the limit of {limit} open files lowers concurrency from 400 to" in warning
    assert "and processes from 50 to" in warning


@pytest.mark.parametrize("way", ["address", "name", "proxy"])
async def test_meeting_the_limit_all_the_same_is_nobodys_failure_but_ours(way, caplog, monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "as glibc says when it can open no file")

    with Server() as one, Server() as other, monkeypatch.context() as patch:
        http = Http(allow_private=True, proxies=[one.origin, other.origin] if way == "proxy" else ())
        url = "http://a.test/" if way == "name" else one.url()
        async with open_client(http=http, **QUICK) as client:
            with Server() as warm:  # so that nothing is left to import
                await client.get(warm.url())
            patch.setattr(socket, "getaddrinfo", unknown)
            with no_file_left(), pytest.raises(FetchError, match="too many open files") as caught:
                await client.request(Request(url, method="POST"))
    error = caught.value
    assert (type(error), caplog.messages) == (LocalError, [])
    failure = Failure(Request(url), None, error.kind, error.message)
    assert of_outcome(Outcome(url, [], "GET", failure=failure), ()).kind == "unchecked"


def test_a_quota_that_needs_an_import_hides_no_other_when_no_file_is_left(monkeypatch):
    monkeypatch.delitem(sys.modules, "http_sf", raising=False)
    headers = Headers({"RateLimit": "a;r=0;t=5", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9"})
    with no_file_left():
        assert quota_wait(headers, 0) == 9


@pytest.mark.parametrize("through_proxy", [False, True])
@pytest.mark.parametrize("kind", ["client", "crawl"])
def test_an_idle_connection_is_closed_after_30_seconds(kind, through_proxy):
    clock = MockClock()

    async def main(server):
        options = {"http": Http(allow_private=True, proxies=[server.origin] * through_proxy), **QUICK}
        opened = open_client(**options) if kind == "client" else open_crawl([], keep_open=True, **options)
        async with opened as fetching:
            for number in range(2):  # and again after the pool has been empty
                if kind == "client":
                    await fetching.get(server.url())
                else:
                    await fetching.add(server.url(f"/{number}"))
                    await anext(fetching)
                for seconds, is_open in ((29, True), (2, False)):
                    clock.jump(seconds)
                    await wait_all_tasks_blocked()
                    assert has_connection_to(server) == is_open

    with Server(default=reply("ok")) as server:
        trio.run(main, server, clock=clock)


def has_connection_to(server):
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as peer:
                    if peer.getpeername() == (server.address, server.port):
                        return True
    return False
