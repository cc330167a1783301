"""Each module here is a row, named as the file is, with a function `measure() -> Result`."""

import importlib

from .. import harness


def measure(name: str, scale: float) -> harness.Result:
    harness.scale = scale
    return importlib.import_module(f"{__name__}.{name}").measure()
