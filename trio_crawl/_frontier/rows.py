"""Entries and host states as JSON, for the durable frontiers."""

from __future__ import annotations

import json
from dataclasses import fields
from functools import lru_cache

from .._attempt import Attempt
from .._model import ANY_ORIGIN, HostState
from .protocol import Entry, Source

STARTED_RANK = -(2**31)  # below that of any priority

dumps = json.JSONEncoder(separators=(",", ":")).encode


def rank(entry: Entry) -> int:
    """Within a host, lower goes first."""
    return -entry.source.priority + (STARTED_RANK if entry.attempt is not None else 0)


@lru_cache(maxsize=256)
def source_text(source: Source) -> str:
    return dumps(source if source.role else source[:-1])


@lru_cache(maxsize=256)
def source_from(text: str) -> Source:
    return Source(*json.loads(text))


def attempt_text(attempt: Attempt | None) -> str | None:
    return None if attempt is None else dumps(attempt._asdict())


def attempt_from(text: str | None) -> Attempt | None:
    if not text:
        return None
    values = json.loads(text)
    values["chain"], values["redirect"] = (
        tuple(values["chain"]),
        values["redirect"] and tuple(values["redirect"]),
    )
    return Attempt(**values)


def host_text(state: HostState) -> str:
    return dumps({field.name: getattr(state, field.name) for field in fields(state)})


def host_from(text: str) -> HostState:
    state = HostState(**(values := json.loads(text)))
    if "answered" not in values and state.pages > state.errors:  # version 1
        state.answered = (ANY_ORIGIN,)
    return state
