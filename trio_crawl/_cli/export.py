"""`trio-crawl export`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial

from .._engine.commit.writers import claim_all, naming_failures
from .._frontier.opening import check_state, open_items
from .._model import ItemLog
from .._printable import counted
from .._stores.jsonl import StandardOutput
from .._stores.paths import check_distinct, store_for
from .._stores.protocol import ReaderGone, TextStore
from . import options, records
from .signals import CLOSED_PIPE, interruptible
from .terminal import Terminal

_BATCH = 256


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--state", required=True, metavar="DIR|redis://...", help="the state of a crawl, which may be running"
    )
    options.add_outputs(add)
    add("-q", "--quiet", action="store_true", help="print errors only")


async def run(arguments: Namespace, terminal: Terminal) -> int:
    outputs = list(dict.fromkeys(arguments.output or "-"))
    files = [path for path in outputs if path != "-"]
    check_state(arguments.state, files)
    check_distinct(files)
    with interruptible() as interruption:
        screen = StandardOutput(partial(interruption.interrupt, CLOSED_PIPE))
        stores = [screen if path == "-" else store_for(path) for path in outputs]
        try:
            async with open_items(arguments.state) as log:
                await _copy(log, stores)
        except ReaderGone:
            pass
        else:
            terminal.tell(f"exported {counted(log.length, 'item')}", *records.folder_summary(stores))
    return interruption.exit_code or 0


async def _copy(log: ItemLog, stores: Sequence[TextStore]) -> None:
    async with AsyncExitStack() as stack:
        await claim_all(stores, stack)
        for store in stores:
            with naming_failures(store):
                await store.open(None)
        copied = 0
        while copied < log.length:
            texts = await log.read(copied, min(_BATCH, log.length - copied))
            copied += len(texts)
            for store in stores:
                with naming_failures(store):
                    await store.write(texts)
