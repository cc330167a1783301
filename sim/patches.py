"""A change to one function of the package. It is matched by syntax, so layout does not matter."""

from __future__ import annotations

import ast
import re
from copy import deepcopy
from typing import NamedTuple

_LUA_TOKEN = re.compile(r"[\w.]+|\S")


class DoesNotApply(Exception):
    """The function is gone, or does not hold the code exactly once."""


class Patch(NamedTuple):
    """In `function`, put `new` in the place of `old`, which is one expression or one statement.

    In Python, `...` in `new` stands for the old code.
    """

    file: str  # below the package's folder
    function: str  # such as `Host.due`
    old: str
    new: str

    def applied_to(self, source: str) -> str:
        try:
            return (_patch_lua if self.file.endswith(".lua") else _patch_python)(source, self)
        except DoesNotApply as error:
            raise DoesNotApply(f"{self.file}, {self.function}: {error}") from None


def _check_count(count: int, patch: Patch) -> None:
    if count != 1:
        raise DoesNotApply(f"`{patch.old}` stands {count} times in it")


def _patch_python(source: str, patch: Patch) -> str:
    function = module = ast.parse(source)
    for name in patch.function.split("."):
        function = next((node for node in function.body if getattr(node, "name", None) == name), None)
        if function is None:
            raise DoesNotApply("there is no such function")
    [old] = ast.parse(patch.old).body
    # An expression that stands alone is a statement too, and then several may replace it.
    found = _find(old, function) or (_find(old.value, function) if isinstance(old, ast.Expr) else [])
    _check_count(len(found), patch)
    new = _Replace(_is_ellipsis, found[0]).visit(ast.parse(patch.new)).body
    is_statement = isinstance(found[0], ast.stmt)
    _Replace(lambda node: node is found[0], new if is_statement else new[0].value).visit(function)
    return ast.unparse(ast.fix_missing_locations(module))


def _find(wanted: ast.AST, function: ast.AST) -> list[ast.AST]:
    shape = ast.dump(wanted)
    return [node for node in ast.walk(function) if type(node) is type(wanted) and ast.dump(node) == shape]


def _is_ellipsis(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is ...


class _Replace(ast.NodeTransformer):
    def __init__(self, is_replaced, replacement) -> None:
        self._is_replaced = is_replaced
        self._replacement = replacement

    def visit(self, node: ast.AST):
        is_lone = isinstance(node, ast.Expr) and isinstance(self._replacement, ast.stmt)
        if self._is_replaced(node) or (is_lone and self._is_replaced(node.value)):
            return deepcopy(self._replacement)
        return self.generic_visit(node)


def _patch_lua(source: str, patch: Patch) -> str:
    """A function is taken to last until the next one begins."""
    heading = rf"\bfunction\s+{re.escape(patch.function)}\s*\("
    if (function := re.search(rf"(?s){heading}.*?(?=\bfunction\b|\Z)", source)) is None:
        raise DoesNotApply("there is no such function")
    old = r"\s*".join(map(re.escape, _LUA_TOKEN.findall(patch.old)))
    body, count = re.subn(old, lambda _: patch.new, function[0])
    _check_count(count, patch)
    return source[: function.start()] + body + source[function.end() :]
