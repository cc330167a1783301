"""P13 to P19: what a host's answers call for.

Each rule has its sentence, its examples and its properties. `docs/politeness.md` explains the examples.
"""

from spec.worlds import for_any_world

from sim.examples import example
from sim.spec import check_rule

# fmt: off

# P13. After five failures in a row, a host gets one request at a time, at gaps that double from `backoff` to
#      `max_backoff`. After `max_wait` of this it is parked. When it answers, the pace returns.

test_p13_gaps_double_after_the_fifth_failure_until_the_host_is_parked = example("P13", """
    crawl: /1 /2 /3 /4 /5 /6 /7 /8 /9 /10
    set: retries=0 backoff=4 max_wait=20

    /*
        HTTP/1.1 403 Forbidden

    log:
         0 s  GET /robots.txt  404
         1 s  GET /1           403
         2 s  GET /2           403
         3 s  GET /3           403
         4 s  GET /4           403
         5 s  GET /5           403
         9 s  GET /6           403
        17 s  GET /7           403
        33 s  GET /8           403
        33 s  parked: 0 fetched, 0 failed, 10 pending
""")

test_p13_an_eased_host_gets_one_request_at_a_time = example("P13", """
    crawl: /1 /2 /3 /4 /5 /slow/1 /slow/2
    set: retries=0 per_host=2 spacing=sent backoff=2

    /slow/*
        HTTP/1.1 200 OK (after 10 s)

    /*
        HTTP/1.1 500 Internal Server Error

    log:
         0 s  GET /robots.txt  404
         1 s  GET /1           500
         2 s  GET /2           500
         3 s  GET /3           500
         4 s  GET /4           500
         5 s  GET /5           500
         7 s  GET /slow/1      200
        17 s  GET /slow/2      200
        27 s  finished: 7 fetched, 0 failed, 0 pending
""")

test_p13_the_gaps_go_on_doubling_after_a_crash = example("P13", """
    crawl: /1 /2 /3 /4 /5 /6 /7 /8
    set: retries=0 backoff=4 max_wait=30 robots=false
    at 10 s: kill and resume

    /*
        HTTP/1.1 403 Forbidden

    log:
         0 s  GET /1  403
         1 s  GET /2  403
         2 s  GET /3  403
         3 s  GET /4  403
         4 s  GET /5  403
         8 s  GET /6  403
        16 s  GET /7  403
        32 s  GET /8  403
        32 s  finished: 8 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p13_holds_in_any_world(recipe):
    check_rule("P13", recipe)


@for_any_world(examples=6)
def test_p13_holds_across_crashes(recipe):
    check_rule("P13-resumed", recipe)


# P14. With a delay counted from answers, one that took over a second is followed by a gap as long, up to
#      `max_backoff`. While answers take over a second and four times the host's usual, one request at a time
#      is open.

test_p14_a_slow_answer_earns_a_gap_as_long = example("P14", """
    crawl: /slow /quick /last

    /slow
        HTTP/1.1 200 OK (after 8 s)

    log:
         0 s  GET /robots.txt  404
         1 s  GET /slow        200
        17 s  GET /quick       200
        18 s  GET /last        200
        18 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p14_a_host_that_has_become_slow_gets_one_request_at_a_time = example("P14", """
    crawl: /quick /slow/1 /slow/2 /slow/3 /slow/4 /slow/5
    set: delay=0 per_host=2

    /quick
        HTTP/1.1 200 OK (after 0.1 s)

    /slow/*
        HTTP/1.1 200 OK (after 8 s)

    log:
           0 s  GET /robots.txt  404
           0 s  GET /quick       200
           0 s  GET /slow/1      200
         0.1 s  GET /slow/2      200
         8.1 s  GET /slow/3      200
        16.1 s  GET /slow/4      200
        24.1 s  GET /slow/5      200
        32.1 s  finished: 6 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p14_holds_in_any_world(recipe):
    check_rule("P14", recipe)


# P15. A spent quota is waited out, and so is a Retry-After on a redirect.

test_p15_a_spent_quota_and_a_redirects_retry_after_are_waited_out = example("P15", """
    crawl: /last-one /later

    /last-one
        HTTP/1.1 200 OK
        RateLimit: "day";r=9;t=900, "minute";r=0;t=60

    /later
        HTTP/1.1 302 Found
        Location: /ready
        Retry-After: 30

    log:
         0 s  GET /robots.txt  404
         1 s  GET /last-one    200
        61 s  GET /later       302
        91 s  GET /ready       200
        91 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p15_holds_in_any_world(recipe):
    check_rule("P15", recipe)


# P16. All the names on one server get at most `per_server` times the rate and the open requests of one host.
#      Workers divide that allowance.

test_p16_two_names_at_one_address_take_turns = example("P16", """
    crawl: / https://b.example/
    set: delay=10 per_server=1
    dns: a.example=2a00::1 b.example=2a00::1

    log:
         0 s  GET /robots.txt                   404
        10 s  GET https://b.example/robots.txt  404
        20 s  GET /                             200
        30 s  GET https://b.example/            200
        30 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p16_they_also_share_its_open_requests = example("P16", """
    crawl: / /more
    set: delay=0 per_server=1 robots=false domains=a.example,b.example concurrency=4
    dns: a.example=2a00::1 b.example=2a00::1

    /
        HTTP/1.1 200 OK

        <a href="https://b.example/"></a>

    /more
        HTTP/1.1 200 OK (the body takes 5 s)

        Hello

    https://b.example/
        HTTP/1.1 200 OK (the body takes 5 s)

        Hello

    log:
         0 s  GET /                   200
         0 s  GET /more               200
         5 s  GET https://b.example/  200
        10 s  finished: 3 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p16_holds_in_any_world(recipe):
    check_rule("P16", recipe)


@for_any_world(examples=3)
def test_p16_holds_across_workers(recipe):
    check_rule("P16-workers", recipe)


# P17. A challenge is never rendered, retried or taken for content. Three in a row park the host.

test_p17_three_challenges_park_the_host_whatever_their_status = example("P17", """
    crawl: /1 /2 /3 /4

    /1
        HTTP/1.1 503 Service Unavailable
        cf-mitigated: challenge

    /2
        HTTP/1.1 200 OK

        <script id="anubis_challenge"></script>

    /3
        HTTP/1.1 402 Payment Required

    log:
        0 s  GET /robots.txt  404
        1 s  GET /1           503
        2 s  GET /2           200
        3 s  GET /3           402
        3 s  parked: 3 fetched, 3 failed, 1 pending
""")


@for_any_world()
def test_p17_holds_in_any_world(recipe):
    check_rule("P17", recipe)


# P18. With a `purpose`, nothing is requested where robots.txt refuses that use, and a response that refuses
#      it yields no item.

test_p18_a_refusal_in_robots_txt_stops_the_request_and_one_in_a_response_the_item = example("P18", """
    crawl: /art/1 /reserved /free
    set: purpose=ai-train
    show: items

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Content-Usage: /art/ train-ai=n

    /reserved
        HTTP/1.1 200 OK
        X-Robots-Tag: noai

    log:
        0 s  GET /robots.txt  200
        1 s  GET /reserved    200
        2 s  GET /free        200
        2 s  finished: 2 fetched, 0 failed, 0 pending
        items: /free
""")

test_p18_a_reservation_against_mining_does_not_keep_a_search_engine_out = example("P18", """
    crawl: /reserved
    set: purpose=search
    show: items

    /reserved
        HTTP/1.1 200 OK
        TDM-Reservation: 1

    log:
        0 s  GET /robots.txt  404
        1 s  GET /reserved    200
        1 s  finished: 1 fetched, 0 failed, 0 pending
        items: /reserved
""")


@for_any_world(examples=25)
def test_p18_holds_in_any_world(recipe):
    check_rule("P18", recipe)


# P19. With `bandwidth`, the next request to a host waits until the bytes that it has sent are paid for.

test_p19_headers_and_body_are_paid_for_before_the_next_request = example("P19", """
    crawl: /twenty /next
    # With their headers, the 404 is 51 bytes and the page 72.
    set: delay=0 bandwidth=1

    /twenty
        HTTP/1.1 200 OK

        12345678901234567890

    log:
          0 s  GET /robots.txt  404
         51 s  GET /twenty      200
        123 s  GET /next        200
        123 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p19_holds_in_any_world(recipe):
    check_rule("P19", recipe)
