"""The edges of P9, P10 and P11: where requests and secrets may go."""

from sim.examples import example

# fmt: off

test_p9_a_links_redirect_stays_within_the_scope = example("P9", """
    crawl: /
    set: exclude=["secret"] robots=false

    /
        HTTP/1.1 200 OK

        <a href="/1"></a><a href="/2"></a><a href="/3"></a>

    /1
        HTTP/1.1 302 Found
        Location: https://b.example/

    /2
        HTTP/1.1 302 Found
        Location: https://a.example:8443/

    /3
        HTTP/1.1 302 Found
        Location: /secret

    log:
        0 s  GET /   200
        1 s  GET /1  302
        2 s  GET /2  302
        3 s  GET /3  302
        3 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_p9_no_parent_keeps_to_the_folder_where_the_seed_comes_to_rest = example("P9", """
    crawl: /latest
    set: no_parent=true robots=false

    /latest
        HTTP/1.1 302 Found
        Location: /docs/v2/index.html

    /docs/v2/index.html
        HTTP/1.1 200 OK

        <a href="/"></a><a href="/docs/v20/"></a><a href="%2e%2e/v1/"></a><a href="..%2Fv1/"></a>
        <a href="/docs%2Fv2/a"></a><a href="deep/a"></a><a href="away"></a>

    /docs/v2/away
        HTTP/1.1 302 Found
        Location: /blog/

    log:
        0 s  GET /latest              302
        1 s  GET /docs/v2/index.html  200
        2 s  GET /docs/v2/deep/a      200
        3 s  GET /docs/v2/away        302
        3 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p9_a_seeds_immediate_refresh_is_a_redirect_and_a_links_is_not = example("P9", """
    crawl: /
    set: robots=false max_depth=2

    /
        HTTP/1.1 200 OK

        <meta http-equiv="refresh" content="0; url=https://b.example/">

    https://b.example/
        HTTP/1.1 200 OK

        <link rel="next" href="/2">

    https://b.example/2
        HTTP/1.1 200 OK
        Refresh: 0; url=https://c.example/

    log:
        0 s  GET /                    200
        0 s  GET https://b.example/   200
        1 s  GET https://b.example/2  200
        1 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p9_a_subdomain_a_port_and_a_delayed_refresh_do_not_widen_it = example("P9", """
    crawl: /

    /
        HTTP/1.1 200 OK
        Refresh: 1; url=https://b.example/

        <a href="https://www.a.example/"></a><a href="https://a.example:8443/"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        1 s  finished: 1 fetched, 0 failed, 0 pending
""")

test_p9_exclude_wins_over_include = example("P9", """
    crawl: /
    set: include=["/docs/"] exclude=["old"]

    /
        HTTP/1.1 200 OK

        <a href="/docs/old"></a><a href="/docs/new"></a><a href="/blog"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        2 s  GET /docs/new    200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p9_a_sitemap_may_lie_outside_but_not_its_pages_nor_where_it_is_excluded = example("P9", """
    crawl: /
    set: sitemaps=true exclude=["secret"]

    /robots.txt
        HTTP/1.1 200 OK

        Sitemap: https://a.example/secret.xml
        Sitemap: https://cdn.example/map.xml

    https://cdn.example/map.xml
        HTTP/1.1 200 OK
        Content-Type: application/xml

        <urlset>
        <url><loc>https://cdn.example/page</loc></url>
        <url><loc>https://a.example/secret</loc></url>
        <url><loc>https://a.example/page</loc></url>
        </urlset>

    log:
        0 s  GET /robots.txt                     200
        1 s  GET /                               200
        1 s  GET https://cdn.example/robots.txt  404
        2 s  GET /page                           200
        2 s  GET https://cdn.example/map.xml     200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p9_nofollow_counts_in_every_form = example("P9", """
    crawl: /rel /meta /none /header

    /rel
        HTTP/1.1 200 OK

        <a href="/1" rel="noopener NoFollow"></a><a href="/1" rel="nofollow"></a>

    /meta
        HTTP/1.1 200 OK

        <a href="/2"></a><meta name="ROBOTS" content="noindex, NOFOLLOW">

    /none
        HTTP/1.1 200 OK

        <meta name="robots" content="none"><a href="/3"></a>

    /header
        HTTP/1.1 200 OK
        X-Robots-Tag: noarchive
        X-Robots-Tag: nofollow

        <a href="/4"></a><a href="/1"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /rel         200
        2 s  GET /meta        200
        3 s  GET /none        200
        4 s  GET /header      200
        4 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_p9_a_redirect_does_not_start_the_depth_again = example("P9", """
    crawl: /
    set: max_depth=1

    /
        HTTP/1.1 200 OK

        <a href="/old"></a>

    /old
        HTTP/1.1 301 Moved Permanently
        Location: /new

    /new
        HTTP/1.1 200 OK

        <a href="/far"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        2 s  GET /old         301
        3 s  GET /new         200
        3 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p9_a_nofollow_link_is_no_shorter_path = example("P9", """
    crawl: /
    set: max_depth=1

    /
        HTTP/1.1 200 OK

        <a href="/near"></a><a href="/far" rel="nofollow"></a>

    /near
        HTTP/1.1 200 OK

        <a href="/far"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /            200
        2 s  GET /near        200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p9_so_does_a_nofollow_that_names_our_agent = example("P9", """
    crawl: /header /meta
    set: user_agent=bot/1

    /header
        HTTP/1.1 200 OK
        X-Robots-Tag: bot: nofollow

        <a href="/1"></a>

    /meta
        HTTP/1.1 200 OK

        <meta name="bot" content="nofollow"><a href="/2"></a>

    log:
        0 s  GET /robots.txt  404
        1 s  GET /header      200
        2 s  GET /meta        200
        2 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p10_a_requests_own_secrets_stay_behind_at_another_port_scheme_or_host = example("P10", """
    set: robots=false
    show: Authorization X-Api-Key Cookie
    GET /port
        Authorization: sesame
    GET /scheme
        X-Api-Key: sesame
    GET /host
        Cookie: id=7

    /port
        HTTP/1.1 302 Found
        Location: https://a.example:8443/

    /scheme
        HTTP/1.1 302 Found
        Location: http://a.example/

    /host
        HTTP/1.1 302 Found
        Location: https://b.example/1

    https://b.example/1
        HTTP/1.1 302 Found
        Location: /2

    log:
        0 s  GET /port                    302  Authorization: sesame
        1 s  GET https://a.example:8443/  200
        2 s  GET /scheme                  302  X-Api-Key: sesame
        3 s  GET http://a.example/        200
        4 s  GET /host                    302  Cookie: id=7
        4 s  GET https://b.example/1      302
        5 s  GET https://b.example/2      200
        5 s  finished: 3 fetched, 0 failed, 0 pending
""")

test_p10_the_crawls_secrets_reach_no_other_origin_of_a_seeds_domain = example("P10", """
    crawl: /
    set: domains=["a.example"] robots=false headers={"Cookie":"id=7"} secret_headers={"X-Pass":"sesame"}
    show: Cookie X-Pass

    /
        HTTP/1.1 200 OK

        <a href="http://a.example/1"></a><a href="https://a.example:8443/2"></a>
        <a href="https://www.a.example/3"></a>

    log:
        0 s  GET /                         200  Cookie: id=7 X-Pass: sesame
        0 s  GET https://www.a.example/3   200
        1 s  GET http://a.example/1        200
        2 s  GET https://a.example:8443/2  200
        2 s  finished: 4 fetched, 0 failed, 0 pending
""")

test_p10_a_login_is_for_its_own_seed_and_no_redirect_of_robots_txt_takes_it_away = example("P10", """
    crawl: https://me:pw@a.example/ https://b.example/
    show: Authorization

    /robots.txt
        HTTP/1.1 301 Moved Permanently
        Location: https://cdn.example/rules

    log:
        0 s  GET /robots.txt                   301  Authorization: Basic bWU6cHc=
        0 s  GET https://b.example/robots.txt  404
        0 s  GET https://cdn.example/rules     200
        1 s  GET /                             200  Authorization: Basic bWU6cHc=
        1 s  GET https://b.example/            200
        1 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p10_a_cookie_keeps_to_its_host_path_scheme_and_time = example("P10", """
    crawl: /
    set: domains=a.example,b.example robots=false delay=5
    show: Cookie

    /
        HTTP/1.1 200 OK
        Set-Cookie: host=1
        Set-Cookie: wide=1; Domain=a.example
        Set-Cookie: safe=1; Secure
        Set-Cookie: shop=1; Path=/shop
        Set-Cookie: brief=1; Max-Age=7
        Set-Cookie: foreign=1; Domain=b.example
        Set-Cookie: suffix=1; Domain=example

        <a href="/shop/1"></a><a href="/shopping"></a><a href="http://a.example/plain"></a>
        <a href="https://www.a.example/"></a><a href="https://b.example/"></a>

    log:
         0 s  GET /                       200
         0 s  GET https://b.example/      200
         0 s  GET https://www.a.example/  200  Cookie: wide=1
         5 s  GET /shop/1                 200  Cookie: shop=1; host=1; wide=1; safe=1; brief=1
        10 s  GET /shopping               200  Cookie: host=1; wide=1; safe=1
        15 s  GET http://a.example/plain  200  Cookie: host=1; wide=1
        15 s  finished: 6 fetched, 0 failed, 0 pending
""")

test_p11_only_the_public_address_of_a_name_with_both_is_used = example("P11", """
    crawl: /
    set: domains=["a.example"] robots=false
    dns: a.example=2a00::1 both.a.example=10.0.0.7,2a00::2
    show: address

    /
        HTTP/1.1 200 OK

        <a href="https://both.a.example/"></a>

    log:
        0 s  GET /                        200  at 2a00::1
        0 s  GET https://both.a.example/  200  at 2a00::2
        0 s  finished: 2 fetched, 0 failed, 0 pending
""")

test_p11_a_private_seed_beside_a_public_one_opens_its_own_host_only = example("P11", """
    crawl: http://10.0.0.1/ / http://10.0.0.2/
    set: robots=false

    /
        HTTP/1.1 302 Found
        Location: http://10.0.0.3/

    log:
        0 s  GET http://10.0.0.1/  200
        0 s  GET http://10.0.0.2/  200
        0 s  GET /                 302
        0 s  finished: 3 fetched, 1 failed, 0 pending
""")

test_p11_no_redirect_or_sitemap_leads_to_one = example("P11", """
    crawl: /away https://b.example/
    set: sitemaps=true
    dns: inside.example=192.168.0.7

    /robots.txt
        HTTP/1.1 200 OK

        Sitemap: https://inside.example/map.xml

    /away
        HTTP/1.1 302 Found
        Location: https://inside.example/

    https://b.example/robots.txt
        HTTP/1.1 302 Found
        Location: https://inside.example/rules

    log:
        0 s  GET /robots.txt                   200
        0 s  GET https://b.example/robots.txt  302
        1 s  GET /away                         302
        1 s  finished: 2 fetched, 2 failed, 0 pending
""")

test_p11_every_private_range_counts_however_it_is_written = example("P11", """
    crawl: /
    set: domains=["a.example"] robots=false
    dns: 1.a.example=127.0.0.2 2.a.example=169.254.1.1 3.a.example=100.64.0.1 4.a.example=0.0.0.0
    dns: 5.a.example=fd00::1 6.a.example=::ffff:10.0.0.7 7.a.example=64:ff9b::a00:7
    dns: 8.a.example=2002:a00:7:: 9.a.example=224.0.0.1

    /
        HTTP/1.1 200 OK

        <a href="//1.a.example"></a><a href="//2.a.example"></a><a href="//3.a.example"></a>
        <a href="//4.a.example"></a><a href="//5.a.example"></a><a href="//6.a.example"></a>
        <a href="//7.a.example"></a><a href="//8.a.example"></a><a href="//9.a.example"></a>

    log:
        0 s  GET /  200
        0 s  finished: 10 fetched, 9 failed, 0 pending
""")
