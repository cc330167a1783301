"""The cache, agents and proxies that take turns, and the browser.

Each rule has its sentence, its examples and its properties. `docs/politeness.md` explains the examples.
"""

from spec.worlds import for_any_world

from sim.examples import example
from sim.recipes import Recipe
from sim.spec import check_rule

# fmt: off

# D1. P1 to P4 and P10 hold with a warm cache, and with agents and proxies that take turns.

test_d1_agents_that_take_turns_share_one_delay = example("D1", """
    crawl: /1 /2
    set: delay=5 user_agent=one/1,two/2
    show: User-Agent

    log:
         0 s  GET /robots.txt  404  User-Agent: one/1
         5 s  GET /1           200  User-Agent: two/2
        10 s  GET /2           200  User-Agent: one/1
        10 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_d1_a_revalidation_is_paced = example("D1", """
    crawl: /1 /2
    set: delay=5 cache=true
    at 100 s: crawl again
    show: If-None-Match

    /*
        HTTP/1.1 200 OK
        Cache-Control: no-cache
        ETag: "v1"

        HTTP/1.1 304 Not Modified

    log:
          0 s  GET /robots.txt  404
          5 s  GET /1           200
         10 s  GET /2           200
        100 s  GET /robots.txt  404
        105 s  GET /1           304  If-None-Match: "v1"
        110 s  GET /2           304  If-None-Match: "v1"
         10 s  finished: 2 fetched, 0 failed, 0 pending
        110 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_d1_holds_in_any_world(recipe):
    check_rule("D1", recipe)


# D2. A fresh cache hit is no exchange.

test_d2_only_the_stale_page_is_asked_for_again = example("D2", """
    crawl: /fresh /stale
    set: cache=true
    at 100 s: crawl again

    /fresh
        HTTP/1.1 200 OK
        Cache-Control: max-age=3600

    /stale
        HTTP/1.1 200 OK
        Cache-Control: max-age=60

    log:
          0 s  GET /robots.txt  404
          1 s  GET /fresh       200
          2 s  GET /stale       200
        100 s  GET /robots.txt  404
        101 s  GET /stale       200
          2 s  finished: 2 fetched, 0 failed, 0 pending
        101 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world(examples=10)
def test_d2_holds_in_any_world(recipe):
    check_rule("D2", recipe)


# D3. A cache hit obeys robots.txt.

test_d3_a_fresh_page_that_is_now_disallowed_is_not_handed_over = example("D3", """
    crawl: /page
    set: cache=true
    at 100000 s: crawl again

    /robots.txt
        HTTP/1.1 404 Not Found

        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /page

    /page
        HTTP/1.1 200 OK
        Cache-Control: max-age=999999

    log:
             0 s  GET /robots.txt  404
             1 s  GET /page        200
        100000 s  GET /robots.txt  200
             1 s  finished: 1 fetched, 0 failed, 0 pending
        100000 s  finished: 0 fetched, 0 failed, 0 pending
""")


@for_any_world(examples=10)
def test_d3_holds_in_any_world(recipe):
    check_rule("D3", recipe)


# D4. A dead proxy among good ones costs no page.

test_d4_the_next_proxy_takes_the_dead_ones_turn = example("D4", """
    crawl: /1 /2
    set: retries=0 proxies=http://dead.example,http://good.example
    show: proxy

    http://dead.example/
        (reset)

    log:
        0 s  GET /robots.txt  404  via good.example
        1 s  GET /1           200  via good.example
        2 s  GET /2           200  via good.example
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world(examples=10)
def test_d4_holds_in_any_world(recipe):
    check_rule("D4", recipe)


# D5. A proxy's refusal hides no robots.txt from the others. No other refused request goes another way.

test_d5_robots_txt_is_asked_for_by_another_proxy_and_a_refused_page_is_not = example("D5", """
    crawl: http://a.example/private http://a.example/members
    set: proxies=http://filter.example,http://open.example
    show: proxy

    http://a.example/robots.txt
        HTTP/1.1 403 Forbidden

        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /private

    http://a.example/members
        HTTP/1.1 403 Forbidden

    log:
        0 s  GET http://a.example/robots.txt  403  via filter.example
        1 s  GET http://a.example/robots.txt  200  via open.example
        2 s  GET http://a.example/members     403  via open.example
        2 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_d5_a_proxy_that_could_not_be_asked_for_robots_txt_gets_no_page = example("D5", """
    crawl: http://a.example/1 http://a.example/2
    set: proxies=http://filter.example,http://flaky.example
    show: proxy

    http://a.example/robots.txt
        HTTP/1.1 403 Forbidden

        (reset)

    log:
        0 s  GET http://a.example/robots.txt  403  via filter.example
        1 s  GET http://a.example/robots.txt  -    via flaky.example
        2 s  GET http://a.example/1           200  via filter.example
        3 s  GET http://a.example/2           200  via filter.example
        3 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_d5_a_proxy_whose_redirect_leads_nowhere_does_not_end_the_asking = example("D5", """
    crawl: http://a.example/private
    set: proxies=http://filter.example,http://lost.example,http://open.example

    http://a.example/robots.txt
        HTTP/1.1 403 Forbidden

        HTTP/1.1 302 Found
        Location: ftp://a.example/

        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /private

    log:
        0 s  GET http://a.example/robots.txt  403
        1 s  GET http://a.example/robots.txt  302
        2 s  GET http://a.example/robots.txt  200
        2 s  finished: 0 fetched, 0 failed, 0 pending
""")

test_d5_a_refused_page_is_asked_for_again_by_the_same_agent = example("D5", """
    crawl: /busy
    set: user_agent=one/1,two/2
    show: User-Agent

    /busy
        HTTP/1.1 429 Too Many Requests
        Retry-After: 10

        HTTP/1.1 200 OK

    log:
         0 s  GET /robots.txt  404  User-Agent: one/1
         1 s  GET /busy        429  User-Agent: two/2
        11 s  GET /busy        200  User-Agent: two/2
        11 s  finished: 1 fetched, 0 failed, 0 pending
""")


@for_any_world(examples=8)
def test_d5_holds_in_any_world(recipe):
    check_rule("D5", recipe)


# B1. The rules of politeness, but for P8 and P9, hold for a browser's requests and their redirects.

test_b1_a_pages_scripts_are_paced_and_obey_robots_txt = example("B1", """
    crawl: /
    set: render=always delay=5

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /private

    /
        HTTP/1.1 200 OK

        <a href="/">Home</a> <script src="/app.js"></script> <script src="/moved.js"></script>

    /moved.js
        HTTP/1.1 302 Found
        Location: /private/lib.js

    log:
         0 s  GET /robots.txt  200
         5 s  GET /            200
        10 s  GET /app.js      200
        15 s  GET /moved.js    302
        15 s  finished: 1 fetched, 0 failed, 0 pending
        the browser is closed
""")


@for_any_world()
def test_b1_holds_in_any_world(recipe):
    check_rule("B1", recipe)


# B2. Open pages are bounded, and the crawl closes its browser however it is stopped.

test_b2_a_crawl_that_is_cancelled_in_a_render_closes_the_browser = example("B2", """
    crawl: /
    set: render=always
    at 5 s: cancel

    /
        HTTP/1.1 200 OK

        <script src="/hangs.js"></script>

    /hangs.js
        (no answer)

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        2 s  GET /hangs.js    -
        5 s  interrupted: 0 fetched, 0 failed, 1 pending
        the browser is closed
""")


@for_any_world()
def test_b2_holds_in_any_world(recipe):
    check_rule("B2", recipe)


def test_these_worlds_take_the_detours():
    outcomes = [check_rule("D1", Recipe(seed, 2, 8, frozenset())) for seed in range(8)]
    log = [exchange for outcome in outcomes for exchange in outcome.case.log]
    assert any(outcome.report.cache_hits for outcome in outcomes)
    assert any(exchange.status == 304 for exchange in log)
    assert len({exchange.headers["user-agent"] for exchange in log}) == 3
    assert {len(outcome.options.http.proxies) for outcome in outcomes} == {0, 2, 3}
