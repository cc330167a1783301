"""Two workers on one Redis against one, on a web with latency; and what a crawl costs Redis."""

from __future__ import annotations

import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import trio

from .. import harness, nginx
from ..harness import BenchmarkError, Ratio, Result

HOSTS = 200
PAGES = 40  # on each host
LINKS = 20  # on each page
LATENCY = 0.2
CONCURRENCY = 16
TARGET = 1.8


@dataclass(frozen=True, slots=True)
class Run:
    seconds: float
    requests: int
    commits: int
    script_seconds: float
    bytes_by_key: dict[str, int]


def measure() -> Result:
    addresses = nginx.loopback_addresses(harness.scaled(HOSTS, 4))
    pages = len(addresses) * PAGES
    one, two = _crawl(addresses, 1), _crawl(addresses, 2)
    items = two.bytes_by_key["items"]
    return Result(
        work=f"{len(addresses):,} hosts of {PAGES} pages that answer in {LATENCY * 1000:.0f} ms, "
        f"{CONCURRENCY} at a time for each worker; {harness.output_of(['redis-server', '--version'])[:21]}",
        figures={
            name: {
                "whole crawl": f"{run.seconds:.1f} s",
                "requests": f"{run.requests:,}",
                "commits": f"{run.commits:,}",
                "Redis time a commit": f"{run.script_seconds / run.commits * 1e6:.0f} µs",
                "Redis time a page": f"{run.script_seconds / pages * 1e6:.0f} µs",
            }
            for name, run in {"one worker": one, "two workers": two}.items()
        },
        meaning="times the speed of one worker",
        ratio=one.seconds / two.seconds,
        target=TARGET,
        further=[
            Ratio("pages a second of Redis's time", pages / two.script_seconds),
            Ratio("bytes a URL", (sum(two.bytes_by_key.values()) - items) / pages, higher_is_better=False),
            Ratio("bytes a record", items / pages, higher_is_better=False),
        ],
    )


def _crawl(addresses: list[str], workers: int) -> Run:
    harness.progress(f"crawling with {workers} of 2 workers")
    with tempfile.TemporaryDirectory() as name, _web(addresses) as (origins, asked), _redis(name) as port:
        folder, state = Path(name), f"redis://127.0.0.1:{port}/0"
        (folder / "seeds.txt").write_text("".join(f"{origin}/0\n" for origin in origins))
        command = [harness.our_command(), "crawl", "-q", "-i", "seeds.txt", "--state", state, "--delay", "0"]
        command += ["--concurrency", str(CONCURRENCY)]
        began = time.perf_counter()
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(partial(harness.timed, command), [folder] * workers))
        seconds = time.perf_counter() - began
        # A script's time includes that of the commands that it runs.
        scripts = re.findall(
            r"cmdstat_eval(?:sha)?:calls=(\d+),usec=(\d+)", _ask(port, "INFO", "commandstats")
        )
        sizes = {
            key.rpartition(":")[2]: int(_ask(port, "MEMORY", "USAGE", key, "SAMPLES", "0"))
            for key in _ask(port, "KEYS", "*").split()
        }
        harness.timed([harness.our_command(), "export", "--state", state, "-o", harness.OUTPUT], folder)
        expected = [f"{origin}/{number}" for origin in origins for number in range(PAGES)]
        harness.check_same("the records", [record["url"] for record in harness.records(folder)], expected)
        harness.check_same("the requests", [url for url in asked if not url.endswith(".txt")], expected)
    calls, microseconds = (sum(map(int, column)) for column in zip(*scripts, strict=True))
    return Run(seconds, len(asked), calls, microseconds / 1e6, sizes)


def _page(path: str) -> bytes:
    """A binary tree reaches every page of a host, and the other links lead anywhere on it."""
    if path == "/robots.txt":
        return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
    n = int(path[1:])
    targets = [2 * n + 1, 2 * n + 2, *Random(n).sample(range(PAGES), LINKS - 2)]
    body = f"<title>Page {n}</title>" + "".join(f'<a href="/{target % PAGES}">link</a>' for target in targets)
    return f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


@contextmanager
def _web(addresses: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Gives the origins, and a log of the URLs asked for."""
    sockets = [socket.create_server((address, 0)) for address in addresses]
    origins, stop = ["http://{}:{}".format(*each.getsockname()) for each in sockets], threading.Event()
    asked: list[str] = []

    async def answer(origin: str, stream: trio.SocketStream) -> None:
        head = b""
        with suppress(trio.BrokenResourceError):
            async for data in stream:
                head += data
                if head.endswith(b"\r\n\r\n"):
                    path, head = head.split()[1].decode(), b""
                    asked.append(origin + path)
                    await trio.sleep(LATENCY)
                    await stream.send_all(_page(path))

    async def serve() -> None:
        async with trio.open_nursery() as nursery:
            for origin, each in zip(origins, sockets, strict=True):
                listener = trio.SocketListener(trio.socket.from_stdlib_socket(each))
                nursery.start_soon(trio.serve_listeners, partial(answer, origin), [listener])
            await trio.to_thread.run_sync(stop.wait)
            nursery.cancel_scope.cancel()

    thread = threading.Thread(target=trio.run, args=(serve,))
    thread.start()
    try:
        yield origins, asked
    finally:
        stop.set()
        thread.join()


@contextmanager
def _redis(folder: str) -> Iterator[int]:
    if not (shutil.which("redis-server") and shutil.which("redis-cli")):
        raise BenchmarkError("redis-server and redis-cli must be on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--appendonly", "yes"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not any("Ready to accept" in line for line in server.stdout or ()):
                raise BenchmarkError("redis-server did not start")
            yield port
        finally:
            server.kill()


def _ask(port: int, *words: str) -> str:
    return harness.output_of(["redis-cli", "-h", "127.0.0.1", "-p", str(port), *words])
