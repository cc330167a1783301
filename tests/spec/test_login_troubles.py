"""Logins on sites that hide a lapse behind a redirect, or are in trouble as it happens."""

import math
import re
import runpy
from dataclasses import dataclass
from pathlib import Path

import pytest
import trio

from sim.logins import FORM, REFUSALS, Member
from sim.notation import HOME
from trio_crawl import Budget, CrawlError, Request, Scope
from trio_crawl.testing import Reply, Web, simulate

ROOT = Path(__file__).parents[2]
NO_LOGIN = Scope(exclude=["/login"])


@dataclass
class Site:
    """Its home page links to its rows. A session lasts for `life` seconds."""

    rows: int = 50
    life: float = 30
    refusal: str = "to the login"
    broken: int = 0  # so many of the first rows answer 500
    origin: str = HOME
    home: str = "/"
    posts: int = 0
    _ends: float = 0

    def __post_init__(self):
        self.web = Web({f"{self.origin}/robots.txt": Reply(status=404), f"{self.origin}/*": self.answer})

    def answer(self, request):
        path = request.url.path
        if request.method == "POST":
            self.posts += 1
            return self.log_in()
        if path == "/login":
            return Reply(FORM.replace("<input", "<input name=user><input"))
        if trio.current_time() >= self._ends:
            return self.refuse(path)
        if path == self.home:
            return Reply("<main>" + "".join(f'<a href="/row/{n}">row</a>' for n in range(self.rows)))
        return Reply(f"<main><h1>{path}</h1>", status=500 if int(path[5:]) < self.broken else 200)

    def log_in(self):
        self._ends = trio.current_time() + self.life
        return Reply("Welcome")

    def refuse(self, path):
        return REFUSALS[self.refusal](path)


def documented():
    code, names = re.search(r"```python\n(.*?)```", (ROOT / "docs/logins.md").read_text(), re.S)[1], {}
    exec(code, names)

    class Following(names["Members"]):
        async def parse(self, page):
            yield {"url": page.url}
            for link in page.links():
                yield page.follow(link)

    return Following(), {"origin": names["SITE"], "home": "/members"}


def example():
    return runpy.run_path(str(ROOT / "examples/login.py"))["Wiki"](), {"origin": "https://wiki.example"}


@pytest.mark.parametrize("refusal", [each for each in REFUSALS if each != "to the home page"])
@pytest.mark.parametrize("source", [documented, example])
def test_the_spiders_that_users_copy_notice_a_lapse_in_mid_crawl(source, refusal):
    spider, where = source()
    site = Site(refusal=refusal, **where)
    run = simulate(site.web, spider, random_seed=1)
    assert (len({item["url"] for item in run.items}), run.report.errors, site.posts) == (51, {}, 2)
    assert sum("/login" in each.url for each in run.log) <= 2 * site.posts  # those of `setup`


@pytest.mark.parametrize(("rows", "warnings"), [(2, 0), (20, 1)])
def test_pages_that_keep_redirecting_to_one_unfollowed_address_are_warned_of(rows, warnings, caplog):
    class Away(Site):
        def answer(self, request):
            away = Reply(status=302, headers={"Location": f"https://id.example/in?to={request.url.path}"})
            return away if "/row/" in request.url.path else super().answer(request)

    site = Away(rows)
    simulate(site.web, Member(), random_seed=1)
    assert (caplog.text.count("redirected to https://id.example/in,"), site.posts) == (warnings, 1)


@pytest.mark.parametrize("refusal", ["401", "403", "to the login"])
@pytest.mark.parametrize("life", [60, 100, 150])
def test_a_lapse_among_broken_pages_costs_no_other_page(life, refusal):
    site = Site(life=life, refusal=refusal, broken=30)
    report = simulate(site.web, Member(), random_seed=1).report
    assert (report.stop_reason, report.items, report.pages) == ("finished", 21, 51)


class PostsOnly(Member):
    async def setup(self, client):
        await client.request(Request(f"{HOME}/login", form={"password": "right"}))


class Strict(Member):
    async def setup(self, client):
        form = await client.get(f"{HOME}/login")
        answer = await client.request(form.submit("form", {"password": "right"}))
        if answer.status >= 400 or self.is_logged_out(answer):
            raise RuntimeError("the login failed")


SPIDERS = [Member, PostsOnly, Strict]


@pytest.mark.parametrize("refusal", ["to the login", "to the login and back"])
@pytest.mark.parametrize("spider", SPIDERS)
def test_an_unfollowed_redirect_to_where_setup_logged_in_is_a_lapse(spider, refusal):
    site = Site(refusal=refusal)
    run = simulate(site.web, spider(), scope=NO_LOGIN, random_seed=1)
    assert (run.report.items, site.posts) == (51, 2)
    assert sum("/login" in each.url for each in run.log) == (2 if spider is PostsOnly else 4)


def test_another_action_of_the_script_that_logs_in_is_no_lapse():
    class Printing(Site):
        def answer(self, request):
            away = Reply(status=302, headers={"Location": "/login?action=print"})
            return away if request.url.path in ("/row/3", "/row/9") else super().answer(request)

    site = Printing(20)
    run = simulate(site.web, PostsOnly(), scope=NO_LOGIN, random_seed=1)
    assert (run.report.stop_reason, run.report.statuses["302"], site.posts) == ("finished", 2, 1)


@pytest.mark.parametrize("target", ["/news", "/wiki?do=edit"])
def test_an_unfollowed_redirect_to_what_else_setup_read_is_no_lapse(target):
    class Reader(Member):
        async def setup(self, client):
            self.setups += [await client.get(HOME + path) for path in ("/news", "/wiki?do=login")]

    away = Reply(status=302, headers={"Location": target})
    web = Web({f"{HOME}/": Reply('<a href="/a">a</a>'), f"{HOME}/a": away, f"{HOME}/wiki*": Reply(FORM)})
    run = simulate(web, spider := Reader(), scope=Scope(exclude=["/news", "/wiki"]), random_seed=1)
    assert (run.report.stop_reason, len(spider.setups)) == ("finished", 2)


@dataclass
class Flaky(Site):
    """After the first login, so many more get `reply`."""

    reply: Reply | None = None
    times: float = math.inf

    def log_in(self):
        return self.reply if 1 < self.posts <= 1 + self.times else super().log_in()


@dataclass
class Restarting(Site):
    """It forgets its sessions in an outage."""

    down: tuple[float, float] = (0, 0)

    def answer(self, request):
        if self.down[0] < trio.current_time() < self.down[1]:
            self._ends = 0
            return Reply(status=503)
        return super().answer(request)


@pytest.mark.parametrize("reply", [Reply(status=502), Reply(status=429), Reply(fault="reset")])
@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize("spider", SPIDERS)
def test_a_new_login_that_met_trouble_is_tried_again(spider, times, reply):
    site = Flaky(refusal="401", reply=reply, times=times)
    report = simulate(site.web, spider(), random_seed=1).report
    assert (report.stop_reason, report.items, site.posts) == ("finished", 51, 2 + times)


@pytest.mark.parametrize("start", range(30, 39, 2))
@pytest.mark.parametrize("refusal", ["401", "403", "to the login"])
@pytest.mark.parametrize("spider", [Member, PostsOnly])
def test_an_outage_around_a_new_login_is_waited_out(spider, refusal, start):
    site = Restarting(refusal=refusal, down=(start, start + 60))
    run = simulate(site.web, spider(), random_seed=1)
    assert (run.report.stop_reason, run.report.items) == ("finished", 51)
    run.check()


@pytest.mark.parametrize("spider", SPIDERS)
def test_trouble_that_outlasts_max_wait_is_named_and_leaves_the_work_pending(spider, tmp_path):
    site = Flaky(refusal="401", reply=Reply(status=502))
    report = simulate(site.web, spider(), state=tmp_path, random_seed=1).report
    assert (report.stop_reason, report.pages + report.pending, site.posts) == ("parked", 51, 1 + 5)
    assert re.match(rf"parked: .*{HOME}/login answered 502", report.hosts["a.example"]["problem"])
    assert simulate(Site().web, spider(), state=tmp_path, random_seed=1).report.items == 51


@pytest.mark.parametrize("status", [200, 401, 403])
@pytest.mark.parametrize("refusal", ["403", "to the login"])
@pytest.mark.parametrize("spider", SPIDERS)
def test_a_wrong_password_is_not_taken_for_trouble(spider, refusal, status):
    site = Flaky(refusal=refusal, reply=Reply(FORM, status=status), broken=3)
    with pytest.raises((CrawlError, RuntimeError), match=r"Check the credentials|the login failed"):
        simulate(site.web, spider(), scope=NO_LOGIN, random_seed=1)
    assert site.posts == 2


def test_a_time_budget_ends_the_wait_for_a_login(caplog):
    site = Flaky(refusal="401", reply=Reply(status=502))
    report = simulate(site.web, Strict(), budget=Budget(seconds=150), random_seed=1).report
    assert report.stop_reason == "max_duration"
    assert "still in a callback" not in caplog.text
