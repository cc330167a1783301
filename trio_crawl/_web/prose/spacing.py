"""Elements whose own style keeps their white space. Some are code, but editors style prose so too."""

from __future__ import annotations

import re

from turbohtml import Element

from trio_crawl._web.prose import formulas, listings, tags

STYLED = "[style*=white-space i]"

_STYLE = re.compile(r"(?i)(?:^|[;\s])white-space(?:-collapse)?\s*:\s*([\w-]+)")
_KEEPS_SPACES = tags.names("pre pre-wrap break-spaces preserve")
KEEPS_LINES = _KEEPS_SPACES | tags.names("pre-line preserve-breaks")
_MAY_BE_CODE = tags.names("article blockquote code dd div kbd li p samp section span td tt")
_FIXED_WIDTH = re.compile(r"(?i)font[^;]*?(?:mono\b|monospace|consolas|courier|menlo)")
_LONGEST_STYLE = 2000
_STRUCTURE = "blockquote, dl, h1, h2, h3, h4, h5, h6, img, math, ol, p, pre, table, ul"
_MARKUP = "a[href], b, button, code, del, em, i, s, strong, sub, sup"
_INDENTED = re.compile(r"\n(?:\t|  )")
_LONGEST_LINE = 200  # a longer one that wraps is a paragraph
_DEEPEST = 4  # of styled elements, as each reads all that it holds


def mode(node: Element) -> str:
    """The value of its `white-space`, which is empty if it has none."""
    values = _STYLE.findall(node.attr("style") or "")
    return str(values[-1]).lower() if values else ""


def code_of(node: Element) -> str:
    """Its lines, if it is code in all but its tag. Else it is empty."""
    value = mode(node)
    if value not in _KEEPS_SPACES or node.tag not in _MAY_BE_CODE or _is_deep(node):
        return ""
    text = node.text
    wraps = value != "pre"
    is_typed = node.tag in tags.CODE or bool(_FIXED_WIDTH.search((node.attr("style") or "")[:_LONGEST_STYLE]))
    # Editors break the lines of a paragraph with `br`.
    is_paragraph = node.tag in ("p", "span") and wraps and not is_typed
    if "\n" not in text.strip() and (is_paragraph or node.select_one("br, div") is None):
        is_code = node.tag == "div" and not wraps and (is_typed or text.startswith(("\t", "  ")))
        return listings.read(node) if is_code and node.select_one(_STRUCTURE) is None else ""
    if node.select_one(_STRUCTURE) is not None:
        return ""
    code = listings.read(node)
    if "\n" not in code:
        return code if is_typed and node.tag == "div" else ""
    is_indented, is_plain = bool(_INDENTED.search(code)), node.select_one(_MARKUP) is None
    if wraps:
        is_code = is_indented and is_plain and max(map(len, code.split("\n"))) <= _LONGEST_LINE
    else:
        has_links = node.select_one("a[href]") is not None  # which a fence would lose
        is_code = (is_indented and not has_links) or (is_plain and node.tag != "span")
    return code if is_typed or is_code else ""


def _is_deep(node: Element) -> bool:
    for _ in range(_DEEPEST):
        outer = node.parent.closest(STYLED) if type(node.parent) is Element else None
        if outer is None:
            return False
        node = outer
    return True


def lines_of(text: str) -> list[str]:
    """A formula's lines are not the text's."""
    parts: list[str] = []
    position = 0
    for found in formulas.bare(text):
        parts += text[position : found.start()], found[0].replace("\n", " ")
        position = found.end()
    return ("".join(parts) + text[position:]).split("\n")
