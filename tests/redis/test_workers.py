"""Several workers on one crawl, seen from the sites and in the outputs."""

import json
import signal
import threading
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import trio
from servers import html, in_turn, redirect, reply
from workers import Worker, exported, hits, pages_of, shortest_gap, site_of, urls_in, wait_until

from trio_crawl import Budget, Http, Politeness, Request, Retry, Spider, callback, open_crawl

pytestmark = pytest.mark.slow


def test_hosts_spread_to_a_worker_that_joins_and_return_when_it_leaves(redis, serve):
    sites = [site_of(serve, 30) for _ in range(4)]
    first = Worker(sites, redis.url, "first", 0.1, lease=60)
    wait_until(lambda: all(site.log for site in sites))
    second = Worker(sites, redis.url, "second", 0.1, lease=60)
    wait_until(lambda: Counter(s.log[-1].headers["user-agent"] for s in sites) == {"first": 2, "second": 2})
    assert second.stop().stop_reason == "stopped"
    report = first.finish()  # which would run out of patience if it had to wait for the lease
    assert (report.stop_reason, report.pages, report.requests) == ("finished", 120, len(hits(sites)))
    assert urls_in(first.items + second.items) == urls_in(exported(redis.url)) == pages_of(sites, 30)
    assert shortest_gap(sites) >= 0.1


def test_every_worker_ends_with_a_report_of_the_whole_crawl(redis, serve):
    sites = [site_of(serve, 8) for _ in range(3)]
    workers = [Worker([site], redis.url, delay=0.05) for site in sites]
    for report in [worker.finish() for worker in workers]:
        assert (report.stop_reason, report.statuses, report.items) == ("finished", {"200": 24}, 24)
        assert [host["pages"] for host in report.hosts.values()] == [8, 8, 8]


def test_a_worker_stopped_past_its_lease_commits_nothing(redis, serve, start):
    is_frozen = threading.Event()

    def answer(seen):
        is_frozen.wait(45)
        return html(f"<title>{seen.headers['user-agent']}</title>")

    sites = [site_of(serve, 20, routes={"/1": answer}) for _ in range(2)]
    options = "--state", redis.url, "--lease=2", "--delay=0.1", "--user-agent=frozen"
    frozen = start("crawl", *(site.url() for site in sites), *options)
    wait_until(lambda: all(site.seen("/1") for site in sites))
    frozen.send_signal(signal.SIGSTOP)
    wait_until(lambda: "(stopped)" in Path(f"/proc/{frozen.pid}/status").read_text())
    is_frozen.set()  # so it wakes to find whole answers in its sockets
    heir = Worker(sites, redis.url, "heir", 0.1)
    wait_until(lambda: all(site.seen("/3") for site in sites))
    frozen.send_signal(signal.SIGCONT)
    assert (frozen.finish().returncode, heir.finish().stop_reason) == (0, "finished")
    records = exported(redis.url)
    assert urls_in(records) == urls_in(frozen.records + heir.items) == pages_of(sites, 20)
    assert [record["title"] for record in records if record["url"].endswith("/1")] == ["heir", "heir"]
    assert "lease lapsed" in frozen.err
    assert shortest_gap(sites) >= 0.1


def test_a_dead_workers_pause_is_taken_over(redis, serve, start):
    site = site_of(serve, 3, routes={"/1": in_turn(reply(status=429, headers={"Retry-After": 3}), html(""))})
    doomed = start("crawl", site.url(), "--state", redis.url, "--lease=1", "--delay=0")
    wait_until(lambda: redis.ask("HLEN", "trio-crawl:{default}:pauses") == "1")
    doomed.kill()
    assert Worker([site], redis.url, "heir").finish().statuses == {"200": 3}
    refused = site.seen("/1")[0]
    assert site.log[site.log.index(refused) + 1].arrived - refused.arrived >= 3


@pytest.mark.parametrize(("kind", "limit"), [("pages", 23), ("items", 17)])
def test_a_budget_is_exact_across_workers(redis, serve, kind, limit):
    sites = [site_of(serve, 15, 0.02) for _ in range(6)]
    workers = [Worker(sites, redis.url, delay=0.1, budget=Budget(**{kind: limit})) for _ in range(3)]
    assert [worker.finish().stop_reason for worker in workers] == [f"max_{kind}"] * 3
    assert len(exported(redis.url)) == sum(len(worker.items) for worker in workers) == limit
    if kind == "pages":
        assert sum(seen.target != "/robots.txt" for seen in hits(sites)) == limit
    Worker(sites, redis.url).finish()
    assert urls_in(exported(redis.url)) == pages_of(sites, 15)


def test_all_end_as_parked_when_only_parked_work_is_left(redis, serve):
    parked = site_of(serve, 5, routes={"/1": reply(status=503, headers={"Retry-After": 86400})})
    sites = [parked, site_of(serve, 10)]
    workers = [Worker(sites, redis.url, delay=0.05) for _ in range(3)]
    for report in [worker.finish() for worker in workers]:
        assert (report.stop_reason, report.pages, report.pending) == ("parked", 11, 4)
    assert Worker(sites, redis.url).finish().stop_reason == "parked"
    assert parked.targets[-1] == "/1"
    assert len(parked.seen("/1")) == 1


def test_robots_txt_redirected_to_another_workers_host_keeps_that_hosts_delay(redis, serve):
    held = site_of(serve, 25, routes={"/rules": reply("User-agent: *\nDisallow: /2")})
    other = site_of(serve, 4, routes={"/robots.txt": redirect(held.url("/rules"))})
    holder = Worker([held], redis.url, "holder", 0.1)
    wait_until(lambda: held.seen("/1"))
    borrower = Worker([other], redis.url, "borrower", 0.1)
    assert holder.finish().pages == borrower.finish().pages == 28
    assert [seen.headers["user-agent"] for seen in held.seen("/rules")] == ["borrower"]
    assert not other.seen("/2")
    assert shortest_gap([held, other]) >= 0.1


def test_retry_failed(redis, serve):
    site = site_of(serve, 3, routes={"/1": in_turn(reply(status=500), html(""))})
    for _ in range(2):
        assert Worker([site], redis.url, retry=Retry(retries=0)).finish().statuses == {"200": 2, "500": 1}
    report = Worker([site], redis.url, retry_failed=True).finish()
    assert (report.statuses, [host["pages"] for host in report.hosts.values()]) == ({"200": 3}, [3])
    assert [len(site.seen(path)) for path in ("/", "/1", "/2")] == [1, 2, 1]


@pytest.mark.parametrize("budget", [Budget(), Budget(pages_per_host=4)])
def test_retry_failed_takes_pages_off_the_totals_of_a_host_that_another_worker_holds(redis, serve, budget):
    routes = {"/1": in_turn(reply(status=500), html("")), "/2": in_turn(redirect("ftp://x/"), html(""))}
    site = site_of(serve, 4, routes=routes)
    options = {"retry": Retry(retries=0), "budget": budget, "politeness": Politeness(delay=0, adaptive=False)}
    holder = Worker([site], redis.url, "holder", keep_open=True, **options)
    wait_until(lambda: len(holder.items) == 4)
    assert [record["url"] for record in holder.items if record["error"]] == [site.url("/2")]
    for report in Worker([site], redis.url, retry_failed=True, **options).finish(), holder.stop():
        [host] = report.hosts.values()
        assert (report.statuses, report.skipped) == ({"200": 4}, {})
        assert (host["pages"], host["errors"], host["problem"]) == (4, 0, None)


async def test_a_worker_with_a_dead_proxy_fails_no_page_once_another_has_had_an_answer(
    redis, serve, unused_url
):
    asked, has_joined = threading.Event(), threading.Event()

    def late(seen):
        asked.set()
        has_joined.wait(30)
        return html("")

    first, second = serve({"/": late}), site_of(serve, 3)
    options = {"politeness": Politeness(delay=0, robots=False, max_wait=0.2), "retry": Retry(backoff=0.01)}
    sound = Worker([first], redis.url, **options)
    await trio.to_thread.run_sync(asked.wait, 30)
    dead = Http(proxies=[f"http://127.0.0.1:{urlsplit(unused_url).port}"], allow_private=True)
    async with open_crawl([], state=redis.url, keep_open=True, http=dead, **options) as cut_off:
        has_joined.set()
        await trio.to_thread.run_sync(sound.finish)
        await cut_off.add(second.url())
        cut_off.close_input()
        report = await cut_off.wait()
    assert (report.stop_reason, report.errors, report.pending) == ("parked", {}, 1)
    later = Worker([second], redis.url, http=Http(allow_private=True), **options)  # as the URL was added
    report = await trio.to_thread.run_sync(later.finish)
    assert (report.stop_reason, report.statuses) == ("finished", {"200": 4})


class Plain:
    def __init__(self, *rows):
        self.rows = list(rows)

    async def write(self, items):
        self.rows += items


class Counting(Plain):
    async def count(self):
        return len(self.rows)


def test_files_and_counting_stores_get_the_whole_crawl_and_others_their_own_part(redis, serve, tmp_path):
    sites = [site_of(serve, 20) for _ in range(4)]
    file, counting, plain = tmp_path / "all.jsonl", Counting("older"), Plain()
    other = Worker(sites, redis.url, delay=0.1)
    wait_until(lambda: other.items)
    first_run = Worker(sites, redis.url, delay=0.1, stores=[file, counting, plain])
    wait_until(lambda: first_run.items)
    first_run.stop()
    second_run = Worker(sites, redis.url, delay=0.1, stores=[file, counting, plain])
    assert other.finish().items == second_run.finish().items == 80
    everything = exported(redis.url)
    assert [json.loads(line) for line in file.read_text().splitlines()] == everything
    assert counting.rows == ["older", *everything]
    assert plain.rows == first_run.items + second_run.items
    assert urls_in(plain.rows + other.items) == pages_of(sites, 20)


def test_export_while_the_crawl_runs(redis, serve, start):
    is_exported = threading.Event()
    site = site_of(serve, 6, routes={"/4": lambda seen: is_exported.wait(45) and html("")})
    worker = Worker([site], redis.url)
    wait_until(lambda: len(worker.items) == 4)
    export = start("export", "--state", redis.url).finish()
    is_exported.set()
    assert worker.finish().items == 6
    assert (export.returncode, export.records) == (0, worker.items[:4])


ODD = "\x00\x7f \"'\\/\n\u2028é😀\ud800 %s{}#"


class Odd(Spider):
    async def start(self):
        for url in (*self.start_urls, f"no url {ODD}", "http://bad host/\udc80"):
            yield url

    async def parse(self, page):
        meta = {ODD: [ODD, 2**70, 0.1, None, [], {}]}
        yield Request(page.url + "é 😀%00\"\\?q={a}|'", self.deeper, meta=meta, priority=-(10**9))
        yield Request(page.url + "x" * 1500, self.deeper, meta=meta, priority=10**9)

    @callback
    async def deeper(self, page):
        yield {"url": page.url, "meta": dict(page.meta)}


def test_odd_characters_and_numbers_come_back_as_from_a_folder(redis, serve, tmp_path):
    spider = Odd()
    spider.start_urls = [site_of(serve, 1).url()]
    on_disk, shared = Worker(spider, tmp_path / "state"), Worker(spider, redis.url)
    assert on_disk.finish().skipped == shared.finish().skipped == {"invalid": 2}
    assert on_disk.items == shared.items == exported(redis.url)
    stored = ODD.replace("\ud800", "\ufffd")
    assert [item["meta"] for item in shared.items] == [{stored: [stored, 2**70, 0.1, None, [], {}]}] * 2
