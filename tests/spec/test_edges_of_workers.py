"""The edges of P12, P16 and S6 to S8: what workers that share a crawl owe each other and their hosts."""

from sim.examples import example

# fmt: off

test_p12_the_next_worker_waits_out_the_delay_as_it_cannot_know_the_last_request = example("P12", """
    crawl: /1
    set: delay=20 lease=10
    at 1 s: start a second worker
    at 5 s: cut the first off from Redis
    show: worker

    log:
         0.02 s  GET /robots.txt  404  from worker 1
        34.52 s  GET /robots.txt  404  from worker 2
        54.52 s  GET /1           200  from worker 2
""")

test_p12_a_pause_passes_to_the_next_worker = example("P12", """
    crawl: /busy
    set: lease=10
    at 2 s: start a second worker
    at 5 s: cut the first off from Redis
    show: worker

    /busy
        HTTP/1.1 429 Too Many Requests
        Retry-After: 100

        HTTP/1.1 200 OK

    log:
          0.02 s  GET /robots.txt  404  from worker 1
          1.02 s  GET /busy        429  from worker 1
        101.03 s  GET /robots.txt  404  from worker 2
        102.03 s  GET /busy        200  from worker 2
""")

test_p12_a_worker_that_needs_anothers_host_waits_for_its_turn_there = example("P12", """
    crawl: /1 /2 https://b.example/
    set: delay=10
    at 1 s: start a second worker
    show: worker

    https://b.example/robots.txt
        HTTP/1.1 404 Not Found

        HTTP/1.1 301 Moved Permanently
        Location: https://a.example/rules.txt

    log:
         0.02 s  GET /robots.txt                   404  from worker 1
         0.02 s  GET https://b.example/robots.txt  404  from worker 1
        10.02 s  GET /1                            200  from worker 1
        12.02 s  GET https://b.example/robots.txt  301  from worker 2
        23.52 s  GET /rules.txt                    200  from worker 2
        23.52 s  GET https://b.example/            200  from worker 2
        34.02 s  GET /2                            200  from worker 1
""")

test_p16_two_workers_divide_a_servers_allowance = example("P16", """
    crawl: /1 https://b.example/1 https://c.example/1 https://d.example/1
    crawl: /2 https://b.example/2 https://c.example/2 https://d.example/2
    set: delay=10 per_server=2 robots=false
    dns: a.example=93.184.216.34 b.example=93.184.216.34 c.example=93.184.216.34 d.example=93.184.216.34
    at 0 s: start a second worker
    show: worker

    log:
         0.02 s  GET /1                   200  from worker 1
         0.52 s  GET https://c.example/1  200  from worker 2
        10.02 s  GET https://b.example/1  200  from worker 1
        10.52 s  GET https://d.example/1  200  from worker 2
        20.02 s  GET /2                   200  from worker 1
        20.52 s  GET https://c.example/2  200  from worker 2
        30.02 s  GET https://b.example/2  200  from worker 1
        30.52 s  GET https://d.example/2  200  from worker 2
""")

test_s6_a_page_that_outlasts_three_leases_fails_and_its_neighbour_does_not = example("S6", """
    crawl: /stuck /fine
    set: lease=10 robots=false delay=0 per_host=2
    block on: /stuck
    show: items

    /fine
        HTTP/1.1 200 OK (after 0.5 s)

    log:
         0.02 s  GET /fine   200
         0.02 s  GET /stuck  200
        15.04 s  GET /stuck  200
        30.06 s  GET /stuck  200
        45.09 s  GET /fine   200
        items: /fine
""")

test_s7_a_commit_whose_reply_is_lost_counts_once = example("S7", """
    crawl: /1 /2
    set: lease=10
    at the commit of /1: lose its reply
    show: items

    log:
        0.02 s  GET /robots.txt  404
        1.02 s  GET /1           200
        2.02 s  GET /2           200
        items: /1 /2
""")

test_s7_a_pages_links_are_in_its_own_commit = example("S7", """
    crawl: /
    set: lease=10
    at the commit of /: cut its worker off
    at 2 s: start a second worker
    show: worker items

    /
        HTTP/1.1 200 OK

        <a href="/next"></a>

    log:
         0.02 s  GET /robots.txt  404  from worker 1
         1.02 s  GET /            200  from worker 1
        12.52 s  GET /robots.txt  404  from worker 2
        13.52 s  GET /next        200  from worker 2
        items: / /next
""")

test_s8_a_commit_that_comes_after_its_lease_is_refused = example("S8", """
    crawl: /1
    set: lease=10
    at the commit of /1: hold it up for two leases
    show: items

    log:
         0.02 s  GET /robots.txt  404
         1.02 s  GET /1           200
        22.04 s  GET /1           200
        items: /1
""")

test_s8_an_open_request_ends_with_the_lease = example("S8", """
    crawl: /slow
    set: lease=10
    at 2 s: start a second worker
    at 5 s: cut the first off from Redis
    show: worker ends

    /slow
        HTTP/1.1 200 OK (after 25 s)

    log:
         0.02 s  GET /robots.txt  404  from worker 1 until 0.02 s
         1.02 s  GET /slow        -    from worker 1 until 13.52 s
        15.52 s  GET /robots.txt  404  from worker 2 until 15.52 s
        16.52 s  GET /slow        200  from worker 2 until 41.52 s
""")
