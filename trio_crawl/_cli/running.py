"""Runs a command, and turns every failure into a message and an exit code."""

from __future__ import annotations

import inspect
import os
import sys
from argparse import Namespace

import trio

from .._model import CrawlError
from .signals import CLOSED_PIPE
from .terminal import RunFailed, Terminal, describe_exception

_BAD_INPUT, _RUN_FAILED = 2, 3


def run_command(arguments: Namespace) -> int:
    terminal = Terminal(
        quiet=getattr(arguments, "quiet", False), verbose=getattr(arguments, "verbose", False)
    )
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with terminal.showing_the_log():
            is_async = inspect.iscoroutinefunction(run := arguments.run)
            code: int = trio.run(run, arguments, terminal) if is_async else run(arguments, terminal)
        sys.stdout.flush()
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
            terminal.say("trio-crawl: the run failed", *describe_exception(cause, may_be_ours=True))
        return _RUN_FAILED
    return code
