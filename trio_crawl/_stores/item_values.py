"""Builds an item from values that are already clean, so without its class's validators or `__post_init__`."""

from __future__ import annotations

from functools import partial
from typing import Any

from pydantic_core import SchemaValidator, core_schema

_VALIDATORS = ("function-before", "function-after", "function-wrap")
_NOT_SCHEMAS = ("default", "expected", "members", "metadata", "serialization")


def values_reader(schema: Any) -> SchemaValidator:
    """A validator like the one for pydantic's core `schema`. Types and constraints still hold.

    It finds each field under the name that it is written with, if it is called with `by_name`.
    """
    return SchemaValidator(_without_own_code(schema))


def takes_fields_for_extras(node: Any) -> bool:
    """Whether a model in a core schema could read an alias or a computed field as an extra one."""
    if type(node) in (list, tuple):
        return any(map(takes_fields_for_extras, node))
    if not isinstance(node, dict):
        return False
    if node.get("type") == "model":
        config, computed = node["cls"].model_config, node["cls"].model_computed_fields
        if config.get("extra") == "allow" and (config.get("serialize_by_alias") or computed):
            return True
    others = _NOT_SCHEMAS if isinstance(node.get("type"), str) else ()
    return any(takes_fields_for_extras(inner) for key, inner in node.items() if key not in others)


def _without_own_code(node: Any, by_alias: bool = False) -> Any:
    if type(node) in (list, tuple):
        return type(node)(_without_own_code(each, by_alias) for each in node)
    if not isinstance(node, dict):
        return node
    if not isinstance(kind := node.get("type"), str):  # fields by their names, say
        return {name: _without_own_code(inner, by_alias) for name, inner in node.items()}
    if "config" in node:
        by_alias = node["config"].get("serialize_by_alias", False)
    node = {
        key: inner if key in _NOT_SCHEMAS else _without_own_code(inner, by_alias)
        for key, inner in node.items()
        if key != "validation_alias"
    }
    if by_alias and "serialization_alias" in node:
        node["validation_alias"] = node["serialization_alias"]
    if kind in _VALIDATORS and not _is_pydantics(node["function"]["function"]):
        bare = node["schema"]
    elif kind == "json":  # which is written as the value that it held
        bare = node.get("schema") or core_schema.any_schema()
    elif kind == "model":
        bare = _model(node["cls"], node["schema"])
    elif kind == "dataclass":
        bare = _dataclass(node["cls"], node["schema"])
    else:
        return node
    return bare | {"ref": node["ref"]} if "ref" in node else bare


def _is_pydantics(function: Any) -> bool:
    """It builds such values as URLs and paths with validators of its own."""
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return module.startswith("pydantic")


def _model(kind: Any, fields: Any) -> Any:
    if kind.__pydantic_root_model__:
        return core_schema.no_info_after_validator_function(kind.model_construct, fields)
    extra = "allow" if kind.model_config.get("extra") == "allow" else "ignore"
    return core_schema.no_info_after_validator_function(
        partial(_new_model, kind), fields | {"extra_behavior": extra}
    )


def _new_model(kind: Any, found: tuple[dict[str, Any], dict[str, Any] | None, set[str]]) -> Any:
    values, extra, given = found
    extra = {name: value for name, value in (extra or {}).items() if name not in kind.model_computed_fields}
    item = kind.model_construct(given - kind.model_computed_fields.keys(), **values, **extra)
    vars(item).update(values)  # which `model_post_init` may have changed
    return item


def _dataclass(kind: type, arguments: Any) -> Any:
    fields = {
        each["name"]: core_schema.typed_dict_field(
            each["schema"],
            required=each["schema"]["type"] != "default",
            validation_alias=each.get("validation_alias"),
        )
        for each in arguments["fields"]
        if not each.get("init_only")
    }
    return core_schema.no_info_after_validator_function(
        partial(_new_dataclass, kind), core_schema.typed_dict_schema(fields)
    )


def _new_dataclass(kind: type, values: dict[str, Any]) -> Any:
    item: Any = object.__new__(kind)
    for name, value in values.items():
        object.__setattr__(item, name, value)  # it may be frozen
    return item
