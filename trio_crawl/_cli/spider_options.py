"""A spider's `crawl_options`, as the base on which the command's options are laid."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from .._api.spider import Spider
from .._api.spider_options import with_spider_options
from .._policy import Budget, Http, Politeness, Retry, Scope
from . import options

_POLICIES = {"politeness": Politeness, "retry": Retry, "http": Http, "budget": Budget}


def own_options(spider: Spider) -> dict[str, Any]:
    """Its keywords, with its `scope`. Those whose fields an option may replace are of the right type."""
    name, own = type(spider).__name__, with_spider_options(spider, {})
    for keyword, kind in _POLICIES.items():
        if keyword in own and not isinstance(own[keyword], kind):
            raise TypeError(
                f"--spider: {name}.crawl_options: {keyword} must be a {kind.__name__}, "
                f"not a {type(own[keyword]).__name__}"
            )
    place = f"{name}.crawl_options: scope"
    if own.get("scope") is None:
        place, own["scope"] = f"{name}.scope", spider.scope
    if not isinstance(own["scope"], Scope | None):
        raise TypeError(f"--spider: {place} must be a Scope, not {own['scope']!r}")
    return own


def surprises(arguments: Namespace, own: Mapping[str, Any]) -> list[str]:
    """Where the command and the spider's options together do what neither suggests alone."""
    lines = []
    if arguments.output and own.get("stores"):
        lines.append("-o replaces the spider's stores, which get no item in this run")
    politeness = own.get("politeness", Politeness())
    apart = [*politeness.hosts, *["outside hosts"] * (politeness.outside is not None)]
    if apart and options.pacing_fields(arguments):
        lines.append(f"the pacing options do not change the spider's own Politeness for {', '.join(apart)}")
    if own.get("keep_open"):
        lines.append("the spider sets keep_open, so the crawl waits when its work runs out; Ctrl-C ends it")
    return lines
