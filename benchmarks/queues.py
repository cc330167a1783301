"""What the rows about waiting URLs share: a list of URLs, and a crawl that queues it and fetches nothing."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import harness, nginx
from .harness import BenchmarkError, Usage

HOSTS = 1000
SEEDS = "seeds.txt"
TIMEOUT = 3600


@contextmanager
def listed(count: int) -> Iterator[Path]:
    """A folder whose `SEEDS` lists URLs in no sorted order. Their server must not be asked for any."""
    addresses = nginx.loopback_addresses(HOSTS)
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as site,
        nginx.serve(site, addresses=addresses) as server,
    ):
        with Path(folder, SEEDS).open("w") as file:
            for number in range(count):
                scattered = number * 2654435761 % 2**32
                origin = f"http://{addresses[number % HOSTS]}:{server.port}"
                file.write(f"{origin}/articles/{scattered:08x}/notes-on-topic-{number:08}.html\n")
        yield Path(folder)
        harness.check_same("the requests", [hit.target for hit in server.log()], [])


def queue(folder: Path, count: int, *arguments: str) -> Usage:
    """Run a crawl with no budget, which must end with `count` URLs waiting."""
    command = harness.our_crawl("--max-pages", "0", "--report", "report.json", *arguments)
    usage = harness.timed(command, folder, TIMEOUT)
    if (pending := json.loads((folder / "report.json").read_bytes())["pending"]) != count:
        raise BenchmarkError(f"{pending:,} URLs are waiting, not {count:,}")
    return usage
