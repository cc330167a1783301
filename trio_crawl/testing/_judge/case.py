"""The evidence: a log, and the policies that its sender claims to follow."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

from ..._policy import Http, Politeness, Retry, Scope
from .._log import EPOCH, Exchange
from .folders import folders_of, is_within, seeds_ways, with_moves
from .links import Graph, canonical, listed_in
from .requisites import Requisites
from .robots import RobotsHistory
from .trouble import TO_EASE, Streak, Trouble, is_challenge, is_failure

_Key = TypeVar("_Key", bound=Hashable)

_REPEATABLE = ("GET", "HEAD", "OPTIONS", "PUT", "DELETE")
TOLERANCE = 1e-6  # of floating-point sums, not of the rules


class Breach(NamedTuple):
    """One place where a rule was broken: what was wrong, and the exchanges that show it."""

    problem: str
    exchanges: Sequence[Exchange] = ()


@dataclass
class Case:
    """All that the rules may look at. Its views of the log are cached, so it must not change once judged."""

    log: list[Exchange]  # in order of arrival
    politeness: Politeness
    retry: Retry
    concurrency: int | None = None
    # The rest is known only of a crawl.
    seeds: list[str] | None = None
    scope: Scope = field(default_factory=Scope)
    http: Http = field(default_factory=Http)
    sitemaps: bool = False
    wants_requisites: bool = False
    only_follows_links: bool = False  # no user's code chose or repeated a request
    is_resumed: bool = False  # it may have begun from a state
    has_state: bool = False
    lapses: Collection[tuple[int, float]] = ()  # each process that fell silent for a whole lease, and when
    idempotent: Collection[str] = ()  # the URLs whose requests may be repeated, whatever their method
    own_referers: Collection[str] = ()  # those that the seeds were given

    def __post_init__(self) -> None:
        if self.is_our_crawl:  # another crawler need not take a refresh for a redirect
            usual = self.politeness
            self.log = with_moves(
                self.log,
                self.seeds or (),
                self.http.max_redirects,
                lambda host: usual.hosts.get(host, usual).nofollow,
            )

    def is_repeatable(self, exchange: Exchange) -> bool:
        return exchange.method in _REPEATABLE or canonical(exchange.url) in self._idempotent

    @cached_property
    def _idempotent(self) -> set[str]:
        """With where they were redirected to, if the method was kept."""
        found = set(map(canonical, self.idempotent))
        for each in self.log if found else ():
            keeps_method = each.status in (307, 308) or (each.status != 303 and each.method != "POST")
            is_marked = each.method not in _REPEATABLE and canonical(each.url) in found
            if is_marked and keeps_method and each.location is not None:
                found.add(canonical(each.location))
        return found

    def policy(self, host: str) -> Politeness:
        usual = self.politeness
        is_outside = usual.outside is not None and self.seeds is not None and not self._is_inside(host)
        return usual.hosts.get(host) or (is_outside and usual.outside) or usual

    def _is_inside(self, host: str) -> bool:
        in_domain = any(f".{host}".endswith(f".{domain}") for domain in self.scope.domains)
        return in_domain or any(urlsplit(url).hostname == host.strip("[]") for url in self.exempt)

    @cached_property
    def robots(self) -> RobotsHistory:
        return RobotsHistory(self.log)

    @cached_property
    def trouble(self) -> Trouble:
        return Trouble(self.log, self.is_resumed)

    @cached_property
    def by_host(self) -> dict[str, list[Exchange]]:
        return grouped(self.in_sent_order, lambda each: each.host)

    @property
    def is_our_crawl(self) -> bool:
        """Its options are known and not assumed, so it is held to all that they promise."""
        return self.seeds is not None and self.concurrency is not None

    @property
    def takes_turns(self) -> bool:
        return len(self.http.proxies or ()) > 1

    def server_of(self, exchange: Exchange) -> str:
        """Behind a proxy, a crawler knows only the name."""
        if not self.http.proxies:
            return exchange.address
        is_address = exchange.address == exchange.host.strip("[]")
        return exchange.host if is_address else self._suffixes.privatesuffix(exchange.host) or exchange.host

    @cached_property
    def _suffixes(self) -> Any:
        from publicsuffixlist import PublicSuffixList

        return PublicSuffixList()

    @cached_property
    def in_sent_order(self) -> list[Exchange]:
        return sorted(self.log, key=lambda exchange: exchange.sent_step)

    @cached_property
    def pages(self) -> list[Exchange]:
        """Every exchange that is no part of fetching a robots.txt."""
        return [exchange for exchange in self.in_sent_order if not self.robots.is_lookup(exchange)]

    @cached_property
    def guessed_sitemaps(self) -> set[str]:
        """Where a crawl may look for a sitemap that nothing names."""
        if not self.sitemaps:
            return set()
        roots = {f"{each.origin}/" for each in self.log if self.robots.is_lookup(each)}
        folders = roots | folders_of(self._seeds_ways, self.log)
        places = [*(f"{url}sitemap.xml" for url in folders), *(f"{url}sitemap_index.xml" for url in roots)]
        return set(map(canonical, places))

    @cached_property
    def _seeds_ways(self) -> set[str]:
        return seeds_ways(self.log, self.seeds or ())

    @cached_property
    def graph(self) -> Graph:
        robots = [each for each in self.log if self.robots.is_lookup(each)] if self.sitemaps else []
        named = [*(url for each in robots for url in listed_in(each)), *self.guessed_sitemaps]
        # A probe's answer is not read, whatever it has become since.
        probes = (page for page in self.pages if self.trouble.is_probe(page))
        unread = {page.sent_step for page in probes if len(self.trouble.before(page).failures) >= TO_EASE}
        return Graph(
            [page for page in self.pages if page.sent_step not in unread],
            self.seeds or (),
            named,
            lambda host: self.politeness.hosts.get(host, self.politeness).nofollow,
        )

    @cached_property
    def requisites(self) -> Requisites:
        return Requisites(self.pages, self.graph.depths() if self.wants_requisites else ())

    def is_excluded(self, url: str) -> bool:
        return any(re.search(pattern, url) for pattern in self.scope.exclude)

    @cached_property
    def exempt(self) -> dict[str, int]:
        """The seeds, and wherever they redirect."""
        return self.graph.depths(links=False)

    def in_scope(self, url: str, sites: set[str]) -> bool:
        parts = urlsplit(url)
        host = (parts.hostname or "").removesuffix(".")
        in_domain = any(host == domain or host.endswith("." + domain) for domain in self.scope.domains)
        is_on_site = parts.netloc in sites or re.sub(r"\.(?=:|$)", "", parts.netloc) in sites
        included = not self.scope.include or any(re.search(pattern, url) for pattern in self.scope.include)
        return (is_on_site or in_domain) and included and not self.is_excluded(url)

    def is_in_folders(self, url: str, folders: set[str], confined: Iterable[str]) -> bool:
        """`no_parent` binds the sites of the `confined` URLs, and any other outside the scope's domains."""
        if not self.scope.no_parent or is_within(url, folders):
            return True
        host = f".{urlsplit(url).hostname}"
        in_domain = any(host.endswith(f".{domain}") for domain in self.scope.domains)
        return in_domain and not is_within(url, (urljoin(each, "/") for each in confined))

    def backoff_ceiling(self, retry_number: int) -> float:
        return min(self.retry.max_backoff, self.retry.backoff * 2.0 ** min(retry_number - 1, 100))

    def is_retryable(self, exchange: Exchange) -> bool:
        if is_challenge(exchange):
            return False
        if exchange.heard is None or exchange.status in self.retry.statuses:
            return True
        if "if-range" in exchange.headers and (exchange.status == 416 or not _ends_its_file(exchange)):
            return True
        # A body that was left unread is no failure, nor is a redirect's.
        is_cut = exchange.was_lost or (exchange.status or 0) >= 300
        return not exchange.complete and exchange.location is None and is_cut

    def may_be_stale(self, exchange: Exchange) -> bool:
        """Its loss may be put down to its way and not its page, which then has one try for free."""
        is_unused = exchange.status == 416 or (exchange.status == 206 and not exchange.complete)
        if is_unused and "if-range" in exchange.headers and not exchange.was_lost:  # F1
            return True
        return exchange.heard is None and self.takes_turns

    def may_have_made_headway(self, exchange: Exchange) -> bool:
        """P8: a range that brought a mebibyte more of a file, and not its end, costs no retry."""
        is_range = exchange.status == 206 and "if-range" in exchange.headers and not _ends_its_file(exchange)
        return is_range and self.retry.retries > 0 and len(exchange.response_body) >= 2**20

    def may_be_uncommitted(self, earlier: Exchange, later: Exchange) -> bool:
        """Whether a page's end may have been lost between two runs: it was in doubt, or in a callback."""
        # A worker whose lease lapses forgets its doubts, as a run that ends does.
        lapses = [at for who, at in self.lapses if who == earlier.process and earlier.ended < at < later.sent]
        has_failed = is_failure(earlier) and not is_challenge(earlier)
        if earlier.process == later.process and not (lapses and has_failed):
            return False
        if not has_failed:
            return not self.only_follows_links and earlier.location is None
        # An answer to a later request shows its host to be well, and so ends the doubt.
        until = min(lapses, default=later.sent)
        since = (e for e in self.by_host[earlier.host] if earlier.ended < e.sent and e.ended < until)
        is_settled = any(
            e.process == earlier.process and not (is_failure(e) or e.forgotten or e.ended_unsaved)
            for e in since
        )
        may_be_in_doubt = self.policy(earlier.host).adaptive and (
            self.met_an_outage(earlier) or not is_settled
        )
        return may_be_in_doubt or not self.only_follows_links

    def was_parked_before(self, exchange: Exchange) -> bool:
        """Whether its host had been left alone for longer than `max_wait`, or after challenges."""
        earlier = [each for each in self.by_host[exchange.host] if each.sent_step <= exchange.sent_step]
        longest = min(self.policy(exchange.host).max_wait, 600)
        return any(later.sent - each.sent >= longest for each, later in pairwise(earlier))

    def is_probe(self, exchange: Exchange) -> bool:
        return self.policy(exchange.host).adaptive and self.trouble.is_probe(exchange)

    def met_an_outage(self, exchange: Exchange, *, surely: bool = False) -> bool:
        """S10: such an attempt may be made again. With `surely`, it is none of its page's own."""
        if not self.policy(exchange.host).adaptive or not is_failure(exchange) or is_challenge(exchange):
            return False
        streaks = self.trouble.until_an_answer(exchange)
        # An outage may have ended just before its first probe, if the failure is one that speaks of a host.
        speaks_of_host = exchange.status in (None, 429, 502, 503, 504) or exchange.was_lost
        return any(self._is_outage(s) or (speaks_of_host and not surely and s.may_be_eased) for s in streaks)

    def _is_outage(self, streak: Streak) -> bool:
        """Five failures are one, unless the first probe shows the host to be well."""
        if streak.is_unsure or len(streak.failures) < TO_EASE:
            return streak.may_be_eased
        probe, last = streak.ended_by, streak.failures[-1]
        if streak.while_eased() or probe is None or not self.trouble.is_probe(probe):
            return True
        # What is in doubt goes back to the queue when its host is parked, or passes to another worker.
        was_parked = probe.sent - last.ended > self.policy(last.host).max_wait - (last.ended - last.sent)
        was_passed_on = any(each.process != probe.process for each in streak.failures)
        return was_parked or was_passed_on or any(map(is_challenge, streak.failures))

    def attempts(self) -> dict[tuple[int, str, str], list[Exchange]]:
        """Each process's requests for each URL, without probes."""
        remembered = (page for page in self.pages if not (page.forgotten or self.is_probe(page)))
        return grouped(remembered, lambda each: (each.process, each.method, canonical(each.url)))


def grouped(exchanges: Iterable[Exchange], key: Callable[[Exchange], _Key]) -> dict[_Key, list[Exchange]]:
    groups = defaultdict(list)
    for exchange in exchanges:
        groups[key(exchange)].append(exchange)
    return groups


def during_pauses(case: Case, length: Callable[[Exchange], float | None]) -> Iterator[Breach]:
    """Requests that went to a host within `length` of an answer that was known."""
    for exchanges in case.by_host.values():
        for cause in exchanges:
            if cause.heard is None or not (seconds := length(cause)):
                continue
            for later in exchanges[bisect_right(exchanges, cause.sent_step, key=lambda e: e.sent_step) :]:
                if later.sent >= cause.heard + seconds - TOLERANCE:
                    break
                if cause.was_heard_before(later):
                    early = cause.heard + seconds - later.sent
                    yield Breach(f"{cause.host} was paused for {early:.3f} s more", [cause, later])


def server_time(answer: Exchange) -> float:
    try:
        return parsedate_to_datetime(answer.response_headers.get("date", "")).timestamp()
    except ValueError:
        return EPOCH + (answer.heard or 0)


def asked_pause(exchange: Exchange, statuses: Collection[int] = (429, 503)) -> float | None:
    """The seconds of a usable Retry-After, counted from when it was heard."""
    value = exchange.response_headers.get("retry-after", "").strip()
    if exchange.heard is None or exchange.status not in statuses:
        return None
    if re.fullmatch(r"[0-9]+", value):
        return min(int(value), 1e9)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - server_time(exchange))
    except ValueError:
        return None


def _ends_its_file(exchange: Exchange) -> bool:
    """F1: a 206 does not if it was left unread, or stops short."""
    found = re.search(r"-(\d+)/(\d+)", exchange.response_headers.get("content-range", ""))
    is_short = found is not None and int(found[1]) + 1 < int(found[2])
    return exchange.status != 206 or (exchange.complete and not is_short)
