"""A tree as plain text or Markdown."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from trio_crawl._web import limits, tree, urls

if TYPE_CHECKING:
    import turbohtml

_HIDDEN = frozenset({"head", "iframe", "noembed", "noframes", "script", "style", "template", "title"})
_BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav
    ol optgroup option p plaintext pre search section select summary svg table td text textarea th tr ul
    xmp""".split()  # noqa: SIM905
)
_HIDDEN_IN_XML = frozenset({"script", "style"})  # a feed's titles are text like any other
_BLOCKS_IN_XML = _BLOCKS | _HIDDEN
_AS_SPACES = bytes.maketrans(b"\t\n\f\r", b"    ")


def collapse(text: str) -> str:
    """Each run of HTML white space as one space, and none at the ends."""
    # Splitting would be shorter, but takes ten times the text's memory.
    for space in "\t\n\f\r":
        text = text.replace(space, " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.strip(" ")


def to_text(root: turbohtml.Node, *, is_xml: bool = False) -> str:
    """The words that a reader would see inside a node."""
    from turbohtml import DocumentFragment, Element, Text

    hidden, blocks = (_HIDDEN_IN_XML, _BLOCKS_IN_XML) if is_xml else (_HIDDEN, _BLOCKS)
    words = bytearray()  # as a string, one emoji would make every copy four times as large
    open_nodes = [(iter(root), b"")]
    while open_nodes:
        children, gap = open_nodes[-1]
        for node in children:
            if type(node) is Text:
                words += node.data.encode("utf-8", "surrogatepass")
            elif type(node) is Element:
                tag = node.tag
                if tag not in hidden or node.attr("shadowrootmode") is not None:
                    gap = b" " if tag in blocks else b""
                    words += gap
                    open_nodes.append((iter(node), gap))
                    break
            elif type(node) is DocumentFragment:
                open_nodes.append((iter(node), b""))
                break
        else:
            words += gap
            open_nodes.pop()
    words = words.translate(_AS_SPACES)
    while b"  " in words:
        words = words.replace(b"  ", b" ")
    words = words.strip(b" ")
    return words.decode("utf-8", "surrogatepass")


def to_markdown(root: turbohtml.Element, base: str | None, encoding: str, *, is_xml: bool = False) -> str:
    from turbohtml import Element, Markdown

    if is_xml:  # only HTML's elements have a meaning in Markdown
        root = tree.parse(root.inner_html if root.tag in _HIDDEN else root.html).root or root
    if root.tag != "html" and root.tag not in _BLOCKS:  # an inline element is marked up only inside a block
        root = Element("div", children=[copy.deepcopy(root)])
    # The links are changed and then put back, because a copy of a page takes twice the memory of its tree.
    changed: list[tuple[Element, str, str]] = []
    characters = 0
    try:
        for tag, name in (("a", "href"), ("img", "src")):
            for count, element in enumerate(root.iter_elements(tag), 1):
                limits.check_links(count, base, characters)
                href = element.attr(name)
                if href is not None and (url := urls.resolve(href, base, encoding)) and url != href:
                    characters += len(href) + len(url)  # the tree keeps both
                    changed.append((element, name, href))
                    element.attrs[name] = url
        return root.to_markdown(Markdown(converters=dict.fromkeys(_HIDDEN, lambda element, content: "")))
    finally:
        for element, name, href in changed:
            element.attrs[name] = href
