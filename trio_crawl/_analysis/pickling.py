"""How a function and its page travel to a child, and its answer back."""

import io
import os
import pickle
import sys
from types import FunctionType
from typing import Any

MAIN = "__analysis_main__"  # a script's name in a child, so that its main block does not run again


class _RequestPickler(pickle.Pickler):
    """Notes each module's file and package, as a script or a spider's file cannot be imported by name."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.sources: dict[str, tuple[str, str | None]] = {}

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, type | FunctionType) and (module := sys.modules.get(value.__module__)):
            file = getattr(module, "__file__", None) or ""
            if os.path.isfile(file):
                self.sources[value.__module__] = file, module.__package__
            elif value.__module__ == "__main__":
                raise TypeError(f"{value.__name__} is defined in no file; move it to a module")
        return NotImplemented


class ReplyUnpickler(pickle.Unpickler):
    """Finds a script's classes in `__main__`, though the child knew that module as `MAIN`."""

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class("__main__" if module == MAIN else module, name)


def pack(name: str, function: object, page: object) -> bytes:
    pickler = _RequestPickler(call := io.BytesIO())
    try:
        pickler.dump((function, page))
    except Exception as error:
        raise TypeError(f"analyze cannot send {name} and its page to another process: {error}") from None
    return pickle.dumps((sys.path, sys.argv, pickler.sources, call.getvalue()))
