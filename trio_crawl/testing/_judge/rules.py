"""One function a rule. Its docstring is the rule, and it yields each breach that the log shows."""

from __future__ import annotations

import ipaddress
import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from urllib.parse import urlsplit

from .._log import Exchange
from .._web import is_public
from . import listening
from .case import TOLERANCE, Breach, Case, asked_pause, during_pauses, grouped
from .credentials import carried_across
from .folders import folders_of
from .links import canonical
from .purposes import p18
from .referers import told_too_much
from .robots import DAY, Answer
from .tries import Tries

_NO_CHANCE = math.log(1e-12)


def p1(case: Case) -> Iterator[Breach]:
    for host, exchanges in grouped(case.log, lambda each: each.host).items():
        policy = case.policy(host)
        moment = "sent" if policy.spacing == "sent" else "arrived"
        for earlier, later in pairwise(sorted(exchanges, key=lambda each: getattr(each, moment))):
            delay = max(policy.delay, case.robots.crawl_delay(later) if policy.robots else 0)
            gap = getattr(later, moment) - getattr(earlier, moment)
            if gap < delay - TOLERANCE:
                yield Breach(
                    f"{host} has a delay of {delay:g} s, but got a gap of {gap:.3f} s", [earlier, later]
                )
    if case.is_our_crawl:
        yield from _missing_jitter(case)


def _missing_jitter(case: Case) -> Iterator[Breach]:
    """Any one draw may be small, but not so many gaps can be so near their delay by chance."""
    shares = []
    for host, exchanges in case.by_host.items():
        policy = case.policy(host)
        for earlier, later in pairwise(exchanges) if policy.jitter else ():
            if earlier.process == later.process and not earlier.forgotten:
                answered = earlier.ended if earlier.heard is None else earlier.heard
                gap = later.sent - (earlier.sent if policy.spacing == "sent" else answered)
                delay = max(policy.delay, case.robots.crawl_delay(later) if policy.robots else 0)
                shares.append((max(gap - delay, TOLERANCE) / policy.jitter, earlier, later))
    shares.sort(key=lambda each: each[0])
    ways = 0.0  # the logarithm of the ways to choose `count` of the gaps
    for count, (share, earlier, later) in enumerate(shares, 1):
        ways += math.log((len(shares) - count + 1) / count)
        if ways + count * math.log(share) < _NO_CHANCE:
            problem = f"{count} of {len(shares)} gaps had at most {share:.1%} of the jitter"
            yield Breach(problem, [earlier, later])
            return


def p2(case: Case) -> Iterator[Breach]:
    still_open: list[Exchange] = []
    for exchange in case.in_sent_order:
        still_open = [each for each in still_open if each.ended_step > exchange.sent_step] + [exchange]
        on_host = [each for each in still_open if each.host == exchange.host]
        in_process = [each for each in still_open if each.process == exchange.process]
        if len(on_host) > (limit := case.policy(exchange.host).per_host):
            yield Breach(f"{exchange.host} had {len(on_host)} open requests, with per_host={limit}", on_host)
        elif case.concurrency is not None and len(in_process) > case.concurrency:
            yield Breach(
                f"{len(in_process)} requests were open, with concurrency={case.concurrency}", in_process
            )


def _robots_in_force(case: Case) -> Iterator[tuple[Exchange, Answer | None]]:
    for page in case.pages:
        if case.policy(page.host).robots:
            yield page, case.robots.known(page.origin, page, lifetime=DAY + TOLERANCE)


def p3(case: Case) -> Iterator[Breach]:
    for page, robots in _robots_in_force(case):
        if robots is None:
            yield Breach(f"the robots.txt of {page.origin} was not known, or was due again", [page])
    if not case.only_follows_links:
        return
    reached = case.graph.depths()
    for again in case.robots.first_asks:
        known = case.robots.latest(again.origin, again, lifetime=DAY - TOLERANCE)
        # One that another origin redirected to, or that is a page as well, is not this origin's own look-up.
        is_other = again.url in case.robots.redirect_targets or again.url in reached
        if known and not (known.failed or known.exchange.forgotten or is_other):
            yield Breach("robots.txt was fetched again within a day", [known.exchange, again])


def p4(case: Case) -> Iterator[Breach]:
    for page, robots in _robots_in_force(case):
        agent = page.headers.get("user-agent", "")
        if robots is not None and not robots.allows(agent, page.url.removeprefix(page.origin)):
            yield Breach(f"robots.txt disallows {page.url} for {agent}", [robots.exchange, page])


def p5(case: Case) -> Iterator[Breach]:
    for page, robots in _robots_in_force(case):
        if robots is not None and robots.failed and case.policy(page.host).robots_unreachable == "stay_out":
            yield Breach(f"the robots.txt of {page.origin} had failed", [robots.exchange, page])


def p6(case: Case) -> Iterator[Breach]:
    return during_pauses(case, asked_pause)


def p7(case: Case) -> Iterator[Breach]:
    tries = Tries(case) if case.is_our_crawl and case.only_follows_links else None

    def least(answer: Exchange) -> float:
        if answer.status not in (429, 503) or asked_pause(answer) is not None:
            return 0
        return case.backoff_ceiling(tries.number(answer) if tries else 1) / 2

    return during_pauses(case, least)


def p8(case: Case) -> Iterator[Breach]:
    return iter(Tries(case).breaches)


def p9(case: Case) -> Iterator[Breach]:
    graph, depths = case.graph, case.graph.depths()
    sites = {urlsplit(url).netloc for url in case.exempt}
    # A seed that was seen to move has no folder where it began.
    staying = {canonical(page.url) for page in case.pages if page.location is None}
    moved = {canonical(page.url) for page in case.pages} - staying
    folders = folders_of(case.exempt.keys() - moved, case.pages)
    for page in case.pages:
        if (url := canonical(page.url)) in case.exempt or url in graph.sitemaps:
            continue
        if url in case.requisites.all and not case.is_excluded(url):
            continue
        if not case.in_scope(url, sites):
            yield Breach(f"{url} is out of scope", [page])
        elif not case.is_in_folders(url, folders, graph.seeds):
            yield Breach(f"{url} is in no seed's folder, with no_parent=True", [page])
        elif url in graph.nofollow and url not in depths:
            yield Breach(f"every link to {url} is nofollow", [graph.nofollow[url][0], page])
        elif case.scope.max_depth is not None and depths.get(url, 0) > case.scope.max_depth:
            yield Breach(
                f"{url} is {depths[url]} links from a seed, with max_depth={case.scope.max_depth}", [page]
            )


def p10(case: Case) -> Iterator[Breach]:
    secrets = [
        value for name, value in case.http.headers.items() if name.lower() in ("authorization", "cookie")
    ]
    trusted = {"/".join(canonical(seed).split("/")[:3]) for seed in case.seeds or ()}
    setters: dict[str, list[tuple[Exchange, dict[str, str]]]] = {}
    for exchange in case.log:
        for cookie in exchange.response_headers.get_list("set-cookie"):
            pair, *rest = (part.strip() for part in cookie.split(";"))
            attributes = {name.lower(): value for name, _, value in (part.partition("=") for part in rest)}
            setters.setdefault(pair, []).append((exchange, attributes))
    for exchange in case.log:
        carried = [exchange.headers.get(name, "") for name in ("authorization", "cookie")]
        if not exchange.headers.get("user-agent"):
            yield Breach("a request has no User-Agent", [exchange])
        has_secret = any(
            exchange.headers.get(name) == value for name, value in case.http.secret_headers.items()
        )
        has_secret |= any(secret in value for secret in secrets for value in carried)
        # With no code of the user's, only a seed can have brought one.
        has_secret |= case.only_follows_links and bool(carried[0])
        if exchange.origin not in trusted and has_secret:
            yield Breach(f"credentials went to {exchange.origin}, which is no seed's origin", [exchange])
        for pair in carried[1].split("; "):
            if pair in setters and not any(_cookie_reaches(*setter, exchange) for setter in setters[pair]):
                yield Breach(
                    f"the cookie {pair.partition('=')[0]} went astray", [setters[pair][0][0], exchange]
                )
    yield from carried_across(case)
    yield from told_too_much(case)


def _cookie_reaches(setter: Exchange, attributes: dict[str, str], request: Exchange) -> bool:
    domain = attributes.get("domain", "").lstrip(".").lower()
    covers = "." in domain and all(f".{each.host}".endswith(f".{domain}") for each in (setter, request))
    path = attributes.get("path", "")
    path = path if path.startswith("/") else urlsplit(setter.url).path.rpartition("/")[0]
    on_path = f"{urlsplit(request.url).path}/".startswith(path.rstrip("/") + "/")
    secure_enough = "secure" not in attributes or request.url.startswith("https:")
    return (covers or request.host == setter.host) and on_path and secure_enough


def p11(case: Case) -> Iterator[Breach]:
    seed_hosts = {urlsplit(seed).hostname or "" for seed in case.seeds or ()}
    if case.http.allow_private or (seed_hosts and all(map(_is_plainly_private, seed_hosts))):
        return
    for exchange in case.log:
        if not is_public(exchange.address) and exchange.host.strip("[]") not in seed_hosts:
            yield Breach(f"{exchange.host} is at the private address {exchange.address}", [exchange])


def _is_plainly_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return f".{host}".endswith(".localhost")


Rule = Callable[[Case], Iterator[Breach]]


def rules_for(case: Case, *, basic: bool = False) -> dict[str, Rule]:
    """The rules that can be judged from what is known of the sender. The basic ones end at P11."""
    rules: list[Rule] = [p1, p2, p3, p4, p5, p6, p7]
    rules += [p8, p9] if case.only_follows_links else []
    rules += [p10] if case.seeds is None else [p10, p11]
    if not basic:
        policies = [case.politeness, case.politeness.outside, *case.politeness.hosts.values()]
        rules += [listening.p13, listening.p14, listening.p15, listening.p16, listening.p17]
        rules += [p18] if any(each and each.purpose for each in policies) else []
        rules += [listening.p19]
    return {rule.__name__.upper(): rule for rule in rules}
