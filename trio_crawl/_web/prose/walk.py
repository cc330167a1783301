"""A tree as the things that a reader meets in it, in order."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, TypeAlias

from turbohtml import Element, Node, Text

from trio_crawl._web.prose import formulas, hidden, listings, raised, spacing, tabs, tags
from trio_crawl._web.prose.formulas import Formula as Formula


class Listing(NamedTuple):
    code: str
    element: Element


# A start is an element and what it is read as: a tag, or "admonition", "signature" or "heading".
# None ends the latest start.
Start: TypeAlias = tuple[str, Element]
Event: TypeAlias = str | Start | Formula | Listing | None
_Contents: TypeAlias = Iterable[Node | Event]

# The tags whose start and end are events. The Markdown writer has a start for each.
_MARKED = tags.BLOCKS | tags.BOXES | tags.names("a b br code del em i kbd s samp strike strong tt var")
SPECIAL = (
    tags.UNSEEN
    | tags.PREFORMATTED
    | tags.names("del desc label math metadata mjx-container q rp rt s slot strike sub sup table")
)
_NEVER_READ = tags.UNSEEN - {"script"}  # which may be a formula
_ADMONITIONS = tags.names(
    "admonition theme-admonition markdown-alert callout note tip warning caution important"
)
_TITLES = tags.names(
    "admonition-title custom-block-title markdown-alert-title rubric sd-tab-label tab-label topic-title"
)
_ROLES = {
    **dict.fromkeys(_ADMONITIONS, "admonition"),
    **dict.fromkeys(_TITLES, "heading"),
    **dict.fromkeys(formulas.CLASSES, "formula"),
    **dict.fromkeys(tabs.LIST_CLASSES, "tablist"),
    **dict.fromkeys(("footnote-ref", "footnote-reference"), "doc-noteref"),
    "classifier": "classifier",
    "sig": "signature",
}
# Grouped, so that most elements are asked for each attribute only once.
_UNUSUAL = f"""[hidden], [aria-hidden=true], [role]:is([role=tablist], [role=doc-noteref]),
    [style]:is([style*=display i], [style*=visibility i], {spacing.STYLED})"""
_ICON = re.compile("[\ue000-\uf8ff]")  # a character that only the page's own font can draw
_BOX_STYLE = re.compile(r"display\s*:\s*(?:inline-)?(?:block|flex|grid|table)")
LONGEST_CLASSES = 200
_MOST_TAB_LISTS = 1000
_LOOK_AHEAD = 64 * 2**20  # characters in all: nested elements would each read the same text again


@lru_cache(maxsize=4096)
def role_of(classes: str) -> str | None:
    """Give it no more than `LONGEST_CLASSES` characters, as they are remembered."""
    return next(filter(None, map(_role_of_class, classes.split())), None)


@lru_cache(maxsize=4096)
def _role_of_class(name: str) -> str | None:
    if name in _ROLES:
        return _ROLES[name]
    return "gutter" if listings.is_gutter_class(name) else "spoken" if hidden.is_spoken_class(name) else None


class Walk:
    """What is seen of one element. It is read even if it is hidden, since it was asked for.

    A subclass loops over the nodes, and asks here for the contents of each element that is not ordinary.
    Making events of the ordinary ones too would double the cost.
    """

    def __init__(self, root: Element) -> None:
        self._root = root
        self._unusual = set(root.select(_UNUSUAL))  # one query costs less than asking each element
        self._latest = ""  # the latest text
        self._look_ahead = _LOOK_AHEAD
        self._copies: dict[Node, set[Node]] = {}  # by parent
        self._labels: dict[Element, Element] = {}  # by panel
        self._moved: set[Element] = set()  # those labels
        self._tab_lists = 0
        self._in_lines: set[Element] = set()  # those that inherit a style that keeps lines
        self._slotted: dict[Element, dict[str, list[Node]]] = {}  # by shadow root, then by slot

    def _of_root(self) -> _Contents:
        root = self._root
        role = role_of((root.attr("class") or "")[:LONGEST_CLASSES])
        if root.tag == "code" and type(root.parent) is Element and root.parent.tag == "pre":
            return [Listing(listings.read(root), root)]
        if (
            root.tag in tags.PREFORMATTED
            or root.tag in ("math", "table")
            or role in ("formula", "admonition")
        ):
            return self._of_shown(root, role)
        return _within(root.tag, root, self._spaced(root) if root.attr("style") else root)

    def _of_unusual(self, node: Element, role: str | None, siblings: Iterator[Node | Event]) -> _Contents:
        if node.tag == "template" and node.attr("shadowrootmode") is not None:
            return chain(node, self._assign_slots(node, siblings))
        if node.tag in _NEVER_READ:
            return ()
        if node in self._labels:
            label = self._labels.pop(node)
            return chain(
                _within("heading", label, self._of_label(label)),
                _within("div", node, self._of_shown(node, role)),
            )
        level = hidden.level(node) if role or node in self._unusual else hidden.SHOWN
        if level != hidden.SHOWN and node.tag != "math" and role != "formula":
            if hidden.is_dropped(node) or self._is_copy(node):
                return ()
            if level == hidden.SPOKEN:
                return chain(" ", self._of_shown(node, role), " ")
        if role == "gutter" and listings.is_numbers(self._text_of(node)) and _is_beside_code(node):
            return ()
        contents = self._of_shown(node, role)
        if node.tag not in tags.BLOCKS and (box := _BOX_STYLE.search(node.attr("style") or "")):
            return contents if "inline" in box[0] else _within("label", node, contents)
        return contents

    def _of_shown(self, node: Element, role: str | None) -> _Contents:
        tag = node.tag
        if tag in ("math", "mjx-container", "script") or (role == "formula" and self._look_ahead > 0):
            self._look_ahead -= len(node.text) if tag != "script" else 0
            if formula := formulas.read(node):
                self._latest = "x"
                return [formula] if formula.tex else ()
        if tag in tags.UNSEEN or tag in ("desc", "metadata", "rp"):
            return ()
        if tag in tags.PREFORMATTED or (tag == "table" and listings.is_table_of_lines(node)):
            code = listings.read(node)
            return () if listings.is_gutter(node, code) else [Listing(code, node)]
        if tag == "slot":
            shadow = node.closest("template")
            slots = self._slotted.get(shadow, {}) if shadow is not None else {}
            return slots.pop(node.attr("name") or "", None) or node
        if tag == "label":
            if node not in self._moved and tabs.is_first_of_radios(node) and self._may_pair():
                self._move(tabs.pair_radios(node))
            if node in self._moved:
                return ()
            if role is None:
                return _within(tag, node, self._of_label(node))
        declared = node.attr("role")
        if "tablist" in (role, declared) and self._move(tabs.pair(node) if self._may_pair() else {}):
            return ()
        before, after = self._around(node, "doc-noteref" if declared == "doc-noteref" else role)
        contents = self._spaced(node) if node in self._unusual else node
        if before or after:
            contents = chain([before], contents, [after])
        if role == "heading" or (role, tag) in (("admonition", "div"), ("admonition", "aside")):
            return _within(role or tag, node, contents)
        if (role, tag) == ("signature", "dt"):
            return _within("signature", node, contents)
        return _within(tag, node, contents) if tag in _MARKED else contents

    def _spaced(self, node: Element) -> _Contents:
        """Its children, as its `white-space` lays them out."""
        mode = spacing.mode(node)
        keeps_lines = mode in spacing.KEEPS_LINES if mode else node in self._in_lines
        if not keeps_lines or node.tag in ("svg", "text"):  # a drawing places its own lines
            return node
        if code := spacing.code_of(node):
            return [Listing(code, node)]
        return self._with_breaks(node) if "\n" in self._text_of(node) else node

    def _with_breaks(self, node: Element) -> Iterator[Node | Event]:
        for child in node:
            if type(child) is Text and "\n" in child.data:
                self._latest = child.data
                first, *lines = spacing.lines_of(child.data)
                yield first or " "
                for line in lines:
                    yield from (("br", node), None, line or " ")
                continue
            if type(child) is Element:
                self._in_lines.add(child)
                self._unusual.add(child)
            yield child

    def _may_pair(self) -> bool:
        self._tab_lists += 1
        return self._tab_lists <= _MOST_TAB_LISTS

    def _move(self, labels: dict[Element, Element]) -> bool:
        """Have each label read before its panel. Whether there are any."""
        self._labels.update(labels)
        self._unusual.update(labels)
        self._moved.update(labels.values())
        return bool(labels)

    def _of_label(self, label: Element) -> _Contents:
        title = label.attr("title")
        return [title] if title and _ICON.search(self._text_of(label)[:10]) else label

    def _around(self, node: Element, role: str | None) -> tuple[str, str]:
        """The characters that stand for what a browser shows by position or by style."""
        tag = node.tag
        if tag in ("sup", "sub"):
            return raised.around(node, self._latest[-1:], self._text_of)
        if role == "doc-noteref" and node.closest("sup") is None and node.select_one("sup") is None:
            return raised.around_note(self._text_of(node))
        if tag in ("del", "s", "strike"):  # an old price and a new one are two numbers
            after = node.next_sibling
            return "", " " * (type(after) is Element or (type(after) is Text and after.data[:1].isdigit()))
        if role == "classifier":
            return " : ", ""
        return {"q": ('"', '"'), "rt": ("(", ")")}.get(tag, ("", ""))

    def _assign_slots(self, shadow: Element, light: Iterator[Node | Event]) -> list[Event]:
        """Take the rest of a host's children, which are seen only where its shadow root has a slot.

        It gives back the events among them, such as the host's end.
        """
        events: list[Event] = []
        slots = self._slotted[shadow] = {}
        for node in light:
            if type(node) is Element:
                slots.setdefault(node.attr("slot") or "", []).append(node)
            elif type(node) is Text:
                slots.setdefault("", []).append(node)
            elif not isinstance(node, Node):
                events.append(node)
        return events

    def _is_copy(self, node: Element) -> bool:
        parent = node.parent
        if parent is None or node.tag in ("td", "th") or node.attr("role") == "tabpanel":
            return False
        if not self._text_of(node).strip():
            return False
        if parent not in self._copies:
            self._copies[parent] = hidden.copies(parent, self._text_of)
        return node in self._copies[parent]

    def _text_of(self, node: Node) -> str:
        """All the text in a node, or none once too much has been looked at."""
        text = node.text if self._look_ahead > 0 else ""
        self._look_ahead -= len(text)
        return text


def _within(kind: str, node: Element, contents: _Contents | None = None) -> _Contents:
    return chain([(kind, node)], node if contents is None else contents, [None])


def _is_beside_code(gutter: Element) -> bool:
    if gutter.closest("pre, code") is not None or gutter.select_one("pre") is not None:
        return True
    beside = (gutter.previous_sibling, gutter.next_sibling)
    return any(type(node) is Element and (node.tag == "pre" or node.select_one("pre")) for node in beside)


def is_emoji(image: Element) -> bool:
    """Whether it is a picture of the character in its `alt`."""
    return "moji" in (image.attr("class") or "") and bool(image.attr("alt"))
