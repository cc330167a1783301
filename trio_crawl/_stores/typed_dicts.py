"""`typing.TypedDict` for pydantic, which takes only that of `typing_extensions` before Python 3.12."""

from __future__ import annotations

import dataclasses
import typing
from typing import Any, NotRequired, Required, get_args, get_origin, get_type_hints

import typing_extensions


def admit_typed_dicts(hint: Any, seen: set[type]) -> None:
    """Have each one in `hint` name a twin for pydantic to use."""
    for argument in get_args(hint):
        admit_typed_dicts(argument, seen)
    kind: Any = get_origin(hint) or hint
    if not isinstance(kind, type) or kind in seen:
        return
    seen.add(kind)
    if not (
        typing_extensions.is_typeddict(kind) or dataclasses.is_dataclass(kind) or issubclass(kind, tuple)
    ):
        return
    fields = get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    for inner in fields.values():
        admit_typed_dicts(inner, seen)
    if typing.is_typeddict(kind):
        _give_a_twin(kind, fields)


def _give_a_twin(kind: Any, fields: dict[str, Any]) -> None:
    for name, hint in fields.items():
        if name not in kind.__required_keys__ and get_origin(hint) not in (Required, NotRequired):
            fields[name] = NotRequired[hint]
    make: Any = typing_extensions.TypedDict
    twin = make(kind.__name__, fields)
    kind.__get_pydantic_core_schema__ = staticmethod(lambda _, handler: handler.generate_schema(twin))
