"""What sites refuse for a purpose, in the worlds of `sim/purposes.py`."""

from sim import purposes
from sim.play import play
from sim.recipes import Recipe
from trio_crawl.testing._judge.purposes import p18


def test_these_worlds_refuse_in_both_ways():
    outcomes = [play(purposes.choosy(Recipe(seed, 3, 6, frozenset({"robots"})))) for seed in range(8)]
    items = [item for outcome in outcomes for item in outcome.items]
    assert any(item["error"] and item["error"]["kind"] == "purpose" for item in items)
    assert any(outcome.report.items < outcome.report.pages for outcome in outcomes)
    assert {outcome.options.politeness.purpose for outcome in outcomes} == set(purposes.PURPOSES)


def test_the_judge_catches_a_crawl_that_only_claims_a_purpose():
    def breaches(seed):
        world = purposes.choosy(Recipe(seed, 3, 6, frozenset({"robots"})))
        claimed = world.options.pop("politeness")
        case = play(world).case
        case.politeness = claimed
        return list(p18(case))

    assert any(map(breaches, range(8)))
