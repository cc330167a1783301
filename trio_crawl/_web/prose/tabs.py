"""Tabs, whose labels stand together in the markup, far from their panels."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from turbohtml import Element, Node

from trio_crawl._web.prose.nodes import lazy_children
from trio_crawl._web.prose.tags import names

LIST_CLASSES = names("tabbed-labels nav-tabs tabs")

_PANEL = "[role=tabpanel], .tabbed-block, .tab-pane, .blocks > *"
_MOST_TABS = 50


def pair(tab_list: Element) -> dict[Element, Element]:
    """The label of each panel. It is empty unless every label has a panel."""
    if tab_list.select_one(_PANEL) is not None:
        return {}
    labels = tab_list.select("[role=tab]") or tab_list.select("label, a, button")
    if not 0 < len(labels) <= _MOST_TABS:
        return {}
    nearby = islice(_after(tab_list), 10 * _MOST_TABS)
    panels = list(
        islice((node for node in nearby if type(node) is Element and node.matches(_PANEL)), len(labels))
    )
    if len(panels) < len(labels):
        return {}
    by_id = {panel.attr("id"): panel for panel in panels}
    targets = [
        label.attr("aria-controls") or (label.attr("href") or "").partition("#")[2] for label in labels
    ]
    if set(targets) == by_id.keys() and len(by_id) == len(panels):
        panels = [by_id[target] for target in targets]
    return dict(zip(panels, labels, strict=True))


def _after(tab_list: Element) -> Iterator[Node]:
    """Panels follow the list or one of its wrappers, and may have a wrapper of their own."""
    for start in (tab_list, *islice(tab_list.ancestors, 2)):
        for sibling in start.next_siblings:
            yield sibling
            if type(sibling) is Element and not sibling.matches(_PANEL):
                yield from lazy_children(sibling)
