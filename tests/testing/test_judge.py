"""The judge, on spelled-out logs. Each that it must reject has a near twin that it must accept."""

from dataclasses import replace
from urllib.parse import urlsplit

import httpx
import pytest

from trio_crawl import Politeness, Retry
from trio_crawl.testing import Exchange
from trio_crawl.testing._judge.case import Case
from trio_crawl.testing._judge.rules import rules_for

A, B = "https://a.example", "https://b.example"
ROBOTS, PAGE, NEXT, OTHER = f"{A}/robots.txt", f"{A}/page", f"{A}/next", f"{A}/other"
RETRY = Retry(retries=2, backoff=2)  # so the least waits are 1 s and 2 s
SECRET = {"Authorization": "Bearer mine"}


def ask(time, url, status=200, *, to=None, method="GET", sends=(), gets=(), **fields):
    """An exchange that takes no time. With `to` it is a redirect."""
    answer = httpx.Headers({**dict(gets), **({"Location": to} if to else {})})
    headers, parts = httpx.Headers({"User-Agent": "me", **dict(sends)}), urlsplit(url)
    exchange = Exchange(method, url, headers, 302 if to and status == 200 else status, time, time, time)
    known = {"origin": f"{parts.scheme}://{parts.netloc}", "host": parts.hostname, "address": "93.184.215.14"}
    fields = {"sent": time, "heard": time, "complete": True, **known, **fields}
    return replace(exchange, response_headers=answer, **fields)


def problems(rule, log, **known):
    log = [replace(each, sent_step=2 * n, ended_step=2 * n + 1) for n, each in enumerate(log)]
    known = {"politeness": Politeness(delay=0), "seeds": [PAGE, OTHER], "concurrency": 4, **known}
    case = Case(log, retry=RETRY, only_follows_links=True, **known)
    return [breach.problem for breach in rules_for(case)[rule](case)]


HOP_AFTER_A_RETRY = [ask(0, PAGE, 500), ask(1, PAGE, to=NEXT), ask(2, NEXT, 500)]
SPENT = [ask(0, PAGE, 500), ask(1, PAGE, 500), ask(3, PAGE, 500)]
ROBOTS_SPENT = [ask(0, ROBOTS, 500), ask(1, ROBOTS, 500), ask(3, ROBOTS, 500)]
CHALLENGED = [ask(0, PAGE, to=NEXT), ask(1, NEXT, 402)]

# The rule, how both logs begin, the ending that keeps it, the one that breaks it, and words of the breach.
TWINS = {
    "a chain shares its retries": (
        *("P8", [*HOP_AFTER_A_RETRY, ask(4, NEXT, 500)]),
        *([ask(5, OTHER, to=NEXT), ask(9, NEXT)], [ask(9, NEXT)], "had spent retries=2"),
    ),
    "a backoff grows along a chain": ("P8", HOP_AFTER_A_RETRY, [ask(4, NEXT)], [ask(3.9, NEXT)], "retry 2"),
    "a 404 behind a redirect": (
        *("P8", [ask(0, PAGE, to=NEXT)]),
        *([ask(1, NEXT, 500), ask(9, NEXT)], [ask(1, NEXT, 404), ask(9, NEXT)], "404 is no cause"),
    ),
    "retries outlast a crash": (
        *("P8", [ask(0, PAGE, 408), ask(1, PAGE, 408)]),
        [ask(3, PAGE, 408, forgotten=True), ask(9, PAGE, process=1)],
        *([ask(3, PAGE, 408), ask(9, PAGE, process=1)], "had spent"),
    ),
    "one crash is no outage": (
        *("P8", [ask(0, OTHER, forgotten=True), *(replace(each, process=1) for each in SPENT)]),
        *([], [ask(9, PAGE, process=1)], "had spent"),
    ),
    "a POST is not retried": (
        *("P8", []),
        [ask(0, PAGE, 500, method="PUT"), ask(9, PAGE, method="PUT")],
        *([ask(0, PAGE, 500, method="POST"), ask(9, PAGE, method="POST")], "POST"),
    ),
    "the GET that follows a POST is": (
        *("P8", [ask(0, PAGE, 303, to=NEXT, method="POST"), ask(1, NEXT, 500)]),
        *([ask(2, NEXT)], [ask(1.9, NEXT)], "retry 1"),
    ),
    "robots.txt has a backoff": ("P8", ROBOTS_SPENT[:2], [ask(3, ROBOTS)], [ask(2.9, ROBOTS)], "waited"),
    "robots.txt has a count": ("P8", ROBOTS_SPENT, [ask(543, ROBOTS)], [ask(60, ROBOTS)], "no retry left"),
    "an outage of robots.txt has gaps that double": (
        *("P8", [ask(0, PAGE), *(replace(each, process=1) for each in [*ROBOTS_SPENT, ask(5, ROBOTS, 500)])]),
        *([ask(9, ROBOTS, process=1)], [ask(6, ROBOTS, process=1)], "waited"),
    ),
    "a bare 429's pause grows": (
        *("P7", [ask(0, PAGE, 429), ask(1, PAGE, 429)]),
        *([ask(3, OTHER)], [ask(2.9, OTHER)], "paused"),
    ),
    "a challenge behind a redirect": (
        *("P17", CHALLENGED),
        *([ask(2, OTHER, to=NEXT), ask(9, NEXT)], [ask(9, NEXT)], "after a challenge"),
    ),
    "a crash does not end a run of failures": (
        *("P13", [ask(n, f"{A}/{n}", 500, forgotten=n == 2) for n in range(6)]),
        *([ask(7, PAGE)], [ask(6, PAGE)], "failed 5 times"),
    ),
    "a request's own Authorization": (
        *("P10", [ask(0, PAGE, to=NEXT, sends=SECRET), ask(1, NEXT, to=f"{B}/in", sends=SECRET)]),
        *([ask(2, f"{B}/in")], [ask(2, f"{B}/in", sends=SECRET)], "credentials"),
    ),
    "a request's own Cookie, two hops on": (
        *("P10", [ask(0, PAGE, to=f"{B}/in", sends={"Cookie": "id=7"}), ask(1, f"{B}/in", to=f"{B}/on")]),
        *([ask(2, f"{B}/on")], [ask(2, f"{B}/on", sends={"Cookie": "a=1; id=7"})], "credentials"),
    ),
}


@pytest.mark.parametrize(("rule", "opening", "kept", "broken", "words"), TWINS.values(), ids=TWINS)
def test_twins(rule, opening, kept, broken, words):
    assert problems(rule, [*opening, *kept]) == []
    assert words in problems(rule, [*opening, *broken])[0]


def test_a_post_may_be_declared_idempotent():
    log = [ask(0, PAGE, 500, method="POST"), ask(9, PAGE, method="POST")]
    assert problems("P8", log, idempotent={PAGE}) == []
    assert problems("P8", log, seeds=[PAGE, PAGE]) == []
    assert problems("P8", log, idempotent={OTHER})


def test_another_seed_is_not_given_a_request_s_own_credentials():
    log = [ask(0, PAGE, to=f"{B}/in", sends=SECRET), ask(1, f"{B}/in", sends=SECRET)]
    assert problems("P10", log, seeds=[PAGE, f"{B}/"])
    assert problems("P10", log, seeds=[PAGE, f"{B}/in"]) == []


def test_jitter_must_add_something_if_the_crawl_is_ours():
    politeness = Politeness(delay=1, jitter=2)
    bare, jittered = (
        [ask(time, f"{A}/{time}") for time in times] for times in (range(5), (0, 1, 3.5, 5, 7.7))
    )
    assert "jitter" in problems("P1", bare, politeness=politeness)[0]
    assert problems("P1", jittered, politeness=politeness) == []
    assert problems("P1", bare, politeness=politeness, seeds=None) == []


def test_a_crawler_whose_settings_are_assumed_need_not_lengthen_its_pause():
    log = [ask(0, PAGE, 429), ask(1, PAGE, 429), ask(2, PAGE)]
    assert problems("P7", log)
    assert problems("P7", log, concurrency=None) == []


def test_the_body_of_an_error_is_paid_for():
    politeness, error = Politeness(delay=0, bandwidth=10), ask(0, PAGE, 500, response_body=b"x" * 50)
    assert problems("P19", [error, ask(4.9, OTHER)], politeness=politeness)
    assert problems("P19", [error, ask(5, OTHER)], politeness=politeness) == []
