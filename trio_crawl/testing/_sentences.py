"""What each rule says. This is the one place to edit: `python -m sim sentences` copies it elsewhere."""

from __future__ import annotations

import re

SENTENCES = {
    "P1": (
        "Two requests to a host arrive at least its delay apart, whatever their kind, port, scheme or agent."
        ' Crawl-delay only raises the delay, and jitter only adds. With `spacing="sent"` they leave that far'
        " apart."
    ),
    "P2": "Open requests never exceed `per_host` on a host, nor `concurrency` in a process.",
    "P3": (
        "Nothing is asked of an origin before its robots.txt is known. It is fetched once a run, and again "
        "when 24 hours old, or within ten minutes if it failed. Its own redirects, five at most, are paced "
        "but exempt from P3, P4, P9 and S1."
    ),
    "P4": "No disallowed URL is requested, by any route. The rules in force when it is sent count.",
    "P5": (
        "When robots.txt fails with a 429, a 5xx, a challenge or no answer, the last good copy stays in "
        "force. With none, the crawler stays out."
    ),
    "P6": (
        "Once a Retry-After is known, nothing goes to that host before it ends. A later, shorter one does "
        "not shorten it."
    ),
    "P7": "A 429 or 503 without Retry-After pauses the host too.",
    "P8": (
        "A page is tried at most `1 + retries` times, only for retryable causes, each time after its backoff."
        " A POST is tried again only if it is marked idempotent. Probes, attempts that met an outage, and "
        "ranges that add 1 MiB to a file do not count."
    ),
    "P9": (
        "Nothing is requested out of scope, too deep, or through a nofollow link alone. With `no_parent`, "
        "the scope on a seed's site is the folder where the seed comes to rest. Sitemaps may lie outside the "
        "scope, and so may requisites, unless they are excluded."
    ),
    "P10": (
        "Every request names its agent. Credentials reach seed origins only, and cookies go only where RFC "
        "6265 sends them. A Referer never carries credentials, tells another origin more than its own, or "
        "goes from https to http."
    ),
    "P11": (
        "A crawl from public seeds connects to no private address, by link, redirect, sitemap or DNS answer."
    ),
    "P12": (
        "P1 to P11 hold across a crash and resume, rounds and workers, and all but P8 and P9 under any "
        "middleware. Only a pause or an attempt not yet committed at a crash is excused."
    ),
    "P13": (
        "After five failures in a row, a host gets one request at a time, at gaps that double from `backoff`"
        " to `max_backoff`. After `max_wait` of this it is parked. When it answers, the pace returns."
    ),
    "P14": (
        "With a delay counted from answers, one that took over a second is followed by a gap as long, up to "
        "`max_backoff`. While answers take over a second and four times the host's usual, one request at a "
        "time is open."
    ),
    "P15": "A spent quota is waited out, and so is a Retry-After on a redirect.",
    "P16": (
        "All the names on one server get at most `per_server` times the rate and the open requests of one "
        "host. Workers divide that allowance."
    ),
    "P17": "A challenge is never rendered, retried or taken for content. Three in a row park the host.",
    "P18": (
        "With a `purpose`, nothing is requested where robots.txt refuses that use, and a response that "
        "refuses it yields no item."
    ),
    "P19": (
        "With `bandwidth`, the next request to a host waits until the bytes that it has sent are paid for."
    ),
    "S1": (
        "A URL is requested once, except for retries, probes, attempts that met an outage, `refetch`, the "
        "revisits allowed to redirect chains, pages that met a lapsed login, a page that is also a "
        "requisite, and work uncommitted at a crash."
    ),
    "S2": (
        "Every discovered URL ends fetched, failed, skipped with a reason, or pending. The report agrees "
        "with the log."
    ),
    "S3": "The page and item budgets are exact at any concurrency. The others stop new exchanges.",
    "S4": "With the consumer or a store stalled, requests stop within 1,000 pages.",
    "S5": (
        "After a cancellation at any checkpoint no task or request remains, the report exists, and the "
        "cancellation propagates."
    ),
    "S6": "A bad response or a raising callback fails its own page only.",
    "S7": "After crashes at any step, no URL is lost and each item is in each built-in store exactly once.",
    "S8": (
        "A worker whose lease has lapsed cannot commit. Once its lease, timed from when it asked to renew, "
        "ends, it starts no exchange and cancels open ones."
    ),
    "S9": "One seed gives one log, byte for byte, across processes and values of `PYTHONHASHSEED`.",
    "S10": (
        "An outage of a host that has answered, of its robots.txt, of DNS or of our own resources leaves its"
        " work pending. Broken pages are no outage, and park no healthy host."
    ),
    "L1": (
        "The URLs requested are exactly those that an independent search finds reachable, allowed and in "
        "scope."
    ),
    "L2": (
        "The crawl ends, and never finishes while work is pending or in a callback. It outlasts a time "
        "budget by `timeout` at most."
    ),
    "L3": (
        "No host stays due while a slot is free, unless backpressure, a budget, its server (P16) or L6 holds"
        " it."
    ),
    "L4": "A slow, paused or huge host does not starve another.",
    "L5": (
        "On a healthy web of known URLs, with workers to spare and no jitter, the crawl takes at most 1.05 "
        "times what politeness allows."
    ),
    "L6": (
        "While a healthy host has work, hosts whose last exchange failed share at most half the slots, "
        "rounded up."
    ),
    "W1": "A request that meets a closing connection, and its repeat, keep every delay, limit and pause.",
    "W2": "A page's item has the status and the whole body that the server sent for its URL.",
    "W3": "A connection carries well-formed requests, for the one origin that it was opened to.",
    "W4": "A connection is used again only after a clean exchange, and for a request that can be repeated.",
    "W5": "A healthy idle connection is used again, except by a probe, a POST or a repeat after a drop.",
    "W6": "However a crawl ends, it leaves no connection open.",
    "D1": "P1 to P4 and P10 hold with a warm cache, and with agents and proxies that take turns.",
    "D2": "A fresh cache hit is no exchange.",
    "D3": "A cache hit obeys robots.txt.",
    "D4": "A dead proxy among good ones costs no page.",
    "D5": (
        "A proxy's refusal hides no robots.txt from the others. No other refused request goes another way."
    ),
    "F1": (
        "A file has its name only when it is whole, and all of one version. One that was cut is carried on "
        "with if it has a strong validator. A range that does not fit is dropped, which once costs no retry."
    ),
    "B1": "The rules of politeness, but for P8 and P9, hold for a browser's requests and their redirects.",
    "B2": "Open pages are bounded, and the crawl closes its browser however it is stopped.",
    "R1": (
        "After each complete round, the changes applied in order give exactly what a fresh crawl would, but"
        " that a page that fails keeps its items and its links. Nothing is gone or changed because of an"
        " outage, a budget, a parked host or a kill, and each change reaches each output exactly once."
    ),
    "R2": (
        "A page with validators that has not changed is not sent again, and with `trust_lastmod` one whose"
        " `lastmod` has not moved is not asked for. Budgets count by round, and a round in which nothing"
        " changed does not grow the state."
    ),
}


def rule_of(name: str) -> str:
    """`P12-workers` is P12, tried in worlds of one kind."""
    return name.partition("-")[0]


def sentence(name: str) -> str:
    """The whole rule, as plain text."""
    return SENTENCES[rule_of(name)].replace("`", "")


def gist(name: str) -> str:
    """Its first sentence, for a list of rules."""
    return re.split(r"(?<=\.) ", sentence(name), maxsplit=1)[0]
