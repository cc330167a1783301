"""Every public name and method has a docstring, which names each of its parameters and fields."""

import inspect
import re
import sys
import typing
from functools import cached_property

import pytest

import trio_crawl
import trio_crawl.aio
import trio_crawl.check
import trio_crawl.testing

PUBLIC = {
    name: getattr(package, name)
    for package in (trio_crawl, trio_crawl.check, trio_crawl.testing)
    for name in package.__all__
}
PUBLIC |= {f"aio.{name}": getattr(trio_crawl.aio, name) for name in trio_crawl.aio.__all__}
BUILT_BY_THE_LIBRARY = (trio_crawl.Client, trio_crawl.Crawl, trio_crawl.Element)
BUILT_BY_THE_LIBRARY += (trio_crawl.aio.Client, trio_crawl.aio.Crawl)


def documentable():
    """Constants and type aliases are left out, as they cannot have a docstring."""
    for name, value in PUBLIC.items():
        if inspect.isclass(value) or inspect.isfunction(value):
            yield pytest.param(value, id=name)
        if inspect.isclass(value):
            for label, member in vars(value).items():
                function = member.fget if isinstance(member, property) else getattr(value, label, None)
                function = function.func if isinstance(function, cached_property) else function
                if not label.startswith("_") and inspect.isroutine(function):
                    yield pytest.param(function, id=f"{name}.{label}")


def parameters(value):
    """A class's are its constructor's and its fields. `**options: Unpack[...]` stands for its keys."""
    names = set()
    if value in BUILT_BY_THE_LIBRARY:
        return names
    if inspect.isclass(value):
        names.update(inspect.get_annotations(value))
        value = value.__init__
    if inspect.isfunction(value) and value.__module__.startswith("trio_crawl"):
        for name, parameter in inspect.signature(value).parameters.items():
            if "Unpack[" in str(parameter.annotation):
                hint = eval(parameter.annotation, vars(sys.modules[value.__module__]))
                names.update(typing.get_args(hint)[0].__annotations__)
            else:
                names.add(name)
    return {name for name in names if name != "self" and not name.startswith("_")}


def mentioned(value, seen=()):
    """Names in backticks or at the head of an entry, and those of a function whose options it takes."""
    text = value.__doc__
    names = set(re.findall(r"`\**(\w+)[`=]", text))
    for head in re.findall(r"^ +\**(\w+(?:, \w+)*)(?: \(.*?\))?:", text, re.MULTILINE):
        names.update(head.split(", "))
    for other in re.findall(r"options\s+of\s+`(?:trio_crawl\.)?(\w+)`", text):
        if other in PUBLIC and other not in seen:  # two may refer to each other
            names |= mentioned(PUBLIC[other], (*seen, other))
    return names


@pytest.mark.parametrize("value", list(documentable()))
def test_a_docstring_names_every_parameter(value):
    assert value.__doc__, "it has no docstring"
    assert not value.__doc__.startswith(f"{value.__name__}("), "it has only the one that dataclass makes"
    assert sorted(parameters(value) - mentioned(value)) == []
