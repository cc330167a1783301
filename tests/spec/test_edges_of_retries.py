"""The edges of P8 and P12: what is tried again, how often and when."""

from sim.examples import example

# fmt: off

test_p8_only_a_method_that_may_be_repeated_is_retried = example("P8", """
    set: retries=1 backoff=0.1 robots=false adaptive=false
    POST /post
    PATCH /patch
    LOCK /lock
    PUT /put
    DELETE /delete
    HEAD /head

    /*
        HTTP/1.1 500 Internal Server Error

    log:
        0 s  POST /post      500
        1 s  PATCH /patch    500
        2 s  LOCK /lock      500
        3 s  PUT /put        500
        4 s  PUT /put        500
        5 s  DELETE /delete  500
        6 s  DELETE /delete  500
        7 s  HEAD /head      500
        8 s  HEAD /head      500
        8 s  finished: 6 fetched, 0 failed, 0 pending
""")

test_p8_a_post_with_no_answer_is_not_sent_again = example("P8", """
    crawl: /
    POST /reset
    POST /silent
    set: timeout=5

    /reset
        (reset)

    /silent
        (no answer)

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        2 s  POST /reset      -
        3 s  POST /silent     -
        8 s  finished: 3 fetched, 2 failed, 0 pending
""")

test_p8_a_post_stays_one_after_a_307_and_is_a_get_after_a_303 = example("P8", """
    set: retries=1 backoff=0.1 robots=false adaptive=false
    POST /keep
    POST /see

    /keep
        HTTP/1.1 307 Temporary Redirect
        Location: /broken/1

    /see
        HTTP/1.1 303 See Other
        Location: /broken/2

    /broken/*
        HTTP/1.1 500 Internal Server Error

    log:
        0 s  POST /keep      307
        1 s  POST /broken/1  500
        2 s  POST /see       303
        3 s  GET /broken/2   500
        4 s  GET /broken/2   500
        4 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p8_a_chain_shares_its_retries = example("P8", """
    crawl: /old
    set: retries=2 backoff=0.1 adaptive=false

    /old
        HTTP/1.1 500 Internal Server Error

        HTTP/1.1 302 Found
        Location: /new

    /new
        HTTP/1.1 500 Internal Server Error

    log:
        0 s  GET /robots.txt  404
        1 s  GET /old         500
        2 s  GET /old         302
        3 s  GET /new         500
        4 s  GET /new         500
        4 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p8_a_redirects_target_backs_off_too = example("P8", """
    crawl: /old
    # The waits are drawn from 5 to 10 s, and from 10 to 20 s.
    set: retries=2 backoff=10 adaptive=false

    /old
        HTTP/1.1 302 Found
        Location: /new

    /new
        HTTP/1.1 500 Internal Server Error

    log:
            0 s  GET /robots.txt  404
            1 s  GET /old         302
            2 s  GET /new         500
        11.22 s  GET /new         500
         28.8 s  GET /new         500
         28.8 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p8_lost_answers_are_retried_and_refusals_are_not = example("P8", """
    crawl: /401 /403 /410 /501 /cut /silent
    set: retries=1 backoff=0.1 timeout=5 robots=false adaptive=false

    /401
        HTTP/1.1 401 Unauthorized

    /403
        HTTP/1.1 403 Forbidden

    /410
        HTTP/1.1 410 Gone

    /501
        HTTP/1.1 501 Not Implemented

    /cut
        HTTP/1.1 200 OK (cut short)

        Hello

    /silent
        (no answer)

    log:
         0 s  GET /401     401
         1 s  GET /403     403
         2 s  GET /410     410
         3 s  GET /501     501
         4 s  GET /cut     200
         5 s  GET /cut     200
         6 s  GET /silent  -
        12 s  GET /silent  -
        17 s  finished: 6 fetched, 2 failed, 0 pending
""")

test_p8_only_the_statuses_that_are_set_are_retried = example("P8", """
    crawl: /409 /500
    set: retries=1 backoff=0.1 statuses=[409] adaptive=false

    /409
        HTTP/1.1 409 Conflict

    /500
        HTTP/1.1 500 Internal Server Error

    log:
        0 s  GET /robots.txt  404
        1 s  GET /409         409
        2 s  GET /409         409
        3 s  GET /500         500
        3 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p8_a_short_retry_after_does_not_shorten_the_backoff = example("P8", """
    crawl: /
    # The gap is drawn from 10 to 20 s.
    set: retries=1 backoff=20

    /
        HTTP/1.1 503 Service Unavailable
        Retry-After: 2

        HTTP/1.1 200 OK

    log:
            0 s  GET /robots.txt  404
            1 s  GET /            503
        19.44 s  GET /            200
        19.44 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p8_robots_txt_has_one_free_try_among_proxies_and_no_more = example("P8", """
    crawl: /
    set: retries=1 backoff=10 proxies=http://p.example,http://q.example

    /robots.txt
        (reset)

    log:
            0 s  GET /robots.txt  -
            1 s  GET /robots.txt  -
        10.22 s  GET /robots.txt  -
        10.22 s  finished: 1 fetched, 1 failed, 0 pending
""")

test_p8_a_backoff_that_has_grown_holds_after_a_crash = example("P8", """
    crawl: /
    # The gaps are drawn from 5 to 10 s, from 10 to 20 s, and from 20 to 40 s.
    set: retries=3 backoff=10 robots=false adaptive=false
    at 28 s: kill and resume

    /
        HTTP/1.1 500 Internal Server Error

    log:
            0 s  GET /  500
         9.22 s  GET /  500
         26.8 s  GET /  500
        55.21 s  GET /  500
        55.21 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p8_a_failed_robots_txt_is_not_asked_for_again_with_each_page = example("P8", """
    crawl: /1 /2
    set: delay=5 retries=0 robots_unreachable=allow

    /robots.txt
        HTTP/1.1 500 Internal Server Error

    log:
         0 s  GET /robots.txt  500
         5 s  GET /1           200
        10 s  GET /2           200
        10 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p8_a_robots_txt_in_an_outage_is_asked_for_at_gaps_that_double = example("P8", """
    crawl: /1 /2
    set: retries=0 backoff=10
    # The first run learns that the origin answers, so the second takes its failures for an outage.
    at 1.5 s: kill and resume

    /robots.txt
        HTTP/1.1 404 Not Found
        HTTP/1.1 500 Internal Server Error
        HTTP/1.1 500 Internal Server Error
        HTTP/1.1 404 Not Found

    log:
           0 s  GET /robots.txt  404
           1 s  GET /1           200
         2.5 s  GET /robots.txt  500
        12.5 s  GET /robots.txt  500
        32.5 s  GET /robots.txt  404
        33.5 s  GET /2           200
        33.5 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p12_a_crash_gives_back_no_retry_and_cuts_no_backoff = example("P12", """
    crawl: /broken
    # The backoff is drawn from 10 to 20 s.
    set: retries=1 backoff=20 adaptive=false
    at 5 s: kill and resume

    /broken
        HTTP/1.1 500 Internal Server Error

    log:
            0 s  GET /robots.txt  404
            1 s  GET /broken      500
        19.44 s  GET /robots.txt  404
        20.44 s  GET /broken      500
        20.44 s  finished: 1 fetched, 0 failed, 0 pending
""")
