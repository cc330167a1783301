"""Blocks of code: their lines without the numbers, and their language."""

from __future__ import annotations

import re
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from turbohtml import Element, Node, Text

from trio_crawl._web.prose import hidden, tags
from trio_crawl._web.prose.nodes import lazy_children

_GUTTER = re.compile(
    r"(?i)(?:.*[-_])?(?:line[-_]?(?:nos?|num(?:ber)?s?)(?:-rows|-wrapper|div)?|gutter|ln-numbers|blob-num)|lnt?|gl"
)
_LINE = re.compile(r"(?i)(?:.*[-_]|code)?line")
_NUMBERS = re.compile(r"[\d\s.:|]*")
_FIRST_LINES = re.compile(r"[ \t0]*1[ \t.:|]*\n")
# A table with headings or more rows holds data.
_FIRST_OF_ONE_ROW = "tbody:not(thead + *, tbody + *) > tr:only-child > :first-child"
_NOT_PLAIN = (
    "br, button, div, li, p, script, style, sup, svg, template, tr, [class*=line i], [hidden], [style]"
)
# Its classes have no part of any name in `_LINE` or `_GUTTER`.
_BARE_SPAN = """span:not([hidden], [style], [class*=lin i], [class*=gutter i], [class*=num i], [class*=ln i],
    [class*=gl i])"""
_MAY_NUMBER = re.compile(r"\n[ \t]*\d")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-text-|highlight-"
    r"|brush:\s*|(?:sourceCode|hljs) (?!lang))"
    r"([\w+#.-]+)"
)
# Whatever `language` reads. One query shows that a block has none of it.
_MAY_NAME_LANGUAGE = """[data-language], [data-lang], [lang]:not(html), [class*=lang], [class*=highlight-],
    [class*=brush], [class*=sourceCode], [class*=hljs], [class*=mermaid]"""
_NAME = re.compile(r"[\w+#.-]{1,32}")
_HUMAN = re.compile(r"^(?:en|de|fr|es|ja|zh|[a-z]{2}-[A-Z]\w+)$")
_DEEPEST_GUTTER = 16
_NO_LANGUAGE = tags.names("none nohighlight undefined fallback auto wrapper container hljs notranslate")


def is_gutter_class(name: str) -> bool:
    return bool(_GUTTER.fullmatch(name)) and not name.endswith("no-gutter")  # a grid's class


def is_numbers(text: str) -> bool:
    return bool(_NUMBERS.fullmatch(text))


def is_table_of_lines(table: Element) -> bool:
    """Whether it is code with a row for each line, or with a cell of numbers and a cell of lines."""
    cell = table.select_one("td")
    if cell is None or not any(map(is_gutter_class, (cell.attr("class") or "").split())):
        return False
    code = next((each for each in cell.next_siblings if type(each) is Element), None)
    return code is not None and "code" in (code.attr("class") or "") and table.select_one("pre") is None


def is_gutter(pre: Element, text: str) -> bool:
    """Whether it only counts the lines of the code in the next cell."""
    if not _FIRST_LINES.match(text) or (cell := pre.closest("td")) is None:
        return False
    if not cell.matches(_FIRST_OF_ONE_ROW) or pre not in islice(cell.descendants, _DEEPEST_GUTTER):
        return False
    beside = next((each for each in cell.next_siblings if type(each) is Element), None)
    code = beside.select_one("pre") if beside is not None else None
    numbers = [line.lstrip(" \t0").rstrip(" \t.:|") for line in text.split("\n")]
    if code is None or any(number != str(place) for place, number in enumerate(numbers, 1)):
        return False
    # Blank lines at the code's ends are numbered, but not read.
    lines = max(read(code).count("\n"), code.text.count("\n")) + 1
    return abs(len(numbers) - lines) <= 1 + lines // 10


def read(block: Element) -> str:
    """The code as it would be copied."""
    text = block.text
    # Most blocks have nothing but colours, and need no walk.
    if _MAY_NUMBER.search("\n" + text) or block.select_one(_NOT_PLAIN) is not None:
        text = _read_lines(block)
    return text.replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n").rstrip().lstrip("\n")


def _read_lines(block: Element) -> str:
    code = StringIO()
    is_at_start, owes_newline = True, False
    colours = _colours(block)
    # Each has its children, whether it is a line, whether it is a block, and where its text began.
    open_nodes: list[tuple[Iterator[Node], bool, bool, int]] = [(iter(block), False, False, 0)]
    while open_nodes:
        node = next(open_nodes[-1][0], None)
        if node is None:
            _, is_line, is_block, start = open_nodes.pop()
            owes_newline |= ((is_line or is_block) and not is_at_start) or (is_line and start == code.tell())
            continue
        if type(node) is Text or node in colours:
            text = node.text
        elif type(node) is not Element or not _is_code(node, len(open_nodes)):
            continue
        elif node.tag == "br":  # after a block, which ends its own line, it is a blank one
            before = node.previous_sibling
            text = "\n\n" if owes_newline and type(before) is Element and before.tag == "div" else "\n"
        else:
            is_line = node.tag == "tr" or any(map(_LINE.fullmatch, (node.attr("class") or "").split()))
            is_block = node.tag in tags.BLOCKS and node.tag != "td"
            text = "\n" if (is_line or is_block) and (owes_newline or not is_at_start) else ""
            if (
                node.tag == "sup"
                and type(first := next(iter(node), None)) is Text
                and first.data[:1].isalnum()
            ):
                text = "^"
            open_nodes.append((iter(node), is_line, is_block, code.tell() + len(text)))
        if text:
            code.write("\n" + text if owes_newline and text[0] != "\n" else text)
            is_at_start, owes_newline = text[-1] == "\n", False
    return code.getvalue()


def _colours(block: Element) -> set[Element]:
    """The spans that hold only text, and are neither lines nor their numbers."""
    spans = set(block.select(_BARE_SPAN))
    return spans.difference(each.parent for each in block.iter_elements())


def _is_code(node: Element, depth: int) -> bool:
    if node.tag in tags.UNSEEN or node.tag in ("button", "svg") or hidden.is_dropped(node):
        return False
    style = (node.attr("style") or "").replace(" ", "")
    may_be_gutter = "user-select:none" in style or any(
        map(is_gutter_class, (node.attr("class") or "").split())
    )
    return not (may_be_gutter and depth < _DEEPEST_GUTTER and is_numbers(node.text))


def language(block: Element) -> str:
    """The name that the code, its block or a wrapper gives. It is empty if there is none."""
    inner = block.select_one("code")
    first = block if inner is None else inner
    if first.closest(_MAY_NAME_LANGUAGE) is None:
        return ""
    wrappers = (each for each in islice(block.ancestors, 7) if type(each) is Element)
    for node in (first, block, *wrappers):
        if node.tag in ("body", "main", "article", "section"):
            break
        is_own = node in (inner, block)
        classes = node.attr("class") or ""
        name = node.attr("data-language") or node.attr("data-lang")
        if not name and (named := _LANGUAGE.search(classes)):
            name = named[1]
        if not name and is_own:
            name = "mermaid" if "mermaid" in classes else _HUMAN.sub("", node.attr("lang") or "")
        # Further out than the code's own wrappers, `lang-en` is the language of the prose.
        if not name or not _NAME.fullmatch(name) or not (is_own or _wraps_only_code(node)):
            continue
        if name == "default":  # Sphinx's word for Python, which it colours only if it parses
            return "pycon" if "doctest" in classes else "python" if block.select_one("span[class]") else ""
        return "" if name in _NO_LANGUAGE else name.lower()
    return ""


def _wraps_only_code(node: Element) -> bool:
    return all(
        type(child) is not Element or child.tag not in ("p", *tags.HEADINGS)
        for child in islice(lazy_children(node), 20)
    )
