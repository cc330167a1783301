"""A browser's requests, in the worlds of `sim/rendering.py`, and its place in the engine."""

import pytest
import trio

from sim.recipes import Recipe
from sim.rendering import hops_of
from sim.spec import check_rule
from trio_crawl import Http, Politeness, Request, Response, Spider
from trio_crawl._api.options import CrawlOptions
from trio_crawl._browser.assets import LIFETIME, Assets
from trio_crawl._engine.admit.stored_requests import pack, unpack
from trio_crawl._engine.crawl import open_with
from trio_crawl._engine.internals import Internals
from trio_crawl.testing import Reply, Web, simulate

SITE = "https://example.com"


def test_these_worlds_render():
    outcomes = [check_rule("B1", Recipe(seed, 3, 8, frozenset())) for seed in range(8)]
    assert {0, 1} <= {hops for outcome in outcomes for hops in hops_of(outcome)}
    assert any(outcome.report.rendered for outcome in outcomes)
    assert any("render" in outcome.report.errors for outcome in outcomes)


class Asking:
    """A renderer whose every page asks for these URLs in turn."""

    def __init__(self, *urls):
        self._urls = urls

    async def check(self):
        pass

    async def render(self, visit):
        for url in self._urls:
            await visit.fetch(Request(url), is_asset=True)
        return "<title>Rendered</title>"

    async def aclose(self):
        pass


def opened(routes, renderer, target=f"{SITE}/", **options):
    web = Web({f"{SITE}/": Reply("<p>Hi"), **routes})
    options = CrawlOptions(**{"render": "always", **options}, http=Http(transport=web.transport))
    return web, open_with(target, options, Internals(renderer=renderer))


async def test_a_render_counts_its_time_on_the_wire_but_not_its_waits(autojump_clock):
    renderer = Asking(f"{SITE}/a.js", f"{SITE}/b.js")
    _, opening = opened({f"{SITE}/*": Reply(latency=2)}, renderer, politeness=Politeness(delay=100))
    async with opening as crawl:
        report = await crawl.wait()
    assert (report.rendered, report.timings["rendering"]) == (1, 4)


async def test_a_page_whose_render_is_stopped_stays_pending(autojump_clock):
    web, opening = opened({}, Asking(f"{SITE}/a.js"), politeness=Politeness(delay=100))
    async with opening as crawl:
        await trio.sleep(150)
        crawl.stop()
        report = await crawl.wait()
    assert [each.url for each in web.log] == [f"{SITE}/robots.txt", f"{SITE}/"]
    assert (report.pending, report.pages, report.rendered) == (1, 0, 0)


async def test_a_page_stays_pending_if_its_host_is_parked_meanwhile(autojump_clock):
    routes = {f"{SITE}/a.js": Reply(status=429, headers={"Retry-After": "9999"})}
    async with opened(routes, Asking(f"{SITE}/a.js"))[1] as crawl:
        report = await crawl.wait()
    assert (report.stop_reason, report.pending, report.items) == ("parked", 1, 0)


async def test_a_page_makes_a_bounded_number_of_requests_and_none_to_a_private_address(autojump_clock):
    web, opening = opened({}, Asking("http://10.0.0.7/a.js", *(f"{SITE}/{n}.js" for n in range(400))))
    async with opening as crawl:
        await crawl.wait()
    assert [each.host for each in web.log if each.url.endswith(".js")] == ["example.com"] * 299


async def test_a_predicate_that_raises_fails_its_page(autojump_clock):
    async with opened({}, Asking(), render=lambda page: 1 / 0)[1] as crawl:
        assert (await crawl.wait()).errors == {"callback": 1}


async def test_a_request_is_rendered_without_the_option_and_after_a_redirect(autojump_clock):
    class Titles(Spider):
        start_urls = [f"{SITE}/"]

        def parse(self, page):
            yield page.title or page.follow("/old", render=True, meta={"kept": 1})
            yield page.meta or None

    routes = {f"{SITE}/old": Reply(status=301, headers={"Location": "/new"}), f"{SITE}/new": Reply("<p>")}
    async with opened(routes, Asking(), Titles(), render=None)[1] as crawl:
        assert [item async for item in crawl] == ["Rendered", {"kept": 1}]


def test_a_state_remembers_that_a_request_is_to_be_rendered():
    assert unpack(pack(Request(SITE, render=True), None), SITE, 0, None).render


@pytest.mark.parametrize("value", [True, "never"])
def test_a_bad_option_is_refused(value):
    with pytest.raises(ValueError, match="render must be"):
        CrawlOptions(render=value)


def test_a_real_browser_is_refused_on_a_fake_clock():
    with pytest.raises(ValueError, match="fake clock"):
        simulate(Web({}), SITE, render="auto")


async def test_assets_are_bounded_expire_and_survive_a_cancelled_fetch(autojump_clock):
    assets, fetched = Assets(max_bytes=250_000), []

    async def get(name, patience=9):
        async def fetch():
            await trio.sleep(2)
            fetched.append(name)
            return Response(200, body=bytes(100_000))

        with trio.move_on_after(patience):
            await assets.get(name, fetch)

    async with trio.open_nursery() as nursery:
        for patience in 1, 9, 9:
            nursery.start_soon(get, "a", patience)
            await trio.sleep(0.1)
    for name in "bacab":
        await get(name)
    await trio.sleep(LIFETIME)
    await get("b")
    assert "".join(fetched) == "abcbb"
