"""A digest of all that shapes items, beside the pages themselves. When it changes, a 304 will not do."""

from __future__ import annotations

import hashlib
import inspect
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType

from ..._api.options import CrawlOptions
from ..._api.spider import Spider
from ..._model import CREDENTIAL_HEADERS
from ..._version import __version__
from ..records import RecordShape

_SECRET = re.compile("passw|secret|token|api_?key", re.IGNORECASE)  # not even a digest of one is stored
_SETTINGS = (str, tuple, frozenset)  # a number or a list may be a tally that the crawl itself changes
_DEEPEST = 8


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def basis_of(
    options: CrawlOptions, spider: Spider | None, shape: RecordShape | None, describe: object
) -> str:
    politeness, http = options.politeness, options.http
    parts = (
        __version__,
        spider,
        options.extract,
        shape and (shape.content, shape.main, shape.within, shape.keys, shape.unique),
        describe,
        options.parser,
        options.render,
        options.middleware,
        options.sitemaps,
        options.requisites,
        options.trust_lastmod,
        options.downloads and os.fspath(options.downloads),
        http.user_agent,
        {name: value for name, value in http.headers.items() if name.lower() not in CREDENTIAL_HEADERS},
        {name: (each.purpose, each.nofollow) for name, each in {"": politeness, **politeness.hosts}.items()},
    )
    return digest("\n".join(_told(parts, 0)))


def _told(value: object, depth: int) -> Iterator[str]:
    """Text that is the same in every process. Of an object that it cannot see into, only the type."""
    yield type(value).__name__
    if isinstance(value, str | bytes | int | float | PurePath | re.Pattern):
        yield repr(value.pattern if isinstance(value, re.Pattern) else value)
    elif isinstance(value, set | frozenset) and depth < _DEEPEST:
        yield from sorted("\n".join(_told(each, depth + 1)) for each in value)
    elif depth < _DEEPEST:
        for part in _parts(value):
            yield from _told(part, depth + 1)


def _parts(value: object) -> list[object]:
    match value:
        case list() | tuple():
            return list(value)
        case Mapping():
            return [pair for pair in value.items() if not _SECRET.search(str(pair[0]))]
        case CodeType():
            return [value.co_code, value.co_names, *value.co_consts]
        case FunctionType():
            return [_source(value.__module__), value.__code__, _enclosed(value)]
        case MethodType():
            return [value.__func__]
        case partial():
            return [value.func, value.args, value.keywords]
        case Spider():
            return [_arguments(value), *_classes(type(value))]
        case _ if is_dataclass(value) and not isinstance(value, type):
            return [{field.name: getattr(value, field.name, None) for field in fields(value)}]
    return _classes(type(value)) if callable(value) and not isinstance(value, type) else []


def _arguments(spider: Spider) -> dict[str, object]:
    given = inspect.signature(type(spider).__init__).parameters
    return {
        name: value
        for name, value in vars(spider).items()
        if name != "start_urls" and (name.lstrip("_") in given or isinstance(value, _SETTINGS))
    }


def _classes(kind: type) -> list[object]:
    own = [each for each in kind.__mro__ if each not in Spider.__mro__]
    members = [(name, value) for each in own for name, value in vars(each).items() if name != "start_urls"]
    return [
        *(_source(each.__module__) for each in own),
        *({name: value} for name, value in members if isinstance(value, (FunctionType, *_SETTINGS))),
    ]


def _enclosed(function: FunctionType) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            if isinstance(cell.cell_contents, (FunctionType, *_SETTINGS)):
                found[name] = cell.cell_contents
    return found


def _source(module: str) -> bytes | None:
    """The whole file, as a callback may use whatever stands beside it."""
    with suppress(OSError):
        if path := getattr(sys.modules.get(module), "__file__", None):
            return hashlib.sha256(Path(path).read_bytes()).digest()
    return None
