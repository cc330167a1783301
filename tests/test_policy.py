"""The policies and `Request` check their values when built."""

import dataclasses
import math

import pytest

from trio_crawl import TRACKING_PARAMS, Budget, Http, Politeness, Request, Response, Retry, Scope

BAD = {
    Politeness: {
        "delay": [-1, math.nan, math.inf, "1", True],
        "jitter": [-1],
        "per_host": [0, 1.5],
        "spacing": ["send"],
        "robots": ["no"],
        "robots_unreachable": ["ignore"],
        "nofollow": [None],
        "max_wait": [-1],
        "adaptive": [None],
        "per_server": [0, 1.5],
        "bandwidth": [0, "1MB", math.inf],
        "purpose": ["ai"],
        "hosts": [{"a.example": 2}, {"a.example:80": Politeness()}, ["a.example"]],
    },
    Retry: {"retries": [-1], "backoff": [-1], "max_backoff": [None], "statuses": [["500"], [5]]},
    Scope: {
        "domains": ["https://a.example/", "*.a.example", [5]],
        "include": ["(", [b"bytes"]],
        "exclude": [[5]],
        "max_depth": [-1],
        "strip_params": [[5], None],
    },
    Budget: {"pages": [-1, 1.5], "pages_per_host": ["1"], "items": [True], "errors": [-1], "seconds": [-1]},
    Http: {
        "user_agent": ["", [], "a\nb"],
        "headers": [{"a b": "c"}, {"X": "a\r\nb"}, {"X": 1}, {"Content-Length": "1"}, "X: 1"],
        "timeout": [0, None],
        "max_bytes": [0],
        "max_file_bytes": [0],
        "max_redirects": [-1],
        "cookies": [{"id": "7"}],
        "verify": ["no-such-file.pem"],
        "allow_private": ["no"],
        "transport": ["tcp"],
        "contact": ["", "me", "me@host", "a b@c.example", "https://u:p@a.example/", "a@b.example)\n", 5],
    },
}


@pytest.mark.parametrize(
    ("policy", "name", "value"),
    [(policy, name, value) for policy in BAD for name, values in BAD[policy].items() for value in values],
)
def test_a_bad_value_is_refused_by_name(policy, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        policy(**{name: value})


@pytest.mark.parametrize("policy", BAD)
def test_a_policy_is_frozen_data(policy):
    assert {policy(), dataclasses.replace(policy())} == {policy()}
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(policy(), next(iter(BAD[policy])), 1)


def test_the_defaults_are_the_documented_ones():
    assert dataclasses.astuple(Politeness()) == (
        *(1, 0, 1, "answer", True, "stay_out", True, 600, {}, None),
        *(True, 10, None, None),
    )
    assert dataclasses.astuple(Retry()) == (3, 1, 60, {408, 429, 500, 502, 503, 504})
    assert dataclasses.astuple(Scope()) == ((), (), (), None, frozenset(TRACKING_PARAMS), False)
    assert set(dataclasses.astuple(Budget())) == {None}
    assert Http() == Http(
        timeout=30, max_bytes=16 * 2**20, max_redirects=10, cookies=True, verify=True, allow_private=False
    )


def test_a_lone_string_is_one_value_and_hostnames_are_normalised():
    assert Scope(domains="Bücher.Example", include="ab") == Scope(
        domains=["xn--bcher-kva.example"], include=["ab"]
    )
    assert list(Politeness(hosts={"A.Example": Politeness()}).hosts) == ["a.example"]


def test_secrets_stay_out_of_reprs_and_errors():
    headers = {"Authorization": "secret"}
    with pytest.raises(ValueError, match="Authorization") as refusal:
        Http(headers={"Authorization": "secret\n"})
    request = Request("https://a.example/", headers=headers, form={"password": "secret"})
    assert "secret" not in f"{Http(headers=headers)} {request} {refusal.value}"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"callback": "parse"}, "callback"),
        ({"method": "GET /"}, "method"),
        ({"body": "a", "json": 1}, "only one"),
        ({"body": {"a": 1}}, "body"),
        ({"json": {1}}, "JSON"),
        ({"priority": "high"}, "priority"),
    ],
)
def test_a_bad_request_is_refused(fields, named):
    with pytest.raises((ValueError, TypeError), match=named):
        Request("https://a.example/", **fields)


def test_response_headers_ignore_case():
    assert Response(200, [("ETag", "1")]).headers["etag"] == "1"
