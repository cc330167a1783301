from collections import Counter

from sim.situations import SITUATIONS
from sim.spec import check_world


def test_every_rule_holds_in_the_first_worlds_and_every_situation_occurs_in_them():
    counts = Counter()
    for number in range(200):
        outcome = check_world(number)
        counts.update(name for name, occurred in SITUATIONS.items() if occurred(outcome))
    print(*(f"{counts[name]:4}  {name}" for name in SITUATIONS), sep="\n")
    assert [name for name in SITUATIONS if not counts[name]] == []
