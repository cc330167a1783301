"""The summary names the shape of URL that floods the queue."""

import re
import shlex
from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import html

from trio_crawl import Report
from trio_crawl._cli import floods, shapes

HOME = "https://a.example"
ORDINARY = [*(f"/post/{n}" for n in range(40)), "/about", "/calendar", "/find?q=1"]
MONTHS = ["jan", "february", "Mar", "apr"]


def walk(links_of, pages, exclude="^$"):
    """The advice after a breadth-first crawl, and the targets that it found."""
    counter, queue, seen = floods.Floods(), deque(["/"]), {"/"}
    while queue and (pages := pages - 1) >= 0:
        page = queue.popleft()
        links = [link for link in links_of(page) if not re.search(exclude, HOME + link)]
        urls = [HOME + link for link in links]
        counter.note(HOME + page, urls, urls)
        queue.extend(link for link in dict.fromkeys(links) if link not in seen)
        seen.update(links)
    return counter.advice(Report(pending=len(queue))), seen


def calendar(links_of):
    def site(target):
        if target in ("/", *ORDINARY):
            return ORDINARY + (links_of(2000) if target == "/calendar" else [])
        return ORDINARY + links_of(int(re.search(r"\d{4}", target)[0]))

    return site


def alternating(target):
    if found := re.fullmatch(r"/(list|grid)/(\d+)", target):
        return [f"/grid/{found[2]}" if found[1] == "list" else f"/list/{int(found[2]) + 1}"]
    return [*ORDINARY, "/list/1"]


def filters(target):
    if not target.startswith("/shop"):
        return [*ORDINARY, "/shop?all"]
    return [f"{target}&{name}=on" for name in "abcdefgh" if f"&{name}=" not in target]


FLOODS = {
    "next only": calendar(lambda n: [f"/calendar?year={n + 1}"]),
    "both ways": calendar(lambda n: [f"/calendar/{n + step}-01" for step in (-1, 1)]),
    "days": calendar(lambda n: [f"/calendar/{n + 1}", *(f"/calendar/{n}/{day}" for day in range(3))]),
    "views": calendar(lambda n: [f"/cal.php?view={view}&y={n + 1}" for view in ("day", "week", "month")]),
    "names": calendar(lambda n: [f"/calendar/{n + 1}/{month}" for month in MONTHS]),
    "shell": calendar(lambda n: [f"/it's;$(id)|[x]*!?`y`={n + 1}"]),
    "alternating": alternating,
    "filters": filters,
}


@pytest.mark.parametrize("name", FLOODS)
def test_the_exclude_stops_the_flood_and_nothing_else(name):
    advice, _ = walk(FLOODS[name], 150)
    flag, pattern = shlex.split(advice[1].partition("add: ")[2])
    again, seen = walk(FLOODS[name], 150, pattern)
    assert (flag, again) == ("--exclude", [])
    assert set(ORDINARY) <= seen
    assert len(seen) < 50


def paged(target):
    number = int(target.removeprefix("/page/")) if target.startswith("/page/") else 0
    return [f"/page/{min(number + 1, 50)}"] if number or target == "/" else []


def test_a_finished_site_has_no_flood():
    assert walk(paged, 100) == ([], {"/", *(f"/page/{n}" for n in range(1, 51))})


def test_a_budget_alone_makes_no_flood():
    assert walk(lambda target: ORDINARY, 10)[0] == []


def test_a_long_list_of_one_shape_is_named():
    advice, _ = walk(lambda target: [f"/day/{n}" for n in range(3000)] if target == "/" else [], 5)
    assert advice[1].endswith(r"--exclude '^https://a\.example/day/\d+$'")


def test_memory_is_bounded_and_a_flood_still_shows(monkeypatch):
    monkeypatch.setattr(floods, "_MOST_SHAPES", 20)
    monkeypatch.setattr(floods, "_MOST_SEEN", 50)
    counter = floods.Floods()
    for n in range(1, 300):
        links = [f"{HOME}/{'x' * n}/1", f"{HOME}/day/{n + 1}"]
        counter.note(f"{HOME}/day/{n}", links, links)
    assert len(counter._exact._tallies) <= 20
    assert len(counter._seen) <= 53
    assert "/day/" in counter.advice(Report(pending=300))[1]


@given(st.lists(st.sampled_from([*"/?&;=%-.\\[(|$*+a07", "may", "%2F", "9f86d081884c7d659a2feaa0"])))
def test_a_url_has_its_own_shape(pieces):
    url = f"{HOME}/1{''.join(pieces[:15])}"
    assert re.search(shapes.shape(url), url)
    assert re.search(shapes.rough_shape(url) or "", url)


def test_the_command_names_an_exclude_that_ends_its_crawl(crawl, serve):
    def month(seen):
        return html(f'<a href="/cal?m={int(seen.target.partition("=")[2]) + 1}">next</a>')

    site = serve(
        {"/": html('<a href="/cal?m=1"></a><a href="/about"></a>'), "/about": html(""), "/cal": month}
    )
    flooded = crawl(site.url(), "--max-pages=30")
    tamed = crawl(site.url(), "--max-pages=30", *shlex.split(flooded.err.partition("add: ")[2]))
    assert tamed.err.startswith("finished: 2 pages")
    assert "floods" not in tamed.err


def test_a_page_that_an_earlier_run_withheld_is_counted_by_its_url(crawl, serve, tmp_path):
    site = serve({"/": html('<meta name=robots content=noai><a href="/a"></a>'), "/a": html("")})
    crawl(site.url(), "--purpose=ai-train", f"--state={tmp_path / 'state'}")
    assert "finished: 3 pages" in crawl(site.url(), f"--state={tmp_path / 'state'}").err
