"""`trio-crawl export`."""

import json
import os
import signal
import threading

import pytest
from servers import HANG, html

from trio_crawl import Spider
from trio_crawl.testing import Reply, Web, simulate

pytestmark = pytest.mark.slow


@pytest.fixture
def export(start):
    return lambda *words, **options: start("export", "--state=state", *words, **options).finish()


@pytest.fixture
def items(tmp_path):
    """A state whose items are more than a pipe holds."""
    items = [{"n": n, "text": "é" * 500} for n in range(1000)]

    class Many(Spider):
        start_urls = ["https://a.example/"]

        async def parse(self, page):
            for item in items:
                yield item

    simulate(Web({"https://a.example/": Reply("")}), Many(), state=tmp_path / "state")
    return items


def test_items_go_to_standard_output_by_default(export, items):
    done = export()
    assert (done.returncode, done.records, done.err) == (0, items, "exported 1,000 items\n")


def test_an_export_is_what_the_crawl_wrote_and_the_crawl_can_resume_it(serve, crawl, export, tmp_path):
    site = serve({"/": html("<title>=é</title><a href=/a></a><a href=/b></a>")})
    crawl(site.url(), "--state=state", "--max-pages=2", "-o", "a.jsonl", "-o", "a.csv")
    (tmp_path / "b.csv").write_text("overwritten")
    outputs = "-o", "b.jsonl", "-o", "b.csv", "-o", "b.db"
    done = export(*outputs, "-q")
    assert (done.returncode, done.out, done.err) == (0, "", "")
    for suffix in ("jsonl", "csv"):
        assert (tmp_path / f"b.{suffix}").read_bytes() == (tmp_path / f"a.{suffix}").read_bytes()
    assert crawl(site.url(), "--state=state", *outputs).returncode == 0
    assert len((tmp_path / "b.jsonl").read_bytes().splitlines()) == 3


def test_a_running_crawl_is_exported_but_its_output_is_not_taken(serve, start, export):
    reached = threading.Event()
    site = serve({"/": html("<a href=/a></a>"), "/a": lambda seen: reached.set() or HANG})
    start("crawl", site.url(), "--delay=0", "--state=state", "-o", "out.jsonl")
    assert reached.wait(30)
    assert [record["url"] for record in export().records] == [site.url()]
    refused = export("-o", "out.jsonl")
    assert (refused.returncode, "another crawl" in refused.err) == (3, True)


def test_a_closed_pipe_ends_it_silently(start, items):
    process = start("export", "--state=state")
    assert json.loads(process.stdout.readline()) == items[0]
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (141, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_though_nobody_reads(start, items, number):
    process = start("export", "--state=state")
    process.stdout.readline()
    process.send_signal(number)
    assert (process.wait(30), process.stderr.read()) == (128 + number, "")


@pytest.mark.parametrize("name", ["full.jsonl", "full.csv", "full.db"])
def test_a_failing_write_names_the_file(export, items, tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    done = export("-o", name)
    assert (done.returncode, done.err.startswith(f"trio-crawl: cannot write to {name}: ")) == (3, True)


@pytest.mark.parametrize("output", ["state/frontier.db", "link.jsonl", "hard.csv", "out.txt", "no/out.csv"])
def test_a_bad_output_is_refused_and_the_state_is_safe(export, items, tmp_path, output):
    (tmp_path / "link.jsonl").symlink_to("state/state.json")
    os.link(tmp_path / "state/frontier.db", tmp_path / "hard.csv")
    done = export("-o", output)
    assert (done.returncode, output in done.err) == (2, True)
    assert export().records == items


def test_with_no_state_nothing_is_made_or_overwritten(export, tmp_path):
    (tmp_path / "out.jsonl").write_text("kept")
    done = export("-o", "out.jsonl")
    assert (done.returncode, done.err) == (3, "trio-crawl: there is no state in state\n")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.jsonl", "kept")]
