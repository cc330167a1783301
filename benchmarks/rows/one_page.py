"""A crawl of one page from start to exit, against importing Trio and httpx."""

from __future__ import annotations

import sys
import tempfile
from functools import partial
from pathlib import Path

from .. import harness, nginx
from ..harness import Result, Usage

ROUNDS = 41
TARGET = 1.3

PAGE = "<!doctype html><title>One page</title><p>It links to <a href=/>itself</a>."
IMPORTS = "import trio, httpx"
# Where click and rich are installed, httpx also loads its own command line, which would flatter us.
WITHOUT_ITS_COMMAND = "import sys; sys.modules['httpx._main'] = None"


def measure() -> Result:
    ours, importing = harness.our_name(), [sys.executable, "-c", f"{WITHOUT_ITS_COMMAND}; {IMPORTS}"]
    contenders = {ours: _crawl_once, IMPORTS: partial(harness.timed, importing, Path.cwd())}
    runs = harness.race(contenders, harness.scaled(ROUNDS))
    return Result(
        work="a crawl of one page, whole process",
        figures={name: harness.summary(usages) for name, usages in runs.items()},
        meaning="times as long as importing Trio and httpx",
        ratio=harness.median_ratio(runs[ours], runs[IMPORTS]),
        target=TARGET,
        higher_is_better=False,
    )


def _crawl_once() -> Usage:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "index.html").write_text(PAGE, encoding="utf-8")
        with nginx.serve(folder, robots="User-agent: *\nDisallow: /private\n") as server:
            usage = harness.timed(harness.our_crawl(server.url, "--delay", "0"), folder)
            asked = [(hit.target, hit.status) for hit in server.log()]
        harness.check_same("the requests", asked, [("/robots.txt", 200), ("/", 200)])
        harness.check_same("the titles", [each["title"] for each in harness.records(folder)], ["One page"])
    return usage
