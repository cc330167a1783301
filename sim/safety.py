"""The safety rules. Each function's docstring is its rule."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from trio_crawl.testing import Exchange
from trio_crawl.testing._judge.case import TOLERANCE, Breach, Case
from trio_crawl.testing._judge.links import canonical, listed_in
from trio_crawl.testing._judge.tries import Tries
from trio_crawl.testing._judge.trouble import is_challenge

from .liveness import excused_hosts, is_open_to_us, l1, unexplained_parking
from .outcome import Outcome
from .rendering import MARK


def s1(outcome: Outcome) -> Iterator[Breach]:
    case = outcome.case
    # A chain may pass through a URL again, once for each redirect to it, but no page is fetched twice.
    again = {later.sent_step: (earlier, later) for earlier, later in Tries(case).repeats}
    for attempts in case.attempts().values():
        repeats = [
            (earlier, later)
            for earlier, later in pairwise(attempts)
            if not (case.is_retryable(earlier) or earlier.location or case.met_an_outage(earlier))
        ]
        spared = bool(repeats) and _may_come_twice(case, repeats[0][0])
        again |= {later.sent_step: (earlier, later) for earlier, later in repeats[spared:]}
    for earlier, later in again.values():
        yield Breach(f"{canonical(later.url)} was requested again", [earlier, later])


def _may_come_twice(case: Case, first: Exchange) -> bool:
    """As a requisite, and then as a page that has links to follow or a callback."""
    url, is_html = canonical(first.url), "html" in first.response_headers.get("content-type", "")
    is_both = url in case.requisites.all and url in case.graph.links
    return is_both and (is_html or not case.only_follows_links)


def s2(outcome: Outcome) -> Iterator[Breach]:
    case, report, records = outcome.case, outcome.report, outcome.items
    if report is None:
        return
    if not outcome.cancelled and report.requests != len(case.log):
        yield Breach(f"the report has {report.requests} requests, and the log {len(case.log)}")
    if not outcome.is_whole or not case.only_follows_links:
        return
    statuses = Counter(str(record["status"]) for record in records if record["error"] is None)
    if report.items != len(records) or report.statuses != statuses:
        yield Breach(f"the report has {report.statuses} in {report.items} items; the records have {statuses}")
    graph = case.graph
    asked = {canonical(page.url) for page in case.pages}
    recorded = {canonical(record["url"]) for record in records}
    if (
        unrecorded := set(graph.seeds)
        - recorded
        - {canonical(u) for r in records for u in r["redirected_from"]}
    ):
        yield Breach(f"the seeds {sorted(unrecorded)} have no record")
    untouched = {*graph.links, *graph.nofollow, *graph.listed} - asked - recorded
    if case.wants_requisites:  # the links of a requisite are not read
        reached = graph.depths().keys() | graph.nofollow.keys()
        untouched = (untouched & reached) | (case.requisites.named - asked - recorded)
    # A redirect's target that was never asked for was either skipped, or failed the page that led there.
    least = len(untouched - graph.redirects.keys()) + report.items - report.pages
    most = least + len(graph.redirects.keys() - asked - recorded)
    if outcome.world.has("long_days"):  # robots.txt may change between the attempts at a redirect's target
        most += len(graph.redirects.keys() & asked)
    # A sitemap that was named and never asked for may have been skipped, but only by a host's budget.
    most += min(len(_unread_sitemaps(outcome) - untouched), report.skipped.get("max_pages_per_host", 0))
    # A requisite that is also linked may be skipped in either role.
    most += len(case.requisites.named & {*graph.links, *graph.nofollow, *graph.redirects})
    if not least <= sum(report.skipped.values()) <= most:
        yield Breach(f"{least} to {most} URLs were skipped, but the report has {report.skipped}")


def _unread_sitemaps(outcome: Outcome) -> set[str]:
    case = outcome.case
    guessed = case.guessed_sitemaps - {canonical(url) for each in case.log for url in listed_in(each)}
    return case.graph.sitemaps - guessed - {canonical(exchange.url) for exchange in case.log}


def _pages_begun(outcome: Outcome) -> list[Exchange]:
    """The first request for each URL that is no sitemap, and that no redirect had led to by then."""
    graph, firsts = outcome.case.graph, {}
    for page in outcome.case.pages:
        if not (page.forgotten or page.ended_unsaved):
            firsts.setdefault(canonical(page.url), page)
    return [
        page
        for url, page in firsts.items()
        if url not in graph.sitemaps
        and all(h.sent_step > page.sent_step for h in graph.redirects.get(url, ()))
    ]


def _over_host_budgets(outcome: Outcome) -> Iterator[Breach]:
    if (most := outcome.options.budget.pages_per_host) is not None:
        for host, count in Counter(page.host for page in _pages_begun(outcome)).items():
            if count > most:
                yield Breach(f"{host} was asked for {count} pages, with a budget of {most}")


def s3(outcome: Outcome) -> Iterator[Breach]:
    case, report, budget = outcome.case, outcome.report, outcome.options.budget
    if report is None or outcome.cancelled:
        return
    begun = _pages_begun(outcome)
    if budget.pages is not None and not outcome.options.middleware:
        short = report.stop_reason == "max_pages" and report.pages < budget.pages
        if max(len(begun), report.pages) > budget.pages or short:
            yield Breach(f"{len(begun)} pages were asked for and {report.pages} ended, of {budget.pages}")
    if budget.items is not None:
        short = report.stop_reason == "max_items" and len(outcome.items) < budget.items
        if len(outcome.items) > budget.items or short:
            yield Breach(f"there are {len(outcome.items)} items, with a budget of {budget.items}")
    if not outcome.options.middleware:
        yield from _over_host_budgets(outcome)
    errors = [time for time, event in outcome.failures if event.reason != "status"]
    deadlines = [budget.seconds] if budget.seconds is not None else []
    deadlines += errors[budget.errors - 1 :][:1] if budget.errors is not None else []
    for deadline in deadlines:
        if late := [exchange for exchange in case.log if exchange.sent > deadline + TOLERANCE]:
            yield Breach(f"a request left after the budget was spent at {deadline:.3f} s", late[:1])


def s4(outcome: Outcome) -> Iterator[Breach]:
    taken = outcome.world.stall_after
    if taken is not None and len(outcome.case.pages) > taken + 1000:
        yield Breach(f"{len(outcome.case.pages)} pages were requested for a reader that took {taken}")


def s5(outcome: Outcome) -> Iterator[Breach]:
    if outcome.tasks_left:
        yield Breach(f"{outcome.tasks_left} tasks outlived the crawl")
    if left := [exchange for exchange in outcome.case.log if exchange.ended > outcome.ended]:
        yield Breach("a request outlived the crawl", left)
    if outcome.cancelled and not outcome.hung and not outcome.cancellation_came_out:
        yield Breach("the cancellation was swallowed")
    if outcome.report is not None and outcome.report.stop_reason == "running":
        yield Breach("there is no final report")


def s6(outcome: Outcome) -> Iterator[Breach]:
    if outcome.error is not None:
        yield Breach(f"the crawl raised {outcome.error!r}")
    elif outcome.options.politeness.purpose is not None:
        return  # P18 says which pages have items
    elif outcome.world.spider and outcome.is_whole and not outcome.world.has("middleware", "crashes"):
        pages = (p for p in outcome.case.pages if p.complete and p.status == 200 and MARK not in p.headers)
        pages = (p for p in pages if not (outcome.case.is_probe(p) or is_challenge(p) or p.location))
        pages = (p for p in pages if canonical(p.url) not in outcome.case.requisites.all)
        served = Counter(p.url for p in pages if ".xml" not in p.url and "/bug" not in p.url)
        served -= Counter(outcome.world.renderer.failed if outcome.world.renderer else ())
        items = Counter(item["url"] for item in outcome.items)
        # S10: a page is rendered again if its host went down meanwhile.
        down = {each.host for each in outcome.case.log if outcome.case.met_an_outage(each)}
        again = {page.url for page in outcome.case.pages if outcome.world.renderer and page.host in down}
        again |= outcome.case.requisites.all & outcome.case.graph.links.keys()  # either visit may be first
        if any(items[url] != served[url] for url in {*items, *served} - again):
            yield Breach("the items are not exactly those of the callbacks that did not raise")


def s7(outcome: Outcome) -> Iterator[Breach]:
    if not outcome.stored:
        return
    held = outcome.stored["state"]
    for store, urls in outcome.stored.items():
        if urls != held:
            yield Breach(f"the {store} store holds {len(urls)} items, which are not the state's {len(held)}")
    firsts = Counter(canonical([*item.get("redirected_from", []), item["url"]][0]) for item in outcome.items)
    both = outcome.case.requisites.all & outcome.case.graph.links.keys()  # a page, and a requisite too
    if repeated := [url for url, count in firsts.items() if count > 1 + (url in both)]:
        yield Breach(f"{repeated[0]} has more than one item")
    budget = outcome.options.budget
    # A seed that is skipped has a record, and is no page.
    skipped_seeds = min(outcome.report.skipped.get("robots", 0), len(outcome.world.seeds))
    if len(held) > min(budget.items or len(held), (budget.pages or len(held)) + skipped_seeds):
        yield Breach(f"there are {len(held)} items, with {budget}")
    if outcome.case.only_follows_links:  # or else a page may be in a callback as its process dies
        yield from _over_host_budgets(outcome)
    yield from unexplained_parking(outcome)
    if (outcome.is_whole or outcome.is_parked) and not outcome.world.has("middleware"):
        yield from l1(outcome)
        yield from _without_items(outcome)


def _without_items(outcome: Outcome) -> Iterator[Breach]:
    """Pages that were asked for and left no trace. A spider's callback sees only those that worked."""
    case, excused = outcome.case, excused_hosts(outcome)
    held = {canonical(url) for url in outcome.stored["state"]}
    # A failure is recorded under the URL at which its chain began.
    failed = {canonical(item["url"]) for item in outcome.items if item.get("error")}
    for page in case.pages:
        if page.location and canonical(page.url) in failed:
            failed.add(canonical(page.location))
    last_tries = {canonical(page.url): page for page in case.pages if not case.is_probe(page)}
    for url, page in last_tries.items():
        if url in held or url in case.graph.sitemaps or page.location or page.forgotten or page.ended_unsaved:
            continue
        if page.status == 200 and page.complete and not is_challenge(page):
            is_due = case.only_follows_links or ("/p" in url and url not in case.requisites.all)
        else:
            is_due = case.only_follows_links and url not in failed and page.host not in excused
            is_due &= is_open_to_us(case, url)
        if is_due:
            yield Breach(f"{url} was fetched, but has no item", [page])


def digest(outcome: Outcome) -> str:
    lines = (f"{exchange!r} {exchange.headers.raw} {exchange.sent!r}" for exchange in outcome.case.log)
    return hashlib.sha256("\n".join([*lines, repr(outcome.items)]).encode()).hexdigest()


def s9(outcome: Outcome) -> Iterator[Breach]:
    program = (
        "from sim.play import play; from sim.recipes import Recipe; from sim.safety import digest; "
        f"from sim.worlds import mixed; print(digest(play(mixed({outcome.world.recipe!r}))))"
    )
    for hash_seed in ("1", "2"):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": os.pathsep.join(sys.path)}
        theirs = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, check=True
        )
        if theirs.stdout.decode().strip() != digest(outcome):
            yield Breach(f"a process with PYTHONHASHSEED={hash_seed} got another log")
