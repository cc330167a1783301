"""Kill a crawl at random moments, let it finish, and check its three outputs and the servers' logs."""

from __future__ import annotations

import argparse
import csv
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

from . import harness

FAST_DELAY = 0.002  # so that most kills find writes under way
SLOW_DELAY = 0.5  # longer than a restart, so that a forgotten delay would show
LONGEST_LIFE = 1.5
LINKS = 4


class Site(ThreadingHTTPServer):
    """Numbered pages, each linking to the next few. It is endless until it is given a `size`."""

    def __init__(self, address: str, delay: float) -> None:
        super().__init__((address, 0), _Handler)
        self.url = f"http://{address}:{self.server_port}/"
        self.delay = delay
        self.size = sys.maxsize
        self.log: list[tuple[float, str]] = []

    def pages(self) -> list[int]:
        return [int(path[1:]) for _, path in self.log if path != "/robots.txt"]

    def least_gap(self) -> float:
        return min(b - a for a, b in pairwise(sorted(arrived for arrived, _ in self.log)))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Site

    def handle(self) -> None:
        with suppress(ConnectionError):  # the crawler was killed
            super().handle()

    def do_GET(self) -> None:
        site = self.server
        site.log.append((time.monotonic(), self.path))
        if self.path == "/robots.txt":
            kind, body = "text/plain", f"User-agent: *\nCrawl-delay: {site.delay}\n"
        else:
            n = int(self.path[1:])
            links = "".join(f"<a href=/{k}></a>" for k in range(n + 1, min(n + 1 + LINKS, site.size)))
            kind, body = "text/html", f'<title>é, "{n}"</title><p>one<p>two{links}'
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def _serving(address: str, delay: float) -> Iterator[Site]:
    with Site(address, delay) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


def _outputs(folder: Path) -> dict[str, list[tuple[str, str]]]:
    with (folder / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, strict=True))
    with closing(sqlite3.connect(folder / "out.db")) as database:
        stored = [json.loads(item) for (item,) in database.execute("SELECT item FROM items")]
    lines = [json.loads(line) for line in (folder / "out.jsonl").read_bytes().splitlines()]
    found = {"JSONL": lines, "CSV": rows, "SQLite": stored}
    return {name: [(item["url"], item["title"]) for item in items] for name, items in found.items()}


def _kill_repeatedly(command: list[str], folder: Path, kills: int, chance: random.Random) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    for number in range(kills):
        with subprocess.Popen(command, cwd=folder, env=environment) as process:
            try:
                status = process.wait(chance.uniform(0, LONGEST_LIFE))
            except subprocess.TimeoutExpired:
                continue
            finally:
                process.kill()
        raise harness.BenchmarkError(f"run {number + 1} ended by itself, with status {status}")


def _judge(sites: list[Site], folder: Path) -> bool:
    expected = Counter((f"{site.url}{n}", f'é, "{n}"') for site in sites for n in range(site.size))
    verdicts = []
    for name, items in _outputs(folder).items():
        missing, extra = expected - Counter(items), Counter(items) - expected
        print(f"{name}: {len(items):,} items, {missing.total()} missing, {extra.total()} repeated or wrong")
        verdicts.append(not missing and not extra)
    for site in sites:
        print(
            f"delay {site.delay} s: {len(site.log):,} requests for {site.size:,} pages, "
            f"{len(site.pages()) - site.size:,} fetched again, least gap {site.least_gap():.4f} s"
        )
        verdicts.append(site.least_gap() >= site.delay)
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.getrandbits(32), help="for the moments")
    arguments = parser.parse_args()
    print(f"{arguments.kills} kills, seed {arguments.seed}", flush=True)
    with (
        _serving("127.0.0.1", FAST_DELAY) as fast,
        _serving("127.0.0.2", SLOW_DELAY) as slow,
        tempfile.TemporaryDirectory() as temporary,
    ):
        folder, sites = Path(temporary), [fast, slow]
        command = [str(harness.our_command()), "crawl", *(f"{site.url}0" for site in sites), "-q"]
        command += ["--delay", str(FAST_DELAY), "--state", "state", "--content", "markdown"]
        command += ["-o", "out.jsonl", "-o", "out.csv", "-o", "out.db"]
        try:
            # A Crawl-delay binds only once it has been read, so the first run is let read both.
            harness.timed([*command, "--max-duration", "2"], folder)
            _kill_repeatedly(command, folder, arguments.kills, random.Random(arguments.seed))
            for site in sites:
                site.size = max(site.pages(), default=0) + LINKS + 1
            harness.timed(command, folder)
        except harness.BenchmarkError as error:
            print(error, file=sys.stderr)
            return 2
        return 0 if _judge(sites, folder) else 1


if __name__ == "__main__":
    sys.exit(main())
