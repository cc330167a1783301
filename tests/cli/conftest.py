import contextlib
import json
import signal
import subprocess
import sys

import pytest
from servers import Server


class Process(subprocess.Popen):
    def finish(self):
        self.out, self.err = self.communicate(timeout=60)
        return self

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    return lambda routes=None, **options: stack.enter_context(Server(routes, **options))


@pytest.fixture
def start(stack, tmp_path):
    """Starts `trio-crawl` in the test's own folder."""

    def start(*words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        command = [sys.executable, "-m", "trio_crawl", *map(str, words)]
        process = stack.enter_context(Process(command, cwd=tmp_path, **pipes | options))
        stack.callback(process.send_signal, signal.SIGKILL)
        return process

    return start


@pytest.fixture
def crawl(start):
    """Runs `trio-crawl crawl` to its end, with no delay and no retries."""
    return lambda *words, **options: start("crawl", "--delay=0", "--retries=0", *words, **options).finish()
