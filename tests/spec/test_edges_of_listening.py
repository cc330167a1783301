"""The edges of P13 to P17, P19 and S10: what a host's answers call for."""

from sim.examples import example

# fmt: off

test_p13_failures_of_every_kind_add_up_and_the_pace_returns = example("P13", """
    crawl: /1 /2 /3 /4 /5 /6 /7 /ok/1 /ok/2
    set: retries=0 backoff=2 max_backoff=6 timeout=1 robots=false

    /1
        (reset)

    /2
        (no answer)

    /3
        HTTP/1.1 200 OK (cut short)

        Hello

    /4
        HTTP/1.1 403 Forbidden

    /5
        HTTP/1.1 599 Unknown

        HTTP/1.1 200 OK

    /6
        HTTP/1.1 500 Internal Server Error

        HTTP/1.1 200 OK

    /7
        HTTP/1.1 502 Bad Gateway

        HTTP/1.1 200 OK

    log:
         0 s  GET /1     -
         1 s  GET /2     -
         3 s  GET /3     200
         4 s  GET /4     403
         5 s  GET /5     599
         7 s  GET /6     500
        11 s  GET /7     502
        17 s  GET /ok/1  200
        18 s  GET /ok/2  200
        18 s  finished: 9 fetched, 3 failed, 0 pending
""")

test_p13_connections_that_are_lost_through_proxies_count = example("P13", """
    crawl: /1 /2 /3 /4 /5 /6 /7 /8
    set: retries=0 backoff=4 max_wait=10 robots=false proxies=http://p.example,http://q.example

    /*
        (reset)

    log:
         0 s  GET /1  -
         1 s  GET /1  -
         2 s  GET /2  -
         3 s  GET /2  -
         4 s  GET /3  -
         5 s  GET /3  -
         6 s  GET /4  -
         7 s  GET /4  -
         8 s  GET /5  -
         9 s  GET /5  -
        13 s  GET /6  -
        14 s  GET /6  -
        22 s  GET /7  -
        23 s  GET /7  -
        23 s  parked: 7 fetched, 7 failed, 1 pending
""")

test_s10_an_outage_behind_proxies_leaves_its_work_pending = example("S10", """
    crawl: /home /1 /2 /3
    set: retries=1 max_wait=10 proxies=http://p.example,http://q.example

    /home
        HTTP/1.1 200 OK

        (reset)

    /*
        (reset)

    log:
         0 s  GET /robots.txt  404
         1 s  GET /home        200
         2 s  GET /1           -
         3 s  GET /1           -
         4 s  GET /2           -
         5 s  GET /2           -
         6 s  GET /2           -
         7 s  GET /3           -
         8 s  GET /3           -
         9 s  GET /home        -
        11 s  GET /3           -
        15 s  GET /home        -
        23 s  GET /2           -
        23 s  parked: 1 fetched, 0 failed, 3 pending
""")

test_s10_an_outage_of_dns_fails_no_page = example("S10", """
    crawl: /1 /2
    set: delay=100 retries=0
    at 150 s: DNS fails
    at 250 s: DNS recovers

    log:
          0 s  GET /robots.txt  404
        100 s  GET /1           200
        300 s  GET /2           200
        300 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_s10_nor_does_an_outage_of_a_robots_txt_that_has_answered = example("S10", """
    crawl: /1 /2
    set: retries=0
    at 1.5 s: kill and resume

    /robots.txt
        HTTP/1.1 404 Not Found
        (reset)
        HTTP/1.1 404 Not Found

    log:
          0 s  GET /robots.txt  404
          1 s  GET /1           200
        2.5 s  GET /robots.txt  -
        3.5 s  GET /robots.txt  404
        4.5 s  GET /2           200
        4.5 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_s10_pages_that_failed_before_the_probe_did_are_all_tried_again = example("S10", """
    crawl: /home /1 /2 /3 /4 /5
    set: retries=0

    /home
        HTTP/1.1 200 OK
        HTTP/1.1 500 Internal Server Error

    /*
        HTTP/1.1 500 Internal Server Error
        HTTP/1.1 200 OK

    log:
         0 s  GET /robots.txt  404
         1 s  GET /home        200
         2 s  GET /1           500
         3 s  GET /2           500
         4 s  GET /3           500
         5 s  GET /4           500
         6 s  GET /5           500
         7 s  GET /home        500
         9 s  GET /2           200
        10 s  GET /1           200
        11 s  GET /3           200
        12 s  GET /4           200
        13 s  GET /5           200
        13 s  finished: 6 fetched, 0 failed, 0 pending
""")

test_p14_the_gap_stops_at_max_backoff_and_follows_a_slow_error_too = example("P14", """
    crawl: /slower /error /last
    set: max_backoff=5 retries=0

    /slower
        HTTP/1.1 200 OK (after 8 s)

    /error
        HTTP/1.1 404 Not Found (after 1.5 s)

    log:
         0 s  GET /robots.txt  404
         1 s  GET /slower      200
        14 s  GET /error       404
        17 s  GET /last        200
        17 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p14_a_crawl_delay_is_a_delay_too = example("P14", """
    crawl: /slow /next
    set: delay=0

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Crawl-delay: 1

    /slow
        HTTP/1.1 200 OK (after 5 s)

    log:
         0 s  GET /robots.txt  200
         1 s  GET /slow        200
        11 s  GET /next        200
        11 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p15_a_unix_time_is_read_against_the_servers_clock = example("P15", """
    crawl: /seconds /milliseconds /lists /some-left /last

    /seconds
        HTTP/1.1 200 OK
        Date: Sun, 09 Sep 2001 01:46:40 GMT
        X-RateLimit-Remaining: 0
        X-RateLimit-Reset: 1000000060

    /milliseconds
        HTTP/1.1 404 Not Found
        Date: Sun, 09 Sep 2001 01:46:40 GMT
        X-RateLimit-Remaining: 0
        X-RateLimit-Reset: 1000000030000

    /lists
        HTTP/1.1 200 OK
        RateLimit-Remaining: 0, 0, 5
        RateLimit-Reset: 2, 20, 900

    /some-left
        HTTP/1.1 200 OK
        RateLimit-Remaining: 10
        RateLimit-Reset: 900

    log:
          0 s  GET /robots.txt    404
          1 s  GET /seconds       200
         61 s  GET /milliseconds  404
         91 s  GET /lists         200
        111 s  GET /some-left     200
        112 s  GET /last          200
        112 s  finished: 5 fetched, 0 failed, 0 pending
""")

test_p15_a_quota_holds_on_a_redirect_and_without_adaptive = example("P15", """
    crawl: /old
    set: adaptive=false

    /old
        HTTP/1.1 308 Permanent Redirect
        Location: /new
        Retry-After: 5
        RateLimit: "minute";r=0;t=60

    log:
         0 s  GET /robots.txt  404
         1 s  GET /old         308
        61 s  GET /new         200
        61 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p16_behind_a_proxy_a_registrable_domain_is_the_server = example("P16", """
    crawl: /
    set: delay=10 per_server=1 robots=false domains=a.example,b.example proxies=["http://p.example"]

    /
        HTTP/1.1 200 OK

        <a href="https://www.a.example/"></a><a href="https://b.example/"></a>

    log:
         0 s  GET /                       200
         0 s  GET https://b.example/      200
        10 s  GET https://www.a.example/  200
        10 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p17_a_challenge_whose_body_is_cut_is_not_retried_and_its_cookie_is_not_kept = example("P17", """
    crawl: /cut /aws /next
    show: Cookie

    /cut
        HTTP/1.1 200 OK (cut short)
        cf-mitigated: challenge

        Wait a moment

    /aws
        HTTP/1.1 202 Accepted
        x-amzn-waf-action: challenge
        Set-Cookie: pass=1

        <a href="/beyond"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /cut         200
        2 s  GET /aws         202
        3 s  GET /next        200
        3 s  finished: 3 fetched, 2 failed, 0 pending
""")

test_p17_three_park_the_host_without_adaptive_too = example("P17", """
    crawl: /1 /2 /3 /4
    set: adaptive=false

    /*
        HTTP/1.1 402 Payment Required

    log:
        0 s  GET /robots.txt  404
        1 s  GET /1           402
        2 s  GET /2           402
        3 s  GET /3           402
        3 s  parked: 3 fetched, 3 failed, 1 pending
""")

test_p19_what_came_of_a_cut_body_and_the_body_of_an_error_are_paid_for = example("P19", """
    crawl: /cut /gone /next
    # With their headers, the half is 62 bytes and the 404 is 72.
    set: delay=0 bandwidth=1 retries=0 robots=false adaptive=false

    /cut
        HTTP/1.1 200 OK (cut short)

        12345678901234567890

    /gone
        HTTP/1.1 404 Not Found

        12345678901234567890

    log:
          0 s  GET /cut   200
         62 s  GET /gone  404
        134 s  GET /next  200
        134 s  finished: 3 fetched, 1 failed, 0 pending
""")

test_p19_a_debt_outlives_the_process = example("P19", """
    crawl: /twenty /next
    set: delay=0 bandwidth=1 robots=false
    at 10 s: kill and resume

    /twenty
        HTTP/1.1 200 OK

        12345678901234567890

    log:
         0 s  GET /twenty  200
        72 s  GET /next    200
        72 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p17_a_second_redirect_does_not_ask_for_a_refused_page_again = example("P17", """
    crawl: /old /older

    /old*
        HTTP/1.1 301 Moved Permanently
        Location: /new

    /new
        HTTP/1.1 403 Forbidden
        cf-mitigated: challenge

    log:
        0 s  GET /robots.txt  404
        1 s  GET /old         301
        2 s  GET /new         403
        3 s  GET /older       301
        3 s  finished: 2 fetched, 1 failed, 0 pending
""")
