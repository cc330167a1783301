"""Is this page an empty application shell, which only its scripts can fill?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import turbohtml

# In characters other than white space. Around an empty mount point there may be a menu and a footer.
ALMOST_NO_TEXT = 80
LITTLE_TEXT = 500

_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #q-app, #svelte, app-root, [ng-view], [ui-view]"
_UNSEEN = frozenset({"head", "iframe", "noembed", "noframes", "noscript", "script", "style", "svg", "title"})


def is_shell(document: turbohtml.Document) -> bool:
    if next(running_scripts(document), None) is None or (length := _text_length(document)) >= LITTLE_TEXT:
        return False
    return length < ALMOST_NO_TEXT or any(
        _text_length(mount) < ALMOST_NO_TEXT for mount in document.select(_MOUNT_POINTS)[:10]
    )


def is_empty_shell(document: turbohtml.Document) -> bool:
    """A stricter test, for where a mistake would hide a fault. A page with a heading is only short."""
    if not is_shell(document):
        return False
    roots: Sequence[turbohtml.Node] = document.select(_MOUNT_POINTS)[:10]
    return any(root.select_one("h1, h2, h3, h4, h5, h6") is None for root in roots or [document])


def has_little_text(document: turbohtml.Document) -> bool:
    return _text_length(document) < LITTLE_TEXT


def running_scripts(document: turbohtml.Document) -> Iterator[turbohtml.Element]:
    return filter(_runs, document.iter_elements("script"))


def _runs(script: turbohtml.Element) -> bool:
    kind = (script.attr("type") or "").partition(";")[0].strip().lower()
    return kind in ("", "module") or kind.endswith(("javascript", "ecmascript"))


def _text_length(root: turbohtml.Node) -> int:
    """It stops counting at `LITTLE_TEXT`, so a long page costs no more than a short one."""
    from turbohtml import Element, Text

    length, open_nodes = 0, [iter(root)]
    while open_nodes:
        for node in open_nodes[-1]:
            if type(node) is Text:
                length += len("".join(node.data.split(maxsplit=LITTLE_TEXT)))
                if length >= LITTLE_TEXT:
                    return length
            elif type(node) is not Element or _is_seen(node):
                open_nodes.append(iter(node))
                break
        else:
            open_nodes.pop()
    return length


def _is_seen(element: turbohtml.Element) -> bool:
    if (tag := element.tag) == "template":
        return element.attr("shadowrootmode") is not None
    return tag not in _UNSEEN and element.attr("hidden") is None
