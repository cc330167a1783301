"""A Python prompt, for a person at a terminal or a script on a pipe."""

from __future__ import annotations

import code
import codeop
import io
import itertools
import re
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from .._model import FetchError
from .summary import advice_for
from .terminal import Terminal, is_ours

_NEW_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#]")


class Prompt(code.InteractiveConsole):
    """Runs what standard input gives it, with `names`. An exception's text, maybe a page's, is escaped."""

    def __init__(self, names: dict[str, Any], terminal: Terminal) -> None:
        super().__init__(names, "<stdin>")
        self.is_interactive = sys.stdin is not None and sys.stdin.isatty()
        self._names = names
        self._terminal = terminal
        self._has_raised = False

    def run(self) -> bool:
        """To the end of the input. Says whether all went well, as it always has for a person."""
        if self.is_interactive:
            self._edit_lines()
            self.interact(banner="", exitmsg="")
            return True
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", newline=None)  # as Python reads a script
        try:
            for statement in _statements(sys.stdin or ()):
                if self.runsource(statement + "\n", self.filename):
                    self._has_raised = True
                    self._terminal.say("SyntaxError: the input ends in the middle of a statement")
                sys.stdout.flush()
        except UnicodeDecodeError:
            raise ValueError("standard input is not UTF-8, as a Python script must be") from None
        return not self._has_raised

    def explain(self, error: FetchError) -> None:
        self._terminal.say(f"{type(error).__name__}: {error}", *advice_for(error.kind))

    def showtraceback(self) -> None:
        kind, error, frames = sys.exc_info()
        assert error is not None
        if not self.is_interactive and isinstance(error, KeyboardInterrupt | BrokenPipeError):
            raise error
        self._has_raised = True
        sys.last_type, sys.last_value, sys.last_traceback = kind, error, frames  # for pdb.pm()
        if isinstance(error, KeyboardInterrupt):
            self._terminal.say("", "KeyboardInterrupt")
        elif isinstance(error, FetchError):
            self.explain(error)
        else:
            # The crawler's own frames, and all below them, would bury the message.
            below = traceback.extract_tb(frames)[1:]
            theirs = list(itertools.takewhile(lambda frame: not is_ours(frame), below))
            text = "".join(traceback.format_exception(kind, error, frames and frames.tb_next, len(theirs)))
            self._terminal.say(*text.rstrip("\n").split("\n"))

    def showsyntaxerror(self, filename: str | None = None, **details: Any) -> None:
        self._has_raised = True
        super().showsyntaxerror(filename, **details)

    def _edit_lines(self) -> None:
        """History stays in memory, as a typed form may hold a password."""
        if sys.platform != "win32":  # whose console keeps a history itself
            with suppress(ImportError):
                import readline
                import rlcompleter

                readline.set_completer(rlcompleter.Completer(self._names).complete)
                is_libedit = "libedit" in (readline.__doc__ or "")
                readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")


def _statements(lines: Iterable[str]) -> Iterator[str]:
    """A script's statements, each as soon as it is whole. A block needs no blank line to end it."""
    held = ""
    for line in lines:
        if held and _NEW_STATEMENT.match(line) and _is_whole(held + "\n"):
            yield held
            held = ""
        held += line
        if held == line and _is_whole(line.rstrip("\n")):
            yield held
            held = ""
    if held:
        yield held


def _is_whole(source: str) -> bool:
    """Or past mending by further lines."""
    with suppress(SyntaxError, ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        return codeop.compile_command(source) is not None
    return True
