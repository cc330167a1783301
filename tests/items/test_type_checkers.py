"""mypy and pyright know an item's type, the keywords of `follow` and a callback's signature."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from needs import ROOT

PROGRAM = Path(__file__).with_name("typed_program.py")
WRONG = {n for n, line in enumerate(PROGRAM.read_text("utf-8").splitlines(), 1) if line.endswith("# wrong")}

pytestmark = pytest.mark.slow


@pytest.fixture
def check(tmp_path):
    """In a folder of its own, as a user's project is."""
    shutil.copy(PROGRAM, tmp_path)

    def check(settings_file, settings, *command):
        (tmp_path / settings_file).write_text(settings, "utf-8")
        command = [sys.executable, "-m", *command, PROGRAM.name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stdout

    return check


def test_mypy(check):
    settings = f"[mypy]\nstrict = True\nfollow_imports = silent\nmypy_path = {ROOT}\n"
    said = check("mypy.ini", settings, "mypy")
    assert {int(line) for line in re.findall(r"^typed_program.py:(\d+): error", said, re.M)} == WRONG, said


def test_pyright(check):
    """basedpyright's wheel holds pyright and needs no download. Its standard mode has pyright's own rules."""
    settings = json.dumps({"typeCheckingMode": "standard", "extraPaths": [str(ROOT)]})
    said = check(
        "pyrightconfig.json", settings, "basedpyright", "--outputjson", "--pythonpath", sys.executable
    )
    errors = [each for each in json.loads(said)["generalDiagnostics"] if each["severity"] == "error"]
    assert {each["range"]["start"]["line"] + 1 for each in errors} == WRONG, said
