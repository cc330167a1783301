"""The edges of P1, P2, P6, P7 and P12: delays, limits and pauses, where two of them meet."""

from sim.examples import example

# fmt: off

test_p1_the_longest_crawl_delay_of_any_origin_counts = example("P1", """
    crawl: /1 /2 https://a.example:8443/1 http://a.example/1

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Crawl-delay: 10

    https://a.example:8443/robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Crawl-delay: 2

    log:
         0 s  GET /robots.txt                        200
        10 s  GET /1                                 200
        20 s  GET /2                                 200
        30 s  GET https://a.example:8443/robots.txt  200
        40 s  GET https://a.example:8443/1           200
        50 s  GET http://a.example/robots.txt        404
        60 s  GET http://a.example/1                 200
        60 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_p1_the_longest_crawl_delay_of_any_of_our_agents_counts = example("P1", """
    crawl: /1 /2
    set: user_agent=one/1,two/1,three/1

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: two
        Crawl-delay: 10
        Allow: /
        User-agent: *
        Crawl-delay: 2

    log:
         0 s  GET /robots.txt  200
        10 s  GET /1           200
        20 s  GET /2           200
        20 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p1_the_longest_of_several_crawl_delays_counts = example("P1", """
    crawl: /1

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Crawl-delay: 2
        Crawl-delay: 7.5
        Crawl-delay: 3
        Allow: /
        User-agent: *
        Crawl-delay: 4

    log:
          0 s  GET /robots.txt  200
        7.5 s  GET /1           200
        7.5 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p1_an_agent_that_a_request_names_raises_a_crawl_delay = example("P1", """
    GET /1
        User-Agent: other/1

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: other
        Crawl-delay: 30
        Allow: /
        User-agent: *
        Crawl-delay: 5

    log:
         0 s  GET /robots.txt  200
        30 s  GET /1           200
        30 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p1_a_crawl_delay_beyond_max_wait_is_not_shortened = example("P1", """
    crawl: /1
    set: max_wait=10

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Crawl-delay: 11

    log:
        0 s  GET /robots.txt  200
        0 s  parked: 0 fetched, 0 failed, 1 pending
""")

test_p1_a_crawl_delay_stays_while_robots_txt_fails = example("P1", """
    crawl: /1 /2 /3
    set: retries=0 max_wait=1e6

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Crawl-delay: 20

        HTTP/1.1 500 Internal Server Error

    /1
        HTTP/1.1 429 Too Many Requests
        Retry-After: 90000

    log:
            0 s  GET /robots.txt  200
           20 s  GET /1           429
        90020 s  GET /robots.txt  500
        90040 s  GET /2           200
        90060 s  GET /3           200
        90060 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p1_the_delay_is_counted_from_a_failure_too = example("P1", """
    crawl: /reset /silent /next
    set: delay=2 retries=0 timeout=5 adaptive=false

    /reset
        (reset)

    /silent
        (no answer)

    log:
         0 s  GET /robots.txt  404
         2 s  GET /reset       -
         4 s  GET /silent      -
        11 s  GET /next        200
        11 s  finished: 3 fetched, 2 failed, 0 pending
""")

test_p1_spare_places_do_not_shorten_the_delay = example("P1", """
    crawl: /1 /2 /3
    set: per_host=3

    /*
        HTTP/1.1 200 OK (after 0.5 s)

    log:
          0 s  GET /robots.txt  404
          1 s  GET /1           200
        2.5 s  GET /2           200
          4 s  GET /3           200
        4.5 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p1_with_spacing_sent_slow_requests_overlap = example("P1", """
    crawl: /1 /2 /3
    set: spacing=sent per_host=2 adaptive=false

    /*
        HTTP/1.1 200 OK (after 5 s)

    log:
         0 s  GET /robots.txt  404
         1 s  GET /1           200
         2 s  GET /2           200
         6 s  GET /3           200
        11 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p1_jitter_alone_keeps_requests_apart = example("P1", """
    crawl: /1 /2
    set: delay=0 jitter=10 per_host=2

    log:
            0 s  GET /robots.txt  404
         8.44 s  GET /1           200
        16.02 s  GET /2           200
        16.02 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p1_the_spellings_of_a_name_are_one_host = example("P1", """
    crawl: /1 https://A.EXAMPLE:443/2 https://a.example./3
    set: robots=false

    log:
        0 s  GET /1                    200
        1 s  GET /2                    200
        2 s  GET https://a.example./3  200
        2 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p1_a_hosts_own_delay_counts_for_it_alone = example("P1", """
    crawl: /1 https://b.example/1
    set for b.example: delay=7

    log:
        0 s  GET /robots.txt                   404
        0 s  GET https://b.example/robots.txt  404
        1 s  GET /1                            200
        7 s  GET https://b.example/1           200
        7 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p1_a_redirect_of_robots_txt_waits_too = example("P1", """
    crawl: /

    /robots.txt
        HTTP/1.1 301 Moved Permanently
        Location: /rules.txt

    log:
        0 s  GET /robots.txt  301
        1 s  GET /rules.txt   200
        2 s  GET /            200
        2 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p2_a_hosts_own_limit_counts = example("P2", """
    crawl: /1 /2 https://b.example/1 https://b.example/2
    set: delay=0 per_host=2
    set for b.example: delay=0 per_host=1

    /*
        HTTP/1.1 200 OK (after 1 s)

    https://b.example/*
        HTTP/1.1 200 OK (after 1 s)

    log:
        0 s  GET /robots.txt                   404
        0 s  GET /1                            200
        0 s  GET /2                            200
        0 s  GET https://b.example/robots.txt  404
        0 s  GET https://b.example/1           200
        1 s  GET https://b.example/2           200
        2 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_p2_the_ports_of_a_host_share_its_limit_and_robots_txt_takes_a_place = example("P2", """
    crawl: / https://a.example:8443/
    set: delay=0 per_host=1

    /robots.txt
        HTTP/1.1 404 Not Found (after 1 s)

    /
        HTTP/1.1 200 OK (after 1 s)

    https://a.example:8443/
        HTTP/1.1 200 OK (after 1 s)

    log:
        0 s  GET /robots.txt                        404
        1 s  GET /                                  200
        2 s  GET https://a.example:8443/robots.txt  404
        2 s  GET https://a.example:8443/            200
        3 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p2_a_redirected_robots_txt_waits_for_a_slot = example("P2", """
    crawl: / https://b.example/
    set: concurrency=1

    /robots.txt
        HTTP/1.1 301 Moved Permanently
        Location: /rules.txt

    https://b.example/robots.txt
        HTTP/1.1 404 Not Found (after 0.9 s) (the body takes 5 s)

        Not found.

    log:
          0 s  GET /robots.txt                   301
          0 s  GET https://b.example/robots.txt  404
        5.9 s  GET /rules.txt                    200
        5.9 s  GET https://b.example/            200
        6.9 s  GET /                             200
        6.9 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p6_the_longer_of_a_retry_after_and_a_quota_counts = example("P6", """
    crawl: /1 /2 /3
    set: retries=0

    /1
        HTTP/1.1 429 Too Many Requests
        Retry-After: 100
        RateLimit: "minute";r=0;t=10

    /2
        HTTP/1.1 429 Too Many Requests
        Retry-After: 10
        RateLimit: "hour";r=0;t=100

    log:
          0 s  GET /robots.txt  404
          1 s  GET /1           429
        101 s  GET /2           429
        201 s  GET /3           200
        201 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p6_the_longer_of_two_in_one_answer_counts = example("P6", """
    crawl: /1 /2
    set: retries=0

    /1
        HTTP/1.1 503 Service Unavailable
        Retry-After: 5
        Retry-After: 50
        Retry-After: 7

    log:
         0 s  GET /robots.txt  404
         1 s  GET /1           503
        51 s  GET /2           200
        51 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p6_a_pause_from_robots_txt_holds_for_every_port = example("P6", """
    crawl: / https://a.example:8443/

    /robots.txt
        HTTP/1.1 429 Too Many Requests
        Retry-After: 100

        HTTP/1.1 404 Not Found

    log:
          0 s  GET /robots.txt                        429
        100 s  GET /robots.txt                        404
        101 s  GET /                                  200
        102 s  GET https://a.example:8443/robots.txt  404
        103 s  GET https://a.example:8443/            200
        103 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p6_a_pause_begins_with_the_headers_and_needs_no_whole_body = example("P6", """
    crawl: /1 /2
    set: retries=0 per_host=2

    /1
        HTTP/1.1 503 Service Unavailable (the body takes 5 s) (cut short)
        Retry-After: 100

        Come back later

    log:
          0 s  GET /robots.txt  404
          1 s  GET /1           503
        101 s  GET /2           200
        101 s  finished: 2 fetched, 1 failed, 0 pending
""")

test_p6_a_challenge_or_an_answer_to_a_post_pauses_too = example("P6", """
    crawl: /challenge
    POST /form
    GET /next

    /challenge
        HTTP/1.1 503 Service Unavailable
        cf-mitigated: challenge
        Retry-After: 100

    /form
        HTTP/1.1 429 Too Many Requests
        Retry-After: 50

    log:
          0 s  GET /robots.txt  404
          1 s  GET /challenge   503
        101 s  POST /form       429
        151 s  GET /next        200
        151 s  finished: 3 fetched, 1 failed, 0 pending
""")

test_p6_a_later_success_does_not_end_a_pause = example("P6", """
    crawl: /busy /fine /next
    set: delay=0 per_host=2 retries=0

    /busy
        HTTP/1.1 429 Too Many Requests (after 0.5 s)
        Retry-After: 100

    /fine
        HTTP/1.1 200 OK (after 1 s)

    log:
            0 s  GET /robots.txt  404
            0 s  GET /busy        429
            0 s  GET /fine        200
        100.5 s  GET /next        200
        100.5 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p6_a_pause_holds_a_request_that_was_waiting_for_a_slot = example("P6", """
    crawl: / https://b.example/
    # The retry of /rules is due while the only slot is taken.
    set: delay=0 per_host=2 concurrency=1

    /robots.txt
        HTTP/1.1 301 Moved Permanently
        Location: https://b.example/rules

    https://b.example/rules
        HTTP/1.1 500 Internal Server Error

        HTTP/1.1 404 Not Found

    https://b.example/robots.txt
        HTTP/1.1 429 Too Many Requests (after 2 s)
        Retry-After: 100

        HTTP/1.1 404 Not Found

    log:
          0 s  GET /robots.txt                   301
          0 s  GET https://b.example/rules       500
          0 s  GET https://b.example/robots.txt  429
        102 s  GET /                             200
        102 s  GET https://b.example/rules       404
        102 s  GET https://b.example/robots.txt  404
        102 s  GET https://b.example/            200
        102 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p6_a_pause_beyond_max_wait_is_not_shortened = example("P6", """
    crawl: /1 /2
    set: max_wait=10 adaptive=false

    /1
        HTTP/1.1 429 Too Many Requests
        Retry-After: 11

    log:
        0 s  GET /robots.txt  404
        1 s  GET /1           429
        1 s  parked: 0 fetched, 0 failed, 2 pending
""")

test_p7_the_pause_grows_with_each_try = example("P7", """
    crawl: /busy /next
    # After the second try the pause is drawn from 10 to 20 s.
    set: retries=1 backoff=10 adaptive=false

    /busy
        HTTP/1.1 429 Too Many Requests

    log:
            0 s  GET /robots.txt  404
            1 s  GET /busy        429
        10.22 s  GET /busy        429
        24.43 s  GET /next        200
        24.43 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p7_a_retry_after_that_asks_for_nothing_is_as_none = example("P7", """
    crawl: /nonsense /zero /past /next
    # Each pause is drawn from 10 to 20 s.
    set: retries=0 backoff=20 adaptive=false

    /nonsense
        HTTP/1.1 503 Service Unavailable
        Retry-After: soon

    /zero
        HTTP/1.1 429 Too Many Requests
        Retry-After: 0

    /past
        HTTP/1.1 503 Service Unavailable
        Retry-After: Mon, 01 Jan 2001 12:00:00 GMT

    log:
            0 s  GET /robots.txt  404
            1 s  GET /nonsense    503
        19.44 s  GET /zero        429
        37.02 s  GET /past        503
        51.23 s  GET /next        200
        51.23 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_p12_a_pause_outlives_the_process_beside_a_shorter_rest = example("P12", """
    crawl: /busy /next
    set: retries=0
    at 10 s: kill and resume

    /busy
        HTTP/1.1 429 Too Many Requests (after 5 s)
        Retry-After: 100

        HTTP/1.1 200 OK

    log:
          0 s  GET /robots.txt  404
          1 s  GET /busy        429
        106 s  GET /robots.txt  404
        107 s  GET /busy        200
        108 s  GET /next        200
        108 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p12_a_pause_outlives_a_shorter_one_and_the_process = example("P12", """
    crawl: /long /short /next
    set: delay=0 per_host=2 retries=0 robots=false
    at 3 s: kill and resume

    /long
        HTTP/1.1 429 Too Many Requests (after 0.5 s)
        Retry-After: 100

        HTTP/1.1 200 OK

    /short
        HTTP/1.1 429 Too Many Requests (after 1 s)
        Retry-After: 5

        HTTP/1.1 200 OK

    log:
            0 s  GET /long   429
            0 s  GET /short  429
        100.5 s  GET /next   200
        100.5 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p12_a_pause_outlives_two_processes = example("P12", """
    crawl: /busy
    set: robots=false
    at 10 s: kill and resume
    at 20 s: kill and resume

    /busy
        HTTP/1.1 429 Too Many Requests
        Retry-After: 100

        HTTP/1.1 200 OK

    log:
          0 s  GET /busy  429
        100 s  GET /busy  200
        100 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p12_a_pause_is_saved_before_its_body_has_come = example("P12", """
    crawl: /busy
    at 10 s: kill and resume

    /busy
        HTTP/1.1 429 Too Many Requests (the body takes 20 s)
        Retry-After: 100

        Slow down.

        HTTP/1.1 200 OK

    log:
          0 s  GET /robots.txt  404
          1 s  GET /busy        429
        101 s  GET /robots.txt  404
        102 s  GET /busy        200
        102 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p12_the_requests_of_middleware_are_paced_too = example("P12", """
    crawl: /1 /2
    middleware fetches: /token

    log:
        0 s  GET /robots.txt  404
        1 s  GET /1           200
        2 s  GET /token       200
        3 s  GET /2           200
        4 s  GET /token       200
        4 s  finished: 2 fetched, 0 failed, 0 pending
""")
