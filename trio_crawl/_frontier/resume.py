"""What a durable frontier checks in a state, and changes as it opens one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping

from .._model import CrawlError, HostState
from .._web import urls
from .protocol import BUILT_IN, LAST_PRIORITY, LISTED, PLAIN, SECOND_VISIT, Entry, FrontierConfig
from .states import DISALLOWED, PURPOSE, QUEUED, TOO_DEEP, UNREAD, is_error, is_failure

FORMAT = "trio-crawl state"
VERSION = 2  # to 1 it adds fields of a host's state, which `rows.host_from` fills in, and a kind of skip


class StateInUse(CrawlError):
    """Another process has the state, and its outputs too."""


def manifest(config: FrontierConfig) -> dict[str, object]:
    return {"format": FORMAT, "version": VERSION, "spider": config.spider}


def check_manifest(found: object, spider: str | None, where: str) -> None:
    """Refuse a state that is not ours to open. With no `spider`, any spider's will do."""
    if (
        not isinstance(found, dict)
        or found.get("format") != FORMAT
        or not isinstance(found.get("version"), int)
    ):
        raise CrawlError(f"the state {where} is damaged, or is not trio-crawl's; it was left untouched")
    if found["version"] > VERSION:
        raise CrawlError(
            f"the state {where} has format version {found['version']}, and this release reads up to "
            f"{VERSION}; upgrade trio-crawl"
        )
    if spider is not None and found.get("spider") != spider:
        raise CrawlError(f"the state {where} belongs to the spider {found.get('spider')}, not to {spider}")


def check_items(texts: Iterable[str], start: int, where: str) -> None:
    """A damaged item must not reach an output, which would then be damaged too."""
    for number, text in enumerate(texts, start + 1):
        try:
            json.loads(text)
        except RecursionError:
            pass  # it was written from a shallower stack
        except ValueError:
            raise CrawlError(
                f"the state {where} is damaged (its item {number:,} is not JSON); it was left as it is"
            ) from None


def relist(entry: Entry, config: FrontierConfig) -> bool:
    """Give its role to a page that version 1 had from a sitemap, and say whether it was one.

    A spider's own links have a request, and a seed's redirect lacks a referrer or a seed.
    """
    source = entry.source
    is_bare = source.kind == "link" and entry.depth == 0 and source.request is None and source.role == PLAIN
    if config.spider == BUILT_IN or not (is_bare and source.referrer and source.seed):
        return False
    entry.source = source._replace(priority=LAST_PRIORITY, role=LISTED)
    return True


def states_to_revisit(
    config: FrontierConfig, settings: Mapping[str, str], states: Mapping[str, int]
) -> list[str]:
    """The states whose entries get another look, as options have changed since they were judged."""
    changed = [state for state, setting in config.settings.items() if settings.get(state, setting) != setting]
    if config.retry_failed:
        changed += [DISALLOWED, PURPOSE, UNREAD, *filter(is_failure, states)]
    return [state for state in dict.fromkeys(changed) if states.get(state)]


def revisit(entry: Entry, config: FrontierConfig, hosts: dict[str, HostState]) -> None:
    """Queue an entry again. A page that is tried again is taken off its host's totals."""
    for name, pages, errors in counted_for(entry):
        if name in hosts:
            hosts[name].take_off(pages, errors)
    entry.host = urls.split(entry.url)[1]
    entry.state = TOO_DEEP if config.max_depth is not None and entry.depth > config.max_depth else QUEUED


def counted_for(entry: Entry) -> Iterator[tuple[str, int, int]]:
    """The hosts whose totals hold a failure, with pages and errors. A redirect may have led to another."""
    if is_error(entry.state):
        yield entry.host, 0, 1
    if is_failure(entry.state) and not entry.key.endswith(SECOND_VISIT):
        yield urls.split(entry.url)[1], 1, 0
