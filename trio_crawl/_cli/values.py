"""The values of options. Each function is an argparse `type`, so a refusal names its option."""

from __future__ import annotations

import re
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from .._model import checked_headers
from .._page import check_selector
from .._policy import Http, Scope
from .._stores.paths import check_output, check_writable

_NUMBER = r"(\d+\.?\d*|\.\d+)(?:e([-+]?\d\d?))?"
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9} | {
    unit: 1024**power for power, letter in enumerate("kmg", 1) for unit in (letter, f"{letter}ib")
}


class Selection(NamedTuple):
    """One `--select`, its `css` already known to be valid. With no `attribute`, it takes the match's text."""

    name: str
    css: str
    attribute: str | None


def _quantity(text: str, units: dict[str, float] | dict[str, int], examples: str) -> float:
    match = re.fullmatch(rf"{_NUMBER}\s*([a-z]*)", text.strip().lower(), re.ASCII)
    if match is None or match[3] not in units or len(text) > 40:
        raise ArgumentTypeError(f"{text!r} is not {examples}")
    return float(f"{match[1]}e{match[2] or 0}") * units[match[3]]


def duration(text: str) -> float:
    return _quantity(text, _SECONDS, "a duration, such as 2, 0.5, 500ms, 2m or 1h")


def positive_duration(text: str) -> float:
    if not (seconds := duration(text)):
        raise ArgumentTypeError("it must be more than 0")
    return seconds


def size(text: str) -> int:
    if not (count := int(_quantity(text, _BYTES, "a size, such as 65536, 500kB or 4MiB"))):
        raise ArgumentTypeError("it must be at least one byte")
    return count


def count(least: int, most: int = 10**15) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d{1,18}", text.strip(), re.ASCII) or int(text) < least:
            raise ArgumentTypeError(f"{text!r} is not a whole number, {least} or more")
        if int(text) > most:
            raise ArgumentTypeError(f"{text} is more than the limit of {most:,}")
        return int(text)

    return parse


@contextmanager
def refusing(field: str = "") -> Iterator[None]:
    """Report a `ValueError` as argparse's own, without the library's name for the option."""
    try:
        yield
    except ValueError as error:
        raise ArgumentTypeError(str(error).removeprefix(field).lstrip(": ")) from None


def output(text: str) -> str:
    if not text:
        raise ArgumentTypeError("it needs a file name")
    if text != "-":
        with refusing():
            check_writable(text)
    return text


def store(text: str) -> str:
    if text in ("", "-"):
        return output(text)
    with refusing():
        check_output(text)
    return text


def _accepted_by(policy: Callable[..., object], field: str, text: str) -> str:
    with refusing(field):
        policy(**{field: text})
    return text


pattern, domain = partial(_accepted_by, Scope, "include"), partial(_accepted_by, Scope, "domains")
user_agent, proxy = partial(_accepted_by, Http, "user_agent"), partial(_accepted_by, Http, "proxies")
contact = partial(_accepted_by, Http, "contact")


def header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:  # the text is left out, as it may be a secret
        raise ArgumentTypeError("a header needs a colon, as in 'Name: value'")
    with refusing("headers"):
        return checked_headers({name.strip(): value}).popitem()


def secret_header(text: str) -> tuple[str, str]:
    try:
        return header(text)
    except ArgumentTypeError:  # which may quote a part of it
        raise ArgumentTypeError("it must be one header that can be sent, as in 'Name: value'") from None


def selection(text: str) -> Selection:
    match = re.fullmatch(r"([^=\[]+)=(.+?)(?:@([\w:.-]+))?", text, re.DOTALL)
    if match is None:
        raise ArgumentTypeError(f"{text!r} is not NAME=CSS or NAME=CSS@attribute")
    if re.search(r"::(?:text|attr\(.*\))\s*$", match[2]):  # as Scrapy has them
        raise ArgumentTypeError(f"{text!r} is not CSS: write NAME=CSS for text, or NAME=CSS@attribute")
    with refusing():
        check_selector(match[2])
    return Selection(match[1].strip(), match[2], match[3])
