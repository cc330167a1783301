"""Worlds in which trouble passes or is shared, and the rules on what that may cost."""

from __future__ import annotations

import errno
import math
import socket
from collections.abc import Iterator
from dataclasses import replace

import trio

from trio_crawl import Budget, Politeness, Retry
from trio_crawl.testing import Exchange, Reply, Web
from trio_crawl.testing._judge import listening
from trio_crawl.testing._judge.case import TOLERANCE, Breach, Case
from trio_crawl.testing._judge.links import canonical
from trio_crawl.testing._judge.trouble import TO_EASE, is_challenge, is_failure

from .outcome import Outcome
from .recipes import Recipe
from .sites import DOMAIN
from .troubles import FAILURES
from .worlds import World

_LOOKUP_FAILURES = [
    socket.gaierror(socket.EAI_NONAME, "Name or service not known"),
    socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution"),
    OSError(errno.EMFILE, "Too many open files"),
]


class DarkenedWeb(Web):
    """For a time, no name can be looked up."""

    dark: tuple[float, float, OSError] | None = None
    failed_lookups = 0

    def _addresses(self, name: str) -> list[str]:
        if self.dark is not None and self.dark[0] <= trio.current_time() < self.dark[1]:
            self.failed_lookups += 1
            raise self.dark[2]
        return super()._addresses(name)


def interrupted(recipe: Recipe) -> World:
    """Sound pages, all known from the start, but for one outage on each host or a row of broken ones."""
    random, routes, seeds = recipe.random("outages"), {}, []
    is_dark = "outages" in recipe.features and recipe.seed % 2
    delay = random.choice([2, 10] if is_dark else [0, 1, 10])  # the crawl must outlast a remembered address
    for origin in (f"https://h{n}.{DOMAIN}" for n in range(min(recipe.hosts, 3))):
        begins = random.uniform(3, 9) * max(delay, 0.5)
        ends, failure = begins + random.choice([3, 40, 300]), random.choice(FAILURES)

        def route(request, begins=begins, ends=ends, failure=failure) -> Reply:
            is_down = begins <= trio.current_time() < ends and "outages" in recipe.features
            return failure if is_down or "broken" in request.url.path else Reply(latency=0.5)

        routes[f"{origin}/*"] = route
        broken = range(2, 2 + 30 * ("outages" not in recipe.features))
        seeds += [f"{origin}/{'broken' if n in broken else 'p'}{n}" for n in range(40)]
    web = DarkenedWeb(routes, latency=(0.01, 0.01))
    if is_dark:
        web.dark = 30 + delay, random.choice([100, 400]), random.choice(_LOOKUP_FAILURES)
    options = {
        "politeness": Politeness(delay=delay, per_host=random.choice([1, 4])),
        "retry": Retry(retries=random.choice([0, 3])),
    }
    features = recipe.features & {"outages", "crashes", "tiny"}
    world = World(replace(recipe, features=features), web, seeds, options)
    world.sizes = {"window": 2} if "tiny" in features else {}
    world.crashes = [int(2 ** random.uniform(6, 10))] if "crashes" in features else []
    return world


def s10(outcome: Outcome) -> Iterator[Breach]:
    case = outcome.case
    for time, event in outcome.failures:
        if not case.policy(event.host).adaptive:
            continue
        earlier = [each for each in case.by_host.get(event.host, ()) if each.ended <= time]
        own = [
            e for e in earlier if canonical(e.url) == canonical(event.url) and not case.trouble.is_probe(e)
        ]
        answers = [each for each in earlier if _is_saved_answer(each)]
        if (own and own[-1].location) or event.reason == "blocked":
            continue
        if own and not outcome.case.is_repeatable(own[-1]):  # P8: it may have had its effect
            continue
        if "/robots.txt" in event.message:
            origin = "/".join(event.url.split("/")[:3])
            if lookups := [each for each in case.robots.answers[origin] if each.exchange.ended <= time]:
                last = lookups[-1].exchange
                if any(each.origin == origin and each.ended_step < last.sent_step for each in answers):
                    yield Breach(f"{event.url} failed with its robots.txt", [last])
                elif time > last.ended + listening.TEN_MINUTES:
                    yield Breach(
                        f"{event.url} failed by a robots.txt of {time - last.ended:.0f} s ago", [last]
                    )
        elif event.reason == "dns" and answers:
            yield Breach(f"{event.url} failed with the look-up of its name", answers[-1:])
        elif own and answers and answers[0].ended_step < own[-1].sent_step and _was_outage(outcome, own[-1]):
            yield Breach(f"{event.url} failed in an outage", case.trouble.streak_of(own[-1]).failures)


def _is_saved_answer(exchange: Exchange) -> bool:
    return not (is_failure(exchange) or exchange.forgotten)


def _was_outage(outcome: Outcome, last_try: Exchange) -> bool:
    """Five failures and one more. The first four can be known as such only if there is other work to try."""
    case = outcome.case
    streak = case.trouble.streak_of(last_try)
    # The robots.txt of a port that is dead says nothing of its host.
    telling = [each for each in streak.while_eased() if not case.robots.is_lookup(each)]
    if last_try not in streak.failures or not telling or streak.is_unsure:
        return False
    position = streak.failures.index(last_try)
    may_be_held_back = (
        outcome.world.has("budget", "calendar", "parking", "challenges") or outcome.world.workers > 1
    )
    others = streak.failures[position + 1 : TO_EASE]
    has_other_work = not may_be_held_back and all(canonical(each.url) in case.graph.seeds for each in others)
    return position >= TO_EASE - 1 or has_other_work


def s10_broken(outcome: Outcome) -> Iterator[Breach]:
    """Thirty broken pages in a row are no outage: each ends as a failure, and the pace returns."""
    case, report = outcome.case, outcome.report
    if report is not None and (report.stop_reason != "finished" or report.pages != len(outcome.world.seeds)):
        yield Breach(f"it ended as {report.stop_reason}, with {report.pending} URLs pending", case.log[-3:])
    for (_, _, url), attempts in case.attempts().items():
        # What fails as a host does may have met a short outage, and gets one more attempt.
        if len(attempts) > 1 + case.retry.retries + (attempts[0].status not in (403, 500)):
            yield Breach(f"{url} was tried {len(attempts)} times", attempts)


def p17_items(outcome: Outcome) -> Iterator[Breach]:
    case = outcome.case
    yield from listening.p17(case)
    served = {canonical(page.url) for page in case.pages if page.heard is not None and not is_challenge(page)}
    challenges = {canonical(page.url): page for page in case.pages if is_challenge(page)}
    for item in outcome.items:
        if (url := canonical(item["url"])) in challenges.keys() - served and not item.get("error"):
            yield Breach(f"a challenge was taken for {url}", [challenges[url]])


def days(recipe: Recipe) -> World:
    """A chain of pages that takes days, on a host whose robots.txt fails for a while on the second."""
    random, origin = recipe.random("days"), f"https://h0.{DOMAIN}"
    rules, failure = Reply("User-agent: *\nDisallow: /no"), random.choice(FAILURES[:4] + FAILURES[5:7])
    routes = {f"{origin}/p{n}": Reply(f'<a href="/no{n}"></a><a href="/p{n + 1}"></a>') for n in range(50)}
    routes[f"{origin}/robots.txt"] = [rules, *[failure] * random.choice([1, 2, 3]), rules]
    # A page must be able to follow a failure, so it is the pages that take the time.
    waits = {f"{origin}/p{n}": Reply(status=429, headers={"Retry-After": "30000"}) for n in range(3, 50, 6)}
    routes |= {url: [wait, routes[url]] for url, wait in waits.items()}
    options = {"politeness": Politeness(max_wait=math.inf), "retry": Retry(retries=1)}
    return World(replace(recipe, features=frozenset()), Web(routes), [f"{origin}/p0"], options)


def hanging(recipe: Recipe) -> World:
    """One healthy host among many that hang, some from their robots.txt on."""
    random = recipe.random("hanging")
    routes = {f"https://healthy.{DOMAIN}/*": Reply(latency=0.1)}
    seeds = [f"https://healthy.{DOMAIN}/{n}" for n in range(60)]
    for origin in (f"https://hung{n}.{DOMAIN}" for n in range(8 + recipe.hosts)):
        routes[f"{origin}/*"] = Reply(fault="stall")
        routes |= {f"{origin}/robots.txt": Reply()} if random.random() < 0.5 else {}
        seeds += [f"{origin}/{n}" for n in range(3)]
    options = {
        "politeness": Politeness(delay=5, per_host=random.choice([1, 2])),
        "concurrency": random.choice([2, 3, 6]),
        "budget": Budget(seconds=900),
    }
    return World(replace(recipe, features=frozenset()), Web(routes), seeds, options)


def failing_open(case: Case, moment: float, step: float = math.inf) -> list[Exchange]:
    """The open exchanges that went to a host whose last one had failed."""
    still_open = (e for e in case.log if e.sent <= moment < e.ended and e.sent_step <= step)
    return [e for e in still_open if case.policy(e.host).adaptive and case.trouble.before(e).failures]


def l6(outcome: Outcome) -> Iterator[Breach]:
    case = outcome.case
    healthy_until = max(each.sent for each in case.log if each.host.startswith("healthy"))
    for exchange in case.log:
        failing = failing_open(case, exchange.sent, exchange.sent_step)
        if exchange.sent < healthy_until - TOLERANCE and len(failing) > math.ceil(case.concurrency / 2):
            yield Breach(f"failing hosts had {len(failing)} of {case.concurrency} slots", failing)


def one_server(recipe: Recipe) -> World:
    """Many names at one address, for workers that start together and stay well."""
    names = [f"h{n}.{DOMAIN}" for n in range(12)]
    routes = {f"https://{name}/*": Reply(latency=0.1) for name in names}
    web = Web(routes, dns={name: ["93.184.215.14"] for name in names})
    seeds = [f"https://{name}/{n}" for name in names for n in range(6)]
    options = {"politeness": Politeness(per_server=recipe.random("per server").choice([3, 4, 6]))}
    world = World(replace(recipe, features=frozenset()), web, seeds, options)
    world.workers, world.has_faults = recipe.random("workers").randint(2, 3), False
    return world


def p16_workers(outcome: Outcome) -> Iterator[Breach]:
    """Workers divide a server's allowance, once each has heard of the others."""
    return listening.crowding(outcome.case, [each for each in outcome.case.in_sent_order if each.sent > 2])
