"""The entry point: it picks a command, and turns every failure into a message and an exit code."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import trio

from .._model import CrawlError
from .._printable import printable
from .._version import __version__
from . import crawl, demo, export, robots
from .signals import CLOSED_PIPE
from .terminal import RunFailed, Terminal, describe_exception

_COMMANDS = {
    "crawl": (crawl, "URL...", "crawl, writing one JSON record a line"),
    "robots": (robots, "URL", "say whether a URL is allowed, by which line, and the delay"),
    "export": (export, "--state DIR", "write the items that a state holds"),
    "demo": (demo, "", "crawl a built-in unruly web on a fake clock, with no network"),
}
_BAD_INPUT, _RUN_FAILED = 2, 3


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_BAD_INPUT, f"{self.prog}: {printable(message)}\nSee `{self.prog} --help`.\n")


def _parse(words: Sequence[str]) -> argparse.Namespace:
    # No abbreviations: a later option could make one ambiguous, and break the scripts that use it.
    parser = _Parser(prog="trio-crawl", description="A polite web crawler.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"trio-crawl {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module, operands, purpose) in _COMMANDS.items():
        usage = f"trio-crawl {name} [options] {operands}"
        command = commands.add_parser(
            name, help=purpose, description=purpose, usage=usage, allow_abbrev=False
        )
        command.prog = f"trio-crawl {name}"
        if words and words[0] == name:
            module.configure(command)
            command.set_defaults(run=module.run)
            return command.parse_intermixed_args(words[1:])
    if not words:
        parser.exit(_BAD_INPUT, parser.format_help())
    return parser.parse_args(words[:1])  # which prints help, the version or an error


def main(words: Sequence[str] | None = None) -> int:
    arguments = _parse(sys.argv[1:] if words is None else words)
    terminal = Terminal(
        quiet=getattr(arguments, "quiet", False), verbose=getattr(arguments, "verbose", False)
    )
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with terminal.showing_the_log():
            code: int = trio.run(arguments.run, arguments, terminal)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would complain again as it exits
        return 128 + CLOSED_PIPE
    except (ValueError, TypeError) as error:
        terminal.say(f"trio-crawl: {error}", *getattr(error, "details", ()))
        return _BAD_INPUT
    except (CrawlError, RunFailed) as failure:
        cause = failure.__cause__ if isinstance(failure, RunFailed) and failure.__cause__ else failure
        if isinstance(cause, CrawlError):
            terminal.say(f"trio-crawl: {cause}")
        else:
            terminal.say("trio-crawl: the run failed", *describe_exception(cause))
        return _RUN_FAILED
    return code
