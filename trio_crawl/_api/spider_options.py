"""The options that a spider carries."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from .._policy import Budget, Http, Politeness, Retry
from .._tasks import log
from .options import CrawlKeywords, CrawlOptions
from .spider import Spider

_NAMES = sorted(CrawlKeywords.__annotations__)
# A spider may well use these words for a method, or for an instance's data, of its own.
_EVERYDAY_WORDS = {"budget", "extract", "http", "lease", "parser", "render", "retry", "state", "stores"}
_SCRAPYS_PACING = {"download_delay": "delay", "max_concurrent_requests": "per_host"}


def with_spider_options(target: object, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of a crawl of `target`: its `crawl_options` if it is a spider, under those `given`."""
    if not isinstance(target, Spider):
        return dict(given)
    where, own = f"{type(target).__name__}.crawl_options", target.crawl_options
    if not isinstance(own, Mapping):
        raise TypeError(f"{where} must be a dict of open_crawl's keywords, not {own!r}")
    for name in own:
        if name not in _NAMES:
            raise TypeError(f"{where}: {name!r} is no option of open_crawl; {_hint(str(name))}")
    return {**own, **given}


def _hint(name: str) -> str:
    from difflib import get_close_matches

    for policy in (Politeness, Retry, Budget, Http):
        if name in policy.__dataclass_fields__:
            return f"write {policy.__name__.lower()!r}: {policy.__name__}({name}=...)"
    if close := get_close_matches(name, _NAMES, 1):
        return f"did you mean {close[0]!r}?"
    return f"they are {', '.join(_NAMES)}"


def warn_of_ignored_attributes(spider: Spider, options: CrawlOptions) -> None:
    for name in _NAMES:
        if name != "scope" and name not in spider.crawl_options and _is_ignored(spider, name, options):
            log.warning(
                "%s.%s is ignored; to set that option, write crawl_options = {%r: ...}",
                type(spider).__name__,
                name,
                name,
            )
    for name in ("item_identity", "is_logged_out"):
        if (value := getattr(spider, name)) is not None and not callable(value):
            log.warning("%s.%s is ignored, as it is not a method", type(spider).__name__, name)
    for name, instead in _scrapys_attributes(spider, options):
        log.warning("%s.%s is ignored, as it is Scrapy's; write %s", type(spider).__name__, name, instead)


def _scrapys_attributes(spider: Spider, options: CrawlOptions) -> Iterator[tuple[str, str]]:
    """Those that hold a crawl back, and what to write. A spider may hand one on to our option itself."""
    if inspect.getattr_static(spider, "custom_settings", None):
        yield "custom_settings", "crawl_options, such as {'politeness': Politeness(delay=...)}"
    domains = getattr(options.scope or spider.scope, "domains", None)
    if inspect.getattr_static(spider, "allowed_domains", None) and not domains:
        yield "allowed_domains", "scope = Scope(domains=[...])"
    for name, field in _SCRAPYS_PACING.items():
        if inspect.getattr_static(spider, name, None) not in (None, getattr(options.politeness, field)):
            yield name, f"crawl_options = {{'politeness': Politeness({field}=...)}}"


def _is_ignored(spider: Spider, name: str, options: CrawlOptions) -> bool:
    value = inspect.getattr_static(spider, name, None)
    if value is None or value is getattr(options, name):
        return False
    if isinstance(value, list | tuple) and tuple(value) == getattr(options, name):
        return False
    if name not in _EVERYDAY_WORDS or isinstance(value, Budget | Http | Retry):
        return True
    return name not in vars(spider) and not hasattr(value, "__get__")
