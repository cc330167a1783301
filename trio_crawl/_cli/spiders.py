"""`--spider FILE.py[:Class]` and its `-a NAME=VALUE`."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import inspect
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from .._api.spider import Spider
from .terminal import describe_exception


class BadSpider(ValueError):
    """`--spider` gave nothing to run. If the user's code raised, `details` is its part of the traceback."""

    def __init__(self, problem: str, cause: BaseException | None = None) -> None:
        super().__init__(f"--spider: {problem}")
        self.details = describe_exception(cause) if cause else []


def load_spider(reference: str, arguments: Iterable[str] = ()) -> Spider:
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
    keywords = _keywords(spiders[name], arguments)
    try:
        return spiders[name](**keywords)
    except (Exception, SystemExit) as error:
        raise BadSpider(f"{name}() raised an exception", error) from None


def _keywords(spider: type[Spider], arguments: Iterable[str]) -> dict[str, str]:
    """The `-a` options, checked against the constructor. No message shows a value, which may be a secret."""
    parameters = inspect.signature(spider).parameters.values()
    named = [each for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    names = [each.name for each in named]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)

    def refusal(problem: str) -> ValueError:
        listed = ", ".join([*names, *["any name"] * takes_any])
        return ValueError(f"{problem}; {spider.__name__} takes {listed or 'no arguments'}")

    keywords: dict[str, str] = {}
    for text in arguments:
        match = re.fullmatch(r"\s*([\w.-]*)\s*(=?)(.*)", text, re.DOTALL)
        assert match is not None
        name, equals, value = match.groups()
        if not (name and equals):
            raise refusal(f"-a {name}{equals}{'...' * bool(value)} is not NAME=VALUE")
        if name in keywords:
            raise refusal(f"-a {name} is given twice")
        if name not in names and not takes_any:
            raise refusal(f"-a {name} is unknown")
        keywords[name] = value
    required = [each.name for each in named if each.default is each.empty]
    if missing := [f"-a {name}=VALUE" for name in required if name not in keywords]:
        raise refusal(f"missing {' '.join(missing)}")
    return keywords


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
