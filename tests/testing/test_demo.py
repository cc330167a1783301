"""`trio-crawl demo`."""

import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import pytest

from trio_crawl import Politeness
from trio_crawl._cli.demo import print_verdicts
from trio_crawl._cli.main import main
from trio_crawl.testing._demo import OUTAGE, TROUBLES, crawl_the_unruly_web


def test_it_gives_a_verdict_on_each_rule(capsys):
    assert main(["demo"]) == 0
    out, err = capsys.readouterr()
    kept = [line.split()[1] for line in out.splitlines() if line.startswith("  kept")]
    assert kept == [f"P{number}" for number in range(1, 20) if number not in (12, 18)]
    assert out.count("  probe\n") == 3
    assert "9 of its 9 pages were fetched" in out
    assert err == ""


@pytest.mark.parametrize("seed", range(3))
def test_the_web_is_as_unruly_as_it_says(seed):
    run = crawl_the_unruly_web(seed)
    run.check()
    assert {each.host for each in run.log} == set(TROUBLES)
    assert {each.status for each in run.log} == {None, 200, 302, 403, 404, 429, 500, 502, 503}
    assert {each.host for each in run.log if each.status == 429} == {"busy.example", "shop.example"}
    assert run.report.errors == {"blocked": 3, "private": 1, "redirect": 1, "robots": 1}
    assert run.report.skipped == {"depth": 1, "robots": 2}


@pytest.mark.parametrize("seed", range(3))
def test_the_outage_is_eased_off_and_costs_no_page(seed):
    run = crawl_the_unruly_web(seed)
    log = [each for each in run.log if each.host == OUTAGE]
    gaps = [later.sent - earlier.ended for earlier, later in pairwise(log)]
    last_failure = max(number for number, each in enumerate(log) if each.status == 502)
    assert gaps[last_failure - 2 : last_failure + 1] == pytest.approx([4, 8, 16], abs=0.01)
    assert max(gaps[last_failure + 1 :]) <= 2
    assert [item["status"] for item in run.items if OUTAGE in item["url"]] == [200] * 9
    assert run.report.stop_reason == "finished"


def test_the_seed_decides_the_timeline(tmp_path):
    def timeline(option, seed):
        assert main(["demo", option, str(tmp_path / "demo.html"), "--seed", seed]) == 0
        return (tmp_path / "demo.html").read_bytes()

    assert timeline("--timeline", "1") == timeline("-o", "1") != timeline("-o", "2")


def test_a_violation_is_shown_and_is_exit_1(capsys):
    run = crawl_the_unruly_web(0)
    assert (
        print_verdicts(replace(run, _new_case=lambda: replace(run._case, politeness=Politeness(delay=9))))
        == 1
    )
    assert "BROKEN P1" in capsys.readouterr().out


def test_a_path_that_cannot_be_written_is_named(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 2
    assert f"cannot write the timeline to {tmp_path}" in capsys.readouterr().err


def test_other_commands_do_not_load_the_simulator():
    script = "import sys, trio_crawl._cli.main; print('trio_crawl.testing' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
