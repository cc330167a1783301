"""The options that shape records, and what a run says of the pages that they left out."""

from __future__ import annotations

from argparse import ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from .._api.report import Report
from .._fetch.stats import Stats
from .._page import Page, check_selector
from .._printable import counted
from .._stores.paths import folders_among, is_folder
from . import values

if TYPE_CHECKING:
    from .._engine.records import RecordShape
    from .._stores.folder import Fate
    from .._stores.unique import Canonicals

_FLAGS = {
    "select": "select",
    "content": "content",
    "main": "main",
    "within": "within",
    "with": "keys",
    "unique": "unique",
    "ignore-canonical": "ignore_canonical",
}
_LEFT_OUT: dict[Fate, str] = {
    "duplicate": "with the text or canonical URL of another",
    "noindex": "marked noindex",
    "moved": "moved by a refresh",
    "failed": "failed or not 2xx",
    "empty": "with no content",
}


def add_options(add: Callable[..., object]) -> None:
    add("--select", action="append", type=values.selection, metavar="NAME=CSS[@attr]", help="add a field")
    add("--content", choices=["text", "markdown", "html"], help="add each page's content")
    add("--main", action="store_true", help="only the main content, without menus and footers")
    add("--within", type=_selector, metavar="CSS", help="only the content of the first match")
    meaning = "add keys, such as canonical, language, published, links or digest"
    add("--with", dest="keys", action="extend", type=_keys, metavar="NAME,...", help=meaning)
    add("--unique", action="store_true", help="one record for each distinct 2xx page that is not noindex")
    add("--ignore-canonical", action="store_true", help="for a site whose canonical URLs are wrong")


def _selector(text: str) -> str:
    with values.refusing():
        check_selector(text)
    return text


def _keys(text: str) -> list[str]:
    from .._engine.records import KEYS

    names = text.lower().replace(",", " ").split()
    for name in names or [text]:
        if name not in KEYS:
            raise ArgumentTypeError(f"{name!r} is not one of {', '.join(KEYS)}")
    return names


def check(arguments: Namespace) -> None:
    names = [selection.name for selection in arguments.select or ()]
    if len(set(names)) < len(names):
        raise ValueError("--select: each field needs a name of its own")
    if arguments.spider is not None:
        for flag, name in _FLAGS.items():
            if getattr(arguments, name):
                raise ValueError(f"--{flag} shapes records; a --spider yields its own items")
    if arguments.content == "html" and any(map(is_folder, arguments.output or ())):
        raise ValueError("--content html does not go with -o DIR/, whose files are Markdown")


def shape(arguments: Namespace) -> RecordShape | None:
    content = arguments.content
    if content is None and (arguments.main or arguments.within):
        content = "markdown"
    if not (content or arguments.keys or arguments.unique or arguments.ignore_canonical):
        return None
    from .._engine.records import RecordShape

    keys = tuple(dict.fromkeys(arguments.keys or ()))
    return RecordShape(
        content, arguments.main, arguments.within, keys, arguments.unique, arguments.ignore_canonical
    )


def fields(arguments: Namespace, matches: Counter[str]) -> Callable[[Page | None], dict[str, Any]] | None:
    """It counts in `matches` the pages in which each field is found."""
    return partial(_fields, arguments.select, matches) if arguments.select else None


def _fields(selections: list[values.Selection], matches: Counter[str], page: Page | None) -> dict[str, Any]:
    found = {selection.name: page and _select(page, selection) for selection in selections}
    if page is not None and page.status < 300:
        for name, value in found.items():
            matches[name] += value is not None
    return {"fields": found}


def _select(page: Page, selection: values.Selection) -> str | None:
    if selection.attribute is None:
        return page.text(selection.css)
    names = selection.attribute, selection.attribute.lower()
    found = (element.attrs.get(name) for element in page.select(selection.css) for name in names)
    return next((value for value in found if value is not None), None)


def summary(asked: RecordShape | None, report: Report, stats: Stats, matches: Counter[str]) -> list[str]:
    unmatched = (name for name, count in matches.items() if not count)
    lines = [f"  --select {name} matched nothing in the pages that this run read" for name in unmatched]
    if stats.shells and not stats.rendered:
        lines.append(
            f"  {counted(int(stats.shells), 'page')} seemed empty without JavaScript; try --render auto"
        )
    if asked is not None and asked.within is not None and stats.unmatched:
        instead = "so --main chose the content" if asked.main else "which got no content"
        lines.append(f"  --within matched nothing in {counted(int(stats.unmatched), 'page')}, {instead}")
    if asked is not None and asked.unique:
        failed = report.pages - sum(count for status, count in report.statuses.items() if status[0] == "2")
        counts: dict[Fate, int] = {
            "duplicate": report.duplicate_items,
            "noindex": int(stats.noindex),
            "moved": int(stats.moved),
            "failed": failed,
        }
        if reasons := _reasons(counts):
            lines.append(f"  --unique left out {reasons}")
        lines += _doubt(asked.canonicals)
    return lines


def folder_summary(stores: Iterable[object]) -> list[str]:
    lines = []
    for folder in folders_among(stores):
        left_out = f"; left out {reasons}" if (reasons := _reasons(folder.fates)) else ""
        lines.append(f"  {folder.name} has {counted(folder.fates['kept'], 'page')} of this crawl{left_out}")
        lines += _doubt(folder.canonicals)
    return lines


def _reasons(counts: dict[Fate, int]) -> str:
    return ", ".join(f"{counts[fate]:,} {why}" for fate, why in _LEFT_OUT.items() if counts.get(fate))


def _doubt(canonicals: Canonicals) -> list[str]:
    if (found := canonicals.most_doubtful()) is None:
        return []
    url, count = found
    return [
        f"  {count:,} pages with different text all name {url} as their canonical URL, so they count as one. "
        "If the site is wrong, --ignore-canonical keeps them all"
    ]
