"""Standard error: messages, the log and progress. Nothing from a page reaches it raw."""

from __future__ import annotations

import logging
import os
import stat
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from .._api.report import Report, progress_line
from .._printable import printable
from .._tasks import log

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

    from .outlook import Forecast, Outlook

_PACKAGE = Path(__file__).parent.parent
_PLAIN_INTERVAL = 10.0
_LIVE_INTERVAL = 0.2
_BAR_WIDTH = 30


class RunFailed(Exception):
    """Its cause ended a run that had begun, so it is no mistake in the options."""


def is_ours(frame: traceback.FrameSummary) -> bool:
    return Path(frame.filename).is_relative_to(_PACKAGE)


def describe_exception(error: BaseException, *, may_be_ours: bool = False) -> list[str]:
    """Where it was raised. The crawler's own frames are shown only if the fault may be its own."""
    frames = traceback.extract_tb(error.__traceback__)
    shown = [f for f in frames if (may_be_ours or not is_ours(f)) and f.filename[:1] != "<"]
    lines = "".join(traceback.format_list(shown[-8:])).splitlines()
    return [*lines, f"  {type(error).__name__}: {error}"]


class Terminal(logging.Handler):
    """Owns standard error and the progress line. All but `show` escape what they print, above that line."""

    def __init__(self, *, quiet: bool = False, verbose: bool = False) -> None:
        super().__init__()
        self.quiet = quiet
        self._verbose = verbose
        self._live: Live | None = None
        self._feeds_a_program = False

    def say(self, *lines: str) -> None:
        if lines:
            self.show("\n".join(map(printable, lines)))

    def tell(self, *lines: str) -> None:
        """Say something that `--quiet` leaves out."""
        if not self.quiet:
            self.say(*lines)

    def show(self, text: str) -> None:
        """Print text that is already safe, above the progress display."""
        with suppress(OSError):  # with nowhere to complain to, the crawl is still worth finishing
            if self._live is not None:
                self._live.console.out(text, highlight=False)
            else:
                print(text, file=sys.stderr, flush=True)

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        self.say(record.getMessage(), *(describe_exception(error) if error else ()))

    @contextmanager
    def showing_the_log(self) -> Iterator[None]:
        before = log.level, log.propagate
        log.setLevel(logging.DEBUG if self._verbose else logging.WARNING)
        log.propagate = False
        log.addHandler(self)
        try:
            yield
        finally:
            log.removeHandler(self)
            log.setLevel(before[0])
            log.propagate = before[1]

    def note_outputs(self, names: Iterable[str]) -> None:
        """A program that reads one may print to this terminal, and a live display would erase its lines."""
        self._feeds_a_program = any(map(_is_a_pipe, names))

    @property
    def is_live(self) -> bool:
        is_wanted = not (self.quiet or self._feeds_a_program)
        return is_wanted and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    async def show_progress(
        self, snapshot: Callable[[], Report], suffix: Callable[[], str] = str, outlook: Outlook | None = None
    ) -> None:
        """Runs until cancelled: a live display on a terminal, and plain lines elsewhere."""
        if self.quiet:
            return
        report = first = snapshot()
        while not self.is_live:
            await trio.sleep(_PLAIN_INTERVAL)
            earlier, report = report, snapshot()
            self.say(progress_line(report, first) + suffix())
            is_stalled = report.pages == earlier.pages  # a log should say why
            if is_stalled and outlook and (waiting := outlook(report, trio.current_time()).waiting):
                self.say(f"  {waiting}")
        from rich.console import Console, Group
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots")
        console = Console(stderr=True)
        try:
            with Live(
                spinner,
                console=console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            ) as live:
                console.show_cursor()  # or a second signal, or Ctrl-Z, would leave the shell without one
                self._live = live
                while True:
                    report = snapshot()
                    spinner.update(text=Text(progress_line(report, first) + suffix()))
                    below = () if outlook is None else _drawn(outlook(report, trio.current_time()))
                    live.update(Group(spinner, *below), refresh=True)
                    await trio.sleep(_LIVE_INTERVAL)
        finally:
            self._live = None


def _is_a_pipe(output: str) -> bool:
    """Some shells join a pipeline with sockets."""
    try:
        mode = (os.fstat(1) if output == "-" else os.stat(output)).st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def _drawn(forecast: Forecast) -> Iterator[RenderableType]:
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    if (estimate := forecast.estimate) is not None:
        row = Table.grid(padding=(0, 1))
        bar = ProgressBar(total=1, completed=estimate.done, width=_BAR_WIDTH)
        row.add_row(" ", bar, Text(str(estimate), no_wrap=True))
        yield row
    if forecast.waiting:
        yield Text(f"  {forecast.waiting}", "dim", no_wrap=True, overflow="ellipsis")
