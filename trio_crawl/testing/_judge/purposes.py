"""P18, as far as a log shows it: what robots.txt refuses for the sender's purpose."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .case import Breach, Case
from .robots import Answer

# For each purpose: its own labels, and those of uses within it, which can only refuse it.
_LABELS = {
    "search": ("search", ""),
    "ai-input": ("ai-input ai-use", "ai-output"),
    "ai-train": ("ai-train train-ai", "train-genai"),
}


def is_refused(name: str, preferences: str, purpose: str) -> bool | None:
    """What one `content-signal` or `content-usage` says of a purpose. None if it says nothing."""
    text = re.sub(r"\s*=\s*", "=", preferences.lower())
    if name == "content-usage":  # a dictionary's strings and parameters state no preference
        text = re.sub(r";[^,]*", "", re.sub(r'"[^"]*"', "", text))
    last = dict(word.partition("=")[::2] for word in re.split(r"[\s,;]+", text))
    noes = {label for label, answer in last.items() if answer in ("n", "no")}
    yeses = {label for label, answer in last.items() if answer in ("y", "yes")}
    own, within = (set(labels.split()) for labels in _LABELS[purpose])
    for refusing, allowing in (own | within, own), ({"all", "bots"}, {"all", "bots"}):
        if noes & refusing or yeses & allowing:
            return bool(noes & refusing)
    return None


def refuses(robots: Answer, agent: str, target: str, purpose: str) -> bool:
    """In each field the longest path that speaks of the purpose decides, and a refusal wins a tie."""
    longest: dict[str, tuple[int, bool]] = {}
    for name, length, preferences in robots.signals(agent, target):
        if (refused := is_refused(name, preferences, purpose)) is not None:
            longest[name] = max(longest.get(name, (0, False)), (length, refused))
    return any(refused for _, refused in longest.values())


def p18(case: Case) -> Iterator[Breach]:
    for page in case.pages:
        policy = case.policy(page.host)
        if policy.purpose is None or not policy.robots:
            continue
        robots, agent = case.robots.known(page.origin, page), page.headers.get("user-agent", "")
        if robots is not None and refuses(robots, agent, page.url.removeprefix(page.origin), policy.purpose):
            yield Breach(f"robots.txt refuses {page.url} for {policy.purpose}", [robots.exchange, page])
