"""`export` from a state that is damaged, or that it may only read."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import needs
import pytest

from trio_crawl import CrawlError, Spider
from trio_crawl.testing import Reply, Web, simulate

pytestmark = pytest.mark.slow

ITEMS = [{"title": f"Marker {n}", "text": "x" * 500} for n in range(1000)]


class Many(Spider):
    start_urls = ["https://a.example/"]

    async def parse(self, page):
        for item in ITEMS:
            yield item


def run(state, **options):
    return simulate(Web({"https://a.example/*": Reply("")}), Many(), state=state, **options)


@pytest.fixture
def state(tmp_path):
    run(state := tmp_path / "a ?#%41 state")
    return state


@pytest.mark.parametrize("damage", [b"Mar\xffer 700", b'Mar"er 700', b"Mar\0er 700"])
def test_a_damaged_item_is_named_as_damage(start, state, tmp_path, damage):
    database = state / "frontier.db"
    database.write_bytes(database.read_bytes().replace(b"Marker 700", damage))
    done = start("export", "--state", state).finish()
    assert (done.returncode, "is damaged" in done.err) == (3, True)
    assert done.records == ITEMS[: len(done.records)]
    with pytest.raises(CrawlError, match="is damaged"):
        run(state, stores=[tmp_path / "out.csv"])


@pytest.mark.parametrize("column", ["totals SET totals", "hosts SET state", "facts SET fact"])
def test_other_text_that_is_not_utf_8_is_named_as_damage(state, column):
    with closing(sqlite3.connect(state / "frontier.db", isolation_level=None)) as database:
        database.execute(f"UPDATE {column} = CAST(x'ff' AS TEXT)")
    with pytest.raises(CrawlError, match="is damaged"):
        run(state)


@pytest.fixture
def export_read_only(stack):
    def export(state, *, folder_mode=0o555):
        command = [sys.executable, "-m", "trio_crawl", "export", "-q", "--state", state]
        if os.geteuid() == 0:  # whom permissions do not bind
            command = [needs.program("setpriv"), "--bounding-set=-dac_override", *command]
        for file in state.iterdir():
            file.chmod(0o444)
        state.chmod(folder_mode)
        stack.callback(state.chmod, 0o755)
        return stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))

    return export


@pytest.mark.parametrize("folder_mode", [0o555, 0o755])
def test_a_read_only_state_is_exported_and_gains_no_file(export_read_only, state, folder_mode):
    before = sorted(state.iterdir())
    process = export_read_only(state, folder_mode=folder_mode)
    assert (list(map(json.loads, process.stdout)), process.wait(30)) == (ITEMS, 0)
    assert sorted(state.iterdir()) == before


@pytest.mark.parametrize("left_out", [(), ("*-shm",)])
def test_a_read_only_copy_of_a_crashed_state_has_its_last_commits(
    export_read_only, state, tmp_path, left_out
):
    with closing(sqlite3.connect(state / "frontier.db", isolation_level=None)) as database:
        database.execute("UPDATE items SET item = '1' WHERE id = 1")
        shutil.copytree(state, copy := tmp_path / "copy", ignore=shutil.ignore_patterns(*left_out))
    process = export_read_only(copy)
    assert (list(map(json.loads, process.stdout)), process.wait(30)) == ([1, *ITEMS[1:]], 0)


def test_a_read_only_export_outlasts_a_change_by_the_states_owner(export_read_only, state):
    process = export_read_only(state)
    first = process.stdout.readline()
    for path in (state, *state.iterdir()):
        path.chmod(0o755)
    with closing(sqlite3.connect(state / "frontier.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM")
    assert (list(map(json.loads, [first, *process.stdout])), process.wait(30)) == (ITEMS, 0)
