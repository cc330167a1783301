"""`no_parent`, seeds that move by a refresh, and links to the next page."""

import hashlib

import pytest
import trio
from trio.testing import MockClock

from trio_crawl import Budget, Http, Page, Request, Retry, Scope, Spider
from trio_crawl._api.options import CrawlOptions
from trio_crawl._engine.admit import sites
from trio_crawl._engine.admit.config import frontier_config
from trio_crawl._web.folders import Folders
from trio_crawl.check import check_links
from trio_crawl.testing import Reply, Web, simulate

A, B = "https://a.example", "https://b.example"
NO_PARENT = Scope(no_parent=True)


def page(*links):
    return Reply("<html>" + "".join(f'<a href="{link}"></a>' for link in links))


def redirect(to):
    return Reply(status=302, headers={"Location": to})


def refresh(content):
    return f'<meta http-equiv="refresh" content="{content}">'


def crawl(routes, seeds, **options):
    run = simulate(Web(routes), seeds, **options)
    if "state" not in options:  # the judge knows nothing of an earlier run's seeds
        run.check()
    return run, [each.url.removeprefix(A) for each in run.log if not each.url.endswith("/robots.txt")]


MANUAL = {
    f"{A}/latest": redirect("/v2/"),
    f"{A}/v2/": page("a", "/v1/a", "/"),
    f"{A}/v2/a": page("b"),
    f"{A}/v1/": page(),
}


@pytest.mark.parametrize(
    ("path", "is_inside"),
    [
        *((path, True) for path in ("/c++/é/", "/c%2B%2B/%c3%a9/a", "/%63++/é", "/c++/é/a/..%2Fb")),
        *(
            (path, True)
            for path in ("/c++/é/a%2Fb", "/c++/é/..a", "/c++/é/?up=../..", "/c++/é/;jsessionid=A1")
        ),
        *((path, False) for path in ("/c++/", "/c++/é2/", "/C++/é/", "/c++%2Fé/a", "/?to=/c++/é/")),
        *((f"/c++/é/{up}", False) for up in ("..%2fa", "%2E%2e%5Ca", "..;/a", "a/..%2F.%2F..%2Fb")),
    ],
)
def test_what_lies_in_a_folder(path, is_inside):
    folders = Folders()
    folders.add("a.example", "/c++/%C3%A9/")
    assert folders.allows("a.example", A + path) == is_inside


def test_a_link_into_the_folder_of_a_seed_that_lands_later_is_fetched():
    slow = Reply(status=302, headers={"Location": f"{A}/v1/"}, latency=20)
    run, asked = crawl(MANUAL | {f"{B}/old": slow}, [f"{A}/v2/", f"{B}/old"], scope=NO_PARENT)
    assert asked[-2:] == ["/v1/", "/v1/a"]
    assert run.report.skipped == {"scope": 1}


def test_a_site_that_drops_the_last_slash_keeps_the_folder():
    routes = {f"{A}/docs/": redirect("/docs"), f"{A}/docs": page("/docs/a", "/blog")}
    assert crawl(routes, f"{A}/docs/", scope=NO_PARENT)[1] == ["/docs/", "/docs", "/docs/a"]


def test_a_session_in_the_path_makes_no_other_folder():
    first, second = (f"/(S({letter * 24}))/docs/" for letter in "ab")
    _, asked = crawl({A + first: page(f"{second}a", "../blog")}, A + first, scope=NO_PARENT)
    assert asked == [first, f"{second}a"]


def test_a_twin_shares_the_folder_and_a_domain_with_no_seed_is_whole():
    www = "https://www.a.example"
    routes = {f"{A}/v2/": page(f"{www}/v2/a", f"{www}/blog", "/blog", f"{B}/any")}
    _, asked = crawl(routes, f"{A}/v2/", scope=Scope(no_parent=True, domains=["a.example", "b.example"]))
    assert sorted(asked) == ["/v2/", f"{B}/any", f"{www}/v2/a"]


def test_a_seed_that_failed_has_no_folder_until_it_is_answered(tmp_path):
    options = {"scope": NO_PARENT, "state": tmp_path, "retry": Retry(retries=0)}
    crawl({f"{A}/latest": Reply(status=500)}, f"{A}/latest", **options)
    assert crawl(MANUAL, f"{A}/latest", retry_failed=True, **options)[1] == [
        "/latest",
        "/v2/",
        "/v2/a",
        "/v2/b",
    ]


@pytest.mark.parametrize("at_first", [NO_PARENT, Scope()])
def test_a_later_run_knows_where_the_seed_landed_and_may_lift_the_limit(tmp_path, at_first):
    crawl(MANUAL, f"{A}/latest", scope=at_first, state=tmp_path, budget=Budget(pages=1))
    assert crawl(MANUAL, f"{A}/latest", scope=NO_PARENT, state=tmp_path)[1] == ["/v2/a", "/v2/b"]
    assert crawl(MANUAL, f"{A}/latest", state=tmp_path)[1] == ["/v1/a", "/"]


def test_a_state_that_lacks_folders_takes_the_seeds_as_given(tmp_path, monkeypatch):
    monkeypatch.setattr(sites, "_MOST_SPARE_FOLDERS", 0)
    crawl(MANUAL, f"{A}/v2/", state=tmp_path, budget=Budget(pages=1))
    assert crawl(MANUAL, f"{A}/v2/", scope=NO_PARENT, state=tmp_path)[1] == ["/v2/a", "/v2/b"]


def test_without_no_parent_a_state_keeps_its_digest_of_the_scope():
    settings = frontier_config(CrawlOptions(), Scope(domains=["a.example"]), None).settings
    assert settings["skip:scope"] == hashlib.sha256(b"['a.example']").hexdigest()[:16]


@pytest.mark.parametrize("entrance", [redirect("/v2/"), Reply(refresh("0; url=/v2/"))])
@pytest.mark.parametrize("external", [True, False])
def test_a_check_follows_only_the_folder(entrance, external):
    web = Web(MANUAL | {f"{A}/latest": entrance, f"{A}/": page("/unseen")})

    async def check():
        return await check_links(
            f"{A}/latest", scope=NO_PARENT, external=external, http=Http(transport=web.transport)
        )

    report = trio.run(check, clock=MockClock(autojump_threshold=0))
    assert sorted(each.url for each in report.broken) == [f"{A}/v1/a"] * external + [f"{A}/v2/b"]


def test_in_a_folder_of_files_a_refresh_is_still_a_link(tmp_path):
    (tmp_path / "index.html").write_text(refresh("0; url=gone.html"))
    assert [each.url for each in trio.run(check_links, tmp_path).broken] == ["/gone.html"]


@pytest.mark.parametrize(
    "stub",
    [Reply(f"<base href={B}>" + refresh("0;URL='/v2/#top'")), Reply("a", headers={"Refresh": f"0, {B}/v2/"})],
)
def test_a_seed_that_moves_has_one_record_and_leaves_its_credentials(stub):
    routes = {f"{A}/": stub, f"{B}/v2/": page("a", "/blog")}
    http = Http(headers={"Authorization": "Bearer s3cret"})
    run, asked = crawl(routes, f"{A}/", scope=Scope(no_parent=True, max_depth=1), http=http)
    assert asked == ["/", f"{B}/v2/", f"{B}/v2/a"]
    assert [(each["depth"], each["redirected_from"]) for each in run.items] == [(0, [f"{A}/"]), (1, [])]
    assert {each.host for each in run.log if "authorization" in each.headers} == {"a.example"}


@pytest.mark.parametrize(
    "markup",
    [
        refresh(f"5; url={B}/"),
        refresh("0; url=/?utm_source=x"),
        refresh("0; url=mailto:a@b.example"),
        refresh("0"),
        f"<noscript>{refresh(f'0; url={B}/')}</noscript>",
        refresh(f"0; url={B}/") + '<meta name="robots" content="nofollow">',
    ],
)
def test_these_refreshes_leave_a_seed_where_it_is(markup):
    run, asked = crawl({f"{A}/": Reply(f"<title>Here</title>{markup}")}, f"{A}/")
    assert (asked, run.items[0]["title"]) == (["/"], "Here")


def test_endless_refreshes_end_as_redirects_do():
    routes = {f"{A}/*": lambda request: Reply(refresh(f"0; url={request.url}x"))}
    _, asked = crawl(routes, f"{A}/", http=Http(max_redirects=2), scope=Scope(max_depth=0))
    assert asked == ["/", "/x", "/xx"]


@pytest.mark.parametrize("has_callback", [False, True])
def test_a_spider_gets_the_page_where_its_seed_lands_unless_it_names_a_callback(has_callback):
    class Urls(Spider):
        async def start(self):
            yield Request(f"{A}/", self.parse if has_callback else None)

        async def parse(self, page):
            yield page.url

    run, _ = crawl({f"{A}/": Reply(refresh(f"0; url={B}/")), f"{B}/": page()}, Urls())
    assert run.items == [f"{A}/" if has_callback else f"{B}/"]


@pytest.mark.parametrize("parser", ["turbohtml", "html5lib"])
def test_the_next_and_previous_pages_are_links_after_the_others(parser):
    rels = {"2": "NEXT", "0": "prefetch prev", "s": "stylesheet", "n": "next-archive", "b": "next"}
    markup = (
        "".join(f'<link rel="{rel}" href="{href}">' for href, rel in rels.items())
        + "<a href=a></a><a href=b>"
    )
    assert Page(f"{A}/", markup, parser=parser).links() == [f"{A}/{name}" for name in "ab20"]


def test_a_next_page_may_be_nofollow():
    run, asked = crawl({f"{A}/": Reply('<link rel="next nofollow" href=2><link rel=prev href=0>')}, f"{A}/")
    assert (asked, run.report.skipped) == (["/", "/0"], {"nofollow": 1})
