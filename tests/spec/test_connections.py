"""W1 to W6: the real transport, over byte streams in memory.

Each rule has its sentence, its examples and its properties. `docs/politeness.md` explains the examples.
"""

from spec.worlds import for_any_world

from sim.examples import example
from sim.spec import check_rule

# fmt: off

# W1. A request that meets a closing connection, and its repeat, keep every delay, limit and pause.

test_w1_a_dropped_request_goes_again_after_the_delay_and_costs_no_retry = example("W1", """
    crawl: /
    set: delay=5 retries=0
    show: connections

    /
        (reset)

        HTTP/1.1 200 OK

    log:
         0 s  GET /robots.txt  404  on connection 1
         5 s  GET /            -    on connection 1
        10 s  GET /            200  on connection 2
        10 s  finished: 1 fetched, 0 failed, 0 pending
        connections left open: 0
""")

test_w1_a_new_connection_goes_to_an_address_that_the_guard_has_passed = example("W1", """
    crawl: /
    dns: a.example=93.184.216.35 www.a.example=93.184.216.34,10.0.0.7
    set: domains=["a.example"] robots=false
    show: address connections

    /
        HTTP/1.1 200 OK

        <a href="https://www.a.example/"></a>

    log:
        0 s  GET /                       200  at 93.184.216.35 on connection 1
        0 s  GET https://www.a.example/  200  at 93.184.216.34 on connection 2
        0 s  finished: 2 fetched, 0 failed, 0 pending
        connections left open: 0
""")


@for_any_world(examples=6)
def test_w1_holds_in_any_world(recipe):
    check_rule("W1", recipe)


# W2. A page's item has the status and the whole body that the server sent for its URL.

test_w2_a_body_that_is_cut_short_gives_no_item = example("W2", """
    crawl: /length /chunks /whole
    set: retries=0
    show: connections items

    /length
        HTTP/1.1 200 OK (cut short)

        <p>Only half of this arrives.

    /chunks
        HTTP/1.1 200 OK (cut short)
        Transfer-Encoding: chunked

        <p>Only half of this arrives.

    log:
        0 s  GET /robots.txt  404  on connection 1
        1 s  GET /length      200  on connection 1
        2 s  GET /chunks      200  on connection 2
        3 s  GET /whole       200  on connection 3
        3 s  finished: 3 fetched, 2 failed, 0 pending
        items: /whole
        connections left open: 0
""")

test_w2_a_slow_body_is_read_from_its_first_byte_to_its_last = example("W2", """
    crawl: /
    show: connections

    /
        HTTP/1.1 200 OK (the body takes 5 s)
        Transfer-Encoding: chunked

        <a href="/first"></a> <a href="/last"></a>

    log:
        0 s  GET /robots.txt  404  on connection 1
        1 s  GET /            200  on connection 1
        6 s  GET /first       200  on connection 1
        7 s  GET /last        200  on connection 1
        7 s  finished: 3 fetched, 0 failed, 0 pending
        connections left open: 0
""")

test_w2_early_hints_are_no_answer_and_a_body_may_come_with_its_head = example("W2", """
    crawl: /
    show: connections

    /
        HTTP/1.1 200 OK (early hints first)

        <a href="/next"></a>

    log:
        0 s  GET /robots.txt  404  on connection 1
        1 s  GET /            200  on connection 1
        2 s  GET /next        200  on connection 1
        2 s  finished: 2 fetched, 0 failed, 0 pending
        connections left open: 0
""")


@for_any_world(examples=6)
def test_w2_holds_in_any_world(recipe):
    check_rule("W2", recipe)


# W3. A connection carries well-formed requests, for the one origin that it was opened to.

test_w3_another_port_has_its_own_connection = example("W3", """
    crawl: / https://a.example:8443/
    show: connections

    log:
        0 s  GET /robots.txt                        404  on connection 1
        1 s  GET /                                  200  on connection 1
        2 s  GET https://a.example:8443/robots.txt  404  on connection 2
        3 s  GET https://a.example:8443/            200  on connection 2
        3 s  finished: 2 fetched, 0 failed, 0 pending
        connections left open: 0
""")

test_w3_so_has_another_name_at_the_same_address = example("W3", """
    crawl: /
    dns: a.example=93.184.216.34 b.example=93.184.216.34
    show: connections

    /
        HTTP/1.1 301 Moved Permanently
        Location: https://b.example/

    log:
        0 s  GET /robots.txt                   404  on connection 1
        1 s  GET /                             301  on connection 1
        1 s  GET https://b.example/robots.txt  404  on connection 2
        2 s  GET https://b.example/            200  on connection 2
        2 s  finished: 1 fetched, 0 failed, 0 pending
        connections left open: 0
""")


@for_any_world(examples=6)
def test_w3_holds_in_any_world(recipe):
    check_rule("W3", recipe)


# W4. A connection is used again only after a clean exchange, and for a request that can be repeated.

test_w4_a_connection_ends_with_an_answer_that_says_so_or_is_not_read_to_its_end = example("W4", """
    crawl: /closes /slow /next
    set: timeout=10 retries=0
    show: connections

    /closes
        HTTP/1.1 200 OK
        Connection: close

    /slow
        HTTP/1.1 200 OK (the body takes 60 s)

        <p>Too late.

    log:
         0 s  GET /robots.txt  404  on connection 1
         1 s  GET /closes      200  on connection 1
         2 s  GET /slow        200  on connection 2
        12 s  GET /next        200  on connection 3
        12 s  finished: 3 fetched, 1 failed, 0 pending
        connections left open: 0
""")

test_w4_so_does_one_with_stray_bytes_or_that_the_server_has_closed = example("W4", """
    crawl: /stray /hangs-up /next
    show: connections

    /stray
        HTTP/1.1 200 OK (stray bytes follow)
        Transfer-Encoding: chunked

        <p>In pieces.

    /hangs-up
        HTTP/1.1 200 OK (then the server hangs up)

    log:
        0 s  GET /robots.txt  404  on connection 1
        1 s  GET /stray       200  on connection 1
        2 s  GET /hangs-up    200  on connection 2
        3 s  GET /next        200  on connection 3
        3 s  finished: 3 fetched, 0 failed, 0 pending
        connections left open: 0
""")


@for_any_world(examples=6)
def test_w4_holds_in_any_world(recipe):
    check_rule("W4", recipe)


# W5. A healthy idle connection is used again, except by a probe, a POST or a repeat after a drop.

test_w5_one_connection_serves_a_page_in_chunks_a_redirect_and_an_error = example("W5", """
    crawl: /chunks /old
    show: connections

    /chunks
        HTTP/1.1 200 OK
        Transfer-Encoding: chunked

        <p>In pieces.

    /old
        HTTP/1.1 301 Moved Permanently
        Location: /gone

    /gone
        HTTP/1.1 410 Gone

    log:
        0 s  GET /robots.txt  404  on connection 1
        1 s  GET /chunks      200  on connection 1
        2 s  GET /old         301  on connection 1
        3 s  GET /gone        410  on connection 1
        3 s  finished: 2 fetched, 0 failed, 0 pending
        connections left open: 0
""")


@for_any_world(examples=6)
def test_w5_holds_in_any_world(recipe):
    check_rule("W5", recipe)


# W6. However a crawl ends, it leaves no connection open.

test_w6_a_cancelled_crawl_closes_an_idle_connection_and_one_that_waits = example("W6", """
    crawl: / https://b.example/
    show: connections
    at 5 s: cancel

    https://b.example/
        (no answer)

    log:
        0 s  GET /robots.txt                   404  on connection 1
        0 s  GET https://b.example/robots.txt  404  on connection 2
        1 s  GET /                             200  on connection 1
        1 s  GET https://b.example/            -    on connection 2
        5 s  interrupted: 1 fetched, 0 failed, 1 pending
        connections left open: 0
""")


@for_any_world(examples=6)
def test_w6_holds_in_any_world(recipe):
    check_rule("W6", recipe)
