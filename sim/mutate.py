"""Applies each mutant to a copy of the source, and requires its rule's own tests to catch it.

A rule's tests are the functions in `tests/spec` that are named for it, as in `test_p6_...`, and take no
fixture. Each trial is a fork of this process, which has imported all that the package needs.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple

from trio_crawl.testing._sentences import rule_of

from .mutants import MUTANTS
from .patches import Patch

ROOT = Path(__file__).resolve().parent.parent
_PATIENCE = 120  # seconds for one trial


class Test(NamedTuple):
    module: str
    name: str

    def load(self) -> Callable[[], None]:
        importlib.import_module("conftest")  # it seeds Hypothesis
        return getattr(importlib.import_module(self.module), self.name)


class Trial(NamedTuple):
    rule: str
    patches: Sequence[Patch]
    tests: Sequence[Test]


class Fate(NamedTuple):
    caught_by: Test | None = None
    trouble: str = ""  # what went wrong that was no violation of the rule


class _Caught(BaseException):
    """Hypothesis lets it through, and so spends no time on shrinking."""


@functools.cache
def _all_tests() -> dict[Test, Callable[[], None]]:
    if str(ROOT / "tests") not in sys.path:
        sys.path.append(str(ROOT / "tests"))
    importlib.import_module("conftest")
    modules = [f"spec.{path.stem}" for path in sorted(ROOT.glob("tests/spec/test_*.py"))]
    return {
        Test(module, name): test
        for module in modules
        for name, test in vars(importlib.import_module(module)).items()
        if name.startswith("test_") and not inspect.signature(test).parameters
    }


def own_tests(name: str) -> list[Test]:
    """The fixed tests come first, and then the properties that are tried in the worlds of this name."""
    tests, prefix = _all_tests(), f"test_{rule_of(name).lower()}_"
    return sorted(
        (test for test in tests if test.name.startswith(prefix)),
        key=lambda test: (
            hasattr(tests[test], "hypothesis"),
            not hasattr(tests[test], "is_example"),
            f'"{name}"' not in inspect.getsource(tests[test]),
        ),
    )


def _plant(patches: Sequence[Patch], folder: Path) -> None:
    package = shutil.copytree(ROOT / "trio_crawl", folder / "trio_crawl")
    for patch in patches:
        path = package / patch.file
        path.write_text(patch.applied_to(path.read_text()))
    sys.path.insert(0, str(folder))
    os.environ["PYTHONSAFEPATH"] = "1"  # or a process that a test starts finds the real package in its folder
    for module in list(sys.modules):
        if module.partition(".")[0] in ("trio_crawl", "sim", "spec"):
            del sys.modules[module]


def _run_tests(trial: Trial) -> Fate:
    violation, troubles = importlib.import_module("trio_crawl.testing").Violation, []

    def watched(function):
        @functools.wraps(function)
        def run(*arguments, **keywords):
            try:
                function(*arguments, **keywords)
            except Exception as error:
                if isinstance(error, violation) and rule_of(error.rule) == rule_of(trial.rule):
                    raise _Caught from None
                troubles.append(repr(error)[:300])

        return run

    for test in trial.tests:
        function = test.load()
        if hasattr(function, "hypothesis"):
            function.hypothesis.inner_test = watched(function.hypothesis.inner_test)
        try:
            watched(function)()
        except _Caught:
            return Fate(test)
    return Fate(trouble=troubles[0] if troubles else "")


def _try(trial: Trial, folder: str, answer: Connection) -> None:
    try:
        _plant(trial.patches, Path(folder))
        test, trouble = _run_tests(trial)
    except Exception as error:
        test, trouble = None, repr(error)
    answer.send((test and trial.tests.index(test), trouble))  # plain values, as this module is now forgotten


def fates(trials: Sequence[Trial]) -> Iterator[tuple[int, Fate]]:
    """Each trial's number and its fate, as they end."""
    forks, waiting, running = multiprocessing.get_context("fork"), list(enumerate(trials)), {}
    while waiting or running:
        while waiting and len(running) < (os.cpu_count() or 1):
            number, trial = waiting.pop(0)
            (ours, theirs), folder = forks.Pipe(duplex=False), tempfile.TemporaryDirectory()
            child = forks.Process(target=_try, args=(trial, folder.name, theirs))
            child.start()
            theirs.close()
            running[ours] = number, child, folder, time.monotonic() + _PATIENCE
        ready = wait(list(running), timeout=1)
        for pipe, (number, child, folder, deadline) in list(running.items()):
            if pipe in ready or time.monotonic() > deadline:
                try:
                    index, trouble = pipe.recv() if pipe in ready else (None, "the tests did not end")
                except EOFError:
                    index, trouble = None, "the tests' process died"
                child.kill()
                child.join()
                folder.cleanup()
                pipe.close()
                del running[pipe]
                yield number, Fate(None if index is None else trials[number].tests[index], trouble)


def run_mutants(only: list[str]) -> int:
    mutants = [each for each in MUTANTS if not only or {each.rule, rule_of(each.rule)} & set(only)]
    if not mutants:
        print(f"There is no mutant of {' or '.join(only)}.")
        return 1
    trials = [Trial(each.rule, each.patches, own_tests(each.rule)) for each in mutants]
    catchers: dict[str, list[Test]] = {}
    for number, (test, trouble) in fates(trials):
        rule, name = mutants[number].rule, mutants[number].name
        print(f"{rule:4} {name}: {f'caught by {test.name}' if test else f'SURVIVED {trouble}'}", flush=True)
        if test:
            catchers.setdefault(rule_of(rule), []).append(test)
    # A test that fails anyway has caught nothing.
    controls = [Trial(rule, [], list(dict.fromkeys(tests))) for rule, tests in catchers.items()]
    for number, (test, trouble) in fates(controls):
        if test or trouble:
            print(f"{controls[number].rule} fails with no mutant: {test.name if test else trouble}")
            del catchers[controls[number].rule]
    caught = sum(map(len, catchers.values()))
    print(f"{caught} of {len(mutants)} mutants caught")
    return len(mutants) - caught
