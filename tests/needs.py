"""What a test needs from outside the project. Lacking it is a skip that says so, unless it was promised."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def _lacking(what, *, is_promised):
    if is_promised:
        pytest.fail(f"{what} is missing", pytrace=False)
    pytest.skip(f"needs {what}", allow_module_level=True)


def _is_all_installed():
    """`.ci/run` says so, once it has installed every program and manual."""
    return os.environ.get("TRIO_CRAWL_ALL_INSTALLED") == "1"


def program(name):
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    return shutil.which(name, path=search) or _lacking(f"the program {name}", is_promised=_is_all_installed())


def module(name):
    is_there = importlib.util.find_spec(name) is not None
    return name if is_there else _lacking(f"the Python package {name}", is_promised=_is_all_installed())


def path(location, what):
    return Path(location) if Path(location).exists() else _lacking(what, is_promised=_is_all_installed())


def shared(name):
    """Public test data that is kept beside the project. If its folder is there, all of it must be."""
    if not (SHARED / name).exists():
        _lacking(f"the outside test data ../shared/{name}", is_promised=SHARED.is_dir())
    return SHARED / name
