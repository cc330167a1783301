"""The frontier that several processes share. Its rules are in `redis.lua`; this is one member's side.

The script and its keys call a member a worker, and the engine's notes facts, as those names are stored.
"""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

import trio

from .._batches import BATCH_BYTES
from .._model import CrawlError, HostState, ItemLog
from .._tasks import log
from .._web import urls
from . import resume, rows
from .protocol import AFTER_AN_ADDRESS, Batch, Entry, Finish, FrontierConfig, Grant, Lease, Recovered, Source
from .sharing import Acquired, Claim, Share
from .states import (
    DISALLOWED,
    EXCLUDED,
    HOST_BUDGET,
    LANDED,
    NOFOLLOW,
    OUT_OF_SCOPE,
    PURPOSE,
    TOO_DEEP,
    UNASKED,
)

# In the order in which the script names them.
KEYS = (
    *("meta", "entries", "queue", "outside", "edges", "states", "leases", "items", "facts", "fact-set"),
    *("counts", "hosts", "pauses", "workers", "replies", "idle", "owned", "owners", "free", "recent"),
    *("asked", "news", "identities"),
)
_TOP_PRIORITY = 10**9
_CURSOR = "cursor "
_DUPLICATES, _DUPLICATE_ITEMS = "duplicates", "duplicate_items"  # the counters that the script keeps itself
_FIRST_RETRY, _LONGEST_RETRY = 0.05, 2.0
# A member stops this much of its lease early, so that what it sent has arrived before the lease ends.
_MARGIN = 0.1
# What each stored setting is a digest of.
_OPTIONS = {
    OUT_OF_SCOPE: "domains or no-parent",
    EXCLUDED: "include or exclude",
    TOO_DEEP: "depth",
    UNASKED: "page budget",
    HOST_BUDGET: "page budget for each host",
    NOFOLLOW: "nofollow",
    **dict.fromkeys((DISALLOWED, PURPOSE), "agent, robots.txt or purpose"),
}


class Unreachable(Exception):
    """The call may or may not have run, and is worth repeating."""


class Link(Protocol):
    """A way to the server that holds the script."""

    name: str  # with no password in it

    async def run(self, request: str) -> str:
        """Run the script once."""


class _Caller:
    """Calls the script. Once the state has opened, a call is repeated until it is answered."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._asked = 0.0  # when the last call that was answered began
        self._outages = 0
        self._items_at_once = 8
        self._patient = False  # a wrong address must be told at once; an outage is waited out

    async def _call(self, operation: str, **fields: object) -> dict[str, Any]:
        given = {name: value for name, value in fields.items() if value is not None}
        request, wait = rows.dumps({"operation": operation, **given}), 0.0
        while True:
            asked = trio.current_time()
            try:
                reply: dict[str, Any] = json.loads(await self._link.run(request))
                break
            except Unreachable as error:
                if not self._patient:
                    raise CrawlError(f"cannot reach the state {self._link.name}: {error}") from None
                if not wait:
                    why = str(error)  # or a kept log record would keep the dead connection
                    log.warning("lost the state %s (%s); waiting for it to return", self._link.name, why)
                wait = min(2 * wait or _FIRST_RETRY, _LONGEST_RETRY)
                await trio.sleep(wait)
        if wait:
            self._outages += 1
            log.warning("the state %s is back", self._link.name)
        if reply.get("vanished"):
            raise CrawlError(
                f"the crawl is gone from {self._link.name}, in whole or in part: "
                "it was deleted, evicted or not persisted"
            )
        self._asked = asked
        return reply

    async def _open(self, config: FrontierConfig | None) -> dict[str, Any]:
        found = await self._call("open", manifest=config and rows.dumps(resume.manifest(config)))
        if found["is_new"] and config is None:
            raise CrawlError(f"there is no crawl in {self._link.name}")
        try:
            manifest = json.loads(found["manifest"] or "null")
        except ValueError:
            manifest = None
        resume.check_manifest(manifest, config.spider if config else None, self._link.name)
        return found

    async def items(self, start: int, count: int) -> list[str]:
        texts: list[str] = []
        room = BATCH_BYTES  # which bounds each reply too, as every member waits while Redis builds it
        while len(texts) < count and room > 0:
            step = min(self._items_at_once, count - len(texts))
            more = (await self._call("items", start=start + len(texts), count=step, room=room))["items"]
            if not more:
                raise CrawlError(f"the state {self._link.name} has lost items that it had")
            texts += more
            room -= sum(map(len, more))
            self._items_at_once = max(1, min(2 * self._items_at_once, BATCH_BYTES // max(1, *map(len, more))))
        resume.check_items(texts, start, self._link.name)
        return texts


async def read_items(link: Link) -> ItemLog:
    caller = _Caller(link)
    return ItemLog((await caller._open(None))["items"], caller.items)


class RedisReader(_Caller):
    """A `StateReader`. It is no member, so it takes no host and no lease."""

    round: int | None = None

    async def open(self) -> None:
        await self._open(None)

    async def get(self, keys: Sequence[str]) -> list[Entry]:
        return _read_entries(await self._call("get", table="entries", keys=list(keys)))

    def in_states(self, beginnings: Sequence[str]) -> AsyncGenerator[list[Entry], None]:
        return self._search("*", beginnings)

    def at_address(self, address: str) -> AsyncGenerator[list[Entry], None]:
        return self._search(re.sub(r"[][*?\\]", r"\\\g<0>", address) + f"[{AFTER_AN_ADDRESS}]*", [""])

    async def _search(self, pattern: str, states: Sequence[str]) -> AsyncGenerator[list[Entry], None]:
        cursor = None
        while cursor != "0":
            reply = await self._call("search", cursor=cursor or "0", pattern=pattern, states=list(states))
            cursor = reply["cursor"]
            if entries := _read_entries(reply):
                yield entries

    async def host(self, name: str) -> HostState | None:
        found = _pairs((await self._call("get", table="hosts", keys=[name]))["rows"])
        return rows.host_from(found[0][1]) if found else None

    async def last_round(self, key: str) -> None:
        return None


def _read_entries(reply: dict[str, Any]) -> list[Entry]:
    entries = []
    for key, text in _pairs(reply["rows"]):
        entries.append(entry := _entry(key, row := json.loads(text)))
        if entry.state == LANDED and row[8]:  # the script keeps the page that ended here in its own field
            entry.source = Source(referrer=row[8])
    return entries


class RedisFrontier(_Caller):
    """Owns this process's epoch and sequence number.

    By them the script commits a repeated batch once (S7), and a lapsed lease's batch never (S8).
    """

    durable = True

    def __init__(self, link: Link, config: FrontierConfig, name: str | None = None) -> None:
        super().__init__(link)
        self._config = config
        self._limits = {
            "max_depth": config.max_depth,
            "max_pages": config.max_pages,
            "max_items": config.max_items,
        }
        self._name = name or secrets.token_hex(6)
        self._epoch = 1
        self._sequence = 0
        self._notes_known = 0
        self._manifest = ""

    async def open(self) -> None:
        found = await self._open(self._config)
        self._manifest = rows.dumps(resume.manifest(self._config))
        if (
            found["manifest"] != self._manifest
            and (await self._call("upgrade", manifest=self._manifest))["busy"]
        ):
            raise CrawlError(
                f"workers of an older release still hold the crawl in {self._link.name}; "
                "stop them, or wait for their leases to end"
            )
        if found["manifest"] != self._manifest or found["must_relist"]:
            await self._relist()
        fields = {"settings": rows.dumps(dict(self._config.settings)), **self._limits}
        reply = await self._call("recover", **fields | {"settings": found["settings"] or fields["settings"]})
        states, stored = _numbers(reply["states"]), json.loads(found["settings"] or "{}")
        if found["busy"]:
            self._warn_of_other_options(stored)
        if revisited := resume.states_to_revisit(self._config, stored, states):
            await self._revisit(revisited)
        hosts = await self.hosts()
        reply = await self._call("recover", **fields)
        self.recovered = Recovered(
            states=_numbers(reply["states"]),
            notes=list(reply["facts"]),
            hosts=hosts,
            counts=_numbers(reply["counts"]),
            cursors={
                name.removeprefix(_CURSOR): int(count)
                for name, count in _pairs(reply["meta"])
                if name.startswith(_CURSOR)
            },
            items=reply["items"],
            duplicates=_numbers(reply["counts"]).get(_DUPLICATES, 0),
            duplicate_items=_numbers(reply["counts"]).get(_DUPLICATE_ITEMS, 0),
        )
        self._notes_known, self._patient = len(reply["facts"]), True

    def _warn_of_other_options(self, stored: dict[str, str]) -> None:
        differing = {
            state for state, ours in self._config.settings.items() if stored.get(state, ours) != ours
        }
        if names := dict.fromkeys(name for state, name in _OPTIONS.items() if state in differing):
            log.warning(
                "other workers are in this crawl, and the last to start had other options (%s). Each applies "
                "its own, so what the crawl fetches depends on who takes a URL; give them all the same",
                "; ".join(names),
            )

    async def hosts(self) -> dict[str, HostState]:
        """Every host's state, whoever holds it."""
        return {name: rows.host_from(text) async for page in self._scan("hosts") for name, text in page}

    async def _scan(self, table: str) -> AsyncIterator[list[tuple[str, str]]]:
        cursor = None
        while cursor != "0":
            reply = await self._call("scan", table=table, cursor=cursor or "0")
            cursor = reply["cursor"]
            yield _pairs(reply["rows"])

    async def _relist(self) -> None:
        async for page in self._scan("entries"):
            entries = (_entry(key, json.loads(text)) for key, text in page)
            if listed := [_row(entry) for entry in entries if resume.relist(entry, self._config)]:
                await self._call("relist", entries=listed)
        await self._call("relist", entries=[], is_done=True)

    async def _revisit(self, states: list[str]) -> None:
        async for page in self._scan("entries"):
            changes = [
                (entry.key, entry.state, urls.split(entry.url)[1], [*resume.counted_for(entry)])
                for entry in (_entry(key, json.loads(text)) for key, text in page)
                if entry.state in states
            ]
            await self._call("revisit", entries=changes, **self._limits)

    async def sync(self, batch: Batch) -> Grant:
        claim = batch.claim or Claim()
        lapsed, outages = claim.rejoin, self._outages
        reply: dict[str, Any] = {"lapsed": True} if lapsed else await self._commit(batch, claim, None)
        while reply.get("lapsed"):
            # Nothing that rests on the old lease may be committed under the new one.
            lapsed, former = True, self._member
            self._epoch, self._sequence = self._epoch + 1, 0
            self._notes_known = 0  # a failover may have shortened the list
            kept = replace(batch, moves=[], finishes=[], ahead=[], hosts={}, wants={})
            reply = await self._commit(kept, replace(claim, releases={}), former)
        if claim.retire:
            self._epoch, self._sequence = self._epoch + 1, 0
        self._notes_known += len(reply["facts"])
        return self._grant(batch, reply, lapsed, self._outages > outages)

    @property
    def _member(self) -> str:
        return f"{self._name}.{self._epoch}"

    async def _commit(self, batch: Batch, claim: Claim, former: str | None) -> dict[str, Any]:
        self._sequence += 1
        wall = self._config.wall_clock()
        return await self._call(
            "sync",
            manifest=self._manifest,
            worker=self._member,
            former=former,
            sequence=self._sequence,
            lease=self._config.lease,
            facts_known=self._notes_known,
            facts=batch.notes,
            offers=[_row(entry) for entry in batch.offers],
            moves=[
                (m.key, m.host, *_attempt_fields(m), m.release, *([_row(m.hop), m.hop_from] if m.hop else ()))
                for m in batch.moves
            ],
            finishes=[_finish_row(finish) for finish in batch.finishes],
            ahead=[_row(entry) for entry in batch.ahead],
            rescope=batch.rescope,
            # A pause goes as the time that is left of it, so that members' clocks need not agree.
            hosts=[(name, rows.host_text(s), s.paused_until - wall) for name, s in batch.hosts.items()],
            counts=[(name, f"{count:.6f}") for name, count in batch.counts.items()],
            cursors=[(_CURSOR + name, count) for name, count in batch.cursors.items()],
            wants=[(host, count, host in batch.busy) for host, count in batch.wants.items()],
            needs=claim.needs,
            releases=list(claim.releases.items()),
            idle=claim.activity,
            retire=claim.retire,
            **self._limits,
        )

    def _grant(self, batch: Batch, reply: dict[str, Any], lapsed: bool, was_away: bool) -> Grant:
        wall = self._config.wall_clock()
        acquired = [
            Acquired(
                name, replace(rows.host_from(text) if text else HostState(), paused_until=wall + pause), waits
            )
            for name, text, pause, waits in reply.get("acquired", ())
        ]
        share = Share(
            until=self._asked + self._config.lease * (1 - _MARGIN),
            lapsed=lapsed,
            acquired=acquired,
            asked=reply.get("asked", []),
            retried=reply.get("retried", []),
            surplus=reply.get("surplus", 0),
            members=reply.get("workers", 0),
            all_parked=bool(reply.get("all_parked")),
            notes=list(reply["facts"]),
            counts=_numbers(reply["counts"]),
            was_away=was_away,
        )
        return Grant(
            new=reply.get("new", []),
            skipped=[_entry(*row) for row in reply.get("skipped", ())],
            lowered=dict(reply.get("lowered", ())),
            leases=[
                Lease(_entry(key, row), depth, bool(taken), bool(is_paid))
                for key, row, depth, taken, is_paid in reply.get("leases", ())
            ],
            stocked=dict.fromkeys(batch.wants, False) | dict(reply.get("stocked", ())),
            held_back=reply.get("held_back", []),
            duplicates=int(share.counts.get(_DUPLICATES, 0)),
            duplicates_ahead=reply["duplicates_ahead"],
            states=_numbers(reply["states"]),
            first_item=reply["first_item"],
            items=reply["items"],
            dropped_items=reply.get("dropped_items", []),
            duplicate_items=int(share.counts.get(_DUPLICATE_ITEMS, 0)),
            share=share,
        )


def _attempt_fields(holder: Any) -> tuple[str, str]:
    """Lua has no null, so nothing is an empty string."""
    return rows.attempt_text(holder.attempt) or "", (holder.attempt and holder.attempt.key) or ""


def _finish_row(finish: Finish) -> tuple[object, ...]:
    end = finish.key, finish.state, finish.at, finish.depth, finish.at_state or False
    identities = [identity or "" for identity in finish.identities]
    return *end, [*map(_row, finish.links)], finish.edges, finish.items, finish.duplicates, identities


def _row(entry: Entry) -> tuple[str, tuple[object, ...]]:
    url, source = "" if entry.url == entry.key else entry.url, rows.source_text(entry.source)
    return entry.key, (
        entry.order,
        url,
        entry.host,
        entry.depth,
        source,
        entry.state,
        "",
        _TOP_PRIORITY - entry.source.priority,
        "",
    )


def _entry(key: str, row: list[Any]) -> Entry:
    order, url, host, depth, source, state, attempt = row[:7]
    # A repeated fetch is stored under its key with a number or a word added.
    return Entry(
        key,
        url or key.partition("#")[0],
        host,
        depth,
        rows.source_from(source),
        state,
        rows.attempt_from(attempt),
        order,
    )


def _pairs(flat: Any) -> list[tuple[str, str]]:
    """Lua writes an empty list as an empty object."""
    return list(zip(flat[::2], flat[1::2], strict=True)) if flat else []


def _numbers(flat: Any) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in _pairs(flat) if value != "0"}
