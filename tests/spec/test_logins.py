"""A login that lapses: `Spider.is_logged_out`. The property of S1 for it is in `test_safety.py`."""

import json

import pytest

from sim.logins import FORM, REFUSALS, Club, Member, check_logins
from sim.notation import HOME
from trio_crawl import Budget, CrawlError, Http, Politeness, Request, Scope, Spider, callback
from trio_crawl._api.options import CrawlOptions
from trio_crawl.testing import Reply, Web, simulate

AT_ONCE = Politeness(delay=0, per_host=8)


def paths(run):
    return sorted(item["path"] for item in run.items)


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize("politeness", [Politeness(), AT_ONCE], ids=["in turn", "at once"])
def test_setup_runs_once_for_a_lapse_however_many_pages_meet_it(refusal, politeness):
    club = Club(rows=20, visits=11, refusal=refusal, latency=0.2)
    run = simulate(club.web, Member(), politeness=politeness, random_seed=1)
    assert (paths(run), club.logins) == (club.paths, 2)
    assert (run.report.pages, run.report.errors, run.report.pending) == (21, {}, 0)
    run.check()


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize("politeness", [Politeness(), AT_ONCE], ids=["in turn", "at once"])
def test_a_login_that_does_not_help_ends_the_run_and_the_pages_stay_pending(refusal, politeness, tmp_path):
    club = Club(rows=200, visits=4, refusal=refusal, latency=0.2, passwords=1)
    options = {"state": tmp_path / "state", "stores": [tmp_path / "out.jsonl"], "politeness": politeness}
    with pytest.raises(CrawlError, match="running setup again did not help"):
        simulate(club.web, Member(), random_seed=1, **options)
    assert club.logins == 2  # more could lock the account
    assert len(club.web.log) < 80

    club.passwords, club.visits = 3, 1000
    assert simulate(club.web, Member(), random_seed=1, **options).report.errors == {}
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert sorted(json.loads(line)["path"] for line in lines) == club.paths


@pytest.mark.parametrize("visits", [1, 2])
def test_short_sessions_are_not_taken_for_a_login_that_fails(visits):
    club = Club(rows=40, visits=visits, latency=0.3)
    assert paths(simulate(club.web, Member(), random_seed=visits)) == club.paths


def test_a_page_that_logs_out_is_named():
    links = "".join(f'<a href="/{name}">a</a>' for name in ["logout", *range(100)])
    web = Web({f"{HOME}/": Reply(links), f"{HOME}/log*": Reply(FORM), f"{HOME}/*": Reply()})
    with pytest.raises(CrawlError, match=f"still true for {HOME}/logout"):
        simulate(web, spider := Member(), politeness=AT_ONCE, random_seed=1)
    assert len(spider.setups) <= 3


def test_a_page_that_is_fetched_again_costs_no_more_of_the_budget():
    club = Club(rows=20, visits=3)
    run = simulate(club.web, Member(), budget=Budget(pages=10, pages_per_host=10), random_seed=1)
    assert len(set(paths(run))) == len(run.items) == 10


def test_a_redirect_to_a_seen_page_that_asks_for_no_login_gives_no_second_item():
    web = Web(
        {
            f"{HOME}/login": Reply(FORM),
            f"{HOME}/": Reply('<h1>/</h1><a href="/old">old</a>'),
            f"{HOME}/old": Reply(status=301, headers={"Location": "/"}),
        }
    )
    run = simulate(web, spider := Member(), random_seed=1)
    assert (paths(run), len(spider.setups)) == (["/"], 1)
    assert [each.url for each in run.log[-3:]] == [f"{HOME}/", f"{HOME}/old", f"{HOME}/"]


def test_a_login_page_outside_the_scope_is_known_by_its_url():
    class SingleSignOn(Spider):
        start_urls, setups = [f"{HOME}/"], 0

        async def setup(self, client):
            self.setups += 1

        def is_logged_out(self, page):
            return page.url.startswith("https://id.example/")

        async def parse(self, page):
            yield page.follow("/row") if page.url == f"{HOME}/" else page.text("h1")

    away = Reply(status=302, headers={"Location": "https://id.example/login"})
    web = Web({f"{HOME}/": Reply(), f"{HOME}/row": [away, Reply("<h1>Row</h1>")]})
    run = simulate(web, spider := SingleSignOn(), random_seed=1)
    assert (run.items, spider.setups) == (["Row"], 2)
    assert {each.host for each in run.log} == {"a.example"}


def test_a_post_that_met_a_lapse_is_sent_again_as_it_was():
    class Searcher(Member):
        async def start(self):
            yield Request(f"{HOME}/search", self.found, form={"q": "odes"}, meta={"n": 1})

        @callback
        async def found(self, page):
            yield page.meta | {"found": page.text("h1")}

    replies, bodies = [Reply(status=302, headers={"Location": "/login"}), Reply("<h1>Odes</h1>")], []
    search = lambda request: bodies.append(request.content) or replies.pop(0)  # noqa: E731
    run = simulate(Web({f"{HOME}/login": Reply(FORM), f"{HOME}/search": search}), Searcher(), random_seed=1)
    assert (run.items, bodies) == ([{"n": 1, "found": "Odes"}], [b"q=odes"] * 2)


def test_the_cache_does_not_serve_the_page_that_asked_for_a_login(tmp_path):
    kept = {"Cache-Control": "max-age=3600"}
    web = Web({f"{HOME}/login": Reply(FORM), f"{HOME}/": [Reply(FORM, headers=kept), Reply("<h1>/</h1>")]})
    assert paths(simulate(web, Member(), http=Http(cache=tmp_path), random_seed=1)) == ["/"]


def test_the_delay_is_kept_across_a_kill_during_the_first_login():
    check_logins(Club(rows=1, visits=5, latency=0.25), CrawlOptions(), seed=0, lifetimes=[0.5])


def test_an_exception_in_a_later_setup_ends_the_run():
    class Once(Member):
        async def setup(self, client):
            if self.setups:
                raise RuntimeError("the password has changed")
            await super().setup(client)

    with pytest.raises(RuntimeError, match="the password has changed"):
        simulate(Club(rows=5, visits=2).web, Once(), random_seed=1)


def test_an_exception_in_is_logged_out_is_the_spiders_bug():
    class Careless(Member):
        def is_logged_out(self, page):
            return {}["error"]

    with pytest.raises(KeyError):
        simulate(Club(rows=1, visits=5).web, Careless(), random_seed=1)


def test_an_async_is_logged_out_is_refused():
    class Eager(Member):
        async def is_logged_out(self, page):
            return False

    with pytest.raises(TypeError, match=r"Eager\.is_logged_out must be a plain method"):
        simulate(Web({}), Eager())


def test_a_crawl_that_a_link_to_the_login_ended_resumes_once_that_is_excluded(tmp_path):
    web = Web({f"{HOME}/": Reply('<a href="/login">in</a>'), f"{HOME}/login": Reply(FORM)})
    with pytest.raises(CrawlError, match="exclude that URL"):
        simulate(web, Member(), state=tmp_path, random_seed=1)
    report = simulate(web, Member(), state=tmp_path, scope=Scope(exclude=["/login"]), random_seed=1).report
    assert (report.pages, report.pending, sum(report.skipped.values())) == (1, 0, 1)
