"""The frontier itself, with no engine."""

import itertools
from dataclasses import replace

import pytest
from frontier.contract import TABLE, FrontierContract, entry
from frontier.tour import tour
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from trio_crawl import Budget, CrawlError, Scope
from trio_crawl._api.options import CrawlOptions
from trio_crawl._engine.admit.config import frontier_config
from trio_crawl._frontier.opening import open_frontier, open_items
from trio_crawl._frontier.protocol import Batch, Finish, FrontierConfig
from trio_crawl._frontier.sharing import Claim
from trio_crawl._model import HostState

pytestmark = pytest.mark.slow

HOST, HOME = "a.example", "https://a.example/"


def test_the_contract(redis):
    names = itertools.count()

    class Contract(FrontierContract):
        claim = Claim

        def __init__(self):
            super().__init__()
            self.url = f"{redis.url}?crawl={next(names)}"

        def open(self, config):
            return open_frontier(self.url, config)

    run_state_machine_as_test(Contract, settings=settings(max_examples=25, stateful_step_count=30))


async def test_every_transition_is_made(redis):
    assert await tour(redis.url) == TABLE


async def lease_home(frontier):
    grant = await frontier.sync(Batch(offers=[entry(HOME, 0)], wants={HOST: 1}, claim=Claim(needs=[HOST])))
    assert [lease.entry.url for lease in grant.leases] == [HOME]


@pytest.mark.parametrize(
    ("options", "is_there", "named"),
    [
        ({"scope": Scope(include=["/a"], max_depth=1)}, True, "(include or exclude; depth)"),
        ({"budget": Budget(pages=5)}, True, "(page budget)"),
        ({"scope": Scope(include=["/a"])}, False, None),
        ({"concurrency": 3}, True, None),
    ],
)
async def test_joining_others_with_other_options_warns(redis, caplog, options, is_there, named):
    def config(**options):
        return frontier_config(CrawlOptions(**options), options.get("scope", Scope()), None)

    async with open_frontier(redis.url, config()) as first:
        await first.sync(Batch(claim=Claim(retire=not is_there)))
        async with open_frontier(redis.url, config(**options)):
            assert [named in message for message in caplog.messages] == ([True] if named else [])


@pytest.mark.parametrize("then", ["stays", "hands it on", "leaves", "lapses", "has left"])
async def test_a_retried_page_comes_off_its_hosts_totals_once_whatever_their_holder_does(redis, then):
    before = HostState(requests=9, pages=3, errors=2, problem='it said "no\\", "pages":1', answered=[HOME])
    after = replace(before, pages=2, errors=1, problem=None, worked=[])
    failed = [Finish(HOME, "error:timeout", HOME, 0, None, [], [], [])]
    async with open_frontier(redis.url, FrontierConfig()) as holder:
        await lease_home(holder)
        await holder.sync(
            Batch(finishes=failed, hosts={HOST: before}, claim=Claim(retire=then == "has left"))
        )
        for _ in range(2):
            async with open_frontier(redis.url, FrontierConfig(retry_failed=True)):
                pass
        releases = {HOST: True} if then == "hands it on" else {}
        claim = Claim(releases=releases, retire=then == "leaves", rejoin=then == "lapses")
        told = (await holder.sync(Batch(hosts={HOST: before}, claim=claim))).share.retried
        assert [*map(tuple, told)] == ([(HOST, 1, 1)] if then == "stays" else [])
        await holder.sync(Batch(claim=Claim(retire=True)))
        assert await holder.hosts() == {HOST: after}


def home_with(links):
    found = [entry(f"{HOME}{n}", 1) for n in range(links)]
    edges = [(link.key, 1) for link in found]
    return Batch(finishes=[Finish(HOME, "status:200", HOME, 0, None, found, edges, ["1"])])


async def test_fifty_thousand_links_in_one_commit(redis):
    async with open_frontier(redis.url, FrontierConfig(max_depth=3)) as frontier:
        await lease_home(frontier)
        assert (await frontier.sync(home_with(50_000))).states == {"status:200": 1, "queued": 50_000}
        grant = await frontier.sync(Batch(wants={HOST: 9000}))
    assert [lease.entry.url for lease in grant.leases] == [f"{HOME}{n}" for n in range(9000)]


async def test_items_of_very_different_sizes_are_read_back(redis):
    items = [f'"{n}{"é" * 2_500_000 if n in (3, 50) else ""}"' for n in range(100)]
    async with open_frontier(redis.url, FrontierConfig()) as frontier:
        await lease_home(frontier)
        await frontier.sync(Batch(finishes=[Finish(HOME, "status:200", HOME, 0, items=items)]))
        read = []
        while len(read) < len(items):
            read += await frontier.items(len(read), len(items) - len(read))
    assert read == items


async def test_a_commit_that_crosses_maxmemory_is_whole_and_the_next_changes_nothing(redis):
    async with open_frontier(redis.url, FrontierConfig()) as frontier:
        await lease_home(frontier)
        await frontier.sync(home_with(5000))
        used = int(redis.ask("INFO", "memory").partition("used_memory:")[2].split()[0])
        redis.ask("CONFIG", "SET", "maxmemory", used + 100_000)  # less than the leases take
        assert (await frontier.sync(Batch(wants={HOST: 5000}))).states == {"status:200": 1, "leased": 5000}
        redis.ask("CONFIG", "SET", "maxmemory", 1)
        before = redis.digest()
        with pytest.raises(CrawlError, match="out of memory; raise its maxmemory"):
            await frontier.sync(Batch(offers=[entry(f"{HOME}new", 0)], wants={HOST: 5}))
    assert redis.digest() == before
    async with open_items(redis.url) as log:
        assert await log.read(0, log.length) == ["1"]


@pytest.mark.parametrize("key", ["meta", "entries", "queue", "states", "leases", "items"])
async def test_an_evicted_key_is_found_before_any_write(redis, key):
    async with open_frontier(redis.url, FrontierConfig()) as frontier:
        await lease_home(frontier)
        await frontier.sync(home_with(3))
        await frontier.sync(Batch(wants={HOST: 1}))
        assert redis.ask("DEL", f"trio-crawl:{{default}}:{key}") == "1"
        before = redis.digest()
        with pytest.raises(CrawlError, match="is gone from"):
            await frontier.sync(Batch(wants={HOST: 1}))
    with pytest.raises(CrawlError, match=r"is gone from|is damaged"):
        async with open_frontier(redis.url, FrontierConfig()):
            pass
    assert redis.digest() == before


async def test_a_worker_does_not_join_another_spiders_crawl_that_replaced_its_own(redis):
    async with open_frontier(redis.url, FrontierConfig(spider="Old")) as old:
        await lease_home(old)
        redis.ask("FLUSHALL")
        async with open_frontier(redis.url, FrontierConfig(spider="New")):
            with pytest.raises(CrawlError, match="is gone from"):
                await old.sync(home_with(1))
