"""The types of items: the built-in record, and the one that a spider declares."""

from __future__ import annotations

import sys
from typing import (
    TYPE_CHECKING,
    Any,
    ForwardRef,
    Generic,
    Literal,
    NotRequired,
    TypedDict,
    TypeVar,
    get_args,
    get_origin,
)

from .spider import ItemT, Spider

if TYPE_CHECKING:
    from .._stores.item_type import ItemType


class RecordError(TypedDict):
    """Why a record's page failed."""

    kind: str
    message: str


class RecordFile(TypedDict):
    """Where a record's body was saved."""

    path: str
    size: int
    sha256: str


class Record(TypedDict):
    """What a crawl with no spider and no `extract` yields for each page. It is a plain dict.

    Attributes:
        url: The last URL requested. With an `error`, the first.
        status: Of the last response, or None if there was none.
        title, content_type: None if the page has none. The type has no parameters.
        depth, seed, referrer: How the page was reached. A seed has depth 0 and no referrer.
        redirected_from: The URLs that redirected to `url`, in order.
        location: The target of a redirect that was not followed.
        error: None for any complete response, even a 404. Otherwise its `kind` and `message`.
        file: Only with `downloads`: the `path`, `size` and `sha256` of what was saved, or None.
    """

    url: str
    status: int | None
    title: str | None
    depth: int
    seed: str
    referrer: str | None
    content_type: str | None
    redirected_from: list[str]
    location: str | None
    error: RecordError | None
    file: NotRequired[RecordFile | None]


class Change(TypedDict, Generic[ItemT]):
    """What a crawl with `refresh` yields in place of each item. It is a plain dict.

    Attributes:
        change: `"new"`, `"changed"` or `"gone"`, since the round before.
        item: The item as it is now, or for one that is gone, as it was last known.
    """

    change: Literal["new", "changed", "gone"]
    item: ItemT


def item_type_of(spider: Spider | None) -> ItemType | None:
    """The `T` of a `Spider[T]`, if it declares one. Raises `TypeError` for one that items cannot have."""
    declared = Any if spider is None else _declared(vars(spider).get("__orig_class__", type(spider)))
    if declared in (Any, object) or isinstance(declared, TypeVar):
        return None
    from .._stores.item_type import ItemType

    return ItemType(declared)


def _declared(hint: Any) -> Any:
    """Follows type parameters through generic classes, as in `class Books(Shop[Book])`."""
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if kind is Spider:
        if len(arguments) > 1:
            raise TypeError("Spider takes one type of items; for several, write Spider[Book | Author]")
        return arguments[0] if arguments else Any
    if not (isinstance(kind, type) and issubclass(kind, Spider)):
        return Any
    bases = vars(kind).get("__orig_bases__", kind.__bases__)
    found: Any = next((each for each in map(_declared, bases) if each is not Any), Any)
    if isinstance(found, ForwardRef | str):
        name = found if isinstance(found, str) else found.__forward_arg__
        try:
            found = eval(name, vars(sys.modules[kind.__module__]))
        except NameError as error:
            raise TypeError(f"{kind.__name__} declares a type of items, but {error}") from None
    given = dict(zip(_parameters(kind, bases), arguments, strict=False))
    if isinstance(found, TypeVar):
        return given.get(found, Any)
    if get_origin(found) and (parameters := getattr(found, "__parameters__", ())):
        return found[tuple(given.get(each, Any) for each in parameters)]
    return found


def _parameters(kind: type, bases: tuple[Any, ...]) -> tuple[Any, ...]:
    """Its type variables. Only a subclass of `typing.Generic` lists them itself."""
    of_bases = (each for base in bases if get_origin(base) for each in base.__parameters__)
    return vars(kind).get("__parameters__") or tuple(dict.fromkeys(of_bases))
