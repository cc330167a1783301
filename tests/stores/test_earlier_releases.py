"""What a release wrote, every later one must open. Add a folder for a new format; never change an old one."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from trio_crawl import Politeness, Spider, callback
from trio_crawl.testing import Reply, Web, simulate

HOME = "https://a.example/"
OUTPUTS = ["out.jsonl", "out.csv", "out.db"]
RELEASES = sorted(Path(__file__).parent.glob("release-*"))


class Shop(Spider):
    """The folders hold its crawl, parked by a 429 at /busy with /buy still queued."""

    start_urls = [HOME]

    async def parse(self, page):
        yield {"name": page.title}
        for link in page.links():
            yield page.follow(link)
        if page.url == HOME:
            yield page.follow("/buy", self.receipt, form={"n": 2}, meta={"cart": ["é"]}, priority=-1)

    @callback
    async def receipt(self, page):
        yield {"name": page.title, **page.meta}


def receipt(request):
    return Reply(f"<title>{request.method}</title>")


def restore(release, folder):
    shutil.copytree(release, folder, dirs_exist_ok=True)
    for dump in list(folder.rglob("*.db.sql")):
        with closing(sqlite3.connect(dump.with_suffix(""))) as database:
            database.executescript(dump.read_text("utf-8") + "PRAGMA journal_mode = WAL;")
        dump.unlink()


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_state_and_its_outputs_resume_whole(release, tmp_path):
    restore(release, tmp_path)
    web = Web(
        {HOME + "busy": Reply("<title>Free</title><a href=/></a><a href=/gone></a>"), HOME + "buy": receipt}
    )
    run = simulate(
        web,
        Shop(),
        state=tmp_path / "state",
        stores=[tmp_path / name for name in OUTPUTS],
        politeness=Politeness(max_wait=9000),
    )
    assert [exchange.url.removeprefix(HOME) for exchange in run.log] == ["robots.txt", "busy", "buy"]
    assert run.log[0].arrived > 5000, "the pause was forgotten"
    assert (run.report.recovered, run.report.statuses) == ({"queued": 2, "seen": 6}, {"200": 4, "404": 1})
    assert (run.report.requests, run.report.skipped) == (8, {"scope": 1})

    items = [{"name": '=é, "1"'}, {"name": "Two"}, {"name": "Free"}, {"name": "POST", "cart": ["é"]}]
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == items
    with closing(sqlite3.connect(tmp_path / "out.db")) as database:
        assert [json.loads(item) for (item,) in database.execute("SELECT item FROM items")] == items
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [
            ["name", "cart"],
            ['\'=é, "1"', ""],
            ["Two", ""],
            ["Free", ""],
            ["POST", '["é"]'],
        ]
    assert json.loads((release / "report.json").read_text()).keys() <= vars(run.report).keys()


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_seed_that_is_not_given_again_is_still_trusted(release, tmp_path):
    restore(release, tmp_path)
    shop = Shop()
    shop.start_urls = []
    web = Web({HOME + "buy": receipt}, dns={"a.example": ["10.0.0.1"]})
    run = simulate(web, shop, state=tmp_path / "state", politeness=Politeness(max_wait=9000))
    assert run.items == [{"name": "POST", "cart": ["é"]}]
