"""Looking at a few of an element's children."""

from __future__ import annotations

from collections.abc import Iterator

from turbohtml import Node


def lazy_children(node: Node) -> Iterator[Node]:
    """Iterating over a node lists all its children first, which is too slow to do for each of them."""
    first = next(iter(node.descendants), None)
    if first is not None:
        yield first
        yield from first.next_siblings
