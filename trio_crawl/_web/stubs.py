"""Pages that only send their visitor elsewhere, as on a host that cannot answer with a redirect."""

from __future__ import annotations

import re
from functools import cache, partial
from typing import TYPE_CHECKING

from .directives import is_immediate, refresh_target
from .outline import INERT
from .shell import has_little_text, running_scripts

if TYPE_CHECKING:
    import turbohtml

_LONGEST_SCRIPT = 2000
_STRING_OR_COMMENT = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*)\1|//[^\n]*|/\*.*?\*/""", re.DOTALL)
_SETS_LOCATION = re.compile(r"\blocation(?:\.href)?\s*=(?!=)|\blocation\.(?:replace|assign)\s*\(")
_DECLARED = re.compile(r"\b(?:var|let|const)\s+([\w$]+)")
_NAME = re.compile(r"[A-Za-z_$][\w$]*")
# All that it takes to go to an address, now or soon, with the query and the fragment.
_NAMES = frozenset(
    {
        *("window", "document", "location", "href", "replace", "assign", "hash", "search"),
        *("slice", "substr", "substring", "var", "let", "const", "if", "else"),
        *("function", "onload", "setTimeout"),
    }
)


def destination(tree: turbohtml.Document, refresh_header: str = "") -> str | None:
    """Where a stub leads, as written. None for any other page.

    A page with much to read is a stub only if it leaves at once.
    """
    tags = tree.select('meta[http-equiv="refresh" i]')
    live = (tag.attr("content") or "" for tag in tags if tag.closest(f"noscript, {INERT}") is None)
    is_bare = cache(partial(has_little_text, tree))
    for refresh in (refresh_header, *live):
        if (target := refresh_target(refresh)) and (is_immediate(refresh) or is_bare()):
            return target
    scripts = (text for script in running_scripts(tree) if "location" in (text := script.text))
    return next(filter(None, (_location_set_by(text) for text in scripts if is_bare())), None)


def _location_set_by(script: str) -> str | None:
    """Nothing is run. A script counts if it holds one address, and nothing that could choose another."""
    if len(script) > _LONGEST_SCRIPT:
        return None
    strings = {match[2] for match in _STRING_OR_COMMENT.finditer(script)} - {None, "", "#", "?"}
    code = _STRING_OR_COMMENT.sub(" ", script)
    if len(strings) != 1 or not _SETS_LOCATION.search(code) or "==" in code or "!=" in code:
        return None
    address = strings.pop().replace("\\/", "/").removesuffix("#")
    is_plain = "\\" not in address and "${" not in address and not address.startswith(("#", "?"))
    return address if is_plain and set(_NAME.findall(code)) <= _NAMES.union(_DECLARED.findall(code)) else None
