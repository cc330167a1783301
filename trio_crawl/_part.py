"""The decorator for the parts of a run, which are built from what they are given."""

from __future__ import annotations

import inspect
from dataclasses import Field, field
from typing import Any, TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def part(cls: type[_T]) -> type[_T]:
    """As `dataclass(eq=False, repr=False)`, but with no code compiled at import, which a short crawl feels.

    An instance is slower to build, so it is not for a class that has one for each page.
    """
    names = [name for base in reversed(cls.__mro__) for name in inspect.get_annotations(base)]

    def init(self: Any, *values: object, **named: object) -> None:
        if len(values) > len(names) or not named.keys() <= set(names[len(values) :]):
            raise TypeError(f"{cls.__name__} takes {', '.join(names)}")
        given = dict(zip(names, values, strict=False)) | named
        for name in names:
            value = given[name] if name in given else getattr(cls, name)
            setattr(self, name, value.default_factory() if isinstance(value, Field) else value)  # type: ignore[operator]
        if hasattr(self, "__post_init__"):
            self.__post_init__()

    cls.__init__ = init  # type: ignore[method-assign]
    return cls
