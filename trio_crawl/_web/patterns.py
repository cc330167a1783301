"""Help with patterns: repetition for those that read hostile text, and compiling them late.

Possessive quantifiers and atomic groups give wrong matches before Python 3.11.5, so the package has none.
"""

from __future__ import annotations

import re
from typing import Any, AnyStr, cast


def many(piece: str, name: str = "run") -> str:
    """A pattern for `piece` as often as it matches. `name` is that of a group which it needs for itself.

    A plain `(?:piece)*` keeps about 100 bytes for each repetition, and if what follows fails, tries every
    other way to cut the text into pieces. A lookahead does neither, so the pieces are matched in one, a
    thousand at a time. A whole thousand can be given back, so what follows must not match where a piece does.
    """
    return f"(?:(?=(?P<{name}>(?:{piece}){{1,1000}}))(?P={name}))*"


def deferred(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """A pattern that is compiled on first use. It is for those that a plain crawl never needs."""
    return cast("re.Pattern[AnyStr]", _Deferred(source, flags))


class _Deferred:
    def __init__(self, source: Any, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # as `copy` asks of an empty one
            raise AttributeError(name)
        setattr(self, name, found := getattr(re.compile(*self._arguments), name))
        return found
