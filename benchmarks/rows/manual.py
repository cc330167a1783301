"""The PostgreSQL manual from start to exit, against Scrapy and Crawlee, with wget2 as the limit."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from .. import harness, nginx
from ..harness import OUTPUT, BenchmarkError, Ratio, Result, Usage

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
CONCURRENCY = "16"
ROUNDS = 7
TARGET = 4

START = "/index.html"
# One page is forbidden, so that a contender is seen to obey robots.txt and not just to fetch it.
FORBIDDEN = "/acronyms.html"
USUAL_WAYS = {"Scrapy": "LinkExtractor", "Crawlee": "enqueue_links"}

Command = Callable[[str], Sequence[str | Path]]


def measure() -> Result:
    titles, ours, limit = reachable(), harness.our_name(), _wget2_name()
    commands: dict[str, Command] = {ours: our_crawl}
    for peer, usual in USUAL_WAYS.items():
        name = f"{peer} {harness.version(peer, harness.peer_python())}"
        commands[f"{name}, tuned"] = partial(peer_crawl, peer.lower(), "tuned")
        commands[f"{name} with {usual}"] = partial(peer_crawl, peer.lower(), "usual")
    contenders = {name: partial(crawl_once, name, command, titles) for name, command in commands.items()}
    contenders[limit] = lambda: fetch_once(limit, _wget2, titles)[0]
    runs = harness.race(contenders, harness.scaled(ROUNDS))
    leads = {name: harness.median_ratio(runs[name], runs[ours]) for name in commands if name != ours}
    return Result(
        work=f"the PostgreSQL manual, {len(titles):,} pages, {CONCURRENCY} at a time, whole process",
        figures={name: harness.summary(usages) for name, usages in runs.items()},
        meaning="times as fast as the fastest peer",
        ratio=min(leads.values()),
        target=TARGET,
        further=[
            *(Ratio(f"times as fast as {name}", lead) for name, lead in leads.items()),
            Ratio(f"times as long as {limit}", harness.median_ratio(runs[ours], runs[limit])),
        ],
    )


def our_crawl(url: str) -> list[str | Path]:
    return harness.our_crawl(url, "--delay", "0", "--per-host", CONCURRENCY)


def peer_crawl(name: str, way: str, url: str) -> list[str | Path]:
    return [harness.peer_python(), harness.PEERS / f"{name}_titles.py", url, OUTPUT, CONCURRENCY, way]


def _wget2_name() -> str:
    if shutil.which("wget2") is None:
        raise BenchmarkError("wget2 is not installed (on Debian: apt-get install wget2)")
    return f"wget2 {harness.output_of(['wget2', '--version']).split()[2]}"


def _wget2(url: str) -> list[str | Path]:
    """It stays on the seed's host by default. It is kept from the user's settings and databases."""
    alone = ["--no-config", "--no-local-db", "--no-proxy"]
    pages_only = ["--recursive", "--level=0", "--ignore-tags=img,link,object", "--delete-after"]
    return ["wget2", *alone, *pages_only, f"--max-threads={CONCURRENCY}", "--quiet", url]


def fetch_once(name: str, command: Command, titles: Mapping[str, str]) -> tuple[Usage, list[dict[str, Any]]]:
    """One run that asked for each of these pages once, and the records that it wrote."""
    robots = f"User-agent: *\nDisallow: {FORBIDDEN}\n"
    with nginx.serve(MANUAL, robots=robots) as server, tempfile.TemporaryDirectory() as folder:
        usage = harness.timed(command(urljoin(server.url, START)), Path(folder))
        hits, records = server.log(), harness.records(Path(folder))
    harness.check_same(
        f"{name}'s requests",
        [(hit.target, hit.status, hit.body_bytes) for hit in hits],
        [("/robots.txt", 200, len(robots)), *((path, 200, _file(path).stat().st_size) for path in titles)],
    )
    return usage, records


def crawl_once(name: str, command: Command, titles: Mapping[str, str]) -> Usage:
    usage, records = fetch_once(name, command, titles)
    check_titles(name, records, titles)
    return usage


def check_titles(name: str, records: Sequence[Mapping[str, Any]], titles: Mapping[str, str]) -> None:
    harness.check_same(
        f"{name}'s records",
        [(urlsplit(record["url"]).path, _collapsed(record["title"] or "")) for record in records],
        list(titles.items()),
    )


def reachable() -> dict[str, str]:
    """Each allowed page's title by its path, found from the files with none of the contenders' code."""
    if not MANUAL.is_dir():
        raise BenchmarkError(f"{MANUAL} is missing (on Debian: apt-get install postgresql-doc-15)")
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
