"""The connection to Redis, Valkey or a cluster of either. The only import of coredis."""

from __future__ import annotations

import hashlib
import re
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.resources import files
from typing import Any

import anyio
import coredis
import trio
from coredis import exceptions
from coredis.retry import NoRetryPolicy

from .._model import CrawlError, ItemLog
from .._tasks import Wakeup, log, lone_exception
from .protocol import FrontierConfig
from .redis import KEYS, RedisFrontier, RedisReader, Unreachable, read_items
from .redis_address import Address, parse_address

_SCRIPT = files(__package__).joinpath("redis.lua").read_text()
_DIGEST = hashlib.sha1(_SCRIPT.encode(), usedforsecurity=False).hexdigest()
_CONNECT_TIMEOUT, _CALL_TIMEOUT, _LONGEST_CALL = 5.0, 10.0, 160.0
_PASSING = (
    *(OSError, anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream, trio.TooSlowError),
    *(exceptions.ConnectionError, exceptions.ReadOnlyError, exceptions.RedisClusterError),
    exceptions.RedisClusterException,
)
_PASSING_REPLIES = (
    *("BUSY", "LOADING", "MASTERDOWN", "NOREPLICAS", "CLUSTERDOWN", "TRYAGAIN"),
    *("READONLY", "MISCONF"),  # a primary that has become a replica; one that cannot write to its disk
)
# Redis 6 puts this before the error of a command in a script.
_IN_A_SCRIPT = re.compile(r"^(?:ERR )?Error running script \(.*?\): (?:@user_script: ?\d+: )*-?")


class RedisLink:
    """coredis runs tasks of its own, which fail or are cancelled with their connection. So each connection
    lives in a shielded task here, and a broken one is replaced whole."""

    def __init__(self, address: Address, nursery: trio.Nursery) -> None:
        self.name = address.shown
        self._address = address
        self._nursery = nursery
        # One hash tag puts a whole crawl on one node of a cluster, so a commit stays atomic.
        self._keys = [f"trio-crawl:{{{address.crawl}}}:{key}" for key in KEYS]
        self._nodes = deque([(address.host, address.port)])  # a cluster's others are learnt from this one
        self._timeout = _CALL_TIMEOUT
        self._turn = trio.Lock()
        self._wakeup = Wakeup()
        self._client: Any = None
        self._scope: trio.CancelScope | None = None
        self._failure: BaseException = ConnectionError("the connection was closed")

    async def run(self, request: str) -> str:
        async with self._turn:
            try:
                with trio.fail_after(self._timeout), lone_exception():
                    reply = await self._run(await self._connected(), request)
                self._timeout = _CALL_TIMEOUT
            except Exception as error:
                if isinstance(error, trio.TooSlowError):  # or a large commit on a slow line would never land
                    self._timeout = min(2 * self._timeout, _LONGEST_CALL)
                self.disconnect()
                self._nodes.rotate()
                raise self._explained(error) from None
        if isinstance(reply, bytes):  # as coredis leaves what it cannot decode
            raise CrawlError(f"the state {self.name} is damaged (it holds text that is not UTF-8)")
        return str(reply)

    async def warn_of_losses(self) -> None:
        with suppress(Exception), trio.move_on_after(_CONNECT_TIMEOUT):  # a hosted server may not tell
            client = await self._connected()
            facts = _flattened(await client.info())
            if facts.get("maxmemory_policy", "").startswith("allkeys"):  # the others spare keys with no TTL
                log.warning("%s may evict the crawl's keys; set maxmemory-policy to noeviction", self.name)
            if not facts.get("aof_enabled", 1):
                log.warning(
                    "%s does not persist each write, so a restart loses work; set appendonly yes", self.name
                )

    def disconnect(self) -> None:
        if self._scope is not None:
            self._scope.cancel()
        self._client = self._scope = None

    async def _run(self, client: Any, request: str) -> object:
        try:
            return await client.evalsha(_DIGEST, self._keys, [request])
        except exceptions.NoScriptError:
            return await client.eval(_SCRIPT, self._keys, [request])

    async def _connected(self) -> Any:
        if self._scope is None:
            self._scope = trio.CancelScope(shield=True)
            self._nursery.start_soon(self._hold_connection, self._scope)
        while self._client is None:
            if self._scope is None:
                raise self._failure
            await self._wakeup.wait()
        return self._client

    async def _hold_connection(self, scope: trio.CancelScope) -> None:
        try:
            with scope, lone_exception():
                async with AsyncExitStack() as stack:
                    client = await stack.enter_async_context(
                        self._new_client(coredis.Redis, db=self._address.database)
                    )
                    if await _is_in_a_cluster(client):
                        cluster = self._new_client(coredis.RedisCluster, skip_full_coverage_check=True)
                        client = await stack.enter_async_context(cluster)
                        nodes = [
                            (node.host, node.port) for node in client.connection_pool.cluster_layout.nodes
                        ]
                        self._nodes.extend([node for node in nodes if node not in self._nodes])
                    if self._scope is scope:
                        self._client = client
                    self._wakeup.wake()
                    await trio.sleep_forever()
        except Exception as error:
            self._failure = error
        finally:
            if self._scope is scope:
                self._client = self._scope = None
            self._wakeup.wake()

    def _new_client(self, kind: Any, **more: object) -> Any:
        address, (host, port) = self._address, self._nodes[0]
        return kind(
            host=host,
            port=port,
            username=address.username,
            password=address.password,
            ssl_context=address.tls,
            connect_timeout=_CONNECT_TIMEOUT,
            decode_responses=True,
            verify_version=False,
            retry_policy=NoRetryPolicy(),  # the frontier has its own backoff
            **more,
        )

    def _explained(self, error: BaseException) -> Exception:
        causes = [error]
        while len(causes) < 10:
            last = causes[-1]
            cause = last.exceptions[0] if isinstance(last, BaseExceptionGroup) else last.__cause__
            if cause is None:
                break
            causes.append(cause)
        detail = next((str(cause) for cause in reversed(causes) if str(cause)), "no answer")
        detail = _IN_A_SCRIPT.sub("", detail).strip()
        detail = detail.partition(" script: ")[0]  # the rest is a digest and a line number
        is_passing = detail.startswith(_PASSING_REPLIES) or any(isinstance(c, _PASSING) for c in causes)
        if "used memory > 'maxmemory'" in detail:
            return CrawlError(
                f"the state {self.name} is out of memory; raise its maxmemory and run the same command"
            )
        detail = detail.replace(self._address.password, "***") if self._address.password else detail
        if any(isinstance(cause, exceptions.AuthenticationError) for cause in causes):
            return CrawlError(
                f"the state {self.name} refused the login: the user or password is wrong or missing"
            )
        return Unreachable(detail) if is_passing else CrawlError(f"the state {self.name} failed: {detail}")


async def _is_in_a_cluster(client: Any) -> bool:
    try:
        return bool((await client.info("cluster")).get("cluster_enabled"))
    except exceptions.AuthorizationError:
        return False


def _flattened(info: dict[str, Any]) -> dict[str, Any]:
    """A cluster may answer node by node."""
    nodes = [value for value in info.values() if isinstance(value, dict) and "maxmemory_policy" in value]
    return nodes[0] if nodes else info


@asynccontextmanager
async def open_link(address: Address) -> AsyncIterator[RedisLink]:
    with lone_exception():
        async with trio.open_nursery() as nursery:
            link = RedisLink(address, nursery)
            try:
                yield link
            finally:
                link.disconnect()


@asynccontextmanager
async def open_redis(url: str, config: FrontierConfig) -> AsyncIterator[RedisFrontier]:
    async with open_link(parse_address(url)) as link:
        frontier = RedisFrontier(link, config)
        await frontier.open()
        await link.warn_of_losses()
        yield frontier


@asynccontextmanager
async def open_redis_items(url: str) -> AsyncIterator[ItemLog]:
    async with open_link(parse_address(url)) as link:
        yield await read_items(link)


@asynccontextmanager
async def open_redis_reader(url: str) -> AsyncIterator[RedisReader]:
    async with open_link(parse_address(url)) as link:
        await (reader := RedisReader(link)).open()
        yield reader
