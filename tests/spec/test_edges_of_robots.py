"""The edges of P3, P4, P5 and P18: when robots.txt is asked for, and what it binds."""

from sim.examples import example

# fmt: off

test_p3_each_scheme_has_its_own = example("P3", """
    crawl: /page http://a.example/page

    http://a.example/robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /

    log:
        0 s  GET /robots.txt                  404
        1 s  GET /page                        200
        2 s  GET http://a.example/robots.txt  200
        2 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p3_it_expires_for_a_request_that_waits_at_the_gate = example("P3", """
    crawl: /
    set: delay=30000 render=always max_wait=1e6

    /
        HTTP/1.1 200 OK

        <script src="/1.js"></script><script src="/2.js"></script>

    log:
             0 s  GET /robots.txt  404
         30000 s  GET /            200
         60000 s  GET /1.js        200
         90000 s  GET /robots.txt  404
        120000 s  GET /2.js        200
        120000 s  finished: 1 fetched, 0 failed, 0 pending
        the browser is closed
""")

test_p3_a_failure_is_asked_about_again_though_a_copy_stands_in = example("P3", """
    crawl: /1 /2 /3
    set: retries=0 max_wait=1e6

    /robots.txt
        HTTP/1.1 404 Not Found

        HTTP/1.1 500 Internal Server Error

        HTTP/1.1 404 Not Found

    /1
        HTTP/1.1 429 Too Many Requests
        Retry-After: 90000

    /2
        HTTP/1.1 429 Too Many Requests
        Retry-After: 600

    log:
            0 s  GET /robots.txt  404
            1 s  GET /1           429
        90001 s  GET /robots.txt  500
        90002 s  GET /2           429
        90602 s  GET /robots.txt  404
        90603 s  GET /3           200
        90603 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p3_five_redirects_are_followed_and_not_a_sixth = example("P3", """
    crawl: /no https://b.example/no
    set: delay=0

    /robots.txt
        HTTP/1.1 301 Moved Permanently
        Location: /r2

    https://b.example/robots.txt
        HTTP/1.1 301 Moved Permanently (after 1 s)
        Location: https://a.example/r1

    /r1
        HTTP/1.1 301 Moved Permanently
        Location: /r2

    /r2
        HTTP/1.1 301 Moved Permanently
        Location: /r3

    /r3
        HTTP/1.1 301 Moved Permanently
        Location: /r4

    /r4
        HTTP/1.1 301 Moved Permanently
        Location: /r5

    /r5
        HTTP/1.1 301 Moved Permanently
        Location: /rules

    /rules
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /no

    log:
        0 s  GET /robots.txt                   301
        0 s  GET /r2                           301
        0 s  GET /r3                           301
        0 s  GET /r4                           301
        0 s  GET /r5                           301
        0 s  GET /rules                        200
        0 s  GET https://b.example/robots.txt  301
        1 s  GET /r1                           301
        1 s  GET /r2                           301
        1 s  GET /r3                           301
        1 s  GET /r4                           301
        1 s  GET /r5                           301
        1 s  GET https://b.example/no          200
        1 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p3_so_has_each_port = example("P3", """
    crawl: /page https://a.example:8443/page

    https://a.example:8443/robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /

    log:
        0 s  GET /robots.txt                        404
        1 s  GET /page                              200
        2 s  GET https://a.example:8443/robots.txt  200
        2 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p4_a_probe_obeys_the_newer_rules = example("P4", """
    crawl: /home /1 /2 /3 /4 /5 /6
    # After five failures in a row, /home would be asked for again.
    set: retries=0 max_wait=1e6

    /robots.txt
        HTTP/1.1 404 Not Found

        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /home

    /home
        HTTP/1.1 200 OK
        RateLimit: "day";r=0;t=90000

    /6
        HTTP/1.1 200 OK

    /*
        HTTP/1.1 500 Internal Server Error

    log:
            0 s  GET /robots.txt  404
            1 s  GET /home        200
        90001 s  GET /robots.txt  200
        90002 s  GET /1           500
        90003 s  GET /2           500
        90004 s  GET /3           500
        90005 s  GET /4           500
        90006 s  GET /5           500
        90007 s  GET /6           200
        90007 s  finished: 7 fetched, 0 failed, 0 pending
""")

test_p4_a_byte_order_mark_and_comments_hide_no_rule = example("P4", """
    crawl: /no /nor /yes

    /robots.txt
        HTTP/1.1 200 OK

        \ufeffUser-agent: * # everyone
        Disallow: /no$ # a bare CR ends this line\rDisallow: /nor

    log:
        0 s  GET /robots.txt  200
        1 s  GET /yes         200
        1 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p4_every_group_that_names_us_counts_however_its_paths_are_spelled = example("P4", """
    crawl: /first /~second /yes

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: trio-crawl
        User-agent: other
        Disallow: /first

        User-agent: other
        User-agent: trio-crawl
        Disallow: /%7Esecond

    log:
        0 s  GET /robots.txt  200
        1 s  GET /yes         200
        1 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p4_no_other_kind_of_line_ends_a_group = example("P4", """
    crawl: /1 /2 /3 /4 /5 /yes

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Sitemap: https://a.example/sitemap.xml
        Disallow: /1
        Crawl-delay: 1
        Disallow: /2
        Content-Signal: search=yes
        Disallow: /3
        Host: a.example
        Disallow: /4
        Disallow:
        Disallow: /5

    log:
        0 s  GET /robots.txt  200
        1 s  GET /yes         200
        1 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p4_a_retry_obeys_the_newer_rules = example("P4", """
    crawl: /page
    set: max_wait=1e6

    /robots.txt
        HTTP/1.1 404 Not Found

        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /page

    /page
        HTTP/1.1 503 Service Unavailable
        Retry-After: 90000

    log:
            0 s  GET /robots.txt  404
            1 s  GET /page        503
        90001 s  GET /robots.txt  200
        90001 s  finished: 1 fetched, 1 failed, 0 pending
""")

test_p4_a_refusal_to_any_of_our_agents_holds = example("P4", """
    crawl: /one /two /all
    set: user_agent=one/1,two/1

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: ONE
        Disallow: /one
        User-agent: two
        Disallow: /two
        User-agent: *
        Disallow: /

    log:
        0 s  GET /robots.txt  200
        1 s  GET /all         200
        1 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p4_every_method_and_a_sitemap_obey = example("P4", """
    crawl: /
    HEAD /no/head
    POST /no/form
    set: sitemaps=true

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /no
        Sitemap: https://a.example/no/map.xml
        Sitemap: https://a.example/map.xml

    /map.xml
        HTTP/1.1 200 OK
        Content-Type: application/xml

        <urlset><url><loc>https://a.example/no/listed</loc></url></urlset>

    log:
        0 s  GET /robots.txt  200
        1 s  GET /            200
        2 s  GET /map.xml     200
        2 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p4_a_hop_obeys_the_rules_of_the_origin_that_it_leads_to = example("P4", """
    crawl: /door

    /door
        HTTP/1.1 302 Found
        Location: https://a.example:8443/room

    https://a.example:8443/robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /room

    log:
        0 s  GET /robots.txt                        404
        1 s  GET /door                              302
        2 s  GET https://a.example:8443/robots.txt  200
        2 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p4_any_2xx_has_rules_and_the_longest_decides = example("P4", """
    crawl: /a/open /a/open/shut /A /b.pdf.pdf /b.pdf?x /c?sort=1 /%7Ed /x/../a

    /robots.txt
        HTTP/1.1 202 Accepted

        User-agent: *
        Allow: /a/open
        Disallow: /a
        Disallow: /a/open/shut
        Disallow: /*.pdf$
        Disallow: /*?sort=
        Disallow: /~d

    log:
        0 s  GET /robots.txt  202
        1 s  GET /a/open      200
        2 s  GET /A           200
        3 s  GET /b.pdf?x     200
        3 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p4_the_rules_stay_in_force_while_robots_txt_fails = example("P4", """
    crawl: /1 /2 /3 /4 /private
    set: delay=300 retries=0 max_wait=100000

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /private

        HTTP/1.1 500 Internal Server Error

    /3
        HTTP/1.1 429 Too Many Requests
        Retry-After: 90000

    /4
        HTTP/1.1 200 OK

        <a href="/private/room"></a> <a href="/5"></a>

    log:
            0 s  GET /robots.txt  200
          300 s  GET /1           200
          600 s  GET /2           200
          900 s  GET /3           429
        90900 s  GET /robots.txt  500
        91200 s  GET /4           200
        91500 s  GET /robots.txt  500
        91800 s  GET /5           200
        91800 s  finished: 5 fetched, 0 failed, 0 pending
""")

test_p5_every_kind_of_failure_keeps_the_crawler_out = example("P5", """
    crawl: https://429.example/ https://520.example/ https://999.example/ https://challenge.example/
    crawl: https://cut.example/ https://silent.example/ https://tls.example/ https://moved.example/
    set: retries=0 timeout=5 adaptive=false
    bad certificate at: https://tls.example/robots.txt

    https://429.example/robots.txt
        HTTP/1.1 429 Too Many Requests

    https://520.example/robots.txt
        HTTP/1.1 520 Unknown

    https://999.example/robots.txt
        HTTP/1.1 999 Unknown

    https://challenge.example/robots.txt
        HTTP/1.1 403 Forbidden
        cf-mitigated: challenge

    https://cut.example/robots.txt
        HTTP/1.1 200 OK (cut short)

        User-agent: *

    https://silent.example/robots.txt
        (no answer)

    https://moved.example/robots.txt
        HTTP/1.1 301 Moved Permanently
        Location: /rules

    https://moved.example/rules
        HTTP/1.1 500 Internal Server Error

    log:
        0 s  GET https://429.example/robots.txt        429
        0 s  GET https://520.example/robots.txt        520
        0 s  GET https://999.example/robots.txt        999
        0 s  GET https://challenge.example/robots.txt  403
        0 s  GET https://cut.example/robots.txt        200
        0 s  GET https://moved.example/robots.txt      301
        0 s  GET https://silent.example/robots.txt     -
        1 s  GET https://moved.example/rules           500
        5 s  finished: 8 fetched, 8 failed, 0 pending
""")

test_p5_the_last_good_copy_outlasts_two_failures_and_comes_before_allow = example("P5", """
    crawl: /1 /2 /3 /4 /no
    set: retries=0 max_wait=1e6 robots_unreachable=allow

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /no

        HTTP/1.1 500 Internal Server Error

    /1
        HTTP/1.1 429 Too Many Requests
        Retry-After: 90000

    /2
        HTTP/1.1 429 Too Many Requests
        Retry-After: 600

    /4
        HTTP/1.1 200 OK

        <a href="/no/more"></a>

    log:
            0 s  GET /robots.txt  200
            1 s  GET /1           429
        90001 s  GET /robots.txt  500
        90002 s  GET /2           429
        90602 s  GET /robots.txt  500
        90603 s  GET /3           200
        90604 s  GET /4           200
        90604 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_p18_a_script_may_add_a_refusal_and_lifts_none = example("P18", """
    crawl: /adds /lifts /free
    set: purpose=ai-train render=always
    show: items

    /adds
        HTTP/1.1 200 OK

        <template><meta name="robots" content="noai"></template>

    /lifts
        HTTP/1.1 200 OK

        <meta name="robots" content="noai"><template>Hello</template>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /adds        200
        2 s  GET /lifts       200
        3 s  GET /free        200
        3 s  finished: 3 fetched, 0 failed, 0 pending
        items: /free
        the browser is closed
""")

test_p18_a_refusal_holds_at_the_end_of_a_redirect = example("P18", """
    crawl: /to-art /to-reserved
    set: purpose=ai-train
    show: items

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Content-Usage: /art train-ai=n

    /to-art
        HTTP/1.1 302 Found
        Location: /art

    /to-reserved
        HTTP/1.1 302 Found
        Location: /reserved

    /reserved
        HTTP/1.1 200 OK
        TDM-Reservation: 1

    log:
        0 s  GET /robots.txt   200
        1 s  GET /to-art       302
        2 s  GET /to-reserved  302
        3 s  GET /reserved     200
        3 s  finished: 2 fetched, 0 failed, 0 pending
        items:
""")

test_p18_a_refusal_wins_a_tie_and_a_spiders_item_is_withheld_and_counted = example("P18", """
    crawl: /tie /reserved
    set: purpose=ai-train spider=true
    show: items skipped

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Content-Usage: /tie train-ai=y
        Content-Usage: /tie train-ai=n

    /reserved
        HTTP/1.1 200 OK
        TDM-Reservation: 1

        <a href="/free">Its links are still followed.</a>

    log:
        0 s  GET /robots.txt  200
        1 s  GET /reserved    200
        2 s  GET /free        200
        2 s  finished: 2 fetched, 0 failed, 0 pending
        skipped: purpose=2
        items: /free
""")
