"""Generated webs whose faults are known, because they were planted."""

from collections import defaultdict

from hypothesis import given, settings
from hypothesis import strategies as st

from trio_crawl import Politeness, Retry
from trio_crawl.testing import Reply, Web, check

SITE = "https://site.example"
ORIGINS = [SITE, "https://a.example", "https://b.example"]
PAGES = 4
ROBOTS = Reply("User-agent: *\nDisallow: /secret")
ENDS = {
    "page": None,
    "file": None,
    "no-head": None,
    "gone": "broken",
    "error": "broken",
    "loop": "broken",
    "login": "unchecked",
    "secret": "unchecked",
}
TAGS = ['<a href="{}">x</a>', '<img src="{}">', "<p style='background: url(\"{}\")'>"]

origins = st.sampled_from(ORIGINS)
links = st.tuples(
    st.integers(0, PAGES - 1),
    st.sampled_from(TAGS),
    st.lists(origins, min_size=1, max_size=3),  # the redirects' origins, then the end's
    st.sampled_from(list(ENDS)),
    st.sampled_from(["", "#here", "#missing"]),
)


def to(location):
    return Reply(status=302, headers={"Location": location})


def ends(origin):
    return {
        f"{origin}/robots.txt": ROBOTS,
        f"{origin}/page": Reply("<p id=here>"),
        f"{origin}/file": Reply(headers={"Content-Type": "image/png"}),
        f"{origin}/no-head": lambda request: Reply(
            "<a name=here>", status=405 if request.method == "HEAD" else 200
        ),
        f"{origin}/error": Reply(status=500),
        f"{origin}/loop": to("/loop/back"),
        f"{origin}/loop/back": to("/loop"),
        f"{origin}/login": Reply(status=401),
    }


def planted(drawn):
    """The routes, and the places that link to each fault by its verdict and URL."""
    routes = {url: route for origin in ORIGINS for url, route in ends(origin).items()}
    lines = [[f'<a href="/{(n + 1) % PAGES}">next</a>'] for n in range(PAGES)]
    faults = defaultdict(set)
    for source, tag, (*hops, origin), end, fragment in drawn:
        url = f"{origin}/{end}"
        for hop in reversed(hops):  # chains with the same tail share it
            url, target = f"{hop}/to/{url.removeprefix('https://')}", url
            routes[url] = to(target)
        lines[source].append(tag.format(url + fragment))
        place = f"{SITE}/{source}", len(lines[source])
        if verdict := ENDS[end] or (hops and "redirected"):
            faults[verdict, url].add(place)
        if fragment == "#missing" and end in ("page", "no-head") and tag.startswith("<a"):
            faults["broken", url + fragment].add(place)
    return routes | {f"{SITE}/{n}": Reply("\n".join(page)) for n, page in enumerate(lines)}, faults


def latencies(random):
    return lambda request: (random.choice([0, 0.01, 2]), random.choice([0, 0.3]))


@settings(max_examples=120)
@given(st.lists(links, min_size=3, max_size=25), st.integers(1, 4), st.randoms(use_true_random=True))
def test_exactly_the_planted_faults_are_found(checked, drawn, per_host, random):
    routes, faults = planted(drawn)
    web = Web(routes, latency=latencies(random))
    report = checked(web, f"{SITE}/0", politeness=Politeness(delay=0, per_host=per_host))
    found = {
        (verdict, finding.url): {(referrer.url, referrer.line) for referrer in finding.referrers}
        for verdict in ("broken", "unchecked", "redirected")
        for finding in getattr(report, verdict)
    }
    assert found == faults
    assert report.complete


@settings(max_examples=50)
@given(st.lists(links, min_size=5, max_size=25), st.sampled_from([0.5, 3]), st.randoms(use_true_random=True))
def test_outside_requests_are_polite_whatever_is_allowed_at_home(checked, drawn, delay, random):
    routes, _ = planted([*drawn, (0, TAGS[0], [ORIGINS[1]], "no-head", "")])
    routes[f"{ORIGINS[2]}/robots.txt"] = random.choice(
        [ROBOTS, Reply(status=503), Reply("User-agent: *\nCrawl-delay: 7")]
    )
    for origin in ORIGINS[1:]:
        routes[f"{origin}/page"] = [
            Reply(status=429, headers={"Retry-After": "40"}),
            Reply(status=503),
            Reply(),
        ]
    web = Web(routes, latency=latencies(random))
    home = Politeness(delay=0, per_host=8, robots=False, spacing="sent")
    checked(web, f"{SITE}/0", politeness=home, external_delay=delay, retry=Retry(), concurrency=4)
    assert {each.method for each in web.log if each.url == f"{ORIGINS[1]}/no-head"} >= {"GET"}
    check(web, Politeness(delay=delay, hosts={"site.example": home}), concurrency=4)
