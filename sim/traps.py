"""URLs that would have a crawl go on for ever: a calendar, session ids, and links that grow."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from urllib.parse import quote

import httpx

from trio_crawl.testing import Reply

MAZE_END = 7  # steps. A crawler that is caught fails a rule there, which is quicker than never ending.
MAZES = ["/maze/folders/", "/maze/filters?sort=up", "/maze/login"]
SESSION_FORMS = ["?PHPSESSID={}", ";jsessionid={}", "?sid={}"]


def calendar(request: httpx.Request) -> Reply:
    return Reply(f'<a href="/day/{int(request.url.path.rpartition("/")[2]) + 1}">next</a>')


def steps_into_a_maze(url: str) -> int:
    return url.count("more") + url.count("else") if "/maze/" in url else 0


def maze(request: httpx.Request) -> Reply:
    here = request.url.raw_path.decode()
    if "folders" in here:
        links = ["more/", "else/"]
    elif "filters" in here:
        links = [f"{here}&amp;tag=more"]
    else:
        links = [f"/maze/login?more={quote(here, safe='')}"]
    return Reply("".join(f'<a href="{link}"></a>' for link in links if steps_into_a_maze(here) < MAZE_END))


def shop(form: str) -> Callable[[httpx.Request], Reply]:
    """Three pages that link to each other, with a new session id in each of the first ten answers."""
    answers = count()

    def route(request: httpx.Request) -> Reply:
        # The worlds' rules and patterns look for a 3 or a 4, and are not meant for an id.
        session = form.format(f"{'a1b2c5d6' * 3}e7f8e9a{'0125678abc'[min(next(answers), 9)]}")
        return Reply("".join(f'<a href="/shop/{name}{session}"></a>' for name in ("", "hats", "caps")))

    return route
