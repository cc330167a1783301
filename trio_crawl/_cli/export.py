"""`trio-crawl export`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, aclosing
from functools import partial
from pathlib import Path

from .._engine.commit.writers import claim_all, naming_failures
from .._frontier.opening import check_state, open_items, open_reader
from .._frontier.protocol import StateReader
from .._frontier.states import GROUPS
from .._model import ItemLog
from .._printable import counted, printable
from .._stores.jsonl import JsonlStore, StandardOutput
from .._stores.paths import check_distinct, is_folder, store_for
from .._stores.protocol import ReaderGone, TextStore
from . import options, records
from .signals import CLOSED_PIPE, interruptible
from .stored import require_state
from .terminal import Terminal

_BATCH = 256
_OF_ITEMS = (".jsonl", ".ndjson", ".csv", ".db", ".sqlite", ".sqlite3")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--state", required=True, metavar="DIR|redis://...", help="the state of a crawl, which may be running"
    )
    add("--urls", choices=list(GROUPS), help="list these URLs, one a line, in place of the items")
    options.add_outputs(add)
    add("-q", "--quiet", action="store_true", help="print errors only")


async def run(arguments: Namespace, terminal: Terminal) -> int:
    outputs = list(dict.fromkeys(arguments.output or "-"))
    files = [path for path in outputs if path != "-"]
    check_state(arguments.state, files)
    check_distinct(files)
    with interruptible() as interruption:
        screen = StandardOutput(partial(interruption.interrupt, CLOSED_PIPE))
        store_at = store_for if arguments.urls is None else _list_for
        stores = [screen if path == "-" else store_at(path) for path in outputs]
        require_state(arguments.state)
        try:
            if arguments.urls is None:
                async with open_items(arguments.state) as log:
                    exported = counted(await _copy(_items(log), stores), "item")
            else:
                async with open_reader(arguments.state) as state:
                    count = await _copy(_urls(state, arguments.urls), stores)
                exported = counted(count, f"{arguments.urls} URL")
        except ReaderGone:
            pass
        else:
            terminal.tell(f"exported {exported}", *records.folder_summary(stores))
    return interruption.exit_code or 0


def _list_for(path: str) -> TextStore:
    """A file of JSON lines takes any lines."""
    if is_folder(path) or Path(path).suffix.lower() in _OF_ITEMS:
        raise ValueError(f"--urls writes a plain list, and {path} is a name for items; try -o urls.txt")
    return JsonlStore(Path(path))


async def _items(log: ItemLog) -> AsyncGenerator[list[str], None]:
    copied = 0
    while copied < log.length:
        yield (texts := await log.read(copied, min(_BATCH, log.length - copied)))
        copied += len(texts)


async def _urls(state: StateReader, group: str) -> AsyncGenerator[list[str], None]:
    async with aclosing(state.in_states(GROUPS[group])) as batches:
        async for entries in batches:
            yield [printable(entry.url) for entry in entries]


async def _copy(batches: AsyncGenerator[list[str], None], stores: Sequence[TextStore]) -> int:
    copied = 0
    async with aclosing(batches), AsyncExitStack() as stack:
        await claim_all(stores, stack)
        for store in stores:
            with naming_failures(store):
                await store.open(None)
        async for texts in batches:
            copied += len(texts)
            for store in stores:
                with naming_failures(store):
                    await store.write(texts)
    return copied
