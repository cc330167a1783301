"""The mutator of `nox -s mechanical`: its changes, its verdicts on a toy project, and its list."""

import json
import os
import subprocess
import sys
from types import ModuleType

import pytest

from sim.mechanical.changes import mutants_of
from sim.mechanical.planting import Watch, plant
from sim.mechanical.score import Score, read_list
from sim.mechanical.targets import FILES, ROOT, mutants_in

pytestmark = pytest.mark.slow

PACE = """
class Pace:
    @property
    def most(self):
        return 2

def is_due(now, due):
    return due <= now
"""


def changes(body):
    source = f"LIMIT = 9 * 60\ndef f(a, b):\n    {body}"
    return [mutant.name.removeprefix("x.py f: ").replace("  ", " ") for mutant in mutants_of("x.py", source)]


def load(source):
    exec(source, vars(module := ModuleType("x")))
    return module, mutants_of("x.py", source)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return a < b", ["a < b -> False", "a < b -> True", "a < b -> a <= b"]),
        ("return a and b", ["a and b -> a or b", "a and b -> b", "a and b -> a"]),
        ("return not a", ["return not a -> return a"]),
        ("return min(a, 0)", ["min(a, 0) -> max(a, 0)", "min(a, 0) -> min(a, 1)"]),
        ("return a - LIMIT", ["a - LIMIT -> a + LIMIT", "a - LIMIT -> a - (LIMIT + 1)"]),
        ("a(); a()", ["a() -> pass", "a() -> pass #2"]),
        ("a = b; c = b", ["a = b -> pass"]),
        ("while a: pass", ["a -> False"]),
        ("if c := a: pass", ["(c := a) -> (c := a) and False", "(c := a) -> (c := a) or True"]),
        ("'Words.'; assert a < 1; return isinstance(a, int | str)", []),
        ("a.public_addresses(b)", []),
    ],
)
def test_the_changes_to_a_function(body, expected):
    assert changes(body) == expected


def test_a_mutants_name_does_not_depend_on_where_its_code_stands():
    moved = "# More.\n\n" + PACE.replace("due <= now", "(\n due\n <= now)")
    assert [m.name for m in mutants_of("x.py", moved)] == [m.name for m in mutants_of("x.py", PACE)]


def test_a_mutant_reaches_those_who_hold_the_function_already():
    module, mutants = load(PACE)
    pace, is_due = module.Pace(), module.is_due
    plant(module, mutants[0])
    plant(module, mutants[-1])
    assert (pace.most, is_due(1, 1), is_due(2, 1)) == (3, False, True)


@pytest.mark.parametrize(("now", "noted"), [(0, {"True"}), (1, {"False", "due < now"}), (2, {"False"})])
def test_a_watch_notes_only_the_mutants_that_would_have_mattered(now, noted):
    module, mutants = load(PACE)
    (watch := Watch()).add(module, mutants)
    assert module.is_due(now, 1) is (now >= 1)
    assert {mutant.name.split("->  ")[1] for mutant in watch.take()} == noted
    assert watch.take() == []


TOY = """
def count(n):
    while n > 0:
        n -= 1
    return n

def wake(event):
    event.set()

def unused(a):
    return -a

def unchecked(b):
    return -b
"""
TOY_TESTS = """
import socket, trio, toy

def test_count():
    assert toy.count(2) <= 0

def test_wake():
    toy.wake(event := trio.Event())
    trio.run(event.wait)

def test_broken():
    assert toy.unused(1) == 5

def test_that_fails_by_chance_as_it_meets_its_first_mutant():
    toy.unchecked(1)
    with open("runs", "a") as runs:
        runs.write(".")
        assert runs.tell() != 2

def test_with_a_socket():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        client.connect(server.getsockname())
    assert toy.unused(1) == -1
"""
RUN = """
import json, pathlib, pytest, toy
from sim.mechanical.campaign import Campaign
from sim.mechanical.changes import mutants_of
mutants = mutants_of("toy.py", pathlib.Path("toy.py").read_text())
campaign = Campaign({toy: mutants}, mutants, 10, pathlib.Path("journal"))
assert pytest.main(["-qq", "-s"], [campaign]) == 0
print(json.dumps([campaign.killers, campaign.unusable()]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the mutator forks")
def test_failures_and_hangs_kill_and_a_second_run_tries_only_what_is_new(tmp_path):
    def run():
        environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        output = subprocess.check_output([sys.executable, "-c", RUN], cwd=tmp_path, env=environment)
        [journal] = (tmp_path / "journal").iterdir()
        return *json.loads(output.splitlines()[-1]), journal.read_text().splitlines()

    (tmp_path / "toy.py").write_text(TOY)
    (tmp_path / "test_toy.py").write_text(TOY_TESTS)
    killers, unusable, first = run()
    assert unusable == ["test_toy.py::test_broken", "test_toy.py::test_with_a_socket"]
    assert killers == {
        "toy.py count: n > 0  ->  False": "test_toy.py::test_count",
        "toy.py count: n > 0  ->  n > 1": "test_toy.py::test_count",
        "toy.py count: n -= 1  ->  pass": "test_toy.py::test_count",
        "toy.py count: n -= 1  ->  n += 1": "test_toy.py::test_count",
        "toy.py wake: event.set()  ->  pass": "test_toy.py::test_wake",
    }
    (tmp_path / "test_more.py").write_text("import toy\ndef test_it(): assert toy.unused(1) == -1")
    more, _, second = run()
    assert more == killers | {"toy.py unused: return -a  ->  return a": "test_more.py::test_it"}
    assert [json.loads(line)[0] for line in second[len(first) :]] == ["traced", "killed"]


def test_only_what_changes_no_behaviour_and_survives_is_left_out_of_the_score():
    reasons = read_list("# A.\nChanges no behaviour: so.\n  a\n  b\n\nSurvives, because so.\n  c\n")
    score = Score.of(list("abcde"), {"b", "e"}, reasons)
    assert (score, score.share) == (Score(killed=2, same=1, explained=1, unlisted=["d"]), 0.5)


@pytest.mark.parametrize("text", ["  a", "Because.\n  a", "Survives, because so.\n  a\n  a"])
def test_a_mutant_is_listed_once_and_with_a_reason(text):
    with pytest.raises(ValueError, match="neither a reason nor"):
        read_list(text)


def test_every_listed_survivor_is_a_mutant_of_the_present_source():
    listed = read_list((ROOT / "sim/mechanical/survivors.txt").read_text())
    assert listed.keys() - {mutant.name for file in FILES for mutant in mutants_in(file)} == set()
