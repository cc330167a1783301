"""What follows from one exchange: a retry, a hop, or the end."""

from dataclasses import replace
from random import Random

import pytest

from trio_crawl import FetchError, Request, Response, Retry
from trio_crawl._attempt import (
    Again,
    Attempt,
    Headway,
    Hop,
    PermanentError,
    StaleConnection,
    TransientError,
    backoff,
    next_step,
    request_for,
)

HOME, NEXT, ELSEWHERE = "https://a.example/", "https://a.example/next", "https://b.example/"
FIRST = Attempt(HOME)


class Highest(Random):
    def uniform(self, low, high):
        return high


class Lowest(Random):
    def uniform(self, low, high):
        return low


def step(result, attempt=FIRST, max_redirects=10, **retry):
    return next_step(attempt, result, Retry(**retry), max_redirects, Highest())


def redirect(location, status=302):
    return Response(status, {"Location": location, "Content-Type": "text/html; charset=utf-8"})


def told(error):
    return error.kind, error.message, error.status


# Retries


@pytest.mark.parametrize("status", [200, 304, 404, 501])
def test_an_ordinary_answer_is_the_end(status):
    assert step(response := Response(status)) is response


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504])
def test_a_status_that_may_pass_is_retried(status):
    assert step(Response(status)) == Again(Attempt(HOME, retries=1, status=status), 1)


def test_the_users_statuses_replace_the_usual_ones():
    assert step(Response(404), statuses=[404]) == Again(Attempt(HOME, retries=1, status=404), 1)
    assert step(Response(503), statuses=[404]) == Response(503)


@pytest.mark.parametrize("kind", ["timeout", "connect", "protocol"])
def test_a_failure_that_may_pass_is_retried_unless_it_is_marked_permanent(kind):
    assert step(FetchError(kind, "")) == Again(Attempt(HOME, retries=1), 1)
    assert step(error := PermanentError(kind, "")) is error


@pytest.mark.parametrize("kind", ["dns", "tls", "decode", "too_large", "private"])
def test_any_other_failure_is_the_end_unless_it_is_marked_transient(kind):
    assert step(error := FetchError(kind, "")) is error
    assert step(TransientError(kind, "")) == Again(Attempt(HOME, retries=1), 1)


def test_the_answer_to_the_last_retry_is_the_end():
    last, wait = step(Response(500), Attempt(HOME, retries=2), retries=3)
    assert (last.retries, last.number, wait) == (3, 4, 4)
    assert step(Response(500), last, retries=3) == Response(500)


@pytest.mark.parametrize("method", ["GET", "HEAD", "OPTIONS", "PUT", "DELETE"])
def test_a_method_that_is_safe_to_repeat_is_retried(method):
    assert step(Response(503), Attempt(HOME, method)) == Again(Attempt(HOME, method, (), 1, status=503), 1)


@pytest.mark.parametrize("method", ["POST", "PATCH"])
def test_any_other_method_is_never_retried(method):
    assert step(Response(503), Attempt(HOME, method)) == Response(503)


def test_the_backoff_doubles_up_to_its_limit_and_may_be_half_as_long():
    retry, numbers = Retry(backoff=2, max_backoff=10), (1, 2, 3, 4, 5000)
    assert [backoff(retry, number, Highest()) for number in numbers] == [2, 4, 8, 10, 10]
    assert [backoff(retry, number, Lowest()) for number in numbers] == [1, 2, 4, 5, 5]


def test_a_stale_connection_is_replaced_once_with_no_wait_and_no_retry_spent():
    stale, reconnected = StaleConnection("protocol", ""), Attempt(HOME, reconnect=True)
    assert step(stale, retries=0) == Again(reconnected, 0)
    assert step(stale, reconnected) == Again(reconnected._replace(retries=1), 1)


@pytest.mark.parametrize(("retries", "wait"), [(0, 1), (1, 1), (3, 4)])
def test_a_file_that_was_cut_after_headway_goes_on_with_no_retry_spent(retries, wait):
    attempt = Attempt(HOME, retries=retries)
    assert step(Headway("timeout", ""), attempt, retries=3) == Again(attempt, wait)


def test_headway_does_not_outweigh_a_failure_that_will_not_pass():
    assert step(error := Headway("too_large", "")) is error


def test_a_failure_with_no_answer_keeps_the_last_status_that_was_seen():
    attempt, _ = step(FetchError("timeout", "late"), Attempt(HOME, retries=2, status=503))
    assert told(step(FetchError("timeout", "late"), attempt)) == ("timeout", "late", 503)


def test_a_failure_in_the_body_keeps_its_own_status():
    error = FetchError("decode", "cut")
    error.status = 200
    assert told(step(error, Attempt(HOME, status=503))) == ("decode", "cut", 200)


# Redirects


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_a_hop_to_its_resolved_location_with_no_fragment(status):
    expected = Attempt(NEXT, chain=(HOME,), status=status, redirect=(status, "text/html"))
    assert step(redirect("next#part", status)) == Hop(expected)


@pytest.mark.parametrize("response", [Response(302), redirect(NEXT, 201), redirect(NEXT, 304)])
def test_a_redirect_needs_both_its_status_and_a_location(response):
    assert step(response) is response


def test_of_two_locations_the_first_is_followed():
    assert step(Response(302, [("Location", NEXT), ("Location", ELSEWHERE)])).attempt.url == NEXT


def test_a_hop_keeps_the_chain_and_the_retries_spent_and_nothing_else():
    attempt = Attempt(NEXT, chain=(HOME,), retries=2, not_before=5, reconnect=True, status=503, key=NEXT)
    expected = Attempt(ELSEWHERE, chain=(HOME, NEXT), retries=2, status=302, redirect=(302, "text/html"))
    assert step(redirect(ELSEWHERE), attempt) == Hop(expected)


@pytest.mark.parametrize(
    ("method", "after"),
    [
        ("POST", ["GET", "GET", "GET", "POST", "POST"]),
        ("PUT", ["PUT", "PUT", "GET", "PUT", "PUT"]),
        ("HEAD", ["HEAD"] * 5),
    ],
)
def test_a_hop_changes_the_method_as_a_browser_does(method, after):
    hops = [step(redirect(NEXT, status), Attempt(HOME, method)) for status in (301, 302, 303, 307, 308)]
    assert [hop.attempt.method for hop in hops] == after


def test_a_location_that_is_not_on_the_web_is_an_error():
    message = "the Location 'mailto:me@a.example' is not an http or https URL"
    assert told(step(redirect("mailto:me@a.example"))) == ("redirect", message, 302)


def test_one_hop_more_than_max_redirects_is_an_error():
    second = Attempt(NEXT, chain=(HOME,))
    assert step(redirect(ELSEWHERE), second, max_redirects=2).attempt.url == ELSEWHERE
    assert told(step(redirect(ELSEWHERE), second, max_redirects=1)) == (
        "redirect",
        "more than 1 redirects",
        302,
    )


def test_a_loop_is_followed_as_a_cookie_may_end_it_and_is_named_at_the_limit():
    second, message = Attempt(NEXT, chain=(HOME,)), f"a redirect loop through {NEXT}"
    assert step(redirect(HOME), second).attempt.url == HOME
    assert told(step(redirect(f"{HOME}#top"), second, max_redirects=1)) == ("redirect", message, 302)


# The request that an attempt makes

SECRETS = {"Authorization": "a", "Cookie": "b", "Proxy-Authorization": "c", "Host": "d"}
LOGIN = Request(HOME, headers={**SECRETS, "Accept": "*/*"})


def test_a_retry_sends_the_first_request_again():
    assert request_for(Attempt(HOME, retries=1), LOGIN) is LOGIN


@pytest.mark.parametrize("chain", [(), (HOME,)])
def test_credentials_go_along_within_the_origin(chain):
    assert request_for(Attempt(NEXT, chain=chain), LOGIN) == replace(LOGIN, url=NEXT)


@pytest.mark.parametrize("url", [ELSEWHERE, "http://a.example/", "https://a.example:8443/"])
def test_credentials_stay_behind_at_another_origin_and_do_not_come_back(url):
    assert request_for(Attempt(url, chain=(HOME,)), LOGIN) == Request(url, headers={"Accept": "*/*"})
    assert request_for(Attempt(HOME, chain=(HOME, url)), LOGIN) == Request(HOME, headers={"Accept": "*/*"})


@pytest.mark.parametrize("body", [{"body": b"x"}, {"form": {"x": "1"}}, {"json": [1]}])
def test_a_body_and_its_headers_go_along_only_while_the_method_stays(body):
    post = Request(HOME, headers={"Content-Type": "a/b", "Accept": "*/*"}, **body)
    assert request_for(Attempt(NEXT, "POST", (HOME,)), post) == replace(post, url=NEXT)
    assert request_for(Attempt(NEXT, "GET", (HOME,)), post) == Request(NEXT, headers={"Accept": "*/*"})


def test_a_referer_that_one_hop_withheld_does_not_come_back():
    attempt = Attempt(NEXT, chain=(HOME, "http://b.example/"))
    assert request_for(attempt, Request(HOME, headers={"Referer": HOME})).headers == {}


@pytest.mark.parametrize(("method", "origin"), [("GET", "https://a.example"), ("POST", "null")])
def test_an_origin_header_is_null_at_another_origin_unless_the_request_only_reads(method, origin):
    first = Request(HOME, method=method, headers={"Origin": "https://a.example", "Accept": "*/*"})
    told = request_for(Attempt(ELSEWHERE, method, (HOME,)), first)
    assert told.headers == {"Origin": origin, "Accept": "*/*"}
