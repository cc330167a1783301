"""`trio-crawl check`."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

import trio

from .._api.report import Report
from .._engine.crawl import progress_of
from .._tasks import lone_exception
from ..check import LinkReport
from ..check._check import LinkCheck
from ..check.formats import FORMATS
from ..check.formats._wording import left_alone, verdicts
from . import options, values
from .check_output import Output
from .check_progress import BrokenCount
from .signals import interruptible
from .terminal import RunFailed, Terminal

_MOST_SEEDS_SHOWN = 5


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("links").add_argument
    add("targets", nargs="+", metavar="URL|FOLDER", help="where to start, or a built site")
    add("--base-url", metavar="URL", help="the folder's public address")
    add("--clean-urls", action="store_true", help="in a folder, let /guide find guide.html")
    add("--no-external", action="store_true", help="leave links outside the scope alone")
    add("--external-delay", type=values.duration, metavar="TIME", help="on each outside host (1s)")
    add("--accept", action="extend", type=_statuses, metavar="STATUS", help="count it as working")
    add("--sitemaps", action="store_true", help="also check what the site's sitemaps list")
    add("--audit", action="store_true", help="warn of missing titles and alt texts, and the like")
    add = parser.add_argument_group("output").add_argument
    add("--baseline", metavar="FILE", help="an earlier JSON report, whose faults do not fail the check")
    add("--format", choices=FORMATS, help="of the report (by the file's name, or text)")
    add("-o", "--output", type=values.output, default="-", metavar="FILE", help="write the report here")
    options.add_crawling(parser)


async def run(arguments: Namespace, terminal: Terminal) -> int:
    targets = arguments.targets
    if len(targets) > 1 and (folder := next(filter(os.path.isdir, targets), None)):
        raise ValueError(f"{folder} is a folder, which is checked alone")
    if arguments.parser == "html5lib":
        raise ValueError("check cannot use --parser html5lib, which does not tell the line of a link")
    check = LinkCheck(
        targets[0] if len(targets) == 1 else targets,
        **options.client_options(arguments),
        **options.given(arguments, "base_url", "external_delay", "accept", "audit"),
        **options.turned_on(arguments, "sitemaps"),
        clean_urls=arguments.clean_urls,
        external=not arguments.no_external,
        scope=options.scope(arguments),
        budget=options.budget(arguments),
        baseline=arguments.baseline,
    )
    output = Output(arguments)
    terminal.note_outputs([arguments.output])

    def progress() -> Report:
        return Report() if check.crawl is None else progress_of(check.crawl)

    try:
        with interruptible() as interruption, lone_exception():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(terminal.show_progress, progress, BrokenCount(check.report))
                await check.run()
                nursery.cancel_scope.cancel()
    except Exception as error:
        if check.crawl is None:
            raise
        raise RunFailed from error
    report = check.report()
    output.write(report)
    if not output.shows_totals:
        terminal.tell(*filter(None, [_totals(report), left_alone(report)]))
    terminal.say(*check.hints(report))
    if output.is_baseline and report.broken:
        terminal.say("The baseline now holds the new broken links, so the next check will let them pass.")
    failures = report.broken + (report.unchecked if report.stop_reason == "unchecked_seed" else [])
    if seeds := [finding for finding in failures if finding.url in check.seeds_shown]:
        terminal.say(
            *(f"{each.url} could not be checked: {each.reason}" for each in seeds[:_MOST_SEEDS_SHOWN])
        )
    _suggest_clean_urls(check, report, terminal)
    if not report.complete:
        terminal.say(f"The check is incomplete ({report.stop_reason}).")
    return interruption.exit_code or _exit_code(report)


def _suggest_clean_urls(check: LinkCheck, report: LinkReport, terminal: Terminal) -> None:
    missing = (finding.url for finding in report.broken if finding.status == 404)
    if check.folder is not None and (url := next(filter(check.folder.needs_clean_urls, missing), None)):
        terminal.say(f"{url} lacks only .html. If the site's host adds that, check with --clean-urls.")


def _statuses(text: str) -> list[int]:
    if not re.fullmatch(r"[1-9][0-9]{2}(, ?[1-9][0-9]{2})*", text):
        raise ArgumentTypeError(f"{text!r} is not an HTTP status, or several such as 403,429")
    return [int(status) for status in text.split(",")]


def _totals(report: LinkReport) -> str:
    lists = verdicts(report)
    return ", ".join(
        [f"{report.checked:,} checked", *(f"{len(each):,} {name}" for name, each in lists.items())]
    )


def _exit_code(report: LinkReport) -> int:
    if report.broken or report.stop_reason == "unchecked_seed":
        return 1
    return 4 if report.stop_reason in ("parked", "max_errors", "own_trouble") else 0
