"""One contract for every frontier, as a Hypothesis state machine.

Three things are checked after each batch: promises that a plain model keeps track of, that the frontier
answers exactly as a ledger in memory does, and that each entry's change of state is in `TRANSITIONS`.
"""

import copy
import json
from collections import Counter, deque
from contextlib import ExitStack
from dataclasses import replace

from anyio.from_thread import start_blocking_portal
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from trio_crawl._attempt import Attempt
from trio_crawl._frontier import states as p
from trio_crawl._frontier.ledger import Ledger
from trio_crawl._frontier.memory import MemoryFrontier, MemoryTable
from trio_crawl._frontier.protocol import (
    FOR_PARSE,
    LAST_PRIORITY,
    LISTED,
    PARTICULAR,
    PLAIN,
    Batch,
    Entry,
    Finish,
    FrontierConfig,
    Move,
    Source,
)
from trio_crawl._frontier.sqlite import SqliteFrontier

HOSTS = ["a.example", "b.example"]
OUTSIDE = [p.OUT_OF_SCOPE, p.EXCLUDED, p.TRAP]
FAILURES = ["status:404", "status:500", "error:timeout"]
RETRIED = [*FAILURES, p.UNREAD, p.DISALLOWED, p.PURPOSE]  # by `retry_failed`
# Each of these rests on an option,
SETTINGS = [
    p.OUT_OF_SCOPE,
    p.EXCLUDED,
    p.HOST_BUDGET,
    p.NOFOLLOW,
    p.DISALLOWED,
    p.PURPOSE,
    p.UNASKED,
    p.UNTRIED,
]
BY_DEPTH = [p.QUEUED, p.TOO_DEEP]  # and these on `max_depth`
TABLE = {(before, after) for before, afters in p.TRANSITIONS.items() for after in afters}

urls = st.builds("https://{}/{}".format, st.sampled_from(HOSTS), st.integers(0, 6))
link_states = st.sampled_from([p.QUEUED] * 6 + [p.NOFOLLOW, *OUTSIDE, p.REFETCH])
priorities = st.sampled_from([0, 0, 0, 5, -5])
roles = st.sampled_from([PLAIN, PLAIN, FOR_PARSE, PARTICULAR, PARTICULAR])
hosts = st.sets(st.sampled_from(HOSTS))
wants = st.dictionaries(st.sampled_from(HOSTS), st.integers(1, 3))


def entry(url, depth, state=p.QUEUED, priority=0, kind="link", role=PLAIN):
    return Entry(
        url, url, url.split("/")[2], depth, Source(kind, "r", "s", priority, '{"meta":"\u00e9"}', role), state
    )


def listed(url):
    return entry(url, 0, priority=LAST_PRIORITY, role=LISTED)


def leases_in(grant):
    rows = [
        (x.entry.host, x.entry.key, x.entry.url, x.entry.source, x.entry.attempt, *x[1:])
        for x in grant.leases
    ]
    return sorted(rows, key=lambda row: row[0])


async def states_in(frontier):
    """Every entry's state, read from where the frontier keeps it."""
    if isinstance(frontier, MemoryFrontier):
        return {key: each.state for key, each in frontier._ledger._table._entries.items()}
    if isinstance(frontier, SqliteFrontier):  # it writes no leases
        written = dict(frontier._database.execute("SELECT key, state FROM entries"))
        return written | {key: each.state for key, each in frontier._table._leased.items()}
    return {key: json.loads(row)[5] async for page in frontier._scan("entries") for key, row in page}


def in_the_table(state):
    return p.ERROR if p.is_error(state) else p.STATUS if p.is_page(state) else state


class Witness:
    """Holds every change of an entry's state to the table, and notes which transitions were made."""

    def __init__(self):
        self.states, self.made = {}, set()

    async def sync(self, frontier, batch):
        grant = await frontier.sync(batch)
        await self.look(frontier, grant.states, grant.leases)
        return grant

    async def look(self, frontier, counts, leases=()):
        before, self.states = self.states, await states_in(frontier)
        assert before.keys() <= self.states.keys(), "an entry is gone"
        assert Counter(self.states.values()) == Counter(counts)
        # A lease is the last thing that a batch does, so its entry may have come to be waiting first.
        waited = {x.entry.key: p.QUEUED if x.entry.attempt is None else p.STARTED for x in leases}
        for key, state in self.states.items():
            self.step(key, before.get(key), waited.get(key, state))
            self.step(key, waited.get(key, state), state)

    def step(self, key, before, after):
        if before != after:
            transition = before and in_the_table(before), in_the_table(after)
            assert transition in TABLE, f"{key} went from {before} to {after}"
            self.made.add(transition)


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
        self.witness = Witness()
        self.leased = {}
        self.ended = set()
        self.items, self.identities, self.duplicate_items = [], set(), 0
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
        settings = dict.fromkeys(SETTINGS + BY_DEPTH, "")
        self.config = FrontierConfig(depth, pages, items, spider="contract", settings=settings)
        self.table = MemoryTable()
        self.reference = Ledger(self.table, self.config)
        self.connect()
        self.offer([("https://a.example/0", 0)], dict.fromkeys(HOSTS, 1))

    def connect(self):
        self.batches = 0
        self.frontier = self.opened.enter_context(
            self.portal.wrap_async_context_manager(self.open(self.config))
        )

    def sync(self, batch):
        self.batches += 1
        expected = self.reference.apply(copy.deepcopy(batch))
        batch.claim = self.claim(needs=HOSTS)
        grant = self.portal.call(self.witness.sync, self.frontier, batch)
        self.compare_entries()
        assert leases_in(grant) == leases_in(expected)
        assert (grant.new, grant.lowered, grant.items) == (expected.new, expected.lowered, expected.items)
        assert (grant.duplicates, grant.duplicates_ahead) == (expected.duplicates, expected.duplicates_ahead)
        assert grant.dropped_items == expected.dropped_items
        assert grant.held_back == expected.held_back
        assert [(e.url, e.state) for e in grant.skipped] == [(e.url, e.state) for e in expected.skipped]
        assert {host: grant.stocked[host] for host in batch.wants} == {
            h: expected.stocked[h] for h in batch.wants
        }
        self.states = {state: count for state, count in grant.states.items() if count}
        assert self.states == {state: count for state, count in expected.states.items() if count}
        self.keep_promises(batch, grant)

    def compare_entries(self):
        assert self.witness.states == {key: self.table.get(key).state for key in self.witness.states}
        assert len(self.witness.states) == self.reference.seen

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
                # No path is known to a nofollow link that a later run queued.
                assert lease.depth <= depths.get(key, lease.depth), "a shorter path is known"
        assert self.states.get(p.LEASED, 0) == len(self.leased)
        assert p.pages(self.states) == len(self.ended)
        assert config.max_pages is None or len(self.ended) + len(self.leased) <= config.max_pages
        assert grant.duplicate_items == self.duplicate_items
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
        # Hypothesis favours the first, and few redirects would reach their end if they came last.
        keys = sorted(self.leased, key=lambda key: (self.leased[key].entry.attempt is None, key))
        lease = self.leased.pop(data.draw(st.sampled_from(keys)))
        return lease, (lease.entry.attempt and lease.entry.attempt.key) or lease.entry.key

    @rule(seeds=st.lists(st.tuples(urls, priorities), max_size=3), wants=wants)
    def offer(self, seeds, wants):
        self.roots.update(url for url, _ in seeds)
        self.sync(
            Batch(
                offers=[entry(url, 0, priority=priority, kind="seed") for url, priority in seeds], wants=wants
            )
        )

    @rule(url=urls, role=roles, place=st.integers(-1, 4))
    def offer_a_request(self, url, role, place):
        seed = replace(entry(url, 0, kind="seed", role=role), order=place)
        self.roots.add(url)
        self.sync(Batch(offers=[seed]))

    @rule(pages=st.lists(urls, max_size=4), sitemaps=st.lists(urls, max_size=1), wants=wants, busy=hosts)
    def read_a_sitemap(self, pages, sitemaps, wants, busy):
        self.roots.update(pages + sitemaps)
        found = [entry(url, 0, kind="sitemap") for url in sitemaps] + [*map(listed, pages)]
        self.sync(Batch(offers=found, wants=wants, busy=busy))

    @rule(links=st.lists(st.tuples(urls, roles), max_size=3))
    def send_links_ahead(self, links):
        self.sync(Batch(ahead=[entry(url, 1, role=role) for url, role in links]))

    @precondition(lambda self: self.leased)
    @rule(
        data=st.data(),
        links=st.lists(st.tuples(urls, link_states, priorities, st.just("link"), roles), max_size=4),
        identities=st.lists(st.sampled_from([None, '"a"', '"b"', "1", '"a"\n2', '2\n"c"']), max_size=3),
        state=st.sampled_from(["status:200"] * 3 + FAILURES + [p.SITEMAP, p.UNREAD]),
        at_state=st.sampled_from([p.LANDED, p.LANDED, p.DISALLOWED, p.PURPOSE]),
        wants=wants,
    )
    def finish(self, data, links, identities, state, at_state, wants):
        lease, at = self.take(data)
        count = len(identities)
        items = [f'"item {len(self.items) + n} \u00e9"' for n in range(count)]
        found = [entry(url, lease.depth + 1, *rest) for url, *rest in links]
        edges = [
            (link.key, 1) for link in found if link.state != p.NOFOLLOW and self.config.max_depth is not None
        ]
        self.edges.setdefault(at, []).extend(edges)
        if p.is_page(state):
            self.ended.add(lease.entry.key)
        for item, identity in zip(items, identities, strict=True):
            each = set(identity.split("\n") if identity else ())
            if each & self.identities:
                self.duplicate_items += 1
            else:
                self.items.append(item)
                self.identities |= each
        finish = Finish(lease.entry.key, state, at, lease.depth, at_state, found, edges, items, count)
        finish.identities = identities if any(identities) else []
        self.sync(Batch(finishes=[finish], wants=wants))

    @precondition(lambda self: self.leased)
    @rule(data=st.data(), wants=wants)
    def skip(self, data, wants):
        lease, at = self.take(data)
        outside = OUTSIDE if lease.entry.attempt is None else []  # the scope is not asked of started work
        state = data.draw(
            st.sampled_from([p.DISALLOWED, p.PURPOSE, p.HOST_BUDGET, p.UNASKED, p.UNTRIED, *outside])
        )
        self.sync(Batch(finishes=[Finish(lease.entry.key, state, at, lease.depth)], wants=wants))

    @precondition(lambda self: self.leased)
    @rule(data=st.data(), to=urls, wants=st.just(dict.fromkeys(HOSTS, 1)) | wants)  # often follow it at once
    def redirect(self, data, to, wants):
        lease, at = self.take(data)
        attempt = Attempt(to, chain=(lease.entry.url,), status=302, redirect=(302, None), key=to)
        hop = entry(to, lease.depth, p.HOP, role=lease.entry.source.role)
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

    @precondition(
        lambda self: self.frontier.durable and self.batches
    )  # opening is slow, so not twice running
    @rule(
        retry_failed=st.booleans(),
        changed=st.lists(st.sampled_from(SETTINGS), max_size=3),
        depth=st.none() | st.integers(0, 3),
    )
    def reopen(self, retry_failed, changed, depth):
        """Leases are void, what the new options bear on is judged again, and all else is as it was."""
        if claim := self.claim(retire=True):
            self.portal.call(self.witness.sync, self.frontier, Batch(claim=claim))
        self.opened.close()
        moves = [Move(key, lease.entry.host, lease.entry.attempt, True) for key, lease in self.leased.items()]
        self.reference.apply(Batch(moves=moves))
        self.leased.clear()
        if None not in (depth, self.config.max_depth):  # links are stored only under a limit
            self.config, changed = self.config._replace(max_depth=depth), changed + BY_DEPTH
        settings = {state: text + "+" * (state in changed) for state, text in self.config.settings.items()}
        self.config = self.config._replace(settings=settings, retry_failed=retry_failed)
        self.resume_the_reference(changed + RETRIED if retry_failed else changed)
        self.connect()
        recovered = self.frontier.recovered
        assert recovered.duplicates == self.reference.duplicates
        assert recovered.duplicate_items == self.duplicate_items
        self.portal.call(self.witness.look, self.frontier, recovered.states)
        self.compare_entries()
        assert (
            self.portal.call(self.frontier.items, 0, recovered.items) == self.items[: self.config.max_items]
        )

    def resume_the_reference(self, revisited):
        """A ledger in memory cannot be reopened, so this copies it into one with the new options."""
        table = MemoryTable()
        ledger = Ledger(table, self.config)
        ledger.states, ledger.seen = self.reference.states, self.reference.seen
        ledger.logged_items = self.reference.logged_items
        ledger.duplicates, ledger.seeds = self.reference.duplicates, self.reference.seeds
        ledger.duplicate_items, table._identities = self.duplicate_items, self.table._identities
        for each in map(self.table.get, self.witness.states):
            table.add_edges(each.key, self.table.edges(each.key))
            if each.state in revisited:
                self.ended.discard(each.key)
                ledger.states[each.state] -= 1
                each.host, each.state = each.url.split("/")[2], None
                ledger.queue(each)
            else:
                table.save(each, None)
        self.table, self.reference = table, ledger
