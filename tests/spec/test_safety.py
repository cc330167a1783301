"""Safety: nothing is lost, repeated or left behind.

Each rule has its sentence, its examples and its properties. `docs/politeness.md` explains the examples.
"""

from hypothesis import given, settings
from hypothesis import strategies as st
from spec.worlds import PHASES, for_any_world

from sim.examples import example
from sim.logins import REFUSALS, Club, check_logins
from sim.spec import check_rule
from trio_crawl import Politeness
from trio_crawl._api.options import CrawlOptions

# fmt: off

# S1. A URL is requested once, except for retries, probes, attempts that met an outage, `refetch`, the
#     revisits allowed to redirect chains, pages that met a lapsed login, a page that is also a requisite, and
#     work uncommitted at a crash.

test_s1_four_spellings_are_one_request = example("S1", """
    crawl: / /page#seed

    /
        HTTP/1.1 200 OK

        <a href="/page#top"></a> <a href="/page?utm_source=feed"></a>
        <a href="HTTPS://A.example:443/x/../page"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        2 s  GET /page        200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_s1_two_redirects_to_one_page_fetch_it_once = example("S1", """
    crawl: /left /right
    set: delay=0 per_host=2

    /left
        HTTP/1.1 301 Moved Permanently (after 0.1 s)
        Location: /page

    /right
        HTTP/1.1 301 Moved Permanently (after 0.2 s)
        Location: /page

    /page
        HTTP/1.1 200 OK (after 0.5 s)

    log:
          0 s  GET /robots.txt  404
          0 s  GET /left        301
          0 s  GET /right       301
        0.1 s  GET /page        200
        0.6 s  finished: 2 fetched, 0 failed, 0 pending
""")


def test_s1_pages_that_are_sent_to_the_login_together_share_one():
    club = Club(rows=12, visits=5, refusal="to the login", latency=0.2)
    check_logins(club, CrawlOptions(politeness=Politeness(delay=0, per_host=4)), seed=0)


def test_s1_no_page_is_fetched_while_the_login_is_renewed():
    club = Club(rows=6, visits=4, refusal="to the login", latency=0.2)
    check_logins(club, CrawlOptions(politeness=Politeness(delay=0, per_host=2)), seed=0)


@for_any_world()
def test_s1_holds_in_any_world(recipe):
    check_rule("S1", recipe)


@settings(max_examples=25, phases=PHASES)
@given(
    club=st.builds(
        Club, st.integers(1, 25), st.integers(1, 12), st.sampled_from(list(REFUSALS)), st.floats(0.01, 1)
    ),
    politeness=st.builds(Politeness, delay=st.sampled_from([0, 1]), per_host=st.integers(1, 8)),
    concurrency=st.sampled_from([16, 2, 1]),
    seed=st.integers(0, 2**32),
    lifetimes=st.lists(st.floats(0.1, 20), max_size=2),
)
def test_s1_holds_when_logins_lapse(club, politeness, concurrency, seed, lifetimes):
    club.visits = max(club.visits, politeness.per_host)  # or a page could lose the race for every login
    check_logins(club, CrawlOptions(politeness=politeness, concurrency=concurrency), seed, lifetimes)


# S2. Every discovered URL ends fetched, failed, skipped with a reason, or pending. The report agrees with the
#     log.

test_s2_the_report_counts_what_the_log_shows_and_what_is_left = example("S2", """
    crawl: /fine /reset /busy /left
    set: retries=0 adaptive=false

    /reset
        (reset)

    /busy
        HTTP/1.1 429 Too Many Requests
        Retry-After: 86400

    log:
        0 s  GET /robots.txt  404
        1 s  GET /fine        200
        2 s  GET /reset       -
        3 s  GET /busy        429
        3 s  parked: 3 fetched, 1 failed, 1 pending
""")

test_s2_each_url_that_is_set_aside_is_counted_under_its_reason = example("S2", """
    crawl: /
    set: exclude=["/logout"]
    show: skipped

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /private

    /
        HTTP/1.1 200 OK

        <a href="/private"></a> <a href="/logout"></a> <a href="/ad" rel="nofollow"></a>
        <a href="https://b.example/"></a> <a href="https://c.example/"></a>

    log:
        0 s  GET /robots.txt  200
        1 s  GET /            200
        1 s  finished: 1 fetched, 0 failed, 0 pending
        skipped: excluded=1 nofollow=1 robots=1 scope=2
""")


@for_any_world()
def test_s2_holds_in_any_world(recipe):
    check_rule("S2", recipe)


# S3. The page and item budgets are exact at any concurrency. The others stop new exchanges.

test_s3_spare_slots_do_not_overspend_the_budget = example("S3", """
    crawl: /1 /2 /3 /4
    set: pages=2 delay=0 per_host=4

    /*
        HTTP/1.1 200 OK (after 1 s)

    log:
        0 s  GET /robots.txt  404
        0 s  GET /1           200
        0 s  GET /2           200
        1 s  max_pages: 2 fetched, 0 failed, 2 pending
""")


@for_any_world()
def test_s3_holds_in_any_world(recipe):
    check_rule("S3", recipe)


# S4. With the consumer or a store stalled, requests stop within 1,000 pages.

test_s4_an_endless_site_waits_for_its_reader = example("S4", """
    crawl: /
    # The buffer is 256 items in a real crawl.
    set: buffer=2 concurrency=1
    stop reading after: /
    at 30 s: cancel

    /*
        HTTP/1.1 200 OK

        <a href="deeper/">next</a>

    log:
         0 s  GET /robots.txt  404
         1 s  GET /            200
         2 s  GET /deeper/     200
        30 s  interrupted: 2 fetched, 0 failed, 1 pending
""")


@for_any_world(examples=6)
def test_s4_holds_in_any_world(recipe):
    check_rule("S4", recipe)


# S5. After a cancellation at any checkpoint no task or request remains, the report exists, and the
#     cancellation propagates.

test_s5_a_request_that_is_cut_short_stays_pending = example("S5", """
    crawl: /fine /hangs /never
    at 5 s: cancel

    /hangs
        (no answer)

    log:
        0 s  GET /robots.txt  404
        1 s  GET /fine        200
        2 s  GET /hangs       -
        5 s  interrupted: 1 fetched, 0 failed, 2 pending
""")


@for_any_world()
def test_s5_holds_in_any_world(recipe):
    check_rule("S5", recipe)


# S6. A bad response or a raising callback fails its own page only.

test_s6_the_page_after_a_bad_body_and_a_bug_is_fetched = example("S6", """
    crawl: /garbled /bug /fine
    raise on: /bug

    /garbled
        HTTP/1.1 200 OK
        Content-Encoding: gzip

        This is not gzip.

    log:
        0 s  GET /robots.txt  404
        1 s  GET /garbled     200
        2 s  GET /bug         200
        3 s  GET /fine        200
        3 s  finished: 3 fetched, 2 failed, 0 pending
""")

test_s6_so_is_the_page_after_a_bug_in_a_spider = example("S6", """
    crawl: /bug /fine
    set: spider=true
    raise on: /bug

    log:
        0 s  GET /robots.txt  404
        1 s  GET /bug         200
        2 s  GET /fine        200
        2 s  finished: 2 fetched, 1 failed, 0 pending
""")


@for_any_world()
def test_s6_holds_in_any_world(recipe):
    check_rule("S6", recipe)


@for_any_world(examples=8)
def test_s6_holds_when_a_page_outlasts_the_lease(recipe):
    check_rule("S6-lapses", recipe)


# S7. After crashes at any step, no URL is lost and each item is in each built-in store exactly once.

test_s7_a_requisite_that_is_linked_to_after_a_crash_is_not_fetched_again = example("S7", """
    crawl: /
    set: requisites=true
    at 2.5 s: kill and resume

    /
        HTTP/1.1 200 OK

        <img src="/i.png"> <a href="/next">next</a>

    /i.png
        HTTP/1.1 200 OK
        Content-Type: image/png

    /next
        HTTP/1.1 200 OK

        <a href="/i.png">the image alone</a>

    log:
        0 s    GET /robots.txt  404
        1 s    GET /            200
        2 s    GET /i.png       200
        3.5 s  GET /robots.txt  404
        4.5 s  GET /next        200
        4.5 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_s7_only_the_page_in_flight_is_fetched_again_and_no_item_is_doubled = example("S7", """
    crawl: /done /in-flight /waiting
    at 2.5 s: kill and resume
    show: items

    /in-flight
        HTTP/1.1 200 OK (after 1 s)

    log:
          0 s  GET /robots.txt  404
          1 s  GET /done        200
          2 s  GET /in-flight   -
        3.5 s  GET /robots.txt  404
        4.5 s  GET /in-flight   200
        6.5 s  GET /waiting     200
        6.5 s  finished: 3 fetched, 0 failed, 0 pending
        items: /done /in-flight /waiting
""")


@for_any_world()
def test_s7_holds_in_any_world(recipe):
    check_rule("S7", recipe)


@for_any_world(examples=12)
def test_s7_holds_across_workers(recipe):
    check_rule("S7-workers", recipe)


# S8. A worker whose lease has lapsed cannot commit. Once its lease, timed from when it asked to renew, ends,
#     it starts no exchange and cancels open ones.

test_s8_a_worker_that_is_cut_off_stops_when_its_lease_ends = example("S8", """
    crawl: /1 /2 /3 /4 /5
    # It cannot commit /2 and /3, so the other fetches them again.
    set: delay=4 lease=10
    at 1 s: start a second worker
    at 5 s: cut the first off from Redis
    show: worker

    log:
         0.02 s  GET /robots.txt  404  from worker 1
         4.02 s  GET /1           200  from worker 1
         8.02 s  GET /2           200  from worker 1
        12.02 s  GET /3           200  from worker 1
        18.52 s  GET /robots.txt  404  from worker 2
        22.52 s  GET /2           200  from worker 2
        26.52 s  GET /3           200  from worker 2
        30.52 s  GET /4           200  from worker 2
        34.52 s  GET /5           200  from worker 2
""")


@for_any_world(examples=12)
def test_s8_holds_in_any_world(recipe):
    check_rule("S8", recipe)


# S9. One seed gives one log, byte for byte, across processes and values of `PYTHONHASHSEED`.

test_s9_jitter_and_the_order_of_links_are_the_same_in_every_run = example("S9", """
    crawl: /
    set: jitter=1

    /
        HTTP/1.1 200 OK

        <a href="/c"></a> <a href="/a"></a> <a href="/d"></a> <a href="/b"></a>

    log:
           0 s  GET /robots.txt  404
        1.84 s  GET /            200
         3.6 s  GET /c           200
        5.02 s  GET /a           200
        6.28 s  GET /d           200
        7.79 s  GET /b           200
        7.79 s  finished: 5 fetched, 0 failed, 0 pending
""")


@for_any_world(examples=3)
def test_s9_holds_in_any_world(recipe):
    check_rule("S9", recipe)


# S10. An outage of a host that has answered, of its robots.txt, of DNS or of our own resources leaves its
#      work pending. Broken pages are no outage, and park no healthy host.

test_s10_failures_are_forgiven_if_a_page_that_worked_fails_too = example("S10", """
    crawl: /home /page
    set: retries=4 backoff=0.1

    /home
        HTTP/1.1 200 OK

        (reset)

        HTTP/1.1 200 OK

    /page
        (reset)
        (reset)
        (reset)
        (reset)
        (reset)
        HTTP/1.1 200 OK

    log:
        0 s  GET /robots.txt  404
        1 s  GET /home        200
        2 s  GET /page        -
        3 s  GET /page        -
        4 s  GET /page        -
        5 s  GET /page        -
        6 s  GET /page        -
        7 s  GET /home        -
        8 s  GET /page        200
        8 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_s10_they_stand_if_that_page_still_works = example("S10", """
    crawl: /home /page
    set: retries=4 backoff=0.1

    /page
        (reset)

    log:
        0 s  GET /robots.txt  404
        1 s  GET /home        200
        2 s  GET /page        -
        3 s  GET /page        -
        4 s  GET /page        -
        5 s  GET /page        -
        6 s  GET /page        -
        7 s  GET /home        200
        8 s  GET /page        -
        8 s  finished: 2 fetched, 1 failed, 0 pending
""")


@for_any_world()
def test_s10_holds_in_any_world(recipe):
    check_rule("S10", recipe)


@for_any_world(examples=8)
def test_s10_holds_in_outages_of_a_host_of_dns_or_of_our_own(recipe):
    check_rule("S10-outages", recipe)


@for_any_world(examples=4)
def test_s10_holds_with_thirty_broken_pages_in_a_row(recipe):
    check_rule("S10-broken", recipe)
