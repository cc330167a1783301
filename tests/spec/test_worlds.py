from collections import Counter

from hypothesis import find, settings
from spec.worlds import PHASES, for_any_world, recipes

from sim.branches import complaints, gaps_in
from sim.recipes import FEATURES, Recipe
from sim.situations import SITUATIONS
from sim.spec import check_rule, check_world


def test_every_rule_holds_in_the_first_worlds_and_every_situation_occurs_in_them():
    counts = Counter()
    for number in range(200):
        outcome = check_world(number)
        counts.update(name for name, occurred in SITUATIONS.items() if occurred(outcome))
    print(*(f"{counts[name]:4}  {name}" for name in SITUATIONS), sep="\n")
    assert [name for name in SITUATIONS if not counts[name]] == []


@for_any_world(examples=6)
def test_l2_a_url_that_grows_is_given_up(recipe):
    check_rule("L2-traps", recipe)


def test_dice_of_zeros_make_the_harmless_choice_whatever_the_features():
    features = frozenset(FEATURES) - {"budget", "cancel", "crashes", "challenges", "rate_limits"}
    outcome = check_rule("P1", Recipe(0, 1, 3, features, dice={}))
    assert outcome.is_whole
    assert {exchange.status for exchange in outcome.case.pages} == {200, 301}


def test_hypothesis_shrinks_a_status_and_leaves_a_recipe_that_replays():
    def choices(recipe):
        random = recipe.random("a page")
        return random.choice([200, 404, 429, 503]), random.choice([0, 0.4, 3])

    found = find(recipes(), lambda recipe: choices(recipe)[0] > 404, settings=settings(phases=PHASES))
    assert (found.hosts, found.pages, found.features, len(found.dice)) == (1, 1, frozenset(), 1)
    assert choices(eval(repr(found))) == (429, 0)


def test_a_branch_that_never_ran_needs_a_reason():
    functions = {
        "ran": {"missing_branches": [], "missing_lines": []},
        "half": {"missing_branches": [[3, 4], [5, -1]], "missing_lines": [4]},
        "never": {"missing_branches": [], "missing_lines": [8, 9]},
    }
    gaps = gaps_in({"a.py": {"functions": functions}})
    assert list(complaints(gaps, {"why": {"a.py half": 1, "a.py never": 1}})) == [
        "a.py half: 3->4, 5->exit never ran, and 1 have a reason"
    ]
