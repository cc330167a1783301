"""What items may hold, and the type that a spider declares for them."""

import dataclasses
import enum
import json
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Generic, NamedTuple, NotRequired, TypedDict, TypeVar
from uuid import UUID

import pydantic
import pytest
import trio

import trio_crawl
from trio_crawl import CrawlError, Http, Politeness, Record, Spider, open_crawl
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://a.example/"
T = TypeVar("T")


class Cover(enum.Enum):
    HARD = "hard"


@dataclasses.dataclass
class Author:
    born: date


@dataclasses.dataclass
class Plain:
    name: str
    price: Decimal
    cover: Cover
    authors: list[Author]


class Keyed(TypedDict):
    name: str
    price: Decimal
    cover: Cover
    authors: list[Author]
    note: NotRequired[str]


class Row(NamedTuple):
    name: str
    price: Decimal
    cover: Cover
    authors: list[Author]


class Model(pydantic.BaseModel):
    name: str = pydantic.Field(validation_alias="title")
    price: Decimal
    cover: Cover
    authors: list[Author]
    model_config = {"validate_by_name": True}


KINDS = [Plain, Keyed, Row, Model]
FIELDS = {
    "name": "Emma",
    "price": Decimal("7.50"),
    "cover": Cover.HARD,
    "authors": [Author(date(1775, 12, 16))],
}
STORED = {"name": "Emma", "price": "7.50", "cover": "hard", "authors": [{"born": "1775-12-16"}]}


class Kept:
    def __init__(self):
        self.items = []

    async def write(self, items):
        self.items += items


def spider(base, *items):
    """Each item comes from a page of its own."""

    class Books(base):
        start_urls = [f"{HOME}{n}" for n in range(len(items))]

        async def parse(self, page):
            yield items[int(page.url.removeprefix(HOME))]

    return Books()


def crawled(target, **options):
    return simulate(Web({HOME + "*": Reply()}), target, **options)


def survived(target, web=None, **options):
    """The items and the report. `simulate` would raise what fails a page."""
    http, store = Http(transport=(web or Web({HOME + "*": Reply()})).transport), Kept()
    report = trio_crawl.run(target, http=http, politeness=Politeness(delay=0), stores=[store], **options)
    return store.items, report


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("state", [None, "state"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_reader_gets_the_declared_type(kind, state, tmp_path):
    book, store, out = kind(**FIELDS), Kept(), tmp_path / "out.jsonl"
    run = crawled(spider(Spider[kind], book), stores=[store, out], state=state and tmp_path / state)
    assert [(type(item), item) for item in run.items + store.items] == [(type(book), book)] * 2
    assert lines(out) == [STORED]


@pytest.mark.parametrize("kind", KINDS)
def test_an_item_read_back_from_a_state_has_the_declared_type(kind, tmp_path):
    book, store = kind(**FIELDS), Kept()
    crawled(spider(Spider[kind], book), state=tmp_path)
    crawled(spider(Spider[kind], book), state=tmp_path, stores=[store])
    assert [(type(item), item) for item in store.items] == [(type(book), book)]


@pytest.mark.parametrize("kind", [Plain, Row, Model])
def test_a_dict_that_fits_becomes_the_declared_type(kind):
    assert crawled(spider(Spider[kind], STORED)).items == [kind(**FIELDS)]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"name": None}, "name"),
        ({"price": "dear"}, "price"),
        ({"authors": [Author("May")]}, "authors.0.born"),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_an_item_that_does_not_fit_fails_its_own_page_and_names_the_field(kind, change, field, caplog):
    unchecked = getattr(kind, "model_construct", kind)
    items, report = survived(spider(Spider[kind], unchecked(**FIELDS | change), kind(**FIELDS)))
    assert (items, report.errors) == ([kind(**FIELDS)], {"callback": 1})
    assert f"does not fit {kind.__name__}: {field}: " in caplog.text


@pytest.mark.parametrize("kind", [Plain, Keyed, Row])  # a model has a setting for it
def test_a_misspelt_key_is_not_lost_in_silence(kind):
    with pytest.raises(TypeError, match="nmae: "):
        crawled(spider(Spider[kind], STORED | {"nmae": "x"}))


def test_an_item_that_cleans_itself_is_not_cleaned_twice():
    @dataclasses.dataclass
    class Priced:
        cents: int

        def __post_init__(self):
            self.cents *= 100

    assert [item.cents for item in crawled(spider(Spider[Priced], Priced(7))).items] == [700]


def test_the_type_is_found_through_generic_bases_and_may_be_a_union(tmp_path):
    class Shop(Spider[T], Generic[T]):
        pass

    items, store = [Plain(**FIELDS), Author(date(2000, 1, 1))], Kept()
    crawled(spider(Shop[Plain | Author], *items), state=tmp_path)
    crawled(spider(Shop[Plain | Author], *items), state=tmp_path, stores=[store])
    assert store.items == items


def test_a_type_that_items_cannot_have_is_refused_before_any_request():
    web = Web({HOME + "*": Reply()})
    with pytest.raises(TypeError, match="Kept cannot be the type of items"):
        simulate(web, spider(Spider[Kept], 1))
    assert not web.log


def test_a_stored_item_that_no_longer_fits_ends_the_run_and_is_kept(tmp_path):
    crawled(spider(Spider[Author], Author(date(2000, 1, 1))), state=tmp_path)
    with pytest.raises(CrawlError, match=r"item 1 does not fit Plain \(name: Field required"):
        crawled(spider(Spider[Plain], None), state=tmp_path, stores=[Kept()])
    crawled(spider(Spider[Author], None), state=tmp_path, stores=[store := Kept()])
    assert store.items == [Author(date(2000, 1, 1))]


def test_with_no_declared_type_a_state_gives_what_json_does(tmp_path):
    items = [Plain(**FIELDS), Row(**FIELDS), Model(**FIELDS)]
    assert crawled(spider(Spider, *items)).items == items
    assert crawled(spider(Spider, *items), state=tmp_path).items == [STORED, [*STORED.values()], STORED]


def test_values_are_stored_as_pydantic_writes_them(tmp_path):
    item = {
        "when": [datetime(2026, 1, 2, 3, 4, tzinfo=UTC), date(2026, 1, 2), time(3, 4), timedelta(hours=1)],
        "others": [Decimal("1.10"), UUID(int=1), Cover.HARD, {1}, frozenset("a"), Path("a/b")],
        "keys": {date(2026, 1, 2): 1, Cover.HARD: 2},
    }
    crawled(spider(Spider, item), stores=[tmp_path / "out.jsonl"])
    assert lines(tmp_path / "out.jsonl") == [pydantic.TypeAdapter(dict).dump_python(item, mode="json")]


@pytest.mark.parametrize(
    "value", [object(), b"bytes", float("nan"), iter([1])], ids=lambda v: type(v).__name__
)
def test_a_value_that_cannot_be_stored_is_named(value, caplog):
    assert survived(spider(Spider, {"a": [{"b": value}]}))[1].errors == {"callback": 1}
    assert "the field a.0.b: " in caplog.text


async def test_a_record_has_the_keys_of_its_type(autojump_clock):
    with trio.fail_after(60):
        async with open_crawl(HOME, http=Http(transport=Web({HOME: Reply()}).transport)) as crawl:
            assert list(await anext(crawl)) == [key for key in Record.__annotations__ if key != "file"]


def test_plain_items_do_not_import_pydantic(tmp_path):
    program = f"""
import sys
from trio_crawl.testing import Reply, Web, simulate
run = simulate(Web({{{HOME!r}: Reply()}}), {HOME!r}, stores=["out.jsonl"])
print(run.report.items, [name for name in sys.modules if name.startswith("pydantic")])
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "1 []\n", done.stderr


@dataclasses.dataclass(frozen=True, slots=True)
class Tag:
    text: Decimal

    def __post_init__(self):
        object.__setattr__(self, "text", Decimal(self.text.strip("$")))


class Cents(pydantic.BaseModel):
    cents: int = pydantic.Field(gt=0)
    url: pydantic.HttpUrl = pydantic.HttpUrl(HOME)
    parts: list["Cents"] = []

    @pydantic.field_validator("cents")
    @classmethod
    def in_cents(cls, value):
        return value * 100


class Stripped(pydantic.BaseModel, extra="allow"):
    price: Decimal
    type: str = "book"

    @pydantic.field_validator("price", mode="before")
    @classmethod
    def without_its_sign(cls, value):
        return value.split("$")[1]


@pytest.mark.parametrize(
    "item", [Tag("$4"), Cents(cents=7, parts=[Cents(cents=1)]), Stripped(price="$7.50", shelf=1)], ids=repr
)
def test_an_item_that_cleans_itself_is_read_back_as_it_was_stored(item, tmp_path):
    crawled(spider(Spider[type(item)], item), state=tmp_path)
    crawled(spider(Spider[type(item)], item), state=tmp_path, stores=[store := Kept()])
    assert store.items == [item]


def test_a_model_that_has_since_broken_a_constraint_fails_its_page(caplog):
    broken = Cents(cents=1)
    broken.cents = -1
    assert survived(spider(Spider[Cents], broken))[1].errors == {"callback": 1}
    assert "does not fit Cents: cents: Input should be greater than 0" in caplog.text


def test_generic_may_come_first_among_a_spiders_bases_or_not_at_all():
    class Own(Generic[T], Spider):
        pass

    class Shop(Spider[T]):
        pass

    assert crawled(spider(Own[int], STORED)).items == [STORED]
    assert crawled(spider(Shop[Plain], STORED)).items == [Plain(**FIELDS)]
    assert crawled(spider(Spider["Plain"], STORED)).items == [Plain(**FIELDS)]


@pytest.mark.parametrize("name", ["item_identity", "is_logged_out"])
def test_data_that_is_named_as_a_method_is_ignored_with_a_warning(name, caplog):
    setattr(books := spider(Spider, STORED), name, False)
    assert crawled(books).items == [STORED]
    assert f"Books.{name} is ignored" in caplog.text


def test_an_async_item_identity_is_refused():
    class Eager(Spider):
        async def item_identity(self, item):
            return item

    with pytest.raises(TypeError, match=r"Books\.item_identity must be a plain method"):
        crawled(spider(Eager, 1))


@pytest.mark.parametrize(
    "make",
    [
        lambda page: {"file": page.download("/a.pdf", "files", headers={"X-Key": "hunter2"})},
        lambda page: Author(page.follow("/a", print)),
        lambda page: [page.follow("/a"), page.follow("/b")],
        lambda page: {page.follow("/a")},
    ],
)
def test_a_request_inside_an_item_fails_its_page(make, caplog, tmp_path, monkeypatch):
    class Wrapping(Spider):
        start_urls = [HOME]

        async def parse(self, page):
            yield make(page)

    monkeypatch.chdir(tmp_path)
    items, report = survived(Wrapping())
    assert (items, report.errors) == ([], {"callback": 1})
    assert "is not fetched; yield each request itself" in caplog.text


def test_a_plain_request_in_a_field_is_stored_with_one_warning():
    program = (
        "from trio_crawl import Request; from trio_crawl._stores.items import item_json\n"
        f"for _ in range(2): print(item_json(dict(failed=Request({HOME!r}))))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert [json.loads(line)["failed"]["url"] for line in done.stdout.splitlines()] == [HOME] * 2
    assert done.stderr.count("yield each request itself") == 1


class Dated(pydantic.BaseModel):
    when: date

    @pydantic.field_serializer("when")
    def _written(self, when):
        return f"{when:%d/%m/%Y}"


class Partial(pydantic.BaseModel):
    raw: bytes = pydantic.Field(exclude=True)


class Diary(NamedTuple):
    days: list[Dated]


DATED = Dated(when=date(2026, 1, 20))


@pytest.mark.parametrize(
    ("item", "field"), [(DATED, "when"), (Partial(raw=b"\xff"), "raw"), (Diary([DATED]), "days.0.when")]
)
def test_a_valid_item_whose_json_cannot_be_read_back_is_told_so(item, field, caplog):
    assert survived(spider(Spider[type(item)], item))[1].errors == {"callback": 1}
    assert f"JSON cannot be read back as {type(item).__name__}, since a serializer" in caplog.text
    assert f"excluded: {field}: " in caplog.text
    assert survived(spider(Spider, item))[0] == [item]


class Renamed(pydantic.BaseModel, serialize_by_alias=True, extra="forbid"):
    page_count: int = pydantic.Field(serialization_alias="pageCount")


class RenamedWithDefault(pydantic.BaseModel, serialize_by_alias=True):
    page_count: int = pydantic.Field(0, serialization_alias="pageCount")


class RenamedAndOpen(pydantic.BaseModel, serialize_by_alias=True, extra="allow"):
    page_count: int = pydantic.Field(0, serialization_alias="pageCount")


class Crossed(pydantic.BaseModel):
    width: int = pydantic.Field(validation_alias="height", serialization_alias="height")
    height: int = pydantic.Field(validation_alias="width")


class Computed(pydantic.BaseModel, extra="forbid"):
    net: int

    @pydantic.computed_field
    def gross(self) -> int:
        return 2 * self.net


class ComputedAndOpen(Computed, extra="allow"):
    pass


class Embedded(pydantic.BaseModel):
    sizes: pydantic.Json[list[int]]


@pydantic.dataclasses.dataclass(config={"serialize_by_alias": True})
class Size:
    in_cm: int = pydantic.Field(serialization_alias="cm")


class Sized(pydantic.BaseModel):
    size: Size


@pytest.mark.parametrize("within", [None, "dataclass", "dict"])
@pytest.mark.parametrize(
    ("model", "written"),
    [
        (Renamed(page_count=7), {"pageCount": 7}),
        (RenamedWithDefault(page_count=7), {"pageCount": 7}),
        (RenamedAndOpen(page_count=7, more=1), {"pageCount": 7, "more": 1}),
        (ComputedAndOpen(net=2, more=1), {"net": 2, "more": 1, "gross": 4}),
        (Crossed(height=1, width=2), {"width": 1, "height": 2}),
        (Computed(net=2), {"net": 2, "gross": 4}),
        (Embedded(sizes="[1]"), {"sizes": [1]}),
        (Sized(size=Size(3)), {"size": {"cm": 3}}),
    ],
)
def test_a_model_comes_back_though_it_does_not_read_what_it_writes(model, written, within, tmp_path):
    kind, item = type(model), model
    if within == "dataclass":
        kind = dataclasses.make_dataclass("Outer", [("inner", kind)])
    elif within == "dict":

        class Outer(TypedDict):
            inner: type(model)

        kind = Outer
    if within:
        item, written = kind(inner=model), {"inner": written}
    options = {"state": tmp_path / "state", "stores": [out := tmp_path / "out.jsonl"]}
    assert crawled(spider(Spider[kind], item), **options).items == [item]
    crawled(spider(Spider[kind], item), **options | {"stores": [later := Kept()]})
    assert (lines(out), later.items) == ([written], [item])


@pytest.mark.parametrize(("kind", "item"), [(Partial, {"raw": "x"}), (Dated, {"when": "2026-01-20"})])
def test_a_dict_is_not_stored_as_a_model_that_a_later_run_could_not_read(kind, item, caplog):
    assert survived(spider(Spider[kind], item))[1].errors == {"callback": 1}
    assert f"JSON cannot be read back as {kind.__name__}, since a serializer" in caplog.text
