"""Pages a second on a large site once under way, against a bare loop with no politeness."""

from __future__ import annotations

import random
import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from .. import harness, nginx
from ..harness import OUTPUT, ROUNDS, Result

PAGES = 20_000
CONCURRENCY = "16"
TARGET = 1

# With these, a page has about the mean size (14 kB) and number of links (22) of the PostgreSQL manual's.
SECTIONS = 8  # below each page of contents
PARAGRAPHS = (4, 66)
CROSS_REFERENCES = 0.31  # a paragraph

ROBOTS = "User-agent: *\nDisallow: /private/\n"
_WORDS = "the a of to is in table row query index value server function column returns when type".split()  # noqa: SIM905

Command = Callable[[str], Sequence[str | Path]]


class _Page(NamedTuple):
    title: str
    size: int
    links: int


def measure() -> Result:
    ours = harness.our_name()
    packages = ("aiohttp", "uvloop", "selectolax")
    bare = ", ".join(f"{name} {harness.version(name, harness.peer_python())}" for name in packages)
    contenders = {ours: (_ours, [("/robots.txt", 200, len(ROBOTS))]), bare: (_bare, [])}
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    with tempfile.TemporaryDirectory() as site:
        pages = write_site(Path(site), harness.scaled(PAGES, least=100))
        crawl = partial(crawl_once, Path(site), pages)
        for number in range(1, ROUNDS + 1):  # no warm-up: the files are fresh, and start-up is not counted
            for name, (command, other_hits) in contenders.items():
                rates[name].append(crawl(name, command, other_hits))
                harness.progress(f"round {number}: {name} {rates[name][-1]:,.0f} pages a second")
    medians = {name: statistics.median(runs) for name, runs in rates.items()}
    size = statistics.mean(page.size for page in pages.values()) / 1000
    links = statistics.mean(page.links for page in pages.values())
    return Result(
        work=f"{len(pages):,} pages of {size:.0f} kB and {links:.0f} links, {CONCURRENCY} at a time",
        figures={
            name: {"pages a second": f"{medians[name]:,.0f}", "runs": ", ".join(f"{r:.0f}" for r in runs)}
            for name, runs in rates.items()
        },
        meaning="times the pages a second of the bare loop",
        ratio=medians[ours] / medians[bare],
        target=TARGET,
    )


def _ours(url: str) -> list[str | Path]:
    return harness.our_crawl(url, "--delay", "0", "--per-host", CONCURRENCY)


def _bare(url: str) -> list[str | Path]:
    return [harness.peer_python(), harness.PEERS / "bare_titles.py", url, OUTPUT, CONCURRENCY]


def crawl_once(
    site: Path, pages: Mapping[str, _Page], name: str, command: Command, other_hits: Sequence[object]
) -> float:
    with nginx.serve(site, robots=ROBOTS) as server, tempfile.TemporaryDirectory() as folder:
        harness.timed(command(server.url + _name(0)), Path(folder))
        hits, records = server.log(), harness.records(Path(folder))
    harness.check_same(
        f"{name}'s requests",
        [(hit.target, hit.status, hit.body_bytes) for hit in hits],
        [*other_hits, *((path, 200, page.size) for path, page in pages.items())],
    )
    harness.check_same(
        f"{name}'s records",
        [(urlsplit(record["url"]).path, record["title"]) for record in records],
        [(path, page.title) for path, page in pages.items()],
    )
    under_way = hits[len(hits) // 20 :]
    return (len(under_way) - 1) / (under_way[-1].ended - under_way[0].ended)


def write_site(folder: Path, count: int) -> dict[str, _Page]:
    chance = random.Random(0)
    paragraphs = [_paragraph(chance) for _ in range(1000)]
    pages = {}
    for number in range(count):
        title = f"Section {number}"
        html = _html(number, count, title, paragraphs, chance)
        size = (folder / _name(number)).write_bytes(html.encode())
        pages[f"/{_name(number)}"] = _Page(title, size, html.count("<a "))
    return pages


def _html(number: int, count: int, title: str, paragraphs: Sequence[str], chance: random.Random) -> str:
    """A page of a book: the way around it above and below, its sections, and text that refers elsewhere."""
    around = ((number - 1) % count, max(number - 1, 0) // SECTIONS, 0, (number + 1) % count)
    navigation = f"<table><tr>{''.join(f'<td>{_link(other)}</td>' for other in around)}</tr></table>"
    sections = range(number * SECTIONS + 1, min((number + 1) * SECTIONS + 1, count))
    body = [f"<dl>{''.join(f'<dt>{_link(section)}</dt>' for section in sections)}</dl>"]
    for text in chance.choices(paragraphs, k=chance.randint(*PARAGRAPHS)):
        refers = chance.random() < CROSS_REFERENCES
        reference = _link(chance.randrange(count), f"#PART-{chance.randrange(99)}") if refers else ""
        body.append(f"<p>{text} {reference}</p>\n")
    return (
        f'<!DOCTYPE html>\n<html><head><meta charset="utf-8"><title>{title}</title></head><body>{navigation}'
        f'<h2>{title}</h2>{"".join(body)}{navigation}<a href="#top">Top</a><a href="#notes">Notes</a>'
        "</body></html>"
    )


def _paragraph(chance: random.Random) -> str:
    phrases = (" ".join(chance.choices(_WORDS, k=7)) for _ in range(5))
    return " ".join(f'{phrase} <code class="x">{chance.choice(_WORDS)}</code>' for phrase in phrases) + " —"


def _link(number: int, fragment: str = "") -> str:
    return f'<a class="xref" href="{_name(number)}{fragment}">Section {number}</a>'


def _name(number: int) -> str:
    return f"section-{number}.html"
