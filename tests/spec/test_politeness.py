"""P1 to P12: pacing, robots.txt, pauses, retries, scope and secrets.

Each rule has its sentence, its examples and its properties. `docs/politeness.md` explains the examples.
"""

from spec.worlds import for_any_world

from sim.examples import example
from sim.spec import check_rule
from trio_crawl import Request
from trio_crawl.testing import Reply, Web, simulate

# fmt: off

# P1. Two requests to a host arrive at least its delay apart, whatever their kind, port, scheme or agent.
#     Crawl-delay only raises the delay, and jitter only adds. With `spacing="sent"` they leave that far
#     apart.

test_p1_the_ports_of_a_host_share_its_delay = example("P1", """
    crawl: / https://a.example:8443/

    log:
        0 s  GET /robots.txt                        404
        1 s  GET /                                  200
        2 s  GET https://a.example:8443/robots.txt  404
        3 s  GET https://a.example:8443/            200
        3 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p1_the_delay_is_counted_from_the_answer_for_a_hop_too = example("P1", """
    crawl: /old
    set: delay=2

    /old
        HTTP/1.1 301 Moved Permanently (after 0.5 s)
        Location: /new

    log:
          0 s  GET /robots.txt  404
          2 s  GET /old         301
        4.5 s  GET /new         200
        4.5 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p1_a_crawl_delay_raises_the_delay_and_never_lowers_it = example("P1", """
    crawl: /1 /2 https://b.example/1 https://b.example/2
    set: delay=2

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Crawl-delay: 10

    https://b.example/robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Crawl-delay: 1

    log:
         0 s  GET /robots.txt                   200
         0 s  GET https://b.example/robots.txt  200
         2 s  GET https://b.example/1           200
         4 s  GET https://b.example/2           200
        10 s  GET /1                            200
        20 s  GET /2                            200
        20 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_p1_a_hop_to_another_host_waits_for_that_hosts_delay = example("P1", """
    crawl: /old https://b.example/
    set: delay=2

    /old
        HTTP/1.1 301 Moved Permanently (after 0.5 s)
        Location: https://b.example/new

    log:
        0 s  GET /robots.txt                   404
        0 s  GET https://b.example/robots.txt  404
        2 s  GET /old                          301
        2 s  GET https://b.example/            200
        4 s  GET https://b.example/new         200
        4 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p1_holds_in_any_world(recipe):
    check_rule("P1", recipe)


# P2. Open requests never exceed `per_host` on a host, nor `concurrency` in a process.

test_p2_a_request_is_open_until_its_last_byte = example("P2", """
    crawl: /1 /2 /3
    set: delay=0 per_host=2

    /*
        HTTP/1.1 200 OK (the body takes 5 s)

        Hello

    log:
         0 s  GET /robots.txt  404
         0 s  GET /1           200
         0 s  GET /2           200
         5 s  GET /3           200
        10 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p2_hosts_share_the_concurrency = example("P2", """
    crawl: / https://b.example/
    set: delay=0 concurrency=1

    /
        HTTP/1.1 200 OK (after 1 s)

    https://b.example/
        HTTP/1.1 200 OK (after 1 s)

    log:
        0 s  GET /robots.txt                   404
        0 s  GET /                             200
        0 s  GET https://b.example/robots.txt  404
        1 s  GET https://b.example/            200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p2_holds_in_any_world(recipe):
    check_rule("P2", recipe)


# P3. Nothing is asked of an origin before its robots.txt is known. It is fetched once a run, and again when
#     24 hours old, or within ten minutes if it failed. Its own redirects, five at most, are paced but exempt
#     from P3, P4, P9 and S1.

test_p3_pages_wait_for_a_slow_robots_txt = example("P3", """
    crawl: /1 /2
    set: delay=0 per_host=4

    /robots.txt
        HTTP/1.1 404 Not Found (after 20 s)

    log:
         0 s  GET /robots.txt  404
        20 s  GET /1           200
        20 s  GET /2           200
        20 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p3_it_is_fetched_again_after_a_day = example("P3", """
    crawl: /1 /2 /3
    set: delay=30000

    log:
             0 s  GET /robots.txt  404
         30000 s  GET /1           200
         60000 s  GET /2           200
         90000 s  GET /robots.txt  404
        120000 s  GET /3           200
        120000 s  finished: 3 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p3_holds_in_any_world(recipe):
    check_rule("P3", recipe)


@for_any_world(examples=5)
def test_p3_holds_over_days(recipe):
    check_rule("P3-days", recipe)


# P4. No disallowed URL is requested, by any route. The rules in force when it is sent count.

test_p4_a_redirect_does_not_lead_past_the_rules = example("P4", """
    crawl: /private /door

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /private

    /door
        HTTP/1.1 302 Found
        Location: /private/room

    log:
        0 s  GET /robots.txt  200
        1 s  GET /door        302
        1 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p4_a_queued_page_obeys_the_newer_rules = example("P4", """
    crawl: /1 /2 /3 /4
    set: delay=30000

    /robots.txt
        HTTP/1.1 404 Not Found

        HTTP/1.1 200 OK

        User-agent: *
        Disallow: /3

    log:
             0 s  GET /robots.txt  404
         30000 s  GET /1           200
         60000 s  GET /2           200
         90000 s  GET /robots.txt  200
        120000 s  GET /4           200
        120000 s  finished: 3 fetched, 0 failed, 0 pending
""")


@for_any_world(examples=5)
def test_p4_holds_over_days(recipe):
    check_rule("P4-days", recipe)


@for_any_world()
def test_p4_holds_in_any_world(recipe):
    check_rule("P4", recipe)


def test_p4_holds_with_p1_for_an_agent_that_a_request_names():
    rules = Reply("User-agent: foo\nDisallow: /no\nCrawl-delay: 30")
    seeds = [
        Request(f"https://a.example/{name}", headers={"user-agent": "Foo/1"}) for name in ("no", "a", "b")
    ]
    run = simulate(Web({"https://a.example/robots.txt": rules}), seeds)
    run.check()
    assert [(each.url[17:], each.arrived) for each in run.log] == [("/robots.txt", 0), ("/a", 30), ("/b", 60)]


# P5. When robots.txt fails with a 429, a 5xx, a challenge or no answer, the last good copy stays in force.
#     With none, the crawler stays out.

test_p5_an_error_or_silence_keeps_the_crawler_out_and_a_403_does_not = example("P5", """
    crawl: / https://b.example/ https://c.example/
    set: retries=0 max_wait=3

    /robots.txt
        HTTP/1.1 500 Internal Server Error

    https://b.example/robots.txt
        (reset)

    https://c.example/robots.txt
        HTTP/1.1 403 Forbidden

    log:
        0 s  GET /robots.txt                   500
        0 s  GET https://b.example/robots.txt  -
        0 s  GET https://c.example/robots.txt  403
        1 s  GET https://c.example/            200
        1 s  finished: 3 fetched, 2 failed, 0 pending
""")


@for_any_world()
def test_p5_holds_in_any_world(recipe):
    check_rule("P5", recipe)


# P6. Once a Retry-After is known, nothing goes to that host before it ends. A later, shorter one does not
#     shorten it.

test_p6_a_pause_is_for_the_whole_host_and_may_be_a_date = example("P6", """
    crawl: /busy /other
    set: retries=0

    /busy
        HTTP/1.1 503 Service Unavailable
        Date: Mon, 01 Jan 2001 12:00:00 GMT
        Retry-After: Mon, 01 Jan 2001 12:05:00 GMT

    log:
          0 s  GET /robots.txt  404
          1 s  GET /busy        503
        301 s  GET /other       200
        301 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p6_a_later_shorter_pause_does_not_overwrite = example("P6", """
    crawl: /long /short https://b.example/
    set: delay=0 per_host=2 retries=0

    /long
        HTTP/1.1 429 Too Many Requests (after 0.5 s)
        Retry-After: 100

    /short
        HTTP/1.1 429 Too Many Requests (after 1 s)
        Retry-After: 5

    https://b.example/
        HTTP/1.1 200 OK (after 10 s)

        <a href="https://a.example/next">found after the short pause</a>

    log:
            0 s  GET /robots.txt                   404
            0 s  GET /long                         429
            0 s  GET /short                        429
            0 s  GET https://b.example/robots.txt  404
            0 s  GET https://b.example/            200
        100.5 s  GET /next                         200
        100.5 s  finished: 4 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p6_holds_in_any_world(recipe):
    check_rule("P6", recipe)


# P7. A 429 or 503 without Retry-After pauses the host too.

test_p7_a_bare_429_holds_back_other_pages = example("P7", """
    crawl: /busy /other
    # The pause is drawn from 10 to 20 s.
    set: retries=0 backoff=20

    /busy
        HTTP/1.1 429 Too Many Requests

    log:
            0 s  GET /robots.txt  404
            1 s  GET /busy        429
        19.44 s  GET /other       200
        19.44 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p7_holds_in_any_world(recipe):
    check_rule("P7", recipe)


# P8. A page is tried at most `1 + retries` times, only for retryable causes, each time after its backoff. A
#     POST is tried again only if it is marked idempotent. Probes, attempts that met an outage, and ranges
#     that add 1 MiB to a file do not count.

test_p8_a_500_is_retried_at_growing_gaps_and_a_404_is_not = example("P8", """
    crawl: /gone /broken
    # The gaps are drawn from 5 to 10 s, and from 10 to 20 s.
    set: retries=2 backoff=10 adaptive=false

    /gone
        HTTP/1.1 404 Not Found

    /broken
        HTTP/1.1 500 Internal Server Error

    log:
            0 s  GET /robots.txt  404
            1 s  GET /gone        404
            2 s  GET /broken      500
        11.22 s  GET /broken      500
         28.8 s  GET /broken      500
         28.8 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p8_holds_in_any_world(recipe):
    check_rule("P8", recipe)


# P9. Nothing is requested out of scope, too deep, or through a nofollow link alone. With `no_parent`, the
#     scope on a seed's site is the folder where the seed comes to rest. Sitemaps may lie outside the scope,
#     and so may requisites, unless they are excluded.

test_p9_only_one_of_these_links_is_followed = example("P9", """
    crawl: /
    set: domains=["a.example"] max_depth=1

    /
        HTTP/1.1 200 OK

        <a href="https://nota.example/">out of scope</a>
        <a href="/login" rel="nofollow">nofollow</a>
        <a href="/near">one step</a>

    /near
        HTTP/1.1 200 OK

        <a href="/far">two steps</a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        2 s  GET /near        200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p9_requisites_may_lie_outside_but_lead_nowhere = example("P9", """
    crawl: /
    set: requisites=true exclude=["ad"] max_depth=1

    /
        HTTP/1.1 200 OK

        <link rel="stylesheet" href="https://cdn.example/site.css">
        <img src="/ad.png"> <object data="/map"></object>

    /map
        HTTP/1.1 200 OK

        <a href="/behind">a requisite's link</a>

    https://cdn.example/site.css
        HTTP/1.1 200 OK
        Content-Type: text/css

        @font-face { src: url(serif.woff2) }

    log:
        0 s  GET /robots.txt                      404
        1 s  GET /                                200
        1 s  GET https://cdn.example/robots.txt   404
        2 s  GET /map                             200
        2 s  GET https://cdn.example/site.css     200
        3 s  GET https://cdn.example/serif.woff2  200
        3 s  finished: 4 fetched, 0 failed, 0 pending
""")


@for_any_world(examples=5)
def test_p9_holds_with_requisites(recipe):
    check_rule("P9-requisites", recipe)


@for_any_world()
def test_p9_holds_in_any_world(recipe):
    check_rule("P9", recipe)


@for_any_world(examples=5)
def test_p9_holds_with_no_parent(recipe):
    check_rule("P9-folders", recipe)


# P10. Every request names its agent. Credentials reach seed origins only, and cookies go only where RFC 6265
#      sends them. A Referer never carries credentials, tells another origin more than its own, or goes from
#      https to http.

test_p10_secrets_do_not_follow_a_redirect_to_another_origin = example("P10", """
    crawl: / /away
    set: domains=a.example,b.example user_agent=bot/1 headers={"Authorization":"sesame"}
    show: User-Agent Authorization Cookie

    /
        HTTP/1.1 200 OK
        Set-Cookie: id=7

    /away
        HTTP/1.1 302 Found
        Location: https://b.example/

    log:
        0 s  GET /robots.txt                   404  User-Agent: bot/1 Authorization: sesame
        1 s  GET /                             200  User-Agent: bot/1 Authorization: sesame
        2 s  GET /away                         302  User-Agent: bot/1 Authorization: sesame Cookie: id=7
        2 s  GET https://b.example/robots.txt  404  User-Agent: bot/1
        3 s  GET https://b.example/            200  User-Agent: bot/1
        3 s  finished: 2 fetched, 0 failed, 0 pending
""")


test_p10_a_referer_tells_less_at_each_step_away = example("P10", """
    crawl: /in?key=1
    set: domains=a.example,b.example,c.example robots=false
    show: Referer

    /in?key=1
        HTTP/1.1 200 OK

        <a href="/near">near</a> <a href="/away">away</a> <a href="http://c.example/">plain</a>

    /away
        HTTP/1.1 302 Found
        Location: https://b.example/

    https://b.example/
        HTTP/1.1 302 Found
        Location: https://a.example/back

    log:
        0 s  GET /in?key=1           200
        0 s  GET http://c.example/   200
        1 s  GET /near               200  Referer: https://a.example/in?key=1
        2 s  GET /away               302  Referer: https://a.example/in?key=1
        2 s  GET https://b.example/  302  Referer: https://a.example/
        3 s  GET /back               200  Referer: https://a.example/
        3 s  finished: 4 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p10_holds_in_any_world(recipe):
    check_rule("P10", recipe)


# P11. A crawl from public seeds connects to no private address, by link, redirect, sitemap or DNS answer.

test_p11_a_public_name_with_a_private_address_is_not_reached = example("P11", """
    crawl: /
    set: domains=["a.example"]
    dns: intranet.a.example=10.0.0.7

    /
        HTTP/1.1 200 OK

        <a href="https://intranet.a.example/">private</a>
        <a href="https://www.a.example/">public</a>

    log:
        0 s  GET /robots.txt                       404
        1 s  GET /                                 200
        1 s  GET https://www.a.example/robots.txt  404
        2 s  GET https://www.a.example/            200
        2 s  finished: 3 fetched, 1 failed, 0 pending
""")


@for_any_world()
def test_p11_holds_in_any_world(recipe):
    check_rule("P11", recipe)


# P12. P1 to P11 hold across a crash and resume, rounds and workers, and all but P8 and P9 under any
#      middleware. Only a pause or an attempt not yet committed at a crash is excused.

test_p12_a_pause_outlives_the_process = example("P12", """
    crawl: /busy /next
    set: retries=0
    at 10 s: kill and resume

    /busy
        HTTP/1.1 429 Too Many Requests
        Retry-After: 100

        HTTP/1.1 200 OK

    log:
          0 s  GET /robots.txt  404
          1 s  GET /busy        429
        101 s  GET /robots.txt  404
        102 s  GET /busy        200
        103 s  GET /next        200
        103 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p12_a_crawl_delay_outlives_the_process = example("P12", """
    crawl: /1 /2
    at 25 s: kill and resume

    /robots.txt
        HTTP/1.1 200 OK

        User-agent: *
        Crawl-delay: 20

    log:
         0 s  GET /robots.txt  200
        20 s  GET /1           200
        45 s  GET /robots.txt  200
        65 s  GET /2           200
        65 s  finished: 2 fetched, 0 failed, 0 pending
""")


@for_any_world()
def test_p12_holds_under_any_middleware(recipe):
    check_rule("P12-middleware", recipe)


@for_any_world()
def test_p12_holds_across_crashes(recipe):
    check_rule("P12", recipe)


@for_any_world(examples=12)
def test_p12_holds_across_workers(recipe):
    check_rule("P12-workers", recipe)
