"""What the engine asks of a store, and how an item becomes JSON."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from .._model import ItemLog
from .._web.patterns import deferred

if TYPE_CHECKING:  # only a type checker needs the default
    from typing_extensions import TypeVar

    _Item = TypeVar("_Item", contravariant=True, default=Any)
else:
    from typing import TypeVar

    _Item = TypeVar("_Item", contravariant=True)

# JSON allows these raw, but some readers end a line at them, and terminals obey the C1 controls.
_UNSAFE = deferred("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class Store(Protocol[_Item]):
    """Somewhere to put items: any object with `async write(items)`, given in a crawl's `stores`.

        class Printer:
            async def write(self, items):
                for item in items:
                    print(item)

        run("https://docs.example/", stores=[Printer()])

    With a `state`, it gets each item at least once across crashes. For exactly once, add `async count()`,
    the number of items that it durably holds, and a resumed crawl sends only the rest. Change that count
    in the same transaction as each write, and in no other way. From run to run, stores are told apart by
    their class name and order.

    `Store[Book]` is one that takes the items of a `Spider[Book]`.
    """

    async def write(self, items: Sequence[_Item], /) -> None:
        """Take the next `items`, in order. Each can be stored as JSON, as any other fails its page.

        Calls never overlap, and a slow one slows the crawl. An exception ends the run.
        """


class ReaderGone(Exception):
    """Nobody reads this store any more, which is no failure."""


class TextStore:
    """A built-in store. It takes items as JSON texts, which are made once for all stores."""

    name: str
    is_folder = False
    holds_changes = False  # each text is that of a `Change`

    async def claim(self) -> None:
        """Take the output, or refuse it, without touching what it holds. Then `close` is owed."""

    async def open(self, log: ItemLog | None) -> int | None:
        """After `claim`: return how many items of a resumed state's `log` it holds, if it can tell.

        With no log it starts empty.
        """
        raise NotImplementedError

    async def write(self, texts: Sequence[str], /) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


def _plain(value: object) -> dict[str, Any]:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"a value of type {type(value).__name__} cannot be stored as JSON")


_LONG_TEXT = 2**21


def _has_long_text(item: object) -> bool:
    if type(item) is dict:
        for value in item.values():
            if type(value) is str and len(value) > _LONG_TEXT:
                return True
    return False


def json_writer(default: Callable[[Any], Any]) -> Callable[[object], str]:
    """A function that gives one line of valid UTF-8 for any reader, with no raw control character."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=default).encode
    encode_as_ascii = json.JSONEncoder(allow_nan=False, default=default).encode

    def write(item: object) -> str:
        # One emoji would make every copy of a long text four bytes a character, and escapes keep it at one.
        text = (encode_as_ascii if _has_long_text(item) else encode)(item)
        if text.isascii() and "\x7f" not in text:
            return text
        return _UNSAFE.sub(_escape, text)

    return write


to_json = json_writer(_plain)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return "\\ufffd" if 0xD800 <= code <= 0xDFFF else f"\\u{code:04x}"
