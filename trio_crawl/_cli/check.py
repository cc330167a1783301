"""`trio-crawl check`."""

from __future__ import annotations

import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import trio

from .._api.report import Report
from .._engine.crawl import progress_of
from .._model import CrawlError
from .._tasks import lone_exception
from ..check import LinkReport
from ..check._check import LinkCheck
from ..check.formats import FORMATS, render
from ..check.formats._wording import left_alone
from . import options, values
from .signals import interruptible
from .terminal import RunFailed, Terminal

_FORMAT_BY_SUFFIX = {".json": "json", ".xml": "junit", ".md": "markdown", ".html": "html"}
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
    )

    def progress() -> Report:
        return Report() if check.crawl is None else progress_of(check.crawl)

    try:
        with interruptible() as interruption, lone_exception():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(terminal.show_progress, progress)
                await check.run()
                nursery.cancel_scope.cancel()
    except Exception as error:
        if check.crawl is None:
            raise
        raise RunFailed from error
    report = check.report()
    form = arguments.format or _FORMAT_BY_SUFFIX.get(Path(arguments.output).suffix.lower(), "text")
    _write(report, form, arguments.output)
    if form != "text" or arguments.output != "-":  # else the report has just said so
        terminal.tell(*filter(None, [_totals(report), left_alone(report)]))
    terminal.say(*check.hints(report))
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


def _write(report: LinkReport, form: str, output: str) -> None:
    text = render(report, form)
    try:
        if output != "-":
            Path(output).write_text(text, "utf-8", "backslashreplace")
            return
        if form != "text" and hasattr(sys.stdout, "reconfigure"):  # they declare UTF-8, whatever the locale
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        print(text, end="", flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if output == "-" else output
        raise CrawlError(f"cannot write {name}: {error.strerror}") from None


def _totals(report: LinkReport) -> str:
    lists = {"broken": report.broken, "unchecked": report.unchecked, "redirected": report.redirected}
    return ", ".join(
        [f"{report.checked:,} checked", *(f"{len(each):,} {name}" for name, each in lists.items())]
    )


def _exit_code(report: LinkReport) -> int:
    if report.broken or report.stop_reason == "unchecked_seed":
        return 1
    return 4 if report.stop_reason in ("parked", "max_errors") else 0
