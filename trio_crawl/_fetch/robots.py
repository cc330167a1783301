"""Each origin's robots.txt: fetched once through the gate, and kept for a day.

A look-up is a small task of its own, not a worker's job. Workers may be waiting for its answer, so it
must not need one of them.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace

import trio

from .._attempt import Again, Attempt, Hop, PermanentError, next_step
from .._model import Disallowed, FetchError, Request, Response
from .._tasks import Wakeup, log
from .._web import urls
from .._web.robots import MAX_ROBOTS_BYTES, RobotsTxt, Rules, agent_token, names_agents, rules_for
from .context import FetchContext
from .gate import Gate, Halted, Parked
from .hosts import Host
from .trust import Trust

LIFETIME = 24 * 60 * 60
_MAX_REDIRECTS = 5
_UNREACHABLE = frozenset({429, *range(500, 1000)})


@dataclass(frozen=True, slots=True)
class Robots:
    """What an origin's robots.txt means for our agents."""

    expires: float
    status: int | None
    rules: Rules | None = None
    sitemaps: tuple[str, ...] = ()
    failure: tuple[str, str] | None = None  # the kind and message of a failure that keeps us out
    content: bytes = b""  # kept only if another agent could read it differently
    _for_others: dict[str, Robots] = field(default_factory=dict)

    def for_agent(self, user_agent: str) -> Robots:
        """What the same file means for an agent that one request names."""
        if not self.content:
            return self
        if (token := agent_token(user_agent)) not in self._for_others:
            rules = rules_for(RobotsTxt.parse(self.content), (token,))
            self._for_others[token] = Robots(self.expires, self.status, rules)
        return self._for_others[token]

    def refusal(self, target: str) -> FetchError | None:
        if self.failure is not None:
            return PermanentError(*self.failure)
        if self.rules is not None and (rule := self.rules.refusal(target)) is not None:
            return Disallowed("robots", f"robots.txt disallows it (line {rule.line}: {rule.text[:200]})")
        return None


@dataclass(slots=True)
class _Lookup:
    wakeup: Wakeup = field(default_factory=Wakeup)
    parked: Parked | None = None


class RobotsCache:
    nursery: trio.Nursery  # while the session runs

    def __init__(self, gate: Gate, trust: Trust, agents: tuple[str, ...]) -> None:
        self._gate = gate
        self._trust = trust
        self._agents = agents
        self._retry = replace(gate.retry, statuses=_UNREACHABLE)
        self._known: dict[str, Robots] = {}
        self._lookups: dict[str, _Lookup] = {}
        self._halted = False
        self.on_change: Callable[[str], None] = lambda origin: None

    def known(self, origin: str, now: float) -> Robots | None:
        robots = self._known.get(origin)
        return robots if robots is not None and now < robots.expires else None

    def is_pending(self, origin: str) -> bool:
        return origin in self._lookups

    def is_busy(self) -> bool:
        """Whether a look-up is under way that is not held up by a parked host."""
        return any(lookup.parked is None for lookup in self._lookups.values())

    def is_parked(self) -> bool:
        return any(lookup.parked is not None for lookup in self._lookups.values())

    def halt(self) -> None:
        self._halted = True
        for lookup in self._lookups.values():
            lookup.wakeup.wake()

    def look_up(self, origin: str, host: Host, context: FetchContext) -> None:
        self._lookups[origin] = lookup = _Lookup()
        self.nursery.start_soon(self._learn, origin, host, context, lookup, name=f"{origin}/robots.txt")

    async def wait_for(self, origin: str, host: Host, asker: FetchContext) -> Robots:
        while (robots := self.known(origin, trio.current_time())) is None:
            self._gate.release(asker)
            if self._halted:
                raise Halted
            if origin not in self._lookups:
                self.look_up(origin, host, replace(asker))
            lookup = self._lookups[origin]
            if lookup.parked is not None:
                raise copy(lookup.parked)
            await lookup.wakeup.wait()
        return robots

    def obey_as(self, user_agent: str, robots: Robots, origin: str, host: Host, target: str) -> None:
        """Hold a request that names its own agent to that agent's rules too. Raises if they refuse it."""
        theirs = robots.for_agent(user_agent)
        if (refusal := theirs.refusal(target)) is not None:
            raise refusal
        if theirs.rules and theirs.rules.crawl_delay > host.state.crawl_delays.get(origin, 0.0):
            self._gate.hosts.touch(host)
            self._gate.hosts.urgent = True
            host.set_crawl_delay(origin, theirs.rules.crawl_delay)

    async def _learn(self, origin: str, host: Host, context: FetchContext, lookup: _Lookup) -> None:
        try:
            result = await self._fetch(origin, context, lookup)
        except Halted:
            return
        finally:
            del self._lookups[origin]
        robots = self._known[origin] = self._read(origin, host, result)
        state = self._gate.hosts.touch(host)
        if robots.failure is not None:
            state.problem = robots.failure[1]
        else:
            host.set_crawl_delay(origin, robots.rules.crawl_delay if robots.rules else 0.0)
            self._gate.hosts.urgent |= bool(state.crawl_delay)
        lookup.wakeup.wake()
        self.on_change(origin)
        self._gate.changed(host)

    async def _fetch(self, origin: str, context: FetchContext, lookup: _Lookup) -> Response | FetchError:
        context.max_bytes, context.truncate = MAX_ROBOTS_BYTES + 1, True
        context.wants_body = lambda response: response.status < 300
        attempt = Attempt(f"{origin}/robots.txt")
        while True:
            context.tries, context.reconnect = attempt.retries + 1, attempt.reconnect
            result = await self._exchange(attempt.url, context)
            if isinstance(result, Parked):
                lookup.parked = result
                lookup.wakeup.wake()
                self.on_change(origin)
                await trio.sleep_until(result.until)
                lookup.parked = None
                continue
            step = next_step(attempt, result, self._retry, _MAX_REDIRECTS, self._gate.random)
            if not isinstance(step, Again | Hop):
                return step
            if isinstance(step, Again) and step.attempt.retries > attempt.retries:
                self._gate.counts["retries"] += 1
                await trio.sleep(step.wait)
            attempt, context.since = step.attempt, trio.current_time()

    async def _exchange(self, url: str, context: FetchContext) -> Response | FetchError:
        name = urls.split(url)[1]
        try:
            self._trust.public_addresses(name, [name], context.exempt)
            while (
                response := await self._gate.exchange(self._gate.hosts[name], Request(url), context)
            ) is None:
                pass
        except FetchError as error:
            return error
        except Exception as error:
            log.exception("the fetcher raised for %s", url)
            return FetchError("callback", f"the fetcher raised {error!r}")
        finally:
            self._gate.release(context)
        return response

    def _read(self, origin: str, host: Host, result: Response | FetchError) -> Robots:
        robots = Robots(trio.current_time() + LIFETIME, result.status)
        if isinstance(result, Response) and 200 <= result.status < 300:
            parsed = RobotsTxt.parse(result.body)
            rules, sitemaps = rules_for(parsed, self._agents), tuple(parsed.sitemaps)
            content = result.body if names_agents(parsed) else b""
            return replace(robots, rules=rules, sitemaps=sitemaps, content=content)
        if isinstance(result, Response):
            if result.status not in _UNREACHABLE:
                return robots
            failure = "robots", f"{origin}/robots.txt answered {result.status}, which keeps a crawler out"
        elif result.kind == "redirect":  # RFC 9309 2.3.1.2: the file counts as absent
            return robots
        else:
            failure = result.kind, f"{result.message} (while fetching {origin}/robots.txt)"
        return robots if host.policy.robots_unreachable == "allow" else replace(robots, failure=failure)
