"""Prices whose cents or currency are raised, as if they were a power or a footnote's mark."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice

from turbohtml import Element, Node, Text

from trio_crawl._web.prose import hidden
from trio_crawl._web.prose.tags import BLOCKS

_SIGN = r"[A-Z]{0,2}[$¢£¥\u20a0-\u20c0]"
_CODE = r"USD|EUR|GBP|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|INR|BRL|MXN|kr|zł|Kč|lei"
_CURRENCY = re.compile(rf"\s*(?:{_SIGN}|(?P<code>{_CODE})\b)")
# The cents, a period such as "/mo", or both.
_SMALL_PART = re.compile(rf"(?:(?:{_SIGN})?(?P<point>[.,])?\d\d)?\s?(?:{_SIGN}|{_CODE})?(?:/\s?[^\W\d]+)?\**")
# A whole number that ends the text. After a sign for times, it is the base of a power.
_AMOUNT = re.compile(
    rf"""(?x) (?: (?P<currency>{_SIGN}|\b(?:{_CODE}))\s* | (?<![\w.,*·\u00d7])(?<![x*·\u00d7]\s) )
    (?P<whole>\d{{1,3}}(?:[.,'\s]\d{{3}})+|\d+) (?: (?P<point>[.,]) | \s*(?P<unit>{_SIGN})? ) \Z"""
)
_PRICE_CLASS = re.compile(r"(?i)price|(?<![a-z])cents")
_LINE_ENDS = BLOCKS | {"br"}
_NEARBY = 30  # characters
_MOST_STEPS = 10


def around(node: Element, text: str, text_of: Callable[[Node], str]) -> tuple[str, str] | None:
    """What to write on each side of a `sup` or a `sub`, if it is part of a price."""
    if not (part := _SMALL_PART.fullmatch(text)):
        return None
    amount = _AMOUNT.search(_beside(node, text_of, is_before=True))
    if currency := _CURRENCY.fullmatch(text):
        gap = " " if currency["code"] else ""
        return (gap, "") if amount else ("", gap)
    if amount is None:
        return None
    is_a_base = amount["whole"] in ("2", "10") and not amount["point"]  # as most powers have
    if is_a_base and text.isdigit() and not (amount["currency"] or amount["unit"]):
        return None
    is_money = (
        amount["currency"]
        or amount["unit"]
        or _CURRENCY.search(text)
        or (part["point"] == "." and not is_a_base)
        or _CURRENCY.match(_beside(node, text_of, is_before=False))
        or _is_named_a_price(node)
    )
    if not is_money:
        return None
    if not text[0].isdigit() or amount["point"] or amount["unit"]:
        return "", ""
    return "," if "." in amount["whole"] else ".", ""


def _beside(node: Node, text_of: Callable[[Node], str], *, is_before: bool) -> str:
    """The nearest text in its line. A shop may give each part of a price an element."""
    found = ""
    for _ in range(_MOST_STEPS):
        sibling = node.previous_sibling if is_before else node.next_sibling
        step = node.parent if sibling is None else sibling
        if step is None or len(found) >= _NEARBY or (type(step) is Element and step.tag in _LINE_ENDS):
            break
        node = step
        if type(sibling) is Text or (type(sibling) is Element and not hidden.is_dropped(sibling)):
            text = text_of(node)
            found = text[-_NEARBY:] + found if is_before else found + text[:_NEARBY]
    return found


def _is_named_a_price(node: Element) -> bool:
    near = (node, *islice(node.ancestors, 2))
    return any(type(each) is Element and _PRICE_CLASS.search(each.attr("class") or "") for each in near)
