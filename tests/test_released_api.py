"""A program written against a release keeps working in every later one.

A release's `api.txt` has a line for each name, parameter and flag: `entry: fact; fact`. Later code may add
entries and facts, but may drop none and require nothing new.
"""

import argparse
import builtins
import dataclasses
import importlib
import inspect
import re
import subprocess
import sys
import typing
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pytest

import trio_crawl
from trio_crawl import Disallowed, FetchError, Page, Request, Response, RobotsTxt, open_crawl, parse_sitemap
from trio_crawl.check import check_links
from trio_crawl.testing import Violation, Web

RELEASES = sorted(Path(__file__).parent.glob("stores/*/api.txt"))
PACKAGES = ["trio_crawl", "trio_crawl.check", "trio_crawl.check.formats", "trio_crawl.testing"]
# Users cannot call these constructors, which take private objects. Their members are still held.
NOT_CONSTRUCTED = {"Client", "Crawl", "Element", "Run"}
PROTOCOLS = {"Fetcher", "Store"}
SPECIAL_METHODS = {"__aiter__", "__anext__", "__call__", "__getitem__", "__iter__", "__len__"}
# Attributes that a constructor sets show only on an instance.
SAMPLES = [
    Page("https://a.example/", ""),
    FetchError("", ""),
    Disallowed(),
    RobotsTxt(),
    Violation(""),
    Web({}),
]
# Users are handed these, though their classes have no public name.
RESULTS = {
    "trio_crawl.Response.headers": Response(200).headers,
    "trio_crawl.parse_sitemap()": parse_sitemap(b""),
}
EMPTY = inspect.Parameter.empty


def shown(value):
    """The same text for the same value, wherever it is defined and whatever the version."""
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(shown, value))) + "}"
    if dataclasses.is_dataclass(value) and value == type(value)():
        return f"{type(value).__name__}()"
    if inspect.isroutine(value):
        return value.__name__
    if isinstance(value, float) and value.is_integer():
        return repr(int(value))
    return repr(value).replace(f"trio-crawl/{trio_crawl.__version__}", "trio-crawl/VERSION")


def field_defaults(cls):
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    found = {f.name: f.default_factory() if callable(f.default_factory) else f.default for f in fields}
    return {name: value for name, value in found.items() if value is not dataclasses.MISSING}


def hidden_keywords(function, parameter):
    """What `**options` takes, with the defaults."""
    if function is Page.follow:
        return {name: value for name, value in field_defaults(Request).items() if name != "callback"}
    (keywords,) = typing.get_args(eval(parameter.annotation, inspect.unwrap(function).__globals__))
    names = keywords.__annotations__
    # The defaults are on a private dataclass, which is found by its fields so that it can be renamed.
    home = inspect.unwrap(open_crawl if function is check_links else function).__globals__
    classes = [field_defaults(value) for value in home.values() if isinstance(value, type)]
    defaults = max(classes, key=lambda fields: len(fields.keys() & names.keys()))
    # The link check's own options have no such class. test_released_files.py holds their defaults.
    return {name: defaults.get(name, EMPTY) for name in names}


def parameters(name, function, *, bound=False):
    factories = field_defaults(function)
    for position, each in enumerate(list(inspect.signature(function).parameters.values())[bound:]):
        if each.kind is each.VAR_KEYWORD:
            for keyword, default in hidden_keywords(function, each).items():
                yield (
                    f"{name}({keyword})",
                    ["keyword"] + [f"default {shown(default)}"] * (default is not EMPTY),
                )
        elif each.kind is each.VAR_POSITIONAL:
            yield f"{name}(*)", [f"position {position}"]
        else:
            default = each.default if each.default is EMPTY else factories.get(each.name, each.default)
            facts = [f"position {position}"] * (each.kind is not each.KEYWORD_ONLY)
            facts += ["keyword"] * (each.kind is not each.POSITIONAL_ONLY)
            facts += ["required" if default is EMPTY else f"default {shown(default)}"]
            yield f"{name}({position if each.kind is each.POSITIONAL_ONLY else each.name})", facts


def function_entries(name, function, *, bound=False):
    kind = "async generator" if inspect.isasyncgenfunction(function) else "function"
    yield name, ["async function" if inspect.iscoroutinefunction(function) else kind]
    yield from parameters(name, function, bound=bound)


def members(name, cls, sample=None):
    inherited = dir(Exception) if issubclass(cls, Exception) else dir(Mapping) * issubclass(cls, Mapping)
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    for member in sorted({*dir(cls), *fields, *getattr(sample, "__dict__", ())} - set(inherited)):
        if member.startswith("_") and member not in SPECIAL_METHODS:
            continue
        value = getattr(cls, member, None)
        if member in fields:
            yield f"{name}.{member}", ["attribute", "field"]
        elif inspect.isfunction(value) or inspect.ismethod(value):
            bound = inspect.isfunction(inspect.getattr_static(cls, member))
            yield from function_entries(f"{name}.{member}", value, bound=bound)
        elif hasattr(cls, member) and not hasattr(value, "__get__"):
            yield f"{name}.{member}", ["attribute", f"default {shown(value)}"]
        else:
            yield f"{name}.{member}", ["attribute"]


def bases(cls):
    public = {*trio_crawl.__all__, *dir(builtins), "Mapping"} - {"object", "BaseException"}
    return [f"is a {base.__name__}" for base in cls.__mro__[1:] if base.__name__ in public]


def entries(name, value):
    if isinstance(value, type):
        yield name, ["class", *bases(value)]
        if inspect.isfunction(value.__init__) and value.__name__ not in NOT_CONSTRUCTED | PROTOCOLS:
            yield from parameters(name, value)
        yield from members(name, value, next((each for each in SAMPLES if type(each) is value), None))
    elif inspect.isfunction(value):
        yield from function_entries(name, value)
    elif isinstance(value, frozenset | tuple):
        yield name, ["value", *(f"has {each}" for each in sorted(value))]
    else:
        classes = [each for each in typing.get_args(value) if isinstance(each, type)]
        yield name, ["value", *(f"has {each.__name__}" for each in classes)]


def flags(name, parser):
    positionals = 0
    for action in parser._actions:
        facts = [f"takes {1 if action.nargs is None else action.nargs}", f"default {shown(action.default)}"]
        facts += ["repeats"] * isinstance(action, argparse._AppendAction)
        facts += [f"choice {choice}" for choice in action.choices or ()] or ["any value"] * (
            action.nargs != 0
        )
        facts += ["required"] * (action.required and action.nargs != "*")
        if action.option_strings:
            for flag in action.option_strings:
                twins = [f"same as {other}" for other in action.option_strings if other != flag]
                yield f"{name}({flag})", facts + twins
        else:
            yield f"{name}({positionals})", facts
            positionals += 1


def command_line():
    usage = subprocess.check_output([sys.executable, "-m", "trio_crawl", "--help"], text=True)
    for flag in re.findall(r"\[(-[-\w]+)]", usage):
        yield f"trio-crawl({flag})", ["takes 0"]
    for command in re.findall(r"^    (\w+)", usage, re.MULTILINE):
        parser = argparse.ArgumentParser()
        module = "crawl_options" if command == "crawl" else command
        importlib.import_module(f"trio_crawl._cli.{module}").configure(parser)
        yield f"trio-crawl {command}", ["command"]
        yield from flags(f"trio-crawl {command}", parser)


@cache
def todays_api():
    api = {}
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            api.update(entries(f"{package.__name__}.{name}", getattr(package, name)))
    for name, result in RESULTS.items():
        api.setdefault(name, []).extend(bases(type(result)))
        api.update(members(name, type(result), result))
    return {name: facts for name, facts in api.items() if facts} | dict(command_line())


def read(path):
    lines = (line.split(": ", 1) for line in path.read_text("utf-8").splitlines())
    return {name: facts.split("; ") for name, facts in lines}


def breaks(released, today):
    found = [f"{name} is gone" for name in released if name not in today]
    for name, facts in today.items():
        before = released.get(name, [])
        found += [f"{name} lost: {fact}" for fact in before if fact not in facts and fact != "required"]
        if "required" in facts and "required" not in before and name.rpartition("(")[0] in released:
            found.append(f"{name} is newly required")
    return found


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.parent.name)
def test_all_that_was_released_is_still_there(release):
    assert breaks(read(release), todays_api()) == []


def test_the_first_release_is_among_them():
    assert "004e557" in [path.parent.name for path in RELEASES]


async def asynchronous(a, b=1): ...


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (lambda a, b=1, c=2, *, d=3: None, []),
        (lambda a=0, b=1.0: None, []),
        (lambda a: None, ["f(b) is gone"]),
        (lambda a, b=2: None, ["f(b) lost: default 1"]),
        (lambda b=1, a=0: None, ["f(b) lost: position 1", "f(a) lost: position 0"]),
        (lambda a, *, b=1: None, ["f(b) lost: position 1"]),
        (lambda a, b=1, *, c: None, ["f(c) is newly required"]),
        (asynchronous, ["f lost: function"]),
    ],
)
def test_a_function_may_only_grow(later, expected):
    assert breaks(dict(entries("f", lambda a, b=1: None)), dict(entries("f", later))) == expected


def test_a_name_may_be_added_but_not_removed():
    one = dict(entries("f", lambda: None))
    two = one | dict(entries("g", lambda a: None))
    assert (breaks(one, two), breaks(two, one)) == ([], ["g is gone", "g(a) is gone"])


def test_a_class_keeps_its_bases_and_members():
    released = dict(entries("C", type("C", (FetchError,), {"size": 1})))
    later = dict(entries("C", type("C", (Exception,), {"__init__": FetchError.__init__})))
    assert breaks(released, later) == ["C.size is gone", "C lost: is a FetchError"]


def command(*names, **options):
    parser = argparse.ArgumentParser()
    parser.add_argument(*names, **{"choices": ["a", "b"]} | options)
    return {"c": ["command"], **dict(flags("c", parser))}


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (command("-f", "--form", "--format", choices=["a", "b", "c"]), []),
        (command("--other"), ["c(-f) is gone", "c(--form) is gone"]),
        (command("--form"), ["c(-f) is gone", "c(--form) lost: same as -f"]),
        (command("-f", "--form", choices=["a"]), ["c(-f) lost: choice b", "c(--form) lost: choice b"]),
        (command("-f", "--form", nargs=2), ["c(-f) lost: takes 1", "c(--form) lost: takes 1"]),
        (command("-f", "--form", required=True), ["c(-f) is newly required", "c(--form) is newly required"]),
    ],
)
def test_a_command_may_only_grow(later, expected):
    assert breaks(command("-f", "--form"), later) == expected
