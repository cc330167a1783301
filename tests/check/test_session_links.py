"""A link with a session id, or with what looks like one, does not pass by the plain URL's answer."""

import uuid
from itertools import pairwise, permutations

import pytest

from trio_crawl import Budget, Http
from trio_crawl.check import check_links
from trio_crawl.testing import Reply, Web

HOME = "https://a.example/"
ID = ";jsessionid=0123456789ABCDEF"


@pytest.mark.parametrize("count", [2, 4])
async def test_one_broken_link_among_its_likes_is_found(count, autojump_clock):
    links = [f"{HOME}story?sid={n}a1b2c3d4e5f60718293a4b5c6d7e8f9" for n in range(count)]
    routes = {HOME: Reply("".join(f'<a href="{link}">x</a>' for link in links))}
    web = Web(routes | dict.fromkeys(links[:-1], Reply()))
    report = await check_links(HOME, http=Http(transport=web.transport))
    assert ([each.url for each in report.broken], report.unchecked) == (links[-1:], [])
    assert sorted(each.url for each in web.log if "story" in each.url) == links


def links_to(*hrefs):
    return Reply("".join(f'<a href="{href}">x</a>' for href in hrefs))


@pytest.mark.parametrize("order", list(permutations(["m", f"m{ID}1"])))
@pytest.mark.parametrize("gone", ["m", f"m{ID}1"])
def test_a_link_in_a_session_shares_no_verdict_with_the_plain_one(checked, order, gone):
    web = Web({HOME: links_to(*order)} | {HOME + each: Reply() for each in order if each != gone})
    report = checked(web, HOME)
    assert ([each.url for each in report.broken], report.unchecked) == ([HOME + gone], [])
    assert sorted(each.url for each in web.log[2:]) == sorted(HOME + each for each in order)


def test_nor_does_a_redirect(checked):
    moved = Reply(status=302, headers={"Location": f"/m{ID}1"})
    report = checked(Web({HOME: links_to("m", "old"), HOME + "m": Reply(), HOME + "old": moved}), HOME)
    assert ([each.url for each in report.broken], report.unchecked) == ([HOME + "old"], [])


def test_nor_does_a_file(checked, tmp_path):
    (tmp_path / "index.html").write_text(f'<a href="index.html{ID}1">x</a>')
    assert [each.url for each in checked(Web({}), tmp_path).broken] == [f"/index.html{ID}1"]


def test_a_lapsed_sessions_page_does_not_hide_the_real_one(checked):
    pages = {HOME: links_to(f"m{ID}1", "m"), f"{HOME}m{ID}1": links_to("/"), HOME + "m": links_to("gone")}
    assert [each.url for each in checked(Web(pages), HOME).broken] == [HOME + "gone"]


def test_an_id_that_robots_txt_disallows_is_unchecked(checked):
    robots = Reply("User-agent: *\nDisallow: /*jsessionid")
    web = Web({HOME + "robots.txt": robots, HOME: links_to(f"m{ID}1", "m"), HOME + "m": links_to("gone")})
    report = checked(web, HOME)
    assert [(each.url, each.reason) for each in report.unchecked] == [
        (f"{HOME}m{ID}1", "robots.txt disallows it")
    ]
    assert ([each.url for each in report.broken], report.complete) == ([HOME + "gone"], True)


@pytest.mark.parametrize(("name", "most"), [(";jsessionid=", 20 + 2), ("?sid=", 21 * 20 + 20 * 5 + 2)])
def test_a_new_id_in_every_link_has_a_bounded_cost(checked, name, most):
    def answer(request):
        hrefs = (f"/{n}{name}{uuid.uuid4().hex}" for n in range(20))
        return Reply(status=404) if "/7" in str(request.url) else links_to(*hrefs)

    report = checked(web := Web({HOME + "*": answer}), HOME, budget=Budget(pages=most + 1))
    assert report.complete
    assert {each.url.partition(name)[0] for each in report.broken} == {HOME + "7"}
    assert any(each.url.startswith(f"{HOME}7{name}") for each in web.log)
    assert bool(report.unchecked) == (name == "?sid=")
    assert all("session id" in each.reason for each in report.unchecked)


def test_stories_that_only_link_to_the_next_are_all_read(checked):
    stories = [f"{HOME}story?sid={uuid.uuid4().hex}" for _ in range(12)]
    pages = {url: Reply(f'<title>{url}</title><a href="{then}">next</a>') for url, then in pairwise(stories)}
    assert [each.url for each in checked(Web(pages), stories[0]).broken] == stories[-1:]
