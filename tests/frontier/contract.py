"""One contract for every frontier, as a Hypothesis state machine.

Two things are checked after each batch: promises that a plain model keeps track of, and that the frontier
answers exactly as the one in memory does.
"""

import copy
from collections import deque
from contextlib import ExitStack

from anyio.from_thread import start_blocking_portal
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from trio_crawl._attempt import Attempt
from trio_crawl._frontier import states as p
from trio_crawl._frontier.memory import MemoryFrontier
from trio_crawl._frontier.protocol import Batch, Entry, Finish, FrontierConfig, Move, Source

HOSTS = ["a.example", "b.example"]
urls = st.builds("https://{}/{}".format, st.sampled_from(HOSTS), st.integers(0, 6))
link_states = st.sampled_from([p.QUEUED] * 6 + [p.NOFOLLOW, p.OUT_OF_SCOPE, p.REFETCH])
priorities = st.sampled_from([0, 0, 0, 5, -5])
wants = st.dictionaries(st.sampled_from(HOSTS), st.integers(1, 3))


def entry(url, depth, state=p.QUEUED, priority=0, kind="link"):
    return Entry(
        url, url, url.split("/")[2], depth, Source(kind, "r", "s", priority, '{"meta":"\u00e9"}'), state
    )


def leases_in(grant):
    rows = [
        (x.entry.host, x.entry.key, x.entry.url, x.entry.source, x.entry.attempt, *x[1:])
        for x in grant.leases
    ]
    return sorted(rows, key=lambda row: row[0])


class FrontierContract(RuleBasedStateMachine):
    def open(self, config):
        """An async context manager for the frontier under test. Opening it again resumes it."""
        raise NotImplementedError

    def claim(self, **fields):
        """What a shared frontier is told with each batch. Others are told nothing."""

    def __init__(self):
        super().__init__()
        self.resources, self.opened = ExitStack(), ExitStack()
        self.portal = self.resources.enter_context(start_blocking_portal("trio"))
        self.leased = {}
        self.ended = set()
        self.items = []
        self.roots, self.edges = set(), {}

    def teardown(self):
        self.opened.close()
        self.resources.close()

    @initialize(
        depth=st.none() | st.integers(0, 3),
        pages=st.none() | st.integers(1, 8),
        items=st.none() | st.integers(0, 6),
    )
    def begin(self, depth, pages, items):
        self.config = FrontierConfig(depth, pages, items, spider="contract")
        self.reference = MemoryFrontier(self.config)
        self.connect()
        self.offer([("https://a.example/0", 0)], dict.fromkeys(HOSTS, 1))

    def connect(self):
        self.frontier = self.opened.enter_context(
            self.portal.wrap_async_context_manager(self.open(self.config))
        )

    def sync(self, batch):
        expected = self.portal.call(self.reference.sync, copy.deepcopy(batch))
        batch.claim = self.claim(needs=HOSTS)
        grant = self.portal.call(self.frontier.sync, batch)
        assert leases_in(grant) == leases_in(expected)
        assert (grant.new, grant.lowered, grant.items) == (expected.new, expected.lowered, expected.items)
        assert [(e.url, e.state) for e in grant.skipped] == [(e.url, e.state) for e in expected.skipped]
        assert {host: grant.stocked[host] for host in batch.wants} == {
            h: expected.stocked[h] for h in batch.wants
        }
        self.states = {state: count for state, count in grant.states.items() if count}
        assert self.states == {state: count for state, count in expected.states.items() if count}
        self.keep_promises(batch, grant)

    def keep_promises(self, batch, grant):
        config, depths = self.config, self.depths()
        for host, count in batch.wants.items():
            mine = [lease.entry for lease in grant.leases if lease.entry.host == host]
            ranks = [(each.attempt is None, -each.source.priority) for each in mine]
            assert len(mine) <= count
            assert ranks == sorted(ranks), "started work first, then by priority"
        for lease in grant.leases:
            key = lease.entry.key
            assert key not in self.leased, "leased twice"
            assert key not in self.ended, "leased after its end"
            self.leased[key] = lease
            if config.max_depth is not None and lease.entry.attempt is None and "#" not in key:
                assert lease.depth <= config.max_depth
                assert lease.depth <= depths[key], "a shorter path is known"
        assert self.states.get(p.LEASED, 0) == len(self.leased)
        assert p.pages(self.states) == len(self.ended)
        assert config.max_pages is None or len(self.ended) + len(self.leased) <= config.max_pages
        assert grant.items == len(self.items[: config.max_items])

    def depths(self):
        depths, todo = {}, deque((root, 0) for root in self.roots)
        while todo:
            key, depth = todo.popleft()
            if depth < depths.get(key, 99):
                depths[key] = depth
                todo.extend((target, depth + step) for target, step in self.edges.get(key, ()))
        return depths

    def take(self, data):
        lease = self.leased.pop(data.draw(st.sampled_from(sorted(self.leased))))
        return lease, (lease.entry.attempt and lease.entry.attempt.key) or lease.entry.key

    @rule(seeds=st.lists(st.tuples(urls, priorities), max_size=3), wants=wants)
    def offer(self, seeds, wants):
        self.roots.update(url for url, _ in seeds)
        self.sync(
            Batch(
                offers=[entry(url, 0, priority=priority, kind="seed") for url, priority in seeds], wants=wants
            )
        )

    @precondition(lambda self: self.leased)
    @rule(
        data=st.data(),
        links=st.lists(st.tuples(urls, link_states, priorities), max_size=4),
        count=st.integers(0, 2),
        wants=wants,
    )
    def finish(self, data, links, count, wants):
        lease, at = self.take(data)
        items = [f'"item {len(self.items) + n} \u00e9"' for n in range(count)]
        found = [entry(url, lease.depth + 1, state, priority) for url, state, priority in links]
        edges = [
            (link.key, 1) for link in found if link.state != p.NOFOLLOW and self.config.max_depth is not None
        ]
        self.edges.setdefault(at, []).extend(edges)
        self.ended.add(lease.entry.key)
        self.items += items
        finish = Finish(lease.entry.key, "status:200", at, lease.depth, p.LANDED, found, edges, items)
        self.sync(Batch(finishes=[finish], wants=wants))

    @precondition(lambda self: self.leased)
    @rule(data=st.data(), state=st.sampled_from([p.DISALLOWED, p.HOST_BUDGET]), wants=wants)
    def skip(self, data, state, wants):
        lease, at = self.take(data)
        self.sync(Batch(finishes=[Finish(lease.entry.key, state, at, lease.depth)], wants=wants))

    @precondition(lambda self: self.leased)
    @rule(data=st.data(), to=urls, wants=wants)
    def redirect(self, data, to, wants):
        lease, at = self.take(data)
        attempt = Attempt(to, chain=(lease.entry.url,), status=302, redirect=(302, None), key=to)
        hop = entry(to, lease.depth, p.HOP)
        self.edges.setdefault(at, []).append((to, 0))
        self.sync(Batch(moves=[Move(lease.entry.key, hop.host, attempt, True, hop, at)], wants=wants))

    @precondition(lambda self: self.leased)
    @rule(data=st.data(), retried=st.booleans(), release=st.booleans(), wants=wants)
    def retry_or_give_back(self, data, retried, release, wants):
        lease, _ = self.take(data)
        attempt = lease.entry.attempt or (
            Attempt(lease.entry.url, retries=1, not_before=1.8e9 + 0.125) if retried else None
        )
        if not release:
            self.leased[lease.entry.key] = lease._replace(entry=copy.copy(lease.entry))
            self.leased[lease.entry.key].entry.attempt = attempt
        self.sync(Batch(moves=[Move(lease.entry.key, lease.entry.host, attempt, release)], wants=wants))

    @rule(host=st.sampled_from(HOSTS), wants=wants)
    def rescope(self, host, wants):
        self.sync(Batch(rescope=[host], wants=wants))

    @precondition(lambda self: self.frontier.durable)
    @rule()
    def reopen(self):
        """Leases are void, and all else is as it was."""
        if claim := self.claim(retire=True):
            self.portal.call(self.frontier.sync, Batch(claim=claim))
        self.opened.close()
        self.connect()
        moves = [Move(key, lease.entry.host, lease.entry.attempt, True) for key, lease in self.leased.items()]
        expected = self.portal.call(self.reference.sync, Batch(moves=moves))
        self.leased.clear()
        recovered = self.frontier.recovered
        assert {s: n for s, n in recovered.states.items() if n} == {
            s: n for s, n in expected.states.items() if n
        }
        assert (
            self.portal.call(self.frontier.items, 0, recovered.items) == self.items[: self.config.max_items]
        )
