"""What really happened in a world. A feature that is switched on but never bites would test nothing."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import pairwise

from trio_crawl.testing._judge.case import asked_pause
from trio_crawl.testing._judge.links import links_in
from trio_crawl.testing._judge.listening import quota_pause, room_after
from trio_crawl.testing._judge.trouble import is_challenge, is_failure

from . import wire_rules
from .outcome import Outcome
from .traps import steps_into_a_maze


def _any(test: Callable) -> Callable[[Outcome], bool]:
    return lambda outcome: any(map(test, outcome.case.log))


def _skipped(reason: str) -> Callable[[Outcome], bool]:
    return lambda outcome: outcome.report is not None and reason in outcome.report.skipped


def _failed(kind: str) -> Callable[[Outcome], bool]:
    return lambda outcome: outcome.report is not None and kind in outcome.report.errors


def _ended(reason: str) -> Callable[[Outcome], bool]:
    return lambda outcome: outcome.report is not None and outcome.report.stop_reason == reason


def _said(words: str) -> Callable[[Outcome], bool]:
    return lambda o: (
        o.report is not None and any(words in (h["problem"] or "") for h in o.report.hosts.values())
    )


def _probes(outcome: Outcome) -> list:
    return list(filter(outcome.case.is_probe, outcome.case.pages))


def _good_copy_stood_in(outcome: Outcome) -> bool:
    robots = outcome.case.robots
    latest = (robots.latest(page.origin, page) for page in outcome.case.pages)
    return any(answer is not None and answer.failed for answer in latest)


def _robots_changed(outcome: Outcome) -> bool:
    pairs = (pair for answers in outcome.case.robots.answers.values() for pair in pairwise(answers))
    return any(a.groups and b.groups and a.groups != b.groups for a, b in pairs)


def _robots_with(pattern: str) -> Callable[[Outcome], bool]:
    found = re.compile(pattern.encode(), re.I).search
    return lambda o: any(found(each.response_body) for each in o.case.log if o.case.robots.is_lookup(each))


def _kept_from(ending: str, though: str) -> Callable[[Outcome], bool]:
    """Of two links on one page, a rule let only one through."""

    def occurred(outcome: Outcome) -> bool:
        asked = {page.url for page in outcome.case.pages}
        origins = (url.removesuffix(though) for url in asked if url.endswith(though))
        return outcome.is_whole and any(origin + ending not in asked for origin in origins)

    return occurred


def _directive(words: str, *, is_obeyed: bool) -> Callable[[Outcome], bool]:
    def says(page) -> bool:
        return words in page.response_headers.get("x-robots-tag", "") or words.encode() in page.response_body

    return _any(lambda each: says(each) and any(follow != is_obeyed for _, follow in links_in(each)))


def _refreshed(is_by_header: bool) -> Callable[[Outcome], bool]:
    return lambda o: any(
        ("refresh" in source.response_headers) == is_by_header
        for page in o.case.pages
        if "/x/fresh" in page.url
        for _, source in o.case.graph.links.get(page.url, ())
    )


def _post_redirected(status: int) -> Callable[[Outcome], bool]:
    return _any(lambda each: each.method == "POST" and each.status == status)


def _own_left_behind(header: str) -> Callable[[Outcome], bool]:
    return _any(
        lambda each: (
            "0wn" in each.headers.get(header, "")
            and not (each.location or each.url).startswith(f"{each.origin}/")
        )
    )


SITUATIONS: dict[str, Callable[[Outcome], bool]] = {
    "ten hosts or more": lambda o: len({each.host for each in o.case.log}) >= 10,
    "two ports of one host": lambda o: any(len(origins) > 1 for origins in o.case.robots.origins.values()),
    "a second spelling": _any(lambda each: "%70" in each.url or "utm_" in each.url),
    "a hop to another host": _any(lambda each: each.location is not None and each.host not in each.location),
    "chains that meet": lambda o: any(
        len({e.url for e in hops}) > 1 for hops in o.case.graph.redirects.values()
    ),
    "a redirect loop": _failed("redirect"),
    "robots.txt missing": _any(lambda each: each.url.endswith("/robots.txt") and each.status == 404),
    "robots.txt slow": _any(lambda each: each.url.endswith("/robots.txt") and each.ended - each.sent > 2),
    "robots.txt failing": _failed("robots"),
    "robots.txt redirected": _any(lambda each: "/rules/" in each.url),
    "robots.txt changed": _robots_changed,
    "robots.txt with a byte-order mark": _robots_with("^\ufeff"),
    "robots.txt with bare CRs": _robots_with(r"\r[^\n]"),
    "robots.txt with CRLFs": _robots_with(r"\r\n"),
    "robots.txt with comments": _robots_with("#"),
    "robots.txt with stacked agents": _robots_with(r"trio-crawl\s+user-agent"),
    "robots.txt with a repeated group": _robots_with(r"(?s)trio-crawl\b.*trio-crawl\b"),
    "a wildcard that bites": _kept_from("/x/a.pdf", though="/x/a.pdf?v=1"),
    "a $ that bites": _kept_from("/x/end", though="/x/end/"),
    "a query that bites": _kept_from("/x/find?q=1", though="/x/find"),
    "an escape that bites": _kept_from("/x/~ann", though="/x/ann"),
    "a tie that Allow wins": _kept_from("/x/tied", though="/x/tie"),
    "a fractional Crawl-delay": lambda o: any(o.case.robots.crawl_delay(each) % 1 for each in o.case.log),
    "a Crawl-delay": lambda o: any(o.case.robots.crawl_delay(each) for each in o.case.log),
    "Retry-After in seconds": _any(lambda each: each.response_headers.get("retry-after", "").isdigit()),
    "Retry-After as a date": _any(lambda each: "GMT" in each.response_headers.get("retry-after", "")),
    "Retry-After with a Date": _any(lambda each: bool(asked_pause(each)) and "date" in each.response_headers),
    "Retry-After as rubbish": _any(lambda each: each.response_headers.get("retry-after") == "soon"),
    "a rate limit hit": lambda o: (
        not o.world.has("retry_after", "bare_429", "robots_faults")
        and any(each.status == 429 for each in o.case.log)
    ),
    "requests that overtake": lambda o: o.case.log != o.case.in_sent_order,
    "a reset": _any(lambda each: each.status is None and each.ended - each.sent < 5),
    "a stall": _failed("timeout"),
    "a cut body": _any(
        lambda each: each.status == 200 and not each.complete and each.response_body == b"half"
    ),
    "an endless calendar": _any(lambda each: each.url.endswith("/day/5")),
    "a session id": _any(lambda each: "/shop/hats" in each.url),
    "a URL that grows": _any(lambda each: steps_into_a_maze(each.url) > 0),
    "a meta refresh": _refreshed(is_by_header=False),
    "a Refresh header": _refreshed(is_by_header=True),
    "a seed that moves by a refresh": _any(lambda each: each.status == 200 and each.location is not None),
    "a link above a seed's folder": _kept_from("/docs/v20/", though="/docs/v2/a"),
    "a next page": _any(lambda each: each.url.endswith("/docs/v2/next")),
    "our own X-Robots-Tag": _directive("trio-crawl: nofollow", is_obeyed=True),
    "our own meta tag": _directive('name="Trio-Crawl"', is_obeyed=True),
    "another's X-Robots-Tag": _directive("other: nofollow", is_obeyed=False),
    "another's meta tag": _directive('name="other"', is_obeyed=False),
    "a link that is not included": lambda o: not o.case.scope.exclude and _skipped("excluded")(o),
    "a POST that fails": _any(lambda each: each.method == "POST" and is_failure(each)),
    **{f"a POST that meets a {status}": _post_redirected(status) for status in (301, 302, 303, 307, 308)},
    "a request's own Authorization, sent elsewhere": _own_left_behind("authorization"),
    "a request's own Cookie, sent elsewhere": _own_left_behind("cookie"),
    "a cookie sent": _any(lambda each: "cookie" in each.headers),
    "credentials sent": _any(lambda each: "authorization" in each.headers),
    "a private address refused": _failed("private"),
    "a name not found": _failed("dns"),
    "a callback that raises": _failed("callback"),
    "a callback that hangs": lambda o: "parse" in o.world.stuck,
    "middleware that hangs": lambda o: "middleware" in o.world.stuck,
    "a full buffer": lambda o: o.report is not None and o.report.store["waits"] > 0,
    "a cancellation in flight": lambda o: o.cancelled and any(not each.complete for each in o.case.log),
    "a page found in a sitemap": lambda o: any(url not in o.case.graph.links for url in o.case.graph.listed),
    "a crash with a request in flight": _any(lambda each: each.forgotten and not each.complete),
    "a crash before an answer's commit": _any(lambda each: each.forgotten and each.complete),
    "a probe that fails": lambda o: any(map(is_failure, _probes(o))),
    "a probe that succeeds": lambda o: not all(map(is_failure, _probes(o))),
    "a page tried again after an outage": lambda o: any(
        o.case.met_an_outage(tries[0]) and tries[-1].status == 200 for tries in o.case.attempts().values()
    ),
    "a host parked for failing": _said("kept failing"),
    "a host parked for challenges": _said("keeps refusing"),
    "a failed look-up of a known name": lambda o: getattr(o.world.web, "failed_lookups", 0) > 0,
    "a good robots.txt that stands in": _good_copy_stood_in,
    "room after a slow answer": lambda o: any(room_after(o.case, each) for each in o.case.log),
    "a spent quota": _any(quota_pause),
    "a full server": _said("shares the server"),
    "a challenge": _any(is_challenge),
    **wire_rules.SITUATIONS,
    "a wall clock that jumps": lambda o: o.world.has("wall_jumps") and o.ended > 15,
    **{
        f"skipped: {why}": _skipped(why)
        for why in ("robots", "scope", "depth", "nofollow", "trap", "max_pages_per_host")
    },
    **{
        f"ended: {how}": _ended(how)
        for how in ("parked", "max_pages", "max_items", "max_errors", "max_duration")
    },
}
