"""What a form holds, by HTML's rules for a browser with scripts turned off: its controls and their values."""

from __future__ import annotations

import copy
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from trio_crawl._web import outline, text
from trio_crawl._web.tree import parse

if TYPE_CHECKING:
    from turbohtml import Element

_CONTROLS = ("button", "input", "select", "textarea")
_SUBMITTERS = ("submit", "image")
_BUTTONS = (*_SUBMITTERS, "reset", "button")
_TICKED = ("checkbox", "radio")
_WITH_DIRECTION = ("hidden", "text", "search", "tel", "url", "email", "password", "submit", "textarea")


class Entry(NamedTuple):
    name: str
    value: str
    is_file: bool = False  # a file input, with no file chosen


class Forms:
    """A document's forms. Each control belongs to one of them at most, which need not be around it."""

    def __init__(self, markup: str) -> None:
        self.tree = tree = parse(markup, lines=True)
        inert = outline.inert_elements(tree)
        live = [
            element
            for element in tree.iter_elements(("form", *_CONTROLS))
            if element.namespace.value == "html" and element not in inert
        ]
        self._controls: dict[Element, list[Element]] = {each: [] for each in live if each.tag == "form"}
        self._owners = {form: form for form in self._controls}
        by_id = {each.attr("id"): each for each in reversed(tree.select("[id]")) if each not in inert}
        by_source = _SourceSpans(markup, list(self._controls))
        for control in (each for each in live if each.tag != "form"):
            if (named := control.attr("form")) is not None:
                owner = by_id.get(named) if named else None
            else:
                owner = control.closest("form") or by_source.form_around(control)
            if owner is not None and owner in self._controls:
                self._controls[owner].append(control)
                self._owners[control] = owner

    def find(self, matches: list[Element], fields: Mapping[str, list[str | bool]]) -> Form | None:
        """The form of the first match that can send one: a form, a submit button, or a field."""
        for match in matches:
            if (owner := self._owners.get(match)) is not None and _kind(match) not in ("reset", "button"):
                controls = self._controls[owner]
                return Form(owner, controls, match if _is_submitter(match) else _pressed(controls, fields))
        return None


class _SourceSpans:
    """Where each form's tags stand in the source.

    In `<table><form><tr>...` the tree's form is empty, yet it owns each control up to its end tag.
    """

    def __init__(self, markup: str, forms: list[Element]) -> None:
        self._markup = markup
        self._forms = sorted(forms, key=_position)
        self._ends: list[tuple[int, int]] | None = None

    def form_around(self, control: Element) -> Element | None:
        import turbohtml

        before = bisect_left(self._forms, _position(control), key=_position)
        if not before:
            return None
        if self._ends is None:
            tokens, end_tag = turbohtml.tokenize(self._markup), turbohtml.TokenType.END_TAG
            self._ends = [
                (each.line, each.col) for each in tokens if each.tag == "form" and each.type is end_tag
            ]
        form = self._forms[before - 1]
        is_open = bisect_left(self._ends, _position(form)) == bisect_left(self._ends, _position(control))
        return form if is_open else None


class Form(NamedTuple):
    """A form as it is sent: with its controls in document order, and the button that was pressed, if any."""

    element: Element
    controls: list[Element]
    submitter: Element | None

    def setting(self, name: str) -> str:
        """The form's `action`, `method` or `enctype`, unless the button has its own."""
        own = None if self.submitter is None else self.submitter.attr(f"form{name}")
        return (self.element.attr(name) or "") if own is None else own

    def entries(self, fields: Mapping[str, list[str | bool]], charset: str) -> list[Entry]:
        """What is sent. A name in `fields` takes the place of its first control, or else goes last."""
        entries: list[Entry] = []
        pressed = None if self.submitter is None else self.submitter.attr("name")
        # True only presses a button, which then sends its own value.
        fields = {name: values for name, values in fields.items() if (name, values) != (pressed, [True])}
        waiting = dict(fields)
        radios = (each for each in self.controls if _kind(each) == "radio" and "checked" in each.attrs)
        chosen = set({radio.attr("name"): radio for radio in radios}.values())  # the last unticks the others
        boxes = {each.attr("name") for each in self.controls if _kind(each) == "checkbox"}
        ticked = {name for name in boxes & fields.keys() if name and fields[name] in ([True], [False])}
        for control in self.controls:
            own = list(self._entries_of(control, chosen, charset))
            if control.attr("name") in ticked and _kind(control) == "hidden":  # it stands for "unticked"
                entries += own
                continue
            # An image is sent under other names than its own.
            for name in (control.attr("name"), *(entry.name for entry in own)):
                if name in waiting:
                    entries += self._given(name, waiting.pop(name))
            entries += (entry for entry in own if entry.name not in fields)
        for name, values in waiting.items():
            entries += self._given(name, values)
        return entries

    def _given(self, name: str, values: list[str | bool]) -> Iterator[Entry]:
        """True and False tick and untick a box. For any other name they are words."""
        box = next(
            (each for each in self.controls if each.attr("name") == name and _kind(each) in _TICKED), None
        )
        for value in values:
            if isinstance(value, str) or box is None:
                yield Entry(name, str(value))
            elif value:
                yield Entry(name, _value(box, "on"))

    def _entries_of(self, control: Element, chosen: Collection[Element], charset: str) -> Iterator[Entry]:
        kind, name = _kind(control), control.attr("name") or ""
        if control != self.submitter and (kind in _BUTTONS or _is_disabled(control)):
            return
        if kind == "image":
            yield from (Entry(f"{name}.{axis}" if name else axis, "0") for axis in "xy")
        elif not name:
            return
        elif kind in _TICKED:
            if control in chosen or (kind == "checkbox" and "checked" in control.attrs):
                yield Entry(name, _value(control, "on"))
        elif kind == "file":
            yield Entry(name, "", is_file=True)
        elif kind == "hidden" and name.lower() == "_charset_":
            yield Entry(name, charset)
        else:
            yield from (Entry(name, value) for value in _values(control, kind))
            if kind in _WITH_DIRECTION and control.tag != "button" and (dirname := control.attr("dirname")):
                yield Entry(dirname, "rtl" if control.matches(":dir(rtl)") else "ltr")


def _values(control: Element, kind: str) -> list[str]:
    from turbohtml import Element

    if kind == "submit":
        return [_value(control, "Submit" if control.tag == "input" else "")]
    if kind == "color":
        color = _value(control, "").lower()
        return [color if re.fullmatch("#[0-9a-f]{6}", color) else "#000000"]
    form = Element("form", children=[copy.deepcopy(control)])
    for option in form.select("option:not([value])"):
        option.attrs["value"] = text.to_text(option)  # the parser would keep runs of white space
    # The parser knows a select's default option, and how each type of input cleans its value.
    return [value for _, value in form.form_data()]


def _pressed(controls: list[Element], fields: Mapping[str, list[str | bool]]) -> Element | None:
    """The button that `fields` name, else the one that Enter presses."""
    buttons = [control for control in controls if _is_submitter(control)]
    named = [button for button in buttons if fields.get(button.attr("name") or "")]
    if named:
        return next(
            (each for each in named if each.attr("value") in fields[each.attr("name") or ""]), named[0]
        )
    return buttons[0] if buttons and not _is_disabled(buttons[0]) else None


def _kind(control: Element) -> str:
    kind = (control.attr("type") or "").lower()
    if control.tag == "button":
        return kind if kind in ("reset", "button") else "submit"
    return (kind or "text") if control.tag == "input" else control.tag


def _is_submitter(control: Element) -> bool:
    return _kind(control) in _SUBMITTERS


def _is_disabled(control: Element) -> bool:
    return control.matches(":disabled") or control.closest("datalist") is not None


def _value(control: Element, default: str) -> str:
    return (control.attr("value") or "") if "value" in control.attrs else default


def _position(element: Element) -> tuple[int, int]:
    return element.position or (0, 0)
