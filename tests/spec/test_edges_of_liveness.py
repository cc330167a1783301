"""The edges of L1, L2, L3 and L6: what must not be left out, given up or kept waiting."""

from sim.examples import example

# fmt: off

test_l1_a_dollar_anchors_a_rule_and_allow_wins_a_tie = example("L1", """
    crawl: /page /page/more /tie

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /page$
        Disallow: /t*e
        Allow: /ti*

    log:
        0 s  GET /robots.txt  200
        1 s  GET /page/more   200
        2 s  GET /tie         200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_l1_a_refresh_is_a_link_and_another_agents_nofollow_hides_none = example("L1", """
    crawl: /

    /
        HTTP/1.1 200 OK
        Refresh: 5; url=/by-header
        X-Robots-Tag: otherbot: nofollow

        <meta http-equiv="refresh" content="5; url=/by-meta">

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        2 s  GET /by-header   200
        3 s  GET /by-meta     200
        3 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_l1_the_last_retry_is_made_and_its_links_count = example("L1", """
    crawl: /
    set: retries=1 adaptive=false

    /
        HTTP/1.1 500 Internal Server Error

        HTTP/1.1 200 OK

        <a href="/next"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            500
        2 s  GET /            200
        3 s  GET /next        200
        3 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_l2_two_challenges_park_no_host = example("L2", """
    crawl: /guarded/1 /guarded/2 /open

    /guarded/*
        HTTP/1.1 403 Forbidden
        cf-mitigated: challenge

    log:
        0 s  GET /robots.txt  404
        1 s  GET /guarded/1   403
        2 s  GET /guarded/2   403
        3 s  GET /open        200
        3 s  finished: 3 fetched, 2 failed, 0 pending
""")

test_l2_a_host_that_recovers_within_max_wait_is_not_parked = example("L2", """
    crawl: /
    set: max_wait=20 robots=false retries=10 backoff=1 max_backoff=4

    /
        (reset)
        (reset)
        (reset)
        (reset)
        (reset)
        (reset)
        (reset)
        (reset)
        HTTP/1.1 200 OK

    log:
            0 s  GET /  -
            1 s  GET /  -
         2.76 s  GET /  -
          5.6 s  GET /  -
         8.12 s  GET /  -
        11.14 s  GET /  -
        13.95 s  GET /  -
        17.95 s  GET /  -
        21.95 s  GET /  200
        21.95 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_l2_a_query_that_grows_for_ever_is_given_up = example("L2", """
    crawl: /?a=1

    /?a=1
        HTTP/1.1 200 OK

        <a href="?a=1&a=1"></a>

    /?a=1&a=1
        HTTP/1.1 200 OK

        <a href="?a=1&a=1&a=1"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /?a=1        200
        2 s  GET /?a=1&a=1    200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_l3_the_next_request_does_not_wait_for_a_slow_body = example("L3", """
    crawl: /slow /next
    set: per_host=2

    /slow
        HTTP/1.1 200 OK (after 0.5 s) (the body takes 10 s)

        Hello

    log:
           0 s  GET /robots.txt  404
           1 s  GET /slow        200
         2.5 s  GET /next        200
        11.5 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_l3_a_host_that_is_always_slow_keeps_its_places = example("L3", """
    crawl: /1 /2 /3 /4
    set: delay=0 per_host=2

    /*
        HTTP/1.1 200 OK (after 2 s)

    log:
        0 s  GET /robots.txt  404
        0 s  GET /1           200
        0 s  GET /2           200
        2 s  GET /3           200
        2 s  GET /4           200
        4 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_l3_the_pace_returns_with_the_first_page_that_is_answered = example("L3", """
    crawl: /bad/1 /bad/2 /bad/3 /bad/4 /bad/5 /good/1 /good/2 /good/3
    set: delay=0 per_host=2 retries=0 backoff=10

    /bad/*
        HTTP/1.1 403 Forbidden (after 0.1 s)

    /good/*
        HTTP/1.1 200 OK (after 0.5 s)

    log:
           0 s  GET /robots.txt  404
           0 s  GET /bad/1       403
           0 s  GET /bad/2       403
         0.1 s  GET /bad/3       403
         0.1 s  GET /bad/4       403
         0.2 s  GET /bad/5       403
         0.2 s  GET /good/1      200
        10.3 s  GET /good/2      200
        10.3 s  GET /good/3      200
        10.8 s  finished: 8 fetched, 0 failed, 0 pending
""")

test_l6_so_do_two_whose_robots_txt_has_never_answered = example("L6", """
    crawl: https://x.example/ https://y.example/ /1 /2 /3
    set: concurrency=2 delay=10

    https://x.example/robots.txt
        (reset)
        HTTP/1.1 404 Not Found (after 15 s)

    https://y.example/robots.txt
        (reset)
        HTTP/1.1 404 Not Found (after 15 s)

    log:
         0 s  GET /robots.txt                   404
         0 s  GET https://x.example/robots.txt  -
         0 s  GET https://y.example/robots.txt  -
        10 s  GET /1                            200
        10 s  GET https://x.example/robots.txt  404
        20 s  GET /2                            200
        25 s  GET https://y.example/robots.txt  404
        30 s  GET /3                            200
        40 s  GET https://x.example/            200
        55 s  GET https://y.example/            200
        55 s  finished: 5 fetched, 0 failed, 0 pending
""")
