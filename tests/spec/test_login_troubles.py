"""Logins on sites that hide a lapse behind a redirect, or are in trouble as it happens."""

import re
import runpy
from dataclasses import dataclass
from pathlib import Path

import pytest
import trio

from sim.logins import FORM, REFUSALS, Member
from sim.notation import HOME
from trio_crawl import Scope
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
