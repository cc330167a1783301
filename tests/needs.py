"""What a test needs from outside the project. Lacking it is a skip, except in CI, where it is a failure."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def _lacking(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must provide {what}", pytrace=False)
    pytest.skip(f"needs {what}", allow_module_level=True)


def program(name):
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    return shutil.which(name, path=search) or _lacking(f"the program {name}")


def path(location, what):
    return Path(location) if Path(location).exists() else _lacking(what)


def shared(name):
    return path(ROOT.parent / "shared" / name, f"the outside test data ../shared/{name}")
