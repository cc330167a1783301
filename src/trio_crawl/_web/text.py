"""A tree as plain text, Markdown or HTML."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING

from trio_crawl._web import limits

if TYPE_CHECKING:
    import turbohtml

_HIDDEN = frozenset({"head", "iframe", "noembed", "noframes", "script", "style", "template", "title"})
_HIDDEN_SELECTOR = ",".join(f"{tag}:not([shadowrootmode])" for tag in sorted(_HIDDEN))
_BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol optgroup
    option p plaintext pre search section select summary svg table td text textarea th tr ul xmp""".split()  # noqa: SIM905
)


def collapse(text: str) -> str:
    """Each run of HTML white space as one space, and none at the ends."""
    # Splitting would be shorter, but takes ten times the text's memory.
    for space in "\t\n\f\r":
        text = text.replace(space, " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.strip(" ")


def to_text(root: turbohtml.Node) -> str:
    """The words that a reader would see inside a node."""
    from turbohtml import DocumentFragment, Element, Text

    pieces: list[str] = []
    open_nodes = [(iter(root), "")]
    while open_nodes:
        children, gap = open_nodes[-1]
        for node in children:
            if type(node) is Text:
                pieces.append(node.data)
            elif type(node) is Element:
                tag = node.tag
                if tag not in _HIDDEN or node.attr("shadowrootmode"):
                    pieces.append(" " if tag in _BLOCKS else "")
                    open_nodes.append((iter(node), pieces[-1]))
                    break
            elif type(node) is DocumentFragment:
                open_nodes.append((iter(node), ""))
                break
        else:
            pieces.append(gap)
            open_nodes.pop()
    return collapse("".join(pieces))


def to_html(root: turbohtml.Node) -> str:
    return "".join(limits.capped(root.serialize_iter(), limits.MAX_OUTPUT_CHARACTERS, "HTML"))


def to_markdown(root: turbohtml.Element, absolute: Callable[[str], str]) -> str:
    to_html(root)  # cloned elements share their attributes in the tree, but would not in a copy
    root = copy.deepcopy(root).remove(_HIDDEN_SELECTOR)
    links = [
        (element, name)
        for element in root.iter_elements(("a", "img"), include_self=True)
        if element.attr(name := "href" if element.tag == "a" else "src") is not None
    ]
    urls = (absolute(element.attr(name) or "") for element, name in links)
    for (element, name), url in zip(
        links, limits.capped(urls, limits.MAX_LINK_CHARACTERS, "links"), strict=True
    ):
        element.attrs[name] = url
    return root.to_markdown()
