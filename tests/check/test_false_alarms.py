"""Links that work for a visitor are not called broken, and those beside them that do not still are."""

import pytest

from trio_crawl import Budget, Http, Scope
from trio_crawl.testing import Reply, Web, check

SITE, OTHER = "https://site.example", "https://other.example"
PROSE = "<p>" + "Words enough for a page. " * 40


def links(*hrefs):
    return "".join(f'<a href="{href}">link</a>\n' for href in hrefs)


def web_of(routes):
    return Web(
        {
            SITE + url if url[0] == "/" else url: Reply(route) if isinstance(route, str) else route
            for url, route in routes.items()
        }
    )


def verdicts(report):
    lists = report.broken, report.unchecked
    return tuple([finding.url.removeprefix(SITE) for finding in each] for each in lists)


def folder_of(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    return root


# Clean URLs


def test_a_clean_url_finds_its_file_before_a_directory(checked, tmp_path):
    good = ["guide", "guide?v=1#yes", "guide/more", "v1.2", "c d", "index", "plain", "only/"]
    bad = ["/Guide", "/folder", "/guide#no", "/guide/", "/v1.2/"]
    files = dict.fromkeys(["guide/more.html", "v1.2.html", "c d.html", "plain", "only/index.html"], "")
    files |= {"index.html": links(*good, *bad), "guide.html": "<p id=yes>", "folder.html/file": ""}
    report = checked(Web({}), folder_of(tmp_path, files), clean_urls=True)
    assert (verdicts(report), report.redirected) == ((bad, []), [])


def test_clean_urls_are_for_a_folder(checked):
    with pytest.raises(ValueError, match="for a folder"):
        checked(Web({}), clean_urls=True)


# Challenges

CHUNKED = {"Transfer-Encoding": "chunked"}
ANUBIS = '<script id="anubis_challenge" type="application/json">{}</script>'


@pytest.mark.parametrize("origin", [SITE, OTHER])
@pytest.mark.parametrize("status", [200, 404, 503])
@pytest.mark.parametrize(
    "fields",
    [
        {"headers": {"cf-mitigated": "challenge"}},
        {"body": ANUBIS},
        {"body": ANUBIS + PROSE, "headers": CHUNKED, "transfer": 1},
    ],
    ids=["header", "body", "streamed"],
)
def test_a_challenge_is_unchecked_whatever_its_status(checked, origin, status, fields):
    link = f"{origin}/x#part" if status == 200 else f"{origin}/x"
    report = checked(web_of({"/": links(link), f"{origin}/x": Reply(status=status, **fields)}))
    (finding,) = report.unchecked
    assert (report.broken, finding.url, "challenge" in finding.reason) == ([], f"{origin}/x", True)


@pytest.mark.parametrize("size", [2000, 200_000])
def test_an_error_page_is_broken_however_large(checked, size):
    web = web_of({"/": links("/x"), "/x": Reply("<p>" + "x" * size, status=404, transfer=1)})
    assert verdicts(checked(web, http=Http(max_bytes=1000))) == (["/x"], [])


def test_a_status_that_is_not_broken_needs_no_body(checked):
    routes = {
        f"/{status}": Reply(PROSE, status=status, fault="cut", transfer=1, headers=CHUNKED)
        for status in (403, 410)
    }
    report = checked(web_of({"/": links(*routes), **routes}), accept=[410])
    assert verdicts(report) == ([], ["/403"])


# Application shells

SCRIPT = "<script type=module>start()</script>"


@pytest.mark.parametrize("origin", [SITE, OTHER])
@pytest.mark.parametrize(
    ("markup", "is_shell"),
    [
        (f"<div id=main></div>{SCRIPT}", True),
        (f"<h1>Shop</h1><div id=root>Loading</div>{SCRIPT}<p id=main>", True),
        (f"<div id=app><h1 id=main>Short</h1></div>{SCRIPT}", False),
        (f"<h1 id=main>Short</h1>{SCRIPT}", False),
        (f"<div id=main></div>{SCRIPT}{PROSE}", False),
        ("<div id=main></div>", False),
    ],
)
def test_a_fragment_on_an_empty_shell_is_unchecked(checked, origin, markup, is_shell):
    report = checked(web_of({"/": links(f"{origin}/a#main", f"{origin}/a#x"), f"{origin}/a": markup}))
    listed = [f"{origin}/a#x".removeprefix(SITE)]
    assert verdicts(report) == (([], listed) if is_shell else (listed, []))


# Stubs


def refresh(url, delay=0):
    return f'<meta http-equiv="refresh" content="{delay}; url={url}">'


STUBS = [
    refresh("new.html"),
    refresh("new.html") + PROSE,
    refresh("new.html", 5) + "<h1>Moved</h1>",
    '<script>location.replace("new.html" + location.search + location.hash);</script><h1>Moved</h1>',
    '<script>var h=window.location.hash.substr(1);location.href="new.html"+(h?"#"+h:"")</script>',
    "<script>// it's moved\nsetTimeout(function () { window.location = 'new.html' }, 100)</script>",
    f"<noscript>{refresh('new.html')}</noscript><script>const to = `new.html`; location.assign(to)</script>",
]
NO_STUBS = [
    refresh("new.html", 600) + PROSE,
    f"<noscript>{refresh('new.html')}</noscript>",
    f"<template>{refresh('new.html')}</template>",
    '<script>if (!loggedIn) location = "new.html"</script>',
    '<script>if (location.search != "") location = "new.html"</script>',
    '<script>function leave() { location = "new.html" }</script>',
    '<script type="text/plain">location = "new.html"</script>',
]


@pytest.mark.parametrize("place", [SITE, OTHER, "folder"])
@pytest.mark.parametrize("stub", STUBS)
def test_a_fragment_is_followed_through_a_stub(checked, tmp_path, place, stub):
    origin = "" if place == "folder" else place
    home = links(f"{origin}/old.html#yes", f"{origin}/old.html#no")
    pages = {"old.html": stub, "new.html": "<p id=yes>"}
    web = web_of({"/": home} | {f"{origin}/{name}": markup for name, markup in pages.items()})
    target = folder_of(tmp_path, {"index.html": home, **pages}) if place == "folder" else f"{SITE}/"
    report = checked(web, target)
    assert (verdicts(report), report.complete) == (([f"{origin}/old.html#no".removeprefix(SITE)], []), True)
    assert report.broken[0].reason == f"redirects to {origin}/new.html: the page has no anchor #no"
    check(web)


@pytest.mark.parametrize("markup", NO_STUBS)
def test_a_page_that_may_stay_is_no_stub(checked, markup):
    web = web_of({"/": links("/old#yes"), "/old": f"<h1>Old</h1>{markup}", "/new.html": "<p id=yes>"})
    assert verdicts(checked(web)) == (["/old#yes"], [])


@pytest.mark.parametrize("origin", [SITE, OTHER])
def test_stubs_and_redirects_may_follow_each_other_loop_or_end_badly(checked, origin):
    routes = {
        "a": Reply(headers={"Refresh": "0; url=b"}),
        "b": Reply(status=301, headers={"Location": "c"}),
        "c": refresh("end"),
        "end": "<p id=yes>",
        "own": refresh("end#yes"),
        "loop": refresh("loop"),
        "lost": refresh("gone"),
    }
    home = links(*(f"{origin}/{link}" for link in ("a#yes", "own#other", "loop#yes", "lost#yes")))
    report = checked(web_of({"/": home} | {f"{origin}/{name}": route for name, route in routes.items()}))
    broken = ["/gone"] * (origin == SITE) + ["/loop#yes", "/lost#yes"]
    assert [finding.url.removeprefix(origin) for finding in report.broken] == broken
    assert (report.unchecked, report.complete) == ([], True)


def test_a_seed_may_be_a_stub(checked):
    web = web_of({"/": refresh("/en/"), "/en/": links("/#yes", "/#no") + "<p id=yes>"})
    assert verdicts(checked(web)) == (["/#no"], [])


def test_a_scripts_redirect_is_a_link(checked):
    web = web_of({"/": links("/old"), "/old": "<script>location.href = '/gone'</script>"})
    assert verdicts(checked(web)) == (["/gone"], [])


@pytest.mark.parametrize(
    ("options", "unchecked"), [({"external": False}, ["/old#x"]), ({"scope": Scope(exclude=["other"])}, [])]
)
def test_a_stub_leads_no_request_where_the_user_has_ruled_out(checked, options, unchecked):
    report = checked(web := web_of({"/": links("/old#x"), "/old": refresh(f"{OTHER}/")}), **options)
    assert (verdicts(report), report.complete) == (([], unchecked), True)
    assert all(each.url.startswith(SITE) for each in web.log)


# Referer


def referers(web):
    asked = (each for each in web.log if not each.url.endswith("robots.txt"))
    return {(each.method, each.url): each.headers.get("referer") for each in asked}


def test_every_request_for_a_link_has_its_pages_referer(checked):
    routes = {
        "/": links("/a?q"),
        "/a?q": links(f"{OTHER}/head", f"{OTHER}/late", "http://plain.example/", "/b", "/away"),
        "/b": links(f"{OTHER}/late#x"),
        "/away": Reply(status=302, headers={"Location": f"{OTHER}/end"}),
        f"{OTHER}/head": lambda request: Reply(status=405 if request.method == "HEAD" else 200),
        f"{OTHER}/*": "<p id=x>",
        "http://plain.example/": "",
    }
    web = web_of(routes)
    assert verdicts(checked(web)) == ([], [])
    sent = referers(web)
    assert (sent["GET", f"{SITE}/"], sent["GET", f"{SITE}/b"]) == (None, f"{SITE}/a?q")
    assert sent["HEAD", "http://plain.example/"] is None
    assert {sent["GET", f"{OTHER}/{name}"] for name in ("head", "late", "end")} == {f"{SITE}/"}
    check(web)


@pytest.mark.parametrize(
    ("header", "head", "attribute", "inside", "outside"),
    [
        ("same-origin", "", "", "/a", None),
        ("no-referrer, origin, unknown", "", "", "/", "/"),
        ("origin", "<meta name=referrer content=no-referrer>", "", None, None),
        ("no-referrer", "", "referrerpolicy=unsafe-url", "/a", "/"),
        ("", "", "rel='noopener noreferrer'", None, None),
    ],
)
def test_a_referrer_policy_may_tell_less(checked, header, head, attribute, inside, outside):
    markup = f"{head}<a href=/b {attribute}></a><a href={OTHER}/ {attribute}></a>"
    web = web_of({"/a": Reply(markup, headers={"Referrer-Policy": header})})
    checked(web, f"{SITE}/a")
    sent = referers(web)
    assert sent["GET", f"{SITE}/b"] == (inside and SITE + inside)
    assert sent["HEAD", f"{OTHER}/"] == sent["GET", f"{OTHER}/"] == (outside and SITE + outside)


@pytest.mark.parametrize(
    ("options", "referer"),
    [
        ({}, None),
        ({"base_url": f"{SITE}/v2/"}, f"{SITE}/"),
        ({"base_url": SITE, "http": Http(referer=False)}, None),
        ({"base_url": SITE, "http": Http(headers={"Referer": "https://me.example/"})}, "https://me.example/"),
    ],
)
def test_a_folder_has_a_referer_only_if_it_has_an_address(checked, tmp_path, options, referer):
    web = web_of({f"{OTHER}/": ""})
    checked(web, folder_of(tmp_path, {"a.html": links(f"{OTHER}/")}), **options)
    assert referers(web) == {("HEAD", f"{OTHER}/"): referer}


def test_a_preview_image_has_no_referer(checked):
    checked(web := web_of({"/": '<meta property="og:image" content="/card.png">', "/card.png": ""}))
    assert referers(web)["GET", f"{SITE}/card.png"] is None


# The budget of errors


@pytest.mark.parametrize("fault", ["reset", "stall"])
@pytest.mark.parametrize(("methods", "stop_reason"), [("HEAD", "finished"), ("HEAD GET", "max_errors")])
def test_a_failed_head_is_no_error_but_a_failed_get_is(checked, fault, methods, stop_reason):
    routes = {
        "/": links(*(f"{OTHER}/{number}" for number in range(3))),
        f"{OTHER}/robots.txt": "",
        f"{OTHER}/*": lambda request: Reply(fault=fault if request.method in methods else None),
    }
    report = checked(web_of(routes), budget=Budget(errors=1))
    assert (report.stop_reason, len(report.broken)) == (stop_reason, stop_reason == "max_errors")
