"""robots.txt by RFC 9309, forgiving the slips that people make in writing it.

Nothing here backtracks: a rule is matched in one pass over the URL, whatever its wildcards.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from trio_crawl._web.patterns import deferred, many

from . import urls
from .agents import agent_token as agent_token
from .agents import names_for
from .headers import LONGEST_WAIT

MAX_ROBOTS_BYTES = 512 * 1024

_RUN = 4  # bytes in a key of the index of wildcard rules
_RECORD = re.compile(
    rb"""\s* (?: (?P<agent>user[-_\ ]?agent) | (?P<allow>allow)
                | (?P<disallow>diss?all?ow|diasllow|disallaw)
                | (?P<delay>crawl[-_\ ]?delay) | (?P<sitemap>site-?map)
                | (?P<signal>content-signals?) | (?P<usage>content-usage) )
        # With no colon, a value of several words is more likely prose.
        (?: \s*: | \s+(?=\S+\s*$) )""",
    re.IGNORECASE | re.VERBOSE,
)
_BYTE_ORDER_MARKS = re.compile(many(r"\xef(?:\xbb\xbf?)?").encode())
_DELAY = deferred(rb"\+?((?:\d+(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d+)?)\s*(?:s|secs?|seconds?)?;?", re.IGNORECASE)
_AUTHORITY = deferred(r"(?:(?:[A-Za-z][A-Za-z0-9+.-]*:)?//)?[^/\\?#]*")
_RESPELLED = re.compile(rb"%[0-9A-Fa-f]{2}|[^\w.~/?:@!&()+,;=-]")
_UNRESERVED = re.compile(rb"[\w.~-]")


@dataclass(frozen=True, slots=True)
class Rule:
    """An Allow or Disallow line, or one that allows or refuses a purpose, as it was written."""

    line: int
    text: str
    allow: bool


class _Signal(NamedTuple):
    """A Content-Signal or Content-Usage line. It is left unread until a purpose asks."""

    field: str
    value: bytes
    line: int
    text: bytes


class _Agent:
    """What a file says to one name. The agents of a group share its list of rules."""

    __slots__ = ("delays", "groups", "signals")

    def __init__(self) -> None:
        self.groups: list[list[tuple[bytes, Rule]]] = []
        self.delays: list[list[float]] = []
        self.signals: list[list[_Signal]] = []

    def crawl_delay(self) -> float | None:
        return max((delay for delays in self.delays for delay in delays), default=None)


class RobotsTxt:
    """A parsed robots.txt, read as a crawl reads it (RFC 9309). Its answers never change.

        robots = RobotsTxt.parse(b"User-agent: *\\nDisallow: /private/")
        assert not robots.allows("shelf-bot", "/private/notes")

    An `agent` is a product token or a whole User-Agent. One with no group of its own gets that of `*`.

    Attributes:
        sitemaps: The URLs of its Sitemap lines, in order.
    """

    def __init__(self) -> None:
        self.sitemaps: list[str] = []
        self._agents: dict[str, _Agent] = {}
        self._matchers: dict[str, _Matcher] = {}
        self._signals_to_all: list[_Signal] = []  # those above the first group

    @classmethod
    def parse(cls, content: bytes) -> RobotsTxt:
        """Read the first 512 KiB of `content`. Lines that mean nothing are passed over."""
        if not isinstance(content, bytes | bytearray | memoryview):
            raise TypeError(f"robots.txt must be given as bytes, not {type(content).__name__}")
        robots = cls()
        rules: list[tuple[bytes, Rule]] = []
        delays: list[float] = []
        signals = robots._signals_to_all
        has_rules = has_delay = False
        for number, key, value, line in _records(bytes(content)):
            if key == "agent":
                # Only a rule ends a group (RFC 9309 2.2.4), but a delay is meant for the names just above it.
                if has_rules or has_delay:
                    delays = []
                if has_rules or signals or signals is robots._signals_to_all:  # and so is a signal
                    signals = []
                if has_rules:
                    rules = []
                has_rules = has_delay = False
                robots._join(value, rules, delays, signals)
            elif key == "delay":
                has_delay = True
                if seconds := _DELAY.fullmatch(value):
                    delay = min(float(seconds[1].replace(b",", b".")), LONGEST_WAIT)
                    delays[:] = [max([delay, *delays])]
            elif key == "sitemap":
                robots.sitemaps.append(value.decode(errors="replace"))
            elif key in ("signal", "usage"):
                signals.append(_Signal(f"content-{key}", value, number, line))
            else:
                has_rules = True
                if value.startswith((b"/", b"*")):
                    rules.append((value, Rule(number, line.decode(errors="replace"), key == "allow")))
        robots.sitemaps = list(dict.fromkeys(filter(None, robots.sitemaps)))
        return robots

    def allows(self, agent: str, url: str) -> bool:
        """Whether `agent` may fetch `url`, which is a whole URL or a path that begins with a slash.

        The longest matching rule decides, and Allow wins a tie. With no matching rule, it may.
        """
        rule = self._matcher(self._name(agent)).deciding(_target(url))
        return rule is None or rule.allow

    def crawl_delay(self, agent: str) -> float | None:
        """The Crawl-delay of `agent` in seconds, or None. Of several, the longest counts (P1)."""
        return self._agents.get(self._name(agent), _Agent()).crawl_delay()

    def _join(
        self, value: bytes, rules: list[tuple[bytes, Rule]], delays: list[float], signals: list[_Signal]
    ) -> None:
        name = "*" if value.split()[:1] == [b"*"] else agent_token(value.decode("latin-1"))
        if name:
            agent = self._agents.setdefault(name, _Agent())
            if not agent.groups or agent.groups[-1] is not rules:
                agent.groups.append(rules)
            agent.delays.append(delays)
            if not agent.signals or agent.signals[-1] is not signals:
                agent.signals.append(signals)

    def _name(self, agent: str) -> str:
        return next((name for name in names_for([agent]) if name in self._agents), "*")

    def _matcher(self, name: str) -> _Matcher:
        if name not in self._matchers:
            groups = self._agents.get(name, _Agent()).groups
            self._matchers[name] = _Matcher(rule for group in groups for rule in group)
        return self._matchers[name]


class Rules:
    """What one robots.txt says to our agents, fixed once made. A refusal to any of them holds for all (P4).

    A target is a resolved URL's path with its query.
    """

    __slots__ = ("_matchers", "crawl_delay")

    def __init__(self, matchers: Iterable[_Matcher], crawl_delay: float) -> None:
        self._matchers = tuple(filter(None, matchers))
        self.crawl_delay = crawl_delay

    def refusal(self, target: str) -> Rule | None:
        """The Disallow that forbids the target to any of the agents."""
        for matcher in self._matchers:
            if (rule := matcher.deciding(target)) and not rule.allow:
                return rule
        return None

    def deciding(self, target: str) -> Rule | None:
        """The refusal, or else the Allow that lets an agent in."""
        allowances = (matcher.deciding(target) for matcher in self._matchers)
        return self.refusal(target) or next(filter(None, allowances), None)


def rules_for(robots: RobotsTxt, agents: tuple[str, ...]) -> Rules:
    names = dict.fromkeys(map(robots._name, agents))
    delay = max((robots.crawl_delay(name) or 0.0 for name in names), default=0.0)
    return Rules(map(robots._matcher, names), delay)


def usage_rules(
    robots: RobotsTxt, agents: tuple[str, ...], consents: Callable[[str, str], bool | None]
) -> Rules:
    """P18: the lines that speak of one purpose, as `consents` reads a field and its preferences.

    In each field the longest path decides, and a refusal wins a tie. A refusal in either field holds.
    """
    found: dict[tuple[str, str], list[tuple[bytes, Rule]]] = {}
    for name in dict.fromkeys(map(robots._name, agents)):
        for signals in robots._signals_to_all, *robots._agents.get(name, _Agent()).signals:
            for signal in signals:
                path, *rest = (
                    signal.value.split(None, 1) if signal.value[:1] == b"/" else (b"/", signal.value)
                )
                allow = consents(signal.field, b"".join(rest).decode(errors="replace"))
                if allow is not None:
                    rule = Rule(signal.line, signal.text.decode(errors="replace"), allow)
                    found.setdefault((name, signal.field), []).append((path, rule))
    return Rules((_Matcher(rules, tie_allows=False) for rules in found.values()), 0.0)


def names_agents(robots: RobotsTxt) -> bool:
    """Whether it may say different things to different agents."""
    return bool(robots._agents.keys() - {"*"})


def _leading(pattern: re.Pattern[str], text: str) -> str:
    return match[0] if (match := pattern.match(text)) else ""


def _records(content: bytes) -> Iterator[tuple[int, str | None, bytes, bytes]]:
    """Each meaningful line's number, key, value and text."""
    is_cut, content = len(content) > MAX_ROBOTS_BYTES, content[: MAX_ROBOTS_BYTES + 1]
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    if is_cut:  # half a line would say something that its author did not
        content = content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1]
    for number, line in enumerate(_BYTE_ORDER_MARKS.sub(b"", content, count=1).splitlines(), 1):
        line = _trimmed(line.partition(b"#")[0])
        if record := _RECORD.match(line):
            yield number, record.lastgroup, _trimmed(line[record.end() :]), line


def _trimmed(text: bytes) -> bytes:
    """Without white space at its ends, counting the no-break spaces of text pasted from a page."""
    if text.isascii():
        return text.strip()
    return text.decode(errors="surrogateescape").strip(" \t\v\f\xa0").encode(errors="surrogateescape")


def _target(url: str) -> str:
    url = url.strip()
    resolved = urls.resolve("http://host" + url.removeprefix(_leading(_AUTHORITY, url)))
    return urls.split(urls.bare(resolved))[2] if resolved else "/"


class _Pattern(NamedTuple):
    """A rule split at its wildcards, in the same spelling as the targets that it is matched against."""

    rank: tuple[int, bool, int]  # the longest rule wins, then the kind that wins a tie, then the earliest
    rule: Rule
    head: bytes  # what comes before the first wildcard
    pieces: tuple[bytes, ...]  # what follows each wildcard
    is_anchored: bool
    has_query: bool

    @classmethod
    def of(cls, path: bytes, rule: Rule, tie_allows: bool) -> _Pattern:
        is_anchored = path.endswith(b"$")
        path = _plain_query(b"*".join(map(_canonical, path.removesuffix(b"$").split(b"*"))))
        head, *pieces = re.split(rb"\*+", path)
        rank = (len(path) + is_anchored, rule.allow is tie_allows, -rule.line)
        return cls(rank, rule, head, tuple(pieces), is_anchored, b"?" in path)

    def matches(self, target: bytes) -> bool:
        if not target.startswith(self.head):
            return False
        position = len(self.head)
        # Taking each piece at its first place leaves the most room for the others.
        for piece in self.pieces:
            position = target.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        if self.is_anchored:
            return target.endswith(self.pieces[-1]) if self.pieces else position == len(target)
        return True


class _Matcher:
    """One agent's rules, indexed so that a URL meets few of them.

    Many rules begin `/*`, so one with enough text after a wildcard is filed under a run of that text.
    Any other is filed under its head.
    """

    __slots__ = ("_by_head", "_by_run", "_head_lengths")

    def __init__(self, rules: Iterable[tuple[bytes, Rule]], *, tie_allows: bool = True) -> None:
        self._by_head: dict[bytes, list[_Pattern]] = {}
        self._by_run: dict[bytes, list[_Pattern]] = {}
        for path, rule in rules:
            pattern = _Pattern.of(path, rule, tie_allows)
            if runs := _runs(max(pattern.pieces, key=len, default=b"")):
                rarest = min(runs, key=lambda run: len(self._by_run.get(run, ())))
                self._by_run.setdefault(rarest, []).append(pattern)
            else:
                self._by_head.setdefault(pattern.head, []).append(pattern)
        self._head_lengths = sorted(set(map(len, self._by_head)))

    def __bool__(self) -> bool:
        return bool(self._by_head or self._by_run)

    def deciding(self, target: str) -> Rule | None:
        """The matching rule of the highest rank (P4)."""
        if target == "/robots.txt":
            return None
        path = _canonical(target.encode(errors="replace"))
        plain = _plain_query(path)
        candidates: list[_Pattern] = []
        for length in self._head_lengths:
            if length > len(plain):
                break
            candidates += self._by_head.get(plain[:length], ())
        if self._by_run:
            for run in self._by_run.keys() & _runs(path if path == plain else path + plain):
                candidates += self._by_run[run]
        if not candidates:
            return None
        matches = [pattern for pattern in candidates if pattern.matches(plain if pattern.has_query else path)]
        return max(matches).rule if matches else None


def _runs(text: bytes) -> list[bytes]:
    return [text[start : start + _RUN] for start in range(len(text) - _RUN + 1)]


def _canonical(path: bytes) -> bytes:
    """One spelling for rules and URLs. A literal `*` or `$` is escaped, as a rule has to write it."""
    return _RESPELLED.sub(_respell, path)


def _respell(match: re.Match[bytes]) -> bytes:
    byte = match[0] if len(match[0]) == 1 else bytes([int(match[0][1:], 16)])
    return byte if _UNRESERVED.match(byte) else b"%%%02X" % byte[0]


def _plain_query(path: bytes) -> bytes:
    """A URL inside a query is the same whether or not it is escaped (RFC 9309 2.2.2)."""
    if b"%" not in path:
        return path
    path, mark, query = path.partition(b"?")
    return path + mark + query.replace(b"%3A", b":").replace(b"%2F", b"/")
