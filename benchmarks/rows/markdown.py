"""The PostgreSQL manual's main content as Markdown, against a tuned Scrapy with trafilatura."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from .. import harness
from ..harness import BenchmarkError, Result, Usage
from . import manual

ROUNDS = 7
TARGET = 6
LEAST_WITH_CONTENT = 0.95  # an extractor may find none on a page that is only a list of links


def measure() -> Result:
    titles, ours = manual.reachable(), harness.our_name()
    scrapy, trafilatura = (harness.version(name, harness.peer_python()) for name in ("Scrapy", "trafilatura"))
    peer = f"Scrapy {scrapy}, tuned, with trafilatura {trafilatura}"
    commands: dict[str, manual.Command] = {
        ours: lambda url: [*manual.our_crawl(url), "--content", "markdown", "--main"],
        peer: partial(manual.peer_crawl, "scrapy", "markdown"),
    }
    contenders = {name: partial(crawl_once, name, command, titles) for name, command in commands.items()}
    runs = harness.race(contenders, harness.scaled(ROUNDS))
    return Result(
        work=f"the PostgreSQL manual as Markdown, {len(titles):,} pages, whole process",
        figures={name: harness.summary(usages) for name, usages in runs.items()},
        meaning="times as fast as Scrapy with trafilatura",
        ratio=harness.median_ratio(runs[peer], runs[ours]),
        target=TARGET,
    )


def crawl_once(name: str, command: manual.Command, titles: Mapping[str, str]) -> Usage:
    usage, records = manual.fetch_once(name, command, titles)
    manual.check_titles(name, records, titles)
    if (count := sum(bool(record.get("content")) for record in records)) < LEAST_WITH_CONTENT * len(titles):
        raise BenchmarkError(f"{name} gave content for only {count:,} of {len(titles):,} pages")
    return usage
