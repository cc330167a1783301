"""What every built-in store promises, and each format's own."""

import csv
import json
import os
import sqlite3
import stat
import sys
from contextlib import closing

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from trio_crawl import CrawlError
from trio_crawl._model import ItemLog
from trio_crawl._stores.columns import MAX_COLUMNS
from trio_crawl._stores.paths import store_for
from trio_crawl._stores.protocol import to_json

ITEMS = [{"a": "é"}, {"a": 'two\r\n"lines"\n'}, {"a": None, "=b": [1]}, "text", {"a": 5}]
every_format = pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.db"])
text_formats = pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


def log_of(items):
    async def read(start, count):
        assert start + count <= len(items)
        return [to_json(item) for item in items[start : start + count]]

    return ItemLog(len(items), read)


async def write(path, items, *, resume=False, batch=1):
    """Bring the file up to date, as a crawl would, and say how many items it held."""
    store = store_for(path)
    await store.claim()
    with closing(store):
        held = await store.open(log_of(items) if resume else None)
        for start in range(held or 0, len(items), batch):
            await store.write([to_json(item) for item in items[start : start + batch]])
    return held


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def table(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, strict=True))


def content(path):
    return sql(path, "SELECT * FROM items") if path.suffix == ".db" else path.read_bytes()


async def assert_refused(path, items, match, *, resume=True):
    before = path.read_bytes(), sorted(os.listdir(path.parent))
    with pytest.raises(CrawlError, match=f"{path.name}.*{match}"):
        await write(path, items, resume=resume)
    assert (path.read_bytes(), sorted(os.listdir(path.parent))) == before


@every_format
@pytest.mark.parametrize("held", range(len(ITEMS) + 1))
async def test_resuming_ends_as_one_run_would(tmp_path, name, held):
    await write(whole := tmp_path / f"whole-{name}", ITEMS, batch=9)
    await write(tmp_path / name, ITEMS[:held])
    assert await write(tmp_path / name, ITEMS, resume=True) == held
    assert content(tmp_path / name) == content(whole)


@every_format
async def test_a_long_log_is_compared_to_its_end(tmp_path, name):
    items = [{"n": n} for n in range(700)] + [{"late": 1}]
    await write(tmp_path / name, items, batch=300)
    assert await write(tmp_path / name, items, resume=True) == 701
    await assert_refused(tmp_path / name, [*items[:650], {"n": 651}, *items[651:]], "item 651 differs")


@every_format
async def test_a_missing_file_is_written_again_and_a_new_crawl_overwrites(tmp_path, name):
    assert await write(tmp_path / name, ITEMS, resume=True) == 0
    assert await write(tmp_path / name, [{"z": 1}]) == 0
    await write(tmp_path / f"new-{name}", [{"z": 1}])
    assert content(tmp_path / name) == content(tmp_path / f"new-{name}")


@text_formats
async def test_a_file_cut_at_any_byte_is_mended(tmp_path, name):
    await write(path := tmp_path / name, ITEMS)
    whole, counts = path.read_bytes(), []
    for cut in range(len(whole) + 1):
        path.write_bytes(whole[:cut])
        counts.append(await write(path, ITEMS, resume=True))
        assert path.read_bytes() == whole
    assert counts == sorted(counts)
    assert set(counts) == set(range(len(ITEMS) + 1))


@text_formats
@pytest.mark.parametrize("tail", [b'{"url": "ht', b"\0" * 200_000], ids=["text", "zeros"])
async def test_an_unfinished_last_record_is_dropped(tmp_path, name, tail):
    await write(path := tmp_path / name, ITEMS)
    whole = path.read_bytes()
    path.write_bytes(whole + tail)
    assert await write(path, ITEMS, resume=True) == len(ITEMS)
    assert path.read_bytes() == whole


@every_format
@pytest.mark.parametrize("state", [ITEMS[:4], ITEMS[:1], [], ITEMS[::-1], [*ITEMS[:4], {"a": 6}], [{"z": 1}]])
async def test_another_crawls_file_is_refused(tmp_path, name, state):
    await write(tmp_path / name, ITEMS)
    await assert_refused(tmp_path / name, state, "does not match the state")


@every_format
@pytest.mark.parametrize("foreign", [b"x", b"my notes", b"a,b\r\n1,2\r\n" * 100, b'{"a": 1}\n'])
async def test_a_foreign_file_is_refused(tmp_path, name, foreign):
    (tmp_path / name).write_bytes(foreign)
    await assert_refused(tmp_path / name, ITEMS, "(does not match|not a database)")


@every_format
@posix
async def test_a_second_writer_is_kept_out(tmp_path, name):
    first = store_for(tmp_path / name)
    await first.claim()
    with closing(first):
        await first.open(None)
        for item in ITEMS:  # the CSV file is replaced as it widens
            await first.write([to_json(item)])
            with pytest.raises(CrawlError, match="another crawl"):
                await write(tmp_path / name, [])
    assert await write(tmp_path / name, ITEMS, resume=True) == len(ITEMS)
    assert os.listdir(tmp_path) == [name]


@posix
@pytest.mark.parametrize(
    ("name", "expected"),
    [("pipe", '{"a": 1}\n{"b": 2}\n'), ("pipe.csv", '\ufeffa,_extra\r\n1,\r\n"","{""b"": 2}"\r\n')],
)
async def test_a_pipe_is_written_but_never_read(tmp_path, name, expected):
    os.mkfifo(path := tmp_path / name)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    assert await write(path, [{"a": 1}, {"b": 2}], resume=True) is None
    assert os.read(reader, 1000).decode() == expected
    os.close(reader)


@posix
async def test_a_descriptor_is_appended_to(tmp_path):
    with (tmp_path / "log").open("ab", buffering=0) as file:
        file.write(b"before\n")
        assert await write(f"/dev/fd/{file.fileno()}", [1]) is None
    assert (tmp_path / "log").read_bytes() == b"before\n1\n"


# CSV


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@A1", "\t1", "\r1", "  =1", "\n=1", "＝1"])
async def test_formulas_stay_text_in_cells_and_headers(tmp_path, text):
    await write(tmp_path / "out.csv", [{text: text, "n": -1.5, "plain": "a=b"}])
    assert table(tmp_path / "out.csv") == [["'" + text, "n", "plain"], ["'" + text, "-1.5", "a=b"]]


async def test_nested_values_and_items_that_are_no_dicts(tmp_path):
    items = [{"error": None, "fields": {"p": "é"}}, {"error": {"kind": "dns"}}, [True], {}, None]
    await write(tmp_path / "out.csv", items)
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbferror,fields.p,value\r\n")
    assert table(tmp_path / "out.csv")[1:] == [
        ["", "é", ""],
        ['{"kind": "dns"}', "", ""],
        ["", "", "[true]"],
        ["", "", "{}"],
        ["", "", ""],
    ]


async def test_fields_are_not_spread_over_a_key_of_the_same_name(tmp_path):
    await write(tmp_path / "out.csv", [{"fields.a": 1, "fields": {"a": 2}}])
    assert table(tmp_path / "out.csv") == [["fields.a", "fields"], ["1", '{"a": 2}']]


async def test_keys_past_the_limit_share_a_column(tmp_path):
    items = [{f"k{n}": n for n in range(MAX_COLUMNS)}, {"k0": 7, "more": 8}]
    await write(tmp_path / "out.csv", items)
    header, first, second = table(tmp_path / "out.csv")
    assert (len(header), header[-1]) == (MAX_COLUMNS + 1, "_extra")
    assert (first[-1], second[0], second[-1]) == ("", "7", '{"more": 8}')
    assert await write(tmp_path / "out.csv", items, resume=True) == 2


@posix
async def test_widening_keeps_links_and_modes_and_clears_a_crashs_draft(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "out.csv").symlink_to(real)
    (tmp_path / ".real.new").write_text("half a copy")
    await write(link, [{"a": 1}, {"b": 2}])
    assert table(real) == [["a", "b"], ["1", ""], ["", "2"]]
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    assert sorted(os.listdir(tmp_path)) == ["out.csv", "real"]


awkward = st.text('a,;"\r\n é', max_size=4).filter(lambda text: text[:1] not in ("\r", "\n"))


@settings(max_examples=60)
@given(st.lists(st.dictionaries(awkward, awkward, min_size=1, max_size=3), min_size=1, max_size=5), st.data())
def test_any_rows_read_back_after_any_cut(tmp_path_factory, items, data):
    path = tmp_path_factory.mktemp("csv") / "out.csv"
    trio.run(write, path, items[: data.draw(st.integers(0, len(items)))])
    os.truncate(path, data.draw(st.integers(0, path.stat().st_size)))
    trio.run(lambda: write(path, items, resume=True, batch=2))
    header, *rows = table(path)
    assert header == list(dict.fromkeys(key for item in items for key in item))
    assert rows == [[item.get(key, "") for key in header] for item in items]


# SQLite


@pytest.mark.parametrize("name", ["out.db", "out.sqlite", "OUT.SQLITE3"])
async def test_overwriting_a_database_replaces_only_our_rows(tmp_path, name):
    sql(path := tmp_path / name, "CREATE TABLE mine AS SELECT 1")
    sql(path, "PRAGMA user_version = 7")
    await write(path, [{"old": 1}])
    await write(path, items := [*ITEMS, "nul\0", 10**30])
    assert [json.loads(item) for (item,) in sql(path, "SELECT item FROM items")] == items
    assert sql(path, "SELECT * FROM mine, pragma_user_version, pragma_journal_mode") == [(1, 7, "delete")]


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ("CREATE TABLE Items (id, item)", "not a crawl's output"),
        ("CREATE VIEW items AS SELECT 1", "not a crawl's output"),
        ("CREATE TABLE items (/* trio-crawl items 2 */ id, item)", "version 2"),
    ],
)
async def test_a_table_that_is_not_ours_is_never_overwritten(tmp_path, schema, why):
    sql(tmp_path / "out.db", schema)
    await assert_refused(tmp_path / "out.db", ITEMS, why, resume=False)


@pytest.mark.parametrize("foreign", [b"x", b"my notes\n" * 500])
async def test_a_file_that_is_no_database_is_never_overwritten(tmp_path, foreign):
    (tmp_path / "out.db").write_bytes(foreign)
    await assert_refused(tmp_path / "out.db", ITEMS, "not a database", resume=False)


async def test_a_reader_does_not_hold_up_the_database(tmp_path):
    await write(path := tmp_path / "out.db", ITEMS[:2])
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM items;")
        await write(path, ITEMS, resume=True)
    assert len(content(path)) == len(ITEMS)
