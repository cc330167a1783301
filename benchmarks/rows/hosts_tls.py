"""The CPU time of many hosts over TLS at the default delay, against a bare loop, and the connections made."""

from __future__ import annotations

import shutil
import statistics
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from .. import harness, nginx
from ..harness import OUTPUT, BenchmarkError, Ratio, Result
from .hosts import OPEN_FILES, PAGES, crawl_once, write_site

HOSTS = 600
TARGET = 1.25
MOST_CONNECTIONS = 2  # to one host
_NAMES = 10  # in a certificate; hundreds would make each handshake dearer than on the web


def measure() -> Result:
    addresses = nginx.loopback_addresses(harness.scaled(HOSTS))
    ours, python = harness.our_name(), harness.peer_python()
    bare = ", ".join(f"{name} {harness.version(name, python)}" for name in ("aiohttp", "uvloop"))
    connections: dict[str, int] = {}  # the most that any host got, in any round
    with tempfile.TemporaryDirectory() as site, tempfile.TemporaryDirectory() as keys:
        write_site(Path(site))
        authority, certificates = _certify(addresses, Path(keys))

        def run(name: str, command: Sequence[str | Path]) -> harness.Usage:
            usage, hits = crawl_once(Path(site), addresses, command, certificates)
            by_host = Counter({hit.connection: hit.address for hit in hits}.values())
            connections[name] = max(connections.get(name, 0), *by_host.values())
            return usage

        commands: dict[str, list[str | Path]] = {
            ours: ["env", f"SSL_CERT_FILE={authority}", *harness.our_crawl("-i", "seeds.txt")],
            bare: [python, harness.PEERS / "bare_hosts.py", "seeds.txt", OUTPUT, authority],
        }
        runs = harness.race({name: partial(run, name, command) for name, command in commands.items()})
    cpu = {name: statistics.median(usage.cpu_seconds for usage in runs[name]) for name in runs}
    return Result(
        work=f"{len(addresses):,} hosts of {PAGES} pages over TLS, default delay, {OPEN_FILES:,} open files",
        figures={
            name: harness.summary(runs[name]) | {"connections a host": str(connections[name])}
            for name in runs
        },
        meaning="times the CPU time of the bare loop",
        ratio=cpu[ours] / cpu[bare],
        target=TARGET,
        higher_is_better=False,
        further=[Ratio("connections to a host, at most", connections[ours], MOST_CONNECTIONS, False)],
    )


def _certify(addresses: Sequence[str], folder: Path) -> tuple[Path, dict[Path, Sequence[str]]]:
    """An authority's file, and those of the certificates that it signed, each with its key."""
    if shutil.which("openssl") is None:
        raise BenchmarkError("openssl is not installed")
    authority, signer = folder / "ca.pem", folder / "ca.key"
    new = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    usage = ["-addext", "keyUsage=keyCertSign"]
    harness.output_of([*new, "-subj", "/CN=authority", *usage, "-out", authority, "-keyout", signer])
    certificates = {}
    for start in range(0, len(addresses), _NAMES):
        certificates[pem := folder / f"{start}.pem"] = group = addresses[start : start + _NAMES]
        names = "subjectAltName=" + ",".join(f"IP:{address}" for address in group)
        leaf = ["-subj", "/CN=site", "-addext", names, "-addext", "basicConstraints=CA:FALSE"]
        pem.write_text(harness.output_of([*new, *leaf, "-CA", authority, "-CAkey", signer, "-keyout", "-"]))
    return authority, certificates
