"""Enough of a Redis server to run the frontier's real Lua script on the fake clock, with no socket."""

from __future__ import annotations

import json
from collections import defaultdict
from importlib.resources import files

import trio
from lupa import lua51

from trio_crawl._frontier.redis import KEYS
from trio_crawl.testing._log import EPOCH


class Server:
    def __init__(self) -> None:
        self._hashes: defaultdict[str, dict] = defaultdict(dict)  # sets and sorted sets too
        self._lists: defaultdict[str, list] = defaultdict(list)
        self._lua = lua = lua51.LuaRuntime()
        names = lua.globals()
        names.redis = lua.table(
            call=lambda command, *words: self._to_lua(getattr(self, command.lower())(*words))
        )
        names.cjson = lua.table(
            decode=lambda text: self._to_lua(json.loads(text)),
            encode=lambda value: json.dumps(_from_lua(value)),
        )
        names.KEYS = lua.table(*KEYS)
        self._script = lua.compile(files("trio_crawl._frontier").joinpath("redis.lua").read_text())

    def run(self, request: str) -> str:
        self._lua.globals().ARGV = self._lua.table(request)
        return self._script()

    def _to_lua(self, value: object) -> object:
        if isinstance(value, list | dict):
            return self._lua.table_from(value, recursive=True)
        return False if value is None else value

    def time(self):
        return [str(int(EPOCH + trio.current_time())), repr(trio.current_time() % 1 * 1e6)]

    def exists(self, *keys):
        return sum(bool(self._hashes[key] or self._lists[key]) for key in keys)

    def type(self, key):
        return {"ok": "hash" if self._hashes[key] else "none"}

    def hget(self, key, field):
        return self._hashes[key].get(field)

    def hset(self, key, field, value=0):
        is_new, self._hashes[key][field] = field not in self._hashes[key], str(value)
        return int(is_new)

    def hsetnx(self, key, field, value):
        self._hashes[key].setdefault(field, value)

    def hdel(self, key, field):
        return int(self._hashes[key].pop(field, None) is not None)

    def hincrby(self, key, field, amount):
        self.hset(key, field, json.loads(self.hget(key, field) or "0") + json.loads(str(amount)))

    def hgetall(self, key):
        return [part for pair in self._hashes[key].items() for part in pair]

    def hvals(self, key):
        return list(self._hashes[key].values())

    def hscan(self, key, *cursor_and_count):
        return ["0", self.hgetall(key)]

    def zadd(self, key, score, member):
        return self.hset(key, member, score)

    def zcard(self, key):
        return len(self._hashes[key])

    def zrange(self, key, first, last):
        members = sorted(self._hashes[key], key=lambda member: (float(self._hashes[key][member]), member))
        return members[first : last + 1 or None]

    def zrangebyscore(self, key, least, most):
        return [
            member for member in self.zrange(key, 0, -1) if float(self._hashes[key][member]) <= float(most)
        ]

    def zrangebylex(self, key, first, beyond, *limit):
        members = sorted(member for member in self._hashes[key] if first[1:] <= member < beyond[1:])
        return members[: limit[2]] if limit and limit[2] >= 0 else members

    def zlexcount(self, key, first, beyond):
        return len(self.zrangebylex(key, first, beyond))

    def zremrangebylex(self, key, first, beyond):
        for member in self.zrangebylex(key, first, beyond):
            self.hdel(key, member)

    def rpush(self, key, value):
        self._lists[key].append(value)

    def llen(self, key):
        return len(self._lists[key])

    def lrange(self, key, first, last):
        return self._lists[key][first : last + 1 or None]

    hincrbyfloat, hlen, sadd, srem, zrem, zscore = hincrby, zcard, hset, hdel, hdel, hget


def _from_lua(value: object) -> object:
    if lua51.lua_type(value) != "table":
        return value
    if len(value):
        return [_from_lua(value[n + 1]) for n in range(len(value))]
    return {name: _from_lua(inner) for name, inner in sorted(value.items())}
