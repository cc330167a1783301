"""What a client could know of each origin's robots.txt, at each moment of a log."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from urllib.parse import quote, unquote_to_bytes

from .._log import Exchange
from .trouble import is_challenge

DAY = 24 * 60 * 60
_A_FAILURE_STANDS = 10 * 60
_EVERYONE = "(above the groups)"  # no agent has this name


@dataclass
class _Group:
    """What one robots.txt tells one agent, its groups merged: each path with whether it is allowed."""

    rules: list[tuple[str, bool]] = field(default_factory=list)
    delay: float = 0.0
    signals: list[tuple[str, str]] = field(default_factory=list)  # each Content- line's name and value


def agent_name(agent: str) -> str:
    """The first product, or the one that a Mozilla says it is compatible with."""
    if agent.split()[:1] == ["*"]:
        return "*"
    words = re.findall(r"[^\s();]+", re.sub(r"compatible(?=\s*[;)])", "compatible:", agent.lower())) or [""]
    inside = [word for before, word in pairwise(words) if before == "compatible:" and _is_crawler(word)]
    product = inside[0] if inside and words[0].partition("/")[0] == "mozilla" else words[0]
    return re.split(r"\d+\.\d|[^a-z0-9_-]", product)[0]


def _is_crawler(word: str) -> bool:
    return word[0].isalnum() and not re.search(r"@|://|^(msie|linux|windows)\b", word)


def _parse(body: bytes) -> dict[str, _Group]:
    groups: dict[str, _Group] = {}
    current: list[_Group] = []
    just_named: list[_Group] = []  # a signal is for the agents since the last rule or signal
    has_rules = has_signals = False
    for line in re.split(r"[\r\n]+", body.decode("utf-8-sig", "replace")):
        if not (match := re.match(r"\s*([\w-]+)\s*[:\s]\s*([^#]*)", line)):
            continue
        name, value = match[1].lower(), match[2].strip()
        if name == "user-agent":
            current = [*([] if has_rules else current), groups.setdefault(agent_name(value), _Group())]
            just_named = [*([] if has_rules or has_signals else just_named), current[-1]]
            has_rules = has_signals = False
        elif name in ("content-signal", "content-signals", "content-usage"):
            has_signals = True
            for group in just_named or [groups.setdefault(_EVERYONE, _Group())]:
                group.signals.append((name.removesuffix("s"), value))
        for group in current:
            if name in ("allow", "disallow"):
                has_rules = True
                group.rules += [(_one_spelling(value), name == "allow")] if value else []
            elif name == "crawl-delay" and re.fullmatch(r"\d+\.?\d*|\.\d+", value):
                group.delay = max(group.delay, float(value))
    return groups


def _one_spelling(path: str) -> str:
    """Escapes of reserved characters stay; all else is written one way."""
    parts = re.split(r"(%(?:2[3-6A-CFa-cf]|3[ABDFabdf]|40))", path)
    return "".join(
        p.upper() if n % 2 else quote(unquote_to_bytes(p), "/*$?=&:@+,;") for n, p in enumerate(parts)
    )


def _matches(pattern: str, path: str) -> bool:
    anchored = pattern.endswith("$")
    expression = ".*".join(map(re.escape, re.split(r"\*+", pattern[:-1] if anchored else pattern)))
    return re.match(expression + ("$" if anchored else ""), path) is not None


@dataclass
class Answer:
    """How a look-up of robots.txt stood after one of its exchanges."""

    exchange: Exchange
    failed: bool = False
    groups: dict[str, _Group] = field(default_factory=dict)

    def _group(self, agent: str) -> _Group:
        name = agent_name(agent)
        choices = [name, re.sub(r"(?<=\D)\d+$", "", name), "*"]
        return next((self.groups[each] for each in choices if each in self.groups), _Group())

    def delay(self, agent: str) -> float:
        return self._group(agent).delay

    def allows(self, agent: str, target: str) -> bool:
        path = _one_spelling(target)
        matching = [(len(rule), allow) for rule, allow in self._group(agent).rules if _matches(rule, path)]
        return max(matching, default=(0, True))[1]

    def signals(self, agent: str, target: str) -> Iterator[tuple[str, int, str]]:
        """The Content- lines that cover a target: each one's name, the length of its path, and the rest."""
        for name, value in self.groups.get(_EVERYONE, _Group()).signals + self._group(agent).signals:
            path, *words = value.split() if value.startswith("/") else ("/", value)
            if _matches(_one_spelling(path), _one_spelling(target)):
                yield name, len(_one_spelling(path)), " ".join(words)


class RobotsHistory:
    """Owns each origin's answers, in the order asked, and knows which exchanges were steps of a look-up.

    A process knows only the rules that it fetched itself, but a Crawl-delay outlasts it.
    """

    def __init__(self, log: list[Exchange]) -> None:
        self.answers: defaultdict[str, list[Answer]] = defaultdict(list)  # by origin
        self.origins: defaultdict[str, list[str]] = defaultdict(list)  # by host
        self.first_asks: list[Exchange] = []  # those that no redirect or failure called for
        self.redirect_targets: set[str] = set()
        self._steps: set[int] = set()
        self._sent: defaultdict[tuple[int, str], list[int]] = defaultdict(list)  # steps, by process and host
        awaited: defaultdict[tuple[int, str], dict[str, int]] = defaultdict(dict)  # hops so far, by origin
        for exchange in sorted(log, key=lambda each: each.sent_step):
            self._sent[exchange.process, exchange.host].append(exchange.sent_step)
            lookups = awaited.pop((exchange.process, exchange.url), {})
            if exchange.url == f"{exchange.origin}/robots.txt":
                self.first_asks += [] if lookups else [exchange]
                lookups.setdefault(exchange.origin, 0)
                if exchange.origin not in self.origins[exchange.host]:
                    self.origins[exchange.host].append(exchange.origin)
            for origin, hops in lookups.items():
                self._steps.add(exchange.sent_step)
                if exchange.forgotten:  # a worker whose lease ended asks again
                    awaited[exchange.process, exchange.url][origin] = hops
                if exchange.location is not None and hops < 5:
                    awaited[exchange.process, exchange.location][origin] = hops + 1
                    if exchange.location.endswith("/robots.txt"):
                        self.redirect_targets.add(exchange.location)
                    continue
                self.answers[origin].append(answer := _answer(exchange))
                if answer.failed or self._may_ask_another_proxy(origin, exchange):
                    awaited[exchange.process, exchange.url][origin] = hops

    def _may_ask_another_proxy(self, origin: str, last: Exchange) -> bool:
        """One that is no tunnel can refuse in the site's place. The others are then asked for rules."""
        if not (last.proxy and last.url.startswith("http:") and (last.status or 0) >= 300):
            return False
        return any(answer.exchange.status in (401, 403) for answer in self.answers[origin])

    def is_lookup(self, exchange: Exchange) -> bool:
        return exchange.sent_step in self._steps

    def known(self, origin: str, at: Exchange, *, lifetime: float = math.inf) -> Answer | None:
        """The answer in force for the sender of `at`. A good copy stands in for one that failed."""
        latest = self.latest(origin, at, lifetime=lifetime)
        if latest is None or not latest.failed:
            return latest
        if lifetime < math.inf and at.sent > latest.exchange.ended + _A_FAILURE_STANDS:
            return None
        own = (each for each in self.answers[origin] if each.exchange.process == at.process)
        good = [each for each in own if not each.failed and each.exchange.ended_step < at.sent_step]
        return good[-1] if good else latest

    def latest(self, origin: str, at: Exchange, *, lifetime: float = math.inf) -> Answer | None:
        """The last answer that the sender of `at` had in full."""
        for answer in reversed(self.answers.get(origin, ())):
            source = answer.exchange
            if source.process == at.process and source.ended_step < at.sent_step:
                return answer if at.sent <= source.ended + lifetime else None
        return None

    def crawl_delay(self, at: Exchange) -> float:
        agent = at.headers.get("user-agent", "")
        delays = [0.0]
        for origin in self.origins.get(at.host, ()):
            # Unlike the rules, a delay is remembered from one process to the next.
            had = [a for a in self.answers[origin] if not a.failed and a.exchange.ended_step < at.sent_step]
            sure = [n for n, answer in enumerate(had) if self._was_passed_on(answer.exchange, at)]
            # A later answer may have been committed just before its crash.
            delays += [min(answer.delay(agent) for answer in had[sure[-1] :])] if sure else []
        return max(delays)

    def _was_passed_on(self, answer: Exchange, at: Exchange) -> bool:
        """A worker that reads a host's rules from another host may have handed the first on meanwhile."""
        if not answer.was_heard_before(at):
            return False
        if answer.process == at.process or answer.host == at.host:
            return True
        return any(answer.ended_step < step < at.sent_step for step in self._sent[answer.process, at.host])


def _answer(exchange: Exchange) -> Answer:
    status = exchange.status if exchange.heard is not None and not is_challenge(exchange) else None
    if (
        status is None
        or (exchange.was_lost and exchange.location is None)
        or status == 429
        or status >= 500
        or (status < 300 and not exchange.complete)
    ):
        return Answer(exchange, failed=True)
    return Answer(exchange, groups=_parse(exchange.response_body) if status < 300 else {})
