"""Which tests are tried against which mutants, in what order, and what is remembered of that."""

from __future__ import annotations

import gc
import hashlib
import json
import sys
from collections import Counter, defaultdict
from functools import cache, partial
from pathlib import Path
from types import ModuleType

import pytest

from .changes import Mutant
from .planting import Watch, plant
from .trials import Child, forked

_QUICK_TEST, _LONGEST_TEST = 0.01, 1.0  # seconds of CPU


class Campaign:
    """A pytest plugin that takes the place of its loop.

    Its journal holds while the mutated files stay the same, and what it says of a test while that
    test's file does. So a run goes on where the last one stopped, and a new test meets only survivors.
    """

    def __init__(
        self, modules: dict[ModuleType, list[Mutant]], chosen: list[Mutant], seconds: float, folder: Path
    ) -> None:
        self.killers: dict[str, str] = {}  # by the mutant's name
        self.cut_short: set[str] = set()  # survivors that had more tests to meet than time
        self._modules = modules
        self._module_of = {mutant: module for module, mutants in modules.items() for mutant in mutants}
        self._chosen = chosen
        self._seconds = seconds
        self._items: dict[str, pytest.Item] = {}
        self._costs: dict[str, float | None] = {}  # None if it cannot be used
        self._sound: dict[str, bool] = {}
        self._reaching: dict[str, list[str]] = defaultdict(list)
        self._passed: dict[str, set[str]] = defaultdict(set)
        self._kills: Counter[tuple[str, str]] = Counter()  # by function and test
        self._misses: Counter[tuple[str, str]] = Counter()
        self._names = [mutant.name for mutant in self._module_of]
        sources = "".join(_digest(Path(module.__file__)) for module in modules)
        folder.mkdir(exist_ok=True)
        self._journal = folder / hashlib.sha256(repr((sources, self._names)).encode()).hexdigest()[:16]
        self._journal.touch()

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Failed("the tests could not be collected")
        self._items = {f"{item.nodeid} {_digest(item.path)}": item for item in session.items}
        gc.freeze()
        for line in self._journal.read_text().splitlines():
            self._learn(*json.loads(line))
        self._trace()
        for done, mutant in enumerate(self._chosen):
            if mutant.name not in self.killers:
                self._try(mutant)
            if done % 100 == 99:
                print(f"{done + 1} of {len(self._chosen)} tried", file=sys.stderr)
        return True

    def usable(self) -> int:
        return len(self._items) - len(self.unusable())

    def unusable(self) -> list[str]:
        tests = [
            test for test, cost in self._costs.items() if cost is None or not self._sound.get(test, True)
        ]
        return [self._items[test].nodeid for test in tests]

    def _record(self, *entry: object) -> None:
        with self._journal.open("a") as journal:
            journal.write(json.dumps(entry) + "\n")
        self._learn(*entry)

    def _learn(self, kind: str, test: str, *facts) -> None:
        if test not in self._items:
            return
        if kind == "traced" and test not in self._costs:
            self._costs[test], reached = facts
            for number in reached:
                self._reaching[self._names[number]].append(test)
        elif kind == "killed":
            self.killers[facts[0]] = self._items[test].nodeid
            self._kills[_function(facts[0]), test] += 1
            self._sound[test] = True
        elif kind == "passed":
            self._passed[facts[0]].add(test)
            self._misses[_function(facts[0]), test] += 1

    def _trace(self) -> None:
        """Run each test once with no fault, to learn its cost and which mutants it could kill."""
        while tests := [test for test in self._items if test not in self._costs]:
            for message in forked(partial(self._watch, tests)):
                self._record("traced", tests.pop(0), *message)
            if tests:
                self._record("traced", tests[0], None, [])

    def _watch(self, tests: list[str], child: Child) -> None:
        watch, numbers = Watch(), {name: number for number, name in enumerate(self._names)}
        for module, mutants in self._modules.items():
            watch.add(module, mutants)
        for test in tests:
            cost = child.run(self._items[test], _LONGEST_TEST)
            child.say([cost, [numbers[mutant.name] for mutant in watch.take()]])

    def _try(self, mutant: Mutant) -> None:
        function, passed = _function(mutant.name), self._passed[mutant.name]

        def cost_of_a_kill(test: str) -> float:
            kills, misses = self._kills[function, test], self._misses[function, test]
            return self._costs[test] * (kills + misses + 2) / (kills + 0.2)

        tests, left = [], self._seconds - sum(self._costs[test] for test in passed)
        for test in sorted(set(self._reaching[mutant.name]) - passed, key=cost_of_a_kill):
            # A quick test is always run, so that one written for a survivor meets it.
            if self._costs[test] <= max(left, _QUICK_TEST):
                tests.append(test)
                left -= self._costs[test]
            else:
                self.cut_short.add(mutant.name)
        while tests:
            for _ in forked(partial(self._run, mutant, tests)):
                self._record("passed", tests.pop(0), mutant.name)
            if tests and self._is_sound(test := tests.pop(0)):
                # It may have failed by chance, or over what an earlier test left behind.
                is_killed = not self._passes_alone(test, mutant)
                self._record("killed" if is_killed else "passed", test, mutant.name)
                if is_killed:
                    return

    def _is_sound(self, test: str) -> bool:
        """A kill counts only if the test, alone and in the same time, passes with no fault."""
        if test not in self._sound:
            self._sound[test] = self._passes_alone(test, None)
        return self._sound[test]

    def _passes_alone(self, test: str, mutant: Mutant | None) -> bool:
        return bool(list(forked(partial(self._run, mutant, [test]))))

    def _run(self, mutant: Mutant | None, tests: list[str], child: Child) -> None:
        if mutant is not None:
            plant(self._module_of[mutant], mutant)
        for test in tests:
            child.say(child.run(self._items[test], 1 + 5 * self._costs[test]))


def _function(name: str) -> str:
    return name.partition(":")[0]


@cache
def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:8]
