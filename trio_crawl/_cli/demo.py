"""`trio-crawl demo`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from .._printable import printable
from . import values
from .terminal import Terminal

if TYPE_CHECKING:
    from ..testing import Run


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--timeline", metavar="FILE", help="draw the crawl as an HTML page")
    parser.add_argument(
        "--seed", type=values.count(0), default=0, metavar="N", help="decides latency and scheduling (0)"
    )


async def run(arguments: Namespace, terminal: Terminal) -> int:
    from concurrent.futures import ThreadPoolExecutor

    from ..testing._demo import TROUBLES, crawl_the_unruly_web

    # The simulation needs a Trio loop of its own. This one is blocked meanwhile on purpose: all loops share
    # the generator that shuffles tasks, and a draw from here would change what the seed means.
    with ThreadPoolExecutor(1) as thread:
        crawl = thread.submit(crawl_the_unruly_web, arguments.seed).result()
    if arguments.timeline is not None:
        try:
            crawl.write_timeline(arguments.timeline)
        except OSError as error:
            raise ValueError(f"cannot write the timeline to {arguments.timeline}: {error.strerror}") from None
    print(f"A simulated web, on a fake clock and with no network (seed {arguments.seed}):")
    for host, trouble in TROUBLES.items():
        print(f"  {host:<17} {trouble}")
    print(f"\n{crawl.report}\n")
    code = print_verdicts(crawl)
    if arguments.timeline is None:
        print("To see the crawl, add --timeline demo.html")
    else:
        print(printable(f"The timeline is in {arguments.timeline}"))
    return code


def print_verdicts(crawl: Run) -> int:
    """Returns the exit code."""
    from ..testing._check import breaches

    verdicts = breaches(crawl._case)
    print("Judged from the servers' log:")
    for name, (sentence, found) in verdicts.items():
        print(f"  {'BROKEN' if found else 'kept':<6} {name:<3} {sentence}")
        for breach in found[:1]:
            for line in (breach.problem, *breach.exchanges):
                print(printable(f"             {line}"))
    kept = sum(not found for _, found in verdicts.values())
    print(f"\n{kept} of {len(verdicts)} rules kept.")
    return 0 if kept == len(verdicts) else 1
