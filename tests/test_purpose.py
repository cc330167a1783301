"""P18 as a user meets it: items, the report, events, a state, the cache and the client."""

import subprocess
import sys

import pytest

from trio_crawl import (
    Budget,
    Disallowed,
    Http,
    Politeness,
    Request,
    Scope,
    Skipped,
    Spider,
    callback,
    open_client,
)
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://a.example/"
TRAINING = Politeness(delay=0, purpose="ai-train")
RESERVED = {"TDM-Reservation": "1"}


def site(**more):
    """robots.txt refuses /closed and the response of /reserved refuses. Only that page leads to /beyond."""
    routes = {
        "robots.txt": Reply("User-agent: *\nContent-Signal: /closed ai-train=no"),
        "": Reply("<a href=closed></a><a href=reserved></a>"),
        "closed": Reply(),
        "reserved": Reply("<a href=beyond></a>", headers=RESERVED | {"Cache-Control": "max-age=9999"}),
        "beyond": Reply(),
    }
    return Web({HOME + path: reply for path, reply in (routes | more).items()})


def moved(path):
    return Reply(status=301, headers={"Location": HOME + path})


def paths(run):
    return sorted(item["url"].removeprefix(HOME) for item in run.items)


class Everything(Spider):
    start_urls = [HOME]

    @callback
    def page(self, page):
        yield {"url": page.url, "meta": dict(page.meta)}
        yield from (page.follow(link, self.page, meta={"from": page.url}) for link in page.links())

    def parse(self, page):
        yield from self.page(page)


@pytest.mark.parametrize(
    ("target", "options"),
    [(HOME, {}), (HOME, {"extract": lambda page: {"url": page.url}}), (Everything(), {})],
)
def test_what_is_refused_gives_no_item_and_is_counted(target, options):
    events = []
    run = simulate(site(), target, politeness=TRAINING, on_event=events.append, **options)
    assert paths(run) == ["", "beyond"]
    assert f"{HOME}closed" not in [exchange.url for exchange in run.log]
    assert (run.report.statuses, run.report.skipped) == ({"200": 3}, {"purpose": 2})
    skipped = {(event.url, event.host, event.reason) for event in events if isinstance(event, Skipped)}
    assert skipped == {(HOME + path, "a.example", "purpose") for path in ("closed", "reserved")}


def test_extract_never_sees_a_page_that_refuses():
    seen = []
    simulate(site(), HOME, politeness=TRAINING, extract=lambda page: seen.append(page.url))
    assert seen == [HOME, f"{HOME}beyond"]


@pytest.mark.parametrize("budget", [Budget(pages=2), Budget(pages_per_host=2)])
def test_a_response_that_refuses_spends_a_page(budget):
    run = simulate(site(), HOME, politeness=TRAINING, budget=budget)
    assert (paths(run), run.report.pages, len(run.log)) == ([""], 2, 3)


def test_a_failure_that_refuses_is_counted_as_a_failure_only():
    run = simulate(site(gone=Reply(status=404, headers=RESERVED)), f"{HOME}gone", politeness=TRAINING)
    assert (run.items, run.report.statuses, run.report.skipped) == ([], {"404": 1}, {})


def test_a_seed_that_robots_txt_refuses_gets_a_record(tmp_path):
    web, options = site(), {"politeness": TRAINING, "state": tmp_path / "state"}
    simulate(web, HOME, **options)
    [record] = simulate(web, f"{HOME}closed", **options).items
    assert (record["url"], record["error"]["kind"]) == (f"{HOME}closed", "purpose")


def test_a_redirect_to_what_is_refused_is_not_followed():
    run = simulate(site(old=moved("closed")), f"{HOME}old", politeness=TRAINING)
    assert ([item["location"] for item in run.items], run.report.skipped) == (
        [f"{HOME}closed"],
        {"purpose": 1},
    )
    assert "purpose" in run.report.hosts["a.example"]["problem"]


def test_without_robots_txt_a_response_still_refuses():
    run = simulate(site(), HOME, politeness=Politeness(purpose="ai-train", robots=False))
    assert paths(run) == ["", "beyond", "closed"]


@pytest.mark.parametrize("target", [HOME, Everything()])
def test_another_purpose_judges_them_again(target, tmp_path):
    web = site()

    def crawl(purpose):
        run = simulate(web, target, politeness=Politeness(purpose=purpose), state=tmp_path / "state")
        return paths(run), run.report.skipped

    assert crawl("ai-train") == (["", "beyond"], {"purpose": 2})
    asked = len(web.log)
    assert (crawl("ai-train"), len(web.log)) == (([], {"purpose": 2}), asked)
    assert crawl("ai-input") == (["closed"], {"purpose": 1})
    assert crawl(None) == (["reserved"], {})


def test_retry_failed_asks_whether_the_site_has_changed_its_mind(tmp_path):
    web = site(reserved=[Reply(headers=RESERVED), Reply()])
    options = {"politeness": TRAINING, "state": tmp_path / "state"}
    simulate(web, HOME, **options)
    assert paths(simulate(web, HOME, retry_failed=True, **options)) == ["reserved"]


def test_a_page_withheld_after_a_redirect_comes_back_with_its_request(tmp_path):
    web = site(**{"": Reply("<a href=old></a>"), "old": moved("reserved")})
    simulate(web, Everything(), politeness=TRAINING, state=tmp_path / "state")
    run = simulate(web, Everything(), state=tmp_path / "state")
    assert run.items == [{"url": f"{HOME}reserved", "meta": {"from": HOME}}]


@pytest.mark.parametrize("target", [HOME, Everything()])
@pytest.mark.parametrize("link", ["reserved", "old"])
def test_a_withheld_page_that_comes_back_is_the_same_page_in_the_next_round(target, link, tmp_path):
    web = site(**{"": Reply(f"<a href={link}></a>"), "old": moved("reserved")})
    options = {"state": tmp_path / "state", "refresh": True}
    simulate(web, target, politeness=TRAINING, budget=Budget(pages=2), **options)
    assert f"{HOME}reserved" in [each["item"]["url"] for each in simulate(web, target, **options).items]
    assert simulate(web, target, **options).items == []


def test_a_withheld_page_that_comes_back_leads_on(tmp_path):
    links = Reply("<a href='reserved?page=2&sort=up'></a><a href=new/></a>")
    web = site(**{"reserved": [Reply(headers=RESERVED), links], "reserved?*": Reply(), "new/": Reply()})
    simulate(web, HOME, politeness=TRAINING, state=tmp_path / "state")
    run = simulate(web, HOME, state=tmp_path / "state")
    assert paths(run) == ["closed", "new/", "reserved", "reserved?page=2&sort=up"]


def test_a_withheld_seed_stays_exempt_from_the_scope(tmp_path):
    web, options = (
        site(old=moved("reserved")),
        {"scope": Scope(include=["none"]), "state": tmp_path / "state"},
    )
    assert simulate(web, f"{HOME}old", politeness=TRAINING, **options).items == []
    assert paths(simulate(web, f"{HOME}old", **options)) == ["reserved"]


def test_a_withheld_post_is_not_sent_again(tmp_path):
    web, order = site(), Request(f"{HOME}reserved", form={"buy": "1"})
    simulate(web, order, politeness=TRAINING, state=tmp_path / "state")
    assert simulate(web, order, state=tmp_path / "state").report.skipped == {"purpose": 1}
    assert [exchange.method for exchange in web.log].count("POST") == 1


def test_a_cached_response_refuses_too(tmp_path):
    web, http = site(), Http(cache=tmp_path / "cache")
    simulate(web, HOME, http=http)
    run = simulate(web, HOME, http=http, politeness=TRAINING)
    assert (paths(run), run.report.cache_hits) == (["", "beyond"], 1)


@pytest.mark.parametrize(("path", "status"), [("closed", None), ("reserved", 200), ("old", 200)])
async def test_a_client_raises(path, status):
    http = Http(transport=site(old=moved("reserved")).transport)
    async with open_client(politeness=TRAINING, http=http) as client:
        assert (await client.get(HOME)).status == 200
        with pytest.raises(Disallowed, match="for ai-train") as caught:
            await client.get(HOME + path)
    assert (caught.value.kind, caught.value.status) == ("purpose", status)


def test_with_no_purpose_nothing_is_imported_for_it():
    program = """if True:
        import sys, trio_crawl
        async def fetch(request):
            return trio_crawl.Response(200, {"Content-Usage": "bots=n"}, "Content-Usage: bots=n")
        quick = trio_crawl.Politeness(delay=0)
        report = trio_crawl.run("https://a.example/", fetcher=fetch, politeness=quick)
        print(report.items, {"http_sf", "trio_crawl._web.usage"} & sys.modules.keys())
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1 set()\n"
