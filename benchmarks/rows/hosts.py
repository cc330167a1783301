"""Many hosts at the default delay, against the time that politeness allows."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from .. import harness, nginx
from ..harness import Ratio, Result

HOSTS = 1000
PAGES = 20  # on each host
OPEN_FILES = 1024
DELAY = 1  # the default, which the command is not told
TARGET = 1.10

_PATHS = [f"/{number}.html" for number in range(PAGES)]
_ROBOTS = "User-agent: *\nDisallow: /private/\n"


def measure() -> Result:
    addresses = nginx.loopback_addresses(harness.scaled(HOSTS))
    allowed = PAGES * DELAY  # robots.txt comes first, so every page waits
    harness.progress(f"crawling {len(addresses):,} hosts, which takes at least {allowed} s")
    with tempfile.TemporaryDirectory() as site:
        write_site(Path(site))
        usage, hits = crawl_once(Path(site), addresses, harness.our_crawl("-i", "seeds.txt"))
    return Result(
        work=f"{len(addresses):,} hosts of {PAGES} pages at the default delay, {OPEN_FILES:,} open files",
        figures={
            harness.our_name(): {
                "whole process": f"{usage.seconds:.2f} s",
                "CPU": f"{usage.cpu_seconds:.2f} s",
                "connections": f"{len({hit.connection for hit in hits}):,}",
            },
            "politeness allows": {"whole process": f"{allowed:.2f} s"},
        },
        meaning="times as long as politeness allows",
        ratio=usage.seconds / allowed,
        target=TARGET,
        higher_is_better=False,
        further=[Ratio("ms in the shortest gap on a host", _shortest_gap_ms(hits), DELAY * 1000)],
    )


def write_site(site: Path) -> None:
    links = "".join(f'<li><a href="{path}">{path}</a>' for path in _PATHS)
    for path in _PATHS:
        (site / path[1:]).write_text(f"<!DOCTYPE html><title>{path}</title><ul>{links}</ul>")


def crawl_once(
    site: Path,
    addresses: Sequence[str],
    command: Sequence[str | Path],
    certificates: Mapping[Path, Sequence[str]] | None = None,
) -> tuple[harness.Usage, list[nginx.Hit]]:
    """Run a command that reads seeds.txt, and check that it asked for and recorded every page once."""
    serving = nginx.serve(
        site, robots=_ROBOTS, addresses=() if certificates else addresses, certificates=certificates
    )
    with serving as server, tempfile.TemporaryDirectory() as temporary:
        folder, scheme = Path(temporary), "https" if certificates else "http"
        origins = [f"{scheme}://{address}:{server.port}" for address in addresses]
        (folder / "seeds.txt").write_text("".join(f"{origin}{_PATHS[0]}\n" for origin in origins))
        usage = harness.timed(["sh", "-c", f'ulimit -n {OPEN_FILES} && exec "$@"', "sh", *command], folder)
        hits, records = server.log(), harness.records(folder)
    harness.check_same(
        "the requests",
        [(hit.address, hit.target, hit.status) for hit in hits],
        [(address, path, 200) for address in addresses for path in ("/robots.txt", *_PATHS)],
    )
    harness.check_same(
        "the records",
        [(record["url"], record["title"]) for record in records],
        [(origin + path, path) for origin in origins for path in _PATHS],
    )
    return usage, hits


def _shortest_gap_ms(hits: Sequence[nginx.Hit]) -> int:
    """From an answer to the host's next request.

    nginx cuts both times down to whole milliseconds, which cannot turn a gap of 1000 into 999. So the only
    allowance is for the error of floats.
    """
    by_host = defaultdict(list)
    for hit in hits:
        by_host[hit.address].append(hit)
    gaps = (after.arrived - before.ended for log in by_host.values() for before, after in pairwise(log))
    return round(min(gaps) * 1000)
