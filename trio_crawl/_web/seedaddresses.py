"""Whether some text in a list of seeds is an address, or the heading of a column of them."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

FILE_LIKELIHOOD = 0.1

SCHEME = re.compile("https?://", re.IGNORECASE)
HOST = re.compile(
    r"((?:[\w\u0300-\u1fff\udc80-\udcff-]+\.)+(?:(?:[^\W\d_]|[\u0300-\u1fff]){2,}|xn--[\w-]+)(?!\.)"
    r"|\d{1,3}(?:\.\d{1,3}){3}|localhost|\[[\da-f:.]+\]|[a-z][\w-]*(?=:\d))\.?(?::\d+)?(?:[/?#]|$)",
    re.IGNORECASE,
)
URL_HEADING = re.compile(
    r"(?<![a-z])(?:ur[li]|link|(?:web)?site|domain|host(?:name)?|homepage)s?(?![a-z])", re.IGNORECASE
)
_ATTEMPT = re.compile(r"[\w+-]*(?::[/\\]|;?//)|https?[:;]\S", re.IGNORECASE)  # meant as a URL, right or not
_FILE_NAME = re.compile(r"\.(?:zip|mov|md|py|sh|rs|pdf|html?|txt|csv|png|jpe?g|docx?|xlsx?)$", re.IGNORECASE)
_WORD = re.compile(r"""[^\s,;|()\[\]<>"'*`]+""")


def is_address(cell: str) -> bool:
    return bool(_ATTEMPT.match(cell) or HOST.match(cell))


def holds_address(text: str) -> bool:
    return "://" in text or any(likelihood_of(word) > FILE_LIKELIHOOD for word in _WORD.findall(text))


def likelihood_of(cell: str) -> float:
    """How surely a cell is an address. `report.zip` and `ann.lee` could be hosts, but seldom are."""
    if _ATTEMPT.match(cell):
        return 2
    host = HOST.match(cell)
    if host is None:
        return 0
    if _FILE_NAME.search(host[1]):
        return FILE_LIKELIHOOD
    return 1 if _suffixes().publicsuffix(host[1].rpartition(".")[2]) else 0.3


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False, only_icann=True)
