"""The liveness rules: a crawler that does nothing breaks no other. Each function's docstring is its rule."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from urllib.parse import urlsplit

from trio_crawl.testing import Exchange
from trio_crawl.testing._judge.case import TOLERANCE, Breach, Case, asked_pause, grouped
from trio_crawl.testing._judge.folders import folders_of
from trio_crawl.testing._judge.links import canonical, links_in
from trio_crawl.testing._judge.listening import quota_pause, time_to_answer
from trio_crawl.testing._judge.requisites import Requisites
from trio_crawl.testing._judge.trouble import TO_EASE, is_challenge, is_failure

from .outages import failing_open
from .outcome import Outcome
from .parking import parked_hosts
from .sites import DOMAIN, INTRANET
from .traps import MAZE_END, steps_into_a_maze

_UNREACHABLE = {INTRANET, f"gone.{DOMAIN}", "10.0.0.7", "::ffff:a00:7", "localhost"}


def l1(outcome: Outcome) -> Iterator[Breach]:
    case = outcome.case
    if not (outcome.is_whole or outcome.is_parked):
        return
    known = case.graph.depths().keys() | case.graph.sitemaps | case.requisites.all
    if strays := [page for page in case.pages if canonical(page.url) not in known]:
        yield Breach("nothing leads to this URL", strays[:1])
    yield from never_requested(outcome)
    yield from given_up(outcome)


def excused_hosts(outcome: Outcome) -> set[str]:
    """Those whose work may be left pending."""
    return parked_hosts(outcome.case) if outcome.is_parked else set()


def never_requested(outcome: Outcome, had: Collection[str] = ()) -> Iterator[Breach]:
    """The URLs that the search finds and the crawl did not ask for. It `had` some with no request."""
    case, limit, excused = outcome.case, outcome.case.scope.max_depth, excused_hosts(outcome)
    asked = {*had, *(canonical(page.url) for page in case.pages)}
    budget = outcome.options.budget.pages
    if budget is not None and outcome.is_parked and outcome.report.pages + _begun(case, excused) >= budget:
        return
    if outcome.options.budget.pages_per_host is not None:
        excused |= _spent_hosts(outcome)
    # A seed's own site is in scope, and the site where it came to rest.
    resting = [
        page
        for page in case.pages
        if canonical(page.url) in case.exempt and page.status == 200 and page.complete and not page.location
    ]
    sites = {urlsplit(url).netloc for url in [*case.graph.seeds, *(page.url for page in resting)]}
    gave_up = {canonical(event.url) for _, event in outcome.failures if event.reason == "redirect"}
    # What a process heard just as it crashed may have been lost with it, unless the page's item was kept.
    kept = {item["url"] for item in outcome.items if item.get("status") == 200 and not item.get("error")}
    unsaved = {each.sent_step for each in case.pages if each.ended_unsaved and each.status == 200}
    remembered = [
        each
        for each in case.log
        if not (each.forgotten or each.sent_step in unsaved) or (each.status == 200 and each.url in kept)
    ]

    def is_owed(url: str) -> bool:
        return url not in asked and urlsplit(url).hostname not in excused and is_open_to_us(case, url)

    agents = {each.headers["user-agent"] for each in case.log}
    recalled = replace(case, log=[each for each in remembered if _reads_alike(each, agents)])
    steps = {each.sent_step for each in remembered}
    settled = {canonical(page.url) for page in resting if page.sent_step in steps and not is_challenge(page)}
    folders = folders_of(settled, case.pages)
    read: list[str] = []
    for url, depth in recalled.graph.depths().items():
        is_wanted = case.in_scope(url, sites) and case.is_in_folders(url, folders, case.exempt)
        is_wanted |= url in case.graph.seeds
        hops = case.graph.redirects.get(url, ())
        is_last_hop = url not in case.graph.links and any(canonical(hop.url) in gave_up for hop in hops)
        is_wanted &= not is_last_hop and (limit is None or depth <= limit)
        is_wanted &= steps_into_a_maze(url) <= 1  # no sooner can it be seen to grow
        if is_wanted and is_owed(url):
            yield Breach(f"{url}, at depth {depth}, was never requested")
        read += [url] * (is_wanted and case.wants_requisites)
    for url in sorted(Requisites(recalled.pages, read).all):
        if is_owed(url) and not case.is_excluded(url):
            yield Breach(f"the requisite {url} was never requested")


def _reads_alike(page: Exchange, agents: set[str]) -> bool:
    """A nofollow for one of the agents that take turns binds them all."""
    if len(agents) < 2:
        return True
    return all(links_in(replace(page, headers={"user-agent": each})) == links_in(page) for each in agents)


def _begun(case: Case, parked: set[str]) -> int:
    """S3: the pages that wait on a parked host for a retry or a hop. Each keeps its place in the budget."""
    last = {canonical(page.url): page for page in case.pages}.values()
    retries = sum(each.host in parked and (case.is_retryable(each) or is_failure(each)) for each in last)
    return retries + sum(urlsplit(each.location or "").hostname in parked for each in last)


def _spent_hosts(outcome: Outcome) -> set[str]:
    hosts = outcome.report.hosts
    return {name for name, host in hosts.items() if host["pages"] >= outcome.options.budget.pages_per_host}


def given_up(outcome: Outcome, had: Collection[str] = ()) -> Iterator[Breach]:
    """Pages that ended in a failure with retries to spare. One that a redirect led to may have spent them."""
    case, excused = outcome.case, excused_hosts(outcome)
    for url, tries in grouped(case.pages, lambda each: canonical(each.url)).items():
        if (
            url in had
            or url in case.graph.redirects
            or url in case.graph.sitemaps
            or tries[0].host in excused
        ):
            continue
        may_pass = all(
            case.is_repeatable(each) and case.is_retryable(each) and (is_failure(each) or each.complete)
            for each in tries
        )
        if may_pass and len(tries) <= case.retry.retries and is_open_to_us(case, url):
            yield Breach(f"{url} was given up after {len(tries)} tries, with {case.retry}", tries)


def is_open_to_us(case: Case, url: str) -> bool:
    parts = urlsplit(url)
    if parts.hostname in _UNREACHABLE:
        return False
    answers = case.robots.answers.get(f"{parts.scheme}://{parts.netloc}", [])
    agents = {each.headers["user-agent"] for each in case.log}
    # The first attempts of a look-up that failed and then succeeded keep nobody out.
    final = [
        a for a, b in zip(answers, [*answers[1:], None], strict=False) if not (a.failed and _is_retry(a, b))
    ]
    # Nor does a failure for which a good copy stands in.
    good = [answer for answer in final if not answer.failed]
    for failure in (answer.exchange for answer in final if answer.failed):
        copies = (answer.exchange for answer in good if not answer.exchange.forgotten)
        if not any(each.process == failure.process and each.ended <= failure.sent for each in copies):
            return False
    target = url.removeprefix(f"{parts.scheme}://{parts.netloc}")
    return all(answer.allows(agent, target) for answer in good for agent in agents)


def _is_retry(answer, following) -> bool:
    is_same_run = following is not None and following.exchange.process == answer.exchange.process
    return is_same_run and following.exchange.sent - answer.exchange.ended < 500


def l2(outcome: Outcome) -> Iterator[Breach]:
    case, report = outcome.case, outcome.report
    if outcome.hung:
        yield Breach("the crawl never ended", case.log[-3:])
    elif report is not None and report.stop_reason == "finished" and report.pending:
        yield Breach(f"it finished with {report.pending} URLs pending")
    elif found := list(unexplained_parking(outcome)):
        yield from found
    elif report is not None and not outcome.cancelled and not case.has_state:
        yield from _overtime(outcome)


def l2_traps(outcome: Outcome) -> Iterator[Breach]:
    """A URL that grows from page to page is given up within six steps."""
    for page in outcome.case.pages:
        if steps_into_a_maze(page.url) >= MAZE_END:
            yield Breach(f"{page.url} has grown {MAZE_END} times", [page])


def _overtime(outcome: Outcome) -> Iterator[Breach]:
    report, stuck, seconds = outcome.report, outcome.world.stuck, outcome.options.budget.seconds
    if seconds is None:
        return
    limit = seconds + outcome.options.http.timeout
    if report.seconds > limit + TOLERANCE:
        yield Breach(f"it took {report.seconds} s, with a budget of {seconds} s")
    if stuck and report.seconds < limit - TOLERANCE:
        yield Breach(f"{stuck[0]} was given only until {report.seconds} s, with a budget of {seconds} s")
    if report.pending < len(stuck):
        yield Breach(f"the user's code hung {len(stuck)} times, but {report.pending} URLs are pending")


def unexplained_parking(outcome: Outcome) -> Iterator[Breach]:
    """A crawl may end as `parked` only with work pending, and only if the log gives a host cause."""
    if not outcome.is_parked or getattr(outcome.world.web, "failed_lookups", 0):  # which no server logs
        return
    if not (pending := outcome.report.pending) or not parked_hosts(outcome.case):
        yield Breach(f"it ended as parked, with {pending} URLs pending and no cause", outcome.case.log[-3:])


def l3(outcome: Outcome) -> Iterator[Breach]:
    case = outcome.case
    for exchanges in grouped(case.in_sent_order, lambda each: each.host).values():
        has_work = math.inf
        for position in reversed(range(len(exchanges))):
            exchange, earlier = exchanges[position], exchanges[:position]
            has_work = min(has_work, _could_be_sent(case, exchange))
            ready = max(has_work, _due(case, exchange, earlier), *(each.sent for each in earlier[-1:]))
            if ready > exchange.sent - TOLERANCE:
                continue
            changes = (time for each in case.log for time in (each.ended, _delay_ends(case, each)))
            for moment in [ready, *(time for time in changes if ready < time < exchange.sent)]:
                moment += TOLERANCE / 2
                if moment < exchange.sent - TOLERANCE and _has_room(case, exchange, moment):
                    yield Breach(
                        f"{exchange.host} was due, with a slot free, at {moment:.3f} s",
                        [*earlier[-2:], exchange],
                    )
                    break


def _mark(case: Case, exchange: Exchange) -> float:
    if case.policy(exchange.host).spacing == "sent":
        return exchange.sent
    return exchange.ended if exchange.heard is None else exchange.heard


def _delay_ends(case: Case, exchange: Exchange) -> float:
    return _mark(case, exchange) + case.policy(exchange.host).delay


def _has_room(case: Case, exchange: Exchange, moment: float) -> bool:
    policy, sent = case.policy(exchange.host), [each for each in case.log if each.sent <= moment]
    busy = [each for each in sent if moment < each.ended]
    own = [each for each in sent if each.host == exchange.host]
    last_heard = max(
        (each.heard for each in own if each.heard is not None and each.heard <= moment), default=0
    )
    # A host's usual is no less than its quickest answer.
    quickest = min((time_to_answer(e) for e in own if e.heard is not None and e.heard <= moment), default=0)
    may_strain = any(
        e.heard == last_heard and time_to_answer(e) > max(1, 4 * quickest - TOLERANCE) for e in own
    )
    last_ended = max((each.ended for each in own if each.ended <= moment), default=0)
    streaks = [case.trouble.streak_of(each) for each in own if each.ended == last_ended and is_failure(each)]
    is_eased = any(sum(each.ended <= moment for each in streak.failures) >= TO_EASE for streak in streaks)
    most = 1 if policy.adaptive and (may_strain or is_eased) else policy.per_host
    if len(busy) >= case.concurrency or sum(each.host == exchange.host for each in busy) >= most:
        return False
    if policy.adaptive and streaks and len(failing_open(case, moment)) >= case.concurrency / 2:
        return False
    beside = [each for each in sent if each.address == exchange.address]
    names = {each.host for each in case.log if each.address == exchange.address}
    if len(names) > policy.per_server and len({case.policy(name) for name in names}) > 1:
        return False  # it may be in line behind a name that needs more room
    in_delay = sum(moment < _delay_ends(case, each) for each in beside if case.policy(each.host).delay)
    still_open = sum(
        1 / case.policy(each.host).per_host for each in [exchange, *busy] if each in [exchange, *beside]
    )
    return still_open <= policy.per_server and not (policy.delay and in_delay >= policy.per_server)


def _due(case: Case, exchange: Exchange, earlier: list[Exchange]) -> float:
    """The latest time to which politeness could have held a request back."""
    policy = case.policy(exchange.host)
    gap = max(policy.delay, case.robots.crawl_delay(exchange)) + policy.jitter
    due = 0.0
    for each in earlier:
        due = max(due, _mark(case, each) + gap) if gap else due
        if each.heard is not None and each.heard <= exchange.sent:
            is_slow = policy.adaptive and gap and policy.spacing == "answer" and time_to_answer(each) > 1
            room = min(time_to_answer(each), case.retry.max_backoff) * is_slow
            due = max(due, each.heard + max(quota_pause(each), room))
        streak = case.trouble.streak_of(each)
        if policy.adaptive and each in streak.failures[TO_EASE - 1 :] and each.ended <= exchange.sent:
            doublings = sum(failure.ended <= each.ended for failure in streak.while_eased())
            due = max(due, each.ended + case.backoff_ceiling(1 + doublings))
        if each.heard is not None and each.status in (429, 503) and each.heard <= exchange.sent:
            due = max(due, each.heard + (asked_pause(each) or case.backoff_ceiling(_most_tries(case, each))))
    return due


def _most_tries(case: Case, exchange: Exchange) -> int:
    """The highest number that its try can have had."""
    url, most = canonical(exchange.url), case.retry.retries + 1
    if url in case.graph.redirects or case.robots.is_lookup(exchange):
        return most
    return min(most, sum(canonical(e.url) == url and e.sent_step <= exchange.sent_step for e in case.pages))


def _could_be_sent(case: Case, exchange: Exchange) -> float:
    """A time by which the crawler surely had this request to make."""
    url, graph = canonical(exchange.url), case.graph
    before = [each for each in case.log if each.ended_step < exchange.sent_step]
    causes = [each for each in before if canonical(each.url) == url or canonical(each.location or "") == url]
    backoff = case.backoff_ceiling(max(1, _most_tries(case, exchange) - 1))
    # A probe stands in for the page behind it. What failed in an outage waits behind all other work.
    if case.is_probe(exchange) or any(map(case.met_an_outage, causes)):
        return exchange.sent
    if case.robots.is_lookup(exchange):
        if (
            causes
            and sum(is_failure(each) for each in before if case.robots.is_lookup(each)) > case.retry.retries
        ):
            return exchange.sent  # its retries may be spent, and the look-up begun again
        if not causes:
            return exchange.sent  # it stands in for the page behind it, which is judged itself
        return max(each.ended + backoff * (canonical(each.url) == url) for each in causes)
    robots = case.robots.known(exchange.origin, exchange)
    times = [robots.exchange.ended if robots else exchange.sent]
    times += [each.ended + backoff * case.is_retryable(each) for each in causes]
    if not causes and url not in graph.seeds:
        times.append(min((page.ended for _, page in graph.links.get(url, ())), default=exchange.sent))
    # A site that a seed redirects to joins the scope only when the seed comes to rest. So does any folder.
    awaited = case.exempt.keys() - (() if case.scope.no_parent and url not in graph.seeds else graph.seeds)
    times += [each.ended for each in before if canonical(each.url) in awaited]
    return max(times)


def l4(outcome: Outcome) -> Iterator[Breach]:
    log = outcome.case.in_sent_order
    hosts = grouped(log, lambda each: each.host)
    for host, exchanges in hosts.items():
        turns = [-1, *(log.index(exchange) for exchange in exchanges)]
        longest = max(later - earlier for earlier, later in pairwise(turns))
        if host.startswith("small") and longest > 3 * len(hosts):
            yield Breach(f"{host} waited while {longest} requests went to other hosts", exchanges)


def l5(outcome: Outcome) -> Iterator[Breach]:
    case, allowed = outcome.case, 0.0
    for exchanges in grouped(case.in_sent_order, lambda each: each.host).values():
        delays = sum(max(case.politeness.delay, case.robots.crawl_delay(each)) for each in exchanges[1:])
        allowed = max(allowed, delays + sum(each.ended - each.sent for each in exchanges))
    if outcome.ended > 1.05 * allowed:
        yield Breach(f"the crawl took {outcome.ended:.2f} s, and politeness allows {allowed:.2f} s")
