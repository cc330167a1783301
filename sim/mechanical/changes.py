"""The small changes that can be made to a module's functions, each with a name that has no line number."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Literal

Function = ast.FunctionDef | ast.AsyncFunctionDef
# What must happen at a node for a change to matter: it runs, is true, is false, or equals its neighbour.
Event = Literal["runs", "true", "false", "ties"]
Change = tuple[ast.AST, ast.AST, Event]  # what takes a node's place; the node to watch, and for what

_BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_ARITHMETIC = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Pow: ast.Mult,
    ast.BitOr: ast.BitAnd,
    ast.BitAnd: ast.BitOr,
}
_OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}
_DROPPED = (
    ast.Expr | ast.Assign | ast.AugAssign | ast.Delete | ast.Raise | ast.Return | ast.Break | ast.Continue
)
_GUARD = "public_addresses"  # the private-address guard is never taken out


@dataclass(eq=False)
class Mutant:
    name: str
    function: str  # such as `Host.due`
    tree: Function
    old: ast.AST
    new: ast.AST
    watched: ast.AST
    event: Event


def mutants_of(file: str, source: str) -> list[Mutant]:
    module, mutants, seen = ast.parse(source), [], Counter()
    numbers = {
        node.targets[0].id
        for node in module.body
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and _is_number(node.value)
    }
    for function, tree in _functions(module):
        for parent, node in _nodes(tree):
            for new, watched, event in _changes(tree, parent, node, numbers):
                name = f"{file} {function}: {_describe(parent, node, new)}"
                seen[name] += 1
                name += f"  #{seen[name]}" if seen[name] > 1 else ""
                mutants.append(Mutant(name, function, tree, node, new, watched, event))
    return mutants


def replaced(node: ast.AST, old: ast.AST, new: ast.AST) -> ast.AST:
    """A copy of `node`, with `new` in the place of `old`."""
    if node is old:
        return new
    node = copy(node)
    for field, value in ast.iter_fields(node):
        if isinstance(value, ast.AST):
            setattr(node, field, replaced(value, old, new))
        elif isinstance(value, list):
            setattr(node, field, [replaced(v, old, new) if isinstance(v, ast.AST) else v for v in value])
    return node


def _functions(node: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[tuple[str, Function]]:
    for child in node.body:
        if isinstance(child, Function):
            yield prefix + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from _functions(child, f"{prefix}{child.name}.")


def _nodes(parent: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each node with its parent, but for signatures, annotations, assertions and the names of types."""
    for node in parent.body if isinstance(parent, Function) else ast.iter_child_nodes(parent):
        is_type = node is getattr(parent, "annotation", None) or (
            _called(parent) == "isinstance" and node is parent.args[1]
        )
        if not (is_type or isinstance(node, ast.Assert)):
            yield parent, node
            yield from _nodes(node)


def _changes(function: Function, parent: ast.AST, node: ast.AST, numbers: set[str]) -> Iterator[Change]:
    if _can_drop(function, node):
        yield ast.Pass(), node, "runs"
    is_test = node is getattr(parent, "test", None) or node in getattr(parent, "ifs", ())
    # An operand of `and` or `or` is dropped instead, which forces it.
    is_answer = isinstance(node, ast.Compare) and not isinstance(parent, ast.BoolOp)
    if (is_test or is_answer) and not isinstance(node, ast.Constant):
        yield _forced(node, ast.And(), False), node, "true"
        if not isinstance(parent, ast.While):
            yield _forced(node, ast.Or(), True), node, "false"
    match node:
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                if type(op) in _BOUNDARIES:
                    yield _with(node, ops=[*ops[:at], _BOUNDARIES[type(op)](), *ops[at + 1 :]]), node, "ties"
        case ast.BoolOp(op=op, values=values):
            is_and = isinstance(op, ast.And)
            yield _with(node, op=ast.Or() if is_and else ast.And()), node, "runs"
            for value in values:
                rest = [other for other in values if other is not value]
                event = "runs" if value is values[-1] else "false" if is_and else "true"
                yield _with(node, values=rest) if rest[1:] else rest[0], value, event
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield operand, node, "runs"
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in _ARITHMETIC:
            yield _with(node, op=_ARITHMETIC[type(op)]()), node, "runs"
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value), node, "runs"
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1), node, "runs"
        case ast.Name(id=name) if name in numbers:
            yield ast.BinOp(node, ast.Add(), ast.Constant(1)), node, "runs"
        case ast.Call() if _called(node) in _OPPOSITES:
            yield _with(node, func=ast.Name(_OPPOSITES[_called(node)], ast.Load())), node, "runs"


def _can_drop(function: Function, node: ast.AST) -> bool:
    """Not what could only fail at once, such as a name's one binding, as that would flatter the score."""
    if not isinstance(node, _DROPPED) or _GUARD in ast.unparse(node):
        return False
    if isinstance(node, ast.Assign):
        bound = _stored(node)
        everywhere = _stored(function) + Counter(argument.arg for argument in function.args.args)
        return function.name != "__init__" and all(everywhere[name] > bound[name] for name in bound)
    if isinstance(node, ast.Return):
        return node is not function.body[-1]
    return not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _stored(tree: ast.AST) -> Counter[str]:
    return Counter(n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))


def _forced(node: ast.AST, op: ast.boolop, value: bool) -> ast.AST:
    """A condition that binds a name must still run."""
    return ast.BoolOp(op, [node, ast.Constant(value)]) if _stored(node) else ast.Constant(value)


def _with(node: ast.AST, **fields: object) -> ast.AST:
    node = copy(node)
    vars(node).update(fields)
    return node


def _called(node: ast.AST) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


def _is_number(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_number(node.left) and _is_number(node.right)
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float)


def _describe(parent: ast.AST, old: ast.AST, new: ast.AST) -> str:
    is_bare = isinstance(old, ast.Constant | ast.Name | ast.UnaryOp) and not hasattr(parent, "body")
    if is_bare:  # `0 -> 1` would not say which
        old, new = parent, replaced(parent, old, new)
    return f"{ast.unparse(old).strip()}  ->  {ast.unparse(new).strip()}"
