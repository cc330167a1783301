"""The edges of S1, S3, S7 and L1: which URLs are asked for, and how many."""

from sim.examples import example

# fmt: off

test_s1_a_redirect_to_a_known_page_does_not_fetch_it_again = example("S1", """
    crawl: /page /1 /2

    /1
        HTTP/1.1 301 Moved Permanently
        Location: /page#top

    /2
        HTTP/1.1 301 Moved Permanently
        Location: /page?utm_source=2

    log:
        0 s  GET /robots.txt  404
        1 s  GET /page        200
        2 s  GET /1           301
        3 s  GET /2           301
        3 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_s1_a_link_to_where_a_redirect_ended_does_not_fetch_it_again = example("S1", """
    crawl: /old

    /old
        HTTP/1.1 301 Moved Permanently
        Location: /new

    /new
        HTTP/1.1 200 OK

        <a href="/new"></a><a href="/old"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /old         301
        2 s  GET /new         200
        2 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_s1_a_session_id_makes_no_new_page = example("S1", """
    crawl: /

    /
        HTTP/1.1 200 OK

        <a href="/page?PHPSESSID=0123456789abcdef0123456789abcdef"></a>
        <a href="/page?PHPSESSID=fedcba9876543210fedcba9876543210"></a>

    log:
        0 s  GET /robots.txt                                       404
        1 s  GET /                                                 200
        2 s  GET /page?PHPSESSID=0123456789abcdef0123456789abcdef  200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_s3_spare_slots_do_not_overspend_a_hosts_budget = example("S3", """
    crawl: /1 /2 /3 /4 /5
    set: pages_per_host=3 delay=0.1 spacing=sent per_host=5

    /*
        HTTP/1.1 200 OK (after 1 s)

    log:
          0 s  GET /robots.txt  404
        0.1 s  GET /1           200
        0.2 s  GET /2           200
        0.3 s  GET /3           200
        1.3 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_s3_a_retry_and_a_hop_cost_no_page = example("S3", """
    crawl: /old /2 /3
    set: pages=2 backoff=0.1

    /old
        HTTP/1.1 500 Internal Server Error

        HTTP/1.1 301 Moved Permanently
        Location: /new

    log:
        0 s  GET /robots.txt  404
        1 s  GET /old         500
        2 s  GET /old         301
        3 s  GET /new         200
        4 s  GET /2           200
        4 s  max_pages: 2 fetched, 0 failed, 1 pending
""")

test_s3_the_item_budget_is_exact_though_more_pages_are_open = example("S3", """
    crawl: /1 /2 /3
    set: items=2 delay=0 per_host=3
    show: items

    /1
        HTTP/1.1 200 OK (after 0.1 s)

    /2
        HTTP/1.1 200 OK (after 0.2 s)

    /3
        HTTP/1.1 200 OK (after 0.3 s)

    log:
          0 s  GET /robots.txt  404
          0 s  GET /1           200
          0 s  GET /2           200
          0 s  GET /3           200
        0.3 s  max_items: 3 fetched, 0 failed, 0 pending
        items: /1 /2
""")

test_s3_no_retry_starts_after_the_time_budget = example("S3", """
    crawl: /
    set: seconds=5 backoff=20

    /
        HTTP/1.1 500 Internal Server Error

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            500
        5 s  max_duration: 0 fetched, 0 failed, 1 pending
""")

test_s3_nothing_starts_after_the_last_error_allowed = example("S3", """
    crawl: /1 /2 /3
    set: errors=2 retries=0 adaptive=false

    /*
        (reset)

    log:
        0 s  GET /robots.txt  404
        1 s  GET /1           -
        2 s  GET /2           -
        2 s  max_errors: 2 fetched, 2 failed, 1 pending
""")

test_l1_a_shorter_path_found_late_passes_through_a_redirect_at_no_cost = example("L1", """
    crawl: / https://b.example/
    set: max_depth=2 robots=false

    /
        HTTP/1.1 200 OK

        <a href="/detour"></a>

    /detour
        HTTP/1.1 200 OK

        <a href="/old"></a>

    /old
        HTTP/1.1 301 Moved Permanently
        Location: /hub

    /hub
        HTTP/1.1 200 OK

        <a href="/leaf"></a>

    https://b.example/
        HTTP/1.1 200 OK (after 10 s)

        <a href="https://a.example/old"></a>

    log:
         0 s  GET /                   200
         0 s  GET https://b.example/  200
         1 s  GET /detour             200
         2 s  GET /old                301
         3 s  GET /hub                200
        10 s  GET /leaf               200
        10 s  finished: 5 fetched, 0 failed, 0 pending
""")

test_l1_a_plain_link_counts_after_a_nofollow_one = example("L1", """
    crawl: /1 /2

    /1
        HTTP/1.1 200 OK

        <a href="/page" rel="nofollow"></a>

    /2
        HTTP/1.1 200 OK

        <a href="/page"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /1           200
        2 s  GET /2           200
        3 s  GET /page        200
        3 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_l1_a_link_that_is_disallowed_for_its_tracking_is_fetched_without_it = example("L1", """
    crawl: /

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /*utm_

    /
        HTTP/1.1 200 OK

        <a href="/page?utm_source=x"></a>

    log:
        0 s  GET /robots.txt  200
        1 s  GET /            200
        2 s  GET /page        200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_s7_a_retry_and_a_hosts_spent_budget_outlive_the_process = example("S7", """
    crawl: /flaky /2 /3
    # The backoff is drawn from 10 to 20 s.
    set: pages_per_host=2 backoff=20
    at 1.5 s: kill and resume
    show: items

    /flaky
        HTTP/1.1 500 Internal Server Error

        HTTP/1.1 200 OK

    log:
            0 s  GET /robots.txt  404
            1 s  GET /flaky       500
          2.5 s  GET /robots.txt  404
          3.5 s  GET /2           200
        19.44 s  GET /flaky       200
        19.44 s  finished: 2 fetched, 0 failed, 0 pending
        items: /2 /flaky
""")
