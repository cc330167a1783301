"""A real process whose files may not grow past a limit."""

import csv
import json
import resource
import subprocess
import sys
from functools import partial

import pytest
from servers import Server, html

PAGES = 300


def page(seen):
    n = int(seen.target[1:] or 0)
    links = "".join(f"<a href=/{k}></a>" for k in range(3 * n + 1, min(3 * n + 4, PAGES)))
    return html(f"<title>{n}</title>{links}<p>{'word ' * 600}")


def crawl(site, folder, *words, limit=None):
    python = [sys.executable, "-B"]  # or it would leave bytecode that the limit has cut short
    command = [*python, "-m", "trio_crawl", "crawl", site.url(), "--delay=0", "--ignore-robots", "-q"]
    command += ["--per-host=4", "--content=text", "--report=report.json", *words]
    restrict = limit and partial(resource.setrlimit, resource.RLIMIT_FSIZE, (limit, limit))
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, preexec_fn=restrict, timeout=60
    )
    return done.returncode, json.loads((folder / "report.json").read_text())["stop_reason"], done.stderr


@pytest.mark.parametrize("limit", [8_000, 500_000], ids=["as it is made", "part of the way"])
def test_a_full_disk_under_the_state_ends_the_run_and_it_resumes(tmp_path, limit):
    words = "--state=state", "-o", "out.csv", "-o", "out.db"
    with Server(default=page) as site:
        code, reason, said = crawl(site, tmp_path, *words, limit=limit)
        assert (code, reason, said.startswith("trio-crawl: cannot ")) == (3, "error", True)
        assert crawl(site, tmp_path, *words) == (0, "finished", "")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        assert sorted(int(row["title"]) for row in csv.DictReader(file)) == list(range(PAGES))


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.db"])
def test_a_full_disk_under_an_output_names_it(tmp_path, name):
    with Server(default=page) as site:
        code, reason, said = crawl(site, tmp_path, "-o", name, limit=100_000)
    assert (code, reason, said.startswith(f"trio-crawl: cannot write to {name}: ")) == (3, "error", True)
