"""The type that a spider declares for its items. This module imports pydantic, so it is imported late."""

from __future__ import annotations

import dataclasses
import json
import sys
import types
import typing
from contextlib import suppress
from functools import cached_property
from typing import Any, get_args, get_origin

import typing_extensions
from pydantic import (
    BaseModel,
    ConfigDict,
    PydanticUndefinedAnnotation,
    PydanticUserError,
    RootModel,
    TypeAdapter,
    ValidationError,
)
from pydantic_core import SchemaValidator, to_jsonable_python

from .item_values import takes_fields_for_extras, values_reader
from .items import fields_of, is_model, item_json
from .typed_dicts import admit_typed_dicts

_MOST_FIELDS = 5


class ItemType:
    """Checks items against a type, and makes them again from their JSON.

    An item fits if its JSON is that of the type. A pydantic model is as strict as its own settings say.
    JSON is read in two ways: `_built` runs the type's own validators, and `_as_stored` does not.
    """

    def __init__(self, declared: Any) -> None:
        self.name = declared.__name__ if isinstance(declared, type) else str(declared)
        is_union = get_origin(declared) in (typing.Union, types.UnionType)
        members = [get_origin(each) or each for each in (get_args(declared) if is_union else [declared])]
        self._classes = tuple(
            dict if typing_extensions.is_typeddict(each) else each
            for each in members
            if isinstance(each, type)
        )
        try:
            if sys.version_info < (3, 12):
                admit_typed_dicts(declared, set())
            self._adapter = _adapter(declared, ConfigDict(strict=True))
            # A dict's unknown key may be a misspelt field, and would be lost in silence.
            self._of_dicts = _adapter(declared, ConfigDict(strict=True, extra="forbid"))
        except (PydanticUserError, PydanticUndefinedAnnotation, NameError) as error:
            why = str(error).splitlines()[0].partition(". Set ")[0]
            raise TypeError(f"{self.name} cannot be the type of items: {why}") from None

    def fit(self, item: Any) -> tuple[Any, str]:
        """The item as readers get it, and its JSON. Raises `TypeError` if it does not fit."""
        text = _json(item)
        adapter = self._of_dicts if isinstance(item, dict) else self._adapter
        try:
            [copy] = adapter.validate_json(f"[{text}]", by_name=True)
        except Exception as error:
            is_excused = _may_be_its_own_code(item, error) or _fits_unwritten(item, adapter)
            if not (is_excused and self._has_the_types(item)):
                raise self._refusal(item, text, error) from None
            self._check_as_stored(item, text)
            return item, text
        if type(copy) is type(item) and copy == item:
            return copy, text  # the spider may go on to change its own
        if self._has_the_types(item):  # a subclass, or one that would be cleaned twice
            return item, text
        if (written := _json(copy)) != text:  # as when a dict has become a model
            try:
                self._built(written)
            except Exception:
                self._check_as_stored(copy, written)
        return copy, written

    def load(self, text: str) -> Any:
        """A stored item. Raises `TypeError`, with the fields at fault, if it does not fit."""
        if self._takes_fields_for_extras:
            with suppress(Exception):
                return self._as_stored(text)
        try:
            item = self._built(text)
            if _json(item) == text:
                return item
        except Exception as error:
            with suppress(Exception):
                return self._as_stored(text)
            raise TypeError(_explain(error)) from None
        with suppress(Exception):  # its own code may have cleaned it a second time
            if _changes(text, stored := self._as_stored(text)) < _changes(text, item):
                return stored
        return item

    def _check_as_stored(self, item: Any, text: str) -> None:
        """Refuse an item now that a state could not give back."""
        try:
            self._as_stored(text)
        except Exception as error:
            raise self._refusal(item, text, error) from None

    def _refusal(self, item: Any, text: str, error: Exception) -> TypeError:
        """The values are not to blame for a problem that only their written form has."""
        cause = f"the item does not fit {self.name}"
        with suppress(Exception):
            if self._problems(text) - self._problems(_unwritten(item)):
                cause = (
                    f"the item's JSON cannot be read back as {self.name}, "
                    "since a serializer changes a field or a required one is excluded"
                )
        return TypeError(f"{cause}: {_explain(error)}")

    def _problems(self, text: str) -> set[object]:
        try:
            self._values_reader.validate_json(f"[{text}]", by_name=True)
        except ValidationError as error:
            return {(problem["loc"], problem["type"]) for problem in error.errors()}
        return set()

    def _built(self, text: str) -> Any:
        try:
            return self._adapter.validate_json(f"[{text}]", by_name=True)[0]
        except ValidationError:  # a model that forbids extra fields still writes its computed ones
            return self._adapter.validate_json(f"[{text}]", by_name=True, extra="ignore")[0]

    def _as_stored(self, text: str) -> Any:
        """The item with just these values. None of its own code cleans them."""
        [item] = self._values_reader.validate_json(f"[{text}]", by_name=True)
        if not self._has_the_types(item):
            raise TypeError("its validators refuse the values that they made, and are needed to build them")
        return item

    @cached_property
    def _values_reader(self) -> SchemaValidator:
        return values_reader(self._adapter.core_schema)

    @cached_property
    def _takes_fields_for_extras(self) -> bool:
        return takes_fields_for_extras(self._adapter.core_schema)

    def _has_the_types(self, item: Any) -> bool:
        """Whether it is an instance whose values have their fields' types. No validator is run."""
        if not isinstance(item, self._classes):
            return False
        if isinstance(item, BaseModel) and not type(item).model_fields.keys() <= vars(item).keys():
            return False
        try:
            self._adapter.dump_python([item], warnings="error")
        except ValueError:
            return False
        return True


def _json(item: Any) -> str:
    return item_json(_named(item))


def _named(item: Any) -> Any:
    """A NamedTuple keeps its fields' names."""
    return item._asdict() if isinstance(item, tuple) and hasattr(item, "_asdict") else item


def _fits_unwritten(item: Any, adapter: TypeAdapter[list[Any]]) -> bool:
    """Whether its values fit, so that a model in it only writes other fields than it reads."""
    try:
        adapter.validate_json(f"[{_unwritten(item)}]", by_name=True, by_alias=False)
    except ValidationError as error:  # a `Json` field holds a value, but reads only text
        return all(problem["type"] == "json_type" for problem in error.errors())
    except Exception:
        return False
    return True


def _unwritten(item: Any) -> str:
    return json.dumps(_named(item), default=_unserialized)


def _unserialized(value: Any) -> Any:
    """One step towards JSON, with a model's values as they are."""
    if isinstance(value, BaseModel):
        return value.root if isinstance(value, RootModel) else dict(value)
    if dataclasses.is_dataclass(value):
        return fields_of(value)
    return to_jsonable_python(value, bytes_mode="hex", fallback=repr)


def _changes(text: str, item: Any) -> int:
    """How many of the fields in `text` have another value in `item`."""
    was, now = json.loads(text), json.loads(_json(item))
    if isinstance(was, dict) and isinstance(now, dict):
        return sum(now.get(name) != value for name, value in was.items())
    return int(was != now)


def _adapter(declared: Any, config: ConfigDict) -> TypeAdapter[list[Any]]:
    """Of a list, since pydantic takes no settings for a bare dataclass or TypedDict."""
    adapter: TypeAdapter[list[Any]] = TypeAdapter(list[declared], config=config)
    adapter.rebuild(raise_errors=True)
    return adapter


def _may_be_its_own_code(item: Any, error: Exception) -> bool:
    """Code that cleaned an item as it was built may refuse its own result, which is no fault of the item."""
    if not isinstance(error, ValidationError):
        return True
    if any(problem["input"] is None for problem in error.errors()):  # which `_has_the_types` lets by
        return False
    return is_model(item) or not any(map(_field, error.errors()))


def _field(problem: Any) -> str:
    return ".".join(map(str, problem["loc"][1:]))


def _explain(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return f"building it raised {type(error).__name__}: {error}"
    problems = []
    for problem in error.errors()[:_MOST_FIELDS]:
        is_of_a_value = not problem["type"].startswith(("missing", "extra", "unexpected"))
        found = f", not {problem['input']!r:.60}" if is_of_a_value else ""
        problems.append(f"{_field(problem) or 'the item'}: {problem['msg']}{found}")
    more = error.error_count() - len(problems)
    return "; ".join(problems) + (f"; and {more:,} more" if more else "")
