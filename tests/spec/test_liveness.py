"""Liveness: a crawler that does nothing would pass every other rule.

Each rule has its sentence, its examples and its properties. `docs/politeness.md` explains the examples.
"""

from dataclasses import replace

from spec.worlds import for_any_world

from sim.examples import example
from sim.spec import check_rule

# fmt: off

# L1. The URLs requested are exactly those that an independent search finds reachable, allowed and in scope.

test_l1_a_requisite_that_is_linked_to_is_still_a_page = example("L1", """
    crawl: /
    set: requisites=true

    /
        HTTP/1.1 200 OK

        <object data="/map"></object> <a href="/map">the map alone</a>

    /map
        HTTP/1.1 200 OK

        <a href="/behind">a link</a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        2 s  GET /map         200
        3 s  GET /map         200
        4 s  GET /behind      200
        4 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_l1_a_shorter_path_that_is_found_late_still_counts = example("L1", """
    crawl: / https://b.example/
    set: max_depth=2

    /
        HTTP/1.1 200 OK

        <a href="/detour"></a>

    /detour
        HTTP/1.1 200 OK

        <a href="/hub"></a>

    /hub
        HTTP/1.1 200 OK

        <a href="/leaf"></a>

    https://b.example/
        HTTP/1.1 200 OK (after 10 s)

        <a href="https://a.example/hub"></a>

    log:
         0 s  GET /robots.txt                   404
         0 s  GET https://b.example/robots.txt  404
         1 s  GET /                             200
         1 s  GET https://b.example/            200
         2 s  GET /detour                       200
         3 s  GET /hub                          200
        11 s  GET /leaf                         200
        11 s  finished: 5 fetched, 0 failed, 0 pending
""")

test_l1_pages_behind_a_parked_robots_txt_leave_the_budget_to_other_hosts = example("L1", """
    crawl: /1 /2 /3 https://b.example/1 https://b.example/2 https://b.example/3
    set: pages=3

    /robots.txt
        HTTP/1.1 301 Moved Permanently
        Location: https://c.example/robots.txt

    https://c.example/robots.txt
        HTTP/1.1 503 Service Unavailable
        Retry-After: 86400

    log:
        0 s  GET /robots.txt                   301
        0 s  GET https://b.example/robots.txt  404
        0 s  GET https://c.example/robots.txt  503
        1 s  GET https://b.example/1           200
        2 s  GET https://b.example/2           200
        3 s  GET https://b.example/3           200
        3 s  max_pages: 3 fetched, 0 failed, 3 pending
""")


@for_any_world(examples=5)
def test_l1_holds_with_requisites(recipe):
    check_rule("L1-requisites", recipe)


@for_any_world()
def test_l1_holds_in_any_world(recipe):
    check_rule("L1", recipe)


# L2. The crawl ends, and never finishes while work is pending or in a callback. It outlasts a time budget by
#     `timeout` at most.

test_l2_the_crawl_waits_for_its_last_retry = example("L2", """
    crawl: /

    /
        HTTP/1.1 503 Service Unavailable
        Retry-After: 100

        HTTP/1.1 200 OK

    log:
          0 s  GET /robots.txt  404
          1 s  GET /            503
        101 s  GET /            200
        101 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_l2_a_time_budget_is_outlasted_by_one_timeout_at_most = example("L2", """
    crawl: /hangs /never
    set: seconds=5 timeout=20

    /hangs
        (no answer)

    log:
         0 s  GET /robots.txt  404
         1 s  GET /hangs       -
        21 s  max_duration: 0 fetched, 0 failed, 2 pending
""")

test_l2_a_hung_callback_is_given_one_timeout_after_the_time_budget = example("L2", """
    crawl: /
    set: seconds=5 timeout=20
    hang on: /

    log:
         0 s  GET /robots.txt  404
         1 s  GET /            200
        25 s  max_duration: 0 fetched, 0 failed, 1 pending
""")

test_l2_so_is_a_hung_setup = example("L2", """
    crawl: /
    set: seconds=5 timeout=20
    hang on: setup

    log:
        25 s  max_duration: 0 fetched, 0 failed, 1 pending
""")

test_l2_a_relative_link_that_repeats_for_ever_is_given_up = example("L2", """
    crawl: /

    /*
        HTTP/1.1 200 OK

        <a href="more/"></a>

    log:
        0 s  GET /robots.txt       404
        1 s  GET /                 200
        2 s  GET /more/            200
        3 s  GET /more/more/       200
        4 s  GET /more/more/more/  200
        4 s  finished: 4 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_l2_holds_in_any_world(recipe):
    check_rule("L2", recipe)


@for_any_world(examples=40)  # one budget in six is of time
def test_l2_holds_when_the_users_code_hangs(recipe):
    check_rule("L2", replace(recipe, features=(recipe.features | {"hangs", "budget"}) - {"crashes"}))


@for_any_world(examples=10)
def test_l2_holds_when_urls_grow_for_ever(recipe):
    check_rule("L2-traps", recipe)


# L3. No host stays due while a slot is free, unless backpressure, a budget, its server (P16) or L6 holds it.

test_l3_a_retrys_backoff_holds_up_no_other_page = example("L3", """
    crawl: /flaky /1 /2
    # The backoff is drawn from 10 to 20 s.
    set: concurrency=1 backoff=20

    /flaky
        HTTP/1.1 500 Internal Server Error

        HTTP/1.1 200 OK

    log:
            0 s  GET /robots.txt  404
            1 s  GET /flaky       500
            2 s  GET /1           200
            3 s  GET /2           200
        19.44 s  GET /flaky       200
        19.44 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_l3_a_name_that_waits_for_its_server_goes_as_soon_as_that_has_room = example("L3", """
    crawl: / https://b.example/
    set: delay=0 per_host=1 per_server=1
    dns: a.example=93.184.216.34 b.example=93.184.216.34

    /
        HTTP/1.1 200 OK (after 0.5 s)

    https://b.example/
        HTTP/1.1 200 OK (after 0.5 s)

    log:
          0 s  GET /robots.txt                   404
          0 s  GET /                             200
          0 s  GET https://b.example/robots.txt  404
        0.5 s  GET https://b.example/            200
          1 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_l3_holds_in_any_world(recipe):
    check_rule("L3", recipe)


# L4. A slow, paused or huge host does not starve another.

test_l4_a_small_host_gets_its_turn_at_the_only_slot = example("L4", """
    crawl: /1 /2 /3 /4 https://small.example/
    set: delay=0 concurrency=1

    /*
        HTTP/1.1 200 OK (after 1 s)

    log:
        0 s  GET /robots.txt                       404
        0 s  GET /1                                200
        0 s  GET https://small.example/robots.txt  404
        1 s  GET /2                                200
        1 s  GET https://small.example/            200
        2 s  GET /3                                200
        3 s  GET /4                                200
        4 s  finished: 5 fetched, 0 failed, 0 pending
""")


@for_any_world(examples=10)
def test_l4_holds_in_any_world(recipe):
    check_rule("L4", recipe)


# L5. On a healthy web of known URLs, with workers to spare and no jitter, the crawl takes at most 1.05 times
#     what politeness allows.

test_l5_each_host_is_asked_as_soon_as_its_delay_allows = example("L5", """
    crawl: /1 /2 https://b.example/1 https://b.example/2
    set: delay=3

    log:
        0 s  GET /robots.txt                   404
        0 s  GET https://b.example/robots.txt  404
        3 s  GET /1                            200
        3 s  GET https://b.example/1           200
        6 s  GET /2                            200
        6 s  GET https://b.example/2           200
        6 s  finished: 4 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_l5_holds_in_any_world(recipe):
    check_rule("L5", recipe)


# L6. While a healthy host has work, hosts whose last exchange failed share at most half the slots, rounded
#     up.

test_l6_two_failing_hosts_share_one_of_two_slots = example("L6", """
    crawl: https://x.example/bad https://x.example/slow https://y.example/bad https://y.example/slow
    crawl: /1 /2 /3 /4
    set: concurrency=2 retries=0 delay=10

    https://x.example/bad
        HTTP/1.1 403 Forbidden

    https://y.example/bad
        HTTP/1.1 403 Forbidden

    https://x.example/slow
        HTTP/1.1 200 OK (after 15 s)

    https://y.example/slow
        HTTP/1.1 200 OK (after 15 s)

    log:
         0 s  GET /robots.txt                   404
         0 s  GET https://x.example/robots.txt  404
         0 s  GET https://y.example/robots.txt  404
        10 s  GET /1                            200
        10 s  GET https://x.example/bad         403
        10 s  GET https://y.example/bad         403
        20 s  GET /2                            200
        20 s  GET https://x.example/slow        200
        30 s  GET /3                            200
        35 s  GET https://y.example/slow        200
        40 s  GET /4                            200
        50 s  finished: 8 fetched, 0 failed, 0 pending
""")


@for_any_world(examples=6)
def test_l6_holds_in_any_world(recipe):
    check_rule("L6", recipe)
