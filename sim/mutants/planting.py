"""How a mutant is written, and short names for the files that many patch."""

from __future__ import annotations

from typing import NamedTuple

from ..patches import Patch


class Mutant(NamedTuple):
    rule: str
    name: str
    patches: list[Patch]


def mutant(rule: str, name: str, *patches: tuple[str, str, str, str]) -> Mutant:
    return Mutant(rule, name, [Patch(*patch) for patch in patches])


GATE, HOSTS, LEASES, ROBOTS, SESSION, TRUST = (
    f"_fetch/{name}.py" for name in ("gate", "hosts", "leases", "robots", "session", "trust")
)
HOST, HEALTH, PACER, SERVERS, SLOTS = (
    f"_fetch/{name}.py" for name in ("host", "health", "pacer", "servers", "slots")
)
PACE, LOOKUP, HTTP = "_fetch/pace.py", "_fetch/robots_lookup.py", "_fetch/net/http.py"
JOBS, DISPATCHER, SCHEDULER = (f"_engine/schedule/{name}.py" for name in ("jobs", "dispatcher", "scheduler"))
ENTRIES, WORKER, CLUSTER = "_engine/admit/entries.py", "_engine/visit/worker.py", "_engine/cluster.py"
LEDGER, LUA, ATTEMPT, VISIT = "_frontier/ledger.py", "_frontier/redis.lua", "_attempt.py", "_browser/visit.py"
