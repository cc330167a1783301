"""Swaps the code of live functions: for a mutant's, or for code that notes which mutants would matter."""

from __future__ import annotations
import __future__

import ast
import inspect
from collections import defaultdict
from copy import copy
from itertools import pairwise
from types import CodeType, ModuleType

from .changes import Event, Function, Mutant, replaced


def plant(module: ModuleType, mutant: Mutant) -> None:
    _swap(module, mutant.function, replaced(mutant.tree, mutant.old, mutant.new))


def _swap(module: ModuleType, name: str, tree: Function) -> None:
    """The function stays the same object, so all who have imported it run the new code."""
    function = module
    for part in name.split("."):
        function = vars(function)[part]
    function = inspect.unwrap(function.fget if isinstance(function, property) else function)
    whole = ast.fix_missing_locations(ast.Module([tree], []))
    code = compile(whole, function.__code__.co_filename, "exec", __future__.annotations.compiler_flag)
    [function.__code__] = [c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == tree.name]


class Watch:
    """Notes the mutants that would have made a difference. A test that notes none of one cannot kill it."""

    def __init__(self) -> None:
        self._seen: set[tuple[int, Event]] = set()
        self._mutants: dict[tuple[int, Event], list[Mutant]] = defaultdict(list)
        self._operands: dict[int, list[object]] = {}

    def add(self, module: ModuleType, mutants: list[Mutant]) -> None:
        vars(module)["_watch_"] = self
        for mutant in mutants:
            self._mutants[id(mutant.watched), mutant.event].append(mutant)
        for name, tree in {mutant.function: mutant.tree for mutant in mutants}.items():
            _swap(module, name, self._watching(tree))

    def take(self) -> list[Mutant]:
        seen, self._seen = self._seen, set()
        return [mutant for key in seen for mutant in self._mutants.get(key, ())]

    def runs(self, key: int) -> None:
        self._seen.add((key, "runs"))

    def condition(self, key: int, value: object) -> object:
        self._seen.add((key, "true" if value else "false"))
        return value

    def operand(self, key: int, at: int, value: object) -> object:
        operands = self._operands[key] = [*self._operands[key], value] if at else [value]
        if any(left == right for left, right in pairwise(operands)):
            self._seen.add((key, "ties"))
        return value

    def _watching(self, node: ast.AST) -> ast.AST:
        key, node = id(node), copy(node)
        for field, value in ast.iter_fields(node):
            if isinstance(value, ast.AST):
                setattr(node, field, self._watching(value))
            elif isinstance(value, list):
                setattr(node, field, [self._watching(v) if isinstance(v, ast.AST) else v for v in value])
        if (key, "ties") in self._mutants:
            operands = enumerate([node.left, *node.comparators])
            node.left, *node.comparators = (_call("operand", key, ast.Constant(i), v) for i, v in operands)
        if (key, "true") in self._mutants or (key, "false") in self._mutants:
            node = _call("condition", key, node)
        if (key, "runs") not in self._mutants:
            return node
        if isinstance(node, ast.stmt):
            return ast.If(_call("runs", key), [ast.Pass()], [node])
        return ast.BoolOp(ast.Or(), [_call("runs", key), node])


def _call(method: str, key: int, *arguments: ast.AST) -> ast.Call:
    function = ast.Attribute(ast.Name("_watch_", ast.Load()), method, ast.Load())
    return ast.Call(function, [ast.Constant(key), *arguments], [])
