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


def is_first_of_radios(label: Element) -> bool:
    """Whether it follows a radio button that begins their parent, outside any form."""
    before = list(islice((node for node in label.previous_siblings if type(node) is Element), 2))
    return len(before) == 1 and before[0].attr("type") == "radio" and label.closest("form, fieldset") is None


def pair_radios(first: Element) -> dict[Element, Element]:
    """As `pair`, for tabs that are only radio buttons with labels, and then as many blocks."""
    after = islice((node for node in first.next_siblings if type(node) is Element), 3 * _MOST_TABS)
    row = [first, *(node for node in after if node.tag != "input")]
    labels, panels = row[: len(row) // 2], row[len(row) // 2 :]
    if len(panels) != len(labels) or len(labels) < 2:
        return {}
    pairs = dict(zip(panels, labels, strict=True))
    is_tabs = all(panel.tag in ("div", "section") and label.tag == "label" for panel, label in pairs.items())
    return pairs if is_tabs else {}


def _after(tab_list: Element) -> Iterator[Node]:
    """Panels follow the list or one of its wrappers, and may have a wrapper of their own."""
    for start in (tab_list, *islice(tab_list.ancestors, 2)):
        for sibling in start.next_siblings:
            yield sibling
            if type(sibling) is Element and not sibling.matches(_PANEL):
                yield from lazy_children(sibling)
