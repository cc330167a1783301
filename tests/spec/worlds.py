"""Hypothesis draws a recipe, down to each status, rule and timing.

A failure shrinks to few hosts, pages and features, and to the harmless option in every choice that it can.
"""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sim.dice import ROW_LENGTH, ROWS
from sim.recipes import FEATURES, Recipe

# A feature is on about as often as in the swarm, and shrinks to off.
features = st.fixed_dictionaries(
    {
        name: st.sampled_from([False] * (10 - round(share * 10)) + [True] * round(share * 10))
        for name, share in FEATURES.items()
    }
).map(lambda chosen: frozenset(name for name, on in chosen.items() if on))
dice = st.tuples(*[st.binary(min_size=ROW_LENGTH, max_size=ROW_LENGTH)] * ROWS).map(
    lambda rows: {number: row.rstrip(b"\0").hex() for number, row in enumerate(rows) if any(row)}
)
# Explaining plays hundreds of worlds more, to say less than the log does.
PHASES = [phase for phase in Phase if phase is not Phase.explain]


@st.composite
def recipes(draw):
    hosts = draw(st.integers(1, 4) | st.integers(1, 30))
    pages = draw(st.integers(1, max(3, 24 // hosts)))
    return Recipe(draw(st.integers(0, 2**32)), hosts, pages, draw(features), draw(dice))


def for_any_world(examples=15):
    return lambda test: settings(max_examples=examples, phases=PHASES)(given(recipe=recipes())(test))
