"""The PostgreSQL manual from start to exit, against Scrapy and Crawlee."""

from __future__ import annotations

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from .. import harness, nginx
from ..harness import BenchmarkError, Result, Usage

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
CONCURRENCY = "16"
TARGET = 2.5

START = "/index.html"
# One page is forbidden, so that a contender is seen to obey robots.txt and not just to fetch it.
FORBIDDEN = "/acronyms.html"
OUTPUT = "out.jsonl"

Command = Callable[[str], Sequence[str | Path]]


def measure() -> Result:
    if not MANUAL.is_dir():
        raise BenchmarkError(f"{MANUAL} is missing (on Debian: apt-get install postgresql-doc-15)")
    ours = f"trio-crawl {harness.version('trio-crawl')}"
    commands: dict[str, Command] = {ours: _ours}
    for peer in ("Scrapy", "Crawlee"):
        commands[f"{peer} {harness.version(peer, harness.peer_python())}"] = partial(_peer, peer.lower())
    titles = _reachable()
    runs = harness.race({name: partial(_crawl, name, command, titles) for name, command in commands.items()})
    fastest_peer = min(harness.median_seconds(runs[name]) for name in runs if name != ours)
    return Result(
        work=f"the PostgreSQL manual, {len(titles):,} pages, {CONCURRENCY} at a time, whole process",
        figures={name: harness.summary(usages) for name, usages in runs.items()},
        meaning="times as fast as the faster peer",
        ratio=fastest_peer / harness.median_seconds(runs[ours]),
        target=TARGET,
    )


def _ours(url: str) -> list[str | Path]:
    return [
        harness.our_command(),
        "crawl",
        url,
        "--delay",
        "0",
        "--per-host",
        CONCURRENCY,
        "-o",
        OUTPUT,
        "-q",
    ]


def _peer(name: str, url: str) -> list[str | Path]:
    return [harness.peer_python(), harness.PEERS / f"{name}_titles.py", url, OUTPUT, CONCURRENCY]


def _crawl(name: str, command: Command, titles: Mapping[str, str]) -> Usage:
    robots = f"User-agent: *\nDisallow: {FORBIDDEN}\n"
    with nginx.serve(MANUAL, robots=robots) as server, tempfile.TemporaryDirectory() as folder:
        usage = harness.timed(command(urljoin(server.url, START)), Path(folder))
        hits, output = server.log(), Path(folder, OUTPUT)
        records = list(map(json.loads, output.read_bytes().splitlines())) if output.exists() else []
    _check(
        f"{name}'s requests",
        [(hit.target, hit.status, hit.body_bytes) for hit in hits],
        [("/robots.txt", 200, len(robots)), *((path, 200, _file(path).stat().st_size) for path in titles)],
    )
    _check(
        f"{name}'s records",
        [(urlsplit(record["url"]).path, _collapsed(record["title"] or "")) for record in records],
        list(titles.items()),
    )
    return usage


def _check(what: str, found: Sequence[object], expected: Sequence[object]) -> None:
    missing, extra = Counter(expected) - Counter(found), Counter(found) - Counter(expected)
    if missing or extra:
        raise BenchmarkError(
            f"{what} are wrong: {missing.total()} missing {list(missing)[:3]}, "
            f"{extra.total()} unwanted {list(extra)[:3]}"
        )


def _reachable() -> dict[str, str]:
    """Each allowed page's title by its path, found from the files with none of the contenders' code."""
    titles: dict[str, str] = {}
    waiting = [START]
    while waiting:
        if (path := waiting.pop()) not in titles and path != FORBIDDEN:
            page = _Page()
            page.feed(_file(path).read_text(encoding="utf-8"))
            titles[path] = _collapsed(page.title)
            links = (urlsplit(urljoin(path, href)) for href in page.hrefs)
            waiting += [link.path for link in links if not link.scheme and not link.netloc]
    return titles


def _file(path: str) -> Path:
    return MANUAL / path.lstrip("/")


def _collapsed(text: str) -> str:
    return " ".join(text.split())


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.hrefs: set[str] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (href := dict(attrs).get("href")):
            self.hrefs.add(href)

    def handle_data(self, data: str) -> None:
        if self.lasttag == "title" and not self.title:
            self.title = data
