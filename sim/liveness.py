"""The liveness rules: a crawler that does nothing breaks no other. Each function's docstring is its rule."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from urllib.parse import urlsplit

from trio_crawl.testing import Exchange
from trio_crawl.testing._judge.case import TOLERANCE, Breach, Case, asked_pause, grouped
from trio_crawl.testing._judge.links import canonical

from .outcome import Outcome
from .sites import DOMAIN, INTRANET

_UNREACHABLE = {INTRANET, f"gone.{DOMAIN}", "10.0.0.7", "::ffff:a00:7", "localhost"}


def l1(outcome: Outcome) -> Iterator[Breach]:
    """The URLs requested are exactly those that a separate search finds reachable, allowed and in scope."""
    case, limit = outcome.case, outcome.case.scope.max_depth
    if not outcome.is_whole:
        return
    depths, asked = case.graph.depths(), {canonical(page.url) for page in case.pages}
    if strays := [
        page for page in case.pages if canonical(page.url) not in depths.keys() | case.graph.sitemaps
    ]:
        yield Breach("nothing leads to this URL", strays[:1])
    # A seed's own site is in scope, and the site where it came to rest.
    resting = [
        page
        for page in case.pages
        if canonical(page.url) in case.exempt and page.status == 200 and page.complete
    ]
    sites = {urlsplit(url).netloc for url in [*case.graph.seeds, *(page.url for page in resting)]}
    gave_up = any(event.reason == "redirect" for _, event in outcome.failures)
    # What a process heard just as it crashed may have been lost with it, unless the page's item was kept.
    kept = {item["url"] for item in outcome.items if item.get("status") == 200 and not item.get("error")}
    remembered = [
        each for each in case.log if not each.forgotten or (each.status == 200 and each.url in kept)
    ]
    for url, depth in replace(case, log=remembered).graph.depths().items():
        is_wanted = url in case.graph.seeds or case.in_scope(url, sites)
        is_last_hop = gave_up and url in case.graph.redirects and url not in case.graph.links
        is_wanted &= not is_last_hop and (limit is None or depth <= limit)
        if is_wanted and url not in asked and _is_open_to_us(case, url):
            yield Breach(f"{url}, at depth {depth}, was never requested")


def _is_open_to_us(case: Case, url: str) -> bool:
    parts = urlsplit(url)
    if parts.hostname in _UNREACHABLE:
        return False
    answers = case.robots.answers.get(f"{parts.scheme}://{parts.netloc}", [])
    agent = case.log[0].headers["user-agent"] if case.log else ""
    # The first attempts of a look-up that failed and then succeeded keep nobody out.
    final = [
        a for a, b in zip(answers, [*answers[1:], None], strict=False) if not (a.failed and _is_retry(a, b))
    ]
    return all(not answer.failed and answer.allows(agent, parts.path) for answer in final)


def _is_retry(answer, following) -> bool:
    is_same_run = following is not None and following.exchange.process == answer.exchange.process
    return is_same_run and following.exchange.sent - answer.exchange.ended < 80_000


def l2(outcome: Outcome) -> Iterator[Breach]:
    """The crawl ends, and never while work is pending or in a callback."""
    case, report = outcome.case, outcome.report
    if outcome.hung:
        yield Breach("the crawl never ended", case.log[-3:])
    elif report is not None and report.stop_reason == "finished" and report.pending:
        yield Breach(f"it finished with {report.pending} URLs pending")
    elif report is not None and report.stop_reason == "parked" and not outcome.world.has("parking"):
        yield Breach(f"it ended with {report.pending} URLs pending, though no host was parked", case.log[-3:])


def l3(outcome: Outcome) -> Iterator[Breach]:
    """No host stays due while a slot is free, unless backpressure or a budget holds it."""
    case = outcome.case
    for exchanges in grouped(case.in_sent_order, lambda each: each.host).values():
        policy, has_work = case.policy(exchanges[0].host), math.inf
        for position in reversed(range(len(exchanges))):
            exchange, earlier = exchanges[position], exchanges[:position]
            has_work = min(has_work, _could_be_sent(case, exchange))
            ready = max(has_work, _due(case, exchange, earlier), *(each.sent for each in earlier[-1:]))
            if ready > exchange.sent - TOLERANCE:
                continue
            for moment in [ready, *(each.ended for each in case.log if ready < each.ended < exchange.sent)]:
                moment += TOLERANCE / 2
                busy = [each for each in case.log if each.sent <= moment < each.ended]
                on_host = sum(each.host == exchange.host for each in busy)
                if moment < exchange.sent and len(busy) < case.concurrency and on_host < policy.per_host:
                    yield Breach(
                        f"{exchange.host} was due, with a slot free, at {moment:.3f} s",
                        [*earlier[-2:], exchange],
                    )
                    break


def _due(case: Case, exchange: Exchange, earlier: list[Exchange]) -> float:
    """The latest time to which politeness could have held a request back."""
    policy = case.policy(exchange.host)
    gap = max(policy.delay, case.robots.crawl_delay(exchange)) + policy.jitter
    due = 0.0
    for each in earlier:
        mark = each.sent if policy.spacing == "sent" else each.ended if each.heard is None else each.heard
        due = max(due, mark + gap) if gap else due
        if each.heard is not None and each.status in (429, 503) and each.heard <= exchange.sent:
            due = max(due, each.heard + (asked_pause(each) or case.backoff_ceiling(case.retry.retries + 1)))
    return due


def _could_be_sent(case: Case, exchange: Exchange) -> float:
    """A time by which the crawler surely had this request to make."""
    url, graph = canonical(exchange.url), case.graph
    before = [each for each in case.log if each.ended_step < exchange.sent_step]
    causes = [each for each in before if canonical(each.url) == url or canonical(each.location or "") == url]
    backoff = case.backoff_ceiling(case.retry.retries)
    if case.robots.is_lookup(exchange):
        if not causes:
            return exchange.sent  # it stands in for the page behind it, which is judged itself
        return max(each.ended + backoff * (canonical(each.url) == url) for each in causes)
    robots = case.robots.known(exchange.origin, exchange)
    times = [robots.exchange.ended if robots else exchange.sent]
    times += [each.ended + backoff * case.is_retryable(each) for each in causes]
    if not causes and url not in graph.seeds:
        times.append(min((page.ended for _, page in graph.links.get(url, ())), default=exchange.sent))
    # A site that a seed redirects to joins the scope only when the seed comes to rest.
    times += [each.ended for each in before if canonical(each.url) in case.exempt.keys() - graph.seeds]
    return max(times)


def l4(outcome: Outcome) -> Iterator[Breach]:
    """A slow, paused or huge host does not starve another."""
    log = outcome.case.in_sent_order
    hosts = grouped(log, lambda each: each.host)
    for host, exchanges in hosts.items():
        turns = [-1, *(log.index(exchange) for exchange in exchanges)]
        longest = max(later - earlier for earlier, later in pairwise(turns))
        if host.startswith("small") and longest > 3 * len(hosts):
            yield Breach(f"{host} waited while {longest} requests went to other hosts", exchanges)


def l5(outcome: Outcome) -> Iterator[Breach]:
    """On a healthy web with workers to spare, the crawl takes at most 1.05 times what politeness allows."""
    case, allowed = outcome.case, 0.0
    for exchanges in grouped(case.in_sent_order, lambda each: each.host).values():
        delays = sum(max(case.politeness.delay, case.robots.crawl_delay(each)) for each in exchanges[1:])
        allowed = max(allowed, delays + sum(each.ended - each.sent for each in exchanges))
    if outcome.ended > 1.05 * allowed:
        yield Breach(f"the crawl took {outcome.ended:.2f} s, and politeness allows {allowed:.2f} s")
