"""The server goes away, and comes back with all, some or none of the crawl."""

import json
import signal
import time

import pytest
from workers import Worker, exported, hits, pages_of, shortest_gap, site_of, urls_in, wait_until

from trio_crawl import CrawlError

pytestmark = pytest.mark.slow


def test_an_outage_longer_than_the_lease(redis, serve, caplog, tmp_path):
    sites, file = [site_of(serve, 15) for _ in range(4)], tmp_path / "all.jsonl"
    workers = [Worker(sites, redis.url, delay=0.15, lease=1, stores=stores) for stores in ([], [file])]
    wait_until(lambda: len(hits(sites)) > 12)
    redis.kill()
    gone = time.monotonic()
    time.sleep(2)
    assert not [seen for seen in hits(sites) if seen.arrived > gone + 1]
    redis.start()
    assert [worker.finish().stop_reason for worker in workers] == ["finished"] * 2
    assert urls_in(exported(redis.url)) == pages_of(sites, 15)
    assert list(map(json.loads, file.read_text().splitlines())) == exported(redis.url)
    assert shortest_gap(sites) >= 0.15
    assert "waiting for it to return" in caplog.text
    assert "is back" in caplog.text


def test_a_server_that_comes_back_empty(redis, serve):
    worker = Worker([site_of(serve, 200)], redis.url, delay=0.1)
    wait_until(lambda: worker.items)
    redis.restart(keeping_data=False)
    with pytest.raises(CrawlError, match="is gone from"):
        worker.finish()
    assert redis.ask("DBSIZE") == "0"


def test_a_server_that_comes_back_without_its_last_commits(redis, serve, tmp_path):
    sites = [site_of(serve, 25) for _ in range(2)]
    plain = Worker(sites, redis.url, delay=0.1)
    writer = Worker(sites, redis.url, delay=0.1, stores=[file := tmp_path / "all.jsonl"])
    wait_until(lambda: plain.items and writer.items)
    redis.ask("SAVE")
    saved = len(exported(redis.url))
    wait_until(lambda: file.read_text().count("\n") > saved + 8)
    redis.restart(keeping_data=False)
    with pytest.raises(CrawlError, match="has lost items"):
        writer.finish()
    assert plain.finish().stop_reason == "finished"
    assert urls_in(exported(redis.url)) == pages_of(sites, 25)


def test_a_crawl_that_ran_out_of_memory_carries_on_with_more(redis, serve):
    sites = [site_of(serve, 20)]
    worker = Worker(sites, redis.url, delay=0.1, lease=1)
    wait_until(lambda: worker.items)
    redis.ask("CONFIG", "SET", "maxmemory", 1)
    with pytest.raises(CrawlError, match="out of memory"):
        worker.finish()
    redis.ask("CONFIG", "SET", "maxmemory", 0)
    assert Worker(sites, redis.url).finish().stop_reason == "finished"
    assert urls_in(exported(redis.url)) == pages_of(sites, 20)


def test_ctrl_c_does_not_wait_for_a_server_that_is_dead_or_silent(start_redis, serve, start):
    pairs = [(start_redis(), site_of(serve, 500)) for _ in range(2)]
    workers = [start("crawl", site.url(), "--state", redis.url, "--delay=0.1") for redis, site in pairs]
    wait_until(lambda: all(site.seen("/2") for _, site in pairs))
    for (redis, _), fate, worker in zip(pairs, (signal.SIGKILL, signal.SIGSTOP), workers, strict=True):
        redis.process.send_signal(fate)
        worker.send_signal(signal.SIGINT)
    for worker in workers:
        assert worker.finish().returncode == 130
        assert "interrupted: " in worker.err
        assert "Traceback" not in worker.err
