"""Peak memory while every open exchange is an endless body or a compression bomb."""

from __future__ import annotations

import gzip
import multiprocessing
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .. import harness, nginx
from ..harness import BenchmarkError, Result

AT_ONCE = 16
TARGET_MIB = 250

_LIMIT = 16 * 2**20  # the default --max-bytes
_SLOW_SECONDS = 3  # to reach the limit, so that the bodies all grow together


class _Case(NamedTuple):
    file: str
    directives: str
    is_slow: bool


def measure() -> Result:
    usages = {}
    with tempfile.TemporaryDirectory() as site:
        # In another process, as ours would hand its peak memory down to the crawler.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            cases = pool.submit(_write_site, Path(site)).result()
        for name, case in cases.items():
            usages[name] = _crawl(Path(site), name, case)
            harness.progress(f"{name}: {usages[name].peak_mib:.0f} MiB")
    return Result(
        work=f"{AT_ONCE} endless bodies or compression bombs at once, at the default limit on a body",
        figures={
            name: {"peak memory": f"{usage.peak_mib:.0f} MiB", "whole process": f"{usage.seconds:.1f} s"}
            for name, usage in usages.items()
        },
        meaning="MiB resident in the worst case",
        ratio=max(map(harness.own_peak_mib, usages.values())),
        target=TARGET_MIB,
        higher_is_better=False,
    )


def _crawl(site: Path, name: str, case: _Case) -> harness.Usage:
    directives = f"location = /{case.file} {{ {case.directives} }}"
    with nginx.serve(site, directives=directives) as server, tempfile.TemporaryDirectory() as folder:
        # One good page, as a crawl in which every page fails ends with an error status.
        urls = [f"{server.url}{case.file}?{number}" for number in range(AT_ONCE)]
        good = f"{server.url}good.html"
        command = harness.our_crawl(*urls, good, "--delay", "0", "--per-host", str(AT_ONCE))
        usage = harness.timed(command, Path(folder))
        hits, records = server.log(), harness.records(Path(folder))
    harness.check_same(
        f"{name}: the records",
        [(record["url"], record["error"] and record["error"]["kind"]) for record in records],
        [(good, None), *((url, "too_large") for url in urls)],
    )
    bombs = [hit for hit in hits if hit.target.startswith(f"/{case.file}?")]
    if case.is_slow and max(hit.arrived for hit in bombs) >= min(hit.ended for hit in bombs):
        raise BenchmarkError(f"{name}: the {AT_ONCE} exchanges were never all open at once")
    return usage


def _write_site(site: Path) -> dict[str, _Case]:
    import brotli

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    # Each has the largest window that HTTP allows it, which the decoder must hold too.
    codings = {
        "gzip": partial(gzip.compress, compresslevel=6),
        "br": partial(brotli.compress, quality=2, lgwin=24),
        "zstd": partial(zstd.compress, options={zstd.CompressionParameter.window_log: 23}),
    }
    (site / "good.html").write_text("<title>Good</title>")
    with (site / "endless.html").open("wb") as file:
        file.truncate(2**36)  # a hole, which takes no room
    # With `ssi`, nginx sends chunks and no Content-Length to give the size away.
    cases = {"endless": _Case("endless.html", f"ssi on; limit_rate {_LIMIT // _SLOW_SECONDS};", True)}
    chance = random.Random(0)
    varied = b"".join(b"<p>" + chance.randbytes(20).hex().encode() + b"a" * 2000 for _ in range(32_000))
    for coding, compress in codings.items():
        header = f"add_header Content-Encoding {coding};"
        size = (site / f"slow-{coding}.html").write_bytes(compress(varied))
        rate = size * _LIMIT // len(varied) // _SLOW_SECONDS
        cases[f"{coding}, slowly"] = _Case(f"slow-{coding}.html", f"{header} limit_rate {rate};", True)
        (site / f"{coding}.html").write_bytes(compress(b"a" * 2**28))
        cases[f"{coding}, in one piece"] = _Case(f"{coding}.html", header, False)
    return cases
