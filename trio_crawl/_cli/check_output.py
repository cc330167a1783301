"""Where the report of `trio-crawl check` goes, and in what form."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from datetime import datetime
from pathlib import Path

from .._files import replace_text
from .._model import CrawlError
from ..check import LinkReport
from ..check.formats import Setting, render

_FORMAT_BY_SUFFIX = {".json": "json", ".xml": "junit", ".md": "markdown", ".html": "html"}


class Output:
    """Made before the check, so that a report which would ruin the baseline is refused in time."""

    def __init__(self, arguments: Namespace) -> None:
        self._name: str = arguments.output
        self._folder = next(filter(os.path.isdir, arguments.targets), None)
        self.is_baseline = self._name != "-" and _is_same_file(self._name, arguments.baseline)
        usual = "json" if self.is_baseline else _FORMAT_BY_SUFFIX.get(Path(self._name).suffix.lower(), "text")
        self._form: str = arguments.format or usual
        if self.is_baseline and self._form != "json":
            raise ValueError(f"{self._name} is the baseline, so only --format json may be written to it")
        self.shows_totals = self._name == "-" and self._form in ("text", "github")

    def write(self, report: LinkReport) -> None:
        colour = self._name == "-" and _shows_colour()
        text = render(report, self._form, Setting(self._folder, datetime.now().astimezone(), colour))
        try:
            if self.is_baseline:
                replace_text(Path(self._name), text)
            elif self._name != "-":
                Path(self._name).write_text(text, "utf-8", "backslashreplace")
            else:
                if self._form != "text" and hasattr(sys.stdout, "reconfigure"):  # UTF-8, whatever the locale
                    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
                print(text, end="", flush=True)
        except BrokenPipeError:
            raise
        except OSError as error:
            name = "standard output" if self._name == "-" else self._name
            raise CrawlError(f"cannot write {name}: {error.strerror}") from None


def _is_same_file(name: str, other: str | None) -> bool:
    return other is not None and all(map(os.path.isfile, (name, other))) and os.path.samefile(name, other)


def _shows_colour() -> bool:
    is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return is_wanted and sys.stdout is not None and sys.stdout.isatty()
