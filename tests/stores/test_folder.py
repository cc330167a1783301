"""A folder of Markdown files as a store."""

import json
from pathlib import Path

import pytest
import trio
import yaml

from trio_crawl import CrawlError
from trio_crawl._stores.paths import store_for

URL = "https://a.example/d/p"
USUAL = Path("out/a.example/d/p.md")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*items):
    async def main():
        await store.claim()
        await store.write([json.dumps(item) for item in items])

    store = store_for("out/")
    trio.run(main)
    return store


def page(content="Words", url=URL, **more):
    return {"url": url, "content": content, **more}


def files():
    return {path: path.read_text("utf-8") for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "title",
    [
        "a: b # c",
        '"\\',
        "x\n---\nurl: y",
        "no",
        "2020-01-02",
        "!!python/object:x",
        "\x1b\0\x85\u2028\ufffe\ufeff😀",
    ],
)
def test_front_matter_stays_text(title):
    write(page('---\nchecksum: "0123456789abcdef"\n---\n', title=title))
    front = yaml.safe_load(USUAL.read_text("utf-8").split("\n---\n")[0])
    assert front == {"url": URL, "title": title, "checksum": front["checksum"]}
    write(page("Later"))
    assert list(files()) == [USUAL]


def test_its_own_file_is_replaced_even_with_other_line_ends():
    write(page("Old\r\r\nlines"), page("Gone since", URL + "2"))
    USUAL.write_bytes(USUAL.read_bytes().replace(b"\n", b"\r\n"))
    write(page("New"))
    assert files()[USUAL].endswith("---\n\nNew\n")
    assert len(files()) == 2


def a_strangers_file():
    USUAL.parent.mkdir(parents=True)
    USUAL.write_text(f'---\nurl: "{URL}"\n---\nMine')


def an_edited_file():
    write(page())
    USUAL.write_text(USUAL.read_text() + "My note")


def a_copy_of_another_page():
    write(page("Other", URL + "2"))
    USUAL.write_bytes(USUAL.with_name("p2.md").read_bytes())


def a_file_for_a_folder():
    Path("out").mkdir()
    Path("out/a.example").write_text("Mine")


def a_folder_for_a_file():
    USUAL.mkdir(parents=True)


def a_link_for_a_folder():
    Path("out").mkdir()
    Path("elsewhere").mkdir()
    Path("out/a.example").symlink_to("../elsewhere")


def a_dangling_link():
    USUAL.parent.mkdir(parents=True)
    USUAL.symlink_to(Path("outside.md").absolute())


@pytest.mark.parametrize(
    "put_in_the_way",
    [
        a_strangers_file,
        an_edited_file,
        a_copy_of_another_page,
        a_file_for_a_folder,
        a_folder_for_a_file,
        a_link_for_a_folder,
        a_dangling_link,
    ],
)
def test_what_is_in_the_way_stays_and_the_page_goes_aside(put_in_the_way, caplog):
    put_in_the_way()
    before = files()
    write(page("First"))
    write(page("Second"))
    [(aside, text)] = files().items() - before.items()
    assert before.items() < files().items()
    assert (aside.parent, text[-7:]) == (Path("out"), "Second\n")
    assert aside.name in caplog.text

    aside.write_text("Mine too")
    with pytest.raises(CrawlError, match="both taken"):
        write(page("Third"))
    assert files() == before | {aside: "Mine too"}


def test_a_crash_leaves_no_draft_behind():
    Path("out").mkdir()
    Path("out/.trio-crawl-0123456789abcdef.draft").write_text("---\nurl")
    write(page())
    assert list(files()) == [USUAL]


def test_a_page_that_is_left_out_does_not_hide_another():
    store = write(
        page("A", URL + "0", noindex=True),
        page("A", URL + "1", status=404),
        page("A"),
        page("A", URL + "2", canonical=URL + "3"),
        page("B", URL + "3"),
        page("C", URL + "4", canonical=URL),
        page(None, URL + "5"),
    )
    assert sorted(path.name for path in files()) == ["p.md", "p3.md"]
    assert store.fates == {"kept": 2, "duplicate": 2, "noindex": 1, "failed": 1, "empty": 1}


@pytest.mark.parametrize("item", [3, {"url": URL}, {"content": "A"}, page(["A"]), {"error": "mine"}])
def test_an_item_that_is_no_page_is_refused(item):
    with pytest.raises(CrawlError, match="needs a url and a content"):
        write(item)
