"""Checks of simulated sites."""

import pytest

from trio_crawl import Budget, Http, Politeness, Retry, Scope
from trio_crawl.testing import Reply, Web

SITE, OTHER = "https://site.example", "https://other.example"


def page(*hrefs, **fields):
    return Reply("".join(f'<a href="{href}">link</a>\n' for href in hrefs), **fields)


def to(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location, **headers})


def web_of(routes, **options):
    return Web({SITE + url if url[0] == "/" else url: route for url, route in routes.items()}, **options)


def urls(findings):
    return [finding.url.removeprefix(SITE) for finding in findings]


def verdicts(report):
    return urls(report.broken), urls(report.unchecked), urls(report.redirected)


def asked(web, origin=OTHER):
    pages = [each for each in web.log if each.url.startswith(origin) and "robots.txt" not in each.url]
    return [(each.method, each.url.removeprefix(origin)) for each in pages]


@pytest.mark.parametrize("origin", [SITE, OTHER])
@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        *((Reply(status=status), "broken") for status in (301, 400, 404, 410, 500, 503)),
        *((Reply(status=status), "unchecked") for status in (401, 403, 429, 999)),
        *((Reply("ab", fault=fault), "broken") for fault in ("reset", "stall")),
        (Reply(status=204), None),
    ],
)
def test_the_verdict_on_an_answer(checked, origin, reply, verdict):
    report = checked(web_of({"/": page(f"{origin}/x"), f"{origin}/x": reply}))
    found = [name for name in ("broken", "unchecked", "redirected") if getattr(report, name)]
    assert found == ([verdict] if verdict else [])
    assert (report.checked, report.complete) == (1 if verdict == "unchecked" else 2, True)


def test_a_dead_host_is_broken_but_one_that_keeps_us_out_is_unchecked(checked):
    hosts = ["nameless", "reset", "failing", "closed"]
    routes = {
        "/": page(*(f"https://{name}.example/" for name in hosts), "/hop", "http://10.0.0.1/"),
        "/hop": to("https://closed.example/behind"),
        "https://reset.example/*": Reply(fault="reset"),
        "https://failing.example/robots.txt": Reply(status=500),
        "https://closed.example/robots.txt": Reply("User-agent: *\nDisallow: /"),
    }
    report = checked(web_of(routes, dns={"nameless.example": []}))
    assert urls(report.broken) == ["https://nameless.example/", "https://reset.example/"]
    assert urls(report.unchecked) == [
        "http://10.0.0.1/",
        *(f"https://{n}.example/" for n in sorted(hosts[2:])),
        "/hop",
    ]


def test_a_retry_that_works_clears_the_link(checked):
    web = web_of({"/": page("/x"), "/x": [Reply(status=503), page()]})
    assert verdicts(checked(web, retry=Retry())) == ([], [], [])


@pytest.mark.parametrize("retries", [0, 2])
@pytest.mark.parametrize(("origin", "stop_reason"), [(SITE, "parked"), (OTHER, "finished")])
def test_links_on_a_parked_host_are_unchecked(checked, origin, stop_reason, retries):
    pause = Reply(status=429, headers={"Retry-After": "9999"})
    web = web_of({"/": page(f"{origin}/a", f"{origin}/b"), f"{origin}/a": pause})
    report = checked(web, retry=Retry(retries=retries))
    assert (report.broken, len(report.unchecked), report.stop_reason) == ([], 2, stop_reason)
    assert report.unchecked[1].reason.startswith("parked")


def test_an_accepted_status_works_and_is_asked_for_once(checked):
    web = web_of({"/": page(f"{OTHER}/x#a"), f"{OTHER}/x": Reply(status=429)})
    assert verdicts(checked(web, accept=[429], retry=Retry())) == ([], [], [])
    assert len(asked(web)) == 1


@pytest.mark.parametrize(
    "routes", [{"/": Reply(status=403)}, {"/robots.txt": Reply("User-agent: *\nDisallow: /")}]
)
def test_a_seed_that_cannot_be_checked_leaves_the_check_incomplete(checked, routes):
    report = checked(web_of(routes), accept=[403])
    assert (urls(report.unchecked), report.complete, report.stop_reason) == (["/"], False, "unchecked_seed")


def test_where_a_seed_redirects_is_inside(checked):
    web = web_of({"/": to(f"{OTHER}/"), f"{OTHER}/": page("a"), f"{OTHER}/a": page("gone")})
    assert verdicts(checked(web, external=False)) == ([f"{OTHER}/gone"], [], ["/"])


def test_a_site_that_comes_inside_late_is_read_after_all(checked):
    routes = {
        "/": page(f"{OTHER}/a"),
        "https://slow.example/": Reply(status=302, headers={"Location": f"{OTHER}/"}, latency=20),
        f"{OTHER}/": page(),
        f"{OTHER}/a": page("gone"),
    }
    for external in (True, False):
        report = checked(web_of(routes), [SITE, "slow.example"], external=external)
        assert verdicts(report)[:2] == ([f"{OTHER}/gone"], [])


def test_what_is_excluded_is_never_requested(checked):
    routes = {"/": page("/no", f"{OTHER}/no", "/hop", "/#L1"), "/hop": to("/no/more")}
    report = checked(web := web_of(routes), scope=Scope(exclude=["/no", r"#L\d+$"]))
    assert verdicts(report) == ([], [], ["/hop"])
    assert not [each for each in web.log if "/no" in each.url]


def test_what_is_not_included_is_checked_but_not_followed(checked):
    web = web_of({"/": page("/docs/", "/blog/", "/gone"), "/docs/": page("gone"), "/blog/": page("gone")})
    assert urls(checked(web, scope=Scope(include="/docs/")).broken) == ["/docs/gone", "/gone"]


def test_depth_is_the_shortest_way_whatever_answers_first(checked):
    routes = {"/": page("/slow", "/a"), "/slow": page("/c", latency=9), "/a": page("/b"), "/b": page("/c")}
    web = web_of({**routes, "/c": page("/d", f"{OTHER}/gone"), "/d": page("/e")})
    report = checked(web, scope=Scope(max_depth=3), politeness=Politeness(delay=0, per_host=4))
    assert verdicts(report) == ([f"{OTHER}/gone"], ["/e"], [])
    assert report.complete
    assert ("GET", "/e") not in asked(web, SITE)


@pytest.mark.parametrize(
    ("budget", "stop_reason"),
    [
        (Budget(pages=2), "max_pages"),
        (Budget(pages_per_host=2), "max_pages_per_host"),
        (Budget(seconds=2.5), "max_duration"),
    ],
)
def test_what_a_budget_cuts_off_is_unchecked(checked, budget, stop_reason):
    report = checked(web_of({"/": page("/a", "/b")}), budget=budget)
    assert (verdicts(report), report.complete, report.stop_reason) == (
        (["/a"], ["/b"], []),
        False,
        stop_reason,
    )


def test_a_failed_head_alone_is_never_called_broken(checked):
    report = checked(web_of({"/": page(f"{OTHER}/x")}), budget=Budget(pages=2))
    assert (verdicts(report), report.complete) == (([], [f"{OTHER}/x"], []), False)


@pytest.mark.parametrize("gate_is_linked", [False, True])
def test_a_cookie_bounce_is_neither_a_loop_nor_a_move(checked, gate_is_linked):
    def guarded(request):
        return page("/gone") if "cookie" in request.headers else to("/gate")

    links = ["/a", "/gate"] if gate_is_linked else ["/a"]
    web = web_of({"/": page(*links), "/a": guarded, "/gate": to("/a", **{"Set-Cookie": "seen=1"})})
    assert verdicts(checked(web)) == (["/gone"], [], links[1:])


def test_the_tail_of_an_overlong_chain_is_judged_by_itself(checked):
    chain = {f"/{n}": to(f"/{n + 1}") for n in range(4)}
    web = web_of({"/": page("/0", "/late"), "/late": page("/2", latency=20), **chain, "/4": page()})
    report = checked(web, http=Http(max_redirects=3), politeness=Politeness(delay=0, per_host=2))
    assert verdicts(report) == (["/0"], [], ["/2"])


def test_a_fragment_in_a_location_replaces_the_links_own(checked):
    routes = {"/good": to("/t#here"), "/bad": to("/t#gone"), "/t": Reply("<p id=here>")}
    web = web_of({"/": page("/good#other", "/bad", "/t#/route", "/t#TOP", "/t#HERE"), **routes})
    assert verdicts(checked(web)) == (["/bad", "/t#HERE"], ["/t#/route"], ["/good"])
    assert asked(web, SITE).count(("GET", "/t")) == 1


def test_an_outside_page_is_read_only_for_a_fragment(checked):
    routes = {
        "/": page(f"{OTHER}/plain", f"{OTHER}/early#a", f"{OTHER}/late", f"{OTHER}/pdf", "/next"),
        "/next": page(f"{OTHER}/late#a", f"{OTHER}/late#b", f"{OTHER}/late#readme", f"{OTHER}/pdf#page=2"),
        f"{OTHER}/pdf": Reply(headers={"Content-Type": "application/pdf"}),
        f"{OTHER}/*": Reply("<a id=a href=further></a><p id=user-content-readme>"),
    }
    assert verdicts(checked(web := web_of(routes))) == ([f"{OTHER}/late#b"], [], [])
    heads = [("HEAD", path) for path in ("/late", "/pdf", "/plain")]
    assert sorted(asked(web)) == [("GET", "/early"), ("GET", "/late"), *heads]


def test_the_get_after_a_failed_head_downloads_no_large_body(checked):
    def no_head(request):
        return Reply(status=405) if request.method == "HEAD" else Reply("x" * 200_000, transfer=1000)

    web = web_of({"/": page(f"{OTHER}/x"), f"{OTHER}/x": no_head})
    assert verdicts(checked(web)) == ([], [], [])
    assert asked(web) == [("HEAD", "/x"), ("GET", "/x")]


def test_a_page_past_the_size_limit_is_unchecked_not_passed(checked):
    large = Reply("x" * 2000)
    web = web_of({"/": page("/x", f"{OTHER}/x#a"), "/x": large, f"{OTHER}/x": large})
    assert verdicts(checked(web, http=Http(max_bytes=1000))) == ([], [f"{OTHER}/x#a", "/x"], [])


def test_each_url_is_listed_as_linked_without_its_fragment(checked):
    web = web_of({"/": page("/x#a", "/x#b", "/x?utm_source=y", "http://")})
    found = {each.url.removeprefix(SITE): [r.line for r in each.referrers] for each in checked(web).broken}
    assert found == {"/x": [1, 2], "/x?utm_source=y": [3], "http://": [4]}
    assert asked(web, SITE) == [("GET", "/"), ("GET", "/x")]


def test_outside_hosts_are_checked_side_by_side(checked):
    links = [f"https://h{host}.example/{n}" for host in range(10) for n in range(3)]
    web = web_of({"/": page(*links), **{link: page() for link in links}})
    assert checked(web, politeness=Politeness(delay=0), external_delay=5).checked == 31
    assert web.log[-1].arrived - web.log[0].arrived == pytest.approx(15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": "folder"}, "no option 'state'"),
        ({"accept": ["404"]}, "accept must list"),
        ({"external_delay": -1}, "external_delay must be"),
        ({"base_url": SITE}, "is for a folder"),
        ({"scope": "all"}, "must be a Scope"),
    ],
)
def test_a_bad_option_is_refused_before_any_request(checked, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        checked(web := web_of({}), **options)
    assert web.log == []


def test_a_seed_past_its_hosts_budget_is_unchecked(checked):
    web = web_of({"/": page(), "/b": page()})
    report = checked(web, [f"{SITE}/", f"{SITE}/b"], budget=Budget(pages_per_host=1))
    assert (verdicts(report), report.stop_reason) == (([], ["/b"], []), "max_pages_per_host")


@pytest.mark.parametrize(("host", "pages"), [("www.site.example", 1), ("other.example", 0)])
def test_a_seeds_redirect_keeps_the_sites_policy_unless_it_leads_to_a_stranger(checked, host, pages):
    there = f"https://{host}"
    closed = Reply("User-agent: *\nDisallow: /")
    web = web_of({"/": to(f"{there}/"), f"{there}/": page(), f"{there}/robots.txt": closed})
    checked(web, politeness=Politeness(robots=False))
    assert len(asked(web, there)) == pages


def test_outside_urls_on_the_sites_own_host_keep_the_external_delay(checked):
    outside = ["/x1", "/x2", f"{SITE}:8443/x3"]
    web = web_of({"/docs/": page(*outside, "/docs/a"), "/docs/a": page()} | dict.fromkeys(outside, page()))
    hasty = {"politeness": Politeness(delay=0, per_host=8), "scope": Scope(include=["/docs/"])}
    report = checked(web, f"{SITE}/docs/", external_delay=5, **hasty)
    assert verdicts(report) == ([], [], [])
    assert [each.arrived for each in web.log if "/x" in each.url] == [0, 5, 10]
    assert [each.arrived for each in web.log if "/docs/" in each.url] == [0, 0]


def test_a_head_that_hangs_is_not_retried(checked):
    def hates_head(request):
        return Reply(fault="stall") if request.method == "HEAD" else page()

    web = web_of({"/": page(f"{OTHER}/a"), f"{OTHER}/a": hates_head})
    assert verdicts(checked(web, retry=Retry(retries=3))) == ([], [], [])
    assert asked(web) == [("HEAD", "/a"), ("GET", "/a")]


@pytest.mark.parametrize("location", ["mailto:a@site.example", "zoommtg://join"])
def test_a_redirect_off_the_web_is_unchecked(checked, location):
    web = web_of({"/": page("/a", f"{OTHER}/a"), "/a": to(location), f"{OTHER}/a": to(location)})
    assert verdicts(checked(web)) == ([], [f"{OTHER}/a", "/a"], [])
