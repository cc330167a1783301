"""`trio-crawl crawl`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import trio

from .._api.options import CrawlOptions
from .._api.spider import Spider
from .._engine.commit.writers import resolve_stores
from .._engine.crawl import Crawl, busy_hosts_of, open_with, outsiders_of, progress_of, stats_of
from .._engine.internals import Internals
from .._engine.seeds import Target, streams_seeds
from .._frontier.opening import check_state
from .._policy import Budget, Scope
from .._stores.jsonl import StandardOutput
from .._stores.paths import check_distinct
from .._stores.protocol import TextStore
from .._tasks import lone_exception
from . import options, records, summary
from .hints import download_hints, scope_hints
from .seeds import Seeds, check_not_overwritten
from .signals import CLOSED_PIPE, interruptible
from .spider_options import own_options, surprises
from .terminal import RunFailed, Terminal

if TYPE_CHECKING:
    from .floods import Floods
    from .outlook import Outlook
    from .timeline import Timeline


async def run(arguments: Namespace, terminal: Terminal) -> int:
    # A spider's `print` must not land among the items, which are written to the descriptor.
    with redirect_stdout(sys.stderr if "-" in (arguments.output or "-") else sys.stdout):
        target = _target(arguments)
        own = own_options(target) if isinstance(target, Spider) else {}
    chosen = _options(arguments, own)
    terminal.tell(*surprises(arguments, own))
    has_screen = "-" in arguments.output if arguments.output else not chosen.stores
    terminal.note_outputs(arguments.output or (["-"] if has_screen else []))
    with redirect_stdout(sys.stderr if has_screen else sys.stdout):
        if arguments.timeline is None:
            return await _crawl(arguments, target, chosen, has_screen, terminal)
        from .timeline import Timeline

        with closing(Timeline(arguments.timeline)) as timeline:
            code = await _crawl(arguments, target, chosen, has_screen, terminal, timeline)
            timeline.finish()
        terminal.tell(f"the timeline is in {arguments.timeline}")
        return code


def _options(arguments: Namespace, own: Mapping[str, Any]) -> CrawlOptions:
    """The command's options over `own`, a spider's. Standard output is not yet among the stores."""
    for option in ("report", "timeline"):
        if getattr(arguments, option) == "-":
            raise ValueError(f"--{option} needs a file")
    keywords = {
        **own,
        **options.client_options(arguments, own),
        **options.given(arguments, "state", "lease", "warc", report_path="report", downloads="download"),
        **options.turned_on(arguments, "sitemaps", "requisites", "retry_failed", "refresh", "trust_lastmod"),
        "scope": options.scope(arguments, own.get("scope")),
        "budget": options.budget(arguments, own.get("budget")),
    }
    if arguments.output:
        keywords["stores"] = [path for path in dict.fromkeys(arguments.output) if path != "-"]
    if arguments.retry_failed and keywords.get("state") is None:
        raise ValueError("--retry-failed needs --state, which is what remembers the failures")
    chosen = CrawlOptions(**keywords)
    outputs = (*chosen.stores, chosen.report_path, chosen.warc, arguments.timeline)
    written = [os.fspath(path) for path in outputs if isinstance(path, str | os.PathLike)]
    check_not_overwritten(arguments.input or (), written)
    if arguments.timeline is not None:
        check_distinct(written)
        if chosen.state is not None:
            check_state(chosen.state, [arguments.timeline])
    return chosen


async def _crawl(
    arguments: Namespace,
    target: Target,
    chosen: CrawlOptions,
    has_screen: bool,
    terminal: Terminal,
    timeline: Timeline | None = None,
) -> int:
    shape, stores = records.shape(arguments), resolve_stores(chosen.stores)
    chosen = replace(chosen, stores=stores)
    floods, raised = None if terminal.quiet else _floods(), trio.Event()
    scope, matches = chosen.scope or Scope(), Counter[str]()
    internals = Internals(
        shape=shape,
        describe=records.fields(arguments, matches),
        selections=tuple(arguments.select or ()),
        on_links=None if floods is None else floods.note,
        counts_outsiders=not terminal.quiet or chosen.downloads is not None,
        on_error=lambda _: raised.set(),
        observer=None if timeline is None else timeline.observing,
    )
    crawl: Crawl | None = None
    try:
        with interruptible() as interruption, lone_exception():
            if has_screen:
                screen = _standard_output(terminal, partial(interruption.interrupt, CLOSED_PIPE))
                chosen = replace(chosen, stores=[*chosen.stores, screen])
            async with open_with(target, chosen, internals) as crawl, trio.open_nursery() as nursery:
                terminal.tell(*summary.resumption(progress_of(crawl)))
                outlook = None if terminal.quiet else _outlook(crawl, chosen.budget)
                nursery.start_soon(terminal.show_progress, partial(progress_of, crawl), str, outlook)
                if timeline is not None:
                    nursery.start_soon(timeline.keep_flushed)
                await crawl.wait()
                nursery.cancel_scope.cancel()
    except Exception as error:
        if crawl is None:
            raise
        terminal.tell(*summary.totals(crawl.report, no_parent=scope.no_parent))
        terminal.tell(*summary.files(stats_of(crawl), chosen.downloads))
        raise RunFailed from error
    if crawl is None or interruption.number == CLOSED_PIPE:
        return interruption.exit_code or 0
    terminal.tell(*summary.totals(crawl.report, no_parent=scope.no_parent))
    terminal.tell(*summary.files(stats_of(crawl), chosen.downloads))
    terminal.tell(*records.summary(shape, crawl.report, stats_of(crawl), matches))
    if not (chosen.refresh and crawl.report.stop_reason == "interrupted"):  # it has not counted what stands
        terminal.tell(*records.folder_summary(stores))
    if floods is not None:
        terminal.tell(*floods.advice(crawl.report, () if arguments.exclude else scope.exclude))
    if (outsiders := outsiders_of(crawl)) is not None:
        inherited = () if arguments.allow_domain else scope.domains
        terminal.tell(*scope_hints(outsiders, inherited))
        if chosen.downloads is not None:  # even with --quiet, if that may be why nothing was saved
            (terminal.tell if stats_of(crawl).files else terminal.say)(*download_hints(outsiders, inherited))
    terminal.say(*summary.problems(crawl.report, raised.is_set()))
    if chosen.refresh and summary.is_unanswered(crawl.report, stats_of(crawl)):
        terminal.say(summary.unanswered(stats_of(crawl)))
        return interruption.exit_code or 1
    return interruption.exit_code or summary.exit_code(
        crawl.report, int(stats_of(crawl).mishandled), raised.is_set()
    )


def _floods() -> Floods:
    from .floods import Floods

    return Floods()


def _outlook(crawl: Crawl, budget: Budget) -> Outlook:
    from .outlook import Outlook

    return Outlook(budget, partial(busy_hosts_of, crawl))


def _target(arguments: Namespace) -> Target:
    seeds: Iterable[str] = Seeds(arguments.urls, arguments.input) if arguments.input else arguments.urls
    records.check(arguments)
    if arguments.spider is None:
        if arguments.spider_arguments:
            raise ValueError("-a gives an argument to a spider; name one with --spider")
        if not seeds:
            raise ValueError("give a URL to start from, -i or --spider")
        return seeds
    from .spiders import load_spider

    spider = load_spider(arguments.spider, arguments.spider_arguments or ())
    name = type(spider).__name__
    if seeds:
        try:
            object.__setattr__(spider, "start_urls", seeds)  # it may be a frozen dataclass
        except AttributeError:
            raise ValueError(f"--spider: {name}.start_urls is read-only, so no URL can replace it") from None
    elif not spider.start_urls and not streams_seeds(spider):
        raise ValueError(f"--spider: {name} has no start_urls; give a URL to start from")
    return spider


class _AboveProgress(StandardOutput):
    """Records that share a terminal with the progress display must go through it."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal

    async def write(self, texts: Sequence[str], /) -> None:
        self._terminal.show("\n".join(texts))


def _standard_output(terminal: Terminal, on_closed: Callable[[], None]) -> TextStore:
    return _AboveProgress(terminal) if terminal.is_live and os.isatty(1) else StandardOutput(on_closed)
