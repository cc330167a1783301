"""The entry point: it picks a command, and imports only that one."""

from __future__ import annotations

import argparse
import gc
import importlib
import re
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import ModuleType
from typing import NoReturn

from .._printable import printable
from .._version import __version__

_COMMANDS = {
    "crawl": ("URL...", "crawl, writing one JSON record a line"),
    "check": ("URL...|FOLDER", "report broken links"),
    "robots": ("URL", "say whether a URL is allowed, by which line, and the delay"),
    "shell": ("URL", "fetch a page, and open a Python prompt with it"),
    "export": ("--state DIR", "write the items or the URLs that a state holds"),
    "why": ("URL --state DIR", "say what became of a URL, and by which links it was reached"),
    "demo": ("", "crawl a built-in unruly web on a fake clock, with no network"),
    "exam": ("-- COMMAND...", "judge any crawler's politeness, on unruly sites served on loopback"),
}
_OPTIONS_APART = {"crawl": "crawl_options"}
_BAD_INPUT = 2
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_OPEN_FILES = (65_536, 10_240)  # macOS may refuse more than the second, whatever its hard limit


class _Parser(argparse.ArgumentParser):
    """Reports a mistake in two lines with control characters escaped, and not with the whole usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(_BAD_INPUT, f"{self.prog}: {printable(message)}\nSee `{self.prog} --help`.\n")

    def refuse_unknown_options(self, words: Sequence[str], *, until_operand: bool) -> None:
        """Before argparse can, as it would print their values, which may be secrets."""
        known = self._option_string_actions
        switches = "".join(name[1] for name, each in known.items() if len(name) == 2 and each.nargs == 0)
        rest = iter(words)
        for word in rest:
            if word == "--" or (until_operand and not word.startswith("-")):
                return
            if word.startswith("--"):
                name, has_value, _ = word.partition("=")
            elif word.startswith("-") and (letters := word[1:].lstrip(switches)):  # as in -qoFILE
                name, has_value = "-" + letters[0], letters[1:]
            else:
                continue
            if name not in known:
                self._refuse(word)
            if known[name].nargs != 0 and not has_value:
                next(rest, None)  # its value may start with a dash

    def _refuse(self, word: str) -> NoReturn:
        from difflib import get_close_matches

        typed = _name_in(word)
        name = typed if word.startswith("--") else word[:2]  # a value may follow one letter directly
        more = "" if name == word.partition("=")[0] else "..."
        # Without the dashes, which would make any two short names alike.
        names = {each.lstrip("-"): each for each in self._option_string_actions}
        close = get_close_matches(typed.lstrip("-"), names, 1)
        self.error(f"unknown option {name}{more}" + (f"; did you mean {names[close[0]]}?" if close else ""))


def _name_in(option: str) -> str:
    return re.split(r"[^\w-]", option)[0]


def _load(module: str) -> ModuleType:
    """Only when it is needed, so that help is quick."""
    return importlib.import_module(f".{module}", __package__)


def _parse(words: Sequence[str]) -> argparse.Namespace:
    # No abbreviations: a later option could make one ambiguous, and break the scripts that use it.
    parser = _Parser(prog="trio-crawl", description="A polite web crawler.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"trio-crawl {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (operands, purpose) in _COMMANDS.items():
        usage = f"trio-crawl {name} [options] {operands}"
        command = commands.add_parser(
            name, help=purpose, description=purpose, usage=usage, allow_abbrev=False
        )
        command.prog = f"trio-crawl {name}"
        if words and words[0] == name:
            _load(_OPTIONS_APART.get(name, name)).configure(command)
            # The options that follow an exam's command are that command's own.
            command.refuse_unknown_options(words[1:], until_operand=name == "exam")
            arguments = (command.parse_args if name == "exam" else command.parse_intermixed_args)(words[1:])
            arguments.run = _load(name).run
            return arguments
    if not words:
        parser.exit(_BAD_INPUT, parser.format_help())
    first = _name_in(words[0]) if words[0].startswith("-") else words[0]
    return parser.parse_args([first])  # which prints help, the version or an error


def main(words: Sequence[str] | None = None, *, on_ready: Callable[[], None] = lambda: None) -> int:
    try:
        arguments = _parse(sys.argv[1:] if words is None else words)
        from .running import run_command

        on_ready()
        return run_command(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _allow_more_files() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for most in _OPEN_FILES:
            wanted = most if hard == resource.RLIM_INFINITY else min(most, hard)
            if soft == resource.RLIM_INFINITY or soft >= wanted:
                return
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                return


def launch() -> int:
    """The whole process is ours, so its collector and its limit on open files can be set for a crawl."""

    def collect_seldom() -> None:
        gc.freeze()  # modules stay for good
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()

    # Or httpx, if a spider or the demo imports it, would load its own command line.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.disable()
    _allow_more_files()
    try:
        return main(on_ready=collect_seldom)
    finally:
        gc.freeze()  # or the interpreter would walk all that is left, as it exits
