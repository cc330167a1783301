"""Peak memory while one large file is saved."""

from __future__ import annotations

import hashlib
import tempfile
from pathlib import Path

from .. import harness, nginx
from ..harness import Result

MIB = 2048
TARGET_MIB = 150


def measure() -> Result:
    mib = harness.scaled(MIB)
    with tempfile.TemporaryDirectory() as site, tempfile.TemporaryDirectory() as folder:
        with (source := Path(site, "large.bin")).open("wb") as file:
            file.truncate(mib * 2**20)  # a hole, which takes no room
        with nginx.serve(Path(site)) as server:
            command = harness.our_crawl(f"{server.url}large.bin", "--delay", "0", "--download", "files")
            usage = harness.timed(command, Path(folder))
        saved = [record["file"] for record in harness.records(Path(folder))]
        expected = _digest(source)
        harness.check_same("the records", [file and file["sha256"] for file in saved], [expected])
        harness.check_same("the files", [_digest(Path(folder, file["path"])) for file in saved], [expected])
    figures = {"peak memory": f"{usage.peak_mib:.0f} MiB", "whole process": f"{usage.seconds:.1f} s"}
    return Result(
        work=f"one file of {mib:,} MiB, saved with --download",
        figures={harness.our_name(): figures},
        meaning="MiB resident",
        ratio=harness.own_peak_mib(usage),
        target=TARGET_MIB,
        higher_is_better=False,
    )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
