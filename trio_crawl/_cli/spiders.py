"""`--spider FILE.py[:Class]`."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType

from .._api.spider import Spider
from .terminal import describe_exception


class BadSpider(ValueError):
    """`--spider` gave nothing to run. If the user's code raised, `details` is its part of the traceback."""

    def __init__(self, problem: str, cause: BaseException | None = None) -> None:
        super().__init__(f"--spider: {problem}")
        self.details = describe_exception(cause) if cause else []


def load_spider(reference: str) -> Spider:
    match = re.fullmatch(r"(.+):(\w+)", reference)
    path, name = (Path(match[1]), match[2]) if match else (Path(reference), None)
    module = _import(path)
    spiders = {
        label: value
        for label, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Spider) and value is not Spider
    }
    if name is None:
        own = [label for label, value in spiders.items() if value.__module__ == module.__name__] or list(
            spiders
        )
        if len(own) > 1:
            raise BadSpider(f"{path} has several spiders ({', '.join(own)}); name one, as in {path}:{own[0]}")
        name = next(iter(own), None)
    if name not in spiders:
        raise BadSpider(f"{path} has no subclass of trio_crawl.Spider" + (f" called {name}" if name else ""))
    try:
        return spiders[name]()
    except Exception as error:
        raise BadSpider(f"{name}() raised an exception", error) from None


def _import(path: Path) -> ModuleType:
    if not path.is_file():
        raise BadSpider(f"there is no file {path}")
    # Like a script, it may import its neighbours.
    sys.path.append(str(path.resolve().parent))
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    is_importable = found is not None and found.origin == str(path.resolve())
    name = path.stem if is_importable else "_trio_crawl_spider"
    loader = importlib.machinery.SourceFileLoader(name, str(path.resolve()))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:  # a script may read the command line, and exit
        raise BadSpider(f"{path} cannot be imported", error) from None
    return module
