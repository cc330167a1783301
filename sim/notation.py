"""Reads an example: a web and its log, in plain HTTP. `docs/politeness.md` describes the notation."""

from __future__ import annotations

import json
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

from trio_crawl import Request
from trio_crawl.testing import Reply

HOME = "https://a.example"  # where a bare path is
EVENTS = (
    *("cancel", "kill and resume", "crawl again", "start a second worker", "cut the first off from Redis"),
    *("DNS fails", "DNS recovers"),
)
MISHAPS = ("lose its reply", "hold it up for two leases", "cut its worker off")  # of a commit to Redis
_LISTS = (
    *("crawl", "show", "raise on", "hang on", "block on", "stop reading after", "bad certificate at"),
    "middleware fetches",
)
_FAULTS = {"(reset)": "reset", "(no answer)": "stall"}
_STATUS = re.compile(
    r"HTTP/1\.1 (\d{3})[\w ]*?(?: \(after ([\d.]+) s\))?(?: \(the body takes ([\d.]+) s\))?( \(cut short\))?"
    r"(?: \((early hints first|stray bytes follow|then the server hangs up)\))?"
)


class BadExample(Exception):
    """The text is not in the notation."""


@dataclass(frozen=True)
class QuirkyReply(Reply):
    """One whose bytes hold more than its message. Only the real transport can tell."""

    quirk: str = ""


@dataclass
class Example:
    lists: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in _LISTS})
    requests: list[Request] = field(default_factory=list)  # seeds that are more than a URL
    settings: dict[str, Any] = field(default_factory=dict)
    host_settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    dns: dict[str, list[str]] = field(default_factory=dict)
    events: list[tuple[float, str]] = field(default_factory=list)
    mishaps: dict[str, str] = field(default_factory=dict)  # by the URL whose first commit meets one
    routes: dict[str, list[Reply]] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)


def whole(url: str) -> str:
    return HOME + url if url.startswith("/") else url


def read(text: str) -> Example:
    example = Example()
    for block in re.split(r"\n(?=\S)", textwrap.dedent(text).strip()):
        head, _, rest = block.partition("\n")
        lines = _lines(textwrap.dedent(rest).strip())
        if head == "log:":
            example.log = [" ".join(line.partition(" # ")[0].split()) for line in lines]
        elif re.fullmatch(r"(/|https?://)\S*", head):
            if whole(head) in example.routes:
                raise BadExample(f"{head} is given twice")
            example.routes[whole(head)] = _replies(head, lines)
        elif asked := re.fullmatch(r"([A-Z]+) (\S+)", head):
            example.requests.append(Request(whole(asked[2]), method=asked[1], headers=dict(_headers(lines))))
        elif lines:
            raise BadExample(f"nothing belongs under {head!r}")
        elif not head.startswith("#"):
            _read_line(head, example)
    if not ((example.lists["crawl"] or example.requests) and example.log):
        raise BadExample("an example needs crawl: and log:")
    return example


def _lines(text: str) -> list[str]:
    """A carriage return is part of its line, so that a body can hold one."""
    return text.split("\n") if text else []


def _read_line(line: str, example: Example) -> None:
    key, _, value = line.partition(": ")
    if key in _LISTS:
        example.lists[key] += value.split()
    elif key == "set":
        example.settings |= {name: _value(text) for name, text in _pairs(value)}
    elif key.startswith("set for "):
        example.host_settings[key.split()[-1]] = {name: _value(text) for name, text in _pairs(value)}
    elif key == "dns":
        example.dns |= {name: addresses.split(",") for name, addresses in _pairs(value)}
    elif (time := re.fullmatch(r"at ([\d.]+) s", key)) and value in EVENTS:
        example.events.append((float(time[1]), value))
    elif key.startswith("at the commit of ") and value in MISHAPS:
        example.mishaps[whole(key.split()[-1])] = value
    else:
        raise BadExample(f"{line!r} is no setting, event or URL")


def _pairs(text: str) -> list[list[str]]:
    pairs = [word.split("=", 1) for word in text.split()]
    if any(len(pair) != 2 for pair in pairs):
        raise BadExample(f"{text!r} is not all name=value")
    return pairs


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text.split(",") if "," in text else text


def _replies(url: str, lines: list[str]) -> list[Reply]:
    starts = [n for n, line in enumerate(lines) if line.startswith("HTTP/") or line in _FAULTS]
    if starts[:1] != [0]:
        raise BadExample(f"{url} needs a status line first")
    return [_reply(lines[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _headers(fields: list[str]) -> list[tuple[str, ...]]:
    for line in fields:
        if not re.match(r"[\w-]+: ", line):
            raise BadExample(f"{line!r} is no header, and a body follows an empty line")
    return [tuple(line.split(": ", 1)) for line in fields]


def _reply(lines: list[str]) -> Reply:
    head, _, body = "\n".join(lines).strip().partition("\n\n")
    first, *fields = head.splitlines()
    if first in _FAULTS and not (fields or body):
        return Reply(fault=_FAULTS[first])
    if (status := _STATUS.fullmatch(first)) is None:
        raise BadExample(f"{first!r} is no status line for a response")
    headers = _headers(fields)
    latency, transfer = (float(seconds or 0) for seconds in status.group(2, 3))
    fault = "cut" if status[4] else None
    reply = Reply(
        body, status=int(status[1]), headers=headers, latency=latency, transfer=transfer, fault=fault
    )
    return QuirkyReply(**vars(reply), quirk=status[5]) if status[5] else reply
