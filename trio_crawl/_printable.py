"""Text for people: that from pages made safe to show, and numbers with their nouns."""

from __future__ import annotations

import re

# Controls, line separators, the overrides that reorder text, and lone surrogates.
_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(text: str) -> str:
    """One line that no terminal will take for a command."""
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
