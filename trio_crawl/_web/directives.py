"""What a page tells its reader in a `meta` tag or its like in a header: refresh and robots rules."""

from __future__ import annotations

import re

from trio_crawl._web.patterns import deferred

_REFRESH = deferred(
    r"_*[0-9.]+(?=_|[;,])_*[;,]?_*(?:url_*=_*)?".replace("_", r"[\t\n\f\r ]"),
    re.ASCII | re.IGNORECASE,
)
_AT_ONCE = deferred(r"[\t\n\f\r ]*(?:0+(?![0-9])|\.)")  # a browser ignores a fraction
_LONGEST_RULES = 8 * 1024
_RULE = deferred(r"([^\s,;:]+)(\s*:\s*)?")
_RULES_WITH_VALUES = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})


def refresh_target(content: str) -> str | None:
    """The unresolved URL that a refresh leads to. None if it is malformed, or only reloads the page."""
    delay = _REFRESH.match(content)
    if delay is None:
        return None
    target = content[delay.end() :]
    if target.startswith(("'", '"')):
        target = target[1:].partition(target[0])[0]
    return target or None


def is_immediate(content: str) -> bool:
    """Whether a refresh has no delay."""
    return _AT_ONCE.match(content) is not None


def says_nofollow(rules: str, agents: tuple[str, ...]) -> bool:
    """Whether a list of robots rules forbids one of these agents to follow links (P9)."""
    rules = rules[:_LONGEST_RULES].lower()
    if "nofollow" not in rules and "none" not in rules:
        return False
    return says(rules, ("nofollow", "none"), agents)


def says(rules: str, words: tuple[str, ...], agents: tuple[str, ...]) -> bool:
    """Whether a list of robots rules addresses one of these words to one of these agents.

    `agent:` addresses the rules after it, up to the next `agent:`.
    """
    addressed, is_value = True, False
    for rule in _RULE.finditer(rules[:_LONGEST_RULES].lower()):
        word, colon = rule.groups()
        if is_value or _is_time(word):
            is_value = False
        elif colon and word in _RULES_WITH_VALUES:
            is_value = True
        elif colon:
            addressed = word in agents or word in ("*", "robots")
        elif addressed and word in words:
            return True
    return False


def _is_time(word: str) -> bool:
    """A colon after `15` or `2030-06-25t15` is in a time of day, and one after `360spider` is not."""
    return word[0].isdigit() and word[-1].isdigit()
