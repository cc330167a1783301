"""An item, and its identity, as JSON. pydantic is imported for the first value that `json` cannot write."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from .._model import Download, Request
from .._tasks import log
from .protocol import json_writer

_LONGEST_IDENTITY = 200
_NOT_FETCHED = "a request inside an item is not fetched; yield each request itself, or store its url"


def is_model(value: object) -> bool:
    return hasattr(type(value), "__pydantic_serializer__") and hasattr(value, "model_dump")


def fields_of(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _plain(value: Any) -> Any:
    """One step towards JSON, for a value that `json` does not know."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        if isinstance(value, Request):
            raise TypeError(_NOT_FETCHED)
        return fields_of(value)
    if is_model(value):
        return value.model_dump(mode="json", warnings=False)
    refusal = TypeError(f"a value of type {type(value).__name__} cannot be stored as JSON")
    # pydantic would use up an iterator, and would take bytes only on the pages where they are UTF-8.
    if isinstance(value, Iterator | bytes | bytearray):
        raise refusal
    if isinstance(value, set | frozenset) and any(isinstance(each, Request) for each in value):
        raise TypeError(_NOT_FETCHED)
    from pydantic_core import PydanticSerializationError, to_jsonable_python

    try:
        return to_jsonable_python(value)
    except PydanticSerializationError:
        raise refusal from None


_write = json_writer(_plain)


def item_json(item: Any) -> str:
    """Raises `TypeError` or `ValueError`, with the field's name, for an item that JSON cannot hold."""
    try:
        return _write(item)
    except (TypeError, ValueError) as error:
        if "Circular" in str(error):
            raise
    if isinstance(item, list | tuple) and all(isinstance(each, Request) for each in item):
        raise TypeError(_NOT_FETCHED)
    return _write(_walked(item, ()))


def _walked(value: Any, path: tuple[object, ...]) -> Any:
    """The slow way, which also takes keys such as dates, and knows where it is when it fails."""
    if isinstance(value, dict):
        return {_key(key, path): _walked(inner, (*path, key)) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_walked(inner, (*path, index)) for index, inner in enumerate(value)]
    # 0.1.0 stored these, and a program may rely on it to record `failure.request`.
    if isinstance(value, Request) and not isinstance(value, Download) and value.callback is None:
        _warn_once_of_requests()
        return _walked(fields_of(value), path)
    try:
        if value is None or isinstance(value, str | int | float):
            _write(value)
            return value
        plain = _plain(value)
    except (TypeError, ValueError) as error:
        where = f"the field {'.'.join(map(str, path))}: " if path else ""
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{where}{error}") from None
    return _walked(plain, path)


@cache
def _warn_once_of_requests() -> None:
    log.warning("%s. Its fields are stored, headers included", _NOT_FETCHED)


def _key(key: object, path: tuple[object, ...]) -> object:
    if isinstance(plain := _walked(key, (*path, key)), list | dict):
        raise TypeError(f"the key {key!r} cannot be stored as JSON")
    return plain


def identity_text(identity: object) -> str:
    """ASCII that is the same for equal JSON values, in every process. States hold it, so it never changes."""
    text = json.dumps(_canonical(identity), sort_keys=True, separators=(",", ":"), allow_nan=False)
    return text if len(text) <= _LONGEST_IDENTITY else "#" + hashlib.sha256(text.encode()).hexdigest()


def _canonical(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(_canonical(key)): _canonical(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_canonical, value)]
    if isinstance(value, set | frozenset):  # whose own order differs from process to process
        return sorted(map(_canonical, value), key=identity_text)
    return _canonical(value.model_dump() if is_model(value) else _plain(value))
