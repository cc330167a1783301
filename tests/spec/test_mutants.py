"""That every mutant still fits the source. `nox -s mutants` checks that each is caught."""

import ast
import re
import subprocess
import sys

import needs
import pytest
from lupa import lua51

from sim.mutants import MUTANTS
from sim.patches import DoesNotApply, Patch
from sim.spec import RULES

SOURCE = "class Pace:\n    def due(self):\n        self.log()\n        return max(self.mark, 0) + self.mark\n"


def reformatted(file):
    """With no comments, and every line broken elsewhere."""
    source = (needs.ROOT / "trio_crawl" / file).read_text()
    if file.endswith(".lua"):
        return " ".join(re.sub("--.*", "", source).split())
    return ast.unparse(ast.parse(source))


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: f"{mutant.rule} {mutant.name}")
def test_it_applies_however_the_source_is_laid_out(mutant):
    assert mutant.rule in RULES
    for patch in mutant.patches:
        source = reformatted(patch.file)
        patched = patch.applied_to(source)
        assert patched != source
        if patch.file.endswith(".lua"):
            lua51.LuaRuntime().compile(patched)
        else:
            compile(patched, patch.file, "exec")


def test_every_rule_has_a_mutant():
    assert {mutant.rule for mutant in MUTANTS} == set(RULES)


@pytest.mark.parametrize(
    ("old", "new", "body"),
    [
        ("max( self.mark,0 )", "... - 1", "self.log()\nreturn max(self.mark, 0) - 1 + self.mark"),
        (
            "max(self.mark, 0) + self.mark",
            "2 * ...",
            "self.log()\nreturn 2 * (max(self.mark, 0) + self.mark)",
        ),
        ("self.log()", "...; ...", "self.log()\nself.log()\nreturn max(self.mark, 0) + self.mark"),
    ],
)
def test_a_patch_replaces_an_expression_or_a_statement(old, new, body):
    [pace] = ast.parse(Patch("pace.py", "Pace.due", old, new).applied_to(SOURCE)).body
    assert ast.unparse(pace.body[0].body) == body


@pytest.mark.parametrize(
    ("function", "old", "why"),
    [
        ("Pace.gone", "0", "no such function"),
        ("Pace.due", "self.delay", "0 times"),
        ("Pace.due", "self.mark", "2 times"),
    ],
)
def test_a_patch_that_does_not_fit_says_why(function, old, why):
    with pytest.raises(DoesNotApply, match=f"pace.py, {function}: .*{why}"):
        Patch("pace.py", function, old, "1").applied_to(SOURCE)


@pytest.mark.slow
def test_only_a_violation_of_its_own_rule_catches_a_mutant():
    program = """if True:
        from sim.mutate import Patch, Trial, fates, own_tests
        tests = own_tests("P6")[:2]
        def trial(rule, new):
            patch = Patch("_fetch/pace.py", "pause", "max(host.paused_until, now + seconds)", new)
            return Trial(rule, [patch], tests)
        trials = [trial("P6", "now"), trial("P7", "now"), trial("P6", "await 0"), trial("P6", "...")]
        print([(bool(test), bool(trouble)) for _, (test, trouble) in sorted(fates(trials))])
    """
    told = subprocess.check_output([sys.executable, "-c", program], cwd=needs.ROOT, text=True)
    assert ast.literal_eval(told) == [(True, False), (False, True), (False, True), (False, False)]
