"""XML to a turbohtml tree, within the limits, and XPath that takes its names as they are written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from trio_crawl._web import limits

if TYPE_CHECKING:
    import turbohtml

_NAME = r"[^\W\d][\w.-]*"
_XPATH_TOKEN = re.compile(
    rf"""(?x) "[^"]*" | '[^']*' | \d+\.?\d* | \.\d+ | ::
    | (?P<name> \$? {_NAME} (?: :(?:{_NAME}|\*) )? | \* ) (?= \s* (?P<call> \( | :: ) | )
    | \S"""
)
_LOCAL_NAME = re.compile(r"""(?x) "[^"]*" | '[^']*' | (?P<call> local-name \s* \( \s* \.? \s* \) )""")
_AFTER_PREFIX = "substring(name(), string-length(substring-before(name(), ':')) + contains(name(), ':') + 1)"
_BEFORE_OPERAND = frozenset({"::", *"@([,/|+-=<>"})


def parse(markup: str) -> turbohtml.Document | None:
    """None unless it is well-formed, within the nesting that HTML is allowed, and no XHTML.

    The parser knows XML's five entities and no others, so it expands and fetches nothing.
    """
    import turbohtml

    limits.check_xml(markup)
    meter = limits.Meter("turbohtml")
    try:
        tree = turbohtml.parse_xml(markup.lstrip())  # many feeds have a blank line before their declaration
    except turbohtml.HTMLParseError:
        return None
    meter.check()
    if (
        tree.root is None
        or tree.root.tag == "html"
        or tree.xpath("boolean(" + "/*" * limits.MAX_DEPTH + "/*)")
    ):
        return None
    if "<![CDATA[" in markup:  # to XPath it is text like any other, and one with the text beside it
        for section in [node for node in tree.descendants if isinstance(node, turbohtml.CData)]:
            section.replace_with(turbohtml.Text(section.data))
        tree.root.normalize()
    return tree


def spellings(tree: turbohtml.Document) -> dict[str, str]:
    """How the document spells each name that it never has in lower case, by that lower case."""
    names = dict.fromkeys(name for each in tree.iter_elements() for name in (each.tag, *each.attrs))
    return {name.lower(): name for name in names if name.lower() not in names}


def by_written_names(path: str, spelled: Mapping[str, str]) -> str:
    """The expression with each name matched as the document spells it, whatever its namespace."""
    pieces, position = [], 0
    for name in name_tests(path):
        written = spelled.get(name[0], name[0])
        test = f"starts-with(name(), '{written[:-1]}')" if written.endswith(":*") else f"name() = '{written}'"
        pieces += [path[position : name.start()], f"*[{test}]"]
        position = name.end()
    # turbohtml's local-name() keeps the prefix.
    rewritten = "".join(pieces) + path[position:]
    return _LOCAL_NAME.sub(lambda match: _AFTER_PREFIX if match["call"] else match[0], rewritten)


def name_tests(path: str) -> Iterator[re.Match[str]]:
    """The names of elements and attributes. By XPath 1.0's section 3.7, `div` after an operand divides."""
    wants_operand = True
    for token in _XPATH_TOKEN.finditer(path):
        if name := token["name"]:
            if wants_operand and not token["call"] and name[0] not in "$*":
                yield token
            wants_operand = not wants_operand
        else:
            wants_operand = token[0] in _BEFORE_OPERAND
