"""Follows docs/tutorial.md as a reader would: it saves the files, types the commands and reads the output.

A `python` block is a file, named just above it. A `sh` block prints nothing. In a `console` block, each line
after `$ ` is a command, and what follows is its output. Only times may differ, and `...` stands for the rest
of a record.
"""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

TUTORIAL = Path(__file__).parent.parent / "docs" / "tutorial.md"
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PORT = "8000"


def steps():
    """Each is a file's name and its text, or None with a command and its output."""
    for name, language, text in BLOCK.findall(TUTORIAL.read_text("utf-8")):
        if language == "python":
            assert name, "a file needs a name"
            yield name, text, ""
        elif language == "sh":
            yield None, text, ""
        else:
            assert language == "console"
            assert text.startswith("$ ")
            for typed in re.split(r"(?m)^\$ ", text)[1:]:
                command, _, output = typed.partition("\n")
                yield None, command, output


def steady(output):
    """Without what depends on the machine's speed: times, and the progress line of a slow run."""
    output = re.sub(r"(?m)^\d+ s: .*\n", "", output)
    return re.sub(r"(?m) in [\d.]+ ?s$", " in some seconds", output)


def check_output(printed, shown):
    pattern = re.escape(steady(shown)).replace(re.escape("...}"), ".*}")
    assert re.fullmatch(pattern, steady(printed)), f"the tutorial shows\n{shown}but it printed\n{printed}"


def test_the_tutorial_does_what_it_says(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONUNBUFFERED": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # the reader has installed none
        "NO_COLOR": "1",
        "COLUMNS": "80",
    }
    terminal = {"cwd": tmp_path, "env": environment, "text": True, "stdout": subprocess.PIPE}
    port = None
    with contextlib.ExitStack() as serving:
        for name, text, shown in steps():
            if "http.server" in text:
                command = text.replace(PORT, "0").split()  # any free port, as the reader's may be taken
                server = subprocess.Popen(command, stderr=subprocess.DEVNULL, **terminal)
                serving.enter_context(server)
                serving.callback(server.kill)
                greeting = server.stdout.readline()
                port = re.search(r"port (\d+)", greeting)[1]
                check_output(greeting, shown.replace(PORT, port))
                continue
            if port is not None:
                text, shown = text.replace(PORT, port), shown.replace(PORT, port)
            if name is not None:
                (tmp_path / name).write_text(text)
                continue
            if text.startswith("pytest"):
                serving.close()  # the reader has stopped the server by now
            done = subprocess.run(["sh", "-ec", text], stderr=subprocess.STDOUT, timeout=60, **terminal)
            check_output(done.stdout, shown)
            assert done.returncode == 0
        assert server.returncode is not None, "the steps never reached the spider's test"
